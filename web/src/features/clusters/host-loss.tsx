import type { VNode } from "preact";
import type { Cluster } from "../../shared/api/types";
import { State } from "../../shared/ui/state";

export function HostLoss({ losses }: { losses: NonNullable<Cluster["hostLoss"]> }): VNode {
  const fatal = losses.filter(({ survives }) => !survives);
  return (
    <section class="card form">
      <div class="row">
        <h2>If a host dies</h2>
        {fatal.length ? <State is="At risk" tone="warn" /> : <State is="Survives" tone="good" />}
      </div>
      {fatal.map(({ host, reasons }) => (
        <p key={host}>
          <strong>{host}:</strong> {reasons.join(" ")}
        </p>
      ))}
      {fatal.length < losses.length && (
        <small>
          If any one {fatal.length ? "other " : ""}host dies, etcd keeps its quorum, each replicated volume keeps a
          copy, and the pods fit.
        </small>
      )}
    </section>
  );
}
