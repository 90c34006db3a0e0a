/* etcd snapshots: taking, copying and thinning them out. */
#include "internal.h"

#include <inttypes.h>
#include <unistd.h>

static bool holds_replicas(const LedgerState *state, const NodeRecord *record)
{
    each(addon, state->addons.installed) {
        const char *label = addon_traits(addon->name).storage_label;
        if (label && strings_have(record->owned.labels, label))
            return true;
    }
    return false;
}

/* With what the ledger knew then, which a restore brings back too. */
static Snapshot describe_snapshot(const Scope *scope, const char *checksum, int64_t size)
{
    Versions versions = record_versions(scope->record);
    Snapshot snapshot = {.reason = scope->args->reason,
                         .size = size,
                         .sha256 = checksum,
                         .node = scope->record->name,
                         .os_version = versions.os,
                         .kubernetes_version = versions.control_plane,
                         .addons = scope->ledger->state.addons};
    each(record, scope->ledger->nodes) {
        push(scope->arena, snapshot.hostnames, record->hostname);
        if (holds_replicas(&scope->ledger->state, record))
            push(scope->arena, snapshot.stores, (Pair){record->uuid, record->name});
    }
    return snapshot;
}

static bool store_snapshot(Scope *scope, const char *draft)
{
    Arena *a = scope->arena;
    Error *error = &scope->error;
    CryptoKey *key;
    Sink sink;
    Source source;
    if (!snapshot_key(a, scope->ledger->secrets, &key, error) || !sealed_file_create(a, draft, key, &sink, error) ||
        !scope_driver(scope)->snapshot(a, scope_guest(scope), sink, error) || !sealed_file_finish(sink) ||
        !sealed_file_open(a, draft, key, &source, error))
        return false;
    const char *checksum = snapshot_checksum(a, source, error);
    if (!checksum)
        return fail(error, error->kind, "The snapshot is not whole: %s", error->message);
    Snapshot snapshot = describe_snapshot(scope, checksum, source.size);
    AUTO_TRANSACTION transaction = transaction_begin(scope->env->store);
    if (!snapshot_add(scope->env->store, scope->ledger->cluster, draft, &snapshot, error) ||
        !step_remember(scope->step, "stored", json_true(), error))
        return false;
    step_log(scope->step, "Snapshot %" PRId64 " holds %s from %s.", snapshot.id, size_approximate(a, source.size),
             scope->record->name);
    return transaction_commit(&transaction, error);
}

static StepResult take(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    if (step_recall(step, "stored"))
        return STEP_DONE;
    EtcdView view = etcd_survey(scope.arena, scope.env, scope.ledger, scope.ledger->nodes);
    each(record, scope.ledger->nodes)
        if (!scope.record && record->created && strings_have(view.healthy, record->hostname))
            scope.record = record;
    if (!scope.record)
        return step_wait(step, "a healthy etcd member");
    const char *draft = snapshot_draft_path(scope.arena, scope.env->store);
    bool stored = store_snapshot(&scope, draft);
    unlink(draft);
    return scope_outcome(&scope, stored);
}

static bool open_bucket(Scope *scope, Bucket *bucket)
{
    const SnapshotSpec *given = &scope->env->spec->snapshots;
    *bucket = (Bucket){
        given->endpoint,
        given->bucket,
        given->region,
        given->access_key,
        given->copied ? stored_secret_get(scope->arena, scope->env->store, given->secret_key, &scope->error) : NULL,
        &scope->env->tools->stop,
        .from_definition = true};
    return bucket->secret_key;
}

static const char *bucket_address(Arena *a, const Bucket *bucket)
{
    return str_format(a, "%s/%s/", bucket->endpoint, bucket->bucket);
}

static StepResult copy(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    Arena *a = scope.arena;
    Store *store = scope.env->store;
    Bucket bucket;
    Snapshot *snapshot = snapshot_get(a, store, scope.ledger->cluster, 0, &scope.error);
    if (!snapshot || !open_bucket(&scope, &bucket))
        return scope_error(&scope);
    const char *key =
        str_format(a, "%s/%s-%" PRId64 ".sealed", str_or(scope.env->spec->snapshots.prefix, scope.ledger->cluster),
                   str_replace(a, snapshot->created, ":", ""), snapshot->id);
    snapshot->copy = str_format(a, "%s%s", bucket_address(a, &bucket), key);
    return scope_outcome(&scope, s3_put_file(a, &bucket, key, snapshot_path(a, store, snapshot->id), &scope.error) &&
                                     snapshot_update(store, snapshot, &scope.error));
}

static void delete_copy(Scope *scope, const char *copy)
{
    Bucket bucket;
    const char *address = copy && open_bucket(scope, &bucket) ? bucket_address(scope->arena, &bucket) : NULL;
    if (copy && (!address || !str_starts(copy, address) ||
                 !s3_delete(scope->arena, &bucket, copy + strlen(address), &scope->error)))
        step_log(scope->step, "The copy %s stays: %s", copy,
                 str_or(scope->error.message, "the definition no longer names that bucket."));
}

/* Those that people took stay until they delete them. */
static StepResult thin_out(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    Store *store = scope.env->store;
    Snapshots snapshots;
    int counts[SNAPSHOT_REASON_COUNT] = {0};
    if (!snapshots_list(scope.arena, store, scope.ledger->cluster, &snapshots, &scope.error))
        return scope_error(&scope);
    each(snapshot, snapshots) {
        if (snapshot->reason == SNAPSHOT_MANUAL || ++counts[snapshot->reason] <= scope.env->spec->snapshots.keep)
            continue;
        delete_copy(&scope, snapshot->copy);
        if (!snapshot_delete(store, scope.ledger->cluster, snapshot->id, &scope.error))
            return scope_error(&scope);
    }
    return STEP_DONE;
}

const StepHandler snapshot_steps[] = {
    {STEP_SNAPSHOT_TAKE, take, 15 * MINUTE, 10 * SECOND, NULL},
    {STEP_SNAPSHOT_THIN, thin_out, 5 * MINUTE, SECOND, NULL},
    {STEP_SNAPSHOT_COPY, copy, 15 * MINUTE, 10 * SECOND, NULL},
    {0},
};
