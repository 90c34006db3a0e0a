/* Secrets that definitions refer to by name. A value goes in, and comes out only into a cluster. */
#include "internal.h"

/* Secret name to the clusters whose definition in force refers to it. */
static json_t *secret_uses(Call *call)
{
    Arena *a = call->arena;
    error_clear(&call->error);
    Strings clusters = cluster_names(a, call->app->store, &call->error);
    json_t *uses = jpack(a, "{}");
    each(cluster, clusters) {
        const char *definition = definition_in_force(a, call->app->store, *cluster, &call->error);
        Problems problems;
        const Spec *spec = definition ? cluster_parse(a, call->app->grammar, definition, &problems) : NULL;
        Strings names = spec ? cluster_secret_names(a, spec) : (Strings){0};
        each(name, names) {
            if (!json_object_get(uses, *name))
                json_object_set(uses, *name, jpack(a, "[]"));
            json_array_append(json_object_get(uses, *name), jpack(a, "s", *cluster));
        }
    }
    const char *for_backups = jstr(setting_or_empty(a, call->app->store, "backup", &call->error), "s3.secretKey");
    if (for_backups && !json_object_get(uses, for_backups))
        json_object_set(uses, for_backups, jpack(a, "[s]", "backups"));
    return call->error.kind == ERROR_INTERNAL ? NULL : uses;
}

json_t *list_secrets(Call *call)
{
    json_t *uses = secret_uses(call),
           *secrets = uses ? stored_secrets_list(call->arena, call->app->store, &call->error) : NULL;
    each_json(secret, secrets)
        jset(secret, "clusters",
             jarray_of(call->arena, jstrings(call->arena, json_object_get(uses, jstr(secret, "name")))));
    return secrets;
}

json_t *put_secret(Call *call)
{
    if (!str_matches(call->name, rule_name.pattern)) {
        call_refuse_field(call, "name", "A secret's name is %s.", rule_name.description);
        return NULL;
    }
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    const json_t *before = stored_secrets_list(call->arena, call->app->store, &call->error);
    bool replaces = jfind(before, "name", call->name);
    if (!before || !call_may_replace(call, "secret", replaces) ||
        !stored_secret_put(call->app->store, call->name, secret_new(call->arena, jstr(call->body, "value")),
                           call->caller.user, &call->error))
        return NULL;
    json_t *stored = jfind(list_secrets(call), "name", call->name),
           *details = jpack(call->arena, "{sb}", "replaced", replaces);
    json_object_update(stored, details);
    return call_commit(call, &transaction, call->name, details, stored);
}

json_t *delete_secret(Call *call)
{
    AUTO_TRANSACTION transaction = transaction_begin(call->app->store);
    const json_t *uses = secret_uses(call);
    Strings clusters = jstrings(call->arena, json_object_get(uses, call->name));
    if (clusters.count) {
        error_set(&call->error, ERROR_CONFLICT, "The secret %s is used by %s.", call->name,
                  strings_join(call->arena, clusters, ", "));
        error_set_hint(&call->error, "Take it out of the definition, and apply that first.");
        return NULL;
    }
    return uses && stored_secret_delete(call->app->store, call->name, &call->error)
               ? call_commit(call, &transaction, call->name, NULL, json_null())
               : NULL;
}
