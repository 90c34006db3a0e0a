import type { VNode } from "preact";
import { api } from "../../shared/api/client";
import { useResource } from "../../shared/api/use-resource";
import { useOutcome } from "../../shared/hooks";
import type { Schema } from "../../shared/json-schema";
import { Page } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";

export function EditPage({ name }: { name: string }): VNode {
  const parts = useOutcome(name, () =>
    Promise.all([
      import("./workbench"),
      api("GET /clusters/{name}/revisions/{id}", { path: { name, id: 0 } }),
      api("GET /clusters/{name}", { path: { name }, query: { cached: true } }),
      api("GET /schema") as Promise<Schema>,
    ]),
  );
  // The definition can be edited while its site is away.
  const check = useResource("GET /sites/{name}/check", parts.data ? { path: { name: parts.data[2].site } } : null).data;
  return (
    <Page title="Edit the definition" above={[name, `/clusters/${name}`]}>
      <Loaded of={parts}>
        {([{ Workbench }, { definition = "", number }, { site, nodes }, schema]) => (
          <Workbench
            {...{ site, nodes, schema, check }}
            stored={{ cluster: name, text: definition, base: number, at: location.pathname }}
          />
        )}
      </Loaded>
    </Page>
  );
}
