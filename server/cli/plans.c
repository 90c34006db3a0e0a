/* Commands that make a plan and, with consent, approve it. */
#include "internal.h"

#include <unistd.h>

enum { MAX_REPLANS = 8 };

void print_rationale(const json_t *view)
{
    if (jget(view, "commit"))
        say("Commit: %s", jstr(view, "commit"));
    if (jget(view, "message"))
        say("Message: %s", jstr(view, "message"));
}

void print_plan(Cli *cli, const json_t *plan)
{
    Arena *a = cli->arena;
    if (jget(plan, "id") && !str_matches(jstr(plan, "operation"), "^(verify|snapshot)$")) {
        print_changes(a, jget(plan, "changes"), jget(plan, "configurations"));
        if (str_starts(jstr(plan, "operation"), "host-"))
            say("\n%s.", jstr(plan, "summary"));
        else if (jcount(plan, "changes"))
            say("\nPlan for %s: %s.", jstr(plan, "cluster"), jstr(plan, "summary"));
        else
            say("No changes for %s.", jstr(plan, "cluster"));
    }
    if (jget(plan, "author")) {
        say("%s made it.", jstr(plan, "author"));
        print_rationale(plan);
    }
    if (jget(plan, "id") && jcount(plan, "grants"))
        say("\nOnly an admin can approve it, because it:\n  %s",
            strings_join(a, jstrings(a, jget(plan, "grants")), "\n  "));
    if (jget(plan, "approvedBy"))
        say("%s asks for it to start %s.%s", jstr(plan, "approvedBy"),
            jget(plan, "window")
                ? str_format(a, "at %s, in a window of %s", jstr(plan, "window.start"), jstr(plan, "window.length"))
                : "at once",
            jbool(plan, "canary") ? " It pauses after the first node." : "");
    if (jget(plan, "overtakenBy"))
        say("Revision %d was saved after this plan was made, so it cannot start.", (int)jint(plan, "overtakenBy"));
    print_problems(a, stderr, jget(plan, "problems"));
}

/* For a request or an approval. */
static json_t *with_rationale(Cli *cli, json_t *body)
{
    jset_str(body, "message",
             str_or(str_shorten(cli->arena, str_trim(cli->arena, str_or(option(cli, "message"), "")), 1900), NULL));
    jset_str(body, "commit", option(cli, "commit") ? option(cli, "commit") : definition_commit(cli));
    return body;
}

static json_t *located(const Cli *cli, json_t *plan)
{
    locate_problems(cli, jget(plan, "problems"));
    return plan;
}

json_t *build_request(Cli *cli, const char *operation)
{
    Arena *a = cli->arena;
    const char *file = option(cli, "file"), *definition = file ? read_definition(cli) : NULL;
    if (!file && !argument(cli, 0))
        error_set(&cli->error, ERROR_INVALID, "Name a definition's file, or a cluster to use its stored one.");
    else if (str_matches(argument(cli, 0), "\\.(ya?ml|json)$"))
        error_set(&cli->error, ERROR_INVALID, "%s looks like a file. This takes a cluster's name.", argument(cli, 0));
    else if (file && option(cli, "revision"))
        error_set(&cli->error, ERROR_INVALID, "Give a file or a revision, not both.");
    json_t *request = jpack(a, "{ss ss* ss* sb}", "operation", operation, "definition", definition, "cluster",
                            argument(cli, 0), "deleteForeignVolumes", option(cli, "delete-foreign-volumes") != NULL);
    if (option(cli, "surge"))
        jset(request, "surge", json_true());
    if (cli->arguments.count > 1)
        jset(request, "nodes", jarray_of(a, (Strings){cli->arguments.items + 1, cli->arguments.count - 1, 0}));
    return !cli->error.kind && option_number(cli, "snapshot", request, "snapshot") &&
                   option_number(cli, "revision", request, "revision") &&
                   option_number(cli, "base-revision", request, "baseRevision")
               ? request
               : NULL;
}

/* The text may hold secrets, and the user has it already. */
static int print_plan_json(json_t *plan)
{
    if (!str_eq(jstr(plan, "operation"), "adopt"))
        jset(plan, "definition", NULL);
    return print_json(plan);
}

static int show_only(Cli *cli, json_t *plan)
{
    if (!plan)
        return EXIT_FAILURE;
    if (cli->json)
        print_plan_json(plan);
    else if (str_eq(option(cli, "format"), "markdown"))
        fputs(plan_as_markdown(cli->arena, plan), stdout);
    else
        print_plan(cli, plan);
    return !jget(plan, "id")                                             ? EXIT_FAILURE
           : option(cli, "detailed-exitcode") && jcount(plan, "changes") ? EXIT_CHANGES
                                                                         : EXIT_SUCCESS;
}

static bool wants_saved_plan(const Cli *cli)
{
    return option(cli, "plan") || option(cli, "planned-by");
}

static bool check_saved_plan_options(Cli *cli)
{
    int64_t id;
    if (option(cli, "plan") && (!str_to_int(option(cli, "plan"), &id) || id < 1))
        return fail(&cli->error, ERROR_INVALID, "--plan takes a plan's number, as `slipway plan` prints it.");
    if (option(cli, "planned-by") && (option(cli, "plan") || !option(cli, "file")))
        return fail(&cli->error, ERROR_INVALID, "--planned-by takes the definition's files, and no --plan.");
    return !(option(cli, "revision") || option(cli, "base-revision") || option(cli, "delete-foreign-volumes") ||
             option(cli, "surge")) ||
           fail(&cli->error, ERROR_INVALID, "A plan that is made already takes no options that would change it.");
}

static const char *files_beside_plan(Cli *cli)
{
    return check_saved_plan_options(cli) && option(cli, "file") ? read_definition(cli) : NULL;
}

/* Files or a name beside --plan must be the plan's own. */
static json_t *saved_plan(Cli *cli, const char *text)
{
    Arena *a = cli->arena;
    json_t *plan =
        cli->error.kind ? NULL
        : option(cli, "plan")
            ? api_call(cli, "GET", NULL, "/plans/%s", option(cli, "plan"))
            : api_call(cli, "POST", jpack(a, "{ss ss}", "author", option(cli, "planned-by"), "definition", text),
                       "/plan-searches");
    if (plan && argument(cli, 0) && !str_eq(argument(cli, 0), jstr(plan, "cluster")))
        error_set(&cli->error, ERROR_CONFLICT, "That plan is for %s, not for %s.", jstr(plan, "cluster"),
                  argument(cli, 0));
    else if (plan && text && !str_eq(text, jstr(plan, "definition")))
        error_set(&cli->error, ERROR_CONFLICT, "That plan was made from other files than these. Nothing was changed.");
    return cli->error.kind ? NULL : located(cli, plan);
}

int run_plan(Cli *cli)
{
    if (option(cli, "format") && (cli->json || !str_matches(option(cli, "format"), "^(text|markdown)$"))) {
        error_set(&cli->error, ERROR_INVALID, "--format takes text or markdown, and does not go with --json.");
        return EXIT_FAILURE;
    }
    if (wants_saved_plan(cli))
        return show_only(cli, saved_plan(cli, files_beside_plan(cli)));
    json_t *request = build_request(cli, "apply"),
           *plan = request ? located(cli, api_call(cli, "POST", with_rationale(cli, request), "/plans")) : NULL;
    int status = show_only(cli, plan);
    if (jget(plan, "id") && jcount(plan, "changes") && !cli->json && !str_eq(option(cli, "format"), "markdown"))
        say("`slipway apply --plan %" PRId64 "` applies exactly this.", jint(plan, "id"));
    return status;
}

static bool is_unattended(const Cli *cli)
{
    return option(cli, "yes") || option(cli, "confirm");
}

/* The approval to send, or NULL. Whether it is enough for a destructive plan is the server's to say. */
static json_t *gather_consent(Cli *cli, const json_t *plan)
{
    Arena *a = cli->arena;
    const char *name = jstr(plan, "cluster");
    json_t *approval =
        jpack(a, "{sb ss*}", "allowDestroy", option(cli, "allow-destroy") != NULL, "confirm", option(cli, "confirm"));
    if (is_unattended(cli) || !jcount(plan, "changes"))
        return approval;
    if (!isatty(STDIN_FILENO) || cli->json) {
        error_set(&cli->error, ERROR_INVALID, "Nothing was changed, because there is no terminal to ask on.");
        error_set_hint(&cli->error, "Add %s to go ahead.",
                       str_matches(jstr(plan, "operation"), "^(destroy|recreate|restore|rotate)$")
                           ? str_format(a, "--confirm %s", name)
                           : "--yes");
        return NULL;
    }
    bool destructive = jbool(plan, "destructive");
    const char *peril = str_eq(jstr(plan, "operation"), "rotate") ? "ends all its credentials" : "destroys data";
    const char *answer =
        ask(a, destructive ? str_format(a, "This %s. Type %s to go ahead: ", peril, name) : "Apply this plan? [y/N] ",
            false);
    if (destructive ? str_eq(answer, name) : str_matches(answer, "^([yY]|[yY]es)$"))
        return destructive ? jpack(a, "{sb ss}", "allowDestroy", true, "confirm", name) : approval;
    error_set(&cli->error, ERROR_INVALID, "Nothing was changed.");
    return NULL;
}

/* JSON null when none is asked for. */
static json_t *read_window(Cli *cli)
{
    int64_t start;
    if (!option(cli, "at") && !option(cli, "window"))
        return json_null();
    if (time_parse(option(cli, "at"), &start))
        return jpack(cli->arena, "{ss ss}", "start", time_format(cli->arena, start), "length",
                     str_or(option(cli, "window"), "4h"));
    error_set(&cli->error, ERROR_INVALID, "--at takes a time such as \"2027-01-09 02:00\" or 2027-01-09T02:00Z.");
    return NULL;
}

/* What the server has started, or NULL. */
static json_t *approve(Cli *cli, const json_t *plan, json_t *window)
{
    json_t *approval = gather_consent(cli, plan);
    if (!approval)
        return NULL;
    if (!json_is_null(window))
        jset(approval, "window", window);
    if (option(cli, "canary"))
        jset(approval, "canary", json_true());
    return api_call(cli, "POST", with_rationale(cli, approval), "/plans/%" PRId64 "/approval", jint(plan, "id"));
}

static void present(Cli *cli, const json_t *plan)
{
    if (!cli->json && option(cli, "quiet") && is_unattended(cli))
        print_problems(cli->arena, stderr, jget(plan, "problems"));
    else if (!cli->json)
        print_plan(cli, plan);
}

int carry_out(Cli *cli, const json_t *request)
{
    json_t *window = request ? read_window(cli) : NULL;
    for (int attempt = 0; window; attempt++) {
        json_t *plan = located(cli, api_call(cli, "POST", request, "/plans"));
        if (str_eq(jstr(plan, "operation"), "adopt") && !cli->json)
            say_verbatim("%s", jstr(plan, "definition"));
        if (!jget(plan, "id") || option(cli, "dry-run"))
            return show_only(cli, plan);
        present(cli, plan);
        if (jget(plan, "site") && !cli->json && jfind(jget(plan, "problems"), "hint", NOTHING_TO_DO_HINT))
            return EXIT_SUCCESS;
        if (jget(plan, "unchangedSince") && json_is_null(window))
            return report_unchanged(cli, plan);
        json_t *started = approve(cli, plan, window);
        /* Another cluster may have taken a VMID this instant. The new plan is shown, and needs the same consent. */
        if (started || !str_eq(jstr(cli->problem, "code"), "stale-plan") || attempt == MAX_REPLANS)
            return report_started(cli, started);
        warn("%s Planning again.", cli->error.message);
    }
    return EXIT_FAILURE;
}

/* So that a pipeline can run again. The plan of the same text that has nothing to do, or NULL. */
static const json_t *plan_if_in_force(Cli *cli, const char *definition)
{
    Cli probe = *cli;
    probe.error = (Error){0};
    const json_t *plan =
        definition ? api_call(&probe, "POST", jpack(cli->arena, "{ss}", "definition", definition), "/plans") : NULL;
    error_clear(&probe.error);
    return jget(plan, "unchangedSince") ? plan : NULL;
}

static bool is_overtaken(Cli *cli, const json_t *plan)
{
    const char *name = jstr(plan, "cluster");
    int64_t revision =
        jget(plan, "site") ? 0 : jint(api_call(cli, "GET", NULL, "/clusters/%s?cached=true", name), "revision");
    error_clear(&cli->error);
    if (revision <= jint(plan, "baseRevision"))
        return false;
    error_set(&cli->error, ERROR_CONFLICT, "Revision %" PRId64 " of %s was applied after plan %" PRId64 " was made.",
              revision, name, jint(plan, "id"));
    error_set_hint(&cli->error, "Nothing was changed. Bring the definition up to date, and plan again.");
    return true;
}

/* The server plans it again, and starts it only if that comes to the same. */
static int apply_saved_plan(Cli *cli)
{
    json_t *window = read_window(cli);
    const char *text = window ? files_beside_plan(cli) : NULL;
    json_t *plan = window ? saved_plan(cli, text) : NULL;
    bool overtaken = plan && is_overtaken(cli, plan);
    bool may_be_in_force = json_is_null(window) && option(cli, "planned-by") &&
                           (plan ? overtaken || !jcount(plan, "changes") : jint(cli->problem, "status") == 404);
    const json_t *idle = may_be_in_force ? plan_if_in_force(cli, text) : NULL;
    if (idle) {
        error_clear(&cli->error);
        present(cli, idle);
        return report_unchanged(cli, idle);
    }
    if (!plan || overtaken)
        return EXIT_FAILURE;
    present(cli, plan);
    json_t *started = approve(cli, plan, window);
    int64_t fresh = jint(cli->problem, "plan.id");
    jset(cli->problem, "plan.definition", NULL);
    if (fresh)
        error_set_hint(&cli->error,
                       "Nothing was changed. `slipway plan --plan %" PRId64 "` shows what it would do now.", fresh);
    else
        print_problems(cli->arena, stderr, locate_problems(cli, jget(cli->problem, "plan.problems")));
    return report_started(cli, started);
}

int run_apply(Cli *cli)
{
    if (wants_saved_plan(cli))
        return apply_saved_plan(cli);
    return carry_out(cli, build_request(cli, "apply"));
}

int run_destroy(Cli *cli)
{
    return carry_out(cli, build_request(cli, "destroy"));
}

int run_recreate(Cli *cli)
{
    return carry_out(cli, build_request(cli, "recreate"));
}

int run_verify(Cli *cli)
{
    return carry_out(cli, build_request(cli, "verify"));
}

int run_cluster_stop(Cli *cli)
{
    return carry_out(cli, build_request(cli, "stop"));
}

int run_cluster_start(Cli *cli)
{
    return carry_out(cli, build_request(cli, "start"));
}

int run_cluster_rebalance(Cli *cli)
{
    return carry_out(cli, build_request(cli, "rebalance"));
}

int run_cluster_rotate(Cli *cli)
{
    return carry_out(cli, build_request(cli, "rotate"));
}

int run_node_start(Cli *cli)
{
    return carry_out(cli, build_request(cli, "node-start"));
}

int run_node_restart(Cli *cli)
{
    return carry_out(cli, build_request(cli, "restart"));
}

int run_node_drain(Cli *cli)
{
    return carry_out(cli, build_request(cli, "drain"));
}

int run_node_uncordon(Cli *cli)
{
    return carry_out(cli, build_request(cli, "uncordon"));
}

int run_node_rollback(Cli *cli)
{
    return carry_out(cli, build_request(cli, "rollback"));
}

int run_snapshot_take(Cli *cli)
{
    return carry_out(cli, build_request(cli, "snapshot"));
}

int run_restore(Cli *cli)
{
    return carry_out(cli, build_request(cli, "restore"));
}

int run_update(Cli *cli)
{
    return carry_out(cli, build_request(cli, "update"));
}

int run_renew(Cli *cli)
{
    return carry_out(cli, build_request(cli, "renew"));
}

int run_approval_list(Cli *cli)
{
    json_t *waiting = api_call(cli, "GET", NULL, "/approvals");
    each_json(plan, cli->json ? NULL : waiting)
        if (jget(plan, "overtakenBy"))
            jset_str(plan, "summary",
                     str_format(cli->arena, "overtaken by revision %d", (int)jint(plan, "overtakenBy")));
    return print_list(cli, waiting,
                      "PLAN=plan CLUSTER=cluster KIND=operation BY=by SINCE=at WINDOW=window.start WHAT=summary",
                      "No plan waits.");
}

int run_approval_show(Cli *cli)
{
    return show_only(cli, api_call(cli, "GET", NULL, "/plans/%s", path_argument(cli, 0)));
}

int run_approve(Cli *cli)
{
    const json_t *plan = api_call(cli, "GET", NULL, "/plans/%s", path_argument(cli, 0));
    if (plan && !cli->json)
        print_plan(cli, plan);
    json_t *approval = plan ? gather_consent(cli, plan) : NULL;
    return report_started(cli, approval ? api_call(cli, "POST", with_rationale(cli, approval), "/plans/%s/approval",
                                                   path_argument(cli, 0))
                                        : NULL);
}

int run_reject(Cli *cli)
{
    return report_removed(cli, api_call(cli, "DELETE", NULL, "/plans/%s", path_argument(cli, 0)), "Rejected plan");
}
