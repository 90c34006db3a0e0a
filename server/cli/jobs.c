/* Jobs and the audit trail. */
#include "internal.h"

static bool read_id(Cli *cli, int64_t *id)
{
    return (str_to_int(argument(cli, 0), id) && *id > 0) ||
           fail(&cli->error, ERROR_INVALID, "\"%s\" is not a job's number. `slipway job list` shows them.",
                argument(cli, 0));
}

int run_job_list(Cli *cli)
{
    json_t *jobs =
        api_call(cli, "GET", NULL, "/jobs%s", query_of(cli, "cluster kind state actor search former before limit"));
    each_json(job, cli->json ? NULL : jobs) {
        if (jbool(job, "former") || jstr(job, "site"))
            jset_str(job, "cluster",
                     str_format(cli->arena, "%s (%s)", jstr(job, "cluster"), jstr(job, "site") ? "site" : "gone"));
        if (jcount(job, "matches"))
            jset(job, "summary", jget(job, "matches"));
    }
    return print_list(
        cli, jobs,
        "ID=id CLUSTER=cluster KIND=kind STATE=state ?BY=author ?APPROVED-BY=actor STARTED=created PLAN=summary",
        option(cli, "search") ? "No job matches." : "No jobs yet.");
}

int run_job_show(Cli *cli)
{
    int64_t id;
    json_t *job = read_id(cli, &id) ? api_call(cli, "GET", NULL, "/jobs/%" PRId64, id) : NULL;
    if (!job || cli->json)
        return print_json(job);
    const char *subject =
        jstr(job, "site") ? str_format(cli->arena, "the site %s", jstr(job, "site"))
                          : str_format(cli->arena, "%s, revision %d", jstr(job, "cluster"), (int)jint(job, "revision"));
    say("Job %" PRId64 " (%s of %s): %s\nPlanned by %s, and started %s by %s: %s.", id, jstr(job, "kind"), subject,
        jstr(job, "state"), jstr(job, "author"), jstr(job, "created"), jstr(job, "actor"), jstr(job, "summary"));
    print_rationale(job);
    putchar('\n');
    print_table(cli->arena, jget(job, "steps"),
                "STEP=id NODE=node STATE=state WHAT=title ?SINCE=waitingSince WAITING-FOR=waitingFor",
                "It had no steps.");
    print_failures(cli, job);
    return EXIT_SUCCESS;
}

int run_job_logs(Cli *cli)
{
    int64_t id;
    return read_id(cli, &id) ? follow_job(cli, id, option(cli, "follow") ? SHOW_LOG : SHOW_LOG_SO_FAR) : EXIT_FAILURE;
}

int run_job_wait(Cli *cli)
{
    int64_t id;
    return read_id(cli, &id) ? follow_job(cli, id, SHOW_NOTHING) : EXIT_FAILURE;
}

int run_job_cancel(Cli *cli)
{
    int64_t id;
    json_t *job = read_id(cli, &id) ? api_call(cli, "POST", NULL, "/jobs/%" PRId64 "/cancel", id) : NULL;
    if (!job || cli->json)
        return print_json(job);
    say("Job %" PRId64 " is being cancelled. `slipway job wait %" PRId64 "` returns once it has stopped.", id, id);
    return EXIT_SUCCESS;
}

static int set_paused(Cli *cli, const char *verb, const char *outcome)
{
    int64_t id;
    json_t *job = read_id(cli, &id) ? api_call(cli, "POST", NULL, "/jobs/%" PRId64 "/%s", id, verb) : NULL;
    if (!job || cli->json)
        return print_json(job);
    say("Job %" PRId64 " %s.", id, outcome);
    return EXIT_SUCCESS;
}

int run_job_pause(Cli *cli)
{
    return set_paused(cli, "pause", "is paused. A node that is being disrupted is first brought back");
}

int run_job_resume(Cli *cli)
{
    return set_paused(cli, "resume", "goes on");
}

int run_job_retry(Cli *cli)
{
    int64_t id;
    const json_t *started = read_id(cli, &id) ? api_call(cli, "POST", NULL, "/jobs/%" PRId64 "/retry", id) : NULL;
    const json_t *plan = jget(cli->problem, "plan");
    if (plan && !cli->json)
        print_plan(cli, plan);
    if (plan)
        error_set_hint(&cli->error, "Nothing was changed. `slipway apply %s` plans the cluster afresh.",
                       jstr(plan, "cluster"));
    jset(cli->problem, "plan.definition", NULL);
    return report_started(cli, started);
}

static bool write_out(void *stream, const char *data, size_t size)
{
    return fwrite(data, 1, size, stream) == size;
}

int run_audit_export(Cli *cli)
{
    const char *path = str_format(cli->arena, "/audit/export%s",
                                  query_of(cli, "actor action target outcome since until search former format"));
    return api_download(cli, path, (Sink){write_out, stdout}) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int run_audit_list(Cli *cli)
{
    return print_list(cli,
                      api_call(cli, "GET", NULL, "/audit%s",
                               query_of(cli, "actor action target outcome since until search former before limit")),
                      "ID=id TIME=at WHO=actor WHAT=action TARGET=target OUTCOME=outcome ?DETAILS=details",
                      "No entries.");
}

int run_audit_verify(Cli *cli)
{
    json_t *verdict = api_call(cli, "GET", NULL, "/audit/verification");
    if (!verdict || cli->json)
        print_json(verdict);
    else if (jbool(verdict, "intact"))
        say("The audit trail is intact: %" PRId64 " entries.", jint(verdict, "entries"));
    else
        say("The audit trail is broken. %s", jstr(verdict, "problem"));
    return jbool(verdict, "intact") ? EXIT_SUCCESS : EXIT_FAILURE;
}
