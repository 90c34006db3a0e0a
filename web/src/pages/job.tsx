import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, saveFile } from "../api";
import { clock, duration, moment } from "../format";
import { navigate, useAction, useNow, useResource } from "../hooks";
import type { Job, LogLine, Step } from "../types";
import { Failure, Loaded, Page, Problems, Prose, State } from "../ui";
import { Checks } from "./addons";
import { useJobStream } from "./job-stream";

const SHOWN_LINES = 2000;

interface Filter {
  label: string;
  admits: (line: LogLine) => boolean;
}

const owner = (item: { node: string | null }): string => item.node ?? "cluster";

function doing(steps: Step[], now: number, ended: boolean): string {
  const current = steps.find((step) => step.state === "failed") ?? steps.find((step) => step.state === "running");
  if (current?.waitingFor && current.waitingSince)
    return `Waiting ${duration(now - Date.parse(current.waitingSince))} for ${current.waitingFor}`;
  if (current) return current.state === "failed" ? `Failed: ${current.title}` : current.title;
  if (steps.every((step) => step.state === "done")) return "Done";
  return ended ? "Not finished" : `Next: ${steps.find((step) => step.state === "pending")?.title}`;
}

function Timeline({
  steps,
  ended,
  onPick,
}: {
  steps: Step[];
  ended: boolean;
  onPick: (filter: Filter) => void;
}): VNode {
  const now = useNow();
  return (
    <section class="card timeline">
      {[...new Set(steps.map(owner))].map((name) => {
        const own = steps.filter((step) => owner(step) === name);
        return (
          <div key={name}>
            <button
              type="button"
              class="link"
              onClick={() => onPick({ label: name, admits: (line) => owner(line) === name })}
            >
              {name}
            </button>
            <div class="steps">
              {own.map((step) => (
                <button
                  type="button"
                  key={step.id}
                  class={step.state}
                  title={`${step.title}: ${step.state}`}
                  aria-label={`${name}, ${step.title}: ${step.state}`}
                  onClick={() => onPick({ label: `${name}: ${step.title}`, admits: (line) => line.step === step.id })}
                />
              ))}
            </div>
            <span title={doing(own, now, ended)}>{doing(own, now, ended)}</span>
          </div>
        );
      })}
    </section>
  );
}

function Log({
  id,
  lines,
  filter,
  onClear,
}: {
  id: string;
  lines: LogLine[];
  filter?: Filter;
  onClear: () => void;
}): VNode {
  const [search, setSearch] = useState("");
  const box = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  const shown = lines.filter(
    (line) => (filter?.admits(line) ?? true) && line.message.toLowerCase().includes(search.toLowerCase()),
  );
  const download = (): void =>
    saveFile(`job-${id}.log`, lines.map((line) => `${line.at} ${owner(line)} ${line.message}\n`).join(""));
  const noteScroll = (): void => {
    following.current =
      !box.current || box.current.scrollHeight - box.current.scrollTop - box.current.clientHeight < 30;
  };
  return (
    <>
      <div class="row">
        <h2>Log</h2>
        <div class="actions">
          {filter && (
            <button type="button" onClick={onClear}>
              Only {filter.label} ✕
            </button>
          )}
          <input
            type="search"
            placeholder="Search"
            aria-label="Search the log"
            value={search}
            onInput={(event) => setSearch(event.currentTarget.value)}
          />
          <button type="button" onClick={download}>
            Download
          </button>
        </div>
      </div>
      <div class="card log" role="log" ref={box} onScroll={noteScroll}>
        {shown.length > SHOWN_LINES && <small>{shown.length - SHOWN_LINES} earlier lines are in the download.</small>}
        {shown.slice(-SHOWN_LINES).map((line) => (
          <div key={line.id} class={line.level === "error" ? "bad" : ""}>
            <time>{clock(line.at)}</time>
            <b>{owner(line)}</b>
            <span>{line.message}</span>
          </div>
        ))}
        {!shown.length && <small>No lines.</small>}
      </div>
    </>
  );
}

function Progress({ job, steps }: { job: Job; steps: Step[] }): VNode {
  const now = useNow();
  const done = steps.filter((step) => step.state === "done").length;
  return (
    <section class="card hero">
      <div>
        <State is={job.state} />
        <p>
          {job.summary}. Started by {job.actor}, {moment(job.created)}, from revision {job.revision}.
        </p>
      </div>
      <div>
        <progress max={steps.length || 1} value={steps.length ? done : 1} aria-label="Steps done" />
        <small>
          {done} of {steps.length} steps in{" "}
          {duration((job.finished ? Date.parse(job.finished) : now) - Date.parse(job.created))}
        </small>
      </div>
    </section>
  );
}

export function JobPage({ id }: { id: string }): VNode {
  const resource = useResource<Job>(`/jobs/${id}`);
  const stream = useJobStream(id, resource.reload);
  const [filter, setFilter] = useState<Filter>();
  const action = useAction();
  const job = resource.data;
  const steps = job?.steps?.map((step) => (job.finished ? step : (stream.steps.get(step.id) ?? step))) ?? [];
  const retry = async (): Promise<void> =>
    navigate(`/jobs/${(await api<{ job: number }>("POST", `/jobs/${id}/retry`)).job}`);
  const command = (verb: string, look?: string): VNode => (
    <button
      type="button"
      class={look}
      onClick={action.on(() => api("POST", `/jobs/${id}/${verb.toLowerCase()}`).then(resource.reload))}
    >
      {verb}
    </button>
  );
  const gone = job?.kind === "destroy" && job.state === "succeeded";
  const actions = job && (
    <>
      {job.state === "running" && command("Pause")}
      {job.state === "paused" && command("Resume", "primary")}
      {(job.state === "running" || job.state === "paused") && command("Cancel")}
      {job.finished && job.state !== "succeeded" && (
        <button type="button" class="primary" disabled={action.busy} onClick={action.on(retry)}>
          Retry
        </button>
      )}
      {job.state === "succeeded" && !gone && (
        <a class="button primary" href={`/clusters/${job.cluster}`}>
          Open the cluster
        </a>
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
              <div class="notice warn">The server does not answer. The job goes on when it is back.</div>
            )}
            {steps
              .filter((step) => step.state === "failed")
              .map((step) => (
                <div key={step.id} class="notice bad cause" role="alert">
                  <h2>
                    {owner(step)}: {step.title}
                  </h2>
                  <strong>{step.cause}</strong>
                  <p>
                    <Prose>{step.hint ?? ""}</Prose>
                  </p>
                </div>
              ))}
            <Progress job={loaded} steps={steps} />
            {loaded.finished && loaded.checks?.some((check) => check.result !== "not-run") && (
              <Checks list={loaded.checks} />
            )}
            {steps.length > 0 && <Timeline steps={steps} ended={loaded.finished !== null} onPick={setFilter} />}
            <Log id={id} lines={stream.lines} filter={filter} onClear={() => setFilter(undefined)} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
