/* API tokens and sessions: one's own, and for an admin everyone's. */
#include "internal.h"

static json_t *list(Call *call, CredentialKind kind, const char *user)
{
    json_t *rows = credentials_list(call->arena, call->app->store, kind, user, &call->error);
    each_json(row, rows)
        jset(row, "current", json_boolean(jint(row, "id") == call->caller.id));
    return rows;
}

static json_t *revoke(Call *call, CredentialKind kind, const char *user)
{
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    each_json(row, list(call, kind, user))
        if (jint(row, "id") == call->id)
            call->target = jstr(row, "user");
    return credential_revoke(call->app->store, kind, user, call->id, &call->error)
               ? call_commit(call, &transaction, call->target, jpack(call->arena, "{sI}", "id", (json_int_t)call->id),
                             json_null())
               : NULL;
}

json_t *list_tokens(Call *call)
{
    return list(call, CREDENTIAL_TOKEN, call->caller.user);
}

json_t *list_sessions(Call *call)
{
    return list(call, CREDENTIAL_SESSION, call->caller.user);
}

json_t *list_all_tokens(Call *call)
{
    return list(call, CREDENTIAL_TOKEN, NULL);
}

json_t *list_all_sessions(Call *call)
{
    return list(call, CREDENTIAL_SESSION, NULL);
}

json_t *revoke_token(Call *call)
{
    return revoke(call, CREDENTIAL_TOKEN, call->caller.user);
}

json_t *revoke_session(Call *call)
{
    return revoke(call, CREDENTIAL_SESSION, call->caller.user);
}

json_t *revoke_any_token(Call *call)
{
    return revoke(call, CREDENTIAL_TOKEN, NULL);
}

json_t *revoke_any_session(Call *call)
{
    return revoke(call, CREDENTIAL_SESSION, NULL);
}

static json_t *issue_token(Call *call, const char *user, bool to_service)
{
    Arena *a = call->arena;
    int64_t days = jint(call->body, "expiresInDays"), latest = call->token ? call->caller.expires : 0;
    Credential token = {.kind = CREDENTIAL_TOKEN,
                        .user = user,
                        .name = jstr(call->body, "name"),
                        .expires = days ? time_now() + days * DAY : 0};
    if (!decode(a, &token_limits_codec, call->body, &token.limits, "The request", &call->error))
        return NULL;
    /* No token makes one that outlives it. */
    if (latest && (!token.expires || token.expires > latest))
        token.expires = latest;
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    const json_t *owner = user_get(a, call->app->store, user, &call->error);
    /* Or a pipeline's leaked token could outlast its revocation. */
    if (owner && jbool(owner, "service") != to_service) {
        error_set(&call->error, ERROR_FORBIDDEN,
                  to_service ? "%s is a person, and makes their own tokens." : "Only an admin makes tokens for %s.",
                  user);
        return NULL;
    }
    const Secret *secret = !owner ? NULL : credential_issue(a, call->app->store, &token, &call->error);
    if (!secret)
        return NULL;
    json_t *details = jpack(a, "{sI ss}", "id", (json_int_t)token.id, "name", token.name), *answer = jclone(a, details);
    jmerge(details, encode(a, &token_limits_codec, &token.limits));
    jset_str(answer, "token", secret_reveal(secret));
    return call_commit(call, &transaction, token.user, details, answer);
}

json_t *create_token(Call *call)
{
    return issue_token(call, call->caller.user, false);
}

json_t *create_service_token(Call *call)
{
    return issue_token(call, call->name, true);
}
