/* What a system needs done now and then if it does not do it by itself: package updates, and new certificates. */
#include "internal.h"

static bool set_restart_due(Scope *scope, bool due)
{
    AUTO_LEDGER_EDIT edit = scope_edit(scope);
    drop_keyed(scope->arena, edit.state.restarts_due, scope->record->uuid);
    if (due)
        push(scope->arena, edit.state.restarts_due, scope->record->uuid);
    return ledger_commit(&edit);
}

static StepResult update(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_RECORD))
        return scope.result;
    const char *reason;
    if (!scope_driver(&scope)->update(scope.arena, scope_guest(&scope), &reason, &scope.error) ||
        !set_restart_due(&scope, reason))
        return scope_error(&scope);
    return reason ? step_conclude(step, true, "It needs a restart: %s.", reason)
                  : step_conclude(step, true, "It needs no restart.");
}

static StepResult record_update(Step *step)
{
    AUTO_SCOPE scope;
    return scope_open(&scope, step, NEEDS_RECORD) ? scope_outcome(&scope, set_restart_due(&scope, false))
                                                  : scope.result;
}

static StepResult renew(Step *step)
{
    AUTO_SCOPE scope;
    return scope_open(&scope, step, NEEDS_RECORD)
               ? scope_outcome(&scope, scope_driver(&scope)->renew(scope.arena, scope_guest(&scope), &scope.error))
               : scope.result;
}

static StepResult await_serving(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_RECORD))
        return scope.result;
    Kube *kube = kube_at_node(scope.arena, scope.env, scope.ledger, scope.record, &scope.error);
    step_hint(step, "Look at the API server's log on that node.");
    return kube && kube_get(scope.arena, kube, &scope.error, "/readyz")
               ? STEP_DONE
               : step_wait(step, "the API server of %s: %s", scope.record->hostname, scope.error.message);
}

/* What cannot be seen is waited for, and only what is seen to be wrong fails the step. */
static StepResult soak(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_RECORD))
        return scope.result;
    Arena *a = scope.arena;
    const char *name = scope.record->hostname, *remarks;
    step_hint(step, "No other node was changed. Look at this one, and then roll it back or retry the job.");
    if (scope.env->spec->kubernetes) {
        Kube *kube = scope.record->controlplane ? kube_at_node(a, scope.env, scope.ledger, scope.record, &scope.error)
                                                : scope_kube(&scope);
        const KubeNode *node = kube ? kube_get_node(a, kube, name, &scope.error) : NULL;
        if (node && !kube_node_is_ready(node))
            return step_fail(step, "%s did not stay Ready.", name);
        if (!node || !kube_get(a, kube, &scope.error, "/readyz"))
            return step_wait(step, "the canary %s: %s", name, scope.error.message);
    } else if (!scope_driver(&scope)->probe(a, scope_guest(&scope), &remarks, &scope.error)) {
        return step_wait(step, "the canary %s: %s", name, scope.error.message);
    }
    int64_t patience = scope.args->check.patience;
    return step_elapsed(step) < patience ? step_wait(step, "%s to stay well for %s", name, duration_format(a, patience))
                                         : STEP_DONE;
}

const StepHandler maintenance_steps[] = {
    {STEP_NODE_SOAK, soak, 30 * MINUTE, 10 * MINUTE, NULL},
    {STEP_NODE_UPDATE, update, 30 * MINUTE, 2 * MINUTE, NULL},
    {STEP_NODE_UPDATED, record_update, 5 * MINUTE, 0, NULL},
    {STEP_NODE_RENEW, renew, 15 * MINUTE, 10 * SECOND, NULL},
    {STEP_NODE_SERVING, await_serving, 15 * MINUTE, 20 * SECOND, NULL},
    {0},
};
