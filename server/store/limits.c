/* What admins allow each cluster. It is kept by name, as roles are, so it holds before the cluster exists. */
#include "sql.h"

static const char *setting_for(Arena *a, const char *cluster)
{
    return str_format(a, "limits %s", cluster);
}

bool limits_get(Arena *a, Store *store, const char *cluster, ClusterLimits *limits, Error *error)
{
    const json_t *stored = setting_or_empty(a, store, setting_for(a, cluster), error);
    *limits = (ClusterLimits){0};
    return stored && decode(a, &cluster_limits_codec, stored, limits, "The cluster's limits", error);
}

bool limits_put(Store *store, const char *cluster, const ClusterLimits *limits, Error *error)
{
    AUTO_ARENA a = arena_new();
    const json_t *stored = encode(a, &cluster_limits_codec, limits);
    return json_object_size(stored) ? setting_put(store, setting_for(a, cluster), stored, error)
                                    : setting_delete(store, setting_for(a, cluster), error);
}
