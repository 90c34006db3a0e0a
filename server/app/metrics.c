/* For Prometheus, from each cluster's last check. Every label's value is a name or one of Slipway's own words. */
#include "internal.h"

#include <inttypes.h>

static void describe(Buffer *page, const char *name, const char *help)
{
    buffer_printf(page, "# HELP slipway_%s %s\n# TYPE slipway_%s gauge\n", name, help, name);
}

static void add_times(Buffer *page, json_t *clusters, const char *name, const char *path, const char *help)
{
    int64_t time;
    describe(page, name, help);
    each_json(cluster, clusters)
        if (time_parse(jstr(cluster, path), &time))
            buffer_printf(page, "slipway_%s{cluster=\"%s\"} %" PRId64 "\n", name, jstr(cluster, "name"),
                          (int64_t)(time / SECOND));
}

static void add_clusters(Buffer *page, json_t *clusters)
{
    Strings healths = str_split(page->arena, "healthy degraded down stopped incomplete unknown", " ");
    describe(page, "cluster_health", "1 for the health that the cluster is in.");
    each_json(cluster, clusters)
        each(health, healths)
            buffer_printf(page, "slipway_cluster_health{cluster=\"%s\",health=\"%s\"} %d\n", jstr(cluster, "name"),
                          *health, str_eq(*health, jstr(cluster, "health")));
    describe(page, "cluster_drift_changes", "Changes that an apply would make.");
    each_json(cluster, clusters)
        buffer_printf(page, "slipway_cluster_drift_changes{cluster=\"%s\"} %zu\n", jstr(cluster, "name"),
                      jcount(cluster, "drift"));
    describe(page, "cluster_last_job_failed", "1 when the cluster's last job failed.");
    each_json(cluster, clusters)
        buffer_printf(page, "slipway_cluster_last_job_failed{cluster=\"%s\"} %d\n", jstr(cluster, "name"),
                      str_eq(jstr(cluster, "job.state"), "failed"));
    describe(page, "node_ready", "1 when the node is ready.");
    each_json(cluster, clusters)
        each_json(node, jget(cluster, "nodes"))
            buffer_printf(page, "slipway_node_ready{cluster=\"%s\",node=\"%s\"} %d\n", jstr(cluster, "name"),
                          jstr(node, "name"), str_eq(jstr(node, "state"), "ready"));
    add_times(page, clusters, "cluster_checked_timestamp_seconds", "checked", "When the cluster was last checked.");
    add_times(page, clusters, "cluster_snapshot_timestamp_seconds", "lastSnapshot",
              "When its newest etcd snapshot was taken.");
    add_times(page, clusters, "cluster_certificate_expiry_timestamp_seconds", "nextExpiry",
              "When the next certificate expires that does not renew itself.");
}

json_t *show_metrics(Call *call)
{
    Buffer page = {.arena = call->arena};
    json_t *clusters = list_clusters(call), *approvals = list_approvals(call);
    int64_t time;
    if (!clusters || !approvals)
        return NULL;
    describe(&page, "build_info", "Slipway's version.");
    buffer_printf(&page, "slipway_build_info{version=\"" SLIPWAY_VERSION "\"} 1\n");
    add_clusters(&page, clusters);
    describe(&page, "approvals_waiting", "Plans that wait for a second person.");
    buffer_printf(&page, "slipway_approvals_waiting %zu\n", json_array_size(approvals));
    if (call_may(call, ROLE_VIEWER, NULL)) {
        describe(&page, "jobs", "Jobs in the history.");
        each_json(row, jobs_count(call->arena, call->app->store, &call->error))
            buffer_printf(&page, "slipway_jobs{state=\"%s\"} %" PRId64 "\n", jstr(row, "state"), jint(row, "count"));
        describe(&page, "backup_timestamp_seconds", "When the newest backup was made; 0 for never.");
        buffer_printf(
            &page, "slipway_backup_timestamp_seconds %" PRId64 "\n",
            time_parse(jstr(json_array_get(list_backups(call), 0), "created"), &time) ? (int64_t)(time / SECOND) : 0);
    }
    call->download = source_of(call->arena, bytes_of(page.data));
    call->media_type = "text/plain; version=0.0.4; charset=utf-8";
    return json_null();
}
