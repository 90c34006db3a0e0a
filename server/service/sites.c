#include "internal.h"

json_t *show_site_setup(Call *call)
{
    return jpack(call->arena, "{sO ss sO}", "commands", site_setup_commands(call->arena), "tokenId",
                 "slipway@pve!slipway", "addonTokens", addon_token_setup(call->arena));
}

json_t *fetch_certificate(Call *call)
{
    Arena *a = call->arena;
    const char *url = https_origin(a, jstr(call->body, "url"), PROXMOX_PORT, &call->error);
    if (!url)
        return NULL;
    HttpPool *pool = http_pool_new(a, 1, &call->app->tools.stop);
    HttpResponse response;
    CertificateInfo info;
    if (!http_send(a, pool, &(HttpRequest){.url = url, .handshake_only = true, .timeout = 10 * SECOND}, &response,
                   &call->error) ||
        !pki_inspect(a, response.certificate, &info)) {
        error_set(&call->error, ERROR_FAILED, "%s cannot be reached: %s.", url,
                  str_or(call->error.message, "it showed no certificate"));
        error_set_hint(&call->error, "Check the address and the port, which is 8006 unless a proxy is in front.");
        return NULL;
    }
    AUTO_ERROR untrusted = {0};
    bool trusted = http_send(a, http_pool_new(a, 1, &call->app->tools.stop),
                             &(HttpRequest){.url = url, .timeout = 10 * SECOND}, &response, &untrusted);
    return jpack(a, "{ss ss ss ss ss sb}", "url", url, "fingerprint", info.fingerprint, "subject", info.subject,
                 "issuer", info.issuer, "expires", time_format(a, info.expires), "trusted", trusted);
}

/* Without a secret in the request, the stored one is kept. */
static Site *read_site(Call *call, const char *name)
{
    Arena *a = call->arena;
    Site *site = site_from_json(a, call->body);
    call->target = site->name = name;
    each(endpoint, site->endpoints)
        if (!(endpoint->url = https_origin(a, endpoint->url, PROXMOX_PORT, &call->error)))
            return NULL;
    Strings mirrors = jkeys(a, site->mirrors);
    each(key, mirrors) {
        char *url = str_copy(a, jstr(site->mirrors, *key));
        for (size_t size = strlen(url); size && url[size - 1] == '/'; size--)
            url[size - 1] = 0;
        jset_str(site->mirrors, *key, url);
    }
    const Site *stored = jget(call->body, "tokenSecret") ? NULL : site_get(a, call->app->store, name, &call->error);
    site->token_secret = stored ? stored->token_secret : proxmox_pasted_secret(a, jstr(call->body, "tokenSecret"));
    if (!site->token_secret)
        call_refuse_field(call, "tokenSecret", "The token's secret is missing.");
    return site->token_secret ? site : NULL;
}

static json_t *report_on(Call *call, const Site *site, Proxmox *proxmox)
{
    SiteFacts facts = site_observe(call->arena, proxmox, site);
    site_observe_mappings(call->arena, proxmox, &facts);
    json_t *report = site_report(call->arena, site, &facts);
    Problems strays = {.arena = call->arena};
    /* They name clusters, which others may have no role on. */
    if (call_may(call, ROLE_ADMIN, NULL))
        report_unknown_clusters(call->arena, &(ClusterEnv){call->app->store, .site = site, .proxmox = proxmox}, &facts,
                                &strays);
    json_array_extend(jget(report, "problems"), problems_to_json(call->arena, &strays));
    return report;
}

json_t *try_site(Call *call)
{
    const Site *site = read_site(call, jstr(call->body, "name"));
    json_t *report =
        site ? report_on(call, site,
                         proxmox_impatient(call->arena, proxmox_new(call->arena, site, &call->app->tools.stop)))
             : NULL;
    /* It can send the stored token to a new address, so it is on record. */
    return report && call_audit(call, site->name, site_to_json(call->arena, site)) ? report : NULL;
}

json_t *check_site(Call *call)
{
    ClusterEnv env;
    return env_open(call->app, call->arena, call->name, &env, &call->error) ? report_on(call, env.site, env.proxmox)
                                                                            : NULL;
}

json_t *list_sites(Call *call)
{
    json_t *sites = sites_list(call->arena, call->app->store, &call->error);
    each_json(site, sites)
        for (size_t i = jcount(site, "clusters"); i-- > 0;)
            if (!call_may(call, ROLE_VIEWER, json_string_value(json_array_get(jget(site, "clusters"), i))))
                json_array_remove(jget(site, "clusters"), i);
    return sites;
}

json_t *show_site(Call *call)
{
    return site_get(call->arena, call->app->store, call->name, &call->error)
               ? jfind(list_sites(call), "name", call->name)
               : NULL;
}

static bool keeps_tokens_apart(Call *call, const Site *site)
{
    const char *addon;
    json_t *token;
    json_object_foreach(site->addon_tokens, addon, token) {
        if (str_eq(jstr(token, "tokenId"), site->token_id) ||
            secrets_equal(jstr(token, "tokenSecret"), secret_reveal(site->token_secret))) {
            error_set(&call->error, ERROR_INVALID,
                      "%s may not have Slipway's own token, because whoever controls a cluster can read it.", addon);
            return fail_hint(&call->error, "`slipway site setup` prints the commands for a narrow one.");
        }
    }
    return true;
}

/* Without a body it removes the token. */
static json_t *change_addon_token(Call *call)
{
    Arena *a = call->arena;
    const json_t *setup = jfind(addon_token_setup(a), "addon", call->kind);
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    Site *site = site_get(a, call->app->store, call->name, &call->error);
    if (site && !setup)
        error_set(&call->error, ERROR_NOT_FOUND, "No add-on named %s takes a Proxmox token.", call->kind);
    if (!site || !setup)
        return NULL;
    const char *id = call->body ? str_or(jstr(call->body, "tokenId"), jstr(setup, "tokenId")) : NULL;
    jset(site->addon_tokens, call->kind,
         id ? jpack(a, "{ss ss}", "tokenId", id, "tokenSecret",
                    secret_reveal(proxmox_pasted_secret(a, jstr(call->body, "tokenSecret"))))
            : NULL);
    return keeps_tokens_apart(call, site) && site_put(call->app->store, site, &call->error)
               ? call_commit(call, &transaction, site->name, jpack(a, "{ss ss?}", "addon", call->kind, "tokenId", id),
                             show_site(call))
               : NULL;
}

json_t *put_addon_token(Call *call)
{
    return change_addon_token(call);
}

json_t *delete_addon_token(Call *call)
{
    return change_addon_token(call);
}

static bool is_vacant(Call *call)
{
    if (site_get(call->arena, call->app->store, call->name, &call->error))
        error_set(&call->error, ERROR_CONFLICT, "There is already a site named %s.", call->name);
    if (call->error.kind == ERROR_NOT_FOUND)
        error_clear(&call->error);
    return !call->error.kind;
}

static json_t *save_site(Call *call, bool is_new)
{
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    const Site *stored = is_new ? NULL : site_get(call->arena, call->app->store, call->name, &call->error);
    if (is_new ? !is_vacant(call) : !stored)
        return NULL;
    Site *site = read_site(call, call->name);
    if (site && stored) {
        site->addon_tokens = stored->addon_tokens;
        site->mirrors = jget(call->body, "mirrors") ? site->mirrors : stored->mirrors;
        site->file_storage = str_or(jstr(call->body, "fileStorage"), stored->file_storage);
    }
    if (!site || !keeps_tokens_apart(call, site) || !site_put(call->app->store, site, &call->error))
        return NULL;
    json_t *details = site_to_json(call->arena, site);
    jset(details, "proxmoxUser", jget(call->body, "username"));
    jset(details, "newSecret", json_boolean(jget(call->body, "tokenSecret")));
    return call_commit(call, &transaction, site->name, details, show_site(call));
}

json_t *create_site(Call *call)
{
    call->name = jstr(call->body, "name");
    return save_site(call, true);
}

/* The last command makes the token. */
static bool make_token(Call *call, Proxmox *administrator, json_t *commands, json_t *into)
{
    const json_t *answer = NULL;
    each_json(step, commands) {
        if (!(answer = proxmox_run_command(call->arena, administrator, jstr(step, "command"), &call->error)))
            return fail(&call->error, ERROR_FAILED, "`%s` failed. %s Signing in again goes on from there.",
                        jstr(step, "command"), call->error.message);
    }
    jset(into, "tokenId", jget(answer, "full-tokenid"));
    jset(into, "tokenSecret", jget(answer, "value"));
    return (jstr(into, "tokenId") && jstr(into, "tokenSecret")) ||
           fail(&call->error, ERROR_FAILED, "Proxmox gave no token.");
}

json_t *enrol_site(Call *call)
{
    Arena *a = call->arena;
    const char *user = str_trim(a, jstr(call->body, "username"));
    call->name = jstr(call->body, "name");
    jset_str(call->body, "tokenSecret", "none yet");
    const Site *site = is_vacant(call) ? read_site(call, call->name) : NULL;
    Proxmox *administrator = site ? proxmox_sign_in(a, site, strchr(user, '@') ? user : str_format(a, "%s@pam", user),
                                                    secret_new(a, jstr(call->body, "password")),
                                                    jstr(call->body, "code"), &call->app->tools.stop, &call->error)
                                  : NULL;
    /* It is not this session that lacks something. */
    if (call->error.kind == ERROR_UNAUTHENTICATED) {
        call->error.kind = ERROR_CONFLICT;
        call_set_code(call, "code-required");
    }
    if (!administrator || !make_token(call, administrator, site_setup_commands(a), call->body))
        return NULL;
    each_json(offer, jbool(call->body, "withAddonTokens") ? addon_token_setup(a) : NULL) {
        json_t *token = jpack(a, "{}");
        if (!make_token(call, administrator, jget(offer, "commands"), token))
            return NULL;
        jset(call->body, str_format(a, "addonTokens.%s", jstr(offer, "addon")), token);
    }
    return save_site(call, true);
}

bool app_hand_over(Store *store, const Site *site, Error *error)
{
    AUTO_ARENA a = arena_new();
    SiteFacts facts = site_observe(a, proxmox_impatient(a, proxmox_new(a, site, NULL)), site);
    if (facts.trouble) {
        error_set(error, ERROR_FAILED, "%s", facts.trouble);
        return fail_hint(error, "%s", str_or(facts.hint, "Check the address and the token."));
    }
    AUTO_TRANSACTION transaction = transaction_begin(store);
    if (site_get(a, store, site->name, error))
        return fail(error, ERROR_CONFLICT, "There is already a site named %s.", site->name);
    error_clear(error);
    json_t *details = site_to_json(a, site);
    jset_str(details, "from", "console");
    return site_put(store, site, error) &&
           audit_add(store, &(AuditEntry){"console", "site.create", site->name, "ok", details}, error) &&
           transaction_commit(&transaction, error);
}

json_t *update_site(Call *call)
{
    if (str_eq(call->name, jstr(call->body, "name")))
        return save_site(call, false);
    error_set(&call->error, ERROR_INVALID, "A site cannot be renamed, because definitions refer to it.");
    return NULL;
}

json_t *delete_site(Call *call)
{
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    return site_delete(call->app->store, call->name, &call->error)
               ? call_commit(call, &transaction, call->name, NULL, json_null())
               : NULL;
}
