/* What a definition comes to once each node has its values. A short text can make that vast. */
#include "internal.h"

enum { NODE_BYTES = MIB, NODE_VALUES = 50000, ALL_BYTES = 32 * MIB, ALL_COPIES = 200000 };

/* Nodes share what is passed on as it is, such as patches. Other values they may each hold a copy of. */
static void weigh(const KeyNode *key, json_t *value, Expansion *node)
{
    const char *name;
    json_t *member;
    node->bytes += 2 + (int64_t)json_string_length(value);
    node->values++;
    node->copies += key != NULL;
    key = key && key->key.type != KEY_DATA ? key : NULL;
    if (node->values > NODE_VALUES)
        return;
    each_json(item, value)
        weigh(key ? key_member(key, "*") : NULL, item, node);
    json_object_foreach(value, name, member) {
        node->bytes += (int64_t)strlen(name);
        weigh(key ? key_member(key, key->key.type == KEY_MAP ? "*" : name) : NULL, member, node);
    }
}

static void weigh_member(const KeyNode *parent, json_t *object, const char *name, const char *path, Expansion *own)
{
    Expansion before = *own;
    if (json_object_get(object, name))
        weigh(key_member(parent, name), json_object_get(object, name), own);
    int64_t weight = own->bytes - before.bytes + 160 * (own->copies - before.copies);
    if (weight > own->heaviest_weight) {
        own->heaviest_weight = weight;
        own->heaviest = path;
    }
}

bool expansion_add(Arena *a, const Grammar *grammar, const Spec *spec, const NodeSpec *node, Expansion *all,
                   Problems *problems)
{
    Expansion own = {0};
    const char *name;
    json_t *origin;
    json_object_foreach(node->origins, name, origin)
        weigh_member(grammar->machine, node->json, name, json_string_value(origin), &own);
    /* These go into each node's configuration too. */
    weigh_member(grammar->root, spec->json, "os", "os", &own);
    weigh_member(grammar->root, spec->json, "ssh", "ssh", &own);
    all->bytes += own.bytes;
    all->copies += own.copies;
    if (own.bytes > NODE_BYTES || own.values > NODE_VALUES)
        problem_error(problems, own.heaviest, "Shorten it, or have the node fetch large files itself.",
                      "This gives %s more than a node may have, which is %s in %d values.", node->name,
                      size_format(a, NODE_BYTES), NODE_VALUES);
    else if (all->bytes > ALL_BYTES || all->copies > ALL_COPIES)
        problem_error(problems, own.heaviest, "Shorten it, give it to fewer nodes, or split the cluster.",
                      "Every node gets this, and together they would have more than %s.",
                      all->bytes > ALL_BYTES ? size_format(a, ALL_BYTES) : str_format(a, "%d settings", ALL_COPIES));
    else
        return true;
    return false;
}
