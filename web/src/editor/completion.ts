import type { CompletionContext, CompletionResult, CompletionSource } from "@codemirror/autocomplete";
import type { Text } from "@codemirror/state";
import type { Schema } from "../types";

/** The keys that enclose a place: by indentation above its line, and by braces on it. */
function enclosingKeys(text: Text, lineNumber: number, before: string): string[] {
  const keys: string[] = [];
  for (const [token, key] of before.matchAll(/(?:([\w-]+): *)?[{[]|[}\]]/g)) {
    if ("}]".includes(token)) keys.pop();
    else keys.push(key ?? "");
  }
  let indent = before.search(/[^ -]|$/);
  for (let number = lineNumber - 1; number >= 1 && indent > 0; number--) {
    const [, lead = "", key] = /^([ -]*)([\w-]+):/.exec(text.line(number).text) ?? [];
    if (key && lead.length < indent) {
      keys.unshift(key);
      indent = lead.length;
    }
  }
  return keys.filter(Boolean);
}

function descend(schema: Schema | undefined, key: string): Schema | undefined {
  const member = schema?.properties?.[key] ?? (schema?.additionalProperties || undefined);
  return member?.items ?? member;
}

export function completeFrom(schema: Schema): CompletionSource {
  return (context: CompletionContext): CompletionResult | null => {
    const word = context.matchBefore(/[\w-]*/);
    if (!word || (!word.text && !context.explicit)) return null;
    const line = context.state.doc.lineAt(context.pos);
    const before = line.text.slice(0, word.from - line.from);
    if (before.includes("#")) return null;
    const here = enclosingKeys(context.state.doc, line.number, before).reduce<Schema | undefined>(descend, schema);
    const owner = /([\w-]+): *$/.exec(before)?.[1];
    const target = owner ? descend(here, owner) : here;
    const values = target?.enum ?? (target?.type === "boolean" ? ["true", "false"] : []);
    const keys = Object.entries((!owner && here?.properties) || {});
    return {
      from: word.from,
      options: [
        ...values.map((label) => ({ label })),
        ...keys.map(([label, key]) => ({ label, apply: `${label}: `, info: key.description })),
      ],
    };
  };
}
