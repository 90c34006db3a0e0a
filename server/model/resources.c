/* What pods ask of a node, as the scheduler adds it up. */
#include "slipway/model.h"

/* Rounded up, and at most a size that any number of pods can be added to. */
static int64_t quantity_parse(const char *text, double scale)
{
    static const struct {
        const char *suffix;
        double factor;
    } units[] = {{"n", 1e-9},    {"u", 1e-6},    {"m", 1e-3},    {"k", 1e3},     {"M", 1e6},
                 {"G", 1e9},     {"T", 1e12},    {"P", 1e15},    {"E", 1e18},    {"Ki", 0x1p10},
                 {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50}, {"Ei", 0x1p60}};
    char *suffix;
    double value = strtod(str_or(text, "0"), &suffix) * scale;
    for (size_t i = 0; i < COUNT(units); i++)
        if (str_eq(suffix, units[i].suffix))
            value *= units[i].factor;
    return value > 0x1p46 ? 1LL << 46 : value > 0 ? (int64_t)(value + 0.999) : 0;
}

Resources resources_parse(Pairs quantities)
{
    return (Resources){quantity_parse(pairs_get(quantities, "cpu"), 1000),
                       quantity_parse(pairs_get(quantities, "memory"), 1),
                       quantity_parse(pairs_get(quantities, "pods"), 1)};
}

int64_t quantity_of(Pairs quantities, const char *name)
{
    return quantity_parse(pairs_get(quantities, name), 1);
}

static void add_extras(Arena *a, Extras *extras, Pairs requests, bool beside)
{
    each(request, requests) {
        if (str_eq(request->key, "cpu") || str_eq(request->key, "memory"))
            continue;
        if (!by_key(*extras, request->key))
            push(a, *extras, (Extra){str_copy(a, request->key), 0});
        int64_t *amount = &by_key(*extras, request->key)->amount, own = quantity_of(requests, request->key);
        *amount = beside ? *amount + own : own > *amount ? own : *amount;
    }
}

Extras pod_extra_requests(Arena *a, const KubePod *pod)
{
    Extras extras = {0};
    each(container, pod->containers)
        add_extras(a, &extras, container->requests, true);
    each(container, pod->init_containers)
        add_extras(a, &extras, container->requests, str_eq(container->restart_policy, "Always"));
    return extras;
}

static Resources sum_of(Resources left, Resources right)
{
    return (Resources){left.millicores + right.millicores, left.memory + right.memory, 1};
}

static Resources most_of(Resources left, Resources right)
{
    return (Resources){left.millicores > right.millicores ? left.millicores : right.millicores,
                       left.memory > right.memory ? left.memory : right.memory, 1};
}

/* An init container runs beside the sidecars before it. Sidecars go on running beside the other containers. */
Resources pod_requests(const KubePod *pod)
{
    Resources running = {0}, starting = {0}, own = resources_parse(pod->own_requests);
    each(container, pod->init_containers) {
        Resources now = sum_of(running, resources_parse(container->requests));
        starting = most_of(starting, now);
        if (str_eq(container->restart_policy, "Always"))
            running = now;
    }
    each(container, pod->containers)
        running = sum_of(running, resources_parse(container->requests));
    return sum_of(most_of(most_of(running, starting), own), resources_parse(pod->overhead));
}
