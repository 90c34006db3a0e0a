/* Plans package updates, for a system that has packages. */
#include "internal.h"

static StepId update_node(Planner *planner, const NodeAction *action, StepId after)
{
    Arena *a = planner->arena;
    push(a, planner->plan->changes,
         (Change){ACTION_RESTART, action->record->name,
                  .summary = planner->spec->kubernetes
                                 ? "Install its package updates. Only if they need it, drain and restart it."
                                 : "Install its package updates. Only if they need it, restart it."});
    Run run = run_for(planner, action->record, after);
    StepId gate = run_gate(&run, true),
           update = run_step(&run, STEP_NODE_UPDATE, "Install its updates", NULL, planner->spec->upgrade_timeout);
    run_end_disruption(&run, gate);
    run_restart(&run, action, false, (Versions){0});
    for (StepId step = update + 1; step <= run.last; step++)
        plan_step(planner->plan, step)->args.only_if_restart_due = true;
    run_rejoin(&run, NULL);
    return run_step(&run, STEP_NODE_UPDATED, "Record the update", NULL, 0);
}

void plan_update(Planner *planner)
{
    write_ledger(planner);
    Run before = run_for(planner, NULL, 0);
    if (planner->inputs->scheduled && flavor_can(planner->flavor, CAN_SNAPSHOT))
        run_snapshot(&before, SNAPSHOT_UPGRADE);
    StepId tail = before.last;
    Strings chosen = planner->inputs->chosen;
    each(action, planner->actions) {
        if (!action->record || (chosen.count && !strings_have(chosen, action->record->uuid)) ||
            !is_fit(planner, action))
            continue;
        bool first = tail == before.last;
        tail = update_node(planner, action, tail);
        Run run = run_for(planner, action->record, tail);
        if (first && wants_canary(planner->inputs))
            run_canary(&run);
        tail = run.last;
    }
}
