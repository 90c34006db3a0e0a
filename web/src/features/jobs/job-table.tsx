import type { VNode } from "preact";
import type { Job } from "../../shared/api/types";
import { duration, moment } from "../../shared/format";
import { Empty, Table } from "../../shared/ui/layout";
import { State } from "../../shared/ui/state";

export function JobTable({ jobs }: { jobs: Job[] }): VNode {
  if (!jobs.length)
    return (
      <Empty title="No jobs to show">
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
          <td>
            {job.cluster} {(job.former || job.site) && <small>{job.site ? "site" : "gone"}</small>}
          </td>
          <td class="wrap">
            {job.matches?.length ? job.matches.map((line) => <div key={line}>{line}</div>) : job.summary}
          </td>
          <td>
            {job.author} {job.author !== job.actor && <small>approved by {job.actor}</small>}
          </td>
          <td>{moment(job.created)}</td>
          <td>{job.finished ? duration(Date.parse(job.finished) - Date.parse(job.created)) : "–"}</td>
        </tr>
      ))}
    </Table>
  );
}
