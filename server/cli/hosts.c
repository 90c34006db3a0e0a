#include "internal.h"

static const char *names_of(Arena *a, json_t *nodes, bool with_vmid)
{
    Strings names = {0};
    each_json(node, nodes)
        push(a, names,
             str_format(a, "%s/%s%s", jstr(node, "cluster"), jstr(node, "name"),
                        with_vmid ? str_format(a, " (VM %d)", (int)jint(node, "vmid")) : ""));
    return str_or(strings_join(a, names, ", "), NULL);
}

int run_host_list(Cli *cli)
{
    Arena *a = cli->arena;
    json_t *hosts = api_call(cli, "GET", NULL, "/sites/%s/hosts", path_argument(cli, 0));
    each_json(host, cli->json ? NULL : hosts) {
        bool seen = jint(host, "memory");
        jset(host, "cores", seen ? jget(host, "cores") : NULL);
        jset_str(host, "memory",
                 seen ? str_format(a, "%s of %s", size_approximate(a, jint(host, "memoryAssigned")),
                                   size_approximate(a, jint(host, "memory")))
                      : NULL);
        if (jbool(host, "drained") && !str_eq(jstr(host, "state"), "drained"))
            jset_str(host, "state", str_format(a, "%s, drained", jstr(host, "state")));
        jset_str(host, "nodes", names_of(a, jget(host, "nodes"), false));
        jset_str(host, "abandoned", names_of(a, jget(host, "abandoned"), true));
    }
    return print_list(cli, hosts,
                      "HOST=name STATE=state CORES=cores MEMORY-GIVEN=memory NODES=nodes ABANDONED=abandoned",
                      "No hosts.");
}

static int plan_for_host(Cli *cli, const char *operation)
{
    return carry_out(cli, jpack(cli->arena, "{ss ss ss}", "operation", operation, "site", argument(cli, 0), "host",
                                argument(cli, 1)));
}

int run_host_drain(Cli *cli)
{
    return plan_for_host(cli, "host-drain");
}

int run_host_restore(Cli *cli)
{
    return plan_for_host(cli, "host-restore");
}

int run_host_lost(Cli *cli)
{
    Arena *a = cli->arena;
    json_t *host = api_call(cli, "POST", jpack(a, "{ss*}", "confirm", option(cli, "confirm")),
                            "/sites/%s/hosts/%s/lost", path_argument(cli, 0), path_argument(cli, 1));
    if (!host || cli->json)
        return print_json(host);
    const char *nodes = names_of(a, jget(host, "nodes"), false);
    say("%s counts as lost until Proxmox sees it again.", argument(cli, 1));
    if (nodes)
        say("Nothing has changed yet. Apply each cluster's definition to replace these nodes: %s.\n"
            "A cluster that has lost its quorum needs `slipway restore` first.",
            nodes);
    return EXIT_SUCCESS;
}
