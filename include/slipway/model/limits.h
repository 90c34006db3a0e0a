/* What an admin allows one cluster to use. */
#pragma once

#include "slipway/base.h"

typedef LIST(int) Vlans;

/* What nodes take, or may take. */
typedef struct {
    int64_t cores, memory, disk;
} Footprint;

/* What is NULL or 0 is not limited. */
typedef struct {
    const Strings *sites, *bridges, *storages, *devices;
    const Vlans *vlans; /* 0 stands for no tag */
    Footprint quota;
} ClusterLimits;

extern const Codec cluster_limits_codec;
