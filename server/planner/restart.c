/* Plans the restart of chosen nodes, one at a time. */
#include "internal.h"

void plan_restart(Planner *planner)
{
    write_ledger(planner);
    StepId tail = 0;
    each(action, planner->actions) {
        if (!action->record || !strings_have(planner->inputs->chosen, action->record->uuid))
            continue;
        if (!is_there(planner, action) || !action->record->joined || action->record->leaving) {
            problem_error(planner->problems, str_format(planner->arena, "nodes.%s", action->record->name),
                          "Plan the definition to repair it.", "%s is not a working node.", action->record->name);
            continue;
        }
        push(planner->arena, planner->plan->changes,
             (Change){ACTION_RESTART, action->record->name,
                      .summary = planner->spec->kubernetes ? "Drain it, restart it, and wait until it is healthy."
                                                           : "Restart it."});
        Run run = run_for(planner, action->record, tail);
        run_restart(&run, action, false, (Versions){0});
        tail = run.last;
    }
}
