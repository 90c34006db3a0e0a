/* Plans what comes before an upgrade, and each stage's roll through the nodes. */
#include "losses.h"

static bool is_behind(const char *version, const char *target)
{
    return version && target && version_compare(version, target) < 0;
}

/* Those of the versions that the node has yet to get. */
static Versions due(const Planner *planner, const NodeAction *action, Versions to)
{
    const NodeVersions *node = planned_versions(planner, action);
    if (!node)
        return (Versions){0};
    bool reinstalls = node->has_old_extensions && str_eq(node->runs.os, to.os);
    return (Versions){.os = reinstalls || is_behind(node->runs.os, to.os) ? to.os : NULL,
                      .control_plane = is_behind(node->runs.control_plane, to.control_plane) ? to.control_plane : NULL,
                      .kubelet = is_behind(node->runs.kubelet, to.kubelet) ? to.kubelet : NULL};
}

static const Stage *stage_after(const Upgrade *upgrade, const Stage *stage)
{
    return stage + 1 < upgrade->stages.items + upgrade->stages.count ? stage + 1 : NULL;
}

/* Whether the workers get this stage's system only with the next one's kubelet, which spares each a drain. Kubernetes
 * cannot go back, so a worker on which the new system fails must be able to go on with the old one. */
static bool workers_wait(const Planner *planner, const Upgrade *upgrade, const Stage *stage)
{
    const Stage *next = stage_after(upgrade, stage);
    return stage->kind == STAGE_OS && next && next->kind == STAGE_KUBERNETES &&
           planner->flavor->supports(stage->from, version_minor(next->to));
}

bool upgrade_take_along(Planner *planner, const Upgrade *upgrade, const NodeAction *action, const Upkeep *upkeep)
{
    const Stage *first = upgrade->stages.items;
    if (!first || first->kind == STAGE_ADDON || action->kind != NODE_KEEP)
        return false;
    /* The control plane's own upgrade comes before its drain, and needs the node's new configuration in force. */
    bool taken = first->kind == STAGE_OS ? due(planner, action, (Versions){.os = first->to}).os != NULL
                                         : upkeep->restarts && !action->node->controlplane &&
                                               due(planner, action, (Versions){.kubelet = first->to}).kubelet;
    planned_versions(planner, action)->upkeep = taken ? upkeep : NULL;
    return taken;
}

static StepId check_cluster(Planner *planner, StepId after, const Stage *next)
{
    Run run = run_for(planner, NULL, after);
    StepArgs args = {.upgrade.next_kubernetes = next && next->kind == STAGE_KUBERNETES ? next->to : NULL};
    return run_step(&run, STEP_UPGRADE_CHECK, "Check that the cluster is healthy", &args,
                    planner->spec->ready_timeout + planner->spec->drain_timeout);
}

StepId prepare_upgrade(Planner *planner, const Upgrade *upgrade, StepId after)
{
    Arena *a = planner->arena;
    const NodeAction *fetcher = NULL;
    each(action, planner->actions)
        if (!fetcher && planned_versions(planner, action) && action->node->controlplane && action->kind != NODE_REPLACE)
            fetcher = action;
    Run run = run_for(planner, fetcher ? &fetcher->next : NULL, check_cluster(planner, after, upgrade->stages.items));
    each(stage, upgrade->stages) {
        bool system = stage->kind == STAGE_OS;
        Versions versions =
            system ? (Versions){.os = stage->to} : (Versions){.control_plane = stage->to, .kubelet = stage->to};
        if (fetcher && stage->kind != STAGE_ADDON)
            run_step(&run, STEP_UPGRADE_IMAGES,
                     str_format(a, "Check that the images of %s %s exist", stage->name, stage->to),
                     &(StepArgs){.versions = versions, .upgrade.system = system}, planner->spec->upgrade_timeout);
    }
    run = run_for(planner, NULL, run.last);
    run_snapshot(&run, SNAPSHOT_UPGRADE);
    return run.last;
}

typedef struct {
    Planner *planner;
    StepIds after;
    bool pauses;
} Roll;

typedef const NodeAction *NodeActionRef;
typedef LIST(NodeActionRef) Batch;

void run_kubelet_upgrade(Run *run, const char *version)
{
    Planner *planner = run->planner;
    by_key(planner->versions, run->record->uuid)->runs.kubelet = version;
    run_step(run, STEP_NODE_KUBERNETES, str_format(planner->arena, "Upgrade its kubelet to %s", version),
             &(StepArgs){.upgrade.kubelet = true}, planner->spec->upgrade_timeout);
}

static void change_kubelet(Run *run, const NodeAction *action, const char *version)
{
    StepId gate = run_begin_disruption(run, action, false);
    plan_step(run->planner->plan, gate)->args.gate.keeps_running = true;
    plan_step(run->planner->plan, gate)->args.gate.whole_etcd = true;
    run_kubelet_upgrade(run, version);
    run_return(run, NULL);
    run_end_disruption(run, gate);
}

static void change_control_plane(Run *run, const NodeAction *action, const char *version)
{
    Planner *planner = run->planner;
    if (planner->spec->controlplanes == 1)
        problem_warning(planner->problems, "kubernetes.version", "Three control-plane nodes would avoid that.",
                        "%s is the only control-plane node: the Kubernetes API is down while it restarts.",
                        action->next.name);
    /* Where etcd is one of Kubernetes's own pods, it restarts with the control plane. */
    bool etcd_stays = !flavor_can(planner->flavor, CAN_JOIN);
    if (!etcd_stays && planner->spec->controlplanes == 2)
        check_restart(planner, action);
    StepId gate = run_gate(run, etcd_stays);
    planned_versions(planner, action)->runs.control_plane = version;
    run_step(run, STEP_NODE_KUBERNETES, str_format(planner->arena, "Upgrade its control plane to %s", version), NULL,
             planner->spec->upgrade_timeout);
    run_end_disruption(run, gate);
}

static void change_node(Run *run, const NodeAction *action, Versions to)
{
    NodeVersions *node = planned_versions(run->planner, action);
    if (to.control_plane)
        change_control_plane(run, action, to.control_plane);
    else if (node->upkeep)
        run->last = upkeep_change(run->planner, action, node->upkeep, run->last, to);
    else if (to.os)
        run_restart(run, action, false, to);
    else
        change_kubelet(run, action, to.kubelet);
    node->upkeep = NULL;
    node->has_old_extensions = node->has_old_extensions && !to.os;
}

static void roll_batch(Roll *roll, Batch batch, Versions to)
{
    Planner *planner = roll->planner;
    Arena *a = planner->arena;
    Run start = run_for(planner, NULL, roll->after.count == 1 ? roll->after.items[0] : 0);
    if (roll->after.count > 1) {
        run_await_all(&start, roll->after);
        run_step(&start, STEP_CLUSTER_API, "Check the Kubernetes API", NULL, planner->spec->ready_timeout);
    }
    roll->after = (StepIds){0};
    each(action, batch)
        push(a, planner->batch, (*action)->next.hostname);
    each(action, batch) {
        Run run = run_for(planner, &(*action)->next, start.last);
        change_node(&run, *action, due(planner, *action, to));
        if (roll->pauses)
            run_canary(&run);
        roll->pauses = false;
        push(a, roll->after, run.last);
    }
    planner->batch = (Strings){0};
}

static bool is_due(const Planner *planner, const NodeAction *action, Versions to)
{
    Versions missing = due(planner, action, to);
    return missing.os || missing.control_plane || missing.kubelet;
}

/* One by one, with etcd's leader last. */
static void roll_control_plane(Roll *roll, Versions to)
{
    for (int leads = 0; leads <= 1; leads++)
        each(action, roll->planner->actions)
            if (is_due(roll->planner, action, to) && action->node->controlplane && action->facts->leads_etcd == leads)
                roll_batch(roll, (Batch){&(NodeActionRef){action}, 1, 1}, to);
}

static void roll_workers(Roll *roll, Versions to)
{
    Planner *planner = roll->planner;
    Batch batch = {0};
    each(action, planner->actions) {
        if (!is_due(planner, action, to) || action->node->controlplane)
            continue;
        /* Two replicas of a volume are never down together. */
        bool shares = false;
        each(member, batch)
            shares = shares || share_a_volume(planner, *member, action);
        if (shares) {
            roll_batch(roll, batch, to);
            batch = (Batch){0};
        }
        push(planner->arena, batch, action);
        if (roll->pauses || (int)batch.count >= planner->spec->max_unavailable) {
            roll_batch(roll, batch, to);
            batch = (Batch){0};
        }
    }
    if (batch.count)
        roll_batch(roll, batch, to);
}

static StepId then(Roll *roll, StepId step)
{
    roll->after = (StepIds){0};
    push(roll->planner->arena, roll->after, step);
    return step;
}

/* No kubelet may be newer than any API server, so all of those go first. */
static void roll_kubernetes(Roll *roll, const char *version, const char *workers_os)
{
    Planner *planner = roll->planner;
    roll_control_plane(roll, (Versions){.control_plane = version});
    Run run = run_for(planner, NULL, 0);
    run_await_all(&run, roll->after);
    if (flavor_can(planner->flavor, CAN_LIST_MANIFESTS))
        then(roll, run_step(&run, STEP_UPGRADE_MANIFESTS, "Update the system's own Kubernetes objects", NULL,
                            planner->spec->ready_timeout));
    roll_control_plane(roll, (Versions){.kubelet = version});
    roll_workers(roll, (Versions){.os = workers_os, .kubelet = version});
}

static StepId end_stage(Roll *roll, const Stage *next)
{
    StepId check = check_cluster(roll->planner, 0, next);
    each(step, roll->after)
        plan_order(roll->planner->plan, *step, check);
    return then(roll, check);
}

/* Only the finished graph tells. */
static void describe_repeats(Planner *planner, Change *change)
{
    int drains = 0, boots = 0;
    each(step, planner->plan->steps) {
        bool own = str_eq(step->node, change->target);
        drains += own && step->kind == STEP_NODE_DRAIN;
        boots += own && (step->kind == STEP_MACHINE_START || step->kind == STEP_NODE_UPGRADE);
    }
    if (drains > 1)
        change->summary = str_format(planner->arena, "%s It is drained %d times.", change->summary, drains);
    if (boots > 1)
        change->summary = str_format(planner->arena, "%s It boots %d times.", change->summary, boots);
}

StepId roll_upgrade(Planner *planner, const Upgrade *upgrade, StepId after)
{
    Roll roll = {planner, {0}, wants_canary(planner->inputs)};
    const char *workers_os = NULL;
    then(&roll, after);
    each(stage, upgrade->stages) {
        if (stage->kind == STAGE_ADDON)
            then(&roll, upgrade_addon(planner, stage, after));
        else if (stage->kind == STAGE_KUBERNETES)
            roll_kubernetes(&roll, stage->to, workers_os);
        else
            roll_control_plane(&roll, (Versions){.os = stage->to});
        workers_os = workers_wait(planner, upgrade, stage) ? stage->to : NULL;
        if (stage->kind == STAGE_OS && !workers_os)
            roll_workers(&roll, (Versions){.os = stage->to});
        after = end_stage(&roll, stage_after(upgrade, stage));
    }
    each(change, planner->plan->changes)
        if (change->action == ACTION_UPGRADE)
            describe_repeats(planner, change);
    return after;
}
