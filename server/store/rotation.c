/* Rotates the keys while the store is in use.

   One short transaction switches to the new keys, and keeps the former sealing key under them. The values are then
   sealed anew in small batches, and either key opens them meanwhile. A start finishes what was cut off. */
#include "sql.h"

#include <unistd.h>

static const char former_setting[] = "key.former";

typedef struct {
    const char *table, *column;
    const char *row;   /* what the seal names it by */
    const char *order; /* two numbers that order the rows, where there is no rowid */
    bool large;        /* a value may be a whole definition */
} SealedColumn;

static const SealedColumn sealed_columns[] = {
    {"appointments", "content", "cluster", .large = true},
    {"audit", "details", .row = "id"},
    {"autopilots", "logbook", .row = "cluster"},
    {"autopilots", "switch", .row = "cluster"},
    {"clusters", "secrets", .row = "name"},
    {"clusters", "state", .row = "name"},
    {"clusters", "status", "name", .large = true},
    {"credentials", "limits", .row = "id"},
    {"events", "data", "job || '/' || number", .order = "job, number"},
    {"jobs", "content", "id", .large = true},
    {"jobs", "summary", "id", .large = true},
    {"nodes", "record", .row = "cluster || '/' || uuid"},
    {"outbox", "content", .row = "id"},
    {"plans", "content", "id", .large = true},
    {"revisions", "definition", "cluster || '/' || number", .large = true},
    {"revisions", "rationale", .row = "cluster || '/' || number"},
    {"secrets", "value", "name", .large = true},
    {"settings", "value", .row = "name"},
    {"sites", "settings", .row = "name"},
    {"sites", "token", .row = "name"},
    {"snapshots", "details", .row = "cluster || '/' || id"},
    {"steps", "journal", .row = "job || '/' || position"},
    {"steps", "progress", .row = "job || '/' || position"},
    {"steps", "spec", .row = "job || '/' || position"},
    {"users", "record", .row = "name"},
};

/* A column that the table above lacked would be lost in a rotation. */
static bool knows_every_column(Store *store, Error *error)
{
    AUTO_ARENA a = arena_new();
    const json_t *rows = sql_rows(a, store, error,
                                  "SELECT 1 FROM sqlite_schema AS t, pragma_table_info(t.name) AS c"
                                  " WHERE t.type = 'table' AND c.type = 'BLOB' AND t.name != 'data_key'",
                                  "");
    return rows && (json_array_size(rows) == COUNT(sealed_columns) ||
                    fail(error, ERROR_INTERNAL, "The database has a sealed column that Slipway does not know."));
}

static const char *place_of(Arena *a, const SealedColumn *sealed)
{
    return str_format(a, "'%s.%s', %s", sealed->table, sealed->column, sealed->row);
}

bool store_check(Store *store, Error *error)
{
    AUTO_ARENA a = arena_new();
    const char *verdict =
        jstr(json_array_get(sql_rows(a, store, error, "PRAGMA quick_check(1)", ""), 0), "quick_check");
    bool well = verdict &&
                (str_eq(verdict, "ok") || fail(error, ERROR_FAILED, "The database is damaged: %s", verdict)) &&
                knows_every_column(store, error);
    for (const SealedColumn *sealed = sealed_columns; well && sealed < sealed_columns + COUNT(sealed_columns); sealed++)
        well = sql_run(
            store, error,
            str_format(a, "SELECT count(unseal(%s, %s)) FROM %s", place_of(a, sealed), sealed->column, sealed->table),
            "");
    return well;
}

/* Rows that are written meanwhile are under the new key already. */
static bool reseal(Store *store, const SealedColumn *sealed, Error *error)
{
    AUTO_ARENA a = arena_new();
    const char *order = str_or(sealed->order, "rowid, rowid"), *place = place_of(a, sealed);
    const char *find_end = str_format(
                   a, "SELECT json_array(%s) AS [end:json] FROM %s WHERE (%s) > (?1, ?2) ORDER BY %s LIMIT 1 OFFSET ?3",
                   order, sealed->table, order, order),
               *update = str_format(
                   a, "UPDATE %s SET %s = seal(%s, unseal(%s, %s)) WHERE (%s) > (?1, ?2) AND (%s) <= (?3, ?4)",
                   sealed->table, sealed->column, place, place, sealed->column, order, order);
    for (int64_t major = INT64_MIN, minor = 0, batch = sealed->large ? 100 : 2000; major != INT64_MAX; store_yield()) {
        AUTO_ARENA scratch = arena_new();
        const json_t *rows = sql_rows(scratch, store, error, find_end, "iii", major, minor, batch),
                     *end = jget(json_array_get(rows, 0), "end");
        int64_t end_major = end ? json_integer_value(json_array_get(end, 0)) : INT64_MAX,
                end_minor = json_integer_value(json_array_get(end, 1));
        if (!rows || !sql_run(store, error, update, "iiii", major, minor, end_major, end_minor))
            return false;
        major = end_major;
        minor = end_minor;
    }
    return true;
}

bool rotation_load(Store *store, Error *error)
{
    AUTO_ARENA a = arena_new();
    const json_t *setting = setting_or_empty(a, store, former_setting, error);
    Bytes key = jget(setting, "key") ? base64_decode_bytes(a, jstr(setting, "key")) : (Bytes){0};
    store->has_former_sealing = key.size == sizeof store->former_sealing;
    if (store->has_former_sealing)
        memcpy(&store->former_sealing, key.data, key.size);
    return setting;
}

/* These still hold what the old keys open. */
static void drop_old_copies(Store *store)
{
    AUTO_ARENA a = arena_new();
    sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    Strings files = directory_list(a, store->folder);
    each(name, files)
        if (str_starts(*name, "slipway-format-"))
            unlink(str_format(a, "%s/%s", store->folder, *name));
}

bool rotation_finish(Store *store, Error *error)
{
    if (!store->has_former_sealing)
        return true;
    for (size_t i = 0; i < COUNT(sealed_columns); i++)
        if (!reseal(store, &sealed_columns[i], error))
            return fail(error, error->kind,
                        "The new keys are in use, but not everything is sealed under them yet. %s "
                        "Slipway goes on with that at its next start.",
                        error->message);
    pthread_mutex_lock(&store->lock);
    bool finished = setting_delete(store, former_setting, error);
    if (finished) {
        store->has_former_sealing = false;
        explicit_bzero(&store->former_sealing, sizeof store->former_sealing);
        drop_old_copies(store);
    }
    pthread_mutex_unlock(&store->lock);
    return finished;
}

static bool commit_new_keys(Store *store, const CryptoKey *master, const AuditEntry *entry, Error *error)
{
    AUTO_ARENA a = arena_new();
    AUTO_TRANSACTION transaction = transaction_begin(store);
    Bytes former = {(const char *)&store->former_sealing, sizeof store->former_sealing};
    return audit_add(store, entry, error) &&
           setting_put(store, former_setting, jpack(a, "{ss}", "key", base64_encode_bytes(a, former)), error) &&
           keys_wrap_with(store, master, error) && transaction_commit(&transaction, error);
}

static bool switch_keys(Store *store, const Secret *passphrase, const AuditEntry *entry, Error *error)
{
    AUTO_ARENA a = arena_new();
    CryptoKey *master = NEW(a, CryptoKey);
    if (!keys_make_next(store, passphrase, master, error))
        return false;
    pthread_mutex_lock(&store->lock);
    store->former_sealing = store->keys.sealing;
    store->has_former_sealing = true;
    random_bytes(&store->keys.sealing, sizeof store->keys.sealing);
    bool committed = commit_new_keys(store, master, entry, error);
    if (committed) {
        store->has_passphrase = passphrase;
    } else {
        store->keys.sealing = store->former_sealing;
        store->has_former_sealing = false;
    }
    pthread_mutex_unlock(&store->lock);
    return committed && keys_promote_next(store, error);
}

bool store_rotate_keys(Store *store, const Secret *passphrase, const AuditEntry *entry, Error *error)
{
    pthread_mutex_lock(&store->rotating);
    bool rotated = knows_every_column(store, error) && rotation_finish(store, error) &&
                   switch_keys(store, passphrase, entry, error) && rotation_finish(store, error);
    pthread_mutex_unlock(&store->rotating);
    return rotated;
}
