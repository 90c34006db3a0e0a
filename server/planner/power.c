/* Plans shutting a cluster down, and starting it again. */
#include "internal.h"

static void describe_power(Planner *planner, const NodeAction *action, bool on)
{
    bool paused = action->facts->vm.paused;
    Change change = {ACTION_UPDATE, action->record->name,
                     .summary = !on      ? "Shut the node down."
                                : paused ? "Resume the VM."
                                         : "Start the VM."};
    fields_add_text(planner->arena, &change.fields, "power",
                    paused ? "paused"
                    : on   ? "stopped"
                           : "running",
                    on ? "running" : "stopped", EFFECT_NONE, NULL);
    push(planner->arena, planner->plan->changes, change);
}

/* Workers go first, while the control plane can still see their pods end. Nothing is drained: there is nowhere to go.
 */
void plan_stop(Planner *planner)
{
    write_ledger(planner);
    StepIds workers = {0};
    for (int controlplane = 0; controlplane <= 1; controlplane++) {
        each(action, planner->actions) {
            if (!is_there(planner, action) || !is_running(action->facts) ||
                action->record->controlplane != controlplane)
                continue;
            describe_power(planner, action, false);
            Run run = run_for(planner, action->record, 0);
            if (controlplane)
                run_await_all(&run, workers);
            run_shutdown(&run);
            if (!controlplane)
                push(planner->arena, workers, run.last);
        }
    }
}

void run_wake(Run *run, const NodeAction *action)
{
    Planner *planner = run->planner;
    const Vm *vm = &action->facts->vm;
    if (!vm->running || vm->paused)
        describe_power(planner, action, true);
    else if (cordoned_by_us(action->facts->kube))
        push(planner->arena, planner->plan->changes,
             (Change){ACTION_UPDATE, action->record->name, .summary = "Let it take pods again."});
    run_start(run, vm->host);
    run_return(run, vm->running ? NULL : action->facts->kube);
}

void plan_node_start(Planner *planner)
{
    write_ledger(planner);
    each(action, planner->actions) {
        if (!action->record || !strings_have(planner->inputs->chosen, action->record->uuid))
            continue;
        const char *path = str_format(planner->arena, "nodes.%s", action->record->name);
        Run run = run_for(planner, action->record, 0);
        if (is_powered_off(planner->inputs, planner->world))
            problem_error(planner->problems, path, "Use `slipway cluster start`.", "The whole cluster is shut down.");
        else if (is_parked(planner->world, action->record))
            problem_error(planner->problems, path, "Use `slipway host restore`.",
                          "%s is out of service for the drain of %s.", action->record->name, action->record->parked_on);
        else if (is_in_place(planner, action))
            run_wake(&run, action);
    }
}

static bool is_to_start(Planner *planner, const NodeAction *action, bool controlplane)
{
    return is_there(planner, action) && (!is_running(action->facts) || action->facts->vm.paused) &&
           action->record->joined && !action->record->leaving && action->record->controlplane == controlplane &&
           !is_parked(planner->world, action->record);
}

void plan_start(Planner *planner)
{
    write_ledger(planner);
    each(action, planner->actions)
        if ((is_to_start(planner, action, true) || is_to_start(planner, action, false)) &&
            strings_have(planner->world->site.drained, action->facts->vm.host))
            problem_warning(planner->problems, str_format(planner->arena, "nodes.%s", action->record->name),
                            "Drain the host again before you turn it off.", "%s starts on %s, which is drained.",
                            action->record->name, action->facts->vm.host);
    Run api = run_for(planner, NULL, 0);
    each(action, planner->actions) {
        if (!is_to_start(planner, action, true))
            continue;
        describe_power(planner, action, true);
        Run run = run_for(planner, action->record, 0);
        run_start(&run, action->facts->vm.host);
        run_await(&api, run.last);
        run_return(&run, action->facts->vm.paused ? NULL : action->facts->kube);
    }
    if (api.after.count && planner->spec->kubernetes)
        run_step(&api, STEP_CLUSTER_API, "Wait for the Kubernetes API", NULL, planner->spec->ready_timeout);
    each(action, planner->actions) {
        if (!is_to_start(planner, action, false))
            continue;
        describe_power(planner, action, true);
        Run run = run_for(planner, action->record, api.last);
        run_start(&run, action->facts->vm.host);
        run_return(&run, action->facts->vm.paused ? NULL : action->facts->kube);
    }
}
