#include "internal.h"

#include <inttypes.h>

static json_t *checks_among(Arena *a, StoredSteps steps)
{
    json_t *checks = jpack(a, "[]");
    each(step, steps) {
        const StepProgress *progress = &step->progress;
        const char *result = progress->inapplicable            ? "not-applicable"
                             : progress->state == STATE_DONE   ? "passed"
                             : progress->state == STATE_FAILED ? "failed"
                                                               : "not-run";
        if (step_check_name(step->plan.kind))
            json_array_append(checks, jpack(a, "{ss ss ss ss?}", "name", step_check_name(step->plan.kind), "title",
                                            step->plan.title, "result", result, "detail",
                                            str_or(progress->cause, progress->finding)));
    }
    return checks;
}

static json_t *summary_of(Call *call)
{
    const JobSummary *job = job_get(call->arena, call->app->store, call->id, &call->error);
    return job ? encode(call->arena, &job_summary_codec, job) : NULL;
}

/* The job that the path names. A refusal is recorded against its cluster. */
static const JobSummary *named_job(Call *call)
{
    const JobSummary *job = job_get(call->arena, call->app->store, call->id, &call->error);
    call->target = job ? job->cluster : NULL;
    return job;
}

json_t *show_job(Call *call)
{
    Arena *a = call->arena;
    Store *store = call->app->store;
    /* The job first: if it had ended by then, so had its steps. */
    const JobSummary *job = named_job(call);
    const JobContent *content = job ? job_content(a, store, call->id, &call->error) : NULL;
    StoredSteps steps;
    if (!content || !steps_outline(a, store, call->id, &steps, &call->error))
        return NULL;
    json_t *view = encode(a, &job_summary_codec, job);
    jmerge(view, encode(a, &rationale_codec, &content->request.rationale));
    jset(view, "changes", encode(a, &changes_codec, &content->changes));
    jset(view, "steps", encode(a, LIST_OF(&step_view_codec), &steps));
    if (job_is_unfinished(job)) {
        const int64_t *seconds = estimate_seconds(call->app, a, steps);
        jset(view, "secondsLeft", seconds ? encode(a, &int64_codec, seconds) : json_null());
    }
    const Runbook *runbook = runbook_for_job(steps);
    jset(view, "runbook", runbook ? encode(a, &runbook_codec, runbook) : NULL);
    jset(view, "checks", checks_among(a, steps));
    return view;
}

int64_t job_events_start(Call *call)
{
    /* The stream's first read reports what fails here. */
    AUTO_ERROR unread = {0};
    int64_t after = jint(call->query, "after"), tail = jint(call->query, "tail");
    int64_t before_tail = tail > 0 ? events_count(call->app->store, call->id, &unread) - tail : 0;
    return before_tail > after ? before_tail : after;
}

json_t *await_job_events(Arena *a, Call *call, int64_t number, bool wait, bool *ended)
{
    App *app = call->app;
    uint64_t seen = engine_await_events(app->engine, UINT64_MAX, 0);
    /* The job first: if it had ended by then, the events that follow are all there are. */
    const JobSummary *job = job_get(a, app->store, call->id, &call->error);
    json_t *events = job ? events_after(a, app->store, call->id, number, 500, &call->error) : NULL;
    *ended = events && !json_array_size(events) && (!wait || !job_is_unfinished(job));
    if (events && !json_array_size(events) && !*ended)
        engine_await_events(app->engine, seen, 500);
    return events;
}

static bool store_cancellation(Call *call)
{
    Arena *a = call->arena;
    Store *store = call->app->store;
    AUTO_TRANSACTION transaction = transaction_begin(store);
    const JobSummary *job = named_job(call);
    json_t *line =
        jpack(a, "{ss ss sn sn ss}", "at", time_format(a, time_now()), "level", "info", "step", "node", "message",
              str_format(a, "%s cancelled the job. No further step starts, and nothing is undone but a drain.",
                         call->caller.user));
    return job && job_set_state(store, call->id, JOB_CANCELLING, &call->error) &&
           event_add(store, call->id, "log", line, &call->error) &&
           call_commit(call, &transaction, call->target, jpack(a, "{sI}", "job", (json_int_t)call->id), json_null());
}

static json_t *set_paused(Call *call, bool paused)
{
    Arena *a = call->arena;
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);

    const char *message =
        str_format(a,
                   paused ? "%s paused the job. It ends the disruption that is under way, and starts no more."
                          : "%s resumed the job.",
                   call->caller.user);
    return named_job(call) && engine_set_paused(call->app->engine, call->id, paused, message, &call->error)
               ? call_commit(call, &transaction, call->target, jpack(a, "{sI}", "job", (json_int_t)call->id),
                             summary_of(call))
               : NULL;
}

json_t *pause_job(Call *call)
{
    return set_paused(call, true);
}

json_t *resume_job(Call *call)
{
    return set_paused(call, false);
}

json_t *cancel_job(Call *call)
{
    if (!store_cancellation(call))
        return NULL;
    engine_cancel(call->app->engine, call->id);
    return summary_of(call);
}

static bool has_step(StoredSteps steps, StepKind kind, bool done)
{
    each(step, steps)
        if (step->plan.kind == kind && (step->progress.state == STATE_DONE) == done)
            return true;
    return false;
}

static bool request_again(Call *call, const JobSummary *job, const PlanRequest *first, PlanRequest *request)
{
    if (traits_of(job->operation)->of_site) {
        *request = *first;
        return true;
    }
    StoredSteps steps;
    const Ledger *ledger = ledger_get(call->arena, call->app->store, job->cluster, &call->error);
    if (!ledger || !steps_list(call->arena, call->app->store, job->id, &steps, &call->error))
        return false;
    /* Once the old cluster is gone, the adopted one on record, etcd restored or the keys rotated, what is left is an
     * ordinary apply. */
    bool ordinary = job->operation == OPERATION_ADOPT || has_step(steps, STEP_RESTORE_SETTLE, true) ||
                    (has_step(steps, STEP_ROTATION_ENTER, true) && !ledger->state.rotation.phase) ||
                    (job->operation == OPERATION_RECREATE && !ledger->state.dismantling);
    *request = (PlanRequest){.operation = ordinary ? OPERATION_APPLY : job->operation,
                             .cluster = job->cluster,
                             .snapshot = first->snapshot,
                             .delete_foreign_volumes = first->delete_foreign_volumes,
                             .canary = has_step(steps, STEP_JOB_PAUSE, false),
                             .surge = first->surge,
                             .steering = first->steering,
                             .rationale = first->rationale,
                             .scheduled = first->scheduled && job->operation != OPERATION_SNAPSHOT,
                             .uuids = first->uuids,
                             .named_pods = first->named_pods};
    return true;
}

json_t *retry_job(Call *call)
{
    const JobSummary *job = named_job(call);
    const JobContent *content = job ? job_content(call->arena, call->app->store, call->id, &call->error) : NULL;
    if (!content)
        return NULL;
    if (job->state != JOB_FAILED && job->state != JOB_CANCELLED) {
        error_set(&call->error, ERROR_CONFLICT, "Job %" PRId64 " %s, so there is nothing to retry.", call->id,
                  job_is_unfinished(job) ? "is still running" : "succeeded");
        return NULL;
    }
    if (job->former) {
        error_set(&call->error, ERROR_CONFLICT, "Job %" PRId64 " was for a cluster that is gone.", call->id);
        return NULL;
    }
    Submission submission = {
        .mandate = {MANDATE_RETRY, call->caller.user, call->rights, .job = job, .job_changes = content->changes}};
    int64_t id;
    return request_again(call, job, &content->request, &submission.request) &&
                   submit(call, &submission, &id) == SUBMIT_STARTED
               ? jpack(call->arena, "{sI}", "job", (json_int_t)id)
               : NULL;
}
