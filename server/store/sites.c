#include "sql.h"

Site *site_get(Arena *a, Store *store, const char *name, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT unseal('sites.settings', name, settings) AS [settings:json],"
                            " unseal('sites.token', name, token) AS [token:json] FROM sites WHERE name = ?1",
                            "s", name);
    json_t *row = sql_first(rows, error, "There is no site named %s.", name);
    if (!row)
        return NULL;
    Site *site = site_from_json(a, jget(row, "settings"));
    site->token_secret = secret_new(a, jstr(row, "token.own"));
    jmerge(site->addon_tokens, jget(row, "token.addons"));
    return site;
}

json_t *sites_list(Arena *a, Store *store, Error *error)
{
    json_t *rows = sql_rows(a, store, error,
                            "SELECT unseal('sites.settings', name, settings) AS [settings:json],"
                            " (SELECT json_group_array(name) FROM clusters WHERE site = sites.name) AS [clusters:json]"
                            " FROM sites ORDER BY name",
                            "");
    json_t *sites = rows ? jpack(a, "[]") : NULL;
    each_json(row, rows) {
        jset(row, "settings.clusters", jget(row, "clusters"));
        json_array_append(sites, jget(row, "settings"));
    }
    return sites;
}

bool site_put(Store *store, const Site *site, Error *error)
{
    AUTO_ARENA a = arena_new();
    return sql_run(store, error,
                   "INSERT INTO sites VALUES (?1, seal('sites.settings', ?1, ?2), seal('sites.token', ?1, ?3))"
                   " ON CONFLICT DO UPDATE SET settings = excluded.settings, token = excluded.token",
                   "sjj", site->name, site_to_json(a, site),
                   jpack(a, "{ss sO}", "own", secret_reveal(site->token_secret), "addons", site->addon_tokens));
}

bool site_delete(Store *store, const char *name, Error *error)
{
    AUTO_ARENA a = arena_new();
    json_t *rows = sql_rows(a, store, error, "DELETE FROM sites WHERE name = ?1 RETURNING name", "s", name);
    if (!rows && error->kind == ERROR_CONFLICT) {
        error_set(error, ERROR_CONFLICT, "The site %s still has clusters.", name);
        return fail_hint(error, "Destroy or forget them first.");
    }
    return sql_first(rows, error, "There is no site named %s.", name) &&
           lost_hosts_put(store, name, &(LostHosts){0}, error) && drained_hosts_put(store, name, (Strings){0}, error);
}
