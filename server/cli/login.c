/* Remembers a server for this user. Like the server's own data, it is sealed with a key that is kept elsewhere, so that
   a copy of the configuration folder gives away no token. */
#include "internal.h"

#include <libgen.h>
#include <unistd.h>

const char *own_file(Arena *a, const char *variable, const char *usual, const char *name)
{
    return str_format(a, "%s/slipway/%s",
                      str_or(getenv(variable), str_format(a, "%s/%s", str_or(getenv("HOME"), "."), usual)), name);
}

static const char *login_path(Arena *a)
{
    return own_file(a, "XDG_CONFIG_HOME", ".config", "login");
}

static const char *key_path(Arena *a)
{
    return own_file(a, "XDG_STATE_HOME", ".local/state", "login.key");
}

const json_t *saved_login(Cli *cli)
{
    Arena *a = cli->arena;
    AUTO_ERROR none = {0};
    Bytes key, sealed, plain;
    if (!cli->login && file_read(a, key_path(a), KIB, &key, &none) && key.size == CRYPTO_KEY_SIZE &&
        file_read(a, login_path(a), MIB, &sealed, &none) &&
        crypto_open(a, (const CryptoKey *)key.data, "login", sealed, &plain))
        cli->login = jparse(a, plain.data);
    return cli->login;
}

bool save_private(const char *path, Bytes content, Error *error)
{
    AUTO_ARENA a = arena_new();
    return directory_make(dirname(str_copy(a, path)), error) && file_write(path, content, 0600, error);
}

const char *confirm_certificate(Cli *cli, const char *url, const char *where)
{
    Arena *a = cli->arena;
    HttpResponse response;
    CertificateInfo certificate;
    AUTO_ERROR untrusted = {0};
    if (option(cli, "fingerprint"))
        return option(cli, "fingerprint");
    if (http_send(a, http_pool_new(a, 1, NULL), &(HttpRequest){.url = url}, &response, &untrusted))
        return "";
    if (!http_send(a, http_pool_new(a, 1, NULL), &(HttpRequest){.url = url, .handshake_only = true}, &response,
                   &cli->error) ||
        !pki_inspect(a, response.certificate, &certificate)) {
        error_set(&cli->error, ERROR_FAILED, "%s cannot be reached: %s.", url,
                  str_or(cli->error.message, "it showed no certificate"));
        return NULL;
    }
    return confirm_fingerprint(cli, url, certificate.fingerprint, where) ? certificate.fingerprint : NULL;
}

bool confirm_fingerprint(Cli *cli, const char *url, const char *fingerprint, const char *where)
{
    const char *shown = str_format(cli->arena, "%s has the fingerprint %s.", url, fingerprint);
    if (isatty(STDIN_FILENO) &&
        str_matches(ask(cli->arena, str_format(cli->arena, "%s\n%s. Is it the same? [y/N] ", shown, where), false),
                    "^([yY]|[yY]es)$"))
        return true;
    error_set(&cli->error, ERROR_INVALID, "%s", shown);
    return fail_hint(&cli->error, "%s. If it is the same, pass it with --fingerprint.", where);
}

static const char *token_from_browser(Cli *cli, const char *url)
{
    Arena *a = cli->arena;
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    json_t *request = jpack(a, "{ss ss}", "verifier", random_hex(a, 32), "name",
                            str_matches(host, "^[A-Za-z0-9._-]{1,30}$") ? host : "terminal");
    cli->anonymous = true;
    const json_t *answer = api_call(cli, "POST", request, "/terminal-tokens");
    if (answer)
        warn("Open %s/terminal in a browser, and enter this code: %s", url, jstr(answer, "code"));
    for (int64_t end = time_steady() + 10 * MINUTE; answer && !jget(answer, "token") && time_steady() < end;) {
        time_sleep(SECOND);
        answer = api_call(cli, "POST", request, "/terminal-tokens");
    }
    cli->anonymous = false;
    if (answer && !jget(answer, "token"))
        error_set(&cli->error, ERROR_FAILED, "Nobody entered the code within ten minutes.");
    return jstr(answer, "token");
}

int run_login(Cli *cli)
{
    Arena *a = cli->arena;
    const char *url = https_origin(a, argument(cli, 0), NULL, &cli->error);
    const char *fingerprint = url ? confirm_certificate(cli, url, "The appliance shows it on its console") : NULL;
    if (!fingerprint)
        return EXIT_FAILURE;
    unsetenv("SLIPWAY_URL");
    json_t *login = jpack(a, "{ss ss*}", "url", url, "fingerprint", str_or(fingerprint, NULL));
    cli->login = login;
    bool in_browser = option(cli, "browser") || (isatty(STDIN_FILENO) && !option(cli, "with-token"));
    const char *token =
        in_browser ? token_from_browser(cli, url) : ask(a, str_format(a, "A token from %s/account: ", url), true);
    if (!token)
        return EXIT_FAILURE;
    jset_str(login, "token", token);
    const char *user =
        api_call(cli, "GET", NULL, "/tokens") ? jstr(api_call(cli, "GET", NULL, "/session"), "user") : NULL;
    CryptoKey *key = NEW(a, CryptoKey);
    random_bytes(key, sizeof *key);
    if (!user || !save_private(key_path(a), (Bytes){(const char *)key, sizeof *key}, &cli->error) ||
        !save_private(login_path(a), crypto_seal(a, key, "login", bytes_of(jdump(a, login))), &cli->error))
        return EXIT_FAILURE;
    if (cli->json)
        return print_json(jpack(a, "{ss ss}", "url", url, "user", user));
    say("Signed in to %s as %s.", url, user);
    return EXIT_SUCCESS;
}

int run_logout(Cli *cli)
{
    unlink(login_path(cli->arena));
    unlink(key_path(cli->arena));
    say(cli->json ? "{}" : "Signed out. The token itself works until you revoke it.");
    return EXIT_SUCCESS;
}
