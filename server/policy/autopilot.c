/* What a key of the definition approves of once and for all. */
#include "slipway/policy.h"

static const char *loss_in(Arena *a, const Change *change)
{
    Strings volumes = change_lost_volumes(a, change);
    return volumes.count                           ? str_format(a, "the volume %s", volumes.items[0])
           : by_key(change->fields, "vmSnapshots") ? "the VM's snapshots"
           : by_key(change->fields, "files.lost")  ? "files on the system disk"
                                                   : NULL;
}

/* The upgrade's own list of stages has their names as paths. */
static bool only_installs(const Steering *steering, const Change *change)
{
    const char *version = str_or(steering->os_version, steering->kubernetes_version),
               *paths = steering->os_version ? "^([0-9]+\\. .*|os\\.version)$"
                                             : "^([0-9]+\\. .*|kubernetes\\.(version|controlPlane))$";
    each(field, change->fields)
        if (!str_matches(field->path, paths) || !field_patches_to(field, version))
            return false;
    return !str_has(change->target, ".") &&
           (change->action == ACTION_UPGRADE || str_eq(change->target, TARGET_CLUSTER));
}

static bool covers(const Intent *intent, const Change *change)
{
    bool its_own = str_eq(change->target, intent->deed.subject);
    switch (intent->deed.kind) {
    case DEED_START:
        return its_own && change->action == ACTION_UPDATE;
    case DEED_RESTART:
        return its_own && change->action == ACTION_RESTART;
    case DEED_REPLACE:
        return (its_own && change->action == ACTION_REPLACE) || str_eq(change->target, TARGET_HA_RULE);
    case DEED_GROW:
        return strings_have(intent->nodes, change->target) && change->action == ACTION_CREATE;
    case DEED_SHRINK:
        return its_own && change->action == ACTION_DELETE;
    case DEED_PATCH:
        return only_installs(&intent->request.steering, change);
    case DEED_PACKAGES:
        return change->action == ACTION_RESTART;
    }
    return false;
}

const char *policy_beyond_intent(Arena *a, const Intent *intent, const ShownPlan *plan)
{
    each(problem, plan->problems)
        if (problem->severity == SEVERITY_ERROR)
            return str_format(a, "%s %s", problem->message, str_or(problem->hint, ""));
    each(change, plan->changes) {
        if (!covers(intent, change))
            return str_format(a, "Its plan would also change %s, which takes a person: run `slipway apply %s`.",
                              change->target, plan->cluster);
        if (loss_in(a, change))
            return str_format(a, "That would lose %s, which takes a person.", loss_in(a, change));
    }
    return plan->changes.count ? NULL : "Its plan would change nothing.";
}

bool policy_autopilots_differ(const Spec *one, const Spec *other)
{
    bool same = one->repair_after == other->repair_after && one->autoscaled.count == other->autoscaled.count;
    each(pool, one->autoscaled) {
        const AutoscaledPool *twin = by_key(other->autoscaled, pool->name);
        same = same && twin && twin->min == pool->min && twin->idle_for == pool->idle_for;
    }
    return !same;
}
