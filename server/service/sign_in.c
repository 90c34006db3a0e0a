/* Passwords and sessions. */
#include "internal.h"

static const int64_t session_lifetime = 12 * HOUR;

json_t *show_session(Call *call)
{
    Arena *a = call->arena;
    Store *store = call->app->store;
    const Credential *caller = &call->caller;
    bool has_users;
    const json_t *oidc = setting_or_empty(a, store, "oidc", &call->error),
                 *user = caller->user ? user_get(a, store, caller->user, &call->error) : NULL;
    if (!oidc || !users_exist(store, &has_users, &call->error))
        return NULL;
    return jpack(a, "{sb sb ss? ss? sO sb sb ss? ss? ss}", "setupRequired", !has_users, "held",
                 caller->user && app_is_held(call->app), "user", caller->user, "role",
                 call->rights.everywhere ? role_name(call->rights.everywhere) : NULL, "clusters",
                 encode(a, &cluster_roles_codec, &call->rights.clusters), "hasPassword", jget(user, "password") != NULL,
                 "totp", jget(user, "totp") != NULL, "oidc",
                 jget(oidc, "issuer") ? str_or(jstr(oidc, "label"), "single sign-on") : NULL, "csrfToken",
                 call_csrf_token(call), "version", SLIPWAY_VERSION);
}

static const char *hash_password(Call *call, const char *field)
{
    pthread_mutex_lock(&call->app->hashing);
    const char *hash = password_hash(call->arena, secret_new(call->arena, jstr(call->body, field)));
    pthread_mutex_unlock(&call->app->hashing);
    return hash;
}

json_t *check_password(Call *call, const char *name, const char *field)
{
    if (!admit_attempt(call, name))
        return NULL;
    json_t *user = user_get(call->arena, call->app->store, name, &call->error);
    bool matches = false;
    if (!user && call->error.kind != ERROR_NOT_FOUND)
        return NULL;
    /* A name that is nobody's may be a mistyped password, and stays out of the audit trail. */
    call->target = jstr(user, "name");
    if (jget(user, "password")) {
        pthread_mutex_lock(&call->app->hashing);
        matches = password_matches(jstr(user, "password"), secret_new(call->arena, jstr(call->body, field)));
        pthread_mutex_unlock(&call->app->hashing);
    } else {
        /* Takes as long as a real check, so that timing does not tell which names exist. */
        hash_password(call, field);
    }
    if (!matches) {
        error_set(&call->error, call->caller.user ? ERROR_FORBIDDEN : ERROR_UNAUTHENTICATED,
                  call->caller.user ? "The password is wrong." : "The name or the password is wrong.");
        return NULL;
    }
    forgive_attempts(call, name);
    return user;
}

json_t *open_session(Call *call, const json_t *user)
{
    if (jbool(user, "disabled")) {
        error_set(&call->error, ERROR_FORBIDDEN, "The user %s is disabled. An admin can enable them.",
                  jstr(user, "name"));
        return NULL;
    }
    call->caller = (Credential){.kind = CREDENTIAL_SESSION,
                                .user = jstr(user, "name"),
                                .name = call->peer,
                                .expires = time_now() + session_lifetime};
    Rights own;
    if (!user_rights(call->arena, user, &own, &call->error))
        return NULL;
    call->rights = rights_within(call->arena, own, call->caller.limits);
    call->session = credential_issue(call->arena, call->app->store, &call->caller, &call->error);
    call->session_changed = true;
    return call->session ? show_session(call) : NULL;
}

json_t *create_first_admin(Call *call)
{
    if (!admit_attempt(call, "the set-up code"))
        return NULL;
    json_t *user = jpack(call->arena, "{sO ss ss}", "name", jget(call->body, "username"), "password",
                         hash_password(call, "password"), "role", role_name(ROLE_ADMIN));
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    bool has_users;
    if (!users_exist(call->app->store, &has_users, &call->error))
        return NULL;
    if (has_users) {
        error_set(&call->error, ERROR_CONFLICT, "Slipway already has an admin. Sign in instead.");
        return NULL;
    }
    if (!secrets_equal(str_lower(call->arena, str_trim(call->arena, jstr(call->body, "code"))),
                       secret_reveal(call->app->setup_code))) {
        error_set(&call->error, ERROR_FORBIDDEN, "That is not the set-up code.");
        error_set_hint(&call->error, "The server prints a new one each time it starts, until there is an admin.");
        return NULL;
    }
    return user_put(call->app->store, user, &call->error)
               ? call_commit(call, &transaction, jstr(user, "name"), NULL, open_session(call, user))
               : NULL;
}

/* Hashing is too slow to hold a transaction for, so the user is read again within one. */
static json_t *unchanged_user(Call *call, const json_t *checked)
{
    json_t *user = user_get(call->arena, call->app->store, jstr(checked, "name"), &call->error);
    if (!user || json_equal(jget(user, "password"), jget(checked, "password")))
        return user;
    error_set(&call->error, ERROR_CONFLICT, "The password was changed just now.");
    return NULL;
}

json_t *sign_in(Call *call)
{
    call->caller = (Credential){0};
    call->rights = (Rights){0};
    json_t *user =
        check_password(call, str_lower(call->arena, str_trim(call->arena, jstr(call->body, "username"))), "password");
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    if (!user || !(user = unchanged_user(call, user)) ||
        (jget(user, "totp") && (!check_second_factor(call, user) || !user_put(call->app->store, user, &call->error))))
        return NULL;
    return call_commit(call, &transaction, jstr(user, "name"), NULL, open_session(call, user));
}

json_t *accept_invitation(Call *call)
{
    call->caller = (Credential){0};
    call->rights = (Rights){0};
    if (!admit_attempt(call, "an invitation"))
        return NULL;
    const char *hash = hash_password(call, "password");
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    json_t *user = invited_user(call, jstr(call->body, "invitation"));
    if (!user)
        return NULL;
    forgive_attempts(call, "an invitation");
    jset(user, "invitation", NULL);
    jset_str(user, "password", hash);
    return user_put(call->app->store, user, &call->error)
               ? call_commit(call, &transaction, jstr(user, "name"), NULL, open_session(call, user))
               : NULL;
}

json_t *sign_out(Call *call)
{
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    if (!credential_revoke(call->app->store, CREDENTIAL_SESSION, call->caller.user, call->caller.id, &call->error))
        return NULL;
    call->session = NULL;
    call->session_changed = true;
    return call_commit(call, &transaction, call->caller.user, NULL, json_null());
}

json_t *change_password(Call *call)
{
    json_t *user = check_password(call, call->caller.user, "current");
    const char *hash = user ? hash_password(call, "password") : NULL;
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    if (!user || !(user = unchanged_user(call, user)))
        return NULL;
    jset_str(user, "password", hash);
    return user_put(call->app->store, user, &call->error) &&
                   sessions_revoke_others(call->app->store, call->caller.user, call->caller.id, &call->error)
               ? call_commit(call, &transaction, call->caller.user, NULL, json_null())
               : NULL;
}

bool app_reset_admin(Store *store, const char *name, const Secret *password, Error *error)
{
    AUTO_ARENA a = arena_new();
    json_t *user =
        jpack(a, "{ss ss ss}", "name", name, "password", password_hash(a, password), "role", role_name(ROLE_ADMIN));
    AUTO_TRANSACTION transaction = transaction_begin(store);
    return user_put(store, user, error) && credentials_revoke_all(store, name, error) &&
           audit_add(store, &(AuditEntry){"console", "user.reset", name, "ok", jpack(a, "{ss}", "from", "console")},
                     error) &&
           transaction_commit(&transaction, error);
}
