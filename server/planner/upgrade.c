/* Finds, checks and describes an upgrade's route. */
#include "internal.h"

static bool takes_part(const NodeAction *action)
{
    return action->node && action->kind != NODE_UNSEEN;
}

typedef enum { PART_SYSTEM, PART_CONTROL_PLANE, PART_KUBELET } Part;

NodeVersions *planned_versions(const Planner *planner, const NodeAction *action)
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
        push(a, planner->versions,
             (NodeVersions){action->next.uuid, own, .has_old_extensions = stays && changes_image(action)});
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
            const char *version = version_of(planned_versions(planner, action), part);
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
