#include "slipway/model.h"

static const char *phase_name(unsigned phase)
{
    static const char *const names[ROTATION_PHASE_COUNT] = {"",       "trust",          "restart",
                                                            "switch", "dropKubernetes", "dropSystem"};
    return phase < ROTATION_PHASE_COUNT ? names[phase] : NULL;
}

const Codec rotation_phase_codec = ENUM_CODEC(phase_name);

/* clang-format off */
const Codec rotation_codec = STRUCT_CODEC(Rotation,
    MEMBER_AS(Rotation, phase, "phase", &rotation_phase_codec),
    MEMBER(Rotation, staged, "staged"),
    MEMBER(Rotation, done, "done"),
    MEMBER(Rotation, began, "began"),
    MEMBER(Rotation, cutoff, "cutoff"),
    MEMBER(Rotation, ended, "ended"));
/* clang-format on */
