/* What Slipway handed out or did for one cluster, and cannot derive from the world. */
#pragma once

#include "slipway/model/rotation.h"
#include "slipway/spec.h"

/* ---- Nodes ---- */

/* The keys of a node's `settings` that only an upgrade changes. The first two make up the disk image. */
#define SETTING_OS "os.version"
#define SETTING_EXTENSIONS "os.extensions" /* as image_content_format writes it */
#define SETTING_UPGRADE_ARGS "kernelArgs.forUpgrades"
/* Those that a record from 0.1.0 lacks. They are null until a definition has them. */
#define LATER_SETTINGS                                                                  \
    "^(kernelArgs\\.forUpgrades|secrets|network\\.(searchDomains|routes|proxy|ipv6.*)|" \
    "os\\.(registryCredentials|trustedCertificates|signedImage))$"
/* The versions of the stored secrets in a node's configuration. */
#define SETTING_SECRETS "secrets"
#define SETTING_CONTROL_PLANE "kubernetes.controlPlane"
#define SETTING_KUBELET "kubernetes.version"
/* Those that only a new node can take up, and that therefore replace a node. */
#define SETTING_ENCRYPTION "os.diskEncryption"
#define SETTING_SIGNED_IMAGE "os.signedImage"
#define SETTING_NODE_SUBNET6 "network.ipv6.subnet"
/* And the one whose members count only as a node is made. They never replace one that has joined. */
#define SETTING_BIRTH "birth"

/* Set on a node that was taken back, until it has been given its configuration. */
#define SETTING_UNKNOWN "configuration"

/* What Slipway set on a VM and its Node, and may therefore take back. */
typedef struct {
    int pinned_vmid;
    Strings tags, labels, taints;
    bool protect, start_order, uefi, ha;
    Strings settings; /* the optional keys that the definition had, which go back to the usual when it drops them */
    Strings devices;
    Strings extensions; /* that the definition asked for, unlike an add-on's */
    const char *storage;
    Pairs storage_by_host;
    Pairs data_disks; /* name to storage */
    LIST(int) mtus;   /* by NIC */
} Owned;

typedef struct {
    const char *name, *hostname, *pool;
    bool controlplane;
    const char *uuid;
    int vmid;
    Address address;
    Strings macs;            /* one per NIC, the cluster network's first */
    const char *host_key;    /* the definition's `host` as last applied; not where the VM is */
    const char *seed_host;   /* where a seed with secrets may lie */
    const char *lost_host;   /* its VM's, while a job is to give that up. Each plan decides anew. */
    const char *home_host;   /* that its VM left for a drain, and that a restore brings it back to */
    const char *parked_on;   /* the host for whose drain it is shut down */
    const char *successor;   /* the node that takes its place before it goes */
    const char *former_name; /* where the plan that is being made renames it; not stored */
    bool keeps_hostname;     /* which is not the one that follows from its name */
    bool created;            /* a VM with this UUID was seen */
    bool joined;             /* it was a Kubernetes node */
    bool leaving;            /* its removal is past the point of no return */
    bool firewalled;         /* its VM may have firewall rules of ours */
    json_t *settings;        /* the definition's values that the flavor last configured it with, by path */
    Owned owned;
    /* Only for a node that Slipway did not build: */
    json_t *adopted;                 /* the configuration that it came with, in the flavor's terms */
    const char *adopted_system_disk; /* a slot */
    Pairs adopted_data_disks;        /* name to slot */
} NodeRecord;
typedef LIST(NodeRecord) NodeRecords;

/* As they were last configured. */
Versions record_versions(const NodeRecord *record);
const char *record_extensions(const NodeRecord *record);

/* What a system's image is built with. */
typedef struct {
    Strings extensions, kernel_args;
} ImageContent;

/* `a/b, c/d; quiet`, or just the extensions. */
const char *image_content_format(Arena *a, ImageContent content);
ImageContent image_content_parse(Arena *a, const char *text);

/* ---- Add-ons ---- */

/* One that a job may have installed. */
typedef struct {
    const char *name, *path;
    const char *namespace; /* NULL for manifests */
} AddonRelease;

/* One that was seen healthy. */
typedef struct {
    const char *name;
    json_t *summary; /* its options and digests, which the next plan compares; the rest is read from that */
    const char *version, *disk, *managed_by;
    bool is_default;
} InstalledAddon;

/* The Kubernetes objects that Slipway applied before an add-on's chart and after it, without their content. */
typedef struct {
    const char *name;
    json_t *before, *manifests;
} AppliedObjects;

/* It describes what etcd holds, so a restore sets it back. */
typedef struct {
    LIST(AddonRelease) releases;
    LIST(InstalledAddon) installed;
    LIST(AppliedObjects) objects;
} AddonLedger;

InstalledAddon installed_addon(Arena *a, const char *name, const json_t *summary);
bool is_handed_over(const InstalledAddon *addon);

/* ---- The cluster ---- */

/* A node's last upgrade of its system, which a rollback undoes. */
typedef struct {
    const char *uuid;
    const char *from, *to;
    const char *extensions; /* of the earlier system */
} SystemUpgrade;

/* The volumes of a VM that is being deleted, until they are seen to be gone. */
typedef struct {
    const char *uuid, *host;
    Strings volumes;
} VmDeletion;

/* A node whose predecessor the storage has yet to forget. */
typedef struct {
    const char *hostname;
    Strings lost;
} StoreRenewal;

typedef struct {
    const char *kind;
    int64_t expires;
} IssuedCredential;

/* Where the Kubernetes API is served. */
typedef struct {
    const char *endpoint;
    Address vip;
} ApiAddress;

typedef struct {
    const char *founder; /* the UUID of the node that was told to found etcd */
    bool bootstrapped;
    bool unverified; /* the checks that end a build have yet to pass */
    bool powered_off, dismantling;
    int64_t restoring; /* the snapshot, while a restore is unfinished */
    Rotation rotation;
    const char *endpoint;
    ApiAddress first_api;   /* once it has moved */
    ApiAddress former_api;  /* while it moves */
    Strings past_endpoints; /* which snapshots may still have */
    bool former_api_leaves;
    json_t *flavor; /* the flavor's own notes, which nothing else reads */
    AddonLedger addons;
    Strings abandoned;     /* UUIDs of the VMs that it left on lost hosts */
    Strings proxmox_pools; /* those that Slipway made */
    Pairs secret_versions; /* of the nodes' stored secrets, when the last job was planned */
    int64_t snapshot_every, snapshot_tried;
    bool has_autopilot;
    Versions patched;              /* the system and the kubelet that the autopilot last set out to install */
    LIST(IssuedCredential) issued; /* the last download of each kind */
    /* By a node's UUID: */
    LIST(SystemUpgrade) last_upgrades;
    Pairs unconfirmed; /* the Kubernetes that it was told to run, and was not seen to */
    Strings restarts_due, pools_to_grow;
    LIST(VmDeletion) deleting;
    /* By its host name: */
    LIST(StoreRenewal) stores_to_renew;
} LedgerState;

typedef struct {
    const char *cluster, *site;
    LedgerState state;
    const Secret *secrets;
    /* While a node is being replaced, its old record comes before its new one. */
    NodeRecords nodes;
} Ledger;

/* Without its secrets. */
extern const Codec exported_ledger_codec;
extern const Codec node_record_codec, ledger_state_codec, addon_ledger_codec, installed_addon_codec,
    system_upgrade_codec;

typedef struct {
    enum { CLAIM_VMID, CLAIM_ADDRESS } kind;
    Range range;
    const char *cluster, *node_uuid;
} Claim;
typedef LIST(Claim) Claims;

/* One of that kind which overlaps the range, or NULL. */
const Claim *claim_on(Claims claims, unsigned kind, Range range);

Ledger *ledger_new(Arena *a, const char *cluster, const char *site);

/* The one that control-plane nodes serve besides the definition's, during a move. Else empty. */
ApiAddress ledger_second_api(const Ledger *ledger);

/* The oldest record of that name. */
NodeRecord *ledger_find(const Ledger *ledger, const char *name);

NodeRecord *ledger_find_uuid(const Ledger *ledger, const char *uuid);
/* By its name, or else by the one that Kubernetes knows it by. */
const NodeRecord *ledger_find_known_as(const Ledger *ledger, const char *name);
