/* How a person learns where the server is, its fingerprint and the set-up code. */
#include "internal.h"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <unistd.h>

#define PACKAGED_FILE "/run/slipway/welcome"

Strings own_names(Arena *a)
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
                address_format(a, ipv4_address(ntohl(
                                      ((const struct sockaddr_in *)(void *)interface->ifa_addr)->sin_addr.s_addr))));
    freeifaddrs(interfaces);
    return names;
}

static const char *own_address(Arena *a)
{
    Strings names = own_names(a);
    each(name, names)
        if (ipv4_parse(*name, &(Address){0}) && !str_matches(*name, "^(127|169\\.254)\\."))
            return *name;
    return "localhost";
}

/* Only when it differs, since each write has the console drawn anew. */
static void post(Arena *a, const char *path, const char *text)
{
    AUTO_ERROR error = {0};
    Bytes before;
    if ((!file_read(a, path, MIB, &before, &error) || !str_eq(before.data, text)) &&
        !file_write(path, bytes_of(text), 0600, &error))
        log_line("%s", error.message);
}

void welcome(const Cli *cli, App *app, const char *host, int port, Identity identity)
{
    AUTO_ARENA a = arena_new();
    CertificateInfo certificate = {.fingerprint = "unknown"};
    pki_inspect(a, identity.certificate, &certificate);
    const char *url = str_format(a, "https://%s%s", str_or(host, own_address(a)),
                                 port == 443 ? "" : str_format(a, ":%d", port)),
               *code = secret_reveal(app_setup_code(app));
    const char *text = str_format(
        a, "Slipway " SLIPWAY_VERSION " is at %s\nIts certificate's fingerprint is\n    %s\n%s", url,
        certificate.fingerprint,
        code ? str_format(a, "Open that address, and make the first admin with the set-up code\n    %s\n", code) : "");
    if (option(cli, "welcome-file"))
        post(a, option(cli, "welcome-file"), str_format(a, "%s\n", text));
    else
        say_verbatim("%s", cli->json ? jdump(a, jpack(a, "{ss ss ss?}", "url", url, "fingerprint",
                                                      certificate.fingerprint, "setupCode", code))
                                     : text);
}

void welcome_locked(const Cli *cli)
{
    if (option(cli, "welcome-file"))
        post(cli->arena, option(cli, "welcome-file"),
             "Slipway is locked. Log in, and run `slipway unlock` as root.\n\n");
}

int run_welcome(Cli *cli)
{
    Bytes text;
    if (!file_read(cli->arena, str_or(option(cli, "welcome-file"), PACKAGED_FILE), MIB, &text, &cli->error)) {
        error_set_hint(&cli->error,
                       "Run this as root on the appliance, while its server runs: `systemctl status slipway`.");
        return EXIT_FAILURE;
    }
    if (cli->json)
        return print_json(jpack(cli->arena, "{ss}", "text", str_printable(cli->arena, text.data)));
    fputs(text.data, stdout);
    return EXIT_SUCCESS;
}
