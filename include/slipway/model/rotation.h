/* How far the replacement of a cluster's keys has come. */
#pragma once

#include "slipway/base.h"

/* In the order in which they run. A node in one phase works with nodes in the phase before. */
typedef enum {
    ROTATION_NONE,
    ROTATION_TRUST,           /* nodes accept the new keys too */
    ROTATION_RESTART,         /* they restart with the new tokens, and their pods read both authorities */
    ROTATION_SWITCH,          /* the new keys sign, and the old are still accepted */
    ROTATION_DROP_KUBERNETES, /* the old Kubernetes authority is refused */
    ROTATION_DROP_SYSTEM,     /* and so is the old key to the nodes themselves */
    ROTATION_PHASE_COUNT
} RotationPhase;

typedef struct {
    RotationPhase phase;
    Strings staged, done; /* UUIDs, in this phase */
    int64_t began;
    int64_t ended, cutoff; /* when the last one ended; and before when the credentials were issued that it ended */
} Rotation;

extern const Codec rotation_phase_codec, rotation_codec;
