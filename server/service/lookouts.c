/* What pages ask again and again is observed once for all who ask, on a thread of its own. A request waits for that
   only a moment, and is otherwise given what was last seen. */
#include "internal.h"

enum { WAIT = 3 * SECOND, MAX_WAITING = 32, LOOKS_PER_CLUSTER = 6 };
static const int64_t idle_life = 10 * MINUTE;

/* A token bucket, kept as the moment at which it is full again. */
typedef struct {
    int64_t interval, burst, full;
} Pace;

/* One thing that is watched. Times are by the steady clock, and say when a look began. */
struct Lookout {
    Lookout *next;
    Arena *arena;
    App *app;
    UseCase *look;
    const char *cluster, *node;
    int64_t running; /* 0 when no look does */
    bool again;      /* someone needs a later one */
    int64_t finished, asked;
    json_t *answer; /* of the last look that succeeded, */
    int64_t seen;   /* at this time by the wall clock */
    Error error;    /* of the last look, if it failed */
    int waiting;
    Pace unspecified, specified; /* for requests without and with a maxAge */
};

static void keep_looking(void *context)
{
    Lookout *lookout = context;
    App *app = lookout->app;
    Party party = {.name = lookout->cluster};
    work_for(&party);
    for (bool again = true; again;) {
        AUTO_ARENA a = arena_new();
        Call call = {app, a, .name = lookout->cluster, .kind = lookout->node};
        const json_t *answer = lookout->look(&call);
        pthread_mutex_lock(&app->lock);
        if (answer) {
            json_decref(lookout->answer);
            lookout->answer = json_deep_copy(answer);
            lookout->seen = time_now();
            error_clear(&call.error);
        }
        error_clear(&lookout->error);
        lookout->error = call.error;
        lookout->finished = lookout->running;
        again = lookout->again && !app_is_stopping(app);
        lookout->again = false;
        lookout->running = again ? time_steady() + 1 : 0;
        pthread_cond_broadcast(&app->looked);
        pthread_mutex_unlock(&app->lock);
    }
    work_for(NULL);
}

static Lookout *lookout_for(App *app, const Call *call, UseCase *look)
{
    for (Lookout *lookout = app->lookouts; lookout; lookout = lookout->next)
        if (lookout->look == look && str_eq(lookout->cluster, call->name) &&
            str_eq(str_or(lookout->node, ""), str_or(call->kind, "")))
            return lookout;
    Arena *a = arena_new();
    Lookout *lookout = NEW(a, Lookout);
    *lookout = (Lookout){app->lookouts,
                         a,
                         app,
                         look,
                         str_copy(a, call->name),
                         str_copy(a, call->kind),
                         .unspecified = {8 * SECOND, 5, 0},
                         .specified = {2 * SECOND, 30, 0}};
    return app->lookouts = lookout;
}

static bool keeps_pace(Pace *pace, int64_t now)
{
    int64_t full = (pace->full > now ? pace->full : now) + pace->interval;
    if (full - now > pace->burst * pace->interval)
        return false;
    pace->full = full;
    return true;
}

static bool has_room(const App *app, const char *cluster)
{
    int running = 0;
    for (const Lookout *lookout = app->lookouts; lookout; lookout = lookout->next)
        running += lookout->running && str_eq(lookout->cluster, cluster);
    return running < LOOKS_PER_CLUSTER;
}

/* Whether a look that begins no earlier than `wanted` is under way, or will be. */
static bool arrange(App *app, Lookout *lookout, Pace *pace, int64_t wanted, int64_t now)
{
    if (lookout->running >= wanted || lookout->again)
        return true;
    if ((!lookout->running && !has_room(app, lookout->cluster)) || !keeps_pace(pace, now))
        return false;
    if (lookout->running)
        return lookout->again = true;
    lookout->running = now > wanted ? now : wanted;
    if (!threads_start(app->lookout_threads, keep_looking, lookout))
        lookout->running = 0;
    return lookout->running;
}

static void await(App *app, Lookout *lookout, int64_t wanted, int64_t now)
{
    /* A look that is overdue already will not end in another moment. */
    if (now - lookout->running > WAIT || app->awaiting_looks >= MAX_WAITING)
        return;
    app->awaiting_looks++;
    lookout->waiting++;
    while (lookout->finished < wanted && lookout->running && time_steady() < now + WAIT)
        wait_until(&app->looked, &app->lock, now + WAIT);
    lookout->waiting--;
    app->awaiting_looks--;
}

Sighting look_shared(Call *call, UseCase *look)
{
    App *app = call->app;
    bool specified = jget(call->query, "maxAge");
    int64_t seconds = jint(call->query, "maxAge"), now = time_steady(),
            max_age = seconds < DAY / SECOND ? seconds * SECOND : DAY,
            wanted = now - max_age + 1 > 1 ? now - max_age + 1 : 1;
    pthread_mutex_lock(&app->lock);
    Lookout *lookout = lookout_for(app, call, look);
    lookout->asked = now;
    if (lookout->finished < wanted &&
        arrange(app, lookout, specified ? &lookout->specified : &lookout->unspecified, wanted, now))
        await(app, lookout, wanted, now);
    else if (!specified)
        wanted = now - 2 * lookout->unspecified.interval;
    /* A crowd that comes at once finds the first look under way. */
    if (!lookout->finished && lookout->running && wanted < lookout->running)
        await(app, lookout, lookout->running, now);
    Sighting sighting = {jclone(call->arena, lookout->answer), lookout->seen,
                         .current = lookout->finished && lookout->finished >= wanted};
    if (lookout->error.kind)
        error_set(&call->error, lookout->error.kind, "%s", lookout->error.message);
    if (lookout->error.hint)
        error_set_hint(&call->error, "%s", lookout->error.hint);
    pthread_mutex_unlock(&app->lock);
    return sighting;
}

json_t *show_shared(Call *call, UseCase *look)
{
    Sighting sighting = look_shared(call, look);
    if (!sighting.answer) {
        if (!call->error.kind)
            error_set(&call->error, ERROR_TRANSIENT,
                      "Slipway has asked, and has no answer yet. Try again in a moment.");
        return NULL;
    }
    jset_str(sighting.answer, "checked", time_format(call->arena, sighting.seen));
    jset(sighting.answer, "stale", json_boolean(!sighting.current || call->error.kind));
    return sighting.answer;
}

static void drop_unasked(App *app, int64_t since)
{
    pthread_mutex_lock(&app->lock);
    for (Lookout **link = &app->lookouts, *lookout; (lookout = *link);) {
        if (lookout->running || lookout->waiting || lookout->asked >= since) {
            link = &lookout->next;
            continue;
        }
        *link = lookout->next;
        json_decref(lookout->answer);
        error_clear(&lookout->error);
        arena_free(lookout->arena);
    }
    pthread_mutex_unlock(&app->lock);
}

void lookouts_sweep(App *app)
{
    drop_unasked(app, time_steady() - idle_life);
}

void lookouts_close(void *app)
{
    drop_unasked(app, INT64_MAX);
}
