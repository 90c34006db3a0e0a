/* The steps of an upgrade. A version counts only once the node is seen to run it. */
#include "internal.h"

static StepResult check_cluster(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_LEDGER);
    if (!kube)
        return scope.result;
    Arena *a = scope.arena;
    step_hint(step, "An upgrade goes on only while the cluster is healthy. Repair that first, then retry the job.");
    EtcdView view = etcd_survey(a, scope.env, scope.ledger, scope.ledger->nodes);
    KubeNodes nodes;
    bool listed = kube_list_nodes(a, kube, &nodes, &scope.error);
    each(record, scope.ledger->nodes) {
        /* One that is yet to be removed, or to replace another, is no part of the upgrade. */
        if (!record->joined || !spec_node(scope.env->spec, record->name))
            continue;
        if (record->controlplane && !strings_have(view.healthy, record->hostname))
            return await_health(&scope, str_format(a, "the etcd member on %s to be healthy", record->hostname));
        if (!kube_node_is_ready(by_key(nodes, record->hostname)))
            return await_health(&scope,
                                listed ? str_format(a, "%s to be Ready", record->hostname) : scope.error.message);
    }
    const char *objection = addons_objection(a, kube, addons_wanted(a, scope.env->site, scope.env->spec), scope.ledger,
                                             NULL, (Strings){0}),
               *next = scope.args->upgrade.next_kubernetes;
    if (objection)
        return step_wait(step, "%s", objection);
    Strings removed = {0};
    if (next && !removed_apis_in_use(a, scope.env, scope.ledger, version_minor(next), &removed, &scope.error))
        return scope_error(&scope);
    step_hint(step, "Move its clients to a newer API, and list it in upgrade.ignoreRemovedApis.");
    return removed.count ? step_fail(step, "Kubernetes %s does not have %s, which is in use.", next,
                                     strings_join(a, removed, " or "))
                         : STEP_DONE;
}

static StepResult check_images(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_RECORD))
        return scope.result;
    step_hint(
        step,
        "No node was changed. Check that the version exists, and that the nodes reach its registry or a mirror of it.");
    return scope_outcome(&scope, scope_driver(&scope)->fetch_images(scope.arena, scope_guest(&scope),
                                                                    scope.args->upgrade.system, &scope.error));
}

/* `upgrade` is what a rollback would undo, or NULL. Without `extensions`, those on record stay. */
static bool record_system(Scope *scope, const char *os, const char *extensions, const SystemUpgrade *upgrade)
{
    Arena *a = scope->arena;
    AUTO_LEDGER_EDIT edit = scope_edit(scope);
    json_object_set(edit.record.settings, SETTING_OS, jpack(a, "s?", os));
    if (extensions)
        json_object_set(edit.record.settings, SETTING_EXTENSIONS, jpack(a, "s", extensions));
    drop_keyed(a, edit.state.last_upgrades, scope->record->uuid);
    if (upgrade)
        push(a, edit.state.last_upgrades, *upgrade);
    return ledger_commit(&edit);
}

static bool record_upgrade(Scope *scope)
{
    Arena *a = scope->arena;
    const json_t *before = step_recall(scope->step, "before.system");
    const NodeRecord wanted = {.settings =
                                   scope_flavor(scope)->settings(a, scope->env->spec, scope->ledger, scope->node)};
    SystemUpgrade upgrade = {.uuid = scope->record->uuid};
    return (!before || decode(a, &system_upgrade_codec, before, &upgrade, "The step's journal", &scope->error)) &&
           record_system(scope, record_versions(&wanted).os, record_extensions(&wanted), before ? &upgrade : NULL);
}

/* A failed boot falls back to the old system, so coming back proves nothing. */
static StepResult upgrade_system(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube;
    const KubeNode *node = scope_open(&scope, step, NEEDS_RECORD) ? await_registration(&scope, &kube) : NULL;
    if (!node)
        return scope.result;
    Arena *a = scope.arena;
    const FlavorDriver *driver = scope_driver(&scope);
    const char *name = scope.record->hostname, *version = driver->flavor->os_version(a, node),
               *target = scope.env->spec->os_version;
    json_t *boot = jpack(scope.arena, "s?", node->boot_id);
    if (driver->runs_image(a, scope_guest(&scope), node))
        return scope_outcome(&scope, record_upgrade(&scope));
    step_hint(step,
              "Look at the console of VM %d. No further node is upgraded, and this one stays cordoned. Retry the job "
              "when the node runs; if it never does, replace it.",
              scope.record->vmid);
    json_t *system =
        encode(a, &system_upgrade_codec,
               &(SystemUpgrade){.from = version, .to = target, .extensions = record_extensions(scope.record)});
    if (!step_recall(step, "before") &&
        !step_remember(step, "before", jpack(a, "{sO? sO}", "boot", boot, "system", system), &scope.error))
        return scope_error(&scope);
    bool restarted = !json_equal(step_recall(step, "before.boot"), boot);
    if (restarted && !str_eq(version, target))
        return step_fail(step, "%s came back with %s: the new system did not boot.", name,
                         str_or(version, "another system"));
    if (!restarted && !step_recall(step, "asked") &&
        (!driver->upgrade(a, scope_guest(&scope), &scope.error) ||
         !step_remember(step, "asked", json_true(), &scope.error)))
        return scope_error(&scope);
    return step_wait(step, "%s to come back with the new image", name);
}

static StepResult roll_back_system(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube;
    const KubeNode *node = scope_open(&scope, step, NEEDS_RECORD) ? await_registration(&scope, &kube) : NULL;
    if (!node)
        return scope.result;
    const FlavorDriver *driver = scope_driver(&scope);
    json_t *boot = jpack(scope.arena, "s?", node->boot_id), *before = step_recall(step, "boot");
    const SystemUpgrade *undone = &scope.args->upgrade.undone;
    const char *version = driver->flavor->os_version(scope.arena, node);
    step_hint(step, "Look at the console of VM %d.", scope.record->vmid);
    if (before && !json_equal(before, boot))
        return str_eq(version, undone->from)
                   ? scope_outcome(&scope, record_system(&scope, undone->from, undone->extensions, NULL))
                   : step_fail(step, "%s came back with %s.", scope.record->hostname,
                               str_or(version, "another system"));
    /* Asking twice would undo it. So when the answer was lost, the node first gets the time that a restart takes. */
    bool due = !step_recall(step, "answered") && (!before || step_elapsed(step) > scope.env->spec->boot_timeout);
    if (due && (!step_remember(step, "boot", boot, &scope.error) ||
                !driver->roll_back(scope.arena, scope_guest(&scope), &scope.error) ||
                !step_remember(step, "answered", json_true(), &scope.error)))
        return scope_error(&scope);
    return step_wait(step, "%s to come back", scope.record->hostname);
}

/* What the node's own API server, or its kubelet, says that it is; NULL with the scope's error set. */
static const char *seen_version(Scope *scope, bool kubelet)
{
    Arena *a = scope->arena;
    Kube *kube = kubelet ? scope_kube(scope) : kube_at_node(a, scope->env, scope->ledger, scope->record, &scope->error);
    if (!kube || !kube_get(a, kube, &scope->error, "/readyz"))
        return NULL;
    if (!kubelet)
        return jstr(kube_get(a, kube, &scope->error, "/version"), "gitVersion");
    const KubeNode *node = kube_get_node(a, kube, scope->record->hostname, &scope->error);
    return node ? node->kubelet_version : NULL;
}

static bool record_unconfirmed(Scope *scope, const char *version)
{
    AUTO_LEDGER_EDIT edit = scope_edit(scope);
    pairs_set(scope->arena, &edit.state.unconfirmed, scope->record->uuid, version);
    return ledger_commit(&edit);
}

static StepResult upgrade_kubernetes(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_RECORD))
        return scope.result;
    Arena *a = scope.arena;
    const FlavorDriver *driver = scope_driver(&scope);
    bool kubelet = scope.args->upgrade.kubelet, needs_restart;
    const char *target = kubelet ? scope.env->spec->kubelet_version : scope.env->spec->kubernetes_version,
               *part = kubelet ? "kubelet" : "API server";
    if (!step_recall(step, "configured")) {
        const Secret *config = driver->render(a, scope_guest(&scope), &scope.error);
        if (!config || !record_unconfirmed(&scope, target) ||
            !driver->configure(a, scope_guest(&scope), config, CONFIGURE_LIVE, &needs_restart, &scope.error) ||
            !step_remember(step, "configured", json_true(), &scope.error))
            return scope_error(&scope);
    }
    const char *seen = seen_version(&scope, kubelet);
    if (str_eq(seen, str_format(a, "v%s", target)))
        return scope_outcome(&scope, record_settings(&scope, false));
    step_hint(step,
              "Look at the log of the %s on that node, and check that nothing pins its version. No further node is "
              "upgraded.",
              part);
    return step_wait(step, "the %s of %s to run %s (%s)", part, scope.record->hostname, target,
                     seen ? str_format(a, "it runs %s", seen) : str_or(scope.error.message, "it does not say"));
}

/* The system makes kube-proxy, CoreDNS and their like once, and never updates them. */
static StepResult sync_manifests(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_LEDGER);
    if (!kube)
        return scope.result;
    each(record, scope.ledger->nodes)
        if (!scope.record && record->controlplane && record->joined)
            scope.record = record;
    json_t *objects =
        scope.record ? scope_driver(&scope)->manifests(scope.arena, scope_guest(&scope), &scope.error) : json_null();
    each_json(object, objects)
        if (!kube_apply(scope.arena, kube, object, &scope.error))
            return scope_error(&scope);
    return scope_outcome(&scope, objects);
}

static StepResult pause_job(Step *step)
{
    return step_pause_job(step, "The canary is done, and the job is paused. Look at the node, then run `slipway job "
                                "resume` or `slipway job cancel`.");
}

const StepHandler upgrade_steps[] = {
    {STEP_UPGRADE_CHECK, check_cluster, 15 * MINUTE, 2 * SECOND, NULL},
    {STEP_UPGRADE_IMAGES, check_images, 30 * MINUTE, MINUTE, NULL},
    {STEP_UPGRADE_MANIFESTS, sync_manifests, 15 * MINUTE, 2 * SECOND, NULL},
    {STEP_NODE_UPGRADE, upgrade_system, 30 * MINUTE, 3 * MINUTE, NULL},
    {STEP_NODE_ROLL_BACK, roll_back_system, 30 * MINUTE, 2 * MINUTE, NULL},
    {STEP_NODE_KUBERNETES, upgrade_kubernetes, 15 * MINUTE, MINUTE, NULL},
    {STEP_JOB_PAUSE, pause_job, 5 * MINUTE, 0, NULL},
    {0},
};
