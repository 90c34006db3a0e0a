/* Steps that concern the cluster as a whole. */
#include "internal.h"

static StepResult make_secrets(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    if (scope.ledger->secrets)
        return STEP_DONE;
    const Secret *secrets = scope_driver(&scope)->make_secrets(scope.arena, scope.env->tools, &scope.error);
    return scope_outcome(&scope,
                         secrets && ledger_set_secrets(scope.env->store, scope.ledger->cluster, secrets, &scope.error));
}

/* At the endpoint alone: that is what nodes and users depend on. */
static StepResult await_api(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    const char *endpoint = scope.ledger->state.endpoint;
    Kube *kube = kube_at(scope.arena, scope.env, scope.ledger, endpoint, &scope.error);
    if (kube && kube_get(scope.arena, kube, &scope.error, "/readyz") &&
        kube_get(scope.arena, kube, &scope.error, "/api/v1/namespaces/kube-system"))
        return STEP_DONE;
    step_hint(step, "The control plane must be able to pull its container images, and the endpoint's address must be "
                    "free and reachable from Slipway. "
                    "Look at the console of a control-plane VM.");
    return step_wait(step, "the API at %s: %s", endpoint, scope.error.message);
}

static StepResult reset_cluster(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    AUTO_LEDGER_EDIT edit = scope_edit(&scope);
    const LedgerState old = edit.state;
    /* What is left is what the new cluster's plan wrote, or what outlives a cluster. */
    edit.state = (LedgerState){.unverified = old.unverified,
                               .endpoint = kubernetes_endpoint(scope.arena, scope.env->spec, scope.ledger),
                               .flavor = scope.args->flavor_state,
                               .rotation.cutoff = time_now(),
                               .addons.releases = old.addons.releases,
                               .proxmox_pools = old.proxmox_pools,
                               .has_autopilot = old.has_autopilot,
                               .patched = old.patched,
                               .snapshot_every = old.snapshot_every,
                               .snapshot_tried = old.snapshot_tried};
    return scope_outcome(&scope, snapshot_delete(scope.env->store, scope.ledger->cluster, 0, &scope.error) &&
                                     ledger_set_secrets(scope.env->store, scope.ledger->cluster, NULL, &scope.error) &&
                                     ledger_commit(&edit));
}

static StepResult forget_cluster(Step *step)
{
    AUTO_ERROR error = {0};
    const ClusterEnv *env = step_context(step);
    return step_outcome(step, cluster_delete(env->store, env->spec->name, &error), &error);
}

/* Its place in the graph, and its lane, are all that it is for. */
static StepResult take_turn(Step *step)
{
    (void)step;
    return STEP_DONE;
}

const StepHandler whole_cluster_steps[] = {
    {STEP_JOB_TURN, take_turn, 5 * MINUTE, 0, NULL},
    {STEP_CLUSTER_SECRETS, make_secrets, 5 * MINUTE, 2 * SECOND, NULL},
    {STEP_CLUSTER_API, await_api, 15 * MINUTE, MINUTE, NULL},
    {STEP_CLUSTER_RESET, reset_cluster, 5 * MINUTE, 0, NULL},
    {STEP_CLUSTER_FORGET, forget_cluster, 5 * MINUTE, 0, NULL},
    {0},
};
