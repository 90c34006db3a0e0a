/* Use cases. Each does its work and writes its audit entry in one transaction. Any thread may call them. */
#pragma once

#include "slipway/policy.h"
#include "slipway/steps.h"

typedef struct App App;

typedef struct {
    StoreOptions store;
    int64_t check_interval; /* between looks at each cluster; 0 for never */
} AppOptions;

/* Closed with the arena. Errors are those of store_open. */
App *app_open(Arena *a, const AppOptions *options, Error *error);

/* Cuts short whatever waits on the network or a child, so that closing is prompt. Jobs resume at the next start. */
void app_interrupt(App *app);
/* See store_generation. */
int64_t app_generation(App *app, bool with_progress);
bool app_is_stopping(const App *app);
/* Returns only if neither the store nor the engine is stuck. */
void app_check_pulse(App *app);
/* Gives back the memory that it no longer needs, and writes down what it has counted. For now and then. */
void app_rest(App *app);
/* The one-time code for making the first admin; NULL once there is one. */
const Secret *app_setup_code(App *app);
/* The stored self-signed certificate; a new one when it nears its end or lacks one of `required`. */
bool app_certificate(Arena *a, App *app, Strings required, Strings optional, Identity *identity, Error *error);

/* Where the server listens, so that an appliance that is restored from its backup can tell whether it still runs. */
void app_note_addresses(App *app, Strings urls);

/* From the console: gives the user that password and the admin role, and takes away their second factor. */
bool app_reset_admin(Store *store, const char *name, const Secret *password, Error *error);

/* From the console: connects a site, as the installer does. */
bool app_hand_over(Store *store, const Site *site, Error *error);
/* [{check, result, detail}], where a result is ok, warning or failed. Without a store, `refusal` says why. */
json_t *app_diagnose(Arena *a, Store *store, const StoreOptions *options, const Error *refusal);
/* A tar file with the diagnosis, and with nothing that a viewer could not see. */
bool app_support_bundle(Arena *a, Store *store, json_t *diagnosis, Bytes *bundle, Error *error);

/* Whom a route's role must be held on. */
typedef enum {
    REACH_EVERYWHERE,
    REACH_CLUSTER, /* the one that the path names, or its job or its plan */
    REACH_JOB,
    REACH_PLAN,
    REACH_ANY,  /* any cluster; the use case then shows or allows only those */
    REACH_SELF, /* none: anyone who is signed in, but for a change not with a limited token */
} Reach;

/* One request. Its body has been checked against the route's schema. */
typedef struct {
    App *app;
    Arena *arena;
    Credential caller; /* without a user when nobody is signed in */
    Rights rights;     /* what its user's roles and its own limits leave */
    const Secret *session, *token;
    Role role; /* what it was authorized for */
    Reach reach;
    const char *peer;           /* the client's address, */
    const char *origin;         /* and the one at which it sees Slipway */
    const char *action, *route; /* for the audit trail */
    const char *name, *kind;
    int64_t id; /* these three come from the path */
    json_t *query, *body;

    Error error;
    json_t *error_details; /* more members for the problem document */
    const char *target;    /* what a refusal is recorded against */

    Source download; /* the answer's bytes, for a route that gives a file */
    const char *media_type;
    bool session_changed; /* `session` is new, or NULL after signing out */
} Call;

/* Sets `caller`. */
bool call_authenticate(Call *call, CredentialKind kind, const Secret *secret);
bool call_authorize(Call *call, Role role, Reach reach);
/* Whether its credential is still good, for a call that lasts. */
bool call_is_still_allowed(Call *call);
/* The same, but it sets the call's error and brings its rights up to date. */
bool call_reauthorize(Call *call);
const char *call_csrf_token(const Call *call);
/* The first of its kind is an audit entry at once. Repeats are counted, and one entry now and then gives the count. */
void call_record_refusal(Call *call);
/* Writes those counts: all, or else those that are due. */
void app_record_repeats(App *app, bool all);

/* Each returns its answer, or NULL with the call's error set. */
typedef json_t *UseCase(Call *call);

UseCase show_session, create_first_admin, sign_in, sign_out, change_password, list_tokens, create_token,
    create_service_token, revoke_token;
UseCase list_sessions, revoke_session, begin_totp, confirm_totp, remove_totp, accept_invitation, begin_oidc,
    finish_oidc;
UseCase list_users, invite_user, create_service_account, update_user, delete_user, reinvite_user, list_all_tokens,
    list_all_sessions, revoke_any_token, revoke_any_session;
UseCase list_holdings, await_terminal_token, admit_terminal;
UseCase show_settings, put_general_settings, put_oidc_settings, delete_oidc_settings, put_backup_settings, rotate_keys;
UseCase list_channels, put_channel, delete_channel, try_channel, show_metrics, export_audit;
UseCase list_backups, create_backup, download_backup, delete_backup, list_approvals, reject_plan, issue_kubeconfig;
UseCase show_site_setup, fetch_certificate, try_site, list_sites, create_site, show_site, update_site, delete_site,
    check_site, put_addon_token, delete_addon_token;
UseCase enrol_site, show_offers, suggest_addresses, show_usage, show_node, read_node_log;
UseCase list_hosts, declare_host_lost, show_autopilot, switch_autopilot;
UseCase list_secrets, put_secret, delete_secret, read_secret_output, show_application;
UseCase show_schema, validate_definition, create_plan, show_plan, find_plan, approve_plan;
UseCase list_clusters, show_cluster, forget_cluster, read_credential, export_cluster, show_inventory, show_ssh,
    list_revisions, show_revision;
UseCase show_versions, list_certificates, list_snapshots, download_snapshot, delete_snapshot, cancel_appointment;
UseCase show_limits, put_limits, delete_limits, show_instance, review_restoration, accept_restoration;
UseCase list_jobs, show_job, pause_job, resume_job, cancel_job, retry_job, list_audit, verify_audit;

/* The number of the event after which the request's stream begins. */
int64_t job_events_start(Call *call);
/* The job's events after `number`. When there are none, it waits a moment, and sets `ended` if none will come. */
json_t *await_job_events(Arena *a, Call *call, int64_t number, bool wait, bool *ended);
