/* Looks at clusters, on request and on a schedule. It changes nothing but their stored status. */
#include "internal.h"

/* Slipway mints its own credentials as it needs them. Those that people downloaded do run out. */
static void warn_of_expiry(Arena *a, const Ledger *ledger, Problems *problems)
{
    const char *kind;
    json_t *expires;
    json_object_foreach(jget(ledger->state, "issued"), kind, expires)
        if (llabs(jint(expires, "") - time_now()) < 30 * DAY)
            problem_warning(problems, "", "Download a new one.", "The %s that was last downloaded is valid until %s.",
                            kind, time_format(a, jint(expires, "")));
}

bool check_cluster(App *app, const char *name, Error *error)
{
    AUTO_ARENA a = arena_new();
    Draft draft;
    if (!draft_plan(app, a, jpack(a, "{ss}", "cluster", name), &draft, error))
        return false;
    if (!draft.world || app_is_stopping(app))
        return fail(error, ERROR_TRANSIENT, "The cluster %s cannot be checked now.", name);
    json_t *status = cluster_status(a, &draft.inputs, draft.world);
    warn_of_expiry(a, draft.inputs.ledger, &draft.plan.problems);
    jset_str(status, "checked", time_format(a, time_now()));
    jset(status, "drift", plan_changes_to_json(a, &draft.plan));
    jset(status, "problems", problems_to_json(a, &draft.plan.problems));
    return cluster_set_status(app->store, name, status, error);
}

static bool await_next_round(App *app, int64_t pause)
{
    int64_t end = time_steady() + pause;
    struct timespec until = {end / SECOND, end % SECOND * 1000000};
    pthread_mutex_lock(&app->lock);
    while (!app->tools.stop && time_steady() < end)
        pthread_cond_clockwait(&app->interrupted, &app->lock, CLOCK_MONOTONIC, &until);
    pthread_mutex_unlock(&app->lock);
    return !app->tools.stop;
}

void *monitor_clusters(void *argument)
{
    App *app = argument;
    while (app->options.check_interval && await_next_round(app, app->options.check_interval)) {
        AUTO_ARENA a = arena_new();
        AUTO_ERROR error = {0};
        each_json(cluster, clusters_list(a, app->store, NULL, &error)) {
            const char *name = jstr(cluster, "name");
            if (!job_is_unfinished(latest_job(a, app->store, name, &error)) && !check_cluster(app, name, &error) &&
                !app_is_stopping(app))
                log_line("checking %s failed: %s", name, error.message);
        }
    }
    return NULL;
}
