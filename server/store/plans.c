#include "sql.h"

#include <inttypes.h>

bool saved_plan_add(Store *store, const json_t *content, int64_t *id, Error *error)
{
    AUTO_TRANSACTION transaction = transaction_begin(store);
    return sql_run(store, error, "DELETE FROM plans WHERE expires < ?1", "i", time_now()) &&
           sql_next_id(store, "plans", id, error) &&
           sql_run(store, error, "INSERT INTO plans VALUES (?1, ?2, 0, seal('plans.content', ?1, ?3))", "iij", *id,
                   (int64_t)(time_now() + DAY), content) &&
           transaction_commit(&transaction, error);
}

json_t *saved_plan_get(Arena *a, Store *store, int64_t id, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT unseal('plans.content', id, content) AS [content:json] FROM plans"
                            " WHERE id = ?1 AND expires >= ?2",
                            "ii", id, time_now());
    return jget(sql_first(rows, error, "Plan %" PRId64 " does not exist, was applied already, or has expired.", id),
                "content");
}

bool saved_plan_await_second(Store *store, int64_t id, const json_t *content, Error *error)
{
    return sql_run(store, error,
                   "UPDATE plans SET waiting = 1, expires = ?2, content = seal('plans.content', id, ?3) WHERE id = ?1",
                   "iij", id, (int64_t)(time_now() + 7 * DAY), content);
}

json_t *saved_plans_waiting(Arena *a, Store *store, Error *error)
{
    return sql_rows(
        a, store, error,
        "SELECT id, expires AS [expires:time], unseal('plans.content', id, content) AS [content:json] FROM plans"
        " WHERE waiting AND expires >= ?1 ORDER BY id",
        "i", time_now());
}

bool saved_plan_delete(Store *store, int64_t id, Error *error)
{
    return sql_run(store, error, "DELETE FROM plans WHERE id = ?1", "i", id);
}

bool appointment_put(Store *store, const char *cluster, const json_t *content, Error *error)
{
    return content ? sql_run(store, error,
                             "INSERT OR REPLACE INTO appointments VALUES (?1, seal('appointments.content', ?1, ?2))",
                             "sj", cluster, content)
                   : sql_run(store, error, "DELETE FROM appointments WHERE cluster = ?1", "s", cluster);
}

json_t *appointments_list(Arena *a, Store *store, Error *error)
{
    return sql_rows(
        a, store, error,
        "SELECT cluster, unseal('appointments.content', cluster, content) AS [content:json] FROM appointments", "");
}
