/* People, their roles, and their invitations. */
#include "internal.h"

static const int64_t invitation_lifetime = 7 * DAY;

static json_t *view_of(Arena *a, const json_t *user)
{
    const char *state = jbool(user, "disabled")                                                  ? "disabled"
                        : jget(user, "password") || jget(user, "oidc") || jbool(user, "service") ? "active"
                        : jint(user, "invitation.expires") > time_now()                          ? "invited"
                                                                                                 : "expired";
    return jpack(a, "{sO sO? sO ss sb sb sb}", "name", jget(user, "name"), "role", jget(user, "role"), "clusters",
                 jget(user, "clusters") ? jget(user, "clusters") : jpack(a, "{}"), "state", state, "totp",
                 jget(user, "totp") != NULL, "oidc", jget(user, "oidc") != NULL, "service", jbool(user, "service"));
}

json_t *list_users(Call *call)
{
    json_t *users = users_list(call->arena, call->app->store, &call->error);
    each_json(user, users)
        json_array_set(users, user_index, view_of(call->arena, user));
    return users;
}

/* One with a password, since the OpenID provider may be down. */
static bool leaves_an_admin(Call *call)
{
    json_t *users = users_list(call->arena, call->app->store, &call->error);
    each_json(user, users)
        if (role_parse(jstr(user, "role")) == ROLE_ADMIN && jget(user, "password") && !jbool(user, "disabled"))
            return true;
    return users && fail(&call->error, ERROR_CONFLICT,
                         "That would leave no admin who can sign in with a password. Make another first.");
}

static const char *invitation_hash(Call *call, const char *secret)
{
    return store_keyed_hash(call->arena, call->app->store, "invitation", secret);
}

json_t *invited_user(Call *call, const char *secret)
{
    json_t *user = jfind(users_list(call->arena, call->app->store, &call->error), "invitation.hash",
                         invitation_hash(call, secret));
    if (jint(user, "invitation.expires") > time_now())
        return user;
    error_set(&call->error, ERROR_FORBIDDEN, "This invitation was used, has expired, or is not whole.");
    error_set_hint(&call->error, "Ask an admin for a new link.");
    return NULL;
}

/* The secret is after the #, which browsers send to no server or proxy. */
static json_t *invite(Call *call, Transaction *transaction, json_t *user)
{
    Arena *a = call->arena;
    const char *secret = random_hex(a, 24), *name = jstr(user, "name");
    int64_t expires = time_now() + invitation_lifetime;
    jset(user, "invitation",
         jpack(a, "{ss sI}", "hash", invitation_hash(call, secret), "expires", (json_int_t)expires));
    const char *origin =
        str_or(jstr(setting_or_empty(a, call->app->store, "general", &call->error), "publicUrl"), call->origin);
    json_t *answer = jpack(a, "{ss ss ss}", "name", name, "link", str_format(a, "%s/join#%s/%s", origin, name, secret),
                           "expires", time_format(a, expires));
    return user_put(call->app->store, user, &call->error) &&
                   credentials_revoke_all(call->app->store, name, &call->error) && leaves_an_admin(call)
               ? call_commit(call, transaction, name, view_of(a, user), answer)
               : NULL;
}

static bool is_name_free(Call *call)
{
    call->target = jstr(call->body, "name");
    /* The audit trail has these for Slipway itself. */
    if (user_get(call->arena, call->app->store, call->target, &call->error) ||
        str_matches(call->target, "^(console|schedule)$"))
        error_set(&call->error, ERROR_CONFLICT, "The name %s is taken.", call->target);
    return call->error.kind == ERROR_NOT_FOUND;
}

json_t *invite_user(Call *call)
{
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    return is_name_free(call) ? invite(call, &transaction, call->body) : NULL;
}

/* A user who has tokens, and no way to sign in. */
json_t *create_service_account(Call *call)
{
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    jset(call->body, "service", json_true());
    json_t *view = view_of(call->arena, call->body);
    return is_name_free(call) && user_put(call->app->store, call->body, &call->error)
               ? call_commit(call, &transaction, call->target, view, view)
               : NULL;
}

json_t *reinvite_user(Call *call)
{
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    json_t *user = user_get(call->arena, call->app->store, call->name, &call->error);
    if (jget(user, "oidc"))
        error_set(&call->error, ERROR_CONFLICT, "%s signs in through the OpenID provider.", call->name);
    if (jbool(user, "service"))
        error_set(&call->error, ERROR_CONFLICT, "%s is a service account, which does not sign in.", call->name);
    jset(user, "password", NULL);
    jset(user, "totp", NULL);
    return call->error.kind ? NULL : invite(call, &transaction, user);
}

json_t *update_user(Call *call)
{
    Store *store = call->app->store;
    AUTO_TRANSACTION transaction = transaction_begin(store);
    json_t *user = user_get(call->arena, store, call->name, &call->error);
    if (!user)
        return NULL;
    if (jget(user, "oidc") && (json_object_get(call->body, "role") || jget(call->body, "clusters"))) {
        error_set(&call->error, ERROR_CONFLICT, "The roles of %s follow their groups at the OpenID provider.",
                  call->name);
        return NULL;
    }
    json_object_update(user, call->body);
    json_t *view = view_of(call->arena, user);
    return user_put(store, user, &call->error) && leaves_an_admin(call) &&
                   (!jbool(user, "disabled") || sessions_revoke_others(store, call->name, 0, &call->error))
               ? call_commit(call, &transaction, call->name, view, view)
               : NULL;
}

json_t *delete_user(Call *call)
{
    Store *store = call->app->store;
    AUTO_TRANSACTION transaction = transaction_begin(store);
    return user_get(call->arena, store, call->name, &call->error) && user_delete(store, call->name, &call->error) &&
                   leaves_an_admin(call)
               ? call_commit(call, &transaction, call->name, NULL, json_null())
               : NULL;
}
