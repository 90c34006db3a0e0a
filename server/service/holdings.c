/* What a person still holds once their account is shut, as far as the audit trail knows. */
#include "internal.h"

typedef struct {
    const char *what, *subject, *since;
    const char *until; /* NULL when it does not end by itself */
    const char *cure;
} Holding;

/* clang-format off */
static const Codec holding_codec = STRUCT_CODEC(Holding,
    MEMBER(Holding, what, "what", .always = true),
    MEMBER(Holding, subject, "subject", .always = true),
    MEMBER(Holding, since, "since", .always = true),
    MEMBER(Holding, until, "until", .always = true),
    MEMBER(Holding, cure, "cure", .always = true));
/* clang-format on */

typedef struct {
    Call *call;
    const char *now;
    json_t *forgettings, *tokens, *secrets, *sites;
    LIST(Holding) held;
} Inventory;

static void hold(Inventory *inventory, const json_t *entry, const char *what, const char *until, const char *cure)
{
    Holding holding = {what, jstr(entry, "target"), jstr(entry, "at"), until, cure};
    if (until && strcmp(until, inventory->now) < 0)
        return;
    each(other, inventory->held)
        if (str_eq(other->what, what) && str_eq(other->subject, holding.subject)) {
            if (other->until && (!until || strcmp(until, other->until) > 0))
                *other = holding;
            return;
        }
    push(inventory->call->arena, inventory->held, holding);
}

static bool forgets_it_later(const json_t *forgetting, const json_t *entry)
{
    return str_eq(jstr(forgetting, "target"), jstr(entry, "target")) && jint(forgetting, "id") > jint(entry, "id");
}

/* One that was forgotten runs on, here or elsewhere. */
static bool cluster_stands(const Inventory *inventory, const json_t *entry)
{
    each_json(forgetting, inventory->forgettings)
        if (forgets_it_later(forgetting, entry))
            return true;
    return !jbool(entry, "former");
}

static bool was_rotated_since(const Inventory *inventory, const json_t *entry)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR gone = {0};
    each_json(forgetting, inventory->forgettings)
        if (forgets_it_later(forgetting, entry) &&
            strcmp(jstr(entry, "at"), str_or(jstr(forgetting, "details.keysSince"), "")) < 0)
            return true;
    const Ledger *ledger = ledger_get(a, inventory->call->app->store, jstr(entry, "target"), &gone);
    return ledger && strcmp(jstr(entry, "at"), time_format(a, ledger->state.rotation.cutoff)) < 0;
}

static const char *rotation_of(const Inventory *inventory, const json_t *entry)
{
    return str_format(inventory->call->arena, "`slipway cluster rotate %s` ends it.", jstr(entry, "target"));
}

/* Whoever can read a node's configuration can have kept these. */
static void hold_unrotated_keys(Inventory *inventory, const json_t *entry)
{
    hold(inventory, entry, "The keys that a rotation does not replace, if they copied them from a node", NULL,
         "Only `slipway recreate` replaces those.");
}

static void judge_credential(Inventory *inventory, const json_t *entry)
{
    Arena *a = inventory->call->arena;
    const char *kind = jstr(entry, "details.kind"), *until = jstr(entry, "details.expires");
    if (!until)
        hold(inventory, entry, str_format(a, "The output %s", kind), NULL, "Change it in the add-on.");
    else if (!was_rotated_since(inventory, entry))
        hold(inventory, entry, str_format(a, jget(entry, "details.role") ? "A %s" : "An admin %s", kind), until,
             rotation_of(inventory, entry));
    if (until && !jget(entry, "details.role"))
        hold_unrotated_keys(inventory, entry);
}

static void judge_export(Inventory *inventory, const json_t *entry)
{
    if (was_rotated_since(inventory, entry))
        hold(inventory, entry, "An export, with the keys that a rotation does not replace", NULL,
             "Only `slipway recreate` replaces those.");
    else
        hold(inventory, entry, "An export, with all of the cluster's keys", NULL,
             str_format(inventory->call->arena,
                        "`slipway cluster rotate %s` replaces most. Change the stored secrets that its nodes use, too.",
                        jstr(entry, "target")));
}

static void judge_snapshot(Inventory *inventory, const json_t *entry)
{
    hold(inventory, entry, "An etcd snapshot, with the cluster's Secrets", NULL, "Change those Secrets.");
}

static void judge_approval(Inventory *inventory, const json_t *entry)
{
    if (!str_eq(jstr(entry, "details.operation"), "adopt"))
        return;
    if (!was_rotated_since(inventory, entry))
        hold(inventory, entry, "The credential that it was adopted with", NULL, rotation_of(inventory, entry));
    hold_unrotated_keys(inventory, entry);
}

static void judge_backup(Inventory *inventory, const json_t *entry)
{
    hold(inventory, entry, "A backup of Slipway, with all keys, tokens and secrets", NULL,
         "If they know its passphrase, rotate every cluster, and replace the sites' tokens and the stored secrets.");
}

static void judge_token(Inventory *inventory, const json_t *entry)
{
    Arena *a = inventory->call->arena;
    each_json(token, inventory->tokens)
        if (jint(token, "id") == jint(entry, "details.id") && !str_eq(jstr(token, "user"), inventory->call->name))
            hold(inventory, entry, str_format(a, "The token %s (%d)", jstr(token, "name"), (int)jint(token, "id")),
                 jstr(token, "expires"),
                 str_format(a, "`slipway token revoke %d --all` ends it.", (int)jint(token, "id")));
}

static void judge_secret(Inventory *inventory, const json_t *entry)
{
    const char *name = jstr(entry, "target");
    if (str_eq(jstr(jfind(inventory->secrets, "name", name), "author"), inventory->call->name))
        hold(inventory, entry, "The stored secret, which they entered", NULL,
             str_format(inventory->call->arena, "Make a new one, and store it with `slipway secret set %s`.", name));
}

static void judge_site(Inventory *inventory, const json_t *entry)
{
    if (jfind(inventory->sites, "name", jstr(entry, "target")))
        hold(inventory, entry, "A Proxmox token that they may have entered", NULL,
             "Unless that was done since, replace it in Proxmox and in the site's settings.");
}

static const struct {
    const char *action;
    void (*judge)(Inventory *inventory, const json_t *entry);
    bool of_cluster;
    int64_t longest; /* that what it gives can last */
} sources[] = {
    {"credential.read", judge_credential, .of_cluster = true},
    {"credential.issue", judge_credential, true, DAY},
    {"cluster.export", judge_export, .of_cluster = true},
    {"snapshot.read", judge_snapshot, .of_cluster = true},
    {"plan.approve", judge_approval, .of_cluster = true},
    {"backup.read", .judge = judge_backup},
    {"token.create", .judge = judge_token},
    {"secret.set", .judge = judge_secret},
    {"site.create", .judge = judge_site},
    {"site.update", .judge = judge_site},
    {"site.token", .judge = judge_site},
};

/* A misspelled name must not read as a person who holds nothing. */
static bool is_known(Call *call)
{
    AUTO_ERROR none = {0};
    AuditFilter anything = {.limit = 1, .actor = call->name, .outcome = "ok"};
    return user_get(call->arena, call->app->store, call->name, &none) ||
           json_array_size(audit_list(call->arena, call->app->store, anything, &none)) ||
           fail(&call->error, ERROR_NOT_FOUND, "Nobody is or was named %s.", call->name);
}

json_t *list_holdings(Call *call)
{
    Arena *a = call->arena;
    Store *store = call->app->store;
    Error *error = &call->error;
    AuditFilter filter = {.limit = INT32_MAX, .action = "cluster.forget", .outcome = "ok"};
    Inventory inventory = {call, .now = time_format(a, time_now())};
    if (!is_known(call) || !(inventory.forgettings = audit_list(a, store, filter, error)) ||
        !(inventory.tokens = credentials_list(a, store, CREDENTIAL_TOKEN, NULL, error)) ||
        !(inventory.secrets = stored_secrets_list(a, store, error)) || !(inventory.sites = sites_list(a, store, error)))
        return NULL;
    filter.actor = call->name;
    for (size_t i = 0; i < COUNT(sources); i++) {
        filter.action = sources[i].action;
        filter.since = sources[i].longest ? time_now() - sources[i].longest : 0;
        json_t *entries = audit_list(a, store, filter, error);
        if (!entries)
            return NULL;
        each_json(entry, entries)
            if (!sources[i].of_cluster || cluster_stands(&inventory, entry))
                sources[i].judge(&inventory, entry);
    }
    json_t *list = jpack(a, "[]");
    each(holding, inventory.held)
        json_array_append(list, encode(a, &holding_codec, holding));
    return list;
}
