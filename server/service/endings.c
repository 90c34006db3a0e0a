/* A cluster is gone. The next one of its name gets neither its roles nor its history. */
#include "internal.h"

static bool drop_roles(Arena *a, Store *store, const char *cluster, json_t *dropped, Error *error)
{
    json_t *users = users_list(a, store, error);
    each_json(user, users) {
        json_t *role = json_object_get(jget(user, "clusters"), cluster);
        if (!role)
            continue;
        json_object_set(dropped, jstr(user, "name"), role);
        json_object_del(jget(user, "clusters"), cluster);
        if (!user_put(store, user, error))
            return false;
    }
    return users;
}

/* Each would give its role again at the next sign-in. */
static bool drop_group_rules(Arena *a, Store *store, const char *cluster, json_t *dropped, Error *error)
{
    json_t *settings = setting_or_empty(a, store, "oidc", error), *kept = jpack(a, "[]");
    each_json(rule, jget(settings, "groups"))
        json_array_append(str_eq(jstr(rule, "cluster"), cluster) ? dropped : kept, rule);
    if (!json_array_size(dropped))
        return settings;
    jset(settings, "groups", kept);
    return setting_put(store, "oidc", settings, error);
}

bool end_cluster(App *app, const char *name, const char *actor, Error *error)
{
    AUTO_ARENA a = arena_new();
    AUTO_TRANSACTION transaction = transaction_begin(app->store);
    json_t *roles = jpack(a, "{}"), *rules = jpack(a, "[]");
    if (!drop_roles(a, app->store, name, roles, error) || !drop_group_rules(a, app->store, name, rules, error))
        return false;
    AuditEntry entry = {actor, "cluster.roles", name, "ok",
                        jpack(a, "{ss sO sO}", "from", "-", "endedRoles", roles, "endedGroupRules", rules)};
    return ((!json_object_size(roles) && !json_array_size(rules)) || audit_add(app->store, &entry, error)) &&
           cluster_end_history(app->store, name, error) && transaction_commit(&transaction, error);
}

bool end_cluster_of_job(App *app, int64_t id, Error *error)
{
    AUTO_ARENA a = arena_new();
    const JobSummary *job = job_get(a, app->store, id, error);
    return job && (traits_of(job->operation)->of_site || cluster_exists(app->store, job->cluster) ||
                   end_cluster(app, job->cluster, job->actor, error));
}
