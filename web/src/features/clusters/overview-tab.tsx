import type { VNode } from "preact";
import { api } from "../../shared/api/client";
import type { Cluster } from "../../shared/api/types";
import { ago, clock, zonedMoment } from "../../shared/format";
import { useMay } from "../../shared/session";
import { ActionButton } from "../../shared/ui/action-button";
import { Facts, Heading } from "../../shared/ui/layout";
import { Problems } from "../../shared/ui/notices";
import { RunbookLink } from "../../shared/ui/runbook";
import { State } from "../../shared/ui/state";
import { Id, Prose } from "../../shared/ui/text";
import { DraftNotices } from "../editor/draft-notices";
import { Changes } from "../plans/changes";
import { WaitingApprovals } from "../plans/waiting-approvals";
import { AddressMap } from "./address-map";
import { AutopilotCard } from "./autopilot-card";
import { isAtWork, stateOf, versionsOf } from "./cluster-status";
import { HostLoss } from "./host-loss";
import { HostMap } from "./host-map";
import { Pools } from "./pools";
import { Upgrades } from "./upgrades";

function Health({ cluster }: { cluster: Cluster }): VNode {
  const { job, outputs } = cluster;
  return (
    <section class="card hero">
      <div>
        <State is={stateOf(cluster)} />
        <p>
          <Prose>{cluster.summary}</Prose>{" "}
          {job && (isAtWork(cluster) || job.state === "failed") && (
            <a href={`/jobs/${job.id}`}>
              Job {job.id} {job.finished ? "failed" : `is ${job.state}`}.
            </a>
          )}
        </p>
        {cluster.runbooks?.map((runbook) => (
          <RunbookLink key={runbook.path} runbook={runbook} />
        ))}
        {cluster.checked && <small>Checked at {clock(cluster.checked)}</small>}
      </div>
      <Facts
        list={[
          ["API", outputs.kubernetesApi && <Id key="api">{outputs.kubernetesApi}</Id>],
          ["Ingress", outputs.ingressAddress && <Id key="ingress">{outputs.ingressAddress}</Id>],
          [
            "Argo CD",
            outputs.argocdUrl && (
              <span key="argo">
                <a href={outputs.argocdUrl} target="_blank" rel="noreferrer">
                  {outputs.argocdUrl}
                </a>
                {outputs.argocdUser && `, as ${outputs.argocdUser}`}
              </span>
            ),
          ],
          ["Versions", versionsOf(cluster)],
          ["Snapshot", cluster.lastSnapshot && ago(cluster.lastSnapshot)],
          [
            "Site",
            <a key="site" href={`/sites/${cluster.site}`}>
              {cluster.site}
            </a>,
          ],
        ]}
      />
    </section>
  );
}

function Scheduled({ cluster, onChange }: { cluster: Cluster; onChange: () => void }): VNode | null {
  const { scheduled } = cluster;
  const operator = useMay("operator", cluster.name);
  if (!scheduled || scheduled.state === "started") return null;
  const refused = scheduled.state === "refused";
  return (
    <div class={`notice row ${refused || scheduled.overtakenBy ? "bad" : ""}`}>
      <div>
        <strong>
          {refused ? "A scheduled plan did not start" : "A plan waits for its window"}: {scheduled.summary}.
        </strong>
        <p>
          {scheduled.author && scheduled.author !== scheduled.by && `${scheduled.author} planned it. `}
          {scheduled.by} approved it for {zonedMoment(scheduled.start)} to {zonedMoment(scheduled.end)}.{" "}
          {scheduled.reason}
          {scheduled.overtakenBy && `Revision ${scheduled.overtakenBy} has overtaken it, so it will not start.`}
        </p>
      </div>
      {operator && (
        <ActionButton
          run={() => api("DELETE /clusters/{name}/scheduled", { path: { name: cluster.name } }).then(onChange)}
        >
          {refused ? "Dismiss" : "Unschedule"}
        </ActionButton>
      )}
    </div>
  );
}

export function OverviewTab({ cluster, onChange }: { cluster: Cluster; onChange: () => void }): VNode {
  const operator = useMay("operator", cluster.name);
  return (
    <>
      <Health cluster={cluster} />
      <WaitingApprovals cluster={cluster.name} />
      <DraftNotices cluster={cluster.name} />
      <Scheduled cluster={cluster} onChange={onChange} />
      <Problems list={cluster.problems} />
      {cluster.drift.length > 0 && (
        <>
          <Heading title="Differs from its definition">
            {operator && (
              <a class="button" href={`/clusters/${cluster.name}/plan/apply`}>
                Review the plan
              </a>
            )}
          </Heading>
          <Changes list={cluster.drift} />
        </>
      )}
      <AutopilotCard name={cluster.name} />
      <HostMap cluster={cluster} />
      <div class="pair">
        <Pools cluster={cluster} />
        <Upgrades key={versionsOf(cluster)} cluster={cluster} />
      </div>
      {!!cluster.hostLoss?.length && <HostLoss name={cluster.name} losses={cluster.hostLoss} />}
      {cluster.network && <AddressMap network={cluster.network} nodes={cluster.nodes} />}
    </>
  );
}
