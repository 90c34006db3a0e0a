/* Reaching a cluster's Kubernetes API. */
#include "internal.h"

Kube *kube_open(Arena *a, const ClusterEnv *env, const Ledger *ledger, Strings servers, int64_t lifetime, Error *error)
{
    Identity authority, client;
    if (!driver_find(env->spec->flavor)->kubernetes_authority) {
        error_set(error, ERROR_NOT_FOUND, "%s is plain machines, without Kubernetes.", ledger->cluster);
        return NULL;
    }
    /* The client may be kept, and the authorities' keys must not be kept with it. */
    AUTO_ARENA scratch = arena_new();
    if (!driver_find(env->spec->flavor)->kubernetes_authority(scratch, ledger->secrets, &authority, error) ||
        !pki_issue_client(scratch, authority, "admin", "system:masters", lifetime, &client, error))
        return NULL;
    client = (Identity){str_copy(a, client.certificate), secret_new(a, secret_reveal(client.key))};
    return kube_new(a, servers, str_copy(a, authority.certificate), client, &env->tools->stop);
}

typedef struct {
    const ClusterEnv *env;
    const Ledger *ledger;
    const char *servers;
} KubeTarget;

static const void *open_target(Arena *a, const void *context, Error *error)
{
    const KubeTarget *target = context;
    return kube_open(a, target->env, target->ledger, str_split(a, target->servers, " "), HOUR, error);
}

Kube *kube_at(Arena *a, const ClusterEnv *env, const Ledger *ledger, const char *servers, Error *error)
{
    const char *key = str_format(a, "kube %s %s", str_or(servers, ""), secret_digest(a, ledger->secrets));
    return (Kube *)cache_get(a, env->connections, key, open_target, &(KubeTarget){env, ledger, servers}, error);
}

Kube *kube_connect(Arena *a, const ClusterEnv *env, const Ledger *ledger, Error *error)
{
    Strings servers = str_split(a, ledger->state.endpoint, " ");
    each(record, ledger->nodes)
        if (record->controlplane && record->created && !record->leaving)
            strings_add_once(a, &servers, str_format(a, "https://%s:6443", address_format(a, record->address)));
    return kube_at(a, env, ledger, strings_join(a, servers, " "), error);
}

Kube *kube_at_node(Arena *a, const ClusterEnv *env, const Ledger *ledger, const NodeRecord *record, Error *error)
{
    return kube_at(a, env, ledger, str_format(a, "https://%s:6443", address_format(a, record->address)), error);
}
