/* A backup is a file that is sealed with a passphrase (see crypto/stream.c). Inside come the data keys, and then each
   file after a label of 64 bytes: its name, a space and its size. The last label is `end`. */
#include "sql.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

enum { LABEL = 64, PIECE = 64 * 1024 };
static const char format[] = "slipway-backup-1";

static bool write_label(Sink sink, const char *name, int64_t size)
{
    char label[LABEL] = "";
    (void)snprintf(label, sizeof label, "%s %" PRId64, name, size);
    return sink.write(sink.context, label, sizeof label);
}

/* A snapshot may be thinned out meanwhile, and is then left out. */
static bool add_file(Sink sink, const char *name, const char *path, Error *error)
{
    AUTO_ARENA a = arena_new();
    Source file;
    return file_open(a, path, &file, error) ? write_label(sink, name, file.size) && stream_copy(file, sink)
                                            : error->kind == ERROR_NOT_FOUND && str_starts(name, "snapshots/");
}

/* Through a connection of its own, so that the server goes on meanwhile. */
static bool copy_database(Arena *a, const Store *store, const char *copy, Error *error)
{
    Store *reader = store_new(a, store->folder, store->key_path);
    int version;
    return store_connect(reader, str_format(a, "%s/slipway.db", store->folder), &version, error) &&
           sql_run(reader, error, "VACUUM INTO ?1", "s", copy);
}

static bool write_all(Store *store, const char *copy, const char *path, const Secret *passphrase, Error *error)
{
    AUTO_ARENA a = arena_new();
    Sink sink;
    if (!copy_database(a, store, copy, error) || !locked_file_create(a, path, passphrase, &sink, error) ||
        !write_label(sink, format, sizeof store->keys) ||
        !sink.write(sink.context, (const char *)&store->keys, sizeof store->keys) ||
        !add_file(sink, "slipway.db", copy, error))
        return false;
    Strings snapshots = directory_list(a, store->snapshot_folder);
    each(name, snapshots)
        if (str_matches(*name, "^[0-9]+$") && !add_file(sink, str_format(a, "snapshots/%s", *name),
                                                        str_format(a, "%s/%s", store->snapshot_folder, *name), error))
            return false;
    return write_label(sink, "end", 0) && sealed_file_finish(sink);
}

bool backup_write(Store *store, const char *path, const Secret *passphrase, Error *error)
{
    AUTO_ARENA a = arena_new();
    const char *copy = str_format(a, "%s/backup-draft.db", store->folder),
               *draft = str_format(a, "%s/backup-draft", store->folder);
    pthread_mutex_lock(&store->rotating);
    unlink(copy);
    unlink(draft);
    bool written = write_all(store, copy, draft, passphrase, error) && file_move(draft, path, error);
    unlink(copy);
    unlink(draft);
    pthread_mutex_unlock(&store->rotating);
    return written;
}

static bool copy_part(Source source, int64_t size, const char *path, Error *error)
{
    AUTO_ARENA a = arena_new();
    char *piece = arena_alloc(a, PIECE);
    Sink file;
    bool well = file_create(a, path, &file, error);
    for (size_t part; well && size > 0; size -= (int64_t)part) {
        part = size < PIECE ? (size_t)size : PIECE;
        well = stream_read(source, piece, part) && file.write(file.context, piece, part);
    }
    return well;
}

bool backup_unpack(Store *staged, Source source, Error *error)
{
    AUTO_ARENA a = arena_new();
    char label[LABEL + 1] = "";
    int64_t size;
    if (!directory_make(staged->snapshot_folder, error))
        return false;
    bool well = stream_read(source, label, LABEL) &&
                str_eq(label, str_format(a, "%s %zu", format, sizeof staged->keys)) &&
                stream_read(source, (char *)&staged->keys, sizeof staged->keys);
    while (well && (well = stream_read(source, label, LABEL)) && !str_eq(label, "end 0")) {
        Strings words = str_split(a, label, " ");
        well = words.count == 2 && str_matches(words.items[0], "^(slipway\\.db|snapshots/[0-9]+)$") &&
               str_to_int(words.items[1], &size) &&
               copy_part(source, size, str_format(a, "%s/%s", staged->folder, words.items[0]), error);
    }
    return (well && source.read(source.context, label, 1) == 0) ||
           (!error->kind && fail(error, ERROR_FAILED, "That file is not a backup that this Slipway can read."));
}

/* A link that was open then may have been used since, and would work again. */
static bool drop_invitations(Arena *a, Store *staged, Error *error)
{
    json_t *users = users_list(a, staged, error);
    each_json(user, users)
        if (json_object_del(user, "invitation") == 0 && !user_put(staged, user, error))
            return false;
    return users;
}

/* What was under way then has since been finished or overtaken, and must not be taken up again. */
static bool settle(Store *staged, const Secret *key_passphrase, Error *error)
{
    AUTO_ARENA a = arena_new();
    AUTO_TRANSACTION transaction = transaction_begin(staged);
    return rotation_load(staged, error) && restoration_begin(staged, error) && drop_invitations(a, staged, error) &&
           sql_run(staged, error, "UPDATE jobs SET state = 'cancelled', finished = ?1 WHERE finished IS NULL", "i",
                   time_now()) &&
           sql_script(staged,
                      "DELETE FROM appointments; DELETE FROM plans; DELETE FROM credentials WHERE kind = 'session'",
                      error) &&
           audit_add(staged, &(AuditEntry){"console", "backup.restore", "-", "ok", jpack(a, "{ss}", "from", "console")},
                     error) &&
           keys_wrap(staged, key_passphrase, error) && transaction_commit(&transaction, error);
}

static bool stage(const char *folder, const StoreOptions *options, Source file, const Secret *passphrase, Error *error)
{
    AUTO_ARENA a = arena_new();
    Store *staged = store_new(a, folder, options->key_path);
    int version;
    return locked_file_open(passphrase, &file) && backup_unpack(staged, file, error) &&
           store_connect(staged, str_format(a, "%s/slipway.db", folder), &version, error) &&
           settle(staged, options->passphrase, error);
}

static void remove_files(Arena *a, const char *folder)
{
    Strings names = directory_list(a, folder);
    each(name, names)
        unlink(str_format(a, "%s/%s", folder, *name));
    rmdir(folder);
}

static bool is_unused(const char *folder, Error *error)
{
    AUTO_ARENA a = arena_new();
    const char *path = str_format(a, "%s/slipway.db", folder);
    Store *present = store_new(a, folder, "");
    int version = 0;
    bool has_users = false;
    if (access(path, F_OK) == 0 &&
        (!store_connect(present, path, &version, error) || (version && !users_exist(present, &has_users, error))))
        return false;
    if (has_users)
        error_set(error, ERROR_CONFLICT, "%s is in use: it has users. Nothing was changed.", folder);
    return !has_users || fail_hint(error, "Move that folder aside first, or name another with --data.");
}

bool backup_restore(const StoreOptions *options, Source file, const Secret *passphrase, Error *error)
{
    AUTO_ARENA a = arena_new();
    Store *target = store_new(a, options->folder, options->key_path);
    const char *staging = str_format(a, "%s/restoring", options->folder),
               *snapshots = str_format(a, "%s/snapshots", staging),
               *database = str_format(a, "%s/slipway.db", options->folder);
    if (!store_lock_folder(target, error) || !is_unused(options->folder, error))
        return false;
    remove_files(a, snapshots);
    remove_files(a, staging);
    bool restored = stage(staging, options, file, passphrase, error);
    if (restored) {
        syncfs(target->folder_lock);
        remove_files(a, target->snapshot_folder);
        unlink(str_format(a, "%s-wal", database));
        unlink(str_format(a, "%s-shm", database));
        /* The database last: until then, the restore can simply be made again. */
        restored = file_move(snapshots, target->snapshot_folder, error) &&
                   file_move(str_format(a, "%s/slipway.db", staging), database, error);
    }
    remove_files(a, snapshots);
    remove_files(a, staging);
    return restored;
}
