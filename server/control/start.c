/* Gives the engine its jobs' surroundings, and starts the threads. */
#include "internal.h"

static int64_t read_clock(void *app)
{
    (void)app;
    return time_steady();
}

static void *open_job(void *owner, Arena *a, int64_t job, Error *error)
{
    App *app = owner;
    ClusterEnv *env = NEW(a, ClusterEnv);
    const JobContent *content = job_content(a, app->store, job, error);
    if (!content || (!traits_of(content->request.operation)->of_site &&
                     !env_open_for_job(app, a, content->definition, content->tuning, env, error)))
        return NULL;
    env->cache = cache_new(a, 30 * SECOND);
    each(cluster, content->clusters) {
        ClusterEnv own;
        if (!env_open_for_cluster(app, a, *cluster, &own, error))
            return NULL;
        own.cache = cache_new(a, 30 * SECOND);
        push(a, env->clusters, own);
    }
    return env;
}

/* So that whoever sees the job end also sees the health that it led to. */
static void close_job(void *app, void *context)
{
    AUTO_ERROR error = {0};
    const ClusterEnv *env = context;
    if (env->spec)
        check_cluster(app, env->spec->name, &error);
    each(cluster, env->clusters)
        check_cluster(app, cluster->spec->name, &error);
    snapshots_sweep(((App *)app)->store, false);
    wake_schedules(app);
    app_raise(app, &((App *)app)->autopilots_changed);
}

static bool job_ended(void *app, int64_t job, Error *error)
{
    return learn_pace(app, job, error) && notify_of_job(app, job, error) && end_cluster_of_job(app, job, error);
}

static void interrupt(void *app)
{
    app_interrupt(app);
}

bool control_start(App *app, Error *error)
{
    snapshots_sweep(app->store, true);
    EngineOptions options = {app->store, cluster_step_kinds(app->arena), true, app, read_clock, open_job, close_job,
                             job_ended};
    if (!(app->engine = engine_start(app->arena, &options, error)))
        return false;
    void (*const duties[])(void *) = {run_monitor, run_host_watch, run_schedules, run_autopilots, run_outbox};
    Threads *threads = threads_new(app->arena);
    arena_defer(app->arena, interrupt, app);
    for (size_t i = 0; i < COUNT(duties); i++)
        if (!threads_start(threads, duties[i], app))
            return fail(error, ERROR_INTERNAL, "Cannot start a thread.");
    return true;
}
