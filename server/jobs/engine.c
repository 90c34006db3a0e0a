#include "engine.h"

#include <inttypes.h>

enum { IDLE_LIFE = 5 * SECOND };

int64_t engine_now(const Engine *engine)
{
    return engine->options.clock(engine->options.owner);
}

void engine_announce(Engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    engine->events++;
    pthread_cond_broadcast(&engine->event_stored);
    pthread_mutex_unlock(&engine->lock);
}

uint64_t engine_await_events(Engine *engine, uint64_t seen, int64_t timeout)
{
    pthread_mutex_lock(&engine->lock);
    if (engine->events == seen)
        wait_until(&engine->event_stored, &engine->lock, time_steady() + timeout);
    seen = engine->events;
    pthread_mutex_unlock(&engine->lock);
    return seen;
}

static void run_step(Engine *engine, Job *job, Slot *slot)
{
    bool cancelling = job->party.cancelled, requeued = false;
    slot->busy = slot->holding = true;
    job->calls++;
    pthread_mutex_unlock(&engine->lock);
    StepState state = step_take_turn(engine, job, slot, cancelling, &requeued);
    pthread_mutex_lock(&engine->lock);
    slot->state = state;
    slot->busy = false;
    job->calls--;
    if (job->party.cancelled && !cancelling)
        slot->due = 0;
    if (requeued) {
        slot->holding = false;
        each(lane, slot->plan.lanes)
            json_object_set(engine->narrowed, lane->name, json_true());
    }
}

static void drop_job(Engine *engine, Job *job)
{
    Job **link = &engine->jobs;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    arena_free(job->arena);
    if (!engine->jobs)
        json_object_clear(engine->narrowed);
}

static void load_again(Engine *engine, Job *job)
{
    int64_t id = job->id;
    drop_job(engine, job);
    pthread_mutex_unlock(&engine->lock);
    engine_submit(engine, id);
    pthread_mutex_lock(&engine->lock);
}

static void close_job(Engine *engine, Job *job)
{
    AUTO_ERROR error = {0};
    bool cancelled = job->party.cancelled;
    job->closing = true;
    pthread_mutex_unlock(&engine->lock);
    bool closed = job_close(engine, job, cancelled, &error);
    pthread_mutex_lock(&engine->lock);
    if (!closed) {
        log_line("job %" PRId64 " cannot be closed yet: %s", job->id, error.message);
        job->closing = false;
        job->due = engine_now(engine) + STORE_RETRY;
        return;
    }
    drop_job(engine, job);
}

/* Entered and left with the lock held. */
static void take_turn(Engine *engine, Turn turn)
{
    if (turn.slot)
        run_step(engine, turn.job, turn.slot);
    else if (turn.job->unloaded)
        load_again(engine, turn.job);
    else
        close_job(engine, turn.job);
}

bool engine_run_one(Engine *engine)
{
    int64_t wake;
    pthread_mutex_lock(&engine->lock);
    Turn turn = schedule_next(engine, &wake);
    if (turn.job)
        take_turn(engine, turn);
    pthread_mutex_unlock(&engine->lock);
    return turn.job;
}

/* One worker is always idle, to take what comes due next. More than one stay only for a while. */
static void work(void *argument)
{
    Engine *engine = argument;
    pthread_mutex_lock(&engine->lock);
    for (int64_t worked = time_steady(), wake; !engine->stopping;) {
        Turn turn = schedule_next(engine, &wake);
        bool spare = engine->idle_workers > 1;
        if (turn.job) {
            if (spare || !threads_start(engine->workers, work, engine))
                engine->idle_workers--;
            pthread_cond_signal(&engine->changed);
            take_turn(engine, turn);
            engine->idle_workers++;
            worked = time_steady();
        } else if (spare && time_steady() - worked >= IDLE_LIFE) {
            break;
        } else {
            int64_t longest = spare ? IDLE_LIFE : HOUR, pause = wake == INT64_MAX ? longest : wake - engine_now(engine);
            wait_until(&engine->changed, &engine->lock, time_steady() + (pause < longest ? pause : longest));
        }
    }
    engine->idle_workers--;
    /* Another takes over its watch. */
    pthread_cond_signal(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
}

void engine_submit(Engine *engine, int64_t id)
{
    /* The transaction keeps a cancellation from falling between reading the job and listing it. */
    AUTO_TRANSACTION consistent = transaction_begin(engine->options.store);
    Job *job = job_load(engine, id);
    pthread_mutex_lock(&engine->lock);
    job->next = engine->jobs;
    engine->jobs = job;
    pthread_cond_signal(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
}

void engine_cancel(Engine *engine, int64_t id)
{
    pthread_mutex_lock(&engine->lock);
    for (Job *job = engine->jobs; job; job = job->next) {
        if (job->id != id)
            continue;
        job->party.cancelled = true;
        each(slot, job->slots)
            if (!slot->busy)
                slot->due = 0;
    }
    pthread_cond_signal(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
    engine_announce(engine);
}

typedef struct {
    Engine *engine;
    int64_t id;
    bool paused;
} Pause;

static void take_up_pause(const void *context)
{
    const Pause *pause = context;
    Engine *engine = pause->engine;
    pthread_mutex_lock(&engine->lock);
    for (Job *job = engine->jobs; job; job = job->next) {
        if (job->id != pause->id)
            continue;
        job->paused = pause->paused;
        /* The pause does not count against a step's deadline. */
        each(slot, job->slots)
            if (!slot->busy && opens_span(slot))
                slot->began = -1;
    }
    pthread_cond_signal(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
}

bool engine_set_paused(Engine *engine, int64_t id, bool paused, const char *message, Error *error)
{
    AUTO_ARENA a = arena_new();
    Store *store = engine->options.store;
    JobState from = paused ? JOB_RUNNING : JOB_PAUSED, to = paused ? JOB_PAUSED : JOB_RUNNING;
    AUTO_TRANSACTION transaction = transaction_begin(store);
    const JobSummary *job = job_get(a, store, id, error);
    if (job && job->state != from)
        return fail(error, ERROR_CONFLICT, "Job %" PRId64 " is not %s.", id, job_state_name(from));
    transaction_on_commit(&transaction, take_up_pause, &(Pause){engine, id, paused}, sizeof(Pause));
    return job && job_set_state(store, id, to, error) &&
           record_log(engine, &(Job){.id = id}, NULL, "info", message, error) &&
           event_add(store, id, "state", jpack(a, "{ss}", "state", job_state_name(to)), error) &&
           transaction_commit(&transaction, error);
}

void engine_pause(Engine *engine)
{
    pthread_mutex_lock(&engine->lock);
    engine->stopping = true;
    pthread_cond_broadcast(&engine->changed);
    pthread_mutex_unlock(&engine->lock);
}

static void stop(void *engine)
{
    engine_pause(engine);
}

static void free_jobs(void *object)
{
    for (Job *job = ((Engine *)object)->jobs, *next; job; job = next) {
        next = job->next;
        arena_free(job->arena);
    }
}

Engine *engine_start(Arena *a, const EngineOptions *options, Error *error)
{
    AUTO_ARENA scratch = arena_new();
    JobSummaries unfinished;
    if (!jobs_list(scratch, options->store, (JobFilter){.unfinished = true}, &unfinished, error))
        return NULL;
    Engine *engine = NEW(a, Engine);
    *engine = (Engine){.options = *options,
                       .arena = a,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER,
                       .event_stored = PTHREAD_COND_INITIALIZER,
                       .narrowed = jpack(a, "{}")};
    arena_defer(a, free_jobs, engine);
    engine->workers = threads_new(a);
    arena_defer(a, stop, engine);
    each(job, unfinished) {
        log_line("resuming job %" PRId64 " of %s", job->id, job->cluster);
        engine_submit(engine, job->id);
    }
    engine->idle_workers = options->threaded;
    if (!options->threaded || threads_start(engine->workers, work, engine))
        return engine;
    error_set(error, ERROR_INTERNAL, "Cannot start a worker thread.");
    return NULL;
}
