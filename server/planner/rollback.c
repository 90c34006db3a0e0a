/* Plans taking chosen nodes back to the system that they ran before their last upgrade. */
#include "internal.h"

/* Extensions are part of the system, so those that came with the last upgrade go with it. */
static void describe_lost_extensions(Planner *planner, const NodeAction *action, const char *before, Fields *fields)
{
    Arena *a = planner->arena;
    const char *now = record_extensions(action->record);
    if (!before || str_eq(now, before))
        return;
    fields_add_text(a, fields, SETTING_EXTENSIONS, now, before, EFFECT_RESTART, "The earlier system has these.");
    Pairs needs = action->node ? action->node->needed_extensions : (Pairs){0};
    each(need, needs)
        if (!strings_have(image_content_parse(a, before).extensions, need->value))
            problem_warning(planner->problems, str_format(a, "addons.%s", need->key),
                            "Until the next apply, it does not work on this node.",
                            "Rolling %s back takes away %s, which %s needs.", action->record->name, need->value,
                            need->key);
}

static void roll_back(Run *run, const NodeAction *action)
{
    Planner *planner = run->planner;
    Arena *a = planner->arena;
    const char *path = str_format(a, "nodes.%s", action->record->name);
    const SystemUpgrade *last = by_key(planner->inputs->ledger->state.last_upgrades, action->record->uuid);
    SystemUpgrade undone = last ? *last : (SystemUpgrade){0};
    Versions now = versions_of(a, planner->inputs, action->record, action->facts);
    const char *version = undone.from, *kubernetes = str_or(now.control_plane, now.kubelet);
    if (!action->facts->answers)
        problem_error(planner->problems, path,
                      "Choose the older system in its boot menu, in the VM's console, or replace the node.",
                      "%s does not answer.", action->record->name);
    else if (!last || !str_eq(undone.to, now.os))
        problem_error(planner->problems, path, "A node keeps one earlier system, from its last upgrade.",
                      "%s has no earlier system to go back to.", action->record->name);
    else if (!planner->flavor->supports(version, version_minor(kubernetes)))
        problem_error(planner->problems, path, "Kubernetes cannot go back.", "%s %s does not support Kubernetes %s.",
                      planner->flavor->title, version, kubernetes);
    else
        problem_warning(planner->problems, "os", "Set it back too, or the next apply upgrades the node again.",
                        "The definition stays as it is.");
    Change change = {ACTION_RESTART, action->record->name,
                     .summary =
                         "Drain it, restart it into the system that it ran before, and wait until it is healthy."};
    fields_add_text(a, &change.fields, SETTING_OS, now.os, version, EFFECT_RESTART, NULL);
    describe_lost_extensions(planner, action, undone.extensions, &change.fields);
    push(a, planner->plan->changes, change);
    check_restart(planner, action);
    StepId first = run_begin_disruption(run, action, false);
    run_quorum_check(run, false);
    run_step(run, STEP_NODE_ROLL_BACK, str_format(a, "Roll it back to %s", str_or(version, "its earlier system")),
             &(StepArgs){.upgrade.undone = undone}, planner->spec->upgrade_timeout);
    run_return(run, NULL);
    run_end_disruption(run, first);
}

void plan_rollback(Planner *planner)
{
    write_ledger(planner);
    StepId tail = 0;
    each(action, planner->actions) {
        if (!action->record || !strings_have(planner->inputs->chosen, action->record->uuid))
            continue;
        Run run = run_for(planner, action->record, tail);
        roll_back(&run, action);
        tail = run.last;
    }
}
