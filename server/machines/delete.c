/* Deleting a VM. Proxmox only warns of a volume that it could not remove, so the ledger lists them until they go. */
#include "internal.h"

static StepResult confirm_deletion(Scope *scope)
{
    Arena *a = scope->arena;
    /* Another guest that has the VMID by now has volumes of the same names. */
    const VmDeletion *deletion =
        scope->vm.vmid_taken ? NULL : by_key(scope->ledger->state.deleting, scope->record->uuid);
    const char *host = deletion ? deletion->host : NULL;
    Strings volumes = deletion ? deletion->volumes : (Strings){0}, storages = {0}, left = {0};
    each(volume, volumes)
        strings_add_once(a, &storages, str_slice(a, *volume, strcspn(*volume, ":")));
    each(storage, storages) {
        json_t *present = list_volumes(a, scope->env->proxmox, host, *storage, scope->record->vmid, &scope->error);
        if (!present && !str_matches(scope->error.message, "storage '.*' does not exist"))
            return scope_error(scope);
        each_json(volume, present)
            if (strings_have(volumes, jstr(volume, "volid")))
                push(a, left, jstr(volume, "volid"));
    }
    if (left.count) {
        step_hint(
            scope->step,
            "It holds the node's data and keys. On %s, end what still uses it and run `pvesm free %s`. Then retry "
            "the job.",
            host, strings_join(a, left, "; pvesm free "));
        return step_fail(scope->step, "Proxmox deleted VM %d, but could not remove %s.", scope->record->vmid,
                         strings_join(a, left, ", "));
    }
    AUTO_LEDGER_EDIT edit = scope_edit(scope);
    /* So that no later plan goes looking for it, and finds a restored copy. */
    edit.record.created = false;
    drop_keyed(a, edit.state.deleting, scope->record->uuid);
    return scope_outcome(scope, ledger_commit(&edit));
}

static bool note_deletion(Scope *scope)
{
    AUTO_LEDGER_EDIT edit = scope_edit(scope);
    put_keyed(scope->arena, edit.state.deleting,
              {scope->record->uuid, scope->vm.host, machine_volumes(scope->arena, &scope->vm)});
    return ledger_commit(&edit);
}

StepResult prepare_deletion(Scope *scope)
{
    const Vm *vm = &scope->vm;
    /* While Proxmox destroys a VM it rewrites its settings, so only an unlocked one is judged. */
    if (vm->lock)
        return machine_await_unlock(scope);
    if (!machine_is_off(vm) && !vm->hibernated)
        return machine_power_off(scope, true);
    Strings doomed = machine_foreign_volumes(scope->arena, scope->record, vm, true), approved = scope->args->volumes;
    each(volume, doomed) {
        if (!strings_have(approved, *volume)) {
            step_hint(scope->step, "Move it to another VM in Proxmox, or plan again and agree to its deletion.");
            return step_fail(scope->step, "VM %d holds %s, which Slipway did not make and the plan did not name.",
                             vm->vmid, *volume);
        }
    }
    return STEP_DONE;
}

StepResult request_deletion(Scope *scope)
{
    return scope_vm_request(scope, "DELETE", "", jpack(scope->arena, "{si}", "purge", 1), "qmdestroy",
                            str_format(scope->arena, "delete VM %d", scope->vm.vmid));
}

StepResult delete_machine(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_SIGHT))
        return scope.result;
    if (scope.vm.presence == FACT_ABSENT)
        return confirm_deletion(&scope);
    StepResult ready = prepare_deletion(&scope);
    if (ready != STEP_DONE)
        return ready;
    return note_deletion(&scope) ? request_deletion(&scope) : scope_error(&scope);
}
