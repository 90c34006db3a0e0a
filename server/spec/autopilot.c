/* The keys that let Slipway act unasked, and what it has made of them. */
#include "internal.h"

bool spec_has_autopilot(const Spec *spec)
{
    return spec->repair_after || spec->autoscaled.count || spec->updates.length;
}

bool is_later_patch(const char *version, const char *than)
{
    Version one, other;
    return version_parse(version, &one) && version_parse(than, &other) && one.major == other.major &&
           one.minor == other.minor && one.patch > other.patch;
}

static int64_t duration_at(const json_t *json, const char *path)
{
    int64_t duration;
    return duration_parse(jstr(json, path), &duration) ? duration : 0;
}

static UpdateWindow read_window(Arena *a, const json_t *json)
{
    Strings days = str_split(a, WEEKDAYS, " "), time = str_split(a, jstr(json, "at"), ":"),
            only = jstrings(a, jget(json, "only"));
    if (!by_key(days, jstr(json, "day")) || time.count != 2)
        return (UpdateWindow){0};
    return (UpdateWindow){.length = duration_at(json, "window"),
                          .start = (by_key(days, jstr(json, "day")) - days.items) * DAY +
                                   strtol(time.items[0], NULL, 10) * HOUR + strtol(time.items[1], NULL, 10) * MINUTE,
                          .min_age = duration_at(json, "minAge"),
                          .soak = duration_at(json, "soak"),
                          .os = strings_have(only, "os"),
                          .kubernetes = strings_have(only, "kubernetes"),
                          .packages = strings_have(only, "packages")};
}

static void read_pool(Arena *a, Spec *spec, const char *name, json_t *pool, Problems *problems)
{
    const char *path = str_format(a, "pools.%s.autoscale", name), *count = str_format(a, "pools.%s.count", name);
    AutoscaledPool own = {name, (int)jint(pool, "autoscale.min"), (int)jint(pool, "autoscale.max"),
                          duration_at(pool, "autoscale.idleFor")};
    if (str_eq(jstr(pool, "role"), "controlplane")) {
        problem_error(problems, path, "Remove it, and set the pool's `count`.", "The control plane is not autoscaled.");
        return;
    }
    if (own.min > own.max && !problems_at(problems, path))
        problem_error(problems, path, "Lower min, or raise max.", "Its min of %d is above its max of %d.", own.min,
                      own.max);
    if (json_object_get(problems->positions, count))
        problem_warning(problems, count, "Remove it. The pool keeps the nodes that it has, within min and max.",
                        "The count of an autoscaled pool does nothing.");
    json_object_del(pool, "count");
    own.max = own.max < own.min ? own.min : own.max;
    push(a, spec->autoscaled, own);
}

static void check_window(const Spec *spec, Problems *problems)
{
    const UpdateWindow *window = &spec->updates;
    bool talos = str_eq(jstr(spec->json, "os.flavor"), "talos");
    if (!window->length)
        return;
    if (!(talos ? window->os : window->packages) && !(window->kubernetes && spec->kubernetes))
        problem_warning(problems, "autoUpdate.only", "Talos has `os`, and Ubuntu and Debian have `packages`.",
                        "Nothing that this cluster has would be updated.");
    if (window->soak >= window->length)
        problem_warning(problems, "autoUpdate.soak", "Make the window longer, or the soak shorter.",
                        "The window closes before the first node has soaked, so the others wait for a week.");
}

void read_autopilot(Arena *a, Spec *spec, Tuning tuning, Problems *problems)
{
    const char *name;
    json_t *json = spec->json, *pool;
    if (is_later_patch(tuning.os_version, jstr(json, "os.version")))
        jset_str(json, "os.version", tuning.os_version);
    if (is_later_patch(tuning.kubernetes_version, jstr(json, "kubernetes.version")))
        jset_str(json, "kubernetes.version", tuning.kubernetes_version);
    spec->repair_after = duration_at(json, "repair.after");
    spec->updates = read_window(a, jget(json, "autoUpdate"));
    check_window(spec, problems);
    json_object_foreach(jget(json, "pools"), name, pool)
        if (jget(pool, "autoscale"))
            read_pool(a, spec, name, pool, problems);
}

static bool is_disabled(const Spec *spec, const char *pool, int number)
{
    AUTO_ARENA a = arena_new();
    return json_is_false(jget(spec->json, str_format(a, "nodes.%s-%d.enabled", pool, number)));
}

/* An autoscaled pool keeps its lowest numbers, and is filled up with the lowest free ones. */
NodeNumbers pool_numbers(Arena *a, const Spec *spec, const char *pool, Tuning tuning)
{
    const AutoscaledPool *scaled = by_key(spec->autoscaled, pool);
    const char *prefix = str_format(a, "%s-", pool);
    bool exists[MAX_NODES + 1] = {false};
    int64_t count = 0, number;
    for (size_t i = 0; scaled && i < tuning.nodes.count; i++)
        if (str_starts(tuning.nodes.items[i], prefix) && str_to_int(tuning.nodes.items[i] + strlen(prefix), &number) &&
            number > 0 && number <= MAX_NODES && !exists[number] && !is_disabled(spec, pool, (int)number))
            count += exists[number] = true;
    int64_t least = !scaled             ? jint(json_object_get(jget(spec->json, "pools"), pool), "count")
                    : tuning.at_largest ? scaled->max
                                        : scaled->min;
    for (number = 1; count < least && number <= MAX_NODES; number++)
        if (!exists[number] && !(scaled && is_disabled(spec, pool, (int)number)))
            count += exists[number] = true;
    NodeNumbers numbers = {0};
    for (number = 1; number <= MAX_NODES && (!scaled || (int)numbers.count < scaled->max); number++)
        if (exists[number])
            push(a, numbers, (int)number);
    return numbers;
}

bool always_has_workers(const Spec *spec)
{
    each(node, spec->nodes) {
        const AutoscaledPool *pool = by_key(spec->autoscaled, node->pool);
        if (!node->controlplane && (!pool || pool->min))
            return true;
    }
    return false;
}
