/* The secrets bundle, and credentials minted from its authorities, so that none can expire in the store. */
#include "talos.h"

const Secret *talos_make_secrets(Arena *a, const Tools *tools, Error *error)
{
    Command command = talosctl(a, tools);
    command_add(&command, "gen", "secrets", "--output-file", "-", NULL);
    return talosctl_run(&command, NULL, error);
}

/* Since 1.7 the service accounts' key is RSA, which takes over a second to make. These secrets never reach a node, and
   with the same ones a plan that is made again finds its configurations checked already. */
const Secret *talos_make_trial_secrets(Arena *a, const Tools *tools, Error *error)
{
    Command command = talosctl(a, tools);
    command_add(&command, "gen", "secrets", "--talos-version", "v1.6", "--output-file", "-", NULL);
    return talosctl_compute(tools, &command, error);
}

static bool read_authority(Arena *a, const Secret *secrets, const char *path, Identity *authority, Error *error)
{
    const json_t *bundle = secrets ? yaml_load(a, secret_reveal(secrets), error) : NULL, *pair = jget(bundle, path);
    const char *own = base64_decode(a, jstr(pair, "crt")),
               *other = base64_decode(a, jstr(jget(jget(bundle, ACCEPTED_KEYS), path), "crt"));
    *authority = (Identity){own && other ? str_format(a, "%s\n%s", str_trim(a, own), other) : own,
                            secret_new(a, base64_decode(a, jstr(pair, "key")))};
    if (authority->certificate && authority->key)
        return true;
    error_set(error, ERROR_CONFLICT, "The cluster has no credentials yet.");
    return fail_hint(error, "They are made when its first job runs.");
}

bool talos_kubernetes_authority(Arena *a, const Secret *secrets, Identity *authority, Error *error)
{
    return read_authority(a, secrets, "certs.k8s", authority, error);
}

json_t *talos_authorities(Arena *a, const Secret *secrets)
{
    static const char *const names[][2] = {{"certs.os", "Talos authority"},
                                           {"certs.k8s", "Kubernetes authority"},
                                           {"certs.k8saggregator", "Kubernetes aggregator authority"},
                                           {"certs.etcd", "etcd authority"}};
    AUTO_ERROR error = {0};
    json_t *authorities = jpack(a, "{}"), *bundle = secrets ? yaml_load(a, secret_reveal(secrets), &error) : NULL;
    for (size_t i = 0; i < COUNT(names); i++)
        jset_str(authorities, names[i][1], base64_decode(a, jstr(jget(bundle, names[i][0]), "crt")));
    return authorities;
}

const Secret *talos_client_config(Arena *a, const Ledger *ledger, int64_t lifetime, Error *error)
{
    Identity authority, client;
    if (!read_authority(a, ledger->secrets, "certs.os", &authority, error) ||
        !pki_issue_client(a, authority, "admin", "os:admin", lifetime, &client, error))
        return NULL;
    /* Never the VIP: it depends on etcd, and is gone just when Talos's API is needed. */
    Strings endpoints = {0};
    each(record, ledger->nodes)
        if (record->controlplane)
            strings_add_once(a, &endpoints, address_format(a, record->address));
    Strings first = {endpoints.items, endpoints.count > 0, 0};
    json_t *context = jpack(a, "{sO sO ss ss ss}", "endpoints", jarray_of(a, endpoints), "nodes", jarray_of(a, first),
                            "ca", base64_encode(a, authority.certificate), "crt", base64_encode(a, client.certificate),
                            "key", base64_encode(a, secret_reveal(client.key)));
    return secret_new(
        a, yaml_dump(a, jpack(a, "{ss s{sO}}", "context", ledger->cluster, "contexts", ledger->cluster, context)));
}
