import type { VNode } from "preact";
import { useResource } from "../../shared/api/use-resource";
import { moment } from "../../shared/format";
import { useMay } from "../../shared/session";
import { Heading, Table } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { Rationale } from "../../shared/ui/rationale";
import { JobTable } from "../jobs/job-table";

export function HistoryTab({ name }: { name: string }): VNode {
  const planner = useMay("planner", name);
  return (
    <>
      <Heading title="Recent jobs">
        <a href={`/jobs?cluster=${name}`}>All jobs</a>
      </Heading>
      <Loaded of={useResource("GET /jobs", { query: { cluster: name, limit: 10 }, everyMs: 8000 })}>
        {(list) => <JobTable jobs={list} />}
      </Loaded>
      <Heading title="Revisions" />
      <Loaded of={useResource("GET /clusters/{name}/revisions", { path: { name }, everyMs: 8000 })}>
        {(list) => (
          <Table head={["Revision", "Written by", "Approved by", "Saved", "Message"]}>
            {list.map(({ number, author, approvedBy, created, message, commit }) => (
              <tr key={number}>
                <th scope="row">
                  {planner ? (
                    <a href={`/clusters/${name}/revisions/${number}`}>Revision {number}</a>
                  ) : (
                    `Revision ${number}`
                  )}
                </th>
                <td>{author}</td>
                <td>{approvedBy ?? "–"}</td>
                <td>{moment(created)}</td>
                <td class="wrap">
                  <Rationale message={message} commit={commit} />
                </td>
              </tr>
            ))}
          </Table>
        )}
      </Loaded>
    </>
  );
}
