/* VMs that were left on a lost host. Their successors have their names, so they must not run. */
#include "internal.h"

Vm abandoned_locate(Arena *a, const ClusterEnv *env, const AbandonedVm *abandoned, ListedGuests guests, Strings up)
{
    const ListedGuest *holder = listed_guest(guests, abandoned->record.vmid);
    /* A request to a host that is down only waits for its timeout. */
    if (holder && !strings_have(up, holder->host))
        return (Vm){.presence = FACT_UNKNOWN, .reason = "its host is down"};
    NodeRecord sought = abandoned->record;
    sought.lost_host = NULL;
    sought.created = false;
    return machine_locate(a, env, &sought, &guests);
}

bool machine_abandon(Scope *scope)
{
    Arena *a = scope->arena;
    const NodeRecord *record = scope->record;
    AUTO_LEDGER_EDIT edit = scope_edit(scope);
    LostHosts lost;
    if (!lost_hosts_get(a, scope->env->store, scope->ledger->site, &lost, &scope->error))
        return false;
    put_keyed(a, lost.vms, {record->uuid, scope->ledger->cluster, .record = *record});
    put_keyed(a, edit.state.abandoned, record->uuid);
    return lost_hosts_put(scope->env->store, scope->ledger->site, &lost, &scope->error) && ledger_commit(&edit);
}

static bool is_connected(Arena *a, const Vm *vm)
{
    VmNics nics = machine_nics(a, vm->current);
    each(nic, nics)
        if (!pairs_int(nic->properties, "link_down"))
            return true;
    return false;
}

bool abandoned_silence(Arena *a, Proxmox *proxmox, const Vm *vm, bool *stopped, Error *error)
{
    const char *path = str_format(a, "/nodes/%s/qemu/%d", vm->host, vm->vmid);
    *stopped = !machine_is_off(vm) && !vm->hibernated && is_connected(a, vm);
    if (*stopped && !proxmox_call(a, proxmox, "POST", str_format(a, "%s/status/stop", path), NULL, error))
        return false;
    /* Not while the stop holds the VM's lock: the next look does it. */
    return *stopped || vm->lock || !pairs_int(vm->config, "onboot") ||
           proxmox_call(a, proxmox, "POST", str_format(a, "%s/config", path), jpack(a, "{si}", "onboot", 0), error);
}

StepResult discard_machine(Step *step)
{
    AUTO_SCOPE scope;
    LostHosts lost;
    if (!scope_open_alone(&scope, step, NEEDS_LEDGER))
        return scope.result;
    Arena *a = scope.arena;
    if (!lost_hosts_get(a, scope.env->store, scope.ledger->site, &lost, &scope.error))
        return scope_error(&scope);
    AbandonedVm *abandoned = by_key(lost.vms, scope.args->uuid);
    if (!abandoned)
        return STEP_DONE;
    scope.record = &abandoned->record;
    scope.record->lost_host = NULL;
    scope.vm = machine_at_vmid(a, scope.env, scope.record);
    if (scope.vm.presence == FACT_UNKNOWN)
        return step_wait(step, "sight of the VM: %s", scope.vm.reason);
    /* First, because the record of the seed goes with the VM. */
    StepResult unseeded = scope.record->seed_host ? delete_seed_file(&scope) : STEP_DONE;
    if (unseeded != STEP_DONE || scope.vm.presence == FACT_ABSENT)
        return unseeded;
    StepResult ready = prepare_deletion(&scope);
    return ready == STEP_DONE ? request_deletion(&scope) : ready;
}
