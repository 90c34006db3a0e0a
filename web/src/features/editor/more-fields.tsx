/** Fields for the less common keys, made from the definition's schema. */
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { Select } from "../../shared/ui/inputs";
import { Pick, pathOf, Text, useBinding, useProblems } from "./bound-fields";
import { unset } from "./edits";

/** For a key that has a third state: left alone. */
function Choice({ label, path, choices }: { label: string; path: string; choices: [string, string][] }): VNode {
  const { source, meaning, set, edit } = useBinding();
  const problems = useProblems(path);
  return (
    <Select
      {...{ label, problems }}
      choices={[["", "Not set"], ...choices]}
      value={source.has(pathOf(path)) ? (meaning(path) ?? "") : ""}
      onChange={({ currentTarget }) =>
        currentTarget.value ? set({ [path]: currentTarget.value }) : edit((text) => unset(text, pathOf(path)))
      }
    />
  );
}

/** Paths below `at`, and their labels. */
export function KeyFields({ at, labels }: { at: string; labels: Record<string, string> }): VNode {
  const { schemaOf, applies } = useBinding();
  const field = (path: string, label: string): VNode => {
    const key = schemaOf(path);
    const choices: [string, string][] | undefined =
      key?.type === "boolean"
        ? [
            ["true", "On"],
            ["false", "Off"],
          ]
        : key?.enum?.map((name) => [name, name]);
    return choices ? <Choice key={path} {...{ label, path, choices }} /> : <Text key={path} {...{ label, path }} />;
  };
  return (
    <div class="fields narrow">
      {Object.entries(labels)
        .filter(([key]) => applies(`${at}.${key}`))
        .map(([key, label]) => field(`${at}.${key}`, label))}
    </div>
  );
}

/** A list of mappings, with a row of fields for each. */
export function KeyRows({ at, noun, labels }: { at: string; noun: string; labels: Record<string, string> }): VNode {
  const { source, set } = useBinding();
  const rows = source.items(pathOf(at)).map((_, index) => ({ path: `${at}.${index}`, name: `${noun} ${index + 1}` }));
  return (
    <>
      {rows.map(({ path, name }) => (
        <div key={path} class="form">
          <KeyFields
            at={path}
            labels={Object.fromEntries(Object.entries(labels).map(([key, label]) => [key, `${label} of ${name}`]))}
          />
          <button type="button" class="link danger" onClick={() => set({ [rows.length > 1 ? path : at]: undefined })}>
            Remove {name}
          </button>
        </div>
      ))}
      <button type="button" class="link" onClick={() => set({ [`${at}.${rows.length}`]: {} })}>
        Add a {noun}
      </button>
    </>
  );
}

export function StorageByHost({ hosts }: { hosts: { name: string; storages: string[] }[] }): VNode {
  return (
    <div class="fields narrow">
      {hosts.map(({ name, storages }) => (
        <Pick key={name} label={`Storage on ${name}`} path={`defaults.storage.${name}`} choices={storages} />
      ))}
    </div>
  );
}

/** Its fields exist only while it is open. */
export function More({ title, children }: { title: string; children: ComponentChildren }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>{title}</summary>
      {open && <div class="form">{children}</div>}
    </details>
  );
}
