#pragma once

#include "slipway/service/core.h"

/* Long enough for a plan, its job and the check after it. A kept connection is not admitted anew. */
#define CONNECTION_LIFE (30 * SECOND)

AuditEntry call_entry(const Call *call, const char *target, const char *outcome, json_t *details);
bool call_audit(Call *call, const char *target, json_t *details);
/* Audits and commits. Returns `answer`, or NULL. */
json_t *call_commit(Call *call, Transaction *transaction, const char *target, json_t *details, json_t *answer);
void call_set_code(Call *call, const char *code);
/* Refuses the request for that field of its body, so that a form can show the message there. It is false. */
bool call_refuse_field(Call *call, const char *field, const char *format, ...) PRINTF(3, 4);
/* With `?create=true`, a PUT replaces nothing. */
bool call_may_replace(Call *call, const char *what, bool exists);
int64_t call_limit(const Call *call);
/* Whether a list that is narrowed to that name has earlier clusters too: on request, or when none has it now. */
bool lists_former(const Call *call, const char *name);

/* Each frees what its file keeps in the App. */
void refusals_close(void *app);
void lookouts_close(void *app);
void earmarks_close(void *app);

/* ---- lookouts.c ---- */

typedef struct {
    json_t *answer; /* the last that `look` gave, or NULL */
    int64_t seen;
    bool current; /* the last look is as recent as the call's maxAge asks */
} Sighting;

/* `look` gets only the call's name and kind, which must name what exists. If it failed last, the call has its error. */
Sighting look_shared(Call *call, UseCase *look);
/* The answer, with `checked` and `stale`. */
json_t *show_shared(Call *call, UseCase *look);
void lookouts_sweep(App *app);

/* ---- earmarks.c ---- */

Claims earmarks_of_others(App *app, Arena *a, const char *cluster, const char *site);
/* False when another plan has earmarked one of the same since this draft was begun. */
bool earmark(App *app, const Draft *draft);

/* ---- restoration.c ---- */

#define HELD_MESSAGE "Slipway was restored from a backup, and starts no job until an admin has seen what differs."
#define HELD_HINT "An admin runs `slipway backup accept`, or opens the review in the dashboard."
bool require_not_held(Call *call);

/* ---- access.c ---- */

bool call_may(const Call *call, Role role, const char *cluster);
bool call_require(Call *call, Role role, const char *cluster);

/* ---- throttle.c, sign_in.c, totp.c, users.c ---- */

/* Counts an attempt for that name from the caller's address before it is judged, so that parallel guesses gain nothing.
 */
bool admit_attempt(Call *call, const char *name);
void forgive_attempts(Call *call, const char *name);
/* The same for a user's codes, from anywhere. */
bool admit_code(Call *call, const char *name);
void forgive_codes(Call *call, const char *name);
/* The user, if the body's `field` is their password. */
json_t *check_password(Call *call, const char *name, const char *field);
/* Uses up the body's `code`. The caller stores the user. */
bool check_second_factor(Call *call, json_t *user);
json_t *open_session(Call *call, const json_t *user);
/* Whether an invitation's secret is one of these users', who is then returned. */
json_t *invited_user(Call *call, const char *secret);

/* ---- approvals.c, appointments.c ---- */

/* Sets its `overtaken_by`. */
void note_overtaking(Call *call, ShownPlan *plan);
json_t *await_second_person(Call *call, SavedPlan *saved, const Approval *approval);
json_t *make_appointment(Call *call, const SavedPlan *saved, const Approval *approval);

/* ---- endings.c, exports.c ---- */

/* Ends the roles and the history that go with the name of a cluster that is gone. */
bool end_cluster(App *app, const char *name, const char *actor, Error *error);
/* Fills in the flavor and the access from the export that the request has, if it has one. */
bool complete_from_export(Arena *a, const Grammar *grammar, const char *name, AdoptRequest *request, Error *error);
/* Names the keys of the export's definition that the adopted one lacks. */
void warn_of_export_losses(Arena *a, json_t *exported, const char *definition, Problems *problems);

/* ---- clusters.c ---- */

/* A cluster as it was last checked, with its latest job. */
typedef struct {
    ClusterSummary cluster;
    ClusterStatus status;
    JobSummary job;
} ClusterView;
typedef LIST(ClusterView) ClusterViews;

/* Those that the caller may see: all, or the one named. */
bool visible_clusters(Call *call, const char *name, ClusterViews *views);

/* ---- draft.c, estimates.c ---- */

#define TAKEN_NAME_HINT "Give the new cluster another name. To change that one, edit its definition."
/* All of draft_plan but the planning. The draft has no World when it cannot be planned. */
bool draft_observe(App *app, Arena *a, PlanRequest request, Draft *draft, Error *error);
bool draft_host_plan(App *app, Arena *a, PlanRequest request, Draft *draft, Error *error);
/* Stores whether the draft's host is drained. */
bool store_host_state(App *app, Arena *a, const Draft *draft, Error *error);
ShownPlan draft_show(Arena *a, const Draft *draft);
/* Stores it for approval, unless it has errors, and returns what the API shows. */
json_t *draft_save(Call *call, const Draft *draft);
/* NULL when earlier jobs say too little. */
const int64_t *estimate_seconds(App *app, Arena *a, StoredSteps steps);

/* ---- notify.c, messages.c, settings.c ---- */

Notification notification_of(Arena *a, Store *store, Notice notice);
/* The request that a channel of any kind but e-mail takes. */
HttpRequest message_for(Arena *a, const Channel *channel, const Notification *notification);
/* The settings without their secrets, which `names` lists; each is replaced by whether it is set. */
json_t *without_secrets(Arena *a, const json_t *settings, const char *names);
/* The body, with the stored secrets that it leaves out. */
json_t *with_stored_secrets(Call *call, const json_t *stored, const char *names);

/* ---- connections.c ---- */

/* Everything but the Spec. */
bool env_open(App *app, Arena *a, const char *site, ClusterEnv *env, Error *error);
/* The stored definition's ClusterEnv, and the ledger, of the cluster that the path names. */
const Ledger *open_cluster(Call *call, ClusterEnv *env);
/* The same, for a caller that has read the definition already. */
const Ledger *open_cluster_as(Call *call, const char *definition, ClusterEnv *env);

/* ---- logins.c, credentials.c ---- */

/* {config, knownHosts}, for OpenSSH. */
json_t *cluster_ssh(Arena *a, const ClusterEnv *env, const Ledger *ledger, Error *error);

/* For Ansible, with a group per pool. */
json_t *cluster_inventory(Arena *a, const ClusterEnv *env, const Ledger *ledger);

/* An admin's kubeconfig for the cluster's endpoint. */
const Secret *cluster_kubeconfig(Arena *a, const ClusterEnv *env, const Ledger *ledger, int64_t lifetime, Error *error);

/* One in a person's own name, whose group is bound to the rights of that role. */
const Secret *cluster_personal_kubeconfig(Arena *a, const ClusterEnv *env, const Ledger *ledger, const char *user,
                                          Role role, int64_t lifetime, Error *error);

/* An add-on's output that is read from the cluster only on request, such as a password. */
const Secret *cluster_secret_output(Arena *a, const ClusterEnv *env, const Ledger *ledger, const char *name,
                                    Error *error);

/* File name to content: the secrets and each node's configuration. */
json_t *cluster_export(Arena *a, const ClusterEnv *env, const Ledger *ledger, Error *error);
