/* Delivers the outbox on a thread of its own, so that no receiver can hold up a job. */
#include "internal.h"

static const int64_t first_pause = 5 * SECOND, longest_pause = MINUTE, longest_asked_pause = 15 * MINUTE,
                     patience = 3 * DAY;

typedef struct {
    App *app;
    Channels channels;
    Outbox outbox;
    Strings names;
} Round;

static bool is_too_old(const OutboxEntry *entry)
{
    return time_now() - entry->notification.at > patience;
}

static int64_t pause_after(const OutboxEntry *entry, Attempt attempt)
{
    int64_t pause = first_pause;
    for (int tries = 1; tries < entry->tries && pause < longest_pause; tries++)
        pause *= 2;
    pause = pause < longest_pause ? pause : longest_pause;
    return attempt.pause < pause ? pause : attempt.pause < longest_asked_pause ? attempt.pause : longest_asked_pause;
}

static bool settle(App *app, Arena *a, const Channel *used, OutboxEntry entry, Attempt attempt, Error *error)
{
    AUTO_TRANSACTION transaction = transaction_begin(app->store);
    Channels channels;
    if (!channels_list(a, app->store, &channels, error))
        return false;
    /* A failure says nothing of a channel that was edited meanwhile. */
    const Channel *current = by_key(channels, used->name);
    bool same = current && json_equal(encode(a, &channel_codec, current), encode(a, &channel_codec, used));
    if (!same && attempt.outcome != SENT)
        return false;
    bool given_up = attempt.outcome != SENT && is_too_old(&entry);
    entry.tries++;
    entry.refused = attempt.outcome == REFUSED;
    entry.due = time_now() + pause_after(&entry, attempt);
    if (given_up)
        log_line("a notification to %s was given up: %s", used->name, attempt.error);
    return (attempt.outcome == SENT || given_up ? outbox_delete(app->store, entry.id, error)
                                                : outbox_update(app->store, &entry, error)) &&
           (!same || record_attempt(app, used->name, attempt, given_up, error)) &&
           transaction_commit(&transaction, error);
}

/* In order, and only up to the first that has to wait: the rest would wait as long for the same. */
static void serve_channel(void *context, size_t index)
{
    const Round *round = context;
    App *app = round->app;
    const char *name = round->names.items[index];
    const Channel *channel = by_key(round->channels, name);
    each(entry, round->outbox) {
        AUTO_ARENA a = arena_new();
        AUTO_ERROR error = {0};
        if (!str_eq(entry->channel, name) || (channel && entry->refused && !is_too_old(entry)))
            continue;
        if (!channel) {
            outbox_delete(app->store, entry->id, &error);
            continue;
        }
        /* A longer wait than any that is set here comes from a clock that has jumped. */
        if (entry->due > time_now() && entry->due <= time_now() + longest_asked_pause)
            return;
        Attempt attempt = deliver(app, a, channel, &entry->notification);
        if ((attempt.outcome != SENT && app_is_stopping(app)) || !settle(app, a, channel, *entry, attempt, &error) ||
            attempt.outcome == POSTPONED)
            return;
    }
}

void run_outbox(void *argument)
{
    App *app = argument;
    for (int64_t pause = 0; app_wait(app, pause, &app->outbox_changed);) {
        AUTO_ARENA a = arena_new();
        AUTO_ERROR error = {0};
        Round round = {.app = app};
        pause = MINUTE;
        if (!outbox_list(a, app->store, &round.outbox, &error) ||
            !channels_list(a, app->store, &round.channels, &error))
            continue;
        pause = HOUR;
        each(entry, round.outbox) {
            strings_add_once(a, &round.names, entry->channel);
            pause = entry->refused ? pause : 2 * SECOND;
        }
        parallel_for(round.names.count, 8, serve_channel, &round);
    }
}
