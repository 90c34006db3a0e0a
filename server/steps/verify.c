/* The checks that end a build, and that `slipway verify` repeats. Each passes, fails with a cause, or does not apply.
 */
#include "internal.h"

static bool is_patient(const Scope *scope)
{
    return step_elapsed(scope->step) < scope->args->check.patience;
}

static StepResult wait_or_fail(Scope *scope, const char *awaited)
{
    return is_patient(scope) ? step_wait(scope->step, "%s", awaited)
                             : step_fail(scope->step, "Gave up after %s of waiting for %s",
                                         duration_format(scope->arena, scope->args->check.patience), awaited);
}

static StepResult check_api(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    const char *endpoint = scope.ledger->state.endpoint;
    Kube *kube = kube_at(scope.arena, scope.env, scope.ledger, endpoint, &scope.error);
    if (kube && kube_get(scope.arena, kube, &scope.error, "/readyz"))
        return step_conclude(step, true, "%s is ready.", endpoint);
    step_hint(step, "The VIP needs a healthy etcd, and must be reachable from Slipway.");
    return wait_or_fail(&scope, str_format(scope.arena, "%s: %s", endpoint, scope.error.message));
}

static StepResult check_etcd(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    EtcdView view = etcd_survey(scope.arena, scope.env, scope.ledger, scope.ledger->nodes);
    Strings expected = {0};
    each(record, scope.ledger->nodes)
        if (record->controlplane)
            push(scope.arena, expected, record->hostname);
    each(member, view.members)
        push(scope.arena, expected, member->hostname);
    step_hint(step, "Look at etcd's log on that node, or plan the definition to repair it.");
    each(hostname, expected)
        if (!strings_have(view.healthy, *hostname))
            return wait_or_fail(&scope, str_format(scope.arena, "the etcd member on %s to be healthy", *hostname));
    return step_conclude(step, true, "%zu of %zu members are healthy.", view.healthy.count, view.members.count);
}

/* False, with the scope's error, when Kubernetes does not tell. */
static bool find_unready(Scope *scope, Kube *kube, Strings *hostnames)
{
    KubeNodes nodes;
    if (!kube_list_nodes(scope->arena, kube, &nodes, &scope->error))
        return false;
    each(record, scope->ledger->nodes)
        if (!kube_node_is_ready(by_key(nodes, record->hostname)))
            push(scope->arena, *hostnames, record->hostname);
    return true;
}

static StepResult check_nodes(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_LEDGER);
    if (!kube)
        return scope.result;
    Strings unready = {0};
    bool seen = find_unready(&scope, kube, &unready);
    step_hint(step, "Look at `kubectl describe node`, or plan the definition to repair it.");
    return !seen           ? wait_or_fail(&scope, str_format(scope.arena, "Kubernetes: %s", scope.error.message))
           : unready.count ? wait_or_fail(&scope, str_format(scope.arena, "%s to be Ready",
                                                             strings_join(scope.arena, unready, ", ")))
                           : step_conclude(step, true, "%zu of %zu are Ready.", scope.ledger->nodes.count,
                                           scope.ledger->nodes.count);
}

static StepResult check_addons(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_LEDGER);
    if (!kube)
        return scope.result;
    Strings names = {0};
    Addons addons = addons_wanted(scope.arena, scope.env->site, scope.env->spec);
    each(addon, addons) {
        if (addon->handed_over || !addon->release.chart)
            continue;
        if (!addon_is_whole(scope.arena, kube, addon, &scope.error)) {
            step_hint(step, "%s", str_or(scope.error.hint, "Look at the Kubernetes API."));
            return scope.error.kind == ERROR_NOT_FOUND
                       ? step_fail(step, "The add-on is not whole: %s.", scope.error.message)
                       : wait_or_fail(&scope, scope.error.message);
        }
        const char *missing = addon_shortfall(scope.arena, kube, addon, true);
        step_hint(step, "Look at `kubectl -n %s get pods`.", addon->release.namespace);
        if (missing)
            return wait_or_fail(&scope, missing);
        push(scope.arena, names, addon->name);
    }
    return names.count ? step_conclude(step, true, "%s.", strings_join(scope.arena, names, ", "))
                       : step_conclude(step, false, "Slipway manages none.");
}

static StepResult check_gpu(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_LEDGER);
    if (!kube)
        return scope.result;
    Arena *a = scope.arena;
    const Addon *addon = addons_find(addons_wanted(a, scope.env->site, scope.env->spec), scope.args->addon.name);
    if (scope.args->check.inapplicable || !addon)
        return step_conclude(step, false, "%s", str_or(scope.args->check.inapplicable, "The add-on is gone."));
    KubeNodes nodes;
    if (!kube_list_nodes(a, kube, &nodes, &scope.error))
        return wait_or_fail(&scope, str_format(a, "Kubernetes: %s", scope.error.message));
    step_hint(step, "Look at the log of the device plugin in %s, and for the GPU's driver in the node's kernel log.",
              addon_namespace(addon));
    Strings offers = {0};
    each(record, scope.ledger->nodes) {
        const NodeSpec *defined = spec_node(scope.env->spec, record->name);
        const KubeNode *node = by_key(nodes, record->hostname);
        int64_t count = node ? pairs_int(node->allocatable, addon->gpu.resource) : 0;
        if (!defined || !addon_has_gpu_on(addon, defined))
            continue;
        if (!count)
            return wait_or_fail(&scope, str_format(a, "%s to offer %s", record->hostname, addon->gpu.resource));
        push(a, offers, str_format(a, "%s offers %d", record->hostname, (int)count));
    }
    return step_conclude(step, offers.count, "%s.", str_or(strings_join(a, offers, ", "), "No node has such a GPU"));
}

static const char *namespace_path(const Scope *scope)
{
    const char *token = json_string_value(step_recall(scope->step, "token"));
    return token ? str_format(scope->arena, "/api/v1/namespaces/slipway-verify-%s", token) : NULL;
}

/* STEP_DONE once the namespace, and the volume that was made for it, are gone. */
static StepResult clean_up(Scope *scope, Kube *kube)
{
    Arena *a = scope->arena;
    const char *path = namespace_path(scope), *volume = json_string_value(step_recall(scope->step, "volume"));
    if (path && kube_get(a, kube, &scope->error, "%s", path))
        return kube_delete(a, kube, path, &scope->error) ? step_wait(scope->step, "its pods to be removed")
                                                         : scope_error(scope);
    if (path && scope->error.kind != ERROR_NOT_FOUND)
        return scope_error(scope);
    if (volume && kube_get(a, kube, &scope->error, "/api/v1/persistentvolumes/%s", volume))
        return step_wait(scope->step, "its volume %s to be removed", volume);
    return STEP_DONE;
}

static StepResult abandon_probe(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_LEDGER);
    return kube ? clean_up(&scope, kube) : scope.result;
}

/* Looks until the check has passed or had its time, and notes the verdict. */
static StepResult reach_verdict(Scope *scope, Kube *kube, ProbeLook *look)
{
    Arena *a = scope->arena;
    Probe probe = {scope, kube, .token = json_string_value(step_recall(scope->step, "token"))};
    /* Nothing is made, or left to clean up, while the API is away. */
    if (!probe.token && !kube_get(a, kube, &scope->error, "/version"))
        return wait_or_fail(scope, str_format(a, "Kubernetes: %s", scope->error.message));
    if (!probe.token &&
        !step_remember(scope->step, "token", jpack(a, "s", probe.token = random_hex(a, 4)), &scope->error))
        return scope_error(scope);
    probe.namespace = str_format(a, "slipway-verify-%s", probe.token);
    bool passed = kube_apply(a, kube,
                             jpack(a, "{ss ss s{ss}}", "apiVersion", "v1", "kind", "Namespace", "metadata", "name",
                                   probe.namespace),
                             &scope->error) &&
                  look(&probe);
    const char *remark =
        str_or(probe.remark, str_format(a, "Kubernetes: %s", str_or(scope->error.message, "no answer")));
    if (!passed && is_patient(scope))
        return step_wait(scope->step, "%s", remark);
    return scope_outcome(scope, step_remember(scope->step, "verdict",
                                              jpack(a, "{sb ss}", "passed", passed, "remark", str_printable(a, remark)),
                                              &scope->error));
}

static StepResult run_probe(Step *step, ProbeLook *look, const char *hint)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_LEDGER);
    if (!kube)
        return scope.result;
    if (scope.args->check.inapplicable)
        return step_conclude(step, false, "%s", scope.args->check.inapplicable);
    step_hint(step, "%s", hint);
    StepResult result = step_recall(step, "verdict") ? STEP_DONE : reach_verdict(&scope, kube, look);
    if (result != STEP_DONE || (result = clean_up(&scope, kube)) != STEP_DONE)
        return result;
    const json_t *verdict = step_recall(step, "verdict");
    if (jbool(verdict, "passed"))
        return step_conclude(step, true, "%s", jstr(verdict, "remark"));
    Strings unready = {0};
    if (find_unready(&scope, kube, &unready) && unready.count)
        step_hint(step, "Bring back what is not Ready first, since that may be the cause: %s.",
                  strings_join(scope.arena, unready, ", "));
    return step_fail(step, "Gave up after %s of waiting for %s",
                     duration_format(scope.arena, scope.args->check.patience), jstr(verdict, "remark"));
}

static StepResult check_dns(Step *step)
{
    return run_probe(step, probe_dns,
                     "Look at the coredns pods in kube-system. The nodes must also be able to pull verify.image.");
}

static StepResult check_network(Step *step)
{
    return run_probe(step, probe_network,
                     "Nodes must reach each other on the pod network's ports, and agree on their MTU.");
}

static StepResult check_load_balancer(Step *step)
{
    return run_probe(
        step, probe_load_balancer,
        "The range needs a free address. With BGP, the router must accept the nodes' AS number and password. "
        "If Slipway's network cannot reach the range, add loadBalancer to verify.skip.");
}

/* Without an add-on's class, the cluster's default one is tried if there is one. */
static StepResult check_storage(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_LEDGER);
    if (!kube)
        return scope.result;
    if (!scope.args->check.storage_class && !scope.args->check.inapplicable && !step_recall(step, "token")) {
        json_t *classes = kube_get(scope.arena, kube, &scope.error, "/apis/storage.k8s.io/v1/storageclasses");
        bool has_default = false;
        each_json(class, jget(classes, "items"))
            has_default = has_default || kube_class_is_default(class);
        if (classes && !has_default)
            return step_conclude(step, false, "The cluster has no default StorageClass.");
    }
    return run_probe(step, probe_storage, "Look at the storage add-on's pods, and at `kubectl get events -A`.");
}

static StepResult check_machine(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_RECORD))
        return scope.result;
    const char *remarks;
    if (scope_driver(&scope)->probe(scope.arena, scope_guest(&scope), &remarks, &scope.error))
        return step_conclude(step, true, "It does, and shows its own host key.");
    step_hint(step, "%s", str_or(scope.error.hint, "Look at its VM's console."));
    return step_fail(step, "%s", scope.error.message);
}

static StepResult record_verified(Step *step)
{
    AUTO_SCOPE scope;
    return scope_open(&scope, step, NEEDS_LEDGER) ? scope_outcome(&scope, scope_set(&scope, state.unverified, false))
                                                  : scope.result;
}

const StepHandler verify_steps[] = {
    {STEP_VERIFY_API, check_api, 15 * MINUTE, SECOND, NULL},
    {STEP_VERIFY_ETCD, check_etcd, 15 * MINUTE, SECOND, NULL},
    {STEP_VERIFY_NODES, check_nodes, 15 * MINUTE, SECOND, NULL},
    {STEP_VERIFY_ADDONS, check_addons, 15 * MINUTE, SECOND, NULL},
    {STEP_VERIFY_GPU, check_gpu, 15 * MINUTE, SECOND, NULL},
    {STEP_VERIFY_DNS, check_dns, 15 * MINUTE, 20 * SECOND, abandon_probe},
    {STEP_VERIFY_NETWORK, check_network, 15 * MINUTE, 30 * SECOND, abandon_probe},
    {STEP_VERIFY_LOAD_BALANCER, check_load_balancer, 15 * MINUTE, 30 * SECOND, abandon_probe},
    {STEP_VERIFY_STORAGE, check_storage, 15 * MINUTE, MINUTE, abandon_probe},
    {STEP_VERIFY_MACHINE, check_machine, 5 * MINUTE, SECOND, NULL},
    {STEP_CLUSTER_VERIFIED, record_verified, 5 * MINUTE, 0, NULL},
    {0},
};
