#include "slipway/model.h"

/* clang-format off */
static const OperationTraits operations[OPERATION_COUNT] = {
    [OPERATION_APPLY]    = {"apply", .applies = true, .registers = true, .builds = true},
    [OPERATION_ADOPT]    = {"adopt", .applies = true, .registers = true, .builds = true},
    [OPERATION_RECREATE] = {"recreate", .applies = true, .builds = true, .dismantles = true, .stops_all = true, .peril = "deletes every node of"},
    [OPERATION_DESTROY]  = {"destroy", .dismantles = true, .stops_all = true, .peril = "deletes every node of"},
    [OPERATION_STOP]     = {"stop", .stops_all = true},
    [OPERATION_START]    = {"start", .stops_all = true},
    [OPERATION_RESTART]  = {"restart", .drains = true, .needs_nodes = true},
    [OPERATION_VERIFY]   = {"verify", .only_looks = true, .summary = "Checks only"},
    [OPERATION_ROLLBACK] = {"rollback", .drains = true, .needs_nodes = true},
    [OPERATION_SNAPSHOT] = {"snapshot", .only_looks = true, .summary = "A snapshot of etcd"},
    [OPERATION_RESTORE]  = {"restore", .builds = true, .stops_all = true, .peril = "replaces all that Kubernetes holds on"},
    [OPERATION_UPDATE]   = {"update", .drains = true},
    [OPERATION_RENEW]    = {.name = "renew"},
    [OPERATION_DRAIN]    = {"drain", .drains = true, .needs_nodes = true},
    [OPERATION_UNCORDON] = {"uncordon", .needs_nodes = true},
    [OPERATION_NODE_START]   = {"node-start", .needs_nodes = true},
    [OPERATION_REBALANCE]    = {"rebalance", .migrates = true},
    [OPERATION_HOST_DRAIN]   = {"host-drain", .drains = true, .migrates = true, .of_site = true},
    [OPERATION_HOST_RESTORE] = {"host-restore", .migrates = true, .of_site = true},
    [OPERATION_ROTATE]       = {"rotate", .drains = true, .peril = "ends every credential that was issued for", .summary = "Replace its keys"},
};
/* clang-format on */

const OperationTraits *traits_of(Operation operation)
{
    return &operations[operation];
}

static const char *operation_name(unsigned operation)
{
    return operation < OPERATION_COUNT ? operations[operation].name : NULL;
}

const Codec operation_codec = ENUM_CODEC(operation_name);
