#pragma once

#include "slipway/jobs.h"

#include <pthread.h>

/* A step between its calls. While `busy`, one worker owns all but `state` and `holding`, which change under the lock.
 */
typedef struct {
    StepId id;
    PlannedStep plan;
    const StepHandler *handler;
    StepState state;
    bool busy;
    bool holding; /* it has taken its lanes */
    int64_t priority;
    int64_t began, due;    /* by the engine's clock; `began` is -1 before the first call */
    int64_t timed_from;    /* where its deadline counts from */
    int64_t abandoning;    /* when undoing began, or -1 */
    int polls;             /* calls in a row that waited for the same thing */
    int faults;            /* transient ones in a row */
    int64_t started;       /* by the wall clock */
    CryptoKey stored_wait; /* a digest of what the stored progress says that it waits for */
    json_t *journal;
} Slot;

typedef struct Job {
    struct Job *next;
    Arena *arena;
    int64_t id;
    void *context;
    const char *unusable; /* why there is no context */
    const char *damage;   /* why it has no steps */
    bool unloaded;        /* it only stands for a job that is to be loaded again */
    LIST(Slot) slots;
    Party party;  /* cancelled when the job is */
    size_t calls; /* of its steps, under way */
    bool paused, closing;
    int64_t due;
} Job;

struct Engine {
    EngineOptions options;
    Arena *arena;
    pthread_mutex_t lock;
    pthread_cond_t changed, event_stored;
    Threads *workers;
    size_t idle_workers;
    Job *jobs;
    json_t *narrowed; /* lanes that are down to one holder */
    uint64_t events;
    bool stopping;
};

struct Step {
    Arena *arena;
    Engine *engine;
    Job *job;
    Slot *slot;
    const char *reason, *hint, *finding;
    bool faulted, inapplicable;
};

typedef struct {
    Job *job;
    Slot *slot; /* NULL: the job is to be closed, or loaded */
} Turn;

int64_t engine_now(const Engine *engine);
void engine_announce(Engine *engine);

/* Whether it takes a lane that is held until a later step, as a disruption's first step does. */
bool opens_span(const Slot *slot);
/* With the lock held. Gives no job when nothing is due; `wake` is then when something will be. */
Turn schedule_next(Engine *engine, int64_t *wake);

/* Without the lock. Calls the step once, stores what came of it, and returns its new state. */
StepState step_take_turn(Engine *engine, Job *job, Slot *slot, bool cancelling, bool *requeued);

enum { STORE_RETRY = 5 * SECOND };

/* One that is `unloaded`, if the store cannot give it. */
Job *job_load(Engine *engine, int64_t id);
CryptoKey wait_digest(const char *reason);
bool job_close(Engine *engine, Job *job, bool cancelled, Error *error);
bool record_step(Engine *engine, const Job *job, Slot *slot, StepProgress progress, const char *message, Error *error);
bool record_log(Engine *engine, const Job *job, const Slot *slot, const char *level, const char *message, Error *error);
