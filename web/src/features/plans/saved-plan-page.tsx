import type { VNode } from "preact";
import { useResource } from "../../shared/api/use-resource";
import { homeOf, titleOf } from "../../shared/subject";
import { Page } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { PlanReview } from "./plan-review";

/** `from` is the editor that made it. */
export function SavedPlanPage({ id, from }: { id: string; from: string | null }): VNode {
  const plan = useResource("GET /plans/{id}", { path: { id }, everyMs: 8000 });
  const { cluster, site, baseRevision } = plan.data ?? {};
  return (
    <Page
      title={cluster ? `Plan for ${titleOf({ cluster, site })}` : "Plan"}
      above={
        from && /^(\/[\w-]+)+$/.test(from)
          ? ["Back to the definition", from]
          : cluster && (baseRevision || site)
            ? homeOf({ cluster, site })
            : ["Clusters", "/"]
      }
    >
      <Loaded of={plan}>{(data) => plan.error?.status !== 404 && <PlanReview given={data} />}</Loaded>
    </Page>
  );
}
