/* Hosts that an admin has given up, and the VMs that were left on them. */
#pragma once

#include "slipway/model/ledger.h"

/* The VM of a node that a job replaced or removed without it. It must not run if its host returns. */
typedef struct {
    const char *uuid, *cluster;
    NodeRecord record;
    bool returned; /* it was seen again, and people were told */
    bool stopping; /* the last look asked Proxmox to stop it */
} AbandonedVm;
typedef LIST(AbandonedVm) AbandonedVms;

typedef struct {
    Strings hosts;    /* until each is seen again */
    AbandonedVms vms; /* until each is seen to be gone. They outlast their clusters. */
} LostHosts;

extern const Codec lost_hosts_codec;
