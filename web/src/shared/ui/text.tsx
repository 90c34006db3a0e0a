import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { withLocalTimes } from "../format";

export function CopyButton({ text, label = "Copy" }: { text: string; label?: string }): VNode {
  const [copied, setCopied] = useState(false);
  const copy = async (): Promise<void> => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1200);
  };
  return (
    <button type="button" class="copy" onClick={copy} aria-label={label}>
      {copied ? "Copied" : "Copy"}
    </button>
  );
}

export function Id({ children }: { children: string | number }): VNode {
  return (
    <span class="id">
      <code>{children}</code>
      <CopyButton text={String(children)} label={`Copy ${children}`} />
    </span>
  );
}

export function Shell({ text }: { text: string }): VNode {
  return (
    <div class="shell">
      <pre>{text}</pre>
      <CopyButton text={text} label="Copy the commands" />
    </div>
  );
}

/** Shows `code` between backticks as code, times in the reader's zone, and everything as text. */
export function Prose({ children }: { children: string }): VNode {
  return (
    <>{children.split("`").map((part, index) => (index % 2 ? <code key={part}>{part}</code> : withLocalTimes(part)))}</>
  );
}
