import type { VNode } from "preact";
import { api, runAtOnce, saveFile } from "../api";
import { clock, fieldsOf, moment } from "../format";
import { navigate, useAction, useResource } from "../hooks";
import type { Cluster, Job, Revision } from "../types";
import { Failure, Id, Input, Loaded, Page, Problems, State, Table } from "../ui";
import { Addons } from "./addons";
import { isAtWork } from "./clusters";
import { JobTable } from "./history";
import { Changes } from "./plan";
import { Available, Certificates, Scheduled, Snapshots } from "./recovery";

function Nodes({ cluster }: { cluster: Cluster }): VNode {
  const plan = `/clusters/${cluster.name}/plan`;
  return (
    <Table head={["Node", "State", "Role", "Host", "VMID", "Address", "MAC", "Size", "Versions", "Actions"]}>
      {cluster.nodes.map((node) => (
        <tr key={node.name}>
          <th scope="row">{node.name}</th>
          <td title={node.reason ?? undefined}>
            <State is={node.state} />
          </td>
          <td>{node.role === "controlplane" ? "control plane" : node.role}</td>
          <td>{node.host ?? "–"}</td>
          <td>
            <Id>{node.vmid}</Id>
          </td>
          <td>
            <Id>{node.address}</Id>
          </td>
          <td>
            <Id>{node.mac}</Id>
          </td>
          <td>{node.cores ? `${node.cores} cores, ${node.memory}` : "–"}</td>
          <td>{node.osVersion ? `${node.osVersion} / ${node.kubernetesVersion}` : "–"}</td>
          <td class="links">
            <a href={`${plan}/restart?node=${node.name}`}>Restart</a>
            <a href={`${plan}/apply?node=${node.name}`}>Replace</a>
            {node.canRollBack && <a href={`${plan}/rollback?node=${node.name}`}>Roll back</a>}
          </td>
        </tr>
      ))}
    </Table>
  );
}

function Health({ cluster }: { cluster: Cluster }): VNode {
  const { job, outputs } = cluster;
  return (
    <section class="card hero">
      <div>
        <State is={isAtWork(cluster) ? "working" : cluster.health} />
        <p>
          {cluster.summary}{" "}
          {job && (isAtWork(cluster) || job.state === "failed") && (
            <a href={`/jobs/${job.id}`}>
              Job {job.id} {job.finished ? "failed" : `is ${job.state}`}.
            </a>
          )}
        </p>
        {cluster.checked && <small>Checked at {clock(cluster.checked)}</small>}
      </div>
      <dl>
        <dt>API</dt>
        <dd>{outputs.kubernetesApi ? <Id>{outputs.kubernetesApi}</Id> : "–"}</dd>
        <dt>Versions</dt>
        <dd>
          {cluster.flavor ? `Kubernetes ${cluster.kubernetesVersion}, ${cluster.flavor} ${cluster.osVersion}` : "–"}
        </dd>
        <dt>Site</dt>
        <dd>
          <a href={`/sites/${cluster.site}`}>{cluster.site}</a>
        </dd>
        {outputs.loadBalancerRange && (
          <>
            <dt>Load balancers</dt>
            <dd>
              <code>{outputs.loadBalancerRange}</code>
            </dd>
          </>
        )}
      </dl>
    </section>
  );
}

function Manage({ cluster }: { cluster: Cluster }): VNode {
  const action = useAction();
  const base = `/clusters/${cluster.name}`;
  const download = async (): Promise<void> =>
    saveFile(`${cluster.name}-export.json`, JSON.stringify(await api("GET", `${base}/export`), null, 2));
  const forget = (event: Event): void =>
    action.on(() => api("POST", `${base}/forget`, fieldsOf(event)).then(() => navigate("/")))(event);
  return (
    <section class="card form">
      <div class="actions">
        <button type="button" onClick={action.on(() => runAtOnce(cluster.name, "verify").then(navigate))}>
          Verify
        </button>
        <button type="button" onClick={action.on(download)}>
          Export with keys
        </button>
        {cluster.health === "stopped" ? (
          <a class="button" href={`${base}/plan/start`}>
            Start…
          </a>
        ) : (
          <a class="button" href={`${base}/plan/stop`}>
            Shut down…
          </a>
        )}
        <a class="button danger" href={`${base}/plan/recreate`}>
          Recreate…
        </a>
        <a class="button danger" href={`${base}/plan/destroy`}>
          Destroy…
        </a>
      </div>
      <details>
        <summary>Forget this cluster</summary>
        <form class="form" onSubmit={forget}>
          <Input
            label={`Type ${cluster.name} to forget it`}
            name="confirm"
            required
            autocomplete="off"
            help="Its VMs stay. Slipway deletes its copy of the keys, so export first."
          />
          <button type="submit" class="danger">
            Forget
          </button>
        </form>
      </details>
      <Failure error={action.error} />
    </section>
  );
}

export function ClusterPage({ name }: { name: string }): VNode {
  const base = `/clusters/${name}`;
  // The last check shows at once, while a fresh one is made.
  const cached = useResource<Cluster>(`${base}?cached=true`);
  const live = useResource<Cluster>(base, 8000);
  const jobs = useResource<Job[]>(`/jobs?cluster=${name}&limit=5`, 8000);
  const revisions = useResource<Revision[]>(`${base}/revisions`);
  const action = useAction();
  const data = live.data ?? cached.data;
  const download = (kind: string): VNode => (
    <button
      type="button"
      onClick={action.on(async () =>
        saveFile(`${name}.${kind}`, (await api<{ content: string }>("GET", `${base}/credentials/${kind}`)).content),
      )}
    >
      Download {kind}
    </button>
  );
  const actions = data && (
    <>
      {download("kubeconfig")}
      {data.clientConfig && download(data.clientConfig)}
      <a class="button primary" href={`${base}/edit`}>
        Edit definition
      </a>
    </>
  );
  return (
    <Page title={name} above={["Clusters", "/"]} actions={actions}>
      <Failure error={action.error} />
      <Loaded of={{ ...live, data }}>
        {(cluster) => (
          <>
            <Health cluster={cluster} />
            <Scheduled cluster={cluster} onChange={live.reload} />
            <Problems list={cluster.problems} />
            {cluster.drift.length > 0 && (
              <>
                <div class="row">
                  <h2>Differs from its definition</h2>
                  <a class="button" href={`${base}/plan/apply`}>
                    Review the plan
                  </a>
                </div>
                <Changes list={cluster.drift} />
              </>
            )}
            <h2>Nodes</h2>
            <Nodes cluster={cluster} />
            {cluster.addons.length > 0 && (
              <>
                <h2>Add-ons</h2>
                <Addons cluster={cluster} />
              </>
            )}
            <div class="row">
              <h2>Recent jobs</h2>
              <a href={`/jobs?cluster=${name}`}>All jobs</a>
            </div>
            <Loaded of={jobs}>{(list) => <JobTable jobs={list} />}</Loaded>
            <Snapshots name={name} />
            <h2>Versions</h2>
            <Available name={name} />
            <h2>Certificates</h2>
            <Certificates name={name} />
            <h2>Revisions</h2>
            <Table head={["Revision", "By", "Saved"]}>
              {revisions.data?.map(({ number, author, created }) => (
                <tr key={number}>
                  <th scope="row">
                    <a href={`${base}/revisions/${number}`}>Revision {number}</a>
                  </th>
                  <td>{author}</td>
                  <td>{moment(created)}</td>
                </tr>
              ))}
            </Table>
            <h2>Manage</h2>
            <Manage cluster={cluster} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
