/* Writes into a VM's notes whose it is. */
#include "internal.h"

const char *machine_mark(Arena *a, const char *appliance, const Spec *spec, const NodeRecord *record)
{
    VmMark mark = {appliance, spec->name, record->name, record->uuid, record->vmid, .address = record->address};
    if (spec->vip)
        push(a, mark.shared, (Range){spec->vip, spec->vip});
    each(range, spec->load_balancer_ranges)
        push(a, mark.shared, *range);
    return mark_format(a, &mark);
}

static const char *own_mark(const Scope *scope)
{
    return machine_mark(scope->arena, appliance_id(scope->arena, scope->env->store), scope->env->spec, scope->record);
}

void add_mark(const Scope *scope, Pairs *parameters)
{
    pairs_set(scope->arena, parameters, "description",
              notes_with_mark(scope->arena, pairs_get(*parameters, "description"), own_mark(scope)));
}

/* Nobody asked for it, so it neither holds a job up nor fails one. The next job tries again. */
StepResult mark_machine(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_RECORD))
        return scope.result;
    Arena *a = scope.arena;
    Vm vm = machine_at_vmid(a, scope.env, scope.record);
    const char *notes = pairs_get(vm.config, "description");
    if (vm.presence != FACT_PRESENT || vm.creating || vm.lock || vm.hibernated)
        return step_conclude(step, false, "The VM is locked or cannot be seen. The next job tries again.");
    if (str_eq(mark_line(a, notes), own_mark(&scope)))
        return STEP_DONE;
    json_t *parameters = jpack(a, "{ss ss*}", "description", notes_with_mark(a, notes, own_mark(&scope)), "digest",
                               pairs_get(vm.current, "digest"));
    if (proxmox_call(a, scope.env->proxmox, "PUT", str_format(a, "/nodes/%s/qemu/%d/config", vm.host, vm.vmid),
                     parameters, &scope.error))
        return STEP_DONE;
    return scope.error.kind == ERROR_TRANSIENT && step_elapsed(step) < 10 * SECOND
               ? scope_error(&scope)
               : step_conclude(step, false, "The next job tries again. %s", scope.error.message);
}
