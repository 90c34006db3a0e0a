#include "internal.h"

static void print_note(const json_t *note)
{
    const char *until = jstr(note, "until");
    say("%s %s", jbool(note, "held") ? "Held back:" : "Waiting:", jstr(note, "text"));
    say("  Since %s%s%s.", jstr(note, "since"), until ? ". It looks at this again at " : "", str_or(until, ""));
}

static int print_autopilot(Cli *cli, json_t *autopilot)
{
    enum { DEEDS_SHOWN = 10 };
    if (!autopilot || cli->json)
        return print_json(autopilot);
    if (!jcount(autopilot, "controllers"))
        say("The definition of %s turns nothing on. Its keys are `repair`, `autoUpdate` and a pool's `autoscale`.",
            argument(cli, 0));
    if (jbool(autopilot, "paused"))
        say("%s paused the autopilot at %s. A job that it had started goes on.", jstr(autopilot, "pausedBy"),
            jstr(autopilot, "pausedAt"));
    each_json(controller, jget(autopilot, "controllers"))
        say("%s", jstr(controller, "summary"));
    if (jcount(autopilot, "notes") || jint(autopilot, "job"))
        putchar('\n');
    if (jint(autopilot, "job"))
        say("It waits for job %" PRId64 " to end.", jint(autopilot, "job"));
    each_json(note, jget(autopilot, "notes"))
        print_note(note);
    json_t *deeds = jget(autopilot, "deeds");
    while (json_array_size(deeds) > DEEDS_SHOWN)
        json_array_remove(deeds, DEEDS_SHOWN);
    putchar('\n');
    print_table(cli->arena, deeds, "JOB=job STATE=state STARTED=at WHAT=text", "It has started no job.");
    return EXIT_SUCCESS;
}

void print_autopilot_holds(Cli *cli)
{
    const json_t *autopilot = api_call(cli, "GET", NULL, "/clusters/%s/autopilot", path_argument(cli, 0));
    error_clear(&cli->error);
    if (jbool(autopilot, "paused") && jcount(autopilot, "controllers"))
        say("\n%s has paused its autopilot.", jstr(autopilot, "pausedBy"));
    each_json(note, jget(autopilot, "notes"))
        if (jbool(note, "held"))
            say("\nIts autopilot holds back. %s", jstr(note, "text"));
}

int run_autopilot_show(Cli *cli)
{
    return print_autopilot(cli, api_call(cli, "GET", NULL, "/clusters/%s/autopilot", path_argument(cli, 0)));
}

static int set_paused(Cli *cli, bool paused)
{
    json_t *autopilot = api_call(cli, "PUT", jpack(cli->arena, "{sb}", "paused", paused), "/clusters/%s/autopilot",
                                 path_argument(cli, 0));
    if (!autopilot || paused || cli->json)
        return print_autopilot(cli, autopilot);
    say("The autopilot of %s goes on, also with what it had given up.", argument(cli, 0));
    return EXIT_SUCCESS;
}

int run_autopilot_pause(Cli *cli)
{
    return set_paused(cli, true);
}

int run_autopilot_resume(Cli *cli)
{
    return set_paused(cli, false);
}
