#include "slipway/plan.h"

StepId plan_add_step(Plan *plan, PlannedStep step)
{
    push(plan->arena, plan->steps, step);
    return plan->steps.count;
}

PlannedStep *plan_step(const Plan *plan, StepId id)
{
    return &plan->steps.items[id - 1];
}

void plan_order(Plan *plan, StepId earlier, StepId later)
{
    if (!earlier || !later)
        return;
    /* Edges only point back, so no plan can hold a cycle. */
    if (earlier >= later)
        abort();
    PlannedStep *step = plan_step(plan, later);
    each(known, step->after)
        if (*known == earlier)
            return;
    push(plan->arena, step->after, earlier);
}

void plan_hold_lane(Plan *plan, StepId step, Lane lane)
{
    push(plan->arena, plan_step(plan, step)->lanes, lane);
}

json_t *plan_steps_to_json(Arena *a, const Plan *plan)
{
    json_t *steps = jpack(a, "[]");
    each(step, plan->steps) {
        json_t *after = jpack(a, "[]"), *lanes = jpack(a, "[]");
        each(id, step->after)
            json_array_append_new(after, json_integer((json_int_t)*id));
        each(lane, step->lanes)
            json_array_append(
                lanes, jpack(a, "{ss si si}", "name", lane->name, "limit", lane->limit, "until", (int)lane->until));
        json_array_append(steps, jpack(a, "{ss ss? ss sO? sI sO sO}", "kind", step->kind, "node", step->node, "title",
                                       step->title, "args", step->args, "timeout", (json_int_t)step->timeout, "after",
                                       after, "lanes", lanes));
    }
    return steps;
}

PlannedStep planned_step_from_json(Arena *a, const json_t *json)
{
    PlannedStep step = {.kind = jstr(json, "kind"),
                        .node = jstr(json, "node"),
                        .title = jstr(json, "title"),
                        .args = jget(json, "args"),
                        .timeout = jint(json, "timeout")};
    each_json(id, jget(json, "after"))
        push(a, step.after, (StepId)jint(id, ""));
    each_json(lane, jget(json, "lanes"))
        push(a, step.lanes, (Lane){jstr(lane, "name"), (int)jint(lane, "limit"), (StepId)jint(lane, "until")});
    return step;
}
