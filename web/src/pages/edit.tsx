import type { VNode } from "preact";
import { api } from "../api";
import { useOutcome, useResource } from "../hooks";
import type { Cluster, Revision, Schema, SiteCheck } from "../types";
import { Loaded, Page } from "../ui";

export function Edit({ name }: { name: string }): VNode {
  const base = `/clusters/${name}`;
  const parts = useOutcome(name, () =>
    Promise.all([
      import("../editor/workbench"),
      api<Revision>("GET", `${base}/revisions/0`),
      api<Cluster>("GET", `${base}?cached=true`),
      api<Schema>("GET", "/schema"),
    ]),
  );
  // The definition can be edited while its site is away.
  const check = useResource<SiteCheck>(parts.data ? `/sites/${parts.data[2].site}/check` : null).data;
  return (
    <Page title="Edit the definition" above={[name, base]}>
      <Loaded of={parts}>
        {([{ Workbench }, { definition = "", number }, { site, nodes }, schema]) => (
          <Workbench
            {...{ name, site, nodes, schema, check }}
            stored={{ text: definition, base: number, at: location.pathname }}
          />
        )}
      </Loaded>
    </Page>
  );
}
