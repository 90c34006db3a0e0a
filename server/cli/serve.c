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

static bool read_options(Cli *cli, AppOptions *settings, const char **listen)
{
    Arena *a = cli->arena;
    char *folder = str_copy(
        a, str_or(option(cli, "data"), str_or(getenv("SLIPWAY_DATA"), str_format(a, "%s/.local/share/slipway/data",
                                                                                 str_or(getenv("HOME"), ".")))));
    for (size_t size = strlen(folder); size > 1 && folder[size - 1] == '/'; size--)
        folder[size - 1] = 0;
    *settings = (AppOptions){folder, str_or(option(cli, "key-file"), str_format(a, "%s.key", folder)), 0};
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

int run_serve(Cli *cli)
{
    AppOptions settings;
    ApiOptions api;
    if (!read_options(cli, &settings, &api.listen))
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

    AUTO_ARENA a = arena_new();
    const char *host = str_starts(api.listen, "0.0.0.0:") ? NULL : str_slice(a, api.listen, strcspn(api.listen, ":"));
    App *app = app_open(a, &settings, &cli->error);
    if (!app || !choose_identity(cli, a, app, settings.data_folder, host, &api.identity) ||
        !app_start(app, &cli->error))
        return EXIT_FAILURE;
    int port = api_start(a, app, &api, &cli->error), received;
    if (port) {
        announce(cli, app, host, port, api.identity, settings.key_file);
        sigwait(&signals, &received);
        log_line("stopping; unfinished jobs go on at the next start");
    }
    app_interrupt(app);
    return port ? EXIT_SUCCESS : EXIT_FAILURE;
}
