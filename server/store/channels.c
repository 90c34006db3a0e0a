/* Channels and their last deliveries, each kept as one setting. */
#include "sql.h"

static const Codec channels_codec = MAP_CODEC(&channel_codec), deliveries_codec = MAP_CODEC(&delivery_codec);

bool channels_list(Arena *a, Store *store, Channels *channels, Error *error)
{
    const json_t *stored = setting_or_empty(a, store, "channels", error);
    *channels = (Channels){0};
    return stored && decode(a, &channels_codec, stored, channels, "The list of channels", error);
}

bool channels_put(Store *store, Channels channels, Error *error)
{
    AUTO_ARENA a = arena_new();
    return setting_put(store, "channels", encode(a, &channels_codec, &channels), error);
}

bool deliveries_list(Arena *a, Store *store, Deliveries *deliveries, Error *error)
{
    const json_t *stored = setting_or_empty(a, store, "deliveries", error);
    *deliveries = (Deliveries){0};
    return stored && decode(a, &deliveries_codec, stored, deliveries, "The list of deliveries", error);
}

bool deliveries_put(Store *store, Deliveries deliveries, Error *error)
{
    AUTO_ARENA a = arena_new();
    return setting_put(store, "deliveries", encode(a, &deliveries_codec, &deliveries), error);
}
