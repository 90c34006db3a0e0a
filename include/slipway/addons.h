/* Add-ons are data in catalog/. This turns entries, and the user's own charts and manifests, into releases and objects,
   and installs them. */
#pragma once

#include "slipway/flavors.h"

/* In the order of installation. */
typedef enum { RANK_NETWORK, RANK_CLOUD, RANK_STORAGE, RANK_SERVICE, RANK_OWN, RANK_GITOPS } AddonRank;

typedef struct {
    const char *name;
    const char *path; /* in the definition: `addons.NAME`, `charts.NAME` or `manifests.NAME` */
    AddonRank rank;
    bool handed_over;
    const char *required_by; /* when the definition does not list it */
    HelmRelease release;     /* without a chart for manifests */
    json_t *entry;           /* its catalog entry as it applies to this cluster */
    json_t *own_values;      /* the release's values before the user's were merged over them */
    json_t *usual_values;    /* for one that is taken over: those that Slipway would set otherwise */
    bool taken_over;         /* from a release that someone else installed, so its values are the user's alone */
    bool unpinned;           /* the definition leaves its version to Slipway */
    json_t *options;         /* as given, or as chosen for the user */
    const char *url;         /* that the definition has the server fetch from, or NULL */
    Strings after, secrets;
    /* Of a storage: */
    const char *storage_class, *disk;
    bool is_default, has_thin_pool;
    /* Of one for GPUs: the PCI mapping of its devices, their vendor's ID, and what a pod asks for. */
    struct {
        const char *mapping, *vendor, *resource;
    } gpu;
} Addon;

/* Of its workloads. NULL for the user's manifests. */
const char *addon_namespace(const Addon *addon);
bool addon_has_gpu_on(const Addon *addon, const NodeSpec *node);
typedef LIST(Addon) Addons;

/* ---- Pure ---- */

/* `kubernetes.cni`, `addons.NAME` for each entry, `charts` and `manifests`. */
void addons_add_keys(Arena *a, Keys *keys);
/* Gives the nodes the needs, labels and mounts that the add-ons ask for, and checks the definition. */
void addons_prepare(Arena *a, Spec *spec, Problems *problems);
/* Those that the definition asks for, each after all that it needs. `site` may be NULL. */
Addons addons_wanted(Arena *a, const Site *site, const Spec *spec);
/* The same on a cluster that exists: one that is unpinned never goes back from the version that is installed. */
Addons addons_wanted_on(Arena *a, const Site *site, const Spec *spec, const Ledger *ledger);
/* One of the catalog's, as it is at another version. */
Addon addon_at(Arena *a, const Site *site, const Spec *spec, const char *name, const char *version);
const Addon *addons_find(Addons addons, const char *name);
/* What the catalog says of an add-on, whatever the cluster. All false for one that it does not have. */
typedef struct {
    bool in_catalog;
    bool is_storage;
    bool has_needs;            /* of the nodes' system */
    bool stops;                /* before the cluster is destroyed */
    bool stepwise;             /* it goes up one minor version at a time */
    bool takes_site_token;     /* with which it calls Proxmox */
    const char *storage_label; /* of the nodes that hold its replicas */
} AddonTraits;

AddonTraits addon_traits(const char *name);
/* The version that the catalog has for that one's minor version, or NULL. */
const char *addon_line_version(const char *name, Version version);
/* The chart version that Slipway picks for that Kubernetes. */
const char *addon_pin(const char *name, int kubernetes_minor);
/* True too when the catalog does not know. */
bool addon_supports(const char *name, const char *version, int kubernetes_minor);
/* Whether that CSI driver is one whose replicas Slipway looks after. */
bool addon_replicates(const char *driver);
/* What the ledger keeps of it once it is installed, and compares the next plan with. */
InstalledAddon addon_summary(Arena *a, const Addon *addon, SecretVersions secrets);
const char *addon_summary_digest(Arena *a, const InstalledAddon *summary);
/* Those that Slipway applies itself, before its chart and after it. */
json_t *addon_objects(Arena *a, const Addon *addon);
/* `last` is NULL for one that is new. */
Fields addon_differences(Arena *a, const Addon *addon, const InstalledAddon *last, const InstalledAddon *wanted);
/* An Argo CD Application that installs the same chart with the same values. */
json_t *addon_application(Arena *a, const Addon *addon);
/* [{addon, tokenId, commands: [{purpose, command}]}] */
json_t *addon_token_setup(Arena *a);

/* ---- Observing ---- */

/* Whether its own rules let that host have a new replica. */
bool replica_may_go_to(const ReplicatedVolume *volume, const char *host);
/* Whether its one healthy replica is on that host. */
bool replicated_only_on(const ReplicatedVolume *volume, const char *host);

/* Writes helm's releases into the definition of a cluster that is being adopted. Each wish is `NAME`, or
   `NAME=REPOSITORY` for a chart that the catalog lacks. `others` gets the names of those that are left alone. */
bool addons_take_over(Arena *a, Kube *kube, Strings wishes, json_t *definition, Strings *others, Error *error);
/* `kube` is NULL when the cluster cannot be seen. `in_force` are those of the saved definition. */
AddonFacts addons_observe(Arena *a, Kube *kube, Addons addons, Addons in_force, const Ledger *ledger);
/* Adds the texts that a release's values have where `written` refers to a secret. */
void collect_secret_texts(Arena *a, json_t *values, json_t *written, Strings *texts);
/* Adds what is wrong with those that are installed. */
void addons_inspect(Arena *a, Kube *kube, Addons addons, const Ledger *ledger, AddonFacts *facts);
/* Tries the add-ons' own Proxmox tokens, and with them what the add-ons need of the site. */
void addons_check_tokens(Arena *a, const ClusterEnv *env, Addons addons, const Ledger *ledger, Problems *problems);
/* What must be well again before a node is disrupted, or NULL. It completes "waiting for …". It has missing replicas
 * rebuilt where the storage would not do so unasked. `leaver` is a host that is to be deleted, which may be the cure,
 * or NULL. */

const char *addons_objection(Arena *a, Kube *kube, Addons addons, const Ledger *ledger, const char *leaver,
                             Strings resting);
/* Which of the add-on's workloads is not rolled out, in the same form, or NULL. */
const char *addon_shortfall(Arena *a, Kube *kube, const Addon *addon, bool with_operated);
/* Whether each workload of its helm release still exists. The error names one that does not, and the cure. */
bool addon_is_whole(Arena *a, Kube *kube, const Addon *addon, Error *error);
const Secret *addons_secret_output(Arena *a, Kube *kube, Addons addons, const char *name, Error *error);

/* ---- One look or act each ---- */

StepResult addon_install(Scope *scope, Kube *kube, const Addon *addon);
StepResult addon_await(Scope *scope, Kube *kube, const Addon *addon);
/* Undoes the part of addon_await that keeps pods off a node. */
StepResult addon_stop_awaiting(Scope *scope, Kube *kube, const Addon *addon);
StepResult addon_remove(Scope *scope, Kube *kube, const char *name);
StepResult addon_stop(Scope *scope, Kube *kube, const char *name);
/* Drops it from the ledger. */
bool addon_forget(Scope *scope, const char *name);
bool addon_hand_over(Scope *scope, const char *name);
/* The outputs that are read from the cluster only on request. */
Strings addon_secret_outputs(Arena *a, const Addon *addon);
/* For the scope's node. */
StepResult addon_grow_pool(Scope *scope, Kube *kube, const Addon *addon);
StepResult addon_stop_growing(Scope *scope, Kube *kube, const Addon *addon);

/* ---- Replicas on the scope's node. The step's `lost` names the volumes whose loss was agreed to, and its `addons`
   limit it to those. ---- */

/* Done once the other nodes have all the replicas that they can have. From then on the node takes no more. */
StepResult replicas_evacuate(Scope *scope, Kube *kube);
/* Lets it take them again, if `node`, its Kubernetes Node, shows that Slipway closed it. */
StepResult replicas_readmit(Scope *scope, Kube *kube, const KubeNode *node);
/* Evacuates a node that stays, and takes its replicas and its disk out of the storage. */
StepResult replicas_retire(Scope *scope, Kube *kube);
/* After its Node is deleted. */
StepResult replicas_forget(Scope *scope, Kube *kube);
/* The same for its predecessor, where the storage had no node to run on until this one came. */
StepResult replicas_renew(Scope *scope, Kube *kube);
/* Has missing replicas rebuilt. NULL once none is missing; else it completes "waiting for …". What is broken on
   `leaver`, which may be NULL, is not waited for; nor what is on nodes that are `resting` and down. */
const char *replicas_heal(Arena *a, Kube *kube, const char *leaver, Strings resting);
/* Labels of the pods whose budget would never let them leave that host, since it has a volume's only replica. */
Strings replicas_guarded_pods(Arena *a, Kube *kube, const char *host);
