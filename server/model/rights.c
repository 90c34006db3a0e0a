#include "slipway/model.h"

static const char *name_of(unsigned role)
{
    static const char *const names[] = {[ROLE_NONE] = "none",
                                        [ROLE_VIEWER] = "viewer",
                                        [ROLE_PLANNER] = "planner",
                                        [ROLE_OPERATOR] = "operator",
                                        [ROLE_ADMIN] = "admin"};
    return role < COUNT(names) ? names[role] : NULL;
}

const char *role_name(Role role)
{
    return name_of(role);
}

Role role_parse(const char *name)
{
    for (unsigned role = 0; name_of(role); role++)
        if (str_eq(name, name_of(role)))
            return role;
    return ROLE_NONE;
}

static const Codec role_codec = ENUM_CODEC(name_of);
static const Codec cluster_role_codec = STRUCT_CODEC(ClusterRole, MEMBER_AS(ClusterRole, role, "", &role_codec));
const Codec cluster_roles_codec = MAP_CODEC(&cluster_role_codec);

/* clang-format off */
const Codec rights_codec = STRUCT_CODEC(Rights,
    MEMBER_AS(Rights, everywhere, "role", &role_codec),
    MEMBER_AS(Rights, clusters, "clusters", &cluster_roles_codec));

const Codec token_limits_codec = STRUCT_CODEC(TokenLimits,
    MEMBER_AS(TokenLimits, role, "role", POINTER_TO(&role_codec)),
    MEMBER_AS(TokenLimits, clusters, "clusters", POINTER_TO(&strings_codec)));
/* clang-format on */
