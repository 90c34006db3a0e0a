/* Plans the restart of chosen nodes, one at a time. */
#include "internal.h"

void plan_restart(Planner *planner)
{
    write_ledger(planner);
    StepId tail = 0;
    each(action, planner->actions) {
        if (!action->record || !strings_have(planner->inputs->chosen, action->record->uuid) ||
            !is_in_place(planner, action))
            continue;
        push(planner->arena, planner->plan->changes,
             (Change){ACTION_RESTART, action->record->name,
                      .summary = planner->spec->kubernetes ? "Drain it, restart it, and wait until it is healthy."
                                                           : "Restart it."});
        Run run = run_for(planner, action->record, tail);
        run_restart(&run, action, false, (Versions){0});
        tail = run.last;
    }
}
