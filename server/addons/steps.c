#include "slipway/addons.h"

StepResult addon_install(Scope *scope, Kube *kube, const Addon *addon)
{
    Arena *a = scope->arena;
    const HelmRelease *release = &addon->release;
    json_t *labels = helm_release_labels(a, kube, release->namespace, release->name, &scope->error);
    if (!labels)
        return scope_error(scope);
    const char *status = jstr(labels, "status");
    if (str_eq(status, "deployed") && str_eq(jstr(labels, "slipway-digest"), release->digest))
        return STEP_DONE;
    /* Only a run of ours carries the label, and one job runs per cluster, so this one was killed. */
    if (str_starts(status, "pending-") && jstr(labels, "slipway-digest")) {
        step_log(scope->step, "An interrupted helm run left the release %s; clearing that.", status);
        return helm_drop_revision(a, kube, release->namespace, labels, &scope->error)
                   ? step_wait(scope->step, "the release to be cleared")
                   : scope_error(scope);
    }
    step_log(scope->step, "helm upgrade --install %s %s, version %s, from %s", release->name, release->chart,
             release->version, release->repository);
    return scope_outcome(scope, helm_install(a, scope->work->tools, kube, release, &scope->error));
}

/* How far the workload is from rolled out, or NULL. Pods on nodes that are down are not its fault. */
static const char *shortfall(Arena *a, const json_t *workload, int64_t nodes_down)
{
    bool per_node = str_eq(jstr(workload, "kind"), "DaemonSet");
    int64_t wanted = jint(workload, per_node ? "status.desiredNumberScheduled" : "spec.replicas");
    int64_t updated = jint(workload, per_node ? "status.updatedNumberScheduled" : "status.updatedReplicas");
    int64_t available = jint(workload, per_node ? "status.numberAvailable" : "status.availableReplicas");
    int64_t done = updated < available ? updated : available;
    if (jint(workload, "status.observedGeneration") >= jint(workload, "metadata.generation") && done > 0 &&
        done + nodes_down >= wanted)
        return NULL;
    return str_format(a, "%d of %d pods are up to date and ready", (int)done, (int)wanted);
}

/* Deletes what earlier jobs applied for the add-on and `kept` no longer has. */
static bool prune_manifests(Scope *scope, Kube *kube, const char *name, json_t *kept)
{
    const char *path = str_format(scope->arena, "manifests.%s", name);
    each_json(old, jget(scope->ledger->state, path)) {
        bool stays = false;
        each_json(manifest, kept)
            stays = stays || (str_eq(jstr(old, "kind"), jstr(manifest, "kind")) &&
                              json_equal(jget(old, "metadata"), jget(manifest, "metadata")));
        if (!stays && !kube_delete_object(scope->arena, kube, old, &scope->error))
            return false;
    }
    return scope_set_state(scope, path, kept);
}

StepResult addon_remove(Scope *scope, Kube *kube, const char *name)
{
    Arena *a = scope->arena;
    const char *release = str_format(a, "releases.%s", name), *namespace = jstr(scope->ledger->state, release);
    return scope_outcome(scope,
                         !namespace || (prune_manifests(scope, kube, name, NULL) &&
                                        helm_uninstall(a, scope->work->tools, kube, namespace, name, &scope->error) &&
                                        scope_set_state(scope, str_format(a, "addons.%s", name), NULL) &&
                                        scope_set_state(scope, release, NULL)));
}

StepResult addon_await(Scope *scope, Kube *kube, const Addon *addon)
{
    Arena *a = scope->arena;
    const char *namespace = addon->release.namespace;
    step_hint(scope->step, "Look at `kubectl -n %s get pods`. The nodes must be able to pull its images.", namespace);
    json_t *nodes = kube_get(a, kube, &scope->error, "/api/v1/nodes");
    if (!nodes)
        return scope_error(scope);
    int64_t nodes_down = 0;
    each_json(node, jget(nodes, "items"))
        nodes_down += str_eq(jstr(jfind(jget(node, "status.conditions"), "type", "Ready"), "status"), "Unknown");
    each(name, addon->workloads) {
        json_t *workload = kube_get(a, kube, &scope->error, "/apis/apps/v1/namespaces/%s/%s", namespace, *name);
        if (!workload)
            return scope_error(scope);
        const char *missing = shortfall(a, workload, nodes_down);
        if (missing)
            return step_wait(scope->step, "%s: %s", *name, missing);
    }
    if (jbool(scope->args, "lookOnly"))
        return STEP_DONE;
    if (!prune_manifests(scope, kube, addon->release.name, addon->manifests))
        return scope_error(scope);
    each_json(manifest, addon->manifests)
        if (!kube_apply(a, kube, manifest, &scope->error))
            return scope->error.kind == ERROR_NOT_FOUND
                       ? step_wait(scope->step, "%s to define the kind %s", addon->release.name, jstr(manifest, "kind"))
                       : scope_error(scope);
    return scope_outcome(
        scope, scope_set_state(scope, str_format(a, "addons.%s", addon->release.name), addon_summary(a, addon)));
}
