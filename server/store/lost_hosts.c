#include "sql.h"

static const char *setting_for(Arena *a, const char *site)
{
    return str_format(a, "lost-hosts %s", site);
}

bool lost_hosts_get(Arena *a, Store *store, const char *site, LostHosts *lost, Error *error)
{
    const json_t *stored = setting_or_empty(a, store, setting_for(a, site), error);
    *lost = (LostHosts){0};
    return stored && decode(a, &lost_hosts_codec, stored, lost, "The site's lost hosts", error);
}

bool lost_hosts_put(Store *store, const char *site, const LostHosts *lost, Error *error)
{
    AUTO_ARENA a = arena_new();
    return lost->hosts.count || lost->vms.count
               ? setting_put(store, setting_for(a, site), encode(a, &lost_hosts_codec, lost), error)
               : setting_delete(store, setting_for(a, site), error);
}
