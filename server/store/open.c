#include "sql.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/file.h>
#include <unistd.h>

extern const NamedFile store_migrations[];

static const char wrapping_context[] = "data_key.wrapped[1]";

static void close_store(void *object)
{
    Store *store = object;
    sqlite3_close(store->db);
    if (store->folder_lock >= 0)
        close(store->folder_lock);
}

static bool lock_folder(Store *store, const char *folder, Error *error)
{
    store->folder_lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->folder_lock < 0)
        return fail(error, ERROR_FAILED, "Cannot open the data folder %s: %m.", folder);
    /* A server that was just killed may leave a child holding the lock for an instant. */
    for (int attempt = 0; attempt < 20; attempt++) {
        if (flock(store->folder_lock, LOCK_EX | LOCK_NB) == 0)
            return true;
        time_sleep(25);
    }
    error_set(error, ERROR_CONFLICT, "Another Slipway server is using %s.", folder);
    return fail_hint(error, "Stop it first, or give this one its own --data folder.");
}

static const char *real_path(Arena *a, const char *path)
{
    char *resolved = realpath(path, NULL);
    arena_defer(a, free, resolved);
    return str_format(a, "%s/", str_or(resolved, path));
}

static bool load_master_key(Arena *a, const char *folder, const char *path, bool may_create, CryptoKey *key,
                            Error *error)
{
    const char *key_folder = dirname(str_copy(a, path));
    if (may_create && !directory_make(key_folder, error))
        return false;
    if (str_starts(real_path(a, key_folder), real_path(a, folder))) {
        error_set(error, ERROR_INVALID, "The master key %s is inside the data folder.", path);
        return fail_hint(error, "Keep it elsewhere, so that a copy of the data folder reveals nothing.");
    }
    if (may_create && access(path, F_OK) != 0 &&
        !file_write(path, bytes_of(str_format(a, "%s\n", random_hex(a, CRYPTO_KEY_SIZE))), 0600, error))
        return false;
    Bytes file;
    if (!file_read(a, path, KIB, &file, error))
        return fail_hint(error, "The data folder opens only with its master key. Name that file with --key-file.");
    const char *hex = str_trim(a, file.data);
    if (!str_matches(hex, "^[0-9a-fA-F]{64}$"))
        return fail(error, ERROR_INVALID, "%s is not a Slipway master key, which is 64 hexadecimal digits.", path);
    for (size_t i = 0; i < CRYPTO_KEY_SIZE; i++)
        key->bytes[i] = (unsigned char)strtoul(str_slice(a, hex + i * 2, 2), NULL, 16);
    return true;
}

static bool unwrap_data_key(Arena *a, Store *store, const CryptoKey *master, const char *key_path, Error *error)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(store->db, "SELECT wrapped FROM data_key", -1, &statement, NULL) != SQLITE_OK)
        return sql_fail(store, error);
    Bytes wrapped = {0}, plain = {0};
    if (sqlite3_step(statement) == SQLITE_ROW) {
        wrapped.data = sqlite3_column_blob(statement, 0);
        wrapped.size = (size_t)sqlite3_column_bytes(statement, 0);
    }
    bool opened = crypto_open(a, master, wrapping_context, wrapped, &plain) && plain.size == CRYPTO_KEY_SIZE;
    sqlite3_finalize(statement);
    if (!opened) {
        error_set(error, ERROR_FAILED, "%s is not the master key of this data folder. Nothing was changed.", key_path);
        return fail_hint(error, "Name the key that was made with the folder, using --key-file.");
    }
    memcpy(store->data_key.bytes, plain.data, CRYPTO_KEY_SIZE);
    return true;
}

static bool create_data_key(Arena *a, Store *store, const CryptoKey *master, Error *error)
{
    random_bytes(store->data_key.bytes, CRYPTO_KEY_SIZE);
    Bytes wrapped =
        crypto_seal(a, master, wrapping_context, (Bytes){(const char *)store->data_key.bytes, CRYPTO_KEY_SIZE});
    const char *sql =
        str_format(a, "INSERT INTO data_key VALUES (1, x'%s')", hex_encode(a, wrapped.data, wrapped.size));
    return sql_run(store, error, sql, "");
}

static bool execute(Store *store, const char *script, Error *error)
{
    return sqlite3_exec(store->db, script, NULL, NULL, NULL) == SQLITE_OK || sql_fail(store, error);
}

static bool migrate(Arena *a, Store *store, int from, const CryptoKey *master, Error *error)
{
    AUTO_TRANSACTION transaction = transaction_begin(store);
    for (int version = from; store_migrations[version].name; version++)
        if (!execute(store, store_migrations[version].content.data, error) ||
            !execute(store, str_format(a, "PRAGMA user_version = %d", version + 1), error))
            return false;
    return (from > 0 || create_data_key(a, store, master, error)) && transaction_commit(&transaction, error);
}

Store *store_open(Arena *a, const char *folder, const char *key_path, Error *error)
{
    AUTO_ARENA scratch = arena_new();
    Store *store = NEW(a, Store);
    *store = (Store){.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, .folder_lock = -1};
    arena_defer(a, close_store, store);
    store->snapshot_folder = str_format(a, "%s/snapshots", folder);
    if (!directory_make(folder, error) || !lock_folder(store, folder, error))
        return NULL;
    const char *path = str_format(scratch, "%s/slipway.db", folder);
    if (sqlite3_open_v2(path, &store->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL) != SQLITE_OK) {
        error_set(error, ERROR_FAILED, "Cannot open %s: %s.", path, sqlite3_errmsg(store->db));
        return NULL;
    }
    /* Until the key and the schema are accepted, closing must not rewrite the file. */
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_busy_timeout(store->db, 5000);
    sql_add_functions(store);

    json_t *rows = sql_rows(scratch, store, error, "PRAGMA user_version", "");
    if (!rows)
        return NULL;
    int version = (int)jint(json_array_get(rows, 0), "user_version"), known = 0;
    while (store_migrations[known].name)
        known++;
    if (version > known || version < 0) {
        error_set(error, ERROR_FAILED,
                  "%s was written by a newer Slipway (format %d; this one knows %d). "
                  "Nothing was changed.",
                  path, version, known);
        error_set_hint(error, "Run that newer version.");
        return NULL;
    }
    CryptoKey *master = NEW(scratch, CryptoKey);
    if (!load_master_key(scratch, folder, key_path, version == 0, master, error) ||
        (version > 0 && !unwrap_data_key(scratch, store, master, key_path, error)))
        return NULL;

    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    /* temp_store: a sort must not spill unsealed values to a file. */
    bool ready = execute(store,
                         "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                         "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON;",
                         error) &&
                 (version == known || migrate(scratch, store, version, master, error));
    return ready ? store : NULL;
}
