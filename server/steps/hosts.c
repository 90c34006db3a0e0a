/* What follows a node's move to another host, or its return. */
#include "internal.h"

/* A stale label is no reason to fail a job. The next apply tries again. */
static StepResult set_zone(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_RECORD))
        return scope.result;
    Kube *kube = scope_kube(&scope);
    NodePatch patch = {0};
    push(scope.arena, patch.labels, (Pair){ZONE_LABEL, scope.args->host});
    if (kube && kube_patch_node(scope.arena, kube, scope.record->hostname, patch, &scope.error))
        return STEP_DONE;
    return scope.error.kind == ERROR_TRANSIENT && step_elapsed(step) < 10 * SECOND
               ? scope_error(&scope)
               : step_conclude(step, false, "The next apply tries again. %s", scope.error.message);
}

static StepResult record_return(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_RECORD))
        return scope.result;
    AUTO_LEDGER_EDIT edit = scope_edit(&scope);
    if (str_eq(edit.record.home_host, scope.args->host))
        edit.record.home_host = NULL;
    if (str_eq(edit.record.parked_on, scope.args->host))
        edit.record.parked_on = NULL;
    return scope_outcome(&scope, ledger_commit(&edit));
}

const StepHandler host_steps[] = {
    {STEP_NODE_ZONE, set_zone, 5 * MINUTE, SECOND, NULL},
    {STEP_NODE_RETURNED, record_return, 5 * MINUTE, 0, NULL},
    {0},
};
