/* Steps for Proxmox pools. The ledger lists the ones that Slipway made. */
#include "internal.h"

StepResult make_pool(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    const char *name = scope.args->pool;
    json_t *pools = proxmox_get(scope.arena, scope.env->proxmox, &scope.error, "/pools");
    if (!pools || jfind(pools, "poolid", name))
        return scope_outcome(&scope, pools);
    return scope_request(
        &scope, (Request){.method = "POST",
                          .path = "/pools",
                          .doing = str_format(scope.arena, "make the pool %s", name),
                          .parameters = jpack(scope.arena, "{ss ss}", "poolid", name, "comment", POOL_COMMENT)});
}

StepResult remove_pool(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    Arena *a = scope.arena;
    const char *name = scope.args->pool;
    json_t *pools = proxmox_get(a, scope.env->proxmox, &scope.error, "/pools");
    if (!pools || !jfind(pools, "poolid", name))
        return scope_outcome(&scope, pools);
    /* Proxmox itself refuses while anything is in it, also what this token cannot see. */
    if (proxmox_call(a, scope.env->proxmox, "DELETE", "/pools", jpack(a, "{ss}", "poolid", name), &scope.error))
        return STEP_DONE;
    if (scope.error.kind == ERROR_TRANSIENT)
        return scope_error(&scope);
    step_log(step, "The Proxmox pool %s stays. %s", name, scope.error.message);
    return STEP_DONE;
}
