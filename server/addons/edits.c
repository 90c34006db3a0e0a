/* Notices a release that someone has upgraded or rolled back with helm. */
#include "internal.h"

static bool is_reference(const json_t *value)
{
    return jget(value, "$secret") || jget(value, "$proxmox");
}

/* Puts back the references that a step had replaced with secrets. `given` is what that step gave helm, if known. */
static json_t *unfilled(Arena *a, json_t *values, json_t *written, json_t *given)
{
    if (is_reference(written) && json_is_string(values))
        return !given || json_equal(values, given) ? written : jpack(a, "{ss}", "$secret", "(another value)");
    const char *key;
    json_t *member;
    json_object_foreach(values, key, member)
        json_object_set(values, key, unfilled(a, member, json_object_get(written, key), json_object_get(given, key)));
    each_json(item, values)
        json_array_set(values, item_index,
                       unfilled(a, item, json_array_get(written, item_index), json_array_get(given, item_index)));
    return values;
}

void collect_secret_texts(Arena *a, json_t *values, json_t *written, Strings *texts)
{
    if (is_reference(written) && json_string_length(values))
        strings_add_once(a, texts, json_string_value(values));
    const char *key;
    json_t *member;
    json_object_foreach(values, key, member)
        collect_secret_texts(a, member, json_object_get(written, key), texts);
    each_json(item, values)
        collect_secret_texts(a, item, json_array_get(written, item_index), texts);
}

static json_t *values_of(Arena *a, const json_t *record)
{
    return jget(record, "config") ? jclone(a, jget(record, "config")) : jpack(a, "{}");
}

/* NULL once helm has dropped that revision from its history. */
static json_t *values_given(Arena *a, Kube *kube, const Addon *addon)
{
    AUTO_ERROR error = {0};
    const json_t *labels = helm_own_release_labels(a, kube, addon->release.namespace, addon->name, &error);
    const json_t *record =
        json_is_object(labels) ? helm_release_record(a, kube, addon->release.namespace, labels, &error) : NULL;
    return record ? values_of(a, record) : NULL;
}

void observe_edit(Arena *a, Kube *kube, const Addon *addon, const Addon *in_force, const InstalledAddon *installed,
                  const json_t *labels, AddonFacts *facts)
{
    AUTO_ARENA scratch = arena_new();
    AUTO_ERROR error = {0};
    if ((!installed && !addon->taken_over) || addon->handed_over || !str_eq(jstr(labels, "status"), "deployed") ||
        helm_revision_is_ours(labels))
        return;
    const json_t *record = helm_release_record(scratch, kube, addon->release.namespace, labels, &error);
    if (!record)
        return;
    /* Without this label, the revision before may be one that 0.1.0 made. */
    json_t *given = jget(labels, "slipway-revision") ? values_given(scratch, kube, addon) : NULL;
    bool ours = json_equal(values_of(scratch, record), given);
    json_t *values = unfilled(a, values_of(a, record), (in_force ? in_force : addon)->release.values, given);
    ours =
        ours || (!given && installed && str_eq(document_digest(scratch, values), jstr(installed->summary, "values")));
    values = unfilled(a, values, addon->release.values, given);
    ours = ours || json_equal(values, addon->release.values);
    push(a, facts->edits,
         (ReleaseEdit){addon->name, (int)jint(labels, "version"), str_copy(a, jstr(record, "chart.metadata.version")),
                       ours ? NULL : values});
}
