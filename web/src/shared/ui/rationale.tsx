import type { VNode } from "preact";

export function Rationale({ message, commit }: { message?: string; commit?: string }): VNode | null {
  return message || commit ? (
    <p>
      {message && <q>{message}</q>} {commit && <code title={commit}>{commit.replace(/^(\w{7})\w*/, "$1")}</code>}
    </p>
  ) : null;
}
