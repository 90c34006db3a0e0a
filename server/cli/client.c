/* The HTTP API, from the outside. */
#include "internal.h"

#include <ctype.h>

const char *path_argument(const Cli *cli, size_t index)
{
    return str_url_encode(cli->arena, str_or(argument(cli, index), "0"));
}

const char *query_of(const Cli *cli, const char *names)
{
    Buffer query = {.arena = cli->arena};
    Strings list = str_split(cli->arena, names, " ");
    each(name, list) {
        const char *value = option(cli, *name);
        int64_t time;
        /* A time without a zone is in this machine's, which the server does not know. */
        if (value && str_eq(find_option(*name)->value, "TIME") && time_parse(value, &time))
            value = time_format(cli->arena, time);
        if (value)
            buffer_printf(&query, "%s%s=%s", query.size ? "&" : "?", *name,
                          find_option(*name)->value ? str_url_encode(cli->arena, value) : "true");
    }
    return buffer_text(&query);
}

static const char *server_url(Cli *cli)
{
    return str_or(getenv("SLIPWAY_URL"), jstr(saved_login(cli), "url"));
}

const char *runbook_line(Cli *cli, const json_t *runbook)
{
    const char *url = server_url(cli);
    return str_format(cli->arena, "Runbook: %s\n  %.*s%s", jstr(runbook, "title"),
                      (int)strlen(url) - (url[strlen(url) - 1] == '/'), url, jstr(runbook, "path"));
}

bool api_request(Cli *cli, const char *method, const char *path, HttpRequest *request)
{
    Arena *a = cli->arena;
    /* Never mixed, so that a saved token goes to no other server. */
    const json_t *login = str_or(getenv("SLIPWAY_URL"), NULL) ? NULL : saved_login(cli);
    const char *url = server_url(cli), *token = login ? jstr(login, "token") : getenv("SLIPWAY_TOKEN"),
               *authority = login ? NULL : str_or(getenv("SLIPWAY_CACERT"), NULL);
    if (!url || !str_starts(url, "https://") ||
        (!cli->anonymous && !str_matches(token, "^[[:space:]]*[[:graph:]]+[[:space:]]*$"))) {
        error_set(&cli->error, ERROR_INVALID, "%s",
                  !url                           ? "No server is known."
                  : !str_starts(url, "https://") ? "SLIPWAY_URL is not an https:// address."
                  : login                        ? "That is no API token."
                                                 : "SLIPWAY_TOKEN is not set to an API token.");
        return fail_hint(&cli->error, "Run `slipway login URL`. Or make a token under your account in the dashboard, "
                                      "and set SLIPWAY_URL and SLIPWAY_TOKEN.");
    }
    Bytes certificate = {0};
    if (authority && !file_read(a, authority, MIB, &certificate, &cli->error))
        return fail_hint(&cli->error, "SLIPWAY_CACERT names the file with the server's certificate.");
    int size = (int)strlen(url) - (url[strlen(url) - 1] == '/');
    *request =
        (HttpRequest){.method = method,
                      .url = str_format(a, "%.*s/api/v1%s", size, url, path),
                      .authority = certificate.data,
                      .fingerprint = jstr(login, "fingerprint"),
                      .authorization = token ? secret_new(a, str_format(a, "Bearer %s", str_trim(a, token))) : NULL,
                      .timeout = cli->timeout ? cli->timeout : 5 * MINUTE};
    return true;
}

/* What the user gave for a field of the request: `--token-id` for `tokenId`. NULL when that is not known. */
static const char *source_of_field(const Cli *cli, const char *field)
{
    static const Pair others[] = {{"expiresInDays", "--days"},
                                  {"window.start", "--at"},
                                  {"window.length", "--window"},
                                  {"adopt.vmids", "--vmid"},
                                  {"clusters.", "--grant"},
                                  {"clusters", "--cluster"},
                                  {"name", "The name"},
                                  {"cluster", "The cluster's name"},
                                  {"value", "The value"},
                                  {"tokenSecret", "The token's secret"},
                                  {"passphrase", "The passphrase"}};
    for (size_t i = 0; i < COUNT(others); i++)
        if (str_starts(field, others[i].key))
            return others[i].value;
    Buffer name = {.arena = cli->arena};
    for (const char *c = strrchr(field, '.') ? strrchr(field, '.') + 1 : field; *c && *c != '['; c++)
        buffer_printf(&name, isupper((unsigned char)*c) ? "-%c" : "%c", tolower((unsigned char)*c));
    return option(cli, buffer_text(&name)) ? str_format(cli->arena, "--%s", name.data) : NULL;
}

static const char *in_users_words(const Cli *cli, const json_t *problem)
{
    const char *detail = jstr(problem, "detail"), *field = jstr(problem, "field");
    const char *source = field && !cli->verbatim && str_starts(detail, field) ? source_of_field(cli, field) : NULL;
    return source ? str_format(cli->arena, "%s%s", source, detail + strlen(field)) : detail;
}

bool api_refused(Cli *cli, const HttpResponse *response)
{
    if (response->status < 300)
        return false;
    json_t *problem = jparse(cli->arena, response->body.data);
    cli->problem = jstr(problem, "detail") ? problem : NULL;
    /* 502 to 504 without a problem document come from a proxy whose server is away. */
    cli->unreachable = response->status == 503 || (!cli->problem && response->status > 501);
    error_set(&cli->error, ERROR_FAILED, "%s",
              str_or(in_users_words(cli, problem),
                     str_format(cli->arena, "The server answered %ld %s.", response->status, response->reason)));
    if (jstr(problem, "hint"))
        error_set_hint(&cli->error, "%s", jstr(problem, "hint"));
    else if (response->status == 401 && cli->login && !str_has(cli->error.message, "is disabled"))
        error_set_hint(&cli->error, "Sign in again with `slipway login %s`.", jstr(cli->login, "url"));
    return true;
}

json_t *api_call(Cli *cli, const char *method, const json_t *body, const char *format, ...)
{
    Arena *a = cli->arena;
    va_list args;
    va_start(args, format);
    const char *path = str_vformat(a, format, args);
    va_end(args);
    error_clear(&cli->error);
    cli->problem = NULL;
    cli->unreachable = false;

    HttpRequest request;
    HttpResponse response;
    if (!api_request(cli, method, path, &request))
        return NULL;
    if (body) {
        request.body = bytes_of(jdump(a, body));
        push(a, request.headers, "Content-Type: application/json");
    }
    if (!http_send(a, cli->pool, &request, &response, &cli->error)) {
        cli->unreachable = cli->error.kind == ERROR_TRANSIENT;
        error_set(&cli->error, ERROR_FAILED, "The server at %s cannot be reached: %s.", server_url(cli),
                  cli->error.message);
        error_set_hint(&cli->error, "%s",
                       response.untrusted && cli->login ? "If its certificate was renewed, run `slipway login` again."
                       : response.untrusted ? "Set SLIPWAY_CACERT to a copy of tls.crt from the server's data folder, "
                                              "and use a name that the certificate has."
                                            : "Check that it runs and is unlocked, and that the address is right.");
        return NULL;
    }
    if (api_refused(cli, &response))
        return NULL;
    json_t *answer = response.body.size ? jparse(a, response.body.data) : json_null();
    /* Such as metrics. */
    if (!answer && cli->takes_text && str_is_utf8(response.body.data))
        return jpack(a, "s", response.body.data);
    if (!answer)
        error_set(&cli->error, ERROR_FAILED, "%s did not answer as Slipway does.", server_url(cli));
    return answer;
}

bool api_download(Cli *cli, const char *path, Sink sink)
{
    HttpRequest request;
    HttpResponse response;
    AUTO_ERROR failure = {0};
    if (!api_request(cli, "GET", path, &request))
        return false;
    request.on_data = sink.write;
    request.context = sink.context;
    bool answered = http_send(cli->arena, cli->pool, &request, &response, &failure);
    if (!answered && !cli->error.kind)
        error_set(&cli->error, ERROR_FAILED, "The download broke off: %s.", failure.message);
    return answered && !api_refused(cli, &response);
}

int run_api(Cli *cli)
{
    cli->verbatim = cli->takes_text = true;
    const char *text = option(cli, "file") ? read_text_file(cli, option(cli, "file")) : NULL;
    json_t *body = text ? yaml_load(cli->arena, text, &cli->error) : NULL;
    if (!str_matches(argument(cli, 0), "^(GET|POST|PUT|PATCH|DELETE)$") ||
        !str_matches(argument(cli, 1), "^/[[:graph:]]*$"))
        error_set(&cli->error, ERROR_INVALID, "Give a method in capitals, and a path below /api/v1 such as /settings.");
    const char *path = argument(cli, 1) + (str_starts(argument(cli, 1), "/api/v1/") ? strlen("/api/v1") : 0);
    json_t *answer = cli->error.kind ? NULL : api_call(cli, argument(cli, 0), body, "%s", path);
    return json_is_string(answer) && !cli->json ? print_document(cli, jpack(cli->arena, "{sO}", "text", answer), "text")
                                                : print_json(answer);
}
