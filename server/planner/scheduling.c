/* Where pods would fit, by their requests, node selectors and tolerations. */
#include "internal.h"

typedef struct {
    const char *name;
    const KubeNode *node;
    Resources left;
} Berth;

static bool tolerates(const Tenant *tenant, const Taint *taint)
{
    each(own, tenant->tolerations)
        if ((!str_or(own->effect, NULL) || str_eq(own->effect, taint->effect)) &&
            (!str_or(own->key, NULL) || str_eq(own->key, taint->key)) &&
            (str_eq(own->operator, "Exists") || str_eq(str_or(own->value, ""), str_or(taint->value, ""))))
            return true;
    return str_eq(taint->effect, "PreferNoSchedule");
}

static bool fits(const Tenant *tenant, const Berth *berth)
{
    Resources asked = tenant->requests;
    /* What a pod does not ask for may be overdrawn. */
    if ((asked.millicores && asked.millicores > berth->left.millicores) ||
        (asked.memory && asked.memory > berth->left.memory) || berth->left.pods < 1)
        return false;
    each(label, tenant->node_selector)
        if (!str_eq(pairs_get(berth->node->labels, label->key), label->value))
            return false;
    each(taint, berth->node->taints)
        if (!tolerates(tenant, taint))
            return false;
    return true;
}

static void take(Berth *berth, const Tenant *tenant)
{
    berth->left.millicores -= tenant->requests.millicores;
    berth->left.memory -= tenant->requests.memory;
    berth->left.pods--;
}

/* Those with the least choice first, and then the largest. */
static int compare_tenants(const void *left, const void *right)
{
    const Tenant *one = left, *other = right;
    int64_t keys[] = {(int64_t)other->node_selector.count - (int64_t)one->node_selector.count,
                      other->requests.memory - one->requests.memory,
                      other->requests.millicores - one->requests.millicores};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (keys[i])
            return keys[i] > 0 ? 1 : -1;
    return strcmp(one->name, other->name);
}

Tenants pods_without_room(Arena *a, Tenants tenants, KubeNodes staying, Strings leaving)
{
    AUTO_ARENA scratch = arena_new();
    LIST(Berth) berths = {0};
    Tenants moving = {0};
    Tenants homeless = {0};
    each(node, staying)
        if (kube_node_is_ready(node) && !node->unschedulable)
            push(scratch, berths, (Berth){node->name, node, resources_parse(node->allocatable)});
    each(tenant, tenants) {
        Berth *own = by_key(berths, tenant->host);
        if (own)
            take(own, tenant);
        else if (tenant->movable && strings_have(leaving, tenant->host))
            push(scratch, moving, *tenant);
    }
    if (moving.items)
        qsort(moving.items, moving.count, sizeof(Tenant), compare_tenants);
    each(tenant, moving) {
        Berth *best = NULL;
        /* As the scheduler does by default, it takes the emptiest. */
        each(berth, berths)
            if ((!best || berth->left.memory > best->left.memory) && fits(tenant, berth))
                best = berth;
        if (best)
            take(best, tenant);
        else
            push(a, homeless, *tenant);
    }
    return homeless;
}
