import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { api } from "../api";
import type { Editor } from "../editor/codemirror";
import { type Draft, readDraft, saveDraft } from "../editor/drafts";
import { template } from "../editor/template";
import { navigate, useAction, useResource } from "../hooks";
import type { Plan, Problem, Revision, Schema, Site, SiteCheck } from "../types";
import { Failure, Loaded, Page, Problems, State } from "../ui";
import { Diff } from "./revision";

function Workbench({ name, stored }: { name: string; stored: Draft }): VNode {
  const [draft, setDraft] = useState(() => readDraft(name) ?? stored);
  const [problems, setProblems] = useState<Problem[]>();
  const [editor, setEditor] = useState<Editor>();
  const place = useRef<HTMLDivElement>(null);
  const first = useRef(draft.text);
  const validation = useRef(0);
  const action = useAction();
  const overtaken = action.error?.status === 409 && name !== "";
  const theirs = useResource<Revision>(overtaken ? `/clusters/${name}/revisions/0?against=${draft.base}` : null).data;

  useEffect(() => {
    const opening = Promise.all([import("../editor/codemirror"), api<Schema>("GET", "/schema")]).then(
      ([{ openEditor }, schema]) => {
        const opened = place.current
          ? openEditor(place.current, first.current, schema, (text) => setDraft((last) => ({ ...last, text })))
          : undefined;
        setEditor(opened);
        return opened;
      },
    );
    return () => void opening.then((opened) => opened?.close());
  }, []);

  useEffect(() => saveDraft(name, draft.text === stored.text ? undefined : draft), [name, draft, stored.text]);
  useEffect(() => {
    const round = ++validation.current;
    const timer = setTimeout(async () => {
      const answer = await api<{ problems: Problem[] }>("POST", "/validations", { definition: draft.text }).catch(
        () => undefined,
      );
      if (round === validation.current) setProblems(answer?.problems);
    }, 250);
    return () => clearTimeout(timer);
  }, [draft.text]);
  useEffect(() => editor?.mark(problems ?? []), [editor, problems]);

  const plan = async (): Promise<void> => {
    validation.current++;
    const made = await api<Plan>("POST", "/plans", {
      definition: draft.text,
      cluster: name || undefined,
      baseRevision: draft.base,
    });
    saveDraft(name, draft);
    if (made.id) navigate(`/plans/${made.id}`);
    else setProblems(made.problems);
  };
  const discard = (): void => {
    editor?.replace(stored.text);
    setDraft(stored);
  };
  return (
    <div class="workbench">
      <div class="card editor" ref={place} />
      <aside>
        <div class="actions">
          <button type="button" class="primary" disabled={action.busy} onClick={action.on(plan)}>
            {action.busy ? "Looking at the site…" : "Plan"}
          </button>
          {draft.text !== stored.text && (
            <button type="button" onClick={discard}>
              Discard edits
            </button>
          )}
        </div>
        <Failure error={action.error} />
        {theirs && theirs.number !== draft.base && (
          <>
            <Diff lines={theirs.diff?.filter((line) => line[0] !== " ") ?? []} />
            <button type="button" onClick={action.on(async () => setDraft({ ...draft, base: theirs.number }))}>
              I have merged their changes
            </button>
          </>
        )}
        {problems?.length === 0 && (
          <div class="notice good">
            <State is="ok" />
            <p>No mistakes in the text. Plan checks it against the site, and changes nothing.</p>
          </div>
        )}
        <Problems list={problems ?? []} onPick={(problem) => editor?.reveal(problem)} />
        <small>Ctrl+Space lists the keys that fit at the cursor. Escape, then Tab, leaves the editor.</small>
      </aside>
    </div>
  );
}

function NewDefinition({ site }: { site?: string }): VNode {
  const check = useResource<SiteCheck>(site ? `/sites/${site}/check` : null);
  if (site && !check.data && !check.error) return <p class="loading">Looking at the site…</p>;
  return <Workbench name="" stored={{ text: template(site, check.data), base: 0 }} />;
}

export function Edit({ name }: { name?: string }): VNode {
  const revision = useResource<Revision>(name ? `/clusters/${name}/revisions/0` : null);
  const sites = useResource<Site[]>(name ? null : "/sites");
  return name ? (
    <Page title="Edit the definition" above={[name, `/clusters/${name}`]}>
      <Loaded of={revision}>
        {({ definition = "", number }) => <Workbench name={name} stored={{ text: definition, base: number }} />}
      </Loaded>
    </Page>
  ) : (
    <Page title="New cluster" above={["Clusters", "/"]}>
      <Loaded of={sites}>{(list) => <NewDefinition site={list[0]?.name} />}</Loaded>
    </Page>
  );
}
