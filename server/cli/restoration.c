/* What differs from a backup that was restored, and letting the appliance work again. */
#include "internal.h"

#include <unistd.h>

static void print_twin(Arena *a, const json_t *twin)
{
    if (jstr(twin, "url"))
        say("%s The appliance that made the backup, this one's twin, still runs at %s. Turn it off: two appliances "
            "must not look after the same clusters.",
            styled(a, "1;33", "Warning:"), jstr(twin, "url"));
    else if (jcount(twin, "asked"))
        say("The appliance that made it does not answer at %s.",
            strings_join(a, jstrings(a, jget(twin, "asked")), " or "));
    else
        say("The backup does not say where its appliance ran. Make sure that it is off.");
}

static void print_review(Arena *a, const json_t *review)
{
    if (!jbool(review, "held")) {
        say("No restored backup waits to be accepted.");
        return;
    }
    say("This appliance was restored from a backup made at %s. It runs no job or schedule yet.", jstr(review, "made"));
    print_twin(a, jget(review, "twin"));
    each_json(cluster, jget(review, "clusters")) {
        say("\n%s is %s. %s", jstr(cluster, "name"), jstr(cluster, "health"), jstr(cluster, "summary"));
        print_problems(a, stdout, jget(cluster, "problems"));
        if (jcount(cluster, "drift"))
            say(jfind(jget(cluster, "problems"), "severity", "error")
                    ? "The backup's definition of it cannot be applied. It differs in this:"
                    : "Applying the backup's definition of it would:");
        print_changes(a, jget(cluster, "drift"), NULL);
    }
    if (jcount(review, "problems"))
        putchar('\n');
    print_problems(a, stdout, jget(review, "problems"));
}

int run_backup_review(Cli *cli)
{
    const json_t *review = api_call(cli, "GET", NULL, "/restoration");
    if (!review || cli->json)
        return print_json(review);
    print_review(cli->arena, review);
    if (jbool(review, "held"))
        say("\n`slipway backup accept` lets jobs and schedules run again. It changes no cluster.");
    return EXIT_SUCCESS;
}

static bool is_agreed(Cli *cli)
{
    if (option(cli, "yes"))
        return true;
    if (isatty(STDIN_FILENO) && !cli->json)
        return str_matches(ask(cli->arena, "\nLet jobs and schedules run again? [y/N] ", false), "^([yY]|[yY]es)$") ||
               fail(&cli->error, ERROR_INVALID, "Nothing was changed.");
    error_set(&cli->error, ERROR_INVALID, "Nothing was changed, because there is no terminal to ask on.");
    return fail_hint(&cli->error, "Add --yes to go ahead.");
}

int run_backup_accept(Cli *cli)
{
    json_t *review = api_call(cli, "GET", NULL, "/restoration");
    if (review && !cli->json)
        print_review(cli->arena, review);
    if (!jbool(review, "held"))
        return !review || cli->json ? print_json(review) : EXIT_SUCCESS;
    if (!is_agreed(cli) ||
        !api_call(cli, "POST", jpack(cli->arena, "{sO}", "seen", jget(review, "seen")), "/restoration/acceptance"))
        return EXIT_FAILURE;
    jset(review, "held", json_false());
    if (cli->json)
        return print_json(review);
    say("\nJobs and schedules run again. Apply each cluster's current definition to take back its nodes.");
    return EXIT_SUCCESS;
}
