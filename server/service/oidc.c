/* Signing in through an OpenID provider. The browser's tab keeps the sealed flow, so the server keeps nothing for a
   stranger, and only the tab that began a sign-in can finish it. */
#include "internal.h"

static const int64_t flow_lifetime = 10 * MINUTE;

static OidcClient client_of(Call *call, const json_t *settings)
{
    return (OidcClient){jstr(settings, "issuer"),
                        jstr(settings, "clientId"),
                        jstr(settings, "scopes"),
                        str_or(jstr(settings, "groupsClaim"), "groups"),
                        secret_new(call->arena, str_or(jstr(settings, "clientSecret"), NULL)),
                        str_or(jstr(settings, "authority"), NULL),
                        &call->app->tools.stop};
}

static const json_t *configured(Call *call)
{
    const json_t *settings = setting_or_empty(call->arena, call->app->store, "oidc", &call->error);
    if (settings && !jget(settings, "issuer"))
        error_set(&call->error, ERROR_NOT_FOUND, "No OpenID provider is set up.");
    return call->error.kind ? NULL : settings;
}

static OidcFlow flow_of(const json_t *json)
{
    return (OidcFlow){jstr(json, "redirect"), jstr(json, "state"), jstr(json, "nonce"), jstr(json, "verifier")};
}

json_t *begin_oidc(Call *call)
{
    Arena *a = call->arena;
    const json_t *settings = admit_attempt(call, "the provider") ? configured(call) : NULL;
    if (!settings)
        return NULL;
    json_t *json = jpack(a, "{ss ss ss ss sI}", "redirect", str_format(a, "%s/oidc", call->origin), "state",
                         random_hex(a, 16), "nonce", random_hex(a, 16), "verifier", random_hex(a, 32), "expires",
                         (json_int_t)time_now() + flow_lifetime);
    OidcClient client = client_of(call, settings);
    OidcFlow flow = flow_of(json);
    const char *url = oidc_sign_in_url(a, &client, &flow, &call->error);
    return url ? jpack(a, "{ss ss}", "url", url, "flow",
                       base64url_encode(a, crypto_seal(a, &call->app->flow_key, "oidc", bytes_of(jdump(a, json)))))
               : NULL;
}

/* Known by issuer and subject. A name is chosen once, and never takes over someone else's. */
static json_t *user_for(Call *call, const json_t *claims)
{
    Arena *a = call->arena;
    json_t *users = users_list(a, call->app->store, &call->error);
    const char *identity = str_format(a, "%s %s", jstr(claims, "iss"), jstr(claims, "sub"));
    if (!users || jfind(users, "oidc", identity))
        return jfind(users, "oidc", identity);
    const char *name = str_lower(a, str_or(jstr(claims, "preferred_username"), jstr(claims, "email"))),
               *suffix = str_slice(a, text_digest(a, identity), 6);
    if (!str_matches(name, "^[a-z0-9][a-z0-9._@-]{0,56}$"))
        name = str_format(a, "user-%s", suffix);
    if (jfind(users, "name", name) || str_matches(name, "^(console|schedule)$"))
        name = str_format(a, "%s-%s", name, suffix);
    if (jfind(users, "name", name))
        error_set(&call->error, ERROR_CONFLICT, "The name %s is taken.", name);
    return call->error.kind ? NULL : jpack(a, "{ss ss}", "name", name, "oidc", identity);
}

static void grant(Arena *a, json_t *user, const json_t *settings, const json_t *given)
{
    Strings groups = jstrings(a, given);
    jset(user, "role", NULL);
    jset(user, "clusters", jpack(a, "{}"));
    each_json(rule, jget(settings, "groups")) {
        const char *path = jget(rule, "cluster") ? str_format(a, "clusters.%s", jstr(rule, "cluster")) : "role";
        bool member = strings_have(groups, jstr(rule, "group")) || json_equal(given, jget(rule, "group"));
        if (member && role_parse(jstr(rule, "role")) > role_parse(jstr(user, path)))
            jset(user, path, jget(rule, "role"));
    }
}

static json_t *admit_person(Call *call, const json_t *settings, const json_t *claims)
{
    Arena *a = call->arena;
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    /* The provider took a while to answer. */
    if (!json_equal(settings, configured(call)) && !call->error.kind)
        error_set(&call->error, ERROR_CONFLICT, "Single sign-on was changed during this sign-in. Begin again.");
    json_t *user = call->error.kind ? NULL : user_for(call, claims);
    if (!user)
        return NULL;
    call->target = jstr(user, "name");
    OidcClient client = client_of(call, settings);
    grant(a, user, settings, oidc_groups(&client, claims));
    json_t *details =
        jpack(a, "{ss sO? sO}", "through", "oidc", "role", jget(user, "role"), "clusters", jget(user, "clusters"));
    if (jget(user, "role") || jcount(user, "clusters"))
        return user_put(call->app->store, user, &call->error)
                   ? call_commit(call, &transaction, call->target, details, open_session(call, user))
                   : NULL;
    /* Whoever has lost their groups loses what their sessions and tokens could do, too. */
    if (!jget(user, "created") ||
        (user_put(call->app->store, user, &call->error) && transaction_commit(&transaction, &call->error)))
        error_set(&call->error, ERROR_FORBIDDEN,
                  "None of your groups has a role in Slipway. An admin can give it one under Settings.");
    return NULL;
}

json_t *finish_oidc(Call *call)
{
    Arena *a = call->arena;
    call->caller = (Credential){0};
    call->rights = (Rights){0};
    const json_t *settings = admit_attempt(call, "the provider's answer") ? configured(call) : NULL;
    if (!settings)
        return NULL;
    Bytes plain;
    const json_t *json =
        crypto_open(a, &call->app->flow_key, "oidc", base64url_decode(a, jstr(call->body, "flow")), &plain)
            ? jparse(a, plain.data)
            : NULL;
    if (jint(json, "expires") < time_now() || !secrets_equal(jstr(json, "state"), jstr(call->body, "state"))) {
        error_set(&call->error, ERROR_FORBIDDEN,
                  "This sign-in was not begun here, or took too long: its state is wrong.");
        error_set_hint(&call->error, "Begin again.");
        return NULL;
    }
    OidcClient client = client_of(call, settings);
    OidcFlow flow = flow_of(json);
    const json_t *claims = oidc_finish(a, &client, &flow, jstr(call->body, "code"), &call->error);
    if (!claims)
        return NULL;
    forgive_attempts(call, "the provider");
    forgive_attempts(call, "the provider's answer");
    return admit_person(call, settings, claims);
}

/* Nothing else could end the sessions and tokens of people whose provider is no longer asked. */
static bool sign_out_others(Call *call, const char *issuer)
{
    json_t *users = users_list(call->arena, call->app->store, &call->error);
    each_json(user, users)
        if (jget(user, "oidc") && !str_starts(jstr(user, "oidc"), str_format(call->arena, "%s ", str_or(issuer, ""))) &&
            !credentials_revoke_all(call->app->store, jstr(user, "name"), &call->error))
            return false;
    return users;
}

static json_t *store_provider(Call *call, const json_t *settings)
{
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    return setting_put(call->app->store, "oidc", settings, &call->error) &&
                   sign_out_others(call, jstr(settings, "issuer"))
               ? call_commit(call, &transaction, "oidc",
                             without_secrets(call->arena, settings, "clientSecret authority"), show_settings(call))
               : NULL;
}

json_t *put_oidc_settings(Call *call)
{
    const json_t *stored = setting_or_empty(call->arena, call->app->store, "oidc", &call->error);
    /* A secret goes to no provider but the one that it was entered for. */
    if (str_or(jstr(stored, "clientSecret"), NULL) && !jget(call->body, "clientSecret") &&
        !str_eq(jstr(stored, "issuer"), jstr(call->body, "issuer"))) {
        call_refuse_field(call, "clientSecret", "The stored client secret was entered for another provider.");
        error_set_hint(&call->error, "Enter this provider's secret. If it has none, turn single sign-on off first.");
        return NULL;
    }
    const json_t *settings = with_stored_secrets(call, stored, "clientSecret");
    OidcClient client = client_of(call, settings);
    return stored && oidc_discover(call->arena, &client, &call->error) ? store_provider(call, settings) : NULL;
}

json_t *delete_oidc_settings(Call *call)
{
    return store_provider(call, jpack(call->arena, "{}"));
}
