#include "sql.h"

bool autopilot_get(Arena *a, Store *store, const char *cluster, AutopilotSwitch *lever, Logbook *logbook, Error *error)
{
    const json_t
        *rows = sql_rows(
            a, store, error,
            "SELECT unseal('autopilots.switch', cluster, switch) AS [switch:json],"
            " unseal('autopilots.logbook', cluster, logbook) AS [logbook:json] FROM autopilots WHERE cluster = ?1",
            "s", cluster),
        *stored_switch = jget(json_array_get(rows, 0), "switch"),
        *stored_logbook = jget(json_array_get(rows, 0), "logbook");
    *lever = (AutopilotSwitch){0};
    *logbook = (Logbook){0};
    return rows &&
           (!json_is_object(stored_switch) ||
            decode(a, &autopilot_switch_codec, stored_switch, lever, "The autopilot's switch", error)) &&
           (!json_is_object(stored_logbook) ||
            decode(a, &logbook_codec, stored_logbook, logbook, "The autopilot's logbook", error));
}

bool autopilot_put_switch(Store *store, const char *cluster, const AutopilotSwitch *lever, Error *error)
{
    AUTO_ARENA a = arena_new();
    return sql_run(store, error,
                   "INSERT INTO autopilots (cluster, switch) VALUES (?1, seal('autopilots.switch', ?1, ?2))"
                   " ON CONFLICT DO UPDATE SET switch = excluded.switch",
                   "sj", cluster, encode(a, &autopilot_switch_codec, lever));
}

bool autopilot_put_logbook(Store *store, const char *cluster, const Logbook *logbook, Error *error)
{
    AUTO_ARENA a = arena_new();
    return sql_run(store, error,
                   "INSERT INTO autopilots (cluster, logbook) VALUES (?1, seal('autopilots.logbook', ?1, ?2))"
                   " ON CONFLICT DO UPDATE SET logbook = excluded.logbook",
                   "sj", cluster, encode(a, &logbook_codec, logbook));
}
