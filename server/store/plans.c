#include "sql.h"

#include <inttypes.h>

bool saved_plan_add(Store *store, SavedPlan *plan, Error *error)
{
    AUTO_ARENA a = arena_new();
    AUTO_TRANSACTION transaction = transaction_begin(store);
    /* One from Git has to outlast a review. */
    int64_t lifetime = plan->request.rationale.commit ? 7 * DAY : DAY;
    return sql_run(store, error, "DELETE FROM plans WHERE expires < ?1", "i", time_now()) &&
           sql_next_id(store, "plans", &plan->shown.id, error) &&
           sql_run(store, error, "INSERT INTO plans VALUES (?1, ?2, 0, seal('plans.content', ?1, ?3))", "iij",
                   plan->shown.id, time_now() + lifetime, encode(a, &saved_plan_codec, plan)) &&
           transaction_commit(&transaction, error);
}

static bool read_plan(Arena *a, const json_t *row, SavedPlan *plan, Error *error)
{
    if (!row || !decode(a, &saved_plan_codec, jget(row, "content"), plan, "The saved plan", error))
        return false;
    plan->shown.id = jint(row, "id");
    return true;
}

SavedPlan *saved_plan_get(Arena *a, Store *store, int64_t id, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT id, unseal('plans.content', id, content) AS [content:json] FROM plans"
                            " WHERE id = ?1 AND expires >= ?2",
                            "ii", id, time_now());
    const json_t *row =
        sql_first(rows, error, "Plan %" PRId64 " does not exist, was applied already, or has expired.", id);
    SavedPlan *plan = NEW(a, SavedPlan);
    return read_plan(a, row, plan, error) ? plan : NULL;
}

bool saved_plan_find(Store *store, const char *author, const char *definition, int64_t *id, Error *error)
{
    AUTO_ARENA a = arena_new();
    json_t *rows =
        sql_rows(a, store, error,
                 "SELECT id FROM (SELECT id, CAST(unseal('plans.content', id, content) AS TEXT) AS plan FROM plans"
                 " WHERE expires >= ?1) WHERE plan ->> '$.request.author' = ?2 AND plan ->> '$.view.definition' = ?3"
                 " AND plan ->> '$.view.operation' = 'apply' AND plan ->> '$.request.nodes' IS NULL"
                 " AND plan ->> '$.request.deleteForeignVolumes' IS NULL AND plan ->> '$.request.offered' IS NULL"
                 " ORDER BY id DESC LIMIT 1",
                 "iss", time_now(), author, definition);
    *id = jint(sql_first(rows, error, "%s has no plan of exactly this definition.", author), "id");
    return *id;
}

bool saved_plan_await_second(Store *store, const SavedPlan *plan, Error *error)
{
    AUTO_ARENA a = arena_new();
    return sql_run(store, error,
                   "UPDATE plans SET waiting = 1, expires = ?2, content = seal('plans.content', id, ?3) WHERE id = ?1",
                   "iij", plan->shown.id, (int64_t)(time_now() + 7 * DAY), encode(a, &saved_plan_codec, plan));
}

bool saved_plans_waiting(Arena *a, Store *store, SavedPlans *plans, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT id, unseal('plans.content', id, content) AS [content:json] FROM plans"
                            " WHERE waiting AND expires >= ?1 ORDER BY id",
                            "i", time_now());
    *plans = (SavedPlans){0};
    each_json(row, rows) {
        SavedPlan plan = {0};
        if (!read_plan(a, row, &plan, error))
            return false;
        push(a, *plans, plan);
    }
    return rows;
}

bool saved_plan_delete(Store *store, int64_t id, Error *error)
{
    return sql_run(store, error, "DELETE FROM plans WHERE id = ?1", "i", id);
}
