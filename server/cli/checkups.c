/* The doctor, and the conformance run. */
#include "internal.h"

#include <signal.h>

static void print_finding(Arena *a, const char *result, const char *subject, const char *detail)
{
    const char *colour = str_eq(result, "failed") ? "31" : str_matches(result, "^(ok|passed)$") ? "32" : "33";
    say("%s %s%s%s", styled(a, colour, str_format(a, "%-8s", result)), subject, detail ? ": " : "", str_or(detail, ""));
}

int run_doctor(Cli *cli)
{
    Arena *a = cli->arena;
    StoreOptions where = store_options(cli);
    const char *path = option(cli, "bundle");
    Sink file;
    Bytes bundle;
    /* Made first, since the folder's owner may not be able to write there. */
    if (path && !file_create(a, path, &file, &cli->error))
        return EXIT_FAILURE;
    Store *store = open_beside_server(cli);
    json_t *findings = app_diagnose(a, store, &where, &cli->error);
    error_clear(&cli->error);
    if (path && (!app_support_bundle(a, store, findings, &bundle, &cli->error) ||
                 !file.write(file.context, bundle.data, bundle.size)))
        return EXIT_FAILURE;
    if (cli->json)
        print_json(findings);
    each_json(finding, cli->json ? NULL : findings)
        print_finding(a, jstr(finding, "result"), jstr(finding, "check"), jstr(finding, "detail"));
    if (path && !cli->json)
        say("Wrote %s. It has names, addresses and the logs of failed jobs, but no definition and no secret.", path);
    return jfind(findings, "result", "failed") ? EXIT_FAILURE : EXIT_SUCCESS;
}

typedef struct {
    const Cli *cli;
    json_t *findings;
    sigset_t signals;
    atomic_bool stop;
} Listener;

static void hear(void *context, const char *behaviour, const char *result, const char *detail)
{
    Listener *listener = context;
    json_array_append(listener->findings, jpack(listener->cli->arena, "{ss ss ss?}", "check", behaviour, "result",
                                                result, "detail", detail));
    if (!listener->cli->json)
        print_finding(listener->cli->arena, result, behaviour, detail);
    if (sigtimedwait(&listener->signals, NULL, &(struct timespec){0}) > 0)
        listener->stop = true;
}

int run_conformance(Cli *cli)
{
    const Site *site = site_given(cli, "conformance");
    Listener listener = {.cli = cli, .findings = jpack(cli->arena, "[]")};
    if (!site)
        return EXIT_FAILURE;
    /* Ctrl-C ends the run after the present check, so that the scratch VM still goes. */
    sigemptyset(&listener.signals);
    sigaddset(&listener.signals, SIGINT);
    sigaddset(&listener.signals, SIGTERM);
    sigaddset(&listener.signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &listener.signals, NULL);
    bool conforms = site_conforms(cli->arena, site,
                                  (Conformance){option(cli, "host"), option(cli, "storage"), option(cli, "bridge"),
                                                option(cli, "image-url"), &listener.stop, hear, &listener});
    if (cli->json)
        print_json(listener.findings);
    return conforms ? EXIT_SUCCESS : EXIT_FAILURE;
}
