#include "slipway/model.h"

static const char *name_of_health(unsigned health)
{
    static const char *const names[] = {
        [HEALTH_HEALTHY] = "healthy", [HEALTH_DEGRADED] = "degraded",     [HEALTH_DOWN] = "down",
        [HEALTH_STOPPED] = "stopped", [HEALTH_INCOMPLETE] = "incomplete", [HEALTH_UNKNOWN] = "unknown"};
    return health < COUNT(names) ? names[health] : NULL;
}

static const char *name_of_node_state(unsigned state)
{
    static const char *const names[] = {
        [NODE_STATE_UNKNOWN] = "unknown", [NODE_STATE_PENDING] = "pending",     [NODE_STATE_STARTING] = "starting",
        [NODE_STATE_READY] = "ready",     [NODE_STATE_NOT_READY] = "not-ready", [NODE_STATE_STOPPED] = "stopped",
        [NODE_STATE_MISSING] = "missing"};
    return state < COUNT(names) ? names[state] : NULL;
}

static const char *name_of_expiry_state(unsigned state)
{
    static const char *const names[] = {
        [EXPIRY_VALID] = "valid", [EXPIRY_NEAR] = "expiring", [EXPIRY_PAST] = "expired"};
    return state < COUNT(names) ? names[state] : NULL;
}

static const char *name_of_stray_kind(unsigned kind)
{
    static const char *const names[] = {[STRAY_LOST] = "lost",
                                        [STRAY_COPY] = "copy",
                                        [STRAY_FOREIGN] = "foreign",
                                        [STRAY_UNMARKED] = "unmarked",
                                        [STRAY_NODE] = "node"};
    return kind < COUNT(names) ? names[kind] : NULL;
}

const char *health_name(Health health)
{
    return name_of_health(health);
}

const char *node_state_name(NodeState state)
{
    return name_of_node_state(state);
}

/* [title, text, since]. 0.1.0 stored the first two. */
static bool read_condition(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    (void)codec;
    Condition *condition = value;
    condition->title = str_copy(a, json_string_value(json_array_get(json, 0)));
    condition->text = str_copy(a, json_string_value(json_array_get(json, 1)));
    condition->since = json_integer_value(json_array_get(json, 2));
    return (condition->title && condition->text) || fail(error, ERROR_FAILED, " lacks its title or its text");
}

static json_t *write_condition(Arena *a, const Codec *codec, const void *value, bool always)
{
    (void)codec, (void)always;
    const Condition *condition = value;
    return jpack(a, "[ssI]", condition->title, condition->text, (json_int_t)condition->since);
}

static const Codec condition_codec = {read_condition, write_condition, .size = sizeof(Condition)};
static const Codec health_codec = ENUM_CODEC(name_of_health);
static const Codec node_state_codec = ENUM_CODEC(name_of_node_state);
static const Codec stray_kind_codec = ENUM_CODEC(name_of_stray_kind);
static const Codec expiry_state_codec = ENUM_CODEC(name_of_expiry_state);

/* clang-format off */
static const Codec node_codec = STRUCT_CODEC(NodeStatus,
    MEMBER(NodeStatus, name, "name", .required = true),
    MEMBER(NodeStatus, hostname, "hostname"),
    MEMBER(NodeStatus, pool, "pool"),
    MEMBER(NodeStatus, role, "role"),
    MEMBER(NodeStatus, vmid, "vmid", .always = true),
    MEMBER(NodeStatus, host, "host", .always = true),
    MEMBER_AS(NodeStatus, address, "address", &address_codec, .always = true),
    MEMBER(NodeStatus, address6, "ipv6Address"),
    MEMBER(NodeStatus, devices, "devices"),
    MEMBER(NodeStatus, storages, "storages"),
    MEMBER(NodeStatus, mac, "mac"),
    MEMBER_AS(NodeStatus, state, "state", &node_state_codec, .required = true),
    MEMBER(NodeStatus, os_version, "osVersion", .always = true),
    MEMBER(NodeStatus, kubernetes_version, "kubernetesVersion", .always = true),
    MEMBER(NodeStatus, uuid, "uuid"),
    MEMBER(NodeStatus, cordoned, "cordoned", .always = true),
    MEMBER(NodeStatus, reason, "reason", .always = true),
    MEMBER(NodeStatus, can_roll_back, "canRollBack", .always = true),
    MEMBER_AS(NodeStatus, cores, "cores", &id_codec, .always = true),
    MEMBER(NodeStatus, memory, "memory", .always = true));

static const Codec stray_codec = STRUCT_CODEC(StrayStatus,
    MEMBER(StrayStatus, name, "name", .required = true),
    MEMBER_AS(StrayStatus, vmid, "vmid", &id_codec, .always = true),
    MEMBER(StrayStatus, host, "host", .always = true),
    MEMBER_AS(StrayStatus, kind, "kind", &stray_kind_codec, .required = true));

static const Codec addon_codec = STRUCT_CODEC(AddonStatus,
    MEMBER(AddonStatus, name, "name", .required = true),
    MEMBER(AddonStatus, path, "path"),
    MEMBER(AddonStatus, namespace, "namespace", .always = true),
    MEMBER(AddonStatus, version, "version", .always = true),
    MEMBER(AddonStatus, state, "state"),
    MEMBER(AddonStatus, reason, "reason"));

static const Codec pool_codec = STRUCT_CODEC(PoolStatus,
    MEMBER(PoolStatus, name, "name", .required = true),
    MEMBER(PoolStatus, role, "role", .always = true),
    MEMBER(PoolStatus, min, "autoscale.min"),
    MEMBER(PoolStatus, max, "autoscale.max"),
    MEMBER(PoolStatus, count, "count", .always = true));

static const Codec host_loss_codec = STRUCT_CODEC(HostLoss,
    MEMBER(HostLoss, host, "host", .required = true),
    MEMBER(HostLoss, survives, "survives", .always = true),
    MEMBER(HostLoss, reasons, "reasons", .always = true));

const Codec cluster_status_view_codec = STRUCT_CODEC(ClusterStatus,
    MEMBER_AS(ClusterStatus, health, "health", &health_codec, .required = true),
    MEMBER(ClusterStatus, summary, "summary", .required = true),
    MEMBER(ClusterStatus, outage, "outage", .always = true),
    MEMBER_AS(ClusterStatus, checked, "checked", &time_codec, .always = true),
    MEMBER_AS(ClusterStatus, nodes, "nodes", LIST_OF(&node_codec), .always = true),
    MEMBER_AS(ClusterStatus, strays, "strays", LIST_OF(&stray_codec), .always = true),
    MEMBER_AS(ClusterStatus, host_losses, "hostLoss", LIST_OF(&host_loss_codec), .always = true),
    MEMBER(ClusterStatus, outputs, "outputs", .always = true),
    MEMBER(ClusterStatus, secret_outputs, "secretOutputs", .always = true),
    MEMBER_AS(ClusterStatus, addons, "addons", LIST_OF(&addon_codec), .always = true),
    MEMBER_AS(ClusterStatus, drift, "drift", &changes_codec, .always = true),
    MEMBER_AS(ClusterStatus, problems, "problems", &problem_list_codec, .always = true),
    MEMBER_AS(ClusterStatus, runbooks, "runbooks", LIST_OF(&runbook_codec)),
    MEMBER_AS(ClusterStatus, pools, "pools", LIST_OF(&pool_codec)),
    MEMBER(ClusterStatus, network, "network"),
    MEMBER(ClusterStatus, flavor, "flavor"),
    MEMBER(ClusterStatus, client_config, "clientConfig", .always = true),
    MEMBER(ClusterStatus, abilities, "abilities"),
    MEMBER(ClusterStatus, os_version, "osVersion", .always = true),
    MEMBER(ClusterStatus, kubernetes_version, "kubernetesVersion", .always = true),
    MEMBER(ClusterStatus, defined_os_version, "defined.osVersion"),
    MEMBER(ClusterStatus, defined_kubernetes_version, "defined.kubernetesVersion"),
    MEMBER_AS(ClusterStatus, next_expiry, "nextExpiry", &time_codec),
    MEMBER_AS(ClusterStatus, last_snapshot, "lastSnapshot", &time_codec, .always = true));

const Codec cluster_status_codec = STRUCT_CODEC(ClusterStatus,
    MEMBER_AS(ClusterStatus, conditions, "alerts", MAP_OF(&condition_codec)),
    {"", .codec = &cluster_status_view_codec});

const Codec cluster_summary_codec = STRUCT_CODEC(ClusterSummary,
    MEMBER(ClusterSummary, name, "name", .required = true),
    MEMBER(ClusterSummary, site, "site", .required = true),
    MEMBER_AS(ClusterSummary, created, "created", &time_codec, .required = true),
    MEMBER(ClusterSummary, revision, "revision", .always = true),
    MEMBER_AS(ClusterSummary, status, "status", POINTER_TO(&cluster_status_codec)));

const Codec revision_codec = STRUCT_CODEC(Revision,
    MEMBER(Revision, number, "number", .required = true),
    MEMBER(Revision, author, "author", .required = true),
    MEMBER(Revision, approved_by, "approvedBy", .always = true),
    MEMBER_AS(Revision, created, "created", &time_codec, .required = true),
    MEMBER_AS(Revision, rationale, "", &rationale_codec),
    MEMBER(Revision, definition, "definition", .required = true));

const Codec expiry_codec = STRUCT_CODEC(Expiry,
    MEMBER(Expiry, name, "name"),
    MEMBER_AS(Expiry, expires, "expires", &time_codec),
    MEMBER_AS(Expiry, state, "state", &expiry_state_codec),
    MEMBER(Expiry, renewal, "renewal"));
/* clang-format on */
