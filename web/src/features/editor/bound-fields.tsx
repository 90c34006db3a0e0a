/** Form controls that each show and edit one key of the definition's text. */

import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useRef, useState } from "preact/hooks";
import type { Problem } from "../../shared/api/types";
import { words } from "../../shared/format";
import type { Schema } from "../../shared/json-schema";
import { Area, Check, type Choice, Input, Remarks, Select } from "../../shared/ui/inputs";
import { unset } from "./edits";
import { type Value, write } from "./yaml-document";
import type { Path, Source } from "./yaml-source";

export interface Binding {
  source: Source;
  /** The value as the server reads it. Until it has seen an edit, that is the text which the form wrote. */
  meaning: (path: string) => string | undefined;
  edit: (change: (text: string) => string) => void;
  schemaOf: (path: string) => Schema | undefined;
  /** Whether the definition's flavor has that key. */
  applies: (path: string, flavor?: string) => boolean;
  problems: Problem[];
}

export const BindingContext = createContext<Binding | null>(null);

export const pathOf = (text: string): Path =>
  text
    .split(".")
    .filter(Boolean)
    .map((part) => (/^\d+$/.test(part) ? Number(part) : part));

/** Paths and their new values. Undefined removes the key. */
type Edits = Record<string, Value | undefined>;

export function useBinding(): Binding & {
  set: (edits: Edits) => void;
  remove: (path: string, name: string) => boolean;
} {
  const binding = useContext(BindingContext) as Binding;
  const set = (edits: Edits): void =>
    binding.edit((text) => Object.entries(edits).reduce((sum, [path, value]) => write(sum, pathOf(path), value), text));
  // The form may not show all that is below it.
  const remove = (path: string, name: string): boolean => {
    const keys = binding.source.keys(pathOf(path));
    const agreed = !keys.length || window.confirm(`Remove ${name} from the definition, with its ${keys.join(", ")}?`);
    if (agreed) set({ [path]: undefined });
    return agreed;
  };
  return { ...binding, set, remove };
}

/** Those at the key, or at anything within it. */
export function useProblems(path: string): Problem[] {
  const place = path.replace(/\.(\d+)(?=\.|$)/g, "[$1]");
  return (
    useBinding()
      .problems.filter(
        (problem) => problem.path.startsWith(place) && /^([.[]|$)/.test(problem.path.slice(place.length)),
      )
      // A field has no lines to add.
      .map((problem) => {
        const example = problem.path === place && /^Add a line such as `\S+: (.*)`\.$/.exec(problem.hint)?.[1];
        return example ? { ...problem, message: "This is needed.", hint: `For example \`${example}\`.` } : problem;
      })
  );
}

interface Bound {
  label: string;
  path: string;
  help?: string;
}

export function Text({
  label,
  path,
  help,
  fallback,
  lines,
  fixed,
}: Bound & { fallback?: string; lines?: boolean; fixed?: boolean }): VNode | null {
  const { source, schemaOf, applies, edit } = useBinding();
  const problems = useProblems(path);
  const key = schemaOf(path);
  // Each keystroke edits the text as it was before the first, so that a half-typed list costs no item its comment.
  const typing = useRef<{ before: string; after: string }>();
  const put = (value?: Value): void =>
    edit((text) => {
      const before = typing.current?.after === text ? typing.current.before : text;
      typing.current = {
        before,
        after: value === undefined ? unset(before, pathOf(path)) : write(before, pathOf(path), value),
      };
      return typing.current.after;
    });
  const anchor = source.anchorOver(pathOf(path));
  // While it has the focus, the field shows what was typed. An emptied key goes only afterwards, with its place kept till then.
  const [typed, setTyped] = useState<string>();
  const parse = (text: string): Value => {
    if (Array.isArray(key?.type) && key.type.includes("array") && text.includes(","))
      return text.split(/\s*,\s*/).filter(Boolean);
    if (key?.type !== "array") return text;
    // A kernel argument may hold commas.
    if (path.endsWith(".kernelArgs")) return text.split(/\s+/);
    return lines ? text.split(/\s*\n\s*/) : words(text);
  };
  const shared = {
    label,
    help: anchor ? `Shared through &${anchor}.` : help,
    problems,
    readOnly: fixed,
    value:
      typed ??
      source.text(pathOf(path)) ??
      source.items(pathOf(path)).join(lines ? "\n" : path.endsWith(".kernelArgs") ? " " : ", "),
    placeholder: fallback ?? String(key?.default ?? ""),
    onInput: (event: { currentTarget: { value: string } }): void => {
      setTyped(event.currentTarget.value);
      if (event.currentTarget.value.trim()) put(parse(event.currentTarget.value.trim()));
    },
    onBlur: (): void => {
      if (typed?.trim() === "") put(undefined);
      setTyped(undefined);
    },
  };
  if (!applies(path)) return null;
  return lines ? (
    <Area {...shared} />
  ) : (
    <Input {...shared} inputMode={key?.type === "integer" ? "numeric" : undefined} />
  );
}

export function Pick({
  label,
  path,
  help,
  choices,
  onPick,
}: Bound & { choices?: Choice[]; onPick?: (value: string) => boolean }): VNode | null {
  const { source, meaning, schemaOf, applies, set } = useBinding();
  const problems = useProblems(path);
  const current = meaning(path) ?? source.text(pathOf(path)) ?? String(schemaOf(path)?.default ?? "");
  const offered = choices ?? schemaOf(path)?.enum ?? [];
  if (!applies(path)) return null;
  if (!offered.length) return <Text {...{ label, path, help }} />;
  const known = offered.some((choice) => (typeof choice === "string" ? choice : choice[0]) === current);
  return (
    <Select
      {...{ label, help, problems }}
      choices={known ? offered : [current, ...offered]}
      value={current}
      onChange={({ currentTarget }) => {
        if (!onPick) set({ [path]: currentTarget.value });
        else if (!onPick(currentTarget.value)) currentTarget.value = current;
      }}
    />
  );
}

export function Toggle({ label, path, help }: Bound): VNode | null {
  const { meaning, applies, set } = useBinding();
  const problems = useProblems(path);
  const checked = meaning(path) === "true";
  return applies(path) ? (
    <Check {...{ label, help, problems, checked }} onChange={() => set({ [path]: !checked })} />
  ) : null;
}

/** For a section that is on when it is there. */
export function Presence({ label, path, help }: Bound): VNode | null {
  const { source, applies, set, remove } = useBinding();
  const problems = useProblems(path);
  const checked = source.has(pathOf(path));
  const flip = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    if (!checked) set({ [path]: {} });
    else if (!remove(path, label)) currentTarget.checked = true;
  };
  return applies(path) ? <Check {...{ label, help, problems, checked }} onChange={flip} /> : null;
}

/** The same, with its fields shown while it is on. They show its problems. */
export function Section({
  label,
  path,
  help,
  initial,
  children,
}: Bound & { initial?: Value; children: ComponentChildren }): VNode | null {
  const { source, applies, set, remove } = useBinding();
  const checked = source.has(pathOf(path));
  const flip = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    if (!checked) set({ [path]: initial ?? {} });
    else if (!remove(path, path)) currentTarget.checked = true;
  };
  if (!applies(path)) return null;
  return (
    <>
      <Check {...{ label, help, checked }} onChange={flip} />
      {checked && <div class={initial ? "form" : "fields"}>{children}</div>}
    </>
  );
}

/** Any number of the choices, as a list. */
export function Several({ label, path, help, choices }: Bound & { choices: string[] }): VNode | null {
  const { source, applies, set } = useBinding();
  const problems = useProblems(path);
  const chosen = source.items(pathOf(path));
  const flip = (name: string): void => {
    const next = chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name];
    set({ [path]: next.length ? next : undefined });
  };
  if (!applies(path)) return null;
  return (
    <div>
      <details>
        <summary>
          {label}: {chosen.join(", ") || help}
        </summary>
        <div class="checks">
          {[...new Set([...choices, ...chosen])].map((name) => (
            <Check key={name} label={name} checked={chosen.includes(name)} onChange={() => flip(name)} />
          ))}
        </div>
      </details>
      <Remarks list={problems} />
    </div>
  );
}
