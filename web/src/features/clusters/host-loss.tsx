import type { VNode } from "preact";
import type { Cluster } from "../../shared/api/types";
import { useMay } from "../../shared/session";
import { State } from "../../shared/ui/state";

export function HostLoss({ name, losses }: { name: string; losses: NonNullable<Cluster["hostLoss"]> }): VNode {
  const operator = useMay("operator", name);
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
      {operator && fatal.length > 0 && losses.length > 1 && (
        <div class="actions">
          <a class="button" href={`/clusters/${name}/plan/rebalance`}>
            Rebalance…
          </a>
        </div>
      )}
    </section>
  );
}
