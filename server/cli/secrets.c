/* Stored secrets, add-ons' tokens, and what add-ons give back. */
#include "internal.h"

#include <unistd.h>

int run_secret_set(Cli *cli)
{
    Arena *a = cli->arena;
    const char *file = option(cli, "file");
    const char *value =
        file || !isatty(STDIN_FILENO) ? read_text_file(cli, str_or(file, "-")) : ask(a, "The secret's value: ", true);
    if (!value)
        return EXIT_FAILURE;
    /* The line break after a password is the shell's or the editor's. A key's lines are kept as they are. */
    size_t line = strcspn(value, "\r\n");
    if (!value[line + strspn(value + line, "\r\n")])
        value = str_slice(a, value, line);
    const json_t *stored = api_call(cli, "PUT", jpack(a, "{ss}", "value", value), "/secrets/%s", path_argument(cli, 0));
    if (!stored || cli->json)
        return print_json(stored);
    say(jbool(stored, "replaced") ? "Replaced the secret %s." : "Stored the secret %s.", argument(cli, 0));
    if (jcount(stored, "clusters"))
        say("The next apply takes it to %s.", strings_join(a, jstrings(a, jget(stored, "clusters")), ", "));
    return EXIT_SUCCESS;
}

int run_secret_list(Cli *cli)
{
    return print_list(cli, api_call(cli, "GET", NULL, "/secrets"), "NAME=name SET=updated BY=author USED-BY=clusters",
                      "No secrets. `slipway secret set NAME` stores one.");
}

int run_secret_remove(Cli *cli)
{
    return report_removed(cli, api_call(cli, "DELETE", NULL, "/secrets/%s", path_argument(cli, 0)),
                          "Removed the secret");
}

int run_site_token(Cli *cli)
{
    Arena *a = cli->arena;
    const json_t *token = option(cli, "remove") ? NULL
                                                : jpack(a, "{ss* ss}", "tokenId", option(cli, "token-id"),
                                                        "tokenSecret", ask(a, "The token's secret: ", true));
    const json_t *site = api_call(cli, option(cli, "remove") ? "DELETE" : "PUT", token, "/sites/%s/addon-tokens/%s",
                                  path_argument(cli, 0), path_argument(cli, 1));
    if (!site || cli->json)
        return print_json(site);
    say("%s the token of %s on %s.", token ? "Saved" : "Removed", argument(cli, 1), argument(cli, 0));
    return EXIT_SUCCESS;
}

int run_output(Cli *cli)
{
    Arena *a = cli->arena;
    json_t *cluster = check_cluster_now(cli, argument(cli, 0)), *outputs = jget(cluster, "outputs");
    const char *name = argument(cli, 1), *key;
    if (!cluster || (!name && cli->json))
        return print_json(outputs);
    json_t *value;
    if (!name) {
        json_object_foreach(outputs, key, value)
            say_verbatim("%-18s %s", key, jtext(a, value));
        each_json(secret, jget(cluster, "secretOutputs"))
            say("%-18s (secret: name it to read it)", json_string_value(secret));
        return EXIT_SUCCESS;
    }
    value = json_object_get(outputs, name);
    const json_t *output =
        value ? jpack(a, "{ss sO}", "name", name, "value", value)
              : api_call(cli, "GET", NULL, "/clusters/%s/outputs/%s", path_argument(cli, 0), path_argument(cli, 1));
    if (!output || cli->json)
        return print_json(output);
    say_verbatim("%s", jtext(a, jget(output, "value")));
    return EXIT_SUCCESS;
}

int run_addon_application(Cli *cli)
{
    json_t *application =
        api_call(cli, "GET", NULL, "/clusters/%s/addons/%s/application", path_argument(cli, 0), path_argument(cli, 1));
    if (!application || cli->json)
        return print_json(application);
    fputs(yaml_dump(cli->arena, application), stdout);
    return EXIT_SUCCESS;
}
