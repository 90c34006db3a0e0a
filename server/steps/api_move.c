/* The steps that take the cluster from one address of its API to another. */
#include "internal.h"

#define KUBE_PROXY "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"

/* The ConfigMaps in which kubeadm and Talos note the endpoint, by namespace and name. */
static const Pair endpoint_maps[] = {{"kube-system", "kubeadm-config"},
                                     {"kube-system", "kube-proxy"},
                                     {"kube-system", "kubeconfig-in-cluster"},
                                     {"kube-public", "cluster-info"}};

static bool repoint_config_maps(Scope *scope, Kube *kube, const char *from, const char *to, bool *proxy_uses_it)
{
    Arena *a = scope->arena;
    const size_t scheme = strlen("https://");
    for (size_t i = 0; i < COUNT(endpoint_maps); i++) {
        const Pair place = endpoint_maps[i];
        const char *path = str_format(a, "/api/v1/namespaces/%s/configmaps/%s", place.key, place.value);
        const json_t *map = kube_get(a, kube, &scope->error, "%s", path);
        if (!map && scope->error.kind != ERROR_NOT_FOUND)
            return false;
        const char *data = jget(map, "data") ? jdump(a, jget(map, "data")) : "",
                   *moved = str_replace(a, str_replace(a, data, from, to),
                                        str_format(a, "controlPlaneEndpoint: %s", from + scheme),
                                        str_format(a, "controlPlaneEndpoint: %s", to + scheme));
        *proxy_uses_it = *proxy_uses_it || (str_eq(place.key, "kube-system") && str_has(moved, to));
        if (!str_eq(data, moved) &&
            !kube_merge(a, kube, path, jpack(a, "{sO}", "data", jparse(a, moved)), &scope->error))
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

static const char *endpoint_port(const char *endpoint)
{
    return strrchr(endpoint, ':') + 1;
}

static json_t *api_host_setting(const json_t *container, const char *host)
{
    json_t *setting = jfind(jget(container, "env"), "name", "KUBERNETES_SERVICE_HOST");
    return str_eq(jstr(setting, "value"), host) ? setting : NULL;
}

/* The workloads that go past the Service to that address, as a pod network without kube-proxy must. With `to`, each is
   given that one. */
static bool find_direct_clients(Scope *scope, Kube *kube, const char *from, const char *to, Strings *names)
{
    static const char *const kinds[] = {"daemonsets", "deployments"};
    Arena *a = scope->arena;
    for (size_t i = 0; i < COUNT(kinds); i++) {
        const json_t *list = kube_get(a, kube, &scope->error, "/apis/apps/v1/%s", kinds[i]);
        if (!list)
            return false;
        each_json(workload, jget(list, "items")) {
            json_t *pod = jget(workload, "spec.template.spec"), *containers = jpack(a, "[]");
            json_array_extend(containers, jget(pod, "containers"));
            json_array_extend(containers, jget(pod, "initContainers"));
            bool uses_it = false;
            each_json(container, containers) {
                json_t *setting = api_host_setting(container, endpoint_host(a, from));
                uses_it = uses_it || setting;
                if (!setting || !to)
                    continue;
                jset_str(setting, "value", endpoint_host(a, to));
                json_t *port = jfind(jget(container, "env"), "name", "KUBERNETES_SERVICE_PORT");
                if (str_eq(jstr(port, "value"), endpoint_port(from)))
                    jset_str(port, "value", endpoint_port(to));
            }
            if (!uses_it)
                continue;
            const char *namespace = jstr(workload, "metadata.namespace"), *name = jstr(workload, "metadata.name");
            push(a, *names, str_format(a, "%s/%s", namespace, name));
            if (to &&
                !kube_merge(a, kube, str_format(a, "/apis/apps/v1/namespaces/%s/%s/%s", namespace, kinds[i], name),
                            jpack(a, "{s{s{sO}}}", "spec", "template", "spec", pod), &scope->error))
                return false;
        }
    }
    return true;
}

bool follow_moved_api(Scope *scope, Kube *kube)
{
    const LedgerState *state = &scope->ledger->state;
    Strings changed = {0};
    bool proxy_uses_it = false;
    each(past, state->past_endpoints)
        if (!str_eq(*past, state->endpoint) &&
            (!find_direct_clients(scope, kube, *past, state->endpoint, &changed) ||
             !repoint_config_maps(scope, kube, *past, state->endpoint, &proxy_uses_it)))
            return false;
    return !proxy_uses_it || restart_proxy(scope, kube, state->endpoint);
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
    Arena *a = scope.arena;
    const LedgerState *state = &scope.ledger->state;
    const char *former = state->former_api.endpoint, *host = endpoint_host(a, state->endpoint);
    Strings left = {0};
    if (former && !str_eq(endpoint_host(a, former), host) && !find_direct_clients(&scope, kube, former, NULL, &left))
        return scope_error(&scope);
    if (left.count) {
        step_hint(step,
                  "Both addresses still work. Set KUBERNETES_SERVICE_HOST there to %s, and apply again. "
                  "Cilium's chart calls it k8sServiceHost.",
                  host);
        return step_wait(step, "%s to stop using %s", strings_join(a, left, ", "), endpoint_host(a, former));
    }
    return scope_outcome(&scope, scope_set(&scope, state.former_api_leaves, true));
}

static StepResult forget_former_api(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    AUTO_LEDGER_EDIT edit = scope_edit(&scope);
    Address former = edit.state.former_api.vip;
    if (edit.state.former_api.endpoint)
        put_keyed(scope.arena, edit.state.past_endpoints, edit.state.former_api.endpoint);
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
