import type { VNode } from "preact";
import { api, runAtOnce } from "../api";
import { moment, size } from "../format";
import { navigate, useAction, useResource } from "../hooks";
import type { Cluster, Expiry, Snapshot, Versions } from "../types";
import { Failure, Loaded, State, Table } from "../ui";

export function Scheduled({ cluster, onChange }: { cluster: Cluster; onChange: () => void }): VNode | null {
  const action = useAction();
  const { scheduled } = cluster;
  if (!scheduled || scheduled.state === "started") return null;
  const refused = scheduled.state === "refused";
  return (
    <div class={`notice ${refused ? "bad" : ""}`}>
      <strong>
        {refused ? "A scheduled plan did not start" : "A plan waits for its window"}: {scheduled.summary}.
      </strong>
      <p>
        {scheduled.by} approved it for {moment(scheduled.start)} to {moment(scheduled.end)}. {scheduled.reason}{" "}
        <button
          type="button"
          class="link"
          onClick={action.on(() => api("DELETE", `/clusters/${cluster.name}/scheduled`).then(onChange))}
        >
          {refused ? "Dismiss" : "Unschedule"}
        </button>
      </p>
      <Failure error={action.error} />
    </div>
  );
}

export function Available({ name }: { name: string }): VNode {
  return (
    <Loaded of={useResource<Versions>(`/clusters/${name}/versions`)}>
      {({ os, kubernetes, limit }) => (
        <>
          <Table head={["Part", "Defined", "Can go to", "Newest"]}>
            {[os, kubernetes].map((span) => (
              <tr key={span.name}>
                <th scope="row">{span.name}</th>
                <td>{span.current}</td>
                <td>{span.furthest === span.current ? "–" : <strong>{span.furthest}</strong>}</td>
                <td>{span.newest ?? "Not known without internet access"}</td>
              </tr>
            ))}
          </Table>
          {limit && <small>{limit}</small>}
        </>
      )}
    </Loaded>
  );
}

export function Snapshots({ name }: { name: string }): VNode {
  const base = `/clusters/${name}`;
  const snapshots = useResource<Snapshot[]>(`${base}/snapshots`, 15000);
  const action = useAction();
  const remove = async (id: number): Promise<void> => {
    if (confirm(`Delete snapshot ${id}? This cannot be undone.`)) await api("DELETE", `${base}/snapshots/${id}`);
    snapshots.reload();
  };
  return (
    <>
      <div class="row">
        <h2>etcd snapshots</h2>
        <button type="button" onClick={action.on(() => runAtOnce(name, "snapshot").then(navigate))}>
          Take a snapshot
        </button>
      </div>
      <Failure error={action.error} />
      <Loaded of={snapshots}>
        {(list) =>
          list.length ? (
            <Table head={["Snapshot", "Taken", "Reason", "Kubernetes", "Size", "Copy", "Actions"]}>
              {list.map((snapshot) => (
                <tr key={snapshot.id}>
                  <th scope="row">Snapshot {snapshot.id}</th>
                  <td>{moment(snapshot.created)}</td>
                  <td>{snapshot.reason}</td>
                  <td>{snapshot.kubernetesVersion}</td>
                  <td>{size(snapshot.size)}</td>
                  <td title={snapshot.copy ?? undefined}>{snapshot.copy ? "In S3" : "–"}</td>
                  <td class="links">
                    <a href={`${base}/plan/restore?snapshot=${snapshot.id}`}>Restore</a>
                    <a href={`/api/v1${base}/snapshots/${snapshot.id}`} download={`${name}-${snapshot.id}.snapshot`}>
                      Download
                    </a>
                    <button type="button" class="link danger" onClick={action.on(() => remove(snapshot.id))}>
                      Delete
                    </button>
                  </td>
                </tr>
              ))}
            </Table>
          ) : (
            <p class="card note">
              There is none yet. Set <code>snapshots.every</code> in the definition to take them on a schedule.
            </p>
          )
        }
      </Loaded>
    </>
  );
}

export function Certificates({ name }: { name: string }): VNode {
  return (
    <Loaded of={useResource<Expiry[]>(`/clusters/${name}/certificates`)}>
      {(list) => (
        <Table head={["Certificate", "State", "Until", "Renewal"]}>
          {list.map((item) => (
            <tr key={item.name}>
              <th scope="row">{item.name}</th>
              <td>
                <State is={item.state} />
              </td>
              <td>{moment(item.expires)}</td>
              <td class="wrap">{item.renewal}</td>
            </tr>
          ))}
        </Table>
      )}
    </Loaded>
  );
}
