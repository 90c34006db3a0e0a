/* Delivers the outbox on a thread of its own, so that no receiver can hold up a job. */
#include "internal.h"

typedef struct {
    App *app;
    Channels channels;
    Outbox outbox;
    Strings names;
} Round;

static bool settle(App *app, Arena *a, const Channel *used, OutboxEntry entry, Attempt attempt, Error *error)
{
    AUTO_TRANSACTION transaction = transaction_begin(app->store);
    Channels channels;
    if (!channels_list(a, app->store, &channels, error))
        return false;
    /* A failure says nothing of a channel that was edited meanwhile. */
    const Channel *current = by_key(channels, used->name);
    bool same = current && json_equal(encode(a, &channel_codec, current), encode(a, &channel_codec, used));
    if (!same && attempt.outcome != ATTEMPT_SENT)
        return false;
    bool given_up = attempt.outcome != ATTEMPT_SENT && outbox_entry_is_too_old(&entry, time_now());
    entry = outbox_entry_after(entry, attempt, time_now());
    if (given_up)
        log_line("a notification to %s was given up: %s", used->name, attempt.error);
    return (attempt.outcome == ATTEMPT_SENT || given_up ? outbox_delete(app->store, entry.id, error)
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
    bool refusals = false, sent = false;
    each(entry, round->outbox) {
        AUTO_ARENA a = arena_new();
        AUTO_ERROR error = {0};
        if (!str_eq(entry->channel, name))
            continue;
        if (!channel) {
            outbox_delete(app->store, entry->id, &error);
            continue;
        }
        if (!outbox_entry_is_due(entry, time_now())) {
            if (!entry->refused)
                return;
            refusals = true;
            continue;
        }
        Attempt attempt = deliver(app, a, channel, &entry->notification);
        if ((attempt.outcome != ATTEMPT_SENT && app_is_stopping(app)) ||
            !settle(app, a, channel, *entry, attempt, &error) || attempt.outcome == ATTEMPT_POSTPONED)
            return;
        sent = sent || attempt.outcome == ATTEMPT_SENT;
    }
    AUTO_ERROR error = {0};
    /* The receiver has been repaired. */
    if (sent && refusals)
        resend_waiting(app, name, &error);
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
            pause = !entry->refused ? 2 * SECOND : pause < MINUTE ? pause : MINUTE;
        }
        parallel_for(round.names.count, 8, serve_channel, &round);
    }
}
