/* The clients with which a site and its clusters are reached. */
#include "internal.h"

static bool connect_site(App *app, const char *site_name, ClusterEnv *env, Error *error)
{
    AUTO_ARENA scratch = arena_new();
    Site *site = site_get(scratch, app->store, site_name, error);
    if (!site)
        return false;
    json_t *settings = site_to_json(scratch, site);
    jset(settings, "addonTokens", site->addon_tokens);
    const char *digest =
        text_digest(scratch, str_format(scratch, "%s %s", jdump(scratch, settings), secret_reveal(site->token_secret)));

    /* One client per site, so that its limit on requests holds across jobs. An edit gets a new one, and with it new
     * connections. */
    pthread_mutex_lock(&app->lock);
    SiteConnection found = {0};
    each(connection, app->connections)
        if (str_eq(connection->digest, digest))
            found = *connection;
    if (!found.digest) {
        Arena *a = app->tools.arena;
        Site *kept = site_from_json(a, jclone(a, settings));
        kept->token_secret = secret_new(a, secret_reveal(site->token_secret));
        found = (SiteConnection){str_copy(a, digest), kept, proxmox_new(a, kept, &app->tools.stop)};
        push(a, app->connections, found);
    }
    pthread_mutex_unlock(&app->lock);
    *env = (ClusterEnv){app->store, &app->tools, found.site, .proxmox = found.proxmox,
                        .connections = app->tools.connections};
    return true;
}

bool env_open(App *app, Arena *a, const char *site, ClusterEnv *env, Error *error)
{
    return connect_site(app, site, env, error) && (env->proxmox = proxmox_impatient(a, env->proxmox));
}

bool env_open_for_job(App *app, Arena *a, const char *definition, Tuning tuning, ClusterEnv *env, Error *error)
{
    Problems problems;
    const Spec *spec = cluster_parse_tuned(a, app->grammar, definition, tuning, &problems);
    if (!spec || !spec->name || !flavor_find(spec->flavor))
        return fail(error, ERROR_FAILED, "The stored definition cannot be read by this version of Slipway.");
    if (!connect_site(app, spec->site, env, error))
        return false;
    env->spec = spec;
    return true;
}

static const Ledger *open_as(App *app, Arena *a, const char *cluster, const char *definition, ClusterEnv *env,
                             Error *error)
{
    const Ledger *ledger = definition ? ledger_get(a, app->store, cluster, error) : NULL;
    return ledger && env_open_for_job(app, a, definition, cluster_tuning(a, ledger, (Steering){0}), env, error) ? ledger
                                                                                                                : NULL;
}

const Ledger *env_open_for_cluster(App *app, Arena *a, const char *cluster, ClusterEnv *env, Error *error)
{
    return open_as(app, a, cluster, definition_in_force(a, app->store, cluster, error), env, error);
}

const Ledger *open_cluster_as(Call *call, const char *definition, ClusterEnv *env)
{
    const Ledger *ledger = open_as(call->app, call->arena, call->name, definition, env, &call->error);
    if (ledger)
        env->proxmox = proxmox_impatient(call->arena, env->proxmox);
    return ledger;
}

const Ledger *open_cluster(Call *call, ClusterEnv *env)
{
    return open_cluster_as(call, definition_in_force(call->arena, call->app->store, call->name, &call->error), env);
}
