import type { VNode } from "preact";
import { api } from "../../shared/api/client";
import type { SiteCheck } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { clock, count } from "../../shared/format";
import { navigate } from "../../shared/navigation";
import { useMay } from "../../shared/session";
import { ActionButton } from "../../shared/ui/action-button";

import { Page } from "../../shared/ui/layout";
import { Loaded, Problems } from "../../shared/ui/notices";
import { State } from "../../shared/ui/state";
import { AddonTokens } from "./addon-tokens";
import { HostCards } from "./host-cards";

function Devices({ mappings }: { mappings: NonNullable<SiteCheck["mappings"]> }): VNode {
  return (
    <section class="card form">
      <h2>Devices</h2>
      {mappings.map(({ kind, name, hosts, grant }) => (
        <div key={kind + name}>
          <strong>{name}</strong> <small>{kind.toUpperCase()}</small>
          {hosts.map((host) => (
            <p key={host.name}>
              {count(host.devices, "device")} on {host.name}
              {host.mediatedTypes.length > 0 && `, with the mediated types ${host.mediatedTypes.join(", ")}`}.{" "}
              <span class="bad">{host.trouble}</span>
            </p>
          ))}
          {grant && (
            <p>
              To let Slipway use it, run <code>{grant}</code> on a Proxmox host.
            </p>
          )}
        </div>
      ))}
    </section>
  );
}

function Report({ name, check }: { name: string; check: SiteCheck }): VNode {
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
        {useMay("operator", "*") && check.ok && (
          <a class="button primary" href={`/new?site=${name}`}>
            New cluster
          </a>
        )}
      </section>
      <Problems list={check.problems} />
      <HostCards site={name} check={check} />
      {!!check.mappings?.length && <Devices mappings={check.mappings} />}
    </>
  );
}

export function SitePage({ name }: { name: string }): VNode {
  const check = useResource("GET /sites/{name}/check", { path: { name } });
  const admin = useMay("admin");
  const actions = (
    <>
      {check.seen && <small role="status">Checked at {clock(check.seen)}</small>}
      <button type="button" aria-busy={check.reloading} onClick={check.reload}>
        Check again
      </button>
      {admin && (
        <a class="button" href={`/sites/${name}/edit`}>
          Edit
        </a>
      )}
      {admin && (
        <ActionButton
          look="danger"
          ask={`Remove the site ${name} and its token from Slipway?`}
          run={() => api("DELETE /sites/{name}", { path: { name } }).then(() => navigate("/sites"))}
        >
          Remove
        </ActionButton>
      )}
    </>
  );
  return (
    <Page title={name} above={["Sites", "/sites"]} actions={actions}>
      {!check.data && !check.error && (
        <p class="note">Asking Proxmox. If it does not answer, this takes up to two minutes.</p>
      )}
      <Loaded of={check}>{(data) => <Report key={check.seen} name={name} check={data} />}</Loaded>
      {admin && check.data && <AddonTokens name={name} />}
    </Page>
  );
}
