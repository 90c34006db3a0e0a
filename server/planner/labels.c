/* A Node's labels and taints. Only those that the definition has, or once had, are touched. */
#include "internal.h"

static const char why[] = "It is set through the Kubernetes API.";

static Pairs compare_labels(Arena *a, const NodeSpec *node, const NodeRecord *record, Pairs actual, Fields *fields)
{
    Pairs changes = {0};
    Strings keys = pairs_keys(a, node->labels);
    each(key, record->owned.labels)
        strings_add_once(a, &keys, *key);
    each(key, keys) {
        const char *from = pairs_get(actual, *key), *to = pairs_get(node->labels, *key);
        if (str_eq(from, to))
            continue;
        push(a, changes, (Pair){*key, to});
        fields_add_text(a, fields, str_format(a, "labels.%s", *key), from, to, EFFECT_LIVE, why);
    }
    return changes;
}

static bool is_among(Arena *a, const Taint *taint, Strings texts, bool by_value)
{
    each(text, texts) {
        Taint other = taint_parse(a, *text);
        if (str_eq(taint->key, other.key) && str_eq(taint->effect, other.effect) &&
            (!by_value || str_eq(str_or(taint->value, ""), str_or(other.value, ""))))
            return true;
    }
    return false;
}

/* The whole new list, or NULL when it is as it should be. */
static const Taints *compare_taints(Arena *a, const NodeSpec *node, const NodeRecord *record, Taints actual,
                                    Fields *fields)
{
    Strings ours = {0};
    Taints *result = NEW(a, Taints);
    size_t right = 0;
    each(taint, actual) {
        if (!is_among(a, taint, record->owned.taints, false) && !is_among(a, taint, node->taints, false)) {
            push(a, *result, *taint);
            continue;
        }
        right += is_among(a, taint, node->taints, true);
        push(a, ours, taint_format(a, taint));
    }
    if (right == node->taints.count && right == ours.count)
        return NULL;
    each(text, node->taints)
        push(a, *result, taint_parse(a, *text));
    push(a, *fields, (Field){"taints", jarray_of(a, ours), jarray_of(a, node->taints), EFFECT_LIVE, .why = why});
    return result;
}

bool labels_differ(Arena *a, const NodeSpec *node, const NodeRecord *record, const KubeNode *actual, Fields *fields,
                   NodePatch *patch)
{
    /* With the version, a taint that a controller adds meanwhile is a conflict instead of being lost. */
    *patch = (NodePatch){.if_version = actual->resource_version};
    if (!record->joined || !strings_have(node->ignore, "labels"))
        patch->labels = compare_labels(a, node, record, actual->labels, fields);
    if (!record->joined || !strings_have(node->ignore, "taints"))
        patch->taints = compare_taints(a, node, record, actual->taints, fields);
    return patch->labels.count || patch->taints;
}

bool cordoned_by_us(const KubeNode *kube_node)
{
    return kube_node && kube_node->unschedulable && str_eq(pairs_get(kube_node->annotations, CORDON_MARK), "true");
}
