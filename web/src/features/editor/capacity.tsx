import type { VNode } from "preact";
import type { ClusterNode, SiteCheck } from "../../shared/api/types";
import { bytes, count, size } from "../../shared/format";
import { Bar } from "../../shared/ui/bar";

type Storages = string | string[] | Record<string, string>;

/** The part of a normalised definition that says what it takes from the hosts. */
export type Spec = {
  pools: Record<string, { role?: string; autoscale?: object }>;
  nodes: Record<
    string,
    {
      enabled: boolean;
      memory: string;
      disk: string;
      storage: Storages;
      host?: string;
      hosts: string[];
      dataDisks: { size: string; storage?: string }[];
      devices?: { pci?: string; usb?: string }[];
    }
  >;
};

interface Share {
  host: SiteCheck["hosts"][number];
  roles: (string | undefined)[];
  memory: number;
  disks: Map<string, number>;
}

function storageOn(host: Share["host"], storages: Storages): string | undefined {
  if (typeof storages === "string") return storages;
  return Array.isArray(storages)
    ? storages.find((name) => host.storages.some((storage) => storage.name === name))
    : storages[host.name];
}

function hasDevices(check: SiteCheck, host: string, node: Spec["nodes"][string]): boolean {
  return (node.devices ?? []).every(({ pci, usb }) =>
    check.mappings?.some(({ name, hosts }) => name === (pci ?? usb) && hosts.some((other) => other.name === host)),
  );
}

/** Spreads new nodes by the planner's rule. Nodes that exist count by the memory that they gain or lose. */
function place(spec: Spec, check: SiteCheck, existing: ClusterNode[]): Share[] {
  const shares = check.hosts
    .filter((host) => host.online)
    .map((host): Share => ({ host, roles: [], memory: 0, disks: new Map() }));
  const room = ({ host, memory }: Share): number => host.memory - host.memoryUsed - memory;
  for (const node of existing) {
    const share = shares.find(({ host }) => host.name === node.host);
    // The definition lists only the fewest nodes of an autoscaled pool, and the others stay too.
    if (!spec.nodes[node.name] && spec.pools[node.pool]?.autoscale) share?.roles.push(node.role);
    else if (share && node.memory) share.memory -= bytes(node.memory);
  }
  for (const [name, node] of Object.entries(spec.nodes).filter(([, { enabled }]) => enabled)) {
    const role = spec.pools[name.replace(/-\d+$/, "")]?.role;
    const present = existing.find((other) => other.name === name)?.host;
    const allowed = present ? [present] : node.host ? [node.host] : node.hosts;
    const rank = (share: Share): number =>
      (room(share) < bytes(node.memory) ? 1e6 : 0) + share.roles.filter((other) => other === role).length;
    const [share] = shares
      .filter(({ host }) => !allowed.length || allowed.includes(host.name))
      .filter(({ host }) => present || (storageOn(host, node.storage) && hasDevices(check, host.name, node)))
      .sort((a, b) => rank(a) - rank(b) || room(b) - room(a));
    if (!share) continue;
    share.roles.push(role);
    share.memory += bytes(node.memory);
    const own = storageOn(share.host, node.storage) ?? "";
    for (const { storage = own, size: amount } of present
      ? []
      : [{ storage: own, size: node.disk }, ...node.dataDisks]) {
      const shared = share.host.storages.find((candidate) => candidate.name === storage)?.shared;
      for (const { disks } of shared ? shares : [share]) disks.set(storage, (disks.get(storage) ?? 0) + bytes(amount));
    }
  }
  return shares;
}

function Left({ label, total, free, more }: { label: string; total: number; free: number; more: number }): VNode {
  return (
    <Bar
      label={label}
      used={(total - free + Math.min(more, 0)) / total}
      more={Math.max(more, 0) / total}
      text={more > free ? `${size(more - free)} short` : `${size(free - more)} left`}
    />
  );
}

export function Capacity({ spec, check, existing }: { spec: Spec; check: SiteCheck; existing: ClusterNode[] }): VNode {
  return (
    <section class="card form">
      <h2>Hosts afterwards</h2>
      {place(spec, check, existing).map(({ host, roles, memory, disks }) => (
        <div key={host.name} class="loads">
          <span>
            <strong>{host.name}</strong> <small>{count(roles.length, "node")}</small>
          </span>
          <Left label="Memory" total={host.memory} free={host.memory - host.memoryUsed} more={memory} />
          {host.storages.map(
            ({ name, total, available }) =>
              disks.has(name) && (
                <Left key={name} label={name} total={total} free={available} more={disks.get(name) ?? 0} />
              ),
          )}
        </div>
      ))}
    </section>
  );
}
