import type { ClusterNode } from "../../shared/api/types";
import { count } from "../../shared/format";

export const sizeOf = (node: ClusterNode): string =>
  node.cores ? `${count(node.cores, "core")}, ${node.memory}` : "–";
export const versionsOf = (node: ClusterNode): string =>
  [node.osVersion, node.kubernetesVersion].filter(Boolean).join(" / ") || "–";
export const nodeState = (node: ClusterNode): string =>
  node.cordoned && node.state === "ready" ? "cordoned" : node.state;
