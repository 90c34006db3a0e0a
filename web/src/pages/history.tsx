import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api";
import { duration, moment, plain } from "../format";
import { useAction, useResource } from "../hooks";
import type { AuditEntry, Job } from "../types";
import { Empty, Failure, Loaded, Page, State, Table } from "../ui";

const PAGE_SIZE = 100;

function Older({ list, query }: { list: { id: number }[]; query: URLSearchParams }): VNode | null {
  const next = new URLSearchParams(query);
  next.set("before", String(list.at(-1)?.id));
  return list.length === PAGE_SIZE ? <a href={`${location.pathname}?${next}`}>Older</a> : null;
}

export function JobTable({ jobs }: { jobs: Job[] }): VNode {
  if (!jobs.length)
    return (
      <Empty title="No jobs yet">
        <p>Each applied plan is kept here with its log.</p>
      </Empty>
    );
  return (
    <Table head={["Job", "State", "Cluster", "Plan", "By", "Started", "Took"]}>
      {jobs.map((job) => (
        <tr key={job.id}>
          <th scope="row">
            <a href={`/jobs/${job.id}`}>
              Job {job.id}: {job.kind}
            </a>
          </th>
          <td>
            <State is={job.state} />
          </td>
          <td>{job.cluster}</td>
          <td>{job.summary}</td>
          <td>{job.actor}</td>
          <td>{moment(job.created)}</td>
          <td>{job.finished ? duration(Date.parse(job.finished) - Date.parse(job.created)) : "–"}</td>
        </tr>
      ))}
    </Table>
  );
}

export function History({ query }: { query: URLSearchParams }): VNode {
  return (
    <Page title={query.has("cluster") ? `History of ${query.get("cluster")}` : "History"}>
      <Loaded of={useResource<Job[]>(`/jobs?${query}`, 4000)}>
        {(jobs) => (
          <>
            <JobTable jobs={jobs} />
            <Older list={jobs} query={query} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

export function Audit({ query }: { query: URLSearchParams }): VNode {
  const [verdict, setVerdict] = useState<{ intact: boolean; entries: number; problem: string | null }>();
  const action = useAction();
  const verify = (
    <button type="button" onClick={action.on(async () => setVerdict(await api("GET", "/audit/verification")))}>
      Verify the trail
    </button>
  );
  return (
    <Page title="Audit trail" actions={verify}>
      <Failure error={action.error} />
      {verdict && (
        <div class={`notice ${verdict.intact ? "good" : "bad"}`}>
          {verdict.problem ?? `All ${verdict.entries} entries are as Slipway wrote them.`}
        </div>
      )}
      <Loaded of={useResource<AuditEntry[]>(`/audit?${query}`)}>
        {(entries) => (
          <>
            <Table head={["Time", "Who", "What", "Target", "Outcome", "Details"]}>
              {entries.map((entry) => (
                <tr key={entry.id}>
                  <td>{moment(entry.at)}</td>
                  <td>{entry.actor}</td>
                  <td>
                    <code>{entry.action}</code>
                  </td>
                  <td>{entry.target}</td>
                  <td>
                    <State is={entry.outcome} />
                  </td>
                  <td class="wrap">
                    <small>{plain(entry.details)}</small>{" "}
                    {"job" in entry.details && <a href={`/jobs/${Number(entry.details.job)}`}>Open the job</a>}
                  </td>
                </tr>
              ))}
            </Table>
            <Older list={entries} query={query} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
