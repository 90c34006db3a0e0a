/* When a notification that did not arrive is tried again. */
#include "slipway/model.h"

static const int64_t first_pause = 5 * SECOND, longest_pause = MINUTE, longest_asked_pause = 15 * MINUTE,
                     patience = 3 * DAY;

Attempt attempt_answered(long status, const char *retry_after)
{
    int64_t seconds;
    if (status < 300)
        return (Attempt){.outcome = ATTEMPT_SENT};
    /* A reverse proxy answers 404 for a receiver that is down. */
    if (status < 500 && status != 408 && status != 425 && status != 429)
        return (Attempt){ATTEMPT_REFUSED, .pause = status == 404 ? longest_asked_pause : 0};
    if (!str_to_int(retry_after, &seconds) || seconds < 0)
        seconds = 0;
    return (Attempt){ATTEMPT_POSTPONED,
                     .pause = seconds < longest_asked_pause / SECOND ? seconds * SECOND : longest_asked_pause};
}

OutboxEntry outbox_entry_after(OutboxEntry entry, Attempt failed, int64_t now)
{
    int64_t pause = first_pause;
    for (int tries = 0; tries < entry.tries && pause < longest_pause; tries++)
        pause *= 2;
    pause = pause < longest_pause ? pause : longest_pause;
    entry.tries++;
    entry.refused = failed.outcome == ATTEMPT_REFUSED;
    entry.due = entry.refused && !failed.pause ? 0 : now + (failed.pause < pause ? pause : failed.pause);
    return entry;
}

bool outbox_entry_is_too_old(const OutboxEntry *entry, int64_t now)
{
    return now - entry->notification.at > patience;
}

bool outbox_entry_is_due(const OutboxEntry *entry, int64_t now)
{
    if (entry->refused && !entry->due)
        return outbox_entry_is_too_old(entry, now);
    /* A longer wait than any that is set here comes from a clock that has jumped. */
    return entry->due <= now || entry->due > now + longest_asked_pause;
}
