import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type ApiError, api } from "../../shared/api/client";
import type { Plan } from "../../shared/api/types";
import { roughly, zonedMoment } from "../../shared/format";
import { useAction } from "../../shared/hooks";
import { navigate } from "../../shared/navigation";
import { useMay, useSession } from "../../shared/session";
import { clusterOf, homeOf } from "../../shared/subject";
import type { Fields } from "../../shared/ui/form";
import { Facts } from "../../shared/ui/layout";
import { Failure, Problems } from "../../shared/ui/notices";
import { settleDraft } from "../editor/drafts";
import { ApprovalForm } from "./approval-form";
import { Changes, Configurations } from "./changes";
import { disruptionOf, summaryOf } from "./plan-summary";

export function PlanReview({ given }: { given: Plan }): VNode {
  // A refusal brings the plan to look at instead.
  const [offered, setOffered] = useState<Plan>();
  const plan = offered ?? given;
  const { user } = useSession();
  const admin = useMay("admin");
  const operator = useMay("operator", clusterOf(plan));
  const forAdmin = !!plan.grants && !admin && !plan.approvedBy;
  const action = useAction();
  const approve = async ({ start, length, canary, confirm, message }: Fields): Promise<void> => {
    const started = await api("POST /plans/{id}/approval", {
      path: { id: Number(plan.id) },
      body: {
        allowDestroy: plan.destructive || undefined,
        confirm: plan.destructive ? confirm : undefined,
        window: start ? { start: new Date(start).toISOString().replace(/\.\d+/, ""), length } : undefined,
        canary: canary ? true : undefined,
        message,
      },
    }).catch((error: ApiError) => {
      setOffered(error.plan ?? offered);
      throw error;
    });
    settleDraft(plan.definition, !!started.job);
    navigate(started.job ? `/jobs/${started.job}` : homeOf(plan)[1]);
  };
  const idle = !plan.changes.length && !plan.definitionChanged && !["snapshot", "verify"].includes(plan.operation);
  return (
    <>
      <section class="card form">
        <p class="lead">{plan.id ? summaryOf(plan) : "This cannot be done yet."}</p>
        {plan.id && plan.changes.length > 0 && (
          <Facts
            list={[
              ["Disruption", disruptionOf(plan)],
              [
                "Time",
                typeof plan.estimatedSeconds === "number"
                  ? `Going by earlier jobs, ${roughly(plan.estimatedSeconds)}.`
                  : "No earlier job was like this one, so there is no estimate.",
              ],
              [
                "Approval",
                plan.approvedBy
                  ? `${plan.approvedBy} asks for this, and it needs a second person.`
                  : plan.secondApproval && "It needs a second person.",
              ],
              ["Message", plan.message],
              ["Commit", plan.commit],
              ["Planned by", plan.author !== (plan.approvedBy ?? user) && plan.author],
              [
                "Starts",
                plan.approvedBy &&
                  `${plan.window ? `${zonedMoment(plan.window.start)}, in a window of ${plan.window.length}` : "As soon as it is approved"}.${plan.canary ? " It pauses after the first node." : ""}`,
              ],
            ]}
          />
        )}
      </section>
      {plan.overtakenBy && (
        <div class="notice warn">
          <strong>
            This plan cannot start, because{" "}
            <a href={`/clusters/${plan.cluster}/revisions/${plan.overtakenBy}`}>revision {plan.overtakenBy}</a> was
            saved after it was made.
          </strong>
        </div>
      )}
      {plan.id && plan.grants && (
        <div class="notice warn">
          <strong>Only an admin can approve this plan, because it:</strong>
          <ul>
            {plan.grants.map((grant) => (
              <li key={grant}>{grant}</li>
            ))}
          </ul>
          {forAdmin && (
            <p>
              Send an admin <a href={`/plans/${plan.id}`}>the link to this plan</a>. It works for a day.
            </p>
          )}
        </div>
      )}
      <Failure error={action.error} />
      <Problems list={plan.problems} />
      {plan.id && <Changes list={plan.changes} />}
      <Configurations list={plan.configurations} />
      {plan.id && plan.definitionChanged && (
        <details open={plan.operation === "adopt"}>
          <summary>The definition, which becomes revision {plan.baseRevision + 1}</summary>
          <pre class="card diff">{plan.definition}</pre>
        </details>
      )}
      {plan.id && !idle && !operator && (
        <p>
          You may plan, but not apply. Send an operator <a href={`/plans/${plan.id}`}>the link to this plan</a>.
        </p>
      )}
      {plan.id && !idle && operator && !forAdmin && (!plan.overtakenBy || plan.approvedBy) && (
        <ApprovalForm
          key={plan.id}
          plan={plan}
          busy={action.busy}
          onApprove={(fields) => action.on(() => approve(fields))()}
        />
      )}
    </>
  );
}
