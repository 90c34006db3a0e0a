#include "sql.h"

json_t *setting_get(Arena *a, Store *store, const char *name, Error *error)
{
    json_t *rows = sql_rows(
        a, store, error, "SELECT unseal('settings.value', name, value) AS [value:json] FROM settings WHERE name = ?1",
        "s", name);
    return jget(sql_first(rows, error, "There is no setting %s.", name), "value");
}

bool setting_put(Store *store, const char *name, const json_t *value, Error *error)
{
    return sql_run(store, error, "REPLACE INTO settings VALUES (?1, seal('settings.value', ?1, ?2))", "sj", name,
                   value);
}

bool setting_delete(Store *store, const char *name, Error *error)
{
    return sql_run(store, error, "DELETE FROM settings WHERE name = ?1", "s", name);
}

json_t *setting_or_empty(Arena *a, Store *store, const char *name, Error *error)
{
    AUTO_ERROR missing = {0};
    json_t *value = setting_get(a, store, name, &missing);
    if (!value && missing.kind != ERROR_NOT_FOUND)
        error_set(error, missing.kind, "%s", missing.message);
    return missing.kind == ERROR_NOT_FOUND ? jpack(a, "{}") : value;
}
