/* What a cluster shows of its add-ons. Nothing here changes it. */
#include "internal.h"

bool volumes_of_driver(Arena *a, Kube *kube, const char *driver, Strings *names, Error *error)
{
    KubeVolumes volumes;
    bool listed = kube_list_volumes(a, kube, &volumes, error);
    each(volume, volumes)
        if (str_eq(volume->driver, driver))
            push(a, *names, kube_volume_name(a, volume));
    strings_sort(names);
    return listed;
}

static void observe_outputs(Arena *a, Kube *kube, const Addon *addon, Pairs *outputs)
{
    AUTO_ERROR error = {0};
    const char *name;
    json_t *output;
    json_object_foreach(jget(addon->entry, "outputs"), name, output) {
        const json_t *service = jget(output, "service") ? kube_get(a, kube, &error, "/api/v1/namespaces/%s/services/%s",
                                                                   addon->release.namespace, jstr(output, "service"))
                                                        : NULL;
        const char *text = jstr(json_array_get(jget(service, "status.loadBalancer.ingress"), 0), "ip");
        Address address;
        if (jget(output, "value"))
            pairs_set(a, outputs, name, jstr(output, "value"));
        if (ipv4_parse(text, &address))
            pairs_set(a, outputs, name,
                      jget(output, "scheme") ? str_format(a, "%s://%s", jstr(output, "scheme"), text) : text);
    }
}

static Strings foreign_default_classes(Arena *a, Kube *kube, const Ledger *ledger)
{
    AUTO_ERROR error = {0};
    Strings names = {0};
    each_json(class, jget(kube_get(a, kube, &error, "/apis/storage.k8s.io/v1/storageclasses"), "items")) {
        const char *name = jstr(class, "metadata.name"),
                   *owner = jstr(jfind(catalog_entries(), "storage.class", name), "name");
        if (kube_class_is_default(class) && (!owner || !by_key(ledger->state.addons.releases, owner)))
            push(a, names, name);
    }
    return names;
}

AddonFacts addons_observe(Arena *a, Kube *kube, Addons addons, Addons in_force, const Ledger *ledger)
{
    AUTO_ERROR error = {0};
    AddonFacts facts = {0};
    if (!kube)
        return facts;
    observe_replicas(a, kube, &facts);
    each(addon, addons) {
        const json_t *labels =
            addon->release.chart ? helm_release_labels(a, kube, addon->release.namespace, addon->name, &error) : NULL;
        if (labels)
            pairs_set(a, &facts.releases, addon->name, str_or(jstr(labels, "status"), "missing"));
        observe_edit(a, kube, addon, addons_find(in_force, addon->name),
                     by_key(ledger->state.addons.installed, addon->name), labels, &facts);
        if (addon->rank == RANK_STORAGE && addon->is_default)
            facts.foreign_default = foreign_default_classes(a, kube, ledger);
        observe_outputs(a, kube, addon, &facts.outputs);
    }
    each(release, ledger->state.addons.releases) {
        const char *driver = jstr(addon_entry(release->name), "storage.driver");
        AddonItems volumes = {.addon = release->name};
        if (driver && !addons_find(addons, release->name) && volumes_of_driver(a, kube, driver, &volumes.names, &error))
            push(a, facts.volumes, volumes);
    }
    return facts;
}

const Secret *addons_secret_output(Arena *a, Kube *kube, Addons addons, const char *name, Error *error)
{
    each(addon, addons) {
        const json_t *output = json_object_get(jget(addon->entry, "outputs"), name);
        if (!jget(output, "secret"))
            continue;
        const json_t *secret = kube_get(a, kube, error, "/api/v1/namespaces/%s/secrets/%s", addon->release.namespace,
                                        jstr(output, "secret"));
        const char *text =
            base64_decode(a, json_string_value(json_object_get(jget(secret, "data"), jstr(output, "key"))));
        if (text && str_is_utf8(text))
            return secret_new(a, text);
        if (secret || error->kind == ERROR_NOT_FOUND) {
            error_set(error, ERROR_NOT_FOUND, "The cluster has no Secret %s/%s with a %s.", addon->release.namespace,
                      jstr(output, "secret"), jstr(output, "key"));
            error_set_hint(error,
                           "%s makes it when it first starts, and people delete it once they have set their own.",
                           addon->name);
        }
        return NULL;
    }
    error_set(error, ERROR_NOT_FOUND, "The cluster has no secret output named %s.", name);
    return NULL;
}

/* `excused` pods may be missing, for a reason that is not the workload's fault. */
static const char *workload_shortfall(Arena *a, const char *kind, const json_t *workload, int64_t excused)
{
    bool per_node = str_eq(kind, "daemonsets");
    bool rolls = !str_eq(jstr(workload, "spec.updateStrategy.type"), "OnDelete");
    int64_t wanted = jint(workload, per_node ? "status.desiredNumberScheduled" : "spec.replicas");
    int64_t updated = jint(workload, per_node ? "status.updatedNumberScheduled" : "status.updatedReplicas");
    int64_t available = jint(workload, per_node ? "status.numberAvailable" : "status.availableReplicas");
    /* During a rollout, the old pods are among the available ones. */
    int64_t surplus =
        per_node || jint(workload, "status.replicas") < updated ? 0 : jint(workload, "status.replicas") - updated;
    int64_t done = !rolls ? available : updated < available - surplus ? updated : available - surplus;
    if (jint(workload, "status.observedGeneration") >= jint(workload, "metadata.generation") && (done > 0 || !wanted) &&
        done + excused >= wanted)
        return NULL;
    return str_format(a, "%s/%s: %d of %d pods are up to date and ready", kind, jstr(workload, "metadata.name"),
                      done > 0 ? (int)done : 0, (int)wanted);
}

bool pod_is_of(const json_t *pod, const json_t *workload)
{
    const char *key;
    json_t *value, *selector = jget(workload, "spec.selector.matchLabels");
    json_object_foreach(selector, key, value)
        if (!json_equal(value, json_object_get(jget(pod, "metadata.labels"), key)))
            return false;
    return str_starts(jstr(pod, "metadata.name"), jstr(workload, "metadata.name"));
}

/* What each of its pods says about why it is not ready. */
static Strings pod_complaints(Arena *a, Kube *kube, const char *namespace, const json_t *workload)
{
    AUTO_ERROR error = {0};
    Strings complaints = {0};
    each_json(pod, jget(kube_get(a, kube, &error, "/api/v1/namespaces/%s/pods", namespace), "items"))
        if (pod_is_of(pod, workload) && kube_pod_complaint(a, pod))
            push(a, complaints, kube_pod_complaint(a, pod));
    return complaints;
}

/* Pods that fit on no open node, but might on a cordoned one. A DaemonSet's pods tolerate a cordon. */
static int64_t count_kept_off(Strings complaints, KubeNodes nodes)
{
    int64_t pods = 0, cordoned = 0;
    each(complaint, complaints)
        pods += str_has(*complaint, "node(s) were unschedulable");
    each(node, nodes)
        cordoned += node->unschedulable && kube_node_is_ready(node);
    return pods < cordoned ? pods : cordoned;
}

const char *addon_namespace(const Addon *addon)
{
    return str_or(addon->release.namespace, jstr(addon->entry, "namespace"));
}

static const char *find_shortfall(Arena *a, Kube *kube, const Addon *addon, bool with_operated, bool at_gate)
{
    AUTO_ERROR error = {0};
    const char *namespace = addon_namespace(addon);
    if (!namespace)
        return NULL;
    KubeNodes nodes;
    bool listed = kube_list_nodes(a, kube, &nodes, &error);
    int64_t nodes_down = 0;
    each(node, nodes)
        each(condition, node->conditions)
            nodes_down += str_eq(condition->type, "Ready") && str_eq(condition->status, "Unknown");
    Strings operated = jstrings(a, with_operated ? jget(addon->entry, "workloads") : NULL), seen = {0};
    static const char *const kinds[] = {"daemonsets", "statefulsets", "deployments"};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        json_t *workloads =
            listed ? kube_get(a, kube, &error, "/apis/apps/v1/namespaces/%s/%s", namespace, kinds[i]) : NULL;
        if (!workloads)
            return str_format(a, "Kubernetes: %s", error.message);
        each_json(workload, jget(workloads, "items")) {
            const char *name = str_format(a, "%s/%s", kinds[i], jstr(workload, "metadata.name"));
            const json_t *release =
                json_object_get(jget(workload, "metadata.annotations"), "meta.helm.sh/release-name");
            if (!str_eq(json_string_value(release), addon->name) && !strings_have(operated, name))
                continue;
            push(a, seen, name);
            const char *missing = workload_shortfall(a, kinds[i], workload, nodes_down);
            if (!missing)
                continue;
            Strings complaints = pod_complaints(a, kube, namespace, workload);
            int64_t kept_off = count_kept_off(complaints, nodes);
            /* No wait would start it, and the node that it waits for may be the one at the gate. */
            if (at_gate && kept_off && kept_off >= jint(workload, "spec.replicas"))
                continue;
            if (workload_shortfall(a, kinds[i], workload, nodes_down + kept_off))
                return complaints.count ? str_format(a, "%s (%.300s)", missing, complaints.items[0]) : missing;
        }
    }
    each(name, operated)
        if (!strings_have(seen, *name))
            return str_format(a, "%s to make %s", addon->name, *name);
    return !seen.count && addon->release.chart && addon->rank != RANK_OWN && !addon->handed_over
               ? str_format(a, "the workloads of %s, of which there are none", addon->name)
               : NULL;
}

const char *addon_shortfall(Arena *a, Kube *kube, const Addon *addon, bool with_operated)
{
    return find_shortfall(a, kube, addon, with_operated, false);
}

bool addon_is_whole(Arena *a, Kube *kube, const Addon *addon, Error *error)
{
    const char *namespace = addon->release.namespace;
    const json_t *labels = helm_release_labels(a, kube, namespace, addon->name, error);
    if (json_is_null(labels)) {
        error_set(error, ERROR_NOT_FOUND, "the helm release %s is gone", addon->name);
        return fail_hint(error, "Apply the definition to install it again.");
    }
    json_t *workloads = labels ? helm_release_workloads(a, kube, namespace, labels, error) : NULL;
    each_json(workload, workloads) {
        const char *name =
            str_format(a, "%ss/%s", str_lower(a, jstr(workload, "kind")), jstr(workload, "metadata.name"));
        if (kube_get(a, kube, error, "/apis/apps/v1/namespaces/%s/%s",
                     str_or(jstr(workload, "metadata.namespace"), namespace), name))
            continue;
        if (error->kind != ERROR_NOT_FOUND)
            return false;
        error_set(error, ERROR_NOT_FOUND, "%s of %s has been deleted", name, addon->name);
        return fail_hint(error, "`helm -n %s rollback %s %d` makes it again.", namespace, addon->name,
                         (int)jint(labels, "version"));
    }
    return workloads;
}

/* Jobs and Pods end by themselves. */
static bool objects_exist(Arena *a, Kube *kube, const AppliedObjects *objects, Error *error)
{
    enum { MOST_LOOKED_FOR = 20 };
    each_json(object, objects ? objects->manifests : NULL) {
        if (object_index >= MOST_LOOKED_FOR || str_matches(jstr(object, "kind"), "^(Job|Pod)$"))
            continue;
        const char *path = kube_object_path(a, kube, object, error);
        if (path && kube_get(a, kube, error, "%s", path))
            continue;
        error_set(error, error->kind, "the %s %s of %s has been deleted", jstr(object, "kind"),
                  jstr(object, "metadata.name"), objects->name);
        return fail_hint(error, "The next change to %s in the definition applies all its objects again.",
                         objects->name);
    }
    return true;
}

void addons_inspect(Arena *a, Kube *kube, Addons addons, const Ledger *ledger, AddonFacts *facts)
{
    each(addon, addons) {
        AUTO_ARENA scratch = arena_new();
        AUTO_ERROR error = {0};
        if (!by_key(ledger->state.addons.installed, addon->name) || addon->handed_over)
            continue;
        bool whole = addon->release.chart
                         ? addon_is_whole(scratch, kube, addon, &error)
                         : objects_exist(scratch, kube, by_key(ledger->state.addons.objects, addon->name), &error);
        const char *shortfall = whole ? addon_shortfall(scratch, kube, addon, true) : NULL;
        if (shortfall)
            push(a, facts->troubles,
                 (AddonTrouble){addon->name, .reason = str_format(a, "it waits for %s", shortfall)});
        else if (!whole && error.kind == ERROR_NOT_FOUND)
            push(a, facts->troubles,
                 (AddonTrouble){addon->name, true, str_copy(a, error.message), str_copy(a, error.hint)});
    }
}

const char *addons_objection(Arena *a, Kube *kube, Addons addons, const Ledger *ledger, const char *leaver,
                             Strings resting)
{
    const char *objection = NULL;
    each(addon, addons)
        if (!objection && addon->rank == RANK_NETWORK && by_key(ledger->state.addons.installed, addon->name))
            objection = find_shortfall(a, kube, addon, false, true);
    return objection ? objection : replicas_heal(a, kube, leaver, resting);
}
