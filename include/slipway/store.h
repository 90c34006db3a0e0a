/* The sealed SQLite store. Any thread may call it; a transaction keeps the others out until it ends.
   A function that finds nothing fails with ERROR_NOT_FOUND. JSON results have the API's shape. */
#pragma once

#include "slipway/model.h"
#include "slipway/net.h"

typedef struct Store Store;

typedef struct {
    const char *folder, *key_path;
    const Secret *passphrase; /* of the master key, if it has one */
    bool beside_server;       /* for a repair from the console: takes no lock, and makes or migrates nothing */
} StoreOptions;

/* Makes the folder and the master key when both are new. Closed with the arena. ERROR_UNAUTHENTICATED when the
   passphrase is missing or wrong. */
Store *store_open(Arena *a, const StoreOptions *options, Error *error);
/* Grows whenever something is written. A job's steps and its log count only `with_progress`. */
int64_t store_generation(Store *store, bool with_progress);
bool store_has_passphrase(const Store *store);
/* Seals everything anew under a new key, with a new master key that has this passphrase or none. Others go on using the
   store meanwhile. `entry` is written as the keys are switched. */
typedef struct AuditEntry AuditEntry;
bool store_rotate_keys(Store *store, const Secret *passphrase, const AuditEntry *entry, Error *error);
/* SQLite's own check, and that every sealed value opens. */
bool store_check(Store *store, Error *error);
/* A hash that nobody can make without the store's keys. */
const char *store_keyed_hash(Arena *a, const Store *store, const char *purpose, const char *message);

/* One file with the database, its keys and the snapshots, made while the store is in use. */
bool backup_write(Store *store, const char *path, const Secret *passphrase, Error *error);
/* Into a data folder that has no user yet, and is not in use. It changes nothing unless all of the file is good. */
bool backup_restore(const StoreOptions *options, Source file, const Secret *passphrase, Error *error);

/* A restored store is held until an admin has seen how the world differs from it. */
typedef struct {
    int64_t restored; /* 0 unless it is held */
    int64_t made;     /* the backup */
} Restoration;

bool restoration_get(Store *store, Restoration *restoration, Error *error);
bool restoration_end(Store *store, Error *error);
/* No secret. Backups and rotations keep it. */
const char *appliance_id(Arena *a, const Store *store);
/* The URLs at which its server last listened. */
bool appliance_addresses(Arena *a, Store *store, Strings *urls, Error *error);
bool appliance_set_addresses(Store *store, Strings urls, Error *error);

/* Rolls back at the end of its scope unless committed. Transactions nest. */
typedef struct {
    Store *store;
    bool open;
} Transaction;

#define AUTO_TRANSACTION __attribute__((cleanup(transaction_end), unused)) Transaction
Transaction transaction_begin(Store *store);
bool transaction_commit(Transaction *transaction, Error *error);
void transaction_end(Transaction *transaction);
/* Calls `then` with a copy of `context` once the outermost transaction is committed, with the store still locked. It
 * never does if this transaction or one around it is rolled back. For keeping memory in step with the store. */
void transaction_on_commit(Transaction *transaction, void (*then)(const void *context), const void *context,
                           size_t size);

json_t *setting_get(Arena *a, Store *store, const char *name, Error *error);
/* An empty object when there is none. */
json_t *setting_or_empty(Arena *a, Store *store, const char *name, Error *error);
bool setting_put(Store *store, const char *name, const json_t *value, Error *error);
bool setting_delete(Store *store, const char *name, Error *error);

/* ---- People ---- */

/* A user is {name, created, role, clusters: {NAME: role}, disabled, password, invitation, totp, newTotp, oidc}. */
bool users_exist(Store *store, bool *exist, Error *error);
json_t *users_list(Arena *a, Store *store, Error *error);
json_t *user_get(Arena *a, Store *store, const char *name, Error *error);
/* None for one who is disabled. */
bool user_rights(Arena *a, const json_t *user, Rights *rights, Error *error);
bool user_put(Store *store, const json_t *user, Error *error);
bool user_delete(Store *store, const char *name, Error *error);

typedef enum { CREDENTIAL_SESSION, CREDENTIAL_TOKEN } CredentialKind;
typedef struct {
    int64_t id;
    CredentialKind kind;
    const char *user, *name;
    int64_t expires; /* 0 for never */
    TokenLimits limits;
} Credential;

/* Sets the id, and returns the secret, of which only a hash is kept. */
const Secret *credential_issue(Arena *a, Store *store, Credential *credential, Error *error);
/* `rights` are its user's. */
bool credential_find(Arena *a, Store *store, CredentialKind kind, const Secret *secret, Credential *found,
                     Rights *rights, Error *error);
/* Here a NULL `user` is every user. */
json_t *credentials_list(Arena *a, Store *store, CredentialKind kind, const char *user, Error *error);
bool credential_revoke(Store *store, CredentialKind kind, const char *user, int64_t id, Error *error);
bool sessions_revoke_others(Store *store, const char *user, int64_t kept, Error *error);
/* Sessions and tokens. */
bool credentials_revoke_all(Store *store, const char *user, Error *error);

/* ---- Sites ---- */

Site *site_get(Arena *a, Store *store, const char *name, Error *error);
json_t *sites_list(Arena *a, Store *store, Error *error);
bool site_put(Store *store, const Site *site, Error *error);
bool site_delete(Store *store, const char *name, Error *error);

bool lost_hosts_get(Arena *a, Store *store, const char *site, LostHosts *lost, Error *error);
bool lost_hosts_put(Store *store, const char *site, const LostHosts *lost, Error *error);
bool drained_hosts_get(Arena *a, Store *store, const char *site, Strings *hosts, Error *error);
bool drained_hosts_put(Store *store, const char *site, Strings hosts, Error *error);

/* ---- Secrets that definitions refer to by name ---- */

/* Each is {name, version, author, updated}. No version is used twice. */
json_t *stored_secrets_list(Arena *a, Store *store, Error *error);
bool stored_secret_versions(Arena *a, Store *store, SecretVersions *versions, Error *error);
const Secret *stored_secret_get(Arena *a, Store *store, const char *name, Error *error);
bool stored_secret_put(Store *store, const char *name, const Secret *value, const char *author, Error *error);
bool stored_secret_delete(Store *store, const char *name, Error *error);

/* ---- Clusters, their revisions and their ledger ---- */

Ledger *ledger_get(Arena *a, Store *store, const char *cluster, Error *error);
/* With that node and the control plane, but no other worker. */
Ledger *ledger_get_around(Arena *a, Store *store, const char *cluster, const char *uuid, Error *error);
/* Creates the cluster if it is new. ERROR_CONFLICT when another cluster holds one of the claims. */
bool ledger_put(Store *store, const Ledger *ledger, Claims claims, Error *error);
/* A change to the ledger's state and one node's record, on what the store holds now. It holds a transaction until the
   end of its scope, and changes no Ledger in memory. */
typedef struct {
    LedgerState state;
    NodeRecord record;
    Transaction transaction;
    Arena *arena;
    Error *error;
    const char *cluster;
    const json_t *state_before, *record_before; /* the first is NULL when reading failed, and committing then does */
} LedgerEdit;

#define AUTO_LEDGER_EDIT __attribute__((cleanup(ledger_edit_end))) LedgerEdit
/* `uuid` may be NULL. */
LedgerEdit ledger_edit(Arena *a, Store *store, const char *cluster, const char *uuid, Error *error);
bool ledger_commit(LedgerEdit *edit);
void ledger_edit_end(LedgerEdit *edit);

bool ledger_set_secrets(Store *store, const char *cluster, const Secret *secrets, Error *error);
bool ledger_release_node(Store *store, const char *cluster, const char *uuid, Error *error);
/* One that no node has, such as a former VIP. */
bool ledger_release_address(Store *store, const char *cluster, Address address, Error *error);
/* Every other cluster's addresses, and its VMIDs when it is on the same site. */
bool claims_of_others(Arena *a, Store *store, const char *cluster, const char *site, Claims *claims, Error *error);

/* All clusters, or the one named. */
bool clusters_list(Arena *a, Store *store, const char *name, ClusterSummaries *clusters, Error *error);
/* Empty on failure. */
Strings cluster_names(Arena *a, Store *store, Error *error);
bool cluster_set_status(Store *store, const char *name, const ClusterStatus *status, Error *error);
bool cluster_delete(Store *store, const char *name, Error *error);
bool cluster_exists(Store *store, const char *name);
/* From now on, the jobs and audit entries so far are those of a former cluster, and its saved plans are gone. */
bool cluster_end_history(Store *store, const char *name, Error *error);

/* Of a cluster that need not exist. All zero when it has none. */
bool limits_get(Arena *a, Store *store, const char *cluster, ClusterLimits *limits, Error *error);
bool limits_put(Store *store, const char *cluster, const ClusterLimits *limits, Error *error);

/* Number 0 is the newest. */
const Revision *revision_get(Arena *a, Store *store, const char *cluster, int64_t number, Error *error);
/* The newest revision's text. */
const char *definition_in_force(Arena *a, Store *store, const char *cluster, Error *error);
json_t *revisions_list(Arena *a, Store *store, const char *cluster, Error *error);
bool revision_add(Store *store, const char *cluster, const Revision *revision, Error *error);

/* All zero for one that has done nothing yet. */
bool autopilot_get(Arena *a, Store *store, const char *cluster, AutopilotSwitch *lever, Logbook *logbook, Error *error);
bool autopilot_put_switch(Store *store, const char *cluster, const AutopilotSwitch *lever, Error *error);
bool autopilot_put_logbook(Store *store, const char *cluster, const Logbook *logbook, Error *error);

/* ---- etcd snapshots ---- */

const char *snapshot_path(Arena *a, const Store *store, int64_t id);
/* A new file for one that is being written. */
const char *snapshot_draft_path(Arena *a, const Store *store);
/* Takes the draft file in, and sets the ID. */
bool snapshot_add(Store *store, const char *cluster, const char *draft, Snapshot *snapshot, Error *error);
bool snapshot_update(Store *store, const Snapshot *snapshot, Error *error);
/* Newest first. */
bool snapshots_list(Arena *a, Store *store, const char *cluster, Snapshots *snapshots, Error *error);
/* ID 0 is the newest. */
Snapshot *snapshot_get(Arena *a, Store *store, const char *cluster, int64_t id, Error *error);
/* ID 0 is all of them. Their files go at the next sweep. */
bool snapshot_delete(Store *store, const char *cluster, int64_t id, Error *error);
/* Removes files that have no row; with `drafts`, also those that are unfinished. Never inside a transaction. */
void snapshots_sweep(Store *store, bool drafts);

/* ---- Approved plans that wait for their window, one per cluster ---- */

bool appointment_put(Store *store, const Appointment *appointment, Error *error);
bool appointment_delete(Store *store, const char *cluster, Error *error);
bool appointments_list(Arena *a, Store *store, Appointments *appointments, Error *error);

/* ---- Plans that wait for approval: for a day, or for a week once one person has given theirs. ---- */

/* Sets its ID. */
bool saved_plan_add(Store *store, SavedPlan *plan, Error *error);
bool saved_plan_await_second(Store *store, const SavedPlan *plan, Error *error);
bool saved_plans_waiting(Arena *a, Store *store, SavedPlans *plans, Error *error);
SavedPlan *saved_plan_get(Arena *a, Store *store, int64_t id, Error *error);
/* Their newest that applies that text and asks for nothing more. */
bool saved_plan_find(Store *store, const char *author, const char *definition, int64_t *id, Error *error);
bool saved_plan_delete(Store *store, int64_t id, Error *error);

/* ---- Jobs ---- */

typedef struct {
    int64_t id, before; /* 0 for any */
    const char *cluster, *kind, *state;
    const char *actor;       /* or author */
    const Strings *clusters; /* the only ones to list, or NULL */
    bool unfinished;
    bool without_former; /* the jobs of clusters that are gone */
    int64_t limit;
} JobFilter;

/* As running. Sets its ID. */
bool job_add(Store *store, JobSummary *job, const JobContent *content, PlannedSteps steps, Error *error);
/* Newest first. */
bool jobs_list(Arena *a, Store *store, JobFilter filter, JobSummaries *jobs, Error *error);
const JobSummary *job_get(Arena *a, Store *store, int64_t id, Error *error);
/* It may be a job of the cluster's site. Its ID is 0 when the cluster has had none. */
const JobSummary *latest_job(Arena *a, Store *store, const char *cluster, Error *error);
const JobContent *job_content(Arena *a, Store *store, int64_t id, Error *error);
bool job_set_state(Store *store, int64_t id, JobState state, Error *error);

/* Deletes one job that ended before then, but never a cluster's last. False with no error when there is none. */
bool job_expire_one(Store *store, int64_t before, Error *error);
/* Each is {state, count}. */
json_t *jobs_count(Arena *a, Store *store, Error *error);

bool steps_list(Arena *a, Store *store, int64_t job, StoredSteps *steps, Error *error);
/* Without their arguments, lanes and journals, which only running them needs. */
bool steps_outline(Arena *a, Store *store, int64_t job, StoredSteps *steps, Error *error);
bool step_put_progress(Store *store, int64_t job, StepId step, const StepProgress *progress, Error *error);
json_t *step_get_journal(Arena *a, Store *store, int64_t job, StepId step, Error *error);
bool step_put_journal(Store *store, int64_t job, StepId step, const json_t *journal, Error *error);

/* Numbered from 1 within their job. */
bool event_add(Store *store, int64_t job, const char *type, const json_t *data, Error *error);
/* Which is the newest one's number. 0 after an error, too. */
int64_t events_count(Store *store, int64_t job, Error *error);
/* Each one's `data` is JSON text on one line, as a stream sends it. */
json_t *events_after(Arena *a, Store *store, int64_t job, int64_t number, int64_t limit, Error *error);

/* ---- Channels, and the notifications that are yet to be delivered ---- */

bool channels_list(Arena *a, Store *store, Channels *channels, Error *error);
bool channels_put(Store *store, Channels channels, Error *error);
bool deliveries_list(Arena *a, Store *store, Deliveries *deliveries, Error *error);
bool deliveries_put(Store *store, Deliveries deliveries, Error *error);

bool outbox_add(Store *store, const char *channel, Notification notification, Error *error);
/* Oldest first. */
bool outbox_list(Arena *a, Store *store, Outbox *outbox, Error *error);
bool outbox_update(Store *store, const OutboxEntry *entry, Error *error);
bool outbox_delete(Store *store, int64_t id, Error *error);

/* ---- Audit trail ---- */

struct AuditEntry {
    const char *actor, *action, *target, *outcome;
    const json_t *details;
};

/* What is 0 or NULL does not filter. */
typedef struct {
    int64_t before, limit, since, until;
    const char *actor, *action, *target, *outcome; /* an action also stands for those below it */
    const char *text;                              /* words anywhere in the entry */
    bool former;                                   /* with `target`: also what concerns earlier clusters of that name */
} AuditFilter;

bool audit_add(Store *store, const AuditEntry *entry, Error *error);
json_t *audit_list(Arena *a, Store *store, AuditFilter filter, Error *error);
/* {intact, entries, problem}. */
json_t *audit_verify(Arena *a, Store *store, Error *error);
