import type { VNode } from "preact";
import { useResource } from "../../shared/api/use-resource";
import { Input, Select } from "../../shared/ui/inputs";
import { Page } from "../../shared/ui/layout";
import { Filters, Older } from "../../shared/ui/list-controls";
import { Loaded } from "../../shared/ui/notices";
import { JobTable } from "./job-table";

export function HistoryPage({ query }: { query: URLSearchParams }): VNode {
  return (
    <Page title="History">
      <Filters key={String(query)}>
        <Input
          label="Search"
          name="search"
          type="search"
          placeholder="work-2 memory"
          defaultValue={query.get("search") ?? ""}
        />
        <Input label="Cluster" name="cluster" defaultValue={query.get("cluster") ?? ""} />
        <Input label="By" name="actor" defaultValue={query.get("actor") ?? ""} />
        <Select
          label="State"
          name="state"
          initial={query.get("state") ?? ""}
          choices={[["", "Any"], "running", "paused", "succeeded", "failed", "cancelled"]}
        />
      </Filters>
      <Loaded of={useResource("GET /jobs", { query, everyMs: query.has("search") ? 0 : 4000 })}>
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
