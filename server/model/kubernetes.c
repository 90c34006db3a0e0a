#include "slipway/model.h"

/* clang-format off */
const Codec taint_codec = STRUCT_CODEC(Taint,
    MEMBER(Taint, key, "key", .required = true),
    MEMBER(Taint, value, "value"),
    MEMBER(Taint, effect, "effect", .required = true),
    MEMBER(Taint, added, "timeAdded"));

static const Codec condition_codec = STRUCT_CODEC(KubeCondition,
    MEMBER(KubeCondition, type, "type", .required = true),
    MEMBER(KubeCondition, status, "status"),
    MEMBER(KubeCondition, message, "message"),
    MEMBER(KubeCondition, reason, "reason"));

static const Codec node_address_codec = STRUCT_CODEC(KubeAddress,
    MEMBER(KubeAddress, type, "type"),
    MEMBER(KubeAddress, address, "address"));

const Codec kube_node_codec = STRUCT_CODEC(KubeNode,
    MEMBER(KubeNode, name, "metadata.name", .required = true),
    MEMBER(KubeNode, resource_version, "metadata.resourceVersion", .required = true),
    MEMBER(KubeNode, labels, "metadata.labels"),
    MEMBER(KubeNode, annotations, "metadata.annotations"),
    MEMBER_AS(KubeNode, taints, "spec.taints", LIST_OF(&taint_codec)),
    MEMBER(KubeNode, unschedulable, "spec.unschedulable"),
    MEMBER(KubeNode, provider_id, "spec.providerID"),
    MEMBER_AS(KubeNode, conditions, "status.conditions", LIST_OF(&condition_codec)),
    MEMBER_AS(KubeNode, addresses, "status.addresses", LIST_OF(&node_address_codec)),
    MEMBER(KubeNode, allocatable, "status.allocatable"),
    MEMBER(KubeNode, boot_id, "status.nodeInfo.bootID"),
    MEMBER(KubeNode, system_uuid, "status.nodeInfo.systemUUID"),
    MEMBER(KubeNode, os_image, "status.nodeInfo.osImage"),
    MEMBER(KubeNode, kubelet_version, "status.nodeInfo.kubeletVersion"));

static const Codec owner_codec = STRUCT_CODEC(KubeOwner,
    MEMBER(KubeOwner, kind, "kind", .required = true),
    MEMBER(KubeOwner, name, "name", .required = true),
    MEMBER(KubeOwner, controller, "controller"));

static const Codec pod_volume_codec = STRUCT_CODEC(PodVolume,
    MEMBER(PodVolume, name, "name"),
    MEMBER(PodVolume, medium, "emptyDir.medium"),
    MEMBER_AS(PodVolume, host_path, "hostPath", &presence_codec),
    MEMBER(PodVolume, claim, "persistentVolumeClaim.claimName"),
    MEMBER_AS(PodVolume, empty_dir, "emptyDir", &presence_codec));

static const Codec port_codec = STRUCT_CODEC(KubePort,
    MEMBER(KubePort, host_port, "hostPort"),
    MEMBER(KubePort, protocol, "protocol"));

static const Codec container_codec = STRUCT_CODEC(KubeContainer,
    MEMBER_AS(KubeContainer, ports, "ports", LIST_OF(&port_codec)),
    MEMBER(KubeContainer, requests, "resources.requests"),
    MEMBER(KubeContainer, restart_policy, "restartPolicy"));

static const Codec toleration_codec = STRUCT_CODEC(Toleration,
    MEMBER(Toleration, key, "key"),
    MEMBER(Toleration, operator, "operator"),
    MEMBER(Toleration, value, "value"),
    MEMBER(Toleration, effect, "effect"));

static const Codec rule_codec = STRUCT_CODEC(SelectorRule,
    MEMBER(SelectorRule, key, "key"),
    MEMBER(SelectorRule, operator, "operator", .required = true),
    MEMBER(SelectorRule, values, "values"));

static const Codec term_codec = STRUCT_CODEC(SelectorTerm,
    MEMBER_AS(SelectorTerm, on_labels, "matchExpressions", LIST_OF(&rule_codec)),
    MEMBER_AS(SelectorTerm, on_fields, "matchFields", LIST_OF(&rule_codec)));

static const Codec selector_codec = STRUCT_CODEC(LabelSelector,
    MEMBER(LabelSelector, labels, "matchLabels", .always = true),
    MEMBER_AS(LabelSelector, rules, "matchExpressions", LIST_OF(&rule_codec)));

static const Codec pod_term_codec = STRUCT_CODEC(PodTerm,
    MEMBER_AS(PodTerm, selector, "labelSelector", POINTER_TO(&selector_codec)),
    MEMBER(PodTerm, topology_key, "topologyKey", .required = true),
    MEMBER(PodTerm, namespaces, "namespaces"),
    MEMBER_AS(PodTerm, selects_namespaces, "namespaceSelector", &presence_codec));

static const Codec spread_codec = STRUCT_CODEC(SpreadRule,
    MEMBER(SpreadRule, when_unsatisfiable, "whenUnsatisfiable"));

#define REQUIRED "requiredDuringSchedulingIgnoredDuringExecution"
const Codec pod_rules_codec = STRUCT_CODEC(PodRules,
    MEMBER(PodRules, node_selector, "nodeSelector"),
    MEMBER_AS(PodRules, tolerations, "tolerations", LIST_OF(&toleration_codec)),
    MEMBER_AS(PodRules, node_affinity, "affinity.nodeAffinity." REQUIRED ".nodeSelectorTerms", LIST_OF(&term_codec)),
    MEMBER_AS(PodRules, affinity, "affinity.podAffinity." REQUIRED, LIST_OF(&pod_term_codec)),
    MEMBER_AS(PodRules, anti_affinity, "affinity.podAntiAffinity." REQUIRED, LIST_OF(&pod_term_codec)),
    MEMBER_AS(PodRules, spread, "topologySpreadConstraints", LIST_OF(&spread_codec)));

const Codec kube_pod_codec = STRUCT_CODEC(KubePod,
    MEMBER(KubePod, name, "metadata.name", .required = true),
    MEMBER(KubePod, namespace, "metadata.namespace", .required = true),
    MEMBER(KubePod, uid, "metadata.uid", .required = true),
    MEMBER(KubePod, labels, "metadata.labels"),
    MEMBER(KubePod, annotations, "metadata.annotations"),
    MEMBER_AS(KubePod, owners, "metadata.ownerReferences", LIST_OF(&owner_codec)),
    MEMBER_AS(KubePod, ending, "metadata.deletionTimestamp", &presence_codec),
    MEMBER(KubePod, host, "spec.nodeName"),
    MEMBER(KubePod, phase, "status.phase"),
    MEMBER_AS(KubePod, containers, "spec.containers", LIST_OF(&container_codec)),
    MEMBER_AS(KubePod, init_containers, "spec.initContainers", LIST_OF(&container_codec)),
    MEMBER(KubePod, own_requests, "spec.resources.requests"),
    MEMBER(KubePod, overhead, "spec.overhead"),
    MEMBER_AS(KubePod, rules, "spec", &pod_rules_codec),
    MEMBER(KubePod, priority, "spec.priority"),
    MEMBER_AS(KubePod, conditions, "status.conditions", LIST_OF(&condition_codec)),
    MEMBER(KubePod, nominated_host, "status.nominatedNodeName"),
    MEMBER_AS(KubePod, volumes, "spec.volumes", LIST_OF(&pod_volume_codec)));

const Codec kube_daemon_codec = STRUCT_CODEC(KubePod,
    MEMBER(KubePod, name, "metadata.name", .required = true),
    MEMBER(KubePod, namespace, "metadata.namespace", .required = true),
    MEMBER(KubePod, labels, "spec.template.metadata.labels"),
    MEMBER_AS(KubePod, containers, "spec.template.spec.containers", LIST_OF(&container_codec)),
    MEMBER_AS(KubePod, init_containers, "spec.template.spec.initContainers", LIST_OF(&container_codec)),
    MEMBER_AS(KubePod, rules, "spec.template.spec", &pod_rules_codec));

const Codec kube_budget_codec = STRUCT_CODEC(KubeBudget,
    MEMBER(KubeBudget, name, "metadata.name", .required = true),
    MEMBER(KubeBudget, namespace, "metadata.namespace", .required = true),
    MEMBER_AS(KubeBudget, selector, "spec.selector", POINTER_TO(&selector_codec)),
    MEMBER(KubeBudget, allowed, "status.disruptionsAllowed"));

const Codec kube_volume_codec = STRUCT_CODEC(KubeVolume,
    MEMBER(KubeVolume, name, "metadata.name", .required = true),
    MEMBER(KubeVolume, created, "metadata.creationTimestamp", .required = true),
    MEMBER(KubeVolume, claim_namespace, "spec.claimRef.namespace"),
    MEMBER(KubeVolume, claim, "spec.claimRef.name"),
    MEMBER(KubeVolume, driver, "spec.csi.driver"),
    MEMBER(KubeVolume, handle, "spec.csi.volumeHandle"),
    MEMBER(KubeVolume, local_path, "spec.local.path"),
    MEMBER(KubeVolume, host_path, "spec.hostPath.path"),
    MEMBER_AS(KubeVolume, affinity, "spec.nodeAffinity.required.nodeSelectorTerms", LIST_OF(&term_codec)));

const Codec kube_attachment_codec = STRUCT_CODEC(KubeAttachment,
    MEMBER(KubeAttachment, host, "spec.nodeName", .required = true),
    MEMBER(KubeAttachment, name, "metadata.name", .required = true),
    MEMBER(KubeAttachment, volume, "spec.source.persistentVolumeName"));
/* clang-format on */

Taint taint_parse(Arena *a, const char *text)
{
    const char *effect = strrchr(text, ':'), *equals = strchr(text, '=');
    return (Taint){.key = str_slice(a, text, strcspn(text, "=:")),
                   .value = equals ? str_slice(a, equals + 1, (size_t)(effect - equals - 1)) : NULL,
                   .effect = effect + 1};
}

const char *taint_format(Arena *a, const Taint *taint)
{
    const char *value = str_or(taint->value, "");
    return str_format(a, "%s%s%s:%s", taint->key, *value ? "=" : "", value, taint->effect);
}

bool kube_node_is_ready(const KubeNode *node)
{
    const KubeCondition *ready = node ? by_key(node->conditions, "Ready") : NULL;
    return ready && str_eq(ready->status, "True");
}

const char *kube_node_version(const KubeNode *node)
{
    const char *version = node ? node->kubelet_version : NULL;
    return str_starts(version, "v") ? version + 1 : version;
}

const char *kube_node_boot_id(const KubeNode *node)
{
    return node ? node->boot_id : NULL;
}

bool kube_node_is_control_plane(const KubeNode *node)
{
    return node && by_key(node->labels, "node-role.kubernetes.io/control-plane");
}

Address kube_node_address(const KubeNode *node)
{
    Address address;
    each(own, node->addresses)
        if (str_eq(own->type, "InternalIP") && ipv4_parse(own->address, &address))
            return address;
    return 0;
}

bool pod_stays_on_node(const KubePod *pod)
{
    return by_key(pod->owners, "DaemonSet") || by_key(pod->annotations, "kubernetes.io/config.mirror") ||
           str_eq(pod->phase, "Succeeded") || str_eq(pod->phase, "Failed");
}

const KubeOwner *pod_controller(const KubePod *pod)
{
    each(owner, pod->owners)
        if (owner->controller)
            return owner;
    return NULL;
}

bool pod_has_empty_dir(const KubePod *pod)
{
    each(volume, pod->volumes)
        if (volume->empty_dir)
            return true;
    return false;
}

bool pod_is_unschedulable(const KubePod *pod)
{
    const KubeCondition *scheduled = by_key(pod->conditions, "PodScheduled");
    return !pod->host && !pod->ending && !pod->nominated_host && scheduled &&
           str_eq(scheduled->reason, "Unschedulable");
}

const char *kube_volume_name(Arena *a, const KubeVolume *volume)
{
    return volume->claim ? str_format(a, "%s/%s", str_or(volume->claim_namespace, "default"), volume->claim)
                         : volume->name;
}

const EtcdMember *etcd_member(EtcdMembers members, const char *hostname)
{
    each(member, members)
        if (str_eq(member->hostname, hostname))
            return member;
    return NULL;
}
