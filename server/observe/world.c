/* Reads the VMs, the nodes and etcd, as every plan and every status needs them. */
#include "internal.h"

enum { THREADS = 8 };

static void observe_kubernetes(Observer *observer)
{
    Arena *a = observer->arena;
    const Inputs *inputs = observer->inputs;
    AUTO_ERROR error = {0};
    if (!inputs->spec->kubernetes)
        return;
    if (!inputs->ledger->state.founder && !inputs->ledger->state.bootstrapped) {
        observer->world->kube_trouble = "the cluster has not been started yet";
        return;
    }
    Kube *kube = kube_connect(a, observer->env, inputs->ledger, &error);
    if (!kube || !kube_list_nodes(a, kube, &observer->kube_nodes, &error)) {
        observer->world->kube_trouble = str_copy(a, error.message);
        return;
    }
    Addons in_force = inputs->previous && inputs->previous != inputs->spec
                          ? addons_wanted(a, inputs->site, inputs->previous)
                          : observer->addons;
    observer->world->addons = addons_observe(a, kube, observer->addons, in_force, inputs->ledger);
    if (inputs->for_status)
        addons_inspect(a, kube, observer->addons, inputs->ledger, &observer->world->addons);
    if (inputs->for_status || inputs->operation == OPERATION_REBALANCE)
        observer->world->tenants_seen = observe_tenants(a, kube, inputs->spec, observer->world, &error);
}

static bool would_grow(const Observer *observer, const NodeRecord *record, const Vm *vm)
{
    const NodeSpec *node = spec_node(observer->inputs->spec, record->name);
    if (!node || !record->joined || vm->presence != FACT_PRESENT)
        return false;
    Adjustments adjustments = machine_compare(observer->arena, observer->inputs->spec, node, record, vm, NULL);
    each(adjustment, adjustments)
        if (adjustment->kind == ADJUST_RESIZE)
            return true;
    return false;
}

static void observe_machine(void *context, size_t index)
{
    Observer *observer = context;
    const SiteFacts *site = &observer->world->site;
    if (index == 0) {
        observe_kubernetes(observer);
        return;
    }
    const NodeRecord *record = &observer->inputs->ledger->nodes.items[index - 1];
    Vm *vm = &observer->world->nodes.items[index - 1].vm;
    if (site->trouble)
        *vm = (Vm){.presence = FACT_UNKNOWN, .reason = "the site cannot be seen"};
    else if (!site_allows(site, "/vms", "VM.Audit"))
        *vm = (Vm){.presence = FACT_UNKNOWN, .reason = "the token lacks VM.Audit on /vms"};
    else
        *vm = locate_unless_lost(observer, record);
    AUTO_ERROR unmeasured = {0};
    if (would_grow(observer, record, vm))
        machine_measure_disks(observer->arena, observer->env->proxmox, vm, &unmeasured);
    if (vm->presence == FACT_PRESENT && !vm->creating &&
        (record->firewalled || observer->inputs->spec->firewall.enabled))
        observer->world->nodes.items[index - 1].firewall = firewall_read(observer->arena, observer->env->proxmox, vm);
}

static bool may_be_running(const NodeRecord *record, const NodeFacts *facts)
{
    return record->settings && !facts->vm.paused && (facts->vm.presence == FACT_UNKNOWN || is_running(facts));
}

static bool probe(Observer *observer, const NodeRecord *record, NodeFacts *facts)
{
    AUTO_ERROR error = {0};
    const char *remarks;
    Guest guest = {.env = observer->env, .ledger = observer->inputs->ledger, .record = record};
    if (observer->driver->probe(observer->arena, guest, &remarks, &error))
        return true;
    facts->silence =
        str_format(observer->arena, "%s%s%s", error.message, error.hint ? " " : "", str_or(error.hint, ""));
    return false;
}

static void observe_volumes(Arena *a, const ClusterEnv *env, const Inputs *inputs, const NodeRecord *record,
                            NodeFacts *facts)
{
    AUTO_ERROR error = {0};
    const Spec *spec = spec_node(inputs->spec, record->name) || !inputs->previous ? inputs->spec : inputs->previous;
    const FlavorDriver *driver = driver_find(spec->flavor);
    Guest guest = {.env = env, .ledger = inputs->ledger, .record = record};
    facts->volumes = wanted_volumes(a, spec, inputs->ledger, record, spec_node(spec, record->name));
    facts->volumes_seen =
        facts->volumes.count && facts->answers && driver->inspect_volumes(a, guest, facts->volumes, &error);
    if (inputs->operation == OPERATION_RESTORE && record->controlplane && facts->answers && driver->wiped_data)
        facts->wiped_data_seen = driver->wiped_data(a, guest, &facts->wiped_data, &error);
}

/* A host that is only cut off still runs its guests, and those must not be replaced without a drain. */
static void doubt_loss(Observer *observer, const NodeRecord *record, NodeFacts *facts)
{
    NodeFacts unheeded = {0};
    const char *host = facts->vm.lost_host;
    facts->outlives_host =
        host && record->settings && (kube_node_is_ready(facts->kube) || probe(observer, record, &unheeded));
    if (facts->outlives_host)
        facts->vm = (Vm){.presence = FACT_UNKNOWN,
                         .host = host,
                         .reason = str_format(observer->arena,
                                              "%s was declared lost, but the node still answers or is Ready; once that "
                                              "host is off, this ends within a minute",
                                              host)};
}

static void observe_guest(void *context, size_t index)
{
    Observer *observer = context;
    const Ledger *ledger = observer->inputs->ledger;
    const NodeRecord *record = &ledger->nodes.items[index];
    NodeFacts *facts = &observer->world->nodes.items[index];
    if (ledger_find(ledger, record->name) == record)
        facts->kube = by_key(observer->kube_nodes, record->hostname);
    doubt_loss(observer, record, facts);
    facts->answers =
        may_be_running(record, facts) && (kube_node_is_ready(facts->kube) || probe(observer, record, facts));
    observe_volumes(observer->arena, observer->env, observer->inputs, record, facts);
}

static void observe_etcd(Observer *observer)
{
    const Ledger *ledger = observer->inputs->ledger;
    World *world = observer->world;
    NodeRecords answering = {0};
    each(record, ledger->nodes)
        if (facts_of(world, record)->answers && (ledger->state.founder || ledger->state.bootstrapped))
            push(observer->arena, answering, *record);
    EtcdView view = etcd_survey(observer->arena, observer->env, ledger, answering);
    world->etcd = view.members;
    for (size_t i = 0; i < ledger->nodes.count; i++) {
        const NodeRecord *record = &ledger->nodes.items[i];
        bool oldest = ledger_find(ledger, record->name) == record;
        world->nodes.items[i].in_etcd = oldest && etcd_member(view.members, record->hostname);
        world->nodes.items[i].etcd_healthy = oldest && strings_have(view.healthy, record->hostname);
        /* Its member may be well, and only Slipway's way to it shut. */
        if (record->controlplane && world->nodes.items[i].answers && view.members.count &&
            !world->nodes.items[i].etcd_healthy)
            probe(observer, record, &world->nodes.items[i]);
    }
}

static void observe_ha_rules(Observer *observer)
{
    bool matter = false;
    each(facts, observer->world->nodes)
        matter = matter || facts->vm.ha_state;
    if (matter)
        site_observe_ha_rules(observer->arena, observer->env->proxmox, &observer->world->site);
}

World *cluster_observe(Arena *a, const ClusterEnv *env, const Inputs *inputs, const Problems *known)
{
    const Ledger *ledger = inputs->ledger;
    World *world = NEW(a, World);
    *world = (World){
        .site = site_observe(a, env->proxmox, inputs->site), .flavor_state = jpack(a, "{}"), .findings = {.arena = a}};
    if (inputs->operation != OPERATION_RECREATE)
        jmerge(world->flavor_state, ledger->state.flavor);
    each(record, ledger->nodes)
        push(a, world->nodes, (NodeFacts){.uuid = record->uuid});

    Observer observer = {.arena = a,
                         .env = env,
                         .inputs = inputs,
                         .world = world,
                         .driver = driver_find(inputs->spec->flavor),
                         .addons = addons_wanted(a, inputs->site, inputs->spec)};
    observe_lost_hosts(&observer);
    parallel_for(ledger->nodes.count + 1, THREADS, observe_machine, &observer);
    parallel_for(ledger->nodes.count, THREADS, observe_guest, &observer);
    observe_ha_rules(&observer);
    observe_etcd(&observer);
    observe_strays(&observer);
    observe_residents(a, env, inputs, world);
    AUTO_ERROR error = {0};
    if (traits_of(inputs->operation)->dismantles)
        snapshots_list(a, env->store, ledger->cluster, &world->snapshots, &error);
    if (inputs->snapshot && !snapshot_check(a, env, ledger, inputs->snapshot, &error))
        problem_error(&world->findings, "snapshots", "Choose another one. Nothing was touched.", "%s", error.message);
    if (traits_of(inputs->operation)->builds)
        observe_for_changes(&observer, known);
    if (traits_of(inputs->operation)->migrates && !world->site.trouble)
        observe_for_migrations(&observer);
    return world;
}
