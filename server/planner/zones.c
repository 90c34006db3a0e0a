/* Tells Kubernetes, and through it Longhorn, which nodes share a host. */
#include "internal.h"

/* A label that names no host of the site is someone else's. */
static bool is_ours_to_set(const Planner *planner, const NodeAction *action)
{
    const KubeNode *kube = needs_new_machine(action) ? NULL : action->facts->kube;
    const char *zone = kube ? pairs_get(kube->labels, ZONE_LABEL) : NULL;
    return planner->spec->kubernetes && action->node && !by_key(action->node->labels, ZONE_LABEL) &&
           !strings_have(action->node->ignore, "labels") && (!zone || site_host(&planner->world->site, zone));
}

const char *zone_on(const Planner *planner, const NodeAction *action, const char *host)
{
    return is_ours_to_set(planner, action) ? host : NULL;
}

void run_zone(Run *run, const NodeAction *action, const char *host)
{
    if (zone_on(run->planner, action, host))
        run_step(run, STEP_NODE_ZONE, "Label it with its host", &(StepArgs){.host = host}, 0);
}

static bool is_to_migrate(const Planner *planner, const NodeAction *action)
{
    each(step, planner->plan->steps)
        if (step->kind == STEP_MACHINE_MIGRATE && str_eq(step->args.uuid, action->record->uuid))
            return true;
    return false;
}

void correct_zones(Planner *planner, bool as_changes)
{
    Arena *a = planner->arena;
    each(action, planner->actions) {
        const KubeNode *kube = action->facts->kube;
        const char *host = zone_on(planner, action, action->facts->vm.host);
        if (action->kind != NODE_KEEP || !kube || !host || str_eq(pairs_get(kube->labels, ZONE_LABEL), host) ||
            is_to_migrate(planner, action))
            continue;
        Change change = {ACTION_UPDATE, action->record->name, .summary = "Label it with its host."};
        fields_add_text(a, &change.fields, "labels." ZONE_LABEL, pairs_get(kube->labels, ZONE_LABEL), host, EFFECT_LIVE,
                        NULL);
        if (as_changes)
            push(a, planner->plan->changes, change);
        Run run = run_for(planner, action->record, 0);
        run_zone(&run, action, host);
    }
}
