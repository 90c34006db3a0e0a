/* Plans an upgrade: its route, what comes before it, and each stage's roll through the nodes. */
#include "losses.h"

static bool takes_part(const NodeAction *action)
{
    return action->node && action->kind != NODE_UNSEEN;
}

/* What a stage rolls through the nodes. */
typedef enum { PART_SYSTEM, PART_CONTROL_PLANE, PART_KUBELET } Part;

/* NULL for a node that takes no part. */
static NodeVersions *planned(const Planner *planner, const NodeAction *action)
{
    return takes_part(action) ? by_key(planner->versions, action->next.uuid) : NULL;
}

static const char *version_of(const NodeVersions *node, Part part)
{
    return !node                  ? NULL
           : part == PART_SYSTEM  ? node->runs.os
           : part == PART_KUBELET ? node->runs.kubelet
                                  : node->runs.control_plane;
}

/* New nodes are made at the versions that run, and then take the route with the others. */
static void note_versions(Planner *planner)
{
    Arena *a = planner->arena;
    Versions base = base_versions(a, planner->inputs, planner->world);
    each(action, planner->actions) {
        if (!takes_part(action))
            continue;
        bool stays = action->kind == NODE_KEEP;
        Versions own = stays ? versions_of(a, planner->inputs, action->record, action->facts) : base;
        own.control_plane = action->node->controlplane ? own.control_plane : NULL;
        push(a, planner->versions, (NodeVersions){action->next.uuid, own, stays && changes_image(action)});
    }
}

/* From the oldest that any node runs. Those versions join the releases, so that a half-done stage is finished as it
 * began. */
static Stage span_of(Planner *planner, Stage span, Strings *releases, const char *path)
{
    Arena *a = planner->arena;
    Strings all = {0};
    const char *newest = span.from = span.to;
    each(release, *releases)
        push(a, all, *release);
    each(action, planner->actions) {
        for (Part part = PART_SYSTEM; part <= PART_KUBELET; part++) {
            const char *version = version_of(planned(planner, action), part);
            if (!version || (part == PART_SYSTEM) != (span.kind == STAGE_OS))
                continue;
            push(a, all, version);
            span.from = version_compare(version, span.from) < 0 ? version : span.from;
            newest = version_compare(version, newest) > 0 ? version : newest;
        }
    }
    *releases = all;
    if (!str_eq(newest, span.to))
        problem_error(planner->problems, path,
                      str_format(a, "Use %s or later.%s", newest,
                                 span.kind == STAGE_OS ? " `slipway node rollback` undoes a node's last upgrade." : ""),
                      "Nodes run %s %s, and Slipway does not downgrade.", span.name, newest);
    return span;
}

static Journey journey_of(Planner *planner)
{
    Arena *a = planner->arena;
    const Spec *spec = planner->spec;
    Journey journey = {planner->flavor, .os_releases = planner->world->os_releases,
                       .kubernetes_releases = planner->world->kubernetes_releases};
    each(release, journey.kubernetes_releases)
        if (version_minor(*release) == version_minor(spec->kubernetes_version) &&
            version_compare(*release, spec->kubernetes_version) < 0)
            problem_error(planner->problems, "kubernetes.version", str_format(a, "The nearest is %s.", *release),
                          "Kubernetes %s has not been released.", spec->kubernetes_version);
    journey.os = span_of(planner, (Stage){STAGE_OS, planner->flavor->title, NULL, spec->os_version},
                         &journey.os_releases, "os.version");
    journey.kubernetes = span_of(planner, (Stage){STAGE_KUBERNETES, "Kubernetes", NULL, spec->kubernetes_version},
                                 &journey.kubernetes_releases, "kubernetes.version");
    Addons addons = addons_wanted_on(a, planner->inputs->site, spec, planner->inputs->ledger);
    each(addon, addons) {
        const InstalledAddon *installed = by_key(planner->inputs->ledger->state.addons.installed, addon->name);
        if (installed && installed->version && !addon->handed_over && addon->rank != RANK_OWN)
            push(a, journey.addons, (Stage){STAGE_ADDON, addon->name, installed->version, addon->release.version});
    }
    return journey;
}

static void check_health(Planner *planner)
{
    static const char hint[] =
        "An upgrade starts only on a healthy cluster. Repair, replace or roll back that node first.";
    each(action, planner->actions) {
        const NodeFacts *facts = action->facts;
        const char *path = action->node ? str_format(planner->arena, "nodes.%s", action->node->name) : NULL;
        /* One that is stopped is started first. */
        if (action->kind != NODE_KEEP ||
            (!is_running(facts) && !leaves_power(planner, action) && !is_parked(planner->world, action->record)))
            continue;
        if (action->record->controlplane && !facts->etcd_healthy)
            problem_error(planner->problems, path, hint, "The etcd member on %s is not healthy.", action->record->name);
        else if (!kube_node_is_ready(facts->kube))
            problem_error(planner->problems, path, hint, "%s is not Ready.", action->record->name);
    }
}

static bool has_old_extensions(const Planner *planner)
{
    each(node, planner->versions)
        if (node->has_old_extensions)
            return true;
    return false;
}

Upgrade describe_upgrade(Planner *planner)
{
    Arena *a = planner->arena;
    const Spec *spec = planner->spec;
    Upgrade upgrade = {0};
    if (!is_bootstrapped(planner->inputs) || !spec->kubernetes_version || problems_at(planner->problems, "os.version"))
        return upgrade;
    note_versions(planner);
    Journey journey = journey_of(planner);
    if (problems_at(planner->problems, "os.version") || problems_at(planner->problems, "kubernetes.version"))
        return upgrade;
    if (str_eq(journey.os.from, journey.os.to) && has_old_extensions(planner))
        push(a, upgrade.stages, journey.os);
    Stages route = route_find(a, journey, planner->problems);
    each(stage, route)
        push(a, upgrade.stages, *stage);
    Change change = {ACTION_UPGRADE, TARGET_CLUSTER, .summary = "Go through these stages in turn."};
    each(stage, upgrade.stages) {
        upgrade.moves_nodes = upgrade.moves_nodes || stage->kind != STAGE_ADDON;
        fields_add_text(a, &change.fields, str_format(a, "%zu. %s", change.fields.count + 1, stage->name), stage->from,
                        stage->to, EFFECT_NONE,
                        str_eq(stage->from, stage->to) ? "With other extensions or kernel arguments." : NULL);
    }
    if (upgrade.moves_nodes) {
        check_health(planner);
        change.summary =
            "Check its health and the images, store an etcd snapshot, and go through these stages in turn.";
    }
    if (upgrade.stages.count)
        push(a, planner->plan->changes, change);
    return upgrade;
}

static bool needs(const Planner *planner, const NodeAction *action, Part part, const char *version)
{
    const NodeVersions *own = planned(planner, action);
    int order = version_of(own, part) ? version_compare(version_of(own, part), version) : 1;
    return order < 0 || (order == 0 && part == PART_SYSTEM && own->has_old_extensions);
}

bool upgrade_takes_along(const Planner *planner, const Upgrade *upgrade, const NodeAction *action)
{
    const Stage *first = upgrade->stages.items;
    return first && first->kind == STAGE_OS && action->kind == NODE_KEEP &&
           needs(planner, action, PART_SYSTEM, first->to);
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
        if (!fetcher && takes_part(action) && action->node->controlplane && action->kind != NODE_REPLACE)
            fetcher = action;
    Run run = run_for(planner, fetcher ? &fetcher->next : NULL, check_cluster(planner, after, NULL));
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
    const Upkeep *upkeeps; /* to take along; NULL after the first stage */
    StepIds after;
    bool pauses;
} Roll;

typedef const NodeAction *NodeActionRef;
typedef LIST(NodeActionRef) Batch;

static void change_kubernetes(Run *run, const NodeAction *action, Part part, const char *version)
{
    Planner *planner = run->planner;
    Arena *a = planner->arena;
    bool kubelet = part == PART_KUBELET;
    if (!kubelet && planner->spec->controlplanes == 1)
        problem_warning(planner->problems, "kubernetes.version", "Three control-plane nodes would avoid that.",
                        "%s is the only control-plane node: the Kubernetes API is down while it restarts.",
                        action->next.name);
    StepId gate = kubelet ? run_begin_disruption(run, action, false) : run_gate(run, true);
    /* Where etcd is one of Kubernetes's own pods, it restarts with the control plane. */
    bool etcd_stays = kubelet || !flavor_can(planner->flavor, CAN_JOIN);
    if (!etcd_stays && planner->spec->controlplanes == 2)
        check_restart(planner, action);
    plan_step(planner->plan, gate)->args.gate.keeps_running = etcd_stays;
    plan_step(planner->plan, gate)->args.gate.whole_etcd = true;
    Versions *runs = &planned(planner, action)->runs;
    *(kubelet ? &runs->kubelet : &runs->control_plane) = version;
    run_step(run, STEP_NODE_KUBERNETES,
             str_format(a, "Upgrade its %s to %s", kubelet ? "kubelet" : "control plane", version),
             &(StepArgs){.upgrade.kubelet = kubelet}, planner->spec->upgrade_timeout);
    if (kubelet)
        run_return(run, NULL);
    run_end_disruption(run, gate);
}

static void roll_batch(Roll *roll, Batch batch, Part part, const char *version)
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
    each(member, batch) {
        const NodeAction *action = *member;
        Run run = run_for(planner, &action->next, start.last);
        if (part != PART_SYSTEM)
            change_kubernetes(&run, action, part, version);
        else if (roll->upkeeps && action->kind == NODE_KEEP)
            run.last =
                upkeep_change(planner, action, &roll->upkeeps[action - planner->actions.items], start.last, version);
        else
            run_restart(&run, action, false, version);
        if (part == PART_SYSTEM)
            planned(planner, action)->has_old_extensions = false;
        if (roll->pauses)
            run_canary(&run);
        roll->pauses = false;
        push(a, roll->after, run.last);
    }
    planner->batch = (Strings){0};
}

/* The control plane one by one with etcd's leader last, and then the workers in batches. */
static void roll_nodes(Roll *roll, Part part, const char *version)
{
    Planner *planner = roll->planner;
    Arena *a = planner->arena;
    for (int turn = 0; turn < 3; turn++) {
        Batch batch = {0};
        each(action, planner->actions) {
            if (!needs(planner, action, part, version) ||
                (action->node->controlplane ? action->facts->leads_etcd : 2) != turn)
                continue;
            /* Two replicas of a volume are never down together. */
            bool shares = false;
            each(member, batch)
                shares = shares || share_a_volume(planner, *member, action);
            if (shares) {
                roll_batch(roll, batch, part, version);
                batch = (Batch){0};
            }
            push(a, batch, action);
            if (turn < 2 || roll->pauses || (int)batch.count >= planner->spec->max_unavailable) {
                roll_batch(roll, batch, part, version);
                batch = (Batch){0};
            }
        }
        if (batch.count)
            roll_batch(roll, batch, part, version);
    }
}

static StepId then(Roll *roll, StepId step)
{
    roll->after = (StepIds){0};
    push(roll->planner->arena, roll->after, step);
    return step;
}

static StepId end_stage(Roll *roll, const Stage *next)
{
    StepId check = check_cluster(roll->planner, 0, next);
    each(step, roll->after)
        plan_order(roll->planner->plan, *step, check);
    return then(roll, check);
}

StepId roll_upgrade(Planner *planner, const Upgrade *upgrade, const Upkeep *upkeeps, StepId after)
{
    Roll roll = {planner, upkeeps, {0}, wants_canary(planner->inputs)};
    then(&roll, after);
    each(stage, upgrade->stages) {
        if (stage->kind == STAGE_ADDON) {
            then(&roll, upgrade_addon(planner, stage, after));
        } else if (stage->kind == STAGE_OS) {
            roll_nodes(&roll, PART_SYSTEM, stage->to);
        } else {
            /* No kubelet may be newer than any API server, so all of those go first. */
            roll_nodes(&roll, PART_CONTROL_PLANE, stage->to);
            Run run = run_for(planner, NULL, 0);
            run_await_all(&run, roll.after);
            if (flavor_can(planner->flavor, CAN_LIST_MANIFESTS))
                then(&roll, run_step(&run, STEP_UPGRADE_MANIFESTS, "Update the system's own Kubernetes objects", NULL,
                                     planner->spec->ready_timeout));
            roll_nodes(&roll, PART_KUBELET, stage->to);
        }
        roll.upkeeps = NULL;
        after = end_stage(&roll, stage + 1 < upgrade->stages.items + upgrade->stages.count ? stage + 1 : NULL);
    }
    return after;
}
