#include "charts.h"

static json_t *newest_labels(Arena *a, Kube *kube, const char *namespace, const char *name, bool only_ours,
                             Error *error)
{
    const char *path =
        str_format(a, "/api/v1/namespaces/%s/secrets?labelSelector=owner%%3Dhelm,name%%3D%s", namespace, name);
    json_t *revisions = kube_call(a, kube, (KubeRequest){.method = "GET", .path = path, .metadata_only = true}, error);
    json_t *newest = json_null();
    each_json(revision, jget(revisions, "items")) {
        json_t *labels = jget(revision, "metadata.labels");
        bool ours = helm_revision_is_ours(labels) && str_matches(jstr(labels, "status"), "^(deployed|superseded)$");
        if (jint(labels, "version") > jint(newest, "version") && (ours || !only_ours))
            newest = labels;
    }
    return revisions ? newest : NULL;
}

json_t *helm_release_labels(Arena *a, Kube *kube, const char *namespace, const char *name, Error *error)
{
    return newest_labels(a, kube, namespace, name, false, error);
}

json_t *helm_own_release_labels(Arena *a, Kube *kube, const char *namespace, const char *name, Error *error)
{
    return newest_labels(a, kube, namespace, name, true, error);
}

bool helm_revision_is_ours(const json_t *labels)
{
    /* Slipway 0.1.0 set no slipway-revision, but a first revision has inherited nothing. */
    return jint(labels, "slipway-revision") == jint(labels, "version") ||
           (jint(labels, "version") == 1 && jget(labels, "slipway-digest"));
}

static const char *revision_path(Arena *a, const char *namespace, const json_t *labels)
{
    return str_format(a, "/api/v1/namespaces/%s/secrets/sh.helm.release.v1.%s.v%d", namespace, jstr(labels, "name"),
                      (int)jint(labels, "version"));
}

json_t *helm_release_record(Arena *a, Kube *kube, const char *namespace, const json_t *labels, Error *error)
{
    const json_t *secret = kube_get(a, kube, error, "%s", revision_path(a, namespace, labels));
    /* helm puts its own base 64 inside the Secret's. */
    const char *packed = secret ? base64_decode(a, jstr(secret, "data.release")) : NULL;
    Bytes text = packed ? gzip_inflate(a, base64_decode_bytes(a, packed), 64 * MIB) : (Bytes){0};
    json_t *record = text.data ? jparse(a, text.data) : NULL;
    if (secret && !record)
        error_set(error, ERROR_FAILED, "helm's record of %s cannot be read", jstr(labels, "name"));
    return record;
}

json_t *helm_release_workloads(Arena *a, Kube *kube, const char *namespace, const json_t *labels, Error *error)
{
    const json_t *record = helm_release_record(a, kube, namespace, labels, error);
    const char *manifest = record ? str_or(jstr(record, "manifest"), "") : NULL;
    json_t *workloads = manifest ? jpack(a, "[]") : NULL;
    for (const char *end; manifest; manifest = end ? end + 1 : NULL) {
        end = strstr(manifest, "\n---\n");
        const char *text = end ? str_slice(a, manifest, (size_t)(end - manifest) + 1) : manifest;
        /* Most of a manifest is CRDs, which are too large to be worth parsing. */
        AUTO_ERROR ignored = {0};
        json_t *object = str_has(text, "apps/v1") ? yaml_load(a, text, &ignored) : NULL;
        if (str_eq(jstr(object, "apiVersion"), "apps/v1") && jstr(object, "metadata.name") &&
            str_matches(jstr(object, "kind"), "^(Deployment|DaemonSet|StatefulSet)$"))
            json_array_append(workloads, object);
    }
    return workloads;
}

bool helm_drop_revision(Arena *a, Kube *kube, const char *namespace, const json_t *labels, Error *error)
{
    return kube_delete(a, kube, revision_path(a, namespace, labels), error);
}

static Command helm(Arena *a, const Tools *tools)
{
    /* Longer than the five minutes that helm itself gives a chart's hooks. */
    return tool_command(a, tools, "helm", 12 * MINUTE, 130 * MIB);
}

static bool explain(const HelmRelease *release, Error *error)
{
    return !error->hint &&
           fail_hint(error, "Check that Slipway reaches %s, that it has %s %s, and that the values fit that chart.",
                     release->repository, release->chart, release->version);
}

static bool run(Command *command, Kube *kube, Error *error)
{
    Arena *a = command->arena;
    command_add(command, "--kubeconfig", command_file(command, kube_config(a, kube, "cluster")), NULL);
    /* Nothing that a cluster says is cached on the disk. */
    push(a, command->environment, "KUBECACHEDIR=/dev/null");
    CommandResult result;
    if (!command_run(command, &result, error))
        return false;
    bool passing = str_matches(result.diagnostics,
                               "cluster unreachable|connection (refused|reset)|i/o timeout|: EOF|unexpected EOF|"
                               "handshake timeout|etcdserver: |another operation|: 50[234] ");
    return result.status == 0 ||
           fail(error, passing ? ERROR_TRANSIENT : ERROR_FAILED, "helm: %.1500s", result.diagnostics);
}

bool helm_install(Arena *a, const Tools *tools, Kube *kube, const HelmRelease *release, Error *error)
{
    Bytes chart;
    if (!chart_fetch(a, tools, release, &chart, error))
        return explain(release, error);
    Command command = helm(a, tools);
    command_add(&command, "upgrade", "--install", release->name, command_binary_file(&command, chart), NULL);
    /* The approved values win over fields that kubectl or Argo CD has written since. That needs server-side
       apply, which helm does not choose by itself after a revision that Helm 3 made. */
    command_add(&command, "--namespace", release->namespace, "--reset-values", "--server-side=true",
                "--force-conflicts", "--hide-notes", "--labels",
                str_format(a, "slipway-digest=%s,slipway-revision=%d", release->digest, release->revision), NULL);
    command_add(&command, "--values", command_file(&command, secret_new(a, yaml_dump(a, release->values))), NULL);
    return run(&command, kube, error) || explain(release, error);
}

bool helm_uninstall(Arena *a, const Tools *tools, Kube *kube, const char *namespace, const char *name, Error *error)
{
    Command command = helm(a, tools);
    command_add(&command, "uninstall", name, "--namespace", namespace, "--ignore-not-found", NULL);
    return run(&command, kube, error);
}
