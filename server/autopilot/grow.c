/* Adds nodes for pods that the scheduler cannot place, and that would fit on them. */
#include "internal.h"

/* How long the scheduler gets to notice a new node. */
static const int64_t scheduler_patience = MINUTE;

/* Without a node to go by, this is what the kernel, the system and the kubelet leave, on the low side. */
static Pairs estimate_allocatable(const Pilot *pilot, const NodeSpec *node)
{
    Arena *a = pilot->arena;
    Pairs room = {0};
    pairs_set(a, &room, "cpu", str_format(a, "%dm", node->cores * 1000 - 100));
    pairs_set(a, &room, "memory", str_format(a, "%lldMi", node->memory / MIB * 94 / 100 - 512));
    pairs_set(a, &room, "ephemeral-storage", str_format(a, "%lldMi", node->disk / MIB * 9 / 10 - 3072));
    pairs_set(a, &room, "pods", "110");
    Addons addons = addons_wanted(a, pilot->outlook->inputs->site, pilot->spec);
    each(addon, addons)
        if (addon_has_gpu_on(addon, node))
            pairs_set(a, &room, addon->gpu.resource, "1");
    return room;
}

static const KubeNode *running_twin(const Pilot *pilot, const NodeSpec *node)
{
    each(crew, pilot->nodes)
        if (crew->fitness == NODE_WELL && crew->node && str_eq(crew->node->pool, node->pool) &&
            crew->node->cores == node->cores && crew->node->memory == node->memory &&
            crew->node->devices.count == node->devices.count)
            return crew->facts->kube;
    return NULL;
}

/* The Node that it would register as. */
static const KubeNode *imagine(const Pilot *pilot, const NodeSpec *node)
{
    Arena *a = pilot->arena;
    const KubeNode *twin = running_twin(pilot, node);
    KubeNode *kube = NEW(a, KubeNode);
    *kube = (KubeNode){node->hostname, .allocatable = twin ? twin->allocatable : estimate_allocatable(pilot, node)};
    push(a, kube->conditions, (KubeCondition){"Ready", .status = "True"});
    pairs_set(a, &kube->labels, "kubernetes.io/hostname", node->hostname);
    pairs_set(a, &kube->labels, "kubernetes.io/os", "linux");
    pairs_set(a, &kube->labels, "kubernetes.io/arch", "amd64");
    pairs_set(a, &kube->labels, ZONE_LABEL, node->allowed_hosts.count == 1 ? node->allowed_hosts.items[0] : node->host);
    each(label, node->labels)
        put_keyed(a, kube->labels, *label);
    each(taint, node->taints)
        push(a, kube->taints, taint_parse(a, *taint));
    return kube;
}

typedef struct {
    const AutoscaledPool *pool;
    Strings nodes, pods;
    int64_t memory;
} Growth;

static const NodeSpec *next_vacancy(const Pilot *pilot, const Growth *growth)
{
    each(node, pilot->spec->largest->nodes)
        if (str_eq(node->pool, growth->pool->name) && !by_key(pilot->nodes, node->name) &&
            !strings_have(growth->nodes, node->name))
            return node;
    return NULL;
}

static Growth try_pool(const Pilot *pilot, const AutoscaledPool *pool, const Layout *now, Tenants waiting)
{
    Arena *a = pilot->arena;
    Growth growth = {.pool = pool};
    Layout *layout = layout_copy(a, now);
    const NodeSpec *vacancy = next_vacancy(pilot, &growth);
    const KubeNode *kube = vacancy ? imagine(pilot, vacancy) : NULL;
    each(tenant, waiting) {
        bool placed = growth.nodes.count && layout_place(layout, tenant);
        if (!placed && kube) {
            layout_add_node(layout, kube, pilot->world->daemons);
            placed = layout_place(layout, tenant);
            if (!placed) {
                layout_remove_node(layout, kube->name);
                continue;
            }
            push(a, growth.nodes, vacancy->name);
            growth.memory += vacancy->memory;
            vacancy = next_vacancy(pilot, &growth);
            kube = vacancy ? imagine(pilot, vacancy) : NULL;
        }
        if (placed)
            push(a, growth.pods, tenant->uid);
    }
    return growth;
}

static const char *pods_named(Arena *a, Tenants tenants)
{
    return tenants.count == 1 ? str_format(a, "a pod of %s", tenants.items[0].name)
                              : str_format(a, "%zu pods, such as one of %s", tenants.count, tenants.items[0].name);
}

/* Takes out the pods that the nodes have room for as they are. The scheduler then knows a rule that the layout does
 * not. */
static Tenants pods_in_need(Pilot *pilot, Layout *layout)
{
    Arena *a = pilot->arena;
    Tenants waiting = {0}, needy = {0}, refused = {0};
    Spells served = {0};
    each(tenant, pilot->world->tenants)
        if (!tenant->host && (tenant->movable || tenant->bare) && !is_expendable(tenant))
            push(a, waiting, *tenant);
    tenants_sort(waiting);
    each(tenant, waiting) {
        const Spell *known = by_key(pilot->logbook->served, tenant->uid);
        Spell spell = known ? *known : (Spell){0};
        bool fits = (known || !has_hard_spread(tenant)) && layout_place(layout, tenant);
        spell.since = spell.since ? spell.since : pilot->now;
        bool overdue = known && is_due(pilot, spell.since + scheduler_patience);
        if (overdue && fits)
            spell.tries = GROWTHS_PER_POD;
        if (known)
            push(a, served, spell);
        if (overdue && spell.tries >= GROWTHS_PER_POD)
            push(a, refused, *tenant);
        else if (!fits && (!known || overdue))
            push(a, needy, *tenant);
    }
    pilot->logbook->served = served;
    if (refused.count)
        note_held(pilot, CONTROLLER_AUTOSCALE, "in vain",
                  "A new node did not help %s, so no more are added for that. `kubectl describe pod` has the "
                  "scheduler's reason.",
                  pods_named(a, refused));
    return needy;
}

static const char *growth_text(Arena *a, size_t nodes, const char *pool)
{
    return str_format(a, "Add %zu node%s to %s, for pods that find no room.", nodes, nodes == 1 ? "" : "s", pool);
}

static const char *growth_key(Arena *a, const AutoscaledPool *pool)
{
    return str_format(a, "grow %s", pool->name);
}

static bool may_grow(Pilot *pilot, const AutoscaledPool *pool)
{
    return may_try(pilot, pool_key(pilot->arena, pool->name)) && may_try(pilot, growth_key(pilot->arena, pool));
}

/* Nodes that are half made come first. It finishes only those that it began. */
static bool finish_pool(Pilot *pilot, const AutoscaledPool *pool)
{
    Arena *a = pilot->arena;
    Strings unbuilt = {0};
    bool its_own = false;
    each(crew, pilot->nodes)
        if (crew->fitness == NODE_UNBUILT && !crew->record->leaving && str_eq(crew->record->pool, pool->name))
            push(a, unbuilt, crew->name);
    each(deed, pilot->logbook->deeds)
        if (deed->kind == DEED_GROW && str_eq(deed->subject, pool->name))
            its_own = deed->state != JOB_SUCCEEDED;
    const char *names = strings_join(a, unbuilt, ", ");
    if (unbuilt.count && !its_own)
        note_held(pilot, CONTROLLER_AUTOSCALE, growth_key(a, pool),
                  "A job left %s unfinished. Retry it, or apply the definition.", names);
    else if (unbuilt.count && may_grow(pilot, pool))
        propose(pilot, DEED_GROW, pool->name, growth_key(a, pool), str_format(a, "Finish %s.", names))->nodes = unbuilt;
    return unbuilt.count;
}

static const char *why_no_pool_helps(const Pilot *pilot, const Tenant *tenant)
{
    Arena *a = pilot->arena;
    Strings reasons = {0};
    each(pool, pilot->spec->autoscaled) {
        const NodeSpec *vacancy = next_vacancy(pilot, &(Growth){.pool = pool});
        push(a, reasons,
             vacancy ? str_format(a, "In the pool %s, %s.", pool->name,
                                  new_node_objection(a, imagine(pilot, vacancy), pilot->world->daemons, tenant))
                     : str_format(a, "The pool %s is at its max.", pool->name));
    }
    return strings_join(a, reasons, " ");
}

bool consider_growth(Pilot *pilot)
{
    Arena *a = pilot->arena;
    Layout *layout = layout_new(a, kube_nodes_of(pilot), pilot->world->tenants);
    Tenants needy = pods_in_need(pilot, layout);
    Growth best = {0};
    bool helps = false;
    each(pool, pilot->spec->autoscaled) {
        Growth growth = try_pool(pilot, pool, layout, needy);
        helps = helps || growth.nodes.count;
        if (!finish_pool(pilot, pool) && growth.nodes.count && may_grow(pilot, pool) &&
            (growth.pods.count > best.pods.count ||
             (growth.pods.count == best.pods.count && growth.memory < best.memory)))
            best = growth;
    }
    if (needy.count && !helps)
        note_held(pilot, CONTROLLER_AUTOSCALE, "no pool", "No node is added for %s. %s", pods_named(a, needy),
                  why_no_pool_helps(pilot, needy.items));
    if (!best.pool)
        return helps;
    Intent *intent = propose(pilot, DEED_GROW, best.pool->name, growth_key(a, best.pool),
                             growth_text(a, best.nodes.count, best.pool->name));
    intent->nodes = intent->request.steering.added = best.nodes;
    intent->pods = best.pods;
    return true;
}

const Intent *intent_halved(Arena *a, const Intent *intent)
{
    if (intent->request.steering.added.count < 2)
        return NULL;
    Intent *smaller = NEW(a, Intent);
    *smaller = *intent;
    smaller->nodes.count = smaller->request.steering.added.count /= 2;
    smaller->pods.count = intent->pods.count * smaller->nodes.count / intent->nodes.count;
    smaller->deed.text = growth_text(a, smaller->nodes.count, intent->deed.subject);
    return smaller;
}
