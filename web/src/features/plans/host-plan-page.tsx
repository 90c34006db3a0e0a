import type { VNode } from "preact";
import { api } from "../../shared/api/client";
import { useOutcome } from "../../shared/hooks";
import { Page } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { PlanReview } from "./plan-review";

export function HostPlanPage({ site, verb, host }: { site: string; verb: string; host: string }): VNode {
  const operation = verb === "drain" ? "host-drain" : "host-restore";
  const plan = useOutcome(`${operation} ${host}`, () => api("POST /plans", { body: { operation, site, host } }));
  return (
    <Page title={`Plan for ${host}`} above={["Hosts", "/hosts"]}>
      <Loaded of={plan}>{(data) => <PlanReview given={data} />}</Loaded>
    </Page>
  );
}
