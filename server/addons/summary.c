/* What the ledger keeps of an installed add-on: the user's options, and digests of what may hold secrets. Pure. */
#include "internal.h"

const char *document_digest(Arena *a, const json_t *document)
{
    return str_format(a, "digest %.16s", text_digest(a, jdump_canonical(a, document)));
}

json_t *addon_objects(Arena *a, const Addon *addon)
{
    json_t *objects = jpack(a, "[]");
    json_array_extend(objects, jget(addon->entry, "before"));
    json_array_extend(objects, jget(addon->entry, "manifests"));
    return objects;
}

InstalledAddon addon_summary(Arena *a, const Addon *addon, SecretVersions secrets)
{
    json_t *summary = jpack(a, "{ss*}", "version", addon->release.version), *objects = addon_objects(a, addon);
    jmerge(summary, addon->options);
    jset_str(summary, "managedBy", addon->handed_over ? "argocd" : "slipway");
    if (addon->release.chart)
        jset_str(summary, "values", document_digest(a, addon->release.values));
    if (json_array_size(objects))
        jset_str(summary, "objects", document_digest(a, objects));
    each(name, addon->secrets) {
        const SecretVersion *stored = by_key(secrets, *name);
        json_object_set(summary, str_format(a, "secret %s", *name),
                        jpack(a, "s", str_format(a, "version %d", stored ? (int)stored->version : 0)));
    }
    return installed_addon(a, addon->name, summary);
}

const char *addon_summary_digest(Arena *a, const InstalledAddon *summary)
{
    return str_slice(a, text_digest(a, jdump_canonical(a, summary->summary)), 32);
}

/* Of a new add-on, only what the user has written is news. */
static bool is_telling(const Addon *addon, const char *key, const json_t *value)
{
    if (str_eq(key, "values"))
        return jcount(addon->release.values, "") && !json_equal(addon->release.values, addon->own_values);
    return str_eq(key, "objects") ? addon->rank == RANK_OWN
                                  : !json_is_false(value) && !str_eq(json_string_value(value), "slipway");
}

Fields addon_differences(Arena *a, const Addon *addon, const InstalledAddon *last, const InstalledAddon *wanted)
{
    json_t *before = last ? last->summary : NULL;
    Strings keys = jkeys(a, wanted->summary), old_keys = jkeys(a, before);
    each(key, old_keys)
        strings_add_once(a, &keys, *key);
    Fields fields = {0};
    each(key, keys) {
        json_t *from = json_object_get(before, *key), *to = json_object_get(wanted->summary, *key);
        if (last ? !json_equal(from, to) : is_telling(addon, *key, to))
            push(a, fields,
                 (Field){.path = *key,
                         .from = from,
                         .to = to,
                         .why = last && addon->unpinned && str_eq(*key, "version")
                                    ? "It is the version that Slipway pins for this Kubernetes."
                                    : NULL});
    }
    return fields;
}
