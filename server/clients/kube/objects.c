/* Nodes and pods, as C types. */
#include "slipway/clients.h"

enum { PAGE_SIZE = 500 };

static const char *node_path(Arena *a, const char *name)
{
    return str_format(a, "/api/v1/nodes/%s", str_url_encode(a, name));
}

static bool list_all(Arena *a, Kube *kube, const char *path, const char *kinds, const Codec *item, void *list,
                     Error *error)
{
    const json_t *answer = kube_get(a, kube, error, "%s", path);
    return answer && decode(a, LIST_OF(item), jget(answer, "items"), list,
                            str_format(a, "Kubernetes's list of %s", kinds), error);
}

bool kube_list_nodes(Arena *a, Kube *kube, KubeNodes *nodes, Error *error)
{
    *nodes = (KubeNodes){0};
    return list_all(a, kube, "/api/v1/nodes", "Nodes", &kube_node_codec, nodes, error);
}

bool kube_list_volumes(Arena *a, Kube *kube, KubeVolumes *volumes, Error *error)
{
    *volumes = (KubeVolumes){0};
    return list_all(a, kube, "/api/v1/persistentvolumes", "PersistentVolumes", &kube_volume_codec, volumes, error);
}

bool kube_list_daemons(Arena *a, Kube *kube, KubePods *daemons, Error *error)
{
    *daemons = (KubePods){0};
    return list_all(a, kube, "/apis/apps/v1/daemonsets", "DaemonSets", &kube_daemon_codec, daemons, error);
}

bool kube_list_budgets(Arena *a, Kube *kube, KubeBudgets *budgets, Error *error)
{
    *budgets = (KubeBudgets){0};
    return list_all(a, kube, "/apis/policy/v1/poddisruptionbudgets", "PodDisruptionBudgets", &kube_budget_codec,
                    budgets, error);
}

bool kube_list_attachments(Arena *a, Kube *kube, KubeAttachments *attachments, Error *error)
{
    *attachments = (KubeAttachments){0};
    return list_all(a, kube, "/apis/storage.k8s.io/v1/volumeattachments", "VolumeAttachments", &kube_attachment_codec,
                    attachments, error);
}

const KubeNode *kube_get_node(Arena *a, Kube *kube, const char *name, Error *error)
{
    const json_t *answer = kube_get(a, kube, error, "%s", node_path(a, name));
    KubeNode *node = NEW(a, KubeNode);
    return answer && decode(a, &kube_node_codec, answer, node, str_format(a, "The Node %s", name), error) ? node : NULL;
}

bool kube_patch_node(Arena *a, Kube *kube, const char *name, NodePatch patch, Error *error)
{
    json_t *changes = jpack(a, "{}");
    jset_str(changes, "metadata.resourceVersion", patch.if_version);
    if (patch.labels.count)
        jset(changes, "metadata.labels", encode(a, &pairs_codec, &patch.labels));
    if (patch.annotations.count)
        jset(changes, "metadata.annotations", encode(a, &pairs_codec, &patch.annotations));
    if (patch.taints)
        jset(changes, "spec.taints", encode(a, LIST_OF(&taint_codec), patch.taints));
    if (patch.unschedulable)
        jset(changes, "spec.unschedulable", json_boolean(*patch.unschedulable));
    return kube_merge(a, kube, node_path(a, name), changes, error);
}

bool kube_delete_node(Arena *a, Kube *kube, const char *name, Error *error)
{
    return kube_delete(a, kube, node_path(a, name), error);
}

bool kube_list_pods(Arena *a, Kube *kube, const char *host, const char **next, KubePods *pods, Error *error)
{
    const json_t *page =
        kube_get(a, kube, error, "/api/v1/pods?limit=%d&continue=%s%s%s", PAGE_SIZE, str_url_encode(a, *next),
                 host ? "&fieldSelector=spec.nodeName%3D" : "", str_or(host, ""));
    *next = str_or(jstr(page, "metadata.continue"), NULL);
    return page && decode(a, LIST_OF(&kube_pod_codec), jget(page, "items"), pods, "Kubernetes's list of pods", error);
}
