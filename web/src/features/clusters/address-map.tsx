import type { VNode } from "preact";
import type { Network } from "../../shared/api/types";
import { addressNumber, addressText } from "../../shared/ipv4";

export function AddressMap({
  network,
  nodes,
}: {
  network: Network;
  nodes: { name: string; address: string }[];
}): VNode {
  const parts = [
    { name: "Gateway", look: "gateway", text: network.gateway },
    { name: "API", look: "vip", text: network.vip },
    { name: "Nodes", look: "nodes", text: network.nodeRange },
    { name: "Load balancers", look: "balancers", text: network.loadBalancerRange },
  ].filter((part): part is typeof part & { text: string } => !!part.text);
  const [base = "", prefix] = network.subnet?.split("/") ?? [];
  const size = 2 ** (32 - Number(prefix));
  // The bar shows the cluster's own IPv4 subnet. The legend has the rest.
  const isInside = (text: string): boolean =>
    Math.floor(addressNumber(text.split("-")[0] ?? "") / size) === addressNumber(base) / size;
  const marks = [...parts, ...nodes.map(({ name, address }) => ({ name, look: "node", text: address }))]
    .flatMap((mark) => mark.text.split(", ").map((text) => ({ ...mark, text })))
    .filter(({ text }) => isInside(text));
  const numbers = marks.flatMap(({ text }) => text.split("-").map(addressNumber));
  // The part of the subnet that is in use, in whole /24s.
  const span = Math.min(256, size);
  const first = Math.floor(Math.min(...numbers) / span) * span;
  const total = Math.ceil((Math.max(...numbers) + 1 - first) / span) * span;
  const place = (text: string): { left: string; width: string } => {
    const [from = 0, to = from] = text.split("-").map(addressNumber);
    return { left: `${((from - first) / total) * 100}%`, width: `${((to - from + 1) / total) * 100}%` };
  };
  return (
    <section class="card form">
      <div class="row">
        <h2>Addresses</h2>
        <small>
          <code>{network.subnet}</code> on {network.bridge}
          {network.vlan && `, VLAN ${network.vlan}`}
        </small>
      </div>
      <div aria-hidden="true">
        <div class="address-map">
          {marks.map(({ name, look, text }) => (
            <i key={name + text} class={look} style={place(text)} title={`${name}: ${text}`} />
          ))}
        </div>
        <div class="row">
          <small>{addressText(first)}</small>
          <small>{addressText(first + total - 1)}</small>
        </div>
      </div>
      <ul class="legend">
        {parts.map(({ name, look, text }) => (
          <li key={name}>
            <i class={look} /> {name} <code>{text}</code>
          </li>
        ))}
        {network.bgp && <li>Announced by BGP as AS {network.bgp.asn}</li>}
        {nodes.some(({ address }) => !isInside(address)) && (
          <li>
            In other networks:{" "}
            {nodes
              .filter(({ address }) => !isInside(address))
              .map(({ name }) => name)
              .join(", ")}
          </li>
        )}
        {network.ipv6 && (
          <li>
            IPv6 <code>{network.ipv6.subnet}</code>
          </li>
        )}
      </ul>
    </section>
  );
}
