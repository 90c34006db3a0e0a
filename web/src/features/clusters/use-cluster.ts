import type { Cluster, Usage } from "../../shared/api/types";
import { type Resource, useResource } from "../../shared/api/use-resource";

/** The last check shows at once, while a fresh one is made. */
export function useCluster(name: string): Resource<Cluster> {
  const cached = useResource("GET /clusters/{name}", { path: { name }, query: { cached: true } });
  const live = useResource("GET /clusters/{name}", { path: { name }, query: { maxAge: 8 }, everyMs: 8000 });
  return { ...live, data: live.data ?? cached.data };
}

export function useUsage(name: string): Usage | undefined {
  return useResource("GET /clusters/{name}/usage", { path: { name }, query: { maxAge: 5 }, everyMs: 5000 }).data;
}
