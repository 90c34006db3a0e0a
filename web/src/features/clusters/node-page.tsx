import type { VNode } from "preact";
import { useResource } from "../../shared/api/use-resource";
import { roleName } from "../../shared/format";
import { Empty, Facts, Heading, Page } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { State } from "../../shared/ui/state";
import { Id, Prose } from "../../shared/ui/text";
import { LoadBars } from "./load-bars";
import { NodeOperations } from "./node-operations";
import { NodeServices } from "./node-services";
import { nodeState, sizeOf, versionsOf } from "./node-status";
import { Stale } from "./stale";
import { useCluster, useUsage } from "./use-cluster";

export function NodePage({ cluster: clusterName, name }: { cluster: string; name: string }): VNode {
  const cluster = useCluster(clusterName);
  const details = useResource("GET /clusters/{name}/nodes/{node}", {
    path: { name: clusterName, node: name },
    query: { maxAge: 10 },
    everyMs: 10000,
  });
  const usage = useUsage(clusterName);
  const node = cluster.data?.nodes.find((candidate) => candidate.name === name);
  const actions = (
    <>
      {details.data?.console && (
        <a class="button" href={details.data.console} target="_blank" rel="noreferrer">
          Proxmox console ↗
        </a>
      )}
      {cluster.data && node && <NodeOperations cluster={cluster.data} node={node} look="button" />}
    </>
  );
  return (
    <Page title={name} above={[clusterName, `/clusters/${clusterName}`]} actions={actions}>
      <Loaded of={cluster}>
        {() =>
          node ? (
            <>
              <Stale what="This is the node" of={[cluster.data, usage, details.data].find((seen) => seen?.stale)} />
              <section class="card hero">
                <div>
                  <State is={nodeState(node)} />
                  <p>
                    <Prose>{node.reason ?? ""}</Prose> {node.cordoned && "It is cordoned, so it takes no new pods."}
                  </p>
                  <LoadBars load={usage?.nodes.find((load) => load.name === name)} />
                </div>
                <Facts
                  list={[
                    ["Role", `${roleName(node.role)}, in ${node.pool}`],
                    ["Host", node.host],
                    ["Size", sizeOf(node)],
                    ["Storage", node.storages?.join(", ")],
                    ["Devices", node.devices?.join(", ") || "None"],
                    ["Versions", versionsOf(node)],
                  ]}
                />
                <Facts
                  list={Object.entries({
                    Name: node.hostname,
                    VMID: node.vmid,
                    Address: node.address,
                    ...(node.ipv6Address && { IPv6: node.ipv6Address }),
                    MAC: node.mac,
                  }).map(([label, value]) => [label, <Id key={label}>{value}</Id>])}
                />
              </section>
              <Heading title="Services" />
              <Loaded of={details}>
                {(data) => <NodeServices cluster={clusterName} node={name} details={data} />}
              </Loaded>
            </>
          ) : (
            <Empty title="The cluster has no such node">
              <p>It may have been removed.</p>
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
