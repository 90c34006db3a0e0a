/* The steps that take the cluster from one address of its API to another. */
#include "internal.h"

#define KUBE_PROXY "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"

/* Those in which kubeadm and Talos note the endpoint. */
static bool repoint_config_maps(Scope *scope, Kube *kube, const char *from, const char *to, bool *proxy_uses_it)
{
    static const Pair places[] = {
        {"kube-public", "cluster-info"}, {"kube-system", "kube-proxy"}, {"kube-system", "kubeconfig-in-cluster"}};
    Arena *a = scope->arena;
    for (size_t i = 0; i < COUNT(places); i++) {
        const char *path = str_format(a, "/api/v1/namespaces/%s/configmaps/%s", places[i].key, places[i].value);
        const json_t *map = kube_get(a, kube, &scope->error, "%s", path);
        if (!map && scope->error.kind != ERROR_NOT_FOUND)
            return false;
        const char *data = jget(map, "data") ? jdump(a, jget(map, "data")) : "";
        *proxy_uses_it = *proxy_uses_it || (i > 0 && (str_has(data, from) || str_has(data, to)));
        if (str_has(data, from) &&
            !kube_merge(a, kube, path, jpack(a, "{sO}", "data", jparse(a, str_replace(a, data, from, to))),
                        &scope->error))
            return false;
    }
    return true;
}

/* It reads the endpoint as it starts. */
static bool restart_proxy(Scope *scope, Kube *kube, const char *endpoint)
{
    json_t *patch = jpack(scope->arena, "{s{s{s{s{ss}}}}}", "spec", "template", "metadata", "annotations",
                          "slipway/endpoint", endpoint);
    return kube_merge(scope->arena, kube, KUBE_PROXY, patch, &scope->error) || scope->error.kind == ERROR_NOT_FOUND;
}

static StepResult switch_api(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    Arena *a = scope.arena;
    const char *from = scope.ledger->state.former_api.endpoint,
               *to = kubernetes_endpoint(a, scope.env->spec, scope.ledger);
    Kube *kube = kube_at(a, scope.env, scope.ledger, to, &scope.error);
    step_hint(step, "The old address still works. Make the new one reachable and retry, or apply the old one again.");
    if (!kube || !kube_get(a, kube, &scope.error, "/readyz"))
        return step_wait(step, "the API at %s: %s", to, scope.error.message);
    bool proxy_uses_it = false;
    return scope_outcome(&scope, (str_eq(from, to) || repoint_config_maps(&scope, kube, from, to, &proxy_uses_it)) &&
                                     (!proxy_uses_it || restart_proxy(&scope, kube, to)) &&
                                     scope_set(&scope, state.endpoint, to));
}

static StepResult leave_former_api(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_LEDGER);
    if (!kube)
        return scope.result;
    const json_t *proxy = kube_get(scope.arena, kube, &scope.error, KUBE_PROXY);
    if (!proxy && scope.error.kind != ERROR_NOT_FOUND)
        return scope_error(&scope);
    if (jint(proxy, "status.observedGeneration") < jint(proxy, "metadata.generation") ||
        jint(proxy, "status.updatedNumberScheduled") < jint(proxy, "status.desiredNumberScheduled"))
        return step_wait(step, "kube-proxy to restart on every node");
    return scope_outcome(&scope, scope_set(&scope, state.former_api_leaves, true));
}

static StepResult forget_former_api(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    AUTO_LEDGER_EDIT edit = scope_edit(&scope);
    Address former = edit.state.former_api.vip;
    edit.state.former_api = (ApiAddress){0};
    edit.state.former_api_leaves = false;
    return scope_outcome(&scope,
                         (former == scope.env->spec->vip ||
                          ledger_release_address(scope.env->store, scope.ledger->cluster, former, &scope.error)) &&
                             ledger_commit(&edit));
}

const StepHandler api_move_steps[] = {
    {STEP_API_SWITCH, switch_api, 15 * MINUTE, 10 * SECOND, NULL},
    {STEP_API_LEAVE, leave_former_api, 15 * MINUTE, SECOND, NULL},
    {STEP_API_MOVED, forget_former_api, 5 * MINUTE, 0, NULL},
    {0},
};
