import type { JSX, VNode } from "preact";
import { useId, useState } from "preact/hooks";
import type { Problem } from "../api/types";
import { Prose } from "./text";

interface Labelled {
  label: string;
  help?: string;
  problems?: Problem[];
}

/** What is wrong with a field, and what to do. */
export function Remarks({ list = [] }: { list?: Problem[] }): VNode {
  return (
    <>
      {list.map(({ severity, path, message, hint }) => (
        <small key={path + message} class={`remark ${severity === "error" ? "bad" : "warn"}`}>
          <Prose>{`${severity === "warning" ? "Warning: " : ""}${message} ${hint}`}</Prose>
        </small>
      ))}
    </>
  );
}

function Field({ label, help, problems = [], control }: Labelled & { control: (ties: object) => VNode }): VNode {
  const id = useId();
  const noted = problems.length > 0 || !!help;
  const invalid = problems.some(({ severity }) => severity === "error");
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {control({ id, "aria-invalid": invalid || undefined, "aria-describedby": noted ? `${id}-note` : undefined })}
      {noted && (
        <div id={`${id}-note`}>
          {problems.length ? (
            <Remarks list={problems} />
          ) : (
            <small class="remark">
              <Prose>{help ?? ""}</Prose>
            </small>
          )}
        </div>
      )}
    </div>
  );
}

export function Input({ label, help, problems, ...input }: Labelled & JSX.IntrinsicElements["input"]): VNode {
  return <Field {...{ label, help, problems }} control={(ties) => <input spellcheck={false} {...ties} {...input} />} />;
}

export function Area({ label, help, problems, ...area }: Labelled & JSX.IntrinsicElements["textarea"]): VNode {
  return (
    <Field
      {...{ label, help, problems }}
      control={(ties) => <textarea rows={3} spellcheck={false} {...ties} {...area} />}
    />
  );
}

/** A value, or a value and what it is called. */
export type Choice = string | [string, string];

export function Select({
  label,
  help,
  problems,
  choices,
  initial,
  ...select
}: Labelled & { choices: Choice[]; initial?: string } & JSX.IntrinsicElements["select"]): VNode {
  const [value, setValue] = useState(initial);
  const pairs = choices.map((choice) => (typeof choice === "string" ? [choice, choice] : choice));
  return (
    <Field
      {...{ label, help, problems }}
      control={(ties) => (
        <select {...ties} value={value} onChange={(event) => setValue(event.currentTarget.value)} {...select}>
          {pairs.map(([key, name]) => (
            <option key={key} value={key}>
              {name}
            </option>
          ))}
        </select>
      )}
    />
  );
}

export function Check({ label, help, problems, ...input }: Labelled & JSX.IntrinsicElements["input"]): VNode {
  return (
    <label class="check">
      <input type="checkbox" {...input} />
      <span>
        {label}{" "}
        {help && (
          <small>
            <Prose>{help}</Prose>
          </small>
        )}
        <Remarks list={problems} />
      </span>
    </label>
  );
}

export function NewPassword({ label = "Password" }: { label?: string }): VNode {
  return (
    <Input
      label={label}
      name="password"
      type="password"
      required
      minLength={12}
      autocomplete="new-password"
      help="At least 12 characters."
    />
  );
}
