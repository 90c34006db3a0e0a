import type { VNode } from "preact";
import { api } from "../api";
import { size } from "../format";
import { navigate, useAction, useResource } from "../hooks";
import type { Site, SiteCheck } from "../types";
import { Empty, Failure, Loaded, Page, Problems, State, Table } from "../ui";
import { AddonTokens } from "./secrets";

export function Sites(): VNode {
  return (
    <Page
      title="Sites"
      actions={
        <a class="button primary" href="/connect">
          Connect a site
        </a>
      }
    >
      <Loaded of={useResource<Site[]>("/sites")}>
        {(sites) =>
          sites.length ? (
            <Table head={["Site", "Hosts", "Token", "Clusters"]}>
              {sites.map((site) => (
                <tr key={site.name}>
                  <th scope="row">
                    <a href={`/sites/${site.name}`}>{site.name}</a>
                  </th>
                  <td class="wrap">
                    <code>{site.endpoints.map((endpoint) => endpoint.url).join(", ")}</code>
                  </td>
                  <td>
                    <code>{site.tokenId}</code>
                  </td>
                  <td>{site.clusters.join(", ") || "none"}</td>
                </tr>
              ))}
            </Table>
          ) : (
            <Empty title="No sites yet">
              <p>A site is one Proxmox VE host, or a cluster of them.</p>
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function Report({ check }: { check: SiteCheck }): VNode {
  return (
    <>
      <section class="card hero">
        <div>
          <State is={check.ok ? "ready" : "not-ready"} />
          <p>
            {check.version ? `Proxmox VE ${check.version}.` : "Proxmox cannot be read."}{" "}
            {check.ok
              ? "The token, storages and bridges are as Slipway needs them."
              : "Each problem below comes with its cure."}
          </p>
        </div>
        {check.ok && (
          <a class="button primary" href="/new">
            New cluster
          </a>
        )}
      </section>
      <Problems list={check.problems} />
      {check.hosts.length > 0 && (
        <Table head={["Host", "State", "Cores", "Free memory", "Storages", "Bridges"]}>
          {check.hosts.map((host) => (
            <tr key={host.name}>
              <th scope="row">{host.name}</th>
              <td>
                <State is={host.online ? "online" : "offline"} />
              </td>
              <td>{host.cores}</td>
              <td>
                {size(host.memory - host.memoryUsed)} of {size(host.memory)}
              </td>
              <td class="wrap">
                {host.storages.map((storage) => `${storage.name} (${size(storage.available)} free)`).join(", ")}
              </td>
              <td>{host.bridges.map((bridge) => bridge.name).join(", ")}</td>
            </tr>
          ))}
        </Table>
      )}
    </>
  );
}

export function SitePage({ name }: { name: string }): VNode {
  const check = useResource<SiteCheck>(`/sites/${name}/check`);
  const action = useAction();
  const remove = async (): Promise<void> => {
    if (window.confirm(`Remove the site ${name} and its token from Slipway?`))
      await api("DELETE", `/sites/${name}`).then(() => navigate("/sites"));
  };
  const actions = (
    <>
      <button type="button" onClick={check.reload}>
        Check again
      </button>
      <a class="button" href={`/sites/${name}/edit`}>
        Edit
      </a>
      <button type="button" class="danger" onClick={action.on(remove)}>
        Remove
      </button>
    </>
  );
  return (
    <Page title={name} above={["Sites", "/sites"]} actions={actions}>
      <Failure error={action.error} />
      <Loaded of={check}>{(data) => <Report check={data} />}</Loaded>
      <AddonTokens name={name} />
    </Page>
  );
}
