/* Making plans and approving them. */
#include "internal.h"

#include <inttypes.h>

json_t *show_schema(Call *call)
{
    return grammar_schema(call->arena, call->app->grammar);
}

json_t *validate_definition(Call *call)
{
    Problems problems;
    const Spec *spec = cluster_parse(call->arena, call->app->grammar, jstr(call->body, "definition"), &problems);
    if (jbool(call->body, "new") && spec && spec->name && call_may(call, ROLE_VIEWER, spec->name) &&
        cluster_exists(call->app->store, spec->name))
        problem_error(&problems, "name", TAKEN_NAME_HINT, "There is already a cluster named %s.", spec->name);
    Strings files = pairs_keys(call->arena, spec ? spec->files : (Pairs){0});
    return jpack(call->arena, "{sO sO? sO}", "problems", problems_to_json(call->arena, &problems), "spec",
                 spec ? spec->json : NULL, "files", jarray_of(call->arena, files));
}

static const Spec *spec_of(Call *call, const char *definition)
{
    Problems problems;
    return definition ? cluster_parse(call->arena, call->app->grammar, definition, &problems) : NULL;
}

/* Before anything is looked at. A definition without a name gets no further than its own mistakes. */
static bool may_plan(Call *call, const PlanRequest *request)
{
    /* Adoption signs in to machines that the caller names. */
    Role role = request->operation == OPERATION_ADOPT ? ROLE_OPERATOR : ROLE_PLANNER;
    if (call_may(call, role, NULL))
        return true;
    if (traits_of(request->operation)->of_site)
        return call_require(call, role, NULL);
    const Spec *spec = spec_of(call, request->definition);
    call->target = spec && spec->name ? spec->name : request->cluster;
    return (!request->cluster || call_require(call, role, request->cluster)) &&
           (!spec || !spec->name || call_require(call, role, spec->name));
}

/* Even a new comment makes a new revision. */
static void warn_of_overtaking(Call *call, Arena *a, Draft *draft)
{
    static const char hint[] = "That plan can then no longer start, and has to be made again.";
    AUTO_ERROR unread = {0};
    Appointments appointments = {0};
    SavedPlans waiting = {0};
    if (!draft->definition_changed || !draft->revision)
        return;
    appointments_list(a, call->app->store, &appointments, &unread);
    const Appointment *scheduled = by_key(appointments, draft->cluster);
    if (scheduled && scheduled->state == APPOINTMENT_WAITING && scheduled->plan.shown.base_revision == draft->revision)
        problem_warning(&draft->plan.problems, "", hint, "This overtakes the plan that %s scheduled for %s.",
                        scheduled->by, time_format(a, scheduled->start));
    saved_plans_waiting(a, call->app->store, &waiting, &unread);
    each(plan, waiting)
        if (str_eq(plan->shown.cluster, draft->cluster) && plan->shown.base_revision == draft->revision)
            problem_warning(&draft->plan.problems, "", hint,
                            "This overtakes plan %" PRId64 " by %s, which waits for a second approval.", plan->shown.id,
                            plan->first_by);
}

/* NULL, with no error, when another plan has just taken a VMID or an address that this one chose. */
static json_t *plan_once(Call *call, PlanRequest request, bool last_try)
{
    AUTO_ARENA a = arena_new();
    Draft draft;
    if (!draft_plan(call->app, a, request, &draft, &call->error))
        return NULL;
    error_clear(&call->error);
    if (!earmark(call->app, &draft) && !last_try)
        return NULL;
    if (job_is_unfinished(&draft.latest_job))
        problem_warning(&draft.plan.problems, "name", "Wait for it to end, or cancel it.",
                        "Job %" PRId64 " is still running on %s.", draft.latest_job.id,
                        request.site ? draft.latest_job.cluster : "this cluster");
    if (app_is_held(call->app))
        problem_warning(&draft.plan.problems, "", HELD_HINT, HELD_MESSAGE);
    warn_of_overtaking(call, a, &draft);
    return draft_save(call, &draft);
}

json_t *create_plan(Call *call)
{
    enum { TRIES = 16 };
    PlanRequest request = {0};
    json_t *plan = NULL;
    if (!decode(call->arena, &plan_request_codec, call->body, &request, "The request", &call->error) ||
        !may_plan(call, &request))
        return NULL;
    error_clear(&call->error);
    request.author = call->caller.user;
    for (int tries = 1; !plan && !call->error.kind; tries++)
        plan = plan_once(call, request, tries == TRIES);
    return plan;
}

static void take_rationale(Rationale *rationale, Rationale newer)
{
    *rationale = (Rationale){str_or(newer.message, rationale->message), str_or(newer.commit, rationale->commit)};
}

json_t *show_plan(Call *call)
{
    SavedPlan *saved = saved_plan_get(call->arena, call->app->store, call->id, &call->error);
    if (!saved)
        return NULL;
    saved->shown.author = saved->request.author;
    saved->shown.approved_by = saved->first_by;
    saved->shown.asked = saved->first_approval;
    take_rationale(&saved->shown.rationale, saved->first_approval.rationale);
    note_overtaking(call, &saved->shown);
    return encode(call->arena, &shown_plan_codec, &saved->shown);
}

json_t *find_plan(Call *call)
{
    PlanRequest sought = {0};
    if (!decode(call->arena, &plan_request_codec, call->body, &sought, "The request", &call->error) ||
        !may_plan(call, &sought))
        return NULL;
    if (saved_plan_find(call->app->store, sought.author, sought.definition, &call->id, &call->error))
        return show_plan(call);
    error_set_hint(&call->error, "Nothing was changed. Its plan may have expired or been applied, or the files have "
                                 "changed since. Have it planned and read again.");
    return NULL;
}

static json_t *start_now(Call *call, const SavedPlan *saved, Approval approval)
{
    AUTO_ERROR ignored = {0};
    int64_t job;
    Submission submission = {
        {MANDATE_APPROVAL, call->caller.user, call->rights, &saved->shown, approval, .first_by = saved->first_by},
        saved->request,
        .saved_plan = call->id};
    if (submit(call, &submission, &job) == SUBMIT_STARTED)
        return jpack(call->arena, "{sI}", "job", (json_int_t)job);
    /* Nobody is to be asked again for what can no longer start. */
    if (saved->first_by && str_eq(jstr(call->error_details, "code"), "stale-plan"))
        saved_plan_delete(call->app->store, call->id, &ignored);
    return NULL;
}

json_t *approve_plan(Call *call)
{
    Arena *a = call->arena;
    AUTO_ERROR absence = {0};
    Approval approval = {0};
    SavedPlan *saved = saved_plan_get(a, call->app->store, call->id, &call->error);
    if (!saved || !decode(a, &approval_codec, call->body, &approval, "The request", &call->error))
        return NULL;
    call->target = saved->shown.cluster;
    if (!require_not_held(call))
        return NULL;
    if (approval.window_start && saved->request.site) {
        error_set(&call->error, ERROR_INVALID, "A plan for a host cannot wait for a window.");
        return NULL;
    }
    note_overtaking(call, &saved->shown);
    /* One that starts at once is planned again, and that says more. */
    if (saved->shown.overtaken_by && (saved->first_by || saved->shown.second_approval || approval.window_start)) {
        error_set(&call->error, ERROR_CONFLICT, "Revision %" PRId64 " of %s was saved after this plan was made.",
                  saved->shown.overtaken_by, call->target);
        error_set_hint(&call->error, "Nothing was changed. Reject this plan, and plan again from that revision.");
        return NULL;
    }
    const char *in_force = definition_in_force(a, call->app->store, call->target, &absence);
    if (!in_force && absence.kind != ERROR_NOT_FOUND) {
        error_set(&call->error, absence.kind, "%s", absence.message);
        return NULL;
    }
    Proposal proposal = {&saved->shown, spec_of(call, in_force), spec_of(call, saved->shown.definition)};
    ApprovalRuling ruling =
        policy_judge_approval(proposal, &approval, call->caller.user, &call->rights, saved->first_by, &call->error);
    if (ruling == APPROVAL_NEEDS_CONSENT)
        call_set_code(call, "consent-required");
    if (ruling != APPROVAL_STANDS)
        return ruling == APPROVAL_NEEDS_SECOND_PERSON ? await_second_person(call, saved, &approval) : NULL;
    /* When and how it runs is as the first person asked. */
    const Approval *asked = saved->first_by ? &saved->first_approval : &approval;
    saved->request.canary = asked->canary;
    take_rationale(&saved->request.rationale, asked->rationale);
    return asked->window_start ? make_appointment(call, saved, asked) : start_now(call, saved, approval);
}
