#include "sql.h"

#include <inttypes.h>

bool job_add(Store *store, const NewJob *job, int64_t *id, Error *error)
{
    AUTO_TRANSACTION transaction = transaction_begin(store);
    if (!sql_next_id(store, "jobs", id, error) ||
        !sql_run(store, error,
                 "INSERT INTO jobs VALUES (?1, ?2, ?3, 'running', ?4, ?5, ?6, NULL,"
                 " seal('jobs.summary', ?1, ?7), seal('jobs.content', ?1, ?8))",
                 "isssiisj", *id, job->cluster, job->kind, job->actor, job->revision, time_now(), job->summary,
                 job->content))
        return false;
    each_json(step, job->steps)
        if (!sql_run(store, error,
                     "INSERT INTO steps (job, position, spec) VALUES (?1, ?2, seal('steps.spec', ?1 || '/' || ?2, ?3))",
                     "iij", *id, (int64_t)step_index, step))
            return false;
    return transaction_commit(&transaction, error);
}

json_t *jobs_list(Arena *a, Store *store, JobFilter filter, Error *error)
{
    /* Conditions are added only when used, so that SQLite picks an index. */
    const char *sql = str_format(
        a,
        "SELECT id, cluster, kind, state, actor, revision, created AS [created:time], finished AS [finished:time],"
        " unseal('jobs.summary', id, summary) AS summary FROM jobs WHERE id < ?3%s%s%s%s%s"
        " AND coalesce(kind = ?5, 1) AND coalesce(state = ?6, 1) AND coalesce(actor = ?7, 1) ORDER BY id DESC LIMIT ?4",
        filter.id ? " AND id = ?1" : "", filter.cluster ? " AND cluster = ?2" : "",
        filter.unfinished ? " AND finished IS NULL" : "",
        filter.clusters ? " AND cluster IN (SELECT key FROM json_each(?8))" : "",
        filter.text ? " AND instr(lower(cluster || ' ' || kind || ' ' || state || ' ' || actor || ' ' || "
                      "unseal('jobs.summary', id, summary)), lower(?9))"
                    : "");
    return sql_rows(a, store, error, sql, "isiisssjs", filter.id, filter.cluster,
                    filter.before ? filter.before : INT64_MAX, filter.limit ? filter.limit : INT64_MAX, filter.kind,
                    filter.state, filter.actor, filter.clusters, filter.text);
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

json_t *job_get(Arena *a, Store *store, int64_t id, Error *error)
{
    return sql_first(jobs_list(a, store, (JobFilter){.id = id ? id : -1}, error), error, "There is no job %" PRId64 ".",
                     id);
}

json_t *job_content(Arena *a, Store *store, int64_t id, Error *error)
{
    json_t *rows =
        sql_rows(a, store, error,
                 "SELECT unseal('jobs.content', id, content) AS [content:json] FROM jobs WHERE id = ?1", "i", id);
    return jget(sql_first(rows, error, "There is no job %" PRId64 ".", id), "content");
}

bool job_set_state(Store *store, int64_t id, const char *state, bool finished, Error *error)
{
    AUTO_ARENA a = arena_new();
    json_t *rows =
        sql_rows(a, store, error,
                 "UPDATE jobs SET state = ?2, finished = nullif(?3, 0) WHERE id = ?1 AND finished IS NULL RETURNING id",
                 "isi", id, state, finished ? time_now() : 0);
    return rows && (json_array_size(rows) || fail(error, ERROR_CONFLICT, "Job %" PRId64 " has already ended.", id));
}

json_t *steps_list(Arena *a, Store *store, int64_t job, Error *error)
{
    return sql_rows(a, store, error,
                    "SELECT unseal('steps.spec', job || '/' || position, spec) AS [spec:json],"
                    " unseal('steps.progress', job || '/' || position, progress) AS [progress:json],"
                    " unseal('steps.journal', job || '/' || position, journal) AS [journal:json]"
                    " FROM steps WHERE job = ?1 ORDER BY position",
                    "i", job);
}

bool step_put_progress(Store *store, int64_t job, int64_t position, const json_t *progress, Error *error)
{
    return sql_run(
        store, error,
        "UPDATE steps SET progress = seal('steps.progress', ?1 || '/' || ?2, ?3) WHERE job = ?1 AND position = ?2",
        "iij", job, position, progress);
}

bool step_put_journal(Store *store, int64_t job, int64_t position, const json_t *journal, Error *error)
{
    return sql_run(
        store, error,
        "UPDATE steps SET journal = seal('steps.journal', ?1 || '/' || ?2, ?3) WHERE job = ?1 AND position = ?2", "iij",
        job, position, journal);
}
