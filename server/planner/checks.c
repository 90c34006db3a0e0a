/* What a plan must refuse, or warn of, because of the cluster that exists. */
#include "losses.h"

/* Kubernetes gives a node its share of each pod subnet once, as it joins. */
static const char *fixed_ipv6_keys(const Inputs *inputs)
{
    return !inputs->spec->kubernetes ? ""
           : inputs->spec->network->subnet6.last && inputs->previous->network->subnet6.last
               ? "network.ipv6.subnet network.ipv6.podSubnet network.ipv6.serviceSubnet"
               : "network.ipv6";
}

/* The network stays the one that runs. */
static bool takes_network_over(const Planner *planner)
{
    Addons addons = addons_wanted(planner->arena, NULL, planner->spec);
    each(addon, addons)
        if (addon->rank == RANK_NETWORK && addon->taken_over)
            return str_eq(pairs_get(planner->world->addons.releases, addon->name), "deployed");
    return false;
}

static void check_fixed_keys(Planner *planner)
{
    Arena *a = planner->arena;

    Strings keys = str_split(a,
                             str_format(a, "os.flavor %s network.vlan network.podSubnet network.serviceSubnet %s %s",
                                        takes_network_over(planner) ? "" : "kubernetes.cni",
                                        fixed_ipv6_keys(planner->inputs), str_or(planner->flavor->fixed_keys, "")),
                             " ");
    check_keys_are_kept(a, planner->inputs, keys, planner->problems);
    Range before = planner->inputs->previous->network->subnet, after = planner->spec->network->subnet;
    if (after.last && (!range_has(after, before.first) || !range_has(after, before.last)))
        problem_error(planner->problems, "network.subnet",
                      str_format(a,
                                 "Use one that contains %s, or recreate the cluster, which deletes all that is on it.",
                                 cidr_format(a, before)),
                      "Slipway can widen network.subnet on a running cluster, but cannot change it otherwise.");
}

void check_removal(Planner *planner, const NodeAction *action)
{
    Arena *a = planner->arena;
    const NodeRecord *record = action->record;
    const Vm *vm = &action->facts->vm;
    const char *path =
        str_format(a, action->node ? "nodes.%s" : "pools.%s", action->node ? record->name : record->pool);
    const Spec *previous = planner->inputs->previous;
    if (!action->node && previous && by_key(previous->autoscaled, record->pool) &&
        !by_key(planner->spec->autoscaled, record->pool) &&
        spec_node(planner->spec, str_format(a, "%s-1", record->pool)))
        problem_warning(planner->problems, path, "To keep the nodes that it has, set `min` and `max` to their number.",
                        "With `count`, the pool has the lowest numbers, so %s goes.", record->name);
    if (vm->presence == FACT_UNKNOWN)
        problem_error(planner->problems, path,
                      REGAIN_SIGHT " What Slipway cannot see does not count as gone, unless an admin runs "
                                   "`slipway host lost`.",
                      "%s cannot be removed, because its VM cannot be seen: %s.", record->name, vm->reason);
    if (vm->lost_host && action->node && action->node->protect && planner->inputs->operation != OPERATION_RESTORE)
        problem_error(planner->problems, path, "To give it up, apply the definition with `protect: false` for it.",
                      "%s is protected. %s", record->name, vm->reason);
    if (vm->presence != FACT_PRESENT)
        return;
    /* Lifting Slipway's protection takes an apply, which a cluster that needs a restore cannot have. */
    if (record->owned.protect && planner->inputs->operation != OPERATION_RESTORE &&
        (record->joined || planner->inputs->operation != OPERATION_APPLY))
        problem_error(planner->problems, path, "Set `protect: false` for it and apply that first.", "%s is protected.",
                      record->name);
    else if (pairs_int(vm->config, "protection"))
        problem_error(planner->problems, path, "Turn off Protection in the VM's options in Proxmox.",
                      "VM %d of %s is protected in Proxmox.", vm->vmid, record->name);
    Strings doomed = machine_foreign_volumes(a, record, vm, true);
    if (doomed.count && !planner->inputs->delete_foreign_volumes)
        problem_error(planner->problems, path,
                      "Reassign it to another VM in Proxmox, or agree to its deletion (--delete-foreign-volumes).",
                      "%s holds %s, which Slipway did not make, and which Proxmox would delete with the VM.",
                      record->name, strings_join(a, doomed, ", "));
}

static void check_unseen(Planner *planner, const NodeAction *action)
{
    const Inputs *inputs = planner->inputs;
    bool wanted = node_has_changed(planner->arena, inputs, action) || !action->record->joined ||
                  strings_have(inputs->chosen, action->record->uuid) || inputs->operation != OPERATION_APPLY;
    if (!planner->world->site.trouble)
        problem_add(planner->problems, wanted ? SEVERITY_ERROR : SEVERITY_WARNING,
                    str_format(planner->arena, "nodes.%s", action->node->name),
                    wanted
                        ? "It has changes that need it. " REGAIN_SIGHT
                        : "It is left as it is, and does not count as gone unless an admin runs `slipway host lost`.",
                    "%s cannot be seen: %s.", action->node->name, action->facts->vm.reason);
}

static void check_quorum(Planner *planner)
{
    size_t members = 0, lost = 0, staying = 0;
    const char *replaced = NULL;
    each(action, planner->actions) {
        bool member =
            action->record && action->record->controlplane &&
            (planner->world->etcd.count ? action->facts->in_etcd
                                        : is_member(action->record, action->facts) && !action->record->leaving);
        members += member;
        lost += member && action->facts->vm.presence == FACT_ABSENT;
        staying += action->node && action->node->controlplane && action->kind != NODE_REPLACE;
        if (member && action->kind == NODE_REPLACE)
            replaced = action->record->name;
    }
    if (lost && members - lost <= members / 2)
        problem_error(planner->problems, "pools",
                      "Restore the cluster from an etcd snapshot (`slipway restore`), or the VMs from Proxmox backups, "
                      "or recreate it.",
                      "%zu of the %zu control-plane VMs are gone, so etcd has lost its quorum and no node can join it.",
                      lost, members);
    else if (replaced && members == 1 && !staying)
        problem_error(planner->problems, str_format(planner->arena, "nodes.%s", replaced),
                      "Grow the control plane to three nodes first, or recreate the cluster.",
                      "%s is the only control-plane node; replacing it would delete the cluster's state.", replaced);
}

static void check_dismantled(Planner *planner)
{
    each(action, planner->actions)
        if (!action->record || action->facts->vm.presence != FACT_PRESENT)
            problem_error(planner->problems, "name", "Finish destroying it, or recreate it.",
                          "The cluster is partly destroyed.");
}

void check_changes(Planner *planner)
{
    const Inputs *inputs = planner->inputs;
    each(action, planner->actions) {
        if (action->kind == NODE_REMOVE || action->kind == NODE_REPLACE)
            check_removal(planner, action);
        if (action->kind == NODE_UNSEEN)
            check_unseen(planner, action);
        if (action->kind == NODE_KEEP && inputs->operation == OPERATION_APPLY)
            check_unmounts(planner, action);
        if (action->kind == NODE_KEEP && action->settings.count && !is_running(action->facts) &&
            strings_have(action->node->ignore, "power"))
            problem_error(planner->problems, node_key_path(planner->arena, action->node, "ignore"),
                          "Start it, or stop ignoring its power.",
                          "%s cannot take its new configuration while it is off.", action->record->name);
        if (action->kind == NODE_KEEP && is_parked(planner->world, action->record) &&
            (action->settings.count || action->versions.count || upkeep_of(planner, action).restarts ||
             upkeep_of(planner, action).moves))
            problem_error(planner->problems, node_path(planner, action),
                          str_format(planner->arena, "Run `slipway host restore %s %s` first.", planner->spec->site,
                                     action->record->parked_on),
                          "%s cannot take these changes while it is shut down for the drain of %s.",
                          action->record->name, action->record->parked_on);
        if (action->kind == NODE_KEEP && action->facts->silence && is_running(action->facts) &&
            !action->facts->unchecked)
            problem_warning(planner->problems, str_format(planner->arena, "nodes.%s", action->record->name),
                            action->facts->silence, "%s runs, but Slipway cannot reach it.", action->record->name);
        if (action->facts->unchecked && !needs_new_machine(action))
            problem_error(planner->problems, str_format(planner->arena, "nodes.%s", action->record->name),
                          str_or(action->facts->unchecked_hint, "Bring the node back, or replace it."),
                          "%s cannot take its new configuration: %s", action->record->name, action->facts->unchecked);
    }
    if (inputs->operation == OPERATION_RECREATE && inputs->previous && inputs->previous->protect)
        problem_error(planner->problems, "protect", "Set `protect: false` and apply that first.",
                      "The cluster is protected.");
    if (inputs->operation == OPERATION_APPLY && inputs->ledger->state.restoring)
        problem_error(planner->problems, "name", "Restore it again, or recreate it.",
                      "The cluster is partly restored.");
    else if (inputs->operation == OPERATION_APPLY && inputs->ledger->state.dismantling)
        check_dismantled(planner);
    else if (is_bootstrapped(inputs))
        check_quorum(planner);
    /* Its keys and its nodes are the first flavor's, even before they make a cluster. */
    if (!is_bootstrapped(inputs) && inputs->operation == OPERATION_APPLY && inputs->previous &&
        !str_eq(inputs->previous->flavor, planner->spec->flavor))
        problem_error(planner->problems, "os.flavor", "Recreate the cluster with the new definition.",
                      "The cluster was begun as %s.", inputs->previous->flavor);
    if (is_bootstrapped(inputs) && inputs->previous)
        check_fixed_keys(planner);
}

static bool report_if_unseen(Planner *planner, const NodeAction *action)
{
    if (!action->record || action->facts->vm.presence != FACT_UNKNOWN || planner->world->site.trouble)
        return false;
    problem_add(planner->problems, planner->inputs->operation == OPERATION_START ? SEVERITY_WARNING : SEVERITY_ERROR,
                str_format(planner->arena, "nodes.%s", action->record->name), REGAIN_SIGHT, "%s cannot be seen: %s.",
                action->record->name, action->facts->vm.reason);
    return true;
}

bool is_there(Planner *planner, const NodeAction *action)
{
    report_if_unseen(planner, action);
    return action->record && action->facts->vm.presence == FACT_PRESENT;
}

/* `sign_of_life` is what the operation needs of the node. */
static bool works(Planner *planner, const NodeAction *action, bool sign_of_life)
{
    if (action->record->joined && !action->record->leaving && sign_of_life)
        return true;
    /* No plan repairs what is out of sight. */
    if (!report_if_unseen(planner, action))
        problem_error(planner->problems, str_format(planner->arena, "nodes.%s", action->record->name),
                      "Plan the definition to repair it.", "%s is not a working node.", action->record->name);
    return false;
}

bool is_in_place(Planner *planner, const NodeAction *action)
{
    return works(planner, action, action->facts->vm.presence == FACT_PRESENT);
}

bool is_fit(Planner *planner, const NodeAction *action)
{
    return works(planner, action, action->facts->answers);
}
