#pragma once

#include "slipway/app.h"

#include <pthread.h>

typedef struct {
    const char *digest;
    const Site *site;
    Proxmox *proxmox;
} Connection;

struct App {
    Arena *arena;
    AppOptions options;
    Store *store;
    Tools tools;
    const Grammar *grammar;
    Engine *engine;
    const Secret *setup_code;

    pthread_mutex_t lock; /* for the members below */
    pthread_cond_t interrupted;
    LIST(Connection) connections;
    bool agenda_changed;
    json_t *failed_sign_ins; /* by address */

    pthread_mutex_t hashing; /* one password at a time, which bounds Argon2's memory */
    pthread_t monitor, timekeeper;
};

bool call_audit(Call *call, const char *target, json_t *details);
/* Audits and commits. Returns `answer`, or NULL. */
json_t *call_commit(Call *call, Transaction *transaction, const char *target, json_t *details, json_t *answer);
void call_set_code(Call *call, const char *code);
int64_t call_limit(const Call *call);

/* Everything but the Spec. */
bool work_open(App *app, const char *site, Work *work, Error *error);
/* With the Spec of a stored definition. */
bool work_open_definition(App *app, Arena *a, const char *definition, Work *work, Error *error);
/* The cluster's newest job, or JSON null. */
json_t *latest_job(Arena *a, Store *store, const char *cluster, Error *error);
bool job_is_unfinished(const json_t *job);

/* A plan, with all that approving it needs. */
typedef struct {
    json_t *request; /* as given, completed so that planning it again means the same */
    const char *cluster, *definition;
    int64_t revision; /* in force when it was made */
    bool definition_changed;
    json_t *latest_job; /* or JSON null */
    Inputs inputs;
    World *world;
    Plan plan;
} Draft;

/* False when the request itself is wrong. What is wrong with the definition or the world is in the plan. */
bool draft_plan(App *app, Arena *a, const json_t *request, Draft *draft, Error *error);
json_t *draft_to_json(Arena *a, const Draft *draft);
/* Stores it for approval, if it can be approved, and returns what the API shows. */
json_t *draft_save(Call *call, const Draft *draft);
/* Writes revision, ledger, job and audit entry at once. `plan` is the saved plan that it uses up, or 0. */
json_t *draft_start(Call *call, const Draft *draft, int64_t plan, json_t *details);
/* Refuses, with the draft as the plan to look at instead. */
json_t *refuse_as_stale(Call *call, const Draft *draft, const char *message);

/* Plans a saved plan again, and starts its job if it would still do the same. */
json_t *start_saved_plan(Call *call, json_t *saved, int64_t id, json_t *details);
/* The stored definition's Work, and the ledger, of the cluster that the path names. */
const Ledger *open_cluster(Call *call, Work *work, const char **definition);

/* ---- agenda.c: what is due at a time ---- */

json_t *make_appointment(Call *call, json_t *saved);
/* What the API shows of the cluster's, or JSON null. */
json_t *appointment_of(Arena *a, const json_t *appointments, const char *cluster);
void agenda_wake(App *app);
void *keep_agenda(void *app);
/* Until the time has passed or, with `wakes`, the agenda changes. False when the server stops. */
bool app_wait(App *app, int64_t pause, bool wakes);

/* Looks at the cluster now, and stores its health and drift. */
bool check_cluster(App *app, const char *name, Error *error);
void *monitor_clusters(void *app);
