import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../../shared/api/client";
import type { Cluster, Job } from "../../shared/api/types";
import { ago } from "../../shared/format";
import { useOutcome } from "../../shared/hooks";
import { navigate } from "../../shared/navigation";
import { saveFile } from "../../shared/save-file";
import { useMay } from "../../shared/session";
import { ActionButton } from "../../shared/ui/action-button";
import { Heading, Table } from "../../shared/ui/layout";
import { Loaded } from "../../shared/ui/notices";
import { State } from "../../shared/ui/state";
import { Id } from "../../shared/ui/text";
import { Checks, hasChecked } from "../jobs/checks";
import { runAtOnce } from "../plans/run-at-once";

function SecretOutput({ cluster, name }: { cluster: string; name: string }): VNode {
  const [value, setValue] = useState("");
  const reveal = async (): Promise<void> =>
    setValue((await api("GET /clusters/{name}/outputs/{kind}", { path: { name: cluster, kind: name } })).value);
  return value ? (
    <Id>{value}</Id>
  ) : (
    <ActionButton look="link" run={reveal}>
      Show the first password
    </ActionButton>
  );
}

async function lastChecked(cluster: string): Promise<Job | null> {
  for (const { id, kind } of await api("GET /jobs", { query: { cluster } })) {
    const job = /^(verify|apply|recreate|restore)$/.test(kind) && (await api("GET /jobs/{id}", { path: { id } }));
    if (job && hasChecked(job)) return job;
  }
  return null;
}

export function AddonsTab({ cluster }: { cluster: Cluster }): VNode {
  const { name, addons = [], secretOutputs = [] } = cluster;
  const operator = useMay("operator", name);
  const admin = useMay("admin", name);
  const checked = useOutcome(`${cluster.job?.id} ${cluster.job?.state}`, () => lastChecked(name));
  const application = (addon: string) => async (): Promise<void> =>
    saveFile(
      `${addon}-application.json`,
      JSON.stringify(
        await api("GET /clusters/{name}/addons/{kind}/application", { path: { name, kind: addon } }),
        null,
        2,
      ),
    );
  const gitOps = operator && addons.some((addon) => addon.name === "argocd");
  return (
    <>
      <Heading title="Add-ons">
        {operator && (
          <a class="button" href={`/clusters/${name}/edit`}>
            Add or remove…
          </a>
        )}
      </Heading>
      {addons.length ? (
        <Table head={["Add-on", "State", "Version", "Namespace", "Actions"]}>
          {addons.map((addon) => (
            <tr key={addon.name}>
              <th scope="row">{addon.name}</th>
              <td class="wrap">
                <State is={addon.state} /> {addon.reason && <small>{addon.reason}</small>}
              </td>
              <td>{addon.version ?? "–"}</td>
              <td>{addon.namespace ?? "–"}</td>
              <td class="links">
                {gitOps && addon.version && (
                  <ActionButton look="link" run={application(addon.name)}>
                    Argo CD Application
                  </ActionButton>
                )}
                {addon.name === "argocd" && cluster.outputs.argocdUser && (
                  <span>
                    User <Id>{cluster.outputs.argocdUser}</Id>
                  </span>
                )}
                {secretOutputs.map(
                  (output) =>
                    admin &&
                    output.startsWith(addon.name) && <SecretOutput key={output} cluster={name} name={output} />,
                )}
              </td>
            </tr>
          ))}
        </Table>
      ) : (
        <p class="card note">The cluster has none.</p>
      )}
      <Heading title="Checks">
        {checked.data?.finished && (
          <a href={`/jobs/${checked.data.id}`}>
            Job {checked.data.id}, {ago(checked.data.finished)}
          </a>
        )}
        {operator && <ActionButton run={() => runAtOnce(name, "verify").then(navigate)}>Verify now</ActionButton>}
      </Heading>
      <Loaded of={checked}>
        {(job) => (job?.checks ? <Checks list={job.checks} /> : <p class="card note">No recent job has checked it.</p>)}
      </Loaded>
    </>
  );
}
