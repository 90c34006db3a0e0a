/* What is due at a time: approved plans in their maintenance windows, snapshots, backups, and thinning out jobs. */
#include "internal.h"

/* So that a changed wall clock is noticed. */
static const int64_t longest_pause = MINUTE, retry_pause = 15 * MINUTE, busy_pause = 2 * SECOND;

static Call call_as(App *app, Arena *a, const char *user, const char *action, const char *target)
{
    return (Call){app, a, {.user = user}, .peer = "schedule", .action = action, .target = target};
}

/* Each of these returns when it wants to be called again. */

static int64_t open_window(App *app, Arena *a, Appointment *appointment)
{
    Call call = call_as(app, a, appointment->by, "plan.start", appointment->cluster);
    Submission submission = {{MANDATE_APPOINTMENT, appointment->by, .approved = &appointment->plan.shown},
                             appointment->plan.request,
                             .appointment = appointment};
    user_rights(a, user_get(a, app->store, appointment->by, &call.error), &submission.mandate.rights, &call.error);
    SubmitOutcome outcome = SUBMIT_REFUSED;
    int64_t job;
    if (policy_may_operate(&submission.mandate, appointment->cluster, &call.error)) {
        if (time_now() < appointment->end)
            outcome = submit(&call, &submission, &job);
        else
            error_set(&call.error, ERROR_CONFLICT, "The window passed while Slipway was off, or the cluster busy.");
    }
    bool later = outcome == SUBMIT_BUSY || (outcome != SUBMIT_STARTED && app_is_stopping(app));
    if (outcome != SUBMIT_STARTED && !later) {
        call_record_refusal(&call);
        appointment->state = APPOINTMENT_REFUSED;
        appointment->reason = str_copy(a, call.error.message);
        appointment_put(app->store, appointment, &call.error);
    }
    error_clear(&call.error);
    return time_now() + (later ? busy_pause : 0);
}

static int64_t tend_window(App *app, Arena *a, Appointment *appointment)
{
    AUTO_ERROR error = {0};
    if (appointment->state == APPOINTMENT_WAITING)
        return time_now() < appointment->start ? appointment->start : open_window(app, a, appointment) + SECOND;
    if (appointment->state != APPOINTMENT_STARTED)
        return INT64_MAX;
    bool running = job_is_unfinished(job_get(a, app->store, appointment->job, &error));
    if (running && time_now() < appointment->end)
        return appointment->end;
    if (!running ||
        engine_set_paused(app->engine, appointment->job, true,
                          "The maintenance window is over. The job ends the disruption that is under way, and then "
                          "waits to be resumed.",
                          &error) ||
        error.kind == ERROR_CONFLICT)
        appointment_delete(app->store, appointment->cluster, &error);
    return INT64_MAX;
}

static int64_t last_scheduled_snapshot(App *app, Arena *a, const char *cluster)
{
    AUTO_ERROR error = {0};
    Snapshots snapshots = {0};
    int64_t taken = 0;
    snapshots_list(a, app->store, cluster, &snapshots, &error);
    each(snapshot, snapshots)
        if (!taken && snapshot->reason == SNAPSHOT_SCHEDULED)
            time_parse(snapshot->created, &taken);
    return taken;
}

static bool note_try(App *app, Arena *a, const char *cluster, Error *error)
{
    AUTO_LEDGER_EDIT edit = ledger_edit(a, app->store, cluster, NULL, error);
    edit.state.snapshot_tried = time_now();
    return ledger_commit(&edit);
}

static int64_t tend_snapshots(App *app, Arena *a, const char *cluster)
{
    AUTO_ERROR error = {0};
    const Ledger *ledger = ledger_get(a, app->store, cluster, &error);
    const LedgerState *state = ledger ? &ledger->state : NULL;
    if (!state || !state->snapshot_every || !state->bootstrapped || state->powered_off || state->dismantling ||
        state->restoring)
        return INT64_MAX;
    int64_t every = state->snapshot_every, taken = last_scheduled_snapshot(app, a, cluster);
    int64_t retry = state->snapshot_tried + (every < retry_pause ? every : retry_pause),
            due = taken + every > retry ? taken + every : retry;
    if (due > time_now())
        return due;
    if (job_is_unfinished(latest_job(a, app->store, cluster, &error)))
        return time_now() + busy_pause;
    Call call = call_as(app, a, "schedule", "snapshot.schedule", cluster);
    Submission submission = {{MANDATE_SCHEDULE, .user = "schedule"},
                             .request = {OPERATION_SNAPSHOT, cluster, .scheduled = true}};
    int64_t job;
    if (note_try(app, a, cluster, &call.error) && submit(&call, &submission, &job) != SUBMIT_STARTED &&
        !app_is_stopping(app)) {
        call_record_refusal(&call);
        notify(app,
               (Notice){"snapshot.failed", cluster, str_format(a, "%s: no snapshot was taken", cluster),
                        str_or(call.error.message, ""), str_format(a, "/clusters/%s", cluster)},
               &error);
    }
    error_clear(&call.error);
    return time_now() + busy_pause;
}

/* `failed` is when the last try did, by the steady clock; or 0. */
static int64_t tend_backups(App *app, Arena *a, int64_t *failed)
{
    AUTO_ERROR error = {0};
    const json_t *settings = setting_or_empty(a, app->store, "backup", &error);
    int64_t every;
    if (!duration_parse(jstr(settings, "every"), &every))
        return INT64_MAX;
    int64_t made = last_scheduled_backup(a, app);
    if (made + every > time_now() && made <= time_now())
        return made + every;
    if (*failed && time_steady() - *failed < retry_pause)
        return time_now() + retry_pause;
    Call call = call_as(app, a, "schedule", "backup.create", NULL);
    *failed = make_scheduled_backup(&call, settings) ? 0 : time_steady();
    if (*failed && !app_is_stopping(app)) {
        call_record_refusal(&call);
        notify(app, (Notice){"backup.failed", NULL, "Slipway's backup failed", call.error.message, "/settings/backups"},
               &error);
    }
    error_clear(&call.error);
    return time_now() + SECOND;
}

static int64_t tend_history(App *app, Arena *a)
{
    enum { AT_ONCE = 50 };
    AUTO_ERROR error = {0};
    int64_t days = jint(setting_or_empty(a, app->store, "general", &error), "jobRetentionDays"), deleted = 0;
    while (days && deleted < AT_ONCE && job_expire_one(app->store, time_now() - days * DAY, &error))
        deleted++;
    return deleted == AT_ONCE ? time_now() + SECOND : INT64_MAX;
}

static int64_t sooner(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

void run_schedules(void *argument)
{
    App *app = argument;
    for (int64_t pause = 0, backup_failed = 0; app_wait(app, pause, &app->schedules_changed);) {
        AUTO_ARENA a = arena_new();
        AUTO_ERROR error = {0};
        pause = longest_pause;
        if (app_is_held(app))
            continue;
        int64_t next = sooner(time_now() + longest_pause, tend_backups(app, a, &backup_failed));
        next = sooner(next, tend_history(app, a));
        Appointments appointments;
        appointments_list(a, app->store, &appointments, &error);
        each(appointment, appointments)
            next = sooner(next, tend_window(app, a, appointment));
        Strings clusters = cluster_names(a, app->store, &error);
        each(cluster, clusters)
            next = sooner(next, tend_snapshots(app, a, *cluster));
        pause = next > time_now() ? next - time_now() : 0;
    }
}
