/* Jobs to and from the store. Each change of state is stored together with its event. */
#include "engine.h"

#include <inttypes.h>

CryptoKey wait_digest(const char *reason)
{
    return key_derive(&(CryptoKey){{0}}, str_or(reason, ""));
}

bool record_log(Engine *engine, const Job *job, const Slot *slot, const char *level, const char *message, Error *error)
{
    AUTO_ARENA a = arena_new();
    json_t *line = jpack(a, "{ss ss sO? ss? ss}", "at", time_format(a, time_now()), "level", level, "step",
                         slot ? jpack(a, "i", (int)slot->id) : NULL, "node", slot ? slot->plan.node : NULL, "message",
                         str_printable(a, message));
    bool stored = event_add(engine->options.store, job->id, "log", line, error);
    engine_announce(engine);
    return stored;
}

bool record_step(Engine *engine, const Job *job, Slot *slot, StepProgress progress, const char *message, Error *error)
{
    AUTO_ARENA a = arena_new();
    Store *store = engine->options.store;
    if (progress.state == STATE_RUNNING && !slot->started)
        slot->started = time_now();
    progress.started = slot->started;
    progress.finished = step_state_is_final(progress.state) ? time_now() : 0;

    AUTO_TRANSACTION transaction = transaction_begin(store);
    /* Readers woken here wait for the store's lock, and so see the commit. */
    engine_announce(engine);
    if (!step_put_progress(store, job->id, slot->id, &progress, error) ||
        !event_add(store, job->id, "step",
                   encode(a, &step_view_codec, &(StoredStep){slot->id, slot->plan, progress, NULL}), error) ||
        (message &&
         !record_log(engine, job, slot, progress.state == STATE_FAILED ? "error" : "info", message, error)) ||
        !transaction_commit(&transaction, error))
        return false;
    slot->stored_wait = wait_digest(progress.waiting_for);
    return true;
}

static void load_slot(const Engine *engine, Job *job, const StoredStep *stored)
{
    Slot slot = {.id = stored->id,
                 .plan = stored->plan,
                 .state = stored->progress.state,
                 .holding = stored->progress.state != STATE_PENDING,
                 .began = -1,
                 .abandoning = -1,
                 .started = stored->progress.started,
                 .stored_wait = wait_digest(stored->progress.waiting_for),
                 .journal = stored->journal ? stored->journal : jpack(job->arena, "{}")};
    each(handler, engine->options.handlers)
        if (handler->kind == slot.plan.kind)
            slot.handler = handler;
    push(job->arena, job->slots, slot);
}

/* A step's priority is the length of the longest path from it to the end. */
static void rank(Job *job)
{
    for (size_t i = job->slots.count; i-- > 0;) {
        Slot *slot = &job->slots.items[i];
        slot->priority += slot->handler ? slot->handler->estimate : 0;
        each(id, slot->plan.after)
            if (job->slots.items[*id - 1].priority < slot->priority)
                job->slots.items[*id - 1].priority = slot->priority;
    }
}

static bool load_into(Engine *engine, Job *job, Error *error)
{
    Arena *a = job->arena;
    AUTO_ERROR trouble = {0};
    StoredSteps steps;
    const JobSummary *stored = job_get(a, engine->options.store, job->id, error);
    if (!stored)
        return false;
    job->party.cancelled = stored->state == JOB_CANCELLING;
    job->paused = stored->state == JOB_PAUSED;
    if (steps_list(a, engine->options.store, job->id, &steps, &trouble))
        job->context = engine->options.open_job(engine->options.owner, a, job->id, &trouble);
    else
        job->damage = str_copy(a, trouble.message);
    /* A store that cannot be read now may be readable in a moment. Cancelling ends the wait for that. */
    if (trouble.kind == ERROR_INTERNAL && !job->party.cancelled)
        return fail(error, ERROR_INTERNAL, "%s", trouble.message);
    job->unusable = str_copy(a, trouble.message);
    each(step, steps)
        load_slot(engine, job, step);
    rank(job);
    return true;
}

static Job *job_new(int64_t id)
{
    Arena *a = arena_new();
    Job *job = NEW(a, Job);
    *job = (Job){.arena = a, .id = id, .party.name = str_format(a, "job %" PRId64, id)};
    return job;
}

Job *job_load(Engine *engine, int64_t id)
{
    AUTO_ERROR error = {0};
    Job *job = job_new(id);
    if (load_into(engine, job, &error))
        return job;
    log_line("job %" PRId64 " cannot be loaded yet: %s", id, error.message);
    arena_free(job->arena);
    job = job_new(id);
    job->unloaded = true;
    job->due = engine_now(engine) + STORE_RETRY;
    return job;
}

bool job_close(Engine *engine, Job *job, bool cancelled, Error *error)
{
    AUTO_ARENA a = arena_new();
    Store *store = engine->options.store;
    if (job->context && engine->options.close_job)
        engine->options.close_job(engine->options.owner, job->context);

    AUTO_TRANSACTION transaction = transaction_begin(store);
    bool complete = !job->damage;
    if (job->damage && !record_log(engine, job, NULL, "error", job->damage, error))
        return false;
    each(slot, job->slots) {
        complete = complete && slot->state == STATE_DONE;
        if (slot->state == STATE_PENDING &&
            !record_step(engine, job, slot, (StepProgress){.state = STATE_SKIPPED}, NULL, error))
            return false;
    }
    JobState end = complete ? JOB_SUCCEEDED : cancelled ? JOB_CANCELLED : JOB_FAILED;
    const char *state = job_state_name(end);
    bool closed =
        record_log(engine, job, NULL, complete || cancelled ? "info" : "error",
                   str_format(a, "Job %" PRId64 " %s%s.", job->id, !complete && cancelled ? "was " : "", state),
                   error) &&
        job_set_state(store, job->id, end, error) &&
        event_add(store, job->id, "end", jpack(a, "{ss}", "state", state), error) &&
        (!engine->options.job_ended || engine->options.job_ended(engine->options.owner, job->id, error)) &&
        transaction_commit(&transaction, error);
    if (closed)
        log_line("job %" PRId64 " %s", job->id, state);
    return closed;
}
