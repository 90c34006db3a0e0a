/* Notices a release that someone has upgraded or rolled back with helm. */
#include "internal.h"

/* Puts back the references that a step had replaced with secrets. */
static void unfill(json_t *values, json_t *wanted)
{
    const char *key;
    json_t *member;
    json_object_foreach(wanted, key, member) {
        if ((jget(member, "$secret") || jget(member, "$proxmox")) && json_is_string(json_object_get(values, key)))
            json_object_set(values, key, member);
        else
            unfill(json_object_get(values, key), member);
    }
    each_json(item, wanted) {
        if (jget(item, "$secret") && json_is_string(json_array_get(values, item_index)))
            json_array_set(values, item_index, item);
        else
            unfill(json_array_get(values, item_index), item);
    }
}

void observe_edit(Arena *a, Kube *kube, const Addon *addon, const InstalledAddon *installed, const json_t *labels,
                  AddonFacts *facts)
{
    AUTO_ARENA scratch = arena_new();
    AUTO_ERROR error = {0};
    if (!installed || addon->handed_over || !str_eq(jstr(labels, "status"), "deployed") ||
        helm_revision_is_ours(labels))
        return;
    const json_t *record = helm_release_record(scratch, kube, addon->release.namespace, labels, &error);
    if (!record)
        return;
    json_t *values = jget(record, "config") ? jclone(a, jget(record, "config")) : jpack(a, "{}");
    unfill(values, addon->release.values);
    bool ours = json_equal(values, addon->release.values) ||
                str_eq(document_digest(scratch, values), jstr(installed->summary, "values"));
    push(a, facts->edits,
         (ReleaseEdit){addon->name, (int)jint(labels, "version"), str_copy(a, jstr(record, "chart.metadata.version")),
                       ours ? NULL : values});
}
