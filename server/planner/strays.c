/* VMs that Slipway made and has no record of, as after an old backup was restored. They keep their names and addresses,
   and an apply that has them takes them back. None is ever deleted as a stray. */
#include "internal.h"

Claims claims_with_strays(Arena *a, Claims claims, Strays strays, const char *own)
{
    claims.capacity = 0;
    each(stray, strays) {
        if (stray->kind != STRAY_LOST && stray->kind != STRAY_FOREIGN)
            continue;
        const char *holder = str_format(a, "%s, whose VM %d (%s) Slipway has no record of", stray->mark.cluster,
                                        stray->vm.vmid, stray->name);
        push(a, claims, (Claim){CLAIM_ADDRESS, {stray->mark.address, stray->mark.address}, holder, NULL});
        each(range, stray->mark.shared)
            if (!str_eq(stray->mark.cluster, own))
                push(a, claims, (Claim){CLAIM_ADDRESS, *range, holder, NULL});
    }
    return claims;
}

static NodeRecord record_of(Arena *a, const Inputs *inputs, const NodeSpec *node, const Stray *stray)
{
    const Vm *vm = &stray->vm;
    NodeRecord record = {.name = node->name,
                         .hostname = stray->kube ? stray->kube->name : node->hostname,
                         .keeps_hostname = stray->kube && !str_eq(stray->kube->name, node->hostname),
                         .pool = node->pool,
                         .controlplane = stray->kube ? kube_node_is_control_plane(stray->kube) : node->controlplane,
                         .uuid = stray->mark.uuid,
                         .vmid = vm->vmid,
                         .address = stray->mark.address,
                         .host_key = node->host,
                         .seed_host = machine_has_seed(vm) ? vm->host : NULL,
                         .created = true,
                         .joined = stray->kube || !machine_has_seed(vm),
                         .owned = machine_owned(a, node)};
    VmNics nics = machine_nics(a, vm->current);
    for (size_t i = 0; i < nics.count && i < node->nics.count; i++)
        push(a, record.macs, nics.items[i].mac);
    fill_macs(a, inputs, node, &record);
    record.settings = assumed_settings(a, inputs, node, stray->kube);
    return record;
}

/* A second VM for the same node leaves it open which is the real one. */
static bool is_only_one(Strays strays, const Stray *stray)
{
    each(other, strays)
        if (other != stray && other->kind == STRAY_LOST && other->of_this_cluster &&
            str_eq(other->mark.node, stray->mark.node))
            return false;
    return true;
}

bool take_back_strays(Arena *a, Inputs *inputs, const World *world)
{
    if (inputs->operation != OPERATION_APPLY || !inputs->previous)
        return false;
    Ledger *ledger = NEW(a, Ledger);
    *ledger = *inputs->ledger;
    each(stray, world->strays) {
        const NodeSpec *node =
            stray->kind == STRAY_LOST && stray->of_this_cluster ? spec_node(inputs->spec, stray->mark.node) : NULL;
        bool vacant = node && is_only_one(world->strays, stray);
        each(record, inputs->ledger->nodes)
            vacant =
                vacant && (!str_eq(record->name, node->name) || facts_of(world, record)->vm.presence == FACT_ABSENT);
        if (!vacant)
            continue;
        put_keyed(a, ledger->nodes, record_of(a, inputs, node, stray));
        push(a, inputs->taken_back, stray->mark.uuid);
    }
    if (inputs->taken_back.count)
        inputs->ledger = ledger;
    return inputs->taken_back.count;
}

bool is_taken_back(const Planner *planner, const NodeAction *action)
{
    return action->record && strings_have(planner->inputs->taken_back, action->record->uuid);
}

static void check_taken_back(Planner *planner, const NodeAction *action)
{
    const char *path = str_format(planner->arena, "nodes.%s", action->record->name);
    if (action->kind == NODE_REPLACE)
        problem_error(planner->problems, path, "Define it as it is, apply that to take it back, and then change it.",
                      "VM %d is %s, which Slipway has no record of, and this plan would replace it: %s",
                      action->record->vmid, action->record->name,
                      action->identity.count
                          ? str_format(planner->arena, "its %s differs.", action->identity.items[0].path)
                          : action->why);
    else if (action->record->joined && is_running(action->facts) && !action->facts->answers)
        problem_error(
            planner->problems, path,
            "If the cluster was recreated after the backup, its keys are other ones: forget it, and adopt it.",
            "VM %d is %s, but cannot be taken back, because it does not answer to this cluster's keys.",
            action->record->vmid, action->record->name);
}

static const NodeAction *namesake_of(const Planner *planner, const Stray *stray)
{
    each(action, planner->actions)
        if (action->node && needs_new_machine(action) && traits_of(planner->inputs->operation)->applies &&
            (str_eq(stray->name, action->node->vm_name) || str_eq(stray->name, action->node->hostname) ||
             (stray->of_this_cluster && str_eq(stray->mark.node, action->node->name))))
            return action;
    return NULL;
}

static const char *advice_on(Arena *a, const Inputs *inputs, const Stray *stray)
{
    const char *cluster = inputs->spec->name;
    if (stray->kind == STRAY_NODE)
        return "Slipway leaves it alone. If it is gone for good, remove it with `kubectl delete node`.";
    if (stray->kind == STRAY_LOST && stray->of_this_cluster && inputs->previous)
        return str_format(a, "To take it back, apply a definition that has the node %s. Or delete the VM in Proxmox.",
                          stray->mark.node);
    if (stray->kind == STRAY_COPY || inputs->previous)
        return "Slipway leaves it alone. Remove its tag `slipway` in Proxmox to hear no more of it.";
    return str_format(a,
                      "Choose another name, or delete its VMs in Proxmox. If it runs Kubernetes, `slipway adopt %s "
                      "--site %s --tag %s` takes it over, with its --export, --talosconfig or --ssh-key.",
                      cluster, inputs->spec->site, cluster);
}

static const char *account_of(Arena *a, const Stray *stray)
{
    static const char *const accounts[] = {[STRAY_LOST] = "was made as a node of %s, but Slipway has no record of it",
                                           [STRAY_COPY] = "is a copy of a node of %s",
                                           [STRAY_FOREIGN] = "is a node of another Slipway appliance's cluster %s",
                                           [STRAY_UNMARKED] = "has Slipway's tags, but Slipway has no record of it"};
    return stray->kind == STRAY_NODE
               ? str_format(a, "Kubernetes has the node %s, which Slipway has no record of", stray->name)
               : str_format(a, "VM %d (%s) on %s %s", stray->vm.vmid, stray->name, stray->vm.host,
                            str_replace(a, accounts[stray->kind], "%s", str_or(stray->mark.cluster, "")));
}

static bool hands_out_addresses(const Planner *planner)
{
    each(action, planner->actions)
        if (action->kind == NODE_CREATE)
            return true;
    return false;
}

void check_strays(Planner *planner)
{
    Arena *a = planner->arena;
    const Inputs *inputs = planner->inputs;
    each(action, planner->actions)
        if (is_taken_back(planner, action))
            check_taken_back(planner, action);
    each(stray, planner->world->strays) {
        /* Kubernetes lets a node register again, and a copy must not stand in the way of a repair. */
        bool reserves = stray->kind != STRAY_COPY && stray->kind != STRAY_NODE;
        const NodeAction *namesake = reserves ? namesake_of(planner, stray) : NULL;
        bool same_cluster = reserves && stray->of_this_cluster && stray->mark.uuid && !inputs->previous &&
                            inputs->operation == OPERATION_APPLY;
        if (namesake)
            problem_error(planner->problems, str_format(a, "pools.%s", namesake->node->pool),
                          inputs->previous ? "Delete that VM in Proxmox, or rename it and remove its tag `slipway`."
                                           : advice_on(a, inputs, stray),
                          "%s. A second %s is not made.", account_of(a, stray), namesake->node->vm_name);
        else if (same_cluster)
            problem_error(planner->problems, "name", advice_on(a, inputs, stray), "%s.", account_of(a, stray));
        else if (stray->of_this_cluster)
            problem_warning(
                planner->problems, "pools", advice_on(a, inputs, stray), "%s.%s", account_of(a, stray),
                traits_of(inputs->operation)->dismantles && stray->kind != STRAY_NODE ? " It is not deleted." : "");
        /* One that runs answers at its address, which is then passed over. */
        else if (stray->kind == STRAY_UNMARKED && !stray->vm.running && hands_out_addresses(planner))
            problem_warning(planner->problems, "network.nodeRange",
                            "Check that it has none of the addresses in this plan.",
                            "%s. It is off or cannot be seen, so its addresses are not known.", account_of(a, stray));
    }
}

void add_marks(Planner *planner)
{
    Arena *a = planner->arena;
    const OperationTraits *traits = traits_of(planner->inputs->operation);
    if (traits->dismantles || !site_allows(&planner->world->site, "/vms", "VM.Config.Options"))
        return;
    each(action, planner->actions) {
        const Vm *vm = &action->facts->vm;
        bool goes = traits->builds && (action->kind == NODE_REPLACE || action->kind == NODE_REMOVE);
        if (vm->presence != FACT_PRESENT || vm->creating || goes ||
            str_eq(mark_line(a, pairs_get(vm->config, "description")),
                   machine_mark(a, planner->inputs->appliance, planner->spec, action->record)))
            continue;
        Run run = run_for(planner, action->record, 0);
        run_step(&run, STEP_NODE_MARK, "Note on the VM whose it is", NULL, 0);
    }
}
