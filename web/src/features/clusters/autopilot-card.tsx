import type { VNode } from "preact";
import { api } from "../../shared/api/client";
import type { Autopilot } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { ago, moment, zonedMoment } from "../../shared/format";
import { useMay } from "../../shared/session";
import { ActionButton } from "../../shared/ui/action-button";
import { State } from "../../shared/ui/state";
import { Prose } from "../../shared/ui/text";

const NEWEST_DEEDS = 3;

function Notes({ title, list }: { title: string; list: Autopilot["notes"] }): VNode | null {
  if (!list.length) return null;
  return (
    <div>
      <h3>{title}</h3>
      {list.map(({ text, since, until, held }) => (
        <p key={text}>
          <Prose>{text}</Prose>{" "}
          <small>
            Since {moment(since)}
            {until && `, ${held ? "next try" : "until"} ${zonedMoment(until)}`}.
          </small>
        </p>
      ))}
    </div>
  );
}

function Deeds({ list }: { list: Autopilot["deeds"] }): VNode {
  return (
    <>
      {list.map(({ job, text, at, state }) => (
        <div key={job} class="row">
          <p>
            <a href={`/jobs/${job}`}>Job {job}</a>: {text} <small>{ago(at)}</small>
          </p>
          <State is={state} />
        </div>
      ))}
    </>
  );
}

/** It is there only while the definition turns something on. */
export function AutopilotCard({ name }: { name: string }): VNode | null {
  const path = { name };
  const { data, reload } = useResource("GET /clusters/{name}/autopilot", { path, everyMs: 5000 });
  const operator = useMay("operator", name);
  if (!data?.controllers.length) return null;
  const { paused, pausedBy, pausedAt, job, controllers, notes, deeds } = data;
  const held = notes.filter((note) => note.held);
  const resume = (): Promise<void> =>
    api("PUT /clusters/{name}/autopilot", { path, body: { paused: false } }).then(reload);
  const pause = (): Promise<void> =>
    api("PUT /clusters/{name}/autopilot", { path, body: { paused: true } }).then(reload);
  return (
    <section class="card form">
      <div class="row">
        <h2>Autopilot</h2>
        <div class="actions">
          {paused || !held.length ? <State is={paused ? "paused" : "active"} /> : <State is="Holds back" tone="warn" />}
          {operator && held.length > 0 && <ActionButton run={resume}>Try again now</ActionButton>}
          {operator && (
            <ActionButton run={paused ? resume : pause}>{paused ? "Resume" : "Pause"} the autopilot</ActionButton>
          )}
        </div>
      </div>
      <p>{controllers.map(({ summary }) => summary).join(" ")}</p>
      {pausedAt && (
        <p>
          {pausedBy} paused it {ago(pausedAt)}. It starts no job until it is resumed.
        </p>
      )}
      {job && !paused && (
        <p>
          It looks again when <a href={`/jobs/${job}`}>job {job}</a> has ended.
        </p>
      )}
      <Notes title="Why it holds back" list={held} />
      <Notes title="What it waits for" list={notes.filter((note) => !note.held)} />
      {deeds.length > 0 && (
        <div>
          <h3>What it did</h3>
          <Deeds list={deeds.slice(0, NEWEST_DEEDS)} />
        </div>
      )}
      {deeds.length > NEWEST_DEEDS && (
        <details>
          <summary>Earlier jobs</summary>
          <Deeds list={deeds.slice(NEWEST_DEEDS)} />
        </details>
      )}
    </section>
  );
}
