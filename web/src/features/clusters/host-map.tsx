import type { VNode } from "preact";
import type { Cluster } from "../../shared/api/types";

import { roleName, size } from "../../shared/format";
import { State, toneOf } from "../../shared/ui/state";
import { LoadBars } from "./load-bars";
import { nodeState } from "./node-status";
import { Stale } from "./stale";
import { useUsage } from "./use-cluster";

const UNPLACED = "On no host";
// Beyond this, cards would make a wall.
const MOST_CARDS = 24;

/** The nodes on their hosts. */
export function HostMap({ cluster }: { cluster: Cluster }): VNode {
  const usage = useUsage(cluster.name);
  const loads = new Map(usage?.nodes.map((load) => [load.name, load]));
  const hosts = [
    ...new Set([
      ...cluster.nodes.map((node) => node.host ?? UNPLACED),
      ...(usage?.hosts.map((host) => host.name) ?? []),
    ]),
  ].sort();
  const dense = cluster.nodes.length > MOST_CARDS;
  return (
    <>
      <Stale what="The loads are" of={cluster.stale ? undefined : usage} />
      <div class="hosts">
        {hosts.map((host) => (
          <section key={host} class="card host">
            <h2>{host}</h2>
            <LoadBars load={usage?.hosts.find((load) => load.name === host)} />
            <div class={dense ? "chips dense" : "chips"}>
              {cluster.nodes
                .filter((node) => (node.host ?? UNPLACED) === host)
                .map((node) => (
                  <a
                    key={node.name}
                    class={`chip ${toneOf(nodeState(node))}`}
                    href={`/clusters/${cluster.name}/nodes/${node.name}`}
                  >
                    <div class="row">
                      <span>
                        <strong>{node.name}</strong> {!dense && <small>{roleName(node.role)}</small>}
                      </span>
                      {(!dense || nodeState(node) !== "ready") && <State is={nodeState(node)} />}
                    </div>
                    {node.cordoned && node.state !== "ready" && <small class="warn">Cordoned</small>}
                    {dense ? (
                      <small>
                        {loads.has(node.name) &&
                          `CPU ${Math.round((loads.get(node.name)?.cpu ?? 0) * 100)}%, ${size(loads.get(node.name)?.memoryUsed ?? 0)}`}
                      </small>
                    ) : (
                      <LoadBars load={loads.get(node.name)} />
                    )}
                  </a>
                ))}
            </div>
          </section>
        ))}
      </div>
    </>
  );
}
