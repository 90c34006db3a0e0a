#include "sql.h"

static json_t *cluster_row(Arena *a, Store *store, const char *cluster, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT name, site, unseal('clusters.state', name, state) AS [state:json],"
                            " unseal('clusters.secrets', name, secrets) AS secrets FROM clusters WHERE name = ?1",
                            "s", cluster);
    return sql_first(rows, error, "There is no cluster named %s.", cluster);
}

static bool read_state(Arena *a, const json_t *row, LedgerState *state, Error *error)
{
    return row && decode(a, &ledger_state_codec, jget(row, "state"), state, "The cluster's ledger", error);
}

static bool read_record(Arena *a, const json_t *row, NodeRecord *record, Error *error)
{
    return row && decode(a, &node_record_codec, jget(row, "record"), record, "A node's record", error);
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
    ledger->secrets = secret_new(a, jstr(row, "secrets"));
    each_json(node, nodes) {
        push(a, ledger->nodes, (NodeRecord){0});
        if (!read_record(a, node, &ledger->nodes.items[node_index], error))
            return NULL;
    }
    return read_state(a, row, &ledger->state, error) ? ledger : NULL;
}

Ledger *ledger_get(Arena *a, Store *store, const char *cluster, Error *error)
{
    return ledger_get_around(a, store, cluster, NULL, error);
}

bool claims_of_others(Arena *a, Store *store, const char *cluster, const char *site, Claims *claims, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT kind, first, last, cluster FROM claims JOIN clusters ON name = cluster"
                            " WHERE cluster != ?1 AND (kind = 'address' OR site = ?2)",
                            "ss", cluster, site);
    *claims = (Claims){0};
    each_json(row, rows) {
        uint32_t first = (uint32_t)jint(row, "first"), last = (uint32_t)jint(row, "last");
        Claim claim = str_eq(jstr(row, "kind"), "vmid")
                          ? (Claim){CLAIM_VMID, .range = {first, last}}
                          : (Claim){CLAIM_ADDRESS, .range = {ipv4_address(first), ipv4_address(last)}};
        claim.cluster = jstr(row, "cluster");
        push(a, *claims, claim);
    }
    rows =
        rows ? sql_rows(a, store, error, "SELECT cluster, addresses FROM ipv6_claims WHERE cluster != ?1", "s", cluster)
             : NULL;
    each_json(row, rows) {
        Claim claim = {CLAIM_ADDRESS, .cluster = jstr(row, "cluster")};
        if (range_parse(jstr(row, "addresses"), &claim.range))
            push(a, *claims, claim);
    }
    return rows;
}

static bool put_claim(Arena *a, Store *store, const char *cluster, const Claim *claim, Error *error)
{
    if (claim->kind == CLAIM_ADDRESS && !address_is_ipv4(claim->range.last))
        return sql_run(store, error, "INSERT INTO ipv6_claims VALUES (?1, ?2)", "ss", cluster,
                       range_format(a, claim->range));
    return sql_run(store, error, "INSERT INTO claims VALUES (?1, ?2, ?3, ?4, ?5)", "sssii", cluster, claim->node_uuid,
                   claim->kind == CLAIM_VMID ? "vmid" : "address", (int64_t)(uint32_t)claim->range.first,
                   (int64_t)(uint32_t)claim->range.last);
}

static bool put_claims(Arena *a, Store *store, const Ledger *ledger, Claims claims, Error *error)
{
    Claims others;
    if (!claims_of_others(a, store, ledger->cluster, ledger->site, &others, error) ||
        !sql_run(store, error, "DELETE FROM claims WHERE cluster = ?1", "s", ledger->cluster) ||
        !sql_run(store, error, "DELETE FROM ipv6_claims WHERE cluster = ?1", "s", ledger->cluster))
        return false;
    each(claim, claims) {
        each(other, others)
            if (other->kind == claim->kind && ranges_overlap(other->range, claim->range))
                return fail(error, ERROR_CONFLICT, "The cluster %s has just taken %s that this plan needs.",
                            other->cluster, claim->kind == CLAIM_VMID ? "a VMID" : "an address");
        if (!put_claim(a, store, ledger->cluster, claim, error))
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
                 "ssijs", ledger->cluster, ledger->site, time_now(), encode(a, &ledger_state_codec, &ledger->state),
                 secret_reveal(ledger->secrets)) ||
        !sql_run(store, error, "DELETE FROM nodes WHERE cluster = ?1", "s", ledger->cluster))
        return false;
    each(record, ledger->nodes)
        if (!sql_run(store, error,
                     "INSERT INTO nodes VALUES (?1, ?2, ?3, ?4, seal('nodes.record', ?1 || '/' || ?2, ?5))", "ssiij",
                     ledger->cluster, record->uuid, (int64_t)(record - ledger->nodes.items),
                     (int64_t)record->controlplane, encode(a, &node_record_codec, record)))
            return false;
    return put_claims(a, store, ledger, claims, error) && transaction_commit(&transaction, error);
}

static json_t *node_row(Arena *a, Store *store, const char *cluster, const char *uuid, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT unseal('nodes.record', cluster || '/' || uuid, record) AS [record:json] FROM nodes"
                            " WHERE cluster = ?1 AND uuid = ?2",
                            "ss", cluster, uuid);
    return sql_first(rows, error, "The ledger has no node %s.", uuid);
}

LedgerEdit ledger_edit(Arena *a, Store *store, const char *cluster, const char *uuid, Error *error)
{
    LedgerEdit edit = {.transaction = transaction_begin(store), .arena = a, .error = error, .cluster = cluster};
    if (!read_state(a, cluster_row(a, store, cluster, error), &edit.state, error) ||
        (uuid && !read_record(a, node_row(a, store, cluster, uuid, error), &edit.record, error)))
        return edit;
    edit.state_before = encode(a, &ledger_state_codec, &edit.state);
    edit.record_before = uuid ? encode(a, &node_record_codec, &edit.record) : NULL;
    return edit;
}

bool ledger_commit(LedgerEdit *edit)
{
    Store *store = edit->transaction.store;
    const json_t *state = encode(edit->arena, &ledger_state_codec, &edit->state),
                 *record = edit->record_before ? encode(edit->arena, &node_record_codec, &edit->record) : NULL;
    return edit->state_before &&
           (json_equal(state, edit->state_before) ||
            sql_run(store, edit->error, "UPDATE clusters SET state = seal('clusters.state', ?1, ?2) WHERE name = ?1",
                    "sj", edit->cluster, state)) &&
           (!record || json_equal(record, edit->record_before) ||
            sql_run(
                store, edit->error,
                "UPDATE nodes SET record = seal('nodes.record', ?1 || '/' || ?2, ?3) WHERE cluster = ?1 AND uuid = ?2",
                "ssj", edit->cluster, edit->record.uuid, record)) &&
           transaction_commit(&edit->transaction, edit->error);
}

void ledger_edit_end(LedgerEdit *edit)
{
    transaction_end(&edit->transaction);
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

bool ledger_release_address(Store *store, const char *cluster, Address address, Error *error)
{
    return sql_run(
        store, error,
        "DELETE FROM claims WHERE cluster = ?1 AND kind = 'address' AND node IS NULL AND first = ?2 AND last = ?2",
        "si", cluster, (int64_t)(uint32_t)address);
}
