import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../shared/api/client";
import type { Plan } from "../../shared/api/types";
import { navigate } from "../../shared/navigation";
import { useSession } from "../../shared/session";
import { homeOf } from "../../shared/subject";
import { ActionButton } from "../../shared/ui/action-button";
import { type Fields, fieldsOf } from "../../shared/ui/form";
import { Check, Input } from "../../shared/ui/inputs";
import { isNode } from "./plan-summary";

const VERBS: Record<string, string> = {
  destroy: "Destroy",
  recreate: "Recreate",
  stop: "Shut down",
  start: "Start",
  restart: "Restart",
  adopt: "Adopt",
  rollback: "Roll back",
  drain: "Drain",
  uncordon: "Uncordon",
  restore: "Restore",
  snapshot: "Take a snapshot",
  verify: "Verify",
  update: "Update",
  renew: "Renew",
  rotate: "Rotate the keys",
  rebalance: "Rebalance",
  "node-start": "Start",
  "host-drain": "Drain",
  "host-restore": "Restore",
};

export function ApprovalForm({
  plan,
  busy,
  onApprove,
}: {
  plan: Plan;
  busy: boolean;
  onApprove: (fields: Fields) => void;
}): VNode {
  const [typed, setTyped] = useState("");
  const [later, setLater] = useState(false);
  const own = plan.approvedBy === useSession().user;
  const approvable = !own && !plan.overtakenBy;
  const rolls =
    plan.changes.filter((change) => isNode(change) && (change.action === "upgrade" || plan.operation === "update"))
      .length > 1;
  const verb = VERBS[plan.operation] ?? (plan.changes.length ? "Apply" : "Save the definition");
  return (
    <form
      class="card approve"
      onSubmit={(event) => {
        event.preventDefault();
        onApprove(fieldsOf(event.currentTarget));
      }}
    >
      {plan.baseRevision > 0 && plan.changes.length > 0 && !plan.approvedBy && (
        <div class="options">
          <Input
            label="Message"
            name="message"
            placeholder="Why, for the history"
            defaultValue={plan.message}
            maxLength={2000}
          />
          {rolls && <Check label="Pause after the first node" name="canary" />}
          <Check label="Wait for a maintenance window" checked={later} onChange={() => setLater(!later)} />
          {later && (
            <Input
              label="Start"
              name="start"
              type="datetime-local"
              required
              help={Intl.DateTimeFormat().resolvedOptions().timeZone}
            />
          )}
          {later && <Input label="Length" name="length" defaultValue="2h" size={6} required />}
        </div>
      )}
      {plan.destructive && approvable ? (
        <Input
          label={`Type ${plan.cluster} to confirm`}
          name="confirm"
          value={typed}
          autocomplete="off"
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      ) : (
        <small>
          {plan.overtakenBy
            ? "Plan it again from the newest revision."
            : own
              ? "You have approved it. It waits for another person."
              : "Slipway looks again first, and refuses if the plan would now differ."}
        </small>
      )}
      <div class="actions">
        {plan.approvedBy && (
          <ActionButton
            run={() =>
              api("DELETE /plans/{id}", { path: { id: Number(plan.id) } }).then(() => navigate(homeOf(plan)[1]))
            }
          >
            {own ? "Withdraw" : "Reject"}
          </ActionButton>
        )}
        {approvable && (
          <button
            type="submit"
            class={plan.destructive ? "primary danger" : "primary"}
            aria-busy={busy}
            disabled={plan.destructive && typed !== plan.cluster}
          >
            {plan.approvedBy ? "Approve" : plan.secondApproval ? "Ask for approval" : later ? "Schedule" : verb}
          </button>
        )}
      </div>
    </form>
  );
}
