/* A cluster's health, from the same World that plans are made from. */
#include "internal.h"

static bool is_well(Arena *a, const Spec *spec, const NodeRecord *record, const NodeFacts *facts)
{
    return spec->kubernetes ? kube_node_is_ready(facts->kube) && !volume_complaint(a, facts)
                            : facts->answers && record->joined;
}

static NodeState node_state(Arena *a, const Spec *spec, const World *world, const NodeRecord *record,
                            const NodeFacts *facts)
{
    if (facts->vm.presence == FACT_UNKNOWN)
        return NODE_STATE_UNKNOWN;
    if (facts->vm.presence == FACT_ABSENT)
        return record->created ? NODE_STATE_MISSING : NODE_STATE_PENDING;
    if (!facts->vm.running || facts->vm.paused)
        return record->joined ? NODE_STATE_STOPPED : NODE_STATE_PENDING;
    if (is_well(a, spec, record, facts))
        return NODE_STATE_READY;
    return !record->joined ? NODE_STATE_STARTING : world->kube_trouble ? NODE_STATE_UNKNOWN : NODE_STATE_NOT_READY;
}

static NodeStatus node_status(Arena *a, const Inputs *inputs, const World *world, const NodeRecord *record)
{
    const NodeFacts *facts = facts_of(world, record);
    const Flavor *flavor = flavor_find(inputs->spec->flavor);
    const char *system = flavor->os_version
                             ? flavor->os_version(a, facts->kube)
                             : json_string_value(json_object_get(jget(record->settings, SETTING_BIRTH), "os.image"));
    const SystemUpgrade *upgrade = by_key(inputs->ledger->state.last_upgrades, record->uuid);
    bool known = facts->vm.presence == FACT_PRESENT && !facts->vm.creating;
    return (NodeStatus){
        .name = record->name,
        .hostname = record->hostname,
        .pool = record->pool,
        .role = inputs->spec->kubernetes ? node_role(record->controlplane) : "machine",
        .uuid = record->uuid,
        .vmid = facts->vm.vmid ? facts->vm.vmid : record->vmid,
        .host = facts->vm.host,
        .mac = record->macs.items[0],
        .address = record->address,
        .state = node_state(a, inputs->spec, world, record, facts),
        .reason = facts->vm.paused ? "Its VM is paused in Proxmox."
                                   : str_or(facts->vm.reason, str_or(facts->silence, volume_complaint(a, facts))),
        .os_version = system,
        .kubernetes_version = kube_node_version(facts->kube),
        .cordoned = facts->kube && facts->kube->unschedulable,
        .can_roll_back = upgrade && upgrade->to && str_eq(upgrade->to, system),
        .cores = known ? machine_cores(facts->vm.current) : 0,
        .memory = known ? size_format(a, machine_memory(a, facts->vm.current)) : NULL,
    };
}

static void add_addons(Arena *a, const Inputs *inputs, const World *world, ClusterStatus *status)
{
    Addons addons = addons_wanted(a, inputs->site, inputs->spec);
    each(addon, addons) {
        const InstalledAddon *installed = by_key(inputs->ledger->state.addons.installed, addon->name);
        const char *state = !installed              ? "pending"
                            : addon->handed_over    ? "handed-over"
                            : !addon->release.chart ? "deployed"
                                                    : str_or(pairs_get(world->addons.releases, addon->name), "unknown");
        push(a, status->addons,
             (AddonStatus){addon->name, addon->path, addon->release.namespace,
                           addon->handed_over || !installed ? NULL : installed->version, state});
        Strings secret = installed ? addon_secret_outputs(a, addon) : (Strings){0};
        each(name, secret)
            push(a, status->secret_outputs, *name);
    }
    each(output, world->addons.outputs)
        put_keyed(a, status->outputs, *output);
}

static void add_definition(Arena *a, const Spec *spec, ClusterStatus *status)
{
    const FlavorDriver *driver = driver_find(spec->flavor);
    status->flavor = spec->flavor;
    status->client_config = driver->client_config ? driver->flavor->client_config_name : NULL;
    status->os_version = str_or(spec->os_version, jstr(spec->json, "os.image"));
    status->kubernetes_version = spec->kubernetes_version;
    status->network = jget(spec->json, "network");
    pairs_set(a, &status->outputs, "vip", jstr(status->network, "vip"));
    pairs_set(a, &status->outputs, "loadBalancerRange", jstr(status->network, "loadBalancerRange"));
    const char *abilities[] = {driver->kubernetes_authority ? "kubernetes" : NULL, driver->login ? "ssh" : NULL,
                               driver->update ? "update" : NULL, driver->renew ? "renew" : NULL},
               *name;
    for (size_t i = 0; i < COUNT(abilities); i++)
        if (abilities[i])
            push(a, status->abilities, abilities[i]);
    json_t *pool;
    json_object_foreach(jget(spec->json, "pools"), name, pool)
        push(a, status->pools, (PoolStatus){name, jstr(pool, "role"), (int)jint(pool, "count")});
}

static void add_strays(Arena *a, const Inputs *inputs, const World *world, ClusterStatus *status, Strings *unwell)
{
    Strings lost = {0};
    each(uuid, inputs->taken_back) {
        const NodeRecord *record = ledger_find_uuid(inputs->ledger, *uuid);
        push(a, status->strays,
             (StrayStatus){record->hostname, facts_of(world, record)->vm.host, record->vmid, STRAY_LOST});
    }
    each(stray, world->strays)
        if (stray->of_this_cluster)
            push(a, status->strays, (StrayStatus){stray->name, stray->vm.host, stray->vm.vmid, stray->kind});
    each(stray, status->strays)
        if (stray->kind == STRAY_LOST)
            push(a, lost, stray->name);
    if (lost.count)
        push(a, *unwell,
             str_format(a, "Slipway has no record of its VM%s %s", lost.count > 1 ? "s" : "",
                        strings_join(a, lost, ", ")));
}

ClusterStatus cluster_status(Arena *a, const Inputs *inputs, const World *world)
{
    const Ledger *ledger = inputs->ledger;
    ClusterStatus status = {.health = HEALTH_HEALTHY};
    Strings unwell = {0};
    bool complete = ledger->state.bootstrapped && !ledger->state.dismantling;
    each(record, ledger->nodes) {
        if (ledger_find(ledger, record->name) != record)
            continue;
        const NodeFacts *facts = facts_of(world, record);
        NodeStatus node = node_status(a, inputs, world, record);
        push(a, status.nodes, node);
        complete = complete && record->joined;
        if (volume_complaint(a, facts))
            push(a, unwell, str_format(a, "%s is not ready: %s", record->name, volume_complaint(a, facts)));
        else if (!facts->answers || !is_well(a, inputs->spec, record, facts))
            push(a, unwell, str_format(a, "%s is %s", record->name, node_state_name(node.state)));
        else if (record->controlplane && !facts->etcd_healthy)
            push(a, unwell, str_format(a, "etcd on %s is not healthy", record->name));
    }
    each(volume, world->addons.replicated)
        if (volume->faulted)
            push(a, unwell, str_format(a, "the volume %s has no healthy replica", volume->name));
    add_strays(a, inputs, world, &status, &unwell);
    size_t count = status.nodes.count;
    if (is_powered_off(inputs, world) && !world->site.trouble) {
        status.health = HEALTH_STOPPED;
        status.summary = "The cluster is shut down.";
    } else if (!complete) {
        status.health = HEALTH_INCOMPLETE;
        status.summary =
            ledger->state.dismantling ? "The cluster is being taken apart." : "Not every node has joined yet.";
    } else if (world->kube_trouble) {
        status.health = world->site.trouble ? HEALTH_UNKNOWN : HEALTH_DOWN;
        status.summary = str_format(a, "Kubernetes cannot be seen: %s.", world->kube_trouble);
    } else if (unwell.count) {
        status.health = HEALTH_DEGRADED;
        status.summary = str_format(a, "%s.", strings_join(a, unwell, "; "));
    } else if (inputs->spec->kubernetes) {
        status.summary = count == 1 ? "Its node is Ready." : str_format(a, "All %zu nodes are Ready.", count);
    } else {
        status.summary = count == 1 ? "Its machine answers." : str_format(a, "All %zu machines answer.", count);
    }
    push(a, status.outputs, (Pair){"kubernetesApi", ledger->state.endpoint});
    add_definition(a, inputs->spec, &status);
    add_addons(a, inputs, world, &status);
    return status;
}
