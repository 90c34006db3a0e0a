/* A token bucket for each caller, kept as the moment at which it is full again. */
#include "internal.h"

#include <inttypes.h>

enum { MICRO = 1000000, BURST_SECONDS = 10, MAX_CALLERS = 10000 };

/* With a token every `interval` microseconds. */
static bool admit(Api *api, const char *bucket, int64_t interval, int64_t burst)
{
    int64_t now = time_steady() * (MICRO / SECOND);
    if (json_object_size(api->allowances) > MAX_CALLERS)
        json_object_clear(api->allowances);
    int64_t full = json_integer_value(json_object_get(api->allowances, bucket));
    full = (full > now ? full : now) + interval;
    bool admitted = full - now <= burst * interval;
    if (admitted)
        json_object_set_new(api->allowances, bucket, json_integer(full));
    return admitted;
}

bool admit_at_rate(Api *api, Call *call)
{
    const char *caller = call->caller.user ? str_format(call->arena, "%" PRId64, call->caller.id) : call->peer;
    if (admit(api, caller, MICRO / api->options.rate, BURST_SECONDS * api->options.rate))
        return true;
    error_set(&call->error, ERROR_THROTTLED, "More than %" PRId64 " requests a second came from here.",
              api->options.rate);
    return fail_hint(&call->error, "Send fewer, or raise the server's --rate-limit.");
}

/* What is allowed stays in the audit trail for good, so only an admin may add to it at the full rate. */
bool admit_audited(Api *api, Call *call)
{
    int64_t slower = 100;
    if (call->rights.everywhere == ROLE_ADMIN || admit(api, str_format(call->arena, "audited %s", call->caller.user),
                                                       slower * MICRO / api->options.rate, 3 * api->options.rate))
        return true;
    error_set(&call->error, ERROR_THROTTLED, "You have made too many changes and audited reads in a short time.");
    return fail_hint(&call->error, "Wait a moment, or have an admin raise the server's --rate-limit.");
}
