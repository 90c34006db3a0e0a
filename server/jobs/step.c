/* One call of one step, and what the step may ask of the engine meanwhile. */
#include "engine.h"

#include <inttypes.h>

enum {
    SHORTEST_PAUSE = 100,
    LONGEST_PAUSE = 2000,
    RESPITE = 8,
    FIRST_BACKOFF = 300,
    LONGEST_BACKOFF = 15000,
    ABANDON_TIMEOUT = 60000
};

Arena *step_arena(const Step *step)
{
    return step->arena;
}

void *step_context(const Step *step)
{
    return step->job->context;
}

const StepArgs *step_args(const Step *step)
{
    return &step->slot->plan.args;
}

static int64_t age_of(const Step *step)
{
    return engine_now(step->engine) - step->slot->began;
}

int64_t step_elapsed(const Step *step)
{
    return engine_now(step->engine) - step->slot->timed_from;
}

json_t *step_recall(const Step *step, const char *key)
{
    return jclone(step->arena, jget(step->slot->journal, key));
}

typedef struct {
    Slot *slot;
    json_t *journal;
} JournalUpdate;

static void update_journal(const void *context)
{
    const JournalUpdate *update = context;
    json_object_clear(update->slot->journal);
    json_object_update(update->slot->journal, update->journal);
}

bool step_remember(Step *step, const char *key, json_t *value, Error *error)
{
    Store *store = step->engine->options.store;
    AUTO_TRANSACTION transaction = transaction_begin(store);
    /* From the store, which also has what the caller's transaction has written so far. */
    json_t *journal = step_get_journal(step->arena, store, step->job->id, step->slot->id, error);
    if (!journal)
        return false;
    jset(journal, key, jclone(step->arena, value));
    transaction_on_commit(&transaction, update_journal, &(JournalUpdate){step->slot, journal}, sizeof(JournalUpdate));
    return step_put_journal(store, step->job->id, step->slot->id, journal, error) &&
           transaction_commit(&transaction, error);
}

#define FORMATTED(step, format, into)                                                    \
    do {                                                                                 \
        va_list args;                                                                    \
        va_start(args, format);                                                          \
        (into) = str_printable((step)->arena, str_vformat((step)->arena, format, args)); \
        va_end(args);                                                                    \
    } while (0)

void step_log(Step *step, const char *format, ...)
{
    AUTO_ERROR error = {0};
    const char *message;
    FORMATTED(step, format, message);
    if (!record_log(step->engine, step->job, step->slot, "info", message, &error))
        log_line("job %" PRId64 ": a log line was lost: %s", step->job->id, error.message);
}

StepResult step_wait(Step *step, const char *format, ...)
{
    FORMATTED(step, format, step->reason);
    return STEP_AGAIN;
}

StepResult step_wait_unbounded(Step *step, const char *format, ...)
{
    FORMATTED(step, format, step->reason);
    step->slot->timed_from = engine_now(step->engine);
    return STEP_AGAIN;
}

StepResult step_conclude(Step *step, bool applicable, const char *format, ...)
{
    FORMATTED(step, format, step->finding);
    step->inapplicable = !applicable;
    return STEP_DONE;
}

StepResult step_pause_job(Step *step, const char *message)
{
    AUTO_ERROR error = {0};
    if (step_recall(step, "paused"))
        return STEP_DONE;
    AUTO_TRANSACTION transaction = transaction_begin(step->engine->options.store);
    bool paused = engine_set_paused(step->engine, step->job->id, true, message, &error) || error.kind == ERROR_CONFLICT;
    return step_outcome(
        step, paused && step_remember(step, "paused", json_true(), &error) && transaction_commit(&transaction, &error),
        &error);
}

void step_hint(Step *step, const char *format, ...)
{
    FORMATTED(step, format, step->hint);
}

StepResult step_fail(Step *step, const char *format, ...)
{
    FORMATTED(step, format, step->reason);
    return STEP_FAILED;
}

StepResult step_error(Step *step, const Error *error)
{
    if (error->hint)
        step_hint(step, "%s", error->hint);
    if (error->kind == ERROR_PENDING)
        return step_wait(step, "%s", error->message);
    /* A store that cannot write now may be able to in a moment, and the step loses nothing by waiting. */
    if (error->kind != ERROR_TRANSIENT && error->kind != ERROR_INTERNAL)
        return step_fail(step, "%s", error->message);
    step->faulted = true;
    return step_wait(step, "another try after: %s", error->message);
}

StepResult step_requeue(Step *step, const Error *error)
{
    step->faulted = true;
    step_wait(step, "its turn, one at a time, after: %s", error->message);
    return STEP_REQUEUE;
}

StepResult step_outcome(Step *step, bool succeeded, const Error *error)
{
    return succeeded ? STEP_DONE : step_error(step, error);
}

/* Polls quickly at first and then at a thirtieth of the time waited, so that polling adds little to any wait. A system
 * that answers slowly is busy, so it is left alone for several times as long as the last look `took`. */
static int64_t pause_after(const Step *step, int64_t took)
{
    Slot *slot = step->slot;
    slot->faults = step->faulted ? slot->faults + 1 : 0;
    if (step->faulted)
        return slot->faults > 6 ? LONGEST_BACKOFF : (int64_t)FIRST_BACKOFF << (slot->faults - 1);
    int64_t pause = age_of(step) / 30, respite = slot->polls ? RESPITE * took : 0;
    pause = pause < respite ? respite : pause;
    return pause < SHORTEST_PAUSE ? SHORTEST_PAUSE : pause > LONGEST_PAUSE ? LONGEST_PAUSE : pause;
}

static StepResult call(Step *step)
{
    const Slot *slot = step->slot;
    if (step->job->unusable)
        return step_fail(step, "%s", step->job->unusable);
    if (!slot->handler)
        return step_fail(step, "This version of Slipway does not know this step.");
    /* Only here, so that cancelling does not cut short what undoes the step. */
    work_for(&step->job->party);
    StepResult result = slot->handler->run(step);
    work_for(NULL);
    int64_t timeout = slot->plan.timeout ? slot->plan.timeout : slot->handler->timeout;
    if (result == STEP_DONE || result == STEP_FAILED || step_elapsed(step) < timeout)
        return result;
    const char *reason = str_or(step->reason, "it");
    return step_fail(step, "Gave up after %s of waiting for %s%s", duration_format(step->arena, timeout), reason,
                     reason[strlen(reason) - 1] == '.' ? "" : ".");
}

/* True once there is nothing more to undo, or no point in trying. */
static bool abandon(const Step *step)
{
    Slot *slot = step->slot;
    if (!slot->handler || !slot->handler->abandon || step->job->unusable)
        return true;
    if (slot->abandoning < 0)
        slot->abandoning = engine_now(step->engine);
    Step undo = {.arena = step->arena, .engine = step->engine, .job = step->job, .slot = slot};
    StepResult result = slot->handler->abandon(&undo);
    if (result == STEP_AGAIN && engine_now(step->engine) - slot->abandoning < ABANDON_TIMEOUT)
        return false;
    if (result != STEP_DONE)
        step_log(&undo, "This step could not be undone: %s", str_or(undo.reason, "no reason was given"));
    return true;
}

static bool record_wait(Step *step, Error *error)
{
    Slot *slot = step->slot;
    CryptoKey digest = wait_digest(step->reason);
    bool unchanged = memcmp(&digest, &slot->stored_wait, sizeof digest) == 0;
    slot->polls = unchanged ? slot->polls + 1 : 0;
    if (!step->reason || unchanged)
        return true;
    StepProgress progress = {STATE_RUNNING, .waiting_since = time_now(), .waiting_for = step->reason,
                             .hint = step->hint};
    return record_step(step->engine, step->job, slot, progress, str_format(step->arena, "Waiting for %s", step->reason),
                       error);
}

static bool record_end(Step *step, StepState state, Error *error)
{
    Arena *a = step->arena;
    Slot *slot = step->slot;
    const char *hint = state == STATE_FAILED ? str_or(step->hint, "Remove the cause, then retry the job.") : NULL;
    StepProgress progress = {state, .cause = state == STATE_FAILED ? step->reason : NULL, .hint = hint,
                             .finding = step->finding, .inapplicable = step->inapplicable};
    const char *outcome = state == STATE_FAILED      ? str_format(a, "failed. %s\n%s", step->reason, hint)
                          : state == STATE_CANCELLED ? "cancelled"
                          : step->finding
                              ? str_format(a, "%s. %s", step->inapplicable ? "does not apply" : "passed", step->finding)
                              : str_format(a, "done in %s", duration_format(a, age_of(step)));
    return record_step(step->engine, step->job, slot, progress, str_format(a, "%s: %s", slot->plan.title, outcome),
                       error);
}

StepState step_take_turn(Engine *engine, Job *job, Slot *slot, bool cancelling, bool *requeued)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR error = {0};
    Step step = {.arena = a, .engine = engine, .job = job, .slot = slot};
    int64_t called = engine_now(engine);
    if (slot->began < 0)
        slot->began = slot->timed_from = called;

    StepState state = slot->state;
    bool recorded = state == STATE_RUNNING ||
                    record_step(engine, job, slot, (StepProgress){.state = STATE_RUNNING}, slot->plan.title, &error);
    if (recorded) {
        StepResult result = cancelling ? STEP_AGAIN : call(&step);
        state = result == STEP_DONE     ? STATE_DONE
                : result == STEP_FAILED ? STATE_FAILED
                : cancelling            ? STATE_CANCELLED
                                        : STATE_RUNNING;
        if ((state == STATE_FAILED || state == STATE_CANCELLED) && !abandon(&step))
            state = STATE_RUNNING;
        *requeued = result == STEP_REQUEUE;
        recorded = state == STATE_RUNNING ? result == STEP_FAILED || record_wait(&step, &error)
                                          : record_end(&step, state, &error);
        /* What is not stored has not happened: the step runs again, and finds its work done. */
        if (!recorded)
            state = STATE_RUNNING;
    }
    if (!recorded) {
        log_line("job %" PRId64 " waits for the store: %s", job->id, error.message);
        step.faulted = true;
    }
    slot->due = engine_now(engine) + pause_after(&step, engine_now(engine) - called);
    return state;
}
