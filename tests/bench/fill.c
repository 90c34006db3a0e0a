/* Fills a store with copies of the cluster homelab and of job 1:
     fill DATA KEY history CLUSTERS JOBS LINES-EACH
     fill DATA KEY log JOB LINES
     fill DATA KEY audit ENTRIES */
#include "slipway/store.h"

#include <inttypes.h>
#include <stdio.h>

static bool add_lines(Store *store, int64_t job, int64_t count, Error *error)
{
    for (int64_t number = 1; number <= count; number++) {
        AUTO_ARENA a = arena_new();
        json_t *line = jpack(
            a, "{ss ss si ss ss}", "at", time_format(a, time_now()), "level", "info", "step", 1, "node", "cp-1",
            "message", str_format(a, "Proxmox: transferred part %" PRId64 " of the disk, and has more to go", number));
        if (!event_add(store, job, "log", line, error))
            return false;
    }
    return true;
}

static bool add_entries(Store *store, int64_t count, Error *error)
{
    for (int64_t number = 1; number <= count; number++) {
        AUTO_ARENA a = arena_new();
        json_t *details = jpack(a, "{ss sI}", "from", "192.0.2.7", "job", (json_int_t)number);
        if (!audit_add(store, &(AuditEntry){"admin", "job.start", "homelab", "ok", details}, error))
            return false;
    }
    return true;
}

static const char *cluster_name(Arena *a, int64_t number)
{
    return number ? str_format(a, "copy-%" PRId64, number) : "homelab";
}

static bool add_clusters(Arena *a, Store *store, int64_t count, Error *error)
{
    Ledger *ledger = ledger_get(a, store, "homelab", error);
    ClusterSummaries stored;
    const char *definition = definition_in_force(a, store, "homelab", error);
    if (!ledger || !definition || !clusters_list(a, store, "homelab", &stored, error))
        return false;
    const ClusterStatus *status = stored.items[0].status;
    for (int64_t number = 1; number < count; number++) {
        const char *name = ledger->cluster = cluster_name(a, number);
        if (!ledger_put(store, ledger, (Claims){0}, error) ||
            !revision_add(store, name, &(Revision){1, "admin", .definition = definition}, error) ||
            !cluster_set_status(store, name, status, error))
            return false;
    }
    return true;
}

static bool add_jobs(Arena *a, Store *store, int64_t clusters, int64_t count, int64_t lines, Error *error)
{
    const JobSummary *first = job_get(a, store, 1, error);
    const JobContent *content = job_content(a, store, 1, error);
    StoredSteps steps;
    PlannedSteps planned = {0};
    if (!first || !content || !steps_list(a, store, 1, &steps, error))
        return false;
    each(step, steps)
        push(a, planned, step->plan);
    for (int64_t number = 0; number < count; number++) {
        JobSummary job = *first;
        job.cluster = cluster_name(a, number % clusters);
        if (!job_add(store, &job, content, planned, error) || !add_lines(store, job.id, lines, error) ||
            !job_set_state(store, job.id, JOB_SUCCEEDED, error) ||
            !audit_add(
                store,
                &(AuditEntry){"admin", "job.start", job.cluster, "ok", jpack(a, "{sI}", "job", (json_int_t)job.id)},
                error))
            return false;
        each(step, steps)
            if (!step_put_progress(store, job.id, step->id, &step->progress, error))
                return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    base_init();
    AUTO_ARENA a = arena_new();
    AUTO_ERROR error = {0};
    int64_t numbers[3] = {1, 0, 0};
    for (int i = 4; i < argc && i < 7; i++)
        str_to_int(argv[i], &numbers[i - 4]);
    Store *store =
        argc > 4 ? store_open(a, &(StoreOptions){.folder = argv[1], .key_path = argv[2], .beside_server = true}, &error)
                 : NULL;
    if (store) {
        AUTO_TRANSACTION transaction = transaction_begin(store);
        bool added = str_eq(argv[3], "log")     ? add_lines(store, numbers[0], numbers[1], &error)
                     : str_eq(argv[3], "audit") ? add_entries(store, numbers[0], &error)
                                                : add_clusters(a, store, numbers[0], &error) &&
                                                      add_jobs(a, store, numbers[0], numbers[1], numbers[2], &error);
        if (added && transaction_commit(&transaction, &error))
            return EXIT_SUCCESS;
    }
    fprintf(stderr, "%s\n", str_or(error.message, "See the head of fill.c for its arguments."));
    return EXIT_FAILURE;
}
