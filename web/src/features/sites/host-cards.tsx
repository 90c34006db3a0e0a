import type { VNode } from "preact";
import type { Host, SiteCheck } from "../../shared/api/types";
import { useResource } from "../../shared/api/use-resource";
import { count, size } from "../../shared/format";
import { Bar } from "../../shared/ui/bar";
import { State } from "../../shared/ui/state";
import { HostActions, HostNodes } from "./host-nodes";

function Capacity({ member, host }: { member: SiteCheck["hosts"][number]; host?: Host }): VNode {
  return (
    <div class="loads">
      <small>
        {member.cores} cores; {member.bridges.map((bridge) => bridge.name).join(", ") || "no bridge"}
      </small>
      <Bar
        label="Memory"
        used={member.memoryUsed / member.memory}
        text={`${size(member.memory - member.memoryUsed)} free`}
      />
      {host && (
        <Bar
          label="Assigned"
          used={host.memoryAssigned / member.memory}
          text={host.memoryAssigned ? `${size(host.memoryAssigned)} of ${size(member.memory)}` : "none"}
        />
      )}
      {member.storages.map((storage) => (
        <Bar
          key={storage.name}
          label={storage.name}
          used={1 - storage.available / storage.total}
          text={`${size(storage.available)} free`}
        />
      ))}
    </div>
  );
}

function devicesOn(host: string, { mappings = [] }: SiteCheck): string {
  return mappings
    .flatMap(({ kind, name, hosts }) =>
      hosts
        .filter((other) => other.name === host)
        .map(({ devices }) => `${name} (${count(devices, `${kind.toUpperCase()} device`)})`),
    )
    .join(", ");
}

/** Proxmox's members, and the hosts that it no longer has but that still hold a node. */
export function HostCards({ site, check }: { site: string; check: SiteCheck }): VNode {
  const hosts = useResource("GET /sites/{name}/hosts", check.version ? { path: { name: site } } : null);
  const names = new Set([...check.hosts, ...(hosts.data ?? [])].map(({ name }) => name));
  return (
    <div class="hosts">
      {[...names].map((name) => {
        const member = check.hosts.find((other) => other.name === name);
        const host = hosts.data?.find((other) => other.name === name);
        return (
          <section key={name} class="card host">
            <div class="row">
              <h2>{name}</h2>
              <State is={host && host.state !== "online" ? host.state : member?.online ? "online" : "offline"} />
            </div>
            {member?.online && <Capacity member={member} host={host} />}
            {devicesOn(name, check) && <small>Devices: {devicesOn(name, check)}</small>}
            {host && <HostNodes host={host} />}
            {host && <HostActions site={site} host={host} changed={hosts.reload} />}
          </section>
        );
      })}
    </div>
  );
}
