/* kubectl's credential plugin: a short-lived certificate in the user's own name, which they never handle. */
#include "internal.h"

#define PLUGIN_API "client.authentication.k8s.io/v1"
enum { LIFETIME_MINUTES = 15 };

/* kubectl runs the plugin for each command. The key follows from the API token, so signing out shuts the file. */
typedef struct {
    const char *path, *context;
    CryptoKey *key;
} Keeping;

static bool find_keeping(Cli *cli, Keeping *keeping)
{
    Arena *a = cli->arena;
    HttpRequest request;
    if (!api_request(cli, "GET", str_format(a, "/clusters/%s", path_argument(cli, 0)), &request))
        return false;
    const char *name = str_format(a, "credential-%.16s", text_digest(a, request.url));
    *keeping = (Keeping){own_file(a, "XDG_CACHE_HOME", ".cache", name), request.url, NEW(a, CryptoKey)};
    *keeping->key = key_derive(keeping->key, secret_reveal(request.authorization));
    return true;
}

static json_t *kept_kubeconfig(Arena *a, const Keeping *keeping)
{
    AUTO_ERROR none = {0};
    Bytes sealed, plain;
    int64_t expires;
    json_t *answer = file_read(a, keeping->path, MIB, &sealed, &none) &&
                             crypto_open(a, keeping->key, keeping->context, sealed, &plain)
                         ? jparse(a, plain.data)
                         : NULL;
    return answer && time_parse(jstr(answer, "expires"), &expires) && expires > time_now() + 2 * MINUTE ? answer : NULL;
}

static json_t *new_kubeconfig(Cli *cli, const Keeping *keeping)
{
    Arena *a = cli->arena;
    AUTO_ERROR read_only_home = {0};
    json_t *answer =
        api_call(cli, "POST", NULL, "/clusters/%s/kubeconfig?minutes=%d", path_argument(cli, 0), LIFETIME_MINUTES);
    if (answer)
        save_private(keeping->path, crypto_seal(a, keeping->key, keeping->context, bytes_of(jdump(a, answer))),
                     &read_only_home);
    else if (cli->unreachable)
        error_set_hint(&cli->error, "While Slipway is down, use an admin kubeconfig that was saved for that.");
    return answer;
}

json_t *kubeconfig_with_plugin(Cli *cli)
{
    Arena *a = cli->arena;
    Keeping keeping;
    json_t *answer = find_keeping(cli, &keeping) ? new_kubeconfig(cli, &keeping) : NULL,
           *config = answer ? yaml_load(a, jstr(answer, "content"), &cli->error) : NULL;
    if (!config)
        return NULL;
    jset(json_array_get(jget(config, "users"), 0), "user",
         jpack(a, "{s{ss ss s[ss] ss ss}}", "exec", "apiVersion", PLUGIN_API, "command", "slipway", "args",
               "credential", argument(cli, 0), "interactiveMode", "Never", "installHint",
               "Install the slipway command, and run `slipway login`."));
    jset_str(answer, "content", yaml_dump(a, config));
    jset(answer, "expires", NULL);
    return answer;
}

int run_credential(Cli *cli)
{
    Arena *a = cli->arena;
    Keeping keeping;
    if (!find_keeping(cli, &keeping))
        return EXIT_FAILURE;
    cli->timeout = 30 * SECOND;
    const json_t *answer = kept_kubeconfig(a, &keeping);
    answer = answer ? answer : new_kubeconfig(cli, &keeping);
    const json_t *user =
        answer ? json_array_get(jget(yaml_load(a, jstr(answer, "content"), &cli->error), "users"), 0) : NULL;
    return print_json(!user ? NULL
                            : jpack(a, "{ss ss s{ss ss ss}}", "apiVersion", PLUGIN_API, "kind", "ExecCredential",
                                    "status", "expirationTimestamp", jstr(answer, "expires"), "clientCertificateData",
                                    base64_decode(a, jstr(user, "user.client-certificate-data")), "clientKeyData",
                                    base64_decode(a, jstr(user, "user.client-key-data"))));
}
