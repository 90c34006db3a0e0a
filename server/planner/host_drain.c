/* One cluster's part in emptying a host, and in filling it again. */
#include "losses.h"

bool is_parked(const World *world, const NodeRecord *record)
{
    return record && record->parked_on && strings_have(world->site.drained, record->parked_on);
}

static NodeRecord *planned_record(const Planner *planner, const NodeAction *action)
{
    return ledger_find_uuid(planner->plan->ledger, action->record->uuid);
}

static bool is_resting(const Planner *planner, const NodeAction *action)
{
    return strings_have(planner->resting, action->record->hostname);
}

static void park(Planner *planner, const NodeAction *action, const char *why)
{
    Arena *a = planner->arena;
    Change change = {ACTION_UPDATE, action->record->name,
                     .summary = planner->spec->kubernetes ? "Drain it and shut it down, until the host is restored."
                                                          : "Shut it down, until the host is restored."};
    fields_add_text(a, &change.fields, "power", "running", "stopped", EFFECT_NONE, why);
    push(a, planner->plan->changes, change);
    push(a, planner->resting, action->record->hostname);
    planned_record(planner, action)->parked_on = action->facts->vm.host;
}

static bool has_spare_store(const Planner *planner, const ReplicatedVolume *volume)
{
    const AddonItems *stores = by_key(planner->world->addons.stores, volume->addon);
    for (size_t i = 0; stores && i < stores->names.count; i++)
        if (!strings_have(volume->placed, stores->names.items[i]) &&
            !strings_have(planner->resting, stores->names.items[i]))
            return true;
    return false;
}

static void check_what_is_left(Planner *planner)
{
    Arena *a = planner->arena;
    size_t members = 0, left = 0, leaving = 0;
    each(action, planner->actions) {
        bool member = action->record && action->record->controlplane && is_member(action->record, action->facts);
        members += member;
        leaving += member && is_resting(planner, action);
        left += member && !is_resting(planner, action) && action->facts->etcd_healthy;
        if (member && !action->facts->etcd_healthy && !is_resting(planner, action))
            problem_warning(planner->problems, "pools", "If you can, bring it back before you drain a host.",
                            "The etcd member on %s is down already.", action->record->name);
    }
    const char *hint = str_format(
        a, "Remove what keeps the nodes from migrating, or shut the cluster down first: `slipway cluster stop %s`.",
        planner->spec->name);
    if (planner->resting.count && planner->world->kube_trouble)
        problem_error(planner->problems, "kubernetes", hint, "%s must be drained, but Kubernetes cannot be seen: %s.",
                      strings_join(a, planner->resting, " and "), planner->world->kube_trouble);
    else if (leaving && left <= members / 2)
        problem_error(planner->problems, "pools", hint,
                      "etcd would lose its quorum: %zu of its %zu members would be left.", left, members);
    else if (leaving > 1)
        problem_error(planner->problems, "pools", hint,
                      "%zu etcd members would have to be shut down. Slipway takes down only one at a time.", leaving);
    each(volume, planner->world->addons.replicated) {
        size_t resting = 0;
        each(holder, volume->holders)
            resting += strings_have(planner->resting, *holder);
        if (resting && resting == volume->holders.count)
            problem_error(planner->problems, "pools",
                          "Give it another replica, or remove what keeps those nodes from migrating.",
                          "Every replica of the volume %s is on a node that must be shut down.", volume->name);
        else if (resting > 1)
            problem_add(planner->problems, has_spare_store(planner, volume) ? SEVERITY_WARNING : SEVERITY_ERROR,
                        "pools",
                        "Move one of them to another host first. The second node goes down only once the volume has "
                        "all its replicas again, which takes a storage node that has none of them.",
                        "%zu replicas of the volume %s are on nodes that must be shut down.", resting, volume->name);
    }
}

/* A node that is not shut down comes with its reason, since no change will show it. */
static void explain_refusal(Planner *planner, size_t first_change)
{
    for (size_t i = first_change; problems_block(planner->problems) && i < planner->plan->changes.count; i++) {
        const Change *change = &planner->plan->changes.items[i];
        if (change->action != ACTION_MOVE)
            problem_warning(planner->problems, str_format(planner->arena, "nodes.%s", change->target),
                            change->fields.items[0].why, "%s cannot migrate.", change->target);
    }
}

/* Workers first, while the control plane is whole. */
static void shut_down_in_turn(Planner *planner, StepIds migrations)
{
    StepId tail = 0;
    for (int controlplane = 0; controlplane <= 1; controlplane++) {
        each(action, planner->actions) {
            if (!action->record || action->record->controlplane != controlplane || !is_resting(planner, action))
                continue;
            Run run = run_for(planner, action->record, tail);
            run_await_all(&run, tail ? (StepIds){0} : migrations);
            StepId first = run_begin_disruption(&run, action, false);
            run_quorum_check(&run, true);
            run_shutdown(&run);
            run_ha_hold(&run, action);
            run_end_disruption(&run, first);
            tail = run.last;
        }
    }
}

void plan_host_drain(Planner *planner, Placer *placer, const char *host)
{
    StepIds migrations = {0};
    size_t first_change = planner->plan->changes.count;
    each(action, planner->actions) {
        const Vm *vm = &action->facts->vm;
        if (!action->record || !str_eq(vm->host, host) || !is_there(planner, action) || !vm->running || vm->hibernated)
            continue;
        const char *why = why_immobile(planner, action);
        const char *target = why ? NULL : placer_find_refuge(placer, action->node, vm, &why);
        /* One that came back with its host is still cordoned, and may as well stay. */
        if (!target || is_parked(planner->world, action->record)) {
            park(planner, action, target ? "The last drain shut it down." : why);
            continue;
        }
        push(planner->arena, migrations, run_move(planner, placer, action, target, "").last);
        planned_record(planner, action)->home_host = str_or(action->record->home_host, host);
    }
    check_what_is_left(planner);
    explain_refusal(planner, first_change);
    shut_down_in_turn(planner, migrations);
    warn_of_worse_host_losses(planner);
}

static void record_return(Run *run, const char *host)
{
    run_step(run, STEP_NODE_RETURNED, "Record that it is back", &(StepArgs){.host = host}, 0);
}

static void bring_back(Planner *planner, Placer *placer, NodeAction *action, const char *host)
{
    const Vm *vm = &action->facts->vm;
    Run run = run_for(planner, action->record, 0);
    if (!str_eq(vm->host, host)) {
        const char *why = is_parked(planner->world, action->record) ? "It is shut down for another drain."
                                                                    : why_immobile(planner, action);
        if (why || (why = placer_refusal(placer, action->node, vm, host))) {
            problem_warning(planner->problems, node_path(planner, action),
                            "Remove the cause, and restore the host again.", "%s stays on %s. %s", action->record->name,
                            vm->host, why);
            return;
        }
        run = run_move(planner, placer, action, host, "");
    }
    record_return(&run, host);
}

void plan_host_restore(Planner *planner, Placer *placer, const char *host)
{
    bool cluster_is_off = planner->inputs->ledger->state.powered_off;
    each(action, planner->actions) {
        const NodeRecord *record = action->record;
        if (!record || !(str_eq(record->parked_on, host) || str_eq(record->home_host, host)) ||
            !is_there(planner, action))
            continue;
        if (!str_eq(record->parked_on, host)) {
            bring_back(planner, placer, action, host);
            continue;
        }
        Run run = run_for(planner, record, 0);
        if (!cluster_is_off && record->joined && !record->leaving)
            run_wake(&run, action);
        record_return(&run, host);
    }
}
