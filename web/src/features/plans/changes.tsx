import type { VNode } from "preact";
import type { Change } from "../../shared/api/types";
import { plain, withLocalTimes } from "../../shared/format";
import { Prose } from "../../shared/ui/text";

const EFFECTS = { live: "live", restart: "needs a restart", replace: "replaces the node" };

function ChangeRow({ change }: { change: Change }): VNode {
  const facts = change.fields.filter(
    (field) => !field.why && !field.effect && (field.from === null || field.to === null),
  );
  return (
    <div class="change">
      <span class={`action ${change.destructive ? "bad" : change.action === "create" ? "good" : "warn"}`}>
        {change.action}
      </span>
      <strong>{change.target}</strong>
      <div>
        <Prose>{change.summary}</Prose>
        <div class="facts">
          {facts.map((field) => (
            <span key={field.path}>
              {field.path} <code>{plain(field.to ?? field.from)}</code>
            </span>
          ))}
        </div>
        {change.fields
          .filter((field) => !facts.includes(field))
          .map((field) => (
            <div key={field.path + plain(field.from)}>
              <code>{field.path}</code>:{" "}
              <del>
                <code>{field.path.startsWith("snapshot") ? withLocalTimes(plain(field.from)) : plain(field.from)}</code>
              </del>{" "}
              → <code>{plain(field.to)}</code>{" "}
              {field.effect && change.target !== "cluster" && (
                <span class={`effect ${field.effect}`}>{EFFECTS[field.effect]}</span>
              )}{" "}
              <small>
                <Prose>{field.why ?? ""}</Prose>
              </small>
            </div>
          ))}
      </div>
    </div>
  );
}

/** What is destroyed stands apart, and first. */
export function Changes({ list }: { list: Change[] }): VNode {
  const rows = (destructive: boolean): VNode[] =>
    list
      .filter((change) => change.destructive === destructive)
      .map((change) => <ChangeRow key={change.target + change.action} change={change} />);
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
