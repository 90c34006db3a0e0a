import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { api } from "../../shared/api/client";
import type { ClusterNode, Problem, SiteCheck, Validation } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { useAction } from "../../shared/hooks";
import type { Schema } from "../../shared/json-schema";
import { navigate } from "../../shared/navigation";
import { Diff } from "../../shared/ui/diff";
import { Failure, Problems } from "../../shared/ui/notices";
import { State } from "../../shared/ui/state";
import { Capacity, type Spec } from "./capacity";
import { allDrafts, type Draft, dropDraft, saveDraft } from "./drafts";
import { Files } from "./files";
import { FormView } from "./form-view";
import { YamlView } from "./yaml-view";

export interface WorkbenchProps {
  site: string;
  stored: Draft;
  schema: Schema;
  check?: SiteCheck;
  nodes?: ClusterNode[];
}

const NO_PROBLEMS: Problem[] = [];

export function Workbench({ site, stored, schema, check, nodes = [] }: WorkbenchProps): VNode {
  const name = stored.cluster;
  const [draft, setDraft] = useState(
    () => allDrafts().find(({ at, text }) => at === stored.at && text !== stored.text) ?? stored,
  );
  const behind = draft.base < stored.base;
  // A draft that was sent for approval became the next revision, or was overtaken by it.
  const next = useResource(
    "GET /clusters/{name}/revisions/{id}",
    behind && draft.submitted ? { path: { name, id: draft.base + 1 } } : null,
  ).data;
  useEffect(() => {
    if (next?.definition !== draft.text) return;
    setDraft(stored);
    setDiscards((count) => count + 1);
  }, [next, draft.text, stored]);
  const change = (edit: (text: string) => string): void =>
    setDraft((last) => ({ ...last, text: edit(last.text), submitted: false }));
  const [view, setView] = useState(() => localStorage.getItem("view") ?? "Form");
  const [verdict, setVerdict] = useState<Partial<Validation> & { text?: string }>({});
  const [picked, setPicked] = useState<Problem>();
  const [discards, setDiscards] = useState(0);
  const validation = useRef(0);
  const action = useAction();
  const overtaken = behind || (action.error?.status === 409 && name !== "");
  const theirs = useResource(
    "GET /clusters/{name}/revisions/{id}",
    overtaken ? { path: { name, id: 0 }, query: { against: draft.base } } : null,
  ).data;
  const problems = verdict.problems ?? NO_PROBLEMS;

  useEffect(() => (draft.text === stored.text ? dropDraft : saveDraft)(draft), [draft, stored.text]);
  useEffect(() => localStorage.setItem("view", view), [view]);
  useEffect(() => {
    const round = ++validation.current;
    const timer = setTimeout(async () => {
      const answer = await api("POST /validations", { body: { definition: draft.text, new: !name } }).catch(
        () => undefined,
      );
      if (round === validation.current) setVerdict(answer ? { ...answer, text: draft.text } : {});
    }, 200);
    return () => clearTimeout(timer);
  }, [draft.text, name]);

  const plan = async (): Promise<void> => {
    validation.current++;
    if (draft.text !== stored.text) saveDraft(draft);
    const made = await api("POST /plans", {
      body: { definition: draft.text, cluster: name || undefined, baseRevision: draft.base },
    });
    if (made.id) navigate(`/plans/${made.id}?${new URLSearchParams({ from: draft.at })}`);
    else setVerdict({ ...verdict, problems: made.problems });
  };
  const discard = (): void => {
    if (!window.confirm("Discard your edits?")) return;
    setDraft(stored);
    setDiscards(discards + 1);
  };
  const reveal = (problem: Problem): void => {
    setView("YAML");
    setPicked({ ...problem });
  };
  return (
    <>
      <div class="card toolbar">
        <div class="switch">
          {["Form", "YAML"].map((choice) => (
            <button key={choice} type="button" aria-pressed={view === choice} onClick={() => setView(choice)}>
              {choice}
            </button>
          ))}
        </div>
        <span role="status">
          {verdict.problems &&
            (problems.length ? (
              <State
                is={`${problems.length} to look at`}
                tone={problems.some(({ severity }) => severity === "error") ? "bad" : "warn"}
              />
            ) : (
              <State is="No mistakes" tone="good" />
            ))}
        </span>
        <div class="actions">
          {draft.text !== stored.text && (
            <button type="button" onClick={discard}>
              Discard edits
            </button>
          )}
          <button type="button" class="primary" aria-busy={action.busy} onClick={action.on(plan)}>
            Plan
          </button>
        </div>
      </div>
      <div class="workbench">
        {view === "Form" ? (
          <FormView
            text={draft.text}
            {...{ schema, problems, check, site }}
            read={verdict.text === undefined ? undefined : { text: verdict.text, spec: verdict.spec ?? null }}
            isNew={!name}
            onChange={change}
          />
        ) : (
          <YamlView
            key={discards}
            text={draft.text}
            {...{ schema, problems, picked }}
            onChange={(text) => change(() => text)}
          />
        )}
        <aside>
          <Failure error={action.error} />
          {theirs && theirs.number !== draft.base && (
            <>
              <div class="notice">
                {theirs.author} saved revision {theirs.number} after you began these edits:
              </div>
              <Diff lines={theirs.diff?.filter((line) => line[0] !== " ") ?? []} />
              <button type="button" onClick={action.on(async () => setDraft({ ...draft, base: theirs.number }))}>
                I have merged their changes
              </button>
            </>
          )}
          <Problems list={problems} onPick={reveal} />
          {verdict.spec?.nodes &&
            check &&
            !problems.some(
              ({ severity, path }) => severity === "error" && /^(pools|defaults|nodes|os|$)/.test(path),
            ) && <Capacity spec={verdict.spec as Spec} check={check} existing={nodes} />}
          <Files
            text={draft.text}
            names={verdict.files ?? []}
            takesPatches={(verdict.spec as { os?: { patches?: unknown } } | undefined)?.os?.patches !== undefined}
            onChange={(edit) => {
              change(edit);
              setDiscards((count) => count + 1);
            }}
          />
          <small>Plan checks the definition against the site, and changes nothing.</small>
        </aside>
      </div>
    </>
  );
}
