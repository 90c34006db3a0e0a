/* The kinds of step, and their arguments. Stored jobs hold the names and the arguments' keys, so those never change. */
#pragma once

#include "slipway/model/proxmox.h"
#include "slipway/model/rotation.h"
#include "slipway/model/snapshot.h"

#define STEP_KINDS(KIND)                                   \
    KIND(STEP_ADDON_AWAIT, "addon.await")                  \
    KIND(STEP_ADDON_FORGET, "addon.forget")                \
    KIND(STEP_ADDON_HAND_OVER, "addon.handOver")           \
    KIND(STEP_ADDON_INSTALL, "addon.install")              \
    KIND(STEP_ADDON_REMOVE, "addon.remove")                \
    KIND(STEP_ADDON_STOP, "addon.stop")                    \
    KIND(STEP_API_LEAVE, "api.leave")                      \
    KIND(STEP_API_MOVED, "api.moved")                      \
    KIND(STEP_API_SWITCH, "api.switch")                    \
    KIND(STEP_CLUSTER_API, "cluster.api")                  \
    KIND(STEP_CLUSTER_FORGET, "cluster.forget")            \
    KIND(STEP_CLUSTER_RESET, "cluster.reset")              \
    KIND(STEP_CLUSTER_SECRETS, "cluster.secrets")          \
    KIND(STEP_CLUSTER_VERIFIED, "cluster.verified")        \
    KIND(STEP_ETCD_AWAIT, "etcd.await")                    \
    KIND(STEP_ETCD_BOOTSTRAP, "etcd.bootstrap")            \
    KIND(STEP_ETCD_LEAVE, "etcd.leave")                    \
    KIND(STEP_ETCD_SPARE, "etcd.spare")                    \
    KIND(STEP_IMAGE_FETCH, "image.fetch")                  \
    KIND(STEP_JOB_PAUSE, "job.pause")                      \
    KIND(STEP_JOB_TURN, "job.turn")                        \
    KIND(STEP_MACHINE_CONFIGURE, "machine.configure")      \
    KIND(STEP_MACHINE_CREATE, "machine.create")            \
    KIND(STEP_MACHINE_DELETE, "machine.delete")            \
    KIND(STEP_MACHINE_DISCARD, "machine.discard")          \
    KIND(STEP_MACHINE_FIREWALL, "machine.firewall")        \
    KIND(STEP_MACHINE_HA, "machine.ha")                    \
    KIND(STEP_MACHINE_HA_RULE, "machine.haRule")           \
    KIND(STEP_MACHINE_MIGRATE, "machine.migrate")          \
    KIND(STEP_MACHINE_START, "machine.start")              \
    KIND(STEP_MACHINE_STOP, "machine.stop")                \
    KIND(STEP_NODE_BOOT, "node.boot")                      \
    KIND(STEP_NODE_CONFIGURE, "node.configure")            \
    KIND(STEP_NODE_DRAIN, "node.drain")                    \
    KIND(STEP_NODE_EVACUATE, "node.evacuate")              \
    KIND(STEP_NODE_GATE, "node.gate")                      \
    KIND(STEP_NODE_JOIN, "node.join")                      \
    KIND(STEP_NODE_KUBERNETES, "node.kubernetes")          \
    KIND(STEP_NODE_LABEL, "node.label")                    \
    KIND(STEP_NODE_MARK, "node.mark")                      \
    KIND(STEP_NODE_READY, "node.ready")                    \
    KIND(STEP_NODE_RECORD, "node.record")                  \
    KIND(STEP_NODE_RELEASE, "node.release")                \
    KIND(STEP_NODE_RENEW, "node.renew")                    \
    KIND(STEP_NODE_RETURNED, "node.returned")              \
    KIND(STEP_NODE_ROLL_BACK, "node.rollBack")             \
    KIND(STEP_NODE_SEED, "node.seed")                      \
    KIND(STEP_NODE_SERVING, "node.serving")                \
    KIND(STEP_NODE_SHUTDOWN, "node.shutdown")              \
    KIND(STEP_NODE_SOAK, "node.soak")                      \
    KIND(STEP_NODE_UNCORDON, "node.uncordon")              \
    KIND(STEP_NODE_UNREGISTER, "node.unregister")          \
    KIND(STEP_NODE_UPDATE, "node.update")                  \
    KIND(STEP_NODE_UPDATED, "node.updated")                \
    KIND(STEP_NODE_UPGRADE, "node.upgrade")                \
    KIND(STEP_NODE_ZONE, "node.zone")                      \
    KIND(STEP_POOL_MAKE, "pool.make")                      \
    KIND(STEP_POOL_REMOVE, "pool.remove")                  \
    KIND(STEP_RESTORE_BEGIN, "restore.begin")              \
    KIND(STEP_RESTORE_CLEARED, "restore.cleared")          \
    KIND(STEP_RESTORE_ETCD, "restore.etcd")                \
    KIND(STEP_RESTORE_KUBELET, "restore.kubelet")          \
    KIND(STEP_RESTORE_REHEARSE, "restore.rehearse")        \
    KIND(STEP_RESTORE_SETTLE, "restore.settle")            \
    KIND(STEP_RESTORE_WIPE, "restore.wipe")                \
    KIND(STEP_ROTATION_ENTER, "rotation.enter")            \
    KIND(STEP_ROTATION_NODE, "rotation.node")              \
    KIND(STEP_ROTATION_STAGE, "rotation.stage")            \
    KIND(STEP_SEED_REMOVE, "seed.remove")                  \
    KIND(STEP_SNAPSHOT_COPY, "snapshot.copy")              \
    KIND(STEP_SNAPSHOT_TAKE, "snapshot.take")              \
    KIND(STEP_SNAPSHOT_THIN, "snapshot.thin")              \
    KIND(STEP_STORAGE_DEFER, "storage.defer")              \
    KIND(STEP_STORAGE_FORGET, "storage.forget")            \
    KIND(STEP_STORAGE_GROW, "storage.grow")                \
    KIND(STEP_STORAGE_HEAL, "storage.heal")                \
    KIND(STEP_STORAGE_RENEW, "storage.renew")              \
    KIND(STEP_STORAGE_RETIRE, "storage.retire")            \
    KIND(STEP_UPGRADE_CHECK, "upgrade.check")              \
    KIND(STEP_UPGRADE_IMAGES, "upgrade.images")            \
    KIND(STEP_UPGRADE_MANIFESTS, "upgrade.manifests")      \
    KIND(STEP_VERIFY_ADDONS, "verify.addons")              \
    KIND(STEP_VERIFY_API, "verify.api")                    \
    KIND(STEP_VERIFY_DNS, "verify.dns")                    \
    KIND(STEP_VERIFY_ETCD, "verify.etcd")                  \
    KIND(STEP_VERIFY_GPU, "verify.gpu")                    \
    KIND(STEP_VERIFY_LOAD_BALANCER, "verify.loadBalancer") \
    KIND(STEP_VERIFY_MACHINE, "verify.machine")            \
    KIND(STEP_VERIFY_NETWORK, "verify.network")            \
    KIND(STEP_VERIFY_NODES, "verify.nodes")                \
    KIND(STEP_VERIFY_STORAGE, "verify.storage")

typedef enum {
    STEP_UNKNOWN, /* one of a later version */
#define AS_SYMBOL(symbol, name) symbol,
    STEP_KINDS(AS_SYMBOL)
#undef AS_SYMBOL
        STEP_KIND_COUNT
} StepKind;

const char *step_kind_name(StepKind kind);
StepKind step_kind_named(const char *name);
bool step_changes_vm(StepKind kind);
/* `dns` for verify.dns; NULL for a step that is no check. */
const char *step_check_name(StepKind kind);

typedef struct {
    const char *uuid;         /* of the node that it is for */
    const char *cluster;      /* that the node is in, in a job of a site */
    Versions versions;        /* where they are not the definition's */
    bool only_if_restart_due; /* by the ledger */

    const char *host; /* where a VM, a seed or an image goes; or the zone for a Node */
    const char *pool;
    struct {
        const char *file, *url, *checksum;
    } download;
    struct {
        const char *image; /* a volume to import; or */
        int template;      /* one to link to */
        const char *template_host;
        bool start_order; /* the token may set it */
    } create;
    Strings fields;             /* the VM's settings that may change */
    const FirewallRules *rules; /* what its firewall accepts; NULL for none */

    struct {
        bool managed;
        bool disabled; /* so that it stays where it is while its host is off */
        Strings apart; /* UUIDs of the nodes that the rule keeps on different hosts */
    } ha;

    /* What the plan named, and may therefore be lost: */
    Strings volumes; /* of a VM or an add-on that is deleted */
    Strings lost;    /* volumes that only this node has */
    Strings pods;    /* UIDs of those without a controller */

    struct {
        bool keeps_running, leaving, whole_etcd;
        Strings excused; /* host names that need not be Ready */
        Strings resting; /* those of them that a host's drain shuts down */
    } gate;
    struct {
        bool staged;    /* for the next boot */
        Strings mounts; /* folders that it mounts over */
    } configure;
    struct {
        const char *after_boot; /* the boot ID that must be gone */
        bool configured;        /* its new volumes must work too */
    } ready;
    bool before_shutdown; /* and not before a restart from within */
    bool record_settings;
    bool for_good;  /* a shutdown; or a drain or an uncordon that a person asked for, and that outlasts the job */
    Strings addons; /* the storages that a node retires from */

    struct {
        const char *name, *version, *digest;
        InstalledAddon summary;
    } addon;
    struct {
        const char *next_kubernetes; /* whose removed APIs must not be in use */
        bool system;                 /* the images are the system's, and not Kubernetes's */
        bool kubelet;                /* it is the kubelet's turn, and not the control plane's */
        SystemUpgrade undone;
    } upgrade;
    struct {
        int64_t patience;
        const char *inapplicable, *storage_class;
    } check;
    RotationPhase phase;
    SnapshotReason reason;
    int64_t snapshot;
    json_t *flavor_state; /* of a cluster that is made anew */
} StepArgs;

/* Steps are numbered from 1, in an order in which each comes after all that it needs. 0 is no step. */
typedef size_t StepId;
typedef LIST(StepId) StepIds;

typedef struct {
    const char *name;
    int limit;
    StepId until; /* held until that step ends; 0 for this one */
} Lane;

typedef struct {
    StepKind kind;
    const char *node, *title;
    StepArgs args;
    int64_t timeout; /* 0 for the kind's own */
    StepIds after;
    LIST(Lane) lanes;
} PlannedStep;
typedef LIST(PlannedStep) PlannedSteps;

extern const Codec step_kind_codec, planned_step_codec;
