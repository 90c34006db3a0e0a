/* The second factor: an authenticator app, and recovery codes for when it is lost. */
#include "internal.h"

enum { RECOVERY_CODES = 10 };

static const char *typed_code(Call *call)
{
    return strings_join(call->arena, str_split(call->arena, str_lower(call->arena, jstr(call->body, "code")), " -"),
                        "");
}

static const char *recovery_hash(Call *call, const char *code)
{
    return store_keyed_hash(call->arena, call->app->store, "recovery code", code);
}

bool check_second_factor(Call *call, json_t *user)
{
    const char *code = typed_code(call), *name = jstr(user, "name");
    if (!*code) {
        call_set_code(call, "code-required");
        return fail(&call->error, ERROR_UNAUTHENTICATED,
                    "Enter the code from your authenticator app, or a recovery code.");
    }
    if (!admit_code(call, name))
        return false;
    int64_t step =
        totp_match(secret_new(call->arena, jstr(user, "totp.secret")), code, time_now(), jint(user, "totp.used"));
    if (step)
        jset_int(user, "totp.used", step);
    if (step || json_object_del(jget(user, "totp.recovery"), recovery_hash(call, code)) == 0) {
        forgive_codes(call, name);
        return true;
    }
    call_set_code(call, "code-required");
    return fail(&call->error, ERROR_UNAUTHENTICATED, "That code is wrong, or was used before.");
}

static json_t *store_factor(Call *call, const char *key, json_t *value, json_t *answer)
{
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    json_t *user = user_get(call->arena, call->app->store, call->caller.user, &call->error);
    jset(user, "newTotp", NULL);
    jset(user, key, value);
    return user && user_put(call->app->store, user, &call->error)
               ? call_commit(call, &transaction, call->caller.user, NULL, answer)
               : NULL;
}

json_t *begin_totp(Call *call)
{
    Arena *a = call->arena;
    const char *secret = secret_reveal(totp_new_secret(a));
    const char *uri = str_format(a, "otpauth://totp/Slipway:%s?secret=%s&issuer=Slipway",
                                 str_url_encode(a, call->caller.user), secret);
    return check_password(call, call->caller.user, "password")
               ? store_factor(call, "newTotp", jpack(a, "s", secret), jpack(a, "{ss ss}", "secret", secret, "uri", uri))
               : NULL;
}

json_t *confirm_totp(Call *call)
{
    Arena *a = call->arena;
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    const char *secret = jstr(user_get(a, call->app->store, call->caller.user, &call->error), "newTotp");
    int64_t step = totp_match(secret_new(a, secret), typed_code(call), time_now(), 0);
    if (!step) {
        error_set(&call->error, ERROR_INVALID,
                  secret ? "That is not the app's current code. Check both clocks." : "Begin the set-up first.");
        return NULL;
    }
    json_t *codes = jpack(a, "[]"), *hashes = jpack(a, "{}");
    for (int i = 0; i < RECOVERY_CODES; i++) {
        const char *code = random_hex(a, 6);
        json_array_append(codes, jpack(a, "s", str_format(a, "%.4s-%.4s-%.4s", code, code + 4, code + 8)));
        jset(hashes, recovery_hash(call, code), json_true());
    }
    json_t *answer = store_factor(
        call, "totp", jpack(a, "{ss sI sO}", "secret", secret, "used", (json_int_t)step, "recovery", hashes),
        jpack(a, "{sO}", "recoveryCodes", codes));
    return answer && transaction_commit(&transaction, &call->error) ? answer : NULL;
}

json_t *remove_totp(Call *call)
{
    return check_password(call, call->caller.user, "password") ? store_factor(call, "totp", NULL, json_null()) : NULL;
}
