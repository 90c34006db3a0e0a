/* Looks at a cluster. It changes nothing but the stored status. */
#include "internal.h"

static void watch_expiry(Arena *a, const ClusterEnv *env, const Ledger *ledger, Problems *problems,
                         ClusterStatus *status)
{
    Expiries certificates = cluster_certificates(a, env, ledger, false);
    each(certificate, certificates) {
        /* One that ran out long ago has been replaced, or was not needed. */
        if (time_now() - certificate->expires >= 90 * DAY)
            continue;
        if (!status->next_expiry || certificate->expires < status->next_expiry)
            status->next_expiry = certificate->expires;
        if (certificate->state == EXPIRY_VALID)
            continue;
        const char *message =
            str_format(a, "The %s %s valid until %s.", certificate->name,
                       certificate->state == EXPIRY_PAST ? "was" : "is", time_format(a, certificate->expires));
        problem_warning(problems, "", certificate->renewal, "%s", message);
        put_keyed(a, status->runbooks, runbook_certificate);
        put_keyed(a, status->conditions,
                  {str_format(a, "certificate.expiring %s", certificate->name), "a certificate is near its end",
                   .text = str_format(a, "%s %s", message, certificate->renewal)});
    }
}

static void watch_snapshots(App *app, Arena *a, const Ledger *ledger, Problems *problems, ClusterStatus *status)
{
    AUTO_ERROR unread = {0};
    Snapshots snapshots = {0};
    snapshots_list(a, app->store, ledger->cluster, &snapshots, &unread);
    time_parse(snapshots.count ? snapshots.items[0].created : NULL, &status->last_snapshot);
    int64_t every = ledger->state.snapshot_every, taken = status->last_snapshot;
    if (every && ledger->state.snapshot_tried > taken + SECOND && time_now() - taken > 2 * every)
        problem_warning(problems, "snapshots.every", "Look at the cluster's last snapshot job, and at the audit trail.",
                        "Scheduled snapshots are overdue.");
}

static void watch_addons(Draft *draft)
{
    each(trouble, draft->world->addons.troubles)
        if (trouble->gone)
            problem_warning(&draft->plan.problems, "addons", trouble->hint, "An add-on is not whole: %s.",
                            trouble->reason);
}

static void watch_health(Arena *a, const Draft *draft, ClusterStatus *status)
{
    if (status->outage)
        push(a, status->conditions, (Condition){"cluster.unhealthy", "it is not healthy", .text = status->outage});
    /* What a job left undone is the job's to tell. */
    if (draft->plan.changes.count && draft->latest_job.state == JOB_SUCCEEDED)
        push(a, status->conditions,
             (Condition){"cluster.drift", "it differs from its definition",
                         .text = str_format(a, "An apply would find %s.", plan_summary(a, &draft->plan))});
}

static bool announce(App *app, Arena *a, const char *cluster, const Condition *condition, Error *error)
{
    return notify(app,
                  (Notice){str_slice(a, condition->key, strcspn(condition->key, " ")), cluster,
                           str_format(a, "%s: %s", cluster, condition->title), condition->text,
                           str_format(a, "/clusters/%s", cluster)},
                  error);
}

/* A slow check must not replace what one that began later has seen. */
static bool is_overtaken(App *app, const char *cluster, int64_t began)
{
    pthread_mutex_lock(&app->lock);
    bool overtaken = json_integer_value(json_object_get(app->checks_stored, cluster)) > began;
    if (!overtaken)
        json_object_set_new(app->checks_stored, cluster, json_integer(began));
    pthread_mutex_unlock(&app->lock);
    return overtaken;
}

static bool store_status(App *app, Arena *a, const Draft *draft, int64_t began, ClusterStatus *status, Error *error)
{
    AUTO_TRANSACTION transaction = transaction_begin(app->store);
    if (is_overtaken(app, draft->cluster, began))
        return true;
    ClusterSummaries stored;
    if (!clusters_list(a, app->store, draft->cluster, &stored, error))
        return false;
    Conditions before = stored.count && stored.items[0].status ? stored.items[0].status->conditions : (Conditions){0};
    /* What a job is in the middle of curing is not over yet, and so is no news if it outlasts the job. */
    each(known, before) {
        bool lasts = str_eq(known->key, "cluster.drift") ||
                     (str_eq(known->key, "cluster.unhealthy") && status->health != HEALTH_HEALTHY);
        if (lasts && job_is_unfinished(&draft->latest_job) && !by_key(status->conditions, known->key))
            push(a, status->conditions, *known);
    }
    each(condition, status->conditions) {
        const Condition *known = by_key(before, condition->key);
        condition->since = known ? known->since : status->checked;
        if (!known && !announce(app, a, draft->cluster, condition, error))
            return false;
    }
    return cluster_set_status(app->store, draft->cluster, status, error) && transaction_commit(&transaction, error);
}

/* The job is read after the look, since one may have begun or gone on during it. */
static bool read_disruption(App *app, Arena *a, Draft *draft, int64_t since, Disruption *disruption, Error *error)
{
    AUTO_TRANSACTION consistent = transaction_begin(app->store);
    const JobSummary *job = latest_job(a, app->store, draft->cluster, error);
    StoredSteps steps = {0};
    if (!job || (job->id && (!job->finished || job->finished + SECOND > since) &&
                 !steps_list(a, app->store, job->id, &steps, error)))
        return false;
    if (job_is_unfinished(job))
        draft->latest_job = *job;
    *disruption = job_disruption(a, job, steps, since);
    return true;
}

static bool check(App *app, Arena *a, PlanRequest request, Draft *draft, Error *error)
{
    const char *name = request.cluster;
    request.for_status = true;
    Disruption excused;
    int64_t began = time_steady(), since = time_now();
    if (!draft_plan(app, a, request, draft, error))
        return false;
    if (!draft->world || app_is_stopping(app))
        return fail(error, ERROR_TRANSIENT, "The cluster %s cannot be checked now.", name);
    if (!read_disruption(app, a, draft, since, &excused, error))
        return false;
    ClusterStatus status = cluster_status(a, &draft->inputs, draft->world, excused);
    /* What a job has yet to do is no problem. */
    if (job_is_unfinished(&draft->latest_job))
        draft->plan.problems.list.count = 0;
    watch_addons(draft);
    watch_expiry(a, &(ClusterEnv){.tools = &app->tools, .site = draft->inputs.site, .spec = draft->inputs.spec},
                 draft->inputs.ledger, &draft->plan.problems, &status);
    watch_snapshots(app, a, draft->inputs.ledger, &draft->plan.problems, &status);
    watch_health(a, draft, &status);
    status.checked = time_now();
    status.drift = draft->plan.changes;
    status.problems = draft->plan.problems.list;
    return store_status(app, a, draft, began, &status, error);
}

bool check_cluster_routinely(App *app, Arena *a, const char *name, Draft *draft, Error *error)
{
    return check(app, a, (PlanRequest){.cluster = name, .routine = true}, draft, error);
}

bool check_cluster(App *app, const char *name, Error *error)
{
    AUTO_ARENA a = arena_new();
    Draft draft;
    return check(app, a, (PlanRequest){.cluster = name}, &draft, error);
}

typedef struct {
    App *app;
    Strings names;
} Round;

static void check_one(void *context, size_t index)
{
    const Round *round = context;
    AUTO_ERROR error = {0};
    AUTO_ARENA a = arena_new();
    const char *name = round->names.items[index];
    Draft draft;
    if (!check_cluster_routinely(round->app, a, name, &draft, &error) && !app_is_stopping(round->app) &&
        error.kind != ERROR_NOT_FOUND)
        log_line("checking %s failed: %s", name, error.message);
}

void check_clusters(App *app)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR error = {0};
    Round round = {app, cluster_names(a, app->store, &error)};
    parallel_for(round.names.count, 4, check_one, &round);
}
