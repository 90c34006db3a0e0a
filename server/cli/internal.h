#pragma once

#include "slipway/api.h"
#include "slipway/control.h"

#include <inttypes.h>
#include <stdio.h>

enum { EXIT_CHANGES = 2, EXIT_UNHEALTHY = 2 };

typedef struct {
    Arena *arena;
    Strings arguments;
    json_t *options; /* name to the list of its values; a switch has "" */
    bool json;
    HttpPool *pool;
    const json_t *login; /* {url, token, fingerprint} from `slipway login`, once read */
    Error error;
    json_t *problem; /* the server's problem document, after a refusal */
    bool unreachable;
    int64_t timeout;             /* for a request; 0 for the usual one */
    MergedDefinition definition; /* once it is read */
    bool takes_text;             /* an answer that is no JSON is then a string */
    bool anonymous;              /* it has no token yet */
    bool verbatim;               /* the user wrote the request, so its fields are the names that they know */
} Cli;

/* Returns the exit status. With `error` set, that is printed. */
typedef int Handler(Cli *cli);

typedef struct {
    const char *name;
    const char *arguments; /* `[NAME]` is optional, `NAME...` repeats */
    const char *options;   /* names from the table of options; `NAME+` may be repeated */
    Handler *run;
    const char *summary, *example;
} Subcommand;

typedef struct {
    const char *name, *value, *summary;
} Option;

extern const Subcommand subcommands[];
extern const Option options[];

const char *argument(const Cli *cli, size_t index);
const char *option(const Cli *cli, const char *name);
Strings option_values(const Cli *cli, const char *name);
bool option_number(Cli *cli, const char *name, json_t *into, const char *key);

const Option *find_option(const char *name);
/* The one that the words begin with, which then lose its name; or NULL. */
const Subcommand *find_subcommand(Arena *a, Strings *words);
/* With `json`. */
Strings options_of(Arena *a, const Subcommand *subcommand);

/* help.c */
const char *option_usage(Arena *a, const Option *described);
const char *usage(Arena *a, const Subcommand *subcommand);
int print_overview(Arena *a);
int print_usage(Arena *a, const Subcommand *subcommand);
/* Those whose first word that is, or with NULL all. False when there is none. */
bool print_commands(Arena *a, const char *word);
/* What the user may have meant by words that are no command, or NULL. */
const char *nearest_commands(Arena *a, Strings words);

/* reference.c */
const char *example(Arena *a, const Subcommand *subcommand);
int print_reference(Arena *a);
int print_manual_page(Arena *a);

/* login.c. NULL when there is none. */
const json_t *saved_login(Cli *cli);
/* Below the folder that an XDG variable names, or else below `usual` in the home folder. */
const char *own_file(Arena *a, const char *variable, const char *usual, const char *name);
/* With its folder, for this user alone. */
bool save_private(const char *path, Bytes content, Error *error);
/* The fingerprint to pin, once the option or a person has confirmed it; "" when the system's authorities vouch. */
const char *confirm_certificate(Cli *cli, const char *url, const char *where);

bool confirm_fingerprint(Cli *cli, const char *url, const char *fingerprint, const char *where);
#define WHERE_PROXMOX_SHOWS_IT "Proxmox shows it under the host's System > Certificates"

/* exec_plugin.c. The answer with a kubeconfig that has `slipway credential` in the place of a certificate. */
json_t *kubeconfig_with_plugin(Cli *cli);

/* welcome.c */
Strings own_names(Arena *a);
/* To standard output, or into the --welcome-file if that differs. */
void welcome(const Cli *cli, App *app, const char *host, int port, Identity identity);
void welcome_locked(const Cli *cli);

/* client.c */
/* Its title, and its address on the server that has just answered. */
const char *runbook_line(Cli *cli, const json_t *runbook);
bool api_request(Cli *cli, const char *method, const char *path, HttpRequest *request);
bool api_refused(Cli *cli, const HttpResponse *response);
/* JSON null for an answer without a body. */
json_t *api_call(Cli *cli, const char *method, const json_t *body, const char *format, ...) PRINTF(4, 5);
/* An argument, made safe for a path. */
const char *path_argument(const Cli *cli, size_t index);
/* Those of the named options that were given, as a query string. */
const char *query_of(const Cli *cli, const char *names);

/* Streams an answer to the sink. */
bool api_download(Cli *cli, const char *path, Sink sink);

/* console.c: what works on the data folder itself */
StoreOptions store_options(Cli *cli);
/* As the folder's owner, asking for the master key's passphrase if it has one. */
Store *open_beside_server(Cli *cli);

/* unlock.c. Waits until `slipway unlock` has given a passphrase that `try` accepts. False when a signal comes first. */
bool await_passphrase(Cli *cli, const char *folder, bool (*try)(void *context, const Secret *passphrase, Error *error),
                      void *context);

/* supervisor.c. Does nothing unless systemd started the server. */
void tell_supervisor(const char *message);

/* terminal.c */
bool is_terminal(FILE *stream);
/* `text` in an ANSI style, when stdout shows styles. */
const char *styled(Arena *a, const char *style, const char *text);
/* In characters; 0 when it is no terminal. */
size_t terminal_width(FILE *stream);
/* Broken between words, unless `width` is 0. A line's further parts are indented like it, and by `hang` more. */
const char *wrapped(Arena *a, const char *text, size_t width, size_t hang);
size_t text_width(const char *text);
/* A line, which on a terminal is broken to fit. */
void say(const char *format, ...) PRINTF(1, 2);
void warn(const char *format, ...) PRINTF(1, 2);
/* For what people copy, such as commands. */
void say_verbatim(const char *format, ...) PRINTF(1, 2);
int print_json(const json_t *value);
/* Any value, on one line. */
const char *plain(Arena *a, json_t *value);
/* tables.c. `columns` is "HEADING=path ?HEADING=path". A narrow terminal goes without those that have the `?`. */
void print_table(Arena *a, json_t *rows, const char *columns, const char *when_empty);
int print_list(Cli *cli, json_t *rows, const char *columns, const char *when_empty);
const char *problem_text(Arena *a, const json_t *problem);
void print_problems(Arena *a, FILE *stream, json_t *problems);
/* One line from the terminal or a pipe. */
const char *ask(Arena *a, const char *prompt, bool hidden);
/* UTF-8, whichever Unicode form the file is in. */
const char *read_text_file(Cli *cli, const char *path);
/* definition.c. Each --file over the one before, with the files that they name as `@NAME`. */
const char *read_definition(Cli *cli);
/* Gives the problems of that definition the file and the line at which the user wrote it. */
json_t *locate_problems(const Cli *cli, json_t *problems);
/* The one that is checked out where it is, or NULL. */
const char *definition_commit(const Cli *cli);

/* changes.c */
typedef struct {
    enum { LINE_TEXT, LINE_TITLE, LINE_CREATE, LINE_CHANGE, LINE_DESTROY, LINE_DIFF } kind;
    const char *text;
} PlanLine;
typedef LIST(PlanLine) PlanLines;

/* Like nodes come together. `configurations` may be NULL. */
PlanLines describe_changes(Arena *a, json_t *changes, json_t *configurations);
void print_changes(Arena *a, json_t *changes, json_t *configurations);
/* markdown.c */
const char *plan_as_markdown(Arena *a, const json_t *plan);

/* progress.c. Both take a job's steps. */
typedef struct {
    int64_t started;
    int rows_drawn;
    json_t *waits; /* step to when its wait was last told of */
} Progress;

void progress_draw(Progress *progress, json_t *steps, bool paused, bool ended);
/* What to say of a step that has just changed, or NULL. */
const char *progress_milestone(Arena *a, json_t *steps, const json_t *step);
/* The steps that have waited for long since they were last told of. */
json_t *progress_long_waits(Arena *a, Progress *progress, json_t *steps);

/* follow.c: shows a job until it ends, riding out restarts of the server, and returns the exit status. */
typedef enum { SHOW_NOTHING, SHOW_PROGRESS, SHOW_LOG, SHOW_LOG_SO_FAR } Show;
int follow_job(Cli *cli, int64_t job, Show show);
int report_started(Cli *cli, const json_t *started);
/* For a plan that needs no job. */
int report_unchanged(Cli *cli, const json_t *plan);
void print_failures(Cli *cli, const json_t *job);

/* Asked twice on a terminal. NULL with the error set when it is too short or mistyped. */
const char *ask_new_secret(Cli *cli, const char *what);

/* plans.c */
void print_plan(Cli *cli, const json_t *plan);
/* Of a plan, a job or a revision. */
void print_rationale(const json_t *view);
json_t *build_request(Cli *cli, const char *operation);
/* Plans it, asks for consent, and follows the job. `request` may be NULL after an error. */
int carry_out(Cli *cli, const json_t *request);

/* clusters.c */
json_t *check_cluster_now(Cli *cli, const char *name);
/* The text as it is, for a file; or with --json the whole answer. */
int print_document(const Cli *cli, const json_t *answer, const char *key);
/* nodes.c */
void print_nodes(Arena *a, json_t *nodes);

/* console.c. From the options, with the token's secret from standard input. */
Site *site_given(Cli *cli, const char *name);

/* autopilot.c. Of the cluster that the first argument names. */
void print_autopilot_holds(Cli *cli);

/* sites.c */
int report_removed(const Cli *cli, const json_t *answer, const char *what);

Handler run_secret_set, run_secret_list, run_secret_remove, run_site_token, run_output, run_addon_application;
Handler run_snapshot_take, run_snapshot_list, run_snapshot_download, run_snapshot_delete, run_snapshot_decrypt,
    run_restore, run_node_rollback, run_cluster_versions, run_cluster_certificates, run_cluster_unschedule,
    run_job_pause, run_job_resume;
Handler run_update, run_renew, run_cluster_rotate, run_ssh_config, run_known_hosts;
Handler run_user_list, run_user_invite, run_user_set, run_user_reset, run_user_remove, run_session_list,
    run_session_revoke, run_approval_list, run_approval_show, run_approve, run_reject, run_audit_export,
    run_backup_create, run_backup_list, run_backup_restore, run_key_rotate, run_unlock, run_reset_admin, run_api;
Handler run_credential, run_user_holdings;
Handler run_login, run_logout, run_doctor, run_hand_over, run_conformance, run_welcome, run_completions;
Handler run_limits_show, run_limits_set, run_limits_remove, run_backup_review, run_backup_accept;
Handler run_serve, run_validate, run_schema, run_version;
Handler run_plan, run_apply, run_destroy, run_recreate, run_adopt, run_verify, run_cluster_stop, run_cluster_start,
    run_node_restart, run_node_drain, run_node_uncordon;
Handler run_cluster_list, run_cluster_show, run_kubeconfig, run_talosconfig, run_inventory, run_export, run_forget,
    run_revision_list, run_revision_show, run_revision_diff;
Handler run_job_list, run_job_show, run_job_logs, run_job_wait, run_job_cancel, run_job_retry, run_audit_list,
    run_audit_verify;
Handler run_init, run_node_list, run_node_show, run_node_logs, run_service_account_create, run_service_account_list;
Handler run_channel_list, run_channel_set, run_channel_test, run_channel_remove, run_settings_show, run_settings_set,
    run_settings_unset;
Handler run_host_list, run_host_drain, run_host_restore, run_host_lost, run_cluster_rebalance;
Handler run_autopilot_show, run_autopilot_pause, run_autopilot_resume, run_node_start;
Handler run_site_setup, run_site_add, run_site_list, run_site_check, run_site_remove, run_token_create, run_token_list,
    run_token_revoke;
