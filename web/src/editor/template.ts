import type { SiteCheck } from "../types";

const toNumber = (address: string): number => address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);
const toAddress = (number: number): string => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join(".");

/** A first definition, with the bridge, subnet and storage that the site's first host has. */
export function template(site = "home", check?: SiteCheck): string {
  const host = check?.hosts.find((candidate) => candidate.online);
  const bridge = host?.bridges.find((candidate) => candidate.gateway) ?? host?.bridges[0];
  const storage = host?.storages.find((candidate) => candidate.content.includes("images"))?.name ?? "local-lvm";
  const [own = "", prefix = "24"] = (bridge?.address ?? "192.0.2.2/24").split("/");
  const count = 2 ** (32 - Number(prefix));
  const first = Math.floor(toNumber(own) / count) * count;
  const top = first + Math.min(count, 256);
  return `name: homelab
site: ${site}
os: {flavor: talos, version: 1.12.6}
kubernetes: {version: 1.34.3}

network:
  bridge: ${bridge?.name ?? "vmbr0"}
  subnet: ${toAddress(first)}/${prefix}
  gateway: ${bridge?.gateway ?? toAddress(first + 1)}
  # Keep these outside your DHCP server's range.
  vip: ${toAddress(top - 36)}
  nodeRange: ${toAddress(top - 35)}-${toAddress(top - 17)}

defaults: {cores: 2, memory: 4GiB, disk: 20GiB, storage: ${storage}}

pools:
  cp: {role: controlplane, count: 3}
  work: {role: worker, count: 2, memory: 8GiB}
`;
}
