/* Which appliance this is, and whether it has come from a backup that no admin has looked at yet. */
#include "sql.h"

static const char restoration_setting[] = "restoration", addresses_setting[] = "appliance.addresses";

/* clang-format off */
static const Codec restoration_codec = STRUCT_CODEC(Restoration,
    MEMBER(Restoration, restored, "restored"),
    MEMBER(Restoration, made, "made"));
/* clang-format on */

const char *appliance_id(Arena *a, const Store *store)
{
    return str_slice(a, store_keyed_hash(a, store, "appliance", "id"), 16);
}

bool appliance_addresses(Arena *a, Store *store, Strings *urls, Error *error)
{
    const json_t *stored = setting_or_empty(a, store, addresses_setting, error);
    *urls = jstrings(a, jget(stored, "urls"));
    return stored;
}

bool appliance_set_addresses(Store *store, Strings urls, Error *error)
{
    AUTO_ARENA a = arena_new();
    const json_t *wanted = jpack(a, "{sO}", "urls", jarray_of(a, urls));
    return json_equal(setting_or_empty(a, store, addresses_setting, error), wanted) ||
           setting_put(store, addresses_setting, wanted, error);
}

/* A backup's own audit entry is the last that it holds. */
bool restoration_begin(Store *staged, Error *error)
{
    AUTO_ARENA a = arena_new();
    const json_t *newest = sql_rows(a, staged, error, "SELECT at FROM audit ORDER BY id DESC LIMIT 1", "");
    Restoration restoration = {time_now(), jint(json_array_get(newest, 0), "at")};
    return newest && setting_put(staged, restoration_setting, encode(a, &restoration_codec, &restoration), error);
}

bool restoration_get(Store *store, Restoration *restoration, Error *error)
{
    AUTO_ARENA a = arena_new();
    const json_t *stored = setting_or_empty(a, store, restoration_setting, error);
    *restoration = (Restoration){0};
    return stored && decode(a, &restoration_codec, stored, restoration, "The record of the restore", error);
}

bool restoration_end(Store *store, Error *error)
{
    return setting_delete(store, restoration_setting, error);
}
