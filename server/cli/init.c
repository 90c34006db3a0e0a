/* Writes a first definition from what a site offers. */
#include "internal.h"

#include <unistd.h>

static const char *choose_site(Cli *cli)
{
    json_t *sites = option(cli, "site") ? NULL : api_call(cli, "GET", NULL, "/sites");
    Strings names = {0};
    each_json(site, sites)
        push(cli->arena, names, jstr(site, "name"));
    if (names.count == 1 || !sites)
        return names.count ? names.items[0] : option(cli, "site");
    if (names.count)
        error_set(&cli->error, ERROR_INVALID, "Choose a site with --site: %s.", strings_join(cli->arena, names, ", "));
    else
        error_set(&cli->error, ERROR_INVALID, "Connect Proxmox first. `slipway site setup` says how.");
    return NULL;
}

static const char *others_than(Arena *a, Strings offered, const char *chosen)
{
    enum { MOST_NAMED = 5 };
    Strings others = {0};
    each(name, offered)
        if (!str_eq(*name, chosen) && others.count < MOST_NAMED)
            push(a, others, *name);
    return others.count ? str_format(a, "  # Or: %s.", strings_join(a, others, ", ")) : "";
}

static Strings names_in(Arena *a, json_t *items)
{
    Strings names = {0};
    each_json(item, items)
        push(a, names, jstr(item, "name"));
    return names;
}

/* The newest patch of the minor version that this Slipway was tested with, which is the key's example. */
static const char *choose_version(Arena *a, const char *key, Strings offered)
{
    const json_t *schema = grammar_schema(a, cluster_grammar(a));
    const char *chosen = json_string_value(
        json_array_get(jget(schema, str_format(a, "properties.%s.properties.version.examples", key)), 0));
    each(version, offered)
        chosen = is_later_patch(*version, chosen) ? *version : chosen;
    return chosen;
}

static void write_system(Buffer *page, const json_t *offers)
{
    Arena *a = page->arena;
    Strings systems = jstrings(a, jget(jfind(jget(offers, "flavors"), "name", "talos"), "versions")),
            releases = jstrings(a, jget(offers, "kubernetes"));
    const char *system = choose_version(a, "os", systems), *kubernetes = choose_version(a, "kubernetes", releases);
    buffer_printf(
        page,
        "\nos:\n  flavor: talos  # Or kubeadm, on Ubuntu or Debian.\n  version: %s%s\nkubernetes:\n  version: %s%s\n",
        system, others_than(a, systems, system), kubernetes, others_than(a, releases, kubernetes));
}

static bool write_network(Cli *cli, Buffer *page, const char *site, json_t *bridges)
{
    Arena *a = cli->arena;
    const json_t *bridge = NULL;
    Address own;
    Range subnet;
    each_json(candidate, bridges)
        if (option(cli, "bridge") ? str_eq(jstr(candidate, "name"), option(cli, "bridge"))
                                  : !bridge || (jget(candidate, "gateway") && !jget(bridge, "gateway")))
            bridge = candidate;
    if (!bridge)
        return fail(&cli->error, ERROR_INVALID, "The site has no such bridge. It has: %s.",
                    str_or(strings_join(a, names_in(a, bridges), ", "), "none that the token may use"));
    if (!cidr_parse(str_or(option(cli, "subnet"), str_or(jstr(bridge, "address"), "")), &own, &subnet))
        return fail(&cli->error, ERROR_INVALID, "Give the subnet on %s, as in --subnet 192.0.2.0/24.",
                    jstr(bridge, "name"));
    bool routed = address_parse(str_or(jstr(bridge, "gateway"), ""), &own) && range_has(subnet, own);
    const char *gateway = address_format(a, routed ? own : subnet.first + 1), *cidr = cidr_format(a, subnet);
    const json_t *unused = api_call(cli, "GET", NULL, "/sites/%s/addresses?subnet=%s&gateway=%s",
                                    str_url_encode(a, site), str_url_encode(a, cidr), gateway);
    if (!unused) {
        error_set_hint(&cli->error, "Choose another network with --bridge or --subnet.");
        return false;
    }
    buffer_printf(page,
                  "\nnetwork:\n  bridge: %s%s\n  subnet: %s\n  gateway: %s%s\n"
                  "  # Nothing answered at these addresses. Keep them outside your DHCP range.\n"
                  "  vip: %s  # The Kubernetes API.\n  nodeRange: %s\n  loadBalancerRange: %s\n",
                  jstr(bridge, "name"), others_than(a, names_in(a, bridges), jstr(bridge, "name")), cidr, gateway,
                  routed ? "" : "  # A guess: the host has none on this bridge.", jstr(unused, "vip"),
                  jstr(unused, "nodeRange"), jstr(unused, "loadBalancerRange"));
    return true;
}

static bool write_machines(Cli *cli, Buffer *page, const json_t *check, const json_t *host)
{
    Arena *a = cli->arena;
    Strings storages = {0}, hosts = names_in(a, jget(check, "hosts"));
    const json_t *best = NULL;
    each_json(storage, jget(host, "storages")) {
        if (!strings_have(jstrings(a, jget(storage, "content")), "images"))
            continue;
        push(a, storages, jstr(storage, "name"));
        /* etcd is happiest on a local disk. */
        if (!best ||
            (jbool(best, "shared") != jbool(storage, "shared") ? jbool(best, "shared")
                                                               : jint(storage, "available") > jint(best, "available")))
            best = storage;
    }
    if (!best)
        return fail(&cli->error, ERROR_INVALID, "%s has no storage for VM disks that the token may use.",
                    jstr(host, "name"));
    buffer_printf(
        page,
        "\n# For every node, unless its pool says otherwise.\ndefaults:\n  cores: 2\n  memory: 4GiB\n  disk: 20GiB\n"
        "  storage: %s%s\n\n# Nodes are spread over the site's hosts: %s.\n"
        "pools:\n  cp:\n    role: controlplane\n    count: %d  # With 3, the cluster survives the loss of one.\n"
        "  work:\n    role: worker\n    count: 2\n",
        jstr(best, "name"), others_than(a, storages, jstr(best, "name")), strings_join(a, hosts, ", "),
        hosts.count >= 3 ? 3 : 1);
    each_json(mapping, jget(check, "mappings"))
        buffer_printf(page, "    # devices: [{%s: %s}]\n", jstr(mapping, "kind"), jstr(mapping, "name"));
    buffer_printf(page, "\n# addons:\n#   metrics-server: {}\n#   longhorn: {}  # Replicated volumes.\n"
                        "#   flux: {}  # Or argocd.\n# snapshots: {every: 24h}  # Of etcd.\n");
    return true;
}

static const char *compose(Cli *cli, const char *site)
{
    Arena *a = cli->arena;
    const json_t *check = api_call(cli, "GET", NULL, "/sites/%s/check", str_url_encode(a, site)), *host = NULL;
    each_json(candidate, jget(check, "hosts"))
        host = !host && jbool(candidate, "online") ? candidate : host;
    if (check && !host)
        error_set(&cli->error, ERROR_FAILED, "No host of the site answers. `slipway site check %s` says why.", site);
    const json_t *offers = host ? api_call(cli, "GET", NULL, "/sites/%s/offers", str_url_encode(a, site)) : NULL;
    if (!offers)
        return NULL;
    Buffer page = {.arena = a};
    buffer_printf(&page, "# `slipway schema --markdown` explains every key.\n%s",
                  yaml_dump(a, jpack(a, "{ss ss}", "name", argument(cli, 0), "site", site)));
    write_system(&page, offers);
    return write_network(cli, &page, site, jget(host, "bridges")) && write_machines(cli, &page, check, host) ? page.data
                                                                                                             : NULL;
}

int run_init(Cli *cli)
{
    Arena *a = cli->arena;
    const char *name = argument(cli, 0), *path = str_or(option(cli, "output"), str_format(a, "%s.yaml", name));
    bool prints = str_eq(path, "-");
    if (!str_matches(name, rule_name.pattern))
        error_set(&cli->error, ERROR_INVALID, "A cluster's name is %s.", rule_name.description);
    else if (!prints && access(path, F_OK) == 0)
        error_set(&cli->error, ERROR_CONFLICT, "%s exists. Choose another file with --output.", path);
    else if (api_call(cli, "GET", NULL, "/clusters/%s?cached=true", name))
        error_set(&cli->error, ERROR_CONFLICT,
                  "There is already a cluster named %s. `slipway revision show %s` prints its definition.", name, name);
    else if (cli->problem)
        error_clear(&cli->error);
    const char *site = cli->error.kind ? NULL : choose_site(cli), *text = site ? compose(cli, site) : NULL;
    if (!text || (!prints && !file_write(path, bytes_of(text), 0644, &cli->error)))
        return EXIT_FAILURE;
    if (cli->json || prints)
        return print_document(cli, jpack(a, "{ss? ss}", "file", prints ? NULL : path, "definition", text),
                              "definition");
    say("Wrote %s. Read it, above all its addresses. Then run `slipway apply %s`, which shows the plan and asks.", path,
        path);
    return EXIT_SUCCESS;
}
