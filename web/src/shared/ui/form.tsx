import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { ApiError, inPeoplesWords } from "../api/client";
import { useAction, useSummoned } from "../hooks";
import { Failure } from "./notices";

/** What was filled in. Empty fields are left out, and all but passwords and secrets are trimmed. */
export type Fields = Record<string, string | undefined>;

export function fieldsOf(form: HTMLFormElement): Fields {
  const fields: Fields = {};
  new FormData(form).forEach((value, key) => {
    const text = /^(password|current|value)$/.test(key) ? String(value) : String(value).trim();
    if (text) fields[key] = fields[key] ? `${fields[key]},${text}` : text;
  });
  return fields;
}

/** A refusal of one field names it by its label, and puts the focus there. */
function atItsField(error: unknown, form: HTMLFormElement): unknown {
  if (!(error instanceof ApiError)) return error;
  const control = (error.field?.match(/[a-z]\w*/gi) ?? [])
    .map((name) => form.querySelector<HTMLInputElement>(`[name="${name}"], [data-field="${name}"]`))
    .filter(Boolean)
    .at(-1);
  control?.closest("details")?.setAttribute("open", "");
  control?.focus();
  return inPeoplesWords(error, control?.labels?.[0]?.textContent ?? undefined);
}

export function Form(props: {
  title?: string;
  submit: string;
  run: (fields: Fields, form: HTMLFormElement) => Promise<unknown>;
  /** What to say when it has worked. */
  done?: string;
  clears?: boolean;
  look?: string;
  bare?: boolean;
  disabled?: boolean;
  /** For a form that a click elsewhere has opened. */
  onCancel?: () => void;
  children?: ComponentChildren;
}): VNode {
  const action = useAction();
  const element = useSummoned<HTMLFormElement>(!!props.onCancel);
  const [worked, setWorked] = useState(false);
  const submit = async (form: HTMLFormElement): Promise<void> => {
    setWorked(false);
    await props.run(fieldsOf(form), form).catch((error) => Promise.reject(atItsField(error, form)));
    if (props.clears) form.reset();
    setWorked(true);
  };
  return (
    <form
      ref={element}
      class={props.bare ? "form" : "card form"}
      onSubmit={(event) => action.on(() => submit(event.currentTarget))(event)}
    >
      {props.title && <h2>{props.title}</h2>}
      {props.children}
      {action.error?.code === "code-required" ? (
        <p role="alert">{action.error.message}</p>
      ) : (
        <Failure error={action.error} />
      )}
      <div class="actions">
        <button type="submit" class={props.look} disabled={props.disabled} aria-busy={action.busy}>
          {props.submit}
        </button>
        {props.onCancel && (
          <button type="button" onClick={props.onCancel}>
            Cancel
          </button>
        )}
        <span role="status">{worked && props.done}</span>
      </div>
    </form>
  );
}
