import type { VNode } from "preact";
import type { Site } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { useMay } from "../../shared/session";
import { FirstRun } from "../../shared/ui/first-run";
import { Empty, Page } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { DraftNotices } from "../editor/draft-notices";
import { PresetTiles } from "../editor/preset-tiles";
import { WaitingApprovals } from "../plans/waiting-approvals";
import { SiteForm } from "../sites/site-form";
import { ClusterCard } from "./cluster-card";
import { needsAttention } from "./cluster-status";

function Start({ site }: { site?: Site }): VNode {
  const admin = useMay("admin");
  const operator = useMay("operator", "*");
  if (site ? !operator : !admin)
    return (
      <Empty title="No clusters to show">
        <p>Those that your role reaches appear here.</p>
      </Empty>
    );
  return (
    <>
      <FirstRun at={site ? 2 : 1} />
      {site ? <PresetTiles site={site.name} /> : <SiteForm />}
    </>
  );
}

export function ClustersPage(): VNode {
  const clusters = useResource("GET /clusters", { everyMs: 4000 });
  const sites = useResource("GET /sites");
  const actions = useMay("operator", "*") && !!sites.data?.length && (
    <>
      <a class="button" href="/adopt">
        Adopt a cluster
      </a>
      {!!clusters.data?.length && (
        <a class="button primary" href="/new">
          New cluster
        </a>
      )}
    </>
  );
  return (
    <Page title={sites.data?.length === 0 ? "Connect Proxmox" : "Clusters"} actions={actions}>
      <WaitingApprovals />
      <DraftNotices cluster="" />
      <Loaded of={clusters}>
        {(list) =>
          list.length ? (
            <div class="tiles">
              {[...list]
                .sort((a, b) => Number(needsAttention(b)) - Number(needsAttention(a)))
                .map((cluster) => (
                  <ClusterCard key={cluster.name} cluster={cluster} />
                ))}
            </div>
          ) : (
            <Loaded of={sites}>{([site]) => <Start site={site} />}</Loaded>
          )
        }
      </Loaded>
    </Page>
  );
}
