import type { VNode } from "preact";
import type { Cluster } from "../../shared/api/types";
import { ago, count, withLocalTimes } from "../../shared/format";
import { Facts } from "../../shared/ui/layout";
import { State, toneOf } from "../../shared/ui/state";
import { isAtWork, stateOf, versionsOf } from "./cluster-status";
import { nodeState } from "./node-status";

export function ClusterCard({ cluster }: { cluster: Cluster }): VNode {
  const { job, drift, nodes, problems } = cluster;
  const state = stateOf(cluster);
  return (
    <a
      class={`card tile ${toneOf(state)}`}
      href={job && isAtWork(cluster) && !cluster.outage ? `/jobs/${job.id}` : `/clusters/${cluster.name}`}
    >
      <div class="row">
        <h2>{cluster.name}</h2>
        <State is={state} />
      </div>
      <p>
        {job && isAtWork(cluster)
          ? `Job ${job.id} is ${job.state}: ${job.summary}. ${cluster.outage ?? ""}`
          : cluster.summary}
      </p>
      <div class="pips">
        {nodes.map((node) => (
          <span key={node.name} class={toneOf(nodeState(node))} title={`${node.name}: ${nodeState(node)}`} />
        ))}
      </div>
      {job?.state === "failed" && <small class="bad">Job {job.id} failed.</small>}
      {problems[0] && problems[0].message !== cluster.summary && (
        <small class="warn">{withLocalTimes(problems[0].message)}</small>
      )}
      <Facts
        list={[
          ["Site", cluster.site],
          ["Versions", versionsOf(cluster)],
          [
            "Drift",
            drift.length ? (
              <span key="drift" class="warn tinted">
                {count(drift.length, "change")}:{" "}
                {drift
                  .slice(0, 3)
                  .map((change) => change.target)
                  .join(", ")}
              </span>
            ) : (
              "None"
            ),
          ],
          ["Snapshot", cluster.kubernetesVersion && (cluster.lastSnapshot ? ago(cluster.lastSnapshot) : "None yet")],
          ["Checked", cluster.checked && ago(cluster.checked)],
        ]}
      />
    </a>
  );
}
