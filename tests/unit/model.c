#include "model.h"

Model model_new(Arena *a, const Grammar *grammar, uint64_t seed)
{
    return (Model){.arena = a, .grammar = grammar, .ledger = ledger_new(a, "home", "lab"), .seed = seed};
}

static Machine *machine_of(const Model *model, const char *uuid)
{
    each(machine, model->machines)
        if (str_eq(machine->uuid, uuid))
            return machine;
    return NULL;
}

Machine *model_machine(const Model *model, const char *name)
{
    return machine_of(model, ledger_find(model->ledger, name)->uuid);
}

size_t model_count(const Model *model, bool etcd_only, bool running_only)
{
    size_t count = 0;
    each(machine, model->machines)
        count += (etcd_only ? machine->in_etcd : machine->vm.presence == FACT_PRESENT) &&
                 (!running_only || (machine->vm.running && !machine->trouble));
    return count;
}

/* As the lab has them: a GPU on pve2 and pve3, and a stick on pve1. */
static void add_mapping(const Model *model, SiteFacts *site, DeviceKind kind, const char *name, const char *hosts)
{
    Arena *a = model->arena;
    Mapping mapping = {name, .kind = kind};
    Strings names = str_split(a, hosts, " ");
    each(host, names) {
        MappedDevices mapped = {*host, str_split(a, "0000:00:02.0", " "), .id = "8086:4680"};
        each(machine, model->machines) {
            Devices devices = machine_devices(a, machine->vm.config);
            each(device, devices)
                if (str_eq(device->mapping, name) && str_eq(machine->vm.host, *host))
                    push(a, mapped.holders, (DeviceHolder){machine->vm.vmid, .name = machine->hostname});
        }
        push(a, mapping.hosts, mapped);
    }
    push(a, site->mappings, mapping);
}

static SiteFacts site_of(const Model *model)
{
    Arena *a = model->arena;
    PathPrivileges granted = {.path = "/"};
    each_json(step, site_setup_commands(a)) {
        Strings words = str_split(a, jstr(step, "command"), " ,");
        each(word, words)
            push(a, granted.privileges, (Pair){*word, "1"});
    }
    SiteFacts site = {
        .version = "9.2.1", .quorate = true, .drained = model->drained_hosts, .ha_rules = model->ha_rules};
    each(machine, model->machines)
        if (machine->vm.presence == FACT_PRESENT)
            push(a, site.guests, (ListedGuest){machine->vm.vmid, "qemu", machine->vm.host, .name = machine->hostname});
    push(a, granted.privileges, (Pair){"Mapping.Use", "1"});
    push(a, site.permissions, granted);
    add_mapping(model, &site, DEVICE_PCI, "gpu", "pve2 pve3");
    add_mapping(model, &site, DEVICE_USB, "zigbee", "pve1");
    for (int number = 1; number <= 3; number++) {
        HostFacts host = {.name = str_format(a, "pve%d", number), .cores = 64, .memory = 512 * GIB};
        push(a, host.bridges, (HostInterface){.name = "vmbr0"});
        push(a, host.storages,
             (StorageFacts){"local-lvm", str_split(a, "images", " "), false, true, 9999 * GIB, 9999 * GIB,
                            .type = "lvmthin"});
        push(a, host.storages,
             (StorageFacts){"ceph", str_split(a, "images", " "), true, true, 9999 * GIB, 9999 * GIB, .type = "rbd"});
        push(a, host.storages,
             (StorageFacts){"slipway", str_split(a, "iso import", " "), false, true, GIB, GIB, .type = "dir"});
        push(a, site.hosts, host);
    }
    for (int vmid = 100; vmid < 160; vmid++) {
        bool taken = false;
        each(record, model->ledger->nodes)
            taken = taken || record->vmid == vmid;
        if (!taken)
            push(a, site.free_vmids, vmid);
    }
    return site;
}

static void report_node(Arena *a, const Machine *machine, bool works)
{
    KubeNode *kube = machine->kube;
    kube->name = machine->hostname;
    kube->os_image = str_format(a, "Talos (v%s)", machine->os);
    pairs_set(a, &kube->labels, ZONE_LABEL, machine->zone);
    pairs_set(a, &kube->labels, "kubernetes.io/hostname", machine->hostname);
    kube->allocatable = properties_parse(a, "cpu=1950m,memory=4Gi,pods=110", "");
    put_keyed(a, kube->conditions, {"Ready", .status = works ? "True" : "Unknown"});
    kube->taints = (Taints){0};
    if (machine->controlplane)
        push(a, kube->taints, (Taint){.key = "node-role.kubernetes.io/control-plane", .effect = "NoSchedule"});
}

void model_observe(Model *model, const Spec *spec, Inputs *inputs, World *world)
{
    Arena *a = model->arena;
    *world = (World){.site = site_of(model), .flavor_state = jpack(a, "{}")};
    each(record, model->ledger->nodes) {
        const Machine *machine = machine_of(model, record->uuid);
        if (!machine)
            continue;
        bool works = machine->vm.running && !machine->trouble;
        if (machine->kube)
            report_node(a, machine, works);
        push(a, world->nodes,
             (NodeFacts){.uuid = record->uuid,
                         .vm = machine->vm,
                         .kube = machine->kube,
                         .answers = works,
                         .in_etcd = machine->in_etcd,
                         .etcd_healthy = machine->in_etcd && works});
        if (machine->in_etcd)
            push(a, world->etcd, (EtcdMember){"id", machine->hostname, false});
    }
    inputs->site = site_from_json(a, jpack(a, "{ss}", "name", "lab"));
    inputs->spec = spec;
    inputs->previous = model->spec;
    inputs->ledger = model->ledger;
    inputs->appliance = MODEL_APPLIANCE;
    inputs->seed = key_derive(&inputs->seed, str_format(a, "%u", draw(&model->seed, UINT32_MAX)));
    if (model->amend)
        model->amend(a, inputs, world);
}

Plan model_plan_request(Model *model, const char *definition, PlanRequest request, const Spec **spec)
{
    Arena *a = model->arena;
    Plan plan = {.arena = a};
    World world;
    Inputs inputs = {request.operation, request.uuids ? *request.uuids : (Strings){0}, .scheduled = request.scheduled,
                     .steering = request.steering, .named_pods = request.named_pods};
    *spec = cluster_parse_tuned(a, model->grammar, definition, cluster_tuning(a, model->ledger, request.steering),
                                &plan.problems);
    model_observe(model, *spec, &inputs, &world);
    cluster_plan(&plan, &inputs, &world);
    return plan;
}

Plan model_plan(Model *model, const char *definition, const Spec **spec)
{
    return model_plan_request(model, definition, (PlanRequest){0}, spec);
}

Plan model_plan_host(Model *model, Operation operation, const char *host)
{
    Arena *a = model->arena;
    Plan plan = {a, .problems.arena = a};
    World world;
    ClusterPart part = {{.operation = operation}, .world = &world};
    model_observe(model, model->spec, &part.inputs, &world);
    host_plan(&plan, &(HostInputs){operation, part.inputs.site, &world.site, host, {&part, 1, 1}});
    if (problems_block(&plan.problems))
        return plan;
    drop_keyed(a, model->drained_hosts, host);
    if (operation == OPERATION_HOST_DRAIN)
        push(a, model->drained_hosts, host);
    model_apply(model, &plan, model->spec, SIZE_MAX);
    return plan;
}

/* As Proxmox stores it: a new disk gets a volume and a size. */
static void write_settings(Arena *a, Vm *vm, Pairs parameters)
{
    each(parameter, parameters) {
        const char *key = parameter->key, *text = parameter->value;
        if (str_matches(text, "^(local-lvm|ceph):[0-9]")) {
            int storage = (int)strcspn(text, ":");
            long size = strtol(text + storage + 1, NULL, 10);
            text = str_format(a, "%.*s:vm-%d-%s%s,size=%ldG", storage, text, vm->vmid, key, strchr(text, ','),
                              size ? size : 4);
        }
        pairs_set(a, &vm->config, str_eq(key, "delete") ? text : key, str_eq(key, "delete") ? NULL : text);
    }
    vm->current = vm->config;
}

/* The step makes one, and then compares again. */
static const Adjustment *next_adjustment(Model *model, const NodeSpec *node, const NodeRecord *record, const Vm *vm,
                                         Strings fields)
{
    Adjustments adjustments = machine_compare(model->arena, model->spec, node, record, vm, NULL);
    each(adjustment, adjustments)
        if (adjustment_is_among(model->arena, adjustment, fields))
            return adjustment;
    return NULL;
}

static void configure(Model *model, Machine *machine, const NodeRecord *record, Strings fields)
{
    Arena *a = model->arena;
    const NodeSpec *node = machine_settle_storage(a, spec_node(model->spec, record->name), record, &machine->vm);
    for (const Adjustment *adjustment; (adjustment = next_adjustment(model, node, record, &machine->vm, fields));) {
        assert_int_equal(adjustment->field.effect, EFFECT_LIVE);
        if (adjustment->kind != ADJUST_RESIZE) {
            write_settings(a, &machine->vm, adjustment->parameters);
            continue;
        }
        const char *slot = pairs_get(adjustment->parameters, "disk");
        Pairs drive = properties_parse(a, pairs_get(machine->vm.config, slot), "file");
        pairs_set(a, &drive, "size", pairs_get(adjustment->parameters, "size"));
        pairs_set(a, &machine->vm.config, slot, properties_format(a, drive, "file"));
        machine->vm.current = machine->vm.config;
    }
}

static void write_mark(Model *model, Vm *vm, const NodeRecord *record)
{
    Arena *a = model->arena;
    const char *mark = machine_mark(a, MODEL_APPLIANCE, model->spec, record);
    pairs_set(a, &vm->config, "description", notes_with_mark(a, pairs_get(vm->config, "description"), mark));
    vm->current = vm->config;
}

static void run_machine_step(Model *model, const PlannedStep *step, NodeRecord *record, Machine *machine)
{
    Arena *a = model->arena;
    StepKind kind = step->kind;
    if (kind == STEP_NODE_SHUTDOWN || kind == STEP_NODE_UPGRADE || kind == STEP_NODE_ROLL_BACK)
        assert_true(!machine->in_etcd || machine->last_step == STEP_ETCD_SPARE);
    machine->last_step = kind;
    if (kind == STEP_MACHINE_CONFIGURE) {
        configure(model, machine, record, step->args.fields);
    } else if (kind == STEP_NODE_MARK) {
        write_mark(model, &machine->vm, record);
    } else if (kind == STEP_MACHINE_START) {
        assert_non_null(record->settings);
        machine->vm.running = true;
    } else if (kind == STEP_MACHINE_MIGRATE) {
        assert_true(!machine->vm.running || !machine_devices(a, machine->vm.current).count);
        machine->vm.host = step->args.host;
    } else if (kind == STEP_NODE_SHUTDOWN || kind == STEP_MACHINE_STOP || kind == STEP_MACHINE_DELETE) {
        assert_true(!machine->vm.running || !machine->kube || machine->drained);
        record->leaving = record->leaving || step->args.for_good;
        machine->vm.running = false;
        machine->trouble = machine->trouble == MACHINE_HUNG ? MACHINE_WELL : machine->trouble;
        if (kind == STEP_MACHINE_DELETE) {
            assert_false(machine->in_etcd);
            machine->vm = (Vm){.presence = FACT_ABSENT};
        }
    } else if (kind == STEP_NODE_DRAIN || kind == STEP_NODE_UNCORDON) {
        machine->drained = kind == STEP_NODE_DRAIN;
        if (machine->kube) {
            pairs_set(a, &machine->kube->annotations, CORDON_MARK, "true");
            machine->kube->unschedulable = machine->drained;
        }
    } else if (kind == STEP_ETCD_LEAVE) {
        machine->in_etcd = false;
        record->leaving = machine->left_etcd = true;
    } else if (kind == STEP_NODE_LABEL || kind == STEP_NODE_UNREGISTER) {
        machine->kube = kind == STEP_NODE_UNREGISTER ? NULL : machine->kube ? machine->kube : NEW(a, KubeNode);
        if (machine->kube && spec_node(model->spec, record->name))
            machine->kube->labels = spec_node(model->spec, record->name)->labels;
    } else if (kind == STEP_MACHINE_HA) {
        machine->vm.ha_state = step->args.ha.managed ? "started" : NULL;
    } else if (kind == STEP_NODE_RETURNED) {
        record->home_host = str_eq(record->home_host, step->args.host) ? NULL : record->home_host;
        record->parked_on = str_eq(record->parked_on, step->args.host) ? NULL : record->parked_on;
    }
    if ((kind == STEP_NODE_LABEL || kind == STEP_NODE_ZONE) && step->args.host && machine->kube)
        machine->zone = step->args.host;
}

/* The rules of version skew hold after every step that gives a node its settings. */
static void take_settings(Model *model, const PlannedStep *step, NodeRecord *record, Machine *machine)
{
    Arena *a = model->arena;
    const Spec *spec = spec_at(a, model->spec, step->args.versions);
    json_t *wanted = node_settings(a, spec, model->ledger, spec_node(spec, record->name),
                                   model->ledger->state.secret_versions),
           *value;
    bool seeds = step->kind == STEP_NODE_SEED, upgrades = step->kind == STEP_NODE_UPGRADE;
    const char *key;
    record->settings = seeds ? wanted : jclone(a, record->settings);
    json_object_foreach(wanted, key, value)
        if (!seeds && upgrades == (str_eq(key, SETTING_OS) || str_eq(key, SETTING_EXTENSIONS)))
            json_object_set(record->settings, key, value);
    if (upgrades)
        assert_true(machine->drained && version_minor(spec->os_version) - version_minor(machine->os) <= 1);
    /* A seed that is stored before its VM exists has no machine yet. */
    bool stored = step->args.host;
    if ((seeds || upgrades) && !stored)
        machine->os = spec->os_version;
    if (upgrades && str_eq(machine->os, model->bad_os))
        machine->trouble = MACHINE_BROKEN;
    int kubelet = version_minor(json_string_value(json_object_get(record->settings, SETTING_KUBELET)));
    assert_true(flavor_find("talos")->supports(stored ? spec->os_version : machine->os, kubelet));
    each(other, model->ledger->nodes) {
        const json_t *server = json_object_get(other->settings, SETTING_CONTROL_PLANE);
        const Machine *host = machine_of(model, other->uuid);
        if (server && host && host->in_etcd)
            assert_in_range(version_minor(json_string_value(server)) - kubelet, 0, 1);
    }
}

static void set_ha_rule(Model *model, Strings apart)
{
    Arena *a = model->arena;
    Strings members = {0};
    each(uuid, apart) {
        assert_non_null(machine_of(model, *uuid)->vm.ha_state);
        push(a, members, ha_resource_id(a, machine_of(model, *uuid)->vm.vmid));
    }
    model->ha_rules = (HaRules){0};
    if (members.count)
        push(a, model->ha_rules,
             (HaRule){ha_rule_name(a, "home"), strings_join(a, members, ","), .affinity = "negative"});
}

static void run_step(Model *model, const PlannedStep *step)
{
    Arena *a = model->arena;
    Ledger *ledger = model->ledger;
    StepKind kind = step->kind;
    NodeRecord *record = ledger_find_uuid(ledger, step->args.uuid);
    if (kind == STEP_ADDON_AWAIT)
        put_keyed(a, ledger->state.addons.installed, step->args.addon.summary);
    if (kind == STEP_MACHINE_HA_RULE)
        set_ha_rule(model, step->args.ha.apart);
    if (kind == STEP_CLUSTER_VERIFIED)
        ledger->state.unverified = false;
    if (!record)
        return;
    Machine *machine = machine_of(model, record->uuid);
    const NodeSpec *node =
        machine_settle_storage(a, spec_node(model->spec, record->name), record, machine ? &machine->vm : &(Vm){0});
    if (kind == STEP_MACHINE_CREATE) {
        each(other, model->machines)
            assert_true(other->vm.presence == FACT_ABSENT || other->vm.vmid != record->vmid);
        Vm vm = {.presence = FACT_PRESENT, .vmid = record->vmid, .host = step->args.host};
        write_settings(a, &vm, machine_create_parameters(a, model->spec, node, record, "image", false));
        write_mark(model, &vm, record);
        if (machine)
            machine->uuid = "gone";
        push(a, model->machines,
             (Machine){.os = json_string_value(json_object_get(record->settings, SETTING_OS)),
                       .uuid = record->uuid,
                       .hostname = record->hostname,
                       .vm = vm,
                       .controlplane = record->controlplane});
        record->created = true;
    } else if (kind == STEP_NODE_SEED || kind == STEP_NODE_CONFIGURE || kind == STEP_NODE_UPGRADE ||
               kind == STEP_NODE_KUBERNETES) {
        take_settings(model, step, record, machine);
    } else if (kind == STEP_ETCD_BOOTSTRAP) {
        assert_int_equal(model_count(model, true, false), 0);
        ledger->state.bootstrapped = true;
    } else if (kind == STEP_NODE_RECORD) {
        record->host_key = record->joined ? node->host : record->host_key;
        record->joined = true;
        record->owned = machine_owned_after(a, node, record);
        record->macs.count = node->nics.count;
    } else if (kind == STEP_NODE_RELEASE) {
        memmove(record, record + 1, (size_t)(ledger->nodes.items + --ledger->nodes.count - record) * sizeof *record);
    } else if (machine) {
        run_machine_step(model, step, record, machine);
    }
}

static bool has_quorum(const Model *model)
{
    return model_count(model, true, true) * 2 > model_count(model, true, false);
}

bool model_apply(Model *model, const Plan *plan, const Spec *spec, size_t limit)
{
    Arena *a = model->arena;
    model->ledger = plan->ledger;
    model->spec = spec;
    bool *done = arena_alloc(a, plan->steps.count + 1);
    for (size_t count = 0; count < plan->steps.count && count < limit; count++) {
        StepId chosen = 0;
        for (StepId id = 1, ready = 0; id <= plan->steps.count; id++) {
            bool may_run = !done[id];
            each(earlier, plan_step(plan, id)->after)
                may_run = may_run && done[*earlier];
            if (may_run && draw(&model->seed, (unsigned)++ready) == 0)
                chosen = id;
        }
        bool had_quorum = has_quorum(model);
        size_t members = model_count(model, true, false);
        const PlannedStep *step = plan_step(plan, chosen);
        const Machine *awaited = step->kind == STEP_NODE_READY ? machine_of(model, step->args.uuid) : NULL;
        if (awaited && awaited->trouble)
            return false;
        run_step(model, step);
        done[chosen] = true;
        /* A lone member's restart is the one downtime that a plan may announce. */
        if (had_quorum && !has_quorum(model) &&
            !(members == 1 && step->kind == STEP_NODE_SHUTDOWN && !step->args.for_good))
            fail_msg("%s of %s cost etcd its quorum", step_kind_name(step->kind), step->node);
        each(machine, model->machines)
            if (machine->controlplane && machine->vm.running && !machine->left_etcd &&
                model->ledger->state.bootstrapped)
                machine->in_etcd = true;
    }
    return true;
}

const char *model_change(Model *model, const char *changes)
{
    Arena *a = model->arena;
    const Spec *spec;
    Plan plan = model_plan(model, definition_with(a, changes), &spec);
    if (problems_block(&plan.problems))
        return errors_of(a, &plan.problems);
    model_apply(model, &plan, spec, SIZE_MAX);
    Plan again = model_plan(model, definition_with(a, changes), &spec);
    assert_string_equal(strings_join(a, changes_as_lines(a, again.changes), "; "), "");
    return strings_join(a, changes_as_lines(a, plan.changes), "; ");
}

Model model_built(Arena *a, const char *changes)
{
    Model model = model_new(a, cluster_grammar(a), 1);
    assert_has(model_change(&model, changes), "cp-1 create");
    return model;
}
