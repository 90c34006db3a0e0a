/* Snapshots, versions and certificates. */
#include "internal.h"

#include <unistd.h>

int run_snapshot_list(Cli *cli)
{
    json_t *snapshots = api_call(cli, "GET", NULL, "/clusters/%s/snapshots", path_argument(cli, 0));
    each_json(snapshot, cli->json ? NULL : snapshots)
        jset_str(snapshot, "size", size_approximate(cli->arena, jint(snapshot, "size")));
    return print_list(cli, snapshots, "ID=id TAKEN=created WHY=reason SIZE=size KUBERNETES=kubernetesVersion COPY=copy",
                      "No snapshots. `slipway snapshot take NAME` takes one.");
}

int run_snapshot_delete(Cli *cli)
{
    return report_removed(
        cli, api_call(cli, "DELETE", NULL, "/clusters/%s/snapshots/%s", path_argument(cli, 0), path_argument(cli, 1)),
        "Deleted the snapshot of");
}

/* Half a snapshot must not pass for one. */
static int report_written(Cli *cli, const char *path, bool whole)
{
    if (!whole) {
        unlink(path);
        return EXIT_FAILURE;
    }
    if (cli->json)
        return print_json(jpack(cli->arena, "{ss}", "file", path));
    say("Wrote %s. It is not encrypted, and holds all that the cluster knows.", path);
    return EXIT_SUCCESS;
}

int run_snapshot_download(Cli *cli)
{
    Arena *a = cli->arena;
    const char *path = str_or(option(cli, "output"), "etcd.snapshot");
    Sink file;
    if (!file_create(a, path, &file, &cli->error))
        return EXIT_FAILURE;
    return report_written(
        cli, path,
        api_download(cli, str_format(a, "/clusters/%s/snapshots/%s", path_argument(cli, 0), path_argument(cli, 1)),
                     file));
}

int run_snapshot_decrypt(Cli *cli)
{
    Arena *a = cli->arena;
    const char *path = str_or(option(cli, "output"), "etcd.snapshot"), *secrets = read_text_file(cli, argument(cli, 1));
    Identity authority;
    Source snapshot;
    Sink file;
    if (secrets && !flavors_kubernetes_authority(a, secret_new(a, secrets), &authority, &cli->error)) {
        error_set(&cli->error, ERROR_INVALID, "%s does not hold a cluster's keys.", argument(cli, 1));
        error_set_hint(&cli->error, "Use the secrets.yaml that `slipway export` wrote.");
        return EXIT_FAILURE;
    }
    if (!secrets || !snapshot_open_copy(a, argument(cli, 0), secret_new(a, secrets), &snapshot, &cli->error) ||
        !file_create(a, path, &file, &cli->error))
        return EXIT_FAILURE;
    return report_written(cli, path, stream_copy(snapshot, file));
}

int run_cluster_versions(Cli *cli)
{
    Arena *a = cli->arena;
    json_t *versions = api_call(cli, "GET", NULL, "/clusters/%s/versions", path_argument(cli, 0));
    if (!versions || cli->json)
        return print_json(versions);
    json_t *parts = jpack(a, "[O* O*]", jget(versions, "os"), jget(versions, "kubernetes"));
    bool unknown = false;
    each_json(part, parts)
        unknown = unknown || !jstr(part, "newest");
    print_table(a, parts, "PART=name CURRENT=current CAN-GO-TO=furthest NEWEST=newest",
                "Plain machines have no versions. `slipway cluster update` updates them.");
    if (jstr(versions, "limit"))
        say("%s", jstr(versions, "limit"));
    if (unknown)
        say("Without a list of releases, the newest is not known.");
    return EXIT_SUCCESS;
}

int run_cluster_certificates(Cli *cli)
{
    return print_list(cli, api_call(cli, "GET", NULL, "/clusters/%s/certificates", path_argument(cli, 0)),
                      "CERTIFICATE=name STATE=state EXPIRES=expires", "None yet.");
}

int run_cluster_unschedule(Cli *cli)
{
    return report_removed(cli, api_call(cli, "DELETE", NULL, "/clusters/%s/scheduled", path_argument(cli, 0)),
                          "Nothing is scheduled any more for");
}
