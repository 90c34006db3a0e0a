/* Plans that leave the definition as it is: destroy, power and verify. */
#include "internal.h"

void plan_destroy(Planner *planner)
{
    Arena *a = planner->arena;
    if (planner->spec->protect)
        problem_error(planner->problems, "protect", "Set `protect: false` and apply that first.",
                      "The cluster is protected.");
    write_ledger(planner);
    each(fate, planner->fates) {
        if (fate->record && !planner->spec->protect)
            check_removal(planner, fate);
        if (fate->record)
            describe_removal(planner, fate, "Stop the VM, and delete it with its disks.");
    }
    push(a, planner->plan->changes,
         (Change){ACTION_DELETE,
                  "cluster",
                  "Forget its definition and its keys. Its jobs and the audit trail stay.",
                  {0},
                  NULL});

    Run run = run_for(planner, NULL, 0);
    run_await_all(&run, run_dismantle(planner));
    Strings pools = jstrings(a, jget(planner->inputs->ledger->state, "proxmoxPools"));
    for (size_t i = pools.count; i-- > 0;)
        run_step(&run, "pool.remove", str_format(a, "Remove the Proxmox pool %s if it is empty", pools.items[i]),
                 jpack(a, "{ss}", "pool", pools.items[i]), 0);
    run_step(&run, "cluster.forget", "Forget the cluster", NULL, 0);
}

static bool is_there(Planner *planner, const Fate *fate)
{
    if (fate->record && fate->facts->vm.presence == FACT_UNKNOWN && !planner->world->site.trouble)
        problem_add(planner->problems,
                    planner->inputs->operation == OPERATION_START ? SEVERITY_WARNING : SEVERITY_ERROR,
                    str_format(planner->arena, "nodes.%s", fate->record->name), "Bring the host or the privilege back.",
                    "%s cannot be seen: %s.", fate->record->name, fate->facts->vm.reason);
    return fate->record && fate->facts->vm.presence == FACT_PRESENT;
}

static void describe_power(Planner *planner, const Fate *fate, bool on)
{
    Change change = {ACTION_UPDATE, fate->record->name, on ? "Start the VM." : "Shut the node down.", {0}, NULL};
    fields_add_text(planner->arena, &change.fields, "power", on ? "stopped" : "running", on ? "running" : "stopped",
                    EFFECT_NONE, NULL);
    push(planner->arena, planner->plan->changes, change);
}

/* Workers go first, while the control plane can still see their pods end. Nothing is drained: there is nowhere to go.
 */
void plan_stop(Planner *planner)
{
    write_ledger(planner);
    StepIds workers = {0};
    for (int controlplane = 0; controlplane <= 1; controlplane++) {
        each(fate, planner->fates) {
            if (!is_there(planner, fate) || !is_running(fate->facts) || fate->record->controlplane != controlplane)
                continue;
            describe_power(planner, fate, false);
            Run run = run_for(planner, fate->record, 0);
            if (controlplane)
                run_await_all(&run, workers);
            run_shutdown(&run);
            if (!controlplane)
                push(planner->arena, workers, run.last);
        }
    }
}

static bool is_to_start(Planner *planner, const Fate *fate, bool controlplane)
{
    return is_there(planner, fate) && !is_running(fate->facts) && fate->record->joined && !fate->record->leaving &&
           fate->record->controlplane == controlplane;
}

void plan_start(Planner *planner)
{
    write_ledger(planner);
    Run api = run_for(planner, NULL, 0);
    each(fate, planner->fates) {
        if (!is_to_start(planner, fate, true))
            continue;
        describe_power(planner, fate, true);
        Run run = run_for(planner, fate->record, 0);
        run_start(&run, fate->facts->vm.host);
        run_await(&api, run.last);
        run_return(&run, fate->facts->kube);
    }
    if (api.after.count)
        run_step(&api, "cluster.api", "Wait for the Kubernetes API", NULL, planner->spec->ready_timeout);
    each(fate, planner->fates) {
        if (!is_to_start(planner, fate, false))
            continue;
        describe_power(planner, fate, true);
        Run run = run_for(planner, fate->record, api.last);
        run_start(&run, fate->facts->vm.host);
        run_return(&run, fate->facts->kube);
    }
}

void plan_restart(Planner *planner)
{
    write_ledger(planner);
    StepId tail = 0;
    each(fate, planner->fates) {
        if (!fate->record || !strings_have(planner->inputs->chosen, fate->record->uuid))
            continue;
        if (!is_there(planner, fate) || !fate->record->joined || fate->record->leaving) {
            problem_error(planner->problems, str_format(planner->arena, "nodes.%s", fate->record->name),
                          "Plan the definition to repair it.", "%s is not a working node.", fate->record->name);
            continue;
        }
        push(planner->arena, planner->plan->changes,
             (Change){
                 ACTION_RESTART, fate->record->name, "Drain it, restart it, and wait until it is healthy.", {0}, NULL});
        Run run = run_for(planner, fate->record, tail);
        run_restart(&run, fate, false);
        tail = run.last;
    }
}

/* The same looks that end a build, with little patience. */
void plan_verify(Planner *planner)
{
    Arena *a = planner->arena;
    const int64_t patience = planner->spec->ready_timeout < 20 * SECOND ? planner->spec->ready_timeout : 20 * SECOND;
    write_ledger(planner);
    Run api = run_for(planner, NULL, 0);
    run_step(&api, "cluster.api", "The Kubernetes API answers at its endpoint", NULL, patience);
    each(fate, planner->fates) {
        if (!fate->record)
            problem_error(planner->problems, "nodes", "Apply the definition first.", "%s has not been made.",
                          fate->node->name);
        if (!fate->record)
            continue;
        Run run = run_for(planner, fate->record, 0);
        run_step(&run, "node.boot", "The node's system answers", NULL, patience);
        if (fate->record->controlplane)
            run_step(&run, "etcd.await", "Its etcd member is healthy", NULL, patience);
        run_await(&run, api.last);
        run_step(&run, "node.ready", "It is Ready", NULL, patience);
    }
    Addons addons = addons_wanted(a, planner->inputs->site, planner->spec);
    each(addon, addons) {
        Run run = run_for(planner, NULL, api.last);
        run_step(&run, "addon.await", str_format(a, "%s is rolled out", addon->release.name),
                 jpack(a, "{ss sb}", "name", addon->release.name, "lookOnly", true), patience);
    }
}
