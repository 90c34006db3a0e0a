import type { VNode } from "preact";
import { api } from "../../shared/api/client";
import { saveFile } from "../../shared/save-file";
import { useMay } from "../../shared/session";
import { ActionButton } from "../../shared/ui/action-button";
import { Page, Tabs } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { AddonsTab } from "./addons-tab";
import { Certificates } from "./certificates";
import { HistoryTab } from "./history-tab";
import { ManageTab } from "./manage-tab";
import { NodesTab } from "./nodes-tab";
import { OverviewTab } from "./overview-tab";
import { SnapshotsTab } from "./snapshots-tab";
import { Stale } from "./stale";
import { useCluster } from "./use-cluster";

export function ClusterPage({ name, tab }: { name: string; tab: string }): VNode {
  const base = `/clusters/${name}`;
  const resource = useCluster(name);
  const planner = useMay("planner", name);
  const kubernetes = resource.data?.abilities?.includes("kubernetes");
  const personal = async (): Promise<void> =>
    saveFile(`${name}.kubeconfig`, (await api("POST /clusters/{name}/kubeconfig", { path: { name } })).content);
  const actions = resource.data && (
    <>
      {kubernetes && <ActionButton run={personal}>My kubeconfig</ActionButton>}
      {planner && (
        <a class="button primary" href={`${base}/edit`}>
          Edit definition
        </a>
      )}
    </>
  );
  return (
    <Page title={name} above={["Clusters", "/"]} actions={actions}>
      <Loaded of={resource}>
        {(cluster) => (
          <>
            <Tabs
              label="This cluster"
              list={[
                ["Overview", base],
                ["Nodes", `${base}/nodes`],
                ["Add-ons and checks", kubernetes && `${base}/addons`],
                ["Snapshots", kubernetes && `${base}/snapshots`],
                ["Jobs and revisions", `${base}/history`],
                ["Manage", `${base}/manage`],
              ]}
            />
            <Stale what="This is the cluster" of={cluster} />
            {tab === "" && <OverviewTab cluster={cluster} onChange={resource.reload} />}
            {tab === "nodes" && <NodesTab cluster={cluster} />}
            {tab === "addons" && <AddonsTab cluster={cluster} />}
            {tab === "snapshots" && <SnapshotsTab name={name} />}
            {tab === "history" && <HistoryTab name={name} />}
            {tab === "manage" && <ManageTab cluster={cluster} />}
            {tab === "manage" && kubernetes && <Certificates cluster={cluster} />}
          </>
        )}
      </Loaded>
    </Page>
  );
}
