/* A cluster as it was last seen. */
#pragma once

#include "slipway/model/runbooks.h"
#include "slipway/model/world.h"

typedef enum {
    HEALTH_HEALTHY,
    HEALTH_DEGRADED,
    HEALTH_DOWN,
    HEALTH_STOPPED,
    HEALTH_INCOMPLETE,
    HEALTH_UNKNOWN,
    HEALTH_COUNT
} Health;

typedef enum {
    NODE_STATE_UNKNOWN,
    NODE_STATE_PENDING,
    NODE_STATE_STARTING,
    NODE_STATE_READY,
    NODE_STATE_NOT_READY,
    NODE_STATE_STOPPED,
    NODE_STATE_MISSING
} NodeState;

const char *health_name(Health health);
const char *node_state_name(NodeState state);

typedef struct {
    const char *name, *hostname, *pool, *role, *uuid;
    int vmid;
    const char *host, *mac;
    Address address;
    NodeState state;
    const char *reason; /* for that state, if there is one */
    const char *os_version, *kubernetes_version;
    bool cordoned, can_roll_back;
    int64_t cores;        /* 0 when unknown */
    const char *memory;   /* as a definition has it */
    const char *address6; /* that its kubelet reports */
    Strings devices, storages;
} NodeStatus;

typedef struct {
    const char *name, *path, *namespace, *version, *state;
    const char *reason; /* for that state, if there is one */
} AddonStatus;

typedef struct {
    const char *name, *role;
    int count;
    int min, max; /* 0 unless it is autoscaled */
} PoolStatus;

typedef struct {
    const char *name, *host;
    int64_t vmid; /* 0 for a Kubernetes Node */
    StrayKind kind;
} StrayStatus;

/* What becomes of a cluster if that host dies. */
typedef struct {
    const char *host;
    bool survives;
    Strings reasons; /* why not */
} HostLoss;
typedef LIST(HostLoss) HostLosses;

/* Something that is wrong with the cluster. People are told of it once, when it appears. */
typedef struct {
    const char *key; /* the notification's event, and after a space what it is about */
    const char *title, *text;
    int64_t since; /* 0 when unknown */
} Condition;
typedef LIST(Condition) Conditions;

typedef struct {
    Health health;
    const char *summary;
    const char *outage;                          /* what of that is no job's doing, or NULL */
    const char *os_version, *kubernetes_version; /* the oldest that a node runs */
    int64_t checked;
    LIST(NodeStatus) nodes;
    LIST(StrayStatus) strays;
    LIST(AddonStatus) addons;
    HostLosses host_losses;
    Pairs outputs;
    Strings secret_outputs;
    Changes drift;
    ProblemList problems;
    Conditions conditions;
    Runbooks runbooks; /* that fit what is wrong */
    int64_t next_expiry, last_snapshot;
    /* From its definition: */
    const char *flavor, *client_config, *defined_os_version, *defined_kubernetes_version;
    Strings abilities;
    LIST(PoolStatus) pools;
    json_t *network;
} ClusterStatus;

typedef struct {
    const char *name, *site;
    int64_t created, revision;
    ClusterStatus *status; /* NULL until it is first checked */
} ClusterSummary;
typedef LIST(ClusterSummary) ClusterSummaries;

typedef struct {
    int64_t number;
    const char *author;
    int64_t created;
    const char *definition;
    const char *approved_by; /* NULL in one that 0.1.0 stored, whose author is who approved it */
    Rationale rationale;
} Revision;

typedef enum { EXPIRY_VALID, EXPIRY_NEAR, EXPIRY_PAST } ExpiryState;

/* When a certificate ends. */
typedef struct {
    const char *name;
    int64_t expires;
    ExpiryState state;
    const char *renewal;
} Expiry;
typedef LIST(Expiry) Expiries;

/* The view of a status leaves its conditions out. */
extern const Codec cluster_status_codec, cluster_status_view_codec, cluster_summary_codec, revision_codec, expiry_codec;
