/* Kubeconfigs and exports. A person's certificate names them and their role's group, and RBAC does the rest. */
#include "internal.h"

#define RBAC "rbac.authorization.k8s.io"

static const char *group_of(Arena *a, Role role)
{
    return str_format(a, "slipway:%ss", role_name(role));
}

static bool bind_group(Arena *a, Kube *kube, Role role, const char *cluster_role, Error *error)
{
    return kube_apply(a, kube,
                      jpack(a, "{ss ss s{ss} s{ss ss ss} s[{ss ss ss}]}", "apiVersion", RBAC "/v1", "kind",
                            "ClusterRoleBinding", "metadata", "name",
                            str_format(a, "%s:%s", group_of(a, role), cluster_role), "roleRef", "apiGroup", RBAC,
                            "kind", "ClusterRole", "name", cluster_role, "subjects", "apiGroup", RBAC, "kind", "Group",
                            "name", group_of(a, role)),
                      error);
}

const Secret *cluster_personal_kubeconfig(Arena *a, const ClusterEnv *env, const Ledger *ledger, const char *user,
                                          Role role, int64_t lifetime, Error *error)
{
    static const char *const cluster_roles[] = {
        [ROLE_VIEWER] = "view", [ROLE_OPERATOR] = "edit", [ROLE_ADMIN] = "cluster-admin"};
    /* `view` and `edit` reach into namespaces alone. */
    json_t *overview =
        jpack(a, "{ss ss s{ss} s[{s[ss] s[sss] s[sss]}]}", "apiVersion", RBAC "/v1", "kind", "ClusterRole", "metadata",
              "name", "slipway-overview", "rules", "apiGroups", "", "storage.k8s.io", "resources", "nodes",
              "persistentvolumes", "storageclasses", "verbs", "get", "list", "watch");
    Kube *kube = kube_connect(a, env, ledger, error);
    Identity authority, client;
    if (!kube || !kube_apply(a, kube, overview, error) || !bind_group(a, kube, role, "slipway-overview", error) ||
        !bind_group(a, kube, role, cluster_roles[role], error) ||
        !driver_find(env->spec->flavor)->kubernetes_authority(a, ledger->secrets, &authority, error) ||
        !pki_issue_client(a, authority, user, group_of(a, role), lifetime, &client, error))
        return NULL;
    return kube_config(
        a, kube_new(a, str_split(a, ledger->state.endpoint, " "), authority.certificate, client, &env->tools->stop),
        ledger->cluster);
}

const Secret *cluster_kubeconfig(Arena *a, const ClusterEnv *env, const Ledger *ledger, int64_t lifetime, Error *error)
{
    Kube *kube = kube_open(a, env, ledger, str_split(a, str_or(ledger->state.endpoint, "https://localhost:6443"), " "),
                           lifetime, error);
    return kube ? kube_config(a, kube, ledger->cluster) : NULL;
}

json_t *cluster_export(Arena *a, const ClusterEnv *env, const Ledger *ledger, Error *error)
{
    const FlavorDriver *driver = driver_find(env->spec->flavor);
    if (!ledger->secrets) {
        error_set(error, ERROR_CONFLICT, "The cluster has no credentials yet. They are made when its first job runs.");
        return NULL;
    }
    json_t *files = jpack(a, "{ss}", "secrets.yaml", secret_reveal(ledger->secrets));
    json_object_set(files, "ledger.json", jpack(a, "s", jdump(a, encode(a, &exported_ledger_codec, ledger))));
    if (driver->client_config)
        jset_str(files, driver->flavor->client_config_name,
                 secret_reveal(driver->client_config(a, ledger, 365 * DAY, error)));
    if (env->spec->kubernetes)
        jset_str(files, "kubeconfig", secret_reveal(cluster_kubeconfig(a, env, ledger, 365 * DAY, error)));
    if (driver->login)
        jset(files, "ssh-config", jget(cluster_ssh(a, env, ledger, error), "config"));
    if (error->kind)
        return NULL;
    each(node, env->spec->nodes) {
        const NodeRecord *record = ledger_find(ledger, node->name);
        const Secret *config = record ? driver->render(a, (Guest){env, ledger, record, node, NULL}, error) : NULL;
        if (record && !config)
            return NULL;
        if (config)
            json_object_set(files, str_format(a, "node-%s.yaml", node->name), jpack(a, "s", secret_reveal(config)));
    }
    return files;
}

const Secret *cluster_secret_output(Arena *a, const ClusterEnv *env, const Ledger *ledger, const char *name,
                                    Error *error)
{
    Kube *kube = kube_connect(a, env, ledger, error);
    return kube ? addons_secret_output(a, kube, addons_wanted(a, env->site, env->spec), name, error) : NULL;
}
