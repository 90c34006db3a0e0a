/* What can be asked of a cluster. */
#pragma once

#include "slipway/base.h"

typedef enum {
    OPERATION_APPLY,
    OPERATION_ADOPT,
    OPERATION_RECREATE,
    OPERATION_DESTROY,
    OPERATION_STOP,
    OPERATION_START,
    OPERATION_RESTART,
    OPERATION_VERIFY,
    OPERATION_ROLLBACK,
    OPERATION_SNAPSHOT,
    OPERATION_RESTORE,
    OPERATION_UPDATE,
    OPERATION_RENEW,
    OPERATION_DRAIN,
    OPERATION_UNCORDON,
    OPERATION_NODE_START,
    OPERATION_REBALANCE,
    OPERATION_HOST_DRAIN,
    OPERATION_HOST_RESTORE,
    OPERATION_ROTATE,
    OPERATION_COUNT
} Operation;

typedef struct {
    const char *name;
    bool applies;        /* it takes a definition, and makes the cluster follow it */
    bool registers;      /* the cluster may be new to Slipway */
    bool builds;         /* it may make VMs */
    bool dismantles;     /* it deletes every VM */
    bool stops_all;      /* the whole cluster is out of service during it */
    bool drains;         /* it may drain a node even though the definition is unchanged */
    bool migrates;       /* it chooses other hosts for VMs that exist */
    bool of_site;        /* it concerns a host, and so every cluster that has nodes there */
    bool needs_nodes;    /* the request must name some */
    bool only_looks;     /* it changes nothing in the cluster, so it needs no second person */
    const char *peril;   /* completes "This … NAME", for one whose consent is the cluster's name, typed out */
    const char *summary; /* for one that lists no changes */
} OperationTraits;

const OperationTraits *traits_of(Operation operation);
extern const Codec operation_codec;
