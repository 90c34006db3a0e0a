/* What two definitions differ in. */
#include "internal.h"

#include "slipway/crypto.h"

static bool holds_documents(const KeyNode *node)
{
    each(member, node->members)
        if (holds_documents(*member))
            return true;
    return node->key.type == KEY_DATA;
}

static json_t *shown(Arena *a, const KeyNode *node, json_t *value)
{
    if (!value || !holds_documents(node))
        return value;
    AUTO_ARENA scratch = arena_new();
    return jcount(value, "")
               ? jpack(a, "s", str_format(a, "digest %.16s", text_digest(scratch, jdump_canonical(scratch, value))))
               : NULL;
}

static Strings keys_of_both(Arena *a, json_t *from, json_t *to)
{
    Strings names = jkeys(a, to), earlier = jkeys(a, from);
    each(name, earlier)
        if (!json_object_get(to, *name))
            push(a, names, *name);
    return names;
}

static void compare(Arena *a, const KeyNode *node, Difference values, Differences *found)
{
    if (!node || values.from == values.to || json_equal(values.from, values.to))
        return;
    if (node->key.type != KEY_OBJECT && node->key.type != KEY_MAP) {
        values.from = shown(a, node, values.from);
        values.to = shown(a, node, values.to);
        if (values.from || values.to)
            push(a, *found, values);
        return;
    }
    Strings names = keys_of_both(a, values.from, values.to);
    each(name, names)
        compare(a, key_member(node, node->key.type == KEY_MAP ? "*" : *name),
                (Difference){path_join(a, values.path, *name), json_object_get(values.from, *name),
                             json_object_get(values.to, *name), values.node, values.key},
                found);
}

/* A key that is written nowhere follows from another one, which is compared where it stands. */
static void compare_node(Arena *a, const KeyNode *keys, const NodeSpec *before, const NodeSpec *after,
                         Differences *found)
{
    each(member, keys->members) {
        const char *key = (*member)->name, *path = str_or(jstr(after->origins, key), jstr(before->origins, key));
        if (path)
            compare(a, *member, (Difference){path, jget(before->json, key), jget(after->json, key), after->name, key},
                    found);
    }
}

static bool has_nodes_in(const Spec *spec, const char *pool)
{
    each(node, spec->nodes)
        if (str_eq(node->pool, pool))
            return true;
    return false;
}

static bool is_chosen_by_slipway(Arena *a, const Spec *spec, const char *path)
{
    each(addon, spec->unpinned_addons)
        if (str_eq(path, str_format(a, "addons.%s.version", *addon)))
            return true;
    return false;
}

Differences spec_differences(Arena *a, const Spec *before, const Spec *after)
{
    const KeyNode *root = after->grammar->root;
    Differences all = {0}, found = {0};
    each(member, root->members)
        if (!str_matches((*member)->name, "^(defaults|pools|nodes)$"))
            compare(a, *member,
                    (Difference){(*member)->name, jget(before->json, (*member)->name),
                                 .to = jget(after->json, (*member)->name)},
                    &all);
    each(difference, all)
        if (!is_chosen_by_slipway(a, before, difference->path) || !is_chosen_by_slipway(a, after, difference->path))
            push(a, found, *difference);
    /* A pool without nodes has nothing else to show its keys by. */
    Strings pools = keys_of_both(a, jget(before->json, "pools"), jget(after->json, "pools"));
    each(pool, pools) {
        bool empty = !has_nodes_in(before, *pool) && !has_nodes_in(after, *pool);
        const char *path = str_format(a, empty ? "pools.%s" : "pools.%s.autoscale", *pool);
        const KeyNode *keys = key_member(key_member(root, "pools"), "*");
        compare(a, empty ? keys : key_member(keys, "autoscale"),
                (Difference){path, jget(before->json, path), .to = jget(after->json, path)}, &found);
    }
    each(node, after->nodes)
        if (spec_node(before, node->name))
            compare_node(a, key_member(key_member(root, "nodes"), "*"), spec_node(before, node->name), node, &found);
    return found;
}
