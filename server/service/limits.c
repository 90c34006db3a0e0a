/* What an admin allows a cluster to use. The planner holds each plan to it. */
#include "internal.h"

json_t *show_limits(Call *call)
{
    ClusterLimits limits;
    return limits_get(call->arena, call->app->store, call->name, &limits, &call->error)
               ? encode(call->arena, &cluster_limits_codec, &limits)
               : NULL;
}

static json_t *store_limits(Call *call, const ClusterLimits *limits)
{
    if (!str_matches(call->name, rule_name.pattern)) {
        error_set(&call->error, ERROR_INVALID, "A cluster's name is %s.", rule_name.description);
        return NULL;
    }
    json_t *view = encode(call->arena, &cluster_limits_codec, limits);
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    return limits_put(call->app->store, call->name, limits, &call->error)
               ? call_commit(call, &transaction, call->name, view, view)
               : NULL;
}

json_t *put_limits(Call *call)
{
    ClusterLimits limits = {0};
    if (decode(call->arena, &cluster_limits_codec, call->body, &limits, "The request", &call->error))
        return store_limits(call, &limits);
    call->error.kind = ERROR_INVALID;
    return NULL;
}

json_t *delete_limits(Call *call)
{
    return store_limits(call, &(ClusterLimits){0});
}
