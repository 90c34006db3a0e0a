/* Removes a node whose pods have fitted elsewhere for long enough. What keeps a node follows cluster-autoscaler's
   drainability rules. */
#include "internal.h"

bool is_expendable(const Tenant *tenant)
{
    return tenant->priority < -10;
}

bool has_hard_spread(const Tenant *tenant)
{
    each(rule, tenant->rules.spread)
        if (str_eq(rule->when_unsatisfiable, "DoNotSchedule"))
            return true;
    return false;
}

const char *budget_against(Arena *a, const World *world, const Tenant *tenant)
{
    each(budget, world->budgets)
        if (budget->allowed < 1 && str_eq(budget->namespace, tenant->namespace) &&
            selector_matches(budget->selector, tenant->labels))
            return str_format(a, "%s/%s", budget->namespace, budget->name);
    return NULL;
}

static const char *pod_objection(const Pilot *pilot, const Tenant *tenant)
{
    Arena *a = pilot->arena;
    const char *budget = budget_against(a, pilot->world, tenant);
    if (budget)
        return str_format(a, "the disruption budget %s lets no pod go", budget);
    const char *why = str_eq(tenant->safe_to_evict, "true")    ? NULL
                      : str_eq(tenant->safe_to_evict, "false") ? "is marked as not safe to evict"
                      : tenant->bare                           ? "has no controller"
                      : tenant->local_volume    ? str_format(a, "has the local volume %s", tenant->local_volume)
                      : has_hard_spread(tenant) ? "has a topology spread rule, which Slipway does not simulate"
                                                : NULL;
    return why ? str_format(a, "a pod of %s %s", tenant->name, why) : NULL;
}

/* Completes "It stays, since …". */
static const char *objection_to(const Pilot *pilot, const Crew *crew)
{
    const KubeNode *kube = crew->facts->kube;
    if (crew->node->protect || crew->record->owned.protect)
        return "it is protected";
    if (str_eq(pairs_get(kube->annotations, "cluster-autoscaler.kubernetes.io/scale-down-disabled"), "true"))
        return "it is marked scale-down-disabled";
    if (kube->unschedulable)
        return "it is cordoned";
    if (crew->facts->vm.lock)
        return "Proxmox has locked its VM";
    if (!pilot->world->addons.replicas_seen)
        return "the volumes' replicas cannot be seen";
    each(volume, pilot->world->addons.replicated)
        if (strings_have(volume->placed, kube->name))
            return str_format(pilot->arena, "it holds a replica of %s", volume->name);
    each(tenant, pilot->world->tenants) {
        const char *objection =
            (tenant->movable || tenant->bare) && str_eq(tenant->host, kube->name) ? pod_objection(pilot, tenant) : NULL;
        if (objection)
            return objection;
    }
    return NULL;
}

/* The layout without the node and with its pods on others; NULL when they do not fit. */
static Layout *do_without(const Pilot *pilot, const Layout *layout, const char *hostname)
{
    Layout *after = layout_copy(pilot->arena, layout);
    Tenants moving = layout_remove_node(after, hostname);
    each(tenant, moving)
        if (!is_expendable(tenant) && !layout_place(after, tenant))
            return NULL;
    return after;
}

typedef struct {
    const Crew *crew;
    int64_t idle_since, load;
} Candidate;

/* Those that are idle already keep their place, so that no two take turns. Then the emptiest, and the newest. */
static int compare_candidates(const void *left, const void *right)
{
    const Candidate *one = left, *other = right;
    if (one->idle_since != other->idle_since)
        return one->idle_since < other->idle_since ? -1 : 1;
    return one->load != other->load ? (one->load < other->load ? -1 : 1) : one->crew > other->crew ? -1 : 1;
}

static Candidate candidate_of(const Pilot *pilot, const Crew *crew)
{
    const Spell *spell = by_key(pilot->logbook->idle, crew->name);
    Candidate candidate = {crew, spell ? spell->since : pilot->now, 0};
    each(tenant, pilot->world->tenants)
        if (tenant->movable && str_eq(tenant->host, crew->record->hostname))
            candidate.load += 1 + tenant->requests.millicores + tenant->requests.memory / (4 * MIB);
    return candidate;
}

static int count_staying(const Pilot *pilot, const char *pool, Spells idle)
{
    int count = 0;
    each(crew, pilot->nodes)
        count += str_eq(crew->record->pool, pool) && !by_key(idle, crew->name);
    return count;
}

static void propose_removal(Pilot *pilot, const Crew *crew, const char *why)
{
    Arena *a = pilot->arena;
    const char *key = str_format(a, "shrink %s", crew->name), *pool = pool_key(a, crew->record->pool);
    if (!may_try(pilot, pool) || !may_try(pilot, key))
        return;
    Intent *intent = propose(pilot, DEED_SHRINK, crew->name, key, str_format(a, "Remove %s, %s.", crew->name, why));
    Strings *agreed = NEW(a, Strings);
    each(tenant, pilot->world->tenants)
        if (tenant->bare && str_eq(tenant->host, crew->record->hostname) && str_eq(tenant->safe_to_evict, "true"))
            push(a, *agreed, tenant->uid);
    intent->request.named_pods = agreed;
    intent->request.steering.removed = crew->name;
}

static void mind_idle_node(Pilot *pilot, const Candidate *candidate, const AutoscaledPool *pool)
{
    const Crew *crew = candidate->crew;
    int64_t due = candidate->idle_since + pool->idle_for;
    if (is_due(pilot, due))
        propose_removal(pilot, crew, "whose pods fit on other nodes");
    else
        note_waiting(pilot, CONTROLLER_AUTOSCALE, str_format(pilot->arena, "shrink %s", crew->name), due,
                     "The pods of %s fit on other nodes. It is removed if that lasts.", crew->name);
}

void consider_shrinking(Pilot *pilot, bool pods_wait)
{
    Arena *a = pilot->arena;
    LIST(Candidate) candidates = {0};
    Spells idle = {0};
    const Crew *unfit = first_unfit(pilot);
    each(crew, pilot->nodes) {
        const AutoscaledPool *pool = by_key(pilot->spec->autoscaled, crew->record->pool);
        if (pool && !crew->node)
            propose_removal(pilot, crew, "which an earlier job began to remove");
        else if (pool && !unfit && !pods_wait && count_staying(pilot, pool->name, idle) > pool->min)
            push(a, candidates, candidate_of(pilot, crew));
    }
    if (candidates.items)
        qsort(candidates.items, candidates.count, sizeof(Candidate), compare_candidates);
    const Layout *layout = candidates.count ? layout_new(a, kube_nodes_of(pilot), pilot->world->tenants) : NULL;
    each(candidate, candidates) {
        const Crew *crew = candidate->crew;
        const AutoscaledPool *pool = by_key(pilot->spec->autoscaled, crew->record->pool);
        const Layout *after = count_staying(pilot, pool->name, idle) > pool->min
                                  ? do_without(pilot, layout, crew->record->hostname)
                                  : NULL;
        const char *objection = after ? objection_to(pilot, crew) : NULL;
        if (objection)
            note_waiting(pilot, CONTROLLER_AUTOSCALE, str_format(a, "shrink %s", crew->name), 0,
                         "%s is not needed, but stays, since %s.", crew->name, objection);
        if (!after || objection)
            continue;
        layout = after;
        push(a, idle, (Spell){crew->name, candidate->idle_since, 0});
        mind_idle_node(pilot, candidate, pool);
    }
    pilot->logbook->idle = idle;
}
