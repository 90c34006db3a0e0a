import type { VNode } from "preact";
import type { Change, Plan } from "../../shared/api/types";
import { plain, withLocalTimes } from "../../shared/format";
import { UnifiedDiff } from "../../shared/ui/diff";
import { Prose } from "../../shared/ui/text";
import { type Field, groupLikeChanges, type LikeChanges } from "./like-changes";

const EFFECTS = { live: "live", restart: "needs a restart", replace: "replaces the node" };

function FieldRows({ fields, owner, effects }: { fields: Field[]; owner?: string; effects: boolean }): VNode {
  const facts = fields.filter(
    (field) => !field.why && !field.effect && !field.diff && (field.from === null || field.to === null),
  );
  return (
    <>
      {facts.length > 0 && (
        <div class="facts">
          {owner && <strong>{owner}</strong>}
          {facts.map((field) => (
            <span key={field.path}>
              {field.path} <code>{plain(field.to ?? field.from)}</code>
            </span>
          ))}
        </div>
      )}
      {fields
        .filter((field) => !facts.includes(field))
        .map((field) => (
          <div key={field.path + plain(field.from)}>
            {owner && <strong>{owner} </strong>}
            <code>{field.path}</code>:{" "}
            {!field.diff && (
              <>
                <del>
                  <code>
                    {field.path.startsWith("snapshot") ? withLocalTimes(plain(field.from)) : plain(field.from)}
                  </code>
                </del>{" "}
                → <code>{plain(field.to)}</code>{" "}
              </>
            )}
            {field.effect && effects && <span class={`effect ${field.effect}`}>{EFFECTS[field.effect]}</span>}{" "}
            <small>
              <Prose>{field.why ?? ""}</Prose>
            </small>
            {field.diff && <UnifiedDiff text={field.diff} />}
          </div>
        ))}
    </>
  );
}

function ChangeRow({ group: { first, summary, targets, shared, own } }: { group: LikeChanges }): VNode {
  return (
    <div class="change">
      <span class={`action ${first.destructive ? "bad" : first.action === "create" ? "good" : "warn"}`}>
        {first.action}
      </span>
      <strong>{targets.join(", ")}</strong>
      <div>
        <Prose>{summary}</Prose>
        <FieldRows fields={shared} effects={first.target !== "cluster"} />
        {own.map(([target, fields]) => (
          <FieldRows key={target} fields={fields} owner={target} effects />
        ))}
      </div>
    </div>
  );
}

export function Configurations({ list = [] }: { list: Plan["configurations"] }): VNode {
  return (
    <>
      {list.map(({ nodes, diff }) => (
        <details key={diff} open={list.length === 1}>
          <summary>How the configuration of {nodes.join(", ")} changes</summary>
          <UnifiedDiff text={diff} />
        </details>
      ))}
    </>
  );
}

/** What is destroyed stands apart, and first. */
export function Changes({ list }: { list: Change[] }): VNode {
  const rows = (destructive: boolean): VNode[] =>
    groupLikeChanges(list.filter((change) => change.destructive === destructive)).map((group) => (
      <ChangeRow key={group.first.target + group.first.action} group={group} />
    ));
  return (
    <>
      {rows(true).length > 0 && (
        <section class="card destructive">
          <h2>This will be destroyed</h2>
          {rows(true)}
        </section>
      )}
      {rows(false).length > 0 && <section class="card">{rows(false)}</section>}
    </>
  );
}
