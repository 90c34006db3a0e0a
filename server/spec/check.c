/* What the keys must satisfy together. A value that was already refused is 0 here, and raises nothing more. */
#include "internal.h"

void use_once(Checker *checker, const char *kind, const char *value, const char *path, const char *user)
{
    const char *key = str_format(checker->arena, "%s %s", kind, value);
    const char *first = json_string_value(json_object_get(checker->used, key));
    if (first)
        problem_error(checker->problems, path, str_format(checker->arena, "Give each its own %s.", kind),
                      "The %s %s is used twice: by %s and by %s.", kind, value, first, user);
    else
        json_object_set(checker->used, key, jpack(checker->arena, "s", user));
}

static void check_disks(Checker *checker, const NodeSpec *node)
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
}

static void check_node(Checker *checker, const NodeSpec *node)
{
    Arena *a = checker->arena;
    check_node_addresses(checker, node);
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
    check_disks(checker, node);
    check_hardware(a, node, checker->problems);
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
    check_networks(&checker);
    each(node, spec->nodes)
        check_node(&checker, node);
    check_node_ranges(&checker);
    if (spec->kubernetes)
        check_control_plane(&checker);
    else if (!spec->nodes.count && !problems_at(problems, "pools"))
        problem_warning(problems, "pools", "Add a pool such as `web: {count: 2}`.", "There are no machines.");
}
