/* Migrations whose target a plan has chosen. */
#include "internal.h"

/* They share the host's network, so more at once would not be done sooner. */
enum { MIGRATIONS_PER_HOST = 2 };

Placer *placer_for_moves(Planner *planner, const Placer *earlier)
{
    Placer *placer =
        placer_new(planner->arena, planner->inputs->site, &planner->world->site, planner->spec, planner->problems);
    if (earlier)
        placer_continue(placer, earlier);
    each(action, planner->actions)
        if (action->record)
            placer_note(placer, action->facts->vm.host, action->record->controlplane);
    return placer;
}

const char *why_immobile(const Planner *planner, const NodeAction *action)
{
    return !action->node || !action->record->joined || action->record->leaving
               ? "An earlier job left it unfinished."
               : migration_obstacle(planner->arena, &planner->world->site, &action->facts->vm);
}

Run run_move(Planner *planner, Placer *placer, NodeAction *action, const char *host, const char *purpose)
{
    Arena *a = planner->arena;
    const Vm *vm = &action->facts->vm;
    placer_migrate(placer, action->node, vm, host);
    action->host = host;
    Change change = {ACTION_MOVE, action->record->name,
                     .summary = str_format(a, "Migrate the VM to %s%s.", host, purpose)};
    fields_add_text(a, &change.fields, "host", vm->host, host, EFFECT_LIVE,
                    str_format(a, "%s%s", vm->running ? "It keeps running." : "It is off.",
                               machine_describe_copies(a, &planner->world->site, action->node, vm, host)));
    push(a, planner->plan->changes, change);
    Run run = run_for(planner, action->record, 0);
    StepId step =
        run_step(&run, STEP_MACHINE_MIGRATE, str_format(a, "Migrate the VM to %s", host), &(StepArgs){.host = host}, 0);
    plan_hold_lane(planner->plan, step,
                   (Lane){str_format(a, "migrate/%s/%s", planner->spec->site, vm->host), MIGRATIONS_PER_HOST, 0});
    run_zone(&run, action, host);
    return run;
}
