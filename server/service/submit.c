/* Every job starts here, whether a person, a retry, a schedule or the autopilot asks for it. */
#include "internal.h"

#include <inttypes.h>

/* Planning takes a while, in which a person may lose their role. */
static bool renew_rights(Call *call, Mandate *mandate)
{
    if (!mandate_is_a_persons(mandate))
        return true;
    if (mandate->kind == MANDATE_APPOINTMENT)
        return user_rights(call->arena, user_get(call->arena, call->app->store, mandate->user, &call->error),
                           &mandate->rights, &call->error);
    if (!call_reauthorize(call))
        return false;
    mandate->rights = call->rights;
    return true;
}

/* And someone may change the cluster's limits or a secret that it uses, or drain a host. */
static bool inputs_stand(Call *call, const Draft *draft)
{
    Arena *a = call->arena;
    ClusterLimits limits;
    SecretVersions secrets;
    if (!limits_get(a, call->app->store, draft->cluster, &limits, &call->error) ||
        !stored_secret_versions(a, call->app->store, &secrets, &call->error))
        return false;
    bool same =
        json_equal(encode(a, &cluster_limits_codec, &limits), encode(a, &cluster_limits_codec, &draft->inputs.limits));
    Strings used = cluster_secret_names(a, draft->inputs.spec);
    each(name, used) {
        const SecretVersion *then = by_key(draft->inputs.secrets, *name), *now = by_key(secrets, *name);
        same = same && (!then || (now && now->version == then->version));
    }
    Strings drained;
    if (!drained_hosts_get(a, call->app->store, draft->inputs.site->name, &drained, &call->error))
        return false;
    if (same && json_equal(jarray_of(a, drained), jarray_of(a, draft->world->site.drained)))
        return true;
    call_set_code(call, "stale-plan");
    error_set(&call->error, ERROR_CONFLICT,
              same ? "A host has just been drained or restored."
                   : "An admin has just changed the cluster's limits, or a secret that it uses.");
    return fail_hint(&call->error, "Nothing was changed. Plan again.");
}

/* These are written without a job, so the plan's ledger may be behind. */
static bool keep_notes(Call *call, const Draft *draft)
{
    const Ledger *stored =
        draft->revision ? ledger_get(call->arena, call->app->store, draft->cluster, &call->error) : NULL;
    if (stored) {
        draft->plan.ledger->state.issued = stored->state.issued;
        draft->plan.ledger->state.snapshot_tried = stored->state.snapshot_tried;
    }
    return stored || !draft->revision;
}

/* Forgetting a cluster is the one change that is no job. */
static bool cluster_stands(Call *call, const Draft *draft)
{
    bool remembered =
        !draft->revision || revision_get(call->arena, call->app->store, draft->cluster, draft->revision, &call->error);
    return remembered && inputs_stand(call, draft) && keep_notes(call, draft);
}

static bool switch_stands(Call *call, const Submission *submission)
{
    AutopilotSwitch lever;
    Logbook stored;
    return autopilot_get(call->arena, call->app->store, submission->request.cluster, &lever, &stored, &call->error) &&
           (lever.changed == submission->switch_changed ||
            fail(&call->error, ERROR_CONFLICT, "The autopilot has just been paused."));
}

static bool record_deed(Call *call, const Submission *submission, int64_t job)
{
    Logbook logbook = logbook_after_start(call->arena, *submission->logbook, submission->mandate.intent, job);
    return autopilot_put_logbook(call->app->store, submission->request.cluster, &logbook, &call->error);
}

static SubmitOutcome admit_parts(Call *call, const Draft *draft)
{
    each(part, draft->parts) {
        const JobSummary *latest = latest_job(call->arena, call->app->store, part->cluster, &call->error);
        if (latest && !policy_is_idle(&part->latest_job, latest, &call->error))
            return SUBMIT_BUSY;
        if (!latest || !cluster_stands(call, part))
            return SUBMIT_REFUSED;
    }
    return SUBMIT_STARTED;
}

static SubmitOutcome admit(Call *call, const Submission *submission, const Draft *draft, const ShownPlan *plan)
{
    Arena *a = call->arena;
    Store *store = call->app->store;
    /* Planning takes a while, in which someone may have rejected the plan. */
    if (submission->saved_plan && !saved_plan_get(a, store, submission->saved_plan, &call->error))
        return SUBMIT_REFUSED;
    Mandate mandate = submission->mandate;
    if (!renew_rights(call, &mandate))
        return SUBMIT_REFUSED;
    /* A draft that got as far as the world has read the jobs. Any other has errors. */
    const JobSummary *latest = draft->world ? latest_job(a, store, draft->cluster, &call->error) : &draft->latest_job;
    if (!latest)
        return SUBMIT_REFUSED;
    StartRuling ruling = policy_judge_start(&mandate, (Proposal){plan, draft->inputs.previous, draft->inputs.spec},
                                            &draft->latest_job, latest, &call->error);
    if (ruling != START_ALLOWED)
        return ruling == START_BUSY ? SUBMIT_BUSY : ruling == START_STALE ? SUBMIT_STALE : SUBMIT_REFUSED;
    if (submission->logbook && !switch_stands(call, submission))
        return SUBMIT_BUSY;
    Appointments appointments = {0};
    if (submission->appointment && !appointments_list(a, store, &appointments, &call->error))
        return SUBMIT_REFUSED;
    const Appointment *current = by_key(appointments, draft->cluster);
    if (submission->appointment && (!current || current->start != submission->appointment->start)) {
        error_set(&call->error, ERROR_CONFLICT, "It is no longer scheduled.");
        return SUBMIT_BUSY;
    }
    if (traits_of(plan->operation)->of_site)
        return admit_parts(call, draft);
    return cluster_stands(call, draft) ? SUBMIT_STARTED : SUBMIT_REFUSED;
}

static bool keep_appointment(Call *call, Appointment appointment, int64_t job)
{
    appointment.state = APPOINTMENT_STARTED;
    appointment.job = job;
    return appointment_put(call->app->store, &appointment, &call->error);
}

/* The entry outlasts the job, so it says what changed. */
static json_t *changes_for_audit(Arena *a, Changes changes)
{
    enum { MOST_LINES = 1000 };
    Strings lines = changes_as_lines(a, changes);
    if (lines.count > MOST_LINES) {
        lines.items[MOST_LINES] = str_format(a, "and %zu more", lines.count - MOST_LINES);
        lines.count = MOST_LINES + 1;
    }
    return lines.count ? jarray_of(a, lines) : NULL;
}

static bool audit_start(Call *call, const Submission *submission, const JobSummary *job, Changes changes)
{
    json_t *details = jpack(call->arena, "{ss* sI sI ss ss}", "askedBy", submission->mandate.first_by, "job",
                            (json_int_t)job->id, "revision", (json_int_t)job->revision, "operation",
                            traits_of(job->operation)->name, "summary", job->summary);
    jset_str(details, "author", str_eq(job->author, job->actor) ? NULL : job->author);
    jmerge(details, encode(call->arena, &rationale_codec, &submission->request.rationale));
    jset(details, "changes", changes_for_audit(call->arena, changes));
    if (submission->saved_plan)
        jset_int(details, "plan", submission->saved_plan);
    if (submission->mandate.kind == MANDATE_RETRY)
        jset_int(details, "retryOf", submission->mandate.job->id);
    return call_audit(call, str_or(submission->request.site, job->cluster), details);
}

static bool store_ledgers(Call *call, const Draft *draft)
{
    Store *store = call->app->store;
    if (!traits_of(draft->request.operation)->of_site)
        return ledger_put(store, draft->plan.ledger, draft->plan.claims, &call->error);
    each(part, draft->parts)
        if (!ledger_put(store, part->plan.ledger, part->plan.claims, &call->error))
            return false;
    return store_host_state(call->app, call->arena, draft, &call->error);
}

static SubmitOutcome store_job(Call *call, const Submission *submission, const Draft *draft, int64_t *id)
{
    Store *store = call->app->store;
    Error *error = &call->error;
    ShownPlan plan = draft_show(call->arena, draft);
    const Intent *intent = submission->mandate.intent;
    JobSummary job = {
        .cluster = draft->cluster,
        .operation = plan.operation,
        .actor = submission->mandate.user,
        .author = str_or(draft->request.author, str_or(submission->mandate.first_by, submission->mandate.user)),
        .summary = intent ? str_slice(call->arena, intent->deed.text, strlen(intent->deed.text) - 1) : plan.summary,
        .revision = draft->revision + draft->definition_changed};
    JobContent content = {draft->definition, draft->request, .changes = plan.changes, .tuning = draft->tuning};
    each(part, draft->parts)
        push(call->arena, content.clusters, part->cluster);
    content.request.adopt = NULL;

    AUTO_TRANSACTION transaction = transaction_begin(store);
    SubmitOutcome outcome = admit(call, submission, draft, &plan);
    if (outcome != SUBMIT_STARTED)
        return outcome;
    if (!store_ledgers(call, draft)) {
        call_set_code(call, error->kind == ERROR_CONFLICT ? "stale-plan" : "store");
        return SUBMIT_REFUSED;
    }
    Revision revision = {job.revision, job.author, .definition = draft->definition, .approved_by = job.actor,
                         .rationale = draft->request.rationale};
    bool stored = (!draft->definition_changed || revision_add(store, job.cluster, &revision, error)) &&
                  job_add(store, &job, &content, draft->plan.steps, error) &&
                  saved_plan_delete(store, submission->saved_plan, error) &&
                  (!submission->appointment || keep_appointment(call, *submission->appointment, job.id)) &&
                  (!intent || record_deed(call, submission, job.id)) &&
                  audit_start(call, submission, &job, plan.changes) && transaction_commit(&transaction, error);
    *id = job.id;
    return stored ? SUBMIT_STARTED : SUBMIT_REFUSED;
}

/* The refusal comes with the plan to look at instead. */
static void offer_instead(Call *call, Draft *draft)
{
    draft->request.offered = true;
    earmark(call->app, draft);
    json_t *fresh = draft_save(call, draft);
    if (!fresh)
        return;
    error_set_hint(&call->error, "Nothing was changed. Read the new plan, and approve that.");
    call_set_code(call, "stale-plan");
    jset(call->error_details, "plan", fresh);
}

SubmitOutcome submit(Call *call, const Submission *submission, int64_t *job)
{
    const Mandate *mandate = &submission->mandate;
    PlanRequest request = submission->request;
    if (mandate->approved) {
        request.base_revision = &mandate->approved->base_revision;
        request.allotted = changes_allotments(call->arena, mandate->approved->changes);
    }
    Draft draft;
    if (!require_not_held(call) || !draft_plan(call->app, call->arena, request, &draft, &call->error))
        return SUBMIT_REFUSED;
    error_clear(&call->error);
    SubmitOutcome outcome = store_job(call, submission, &draft, job);
    if (outcome == SUBMIT_BUSY)
        call_set_code(call, "job-running");
    if (outcome == SUBMIT_STALE && mandate_is_a_persons(mandate))
        offer_instead(call, &draft);
    if (outcome == SUBMIT_STARTED) {
        engine_submit(call->app->engine, *job);
        log_line("job %" PRId64 " started on %s by %s", *job, draft.cluster, mandate->user);
    }
    return outcome;
}
