/* Reads the cluster's network, and those that pools have for themselves. */
#include "internal.h"

Address network_address6(const Network *network, Address ipv4)
{
    return network->subnet6.last && ipv4 ? network->subnet6.first | (uint32_t)ipv4 : 0;
}

Strings network_addresses(Arena *a, const Network *network, Address ipv4)
{
    Strings addresses = {0};
    push(a, addresses, str_format(a, "%s/%d", address_format(a, ipv4), range_prefix(network->subnet)));
    if (network_address6(network, ipv4))
        push(
            a, addresses,
            str_format(a, "%s/%d", address_format(a, network_address6(network, ipv4)), range_prefix(network->subnet6)));
    return addresses;
}

bool network_has(const Network *network, Range range)
{
    Range subnet = address_is_ipv4(range.first) ? network->subnet : network->subnet6;
    return range_has(subnet, range.first) && range_has(subnet, range.last);
}

Strings subnets_format(Arena *a, Ranges subnets)
{
    Strings texts = {0};
    each(subnet, subnets)
        push(a, texts, cidr_format(a, *subnet));
    return texts;
}

Nic read_nic(const json_t *json)
{
    return (Nic){jstr(json, "bridge"), (int)jint(json, "vlan"), (int)jint(json, "mtu"), jstr(json, "address"),
                 jbool(json, "dhcp")};
}

static Range read_subnet(const json_t *json, const char *path)
{
    Address address;
    Range subnet = {0};
    cidr_parse(jstr(json, path), &address, &subnet);
    return subnet;
}

/* Of one that is written as a subnet, the network's own first and last address are left out. */
static Range read_range(const json_t *json, const Network *network)
{
    Range range = read_subnet(json, "");
    if (!range.last) {
        range_parse(json_string_value(json), &range);
        return range;
    }
    if (range.first < range.last && (range.first == network->subnet.first || range.first == network->subnet6.first))
        range.first++;
    if (range.first < range.last && range.last == network->subnet.last)
        range.last--;
    return range;
}

static Network *read_network(Arena *a, const json_t *json, const char *path)
{
    Network *network = NEW(a, Network);
    *network = (Network){path, read_nic(json), read_subnet(json, "subnet"), .subnet6 = read_subnet(json, "ipv6.subnet"),
                         .dns = jstrings(a, jget(json, "dns"))};
    network->node_range = read_range(jget(json, "nodeRange"), network);
    address_parse(jstr(json, "gateway"), &network->gateway);
    address_parse(jstr(json, "ipv6.gateway"), &network->gateway6);
    each_json(item, jget(json, "routes")) {
        StaticRoute route = {read_subnet(item, "to"), .metric = (int)jint(item, "metric")};
        if (address_parse(jstr(item, "via"), &route.via) && route.to.last)
            push(a, network->routes, route);
    }
    return network;
}

static Ranges of_both_families(Arena *a, const json_t *json, const char *key)
{
    Ranges subnets = {0};
    if (jget(json, key))
        push(a, subnets, read_subnet(json, key));
    if (jget(jget(json, "ipv6"), key))
        push(a, subnets, read_subnet(jget(json, "ipv6"), key));
    return subnets;
}

static void read_load_balancers(Arena *a, Spec *spec, const json_t *json)
{
    json_t *given = jget(json, "loadBalancerRange");
    each_json(item, json_is_string(given) ? jpack(a, "[O]", given) : given) {
        Range range = read_range(item, spec->network);
        push(a, spec->load_balancer_ranges, range);
        spec->layer2 = spec->layer2 || network_has(spec->network, range);
    }
    if (jget(json, "layer2"))
        spec->layer2 = jbool(json, "layer2") && spec->load_balancer_ranges.count;
    spec->bgp.asn = jint(json, "bgp.asn");
    spec->bgp.password = jstr(json, "bgp.password.$secret");
    each_json(item, jget(json, "bgp.peers")) {
        BgpPeer peer = {.asn = jint(item, "asn")};
        if (address_parse(jstr(item, "address"), &peer.address))
            push(a, spec->bgp.peers, peer);
    }
}

void read_cluster_network(Arena *a, Spec *spec)
{
    json_t *json = jget(spec->json, "network");
    if (jget(json, "gateway") && !jcount(json, "dns"))
        jset(json, "dns", jpack(a, "[O]", jget(json, "gateway")));
    spec->network = read_network(a, json, "network");
    push(a, spec->networks, spec->network);
    spec->pod_subnets = of_both_families(a, json, "podSubnet");
    spec->service_subnets = of_both_families(a, json, "serviceSubnet");
    address_parse(jstr(json, "vip"), &spec->vip);
    spec->search_domains = jstrings(a, jget(json, "searchDomains"));
    spec->proxy = jstr(json, "proxy.url");
    spec->unproxied = jstrings(a, jget(json, "proxy.noProxy"));
    /* curl and apt know no wildcard, and take the dot alone for one. */
    each(name, spec->unproxied)
        *name += **name == '*';
    read_load_balancers(a, spec, json);
}

const Network *network_of_node(Arena *a, Spec *spec, const NodeSpec *node)
{
    const json_t *json = jget(node->json, "network");
    if (!json)
        return spec->network;
    each(other, spec->nodes)
        if (json == jget(other->json, "network") || json_equal(json, jget(other->json, "network")))
            return other->network;
    const Network *cluster = spec->network;
    Network *network = read_network(a, json, node_key_path(a, node, "network"));
    network->nic.bridge = str_or(network->nic.bridge, cluster->nic.bridge);
    network->nic.mtu = network->nic.mtu ? network->nic.mtu : cluster->nic.mtu;
    bool asks_gateway = cluster->dns.count == 1 && str_eq(cluster->dns.items[0], address_format(a, cluster->gateway));
    if (!network->dns.count)
        network->dns = asks_gateway ? str_split(a, jstr(json, "gateway"), " ") : cluster->dns;
    push(a, spec->networks, network);
    return network;
}
