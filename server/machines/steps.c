/* Creating a VM and changing its settings, and the table of all steps on VMs. */
#include "internal.h"

static StepResult create_machine(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_SIGHT))
        return scope.result;
    Arena *a = scope.arena;
    int vmid = scope.record->vmid;
    if (scope.vm.unclaimed)
        return claim_clone(&scope);
    if (scope.vm.presence == FACT_PRESENT)
        return scope_outcome(&scope, scope_set(&scope, record.created, true));
    if (scope.vm.vmid_taken) {
        step_hint(step, "Retry the job. It picks another VMID, unless the definition pins this one.");
        return step_fail(step, "Another guest has taken VMID %d since the plan was approved.", vmid);
    }
    const char *host = scope.args->host, *image = scope.args->create.image;
    if (scope.args->create.template)
        return clone_template(&scope);
    if (!host || !image)
        return step_fail(step, "The creation of VM %d, which an earlier job began, has failed.", vmid);
    Pairs parameters =
        machine_create_parameters(a, scope.env->spec, scope.node, scope.record, image, scope.args->create.start_order);
    add_mark(&scope, &parameters);
    if (scope.record->seed_host)
        pairs_set(a, &parameters, SEED_DRIVE, seed_drive_setting(&scope));
    if (!choose_disk_formats(&scope, host, &parameters))
        return scope_error(&scope);
    return scope_request(&scope, (Request){.method = "POST",
                                           .path = str_format(a, "/nodes/%s/qemu", host),
                                           .parameters = encode(a, &pairs_codec, &parameters),
                                           .doing = str_format(a, "create VM %d on %s", vmid, host)});
}

static StepResult make_adjustment(Scope *scope, const Adjustment *adjustment)
{
    Arena *a = scope->arena;
    Pairs parameters = adjustment->parameters;
    const char *doing = str_format(a, "change %s", adjustment->field.path);
    if (adjustment->kind == ADJUST_POOL) {
        pairs_set(a, &parameters, "vms", str_format(a, "%d", scope->vm.vmid));
        pairs_set(a, &parameters, "allow-move", "1");
        return scope_request(scope, (Request){.method = "PUT",
                                              .path = "/pools",
                                              .parameters = encode(a, &pairs_codec, &parameters),
                                              .doing = doing});
    }
    if (adjustment->storage && adjustment->kind != ADJUST_RESIZE &&
        !choose_disk_formats(scope, scope->vm.host, &parameters))
        return scope_error(scope);
    /* Refused if anyone has written since we looked. */
    pairs_set(a, &parameters, "digest", pairs_get(scope->vm.current, "digest"));
    if (adjustment->kind == ADJUST_RESIZE)
        return scope_vm_write(scope, "PUT", "/resize", parameters, "resize", doing);
    if (adjustment->kind == ADJUST_MOVE_DISK)
        return scope_vm_write(scope, "POST", "/move_disk", parameters, "qmmove", doing);
    return scope_vm_write(scope, "POST", "/config", parameters, "qmconfig", doing);
}

/* Compares afresh, but changes only the fields that the plan named. */
static StepResult configure_machine(Step *step)
{
    AUTO_SCOPE scope;
    if (!scope_open_alone(&scope, step, NEEDS_VM))
        return scope.result;
    Strings approved = scope.args->fields;
    /* A resize that finds the volume grown already succeeds, and leaves the old size in the settings. */
    if (scope.record->joined && !machine_measure_disks(scope.arena, scope.env->proxmox, &scope.vm, &scope.error))
        return scope_error(&scope);
    Adjustments adjustments = machine_compare(scope.arena, scope.env->spec, scope.node, scope.record, &scope.vm, NULL);
    each(adjustment, adjustments)
        if (adjustment->kind != ADJUST_NOTHING && adjustment_is_among(scope.arena, adjustment, approved))
            return make_adjustment(&scope, adjustment);
    return STEP_DONE;
}

const StepHandler machine_steps[] = {
    {STEP_IMAGE_FETCH, fetch_image, HOUR, MINUTE, NULL},
    {STEP_POOL_MAKE, make_pool, 5 * MINUTE, SECOND, NULL},
    {STEP_POOL_REMOVE, remove_pool, 5 * MINUTE, SECOND, NULL},
    {STEP_MACHINE_CREATE, create_machine, HOUR, 20 * SECOND, NULL},
    {STEP_MACHINE_CONFIGURE, configure_machine, 12 * HOUR, 2 * SECOND, NULL},
    {STEP_MACHINE_FIREWALL, set_firewall, 5 * MINUTE, 2 * SECOND, NULL},
    {STEP_MACHINE_HA, set_ha_resource, 5 * MINUTE, SECOND, NULL},
    {STEP_MACHINE_HA_RULE, set_ha_rule, 5 * MINUTE, SECOND, NULL},
    {STEP_MACHINE_START, start_machine, 15 * MINUTE, 3 * SECOND, NULL},
    {STEP_MACHINE_STOP, stop_machine, 15 * MINUTE, 2 * SECOND, NULL},
    {STEP_MACHINE_MIGRATE, migrate_machine, 12 * HOUR, 2 * MINUTE, NULL},
    {STEP_MACHINE_DELETE, delete_machine, HOUR, 5 * SECOND, NULL},
    {STEP_MACHINE_DISCARD, discard_machine, HOUR, 5 * SECOND, NULL},
    {STEP_NODE_MARK, mark_machine, 15 * MINUTE, SECOND, NULL},
    {STEP_SEED_REMOVE, remove_seed, 15 * MINUTE, 2 * SECOND, NULL},
    {0},
};
