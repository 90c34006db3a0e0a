/* Picks the operation's planner, and adds what every plan checks. */
#include "internal.h"

static bool writes_to_proxmox(const Plan *plan)
{
    each(step, plan->steps)
        if (step_changes_vm(step->kind))
            return true;
    return false;
}

void warn_of_locks(const Planner *planner)
{
    each(step, planner->plan->steps) {
        const NodeRecord *record = ledger_find_uuid(planner->inputs->ledger, step->args.uuid);
        const Vm *vm = &facts_of(planner->world, record)->vm;
        if (record && vm->lock && !vm->creating && (step_changes_vm(step->kind) || step->kind == STEP_NODE_SHUTDOWN))
            problem_warning(planner->problems, str_format(planner->arena, "nodes.%s", record->name),
                            "The job waits for that to end, however long it takes.",
                            "Proxmox has locked VM %d of %s (%s).", vm->vmid, record->name, vm->lock);
    }
}

/* What is particular to each operation is in model/operation.c. This is how it is planned. */
/* clang-format off */
static const struct {
    void (*plan)(Planner *planner);
    Ability needs;
    const char *otherwise; /* for a flavor that lacks it */
} planners[OPERATION_COUNT] = {
    [OPERATION_APPLY]    = {.plan = plan_apply},
    [OPERATION_ADOPT]    = {.plan = plan_apply},
    [OPERATION_RECREATE] = {.plan = plan_apply},
    [OPERATION_DESTROY]  = {.plan = plan_destroy},
    [OPERATION_STOP]     = {.plan = plan_stop},
    [OPERATION_START]    = {.plan = plan_start},
    [OPERATION_RESTART]  = {.plan = plan_restart},
    [OPERATION_VERIFY]   = {.plan = plan_verify},
    [OPERATION_ROLLBACK] = {plan_rollback, CAN_ROLL_BACK, "These nodes keep no earlier system."},
    [OPERATION_SNAPSHOT] = {plan_snapshot, CAN_SNAPSHOT, "Plain machines have no etcd. Back them up with Proxmox."},
    [OPERATION_RESTORE]  = {plan_restore, CAN_SNAPSHOT, "Plain machines have no etcd. Back them up with Proxmox."},
    [OPERATION_UPDATE]   = {plan_update, CAN_UPDATE, "These nodes have no packages. Change os.version instead."},
    [OPERATION_RENEW]    = {plan_renew, CAN_RENEW, "These nodes have no certificates that Slipway must renew."},
    [OPERATION_DRAIN]    = {.plan = plan_drain},
    [OPERATION_UNCORDON] = {.plan = plan_uncordon},
    [OPERATION_NODE_START] = {.plan = plan_node_start},
    [OPERATION_REBALANCE] = {.plan = plan_rebalance},
    [OPERATION_ROTATE]   = {.plan = plan_rotate},
};
/* clang-format on */

Planner planner_new(Plan *plan, Problems *problems, const Inputs *inputs, const World *world)
{
    Arena *a = plan->arena;
    plan->ledger = ledger_new(a, inputs->ledger->cluster, inputs->ledger->site);
    plan->ledger->secrets = inputs->ledger->secrets;
    plan->ledger->state = inputs->ledger->state;
    each(finding, world->findings.list)
        problem_add(problems, finding->severity, finding->path, finding->hint, "%s", finding->message);
    return (Planner){
        .arena = a,
        .plan = plan,
        .problems = problems,
        .inputs = inputs,
        .spec = inputs->spec,
        .world = world,
        .flavor = flavor_find(inputs->spec->flavor),
        .claims = claims_with_strays(a, inputs->others, world->strays, inputs->spec->name),
        .actions = decide_node_actions(a, inputs, world, traits_of(inputs->operation)->registers ? problems : NULL)};
}

void cluster_plan(Plan *plan, const Inputs *inputs, const World *world)
{
    Planner planner = planner_new(plan, &plan->problems, inputs, world);
    Ability needs = planners[inputs->operation].needs;
    if (needs && !flavor_can(planner.flavor, needs))
        problem_error(&plan->problems, "os.flavor", planners[inputs->operation].otherwise,
                      "The flavor %s has no such operation.", inputs->spec->flavor);
    else
        planners[inputs->operation].plan(&planner);
    check_rotation(&planner);
    warn_of_locks(&planner);
    check_strays(&planner);
    add_marks(&planner);
    if (!traits_of(inputs->operation)->only_looks)
        site_preflight(&plan->problems, inputs->site, &world->site, writes_to_proxmox(plan));
    if (problems_block(&plan->problems))
        plan->steps.count = 0;
}
