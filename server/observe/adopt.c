/* Reads a cluster that Slipway did not build into a definition and a ledger. It changes nothing. */
#include "internal.h"

typedef struct {
    Arena *arena;
    ClusterEnv env;
    const Adoption *adoption;
    SiteFacts site;
    Ledger *ledger;
    json_t *definition;
    KubeNodes kube_nodes;
    Strings guessed;
    Error *error;
} Survey;

static bool is_chosen(Arena *a, const Adoption *adoption, const ListedGuest *guest)
{
    return is_listed_vm(guest) && !guest->template &&
           (vmids_have(adoption->request->vmids, guest->vmid) ||
            (adoption->request->pool && str_eq(adoption->request->pool, guest->pool)) ||
            (adoption->request->tag && strings_have(tags_parse(a, guest->tags), str_lower(a, adoption->request->tag))));
}

/* Its own further disks. Those of another owner, such as a CSI driver, come and go. */
static json_t *describe_data_disks(Arena *a, NodeRecord *record, const Vm *vm, const VmDisk *system, json_t *options)
{
    json_t *list = jpack(a, "[]");
    VmDisks disks = machine_disks(a, vm->current);
    Strings own = machine_volumes(a, vm);
    each(disk, disks) {
        if (str_eq(disk->slot, system->slot) || !str_matches(disk->slot, "^(scsi|virtio|sata|ide)") ||
            !strings_have(own, disk->volume) || disk->size < GIB)
            continue;
        const char *name = str_format(a, "data%zu", json_array_size(list) + 1);
        pairs_set(a, &record->adopted_data_disks, name, disk->slot);
        json_array_append(list,
                          jpack(a, "{ss ss ss sO*}", "name", name, "size", size_format(a, disk->size / GIB * GIB),
                                "storage", disk->storage, "diskOptions", disk_describe_options(a, vm, disk, options)));
        /* No value stands for Proxmox's own choice, so what the disk lacks cannot be the machine's. */
        Pairs drive = properties_parse(a, pairs_get(vm->current, disk->slot), "file");
        if (!pairs_get(drive, "cache"))
            json_object_del(options, "cache");
        if (!pairs_get(drive, "aio"))
            json_object_del(options, "aio");
    }
    return list;
}

/* The first node of a role sets its pool's keys. Later ones get only what differs. */
static void describe_machine(Survey *survey, NodeRecord *record, const Vm *vm, const VmDisk *disk)
{
    Arena *a = survey->arena;
    json_t *keys = jpack(a, "{}");
    machine_describe_settings(a, vm, keys);
    jset_str(keys, "disk", size_format(a, disk->size / MIB * MIB));
    jset_str(keys, "storage", disk->storage);
    json_t *pool = json_object_get(jget(survey->definition, "pools"), record->pool), *value;
    json_t *own = jpack(a, "{ss si ss}", "hostname", record->hostname, "vmid", record->vmid, "address",
                        address_format(a, record->address));
    if (pairs_get(vm->current, "name") && !str_eq(pairs_get(vm->current, "name"), record->hostname))
        jset_str(own, "vmName", pairs_get(vm->current, "name"));
    json_t *options = disk_describe_options(a, vm, disk, NULL),
           *data_disks = describe_data_disks(a, record, vm, disk, options);
    json_object_update(own, machine_describe_unusual(a, vm));
    jset(own, "diskOptions", json_object_size(options) ? options : NULL);
    /* Left out while it is empty, unless that would give the node its pool's. */
    if (json_array_size(data_disks) || jget(pool, "dataDisks"))
        jset(jget(pool, "cores") && !jget(pool, "dataDisks") ? own : keys, "dataDisks", data_disks);
    const char *key;
    json_object_foreach(keys, key, value)
        if (!json_equal(jget(pool, key), value))
            jset(jget(pool, key) ? own : pool, key, value);
    jset(survey->definition, str_format(a, "nodes.%s", record->name), own);
}

/* A key that not every VM has goes to a pool only if all its nodes agree. */
static void gather_in_pools(Survey *survey)
{
    Arena *a = survey->arena;
    json_t *nodes = jget(survey->definition, "nodes");
    Strings keys = machine_setting_keys(a);
    push(a, keys, "extensions");
    push(a, keys, "kernelArgs");
    strings_add_once(a, &keys, "network");
    each(first, survey->ledger->nodes) {
        json_t *pool = json_object_get(jget(survey->definition, "pools"), first->pool);
        each(key, keys) {
            json_t *value = json_object_get(json_object_get(nodes, first->name), *key);
            bool shared = value && !jget(pool, *key) && !str_eq(*key, "vmName");
            each(other, survey->ledger->nodes)
                shared = shared && (!str_eq(other->pool, first->pool) ||
                                    json_equal(value, json_object_get(json_object_get(nodes, other->name), *key)));
            if (!shared)
                continue;
            jset(pool, *key, value);
            each(other, survey->ledger->nodes)
                if (str_eq(other->pool, first->pool))
                    json_object_del(json_object_get(nodes, other->name), *key);
        }
    }
}

static const KubeNode *node_of(Survey *survey, const Vm *vm)
{
    each(node, survey->kube_nodes)
        if (machine_uuid(survey->arena, vm) &&
            str_eq(str_lower(survey->arena, node->system_uuid), machine_uuid(survey->arena, vm)))
            return node;
    return NULL;
}

static bool agree(Survey *survey, const char *path, json_t *value, const char *hostname)
{
    const json_t *known = jget(survey->definition, path);
    if (known && !json_equal(known, value))
        return fail(survey->error, ERROR_INVALID, "The nodes differ in %s: %s has %s, others have %s.", path, hostname,
                    jtext(survey->arena, value), jtext(survey->arena, known));
    jset(survey->definition, path, value);
    return true;
}

/* Nodes that use DHCP do not say what their network is. Only new nodes need to know. */
static void guess_subnet(Survey *survey, json_t *network, const char *path, Address own)
{
    Arena *a = survey->arena;
    Address address;
    Range subnet = {own & ~(Address)255, own | 255U};
    if (!cidr_parse(jstr(network, "subnet"), &address, &subnet)) {
        jset_str(network, "subnet", cidr_format(a, subnet));
        push(a, survey->guessed, str_format(a, "%s.subnet", path));
    }
    if (!jget(network, "gateway")) {
        jset_str(network, "gateway", address_format(a, subnet.first + 1));
        push(a, survey->guessed, str_format(a, "%s.gateway", path));
    }
}

static bool differs(const json_t *own, const json_t *shared, const char *key)
{
    return jget(own, key) != jget(shared, key) && !json_equal(jget(own, key), jget(shared, key));
}

/* The definition has what this node says of the network, and `shared` what those before it said. */
static bool settle_network(Survey *survey, const NodeRecord *record, json_t *shared)
{
    Arena *a = survey->arena;
    json_t *own = jclone(a, jget(survey->definition, "network"));
    Address address;
    Range subnet;
    if (!jcount(shared, ""))
        return true;
    jset(survey->definition, "network", shared);
    bool outside = cidr_parse(jstr(shared, "subnet"), &address, &subnet) && !range_has(subnet, record->address);
    const char *key = differs(own, shared, "bridge") ? "bridge" : differs(own, shared, "vlan") ? "vlan" : NULL;
    if (record->controlplane && key)
        return fail(survey->error, ERROR_INVALID, "The control-plane nodes differ in network.%s: %s has %s.", key,
                    record->hostname, jget(own, key) ? jtext(a, jget(own, key)) : "none");
    if (record->controlplane || (!key && !outside)) {
        json_object_update_missing(shared, own);
        return true;
    }
    const char *path = str_format(a, "nodes.%s.network", record->name);
    Strings keys = str_split(a, "bridge vlan subnet gateway dns routes ipv6.subnet ipv6.gateway", " ");
    json_t *network = jpack(a, "{}");
    each(kept, keys)
        if (jget(own, *kept))
            jset(network, *kept, jget(own, *kept));
    guess_subnet(survey, network, path, record->address);
    jset(survey->definition, path, network);
    return true;
}

static bool adopt_machine(Survey *survey, const Vm *vm)
{
    Arena *a = survey->arena;
    const KubeNode *node = node_of(survey, vm);
    const VmDisk *disk = machine_boot_disk(a, vm);
    VmNics nics = machine_nics(a, vm->current);
    NodeRecord record = {.hostname = node ? node->name : NULL,
                         .address = node ? kube_node_address(node) : 0,
                         .uuid = machine_uuid(a, vm),
                         .vmid = vm->vmid,
                         .created = true,
                         .joined = true,
                         .controlplane = kube_node_is_control_plane(node)};
    if (!node || !disk || !nics.count || !record.address) {
        error_set(survey->error, ERROR_INVALID,
                  "VM %d (%s) is not a node of this cluster: no Node with an IPv4 address has its SMBIOS UUID.",
                  vm->vmid, str_or(pairs_get(vm->current, "name"), "unnamed"));
        return fail_hint(survey->error, "Choose only the cluster's own VMs.");
    }
    record.pool = record.controlplane ? "cp" : "work";
    const char *pool = str_format(a, "pools.%s", record.pool), *count = str_format(a, "%s.count", pool);
    jset_str(survey->definition, str_format(a, "%s.role", pool), node_role(record.controlplane));
    jset_int(survey->definition, count, jint(survey->definition, count) + 1);
    record.name = str_format(a, "%s-%d", record.pool, (int)jint(survey->definition, count));
    record.adopted = jpack(a, "{}");
    record.adopted_system_disk = disk->slot;
    push(a, record.macs, nics.items[0].mac);
    describe_machine(survey, &record, vm, disk);
    push(a, survey->ledger->nodes, record);

    const FlavorDriver *driver = survey->adoption->driver;

    Pairs link = nics.items[0].properties;
    json_t *shared = jclone(a, jget(survey->definition, "network"));
    jset(survey->definition, "network",
         jpack(a, "{ss* sO*}", "bridge", pairs_get(link, "bridge"), "vlan",
               pairs_int(link, "tag") ? jpack(a, "i", (int)pairs_int(link, "tag")) : NULL));
    return (!driver->upgrade ||
            agree(survey, "os.version", jpack(a, "s?", driver->flavor->os_version(a, node)), record.hostname)) &&
           agree(survey, "kubernetes.version", jpack(a, "s", str_or(kube_node_version(node), "")), record.hostname) &&
           driver->adopt(a, (Guest){&survey->env, survey->ledger, &record, NULL, NULL},
                         survey->adoption->request->access, node, survey->definition, survey->error) &&
           settle_network(survey, &record, shared);
}

static bool adopt_machines(Survey *survey)
{
    Arena *a = survey->arena;
    Strings vmids = {0};
    each(guest, survey->site.guests)
        if (is_chosen(a, survey->adoption, guest))
            push(a, vmids, str_format(a, "%d", guest->vmid));
    strings_sort(&vmids);
    each(vmid, survey->adoption->request->vmids)
        if (!strings_have(vmids, str_format(a, "%d", *vmid)))
            return fail(survey->error, ERROR_INVALID, "The site shows no VM %d.", *vmid);
    LIST(Vm) vms = {0};
    each(vmid, vmids) {
        each(guest, survey->site.guests) {
            Vm vm = str_eq(str_format(a, "%d", guest->vmid), *vmid) ? machine_read(a, survey->env.proxmox, guest)
                                                                    : (Vm){.presence = FACT_ABSENT};
            if (vm.presence == FACT_UNKNOWN)
                return fail(survey->error, ERROR_FAILED, "%s.", vm.reason);
            if (vm.presence == FACT_PRESENT)
                push(a, vms, vm);
        }
    }
    /* The control plane first, since its network is the cluster's. */
    for (int workers = 0; workers <= 1; workers++)
        each(vm, vms)
            if (kube_node_is_control_plane(node_of(survey, vm)) != workers && !adopt_machine(survey, vm))
                return false;
    /* A control-plane node that Slipway does not know would look like a dead etcd member for ever. */
    each(node, survey->kube_nodes) {
        bool chosen = false;
        each(record, survey->ledger->nodes)
            chosen = chosen || str_eq(record->hostname, node->name);
        if (!chosen && kube_node_is_control_plane(node)) {
            error_set(survey->error, ERROR_INVALID, "The control-plane node %s is not among the chosen VMs.",
                      node->name);
            return fail_hint(survey->error, "Choose all of the control plane. Workers elsewhere may stay out.");
        }
    }
    return survey->ledger->nodes.count || fail(survey->error, ERROR_INVALID, "No VM matches.");
}

static void drop_from_networks(Survey *survey, const char *key)
{
    json_t *place;
    const char *name;
    json_object_del(jget(survey->definition, "network"), key);
    json_object_foreach(jget(survey->definition, "pools"), name, place)
        json_object_del(jget(place, "network"), key);
    json_object_foreach(jget(survey->definition, "nodes"), name, place)
        json_object_del(jget(place, "network"), key);
}

/* What a definition cannot say of these stays in the nodes' own configurations. */
static void drop_inexpressible(Survey *survey, const Grammar *grammar)
{
    Arena *a = survey->arena;
    if (!jget(survey->definition, "network.ipv6.podSubnet") || !jget(survey->definition, "network.ipv6.serviceSubnet"))
        drop_from_networks(survey, "ipv6");
    Strings keys = str_split(a, "ipv6 routes searchDomains", " ");
    Problems problems;
    cluster_parse(a, grammar, yaml_dump(a, survey->definition), &problems);
    each(problem, problems.list)
        each(key, keys)
            if (problem->severity == SEVERITY_ERROR && str_has(problem->path, str_format(a, "network.%s", *key)))
                drop_from_networks(survey, *key);
}

static void complete_network(Survey *survey)
{
    Arena *a = survey->arena;
    json_t *definition = survey->definition;
    guess_subnet(survey, jget(definition, "network"), "network", survey->ledger->nodes.items[0].address);
    if (str_eq(jstr(definition, "kubernetes.endpoint"),
               str_format(a, "https://%s:6443", str_or(jstr(definition, "network.vip"), "?"))))
        jset(definition, "kubernetes.endpoint", NULL);
}

/* A running node shows neither of these. */
static void keep_exported_machine_keys(Survey *survey, const Grammar *grammar)
{
    Arena *a = survey->arena;
    json_t *exported = survey->adoption->request->exported;
    Problems problems;
    const Spec *spec = exported ? cluster_parse(a, grammar, yaml_dump(a, exported), &problems) : NULL;
    if (!spec)
        return;
    if (jget(spec->json, "os.kernelArgs"))
        jset(survey->definition, "os.kernelArgs", jget(spec->json, "os.kernelArgs"));
    each(node, spec->nodes) {
        each(record, survey->ledger->nodes) {
            json_t *own = json_object_get(jget(survey->definition, "nodes"), record->name);
            if (!str_eq(record->hostname, node->hostname))
                continue;
            jset(own, "kernelArgs", jget(node->json, "kernelArgs"));
            if (jget(own, "network"))
                jset(own, "network.nodeRange", jget(node->json, "network.nodeRange"));
        }
    }
}

/* These are Slipway's own rules, which the running cluster cannot tell and which change nothing on it. */
static void keep_exported_rules(Survey *survey)
{
    Strings paths = str_split(survey->arena, "approval network.nodeRange snapshots.every snapshots.keep", " ");
    each(path, paths)
        if (jget(survey->adoption->request->exported, *path))
            jset(survey->definition, *path, jget(survey->adoption->request->exported, *path));
}

/* What the nodes have now is the baseline: only later edits of the definition are written to them. */
static void set_baselines(Survey *survey, const Spec *spec)
{
    Arena *a = survey->arena;
    each(record, survey->ledger->nodes) {
        const NodeSpec *node = spec_node(spec, record->name);
        const char *model = str_format(a, "models.%s", node_role(record->controlplane));
        record->settings = survey->adoption->driver->flavor->settings(a, spec, survey->ledger, node);
        record->owned = machine_owned(a, node);
        jset(record->adopted, "settings", record->settings);
        if (!jget(survey->ledger->state.flavor, model))
            jset(survey->ledger->state.flavor, model, record->adopted);
    }
    LedgerState *state = &survey->ledger->state;
    state->endpoint = kubernetes_endpoint(a, spec, survey->ledger);
    Addons addons = addons_wanted(a, survey->env.site, spec);
    each(addon, addons) {
        push(a, state->addons.releases, (AddonRelease){addon->name, addon->path, addon->release.namespace});
        push(a, state->addons.installed, addon_summary(a, addon, (SecretVersions){0}));
    }
}

bool cluster_survey(Arena *a, const ClusterEnv *env, const Grammar *grammar, const Adoption *adoption,
                    const char **definition, Ledger **ledger, Error *error)
{
    Spec provisional = {.name = adoption->name, .flavor = adoption->driver->flavor->name};
    Survey survey = {.arena = a,
                     .env = *env,
                     .adoption = adoption,
                     .site = site_observe(a, env->proxmox, env->site),
                     .error = error,
                     .ledger = ledger_new(a, adoption->name, env->site->name)};
    survey.env.spec = &provisional;
    survey.ledger->state.flavor = jpack(a, "{}");
    if (survey.site.trouble)
        return fail(error, ERROR_FAILED, "%s", survey.site.trouble);
    Address address;
    if (!(survey.ledger->secrets =
              adoption->driver->recover_secrets(a, env->tools, adoption->request->access, &address, error)))
        return false;
    Kube *kube =
        kube_open(a, &survey.env, survey.ledger,
                  str_split(a, str_format(a, "https://%s:6443", address_format(a, address)), " "), HOUR, error);
    if (!kube || !kube_list_nodes(a, kube, &survey.kube_nodes, error))
        return false;

    survey.definition =
        jpack(a, "{ss ss s{ss} s{ss} s{} s{} s{}}", "name", adoption->name, "site", env->site->name, "os", "flavor",
              adoption->driver->flavor->name, "kubernetes", "cni", "system", "network", "pools", "nodes");
    if (!adopt_machines(&survey))
        return false;
    Strings other_releases = {0};
    if (!addons_take_over(a, kube, adoption->request->releases, survey.definition, &other_releases, error))
        return false;
    if (adoption->driver->gather_adopted)
        adoption->driver->gather_adopted(a, survey.ledger, survey.definition);
    keep_exported_machine_keys(&survey, grammar);
    gather_in_pools(&survey);
    complete_network(&survey);
    drop_inexpressible(&survey, grammar);
    keep_exported_rules(&survey);
    *definition = str_format(
        a, "# Written from the running cluster.%s\n%s%s%s",
        jget(survey.definition, "network.nodeRange") ? "" : " To add nodes, set network.nodeRange.",
        survey.guessed.count
            ? str_format(a, "# Guessed, so check before you add nodes: %s.\n", strings_join(a, survey.guessed, ", "))
            : "",
        other_releases.count
            ? str_format(a, "# These helm releases were not taken over: %s.\n", strings_join(a, other_releases, ", "))
            : "",
        yaml_dump(a, survey.definition));
    Problems problems;
    const Spec *spec = cluster_parse(a, grammar, *definition, &problems);
    each(problem, problems.list)
        if (problem->severity == SEVERITY_ERROR)
            return fail(error, ERROR_INVALID, "This cluster cannot be described: %s: %s", problem->path,
                        problem->message);
    survey.ledger->state.bootstrapped = true;
    set_baselines(&survey, spec);
    *ledger = survey.ledger;
    return true;
}
