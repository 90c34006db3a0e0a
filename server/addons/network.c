/* What the definition's networks mean for the add-on that provides the pods' network. Pure. */
#include "internal.h"

/* Such a node cannot answer for an address of the cluster's subnet. */
#define OWN_NETWORK_LABEL "slipway/own-network"

void add_network_traits(Arena *a, const Spec *spec, Strings *traits)
{
    push(a, *traits, spec->load_balancer_ranges.count ? "loadBalancers" : NULL);
    push(a, *traits, spec->layer2 ? "layer2" : NULL);
    push(a, *traits, spec->bgp.asn ? "bgp" : NULL);
    push(a, *traits, spec->bgp.password ? "bgpPassword" : NULL);
    push(a, *traits, spec->network->subnet6.last ? "ipv6" : NULL);
}

static bool has_distant_peer(const Spec *spec)
{
    each(peer, spec->bgp.peers)
        each(network, spec->networks)
            if (!network_has(*network, (Range){peer->address, peer->address}))
                return true;
    return false;
}

json_t *network_variables(Arena *a, const Spec *spec)
{
    json_t *blocks = jpack(a, "[]"), *peers = jpack(a, "[]");
    each(range, spec->load_balancer_ranges)
        json_array_append(blocks, jpack(a, "{ss ss}", "start", address_format(a, range->first), "stop",
                                        address_format(a, range->last)));
    each(peer, spec->bgp.peers) {
        const char *address = address_format(a, peer->address);
        json_array_append(peers, jpack(a, "{ss ss sI s{ss}}", "name", address, "peerAddress", address, "peerASN",
                                       (json_int_t)peer->asn, "peerConfigRef", "name",
                                       address_is_ipv4(peer->address) ? "slipway-ipv4" : "slipway-ipv6"));
    }
    json_t *announcers = spec->networks.count > 1 ? jpack(a, "{s[{ss ss}]}", "matchExpressions", "key",
                                                          OWN_NETWORK_LABEL, "operator", "DoesNotExist")
                                                  : NULL;
    return jpack(a, "{sO sO? sI sO si ss? ss?}", "loadBalancerBlocks", blocks, "layer2Nodes", announcers, "bgpAsn",
                 (json_int_t)spec->bgp.asn, "bgpPeers", peers, "bgpHops", has_distant_peer(spec) ? 8 : 1, "bgpPassword",
                 spec->bgp.password, "bgpSecret", spec->bgp.password ? "slipway-bgp" : NULL);
}

/* Cilium's operators tolerate the control plane's own taint, and no other. */
static void check_room_for_operators(const Spec *spec, const Addon *cilium, Problems *problems)
{
    size_t places = 0;
    each(node, spec->nodes) {
        bool tainted = false;
        each(taint, node->taints)
            tainted = tainted || (!str_has(*taint, ":PreferNoSchedule") &&
                                  !str_starts(*taint, "node-role.kubernetes.io/control-plane"));
        places += !tainted;
    }
    const json_t *own = jget(cilium->release.values, "operator");
    if (places < 2 && spec->nodes.count > 1 && !jget(own, "replicas") && !jget(own, "tolerations"))
        problem_warning(problems, "pools", "Add `cilium: {values: {operator: {replicas: 1}}}` under `addons`.",
                        "Cilium's two operators each need a node without taints, so installing it would never end.");
}

void prepare_network(Arena *a, Spec *spec, Addons addons, Problems *problems)
{
    const Addon *cilium = addons_find(addons, "cilium");
    each(node, spec->nodes)
        if (node->network != spec->network)
            pairs_set(a, &node->labels, OWN_NETWORK_LABEL, "true");
    if (!cilium && spec->load_balancer_ranges.count)
        problem_warning(problems, "network.loadBalancerRange", "Configure your own load balancer with it.",
                        "With `kubernetes.cni: system`, Slipway only keeps this range free.");
    if (cilium)
        check_room_for_operators(spec, cilium, problems);
    if (!cilium && spec->bgp.asn)
        problem_error(problems, "network.bgp", "Remove it, and give your own load balancer the peers.",
                      "Slipway sets BGP up only in Cilium.");
    each(range, spec->load_balancer_ranges)
        if (cilium && spec->layer2 && !address_is_ipv4(range->first) && network_has(spec->network, *range) &&
            version_compare(cilium->release.version, "1.19.0") < 0)
            problem_error(problems, "network.loadBalancerRange", "Use Cilium 1.19 or later, or BGP.",
                          "Cilium %s does not answer for IPv6 addresses on the nodes' network.",
                          cilium->release.version);
}
