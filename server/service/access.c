/* Who is calling, and what they may do. */
#include "internal.h"

bool call_authenticate(Call *call, CredentialKind kind, const Secret *secret)
{
    Credential found;
    Rights own;
    if (!credential_find(call->arena, call->app->store, kind, secret, &found, &own, &call->error)) {
        if (call->error.kind == ERROR_NOT_FOUND)
            call->error.kind = ERROR_UNAUTHENTICATED;
        return false;
    }
    call->caller = found;
    call->rights = rights_within(call->arena, own, found.limits);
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
    return role_on(&call->rights, cluster) >= role;
}

bool call_require(Call *call, Role role, const char *cluster)
{
    return policy_require_role(&call->rights, role, cluster, &call->error);
}

/* NULL, with the call's error set, when the path names a job or a plan that does not exist. */
static const char *cluster_reached(Call *call, Reach reach)
{
    if (reach == REACH_JOB) {
        const JobSummary *job = job_get(call->arena, call->app->store, call->id, &call->error);
        return job ? job->cluster : NULL;
    }
    if (reach == REACH_PLAN) {
        const SavedPlan *plan = saved_plan_get(call->arena, call->app->store, call->id, &call->error);
        return plan ? plan->shown.cluster : NULL;
    }
    return call->name;
}

/* The roles on a cluster end with it, but whoever destroyed it must still see how that went. */
static bool may_see_former_job(Call *call, const JobSummary *job)
{
    const Strings *scope = call->caller.limits.clusters;
    return (call->role == ROLE_VIEWER &&
            (str_eq(job->actor, call->caller.user) || str_eq(job->author, call->caller.user)) &&
            (!scope || strings_have(*scope, job->cluster))) ||
           fail(&call->error, ERROR_FORBIDDEN, "That job's cluster is gone, so this needs a role for all of Slipway.");
}

bool call_authorize(Call *call, Role role, Reach reach)
{
    call->role = role;
    call->reach = reach;
    if (reach == REACH_SELF)
        return !call->action || (!call->caller.limits.role && !call->caller.limits.clusters) ||
               fail(&call->error, ERROR_FORBIDDEN, "A token with a role or a scope of its own may not do this.");
    if (reach == REACH_EVERYWHERE || call_may(call, role, NULL))
        return call_require(call, role, NULL);
    AUTO_ERROR absence = {0};
    const JobSummary *job = reach == REACH_JOB ? job_get(call->arena, call->app->store, call->id, &absence) : NULL;
    if (job && job->former)
        return may_see_former_job(call, job);
    if (highest_role(&call->rights) < role)
        return fail(&call->error, ERROR_FORBIDDEN, "This needs the %s role.", role_name(role));
    if (reach == REACH_ANY)
        return true;
    const char *cluster = cluster_reached(call, reach);
    call->target = reach == REACH_CLUSTER ? NULL : cluster;
    return cluster && call_require(call, role, cluster);
}

bool call_reauthorize(Call *call)
{
    return call_authenticate(call, call->caller.kind, call->session ? call->session : call->token) &&
           call_authorize(call, call->role, call->reach);
}

bool call_is_still_allowed(Call *call)
{
    AUTO_ARENA a = arena_new();
    Call again = *call;
    again.arena = a;
    again.error = (Error){0};
    bool allowed = call_reauthorize(&again);
    error_clear(&again.error);
    return allowed;
}
