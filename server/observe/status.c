/* A cluster's status, from the same World that plans are made from. */
#include "internal.h"

static const char *image_of(const NodeRecord *record)
{
    return json_string_value(json_object_get(jget(record->settings, SETTING_BIRTH), "os.image"));
}

static const char *address6_of(const KubeNode *node)
{
    for (size_t i = 0; node && i < node->addresses.count; i++)
        if (str_eq(node->addresses.items[i].type, "InternalIP") && str_has(node->addresses.items[i].address, ":"))
            return node->addresses.items[i].address;
    return NULL;
}

static Strings devices_of(Arena *a, const Vm *vm)
{
    Strings names = {0};
    Devices devices = machine_devices(a, vm->current);
    each(device, devices)
        push(a, names, str_or(device->mapping, str_or(device->address, "unnamed")));
    if (pairs_get(vm->current, "tpmstate0"))
        push(a, names, "TPM");
    return names;
}

static Strings storages_of(Arena *a, const Vm *vm)
{
    Strings names = {0};
    VmDisks disks = machine_disks(a, vm->current);
    each(disk, disks)
        if (disk->storage)
            strings_add_once(a, &names, disk->storage);
    return names;
}

static NodeStatus node_status(Arena *a, const Inputs *inputs, const World *world, const NodeRecord *record)
{
    const NodeFacts *facts = facts_of(world, record);
    const Flavor *flavor = flavor_find(inputs->spec->flavor);
    const char *system = flavor->os_version ? flavor->os_version(a, facts->kube) : image_of(record);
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
        .reason = is_parked(world, record)
                      ? str_format(a, "It is out of service until %s is restored.", record->parked_on)
                  : facts->vm.paused ? "Its VM is paused in Proxmox."
                                     : str_or(facts->vm.reason, str_or(facts->silence, volume_complaint(a, facts))),
        .os_version = system,
        .kubernetes_version = kube_node_version(facts->kube),
        .cordoned = facts->kube && facts->kube->unschedulable,
        .can_roll_back = upgrade && upgrade->to && str_eq(upgrade->to, system),
        .address6 = address6_of(facts->kube),
        .devices = devices_of(a, &facts->vm),
        .storages = storages_of(a, &facts->vm),
        .cores = known ? machine_cores(facts->vm.current) : 0,
        .memory = known ? size_format(a, machine_memory(a, facts->vm.current)) : NULL,
    };
}

static const char *older(const char *known, const char *other)
{
    return other && (!known || version_compare(other, known) < 0) ? other : known;
}

/* As seen, or else as it was last configured. A system without a version of its own goes by its image. */
static void add_versions(const Spec *spec, const NodeRecord *record, const NodeStatus *node, ClusterStatus *status)
{
    Versions recorded = record_versions(record);
    status->os_version =
        older(status->os_version, spec->os_version ? str_or(node->os_version, recorded.os) : image_of(record));
    status->kubernetes_version = older(status->kubernetes_version, str_or(node->kubernetes_version, recorded.kubelet));
}

static const char *addon_state(const World *world, const Addon *addon)
{
    const AddonTrouble *trouble = by_key(world->addons.troubles, addon->name);
    const char *release = addon->release.chart ? pairs_get(world->addons.releases, addon->name) : "deployed";
    return addon->handed_over                         ? "handed-over"
           : world->kube_trouble || !release          ? "unknown"
           : !trouble || !str_eq(release, "deployed") ? release
           : trouble->gone                            ? "missing"
                                                      : "not-ready";
}

static void add_addons(Arena *a, const Inputs *inputs, const World *world, ClusterStatus *status)
{
    Addons addons = addons_wanted(a, inputs->site, inputs->spec);
    each(addon, addons) {
        const InstalledAddon *installed = by_key(inputs->ledger->state.addons.installed, addon->name);
        const AddonTrouble *trouble = by_key(world->addons.troubles, addon->name);
        push(a, status->addons,
             (AddonStatus){addon->name, addon->path, addon_namespace(addon),
                           addon->handed_over || !installed ? NULL : installed->version,
                           installed ? addon_state(world, addon) : "pending", trouble ? trouble->reason : NULL});
        Strings secret = installed ? addon_secret_outputs(a, addon) : (Strings){0};
        each(name, secret)
            push(a, status->secret_outputs, *name);
    }
    each(output, world->addons.outputs)
        put_keyed(a, status->outputs, *output);
}

/* With each range as FIRST-LAST, however it is written. */
static json_t *network_of(Arena *a, const Spec *spec)
{
    json_t *network = jclone(a, jget(spec->json, "network"));
    Strings balanced = {0};
    each(range, spec->load_balancer_ranges)
        push(a, balanced, range_format(a, *range));
    if (balanced.count)
        jset_str(network, "loadBalancerRange", strings_join(a, balanced, ", "));
    if (spec->network->node_range.last)
        jset_str(network, "nodeRange", range_format(a, spec->network->node_range));
    return network;
}

static void add_definition(Arena *a, const Spec *spec, ClusterStatus *status)
{
    const FlavorDriver *driver = driver_find(spec->flavor);
    status->flavor = spec->flavor;
    status->client_config = driver->client_config ? driver->flavor->client_config_name : NULL;
    /* An image's name cannot be compared with what a node says of its system. */
    status->defined_os_version = driver->flavor->os_version ? spec->os_version : jstr(spec->json, "os.image");
    status->defined_kubernetes_version = spec->kubernetes_version;
    status->network = network_of(a, spec);
    pairs_set(a, &status->outputs, "vip", jstr(status->network, "vip"));
    pairs_set(a, &status->outputs, "loadBalancerRange", jstr(status->network, "loadBalancerRange"));
    const char *abilities[] = {driver->kubernetes_authority ? "kubernetes" : NULL, driver->login ? "ssh" : NULL,
                               driver->update ? "update" : NULL, driver->renew ? "renew" : NULL},
               *name;
    for (size_t i = 0; i < COUNT(abilities); i++)
        if (abilities[i])
            push(a, status->abilities, abilities[i]);
    json_t *pool;
    json_object_foreach(jget(spec->json, "pools"), name, pool) {
        PoolStatus own = {name, jstr(pool, "role"), (int)jint(pool, "count"), (int)jint(pool, "autoscale.min"),
                          (int)jint(pool, "autoscale.max")};
        each(node, spec->nodes)
            own.count += own.max && str_eq(node->pool, name);
        push(a, status->pools, own);
    }
}

static void add_strays(Arena *a, const Inputs *inputs, const World *world, ClusterStatus *status)
{
    each(uuid, inputs->taken_back) {
        const NodeRecord *record = ledger_find_uuid(inputs->ledger, *uuid);
        push(a, status->strays,
             (StrayStatus){record->hostname, facts_of(world, record)->vm.host, record->vmid, STRAY_LOST});
    }
    each(stray, world->strays)
        if (stray->of_this_cluster)
            push(a, status->strays, (StrayStatus){stray->name, stray->vm.host, stray->vm.vmid, stray->kind});
}

ClusterStatus cluster_status(Arena *a, const Inputs *inputs, const World *world, Disruption excused)
{
    const Ledger *ledger = inputs->ledger;
    ClusterStatus status = {0};
    each(record, ledger->nodes) {
        if (ledger_find(ledger, record->name) != record)
            continue;
        NodeStatus node = node_status(a, inputs, world, record);
        push(a, status.nodes, node);
        if (is_parked(world, record))
            put_keyed(a, excused.nodes, record->uuid);
        if (record->joined)
            add_versions(inputs->spec, record, &node, &status);
    }
    add_strays(a, inputs, world, &status);
    status.host_losses = judge_host_losses(a, inputs, world);
    judge_health(a, inputs, world, excused, &status);
    push(a, status.outputs, (Pair){"kubernetesApi", ledger->state.endpoint});
    add_definition(a, inputs->spec, &status);
    add_addons(a, inputs, world, &status);
    return status;
}
