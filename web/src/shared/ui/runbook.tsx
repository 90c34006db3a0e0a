import type { VNode } from "preact";
import type { Job } from "../api/types";

export function RunbookLink({ runbook }: { runbook: NonNullable<Job["runbook"]> }): VNode {
  return (
    <p>
      Runbook: <a href={runbook.path}>{runbook.title}</a>
    </p>
  );
}
