/* Roles, and where a person or a token holds them. */
#pragma once

#include "slipway/base.h"

typedef enum { ROLE_NONE, ROLE_VIEWER, ROLE_PLANNER, ROLE_OPERATOR, ROLE_ADMIN } Role;

const char *role_name(Role role);
Role role_parse(const char *name);

typedef struct {
    const char *cluster;
    Role role;
} ClusterRole;
typedef LIST(ClusterRole) ClusterRoles;

typedef struct {
    Role everywhere;
    ClusterRoles clusters;
} Rights;

/* What a token gives up of its user's rights. NULL gives up nothing. */
typedef struct {
    const Role *role;
    const Strings *clusters;
} TokenLimits;

/* The first reads a user. */
extern const Codec rights_codec, cluster_roles_codec, token_limits_codec;
