/* A token bucket for each caller, kept as the moment at which it is full again. */
#include "internal.h"

#include <inttypes.h>

enum { MICRO = 1000000, BURST_SECONDS = 10, MAX_CALLERS = 10000 };

bool admit_at_rate(Api *api, Call *call)
{
    const char *caller = call->caller.user ? str_format(call->arena, "%" PRId64, call->caller.id) : call->peer;
    int64_t now = time_steady() * (MICRO / SECOND);
    if (json_object_size(api->allowances) > MAX_CALLERS)
        json_object_clear(api->allowances);
    int64_t full = json_integer_value(json_object_get(api->allowances, caller));
    full = (full > now ? full : now) + MICRO / api->options.rate;
    bool admitted = full - now <= (int64_t)BURST_SECONDS * MICRO;
    if (admitted)
        json_object_set_new(api->allowances, caller, json_integer(full));
    if (admitted)
        return true;
    error_set(&call->error, ERROR_THROTTLED, "More than %" PRId64 " requests a second came from here.",
              api->options.rate);
    return fail_hint(&call->error, "Send fewer, or raise the server's --rate-limit.");
}
