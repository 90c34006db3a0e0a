/* Stored secrets, and the Proxmox tokens that add-ons get instead of Slipway's own. */
#include "internal.h"

json_t *addon_token_setup(Arena *a)
{
    json_t *setups = jpack(a, "[]");
    each_json(entry, catalog_entries()) {
        const char *role = jstr(entry, "token.role"), *user = jstr(entry, "token.user"), *name = jstr(entry, "name");
        if (!role)
            continue;
        const char *steps[][2] = {
            {str_format(a, "A role for %s", name),
             str_format(a, "pveum role add %s --privs %s", role,
                        strings_join(a, jstrings(a, jget(entry, "token.privileges")), ","))},
            {"Its user", str_format(a, "pveum user add %s", user)},
            {"The role, everywhere", str_format(a, "pveum acl modify / --users %s --roles %s", user, role)},
            {"Its token", str_format(a, "pveum user token add %s kubernetes --privsep 0", user)},
        };
        json_t *commands = jpack(a, "[]");
        for (size_t i = 0; i < COUNT(steps); i++)
            json_array_append(commands, jpack(a, "{ss ss}", "purpose", steps[i][0], "command", steps[i][1]));
        json_array_append(setups, jpack(a, "{ss ss sO}", "addon", name, "tokenId", str_format(a, "%s!kubernetes", user),
                                        "commands", commands));
    }
    return setups;
}

/* A client with the token, if that works. */
static Proxmox *check_token(Arena *a, const ClusterEnv *env, const Addon *addon, Problems *problems)
{
    const json_t *token = json_object_get(env->site->addon_tokens, addon->name);
    const char *id = jstr(token, "tokenId"),
               *path = addon->required_by ? str_format(a, "addons.%s", addon->required_by) : addon->path;
    const char *cure = str_format(a,
                                  "Make one with the commands from `slipway site setup`, and add it with `slipway site "
                                  "token %s %s` or in the site's settings.",
                                  env->site->name, addon->name);
    if (!token) {
        problem_error(problems, path, cure,
                      "The site has no Proxmox token for %s, and Slipway never hands out its own.", addon->name);
        return NULL;
    }
    AUTO_ERROR error = {0};
    Site *site = NEW(a, Site);
    *site = *env->site;
    site->token_id = id;
    site->token_secret = secret_new(a, jstr(token, "tokenSecret"));
    Proxmox *proxmox = proxmox_new(a, site, &env->tools->stop);
    SiteFacts facts = {0};
    if (!proxmox_permissions(a, proxmox, &facts.permissions, &error)) {
        problem_error(problems, path, cure, "The token %s for %s does not work: %s", id, addon->name, error.message);
        return NULL;
    }
    const char *storage = str_format(a, "/storage/%s", str_or(jstr(addon->options, "storage"), ""));
    each_json(item, jget(addon->entry, "token.privileges")) {
        const char *privilege = json_string_value(item);
        const char *where = str_starts(privilege, "VM.")          ? "/vms"
                            : str_starts(privilege, "Datastore.") ? storage
                                                                  : "/nodes";
        if (!site_allows(&facts, where, privilege))
            problem_error(problems, path,
                          str_format(a, "On a Proxmox host, run `pveum role modify %s --append 1 --privs %s`.",
                                     jstr(addon->entry, "token.role"), privilege),
                          "The token %s lacks %s on %s, which %s needs.", id, privilege, where, addon->name);
    }
    if (site_allows(&facts, "/vms", "VM.Allocate"))
        problem_warning(problems, path, cure,
                        "The token %s can delete VMs, and whoever controls the cluster can read it.", id);
    return proxmox;
}

void addons_check_tokens(Arena *a, const ClusterEnv *env, Addons addons, const Ledger *ledger, Problems *problems)
{
    AUTO_ERROR error = {0};
    Proxmox *auditor = NULL;
    each(addon, addons) {
        Proxmox *own = jget(addon->entry, "token") && !addon->handed_over ? check_token(a, env, addon, problems) : NULL;
        /* Slipway's own token need not have this privilege. */
        if (own && strings_have(jstrings(a, jget(addon->entry, "token.privileges")), "Sys.Audit"))
            auditor = own;
        const json_t *status = own && jbool(addon->entry, "needsProxmoxCluster")
                                   ? proxmox_get(a, auditor ? auditor : env->proxmox, &error, "/cluster/status")
                                   : NULL;
        bool installed = by_key(ledger->state.addons.installed, addon->name);
        if (status && !jfind(status, "type", "cluster"))
            problem_add(problems, installed ? SEVERITY_WARNING : SEVERITY_ERROR, addon->path,
                        "One host may be a cluster by itself: run `pvecm create NAME` on it.",
                        "%s needs a Proxmox cluster, and the site's host is in none.", addon->name);
    }
}

/* The add-ons take one address and check its name, which Slipway's own pinning does not. */
static const Endpoint *choose_endpoint(Scope *scope, const char **certificate)
{
    Arena *a = scope->arena;
    bool reached = false;
    each(endpoint, scope->env->site->endpoints) {
        const char *authority = endpoint->url + strlen("https://");
        HttpResponse response;
        CertificateInfo info;
        if (!http_send(a, http_pool_new(a, 1, &scope->env->tools->stop),
                       &(HttpRequest){.url = endpoint->url, .handshake_only = true, .timeout = 10 * SECOND}, &response,
                       &scope->error) ||
            !pki_inspect(a, response.certificate, &info))
            continue;
        reached = true;
        *certificate = endpoint->fingerprint ? response.certificate : "";
        if (!endpoint->fingerprint || (strcasecmp(info.fingerprint, endpoint->fingerprint) == 0 &&
                                       pki_covers(*certificate, str_slice(a, authority, strcspn(authority, ":")))))
            return endpoint;
    }
    error_set(&scope->error, reached ? ERROR_FAILED : ERROR_TRANSIENT,
              "No host of the site answers with a confirmed certificate that names its address.");
    error_set_hint(&scope->error,
                   "Give the site a host by the name or address that Proxmox lists under System > Certificates.");
    return NULL;
}

/* With the Proxmox cluster's own authority, so that a renewed host certificate keeps working. */
static const char *trust_bundle(Scope *scope, const char *certificate)
{
    Arena *a = scope->arena;
    AUTO_ERROR optional = {0};
    const char *host =
        jstr(jfind(proxmox_get(a, scope->env->proxmox, &optional, "/nodes"), "status", "online"), "node");
    const json_t *known =
        host ? proxmox_get(a, scope->env->proxmox, &optional, "/nodes/%s/certificates/info", host) : NULL;
    return str_format(a, "%s%s", certificate, str_or(jstr(jfind(known, "filename", "pve-root-ca.pem"), "pem"), ""));
}

static const char *proxmox_file(Scope *scope, const Addon *addon, const char *which, Strings *revealed)
{
    Arena *a = scope->arena;
    const json_t *token = json_object_get(scope->env->site->addon_tokens, addon->name);
    const char *certificate = "";
    if (!token) {
        error_set(&scope->error, ERROR_FAILED, "The site has no Proxmox token for %s.", addon->name);
        return NULL;
    }
    const Endpoint *endpoint = choose_endpoint(scope, &certificate);
    if (!endpoint || str_eq(which, "authority"))
        return endpoint ? trust_bundle(scope, certificate) : NULL;
    push(a, *revealed, jstr(token, "tokenSecret"));
    return yaml_dump(a,
                     jpack(a, "{s[{ss sb sO sO ss}]}", "clusters", "url", str_format(a, "%s/api2/json", endpoint->url),
                           "insecure", false, "token_id", jget(token, "tokenId"), "token_secret",
                           jget(token, "tokenSecret"), "region", scope->env->site->name));
}

static json_t *fill(Scope *scope, const Addon *addon, json_t *value, Strings *revealed)
{
    Arena *a = scope->arena;
    const char *key, *name = jstr(value, "$secret"),
                     *which = jget(addon->entry, "token") ? jstr(value, "$proxmox") : NULL;
    json_t *member;
    if (name || which) {
        const char *text = name ? secret_reveal(stored_secret_get(a, scope->env->store, name, &scope->error))
                                : proxmox_file(scope, addon, which, revealed);
        if (text && name)
            push(a, *revealed, text);
        return text ? jpack(a, "s", text) : NULL;
    }
    json_object_foreach(value, key, member)
        if (json_object_set(value, key, fill(scope, addon, member, revealed)) != 0)
            return NULL;
    each_json(item, value)
        if (json_array_set(value, item_index, fill(scope, addon, item, revealed)) != 0)
            return NULL;
    return value;
}

json_t *fill_credentials(Scope *scope, const Addon *addon, const json_t *value, Strings *revealed)
{
    return fill(scope, addon, jclone(scope->arena, value), revealed);
}
