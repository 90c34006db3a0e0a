#include "sql.h"

static json_t *record_to_json(Arena *a, const NodeRecord *record)
{
    return jpack(a, "{ss ss ss sb ss si ss sO ss? ss? sb sb sb sb sO? sO? sO?}", "name", record->name, "hostname",
                 record->hostname, "pool", record->pool, "controlplane", record->controlplane, "uuid", record->uuid,
                 "vmid", record->vmid, "address", address_format(a, record->address), "macs",
                 jarray_of(a, record->macs), "hostKey", record->host_key, "seedHost", record->seed_host, "created",
                 record->created, "joined", record->joined, "leaving", record->leaving, "firewalled",
                 record->firewalled, "settings", record->settings, "owned", record->owned, "adopted", record->adopted);
}

static NodeRecord record_from_json(Arena *a, const json_t *json)
{
    NodeRecord record = {
        .name = jstr(json, "name"),
        .hostname = jstr(json, "hostname"),
        .pool = jstr(json, "pool"),
        .controlplane = jbool(json, "controlplane"),
        .uuid = jstr(json, "uuid"),
        .vmid = (int)jint(json, "vmid"),
        .macs = jstrings(a, jget(json, "macs")),
        .host_key = jstr(json, "hostKey"),
        .seed_host = jstr(json, "seedHost"),
        .created = jbool(json, "created"),
        .joined = jbool(json, "joined"),
        .leaving = jbool(json, "leaving"),
        .firewalled = jbool(json, "firewalled"),
        .settings = jget(json, "settings"),
        .owned = jget(json, "owned"),
        .adopted = jget(json, "adopted"),
    };
    address_parse(jstr(json, "address"), &record.address);
    return record;
}

Ledger *ledger_new(Arena *a, const char *cluster, const char *site)
{
    Ledger *ledger = NEW(a, Ledger);
    *ledger = (Ledger){.cluster = cluster, .site = site, .state = jpack(a, "{}")};
    return ledger;
}

static json_t *cluster_row(Arena *a, Store *store, const char *cluster, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT name, site, unseal('clusters.state', name, state) AS [state:json],"
                            " unseal('clusters.secrets', name, secrets) AS secrets FROM clusters WHERE name = ?1",
                            "s", cluster);
    return sql_first(rows, error, "There is no cluster named %s.", cluster);
}

Ledger *ledger_get_around(Arena *a, Store *store, const char *cluster, const char *uuid, Error *error)
{
    AUTO_TRANSACTION consistent = transaction_begin(store);
    json_t *row = cluster_row(a, store, cluster, error);
    json_t *nodes =
        row ? sql_rows(a, store, error,
                       "SELECT unseal('nodes.record', cluster || '/' || uuid, record) AS [record:json] FROM nodes"
                       " WHERE cluster = ?1 AND (?2 IS NULL OR uuid = ?2 OR controlplane) ORDER BY position",
                       "ss", cluster, uuid)
            : NULL;
    if (!nodes)
        return NULL;
    Ledger *ledger = ledger_new(a, jstr(row, "name"), jstr(row, "site"));
    ledger->state = jget(row, "state");
    ledger->secrets = secret_new(a, jstr(row, "secrets"));
    each_json(node, nodes)
        push(a, ledger->nodes, record_from_json(a, jget(node, "record")));
    return ledger;
}

Ledger *ledger_get(Arena *a, Store *store, const char *cluster, Error *error)
{
    return ledger_get_around(a, store, cluster, NULL, error);
}

NodeRecord *ledger_find(const Ledger *ledger, const char *name)
{
    each(record, ledger->nodes)
        if (str_eq(record->name, name))
            return record;
    return NULL;
}

NodeRecord *ledger_find_uuid(const Ledger *ledger, const char *uuid)
{
    each(record, ledger->nodes)
        if (str_eq(record->uuid, uuid))
            return record;
    return NULL;
}

bool claims_of_others(Arena *a, Store *store, const char *cluster, const char *site, Claims *claims, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT kind, first, last, cluster FROM claims JOIN clusters ON name = cluster"
                            " WHERE cluster != ?1 AND (kind = 'address' OR site = ?2)",
                            "ss", cluster, site);
    *claims = (Claims){0};
    each_json(row, rows)
        push(a, *claims,
             (Claim){.kind = str_eq(jstr(row, "kind"), "vmid") ? CLAIM_VMID : CLAIM_ADDRESS,
                     .range = {(Address)jint(row, "first"), (Address)jint(row, "last")},
                     .cluster = jstr(row, "cluster")});
    return rows;
}

static bool put_claims(Arena *a, Store *store, const Ledger *ledger, Claims claims, Error *error)
{
    Claims others;
    if (!claims_of_others(a, store, ledger->cluster, ledger->site, &others, error) ||
        !sql_run(store, error, "DELETE FROM claims WHERE cluster = ?1", "s", ledger->cluster))
        return false;
    each(claim, claims) {
        each(other, others)
            if (other->kind == claim->kind && ranges_overlap(other->range, claim->range))
                return fail(error, ERROR_CONFLICT, "The cluster %s has just taken %s that this plan needs.",
                            other->cluster, claim->kind == CLAIM_VMID ? "a VMID" : "an address");
        if (!sql_run(store, error, "INSERT INTO claims VALUES (?1, ?2, ?3, ?4, ?5)", "sssii", ledger->cluster,
                     claim->node_uuid, claim->kind == CLAIM_VMID ? "vmid" : "address", (int64_t)claim->range.first,
                     (int64_t)claim->range.last))
            return false;
    }
    return true;
}

bool ledger_put(Store *store, const Ledger *ledger, Claims claims, Error *error)
{
    AUTO_ARENA a = arena_new();
    AUTO_TRANSACTION transaction = transaction_begin(store);
    if (!sql_run(store, error,
                 "INSERT INTO clusters (name, site, created, state, secrets)"
                 " VALUES (?1, ?2, ?3, seal('clusters.state', ?1, ?4), seal('clusters.secrets', ?1, ?5))"
                 " ON CONFLICT DO UPDATE SET state = excluded.state, secrets = excluded.secrets",
                 "ssijs", ledger->cluster, ledger->site, time_now(), ledger->state, secret_reveal(ledger->secrets)) ||
        !sql_run(store, error, "DELETE FROM nodes WHERE cluster = ?1", "s", ledger->cluster))
        return false;
    each(record, ledger->nodes)
        if (!sql_run(store, error,
                     "INSERT INTO nodes VALUES (?1, ?2, ?3, ?4, seal('nodes.record', ?1 || '/' || ?2, ?5))", "ssiij",
                     ledger->cluster, record->uuid, (int64_t)(record - ledger->nodes.items),
                     (int64_t)record->controlplane, record_to_json(a, record)))
            return false;
    return put_claims(a, store, ledger, claims, error) && transaction_commit(&transaction, error);
}

bool ledger_set_state(Store *store, const char *cluster, const char *path, json_t *value, Error *error)
{
    AUTO_ARENA a = arena_new();
    AUTO_TRANSACTION transaction = transaction_begin(store);
    json_t *state = jget(cluster_row(a, store, cluster, error), "state");
    if (!state)
        return false;
    jset(state, path, value);
    return sql_run(store, error, "UPDATE clusters SET state = seal('clusters.state', ?1, ?2) WHERE name = ?1", "sj",
                   cluster, state) &&
           transaction_commit(&transaction, error);
}

bool ledger_set_node(Store *store, const char *cluster, const char *uuid, const char *path, json_t *value, Error *error)
{
    AUTO_ARENA a = arena_new();
    AUTO_TRANSACTION transaction = transaction_begin(store);
    json_t *rows = sql_rows(a, store, error,
                            "SELECT unseal('nodes.record', cluster || '/' || uuid, record) AS [record:json] FROM nodes"
                            " WHERE cluster = ?1 AND uuid = ?2",
                            "ss", cluster, uuid);
    json_t *row = sql_first(rows, error, "The ledger has no node %s.", uuid);
    if (!row)
        return false;
    jset(jget(row, "record"), path, value);
    return sql_run(
               store, error,
               "UPDATE nodes SET record = seal('nodes.record', ?1 || '/' || ?2, ?3) WHERE cluster = ?1 AND uuid = ?2",
               "ssj", cluster, uuid, jget(row, "record")) &&
           transaction_commit(&transaction, error);
}

bool ledger_set_secrets(Store *store, const char *cluster, const Secret *secrets, Error *error)
{
    return sql_run(store, error, "UPDATE clusters SET secrets = seal('clusters.secrets', ?1, ?2) WHERE name = ?1", "ss",
                   cluster, secret_reveal(secrets));
}

bool ledger_release_node(Store *store, const char *cluster, const char *uuid, Error *error)
{
    AUTO_TRANSACTION transaction = transaction_begin(store);
    return sql_run(store, error, "DELETE FROM nodes WHERE cluster = ?1 AND uuid = ?2", "ss", cluster, uuid) &&
           sql_run(store, error, "DELETE FROM claims WHERE cluster = ?1 AND node = ?2", "ss", cluster, uuid) &&
           transaction_commit(&transaction, error);
}
