/* Snapshots, versions and certificates of one cluster. */
#include "internal.h"

json_t *show_versions(Call *call)
{
    ClusterEnv env;
    ClusterSummaries stored;
    if (!open_cluster(call, &env) || !clusters_list(call->arena, call->app->store, call->name, &stored, &call->error))
        return NULL;
    const ClusterStatus *seen = stored.count ? stored.items[0].status : NULL;
    return cluster_versions(call->arena, &env,
                            seen ? (Versions){seen->os_version, .kubelet = seen->kubernetes_version} : (Versions){0});
}

json_t *list_certificates(Call *call)
{
    ClusterEnv env;
    const Ledger *ledger = open_cluster(call, &env);
    if (!ledger)
        return NULL;
    Expiries certificates = cluster_certificates(call->arena, &env, ledger, true);
    return encode(call->arena, LIST_OF(&expiry_codec), &certificates);
}

json_t *list_snapshots(Call *call)
{
    Store *store = call->app->store;
    Snapshots snapshots;
    return revision_get(call->arena, store, call->name, 0, &call->error) &&
                   snapshots_list(call->arena, store, call->name, &snapshots, &call->error)
               ? encode(call->arena, LIST_OF(&snapshot_view_codec), &snapshots)
               : NULL;
}

json_t *download_snapshot(Call *call)
{
    Arena *a = call->arena;
    ClusterEnv env;
    const Ledger *ledger = open_cluster(call, &env);
    const Snapshot *snapshot = ledger ? snapshot_get(a, env.store, call->name, call->id, &call->error) : NULL;
    return snapshot && snapshot_check(a, &env, ledger, snapshot, &call->error) &&
                   snapshot_open(a, &env, ledger, snapshot, &call->download, &call->error) &&
                   call_audit(call, call->name, jpack(a, "{sI}", "snapshot", (json_int_t)snapshot->id))
               ? encode(a, &snapshot_view_codec, snapshot)
               : NULL;
}

static json_t *drop_snapshot(Call *call)
{
    Arena *a = call->arena;
    Store *store = call->app->store;
    AUTO_TRANSACTION transaction = transaction_begin(store);
    const JobSummary *job = snapshot_get(a, store, call->name, call->id ? call->id : -1, &call->error)
                                ? latest_job(a, store, call->name, &call->error)
                                : NULL;
    if (job_is_unfinished(job))
        error_set(&call->error, ERROR_CONFLICT, "A job is at work on %s, and may need it. Wait for that to end.",
                  call->name);
    return job && !job_is_unfinished(job) && snapshot_delete(store, call->name, call->id, &call->error)
               ? call_commit(call, &transaction, call->name, jpack(a, "{sI}", "snapshot", (json_int_t)call->id),
                             json_null())
               : NULL;
}

json_t *delete_snapshot(Call *call)
{
    json_t *answer = drop_snapshot(call);
    snapshots_sweep(call->app->store, false);
    return answer;
}
