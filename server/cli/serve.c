#include "internal.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static bool choose_identity(Cli *cli, Arena *a, App *app, const char *folder, const char *host, Identity *identity)
{
    Bytes certificate, key;
    if (!option(cli, "tls-cert") != !option(cli, "tls-key"))
        return fail(&cli->error, ERROR_INVALID, "--tls-cert and --tls-key go together.");
    if (option(cli, "tls-cert")) {
        if (!file_read(a, option(cli, "tls-cert"), MIB, &certificate, &cli->error) ||
            !file_read(a, option(cli, "tls-key"), MIB, &key, &cli->error))
            return false;
        *identity = (Identity){certificate.data, secret_new(a, key.data)};
        return true;
    }
    Strings required = option_values(cli, "tls-name");
    if (host)
        push(a, required, host);
    each(name, required)
        if (!str_matches(*name, rule_host_name.pattern))
            return fail(&cli->error, ERROR_INVALID, "--tls-name takes %s.", rule_host_name.description);
    /* The public half, for SLIPWAY_CACERT. */
    return app_certificate(a, app, required, own_names(a), identity, &cli->error) &&
           file_write(str_format(a, "%s/tls.crt", folder), bytes_of(identity->certificate), 0644, &cli->error);
}

static bool read_api_options(Cli *cli, ApiOptions *api)
{
    if (!str_to_int(str_or(option(cli, "rate-limit"), "100"), &api->rate) || api->rate < 1 || api->rate > 1000000)
        return fail(&cli->error, ERROR_INVALID, "--rate-limit takes a number from 1 to 1000000.");
    Strings proxies = option_values(cli, "trusted-proxy");
    each(text, proxies) {
        Address address;
        Range range;
        if (address_parse(*text, &address))
            range = (Range){address, address};
        else if (!cidr_parse(*text, &address, &range))
            return fail(&cli->error, ERROR_INVALID, "--trusted-proxy takes an address or subnet.");
        push(cli->arena, api->proxies, range);
    }
    return true;
}

static bool read_options(Cli *cli, AppOptions *settings, const char **listen)
{
    *settings = (AppOptions){store_options(cli), 0};
    *listen = str_or(option(cli, "listen"), "0.0.0.0:8443");
    if (!str_matches(*listen, "^[0-9]{1,3}(\\.[0-9]{1,3}){3}:[0-9]{1,5}$"))
        return fail(&cli->error, ERROR_INVALID, "--listen takes an IPv4 address and a port, such as 0.0.0.0:8443.");
    return duration_parse(str_or(option(cli, "check-interval"), "5m"), &settings->check_interval) ||
           fail(&cli->error, ERROR_INVALID, "--check-interval takes a duration, such as 5m.");
}

typedef struct {
    AppOptions settings;
    Arena *arena; /* of the try that succeeded */
    App *app;
} Opening;

static bool try_to_open(void *context, const Secret *passphrase, Error *error)
{
    Opening *opening = context;
    opening->arena = arena_new();
    opening->settings.store.passphrase = passphrase;
    if (!(opening->app = app_open(opening->arena, &opening->settings, error)))
        arena_release(&opening->arena);
    return opening->app;
}

static Strings own_urls(Arena *a, const char *host, int port)
{
    Strings names = host ? str_split(a, host, " ") : own_names(a), urls = {0};
    each(name, names)
        if (host || (ipv4_parse(*name, &(Address){0}) && !url_is_local(str_format(a, "https://%s", *name))))
            push(a, urls, str_format(a, "https://%s:%d", *name, port));
    return urls;
}

/* The watchdog hears from it only while the store and the engine answer. */
static void serve_until_signal(const Cli *cli, App *app, const char *host, int port, Identity identity,
                               const sigset_t *signals)
{
    welcome(cli, app, host, port, identity);
    tell_supervisor("READY=1\nSTATUS=Serving");
    while (sigtimedwait(signals, NULL, &(struct timespec){10, 0}) < 0) {
        app_check_pulse(app);
        app_rest(app);
        tell_supervisor("WATCHDOG=1");
        /* The address may have changed, and the code been used. */
        if (option(cli, "welcome-file"))
            welcome(cli, app, host, port, identity);
    }
    tell_supervisor("STOPPING=1");
    log_line("stopping; unfinished jobs go on at the next start");
}

int run_serve(Cli *cli)
{
    AppOptions settings;
    ApiOptions api = {0};
    if (!read_options(cli, &settings, &api.listen) || !read_api_options(cli, &api))
        return EXIT_FAILURE;
    /* Secrets must not reach the disk through a core dump, or through libarchive's spool file. */
    umask(0077);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (access("/dev/shm", W_OK) == 0)
        setenv("TMPDIR", "/dev/shm", 1);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    Opening opening = {.settings = settings};
    if (!try_to_open(&opening, NULL, &cli->error) && cli->error.kind == ERROR_UNAUTHENTICATED) {
        error_clear(&cli->error);
        welcome_locked(cli);
        await_passphrase(cli, settings.store.folder, try_to_open, &opening);
    }
    App *app = opening.app;
    if (!app)
        return cli->error.kind ? EXIT_FAILURE : EXIT_SUCCESS;
    AUTO_ARENA a = opening.arena;
    const char *host = str_starts(api.listen, "0.0.0.0:") ? NULL : str_slice(a, api.listen, strcspn(api.listen, ":"));
    if (!choose_identity(cli, a, app, settings.store.folder, host, &api.identity) || !control_start(app, &cli->error))
        return EXIT_FAILURE;
    int port = api_start(a, app, &api, &cli->error);
    if (port) {
        app_note_addresses(app, own_urls(a, host, port));
        serve_until_signal(cli, app, host, port, api.identity, &signals);
    }
    app_interrupt(app);
    return port ? EXIT_SUCCESS : EXIT_FAILURE;
}
