/* Follows a job's events to its end, and says how that went. */
#include "internal.h"

static const int64_t patience = 10 * MINUTE;

typedef struct {
    Cli *cli;
    Show show;
    enum { AS_NOTHING, AS_ROWS, AS_MILESTONES, AS_LOG } form;
    bool ended, paused;
    json_t *steps;
    EventReader reader;
    Progress progress;
    int64_t last_event, last_drawn;
} Follower;

static void print_line(const Follower *follower, const json_t *line)
{
    AUTO_ARENA a = arena_new();
    bool on_side = follower->cli->json && follower->show <= SHOW_PROGRESS;
    if (follower->cli->json && !on_side) {
        puts(jdump(a, line));
        return;
    }
    const char *text = str_format(a, "%s %-8s %s\n", jstr(line, "at"), str_or(jstr(line, "node"), "cluster"),
                                  strings_join(a, str_split(a, jstr(line, "message"), "\n"), "\n    "));
    fputs(str_printable(a, text), on_side ? stderr : stdout);
}

static void print_milestone(const Follower *follower, const json_t *step, const char *text)
{
    AUTO_ARENA a = arena_new();
    if (text)
        print_line(follower, jpack(a, "{ss ss? ss}", "at", time_format(a, time_now()), "node", jstr(step, "node"),
                                   "message", text));
}

static void take_event(void *context, StreamEvent event)
{
    AUTO_ARENA a = arena_new();
    Follower *follower = context;
    const char *type = event.type;
    json_t *data = event.data;
    bool milestones = follower->form == AS_MILESTONES;
    follower->last_event = event.id ? event.id : follower->last_event;
    if (str_eq(type, "step"))
        json_array_set(follower->steps, (size_t)jint(data, "id") - 1, data);
    if (str_eq(type, "step") && milestones)
        print_milestone(follower, data, progress_milestone(a, follower->steps, data));
    else if (str_eq(type, "log") && (follower->form == AS_LOG || (milestones && !jget(data, "step"))))
        print_line(follower, data);
    else if (str_eq(type, "state"))
        follower->paused = str_eq(jstr(data, "state"), "paused");
    else if (str_eq(type, "end"))
        follower->ended = true;
}

static bool take_data(void *context, const char *data, size_t size)
{
    AUTO_ARENA a = arena_new();
    Follower *follower = context;
    event_reader_feed(&follower->reader, (Bytes){data, size});
    each_json(step,
              follower->form == AS_MILESTONES ? progress_long_waits(a, &follower->progress, follower->steps) : NULL)
        print_milestone(follower, step, str_format(a, "still waiting for %s", jstr(step, "waitingFor")));
    if (follower->form == AS_ROWS && time_steady() - follower->last_drawn > 80) {
        progress_draw(&follower->progress, follower->steps, follower->paused, false);
        follower->last_drawn = time_steady();
    }
    return true;
}

static json_t *fetch_job(Cli *cli, int64_t id, bool patient)
{
    for (int64_t end = time_steady() + patience, attempt = 0;; attempt++) {
        json_t *job = api_call(cli, "GET", NULL, "/jobs/%" PRId64, id);
        if (job || !cli->unreachable || !patient || time_steady() > end)
            return job;
        if (attempt == 8)
            fputs("The server does not answer. The job goes on when it is back; waiting for that.\n", stderr);
        time_sleep(attempt < 20 ? 250 : 2 * SECOND);
    }
}

void print_failures(Cli *cli, const json_t *job)
{
    each_json(step, jget(job, "steps"))
        if (str_eq(jstr(step, "state"), "failed"))
            warn("\n%s: %s: %s\n  %s", str_or(jstr(step, "node"), "cluster"), jstr(step, "title"), jstr(step, "cause"),
                 jstr(step, "hint"));
    if (jget(job, "runbook"))
        warn("\n%s", runbook_line(cli, jget(job, "runbook")));
}

/* A job can succeed while nodes that it did not touch are down. */
static void report_health(Cli *cli, json_t *job, const json_t *cluster)
{
    const char *outage = jstr(cluster, "outage");
    error_clear(&cli->error);
    jset_str(job, "health", jstr(cluster, "health"));
    jset_str(job, "outage", outage);
    if (outage)
        warn("\nwarning: %s is %s. %s\n  `slipway cluster show %s` says more.", jstr(cluster, "name"),
             jstr(cluster, "health"), outage, jstr(cluster, "name"));
}

int report_unchanged(Cli *cli, const json_t *plan)
{
    json_t *job = api_call(cli, "GET", NULL, "/jobs/%" PRId64, jint(plan, "unchangedSince"));
    if (!job)
        return EXIT_FAILURE;
    jset(job, "job", jget(job, "id"));
    jset(job, "unchanged", json_true());
    if (!option(cli, "detach"))
        report_health(cli, job, check_cluster_now(cli, jstr(plan, "cluster")));
    return cli->json ? print_json(job) : EXIT_SUCCESS;
}

static void say_what_follows(const json_t *job)
{
    bool rotated = str_eq(jstr(job, "kind"), "rotate");
    if (rotated)
        say("The old keys no longer work. Make a new backup of Slipway, and a new export.");
    if (jfind(jget(job, "changes"), "target", TARGET_API_ADDRESS) ||
        (rotated && jfind(jget(job, "changes"), "action", "restart")))
        say("Everyone needs a new kubeconfig: `slipway kubeconfig %s --exec --merge`.", jstr(job, "cluster"));
}

static int report_end(Cli *cli, const Follower *follower, int64_t id)
{
    json_t *job = fetch_job(cli, id, true);
    if (!job)
        return EXIT_FAILURE;
    bool succeeded = str_eq(jstr(job, "state"), "succeeded");
    if (follower->show == SHOW_LOG)
        return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
    jset_int(job, "job", id);
    bool talks = !cli->json && !option(cli, "quiet");
    if (talks && jfind(jget(job, "checks"), "result", "passed"))
        print_table(cli->arena, jget(job, "checks"), "CHECK=name RESULT=result DETAIL=detail", "");
    if (talks && follower->form <= AS_ROWS)
        say("Job %" PRId64 " %s.", id, jstr(job, "state"));
    if (succeeded && talks)
        say_what_follows(job);
    if (succeeded && str_eq(jstr(job, "kind"), "apply"))
        report_health(cli, job, api_call(cli, "GET", NULL, "/clusters/%s?cached=true", jstr(job, "cluster")));
    if (cli->json)
        print_json(job);
    print_failures(cli, job);
    if (!succeeded)
        warn("\nNothing was undone. `slipway job retry %" PRId64 "` goes on from what exists.", id);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

int follow_job(Cli *cli, int64_t id, Show show)
{
    Arena *a = cli->arena;
    Follower follower = {.cli = cli,
                         .reader = {take_event, &follower, {.arena = a}},
                         .progress = {time_steady(), .waits = jpack(a, "{}")},
                         .show = show,
                         .form = show >= SHOW_LOG || option(cli, "verbose") ? AS_LOG
                                 : option(cli, "quiet")                     ? AS_NOTHING
                                 : !cli->json && is_terminal(stdout)        ? AS_ROWS
                                 : show == SHOW_PROGRESS                    ? AS_MILESTONES
                                                                            : AS_NOTHING};
    while (!follower.ended) {
        const json_t *job = fetch_job(cli, id, show != SHOW_LOG_SO_FAR);
        HttpRequest request;
        HttpResponse response;
        if (!job || !api_request(cli, "GET",
                                 str_format(a, "/jobs/%" PRId64 "/events?follow=%s", id,
                                            show == SHOW_LOG_SO_FAR ? "false" : "true"),
                                 &request))
            return EXIT_FAILURE;
        /* The events begin at the job's start, so a step is done only once they say so. */
        each_json(step, !follower.steps && follower.form == AS_MILESTONES ? jget(job, "steps") : NULL)
            jset_str(step, "state", "pending");
        follower.steps = follower.steps ? follower.steps : jget(job, "steps");
        follower.reader.pending.size = 0;
        push(a, request.headers, str_format(a, "Last-Event-ID: %" PRId64, follower.last_event));
        request.on_data = take_data;
        request.context = &follower;
        request.timeout = 30 * SECOND;
        bool whole = http_send(a, cli->pool, &request, &response, &cli->error) && !api_refused(cli, &response);
        if (show == SHOW_LOG_SO_FAR)
            return whole ? EXIT_SUCCESS : EXIT_FAILURE;
        if (!follower.ended)
            time_sleep(250);
    }
    if (follower.form == AS_ROWS)
        progress_draw(&follower.progress, follower.steps, follower.paused, true);
    return report_end(cli, &follower, id);
}

int report_started(Cli *cli, const json_t *started)
{
    if (!started)
        return EXIT_FAILURE;
    int64_t id = jint(started, "job");
    /* Not a success: a script must not take the plan for applied. */
    if (jget(started, "awaiting")) {
        if (cli->json)
            print_json(started);
        warn("Nothing was changed yet. This plan waits for another person to run `slipway approval approve %" PRId64
             "`.",
             jint(started, "awaiting.plan"));
        return EXIT_FAILURE;
    }
    if ((option(cli, "detach") || !id) && cli->json)
        return print_json(started);
    if (!id) {
        say("It starts at %s if it would then still do the same, and pauses at %s.", jstr(started, "scheduled.start"),
            jstr(started, "scheduled.end"));
        return EXIT_SUCCESS;
    }
    if (!cli->json && (option(cli, "detach") || !option(cli, "quiet")))
        say(option(cli, "detach") ? "Job %" PRId64 " has started."
                                  : "Job %" PRId64 " has started. It goes on if you leave.",
            id);
    return option(cli, "detach") ? EXIT_SUCCESS : follow_job(cli, id, SHOW_PROGRESS);
}
