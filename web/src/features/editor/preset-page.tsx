import type { VNode } from "preact";
import { api } from "../../shared/api/client";
import { useOutcome } from "../../shared/hooks";
import type { Schema } from "../../shared/json-schema";
import { Page } from "../../shared/ui/layout";
import { Loaded, Problems } from "../../shared/ui/notices";
import { definitionFor, networkOf, PRESETS } from "./presets";

export function PresetPage({ site, preset: id }: { site: string; preset: string }): VNode {
  const preset = PRESETS.find((candidate) => candidate.id === id);
  const parts = useOutcome(id, async () => {
    if (!preset) throw new Error("There is no such preset.");
    const [{ Workbench }, check, schema, clusters] = await Promise.all([
      import("./workbench"),
      api("GET /sites/{name}/check", { path: { name: site } }),
      api("GET /schema") as Promise<Schema>,
      api("GET /clusters"),
    ]);
    const { subnet, gateway } = networkOf(check);
    // Without a suggestion the form says which addresses are missing.
    const addresses = check.hosts.some((host) => host.bridges.some((bridge) => bridge.address))
      ? await api("GET /sites/{name}/addresses", { path: { name: site }, query: { subnet, gateway } }).catch(() => ({}))
      : {};
    const stem = preset.shape[0] ? "homelab" : "machines";
    const name =
      [stem, ...clusters.map((_, index) => `${stem}${index + 2}`)].find(
        (free) => !clusters.some((cluster) => cluster.name === free),
      ) ?? stem;
    return { Workbench, check, schema, text: definitionFor(preset, { name, site, check, addresses, schema }) };
  });
  return (
    <Page title={preset?.title ?? "New cluster"} above={["New cluster", `/new?site=${site}`]}>
      <Loaded of={parts}>
        {({ Workbench, text, check, schema }) => (
          <>
            <Problems list={check.ok ? [] : check.problems} />
            <Workbench
              key={id}
              {...{ site, check, schema }}
              stored={{ cluster: "", text, base: 0, at: location.pathname }}
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}
