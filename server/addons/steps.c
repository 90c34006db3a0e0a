/* Installing, awaiting and removing one add-on. */
#include "internal.h"

static const char uninitialized[] = "node.cloudprovider.kubernetes.io/uninitialized";

static bool ensure_namespace(Scope *scope, Kube *kube, const Addon *addon)
{
    Arena *a = scope->arena;
    const char *path = str_format(a, "/api/v1/namespaces/%s", addon->release.namespace);
    json_t *namespace = jpack(a, "{s{ss s{}}}", "metadata", "name", addon->release.namespace, "labels");
    bool privileged = jbool(addon->entry, "privileged");
    static const char *const modes[] = {"enforce", "audit", "warn"};
    for (size_t i = 0; privileged && i < COUNT(modes); i++)
        json_object_set(jget(namespace, "metadata.labels"), str_format(a, "pod-security.kubernetes.io/%s", modes[i]),
                        jpack(a, "s", "privileged"));
    if (kube_get(a, kube, &scope->error, "%s", path))
        return !privileged || kube_merge(a, kube, path, namespace, &scope->error);
    return scope->error.kind == ERROR_NOT_FOUND &&
           kube_call(a, kube, (KubeRequest){.method = "POST", .path = "/api/v1/namespaces", .body = namespace},
                     &scope->error);
}

StepResult addon_install(Scope *scope, Kube *kube, const Addon *addon)
{
    Arena *a = scope->arena;
    HelmRelease release = addon->release;
    release.digest = scope->args->addon.digest;
    release.version = scope->args->addon.version;
    if (!ensure_namespace(scope, kube, addon))
        return scope_error(scope);
    StepResult prepared = sync_objects(scope, kube, addon, OBJECTS_BEFORE_CHART);
    if (prepared != STEP_DONE)
        return prepared;
    json_t *labels = helm_release_labels(a, kube, release.namespace, release.name, &scope->error);
    if (!labels)
        return scope_error(scope);
    const char *status = jstr(labels, "status");
    if (str_eq(status, "deployed") && str_eq(jstr(labels, "slipway-digest"), release.digest) &&
        helm_revision_is_ours(labels))
        return STEP_DONE;
    bool unfinished = str_matches(status, "^(pending-|uninstalling)");
    if (unfinished && !helm_revision_is_ours(labels)) {
        step_hint(scope->step, "If that run was killed, clear it with `helm -n %s rollback %s`.", release.namespace,
                  release.name);
        return step_wait(scope->step, "a helm run that Slipway did not start, which has left %s %s", release.name,
                         status);
    }
    /* One job runs per cluster, so this run of ours was killed. */
    if (unfinished) {
        step_log(scope->step, "An interrupted helm run left the release %s; clearing that.", status);
        return helm_drop_revision(a, kube, release.namespace, labels, &scope->error)
                   ? step_wait(scope->step, "the release to be cleared")
                   : scope_error(scope);
    }
    step_log(scope->step, "helm upgrade --install %s %s, version %s, from %s", release.name, release.chart,
             release.version, release.repository);
    release.revision = (int)jint(labels, "version") + 1;
    Strings revealed = {0};
    if ((release.values = fill_credentials(scope, addon, release.values, &revealed)) &&
        helm_install(a, scope->env->tools, kube, &release, &scope->error))
        return STEP_DONE;
    redact_secrets(scope->arena, &scope->error, revealed);
    return scope_error(scope);
}

static bool set_uninitialized(Scope *scope, Kube *kube, const KubeNode *node, bool on)
{
    Taints taints = {0};
    if (on)
        push(scope->arena, taints, (Taint){uninitialized, "true", .effect = "NoSchedule"});
    each(taint, node->taints)
        if (!str_eq(taint->key, uninitialized))
            push(scope->arena, taints, *taint);
    return kube_patch_node(scope->arena, kube, node->name, (NodePatch){node->resource_version, .taints = &taints},
                           &scope->error);
}

/* A cloud controller takes only nodes with this taint, and a kubelet sets it only as it registers. Older nodes get it
   here, one at a time, so that a controller that does not work keeps pods off one node at most. */
static StepResult initialize_nodes(Scope *scope, Kube *kube, const Addon *addon)
{
    KubeNodes nodes;
    bool listed = kube_list_nodes(scope->arena, kube, &nodes, &scope->error);
    each(record, scope->ledger->nodes) {
        const KubeNode *node = by_key(nodes, record->hostname);
        bool tainted = node && by_key(node->taints, uninitialized);
        if (!node || !kube_node_is_ready(node) || (node->provider_id && !tainted))
            continue;
        if (!tainted && (!step_remember(scope->step, "tainted", jpack(scope->arena, "s", node->name), &scope->error) ||
                         !set_uninitialized(scope, kube, node, true)))
            return scope_error(scope);
        step_hint(
            scope->step,
            "Look at the log of %s. It must reach Proxmox with its token, and a VM's name must start with its node's.",
            addon->name);
        return step_wait(scope->step, "%s to find the VM of %s", addon->name, record->hostname);
    }
    return scope_outcome(scope, listed);
}

StepResult addon_stop_awaiting(Scope *scope, Kube *kube, const Addon *addon)
{
    const char *name = json_string_value(step_recall(scope->step, "tainted"));
    if (!name || addon->rank != RANK_CLOUD)
        return STEP_DONE;
    const KubeNode *node = kube_get_node(scope->arena, kube, name, &scope->error);
    return scope_outcome(scope, node && set_uninitialized(scope, kube, node, false));
}

StepResult addon_await(Scope *scope, Kube *kube, const Addon *addon)
{
    Arena *a = scope->arena;
    const char *missing = addon_shortfall(a, kube, addon, false), *class = addon->storage_class;
    StepResult result = missing ? STEP_DONE : sync_objects(scope, kube, addon, OBJECTS_AFTER_CHART);
    if (result == STEP_DONE && !missing && addon->rank == RANK_CLOUD)
        result = initialize_nodes(scope, kube, addon);
    if (result != STEP_DONE)
        return result;
    if (!missing && jget(addon->entry, "workloads"))
        missing = addon_shortfall(a, kube, addon, true);
    if (!missing && class && !kube_get(a, kube, &scope->error, "/apis/storage.k8s.io/v1/storageclasses/%s", class))
        missing = str_format(a, "the StorageClass %s", class);
    if (missing) {
        step_hint(scope->step, "Look at `kubectl -n %s get pods`. The nodes must be able to pull its images.",
                  addon_namespace(addon));
        return step_wait(scope->step, "%s", missing);
    }
    InstalledAddon installed = scope->args->addon.summary;
    installed.name = addon->name;
    AUTO_LEDGER_EDIT edit = scope_edit(scope);
    put_keyed(a, edit.state.addons.installed, installed);
    return scope_outcome(scope, ledger_commit(&edit));
}

bool addon_forget(Scope *scope, const char *name)
{
    AUTO_LEDGER_EDIT edit = scope_edit(scope);
    drop_keyed(scope->arena, edit.state.addons.installed, name);
    drop_keyed(scope->arena, edit.state.addons.objects, name);
    drop_keyed(scope->arena, edit.state.addons.releases, name);
    return ledger_commit(&edit);
}

bool addon_hand_over(Scope *scope, const char *name)
{
    AUTO_LEDGER_EDIT edit = scope_edit(scope);
    InstalledAddon *installed = by_key(edit.state.addons.installed, name);
    if (installed)
        jset_str(installed->summary, "managedBy", "argocd");
    return ledger_commit(&edit);
}

static StepResult check_volumes(Scope *scope, Kube *kube, const char *driver)
{
    Strings volumes = {0};
    if (!volumes_of_driver(scope->arena, kube, driver, &volumes, &scope->error))
        return scope_error(scope);
    each(volume, volumes) {
        if (!strings_have(scope->args->volumes, *volume)) {
            step_hint(scope->step, "Plan again, and agree to its loss.");
            return step_fail(scope->step, "It now has the volume %s, which the plan did not name.", *volume);
        }
    }
    return STEP_DONE;
}

StepResult addon_remove(Scope *scope, Kube *kube, const char *name)
{
    Arena *a = scope->arena;
    const json_t *entry = addon_entry(name);
    const AddonRelease *known = by_key(scope->ledger->state.addons.releases, name);
    if (!known)
        return STEP_DONE;
    StepResult result = jget(entry, "storage") ? check_volumes(scope, kube, jstr(entry, "storage.driver")) : STEP_DONE;
    /* While its operator still runs, since their finalizers need it. */
    if (result != STEP_DONE || (result = delete_objects(scope, kube, name, OBJECTS_AFTER_CHART)) != STEP_DONE)
        return result;
    each_json(object, jget(entry, "beforeRemoval"))
        if (!kube_apply(a, kube, object, &scope->error) && scope->error.kind != ERROR_NOT_FOUND)
            return scope_error(scope);
    if (known->namespace && !helm_uninstall(a, scope->env->tools, kube, known->namespace, name, &scope->error))
        return scope_error(scope);
    result = delete_objects(scope, kube, name, OBJECTS_BEFORE_CHART);
    return result != STEP_DONE ? result : scope_outcome(scope, addon_forget(scope, name));
}

/* A cluster must be destroyable in any state, so this gives way when it cannot be done. */
StepResult addon_stop(Scope *scope, Kube *kube, const char *name)
{
    Arena *a = scope->arena;
    const json_t *entry = addon_entry(name);
    const char *running = NULL;
    each_json(workload, jget(entry, "stop")) {
        const char *path =
            str_format(a, "/apis/apps/v1/namespaces/%s/%s", jstr(entry, "namespace"), json_string_value(workload));
        const json_t *stopped = kube_call(a, kube,
                                          (KubeRequest){"PATCH", path, jpack(a, "{s{si}}", "spec", "replicas", 0),
                                                        .content_type = "application/merge-patch+json"},
                                          &scope->error);
        if (!stopped && scope->error.kind != ERROR_NOT_FOUND) {
            step_log(scope->step, "%s cannot be stopped, and goes down with its nodes: %s", name, scope->error.message);
            return STEP_DONE;
        }
        if (jint(stopped, "status.replicas"))
            running = json_string_value(workload);
    }
    return running && step_elapsed(scope->step) < MINUTE ? step_wait(scope->step, "%s to stop", running) : STEP_DONE;
}
