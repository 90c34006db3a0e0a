/* What the keys must satisfy together. A value that was already refused is 0 here, and raises nothing more. */
#include "internal.h"

typedef struct {
    Arena *arena;
    const Spec *spec;
    Problems *problems;
    json_t *used; /* "kind value" to its first user */
} Checker;

static void use_once(Checker *checker, const char *kind, const char *value, const char *path, const char *user)
{
    const char *key = str_format(checker->arena, "%s %s", kind, value);
    const char *first = json_string_value(json_object_get(checker->used, key));
    if (first)
        problem_error(checker->problems, path, str_format(checker->arena, "Give each its own %s.", kind),
                      "The %s %s is used twice: by %s and by %s.", kind, value, first, user);
    else
        json_object_set(checker->used, key, jpack(checker->arena, "s", user));
}

static void check_in_subnet(Checker *checker, Range range, const char *path, const char *hint)
{
    Range subnet = checker->spec->subnet;
    if (!range.last || !subnet.last)
        return;
    const char *text =
        range.first == range.last ? address_format(checker->arena, range.first) : range_format(checker->arena, range);
    const char *subnet_text = jstr(checker->spec->json, "network.subnet");
    if (!range_has(subnet, range.first) || !range_has(subnet, range.last))
        problem_error(checker->problems, path, hint, "%s is outside network.subnet (%s).", text, subnet_text);
    else if (range.first == subnet.first || range.last == subnet.last)
        problem_error(checker->problems, path, "Leave out the subnet's first and last address.",
                      "%s takes the network or broadcast address of %s.", text, subnet_text);
}

static void check_address(Checker *checker, Address address, const char *path, const char *user, const char *hint)
{
    if (!address)
        return;
    const char *text = address_format(checker->arena, address);
    check_in_subnet(checker, (Range){address, address}, path, hint);
    use_once(checker, "address", text, path, user);
    if (range_has(checker->spec->load_balancer_range, address))
        problem_error(checker->problems, path, "Move the address or the range.",
                      "%s is inside network.loadBalancerRange, so a Service could get it too.", text);
    if (str_starts(path, "network.") && range_has(checker->spec->node_range, address))
        problem_error(checker->problems, path, "Move the address or the range.",
                      "%s is inside network.nodeRange, which is for nodes.", text);
}

static void check_apart(Checker *checker, Range range, const char *path, Range other, const char *other_path)
{
    const json_t *json = checker->spec->json;
    if (ranges_overlap(range, other))
        problem_error(checker->problems, path, "Change one of them so that they share no address.",
                      "%s overlaps %s (%s).", jstr(json, path), other_path, jstr(json, other_path));
}

static void check_network(Checker *checker)
{
    const Spec *spec = checker->spec;
    check_address(checker, spec->gateway, "network.gateway", "the gateway", "Name the router of that subnet.");
    check_address(checker, spec->vip, "network.vip", "the VIP", "Pick a free address in the subnet.");
    check_in_subnet(checker, spec->node_range, "network.nodeRange", "Pick a range in the subnet.");
    check_in_subnet(checker, spec->load_balancer_range, "network.loadBalancerRange", "Pick a range in the subnet.");
    check_apart(checker, spec->load_balancer_range, "network.loadBalancerRange", spec->node_range, "network.nodeRange");
    check_apart(checker, spec->pod_subnet, "network.podSubnet", spec->subnet, "network.subnet");
    check_apart(checker, spec->service_subnet, "network.serviceSubnet", spec->subnet, "network.subnet");
    check_apart(checker, spec->service_subnet, "network.serviceSubnet", spec->pod_subnet, "network.podSubnet");

    int pod_bits = spec->pod_subnet.last ? 24 - range_prefix(spec->pod_subnet) : 16;
    if (pod_bits < 0 || pod_bits > 16 || spec->nodes.count > (size_t)1 << pod_bits)
        problem_error(checker->problems, "network.podSubnet", "A /16 has room for 256 nodes.",
                      "The pod subnet must have a /24 for each of the %zu nodes, and be no larger than a /8.",
                      spec->nodes.count);
    if (spec->service_subnet.last &&
        (range_prefix(spec->service_subnet) < 12 || range_prefix(spec->service_subnet) > 28))
        problem_error(checker->problems, "network.serviceSubnet", "Use a prefix from /12 to /28.",
                      "Kubernetes cannot use a service subnet of this size.");
}

static void check_disks_and_nics(Checker *checker, const NodeSpec *node)
{
    Arena *a = checker->arena;
    Strings names = {0};
    each(disk, node->data_disks) {
        const char *path = str_format(a, "%s[%zu]", node_key_path(a, node, "dataDisks"), names.count);
        if (strings_have(names, disk->name))
            problem_error(checker->problems, path, "Give each its own name.", "Two data disks are named %s.",
                          disk->name);
        if (disk->size % GIB)
            problem_error(checker->problems, path_join(a, path, "size"),
                          str_format(a, "Write %lldGiB.", disk->size / GIB + 1),
                          "Proxmox makes data disks in whole GiB.");
        push(a, names, disk->name);
    }
    for (size_t i = 1; i < node->nics.count; i++) {
        const char *path = str_format(a, "%s[%zu].address", node_key_path(a, node, "extraNics"), i - 1);
        Address address;
        Range network;
        if (!cidr_parse(node->nics.items[i].address, &address, &network))
            continue;
        use_once(checker, "address", address_format(a, address), path, node->name);
        if (ranges_overlap(network, checker->spec->subnet))
            problem_error(checker->problems, path, "Put the extra NIC in another subnet.",
                          "%s overlaps network.subnet, so the node would have two routes to it.",
                          node->nics.items[i].address);
    }
}

static void check_node(Checker *checker, const NodeSpec *node)
{
    Arena *a = checker->arena;
    check_address(checker, node->address, node_key_path(a, node, "address"), node->name,
                  "Pick an address in the subnet, or remove the key to get one from nodeRange.");
    if (node->vmid)
        use_once(checker, "VMID", str_format(a, "%d", node->vmid), node_key_path(a, node, "vmid"), node->name);
    if (node->mac)
        use_once(checker, "MAC", node->mac, node_key_path(a, node, "mac"), node->name);
    use_once(checker, "host name", node->hostname, node_key_path(a, node, "hostname"), node->name);
    if (strlen(node->hostname) > 63)
        problem_error(checker->problems, path_join(a, "pools", node->pool), "Shorten the cluster's or the pool's name.",
                      "The host name %s is longer than 63 characters.", node->hostname);
    if (node->host && node->allowed_hosts.count && !strings_have(node->allowed_hosts, node->host))
        problem_error(checker->problems, node_key_path(a, node, "host"), "Add it to the list, or pick one from it.",
                      "%s is not among the hosts in %s.", node->host, node_key_path(a, node, "hosts"));
    Strings taints = {0};
    each(taint, node->taints) {
        const char *identity = str_format(a, "%.*s%s", (int)strcspn(*taint, "=:"), *taint, strrchr(*taint, ':'));
        if (strings_have(taints, identity))
            problem_error(checker->problems, node_key_path(a, node, "taints"), "Keep one of the two.",
                          "Two taints have the same key and effect: %s.", identity);
        push(a, taints, identity);
    }
    check_disks_and_nics(checker, node);
    check_hardware(a, node, checker->problems);
}

static void check_node_range(Checker *checker)
{
    const Spec *spec = checker->spec;
    size_t unpinned = 0, in_range = 0;
    each(node, spec->nodes) {
        unpinned += !node->address;
        in_range += !node->address || range_has(spec->node_range, node->address);
    }
    size_t room = (size_t)(spec->node_range.last - spec->node_range.first + 1);
    if (!unpinned || !jget(spec->json, "network") || problems_at(checker->problems, "network.nodeRange"))
        return;
    if (!spec->node_range.last && !problems_at(checker->problems, "nodes"))
        problem_error(checker->problems, "network.nodeRange", "Add network.nodeRange, or pin each node's address.",
                      "Some nodes have no address, and there is no range to take one from.");
    else if (spec->node_range.last && in_range > room)
        problem_error(checker->problems, "network.nodeRange", "Widen the range.",
                      "The range has room for %zu of the %zu nodes that need an address from it.", room, in_range);
}

static void check_control_plane(Checker *checker)
{
    const Spec *spec = checker->spec;
    const char *path = "pools";
    each(node, spec->nodes)
        if (node->controlplane)
            path = str_format(checker->arena, "pools.%s.count", node->pool);
    if (!spec->controlplanes && !problems_at(checker->problems, "pools"))
        problem_error(checker->problems, "pools", "Add a pool such as `cp: {role: controlplane, count: 3}`.",
                      "The cluster has no control-plane node.");
    if (spec->controlplanes && spec->controlplanes % 2 == 0)
        problem_warning(checker->problems, path, "Use 1, 3 or 5.",
                        "An even control plane of %zu nodes survives no more failures than one of %zu.",
                        spec->controlplanes, spec->controlplanes - 1);
    if (!spec->controlplanes || spec->vip || spec->endpoint || !jget(spec->json, "network") ||
        problems_at(checker->problems, "network.vip"))
        return;
    problem_add(checker->problems, spec->controlplanes > 1 ? SEVERITY_ERROR : SEVERITY_WARNING, "network.vip",
                "Set network.vip to a free address in the subnet.", "%s",
                spec->controlplanes > 1 ? "Several control-plane nodes need one address for the Kubernetes API."
                                        : "Without a VIP, this cluster can never get more control-plane nodes.");
}

static void check_ports(Arena *a, const Spec *spec, Problems *problems)
{
    each_json(open, jget(spec->json, "firewall.open")) {
        Strings ends = str_split(a, jstr(open, "ports"), "-");
        int64_t first, last;
        if (ends.count && str_to_int(ends.items[0], &first) && str_to_int(ends.items[ends.count - 1], &last) &&
            (last > UINT16_MAX || (ends.count > 1 && first >= last)))
            problem_error(problems, str_format(a, "firewall.open[%zu].ports", open_index),
                          "Use ports from 1 to 65535, the lower one first.", "%s is not a range of ports.",
                          jstr(open, "ports"));
    }
}

void spec_check(Arena *a, const Spec *spec, Problems *problems)
{
    check_ports(a, spec, problems);
    Checker checker = {a, spec, problems, jpack(a, "{}")};
    check_network(&checker);
    each(node, spec->nodes)
        check_node(&checker, node);
    check_node_range(&checker);
    if (spec->kubernetes)
        check_control_plane(&checker);
    else if (!spec->nodes.count && !problems_at(problems, "pools"))
        problem_warning(problems, "pools", "Add a pool such as `web: {count: 2}`.", "There are no machines.");
}
