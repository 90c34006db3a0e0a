import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../shared/api/client";
import type { PlanRequest } from "../../shared/api/types";
import { useOutcome } from "../../shared/hooks";
import { Page } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { PlanReview } from "./plan-review";

/** The stored definition with the counts and versions that the address gives, or nothing if it gives none. */
async function editedBy(
  name: string,
  query: URLSearchParams,
): Promise<Pick<PlanRequest, "baseRevision" | "definition">> {
  const edits = [...query].filter(([key]) => /^(pools\.[\w-]+\.count|(os|kubernetes)\.version)$/.test(key));
  if (!edits.length) return {};
  const [{ scale }, { write }, { definition = "", number }] = await Promise.all([
    import("../editor/edits"),
    import("../editor/yaml-document"),
    api("GET /clusters/{name}/revisions/{id}", { path: { name, id: 0 } }),
  ]);
  return {
    baseRevision: number,
    definition: edits.reduce((text, [key, value]) => {
      const [section, pool = ""] = key.split(".");
      return section === "pools" ? scale(text, pool, value) : write(text, key.split("."), value);
    }, definition),
  };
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
  const [deleteForeignVolumes, setDeleteForeignVolumes] = useState(false);
  const plan = useOutcome(`${operation} ${query} ${deleteForeignVolumes}`, async () =>
    api("POST /plans", {
      body: {
        operation: operation as PlanRequest["operation"],
        cluster: name,
        nodes: query.getAll("node"),
        revision: Number(query.get("revision")) || undefined,
        snapshot: Number(query.get("snapshot")) || undefined,
        deleteForeignVolumes,
        ...(await editedBy(name, query)),
      },
    }),
  );
  return (
    <Page title={`Plan for ${name}`} above={[name, `/clusters/${name}`]}>
      <Loaded of={plan}>{(data) => <PlanReview given={data} />}</Loaded>
      {plan.data?.problems.some((problem) => problem.hint.includes("--delete-foreign-volumes")) && (
        <div class="actions">
          <button type="button" class="danger" onClick={() => setDeleteForeignVolumes(true)}>
            Plan to delete those volumes too
          </button>
        </div>
      )}
    </Page>
  );
}
