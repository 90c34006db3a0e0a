/* Signing in, passwords and API tokens. */
#include "internal.h"

enum { FREE_ATTEMPTS = 10, MAX_TRACKED_ADDRESSES = 10000 };
static const int64_t session_lifetime = 12 * HOUR, throttle_window = 5 * MINUTE;

bool call_authenticate(Call *call, CredentialKind kind, const Secret *secret)
{
    Credential found;
    if (!credential_find(call->arena, call->app->store, kind, secret, &found, &call->error)) {
        if (call->error.kind == ERROR_NOT_FOUND)
            call->error.kind = ERROR_UNAUTHENTICATED;
        return false;
    }
    call->caller = found;
    call->session = kind == CREDENTIAL_SESSION ? secret : NULL;
    return true;
}

const char *call_csrf_token(const Call *call)
{
    return call->session ? text_digest(call->arena, str_format(call->arena, "csrf %s", secret_reveal(call->session)))
                         : NULL;
}

json_t *show_session(Call *call)
{
    bool has_users;
    if (!users_exist(call->app->store, &has_users, &call->error))
        return NULL;
    return jpack(call->arena, "{sb ss? ss? ss? ss}", "setupRequired", !has_users, "user", call->caller.user, "role",
                 call->caller.role ? role_name(call->caller.role) : NULL, "csrfToken", call_csrf_token(call), "version",
                 SLIPWAY_VERSION);
}

/* Counts the attempt before it is judged, so that parallel guesses gain nothing. By address, so that nobody can
   lock an account out from elsewhere. */
static bool admit_attempt(Call *call)
{
    App *app = call->app;
    pthread_mutex_lock(&app->lock);
    const json_t *known = json_object_get(app->failed_sign_ins, call->peer);
    int64_t now = time_steady(), count = now - jint(known, "at") < throttle_window ? jint(known, "count") : 0;
    if (json_object_size(app->failed_sign_ins) > MAX_TRACKED_ADDRESSES)
        json_object_clear(app->failed_sign_ins);
    if (count < FREE_ATTEMPTS)
        json_object_set_new(app->failed_sign_ins, call->peer,
                            json_pack("{sI sI}", "at", (json_int_t)now, "count", (json_int_t)count + 1));
    pthread_mutex_unlock(&app->lock);
    return count < FREE_ATTEMPTS || fail(&call->error, ERROR_THROTTLED,
                                         "Too many failed attempts from this address. Try again in five minutes.");
}

static void forgive_attempts(Call *call)
{
    pthread_mutex_lock(&call->app->lock);
    json_object_del(call->app->failed_sign_ins, call->peer);
    pthread_mutex_unlock(&call->app->lock);
}

static const char *hash_password(Call *call, const char *field)
{
    pthread_mutex_lock(&call->app->hashing);
    const char *hash = password_hash(call->arena, secret_new(call->arena, jstr(call->body, field)));
    pthread_mutex_unlock(&call->app->hashing);
    return hash;
}

static bool check_password(Call *call, const char *name, const char *field, User *user)
{
    if (!admit_attempt(call))
        return false;
    bool known = user_get(call->arena, call->app->store, name, user, &call->error), matches = false;
    if (!known && call->error.kind != ERROR_NOT_FOUND)
        return false;
    if (known) {
        call->target = user->name;
        pthread_mutex_lock(&call->app->hashing);
        matches = password_matches(user->password_hash, secret_new(call->arena, jstr(call->body, field)));
        pthread_mutex_unlock(&call->app->hashing);
    } else {
        /* Takes as long as a real check, so that timing does not tell which names exist. */
        hash_password(call, field);
    }
    if (matches)
        forgive_attempts(call);
    return matches || fail(&call->error, call->caller.role ? ERROR_FORBIDDEN : ERROR_UNAUTHENTICATED,
                           "The name or the password is wrong.");
}

static json_t *open_session(Call *call, const User *user)
{
    call->caller = (Credential){.kind = CREDENTIAL_SESSION,
                                .user = user->name,
                                .name = call->peer,
                                .role = user->role,
                                .expires = time_now() + session_lifetime};
    call->session = credential_issue(call->arena, call->app->store, &call->caller, &call->error);
    call->session_changed = true;
    return call->session ? show_session(call) : NULL;
}

json_t *create_first_admin(Call *call)
{
    if (!admit_attempt(call))
        return NULL;
    User user = {jstr(call->body, "username"), hash_password(call, "password"), ROLE_ADMIN};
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
    forgive_attempts(call);
    return user_add(call->app->store, &user, &call->error)
               ? call_commit(call, &transaction, user.name, NULL, open_session(call, &user))
               : NULL;
}

json_t *sign_in(Call *call)
{
    User user;
    call->caller = (Credential){0};
    if (!check_password(call, str_lower(call->arena, str_trim(call->arena, jstr(call->body, "username"))), "password",
                        &user))
        return NULL;
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    return call_commit(call, &transaction, user.name, NULL, open_session(call, &user));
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
    User user;
    if (!check_password(call, call->caller.user, "current", &user))
        return NULL;
    const char *hash = hash_password(call, "password");
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    bool changed = user_set_password(call->app->store, user.name, hash, &call->error) &&
                   sessions_revoke_others(call->app->store, user.name, call->caller.id, &call->error);
    return changed ? call_commit(call, &transaction, user.name, NULL, json_null()) : NULL;
}

json_t *list_tokens(Call *call)
{
    return tokens_list(call->arena, call->app->store, call->caller.user, &call->error);
}

json_t *create_token(Call *call)
{
    Arena *a = call->arena;
    int64_t days = jint(call->body, "expiresInDays");
    Credential token = {.kind = CREDENTIAL_TOKEN,
                        .user = call->caller.user,
                        .name = jstr(call->body, "name"),
                        .expires = days ? time_now() + days * DAY : 0};
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    const Secret *secret = credential_issue(a, call->app->store, &token, &call->error);
    if (!secret)
        return NULL;
    json_t *details = jpack(a, "{sI ss}", "id", (json_int_t)token.id, "name", token.name), *answer = jclone(a, details);
    jset_str(answer, "token", secret_reveal(secret));
    return call_commit(call, &transaction, token.user, details, answer);
}

json_t *revoke_token(Call *call)
{
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    if (!credential_revoke(call->app->store, CREDENTIAL_TOKEN, call->caller.user, call->id, &call->error))
        return NULL;
    return call_commit(call, &transaction, call->caller.user, jpack(call->arena, "{sI}", "id", (json_int_t)call->id),
                       json_null());
}
