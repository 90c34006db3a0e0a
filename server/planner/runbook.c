#include "losses.h"

enum { STARTS_PER_HOST = 4, DELETES_PER_STORAGE = 3 };

Run run_for(Planner *planner, const NodeRecord *record, StepId after)
{
    return (Run){planner, record, {0}, after};
}

void run_await(Run *run, StepId step)
{
    push(run->planner->arena, run->after, step);
}

void run_await_all(Run *run, StepIds steps)
{
    each(step, steps)
        run_await(run, *step);
}

StepId run_step(Run *run, StepKind kind, const char *title, const StepArgs *given, int64_t timeout)
{
    Plan *plan = run->planner->plan;
    StepArgs args = given ? *given : (StepArgs){0};
    args.uuid = run->record ? run->record->uuid : NULL;
    const NodeVersions *planned = by_key(run->planner->versions, args.uuid);
    if (planned && !args.versions.os && !args.versions.kubelet)
        args.versions = planned->runs;
    StepId step = plan_add_step(plan, (PlannedStep){.kind = kind,
                                                    .node = run->record ? run->record->name : NULL,
                                                    .title = title,
                                                    .args = args,
                                                    .timeout = timeout});
    plan_order(plan, run->last, step);
    each(earlier, run->after)
        plan_order(plan, *earlier, step);
    run->after = (StepIds){0};
    return run->last = step;
}

void run_configure(Run *run, const NodeAction *action, Effect up_to)
{
    Arena *a = run->planner->arena;
    Strings fields = {0};
    each(adjustment, action->adjustments)
        if (adjustment->field.effect <= up_to)
            push(a, fields, adjustment->field.path);
    if (fields.count)
        run_step(run, STEP_MACHINE_CONFIGURE, str_format(a, "Change %s", strings_join(a, fields, ", ")),
                 &(StepArgs){.fields = fields}, 0);
}

void run_start(Run *run, const char *host)
{
    Planner *planner = run->planner;
    const char *lane = str_format(planner->arena, "start/%s/%s", planner->spec->site, str_or(host, ""));
    plan_hold_lane(planner->plan, run_step(run, STEP_MACHINE_START, "Start the VM", NULL, 0),
                   (Lane){lane, STARTS_PER_HOST, 0});
    /* A worker gets its certificate from the control plane, through an address that exists only once etcd does. */
    if (!run->record->controlplane && !flavor_can(planner->flavor, CAN_JOIN))
        run_await(run, planner->founding);
    run_step(run, STEP_NODE_BOOT, "Wait for the node to answer", NULL, planner->spec->boot_timeout);
}

void run_join(Run *run)
{
    Planner *planner = run->planner;
    if (!flavor_can(planner->flavor, CAN_JOIN))
        return;
    StepId step = run_step(run, STEP_NODE_JOIN, "Join the cluster", NULL, planner->spec->ready_timeout);
    if (run->record->controlplane)
        plan_hold_lane(planner->plan, step, (Lane){str_format(planner->arena, "etcd/%s", planner->spec->name), 1, 0});
}

StepId run_checkpoint(Run *run)
{
    const Spec *spec = run->planner->spec;
    return spec->kubernetes ? run_step(run, STEP_CLUSTER_API, "Check the Kubernetes API", NULL, spec->ready_timeout)
                            : run_step(run, STEP_JOB_TURN, "Wait for the steps before", NULL, 0);
}

static StepId add_gate(Run *run, const StepArgs *args)
{
    const Spec *spec = run->planner->spec;
    return spec->kubernetes ? run_step(run, STEP_NODE_GATE, "Check that the cluster can spare it", args,
                                       spec->ready_timeout + spec->drain_timeout)
                            : run_step(run, STEP_JOB_TURN, "Wait for its turn", NULL, 0);
}

StepId run_gate(Run *run, bool keeps_running)
{
    return add_gate(run, &(StepArgs){.gate = {.keeps_running = keeps_running, .whole_etcd = true}});
}

void run_rejoin(Run *run, const KubeNode *node_before)
{
    Planner *planner = run->planner;
    if (!planner->spec->kubernetes)
        return;
    if (run->record->controlplane)
        run_step(run, STEP_ETCD_AWAIT, "Wait for its etcd member", NULL, planner->spec->ready_timeout);
    /* Kubernetes calls a node Ready for a while after it stopped, so only a new boot ID proves that it is back. */
    run_step(run, STEP_NODE_READY, "Wait until it is Ready",
             &(StepArgs){.ready.after_boot = kube_node_boot_id(node_before)}, planner->spec->ready_timeout);
}

void run_return(Run *run, const KubeNode *node_before)
{
    run_rejoin(run, node_before);
    if (run->planner->spec->kubernetes)
        run_step(run, STEP_NODE_UNCORDON, "Let pods back", NULL, 0);
}

/* The gate waits for every other node, but not for those that are on their way out or in its batch. Nor, outside an
   upgrade, for those that were already down. */
static Strings excused_at_gate(const Planner *planner)
{
    Strings excused = {0};
    each(other, planner->actions)
        if (other->record &&
            (other->kind == NODE_REMOVE || strings_have(planner->batch, other->record->hostname) ||
             strings_have(planner->resting, other->record->hostname) ||
             (!planner->batch.count && (!is_running(other->facts) || !kube_node_is_ready(other->facts->kube)))))
            push(planner->arena, excused, other->record->hostname);
    return excused;
}

/* With `lost`, the node is evacuated, all but those volumes. */
static StepId begin_disruption(Run *run, const NodeAction *action, bool leaving, const Strings *lost)
{
    Planner *planner = run->planner;
    StepId first = add_gate(
        run,
        &(StepArgs){.gate = {.excused = excused_at_gate(planner), .resting = planner->resting, .leaving = leaving}});
    /* Before the drain, which the storage holds up while the node has a volume's last replica. */
    if (lost)
        run_step(run, STEP_NODE_EVACUATE, "Copy its replicas to other nodes", &(StepArgs){.lost = *lost},
                 planner->spec->drain_timeout);
    if (planner->spec->kubernetes && (is_running(action->facts) || !leaving))
        run_step(run, STEP_NODE_DRAIN, "Drain the node", &(StepArgs){.pods = describe_drain(planner, action, leaving)},
                 planner->spec->drain_timeout);
    return first;
}

StepId run_begin_disruption(Run *run, const NodeAction *action, bool leaving)
{
    return begin_disruption(run, action, leaving, NULL);
}

void run_quorum_check(Run *run, bool before_shutdown)
{
    const Spec *spec = run->planner->spec;
    if (spec->kubernetes && run->record->controlplane)
        run_step(run, STEP_ETCD_SPARE, "Check that etcd can still spare it",
                 &(StepArgs){.before_shutdown = before_shutdown}, spec->ready_timeout + spec->drain_timeout);
}

void run_end_disruption(Run *run, StepId first)
{
    Planner *planner = run->planner;
    plan_hold_lane(planner->plan, first,
                   (Lane){str_format(planner->arena, "disrupt/%s", planner->spec->name),
                          planner->batch.count ? (int)planner->batch.count : 1, run->last});
}

bool wants_canary(const Inputs *inputs)
{
    return inputs->canary || inputs->steering.soak;
}

void run_canary(Run *run)
{
    const int64_t *soak = run->planner->inputs->steering.soak;
    if (soak)
        run_step(run, STEP_NODE_SOAK, "See that this canary stays well", &(StepArgs){.check.patience = *soak},
                 *soak + run->planner->spec->ready_timeout);
    else
        run_step(run, STEP_JOB_PAUSE, "Pause after this canary", NULL, 0);
}

void run_lasting_drain(Run *run, const NodeAction *action)
{
    Planner *planner = run->planner;
    StepId first = add_gate(run, &(StepArgs){.gate = {.excused = excused_at_gate(planner), .keeps_running = true}});
    run_step(run, STEP_NODE_DRAIN, "Drain the node",
             &(StepArgs){.pods = describe_drain(planner, action, false), .for_good = true},
             planner->spec->drain_timeout);
    run_end_disruption(run, first);
}

void run_shutdown(Run *run)
{
    run_step(run, STEP_NODE_SHUTDOWN, "Shut the node down", NULL,
             2 * run->planner->spec->shutdown_timeout + 15 * MINUTE);
}

void run_delete(Run *run, const NodeAction *action)
{
    Planner *planner = run->planner;
    Arena *a = planner->arena;
    if (action->facts->vm.lost_host) {
        run_ha_release(run, action);
        return;
    }
    Strings volumes = machine_foreign_volumes(a, action->record, &action->facts->vm, true);
    StepId step = run_step(run, STEP_MACHINE_DELETE, "Delete the VM", &(StepArgs){.volumes = volumes}, 0);
    const char *lane = str_format(a, "delete/%s/%s/%s", planner->spec->site, str_or(action->facts->vm.host, ""),
                                  str_or(action->record->owned.storage, ""));
    plan_hold_lane(planner->plan, step, (Lane){lane, DELETES_PER_STORAGE, 0});
    if (action->record->seed_host)
        run_step(run, STEP_SEED_REMOVE, "Remove the seed", NULL, 0);
}

void run_leave(Run *run, const NodeAction *action)
{
    Planner *planner = run->planner;
    bool member = is_member(action->record, action->facts);
    /* A control-plane node that runs may join etcd at any moment, whatever it has done so far. */
    bool careful =
        member || (is_bootstrapped(planner->inputs) && action->record->controlplane && is_running(action->facts));
    bool may_store = member && planner->spec->kubernetes;
    Strings lost = may_store ? describe_volume_losses(planner, action) : (Strings){0};
    StepId first = careful ? begin_disruption(run, action, true, may_store ? &lost : NULL) : 0;
    if (careful && action->record->controlplane)
        plan_hold_lane(planner->plan,
                       run_step(run, STEP_ETCD_LEAVE, "Take it out of etcd", NULL, planner->spec->ready_timeout),
                       (Lane){str_format(planner->arena, "etcd/%s", planner->spec->name), 1, 0});
    if (careful) {
        run_shutdown(run);
        plan_step(planner->plan, run->last)->args.for_good = true;
    }
    run_delete(run, action);
    if (careful && planner->spec->kubernetes)
        run_step(run, STEP_NODE_UNREGISTER, "Delete the Kubernetes Node", NULL, 0);
    if (may_store)
        run_forget_store(run, action, lost);
    run_step(run, STEP_NODE_RELEASE, "Release its address and VMID", NULL, 0);
    if (first)
        run_end_disruption(run, first);
}

StepIds run_dismantle(Planner *planner)
{
    StepIds ends = {0};
    StepId quiet = stop_addons(planner);
    each(action, planner->actions) {
        if (!action->record || (action->kind == NODE_CREATE && planner->inputs->operation == OPERATION_RECREATE))
            continue;
        Run run = run_for(planner, action->record, quiet);
        if (is_running(action->facts))
            run_step(&run, STEP_MACHINE_STOP, "Stop the VM", NULL, 0);
        run_delete(&run, action);
        push(planner->arena, ends, run_step(&run, STEP_NODE_RELEASE, "Release its address and VMID", NULL, 0));
    }
    return ends;
}
