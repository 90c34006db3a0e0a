/* The master key, which wraps the data keys, and the rotation of both.

   A rotation writes the new master key beside the old one, commits the database, and then moves the key into place.
   Whichever of the two opens the database is therefore the right one. */
#include "sql.h"

#include <libgen.h>
#include <unistd.h>

static const char wrapping_context[] = "data_key.wrapped[1]";

/* Each sealed column, and what names its row. */
static const char *const sealed_columns[][3] = {
    {"appointments", "content", "cluster"},
    {"audit", "details", "id"},
    {"clusters", "secrets", "name"},
    {"clusters", "state", "name"},
    {"clusters", "status", "name"},
    {"credentials", "limits", "id"},
    {"events", "data", "job || '/' || number"},
    {"jobs", "content", "id"},
    {"jobs", "summary", "id"},
    {"nodes", "record", "cluster || '/' || uuid"},
    {"outbox", "content", "id"},
    {"plans", "content", "id"},
    {"revisions", "definition", "cluster || '/' || number"},
    {"secrets", "value", "name"},
    {"settings", "value", "name"},
    {"sites", "settings", "name"},
    {"sites", "token", "name"},
    {"snapshots", "details", "cluster || '/' || id"},
    {"steps", "journal", "job || '/' || position"},
    {"steps", "progress", "job || '/' || position"},
    {"steps", "spec", "job || '/' || position"},
    {"users", "record", "name"},
};

static const char *real_path(Arena *a, const char *path)
{
    char *resolved = realpath(path, NULL);
    arena_defer(a, free, resolved);
    return str_format(a, "%s/", str_or(resolved, path));
}

static bool is_apart(Arena *a, const Store *store, Error *error)
{
    if (!str_starts(real_path(a, dirname(str_copy(a, store->key_path))), real_path(a, store->folder)))
        return true;
    error_set(error, ERROR_INVALID, "The master key %s is inside the data folder.", store->key_path);
    return fail_hint(error, "Keep it elsewhere, so that a copy of the data folder reveals nothing.");
}

static bool read_master(Arena *a, Store *store, const char *path, const Secret *passphrase, CryptoKey *key,
                        Error *error)
{
    Bytes file;
    Source source;
    if (!file_read(a, path, KIB, &file, error))
        return fail_hint(error, "The data folder opens only with its master key. Name that file with --key-file.");
    if ((store->has_passphrase = is_sealed_file(file)))
        return (passphrase && file_open(a, path, &source, error) && locked_file_open(passphrase, &source) &&
                stream_read(source, (char *)key->bytes, sizeof key->bytes)) ||
               fail(error, ERROR_UNAUTHENTICATED,
                    passphrase ? "That is not the master key's passphrase." : "The master key has a passphrase.");
    const char *hex = str_trim(a, file.data);
    if (!str_matches(hex, "^[0-9a-fA-F]{64}$"))
        return fail(error, ERROR_INVALID, "%s is not a Slipway master key, which is 64 hexadecimal digits.", path);
    for (size_t i = 0; i < CRYPTO_KEY_SIZE; i++)
        key->bytes[i] = (unsigned char)strtoul(str_slice(a, hex + i * 2, 2), NULL, 16);
    return true;
}

static bool make_master(Arena *a, const char *path, const Secret *passphrase, CryptoKey *key, Error *error)
{
    random_bytes(key, sizeof *key);
    if (!passphrase)
        return file_write(path, bytes_of(str_format(a, "%s\n", hex_encode(a, key, sizeof *key))), 0600, error);
    const char *draft = str_format(a, "%s.draft", path);
    Sink sink;
    unlink(draft);
    return locked_file_create(a, draft, passphrase, &sink, error) &&
           sink.write(sink.context, (const char *)key->bytes, sizeof key->bytes) && sealed_file_finish(sink) &&
           file_move(draft, path, error);
}

static bool unwrap_with(Arena *a, Store *store, const char *path, const Secret *passphrase, Error *error)
{
    CryptoKey *master = NEW(a, CryptoKey);
    sqlite3_stmt *statement = NULL;
    if (!read_master(a, store, path, passphrase, master, error))
        return false;
    if (sqlite3_prepare_v2(store->db, "SELECT wrapped FROM data_key", -1, &statement, NULL) != SQLITE_OK)
        return sql_fail(store, error);
    Bytes wrapped = {0}, plain = {0};
    if (sqlite3_step(statement) == SQLITE_ROW) {
        wrapped.data = sqlite3_column_blob(statement, 0);
        wrapped.size = (size_t)sqlite3_column_bytes(statement, 0);
    }
    bool opened = crypto_open(a, master, wrapping_context, wrapped, &plain) && plain.size == sizeof store->keys;
    sqlite3_finalize(statement);
    if (!opened) {
        error_set(error, ERROR_FAILED, "%s is not the master key of this data folder. Nothing was changed.", path);
        return fail_hint(error, "Name the key that was made with the folder, using --key-file.");
    }
    memcpy(&store->keys, plain.data, sizeof store->keys);
    return true;
}

static const char *next_path(Arena *a, const Store *store)
{
    return str_format(a, "%s.next", store->key_path);
}

bool keys_unwrap(Store *store, const Secret *passphrase, Error *error)
{
    AUTO_ERROR second = {0};
    AUTO_ARENA a = arena_new();
    const char *next = next_path(a, store);
    bool in_charge = store->folder_lock >= 0;
    if (!is_apart(a, store, error))
        return false;
    if (unwrap_with(a, store, store->key_path, passphrase, error)) {
        if (in_charge)
            unlink(next);
        return true;
    }
    if (access(next, F_OK) == 0 && unwrap_with(a, store, next, passphrase, &second)) {
        error_clear(error);
        return !in_charge || file_move(next, store->key_path, error);
    }
    return second.kind == ERROR_UNAUTHENTICATED && fail(error, second.kind, "%s", second.message);
}

static bool wrap(Arena *a, Store *store, const CryptoKey *master, const DataKeys *keys, Error *error)
{
    Bytes wrapped = crypto_seal(a, master, wrapping_context, (Bytes){(const char *)keys, sizeof *keys});
    return sql_script(
        store, str_format(a, "REPLACE INTO data_key VALUES (1, x'%s')", hex_encode(a, wrapped.data, wrapped.size)),
        error);
}

bool keys_wrap(Store *store, const Secret *passphrase, Error *error)
{
    AUTO_ARENA a = arena_new();
    CryptoKey *master = NEW(a, CryptoKey);
    return directory_make(dirname(str_copy(a, store->key_path)), error) && is_apart(a, store, error) &&
           (access(store->key_path, F_OK) == 0 ? read_master(a, store, store->key_path, passphrase, master, error)
                                               : make_master(a, store->key_path, NULL, master, error)) &&
           wrap(a, store, master, &store->keys, error);
}

bool store_has_passphrase(const Store *store)
{
    return store->has_passphrase;
}

/* A column that the table above lacked would be lost in a rotation. */
static bool knows_every_column(Arena *a, Store *store, Error *error)
{
    const json_t *rows = sql_rows(a, store, error,
                                  "SELECT 1 FROM sqlite_schema AS t, pragma_table_info(t.name) AS c"
                                  " WHERE t.type = 'table' AND c.type = 'BLOB' AND t.name != 'data_key'",
                                  "");
    return rows && (json_array_size(rows) == COUNT(sealed_columns) ||
                    fail(error, ERROR_INTERNAL, "The database has a sealed column that Slipway does not know."));
}

static bool visit_sealed(Arena *a, Store *store, bool rewrite, Error *error)
{
    bool well = knows_every_column(a, store, error);
    for (size_t i = 0; well && i < COUNT(sealed_columns); i++) {
        const char *table = sealed_columns[i][0], *column = sealed_columns[i][1],
                   *place = str_format(a, "'%s.%s', %s", table, column, sealed_columns[i][2]);
        well = sql_run(
            store, error,
            rewrite ? str_format(a, "UPDATE %s SET %s = seal(%s, unseal(%s, %s))", table, column, place, place, column)
                    : str_format(a, "SELECT count(unseal(%s, %s)) FROM %s", place, column, table),
            "");
    }
    return well;
}

bool store_check(Store *store, Error *error)
{
    AUTO_ARENA a = arena_new();
    const char *verdict =
        jstr(json_array_get(sql_rows(a, store, error, "PRAGMA quick_check(1)", ""), 0), "quick_check");
    return verdict && (str_eq(verdict, "ok") || fail(error, ERROR_FAILED, "The database is damaged: %s", verdict)) &&
           visit_sealed(a, store, false, error);
}

static bool reseal(Arena *a, Store *store, const CryptoKey *master, const AuditEntry *entry, Error *error)
{
    DataKeys *keys = NEW(a, DataKeys);
    *keys = store->keys;
    random_bytes(&keys->sealing, sizeof keys->sealing);
    AUTO_TRANSACTION transaction = transaction_begin(store);
    if (!audit_add(store, entry, error))
        return false;
    store->next_sealing = &keys->sealing;
    bool sealed = visit_sealed(a, store, true, error);
    store->next_sealing = NULL;
    if (!sealed || !wrap(a, store, master, keys, error) || !transaction_commit(&transaction, error))
        return false;
    store->keys.sealing = keys->sealing;
    return true;
}

bool store_rotate_keys(Store *store, const Secret *passphrase, const AuditEntry *entry, Error *error)
{
    AUTO_ARENA a = arena_new();
    CryptoKey *master = NEW(a, CryptoKey);
    const char *next = next_path(a, store);
    pthread_mutex_lock(&store->rotating);
    /* After a failed rotation it may be the only key that opens the database. */
    bool rotated = (access(next, F_OK) != 0 ||
                    fail(error, ERROR_CONFLICT, "An earlier rotation is not finished. Restart Slipway first.")) &&
                   make_master(a, next, passphrase, master, error);
    pthread_mutex_lock(&store->lock);
    rotated = rotated && reseal(a, store, master, entry, error) && file_move(next, store->key_path, error);
    if (rotated) {
        store->has_passphrase = passphrase;
        /* These still hold what the old keys open. */
        sqlite3_wal_checkpoint_v2(store->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
        Strings files = directory_list(a, store->folder);
        each(name, files)
            if (str_starts(*name, "slipway-format-"))
                unlink(str_format(a, "%s/%s", store->folder, *name));
    }
    pthread_mutex_unlock(&store->lock);
    pthread_mutex_unlock(&store->rotating);
    return rotated;
}
