/* Who is calling, and what they may do. */
#include "internal.h"

bool call_authenticate(Call *call, CredentialKind kind, const Secret *secret)
{
    Credential found;
    if (!credential_find(call->arena, call->app->store, kind, secret, &found, &call->error)) {
        if (call->error.kind == ERROR_NOT_FOUND)
            call->error.kind = ERROR_UNAUTHENTICATED;
        return false;
    }
    call->caller = found;
    *(kind == CREDENTIAL_SESSION ? &call->session : &call->token) = secret;
    return true;
}

const char *call_csrf_token(const Call *call)
{
    return call->session ? text_digest(call->arena, str_format(call->arena, "csrf %s", secret_reveal(call->session)))
                         : NULL;
}

bool call_may(const Call *call, Role role, const char *cluster)
{
    return (cluster ? credential_role_on(&call->caller, cluster) : call->caller.role) >= role;
}

bool call_require(Call *call, Role role, const char *cluster)
{
    return call_may(call, role, cluster) || fail(&call->error, ERROR_FORBIDDEN, "This needs the %s role%s.",
                                                 role_name(role), cluster ? " on that cluster" : " for all of Slipway");
}

bool call_authorize(Call *call, Role role, Reach reach)
{
    Arena *a = call->arena;
    if (reach == REACH_SELF)
        return !call->action || !jcount(call->caller.limits, "") ||
               fail(&call->error, ERROR_FORBIDDEN, "A token with a role or a scope of its own may not do this.");
    if (reach == REACH_EVERYWHERE || call->caller.role >= role)
        return call_require(call, role, NULL);
    if (credential_role_on(&call->caller, NULL) < role)
        return fail(&call->error, ERROR_FORBIDDEN, "This needs the %s role.", role_name(role));
    if (reach == REACH_ANY)
        return true;
    const char *cluster = reach == REACH_CLUSTER ? call->name
                          : reach == REACH_JOB
                              ? jstr(job_get(a, call->app->store, call->id, &call->error), "cluster")
                              : jstr(saved_plan_get(a, call->app->store, call->id, &call->error), "view.cluster");
    call->target = reach == REACH_CLUSTER ? NULL : cluster;
    return cluster && call_require(call, role, cluster);
}

bool call_is_still_allowed(Call *call, Role role, Reach reach)
{
    AUTO_ARENA a = arena_new();
    Call again = {.app = call->app, .arena = a, .name = call->name, .id = call->id};
    bool allowed = call_authenticate(&again, call->caller.kind, call->session ? call->session : call->token) &&
                   call_authorize(&again, role, reach);
    error_clear(&again.error);
    return allowed;
}
