import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type ApiError, api } from "../api";
import { dropDraft } from "../editor/drafts";
import { fieldsOf, plain } from "../format";
import { navigate, useAction, useResource } from "../hooks";
import type { Change, Plan } from "../types";
import { Check, Failure, Input, Loaded, Page, Problems } from "../ui";

const EFFECTS = { live: "live", restart: "needs a restart", replace: "replaces the node" };
const VERBS: Record<string, string> = {
  destroy: "Destroy",
  recreate: "Recreate",
  stop: "Shut down",
  start: "Start",
  restart: "Restart",
  adopt: "Adopt",
  rollback: "Roll back",
  restore: "Restore",
  snapshot: "Take a snapshot",
  verify: "Verify",
};

function ChangeRow({ change }: { change: Change }): VNode {
  const facts = change.fields.filter((field) => !field.why && (field.from === null || field.to === null));
  return (
    <div class="change">
      <span class={`action ${change.destructive ? "bad" : change.action === "create" ? "good" : "warn"}`}>
        {change.action}
      </span>
      <strong>{change.target}</strong>
      <div>
        {change.summary}
        <div class="facts">
          {facts.map((field) => (
            <span key={field.path}>
              {field.path} <code>{plain(field.to ?? field.from)}</code>
            </span>
          ))}
        </div>
        {change.fields
          .filter((field) => !facts.includes(field))
          .map((field) => (
            <div key={field.path + plain(field.from)}>
              <code>{field.path}</code>: <code class="before">{plain(field.from)}</code> →{" "}
              <code>{plain(field.to)}</code>{" "}
              {field.effect && <span class={`effect ${field.effect}`}>{EFFECTS[field.effect]}</span>}{" "}
              <small>{field.why}</small>
            </div>
          ))}
      </div>
    </div>
  );
}

/** What is destroyed stands apart, and first. */
export function Changes({ list }: { list: Change[] }): VNode {
  const rows = (destructive: boolean): VNode[] =>
    list
      .filter((change) => change.destructive === destructive)
      .map((change) => <ChangeRow key={change.target} change={change} />);
  return (
    <>
      {rows(true).length > 0 && (
        <section class="card destructive">
          <h2>This will be destroyed</h2>
          {rows(true)}
        </section>
      )}
      {rows(false).length > 0 && <section class="card">{rows(false)}</section>}
    </>
  );
}

export function PlanReview({ initial }: { initial: Plan }): VNode {
  const [plan, setPlan] = useState(initial);
  const [typed, setTyped] = useState("");
  const [later, setLater] = useState(false);
  const action = useAction();
  const approve = async (event: Event): Promise<void> => {
    const { start = "", length, canary } = fieldsOf(event);
    const approval = {
      ...(plan.destructive && { allowDestroy: true, confirm: typed }),
      ...(later && { window: { start: new Date(start).toISOString().replace(/\.\d+/, ""), length } }),
      canary: canary ? true : undefined,
    };
    const started = await api<{ job: number | null }>("POST", `/plans/${plan.id}/approval`, approval).catch(
      (error: ApiError) => {
        if (error.plan) {
          setPlan(error.plan);
          setTyped("");
        }
        throw error;
      },
    );
    dropDraft(plan.baseRevision ? (plan.cluster ?? "") : "", plan.definition);
    navigate(started.job ? `/jobs/${started.job}` : `/clusters/${plan.cluster}`);
  };
  const idle = !plan.changes.length && !plan.definitionChanged && !["snapshot", "verify"].includes(plan.operation);
  const upgrades = plan.changes.filter((change) => change.action === "upgrade" && !change.target.includes(".")).length;
  return (
    <>
      <p class="lead">{plan.id ? `${plan.summary}.` : "This cannot be done yet."}</p>
      <Failure error={action.error} />
      <Problems list={plan.problems} />
      {plan.id && plan.operation === "adopt" && <pre class="card diff">{plan.definition}</pre>}
      {plan.id && <Changes list={plan.changes} />}
      {plan.id && !idle && (
        <form class="card approve" onSubmit={(event) => action.on(() => approve(event))(event)}>
          {plan.baseRevision > 0 && plan.changes.length > 0 && (
            <div class="options">
              {upgrades > 2 && <Check label="Pause after the first node" name="canary" />}
              <Check label="Wait for a maintenance window" checked={later} onChange={() => setLater(!later)} />
              {later && <Input label="Start" name="start" type="datetime-local" required />}
              {later && <Input label="Length" name="length" defaultValue="2h" size={6} required />}
            </div>
          )}
          {plan.destructive ? (
            <Input
              label={`Type ${plan.cluster} to confirm`}
              value={typed}
              autocomplete="off"
              onInput={(event) => setTyped(event.currentTarget.value)}
            />
          ) : (
            <small>Slipway looks again first, and refuses if the plan would now differ.</small>
          )}
          <button
            type="submit"
            class={plan.destructive ? "primary danger" : "primary"}
            disabled={action.busy || (plan.destructive && typed !== plan.cluster)}
          >
            {action.busy
              ? "Checking…"
              : later
                ? "Schedule"
                : (VERBS[plan.operation] ?? (plan.changes.length ? "Apply" : "Save the definition"))}
          </button>
        </form>
      )}
    </>
  );
}

export function SavedPlanPage({ id }: { id: string }): VNode {
  const plan = useResource<Plan>(`/plans/${id}`);
  const editor = plan.data?.baseRevision ? `/clusters/${plan.data.cluster}/edit` : "/new";
  return (
    <Page title={`Plan for ${plan.data?.cluster ?? "…"}`} above={["Back to the definition", editor]}>
      <Loaded of={plan}>{(data) => <PlanReview initial={data} />}</Loaded>
    </Page>
  );
}

export function OperationPage({
  name,
  operation,
  query,
}: {
  name: string;
  operation: string;
  query: URLSearchParams;
}): VNode {
  const [state, setState] = useState<{ data?: Plan; error?: ApiError }>({});
  const [deleteForeignVolumes, setDeleteForeignVolumes] = useState(false);
  const request = JSON.stringify({
    operation,
    cluster: name,
    nodes: query.getAll("node"),
    revision: Number(query.get("revision")) || undefined,
    snapshot: Number(query.get("snapshot")) || undefined,
    deleteForeignVolumes,
  });
  useEffect(() => {
    setState({});
    api<Plan>("POST", "/plans", JSON.parse(request)).then(
      (data) => setState({ data }),
      (error: ApiError) => setState({ error }),
    );
  }, [request]);
  const holdsForeign = state.data?.problems.some((problem) => problem.hint.includes("--delete-foreign-volumes"));
  return (
    <Page title={`Plan for ${name}`} above={[name, `/clusters/${name}`]}>
      <Loaded of={{ ...state, reload: () => undefined }}>{(plan) => <PlanReview initial={plan} />}</Loaded>
      {holdsForeign && (
        <div class="actions">
          <button type="button" class="danger" onClick={() => setDeleteForeignVolumes(true)}>
            Plan to delete those volumes too
          </button>
        </div>
      )}
    </Page>
  );
}
