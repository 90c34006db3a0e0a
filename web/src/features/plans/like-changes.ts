import type { Change } from "../../shared/api/types";

export type Field = Change["fields"][number];

export interface LikeChanges {
  first: Change;
  summary: string;
  targets: string[];
  shared: Field[];
  /** By target, where they differ. */
  own: [string, Field[]][];
}

const OF_ONE_MACHINE = /^(host|vmid|address|mac)$/;

/** With N for the node's number. */
function generalSummary({ summary, target }: Change): string {
  return summary.split(target).join(target.replace(/-\d+$/, "-N"));
}

function likenessOf(change: Change): string {
  const { action, fields } = change;
  return JSON.stringify([
    action,
    generalSummary(change),
    fields.map((field) => (OF_ONE_MACHINE.test(field.path) ? field.path : field)),
  ]);
}

/** Changes that are alike but for what belongs to one machine come together. */
export function groupLikeChanges(changes: Change[]): LikeChanges[] {
  const groups = new Map<string, [Change, ...Change[]]>();
  for (const change of changes) {
    const likeness = likenessOf(change);
    if (!groups.get(likeness)?.push(change)) groups.set(likeness, [change]);
  }
  return [...groups.values()].map((group) => {
    const [first] = group;
    const alike = first.fields.map((field, index) =>
      group.every(({ fields }) => JSON.stringify(fields[index]) === JSON.stringify(field)),
    );
    return {
      first,
      summary: group.length > 1 ? generalSummary(first) : first.summary,
      targets: group.map(({ target }) => target),
      shared: first.fields.filter((_, index) => alike[index]),
      own: alike.includes(false)
        ? group.map(({ target, fields }) => [target, fields.filter((_, index) => !alike[index])])
        : [],
    };
  });
}
