/* What every step starts with, and how it starts and follows a Proxmox task. */
#include "internal.h"

void scope_close(Scope *scope)
{
    error_clear(&scope->error);
}

StepResult scope_error(Scope *scope)
{
    return step_error(scope->step, &scope->error);
}

StepResult scope_outcome(Scope *scope, bool succeeded)
{
    return step_outcome(scope->step, succeeded, &scope->error);
}

LedgerEdit scope_edit(Scope *scope)
{
    return ledger_edit(scope->arena, scope->env->store, scope->ledger->cluster,
                       scope->record ? scope->record->uuid : NULL, &scope->error);
}

static bool stop_with(Scope *scope, StepResult result)
{
    scope->result = result;
    return false;
}

static void pass_on_log(Scope *scope, json_t *task)
{
    AUTO_ERROR error = {0};
    Strings lines;
    if (!proxmox_task_log(scope->arena, scope->env->proxmox, jstr(task, "upid"), jint(task, "lines"), &lines, &error) ||
        !lines.count)
        return;
    each(line, lines) {
        bool overtaken = strchr(*line, '%') && line + 1 < lines.items + lines.count && strchr(line[1], '%');
        if (**line && !overtaken && !str_starts(*line, "TASK "))
            step_log(scope->step, "Proxmox: %.500s", *line);
    }
    jset_int(task, "lines", jint(task, "lines") + (int64_t)lines.count);
    step_remember(scope->step, "task", task, &error);
}

static bool await_task(Scope *scope, json_t *task)
{
    ProxmoxTask state;
    if (!proxmox_task(scope->arena, scope->env->proxmox, jstr(task, "upid"), &state, &scope->error))
        return stop_with(scope, scope_error(scope));
    if (!state.running || step_elapsed(scope->step) > 2 * SECOND)
        pass_on_log(scope, task);
    if (state.running) {
        step_hint(scope->step, "Look at the task %s in Proxmox's task log.", jstr(task, "upid"));
        return stop_with(scope, step_wait(scope->step, "Proxmox to %s", jstr(task, "doing")));
    }
    scope->task_succeeded = state.succeeded;
    if (!state.succeeded)
        scope->task_failure = str_format(scope->arena, "Proxmox failed to %s: %s", jstr(task, "doing"), state.status);
    /* A request that has succeeded stays on record, so that a repeat is noticed. */
    jset(task, "upid", NULL);
    return step_remember(scope->step, "task", state.succeeded ? task : NULL, &scope->error) ||
           stop_with(scope, scope_error(scope));
}

static bool open_around(Scope *scope, Step *step, Needs needs, const char *uuid)
{
    *scope = (Scope){.step = step, .arena = step_arena(step), .args = step_args(step), .env = step_context(step)};
    const ClusterEnv *job = scope->env;
    each(cluster, job->clusters)
        if (str_eq(cluster->spec->name, scope->args->cluster))
            scope->env = cluster;
    Versions versions = scope->args->versions;
    if (versions.os || versions.control_plane || versions.kubelet) {
        ClusterEnv *staged = NEW(scope->arena, ClusterEnv);
        *staged = *scope->env;
        staged->spec = spec_at(scope->arena, staged->spec, versions);
        scope->env = staged;
    }
    const ClusterEnv *env = scope->env;
    json_t *task = step_recall(step, "task");
    if (jget(task, "upid") && !await_task(scope, task))
        return false;
    if (!(scope->ledger = ledger_get_around(scope->arena, env->store, env->spec->name, uuid, &scope->error)))
        return stop_with(scope, scope_error(scope));
    if (scope->args->only_if_restart_due && !strings_have(scope->ledger->state.restarts_due, scope->args->uuid))
        return stop_with(scope, step_conclude(step, false, "Not needed."));
    scope->record = ledger_find_uuid(scope->ledger, scope->args->uuid);
    if (needs == NEEDS_LEDGER)
        return true;
    if (!scope->record)
        return stop_with(scope, step_fail(step, "The ledger has no record of this node."));
    const NodeSpec *defined = spec_node(env->spec, scope->record->name);
    scope->node = machine_settle_storage(scope->arena, defined, scope->record, &scope->vm);
    if (needs == NEEDS_RECORD)
        return true;

    scope->vm = machine_at_vmid(scope->arena, env, scope->record);
    scope->node = machine_settle_storage(scope->arena, defined, scope->record, &scope->vm);
    if (scope->vm.presence == FACT_UNKNOWN) {
        step_hint(step, "Slipway does not act on a VM that it cannot see. " REGAIN_SIGHT);
        return stop_with(scope, step_wait(step, "sight of the VM: %s", scope->vm.reason));
    }
    if (scope->vm.creating && !scope->vm.unclaimed)
        return stop_with(scope, step_wait(step, "Proxmox to finish creating VM %d", scope->vm.vmid));
    if (scope->vm.presence == FACT_ABSENT && needs == NEEDS_VM) {
        step_hint(step, "Plan again: the new plan replaces the node.");
        return stop_with(scope, step_fail(step, "VM %d of %s was deleted while the job ran.", scope->record->vmid,
                                          scope->record->name));
    }
    return true;
}

bool scope_open(Scope *scope, Step *step, Needs needs)
{
    return open_around(scope, step, needs, NULL);
}

bool scope_open_alone(Scope *scope, Step *step, Needs needs)
{
    return open_around(scope, step, needs, step_args(step)->uuid);
}

static StepResult refused(Scope *scope)
{
    return proxmox_is_lock_timeout(scope->error.message) ? step_requeue(scope->step, &scope->error)
                                                         : scope_error(scope);
}

bool scope_task_failed(Scope *scope)
{
    if (!scope->task_failure)
        return false;
    error_set(&scope->error, proxmox_is_passing(scope->task_failure) ? ERROR_TRANSIENT : ERROR_FAILED, "%s",
              scope->task_failure);
    error_set_hint(&scope->error, "The lines above are from Proxmox's task log. Remove the cause, then retry the job.");
    scope->result = refused(scope);
    return true;
}

/* `record` is what the journal keeps of the request. */
static StepResult follow(Scope *scope, const json_t *answer, const char *doing, json_t *record)
{
    if (!answer)
        return refused(scope);
    const char *upid = json_string_value(answer);
    jset_str(record, "doing", doing);
    jset_str(record, "upid", str_starts(upid, "UPID:") ? upid : NULL);
    jset(record, "leftToHa", str_matches(upid, "^UPID:([^:]*:){4}ha(start|stop|migrate):") ? json_true() : NULL);
    return step_remember(scope->step, "task", record, &scope->error) ? step_wait(scope->step, "Proxmox to %s", doing)
                                                                     : scope_error(scope);
}

StepResult scope_follow(Scope *scope, const json_t *answer, const char *doing)
{
    return follow(scope, answer, doing, jpack(scope->arena, "{}"));
}

/* For an HA resource, a task only files the request. The manager acts on it later. */
static StepResult await_ha(Scope *scope, const char *doing)
{
    step_hint(scope->step, "Look at Datacenter > HA in Proxmox, and at the VM's task history.");
    if (str_eq(scope->vm.ha_state, "error"))
        return step_fail(scope->step, "Proxmox's HA manager failed to %s, and has put vm:%d into the state error.",
                         doing, scope->vm.vmid);
    return step_wait(scope->step, "Proxmox's HA manager to %s", doing);
}

StepResult scope_request(Scope *scope, Request request)
{
    /* A person may undo it once, at just that moment. */
    enum { TRIES = 2 };
    Arena *a = scope->arena;
    Proxmox *proxmox = scope->env->proxmox;
    if (scope_task_failed(scope))
        return scope->result;
    const char *digest =
        text_digest(a, jdump_canonical(a, jpack(a, "[ssO?]", request.method, request.path, request.parameters)));
    const json_t *last = step_recall(scope->step, "task");
    int64_t tries = str_eq(jstr(last, "request"), digest) ? jint(last, "tries") : 0;
    if (tries && jget(last, "leftToHa") && scope->vm.ha_state)
        return await_ha(scope, request.doing);
    if (tries >= TRIES) {
        step_hint(scope->step, "Look in Proxmox for what undoes or ignores it, then retry the job.");
        return step_fail(scope->step, "Proxmox was asked twice to %s, and reported success, but nothing changed.",
                         request.doing);
    }
    /* A reply can be lost after Proxmox accepted the request, so ask what runs before asking again. */
    const char *running = NULL;
    if (request.task_type &&
        !proxmox_own_task(a, proxmox, request.host, request.task_type, request.task_id, &running, &scope->error))
        return scope_error(scope);
    const json_t *answer =
        running ? jpack(a, "s", running)
                : proxmox_call(a, proxmox, request.method, request.path, request.parameters, &scope->error);
    return follow(scope, answer, request.doing, jpack(a, "{ss sI}", "request", digest, "tries", (json_int_t)tries + 1));
}

StepResult machine_await_unlock(Scope *scope)
{
    const Vm *vm = &scope->vm;
    if (!vm->lock)
        return STEP_DONE;
    step_hint(scope->step,
              "Slipway waits for as long as that takes. If Proxmox shows no such task, the lock was left behind: run "
              "`qm unlock %d` on %s.",
              vm->vmid, vm->host);
    return str_eq(vm->lock, "backup")
               ? step_wait_unbounded(scope->step, "the backup of VM %d to end", vm->vmid)
               : step_wait_unbounded(scope->step, "Proxmox to unlock VM %d (lock: %s)", vm->vmid, vm->lock);
}

StepResult scope_vm_request(Scope *scope, const char *method, const char *suffix, json_t *parameters,
                            const char *task_type, const char *doing)
{
    Arena *a = scope->arena;
    const Vm *vm = &scope->vm;
    if (vm->lock)
        return machine_await_unlock(scope);
    /* A hibernated VM takes no request but these two. */
    if (vm->hibernated && !str_eq(task_type, "qmdestroy") && !str_eq(task_type, "qmresume"))
        return machine_make_available(scope);
    return scope_request(scope, (Request){method, str_format(a, "/nodes/%s/qemu/%d%s", vm->host, vm->vmid, suffix),
                                          parameters, vm->host, task_type, str_format(a, "%d", vm->vmid), doing});
}

StepResult scope_vm_write(Scope *scope, const char *method, const char *suffix, Pairs parameters, const char *task_type,
                          const char *doing)
{
    return scope_vm_request(scope, method, suffix, encode(scope->arena, &pairs_codec, &parameters), task_type, doing);
}
