/* Carries out what a cluster's autopilot decides, shows it, and lets a person pause it. */
#include "internal.h"

#include <inttypes.h>

typedef struct {
    App *app;
    Arena *arena;
    const char *cluster;
    AutopilotSwitch lever;
    const json_t *stored; /* the logbook, as it is in the store */
    Strings held;         /* the keys of its notes that people were told of */
} Cockpit;

static Strings held_keys(Arena *a, Notes notes)
{
    Strings keys = {0};
    each(note, notes)
        if (note->held)
            push(a, keys, note->key);
    return keys;
}

static bool save_logbook(Cockpit *cockpit, const Logbook *logbook, Error *error)
{
    Arena *a = cockpit->arena;
    const json_t *now = encode(a, &logbook_codec, logbook);
    if (json_equal(now, cockpit->stored))
        return true;
    AUTO_TRANSACTION transaction = transaction_begin(cockpit->app->store);
    each(note, logbook->notes) {
        if (!note->held || strings_have(cockpit->held, note->key))
            continue;
        Notice notice = {"autopilot.held", cockpit->cluster,
                         str_format(a, "%s: the autopilot holds back", cockpit->cluster), note->text,
                         str_format(a, "/clusters/%s", cockpit->cluster)};
        AuditEntry entry = {controller_actor(note->controller), "autopilot.hold", cockpit->cluster, "ok",
                            jpack(a, "{ss}", "reason", note->text)};
        if (!notify(cockpit->app, notice, error) || !audit_add(cockpit->app->store, &entry, error))
            return false;
    }
    cockpit->stored = now;
    cockpit->held = held_keys(a, logbook->notes);
    return autopilot_put_logbook(cockpit->app->store, cockpit->cluster, logbook, error) &&
           transaction_commit(&transaction, error);
}

/* False when a refusal is to be kept in the logbook. */
static bool carry_out(Cockpit *cockpit, Decision *decision, int64_t revision)
{
    Arena *a = cockpit->arena;
    const char *actor = controller_actor(deed_controller(decision->intent->deed.kind)), *refusal = NULL;
    for (const Intent *intent = decision->intent; intent; intent = intent_halved(a, intent)) {
        Call call = {cockpit->app,
                     a,
                     {.user = actor},
                     .peer = "autopilot",
                     .action = "autopilot.start",
                     .target = cockpit->cluster};
        Submission submission = {{MANDATE_AUTOPILOT, actor, .intent = intent},
                                 intent->request,
                                 .logbook = &decision->logbook,
                                 .switch_changed = cockpit->lever.changed};
        submission.request.base_revision = &revision;
        int64_t job;
        SubmitOutcome outcome = submit(&call, &submission, &job);
        refusal = str_copy(a, call.error.message);
        error_clear(&call.error);
        /* Only a plan that the policy has turned down says something that lasts. */
        if (outcome != SUBMIT_STALE || app_is_stopping(cockpit->app)) {
            if (outcome == SUBMIT_REFUSED)
                log_line("the autopilot of %s could not start a job: %s", cockpit->cluster, refusal);
            return true;
        }
    }
    decision->logbook = logbook_after_refusal(a, decision->logbook, decision->intent, refusal, time_now());
    return false;
}

static JobSummary job_of_newest_deed(const Cockpit *cockpit, const Logbook *logbook)
{
    AUTO_ERROR error = {0};
    const Deed *deed = logbook->deeds.count ? &logbook->deeds.items[logbook->deeds.count - 1] : NULL;
    if (!deed || job_state_is_final(deed->state))
        return (JobSummary){0};
    const JobSummary *job = job_get(cockpit->arena, cockpit->app->store, deed->job, &error);
    return job                             ? *job
           : error.kind == ERROR_NOT_FOUND ? (JobSummary){deed->job, .state = JOB_CANCELLED}
                                           : (JobSummary){0};
}

static bool decide(Cockpit *cockpit, const Draft *draft, bool after_gap, Decision *decision, Error *error)
{
    Arena *a = cockpit->arena;
    Logbook logbook;
    if (!autopilot_get(a, cockpit->app->store, cockpit->cluster, &cockpit->lever, &logbook, error))
        return false;
    cockpit->stored = encode(a, &logbook_codec, &logbook);
    cockpit->held = held_keys(a, logbook.notes);
    Outlook outlook = {
        &draft->inputs,         draft->world, time_now(), draft->latest_job, job_of_newest_deed(cockpit, &logbook),
        .lever = cockpit->lever};
    Patches patches;
    if (autopilot_asks_for_patches(draft->inputs.spec, &logbook, outlook.now) ||
        (draft->inputs.spec->updates.length && draft->latest_job.id != logbook.last_job)) {
        patches = cluster_patches(
            a, &(ClusterEnv){.tools = &cockpit->app->tools, .site = draft->inputs.site, .spec = draft->inputs.spec});
        outlook.patches = &patches;
    }
    *decision = autopilot_decide(a, &outlook, after_gap ? logbook_after_gap(logbook) : logbook);
    return save_logbook(cockpit, &decision->logbook, error);
}

int64_t fly_cluster(App *app, const char *cluster, bool after_gap)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR error = {0};
    Cockpit cockpit = {app, a, .cluster = cluster};
    Draft draft;
    Decision decision = {.next = INT64_MAX};
    bool seen = check_cluster_routinely(app, a, cluster, &draft, &error);
    if (seen && job_is_unfinished(&draft.latest_job))
        return time_now();
    bool done = seen && decide(&cockpit, &draft, after_gap, &decision, &error);
    if (done && decision.intent && !carry_out(&cockpit, &decision, draft.revision) &&
        (done = save_logbook(&cockpit, &decision.logbook, &error)))
        return time_now();
    if (!done && !app_is_stopping(app) && error.kind != ERROR_NOT_FOUND)
        log_line("the autopilot of %s failed: %s", cluster, error.message);
    return decision.next;
}

void mind_job(App *app, const JobSummary *job, const UpdateWindow *window)
{
    if (!str_eq(job->actor, controller_actor(CONTROLLER_UPDATE)))
        return;
    AUTO_ARENA a = arena_new();
    AUTO_ERROR error = {0};
    AUTO_TRANSACTION transaction = transaction_begin(app->store);
    AutopilotSwitch lever;
    Logbook logbook;
    JobOrder order = autopilot_get(a, app->store, job->cluster, &lever, &logbook, &error)
                         ? autopilot_mind_job(window, job, &logbook, time_now())
                         : JOB_ORDER_NONE;
    bool pauses = order == JOB_ORDER_PAUSE;
    if (order == JOB_ORDER_NONE || (!pauses && lever.paused_by))
        return;
    const char *message =
        pauses ? "The update window is over. The job ends the disruption that is under way, and goes on in the next "
                 "window or when you resume it. Until then the cluster starts no other job."
               : "The update window is open again.";
    Notice notice = {"autopilot.held", job->cluster,
                     str_format(a, "%s: job %" PRId64 " is paused", job->cluster, job->id), message,
                     str_format(a, "/jobs/%" PRId64, job->id)};
    AuditEntry entry = {job->actor, pauses ? "job.pause" : "job.resume", job->cluster, "ok",
                        jpack(a, "{sI}", "job", (json_int_t)job->id)};
    if (!engine_set_paused(app->engine, job->id, pauses, message, &error) ||
        !autopilot_put_logbook(app->store, job->cluster, &logbook, &error) ||
        (pauses && !notify(app, notice, &error)) || !audit_add(app->store, &entry, &error) ||
        !transaction_commit(&transaction, &error))
        log_line("job %" PRId64 " could not be held to its window: %s", job->id, error.message);
}

static json_t *controllers_of(Arena *a, const Spec *spec)
{
    json_t *list = jpack(a, "[]");
    if (spec->repair_after)
        json_array_append(list, jpack(a, "{ss ss}", "name", "repair", "summary",
                                      str_format(a, "Repairs a node that is unwell for %s.",
                                                 duration_format(a, spec->repair_after))));
    each(pool, spec->autoscaled)
        json_array_append(
            list, jpack(a, "{ss ss}", "name", "autoscale", "summary",
                        str_format(a, "Keeps the pool %s between %d and %d nodes.", pool->name, pool->min, pool->max)));
    if (spec->updates.length)
        json_array_append(list,
                          jpack(a, "{ss ss}", "name", "update", "summary",
                                str_format(a, "Updates in a window of %s, each %s from %s UTC.",
                                           duration_format(a, spec->updates.length), jstr(spec->json, "autoUpdate.day"),
                                           jstr(spec->json, "autoUpdate.at"))));
    return list;
}

json_t *show_autopilot(Call *call)
{
    Arena *a = call->arena;
    ClusterEnv env;
    Cockpit cockpit = {call->app, a, .cluster = call->name};
    Logbook logbook;
    const JobSummary *job = open_cluster(call, &env) ? latest_job(a, call->app->store, call->name, &call->error) : NULL;
    if (!job || !autopilot_get(a, call->app->store, call->name, &cockpit.lever, &logbook, &call->error))
        return NULL;
    JobSummary own = job_of_newest_deed(&cockpit, &logbook);
    json_t *deeds = jpack(a, "[]"), *notes = jpack(a, "[]");
    each(deed, logbook.deeds) {
        deed->state = deed->job == own.id ? own.state : deed->state;
        json_array_insert(deeds, 0, encode(a, &deed_view_codec, deed));
    }
    /* It does not look while a job runs, so what it waited for before is no news. */
    each(note, logbook.notes)
        if (spec_has_autopilot(env.spec) && !cockpit.lever.paused_by && (note->held || !job_is_unfinished(job)))
            json_array_append(notes, encode(a, &note_view_codec, note));
    return jpack(a, "{sb ss? ss? sO sO sO sO}", "paused", cockpit.lever.paused_by != NULL, "pausedBy",
                 cockpit.lever.paused_by, "pausedAt",
                 cockpit.lever.paused_by ? time_format(a, cockpit.lever.changed) : NULL, "job",
                 job_is_unfinished(job) ? encode(a, &int64_codec, &job->id) : json_null(), "controllers",
                 controllers_of(a, env.spec), "notes", notes, "deeds", deeds);
}

json_t *switch_autopilot(Call *call)
{
    bool paused = jbool(call->body, "paused");
    AutopilotSwitch lever = {paused ? call->caller.user : NULL, time_now()};
    call->action = paused ? "autopilot.pause" : "autopilot.resume";
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    return revision_get(call->arena, call->app->store, call->name, 0, &call->error) &&
                   autopilot_put_switch(call->app->store, call->name, &lever, &call->error) &&
                   call_commit(call, &transaction, call->name, NULL, json_null())
               ? show_autopilot(call)
               : NULL;
}
