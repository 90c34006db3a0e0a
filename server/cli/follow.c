/* Follows a job's events: a live view of the steps on a terminal, plain lines anywhere else. */
#include "internal.h"

#include <sys/ioctl.h>
#include <unistd.h>

static const int64_t patience = 10 * MINUTE;

typedef struct {
    Cli *cli;
    Show show;
    bool live, ended, paused;
    json_t *steps;
    EventReader reader;
    int64_t last_event, started, last_drawn;
    int rows_drawn;
} Follower;

static const char *row_of(Arena *a, const Follower *follower, const char *node, int width)
{
    const json_t *current = NULL;
    int total = 0, done = 0;
    each_json(step, follower->steps) {
        if (!str_eq(jstr(step, "node"), node))
            continue;
        total++;
        done += str_eq(jstr(step, "state"), "done");
        if (str_eq(jstr(step, "state"), "failed") || (!current && str_eq(jstr(step, "state"), "running")))
            current = step;
    }
    bool failed = str_eq(jstr(current, "state"), "failed");
    const char *doing = !current                      ? (done == total     ? "done"
                                                         : follower->ended ? "not finished"
                                                                           : "waiting for its turn")
                        : jstr(current, "waitingFor") ? str_format(a, "waiting for %s", jstr(current, "waitingFor"))
                                                      : jstr(current, "title");
    const char *text = str_format(a, "%s %-12s %2d/%-2d %s",
                                  failed          ? "x"
                                  : done == total ? "+"
                                  : current       ? ">"
                                                  : ".",
                                  str_or(node, "cluster"), done, total, doing);
    size_t size = strcspn(text, "\n");
    return styled(a,
                  failed          ? "31"
                  : done == total ? "32"
                  : current       ? "0"
                                  : "2",
                  str_slice(a, text, size < (size_t)width ? size : (size_t)width - 1));
}

static void draw(Follower *follower)
{
    AUTO_ARENA a = arena_new();
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    int width = window.ws_col > 20 ? window.ws_col : 80, room = (window.ws_row > 5 ? window.ws_row : 24) - 3, done = 0;
    Strings nodes = {0}, busy = {0};
    each_json(step, follower->steps) {
        strings_add_once(a, &nodes, jstr(step, "node"));
        done += str_eq(jstr(step, "state"), "done");
        if (str_eq(jstr(step, "state"), "running") || str_eq(jstr(step, "state"), "failed"))
            strings_add_once(a, &busy, jstr(step, "node"));
    }
    Buffer screen = {.arena = a};
    if (follower->rows_drawn)
        buffer_printf(&screen, "\033[%dA", follower->rows_drawn);
    follower->rows_drawn = 1;
    /* Rows above the top of the window could not be redrawn, so a large cluster shows only its busy nodes. */
    Strings shown = (int)nodes.count > room ? busy : nodes;
    for (size_t i = 0; i < shown.count && (int)i < room; i++, follower->rows_drawn++)
        buffer_printf(&screen, "%s\033[K\n", row_of(a, follower, shown.items[i], width));
    printf("%s%d of %zu steps, %s\033[K\n\033[J", buffer_text(&screen), done, json_array_size(follower->steps),
           follower->paused && !follower->ended ? "paused until `slipway job resume`"
                                                : duration_format(a, time_steady() - follower->started));
    fflush(stdout);
    follower->last_drawn = time_steady();
}

static void print_line(const Follower *follower, const json_t *line)
{
    AUTO_ARENA a = arena_new();
    bool on_side = follower->cli->json && follower->show == SHOW_PROGRESS;
    if (follower->cli->json && !on_side) {
        puts(jdump(a, line));
        return;
    }
    const char *text = str_format(a, "%s %-8s %s\n", jstr(line, "at"), str_or(jstr(line, "node"), "cluster"),
                                  strings_join(a, str_split(a, jstr(line, "message"), "\n"), "\n    "));
    fputs(str_printable(a, text), on_side ? stderr : stdout);
}

static void take_event(void *context, StreamEvent event)
{
    Follower *follower = context;
    const char *type = event.type;
    json_t *data = event.data;
    follower->last_event = event.id ? event.id : follower->last_event;
    if (str_eq(type, "step"))
        json_array_set(follower->steps, (size_t)jint(data, "id") - 1, data);
    else if (str_eq(type, "log") && !follower->live && follower->show != SHOW_NOTHING)
        print_line(follower, data);
    else if (str_eq(type, "state"))
        follower->paused = str_eq(jstr(data, "state"), "paused");
    else if (str_eq(type, "end"))
        follower->ended = true;
}

static bool take_data(void *context, const char *data, size_t size)
{
    Follower *follower = context;
    event_reader_feed(&follower->reader, (Bytes){data, size});
    if (follower->live && time_steady() - follower->last_drawn > 80)
        draw(follower);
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

void print_failures(Arena *a, const json_t *job)
{
    each_json(step, jget(job, "steps"))
        if (str_eq(jstr(step, "state"), "failed"))
            fputs(str_printable(a, str_format(a, "\n%s: %s: %s\n  %s\n", str_or(jstr(step, "node"), "cluster"),
                                              jstr(step, "title"), jstr(step, "cause"), jstr(step, "hint"))),
                  stderr);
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
    if (cli->json)
        print_json(job);
    else if (follower->live || follower->show == SHOW_NOTHING)
        say("Job %" PRId64 " %s.", id, jstr(job, "state"));
    if (!cli->json && jfind(jget(job, "checks"), "result", "passed"))
        print_table(cli->arena, jget(job, "checks"), "CHECK=name RESULT=result DETAIL=detail", "");
    print_failures(cli->arena, job);
    if (!succeeded)
        fprintf(stderr, "\nNothing was undone. `slipway job retry %" PRId64 "` goes on from what exists.\n", id);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}

int follow_job(Cli *cli, int64_t id, Show show)
{
    Arena *a = cli->arena;
    Follower follower = {.cli = cli,
                         .reader = {take_event, &follower, {.arena = a}},
                         .started = time_steady(),
                         .show = show,
                         .live = !cli->json && show <= SHOW_PROGRESS && is_terminal(stdout)};
    while (!follower.ended) {
        const json_t *job = fetch_job(cli, id, show != SHOW_LOG_SO_FAR);
        HttpRequest request;
        HttpResponse response;
        if (!job || !api_request(cli, "GET",
                                 str_format(a, "/jobs/%" PRId64 "/events?follow=%s", id,
                                            show == SHOW_LOG_SO_FAR ? "false" : "true"),
                                 &request))
            return EXIT_FAILURE;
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
    if (follower.live)
        draw(&follower);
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
        fprintf(stderr,
                "Nothing was changed yet. This plan waits for another person to run `slipway approval approve %" PRId64
                "`.\n",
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
    if (!cli->json)
        say(option(cli, "detach") ? "Job %" PRId64 " has started."
                                  : "Job %" PRId64 " has started. It goes on if you leave.",
            id);
    return option(cli, "detach") ? EXIT_SUCCESS : follow_job(cli, id, SHOW_PROGRESS);
}
