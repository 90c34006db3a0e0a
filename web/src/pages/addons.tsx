import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api } from "../api";
import { useAction } from "../hooks";
import type { Check, Cluster } from "../types";
import { Failure, Id, State, Table } from "../ui";

function SecretOutput({ cluster, name }: { cluster: string; name: string }): VNode {
  const [value, setValue] = useState("");
  const action = useAction();
  const reveal = async (): Promise<void> =>
    setValue((await api<{ value: string }>("GET", `/clusters/${cluster}/outputs/${name}`)).value);
  return value ? (
    <Id>{value}</Id>
  ) : (
    <>
      <button type="button" class="link" title="Reading it is audited" onClick={action.on(reveal)}>
        Show the first password
      </button>
      <Failure error={action.error} />
    </>
  );
}

export function Addons({ cluster }: { cluster: Cluster }): VNode {
  const { argocdUrl, ingressAddress } = cluster.outputs;
  return (
    <Table head={["Add-on", "State", "Version", "Namespace", "Outputs"]}>
      {cluster.addons.map((addon) => (
        <tr key={addon.name}>
          <th scope="row">{addon.name}</th>
          <td>
            <State is={addon.state} />
          </td>
          <td>{addon.version ?? "–"}</td>
          <td>{addon.namespace ?? "–"}</td>
          <td class="links">
            {addon.name === "cilium" && ingressAddress && (
              <span>
                Ingress at <Id>{ingressAddress}</Id>
              </span>
            )}
            {addon.name === "argocd" && argocdUrl && (
              <a href={argocdUrl} target="_blank" rel="noreferrer">
                {argocdUrl}
              </a>
            )}
            {cluster.secretOutputs
              .filter((name) => name.startsWith(addon.name))
              .map((name) => (
                <SecretOutput key={name} cluster={cluster.name} name={name} />
              ))}
          </td>
        </tr>
      ))}
    </Table>
  );
}

export function Checks({ list }: { list: Check[] }): VNode {
  return (
    <Table head={["Check", "Result", "Finding"]}>
      {list.map((check) => (
        <tr key={check.title}>
          <th scope="row">{check.title}</th>
          <td>
            <State is={check.result} />
          </td>
          <td class="wrap">{check.detail}</td>
        </tr>
      ))}
    </Table>
  );
}
