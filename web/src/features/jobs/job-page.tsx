import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { api } from "../../shared/api/client";
import type { Job, Step } from "../../shared/api/types";
import { isFinal, useResource } from "../../shared/api/use-resource";
import { duration, moment, roughly } from "../../shared/format";
import { useAction, useNow } from "../../shared/hooks";
import { navigate } from "../../shared/navigation";
import { useMay } from "../../shared/session";
import { clusterOf, homeOf, nodeAddress } from "../../shared/subject";
import { ActionButton } from "../../shared/ui/action-button";
import { Page } from "../../shared/ui/layout";
import { Failure, Loaded, Problems } from "../../shared/ui/notices";
import { Rationale } from "../../shared/ui/rationale";
import { RunbookLink } from "../../shared/ui/runbook";
import { State } from "../../shared/ui/state";
import { Prose } from "../../shared/ui/text";
import { Checks, hasChecked } from "./checks";
import { type Filter, JobLog, owner } from "./job-log";
import { Timeline } from "./timeline";
import { useJobStream } from "./use-job-stream";

const COMMANDS = {
  Pause: "POST /jobs/{id}/pause",
  Resume: "POST /jobs/{id}/resume",
  Cancel: "POST /jobs/{id}/cancel",
} as const;

function Progress({ job, steps }: { job: Job; steps: Step[] }): VNode {
  const now = useNow();
  const done = steps.filter((step) => step.state === "done").length;
  return (
    <section class="card hero">
      <div role="status">
        <State is={job.state} />
        <p>
          {job.summary}. {job.author && job.author !== job.actor ? `Planned by ${job.author}, approved` : "Started"} by{" "}
          {job.actor}, {moment(job.created)}
          {!job.site && `, from revision ${job.revision}`}.{job.former && " That cluster is gone."}
        </p>
        <Rationale message={job.message} commit={job.commit} />
        {job.runbook && !job.former && <RunbookLink runbook={job.runbook} />}
      </div>
      <div>
        <progress max={steps.length || 1} value={steps.length ? done : 1} aria-label="Steps done" />
        <small>
          {done} of {steps.length} steps in{" "}
          {duration((job.finished ? Date.parse(job.finished) : now) - Date.parse(job.created))}
          {job.state === "running" && typeof job.secondsLeft === "number" && `, ${roughly(job.secondsLeft)} left`}
        </small>
      </div>
    </section>
  );
}

export function JobPage({ id }: { id: string }): VNode {
  const [ended, setEnded] = useState(false);
  const resource = useResource("GET /jobs/{id}", { path: { id }, everyMs: ended ? 0 : 10000 });
  const stream = useJobStream(resource.data && !isFinal(resource.error) ? id : undefined, resource.reload);
  const [filter, setFilter] = useState<Filter>({});
  const action = useAction();
  const job = resource.data;
  const operator = useMay("operator", clusterOf(job));
  const steps = useMemo(
    () => job?.steps?.map((step) => (job.finished ? step : (stream.steps.get(step.id) ?? step))) ?? [],
    [job, stream.steps],
  );
  const failed = steps.filter((step) => step.state === "failed");
  const cause = job?.finished ? failed[0] : undefined;
  useEffect(() => setEnded(!!job?.finished), [job?.finished]);
  useEffect(() => cause && setFilter({ node: owner(cause) }), [cause]);

  const retry = async (): Promise<void> =>
    navigate(`/jobs/${(await api("POST /jobs/{id}/retry", { path: { id } })).job}`);
  const command = (verb: keyof typeof COMMANDS, look?: string): VNode => (
    <ActionButton look={look} run={() => api(COMMANDS[verb], { path: { id } }).then(resource.reload)}>
      {verb}
    </ActionButton>
  );
  const gone = job?.former;
  const actions = job && (
    <>
      {operator && job.state === "running" && command("Pause")}
      {operator && job.state === "paused" && command("Resume", "primary")}
      {operator && (job.state === "running" || job.state === "paused") && command("Cancel")}
      {!gone && (
        <a class={job.state === "succeeded" ? "button primary" : "button"} href={homeOf(job)[1]}>
          Open the {job.site ? "hosts" : "cluster"}
        </a>
      )}
      {operator && !gone && job.finished && job.state !== "succeeded" && (
        <button type="button" class="primary" aria-busy={action.busy} onClick={action.on(retry)}>
          Retry
        </button>
      )}
    </>
  );
  return (
    <Page
      title={job ? `Job ${id}: ${job.kind} ${job.cluster}` : `Job ${id}`}
      above={["History", "/jobs"]}
      actions={actions}
    >
      <Failure error={action.error} />
      <Problems list={action.error?.plan?.problems ?? []} />
      {action.error?.plan?.id && <a href={`/plans/${action.error.plan.id}`}>Read the new plan</a>}
      <Loaded of={resource}>
        {(loaded) => (
          <>
            {!stream.connected && (
              <div class="notice warn">The log is cut off, and reconnects by itself. No line is lost.</div>
            )}
            {failed.slice(0, 3).map((step) => (
              <div key={step.id} class="notice bad cause" role="alert">
                <h2>
                  {owner(step)}: {step.title}
                </h2>
                <strong>
                  <Prose>{step.cause ?? ""}</Prose>
                </strong>
                <p>
                  <Prose>{step.hint ?? ""}</Prose>{" "}
                  {step.node && !gone && <a href={nodeAddress(loaded, step.node)}>Open {step.node}</a>}
                </p>
              </div>
            ))}
            <Progress job={loaded} steps={steps} />
            {steps.length > 0 && <Timeline steps={steps} ended={loaded.finished !== null} onPick={setFilter} />}
            {loaded.checks && hasChecked(loaded) && <Checks list={loaded.checks} />}
            <JobLog
              id={id}
              lines={stream.lines}
              whole={stream.whole}
              steps={steps}
              filter={filter}
              onFilter={setFilter}
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}
