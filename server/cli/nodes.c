/* Looking at nodes. */
#include "internal.h"

void print_nodes(Arena *a, json_t *nodes)
{
    each_json(node, nodes)
        if (jbool(node, "cordoned"))
            jset_str(node, "state", str_format(a, "%s, cordoned", jstr(node, "state")));
    print_table(a, nodes,
                "NODE=name ?ROLE=role STATE=state HOST=host VMID=vmid ADDRESS=address ?MAC=mac OS=osVersion "
                "KUBERNETES=kubernetesVersion",
                "No nodes.");
}

int run_node_list(Cli *cli)
{
    json_t *nodes = jget(check_cluster_now(cli, argument(cli, 0)), "nodes");
    if (!nodes || cli->json)
        return print_json(nodes);
    print_nodes(cli->arena, nodes);
    return EXIT_SUCCESS;
}

static json_t *fetch_services(Cli *cli)
{
    return api_call(cli, "GET", NULL, "/clusters/%s/nodes/%s", path_argument(cli, 0), path_argument(cli, 1));
}

static void print_facts(Arena *a, const json_t *node)
{
    static const Pair facts[] = {
        {"Host name", "hostname"}, {"Pool", "pool"},         {"Role", "role"},
        {"Host", "host"},          {"VMID", "vmid"},         {"Address", "address"},
        {"IPv6", "ipv6Address"},   {"MAC", "mac"},           {"Cores", "cores"},
        {"Memory", "memory"},      {"In use", "usage.text"}, {"Storages", "storages"},
        {"Devices", "devices"},    {"System", "osVersion"},  {"Kubernetes", "kubernetesVersion"},
        {"Console", "console"}};
    for (size_t i = 0; i < COUNT(facts); i++) {
        const char *value = plain(a, jget(node, facts[i].value));
        if (!str_eq(value, "-"))
            say_verbatim("%-11s %s", facts[i].key, value);
    }
}

int run_node_show(Cli *cli)
{
    Arena *a = cli->arena;
    const json_t *services = fetch_services(cli),
                 *nodes = services ? jget(check_cluster_now(cli, argument(cli, 0)), "nodes") : NULL;
    json_t *node = jfind(nodes, "name", argument(cli, 1));
    node = node ? node : jfind(nodes, "hostname", argument(cli, 1));
    if (nodes && !node)
        error_set(&cli->error, ERROR_NOT_FOUND, "The last check of %s did not see that node.", argument(cli, 0));
    if (!node)
        return EXIT_FAILURE;
    jmerge(node, services);
    json_t *usage = jfind(jget(api_call(cli, "GET", NULL, "/clusters/%s/usage", path_argument(cli, 0)), "nodes"),
                          "name", jstr(node, "name"));
    jset(node, "usage", usage);
    if (cli->json)
        return print_json(node);
    if (usage)
        jset_str(usage, "text",
                 str_format(a, "%.0f%% of its CPU, %s of memory", 100 * json_number_value(jget(usage, "cpu")),
                            size_approximate(a, jint(usage, "memoryUsed"))));
    say("%s is %s%s. %s\n", jstr(node, "name"), str_replace(a, jstr(node, "state"), "-", " "),
        jbool(node, "cordoned") ? " and cordoned" : "", str_or(jstr(node, "reason"), ""));
    print_facts(a, node);
    putchar('\n');
    print_table(a, jget(node, "services"), "SERVICE=name STATE=state LAST-EVENT=event",
                str_format(a, "Its services cannot be seen: %s", str_or(jstr(node, "silence"), "it lists none")));
    return EXIT_SUCCESS;
}

static void ask_for_service(Cli *cli, const char *complaint)
{
    const json_t *node = fetch_services(cli);
    Strings names = {0};
    if (!node)
        return;
    each_json(service, jget(node, "services"))
        push(cli->arena, names, jstr(service, "name"));
    error_set(&cli->error, ERROR_INVALID, "%s", complaint);
    if (names.count)
        error_set_hint(&cli->error, "It has %s.", strings_join(cli->arena, names, ", "));
    else
        error_set_hint(&cli->error, "Its services cannot be seen: %s", str_or(jstr(node, "silence"), "it lists none"));
}

int run_node_logs(Cli *cli)
{
    if (!argument(cli, 2)) {
        ask_for_service(cli, "Say whose log you want, as in `slipway node logs CLUSTER NODE kubelet`.");
        return EXIT_FAILURE;
    }
    const char *limit = query_of(cli, "limit");
    const json_t *log = api_call(cli, "GET", NULL, "/clusters/%s/nodes/%s/log%s%sservice=%s", path_argument(cli, 0),
                                 path_argument(cli, 1), limit, *limit ? "&" : "?", path_argument(cli, 2));
    if (!log && str_has(cli->error.message, "was not registered"))
        ask_for_service(cli, str_format(cli->arena, "%s has no service %s.", argument(cli, 1), argument(cli, 2)));
    if (!log || cli->json)
        return print_json(log);
    each_json(line, jget(log, "lines"))
        say_verbatim("%s", json_string_value(line));
    return EXIT_SUCCESS;
}
