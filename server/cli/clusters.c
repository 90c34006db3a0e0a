#include "internal.h"

#include <unistd.h>

enum { CHECK_PATIENCE = 45 * SECOND };

int run_cluster_list(Cli *cli)
{
    json_t *clusters = api_call(cli, "GET", NULL, "/clusters");
    each_json(cluster, cli->json ? NULL : clusters) {
        jset_int(cluster, "nodes", (int64_t)jcount(cluster, "nodes"));
        jset_int(cluster, "drift", (int64_t)jcount(cluster, "drift"));
    }
    return print_list(cli, clusters,
                      "NAME=name ?SITE=site HEALTH=health NODES=nodes KUBERNETES=kubernetesVersion DRIFT=drift "
                      "JOB=job.id STATE=job.state ?CHECKED=checked",
                      "No clusters yet. `slipway init NAME` writes a definition to begin with.");
}

json_t *check_cluster_now(Cli *cli, const char *name)
{
    bool told = false;
    /* The server waits only a moment for a check, so this asks again for one that began no earlier than its first try.
     */
    for (int64_t began = time_steady(), age = 0;; age = (time_steady() - began) / SECOND) {
        json_t *cluster =
            api_call(cli, "GET", NULL, "/clusters/%s?maxAge=%" PRId64, str_url_encode(cli->arena, name), age);
        if (!jbool(cluster, "stale") || age * SECOND >= CHECK_PATIENCE)
            return cluster;
        if (!told && !cli->json)
            fputs("Proxmox or the nodes are slow to answer. Waiting up to 45 s for a new check.\n", stderr);
        told = true;
        /* To the next whole second, since an age is given in those. */
        time_sleep(SECOND - (time_steady() - began) % SECOND);
    }
}

int run_cluster_show(Cli *cli)
{
    Arena *a = cli->arena;
    json_t *cluster = check_cluster_now(cli, argument(cli, 0));
    bool healthy = str_eq(jstr(cluster, "health"), "healthy") && !jbool(cluster, "stale");
    int status = option(cli, "check") && !healthy ? EXIT_UNHEALTHY : EXIT_SUCCESS;
    if (!cluster || cli->json)
        return print_json(cluster) == EXIT_SUCCESS ? status : EXIT_FAILURE;
    if (jbool(cluster, "stale"))
        say("A new check is still waiting for answers. This is what Slipway saw at %s.",
            str_or(jstr(cluster, "checked"), "no time yet"));
    say("%s is %s. %s\nSite %s, revision %d%s\n", jstr(cluster, "name"), jstr(cluster, "health"),
        jstr(cluster, "summary"), jstr(cluster, "site"), (int)jint(cluster, "revision"),
        jstr(cluster, "outputs.kubernetesApi") ? str_format(a, ", API at %s", jstr(cluster, "outputs.kubernetesApi"))
                                               : "");
    print_nodes(a, jget(cluster, "nodes"));
    if (jcount(cluster, "addons")) {
        putchar('\n');
        print_table(a, jget(cluster, "addons"),
                    "ADD-ON=name STATE=state VERSION=version ?NAMESPACE=namespace WHY=reason", "");
    }
    const char *gap = "\n";
    each_json(loss, jget(cluster, "hostLoss"))
        if (!jbool(loss, "survives")) {
            say("%sIf %s dies: %s", gap, jstr(loss, "host"), strings_join(a, jstrings(a, jget(loss, "reasons")), " "));
            gap = "";
        }
    if (*gap && jcount(cluster, "hostLoss"))
        say("\nIt survives the loss of any one host.");
    const json_t *scheduled = jget(cluster, "scheduled");
    if (jstr(scheduled, "state"))
        say("\n%s scheduled a plan by %s (%s) for %s to %s: %s. %s", jstr(scheduled, "by"),
            str_or(jstr(scheduled, "author"), jstr(scheduled, "by")), jstr(scheduled, "summary"),
            jstr(scheduled, "start"), jstr(scheduled, "end"), jstr(scheduled, "state"),
            jget(scheduled, "overtakenBy") ? "A later revision has overtaken it, so it will not start."
                                           : str_or(jstr(scheduled, "reason"), ""));
    print_autopilot_holds(cli);
    if (jcount(cluster, "drift")) {
        say("\nIt differs from its definition. `slipway apply %s` would:", jstr(cluster, "name"));
        print_changes(a, jget(cluster, "drift"), NULL);
    }
    print_problems(a, stdout, jget(cluster, "problems"));
    each_json(runbook, jget(cluster, "runbooks"))
        say("\n%s", runbook_line(cli, runbook));
    return status;
}

int print_document(const Cli *cli, const json_t *answer, const char *key)
{
    if (!answer || cli->json)
        return print_json(answer);
    fputs(is_terminal(stdout) ? str_printable(cli->arena, jstr(answer, key)) : jstr(answer, key), stdout);
    return EXIT_SUCCESS;
}

int run_ssh_config(Cli *cli)
{
    return print_document(cli, api_call(cli, "GET", NULL, "/clusters/%s/ssh", path_argument(cli, 0)), "config");
}

int run_known_hosts(Cli *cli)
{
    return print_document(cli, api_call(cli, "GET", NULL, "/clusters/%s/ssh", path_argument(cli, 0)), "knownHosts");
}

int run_inventory(Cli *cli)
{
    json_t *inventory = api_call(cli, "GET", NULL, "/clusters/%s/inventory", path_argument(cli, 0));
    if (!inventory || cli->json)
        return print_json(inventory);
    fputs(yaml_dump(cli->arena, inventory), stdout);
    return EXIT_SUCCESS;
}

int run_export(Cli *cli)
{
    Arena *a = cli->arena;
    json_t *answer = api_call(cli, "GET", NULL, "/clusters/%s/export", path_argument(cli, 0));
    if (!answer || (cli->json && !option(cli, "output")))
        return print_json(answer);
    const char *folder = str_or(option(cli, "output"), str_format(a, "%s-export", argument(cli, 0)));
    Strings names = jkeys(a, jget(answer, "files"));
    each(name, names) {
        if (!str_matches(*name, "^[a-z0-9][a-z0-9.-]*$") || access(str_format(a, "%s/%s", folder, *name), F_OK) == 0) {
            error_set(&cli->error, ERROR_CONFLICT, "%s/%s would be overwritten. Choose an empty folder with --output.",
                      folder, *name);
            return EXIT_FAILURE;
        }
    }
    if (!directory_make(folder, &cli->error))
        return EXIT_FAILURE;
    each(name, names)
        if (!file_write(str_format(a, "%s/%s", folder, *name),
                        bytes_of(json_string_value(json_object_get(jget(answer, "files"), *name))), 0600, &cli->error))
            return EXIT_FAILURE;
    if (cli->json)
        return print_json(jpack(a, "{ss sO}", "folder", folder, "files", jarray_of(a, names)));
    say("Wrote %zu files to %s. They hold the cluster's keys.", names.count, folder);
    return EXIT_SUCCESS;
}

int run_forget(Cli *cli)
{
    Arena *a = cli->arena;
    json_t *left = api_call(cli, "POST", jpack(a, "{ss*}", "confirm", option(cli, "confirm")), "/clusters/%s/forget",
                            path_argument(cli, 0));
    if (!left || cli->json)
        return print_json(left);
    say("Forgot %s, and the roles that were granted on it. Its VMs are as they were: %s.", argument(cli, 0),
        plain(a, jget(left, "vmids")));
    if (jcount(left, "deletedSnapshots"))
        say("Its etcd snapshots (%s) are deleted. Copies in S3 stay.", plain(a, jget(left, "deletedSnapshots")));
    if (jcount(left, "nodesWithSeeds"))
        say("The seeds of %s are still on Proxmox, and hold secrets. Delete them there.",
            strings_join(a, jstrings(a, jget(left, "nodesWithSeeds")), ", "));
    return EXIT_SUCCESS;
}

int run_revision_list(Cli *cli)
{
    json_t *revisions = api_call(cli, "GET", NULL, "/clusters/%s/revisions", path_argument(cli, 0));
    each_json(revision, cli->json ? NULL : revisions) {
        const char *commit = jstr(revision, "commit"), *message = jstr(revision, "message");
        if (str_eq(jstr(revision, "approvedBy"), jstr(revision, "author")))
            jset(revision, "approvedBy", NULL);
        if (commit)
            jset_str(revision, "commit", str_format(cli->arena, "%.7s%s", commit, str_or(strchr(commit, '-'), "")));
        if (message)
            jset_str(revision, "message", str_slice(cli->arena, message, strcspn(message, "\n")));
    }
    return print_list(
        cli, revisions,
        "REVISION=number AUTHOR=author ?APPROVED-BY=approvedBy SAVED=created COMMIT=commit MESSAGE=message", "None.");
}

int run_revision_show(Cli *cli)
{
    return print_document(
        cli, api_call(cli, "GET", NULL, "/clusters/%s/revisions/%s", path_argument(cli, 0), path_argument(cli, 1)),
        "definition");
}

int run_revision_diff(Cli *cli)
{
    Arena *a = cli->arena;
    json_t *revision = api_call(cli, "GET", NULL, "/clusters/%s/revisions/%s%s", path_argument(cli, 0),
                                path_argument(cli, 1), query_of(cli, "against"));
    if (!revision || cli->json)
        return print_json(revision);
    const char *approver = jstr(revision, "approvedBy");
    say("Revision %d by %s%s, %s", (int)jint(revision, "number"), jstr(revision, "author"),
        approver && !str_eq(approver, jstr(revision, "author")) ? str_format(a, ", approved by %s", approver) : "",
        jstr(revision, "created"));
    print_rationale(revision);
    Strings lines = jstrings(a, jget(revision, "diff"));
    each(line, lines)
        puts(styled(a, **line == '+' ? "32" : **line == '-' ? "31" : "2", *line));
    return EXIT_SUCCESS;
}
