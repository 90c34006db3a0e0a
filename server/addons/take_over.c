/* Describes releases that someone installed with helm, as they are. */
#include "internal.h"

static void describe_as_addon(Arena *a, const json_t *entry, json_t *given, json_t *definition)
{
    const char *name = jstr(entry, "name");
    if (str_eq(jstr(entry, "provides"), "cni"))
        jset_str(definition, "kubernetes.cni", name);
    /* It keeps its data where the nodes' own configurations put it. */
    if (jget(entry, "storage.label"))
        jset_str(given, "disk", SYSTEM_DISK_NAME);
    jset(definition, str_format(a, "addons.%s", name), given);
}

static bool describe_release(Arena *a, Kube *kube, const json_t *metadata, const char *repository, json_t *definition,
                             Error *error)
{
    const char *name = jstr(metadata, "labels.name"), *namespace = jstr(metadata, "namespace");
    const json_t *record = helm_release_record(a, kube, namespace, jget(metadata, "labels"), error);
    if (!record)
        return false;
    const char *chart = jstr(record, "chart.metadata.name"),
               *version = str_or(jstr(record, "chart.metadata.version"), "");
    const json_t *entry = jfind(catalog_entries(), "chart", chart);
    Strings secrets = document_secret_keys(a, jget(record, "config"));
    if (secrets.count) {
        error_set(error, ERROR_INVALID,
                  "The values of %s seem to hold secrets (%s), which would stay in the definition's history.", name,
                  strings_join(a, secrets, ", "));
        return fail_hint(error, "Adopt the cluster without it. Then store them with `slipway secret set`, and add the "
                                "release to the definition with `takenOver: true`.");
    }
    json_t *given = jpack(a, "{sb ss sO*}", "takenOver", true, "version", version, "values",
                          jcount(record, "config") ? jget(record, "config") : NULL);
    if (str_eq(jstr(entry, "name"), name) && str_eq(jstr(entry, "namespace"), namespace)) {
        jset_str(given, "version", version + (*version == 'v'));
        if (jget(entry, "storage")) {
            const json_t *class =
                kube_get(a, kube, error, "/apis/storage.k8s.io/v1/storageclasses/%s", jstr(entry, "storage.class"));
            jset(given, "default", json_boolean(kube_class_is_default(class)));
        }
        describe_as_addon(a, entry, given, definition);
        return true;
    }
    if (addon_entry(name)) {
        error_set(error, ERROR_INVALID, "The release %s is %s in %s, but Slipway's add-on of that name is %s in %s.",
                  name, chart, namespace, jstr(addon_entry(name), "chart"), jstr(addon_entry(name), "namespace"));
        return fail_hint(error, "Leave it out. It keeps running.");
    }
    if (!(repository = str_or(repository, jstr(entry, "repository")))) {
        error_set(error, ERROR_INVALID, "helm does not record which repository the chart of %s is from.", name);
        return fail_hint(error, "Name it: --release %s=https://charts.example.com", name);
    }
    jmerge(given, jpack(a, "{ss ss? ss}", "repository", repository, "chart", chart, "namespace", namespace));
    jmerge(definition, jpack(a, "{s{sO}}", "charts", name, given));
    return true;
}

bool addons_take_over(Arena *a, Kube *kube, Strings wishes, json_t *definition, Strings *others, Error *error)
{
    static const char path[] = "/api/v1/secrets?labelSelector=owner%3Dhelm,status%3Ddeployed";
    json_t *list = kube_call(a, kube, (KubeRequest){.method = "GET", .path = path, .metadata_only = true}, error);
    if (!list)
        return false;
    each_json(item, jget(list, "items"))
        strings_add_once(a, others, str_or(jstr(item, "metadata.labels.name"), "?"));
    const char *all = strings_join(a, *others, ", ");
    each(wish, wishes) {
        const char *name = str_slice(a, *wish, strcspn(*wish, "=")), *repository = strchr(*wish, '=');
        const json_t *found = NULL;
        each_json(item, jget(list, "items")) {
            if (!str_eq(jstr(item, "metadata.labels.name"), name))
                continue;
            if (found)
                return fail(error, ERROR_INVALID,
                            "The namespaces %s and %s both have a release named %s. Slipway cannot take either over.",
                            jstr(found, "namespace"), jstr(item, "metadata.namespace"), name);
            found = jget(item, "metadata");
        }
        if (!found)
            return fail(error, ERROR_INVALID, "The cluster has no deployed release named %s. It has: %s.", name,
                        str_or(all, "none"));
        if (!describe_release(a, kube, found, repository ? repository + 1 : NULL, definition, error))
            return false;
        drop_keyed(a, *others, name);
    }
    return true;
}
