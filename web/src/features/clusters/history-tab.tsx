import type { VNode } from "preact";
import { useResource } from "../../shared/api/use-resource";
import { moment } from "../../shared/format";
import { useMay } from "../../shared/session";
import { Heading, Table } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { JobTable } from "../jobs/job-table";

export function HistoryTab({ name }: { name: string }): VNode {
  const operator = useMay("operator", name);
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
          <Table head={["Revision", "Written by", "Approved by", "Saved"]}>
            {list.map(({ number, author, approvedBy, created }) => (
              <tr key={number}>
                <th scope="row">
                  {operator ? (
                    <a href={`/clusters/${name}/revisions/${number}`}>Revision {number}</a>
                  ) : (
                    `Revision ${number}`
                  )}
                </th>
                <td>{author}</td>
                <td>{approvedBy ?? "–"}</td>
                <td>{moment(created)}</td>
              </tr>
            ))}
          </Table>
        )}
      </Loaded>
    </>
  );
}
