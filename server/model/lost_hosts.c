#include "slipway/model.h"

/* clang-format off */
static const Codec abandoned_codec = STRUCT_CODEC(AbandonedVm,
    MEMBER(AbandonedVm, uuid, "uuid", .required = true),
    MEMBER(AbandonedVm, cluster, "cluster", .required = true),
    MEMBER_AS(AbandonedVm, record, "record", &node_record_codec),
    MEMBER(AbandonedVm, returned, "returned"),
    MEMBER(AbandonedVm, stopping, "stopping"));

const Codec lost_hosts_codec = STRUCT_CODEC(LostHosts,
    MEMBER(LostHosts, hosts, "hosts"),
    MEMBER_AS(LostHosts, vms, "vms", LIST_OF(&abandoned_codec)));
/* clang-format on */
