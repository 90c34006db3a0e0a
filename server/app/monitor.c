/* Looks at clusters, on request and on a schedule. It changes nothing but their stored status. */
#include "internal.h"

static void warn_of_expiry(Arena *a, const Work *work, const Ledger *ledger, Problems *problems)
{
    each_json(certificate, cluster_certificates(a, work, ledger, false)) {
        int64_t expires;
        /* One that ran out long ago has been replaced, or was not needed. */
        if (!str_eq(jstr(certificate, "state"), "valid") && time_parse(jstr(certificate, "expires"), &expires) &&
            time_now() - expires < 90 * DAY)
            problem_warning(problems, "", jstr(certificate, "renewal"), "The %s %s valid until %s.",
                            jstr(certificate, "name"), expires < time_now() ? "was" : "is",
                            jstr(certificate, "expires"));
    }
}

static void warn_of_snapshots(const Ledger *ledger, const json_t *newest, Problems *problems)
{
    int64_t every, taken = 0;
    time_parse(jstr(newest, "created"), &taken);
    if (duration_parse(jstr(ledger->state, "snapshotEvery"), &every) &&
        jint(ledger->state, "snapshotTried") > taken + SECOND && time_now() - taken > 2 * every)
        problem_warning(problems, "snapshots.every", "Look at the cluster's last snapshot job, and at the audit trail.",
                        "Scheduled snapshots are overdue.");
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
    const json_t *newest = json_array_get(snapshots_list(a, app->store, name, error), 0);
    warn_of_expiry(a, &(Work){.tools = &app->tools, .site = draft.inputs.site, .spec = draft.inputs.spec},
                   draft.inputs.ledger, &draft.plan.problems);
    warn_of_snapshots(draft.inputs.ledger, newest, &draft.plan.problems);
    jset(status, "lastSnapshot", newest ? jget(newest, "created") : json_null());
    jset_str(status, "checked", time_format(a, time_now()));
    jset(status, "drift", plan_changes_to_json(a, &draft.plan));
    jset(status, "problems", problems_to_json(a, &draft.plan.problems));
    return cluster_set_status(app->store, name, status, error);
}

void *monitor_clusters(void *argument)
{
    App *app = argument;
    while (app->options.check_interval && app_wait(app, app->options.check_interval, false)) {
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
