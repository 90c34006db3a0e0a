#include "slipway/model.h"

static bool read_size(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    (void)a, (void)codec;
    return (json_is_string(json) && size_parse(json_string_value(json), value) && *(int64_t *)value > 0) ||
           fail(error, ERROR_INVALID, " is not a size above zero, such as 64GiB");
}

static json_t *write_size(Arena *a, const Codec *codec, const void *value, bool always)
{
    (void)codec, (void)always;
    return *(const int64_t *)value ? jpack(a, "s", size_format(a, *(const int64_t *)value)) : NULL;
}

static const Codec bytes_codec = {read_size, write_size, .size = sizeof(int64_t)};

/* clang-format off */
const Codec cluster_limits_codec = STRUCT_CODEC(ClusterLimits,
    MEMBER_AS(ClusterLimits, sites, "sites", POINTER_TO(&strings_codec)),
    MEMBER_AS(ClusterLimits, bridges, "bridges", POINTER_TO(&strings_codec)),
    MEMBER_AS(ClusterLimits, vlans, "vlans", POINTER_TO(LIST_OF(&int_codec))),
    MEMBER_AS(ClusterLimits, storages, "storages", POINTER_TO(&strings_codec)),
    MEMBER_AS(ClusterLimits, devices, "devices", POINTER_TO(&strings_codec)),
    MEMBER(ClusterLimits, quota.cores, "cores"),
    MEMBER_AS(ClusterLimits, quota.memory, "memory", &bytes_codec),
    MEMBER_AS(ClusterLimits, quota.disk, "disk", &bytes_codec));
/* clang-format on */
