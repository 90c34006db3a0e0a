/* Where each volume's replicas are, how many it can have, and the steps that keep it so. */
#include "replicas.h"

typedef LIST(Storage) Storages;

bool replicated_only_on(const ReplicatedVolume *volume, const char *host)
{
    return volume->holders.count == 1 && strings_have(volume->holders, host);
}

bool replica_may_go_to(const ReplicatedVolume *volume, const char *host)
{
    return !volume->confined || strings_have(volume->fitting, host);
}

bool is_last_on(const ReplicatedVolume *volume, const char *host)
{
    return replicated_only_on(volume, host) || (volume->placed.count == 1 && strings_have(volume->placed, host));
}

bool addon_replicates(const char *driver)
{
    return driver && jget(jfind(catalog_entries(), "storage.driver", driver), "storage.replicator");
}

const char *storage_volume_name(const Storage *storage, const char *id)
{
    each(volume, storage->persistent_volumes)
        if (str_eq(volume->handle, id))
            return kube_volume_name(storage->arena, volume);
    return id;
}

ReplicatedVolume *storage_add_volume(Storage *storage, const char *id)
{

    push(storage->arena, storage->volumes,
         (ReplicatedVolume){.name = storage_volume_name(storage, id), .addon = jstr(storage->entry, "name"), .id = id});
    return &storage->volumes.items[storage->volumes.count - 1];
}

bool storage_found(Storage *storage)
{
    Arena *a = storage->arena;
    storage->installed = true;
    return kube_list_nodes(a, storage->kube, &storage->nodes, storage->error) &&
           kube_list_volumes(a, storage->kube, &storage->persistent_volumes, storage->error);
}

/* Whoever installed the storage, its replicas matter. What could be read is there even after a failure. */
static bool read_storages(Arena *a, Kube *kube, Storages *storages, Error *error)
{
    static const Replicator *const replicators[] = {&longhorn_replicator, &linstor_replicator};
    for (size_t i = 0; i < COUNT(replicators); i++) {
        Storage storage = {.arena = a,
                           .kube = kube,
                           .error = error,
                           .entry = jfind(catalog_entries(), "storage.replicator", replicators[i]->name),
                           .replicator = replicators[i]};
        if (!replicators[i]->read(&storage))
            return false;
        if (storage.installed)
            push(a, *storages, storage);
    }
    return true;
}

void observe_replicas(Arena *a, Kube *kube, AddonFacts *facts)
{
    AUTO_ERROR error = {0};
    Storages storages = {0};
    facts->replicas_seen = read_storages(a, kube, &storages, &error);
    each(storage, storages) {
        facts->replicas_seen = facts->replicas_seen && !(storage->opaque && storage->volumes.count);
        push(a, facts->stores, (AddonItems){jstr(storage->entry, "name"), storage->stores});
        each(volume, storage->volumes)
            push(a, facts->replicated, *volume);
        each(snapshot, storage->snapshots)
            push(a, facts->snapshots, *snapshot);
    }
}

/* By its label too, because the storage learns of a new node only a while after that is Ready. */
static bool takes_replicas(const Storage *storage, const KubeNode *node)
{
    const char *host = node->name;
    return kube_node_is_ready(node) && !node->unschedulable && !strings_have(storage->closed, host) &&
           (strings_have(storage->stores, host) || by_key(node->labels, jstr(storage->entry, "storage.label")));
}

/* As many replicas as the volume asks for and the nodes, less `without`, can hold. */
static size_t reachable_count(const Storage *storage, const ReplicatedVolume *volume, const char *without)
{
    size_t room = 0;
    each(node, storage->nodes) {
        const char *host = node->name;
        bool has_one = strings_have(strings_have(storage->closed, host) ? volume->holders : volume->placed, host);
        room +=
            !str_eq(host, without) && (has_one || (takes_replicas(storage, node) && replica_may_go_to(volume, host)));
    }
    return room < volume->wanted ? room : volume->wanted;
}

/* A detached volume's replica counts as healthy even on a node that is down. */
static size_t healthy_count(const Storage *storage, const ReplicatedVolume *volume, const char *without)
{
    size_t count = 0;
    each(host, volume->holders)
        count += !str_eq(*host, without) && kube_node_is_ready(by_key(storage->nodes, *host));
    return count;
}

/* One without any healthy replica is beyond what waiting could do. */
static bool is_short(const Storage *storage, const ReplicatedVolume *volume)
{
    size_t reachable = reachable_count(storage, volume, NULL);
    return volume->holders.count &&
           (healthy_count(storage, volume, NULL) < reachable || (volume->degraded && reachable == volume->wanted));
}

static const char *describe_shortage(const Storage *storage, const ReplicatedVolume *volume)
{
    return str_format(storage->arena, "the %s volume %s, which is degraded: %zu of %zu replicas are healthy",
                      storage->replicator->name, volume->name, healthy_count(storage, volume, NULL), volume->wanted);
}

/* The replicas on nodes that rest for a host's drain come back only with the host. A resting node that is still up is
 * the next to go, and must not take another replica of such a volume along. */
static bool lacks_only_resting(const Storage *storage, const ReplicatedVolume *volume, Strings resting)
{
    size_t down = 0;
    each(host, volume->placed) {
        bool ready = kube_node_is_ready(by_key(storage->nodes, *host));
        if (strings_have(resting, *host) ? ready : !ready || !strings_have(volume->holders, *host))
            return false;
        down += !ready;
    }
    return down && down < volume->placed.count;
}

const char *replicas_heal(Arena *a, Kube *kube, const char *leaver, Strings resting)
{
    AUTO_ERROR error = {0};
    Storages storages = {0};
    const char *shortage = NULL;
    if (!read_storages(a, kube, &storages, &error))
        return error.kind == ERROR_PENDING ? str_copy(a, error.message)
                                           : str_format(a, "Kubernetes: %s", error.message);
    each(storage, storages) {
        const Replicator *replicator = storage->replicator;
        each(host, storage->ailing)
            if (!str_eq(*host, leaver) && !strings_have(resting, *host))
                return str_format(a, "%s on %s, which is not available", replicator->name, *host);
        each(volume, storage->volumes) {
            if ((strings_have(volume->placed, leaver) && !strings_have(volume->holders, leaver)) ||
                lacks_only_resting(storage, volume, resting))
                continue;
            if (!is_short(storage, volume)) {
                if (replicator->settle && !replicator->settle(storage, volume))
                    shortage = str_or(shortage, str_copy(a, error.message));
            } else if (replicator->copy(storage, volume, NULL, reachable_count(storage, volume, NULL))) {
                shortage = str_or(shortage, describe_shortage(storage, volume));
            } else {
                shortage = str_format(a, "%s (%s)", describe_shortage(storage, volume), error.message);
            }
        }
    }
    return shortage;
}

Strings replicas_guarded_pods(Arena *a, Kube *kube, const char *host)
{
    AUTO_ERROR error = {0};
    Storages storages = {0};
    Strings labels = {0};
    read_storages(a, kube, &storages, &error);
    each(storage, storages)
        each(volume, storage->volumes)
            if (storage->replicator->guarded_pod && strings_have(volume->placed, host) &&
                (!volume->holders.count || replicated_only_on(volume, host)))
                strings_add_once(a, &labels, storage->replicator->guarded_pod);
    return labels;
}

static bool is_meant(const Scope *scope, const Storage *storage)
{
    return !scope->args->addons.count || strings_have(scope->args->addons, jstr(storage->entry, "name"));
}

static bool mark_node(Scope *scope, Kube *kube, const char *mark)
{
    NodePatch patch = {0};
    push(scope->arena, patch.annotations, (Pair){EVACUATION_MARK, mark});
    return kube_patch_node(scope->arena, kube, scope->record->hostname, patch, &scope->error);
}

static bool is_marked(const KubeNode *node)
{
    return node && by_key(node->annotations, EVACUATION_MARK);
}

static bool spares_snapshots(Scope *scope, const Storage *storage)
{
    const char *host = scope->record->hostname;
    Strings lost = scope->args->lost;
    each(snapshot, storage->snapshots)
        if (is_last_on(snapshot, host) && !strings_have(lost, snapshot->name))
            return fail(&scope->error, ERROR_FAILED, "The %s exists only on %s, and the plan did not name it.",
                        snapshot->name, host);
    return true;
}

/* From a node that is down nothing can be copied, so one healthy replica elsewhere must do. */
static bool evacuate(Scope *scope, Storage *storage)
{
    const char *host = scope->record->hostname;
    const KubeNode *node = by_key(storage->nodes, host);
    bool alive = kube_node_is_ready(node);
    if (alive &&
        ((!is_marked(node) && !mark_node(scope, storage->kube, "true")) || !storage->replicator->close(storage, host)))
        return false;
    Strings lost = scope->args->lost, waiting = {0};
    each(volume, storage->volumes) {
        size_t needed = alive ? reachable_count(storage, volume, host) : 0;
        if (!strings_have(volume->placed, host) || strings_have(lost, volume->name) ||
            healthy_count(storage, volume, host) >= (needed ? needed : 1))
            continue;
        if (needed && volume->holders.count && !storage->replicator->copy(storage, volume, host, needed))
            return false;
        push(scope->arena, waiting, volume->name);
    }
    return !waiting.count || fail(storage->error, ERROR_PENDING, "%s to have healthy replicas of %.300s on other nodes",
                                  storage->replicator->name, strings_join(scope->arena, waiting, ", "));
}

StepResult replicas_evacuate(Scope *scope, Kube *kube)
{
    Storages storages = {0};
    step_hint(scope->step, "The other storage nodes must be up and have room; `timeouts.drain` bounds the wait. "
                           "Cancelling the job lets the node take replicas again.");
    bool done = read_storages(scope->arena, kube, &storages, &scope->error);
    each(storage, storages)
        done = done && (!is_meant(scope, storage) || (spares_snapshots(scope, storage) && evacuate(scope, storage)));
    return scope_outcome(scope, done);
}

StepResult replicas_readmit(Scope *scope, Kube *kube, const KubeNode *node)
{
    Storages storages = {0};
    if (!is_marked(node))
        return STEP_DONE;
    bool done = read_storages(scope->arena, kube, &storages, &scope->error);
    each(storage, storages)
        done = done && storage->replicator->reopen(storage, scope->record->hostname);
    return scope_outcome(scope, done && mark_node(scope, kube, NULL));
}

static bool remove_label(Scope *scope, const Storage *storage)
{
    NodePatch patch = {0};
    push(scope->arena, patch.labels, (Pair){jstr(storage->entry, "storage.label"), NULL});
    return kube_patch_node(scope->arena, storage->kube, scope->record->hostname, patch, &scope->error);
}

StepResult replicas_retire(Scope *scope, Kube *kube)
{
    Arena *a = scope->arena;
    const char *host = scope->record->hostname;
    Storages storages = {0};
    bool done = read_storages(a, kube, &storages, &scope->error);
    /* The label goes first, or the storage would set the disk up again. */
    each(storage, storages)
        done = done && (!is_meant(scope, storage) || (evacuate(scope, storage) && remove_label(scope, storage) &&
                                                      storage->replicator->retire(storage, host)));
    return scope_outcome(scope, done);
}

/* The last look before the storage drops the host's replicas. */
static bool may_drop(Scope *scope, const Storage *storage)
{
    const char *host = scope->record->hostname;
    Strings lost = scope->args->lost;
    /* Its controller may be on its way to another node. */
    if (storage->silent && (storage->volumes.count || step_elapsed(scope->step) < 5 * MINUTE))
        return fail(&scope->error, ERROR_PENDING, "%s to answer", storage->replicator->name);
    if (storage->opaque)
        step_log(scope->step, "%s cannot be asked. Remove the old node %s from it yourself.", storage->replicator->name,
                 host);
    each(volume, storage->volumes)
        if (!storage->opaque && is_last_on(volume, host) && !strings_have(lost, volume->name))
            return fail(&scope->error, ERROR_FAILED,
                        "The volume %s has its last replica on %s, and the plan did not name it.", volume->name, host);
    return true;
}

static const char forgetting_hint[] = "Until the storage has forgotten the old node, a new one of that name stores "
                                      "nothing. Look at the storage's pods, then retry the job.";

StepResult replicas_forget(Scope *scope, Kube *kube)
{
    Storages storages = {0};
    step_hint(scope->step, "%s", forgetting_hint);
    bool done = read_storages(scope->arena, kube, &storages, &scope->error);
    each(storage, storages)
        done = done && may_drop(scope, storage) && storage->replicator->forget(storage, scope->record->hostname);
    return scope_outcome(scope, done);
}

StepResult replicas_renew(Scope *scope, Kube *kube)
{
    Storages storages = {0};
    const char *host = scope->record->hostname;
    step_hint(scope->step, "%s", forgetting_hint);
    if (!read_storages(scope->arena, kube, &storages, &scope->error))
        return scope_error(scope);
    each(storage, storages) {
        const Replicator *replicator = storage->replicator;
        if (step_recall(scope->step, replicator->name))
            continue;
        return may_drop(scope, storage) && replicator->renew(storage, host) &&
                       step_remember(scope->step, replicator->name, json_true(), &scope->error)
                   ? step_wait(scope->step, "%s to take the new node", replicator->name)
                   : scope_error(scope);
    }
    each(storage, storages)
        if (!storage->replicator->reopen(storage, host))
            return scope_error(scope);
    AUTO_LEDGER_EDIT edit = scope_edit(scope);
    drop_keyed(scope->arena, edit.state.stores_to_renew, host);
    return scope_outcome(scope, ledger_commit(&edit));
}
