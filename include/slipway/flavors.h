/* A flavor turns machines into a cluster. Nothing outside flavors/ knows one by name. */
#pragma once

#include "slipway/machines.h"

/* One node as a flavor addresses it. `node` is NULL for one that the definition no longer has. */
typedef struct {
    const ClusterEnv *env;
    const Ledger *ledger;
    const NodeRecord *record;
    const NodeSpec *node;
    Step *step; /* in a job. Long work is kept in its journal, and answers ERROR_PENDING until it is over. */
} Guest;

typedef enum { CONFIGURE_DRY_RUN, CONFIGURE_LIVE, CONFIGURE_AT_NEXT_BOOT } ConfigureMode;

/* What not every flavor's driver can do. A plan depends on these, and may not look at the driver itself. */
typedef enum {
    CAN_JOIN = 1 << 0, /* Slipway joins each node; else nodes join by themselves */
    CAN_UPGRADE = 1 << 1,
    CAN_ROLL_BACK = 1 << 2,
    CAN_UPDATE = 1 << 3,
    CAN_RENEW = 1 << 4,
    CAN_SNAPSHOT = 1 << 5,
    CAN_REHEARSE_RECOVERY = 1 << 6,
    CAN_LIST_MANIFESTS = 1 << 7,
    CAN_LIST_WIPED_DATA = 1 << 8,
} Ability;

/* A member of the cluster's secrets that a rotation replaces. */
typedef struct {
    const char *section, *key;
    enum { ROTATED_TOKEN, ROTATED_KUBERNETES, ROTATED_SYSTEM } kind;
    const char *title; /* NULL for the second half of a pair */
} RotatedPart;

/* What a flavor is: its keys, and what follows from a definition. No I/O. What it has no need of is NULL. */
typedef struct {
    const char *name, *title;
    const char *traits;             /* which keys apply to it */
    const char *fixed_keys;         /* those that cannot change on a running cluster, besides the common ones */
    const char *client_config_name; /* what users call the credential for the system's own API */
    const char *boot_advice;        /* what the console of a node that never answers may show */
    bool configures_after_boot;     /* else the seed holds all of the configuration */
    unsigned abilities;
    const Key *keys;
    const RotatedPart *rotated;
    const char *unrotated; /* the rest of its secrets, in words */

    /* Adds what the flavor implies, before the add-ons do. */
    void (*complete)(Arena *a, Spec *spec);
    int (*port)(const Spec *spec);
    /* The device that a data disk is, for an add-on that takes it raw. */
    const char *(*raw_disk)(Arena *a, const char *name);
    void (*check)(Arena *a, const Spec *spec, Problems *problems);
    /* All that the node's configuration depends on, by definition path, without secrets. */
    json_t *(*settings)(Arena *a, const Spec *spec, const Ledger *ledger, const NodeSpec *node);
    /* `node` may be NULL. */
    Image (*image)(Arena *a, const Site *site, const Spec *spec, const NodeSpec *node, const json_t *state);
    /* For a system that joins the cluster whether they work or not. The ledger and the record may be NULL. */
    NodeVolumes (*volumes)(Arena *a, const Spec *spec, const Ledger *ledger, const NodeRecord *record,
                           const NodeSpec *node);
    /* Whether Slipway supports that system, and the system that Kubernetes. */
    bool (*supports)(const char *os_version, int kubernetes_minor);
    /* Without this, every version does. */
    bool (*holds_two_vips)(const char *os_version);
    /* Its controller manager hands pods only the authority that signs. It is told not to during a rotation. */
    bool publishes_one_authority;
    /* The version in a Kubernetes Node's `osImage`, or NULL. */
    const char *(*os_version)(Arena *a, const KubeNode *kube_node);
} Flavor;

/* What acts on a flavor's nodes. What it cannot do is NULL, as is all that concerns Kubernetes for plain machines. */
typedef struct {
    const Flavor *flavor;

    /* ---- Building ---- */
    bool (*releases)(Arena *a, const ClusterEnv *env, Strings *versions, Error *error);
    bool (*extensions)(Arena *a, const ClusterEnv *env, const char *version, Strings *names, Error *error);
    /* Finds out what new nodes need, and keeps it in `state`, the ledger's `flavor`. */
    void (*prepare)(Arena *a, const ClusterEnv *env, json_t *state, Problems *problems);
    const Secret *(*make_secrets)(Arena *a, const Tools *tools, Error *error);
    /* Quicker ones that no node ever gets. Without this, make_secrets serves. */
    const Secret *(*make_trial_secrets)(Arena *a, const Tools *tools, Error *error);
    /* The node's configuration, checked. ERROR_INVALID when the definition is at fault. */
    const Secret *(*render)(Arena *a, Guest guest, Error *error);
    NamedFiles (*seed)(Arena *a, Guest guest, const Secret *config);

    /* ---- A running node ---- */
    /* True once it has stored its configuration. `remarks` then names services that are not well. */
    bool (*probe)(Arena *a, Guest guest, const char **remarks, Error *error);
    bool (*configure)(Arena *a, Guest guest, const Secret *config, ConfigureMode mode, bool *needs_restart,
                      Error *error);
    bool (*inspect_volumes)(Arena *a, Guest guest, NodeVolumes volumes, Error *error);
    /* Service name to {state, failing, event}. */
    json_t *(*services)(Arena *a, Guest guest, Error *error);
    /* The last lines of a service's log. */
    const char *(*log)(Arena *a, Guest guest, const char *service, int lines, Error *error);
    bool (*shut_down)(Arena *a, Guest guest, Error *error);
    /* Begins to install the definition's image over the running system, which then restarts by itself. */
    bool (*upgrade)(Arena *a, Guest guest, Error *error);
    /* Whether its Kubernetes Node shows that it runs the definition's image. */
    bool (*runs_image)(Arena *a, Guest guest, const KubeNode *kube_node);
    /* Restarts it into the system that it ran before its last upgrade. A second call would undo that. */
    bool (*roll_back)(Arena *a, Guest guest, Error *error);
    /* Has the node fetch what the definition's system, or else its Kubernetes, is installed from. */
    bool (*fetch_images)(Arena *a, Guest guest, bool system, Error *error);
    /* The objects that the system made at bootstrap, as the node's configuration now has them. */
    json_t *(*manifests)(Arena *a, Guest guest, Error *error);
    bool (*restart_kubelet)(Arena *a, Guest guest, Error *error);
    /* Founds etcd. Also true when this node has done so before. */
    bool (*bootstrap)(Arena *a, Guest guest, Error *error);
    /* Makes it a member of the cluster, unless it is one. Without this, nodes join by themselves. */
    bool (*join)(Arena *a, Guest guest, Kube *kube, Error *error);
    /* Installs the system's package updates. `restart_reason` stays NULL when they need no restart. */
    bool (*update)(Arena *a, Guest guest, const char **restart_reason, Error *error);
    /* Renews a control-plane node's certificates, and restarts what uses them. Without this, the node does. */
    bool (*renew)(Arena *a, Guest guest, Error *error);
    /* Succeeds only while the node's own member is healthy. */
    bool (*members)(Arena *a, Guest guest, EtcdMembers *members, Error *error);
    /* Removes the node's own member, or with `member_id` a dead one. */
    bool (*leave)(Arena *a, Guest guest, const char *member_id, Error *error);

    bool (*leads)(Arena *a, Guest guest);
    bool (*step_down)(Arena *a, Guest guest, Error *error);
    bool (*snapshot)(Arena *a, Guest guest, Sink sink, Error *error);
    /* Proves that the node could found etcd from the snapshot, and changes nothing that runs. */
    bool (*rehearse_recovery)(Arena *a, Guest guest, Source snapshot, Error *error);
    /* Adds the folders of pods' data that `wipe` would erase too. Without this, it erases none. */
    bool (*wiped_data)(Arena *a, Guest guest, Strings *folders, Error *error);
    /* Erases its etcd and containers, keeps its configuration and data disks, and turns it off. */
    bool (*wipe)(Arena *a, Guest guest, Error *error);
    /* Founds etcd from a snapshot. ERROR_CONFLICT when the node has an etcd already. */
    bool (*recover)(Arena *a, Guest guest, Source snapshot, Error *error);

    /* ---- Credentials, minted from the cluster's authorities ---- */
    /* During a rotation, the other certificate that is trusted follows the authority's own. */
    bool (*kubernetes_authority)(Arena *a, const Secret *secrets, Identity *authority, Error *error);
    /* What each is called, to its PEM certificate. */
    json_t *(*authorities)(Arena *a, const Secret *secrets);
    const Secret *(*client_config)(Arena *a, const Ledger *ledger, int64_t lifetime, Error *error);
    /* {user, port, hostKey}: how people log in to it with SSH. */
    json_t *(*login)(Arena *a, Guest guest);

    /* ---- Rotation ---- */
    /* Gives the node the keys and the trust that the ledger's secrets have now. */
    bool (*take_keys)(Arena *a, Guest guest, ConfigureMode mode, Error *error);
    /* The bootstrap token that its kubelets keep. Without this, each join has its own. */
    const char *(*join_token)(Arena *a, const Secret *secrets);

    /* ---- Adoption ---- */
    /* From the access that the user has `given`: a cluster's secrets, and a control-plane node's address. */
    const Secret *(*recover_secrets)(Arena *a, Tools *tools, const json_t *given, Address *address, Error *error);
    /* Reads the node's configuration into its record's `adopted`, and adds what it says to the definition. */
    bool (*adopt)(Arena *a, Guest guest, const json_t *given, const KubeNode *kube_node, json_t *definition,
                  Error *error);
    /* Once all nodes are read: adds what only they all together tell. */
    void (*gather_adopted)(Arena *a, Ledger *ledger, json_t *definition);
} FlavorDriver;

/* NULL for an unknown name. */
const Flavor *flavor_find(const char *name);
const FlavorDriver *driver_find(const char *name);
bool flavor_can(const Flavor *flavor, Ability ability);
const Flavor *flavor_for_client_config(const char *client_config_name);
/* From any flavor's secrets bundle. */
bool flavors_kubernetes_authority(Arena *a, const Secret *secrets, Identity *authority, Error *error);
/* The secrets, with those of `fresh` kept beside them for the rotation's phases. */
const Secret *secrets_with_successors(Arena *a, const Flavor *flavor, const Secret *secrets, const Secret *fresh);
/* Of secrets with successors. In ROTATION_NONE the old ones are gone. */
const Secret *secrets_in_phase(Arena *a, const Flavor *flavor, const Secret *secrets, RotationPhase phase);
/* `os.flavor`, and every flavor's own keys. */
void flavors_add_keys(Arena *a, Keys *keys);
Dialects flavors_dialects(Arena *a);
/* For checking the configurations of a cluster that has no secrets yet. */
const Secret *flavor_trial_secrets(Arena *a, const FlavorDriver *driver, Tools *tools, Error *error);
/* For a stored secret that is withheld: 32 bytes in base64, which passes for a password and for most keys. */
#define SECRET_STAND_IN "YS1zdGFuZC1pbi1mb3ItYS1zdG9yZWQtc2VjcmV0LiE="

/* A stored secret that goes into nodes' configurations. */
typedef struct {
    const char *name, *path;
    const char *purpose; /* completes "uses the stored secret NAME" */
} SecretUse;
typedef LIST(SecretUse) SecretUses;

/* Of one node, or with NULL of all. */
SecretUses node_secret_uses(Arena *a, const Spec *spec, const NodeSpec *node);
/* The flavor's settings, and which of `secret_versions` the node has. */
json_t *node_settings(Arena *a, const Spec *spec, const Ledger *ledger, const NodeSpec *node, Pairs secret_versions);
/* Takes these texts out of the error's message. */
void redact_secrets(Arena *a, Error *error, Strings revealed);
const char *endpoint_host(Arena *a, const char *endpoint);
/* Where nodes and users reach the Kubernetes API; NULL before its node has an address. */
const char *kubernetes_endpoint(Arena *a, const Spec *spec, const Ledger *ledger);
