import type { VNode } from "preact";

export function Diff({ lines }: { lines: string[] }): VNode {
  const numbered = lines.map((text, index) => ({ text, number: index }));
  return (
    <pre class="card diff">
      {numbered.map(({ text, number }) => (
        <div key={number} class={text[0] === "+" ? "good" : text[0] === "-" ? "bad" : ""}>
          {text}
        </div>
      ))}
    </pre>
  );
}

/** Without the header and the line numbers, since it is of parts of a document. */
export function UnifiedDiff({ text }: { text: string }): VNode {
  const lines = text.trimEnd().split("\n").slice(3);
  return <Diff lines={lines.map((line) => (line.startsWith("@@") ? " …" : line))} />;
}
