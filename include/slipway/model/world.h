/* What exists now, as it was observed. Plans and statuses are made from this. */
#pragma once

#include "slipway/model/kubernetes.h"
#include "slipway/model/mark.h"
#include "slipway/model/plan.h"

/* ---- The site ---- */

typedef struct {
    const char *name;
    Strings content;
    bool shared, active;
    int64_t total, available;
    const char *type; /* lvmthin, dir, rbd, … */
    /* Read only for a definition that overcommits: */
    bool thin;
    int64_t provisioned; /* the sizes of all its volumes */
} StorageFacts;

typedef struct {
    const char *name;
    const char *trouble; /* why it cannot be seen, or NULL */
    int cores;
    const char *cpu_model; /* read only before a migration */
    bool offline, in_maintenance;
    int64_t memory, memory_used;
    int64_t memory_assigned, memory_running; /* what all of its guests are given, and what the running ones are */
    LIST(StorageFacts) storages;
    HostInterfaces bridges;
    HostInterfaces interfaces; /* with the bridges' ports. Read with the site's limits. */
    Strings images;            /* volume IDs on the site's file storage */
} HostFacts;

typedef LIST(int) Vmids;

/* Which tags a token without Sys.Modify may put on a VM, or take off. */
typedef struct {
    bool restricted; /* to those that are allowed */
    Strings allowed, registered;
} TagPolicy;

typedef struct {
    const char *name;
    int mtu; /* of its zone; 0 when that sets none */
} Vnet;

/* A guest whose settings have one of a mapping's devices. */
typedef struct {
    int vmid;
    const char *name;
    bool idle;     /* it is off, and nothing is going to start it */
    bool mediated; /* it has only a share */
} DeviceHolder;

/* A mapping's devices on one host. */
typedef struct {
    const char *host;
    Strings addresses; /* one for each device */
    const char *id;    /* VENDOR:PRODUCT of the first */
    const char *trouble;
    Pairs mediated_types; /* to how many more of each can be made */
    LIST(DeviceHolder) holders;
} MappedDevices;

typedef struct {
    const char *name, *description;
    DeviceKind kind;
    bool mediated, migrates_live;
    LIST(MappedDevices) hosts;
} Mapping;

typedef struct {
    const char *trouble, *hint; /* why nothing can be seen, or NULL */
    const char *version;
    bool quorate, quorum_seen; /* unseen, it counts as quorate */
    int64_t clock_gap;         /* between Slipway and one host; 0 when unknown */
    Permissions permissions;
    ListedGuests guests;
    LIST(HostFacts) hosts;
    Strings pools;
    Strings own_pools; /* those whose comment says that Slipway made them */
    Vmids free_vmids;  /* each confirmed by Proxmox, in the order to take them */
    TagPolicy tags;
    Strings cpu_types;      /* empty when unknown */
    LIST(Vnet) vnets;       /* those that the token may see. Read with the limits. */
    LIST(Mapping) mappings; /* likewise, where a node has devices */
    const char *mappings_trouble;
    Strings drained;  /* hosts that take no VM until they are restored */
    HaRules ha_rules; /* read only where they matter */
    Replications replications;
    int own_vmid; /* of the appliance, if it is on the host that is to be drained */
} SiteFacts;

/* ---- A VM ---- */

typedef struct {
    Presence presence;
    const char *reason;    /* when unknown, or on a lost host */
    bool creating;         /* it has no settings of ours yet: our create task still runs, */
    bool unclaimed;        /* or it is a clone that is as Proxmox made it */
    bool vmid_taken;       /* absent, and another guest has its VMID */
    const char *lost_host; /* absent, because an admin has declared its host lost */
    int vmid;
    const char *host, *pool;
    bool running;
    bool paused, hibernated;  /* it counts as running, but its guest stands still; and that, saved to a disk */
    const char *lock;         /* backup, snapshot, migrate, … */
    const char *ha_state;     /* NULL unless it is an HA resource */
    const char *machine_type; /* that it runs with, such as pc-q35-9.2+pve1 */
    Strings snapshots;
    Strings stale_sizes; /* slots whose `size=` was behind the volume, and is corrected here */
    int64_t uptime;
    Pairs config;  /* with pending changes */
    Pairs current; /* without */
} Vm;

typedef struct {
    const char *slot, *volume, *storage, *serial, *wwn, *aio;
    int64_t size;
} VmDisk;
typedef LIST(VmDisk) VmDisks;

typedef struct {
    const char *slot, *mac;
    Pairs properties;
} VmNic;
typedef LIST(VmNic) VmNics;

typedef struct {
    FirewallRules rules;
    FirewallOptions options;
    const char *trouble; /* why they cannot be seen, or NULL */
} Firewall;

typedef struct {
    Vm vm;
    VmDisk disk; /* without a volume when the template cannot be used */
    bool shared; /* whether every host can make a node from it */
} Template;

typedef enum {
    STRAY_LOST,    /* this appliance made it: after the backup that was restored, or for a cluster that was forgotten */
    STRAY_COPY,    /* a clone of a node, or its backup restored beside it */
    STRAY_FOREIGN, /* another appliance made it */
    STRAY_UNMARKED, /* it has only the tags, or cannot be read */
    STRAY_NODE,     /* no VM, but a Kubernetes Node */
} StrayKind;

/* A VM with the tag `slipway` that no ledger has. */
typedef struct {
    StrayKind kind;
    const char *name;
    bool of_this_cluster; /* by its mark, or else by its tags */
    Vm vm;
    VmMark mark;
    const KubeNode *kube; /* the one with its UUID, or NULL */
} Stray;
typedef LIST(Stray) Strays;

/* An abandoned VM whose host has come back. */
typedef struct {
    NodeRecord record;
    Vm vm;
} ReturnedVm;

/* ---- Add-ons ---- */

/* A volume of Longhorn or Piraeus, whoever installed that. */
typedef struct {
    const char *name;  /* its claim's `NAMESPACE/NAME`; its own without a claim */
    const char *addon; /* the catalog's name for its storage */
    const char *id;    /* the storage's name for it */
    Strings holders;   /* host names with a healthy replica */
    Strings placed;    /* and with a replica in any state */
    size_t wanted;
    bool degraded; /* by the storage's own word */
    bool faulted;  /* likewise: no replica can be read */
    bool confined; /* its replicas may be made only on the `fitting` hosts, as their tags say */
    Strings fitting;
} ReplicatedVolume;
typedef LIST(ReplicatedVolume) ReplicatedVolumes;

typedef struct {
    const char *addon;
    Strings names;
} AddonItems;

/* What is wrong with one that is installed. */
typedef struct {
    const char *addon;
    bool gone; /* a part of it; else it is not ready */
    const char *reason, *hint;
} AddonTrouble;

/* A release that someone has changed with helm. */
typedef struct {
    const char *addon;
    int revision;
    const char *version; /* of its chart */
    json_t *values;      /* without the secrets that Slipway put in; NULL when they are still Slipway's */
} ReleaseEdit;

#define FIELD_HELM_VALUES "helm.values"
/* And the one that shows how the values of a release that is taken over differ from Slipway's. */
#define FIELD_USUAL_VALUES "helm.ownValues"

typedef struct {
    LIST(ReleaseEdit) edits;
    LIST(AddonTrouble) troubles; /* only for a status */
    Pairs releases;              /* name to helm's status; without an entry it is unknown */
    LIST(AddonItems) volumes;    /* of each that is to be removed; likewise */
    Strings foreign_default;     /* default storage classes that are no add-on's */
    Pairs outputs;
    ReplicatedVolumes replicated;
    ReplicatedVolumes snapshots; /* those that stay on their hosts when a replica is copied */
    bool replicas_seen;          /* else `replicated` may lack volumes, or their holders */
    LIST(AddonItems) stores;     /* the hosts on which each replicating storage has a disk */
} AddonFacts;

/* ---- The cluster ---- */

/* What a node's system makes of a disk. */
typedef struct {
    const char *id;     /* the system's name for it */
    const char *disk;   /* the data disk that it asks for by its WWN; NULL when it chooses in another way */
    const char *folder; /* where it is mounted; NULL for a raw one */
    /* Once inspected: */
    bool configured;     /* the node's configuration has it */
    const char *trouble; /* why it cannot be used, or NULL */
    bool would_hide;     /* it is not mounted, and its folder on the system disk holds files */
} NodeVolume;
typedef LIST(NodeVolume) NodeVolumes;

typedef struct {
    const char *uuid;
    Vm vm;
    Firewall firewall;    /* read only where it matters */
    const KubeNode *kube; /* its Kubernetes Node, or NULL */
    bool answers;         /* its system's API does, or it is Ready */
    bool outlives_host;   /* its host was declared lost, but it still answers or is Ready */
    const char *silence;  /* why it does not answer */
    bool in_etcd, etcd_healthy;
    bool leads_etcd;       /* asked only before an upgrade */
    const char *unchecked; /* why a changed configuration could not be tried on it */
    const char *unchecked_hint;
    bool config_needs_restart;
    NodeVolumes volumes; /* those that the definition asks for */
    bool volumes_seen;   /* else they say nothing of their state */
    Strings wiped_data;  /* asked only before a restore: pods' folders that it would erase */
    bool wiped_data_seen;
} NodeFacts;

/* What exists on one node alone. */
typedef enum { RESIDENT_BARE_POD, RESIDENT_EMPTY_DIR, RESIDENT_VOLUME } ResidentKind;

typedef struct {
    ResidentKind kind;
    const char *host, *name;
    const char *uid;    /* of a pod */
    const char *folder; /* of a volume, if Kubernetes knows it */
} Resident;
typedef LIST(Resident) Residents;

/* A pod that takes room on a node, or waits for it. */
typedef struct {
    const char *name, *host; /* its workload's name; and no host while the scheduler finds none */
    Resources requests;
    bool movable; /* a controller would make it anew on another node */
    bool bare;    /* a drain would end it for good */
    const char *namespace, *uid;
    Pairs labels;
    PodRules rules;
    Extras extras;
    Strings host_ports; /* each with its protocol */
    LIST(SelectorTerms) volume_affinities;
    int priority;
    const char *safe_to_evict; /* cluster-autoscaler's annotation */
    const char *local_volume;  /* one on its node's disk, that no annotation gives up */
} Tenant;
typedef LIST(Tenant) Tenants;

typedef struct {
    const char *id;   /* the PersistentVolume's own name */
    const char *name; /* its claim's, if it has one */
    bool newer;       /* than the snapshot that is to be restored */
} KnownVolume;

typedef struct {
    SiteFacts site;
    LIST(NodeFacts) nodes;
    const char *kube_trouble; /* why the Kubernetes API cannot be seen, or NULL */
    Strays strays;            /* other clusters' only when the plan may hand out addresses */
    LIST(ReturnedVm) returned;
    Addresses abandoned_addresses; /* of every cluster of the site */
    AddonFacts addons;
    Residents residents; /* read only when a node may be drained or deleted */
    Tenants tenants;     /* read only for a status, and before a rebalance */
    bool tenants_seen;
    Tenants daemons; /* a pod of each DaemonSet. These two are read with the tenants, for the autopilot. */
    KubeBudgets budgets;
    LIST(KnownVolume) volumes; /* read only before a restore */
    Addresses own_addresses;   /* from which Slipway reaches the nodes; 0 for a network that it has no route to */
    bool site_firewall_off;
    EtcdMembers etcd;                         /* empty when no member answered */
    Addresses answering;                      /* among the addresses that the plan could hand out */
    Strings os_releases, kubernetes_releases; /* asked for only when an upgrade needs them, and empty if unknown */
    json_t *flavor_state;
    Snapshots snapshots; /* read only for a plan that deletes them */
    Template template;   /* read only when nodes are made from one */
    Problems findings;   /* of checks that needed a program or the network */
} World;
