#include "internal.h"

int run_site_setup(Cli *cli)
{
    json_t *setup = api_call(cli, "GET", NULL, "/site-setup");
    if (!setup || cli->json)
        return print_json(setup);
    say_verbatim("# Run these as root on one host of the Proxmox cluster. They are the same on Proxmox VE 8 and 9.");
    each_json(step, jget(setup, "commands"))
        say_verbatim("\n# %s\n%s", jstr(step, "purpose"), jstr(step, "command"));
    each_json(token, jget(setup, "addonTokens")) {
        say_verbatim("\n# Optional, for the add-on %s. Store the secret with `slipway site token SITE %s`.",
                     jstr(token, "addon"), jstr(token, "addon"));
        each_json(step, jget(token, "commands"))
            say_verbatim("%s", jstr(step, "command"));
    }
    return EXIT_SUCCESS;
}

static json_t *confirm_endpoint(Cli *cli, const char *url, const char *fingerprint)
{
    Arena *a = cli->arena;
    if (fingerprint)
        return jpack(a, "{ss ss}", "url", url, "fingerprint", fingerprint);
    const json_t *certificate = api_call(cli, "POST", jpack(a, "{ss}", "url", url), "/site-certificates");
    if (!certificate || jbool(certificate, "trusted"))
        return certificate ? jpack(a, "{ss}", "url", url) : NULL;
    fingerprint = jstr(certificate, "fingerprint");
    return confirm_fingerprint(cli, jstr(certificate, "url"), fingerprint, WHERE_PROXMOX_SHOWS_IT)
               ? jpack(a, "{ss ss}", "url", url, "fingerprint", fingerprint)
               : NULL;
}

static void print_mappings(Arena *a, json_t *mappings)
{
    each_json(mapping, mappings) {
        Strings hosts = {0};
        each_json(host, jget(mapping, "hosts")) {
            const char *remark =
                str_or(jstr(host, "trouble"), strings_join(a, jstrings(a, jget(host, "mediatedTypes")), " "));
            push(a, hosts,
                 str_format(a, "%d on %s%s", (int)jint(host, "devices"), jstr(host, "name"),
                            str_or(remark, NULL) ? str_format(a, " (%s)", remark) : ""));
        }
        jset_str(mapping, "where", strings_join(a, hosts, ", "));
        jset(mapping, "usable", json_boolean(!jstr(mapping, "grant")));
    }
    if (json_array_size(mappings))
        print_table(a, mappings, "MAPPING=name KIND=kind USABLE=usable DEVICES=where", "");
    each_json(mapping, mappings)
        if (jstr(mapping, "grant"))
            say_verbatim("To let Slipway use %s: %s", jstr(mapping, "name"), jstr(mapping, "grant"));
}

static int report_check(Cli *cli, const json_t *check)
{
    Arena *a = cli->arena;
    if (!check || cli->json) {
        print_json(check);
        return jbool(check, "ok") ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    each_json(host, jget(check, "hosts")) {
        jset_str(host, "free", size_approximate(a, jint(host, "memory") - jint(host, "memoryUsed")));
        static const char *const lists[] = {"storages", "bridges"};
        for (size_t i = 0; i < COUNT(lists); i++)
            each_json(item, jget(host, lists[i]))
                json_array_set(item_all, item_index, jget(item, "name"));
    }
    if (jstr(check, "version")) {
        say("Proxmox VE %s", jstr(check, "version"));
        print_table(a, jget(check, "hosts"),
                    "HOST=name ONLINE=online CORES=cores FREE-MEMORY=free STORAGES=storages BRIDGES=bridges",
                    "No hosts.");
        print_mappings(a, jget(check, "mappings"));
    }
    print_problems(a, stdout, jget(check, "problems"));
    say("%s", jbool(check, "ok") ? "The site is ready." : "The site is not ready.");
    return jbool(check, "ok") ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* From the options, over those of the site as it is. */
static json_t *mirrors_given(Cli *cli, const json_t *stored)
{
    static const Pair mirrors[] = {
        {"imageFactory", "image-factory"}, {"charts", "charts"},     {"kubernetesReleases", "kubernetes-releases"},
        {"cloudImages", "cloud-images"},   {"packages", "packages"}, {"kubernetesPackages", "kubernetes-packages"}};
    json_t *given = jpack(cli->arena, "{}");
    for (size_t i = 0; i < COUNT(mirrors); i++) {
        const char *url = str_or(option(cli, mirrors[i].value), jstr(jget(stored, "mirrors"), mirrors[i].key));
        jset_str(given, mirrors[i].key, str_eq(url, "none") ? NULL : url);
    }
    return given;
}

int run_site_add(Cli *cli)
{
    Arena *a = cli->arena;
    Strings urls = option_values(cli, "url"), fingerprints = option_values(cli, "fingerprint");
    if (!urls.count) {
        error_set(&cli->error, ERROR_INVALID, "site add needs --url, the address of a Proxmox host.");
        return EXIT_FAILURE;
    }
    const json_t *stored =
        option(cli, "replace") ? api_call(cli, "GET", NULL, "/sites/%s", path_argument(cli, 0)) : NULL;
    if (cli->error.kind)
        return EXIT_FAILURE;
    json_t *endpoints = jpack(a, "[]");
    for (size_t i = 0; i < urls.count; i++)
        if (json_array_append(endpoints, confirm_endpoint(cli, urls.items[i],
                                                          i < fingerprints.count ? fingerprints.items[i] : NULL)) != 0)
            return EXIT_FAILURE;
    json_t *site =
        jpack(a, "{ss sO ss ss* ss* sO}", "name", argument(cli, 0), "endpoints", endpoints, "tokenId",
              str_or(option(cli, "token-id"), str_or(jstr(stored, "tokenId"), "slipway@pve!slipway")), "tokenSecret",
              str_or(ask(a, "The token's secret: ", true), NULL), "fileStorage",
              str_or(option(cli, "file-storage"), jstr(stored, "fileStorage")), "mirrors", mirrors_given(cli, stored));
    const json_t *check = api_call(cli, "POST", site, "/site-checks");
    /* Once Proxmox accepts the token, the site is worth keeping: what it lacks can be added there afterwards. */
    if (jstr(check, "version") &&
        !(option(cli, "replace") ? api_call(cli, "PUT", site, "/sites/%s", path_argument(cli, 0))
                                 : api_call(cli, "POST", site, "/sites")))
        return EXIT_FAILURE;
    if (check && !cli->json)
        say(jstr(check, "version") ? "Saved the site %s." : "The site %s was not saved.", argument(cli, 0));
    return report_check(cli, check);
}

int run_site_list(Cli *cli)
{
    json_t *sites = api_call(cli, "GET", NULL, "/sites");
    each_json(site, cli->json ? NULL : sites)
        each_json(endpoint, jget(site, "endpoints"))
            json_array_set(endpoint_all, endpoint_index, jget(endpoint, "url"));
    return print_list(cli, sites, "NAME=name TOKEN=tokenId CLUSTERS=clusters ENDPOINTS=endpoints",
                      "No sites yet. Start with `slipway site setup`.");
}

int run_site_check(Cli *cli)
{
    return report_check(cli, api_call(cli, "GET", NULL, "/sites/%s/check", path_argument(cli, 0)));
}

int report_removed(const Cli *cli, const json_t *answer, const char *what)
{
    if (!answer || cli->json)
        return print_json(answer ? jpack(cli->arena, "{}") : NULL);
    say("%s %s.", what, argument(cli, 0));
    return EXIT_SUCCESS;
}

int run_site_remove(Cli *cli)
{
    return report_removed(cli, api_call(cli, "DELETE", NULL, "/sites/%s", path_argument(cli, 0)), "Removed the site");
}
