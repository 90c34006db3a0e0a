#include "sql.h"

static const char *setting_for(Arena *a, const char *site)
{
    return str_format(a, "drained-hosts %s", site);
}

bool drained_hosts_get(Arena *a, Store *store, const char *site, Strings *hosts, Error *error)
{
    const json_t *stored = setting_or_empty(a, store, setting_for(a, site), error);
    *hosts = jstrings(a, jget(stored, "hosts"));
    return stored;
}

bool drained_hosts_put(Store *store, const char *site, Strings hosts, Error *error)
{
    AUTO_ARENA a = arena_new();
    return hosts.count ? setting_put(store, setting_for(a, site), jpack(a, "{sO}", "hosts", jarray_of(a, hosts)), error)
                       : setting_delete(store, setting_for(a, site), error);
}
