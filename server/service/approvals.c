/* Plans that wait for a second person. */
#include "internal.h"

#include <inttypes.h>

void note_overtaking(Call *call, ShownPlan *plan)
{
    AUTO_ERROR absence = {0};
    const Revision *newest = revision_get(call->arena, call->app->store, plan->cluster, 0, &absence);
    plan->overtaken_by = newest && newest->number != plan->base_revision ? newest->number : 0;
}

json_t *await_second_person(Call *call, SavedPlan *saved, const Approval *approval)
{
    Arena *a = call->arena;
    const ShownPlan *plan = &saved->shown;
    saved->first_by = call->caller.user;
    saved->first_at = time_format(a, time_now());
    saved->first_approval = *approval;
    Notice notice = {
        "approval.waiting", plan->cluster, str_format(a, "%s: a plan waits for a second approval", plan->cluster),
        str_format(a, "%s asks to %s: %s.%s", call->caller.user, traits_of(plan->operation)->name, plan->summary,
                   approval->window_start ? str_format(a, " It is to start at %s.", approval->window_start) : ""),
        str_format(a, "/plans/%" PRId64, plan->id)};
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    call->action = "plan.request";
    /* The plan may have been rejected or approved since it was read. */
    const SavedPlan *current = saved_plan_get(a, call->app->store, plan->id, &call->error);
    if (!current)
        return NULL;
    if (current->first_by) {
        error_set(&call->error, ERROR_CONFLICT, "%s has just approved this plan.", current->first_by);
        error_set_hint(&call->error, "It now waits for a second approval, from another person.");
        return NULL;
    }
    if (!saved_plan_await_second(call->app->store, saved, &call->error) || !notify(call->app, notice, &call->error))
        return NULL;
    return call_commit(call, &transaction, plan->cluster,
                       jpack(a, "{sI ss}", "plan", (json_int_t)plan->id, "summary", plan->summary),
                       jpack(a, "{sn sO}", "job", "awaiting", encode(a, &waiting_plan_view_codec, saved)));
}

json_t *list_approvals(Call *call)
{
    SavedPlans waiting;
    if (!saved_plans_waiting(call->arena, call->app->store, &waiting, &call->error))
        return NULL;
    json_t *shown = jpack(call->arena, "[]");
    each(plan, waiting) {
        if (!call_may(call, ROLE_VIEWER, plan->shown.cluster))
            continue;
        note_overtaking(call, &plan->shown);
        json_array_append(shown, encode(call->arena, &waiting_plan_view_codec, plan));
    }
    return shown;
}

json_t *reject_plan(Call *call)
{
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    const SavedPlan *saved = saved_plan_get(call->arena, call->app->store, call->id, &call->error);
    if (!saved || !saved_plan_delete(call->app->store, call->id, &call->error))
        return NULL;
    return call_commit(call, &transaction, saved->shown.cluster,
                       jpack(call->arena, "{sI ss*}", "plan", (json_int_t)call->id, "askedBy", saved->first_by),
                       json_null());
}
