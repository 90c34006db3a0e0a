/* The master key, which wraps the data keys.

   A rotation writes the new master key beside the old one, commits the database, and then moves the key into place.
   Whichever of the two opens the database is therefore the right one. */
#include "sql.h"

#include <libgen.h>
#include <unistd.h>

static const char wrapping_context[] = "data_key.wrapped[1]";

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
    store->has_passphrase = is_sealed_file(file);
    if (store->has_passphrase)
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

bool keys_wrap_with(Store *store, const CryptoKey *master, Error *error)
{
    AUTO_ARENA a = arena_new();
    Bytes wrapped = crypto_seal(a, master, wrapping_context, (Bytes){(const char *)&store->keys, sizeof store->keys});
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
           keys_wrap_with(store, master, error);
}

bool store_has_passphrase(const Store *store)
{
    return store->has_passphrase;
}

bool keys_make_next(Store *store, const Secret *passphrase, CryptoKey *master, Error *error)
{
    AUTO_ARENA a = arena_new();
    /* After a failed rotation it may be the only key that opens the database. */
    if (access(next_path(a, store), F_OK) == 0)
        return fail(error, ERROR_CONFLICT, "An earlier rotation is not finished. Restart Slipway first.");
    return make_master(a, next_path(a, store), passphrase, master, error);
}

bool keys_promote_next(Store *store, Error *error)
{
    AUTO_ARENA a = arena_new();
    return file_move(next_path(a, store), store->key_path, error);
}
