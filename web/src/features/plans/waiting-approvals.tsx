import type { VNode } from "preact";
import type { WaitingPlan } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { ago, zonedMoment } from "../../shared/format";
import { useMay } from "../../shared/session";
import { clusterOf, type Subject, titleOf } from "../../shared/subject";

export function WaitingApprovals(only: Subject): VNode {
  const waiting = useResource("GET /approvals", { everyMs: 8000 }).data ?? [];
  return (
    <>
      {waiting.map(
        (plan) => (!titleOf(only) || titleOf(only) === titleOf(plan)) && <Approval key={plan.plan} plan={plan} />,
      )}
    </>
  );
}

function Approval({ plan }: { plan: WaitingPlan }): VNode {
  return (
    <div class="notice warn row">
      <div>
        <strong>
          A plan for {titleOf(plan)}{" "}
          {plan.overtakenBy
            ? `was overtaken by revision ${plan.overtakenBy}, and cannot start`
            : "waits for a second approval"}
        </strong>
        <p>
          {plan.by} asked {ago(plan.at)}: {plan.summary}.
          {plan.window && ` It is to start ${zonedMoment(plan.window.start)}.`}
        </p>
      </div>
      {useMay("operator", clusterOf(plan)) && (
        <a class="button" href={`/plans/${plan.plan}`}>
          Review
        </a>
      )}
    </div>
  );
}
