/* The Kubernetes objects that decisions read, and etcd's members. */
#pragma once

#include "slipway/net/address.h"

typedef struct {
    const char *key, *value, *effect;
    const char *added; /* a controller's time stamp */
} Taint;
typedef LIST(Taint) Taints;

/* From and to `key=value:Effect`. */
Taint taint_parse(Arena *a, const char *text);
const char *taint_format(Arena *a, const Taint *taint);

typedef struct {
    const char *type, *status, *message, *reason;
} KubeCondition;

typedef struct {
    const char *type, *address;
} KubeAddress;

typedef struct {
    const char *name, *resource_version;
    Pairs labels, annotations;
    Taints taints;
    bool unschedulable;
    const char *provider_id;
    LIST(KubeCondition) conditions;
    LIST(KubeAddress) addresses;
    const char *boot_id, *system_uuid, *os_image, *kubelet_version;
    Pairs allocatable;
} KubeNode;
typedef LIST(KubeNode) KubeNodes;

/* These four accept NULL, for a Node that Kubernetes does not have. */
bool kube_node_is_ready(const KubeNode *node);
/* Without the `v`. */
const char *kube_node_version(const KubeNode *node);
const char *kube_node_boot_id(const KubeNode *node);
bool kube_node_is_control_plane(const KubeNode *node);
/* Its first internal IPv4 address, or 0. */
Address kube_node_address(const KubeNode *node);

/* A change to a Node. What it leaves out stays. */
typedef struct {
    const char *if_version;    /* refused unless the Node is still at this resource version */
    Pairs labels, annotations; /* a NULL value removes one */
    const Taints *taints;      /* the whole new list */
    const bool *unschedulable;
} NodePatch;

typedef struct {
    const char *kind, *name;
    bool controller;
} KubeOwner;

typedef struct {
    const char *name, *claim;
    bool empty_dir, host_path;
    const char *medium; /* of an emptyDir */
} PodVolume;

typedef struct {
    int host_port;
    const char *protocol;
} KubePort;

typedef struct {
    Pairs requests;
    const char *restart_policy;
    LIST(KubePort) ports;
} KubeContainer;

typedef struct {
    const char *key, *operator, * value, *effect;
} Toleration;
typedef LIST(Toleration) Tolerations;

typedef struct {
    int64_t millicores, memory, pods;
} Resources;

/* From Kubernetes's quantities, by their names. */
Resources resources_parse(Pairs quantities);
/* In whole units; 0 for one that is missing. */
int64_t quantity_of(Pairs quantities, const char *name);

/* Of a resource other than CPU and memory, such as a GPU. */
typedef struct {
    const char *name;
    int64_t amount;
} Extra;
typedef LIST(Extra) Extras;

typedef struct {
    const char *key, *operator;
    Strings values;
} SelectorRule;
typedef LIST(SelectorRule) SelectorRules;

typedef struct {
    SelectorRules on_labels, on_fields;
} SelectorTerm;
/* A node must match one of them. */
typedef LIST(SelectorTerm) SelectorTerms;

typedef struct {
    Pairs labels;
    SelectorRules rules;
} LabelSelector;

/* The pods that another must be near, or away from. */
typedef struct {
    const LabelSelector *selector;
    const char *topology_key;
    Strings namespaces;
    bool selects_namespaces;
} PodTerm;

typedef struct {
    const char *when_unsatisfiable;
} SpreadRule;

/* What a pod demands of its node, besides room. */
typedef struct {
    Pairs node_selector;
    Tolerations tolerations;
    SelectorTerms node_affinity;
    LIST(PodTerm) affinity, anti_affinity;
    LIST(SpreadRule) spread;
} PodRules;

typedef struct {
    const char *name, *namespace, *uid;
    Pairs labels, annotations;
    LIST(KubeOwner) owners;
    bool ending;
    const char *host, *phase;
    LIST(PodVolume) volumes;
    LIST(KubeContainer) containers, init_containers;
    Pairs own_requests, overhead;
    PodRules rules;
    int priority;
    LIST(KubeCondition) conditions;
    const char *nominated_host; /* where others are being preempted for it */
} KubePod;
typedef LIST(KubePod) KubePods;

/* Whether a drain leaves it where it is. */
bool pod_stays_on_node(const KubePod *pod);
/* NULL for a bare pod, which nothing would make anew. */
const KubeOwner *pod_controller(const KubePod *pod);
bool pod_has_empty_dir(const KubePod *pod);
/* What the scheduler counts for it. */
Resources pod_requests(const KubePod *pod);
Extras pod_extra_requests(Arena *a, const KubePod *pod);
/* Whether the scheduler has tried, and found no node. */
bool pod_is_unschedulable(const KubePod *pod);

/* A PodDisruptionBudget. */
typedef struct {
    const char *name, *namespace;
    const LabelSelector *selector;
    int allowed;
} KubeBudget;
typedef LIST(KubeBudget) KubeBudgets;

/* A PersistentVolume. */
typedef struct {
    const char *name, *created;
    const char *claim_namespace, *claim;
    const char *driver, *handle;
    const char *local_path, *host_path;
    SelectorTerms affinity;
} KubeVolume;
typedef LIST(KubeVolume) KubeVolumes;

/* `NAMESPACE/NAME` of its claim, or else its own name. */
const char *kube_volume_name(Arena *a, const KubeVolume *volume);

typedef struct {
    const char *host, *name, *volume;
} KubeAttachment;
typedef LIST(KubeAttachment) KubeAttachments;

/* The first reads a DaemonSet as the pod that it puts on each node. */
extern const Codec kube_daemon_codec, kube_budget_codec, pod_rules_codec, taint_codec, kube_node_codec, kube_pod_codec,
    kube_volume_codec, kube_attachment_codec;

typedef struct {
    const char *id, *hostname;
    bool learner;
} EtcdMember;
typedef LIST(EtcdMember) EtcdMembers;

const EtcdMember *etcd_member(EtcdMembers members, const char *hostname);
