/* What the use cases share with control/. The API and the command line need none of it. */
#pragma once

#include "slipway/autopilot.h"
#include "slipway/service.h"

#include <pthread.h>

typedef struct {
    const char *digest;
    const Site *site;
    Proxmox *proxmox;
} SiteConnection;

typedef struct Tally Tally;
typedef struct Lookout Lookout;
typedef struct Earmark Earmark;

struct App {
    Arena *arena;
    AppOptions options;
    Store *store;
    Tools tools;
    const Grammar *grammar;
    Engine *engine;
    const Secret *setup_code;
    const char *process_id; /* random, and no secret */
    Threads *lookout_threads;
    CryptoKey flow_key; /* seals the sign-ins that are under way at an OpenID provider */

    pthread_mutex_t lock; /* for the members below */
    pthread_cond_t interrupted, looked;
    LIST(SiteConnection) connections;
    bool schedules_changed, outbox_changed, autopilots_changed;
    json_t *failed_attempts; /* by address, and by address and name */
    json_t *terminals;       /* that wait to be signed in, by their code */
    json_t *checks_stored;   /* cluster name to when the check began that its status is from */
    Tally *tallies;
    Lookout *lookouts;
    int awaiting_looks;
    Earmark *earmarks;
    Strings own_urls;

    pthread_mutex_t hashing; /* one password at a time, which bounds Argon2's memory */
};

/* Until the time has passed, or that flag of the App's is raised. False when the server stops. */
bool app_wait(App *app, int64_t pause, bool *flag);
void app_raise(App *app, bool *flag);
void wake_schedules(App *app);

/* ---- connections.c ---- */

/* For a job: with the Spec of its definition, and a client that outlasts a slow Proxmox. */
bool env_open_for_job(App *app, Arena *a, const char *definition, Tuning tuning, ClusterEnv *env, Error *error);
/* The same for a cluster as it stands, with its ledger. */
const Ledger *env_open_for_cluster(App *app, Arena *a, const char *cluster, ClusterEnv *env, Error *error);

/* ---- draft.c ---- */

/* A plan, with all that starting it needs. */
typedef struct Draft {
    PlanRequest request; /* as given, completed so that planning it again means the same */
    const char *cluster, *definition;
    int64_t revision; /* in force when it was made */
    bool definition_changed;
    Tuning tuning;
    json_t *exported; /* the definition in the export that it adopts from */
    bool moves_in;    /* from another appliance, with its ledger */
    size_t parsed;    /* how many of the plan's problems, from the first, reading the definition found */
    JobSummary latest_job;
    Inputs inputs;
    World *world;
    Plan plan;
    LIST(struct Draft) parts; /* of a plan for a site: each cluster that its job keeps busy */
} Draft;

/* False when the request itself is wrong. What is wrong with the definition or the world is in the plan. */
bool draft_plan(App *app, Arena *a, PlanRequest request, Draft *draft, Error *error);

/* ---- submit.c ---- */

typedef struct {
    Mandate mandate;
    PlanRequest request;
    int64_t saved_plan; /* the one that it uses up, or 0 */

    const Appointment *appointment; /* the one that it keeps, or NULL */
    /* The autopilot's, which gets the deed in the job's own transaction; and when its switch was last touched. */
    const Logbook *logbook;
    int64_t switch_changed;
} Submission;

typedef enum { SUBMIT_STARTED, SUBMIT_BUSY, SUBMIT_STALE, SUBMIT_REFUSED } SubmitOutcome;

/* The one way to start a job. It plans the request and asks the policy. Then it stores the revision, the ledger, the
 * job and the audit entry in one transaction. Any other outcome sets the call's error. */
SubmitOutcome submit(Call *call, const Submission *submission, int64_t *job);

/* ---- status.c, estimates.c, backups.c ---- */

/* Looks at the cluster now, and stores its health and drift. */
bool check_cluster(App *app, const char *name, Error *error);
/* The same for a check by the clock, which keeps no connection open. It leaves what it saw in `draft`. */
bool check_cluster_routinely(App *app, Arena *a, const char *name, Draft *draft, Error *error);
/* The same for each cluster, several at a time. Failures are logged. */
void check_clusters(App *app);
bool learn_pace(App *app, int64_t job, Error *error);
/* When the newest scheduled backup was made, or 0. */
int64_t last_scheduled_backup(Arena *a, const App *app);
/* `settings` are the stored ones. It also deletes those that are one too many. */
bool make_scheduled_backup(Call *call, const json_t *settings);

/* ---- autopilot.c ---- */

/* Looks at a cluster that runs no job, and starts what the autopilot decides on. Returns when to look again at the
 * latest. */
int64_t fly_cluster(App *app, const char *cluster, bool after_gap);
/* Holds an unfinished job to its window. */
void mind_job(App *app, const JobSummary *job, const UpdateWindow *window);

/* ---- returns.c ---- */

void watch_lost_hosts(App *app);

/* ---- endings.c ---- */

/* If the job has destroyed its cluster, this ends the roles and the history that go with the name. */
bool end_cluster_of_job(App *app, int64_t job, Error *error);

/* ---- restoration.c ---- */

/* Whether it was restored from a backup that no admin has accepted yet. */
bool app_is_held(App *app);
/* The URL at which the appliance that made the backup still answers, or NULL. */
const char *find_twin(App *app, Arena *a, Strings *asked);

/* ---- notify.c, delivery.c ---- */

typedef struct {
    const char *event, *cluster, *title, *text;
    const char *page; /* in the dashboard */
} Notice;

/* Queues it for each channel that wants it, in the caller's transaction if there is one. */
bool notify(App *app, Notice notice, Error *error);
bool notify_of_job(App *app, int64_t job, Error *error);

Attempt deliver(App *app, Arena *a, const Channel *channel, const Notification *notification);
/* What waits for the channel is due at once. */
bool resend_waiting(App *app, const char *channel, Error *error);
/* Stores it as the channel's last delivery. */
bool record_attempt(App *app, const char *channel, Attempt attempt, bool given_up, Error *error);
