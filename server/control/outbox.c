/* Delivers the outbox on a thread of its own, so that no receiver can hold up a job. */
#include "internal.h"

/* With pauses that treble from five seconds, that is about half a day. */
enum { MAX_TRIES = 10 };

typedef struct {
    App *app;
    json_t *channels, *outbox;
    Strings names;
} Round;

/* In order, and only up to the first failure: the rest would wait as long for the same. */
static void serve_channel(void *context, size_t index)
{
    const Round *round = context;
    App *app = round->app;
    const char *name = round->names.items[index];
    const json_t *channel = json_object_get(round->channels, name);
    each_json(entry, round->outbox) {
        AUTO_ARENA a = arena_new();
        AUTO_ERROR error = {0};
        if (!str_eq(jstr(entry, "content.channel"), name))
            continue;
        if (jint(entry, "due") > time_now())
            return;
        json_t *content = jclone(a, jget(entry, "content"));
        bool done = !channel || deliver(app, a, channel, jget(content, "notice"), &error);
        if (!done && app_is_stopping(app))
            return;
        pthread_mutex_lock(&app->lock);
        jset(app->deliveries, name, jpack(a, "{ss ss?}", "at", time_format(a, time_now()), "error", error.message));
        pthread_mutex_unlock(&app->lock);
        int64_t tries = jint(content, "tries") + 1, pause = 5 * SECOND;
        for (int64_t i = 1; i < tries; i++)
            pause *= 3;
        jset_int(content, "tries", tries);
        if (!done && tries == MAX_TRIES)
            log_line("a notification to %s was given up: %s", name, error.message);
        if (!outbox_update(app->store, jint(entry, "id"), time_now() + pause,
                           done || tries == MAX_TRIES ? NULL : content, &error) ||
            !done)
            return;
    }
}

void run_outbox(void *argument)
{
    App *app = argument;
    for (int64_t pause = 0; app_wait(app, pause, &app->outbox_changed);) {
        AUTO_ARENA a = arena_new();
        AUTO_ERROR error = {0};
        Round round = {
            app, setting_or_empty(a, app->store, "channels", &error), outbox_list(a, app->store, &error), {0}};
        each_json(entry, round.channels ? round.outbox : NULL)
            strings_add_once(a, &round.names, jstr(entry, "content.channel"));
        parallel_for(round.names.count, 8, serve_channel, &round);
        pause = round.names.count ? 2 * SECOND : HOUR;
    }
}
