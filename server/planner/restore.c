/* Plans rebuilding the control plane from an etcd snapshot. The keys stay, so workers and kubeconfigs keep working. */
#include "internal.h"

#include <inttypes.h>

static bool is_restored(const NodeAction *action)
{
    return action->record->controlplane && (action->kind == NODE_REPLACE || action->facts->vm.presence == FACT_PRESENT);
}

/* Storages name a folder after its PersistentVolume, and people know the claim. */
static const char *with_claims(const Planner *planner, const char *folder)
{
    each(volume, planner->world->volumes)
        if (str_starts(volume->id, "pvc-"))
            folder = str_replace(planner->arena, folder, volume->id, volume->name);
    return folder;
}

/* Adds to the node's change, which is the plan's last. Each such field needs a consent of its own. */
static void describe_erased_data(Planner *planner, const NodeAction *action)
{
    Arena *a = planner->arena;
    const NodeFacts *facts = action->facts;
    Fields *fields = &planner->plan->changes.items[planner->plan->changes.count - 1].fields;
    bool deleted = action->kind == NODE_REPLACE;
    each(folder, facts->wiped_data)
        fields_add_text(a, fields, FIELD_LOST_VOLUME, with_claims(planner, *folder), NULL, EFFECT_NONE,
                        "It shares a partition with etcd, and the system can erase only all of that.");
    if (facts->vm.presence == FACT_PRESENT && !facts->wiped_data_seen &&
        (deleted || flavor_can(planner->flavor, CAN_LIST_WIPED_DATA)) &&
        (!action->node || node_takes_pods(planner->spec, action->node)))
        fields_add_text(a, fields, FIELD_LOST_VOLUME,
                        deleted ? "all volumes on its disks" : "all volumes on its system disk", NULL, EFFECT_NONE,
                        "It runs workloads, and does not answer, so Slipway cannot list them.");
}

/* Longhorn and LINSTOR keep their records in Kubernetes, so they go back to where the replicas were then. */
static void describe_stale_storage(Planner *planner)
{
    Arena *a = planner->arena;
    Fields *fields = &planner->plan->changes.items[planner->plan->changes.count - 1].fields;
    each(store, planner->inputs->snapshot->stores)
        if (!ledger_find_uuid(planner->inputs->ledger, store->key))
            fields_add_text(a, fields, FIELD_LOST_VOLUME,
                            str_format(a, "volumes that had all their replicas on the former %s", store->value), NULL,
                            EFFECT_NONE,
                            "That node was deleted after the snapshot, which does not know the copies made since. "
                            "Choose a newer snapshot if there is one.");
    Strings newer = {0};
    each(volume, planner->world->volumes)
        if (volume->newer)
            push(a, newer, volume->name);
    strings_sort(&newer);
    if (newer.count)
        problem_warning(planner->problems, "snapshots", "Copy their data away first, or choose a newer snapshot.",
                        "Kubernetes will forget these volumes, which were made after the snapshot: %s.",
                        strings_join(a, newer, ", "));
}

static void describe_restore(Planner *planner, const char *kubernetes)
{
    Arena *a = planner->arena;
    const Snapshot *snapshot = planner->inputs->snapshot;
    const char *taken_on = snapshot->kubernetes_version;
    if (planner->inputs->ledger->state.dismantling)
        problem_error(planner->problems, "name", "Finish destroying it, or recreate it.",
                      "The cluster is partly destroyed.");
    if (version_minor(taken_on) + 1 < version_minor(kubernetes))
        problem_error(planner->problems, "snapshots", "Choose a newer snapshot.",
                      "It was taken on Kubernetes %s, which is too far behind the nodes' %s.", taken_on, kubernetes);
    if (!planner->world->kube_trouble)
        problem_warning(planner->problems, "snapshots", "Take a snapshot first, if you may want today's state back.",
                        "The cluster still works.");
    push(a, planner->plan->changes,
         (Change){ACTION_REPLACE, TARGET_CLUSTER,
                  str_format(a,
                             "Set all of Kubernetes back to snapshot %" PRId64
                             " of %s. What has changed in it since is lost. What volumes hold is not set back.",
                             snapshot->id, snapshot->created),
                  .subject = snapshot->sha256});
    describe_stale_storage(planner);
    each(action, planner->actions) {
        if (action->record->controlplane && action->facts->vm.presence == FACT_UNKNOWN)
            problem_error(
                planner->problems, str_format(a, "nodes.%s", action->record->name),
                "Bring the host back, or have an admin run `slipway host lost`. Otherwise the VM could come back "
                "with the old etcd.",
                "%s cannot be seen: %s.", action->record->name, action->facts->vm.reason);
        if (action->kind == NODE_REPLACE) {
            check_removal(planner, action);
            describe_creation(planner, action);
            describe_erased_data(planner, action);
        } else if (is_restored(action)) {
            push(a, planner->plan->changes,
                 (Change){ACTION_RESTART, action->record->name,
                          .summary = "Erase its etcd and its containers, and restart it. Its data disks stay."});
            describe_erased_data(planner, action);
        } else if (action->facts->answers) {
            push(a, planner->plan->changes,
                 (Change){ACTION_UPDATE, action->record->name, .summary = "Restart its kubelet."});
        }
    }
}

/* A node that answers can show beforehand that it is able to, so it is the first choice. */
static const NodeAction *founder_of(const Planner *planner)
{
    const NodeAction *founder = NULL;
    each(action, planner->actions)
        if (is_restored(action) && (!founder || (action->facts->answers && !founder->facts->answers)))
            founder = action;
    return founder;
}

/* On the founder; or, when that does not answer, on any node that does. */
static StepId rehearse(Planner *planner, const StepArgs *chosen)
{
    const NodeAction *actor = founder_of(planner);
    each(action, planner->actions)
        if (actor && !actor->facts->answers && action->facts->answers)
            actor = action;
    if (!flavor_can(planner->flavor, CAN_REHEARSE_RECOVERY) || !actor ||
        (!actor->facts->answers && actor->kind == NODE_REPLACE))
        return 0;
    Run run = run_for(planner, actor->record, 0);
    if (!actor->facts->answers)
        run_start(&run, actor->facts->vm.host);
    return run_step(&run, STEP_RESTORE_REHEARSE, "Check that it can restore the snapshot", chosen,
                    planner->spec->ready_timeout);
}

/* Until no old member is left, since a new or wiped node would join it. */
static StepId clear_control_plane(Planner *planner, StepId after)
{
    Run all = run_for(planner, NULL, after);
    each(action, planner->actions) {
        if (!is_restored(action))
            continue;
        Run run = run_for(planner, action->record, after);
        if (action->kind == NODE_REPLACE) {
            run_delete(&run, action);
            run_step(&run, STEP_NODE_RELEASE, "Release the old VM's record", NULL, 0);
        } else {
            if (!action->facts->answers)
                run_start(&run, action->facts->vm.host);
            run_step(&run, STEP_RESTORE_WIPE, "Erase its etcd", NULL, planner->spec->ready_timeout);
        }
        run_await(&all, run.last);
    }
    return run_step(&all, STEP_RESTORE_CLEARED, "Check that the old etcd is gone", NULL, planner->spec->ready_timeout);
}

void plan_restore(Planner *planner)
{
    Arena *a = planner->arena;
    Versions base = base_versions(a, planner->inputs, planner->world);
    const StepArgs *chosen = &(StepArgs){.snapshot = planner->inputs->snapshot->id};
    planner->birth_spec = spec_at(a, planner->spec, base);
    planner->image =
        planner->flavor->image(a, planner->inputs->site, planner->birth_spec, NULL, planner->world->flavor_state);
    allocate(planner);
    write_ledger(planner);
    describe_restore(planner, base.control_plane);
    each(action, planner->actions)
        if (action->kind == NODE_REPLACE)
            push(a, planner->versions, (NodeVersions){action->next.uuid, .runs = base});

    Run whole = run_for(planner, NULL, 0);
    run_await(&whole, rehearse(planner, chosen));
    StepId cleared =
        clear_control_plane(planner, run_step(&whole, STEP_RESTORE_BEGIN, "Check the snapshot", chosen, 0));
    Run *runs = arena_alloc(a, (planner->actions.count + 1) * sizeof(Run));
    each(action, planner->actions) {
        Run *run = &runs[action - planner->actions.items];
        if (!is_restored(action))
            continue;
        *run = action->kind == NODE_REPLACE ? build_machine(planner, action, cleared, 0)
                                            : run_for(planner, &action->next, cleared);
        if (action->kind != NODE_REPLACE)
            run_start(run, action->facts->vm.host);
        if (action == founder_of(planner))
            whole.last = planner->founding =
                run_step(run, STEP_RESTORE_ETCD, "Start etcd from the snapshot", chosen, planner->spec->ready_timeout);
    }
    run_step(&whole, STEP_CLUSTER_API, "Wait for the Kubernetes API", NULL, planner->spec->ready_timeout);
    /* Such a node is set up with one authority, and the others may still need the second. */
    bool needs_keys = planner->inputs->ledger->state.rotation.phase && planner->flavor->configures_after_boot;
    each(action, planner->actions)
        if (needs_keys && action == founder_of(planner)) {
            Run founder = run_for(planner, &action->next, whole.last);
            whole.last =
                run_step(&founder, STEP_ROTATION_STAGE, "Give it both authorities", NULL, planner->spec->ready_timeout);
        }
    StepId settled = run_step(&whole, STEP_RESTORE_SETTLE, "Bring the records in line with the snapshot", chosen, 0);
    each(action, planner->actions) {
        Run *run = &runs[action - planner->actions.items];
        if (!is_restored(action) && action->facts->answers) {
            *run = run_for(planner, action->record, settled);
            run_step(run, STEP_RESTORE_KUBELET, "Restart its kubelet", NULL, 0);
        }
        if (!run->record)
            continue;
        if (action->kind == NODE_REPLACE || (action->node && !action->record->joined)) {
            build_node(run, action, settled, 0);
            continue;
        }
        run_await(run, settled);
        if (action->node && is_restored(action))
            run_join(run);
        if (needs_keys && action->node && is_restored(action) && action != founder_of(planner))
            run_step(run, STEP_ROTATION_STAGE, "Give it both authorities", NULL, planner->spec->ready_timeout);
        if (action->node)
            run_step(run, STEP_NODE_LABEL, "Wait for it to register, and label it", NULL, planner->spec->ready_timeout);
        run_return(run, NULL);
    }
}
