import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, linkTo } from "../../shared/api/client";
import type { AuditEntry, AuditVerification } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { clock, count, moment, plain, withLocalTimes, words } from "../../shared/format";
import { ActionButton } from "../../shared/ui/action-button";
import { Input, Select } from "../../shared/ui/inputs";
import { Empty, Page, Table } from "../../shared/ui/layout";
import { Filters, Older } from "../../shared/ui/list-controls";
import { Loaded } from "../../shared/ui/notices";
import { State } from "../../shared/ui/state";

const MOST_CHANGES = 5;

function Row({ entry, search }: { entry: AuditEntry; search: string }): VNode {
  const { from, job, revision, repeats, since, changes = [], ...rest } = entry.details;
  const hits = (line: string): number =>
    words(search.toLowerCase()).filter((word) => line.toLowerCase().includes(word)).length;
  const lines = [...(changes as string[])].sort((left, right) => hits(right) - hits(left));
  return (
    <tr>
      <td>{moment(entry.at)}</td>
      <td>{entry.actor}</td>
      <td>
        <code>{entry.action}</code>
      </td>
      <td>
        {entry.target} {entry.former && <small>gone</small>}
      </td>
      <td>
        <State is={entry.outcome} />
      </td>
      <td>
        <code>{plain(from)}</code>
      </td>
      <td class="wrap links">
        {job !== undefined && <a href={`/jobs/${Number(job)}`}>Job {Number(job)}</a>}
        {revision !== undefined && !entry.former && (
          <a href={`/clusters/${entry.target}/revisions/${Number(revision)}`}>Revision {Number(revision)}</a>
        )}
        {repeats !== undefined && (
          <strong>
            {count(Number(repeats), "more time")} since {clock(String(since))}
          </strong>
        )}
        {Object.keys(rest).length > 0 && <small>{withLocalTimes(plain(rest))}</small>}
        {lines.slice(0, MOST_CHANGES).map((line) => (
          <div key={line}>{line}</div>
        ))}
        {lines.length > MOST_CHANGES && <div>and {lines.length - MOST_CHANGES} more</div>}
      </td>
    </tr>
  );
}

export function AuditPage({ query }: { query: URLSearchParams }): VNode {
  const [verdict, setVerdict] = useState<AuditVerification>();
  // The form has days, and the API moments.
  const asked = new URLSearchParams(query);
  for (const [key, time] of Object.entries({ since: "00:00:00", until: "23:59:59" })) {
    const day = Date.parse(`${query.get(key)}T${time}`);
    if (day) asked.set(key, new Date(day).toISOString().replace(/\.\d+/, ""));
  }
  const actions = (
    <>
      <a
        class="button"
        href={linkTo("GET /audit/export", { query: new URLSearchParams([["format", "csv"], ...asked]) })}
        download="audit.csv"
      >
        Export CSV
      </a>
      <a class="button" href={linkTo("GET /audit/export", { query: asked })} download="audit.jsonl">
        Export JSON Lines
      </a>
      <ActionButton run={async () => setVerdict(await api("GET /audit/verification"))}>Verify the trail</ActionButton>
    </>
  );
  const text = (label: string, name: string, type = "text"): VNode => (
    <Input {...{ label, name, type }} defaultValue={query.get(name) ?? ""} />
  );
  return (
    <Page title="Audit trail" actions={actions}>
      {verdict && (
        <div class={`notice ${verdict.intact ? "good" : "bad"}`} role="status">
          {verdict.problem ?? `All ${verdict.entries} entries are as Slipway wrote them.`}
        </div>
      )}
      <Filters key={String(query)}>
        {text("Search", "search", "search")}
        {text("Who", "actor")}
        {text("What", "action")}
        {text("Target", "target")}
        <Select
          label="Outcome"
          name="outcome"
          initial={query.get("outcome") ?? ""}
          choices={[["", "Any"], "ok", "refused"]}
        />
        {text("From", "since", "date")}
        {text("To", "until", "date")}
      </Filters>
      <Loaded of={useResource("GET /audit", { query: asked })}>
        {(entries) =>
          entries.length ? (
            <>
              <Table head={["Time", "Who", "What", "Target", "Outcome", "From", "Details"]}>
                {entries.map((entry) => (
                  <Row key={entry.id} entry={entry} search={query.get("search") ?? ""} />
                ))}
              </Table>
              <Older list={entries} query={query} />
            </>
          ) : (
            <Empty title="No entry matches">
              <a href="/audit">Show all</a>
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
