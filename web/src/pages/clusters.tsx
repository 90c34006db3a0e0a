import type { VNode } from "preact";
import { useResource } from "../hooks";
import type { Cluster, Site } from "../types";
import { Empty, Loaded, Page, State } from "../ui";

export function isAtWork(cluster: Cluster): boolean {
  return cluster.job !== null && !cluster.job.finished;
}

function Card({ cluster }: { cluster: Cluster }): VNode {
  const { job, drift, nodes } = cluster;
  return (
    <a class="card tile" href={`/clusters/${cluster.name}`}>
      <div class="row">
        <h2>{cluster.name}</h2>
        <State is={isAtWork(cluster) ? "working" : cluster.health} />
      </div>
      <p>{job && isAtWork(cluster) ? `Job ${job.id}: ${job.summary}.` : cluster.summary}</p>
      <div class="pips">
        {nodes.map((node) => (
          <span key={node.name} class={node.state} title={`${node.name}: ${node.state}`} />
        ))}
      </div>
      <small>
        Site {cluster.site}
        {cluster.kubernetesVersion &&
          ` · Kubernetes ${cluster.kubernetesVersion} · ${cluster.flavor} ${cluster.osVersion}`}
      </small>
      {drift.length > 0 && (
        <small class="warn">Differs from its definition: {drift.map((change) => change.target).join(", ")}</small>
      )}
      {job?.state === "failed" && <small class="bad">Job {job.id} failed.</small>}
    </a>
  );
}

export function Clusters(): VNode {
  const clusters = useResource<Cluster[]>("/clusters", 4000);
  const connected = useResource<Site[]>("/sites").data?.length !== 0;
  const create = (
    <a class="button primary" href="/new">
      New cluster
    </a>
  );
  const start = connected ? (
    <Empty title="No clusters yet">
      <p>Describe one, read the plan, and apply it. Nothing changes in Proxmox before you do.</p>
      {create}
    </Empty>
  ) : (
    <Empty title="First, connect Proxmox">
      <p>Slipway works through Proxmox's API alone, with a token that may do only what it needs.</p>
      <a class="button primary" href="/connect">
        Connect a site
      </a>
    </Empty>
  );
  return (
    <Page
      title="Clusters"
      actions={
        connected && (
          <>
            <a class="button" href="/adopt">
              Adopt a cluster
            </a>
            {!!clusters.data?.length && create}
          </>
        )
      }
    >
      <Loaded of={clusters}>
        {(list) =>
          list.length ? (
            <div class="tiles">
              {list.map((cluster) => (
                <Card key={cluster.name} cluster={cluster} />
              ))}
            </div>
          ) : (
            start
          )
        }
      </Loaded>
    </Page>
  );
}
