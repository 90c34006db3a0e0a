/* For Prometheus, from each cluster's last check. Every label's value is a name or one of Slipway's own words. */
#include "internal.h"

#include <inttypes.h>

static void describe(Buffer *page, const char *name, const char *help)
{
    buffer_printf(page, "# HELP slipway_%s %s\n# TYPE slipway_%s gauge\n", name, help, name);
}

static void add_times(Buffer *page, ClusterViews views, const char *name, size_t offset, const char *help)
{
    describe(page, name, help);
    each(view, views) {
        int64_t time = *(const int64_t *)((const char *)&view->status + offset);
        if (time)
            buffer_printf(page, "slipway_%s{cluster=\"%s\"} %" PRId64 "\n", name, view->cluster.name,
                          (int64_t)(time / SECOND));
    }
}

static void add_clusters(Buffer *page, ClusterViews views)
{
    describe(page, "cluster_health", "1 for the health that the cluster is in.");
    each(view, views)
        for (Health health = 0; health < HEALTH_COUNT; health++)
            buffer_printf(page, "slipway_cluster_health{cluster=\"%s\",health=\"%s\"} %d\n", view->cluster.name,
                          health_name(health), health == view->status.health);
    describe(page, "cluster_drift_changes", "Changes that an apply would make.");
    each(view, views)
        buffer_printf(page, "slipway_cluster_drift_changes{cluster=\"%s\"} %zu\n", view->cluster.name,
                      view->status.drift.count);
    describe(page, "cluster_last_job_failed", "1 when the cluster's last job failed.");
    each(view, views)
        buffer_printf(page, "slipway_cluster_last_job_failed{cluster=\"%s\"} %d\n", view->cluster.name,
                      view->job.state == JOB_FAILED);
    describe(page, "node_ready", "1 when the node is ready.");
    each(view, views)
        each(node, view->status.nodes)
            buffer_printf(page, "slipway_node_ready{cluster=\"%s\",node=\"%s\"} %d\n", view->cluster.name, node->name,
                          node->state == NODE_STATE_READY);
    add_times(page, views, "cluster_checked_timestamp_seconds", offsetof(ClusterStatus, checked),
              "When the cluster was last checked.");
    add_times(page, views, "cluster_snapshot_timestamp_seconds", offsetof(ClusterStatus, last_snapshot),
              "When its newest etcd snapshot was taken.");
    add_times(page, views, "cluster_certificate_expiry_timestamp_seconds", offsetof(ClusterStatus, next_expiry),
              "When the next certificate expires that does not renew itself.");
}

json_t *show_metrics(Call *call)
{
    Buffer page = {.arena = call->arena};
    ClusterViews views;
    json_t *approvals = list_approvals(call);
    int64_t time;
    if (!approvals || !visible_clusters(call, NULL, &views))
        return NULL;
    describe(&page, "build_info", "Slipway's version.");
    buffer_printf(&page, "slipway_build_info{version=\"" SLIPWAY_VERSION "\"} 1\n");
    add_clusters(&page, views);
    describe(&page, "approvals_waiting", "Plans that wait for a second person.");
    buffer_printf(&page, "slipway_approvals_waiting %zu\n", json_array_size(approvals));
    if (call_may(call, ROLE_VIEWER, NULL)) {
        describe(&page, "jobs", "Jobs in the history.");
        each_json(row, jobs_count(call->arena, call->app->store, &call->error))
            buffer_printf(&page, "slipway_jobs{state=\"%s\"} %" PRId64 "\n", jstr(row, "state"), jint(row, "count"));
        const json_t *newest = json_array_get(list_backups(call), 0);
        describe(&page, "backup_timestamp_seconds", "When the newest backup was made; 0 for never.");
        buffer_printf(&page, "slipway_backup_timestamp_seconds %" PRId64 "\n",
                      time_parse(jstr(newest, "created"), &time) ? (int64_t)(time / SECOND) : 0);
        describe(&page, "backup_copy_failed", "1 when the newest backup did not reach S3.");
        buffer_printf(&page, "slipway_backup_copy_failed %d\n", str_eq(jstr(newest, "copy"), "failed"));
    }
    call->download = source_of(call->arena, bytes_of(page.data));
    call->media_type = "text/plain; version=0.0.4; charset=utf-8";
    return json_null();
}
