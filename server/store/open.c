#include "sql.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

extern const NamedFile store_migrations[];

static void close_store(void *object)
{
    Store *store = object;
    each(statement, store->prepared)
        sqlite3_finalize(*statement);
    sqlite3_close(store->db);
    if (store->folder_lock >= 0)
        close(store->folder_lock);
}

Store *store_new(Arena *a, const char *folder, const char *key_path)
{
    Store *store = NEW(a, Store);
    *store = (Store){.lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
                     .rotating = PTHREAD_MUTEX_INITIALIZER,
                     .folder_lock = -1,
                     .arena = a,
                     .statements = jpack(a, "{}"),
                     .folder = str_copy(a, folder),
                     .snapshot_folder = str_format(a, "%s/snapshots", folder),
                     .key_path = str_copy(a, key_path)};
    arena_defer(a, close_store, store);
    return store;
}

bool store_lock_folder(Store *store, Error *error)
{
    if (!directory_make(store->folder, error))
        return false;
    store->folder_lock = open(store->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->folder_lock < 0)
        return fail(error, ERROR_FAILED, "Cannot open the data folder %s: %m.", store->folder);
    /* A server that was just killed may leave a child holding the lock for an instant. */
    for (int attempt = 0; attempt < 20; attempt++) {
        if (flock(store->folder_lock, LOCK_EX | LOCK_NB) == 0)
            return true;
        time_sleep(25);
    }
    error_set(error, ERROR_CONFLICT, "A Slipway server is using %s.", store->folder);
    return fail_hint(error, "Stop it first, or give this one its own --data folder.");
}

static int newest_format(void)
{
    int count = 0;
    while (store_migrations[count].name)
        count++;
    return count;
}

bool store_connect(Store *store, const char *path, int *version, Error *error)
{
    AUTO_ARENA a = arena_new();
    int flags = SQLITE_OPEN_READWRITE | (store->folder_lock >= 0 ? SQLITE_OPEN_CREATE : 0);
    if (sqlite3_open_v2(path, &store->db, flags, NULL) != SQLITE_OK)
        return fail(error, ERROR_FAILED, "Cannot open %s: %s.", path, sqlite3_errmsg(store->db));
    /* Until the key and the schema are accepted, closing must not rewrite the file. */
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_busy_timeout(store->db, 5000);
    sql_add_functions(store);
    json_t *rows = sql_rows(a, store, error, "PRAGMA user_version", "");
    *version = (int)jint(json_array_get(rows, 0), "user_version");
    if (!rows || (*version >= 0 && *version <= newest_format()))
        return rows;
    error_set(error, ERROR_FAILED,
              "%s was written by a newer Slipway (format %d; this one knows %d). Nothing was changed.", path, *version,
              newest_format());
    return fail_hint(error, "Run that newer version.");
}

/* For going back to the earlier Slipway, which the new format shuts out. */
static bool keep_copy(Arena *a, Store *store, int version, Error *error)
{
    const char *path = str_format(a, "%s/slipway-format-%d.db", store->folder, version),
               *draft = str_format(a, "%s.new", path);
    unlink(draft);
    if (!sql_run(store, error, "VACUUM INTO ?1", "s", draft) || !file_move(draft, path, error))
        return fail(error, error->kind, "The database was not migrated, because no copy of it could be made. %s",
                    error->message);
    log_line("migrating the database; its copy is %s", path);
    return true;
}

static bool migrate(Arena *a, Store *store, int from, const Secret *passphrase, Error *error)
{
    if (from && !keep_copy(a, store, from, error))
        return false;
    AUTO_TRANSACTION transaction = transaction_begin(store);
    for (int version = from; store_migrations[version].name; version++)
        if (!sql_script(store, store_migrations[version].content.data, error) ||
            !sql_script(store, str_format(a, "PRAGMA user_version = %d", version + 1), error))
            return false;
    if (!from)
        random_bytes(&store->keys, sizeof store->keys);
    return (from || keys_wrap(store, passphrase, error)) && transaction_commit(&transaction, error);
}

Store *store_open(Arena *a, const StoreOptions *options, Error *error)
{
    AUTO_ARENA scratch = arena_new();
    Store *store = store_new(a, options->folder, options->key_path);
    int version;
    if ((!options->beside_server && !store_lock_folder(store, error)) ||
        !store_connect(store, str_format(scratch, "%s/slipway.db", store->folder), &version, error) ||
        (version && !keys_unwrap(store, options->passphrase, error)))
        return NULL;
    if (options->beside_server && version != newest_format()) {
        error_set(error, ERROR_CONFLICT, "The data in %s is that of an earlier Slipway. Start this one's server first.",
                  store->folder);
        return NULL;
    }
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    /* temp_store: a sort must not spill unsealed values to a file. cache_size: the kernel has the pages too. */
    bool ready =
        sql_script(
            store,
            "PRAGMA cache_size = -512; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
            "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON;",
            error) &&
        (version == newest_format() || migrate(scratch, store, version, options->passphrase, error)) &&
        rotation_load(store, error);
    AUTO_ERROR unfinished = {0};
    if (ready && !options->beside_server && !rotation_finish(store, &unfinished))
        log_line("%s", unfinished.message);
    return ready ? store : NULL;
}
