/* Pools become nodes, each with the nearest value of every machine key. */
#include "internal.h"

const char *node_role(bool controlplane)
{
    return controlplane ? "controlplane" : "worker";
}

bool node_takes_pods(const Spec *spec, const NodeSpec *node)
{
    each(taint, node->taints)
        if (!str_has(*taint, ":PreferNoSchedule"))
            return false;
    return !node->controlplane || spec->schedule_on_controlplane;
}

const NodeSpec *spec_node(const Spec *spec, const char *name)
{
    each(node, spec->nodes)
        if (str_eq(node->name, name))
            return node;
    return NULL;
}

const char *node_key_path(Arena *a, const NodeSpec *node, const char *key)
{
    return str_or(jstr(node->origins, key), str_format(a, "pools.%s.%s", node->pool, key));
}

/* Nodes share the values, so only those are copied that each node completes for itself. */
static void inherit(Arena *a, const Grammar *grammar, NodeSpec *node, json_t *layer, const char *path)
{
    const char *key;
    json_t *value;
    json_object_foreach(layer, key, value) {
        if (str_starts(path, "pools.") && !key_member(grammar->machine, key))
            continue;
        jset(node->json, key, str_eq(key, "dataDisks") ? jclone(a, value) : value);
        jset_str(node->origins, key, path_join(a, path, key));
    }
}

const char *default_hostname(Arena *a, const char *cluster, const char *node)
{
    return str_format(a, "%s-%s", str_or(cluster, "cluster"), node);
}

static void fill_derived(Arena *a, const Spec *spec, NodeSpec *node, const char *kept_hostname)
{
    json_t *json = node->json;
    node->keeps_hostname = kept_hostname && !jget(json, "hostname");
    if (!jget(json, "protect"))
        jset(json, "protect", json_boolean(spec->protect));
    if (!jget(json, "hostname"))
        jset_str(json, "hostname", str_or(kept_hostname, default_hostname(a, spec->name, node->name)));
    if (!jget(json, "vmName"))
        jset(json, "vmName", jget(json, "hostname"));
    each_json(disk, jget(json, "dataDisks")) {
        if (!jget(disk, "name"))
            jset_str(disk, "name", str_format(a, "data%zu", disk_index + 1));
        if (!jget(disk, "storage") && jstr(json, "storage"))
            jset(disk, "storage", jget(json, "storage"));
    }
    Strings tags = {0};
    each_json(tag, jget(json, "tags"))
        strings_add_once(a, &tags, str_lower(a, json_string_value(tag)));
    jset(json, "tags", jarray_of(a, tags));
}

static Strings added_to_clusters(Arena *a, const Spec *spec, const json_t *machine, const char *key)
{
    Strings all = jstrings(a, jget(jget(spec->json, "os"), key));
    each_json(item, jget(machine, key))
        if (json_is_string(item))
            strings_add_once(a, &all, json_string_value(item));
    return all;
}

static void read_node(Arena *a, Spec *spec, NodeSpec *node)
{
    const json_t *json = node->json;
    node->hostname = jstr(json, "hostname");
    node->vm_name = jstr(json, "vmName");
    read_hardware(a, node);
    node->description = jstr(json, "description");
    node->proxmox_pool = jstr(json, "proxmoxPool");
    node->protect = jbool(json, "protect");
    node->ha = jbool(json, "ha");
    node->start_order = jget(json, "startOrder") ? (int)jint(json, "startOrder") : -1;
    int64_t delay;
    node->start_delay = duration_parse(jstr(json, "startDelay"), &delay) ? (int)(delay / SECOND) : -1;
    node->tags = jstrings(a, jget(json, "tags"));
    node->taints = jstrings(a, jget(json, "taints"));
    Strings labels = jkeys(a, jget(json, "labels"));
    each(label, labels)
        push(a, node->labels, (Pair){*label, json_string_value(json_object_get(jget(json, "labels"), *label))});
    node->needs = jpack(a, "{}");
    node->extensions = added_to_clusters(a, spec, json, "extensions");
    node->kernel_args = added_to_clusters(a, spec, json, "kernelArgs");
    node->ignore = jstrings(a, jget(json, "ignore"));
    each_json(key, jget(spec->json, "ignore"))
        strings_add_once(a, &node->ignore, json_string_value(key));
    node->host = jstr(json, "host");
    node->allowed_hosts = jstrings(a, jget(json, "hosts"));
    node->vmid = (int)jint(json, "vmid");
    address_parse(jstr(json, "address"), &node->address);
    node->mac = jstr(json, "mac");

    node->network = network_of_node(a, spec, node);
    push(a, node->nics, node->network->nic);
    each_json(item, jget(json, "extraNics"))
        push(a, node->nics, read_nic(item));
}

static void report_strays(Arena *a, const Spec *spec, json_t *expanded, Problems *problems)
{
    Strings given = jkeys(a, jget(spec->json, "nodes")), known = jkeys(a, expanded);
    each(name, given) {
        if (json_object_get(expanded, *name) || problems_at(problems, "pools"))
            continue;
        const char *dash = strrchr(*name, '-'), *nearest = strings_nearest(known, *name);
        const char *pool = dash ? str_slice(a, *name, (size_t)(dash - *name)) : "",
                   *path = path_join(a, "nodes", *name);
        bool numbered = str_matches(dash, "^-[1-9][0-9]*$");
        /* An autoscaled pool may get that node. */
        if (numbered && by_key(spec->autoscaled, pool))
            json_object_set(expanded, *name, json_object_get(jget(spec->json, "nodes"), *name));
        /* Scaling a pool down should be one edit. */
        else if (json_object_get(jget(spec->json, "pools"), pool) && numbered)
            problem_warning(problems, path, "Remove it, or raise the pool's count.",
                            "%s is beyond the count of the pool %s, so these settings do nothing.", *name, pool);
        else
            problem_error(problems, path,
                          nearest ? str_format(a, "Did you mean %s?", nearest)
                                  : "Nodes are named POOL-1, POOL-2 and so on.",
                          "No pool has a node named \"%.80s\".", *name);
    }
}

static void read_former_name(Arena *a, Spec *spec, const char *pool, const char *former, Problems *problems)
{
    const char *path = str_format(a, "pools.%s.renamedFrom", pool), *rival = pairs_get(spec->renamed_pools, former);
    if (json_object_get(jget(spec->json, "pools"), former))
        problem_error(problems, path, "Remove that pool; or this key, if the renaming is over.",
                      "There is still a pool named %s.", former);
    else if (rival)
        problem_error(problems, path, "Keep it in one of the two.", "The pool %s is renamed from %s too.", rival,
                      former);
    else
        push(a, spec->renamed_pools, (Pair){former, pool});
}

void spec_expand_nodes(Arena *a, const Grammar *grammar, Spec *spec, Tuning tuning, Problems *problems)
{
    json_t *fallbacks = jpack(a, "{}"), *expanded = jpack(a, "{}"), *pool;
    each(member, grammar->machine->members)
        jset(fallbacks, (*member)->name, key_fallback(a, *member));

    const char *pool_name;
    Expansion expansion = {0};
    json_object_foreach(jget(spec->json, "pools"), pool_name, pool) {
        if (jstr(pool, "renamedFrom"))
            read_former_name(a, spec, pool_name, jstr(pool, "renamedFrom"), problems);
        NodeNumbers numbers = pool_numbers(a, spec, pool_name, tuning);
        if (json_object_size(expanded) + numbers.count > MAX_NODES) {
            problem_error(problems, "pools", "Split it into several clusters.", "A cluster has at most %d nodes.",
                          MAX_NODES);
            break;
        }
        each(number, numbers) {
            NodeSpec node = {.name = str_format(a, "%s-%d", pool_name, *number),
                             .pool = pool_name,
                             .controlplane = spec->kubernetes && str_eq(jstr(pool, "role"), "controlplane"),
                             .json = jown(a, json_copy(fallbacks)),
                             .origins = jpack(a, "{}")};
            const char *own_path = path_join(a, "nodes", node.name);
            inherit(a, grammar, &node, jget(spec->json, "defaults"), "defaults");
            inherit(a, grammar, &node, pool, path_join(a, "pools", pool_name));
            inherit(a, grammar, &node, jget(spec->json, own_path), own_path);
            if (!expansion_add(a, grammar, spec, &node, &expansion, problems)) {
                /* Without nodes, and without the complaints that their lack would raise. */
                problem_error(problems, "pools", "Correct what the other error names.",
                              "The nodes cannot be worked out.");
                spec->nodes.count = spec->controlplanes = 0;
                jset(spec->json, "nodes", jpack(a, "{}"));
                return;
            }
            fill_derived(a, spec, &node, pairs_get(tuning.hostnames, node.name));
            json_object_set(expanded, node.name, node.json);
            if (!jbool(node.json, "enabled"))
                continue;
            read_node(a, spec, &node);
            spec->controlplanes += node.controlplane;
            push(a, spec->nodes, node);
        }
    }
    report_strays(a, spec, expanded, problems);
    jset(spec->json, "nodes", expanded);
}
