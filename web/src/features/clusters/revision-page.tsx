import type { VNode } from "preact";
import { useResource } from "../../shared/api/use-resource";
import { moment } from "../../shared/format";
import { Diff } from "../../shared/ui/diff";
import { Page } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { Rationale } from "../../shared/ui/rationale";

export function RevisionPage({ name, number }: { name: string; number: string }): VNode {
  const base = `/clusters/${name}`;
  return (
    <Page
      title={`Revision ${number}`}
      above={[name, base]}
      actions={
        <a class="button" href={`${base}/plan/apply?revision=${number}`}>
          Plan this revision
        </a>
      }
    >
      <Loaded of={useResource("GET /clusters/{name}/revisions/{id}", { path: { name, id: number } })}>
        {(revision) => (
          <>
            <p>
              Written by {revision.author}
              {revision.approvedBy && ` and approved by ${revision.approvedBy}`}, {moment(revision.created)}.
            </p>
            <Rationale message={revision.message} commit={revision.commit} />
            <Diff lines={revision.diff ?? []} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
