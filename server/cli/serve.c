#include "internal.h"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static Strings own_names(Arena *a)
{
    Strings names = str_split(a, "localhost 127.0.0.1", " ");
    char *host = arena_alloc(a, 256);
    if (gethostname(host, 255) == 0)
        strings_add_once(a, &names, host);
    struct ifaddrs *interfaces = NULL;
    getifaddrs(&interfaces);
    for (const struct ifaddrs *interface = interfaces; interface; interface = interface->ifa_next)
        if (interface->ifa_addr && interface->ifa_addr->sa_family == AF_INET)
            strings_add_once(
                a, &names,
                address_format(a, ntohl(((const struct sockaddr_in *)(void *)interface->ifa_addr)->sin_addr.s_addr)));
    freeifaddrs(interfaces);
    return names;
}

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

static bool read_proxies(Cli *cli, ApiOptions *api)
{
    Strings proxies = option_values(cli, "trusted-proxy");
    each(text, proxies) {
        Address address;
        Range range;
        if (address_parse(*text, &address))
            range = (Range){address, address};
        else if (!cidr_parse(*text, &address, &range))
            return fail(&cli->error, ERROR_INVALID, "--trusted-proxy takes an IPv4 address or subnet.");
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

static void announce(const Cli *cli, App *app, const char *host, int port, Identity identity, const char *key_file)
{
    Arena *a = cli->arena;
    Strings names = own_names(a);
    CertificateInfo certificate = {.fingerprint = "unknown"};
    pki_inspect(a, identity.certificate, &certificate);
    const char *url =
        str_format(a, "https://%s:%d", str_or(host, names.count > 3 ? names.items[3] : "localhost"), port);
    const char *code = secret_reveal(app_setup_code(app));
    if (cli->json) {
        say("%s",
            jdump(a, jpack(a, "{ss ss ss?}", "url", url, "fingerprint", certificate.fingerprint, "setupCode", code)));
        return;
    }
    say("Slipway " SLIPWAY_VERSION " is at %s\nIts certificate's fingerprint is %s", url, certificate.fingerprint);
    if (code)
        say("\nOpen that address and make the first admin with this one-time code:\n\n    %s\n\n"
            "Keep a copy of the master key, %s. The data cannot be read without it.",
            code, key_file);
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

/* The watchdog hears from it only while the store and the engine answer. */
static void serve_until_signal(App *app, const sigset_t *signals)
{
    tell_supervisor("READY=1\nSTATUS=Serving");
    while (sigtimedwait(signals, NULL, &(struct timespec){10, 0}) < 0) {
        app_check_pulse(app);
        tell_supervisor("WATCHDOG=1");
    }
    tell_supervisor("STOPPING=1");
    log_line("stopping; unfinished jobs go on at the next start");
}

int run_serve(Cli *cli)
{
    AppOptions settings;
    ApiOptions api = {0};
    if (!read_options(cli, &settings, &api.listen) || !read_proxies(cli, &api))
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
        await_passphrase(cli, settings.store.folder, try_to_open, &opening);
    }
    App *app = opening.app;
    if (!app)
        return cli->error.kind ? EXIT_FAILURE : EXIT_SUCCESS;
    AUTO_ARENA a = opening.arena;
    const char *host = str_starts(api.listen, "0.0.0.0:") ? NULL : str_slice(a, api.listen, strcspn(api.listen, ":"));
    if (!choose_identity(cli, a, app, settings.store.folder, host, &api.identity) || !app_start(app, &cli->error))
        return EXIT_FAILURE;
    int port = api_start(a, app, &api, &cli->error);
    if (port) {
        announce(cli, app, host, port, api.identity, settings.store.key_path);
        serve_until_signal(app, &signals);
    }
    app_interrupt(app);
    return port ? EXIT_SUCCESS : EXIT_FAILURE;
}
