import type { VNode } from "preact";
import { api } from "../../shared/api/client";
import type { Cluster, Ssh } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { moment } from "../../shared/format";
import { navigate } from "../../shared/navigation";
import { saveFile } from "../../shared/save-file";
import { useMay } from "../../shared/session";
import { ActionButton } from "../../shared/ui/action-button";
import { Form } from "../../shared/ui/form";
import { Input } from "../../shared/ui/inputs";
import { Shell } from "../../shared/ui/text";
import { LimitsCard } from "./limits-card";

function Downloads({ cluster }: { cluster: Cluster }): VNode {
  const { name, abilities = [], clientConfig } = cluster;
  const admin = useMay("admin", name);
  const path = { name };
  const save = (file: string, load: () => Promise<string | object>) => async (): Promise<void> => {
    const content = await load();
    saveFile(`${name}.${file}`, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  };
  const ssh = (file: string, member: keyof Ssh) =>
    save(file, async () => (await api("GET /clusters/{name}/ssh", { path }))[member]);
  const credential = (kind: string) =>
    save(kind, async () => (await api("GET /clusters/{name}/credentials/{kind}", { path: { name, kind } })).content);
  return (
    <section class="card form">
      <h2>Access</h2>
      {abilities.includes("kubernetes") && (
        <>
          <p>This gives kubectl short-lived credentials in your own name, for as long as you have an account.</p>
          <Shell text={`slipway login ${location.origin}\nslipway kubeconfig ${name} --exec --merge`} />
        </>
      )}
      <div class="actions">
        {abilities.includes("ssh") && <ActionButton run={ssh("ssh-config", "config")}>SSH configuration</ActionButton>}
        {abilities.includes("ssh") && <ActionButton run={ssh("known_hosts", "knownHosts")}>Known hosts</ActionButton>}
        <ActionButton run={save("inventory.json", () => api("GET /clusters/{name}/inventory", { path }))}>
          Ansible inventory
        </ActionButton>
      </div>
      {admin && (
        <>
          <p>
            These give full control, and last a year or until the keys are rotated. Keep one for when Slipway is down.
            Each download is audited.
          </p>
          <div class="actions">
            {abilities.includes("kubernetes") && (
              <ActionButton run={credential("kubeconfig")}>Admin kubeconfig</ActionButton>
            )}
            {clientConfig && <ActionButton run={credential(clientConfig)}>Admin {clientConfig}</ActionButton>}
            <ActionButton run={save("export.json", () => api("GET /clusters/{name}/export", { path }))}>
              Export with keys
            </ActionButton>
          </div>
        </>
      )}
    </section>
  );
}

function DoomedSnapshots({ name }: { name: string }): VNode | null {
  const snapshots = useResource("GET /clusters/{name}/snapshots", { path: { name }, everyMs: 15000 }).data;
  const names = snapshots?.map(({ id, created }) => `${id} (${moment(created)})`).join(", ");
  return names ? <p>This deletes its etcd snapshots: {names}. Download those that you need first.</p> : null;
}

export function ManageTab({ cluster }: { cluster: Cluster }): VNode {
  const base = `/clusters/${cluster.name}`;
  const admin = useMay("admin", cluster.name);
  const stopped = cluster.health === "stopped";
  return (
    <div class="pair">
      <Downloads cluster={cluster} />
      {useMay("operator", cluster.name) && (
        <section class="card form">
          <h2>The whole cluster</h2>
          <p>Each shows its plan first.</p>
          <div class="actions">
            <a class="button" href={`${base}/plan/${stopped ? "start" : "stop"}`}>
              {stopped ? "Start…" : "Shut down…"}
            </a>
            <a class="button" href={`${base}/plan/rotate`}>
              Rotate the keys…
            </a>
            <a class="button danger" href={`${base}/plan/recreate`}>
              Recreate…
            </a>
            <a class="button danger" href={`${base}/plan/destroy`}>
              Destroy…
            </a>
          </div>
          {admin && (
            <details>
              <summary>Forget this cluster</summary>
              <Form
                bare
                look="danger"
                submit="Forget"
                run={({ confirm }) =>
                  api("POST /clusters/{name}/forget", { path: { name: cluster.name }, body: { confirm } }).then(() =>
                    navigate("/"),
                  )
                }
              >
                <DoomedSnapshots name={cluster.name} />
                <Input
                  label={`Type ${cluster.name} to forget it`}
                  name="confirm"
                  required
                  autocomplete="off"
                  help="Its VMs stay. Slipway deletes its copy of the keys, so export first."
                />
              </Form>
            </details>
          )}
        </section>
      )}
      <LimitsCard name={cluster.name} />
    </div>
  );
}
