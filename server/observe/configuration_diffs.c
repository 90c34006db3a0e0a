/* Renders nodes' configurations as they are and as they will be, and shows how they differ. */
#include "internal.h"

/* Each takes a few runs of the flavor's tool. */
enum { MOST_RENDERED = 32 };

typedef struct {
    const char *likeness;
    const NodeAction *first;
    const Spec *before;
    ConfigurationDiff result;
} LikeNodes;

typedef struct {
    const Comparison *comparison;
    LIST(LikeNodes) groups;
    Strings keys;
} Rendering;

static void add_keys(Arena *a, json_t *value, Strings *keys)
{
    enum { SHORTEST_KEY = 12 };
    Strings texts = {0};
    jcollect_texts(a, value, &texts);
    each(text, texts)
        if (strlen(*text) >= SHORTEST_KEY)
            push(a, *keys, *text);
}

/* With a stand-in for every stored secret. */
static json_t *render(Arena *a, const Comparison *comparison, const Spec *spec, const NodeRecord *record)
{
    AUTO_ERROR error = {0};
    ClusterEnv env = *comparison->env;
    env.spec = spec;
    env.withheld_secrets = cluster_secret_names(a, spec);
    Guest guest = {&env, comparison->inputs->ledger, record, spec_node(spec, record->name), NULL};
    const Secret *config = driver_find(spec->flavor)->render(a, guest, &error);
    return config ? yaml_load_all(a, secret_reveal(config), &error) : NULL;
}

static void compare_group(void *context, size_t index)
{
    Rendering *rendering = context;
    const Comparison *comparison = rendering->comparison;
    LikeNodes *group = &rendering->groups.items[index];
    const NodeRecord *record = group->first->record;
    AUTO_ARENA a = arena_new();
    json_t *before = render(a, comparison, group->before, record),
           *after = before ? render(a, comparison, comparison->inputs->spec, &group->first->next) : NULL;
    if (after)
        group->result.diff = document_diff(
            comparison->arena, "configuration", before, after,
            (Secrecy){rendering->keys, .long_texts = jget(comparison->inputs->ledger->state.flavor, "models")});
}

static const char *likeness_of(Arena *a, const NodeAction *action)
{
    json_t *traits = jpack(a, "[s s?]", action->node->pool, action->record->adopted ? action->node->name : NULL);
    each(field, action->settings)
        json_array_append(traits, jpack(a, "[s O? O?]", field->path, field->from, field->to));
    return jdump_canonical(a, traits);
}

static void join_group(Rendering *rendering, const NodeAction *action)
{
    Arena *a = rendering->comparison->arena;
    const char *likeness = likeness_of(a, action);
    const Spec *before = by_key(rendering->groups, likeness) || rendering->groups.count == MOST_RENDERED
                             ? NULL
                             : source_of_settings(rendering->comparison, action->node->name, action->settings);
    if (before)
        push(a, rendering->groups, (LikeNodes){likeness, action, .before = before});
    LikeNodes *group = by_key(rendering->groups, likeness);
    if (group)
        push(a, group->result.nodes, action->node->name);
}

static void add_result(Arena *a, ConfigurationDiffs *diffs, ConfigurationDiff result)
{
    each(known, *diffs) {
        if (!str_eq(known->diff, result.diff))
            continue;
        each(node, result.nodes)
            push(a, known->nodes, *node);
        return;
    }
    push(a, *diffs, result);
}

ConfigurationDiffs configuration_diffs(const Comparison *comparison)
{
    Arena *a = comparison->arena;
    AUTO_ERROR error = {0};
    Rendering rendering = {.comparison = comparison};
    ConfigurationDiffs diffs = {0};
    const Secret *bundle = comparison->inputs->ledger->secrets;
    NodeActions actions =
        bundle ? decide_node_actions(a, comparison->inputs, comparison->world, NULL) : (NodeActions){0};
    each(action, actions)
        if (action->kind == NODE_KEEP && action->settings.count)
            join_group(&rendering, action);
    json_t *keys = rendering.groups.count ? yaml_load(a, secret_reveal(bundle), &error) : NULL;
    if (!keys)
        return diffs;
    add_keys(a, keys, &rendering.keys);
    push(a, rendering.keys, SECRET_STAND_IN);
    parallel_for(rendering.groups.count, 4, compare_group, &rendering);
    each(group, rendering.groups)
        if (group->result.diff)
            add_result(a, &diffs, group->result);
    return diffs;
}
