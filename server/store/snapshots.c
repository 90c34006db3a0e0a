#include "sql.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

const char *snapshot_path(Arena *a, const Store *store, int64_t id)
{
    return str_format(a, "%s/%" PRId64, store->snapshot_folder, id);
}

const char *snapshot_draft_path(Arena *a, const Store *store)
{
    /* If this fails, so does writing the file, which says why. */
    AUTO_ERROR ignored = {0};
    directory_make(store->snapshot_folder, &ignored);
    return str_format(a, "%s/draft-%s", store->snapshot_folder, random_hex(a, 8));
}

bool snapshot_add(Store *store, const char *cluster, const char *draft, Snapshot *snapshot, Error *error)
{
    AUTO_ARENA a = arena_new();
    AUTO_TRANSACTION transaction = transaction_begin(store);
    if (!sql_next_id(store, "snapshots", &snapshot->id, error))
        return false;
    int folder = open(store->snapshot_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool moved = (folder >= 0 && rename(draft, snapshot_path(a, store, snapshot->id)) == 0 && fsync(folder) == 0) ||
                 fail(error, ERROR_FAILED, "Cannot store the snapshot in %s: %s.", store->snapshot_folder,
                      strerrordesc_np(errno));
    if (folder >= 0)
        close(folder);
    return moved &&
           sql_run(store, error,
                   "INSERT INTO snapshots VALUES (?1, ?2, ?3, seal('snapshots.details', ?2 || '/' || ?1, ?4))", "isij",
                   snapshot->id, cluster, time_now(), encode(a, &snapshot_details_codec, snapshot)) &&
           transaction_commit(&transaction, error);
}

bool snapshot_update(Store *store, const Snapshot *snapshot, Error *error)
{
    AUTO_ARENA a = arena_new();
    return sql_run(store, error,
                   "UPDATE snapshots SET details = seal('snapshots.details', cluster || '/' || id, ?2) WHERE id = ?1",
                   "ij", snapshot->id, encode(a, &snapshot_details_codec, snapshot));
}

bool snapshots_list(Arena *a, Store *store, const char *cluster, Snapshots *snapshots, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT id, created AS [created:time], unseal('snapshots.details', cluster || '/' || id, "
                            "details) AS [details:json]"
                            " FROM snapshots WHERE cluster = ?1 ORDER BY id DESC",
                            "s", cluster);
    *snapshots = (Snapshots){0};
    each_json(row, rows) {
        Snapshot snapshot = {.id = jint(row, "id"), .created = jstr(row, "created")};
        if (!decode(a, &snapshot_details_codec, jget(row, "details"), &snapshot, "A snapshot's record", error))
            return false;
        push(a, *snapshots, snapshot);
    }
    return rows;
}

Snapshot *snapshot_get(Arena *a, Store *store, const char *cluster, int64_t id, Error *error)
{
    Snapshots snapshots;
    if (!snapshots_list(a, store, cluster, &snapshots, error))
        return NULL;
    each(snapshot, snapshots)
        if (!id || snapshot->id == id)
            return snapshot;
    error_set(error, ERROR_NOT_FOUND, "The cluster %s has no snapshot%s.", cluster,
              id ? str_format(a, " %" PRId64, id) : "");
    if (snapshots.count)
        error_set_hint(error, "`slipway snapshot list %s` shows them.", cluster);
    else
        error_set_hint(error,
                       "While etcd works, `slipway snapshot take %s` takes one, and `snapshots.every` schedules them. "
                       "Without one, only the control plane's VMs or their Proxmox backups hold the cluster's state.",
                       cluster);
    return NULL;
}

bool snapshot_delete(Store *store, const char *cluster, int64_t id, Error *error)
{
    return sql_run(store, error, "DELETE FROM snapshots WHERE cluster = ?1 AND ?2 IN (0, id)", "si", cluster, id);
}

void snapshots_sweep(Store *store, bool drafts)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR error = {0};
    /* Keeps snapshot_add out, whose file comes a moment before its row. */
    AUTO_TRANSACTION alone = transaction_begin(store);
    json_t *rows = sql_rows(a, store, &error, "SELECT CAST(id AS TEXT) AS name FROM snapshots", "");
    DIR *folder = rows ? opendir(store->snapshot_folder) : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (str_matches(entry->d_name, drafts ? "^([0-9]+|draft-.*)$" : "^[0-9]+$") &&
            !jfind(rows, "name", entry->d_name))
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}
