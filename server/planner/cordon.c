/* Plans taking the pods off chosen nodes until further notice, and letting them back. */
#include "internal.h"

static bool is_chosen_node(Planner *planner, const NodeAction *action)
{
    if (!action->record || !strings_have(planner->inputs->chosen, action->record->uuid))
        return false;
    const char *path = str_format(planner->arena, "nodes.%s", action->record->name);
    if (!planner->spec->kubernetes)
        problem_error(planner->problems, "os.flavor", "Stop its services yourself.", "Plain machines run no pods.");
    else if (planner->world->kube_trouble)
        problem_error(planner->problems, "kubernetes", "Bring the API back first.", "Kubernetes cannot be seen: %s.",
                      planner->world->kube_trouble);
    else if (is_parked(planner->world, action->record))
        problem_error(planner->problems, path, "Use `slipway host restore`.",
                      "%s is out of service for the drain of %s.", action->record->name, action->record->parked_on);
    else if (!action->facts->kube || action->record->leaving)
        problem_error(planner->problems, path, "Plan the definition to repair it.", "%s is not a working node.",
                      action->record->name);
    else
        return true;
    return false;
}

static void add_change(Planner *planner, const NodeAction *action, bool schedulable, const char *summary)
{
    Change change = {ACTION_UPDATE, action->record->name, .summary = summary};
    if (action->facts->kube->unschedulable == schedulable)
        push(planner->arena, change.fields,
             (Field){"schedulable", json_boolean(!schedulable), json_boolean(schedulable), .effect = EFFECT_LIVE});
    push(planner->arena, planner->plan->changes, change);
}

void plan_drain(Planner *planner)
{
    write_ledger(planner);
    StepId tail = 0;
    each(action, planner->actions) {
        if (!is_chosen_node(planner, action))
            continue;
        add_change(planner, action, false, "Move its pods away, and keep new ones off until it is uncordoned.");
        Run run = run_for(planner, action->record, tail);
        run_lasting_drain(&run, action);
        tail = run.last;
    }
}

void plan_uncordon(Planner *planner)
{
    write_ledger(planner);
    each(action, planner->actions) {
        if (!is_chosen_node(planner, action) || !action->facts->kube->unschedulable)
            continue;
        add_change(planner, action, true, "Let it take pods again.");
        Run run = run_for(planner, action->record, 0);
        run_step(&run, STEP_NODE_UNCORDON, "Let pods back", &(StepArgs){.for_good = true}, 0);
    }
}
