/* What the networks' keys must satisfy together. A value that was already refused is 0, and raises nothing more. */
#include "internal.h"

enum { MAX_NETWORKS = 32, MAX_LOAD_BALANCER_RANGES = 32 };

#define LOAD_BALANCERS "network.loadBalancerRange"

static const char *key_of(const Checker *checker, const Network *network, const char *key)
{
    return path_join(checker->arena, network->path, key);
}

static void check_in_subnet(Checker *checker, const Network *network, Range range, const char *path, const char *hint)
{
    Arena *a = checker->arena;
    bool ipv4 = address_is_ipv4(range.first);
    Range subnet = ipv4 ? network->subnet : network->subnet6;
    if (!range.last || !subnet.last)
        return;
    if (!network_has(network, range))
        problem_error(checker->problems, path, hint, "%s is outside %s (%s).", range_format_short(a, range),
                      key_of(checker, network, ipv4 ? "subnet" : "ipv6.subnet"), cidr_format(a, subnet));
    else if (range.first == subnet.first || (ipv4 && range.last == subnet.last))
        problem_error(checker->problems, path, "Leave out the subnet's first and last address.",
                      "%s takes the network or broadcast address of %s.", range_format_short(a, range),
                      cidr_format(a, subnet));
}

static void check_not_balanced(Checker *checker, Address address, const char *path)
{
    if (ranges_find(checker->spec->load_balancer_ranges, (Range){address, address}))
        problem_error(checker->problems, path, "Move the address or the range.",
                      "%s is inside " LOAD_BALANCERS ", so a Service could get it too.",
                      address_format(checker->arena, address));
}

/* One that is no node's. */
static void check_fixed_address(Checker *checker, const Network *network, Address address, const char *key,
                                const char *hint)
{
    const char *path = key_of(checker, network, key);
    check_in_subnet(checker, network, (Range){address, address}, path, hint);
    check_not_balanced(checker, address, path);
    if (range_has(network->node_range, address))
        problem_error(checker->problems, path, "Move the address or the range.", "%s is inside %s, which is for nodes.",
                      address_format(checker->arena, address), key_of(checker, network, "nodeRange"));
}

static bool is_link_local(Address address)
{
    return address >> 118 == 0xFE80 >> 6;
}

static bool lacks_family(Checker *checker, const Network *network, Address address, const char *path)
{
    const char *key = key_of(checker, network, "ipv6");
    if (address_is_ipv4(address) || network->subnet6.last)
        return false;
    if (!problems_at(checker->problems, key))
        problem_error(checker->problems, path, str_format(checker->arena, "Add %s, or use IPv4 here.", key),
                      "%s is an IPv6 address, and the nodes have none.", address_format(checker->arena, address));
    return true;
}

static bool is_within(Range range, Ranges subnets)
{
    const Range *subnet = ranges_find(subnets, range);
    return subnet && range_has(*subnet, range.first) && range_has(*subnet, range.last);
}

static bool has_way_to(const Network *network, Address address)
{
    each(route, network->routes)
        if (range_has(route->to, address))
            return true;
    return address_is_ipv4(address) || network->gateway6 || range_has(network->subnet6, address);
}

static void check_routes(Checker *checker, const Network *network)
{
    Arena *a = checker->arena;
    each(route, network->routes) {
        const char *path = str_format(a, "%s.routes[%td]", network->path, route - network->routes.items);
        if (address_is_ipv4(route->via) != address_is_ipv4(route->to.last))
            problem_error(checker->problems, path, "Use IPv4 or IPv6 for both.", "`to` and `via` differ in family.");
        else if (!lacks_family(checker, network, route->via, path) && !is_link_local(route->via))
            check_in_subnet(checker, network, (Range){route->via, route->via}, path_join(a, path, "via"),
                            "Name a router in the nodes' own subnet.");
        if (route->via == checker->spec->vip)
            problem_error(checker->problems, path_join(a, path, "via"), "Name a router.", "This is the API's address.");
        if (is_within(route->to, checker->spec->pod_subnets) || is_within(route->to, checker->spec->service_subnets))
            problem_error(checker->problems, path_join(a, path, "to"),
                          "Move network.podSubnet or network.serviceSubnet.",
                          "%s is for the cluster's own pods or Services.", cidr_format(a, route->to));
        if (network_has(network, route->to))
            problem_error(checker->problems, path_join(a, path, "to"), "Remove the route.",
                          "%s is in the nodes' own subnet, which needs no router.", cidr_format(a, route->to));
    }
}

static void check_apart(Checker *checker, Range range, const char *path, Range other, const char *other_path)
{
    if (ranges_overlap(range, other))
        problem_error(checker->problems, path, "Change one of them so that they share no address.",
                      "%s overlaps %s (%s).", cidr_format(checker->arena, range), other_path,
                      cidr_format(checker->arena, other));
}

static const char *family_key(Arena *a, Range subnet, const char *key)
{
    return str_format(a, "network.%s%s", address_is_ipv4(subnet.last) ? "" : "ipv6.", key);
}

static void check_apart_from_nodes(Checker *checker, const Network *network, Ranges subnets, const char *key)
{
    each(subnet, subnets) {
        const char *path = family_key(checker->arena, *subnet, key);
        check_apart(checker, *subnet, path, network->subnet, key_of(checker, network, "subnet"));
        check_apart(checker, *subnet, path, network->subnet6, key_of(checker, network, "ipv6.subnet"));
    }
}

static void check_network(Checker *checker, const Network *network)
{
    static const char router[] = "Name the router of that subnet.";
    check_fixed_address(checker, network, network->gateway, "gateway", router);
    if (!is_link_local(network->gateway6))
        check_fixed_address(checker, network, network->gateway6, "ipv6.gateway", router);
    check_in_subnet(checker, network, network->node_range, key_of(checker, network, "nodeRange"),
                    "Pick a range in the subnet.");
    if (network->subnet6.last && (range_prefix(network->subnet6) > 96 || is_link_local(network->subnet6.first)))
        problem_error(checker->problems, key_of(checker, network, "ipv6.subnet"),
                      "Use a /64 of your provider's, or one that starts with fd.",
                      "The subnet must not be link-local, and must be a /96 or larger.");
    Address server;
    each(text, network->dns)
        if (address_parse(*text, &server))
            lacks_family(checker, network, server, key_of(checker, network, "dns"));
    check_routes(checker, network);
    check_apart_from_nodes(checker, network, checker->spec->pod_subnets, "podSubnet");
    check_apart_from_nodes(checker, network, checker->spec->service_subnets, "serviceSubnet");
}

/* Two pools may share a subnet, but not take it for two different networks. */
static void check_own_network(Checker *checker, const Network *network)
{
    const Spec *spec = checker->spec;
    for (const Network *const *earlier = spec->networks.items; *earlier != network; earlier++) {
        const Network *other = *earlier;
        if (other != spec->network && other->subnet.first == network->subnet.first &&
            other->subnet.last == network->subnet.last && other->nic.vlan == network->nic.vlan &&
            str_eq(other->nic.bridge, network->nic.bridge))
            continue;
        check_apart(checker, network->subnet, key_of(checker, network, "subnet"), other->subnet,
                    key_of(checker, other, "subnet"));
        check_apart(checker, network->subnet6, key_of(checker, network, "ipv6.subnet"), other->subnet6,
                    key_of(checker, other, "ipv6.subnet"));
    }
    if (spec->kubernetes && !network->subnet6.last != !spec->network->subnet6.last &&
        !problems_at(checker->problems, "network.ipv6") && !problems_at(checker->problems, network->path))
        problem_error(checker->problems, key_of(checker, network, "ipv6"),
                      "Give `ipv6` to every network of the cluster, or to none.",
                      "Pods on nodes with IPv6 could not reach those on nodes without.");
}

static void check_kubernetes_subnets(Checker *checker)
{
    Arena *a = checker->arena;
    const Spec *spec = checker->spec;
    each(pods, spec->pod_subnets) {
        bool ipv4 = address_is_ipv4(pods->last);
        int share = ipv4 ? 24 : 64, bits = share - range_prefix(*pods);
        if (bits < 0 || bits > 16 || spec->nodes.count > (size_t)1 << bits)
            problem_error(checker->problems, family_key(a, *pods, "podSubnet"),
                          str_format(a, "A /%d has room for 256 nodes.", share - 8),
                          "The pod subnet must have a /%d for each of the %zu nodes, and be no larger than a /%d.",
                          share, spec->nodes.count, share - 16);
    }
    each(services, spec->service_subnets) {
        const char *path = family_key(a, *services, "serviceSubnet");
        int largest = address_is_ipv4(services->last) ? 12 : 108;
        each(pods, spec->pod_subnets)
            check_apart(checker, *services, path, *pods, family_key(a, *pods, "podSubnet"));
        if (range_prefix(*services) < largest || range_prefix(*services) > largest + 16)
            problem_error(checker->problems, path,
                          str_format(a, "Use a prefix from /%d to /%d.", largest, largest + 16),
                          "Kubernetes cannot use a service subnet of this size.");
    }
}

static void check_range_is_free(Checker *checker, Range range, const char *path, Range other, const char *other_path)
{
    if (ranges_overlap(range, other))
        problem_error(checker->problems, path, "Change one of them so that they share no address.",
                      "%s overlaps %s (%s).", range_format_short(checker->arena, range), other_path,
                      range_format_short(checker->arena, other));
}

static void check_announced(Checker *checker, Range range, const char *path)
{
    const Spec *spec = checker->spec;
    const Network *network = spec->network;
    bool routed = false, ipv4 = address_is_ipv4(range.first);
    each(peer, spec->bgp.peers)
        routed = routed || address_is_ipv4(peer->address) == ipv4;
    if (problems_at(checker->problems, "network.bgp"))
        return;
    if (!routed || ranges_overlap(range, ipv4 ? network->subnet : network->subnet6))
        check_in_subnet(checker, network, range, path,
                        routed          ? "Put it all inside the subnet, or all outside."
                        : spec->bgp.asn ? "Pick a range in the subnet, or add a BGP peer of its family."
                                        : "Pick a range in the subnet, or announce it with network.bgp.");
    if (!network_has(network, range) || spec->layer2)
        return;
    if (routed)
        problem_warning(checker->problems, path, "Take a range outside the subnet, or remove network.layer2.",
                        "Machines in the nodes' subnet do not ask the router for %s, and will not reach it.",
                        range_format_short(checker->arena, range));
    else
        problem_error(checker->problems, "network.layer2", "Remove it, or add a BGP peer of that family.",
                      "Nothing would announce %s.", range_format_short(checker->arena, range));
}

static void check_load_balancer_range(Checker *checker, const Range *range, const char *path)
{
    Arena *a = checker->arena;
    const Spec *spec = checker->spec;
    if (lacks_family(checker, spec->network, range->first, path))
        return;
    check_announced(checker, *range, path);
    const Network *own = spec->network;
    check_range_is_free(checker, *range, path, own->node_range, "network.nodeRange");
    check_range_is_free(
        checker, *range, path,
        (Range){network_address6(own, own->node_range.first), network_address6(own, own->node_range.last)},
        "the nodes' IPv6 addresses");
    each(network, spec->networks)
        if (*network != own)
            check_range_is_free(checker, *range, path,
                                address_is_ipv4(range->first) ? (*network)->subnet : (*network)->subnet6,
                                (*network)->path);
    each(pods, spec->pod_subnets)
        check_range_is_free(checker, *range, path, *pods, family_key(a, *pods, "podSubnet"));
    each(services, spec->service_subnets)
        check_range_is_free(checker, *range, path, *services, family_key(a, *services, "serviceSubnet"));
    /* Cilium gives out nothing from a pool whose blocks overlap. */
    for (const Range *earlier = spec->load_balancer_ranges.items; earlier < range; earlier++)
        check_range_is_free(checker, *range, path, *earlier, "an earlier range");
}

static void check_load_balancers(Checker *checker)
{
    Arena *a = checker->arena;
    const Spec *spec = checker->spec;
    Ranges ranges = spec->load_balancer_ranges;
    if (ranges.count > MAX_LOAD_BALANCER_RANGES) {
        problem_error(checker->problems, LOAD_BALANCERS, str_format(a, "Keep it to %d.", MAX_LOAD_BALANCER_RANGES),
                      "The list has too many items.");
        return;
    }
    if (!ranges.count && spec->bgp.asn && !problems_at(checker->problems, LOAD_BALANCERS))
        problem_warning(checker->problems, "network.bgp", "Set " LOAD_BALANCERS ".", "There is nothing to announce.");
    if (spec->bgp.asn && !spec->bgp.peers.count && !problems_at(checker->problems, "network.bgp"))
        problem_error(checker->problems, "network.bgp.peers", "Add your router.", "BGP has no peer.");
    each(peer, spec->bgp.peers) {
        const char *path = str_format(a, "network.bgp.peers[%td].address", peer - spec->bgp.peers.items);
        lacks_family(checker, spec->network, peer->address, path);
        use_once(checker, "peer", address_format(a, peer->address), path, path);
        check_not_balanced(checker, peer->address, path);
        each(network, spec->networks)
            if ((*network)->subnet6.last && !is_link_local(peer->address) && !has_way_to(*network, peer->address))
                problem_warning(checker->problems, path, str_format(a, "Set %s.ipv6.gateway.", (*network)->path),
                                "Nodes reach %s only if a router advertises the way.",
                                address_format(a, peer->address));
        if (is_link_local(peer->address))
            problem_error(checker->problems, path, "Use the router's address in the subnet.",
                          "A peer cannot be link-local.");
    }
    each(range, ranges)
        check_load_balancer_range(checker, range,
                                  json_is_array(jget(spec->json, LOAD_BALANCERS))
                                      ? str_format(a, LOAD_BALANCERS "[%td]", range - ranges.items)
                                      : LOAD_BALANCERS);
}

void check_networks(Checker *checker)
{
    Arena *a = checker->arena;
    const Spec *spec = checker->spec;
    if (spec->networks.count > MAX_NETWORKS) {
        problem_error(checker->problems, spec->networks.items[MAX_NETWORKS]->path, "Let pools share a network.",
                      "A cluster has at most %d networks.", MAX_NETWORKS);
        return;
    }
    Addresses gateways = {0};
    each(network, spec->networks) {
        check_network(checker, *network);
        if (*network != spec->network)
            check_own_network(checker, *network);
        if ((*network)->gateway && !addresses_have(gateways, (*network)->gateway))
            use_once(checker, "address", address_format(a, (*network)->gateway), key_of(checker, *network, "gateway"),
                     "the gateway");
        push(a, gateways, (*network)->gateway);
    }
    check_fixed_address(checker, spec->network, spec->vip, "vip", "Pick a free address in the subnet.");
    if (spec->vip)
        use_once(checker, "address", address_format(a, spec->vip), "network.vip", "the VIP");
    check_kubernetes_subnets(checker);
    check_load_balancers(checker);
}

void check_node_addresses(Checker *checker, const NodeSpec *node)
{
    Arena *a = checker->arena;
    const Network *network = node->network;
    if (node->controlplane && network != checker->spec->network)
        problem_error(checker->problems, node_key_path(a, node, "network"), "Give it to a pool of workers.",
                      "Control-plane nodes stay in the cluster's network, where the API's address is.");
    if (node->address) {
        const char *path = node_key_path(a, node, "address");
        check_in_subnet(checker, network, (Range){node->address, node->address}, path,
                        "Pick an address in the subnet, or remove the key to get one from nodeRange.");
        use_once(checker, "address", address_format(a, node->address), path, node->name);
        check_not_balanced(checker, node->address, path);
        check_not_balanced(checker, network_address6(network, node->address), path);
    }
    for (size_t i = 1; i < node->nics.count; i++) {
        const char *path = str_format(a, "%s[%zu].address", node_key_path(a, node, "extraNics"), i - 1);
        Address address;
        Range subnet;
        if (!cidr_parse(node->nics.items[i].address, &address, &subnet))
            continue;
        use_once(checker, "address", address_format(a, address), path, node->name);
        if (ranges_overlap(subnet, network->subnet))
            problem_error(checker->problems, path, "Put the extra NIC in another subnet.",
                          "%s overlaps %s, so the node would have two routes to it.", node->nics.items[i].address,
                          key_of(checker, network, "subnet"));
    }
}

static void check_node_range(Checker *checker, const Network *network)
{
    const char *path = key_of(checker, network, "nodeRange");
    Range range = network->node_range;
    size_t unpinned = 0, in_range = 0, room = (size_t)(range.last - range.first + 1);
    each(node, checker->spec->nodes) {
        unpinned += node->network == network && !node->address;
        in_range += node->network == network && (!node->address || range_has(range, node->address));
    }
    if (!unpinned || !jget(checker->spec->json, "network") || problems_at(checker->problems, path))
        return;
    if (!range.last && !problems_at(checker->problems, "nodes"))
        problem_error(checker->problems, path, str_format(checker->arena, "Add %s, or pin each node's address.", path),
                      "Some nodes have no address, and there is no range to take one from.");
    else if (range.last && in_range > room)
        problem_error(checker->problems, path, "Widen the range.",
                      "The range has room for %zu of the %zu nodes that need an address from it.", room, in_range);
}

void check_node_ranges(Checker *checker)
{
    for (size_t i = 0; i < checker->spec->networks.count && i < MAX_NETWORKS; i++)
        check_node_range(checker, checker->spec->networks.items[i]);
}
