/* The step engine. It runs stored graphs of steps and knows nothing of what they do. */
#pragma once

#include "slipway/store.h"

/* ---- For steps. A Step is valid during one call, on one worker thread. ---- */

typedef struct Step Step;

typedef enum {
    STEP_DONE,
    STEP_AGAIN,   /* waiting; keeps its lanes */
    STEP_REQUEUE, /* crowded out; its lanes shrink to one, and it queues again */
    STEP_FAILED,
} StepResult;

typedef struct {
    StepKind kind;
    /* Looks, acts at most once, and never sleeps. It may be called again after a crash at any point. */
    StepResult (*run)(Step *step);
    int64_t timeout;
    int64_t estimate; /* decides which ready step goes first */
    /* Optional: undoes a half-done step when its job is cancelled or it runs out of time. */
    StepResult (*abandon)(Step *step);
} StepHandler;
typedef LIST(StepHandler) StepHandlers;

/* Freed when the call returns. */
Arena *step_arena(const Step *step);
void *step_context(const Step *step);
const StepArgs *step_args(const Step *step);
/* By the engine's clock, since the step began, the server last started or an unbounded wait ended. */
int64_t step_elapsed(const Step *step);
json_t *step_recall(const Step *step, const char *key);
/* NULL forgets. It is recalled only once it is on the disk: at once, or when the caller's transaction is committed. */
bool step_remember(Step *step, const char *key, json_t *value, Error *error);
void step_log(Step *step, const char *format, ...) PRINTF(2, 3);

/* Pauses the step's job, once, and ends the step. */
StepResult step_pause_job(Step *step, const char *message);
/* Ends the step well, with a finding that the job shows. A check that is not `applicable` neither passed nor failed. */
StepResult step_conclude(Step *step, bool applicable, const char *format, ...) PRINTF(3, 4);
/* `format` completes "waiting for …". */
StepResult step_wait(Step *step, const char *format, ...) PRINTF(2, 3);
/* The same for a wait that may take any time, such as for a backup. The step's own time starts anew after it. */
StepResult step_wait_unbounded(Step *step, const char *format, ...) PRINTF(2, 3);
/* What a person can do, should the step fail or run out of time. */
void step_hint(Step *step, const char *format, ...) PRINTF(2, 3);
StepResult step_fail(Step *step, const char *format, ...) PRINTF(2, 3);
/* Transient errors are tried again with backoff until the deadline. Others fail the step. */
StepResult step_error(Step *step, const Error *error);
StepResult step_requeue(Step *step, const Error *error);
/* STEP_DONE when `succeeded`; else step_error. */
StepResult step_outcome(Step *step, bool succeeded, const Error *error);

/* ---- The engine. Any thread may call it. A step that is due gets a thread, up to eight for each job, so one that
   waits for a program or a peer holds up no other job. ---- */

typedef struct Engine Engine;

typedef struct {
    Store *store;
    StepHandlers handlers;
    bool threaded; /* else nothing runs but through engine_run_one */
    void *owner;
    int64_t (*clock)(void *owner);
    /* What step_context gives, in an arena that lasts as long as the job runs. */
    void *(*open_job)(void *owner, Arena *a, int64_t job, Error *error);
    /* Optional: called after the last step, before the job counts as ended. */
    void (*close_job)(void *owner, void *context);
    /* Optional: called in the transaction that ends the job. */
    bool (*job_ended)(void *owner, int64_t job, Error *error);
} EngineOptions;

/* Resumes every unfinished job. Stopped with the arena, leaving them to the next start. */
Engine *engine_start(Arena *a, const EngineOptions *options, Error *error);
/* Starts no more steps. Those under way end as they will. */
void engine_pause(Engine *engine);
/* Takes up a job that was just stored. If the store cannot give it now, it is tried again. */
void engine_submit(Engine *engine, int64_t job);
/* For a job that is stored as cancelling. */
void engine_cancel(Engine *engine, int64_t job);
/* Stores it too, with a line in the job's log. A paused job ends the disruption that is under way, and starts no more.
 */
bool engine_set_paused(Engine *engine, int64_t job, bool paused, const char *message, Error *error);
/* Does one piece of due work on this thread; false when there is none. */
bool engine_run_one(Engine *engine);
/* Waits until an event was stored after the count `seen`, and returns the new count. */
uint64_t engine_await_events(Engine *engine, uint64_t seen, int64_t timeout);
