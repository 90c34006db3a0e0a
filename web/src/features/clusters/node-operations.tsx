import type { VNode } from "preact";
import type { Cluster, ClusterNode } from "../../shared/api/types";
import { useMay } from "../../shared/session";

export function NodeOperations({
  cluster,
  node,
  look,
}: {
  cluster: Cluster;
  node: ClusterNode;
  look?: string;
}): VNode | null {
  const offers = [
    ["Start", "node-start", node.state === "stopped"],
    ["Restart", "restart", true],
    ["Drain", "drain", look && !node.cordoned && cluster.abilities?.includes("kubernetes")],
    ["Uncordon", "uncordon", node.cordoned],
    ["Update", "update", look && cluster.abilities?.includes("update")],
    ["Roll back", "rollback", node.canRollBack],
    ["Replace", "apply", true],
  ] as const;
  if (!useMay("operator", cluster.name)) return null;
  return (
    <>
      {offers.map(
        ([name, operation, offered]) =>
          offered && (
            <a key={name} class={look} href={`/clusters/${cluster.name}/plan/${operation}?node=${node.name}`}>
              {name}…
            </a>
          ),
      )}
    </>
  );
}
