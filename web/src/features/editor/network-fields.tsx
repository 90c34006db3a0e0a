import type { VNode } from "preact";
import { api } from "../../shared/api/client";
import type { SiteCheck } from "../../shared/api/types";
import { ActionButton } from "../../shared/ui/action-button";
import { Pick, Section, Text, useBinding } from "./bound-fields";
import { KeyFields, KeyRows, More } from "./more-fields";

const bridgesOf = (check?: SiteCheck): string[] => [
  ...new Set(check?.hosts.flatMap((host) => host.bridges.map((bridge) => bridge.name))),
];

function Bgp(): VNode {
  return (
    <Section
      label="BGP"
      path="network.bgp"
      help="Announces the load balancer addresses to your router."
      initial={{ peers: [{}] }}
    >
      <KeyFields
        at="network.bgp"
        labels={{ asn: "The cluster's AS number", "password.$secret": "Password's secret" }}
      />
      <KeyRows at="network.bgp.peers" noun="router" labels={{ address: "Address", asn: "AS number" }} />
    </Section>
  );
}

export function PoolNetwork({ pool }: { pool: string }): VNode {
  const { source } = useBinding();
  const at = `pools.${pool}.network`;
  return (
    <Section label="A network of its own" path={at} help="Such as a DMZ.">
      <Text label="Its bridge" path={`${at}.bridge`} fallback={source.text(["network", "bridge"]) ?? "vmbr0"} />
      <Text label="Its VLAN" path={`${at}.vlan`} fallback="None" />
      <Text label="Its subnet" path={`${at}.subnet`} />
      <Text label="Its gateway" path={`${at}.gateway`} />
      <Text label="Its node addresses" path={`${at}.nodeRange`} />
      {source.has(["network", "ipv6"]) && (
        <>
          <Text label="Its IPv6 subnet" path={`${at}.ipv6.subnet`} />
          <Text label="Its IPv6 gateway" path={`${at}.ipv6.gateway`} fallback="None" />
        </>
      )}
    </Section>
  );
}

export function Network({ site, check, isNew }: { site: string; check?: SiteCheck; isNew: boolean }): VNode {
  const { source, set, applies } = useBinding();
  const gateway = source.text(["network", "gateway"]);
  const suggest = async (): Promise<void> => {
    const found = Object.entries(
      await api("GET /sites/{name}/addresses", {
        path: { name: site },
        query: { subnet: source.text(["network", "subnet"]), gateway },
      }),
    );
    set(
      Object.fromEntries(
        found.map(([key, value]) => [`network.${key}`, value] as const).filter(([path]) => applies(path)),
      ),
    );
  };
  return (
    <section class="card form">
      <div class="row">
        <h2>Network</h2>
        {isNew && <ActionButton run={suggest}>Find free addresses</ActionButton>}
      </div>
      <div class="fields">
        <Pick label="Bridge" path="network.bridge" choices={bridgesOf(check)} />
        <Text label="VLAN" path="network.vlan" fallback="None" />
        <Text label="Subnet" path="network.subnet" />
        <Text label="Gateway" path="network.gateway" />
        <Text label="DNS servers" path="network.dns" fallback={gateway} />
        <Text label="Search domains" path="network.searchDomains" fallback="None" />
        <Text label="API address" path="network.vip" />
        <Text label="Node addresses" path="network.nodeRange" />
        <Text label="Load balancer addresses" path="network.loadBalancerRange" />
      </div>
      <small>Keep these addresses outside your DHCP server's range. Slipway sees only machines that answer.</small>
      <Section label="IPv6" path="network.ipv6" help="Beside IPv4. A Kubernetes cluster gets it only as it is made.">
        <Text label="IPv6 subnet" path="network.ipv6.subnet" />
        <Text label="IPv6 gateway" path="network.ipv6.gateway" fallback="None" />
      </Section>
      <Bgp />
      <Section label="HTTP proxy" path="network.proxy" help="For the nodes' images and packages.">
        <Text label="The proxy's address" path="network.proxy.url" />
        <Text label="Reached without it" path="network.proxy.noProxy" fallback="The cluster's own networks" />
      </Section>
      <More title="Static routes">
        <KeyRows at="network.routes" noun="route" labels={{ to: "Destination", via: "Router" }} />
      </More>
    </section>
  );
}
