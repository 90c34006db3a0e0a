import type { Cluster } from "../../shared/api/types";

export function isAtWork(cluster: Cluster): boolean {
  return cluster.job !== null && !cluster.job.finished;
}

/** A job accounts for what it does itself, and for nothing else. */
export function stateOf(cluster: Cluster): string {
  if (!isAtWork(cluster) || cluster.outage) return cluster.health;
  return cluster.job?.state === "paused" ? "paused" : "working";
}

/** What the nodes run, and what the definition asks for where that is something else. */
export function versionsOf(cluster: Cluster): string {
  const describe = (name: string | undefined, key: "osVersion" | "kubernetesVersion"): string | undefined => {
    const seen = cluster.nodes
      .flatMap((node) => node[key] ?? [])
      .sort((left, right) => left.localeCompare(right, "en", { numeric: true }));
    const running = [...new Set(seen.length ? seen : [cluster[key]])].filter(Boolean);
    const defined = cluster.defined?.[key];
    if (!running.length) return undefined;
    return `${name} ${running.join(" and ")}${defined && running.some((version) => version !== defined) ? ` (defined: ${defined})` : ""}`;
  };
  return [describe("Kubernetes", "kubernetesVersion"), describe(cluster.flavor, "osVersion")]
    .filter(Boolean)
    .join(", ");
}

export function needsAttention(cluster: Cluster): boolean {
  if (isAtWork(cluster)) return !!cluster.outage;
  return (
    !["healthy", "stopped"].includes(cluster.health) ||
    cluster.job?.state === "failed" ||
    cluster.drift.length + cluster.problems.length > 0
  );
}
