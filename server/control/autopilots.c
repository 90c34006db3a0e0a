/* A thread for each cluster that has an autopilot, so that a site which hangs holds up no other. */
#include "internal.h"

static const int64_t tick = SECOND, glance_period = 3 * SECOND, longest_gathering = 9 * SECOND;

typedef struct {
    App *app;
    const char *cluster;
    atomic_bool flying;
} Flight;

/* What a thread knows between two looks. */
typedef struct {
    Arena *arena;
    ClusterEnv env;
    const Ledger *ledger;
    Kube *kube;
    JobSummary job;
    int64_t switch_changed;
    const char *waiting_pods; /* their digest, as of the last glance */
} Lull;

static int64_t switch_changed(App *app, const char *cluster)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR unread = {0};
    AutopilotSwitch lever;
    Logbook logbook;
    autopilot_get(a, app->store, cluster, &lever, &logbook, &unread);
    return lever.changed;
}

static bool begin_lull(const Flight *flight, Lull *lull)
{
    AUTO_ERROR error = {0};
    const JobSummary *job = latest_job(lull->arena, flight->app->store, flight->cluster, &error);
    lull->ledger = job ? env_open_for_cluster(flight->app, lull->arena, flight->cluster, &lull->env, &error) : NULL;
    if (!lull->ledger)
        return false;
    lull->job = *job;
    lull->switch_changed = switch_changed(flight->app, flight->cluster);
    if (lull->env.spec->autoscaled.count && lull->ledger->state.bootstrapped && !lull->ledger->state.powered_off &&
        !job_is_unfinished(job))
        lull->kube = kube_connect(lull->arena, &lull->env, lull->ledger, &error);
    return true;
}

/* Whether other pods wait than at the last glance. */
static bool glance(Lull *lull)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR unseen = {0};
    const char *digest = lull->kube ? unschedulable_digest(a, lull->kube, &unseen) : NULL;
    bool differs = digest && !str_eq(digest, lull->waiting_pods);
    if (differs)
        lull->waiting_pods = str_copy(lull->arena, digest);
    return differs;
}

static bool store_has_news(const Flight *flight, const Lull *lull)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR error = {0};
    const JobSummary *job = latest_job(a, flight->app->store, flight->cluster, &error);
    return !job || job->id != lull->job.id || job->state != lull->job.state ||
           switch_changed(flight->app, flight->cluster) != lull->switch_changed;
}

/* Pods come in bursts, and one job for all of them is quicker than two. */
static void let_pods_gather(App *app, Lull *lull)
{
    for (int64_t end = time_steady() + longest_gathering;
         time_steady() < end && app_wait(app, tick, NULL) && glance(lull);)
        continue;
}

static void await_news(const Flight *flight, Lull *lull, int64_t pause)
{
    App *app = flight->app;
    int64_t end = time_steady() + pause, glanced = time_steady(), generation = -1;
    while (app_wait(app, tick, NULL) && time_steady() < end) {
        int64_t current = app_generation(app, true);
        if (current != generation && store_has_news(flight, lull))
            return;
        generation = current;
        if (time_steady() - glanced < glance_period)
            continue;
        glanced = time_steady();
        if (glance(lull)) {
            let_pods_gather(app, lull);
            return;
        }
    }
}

static bool has_autopilot(App *app, const char *cluster)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR error = {0};
    const Ledger *ledger = ledger_get_around(a, app->store, cluster, "", &error);
    return ledger ? ledger->state.has_autopilot : error.kind != ERROR_NOT_FOUND;
}

static void fly(void *argument)
{
    Flight *flight = argument;
    App *app = flight->app;
    for (bool after_gap = true; !app_is_stopping(app) && has_autopilot(app, flight->cluster);) {
        AUTO_ARENA a = arena_new();
        Lull lull = {.arena = a};
        if (app_is_held(app) || !begin_lull(flight, &lull)) {
            app_wait(app, 10 * SECOND, NULL);
            continue;
        }
        int64_t pause = autopilot_period(lull.env.spec);
        if (job_is_unfinished(&lull.job)) {
            mind_job(app, &lull.job, &lull.env.spec->updates);
            pause = 30 * SECOND;
        } else {
            glance(&lull);
            int64_t left = fly_cluster(app, flight->cluster, after_gap) - time_now();
            pause = left < pause ? left : pause;
            after_gap = false;
        }
        await_news(flight, &lull, pause);
    }
    flight->flying = false;
    /* Its definition may have got an autopilot again since. */
    app_raise(app, &app->autopilots_changed);
}

void run_autopilots(void *argument)
{
    App *app = argument;
    AUTO_ARENA lasting = arena_new();
    LIST(Flight *) flights = {0};
    /* In an arena that is freed first, so that the threads have ended before their flights go. */
    AUTO_ARENA for_threads = arena_new();
    Threads *threads = threads_new(for_threads);
    do {
        AUTO_ARENA a = arena_new();
        AUTO_ERROR error = {0};
        Strings clusters = cluster_names(a, app->store, &error);
        each(cluster, clusters) {
            Flight *flight = NULL;
            each(known, flights)
                flight = str_eq((*known)->cluster, *cluster) ? *known : flight;
            if ((flight && flight->flying) || !has_autopilot(app, *cluster))
                continue;
            if (!flight) {
                flight = NEW(lasting, Flight);
                *flight = (Flight){app, .cluster = str_copy(lasting, *cluster)};
                push(lasting, flights, flight);
            }
            flight->flying = true;
            if (!threads_start(threads, fly, flight))
                flight->flying = false;
        }
    } while (app_wait(app, 10 * MINUTE, &app->autopilots_changed));
}
