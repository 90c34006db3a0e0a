#include "sql.h"

#include <inttypes.h>

bool job_add(Store *store, JobSummary *job, const JobContent *content, PlannedSteps steps, Error *error)
{
    AUTO_ARENA a = arena_new();
    AUTO_TRANSACTION transaction = transaction_begin(store);
    if (!sql_next_id(store, "jobs", &job->id, error) ||
        !sql_run(store, error,
                 "INSERT INTO jobs VALUES (?1, ?2, ?3, 'running', ?4, ?5, ?6, NULL,"
                 " seal('jobs.summary', ?1, ?7), seal('jobs.content', ?1, ?8), ?9)",
                 "isssiisjs", job->id, job->cluster, traits_of(job->operation)->name, job->actor, job->revision,
                 time_now(), job->summary, encode(a, &job_content_codec, content), job->author))
        return false;
    each(cluster, content->clusters)
        if (!sql_run(store, error, "INSERT INTO job_clusters VALUES (?1, ?2)", "si", *cluster, job->id))
            return false;
    each(step, steps)
        if (!sql_run(store, error,
                     "INSERT INTO steps (job, position, spec) VALUES (?1, ?2, seal('steps.spec', ?1 || '/' || ?2, ?3))",
                     "iij", job->id, (int64_t)(step - steps.items), encode(a, &planned_step_codec, step)))
            return false;
    return transaction_commit(&transaction, error);
}

#define IS_FORMER "id <= coalesce((SELECT last_job FROM ended_clusters WHERE name = cluster), 0)"

bool jobs_list(Arena *a, Store *store, JobFilter filter, JobSummaries *jobs, Error *error)
{
    /* Conditions are added only when used, so that SQLite picks an index. */
    const char *sql = str_format(
        a,
        "SELECT id, cluster, kind, state, actor, coalesce(author, actor) AS author, revision, created AS "
        "[created:time],"
        " finished AS [finished:time], " IS_FORMER " AS [former:bool], unseal('jobs.summary', id, summary) AS summary"
        " FROM jobs WHERE id < ?3%s%s%s%s%s AND coalesce(kind = lower(?5), 1) AND coalesce(state = lower(?6), 1)"
        " AND (?7 IS NULL OR lower(?7) IN (actor, author)) ORDER BY id DESC LIMIT ?4",
        filter.id ? " AND id = ?1" : "", filter.cluster ? " AND cluster = lower(?2)" : "",
        filter.unfinished ? " AND finished IS NULL" : "",
        filter.clusters ? " AND cluster IN (SELECT value FROM json_each(?8))" : "",
        filter.without_former ? " AND NOT " IS_FORMER : "");
    json_t *rows =
        sql_rows(a, store, error, sql, "isiisssj", filter.id, filter.cluster, filter.before ? filter.before : INT64_MAX,
                 filter.limit ? filter.limit : INT64_MAX, filter.kind, filter.state, filter.actor,
                 filter.clusters ? jarray_of(a, *filter.clusters) : NULL);
    *jobs = (JobSummaries){0};
    return rows && decode(a, LIST_OF(&job_summary_codec), rows, jobs, "The list of jobs", error);
}

bool job_expire_one(Store *store, int64_t before, Error *error)
{
    AUTO_ARENA a = arena_new();
    return json_array_size(sql_rows(a, store, error,
                                    "DELETE FROM jobs WHERE id = (SELECT id FROM jobs AS old WHERE finished < ?1 AND"
                                    " (id < (SELECT max(id) FROM jobs WHERE cluster = old.cluster) OR cluster NOT IN "
                                    "(SELECT name FROM clusters)) LIMIT 1)"
                                    " RETURNING id",
                                    "i", before));
}

json_t *jobs_count(Arena *a, Store *store, Error *error)
{
    return sql_rows(a, store, error, "SELECT state, count(*) AS count FROM jobs GROUP BY state", "");
}

const JobSummary *job_get(Arena *a, Store *store, int64_t id, Error *error)
{
    JobSummaries jobs;
    if (!jobs_list(a, store, (JobFilter){.id = id ? id : -1}, &jobs, error))
        return NULL;
    if (!jobs.count)
        error_set(error, ERROR_NOT_FOUND, "There is no job %" PRId64 ".", id);
    return jobs.items;
}

const JobSummary *latest_job(Arena *a, Store *store, const char *cluster, Error *error)
{
    JobSummaries jobs;
    if (!jobs_list(a, store, (JobFilter){.cluster = cluster, .without_former = true, .limit = 1}, &jobs, error))
        return NULL;
    const JobSummary *own = jobs.count ? jobs.items : NEW(a, JobSummary);
    const json_t *rows =
        sql_rows(a, store, error, "SELECT max(job) AS job FROM job_clusters WHERE cluster = ?1", "s", cluster);
    int64_t shared = jint(json_array_get(rows, 0), "job");
    return !rows ? NULL : shared > own->id ? job_get(a, store, shared, error) : own;
}

const JobContent *job_content(Arena *a, Store *store, int64_t id, Error *error)
{
    json_t *rows =
        sql_rows(a, store, error,
                 "SELECT unseal('jobs.content', id, content) AS [content:json] FROM jobs WHERE id = ?1", "i", id);
    const json_t *row = sql_first(rows, error, "There is no job %" PRId64 ".", id);
    JobContent *content = NEW(a, JobContent);
    return row && decode(a, &job_content_codec, jget(row, "content"), content, "The job", error) ? content : NULL;
}

bool job_set_state(Store *store, int64_t id, JobState state, Error *error)
{
    AUTO_ARENA a = arena_new();
    json_t *rows =
        sql_rows(a, store, error,
                 "UPDATE jobs SET state = ?2, finished = nullif(?3, 0) WHERE id = ?1 AND finished IS NULL RETURNING id",
                 "isi", id, job_state_name(state), job_state_is_final(state) ? time_now() : 0);
    return rows && (json_array_size(rows) || fail(error, ERROR_CONFLICT, "Job %" PRId64 " has already ended.", id));
}
