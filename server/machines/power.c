/* Starting, stopping and migrating a VM, by itself or through Proxmox's HA manager. */
#include "internal.h"

bool machine_is_off(const Vm *vm)
{
    return !vm->running && (!vm->ha_state || str_matches(vm->ha_state, "^(stopped|disabled|error)$"));
}

StepResult machine_make_available(Scope *scope)
{
    return scope->vm.paused ? scope_vm_request(scope, "POST", "/status/resume", NULL, "qmresume", "resume the VM")
                            : machine_await_unlock(scope);
}

StepResult start_machine(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_VM))
        return scope.result;
    if (scope.vm.paused)
        return machine_make_available(&scope);
    if (scope.vm.running && !str_matches(scope.vm.ha_state, "^(request_stop|stopped|disabled)$"))
        return STEP_DONE;
    return scope_vm_request(&scope, "POST", "/status/start", NULL, "qmstart", "start the VM");
}

StepResult machine_power_off(Scope *scope, bool hard)
{
    if (machine_is_off(&scope->vm))
        return STEP_DONE;
    if (hard)
        return scope_vm_request(scope, "POST", "/status/stop", NULL, "qmstop", "stop the VM");
    if (scope->vm.paused)
        return machine_make_available(scope);
    int seconds = (int)(scope->env->spec->shutdown_timeout / SECOND);
    return scope_vm_request(scope, "POST", "/status/shutdown", jpack(scope->arena, "{si}", "timeout", seconds),
                            "qmshutdown", "shut the VM down");
}

StepResult stop_machine(Step *step)
{
    AUTO_SCOPE scope;
    return scope_open_alone(&scope, step, NEEDS_SIGHT) ? machine_power_off(&scope, true) : scope.result;
}

/* As `FROM:TO,…`. Disks on a shared storage stay there all the same. */
static const char *changed_storages(const Scope *scope, const char *target)
{
    Arena *a = scope->arena;
    Strings changes = {0};
    VmDisks disks = machine_disks(a, scope->node ? scope->vm.current : (Pairs){0});
    each(disk, disks) {
        const char *next = storage_after_move(scope->node, &scope->vm, target, disk->storage);
        if (!str_eq(next, disk->storage))
            strings_add_once(a, &changes, str_format(a, "%s:%s", disk->storage, next));
    }
    return str_or(strings_join(a, changes, ","), NULL);
}

StepResult migrate_machine(Step *step)
{
    /* The HA manager works in rounds of ten seconds, and says nothing of a request that it refuses. */
    enum { HA_PATIENCE = 5 * MINUTE };
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_VM))
        return scope.result;
    const char *target = scope.args->host, *doing = str_format(scope.arena, "migrate the VM to %s", target);
    bool filed = step_recall(step, "task.leftToHa");
    if (str_matches(scope.vm.ha_state, "^(migrate|relocate)$")) {
        if (filed && !step_recall(step, "taken") && !step_remember(step, "taken", json_true(), &scope.error))
            return scope_error(&scope);
        return step_wait(step, "Proxmox's HA manager to %s", doing);
    }
    if (str_eq(scope.vm.host, target))
        return str_eq(scope.vm.lock, "migrate") ? step_wait(step, "Proxmox to finish the migration") : STEP_DONE;
    if (step_recall(step, "taken") || (filed && step_elapsed(step) > HA_PATIENCE)) {
        step_hint(step, "Look at the VM's task history in Proxmox, and at the HA rules or groups that apply to it.");
        return step_fail(step, "Proxmox's HA manager did not %s. It is on %s.", doing, scope.vm.host);
    }
    json_t *parameters = scope.vm.running
                             ? jpack(scope.arena, "{ss si si}", "target", target, "online", 1, "with-local-disks", 1)
                             : jpack(scope.arena, "{ss}", "target", target);
    jset_str(parameters, "targetstorage", changed_storages(&scope, target));
    return scope_vm_request(&scope, "POST", "/migrate", parameters, "qmigrate", doing);
}
