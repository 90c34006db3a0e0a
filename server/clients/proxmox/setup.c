/* Preparing a site as its administrator. The commands that a person is shown are the ones that are carried out. */
#include "client.h"

Proxmox *proxmox_sign_in(Arena *a, const Site *site, const char *user, const Secret *password, const char *code,
                         const atomic_bool *stop, Error *error)
{
    Proxmox *proxmox = proxmox_without_token(a, site, stop);
    const json_t *answer =
        proxmox_call(a, proxmox, "POST", "/access/ticket",
                     jpack(a, "{ss ss}", "username", user, "password", secret_reveal(password)), error);
    if (jbool(answer, "NeedTFA") && !code) {
        error_set(error, ERROR_UNAUTHENTICATED, "Proxmox asks for the code from your authenticator app.");
        return NULL;
    }
    if (jbool(answer, "NeedTFA"))
        answer = proxmox_call(a, proxmox, "POST", "/access/ticket",
                              jpack(a, "{ss ss? ss}", "username", user, "tfa-challenge", jstr(answer, "ticket"),
                                    "password", str_format(a, "totp:%s", code)),
                              error);
    if (answer && (!jstr(answer, "ticket") || !str_matches(jstr(answer, "CSRFPreventionToken"), "^[[:graph:]]+$")))
        error_set(error, ERROR_FAILED, "Proxmox gave no ticket.");
    if (error->kind)
        return NULL;
    push(a, proxmox->headers, str_format(a, "Cookie: PVEAuthCookie=%s", str_url_encode(a, jstr(answer, "ticket"))));
    push(a, proxmox->headers, str_format(a, "CSRFPreventionToken: %s", jstr(answer, "CSRFPreventionToken")));
    return proxmox;
}

static json_t *add_role(Arena *a, Proxmox *proxmox, const char *name, json_t *options, Error *error)
{
    bool exists = jfind(proxmox_get(a, proxmox, error, "/access/roles"), "roleid", name);
    jset_str(options, exists ? "append" : "roleid", exists ? "1" : name);
    return error->kind
               ? NULL
               : proxmox_call(a, proxmox, exists ? "PUT" : "POST",
                              exists ? str_format(a, "/access/roles/%s", name) : "/access/roles", options, error);
}

static json_t *add_once(Arena *a, Proxmox *proxmox, const char *path, const char *key, const char *name,
                        json_t *options, Error *error)
{
    json_t *existing = jfind(proxmox_get(a, proxmox, error, "%s", path), key, name);
    jset_str(options, key, name);
    return existing || error->kind ? existing : proxmox_call(a, proxmox, "POST", path, options, error);
}

/* The one that exists may be another appliance's. */
static json_t *add_token(Arena *a, Proxmox *proxmox, const char *user, const char *name, json_t *options, Error *error)
{
    if (jfind(proxmox_get(a, proxmox, error, "/access/users/%s/token", user), "tokenid", name))
        name = str_format(a, "%s-%s", name, random_hex(a, 3));
    return error->kind ? NULL
                       : proxmox_call(a, proxmox, "POST", str_format(a, "/access/users/%s/token/%s", user, name),
                                      options, error);
}

json_t *proxmox_run_command(Arena *a, Proxmox *proxmox, const char *command, Error *error)
{
    Strings words = str_split(a, command, " ");
    json_t *options = jpack(a, "{}");
    for (; words.count > 2 && str_starts(words.items[words.count - 2], "--"); words.count -= 2)
        jset_str(options, words.items[words.count - 2] + 2, words.items[words.count - 1]);
    const char *last = words.items[words.count - 1], *before = words.items[words.count - 2];
    if (str_starts(command, "pveum role add "))
        return add_role(a, proxmox, last, options, error);
    if (str_starts(command, "pveum user add "))
        return add_once(a, proxmox, "/access/users", "userid", last, options, error);
    if (str_starts(command, "pveum user token add "))
        return add_token(a, proxmox, before, last, options, error);
    if (str_starts(command, "pvesm add ")) {
        jset_str(options, "type", before);
        return add_once(a, proxmox, "/storage", "storage", last, options, error);
    }
    jset_str(options, "path", last);
    return str_starts(command, "pveum acl modify ") ||
                   fail(error, ERROR_INTERNAL, "Slipway cannot carry out `%s`.", command)
               ? proxmox_call(a, proxmox, "PUT", "/access/acl", options, error)
               : NULL;
}
