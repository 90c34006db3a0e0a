/* The steps that erase the control plane's etcd, and found a new one from a snapshot. */
#include "internal.h"

static const Snapshot *chosen_snapshot(Scope *scope)
{
    return snapshot_get(scope->arena, scope->env->store, scope->ledger->cluster, scope->args->snapshot, &scope->error);
}

static StepResult begin(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    const Snapshot *snapshot = chosen_snapshot(&scope);
    step_hint(step, "Nothing was touched. Restore another snapshot.");
    return scope_outcome(&scope, snapshot &&
                                     snapshot_check(scope.arena, scope.env, scope.ledger, snapshot, &scope.error) &&
                                     scope_set(&scope, state.restoring, snapshot->id));
}

static StepResult rehearse_recovery(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_RECORD))
        return scope.result;
    const Snapshot *snapshot = chosen_snapshot(&scope);
    Source source;
    step_hint(step, "Nothing was erased. Remove the cause, then restore again.");
    return scope_outcome(
        &scope, snapshot && snapshot_open(scope.arena, scope.env, scope.ledger, snapshot, &source, &scope.error) &&
                    scope_driver(&scope)->rehearse_recovery(scope.arena, scope_guest(&scope), source, &scope.error));
}

static StepResult wipe(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_VM))
        return scope.result;
    const json_t *asking = step_recall(step, "asking");
    int64_t started = time_now() - scope.vm.uptime;
    /* The HA manager starts a VM that has turned itself off, and it would look for the old members. But a request to
       stop that came any sooner would break the erasing off. */
    bool restarted = scope.vm.ha_state && step_recall(step, "asked") && jget(asking, "started") &&
                     (scope.vm.uptime < jint(asking, "uptime") || started > jint(asking, "started") + 10 * SECOND);
    if (!scope.vm.running || restarted || step_recall(step, "task.leftToHa"))
        return asking ? machine_power_off(&scope, false)
                      : step_fail(step, "The VM was stopped before its etcd could be erased.");
    StepResult available = machine_make_available(&scope);
    if (available != STEP_DONE)
        return available;
    json_t *now = jpack(scope.arena, "{sI sI}", "started", (json_int_t)started, "uptime", (json_int_t)scope.vm.uptime);
    if (!step_recall(step, "asked") && (!step_remember(step, "asking", now, &scope.error) ||
                                        !scope_driver(&scope)->wipe(scope.arena, scope_guest(&scope), &scope.error) ||
                                        !step_remember(step, "asked", json_true(), &scope.error)))
        return scope_error(&scope);
    step_hint(step, "Look at the console of VM %d. If it hangs, delete the VM in Proxmox and restore again.",
              scope.record->vmid);
    return step_wait(step, "the node to turn off");
}

static StepResult confirm_cleared(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_LEDGER))
        return scope.result;
    EtcdView view = etcd_survey(scope.arena, scope.env, scope.ledger, scope.ledger->nodes);
    step_hint(
        step,
        "Another machine has that node's address and the cluster's keys, such as a restored copy of its VM. Stop it.");
    return view.members.count ? step_wait(step, "the old etcd to stop answering") : STEP_DONE;
}

static StepResult recover(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open(&scope, step, NEEDS_RECORD))
        return scope.result;
    const Snapshot *snapshot = chosen_snapshot(&scope);
    bool tried = step_recall(step, "tried");
    Source source;
    if (!snapshot || !snapshot_open(scope.arena, scope.env, scope.ledger, snapshot, &source, &scope.error) ||
        !step_remember(step, "tried", json_true(), &scope.error))
        return scope_error(&scope);
    /* An etcd that is there already can only be ours if we have asked before. */
    return scope_outcome(&scope,
                         scope_driver(&scope)->recover(scope.arena, scope_guest(&scope), source, &scope.error) ||
                             (tried && scope.error.kind == ERROR_CONFLICT));
}

/* The add-ons are again as the snapshot knew them, and it may hold Nodes that have been removed since. */
static StepResult settle(Step *step)
{
    AUTO_SCOPE scope;
    Kube *kube = scope_open_kube(&scope, step, NEEDS_LEDGER);
    if (!kube)
        return scope.result;
    const Snapshot *snapshot = chosen_snapshot(&scope);
    if (!snapshot)
        return scope_error(&scope);
    each(hostname, snapshot->hostnames) {
        bool known = false;
        each(record, scope.ledger->nodes)
            known = known || str_eq(record->hostname, *hostname);
        if (!known && !kube_delete_node(scope.arena, kube, *hostname, &scope.error))
            return scope_error(&scope);
    }
    const Rotation *rotation = &scope.ledger->state.rotation;
    bool has_old_trust = rotation->phase >= ROTATION_SWITCH ||
                         (rotation->ended && strcmp(snapshot->created, time_format(scope.arena, rotation->ended)) <= 0);
    if ((has_old_trust && !retire_old_trust(&scope, kube)) ||
        (pods_need_both_authorities(rotation->phase) && !pods_get_both_authorities(&scope, kube)) ||
        !follow_moved_api(&scope, kube))
        return scope_error(&scope);
    AUTO_LEDGER_EDIT edit = scope_edit(&scope);
    edit.state.rotation.staged = edit.state.rotation.done = (Strings){0};
    edit.state.addons = snapshot->addons;
    edit.state.restoring = 0;
    return scope_outcome(&scope, ledger_commit(&edit));
}

/* Its watches go on from a revision that etcd no longer has, and a node that the snapshot lacks must register again. */
static StepResult restart_kubelet(Step *step)
{
    AUTO_SCOPE scope;
    return scope_open(&scope, step, NEEDS_RECORD)
               ? scope_outcome(&scope,
                               scope_driver(&scope)->restart_kubelet(scope.arena, scope_guest(&scope), &scope.error))
               : scope.result;
}

const StepHandler restore_steps[] = {
    {STEP_RESTORE_REHEARSE, rehearse_recovery, 15 * MINUTE, 10 * SECOND, NULL},
    {STEP_RESTORE_BEGIN, begin, 15 * MINUTE, 5 * SECOND, NULL},
    {STEP_RESTORE_WIPE, wipe, 15 * MINUTE, 30 * SECOND, NULL},
    {STEP_RESTORE_CLEARED, confirm_cleared, 15 * MINUTE, SECOND, NULL},
    {STEP_RESTORE_ETCD, recover, 15 * MINUTE, 20 * SECOND, NULL},
    {STEP_RESTORE_SETTLE, settle, 15 * MINUTE, SECOND, NULL},
    {STEP_RESTORE_KUBELET, restart_kubelet, 15 * MINUTE, 5 * SECOND, NULL},
    {0},
};
