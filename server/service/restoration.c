/* A restored appliance knows the world as its backup did. It does nothing until an admin has seen what differs. */
#include "internal.h"

bool app_is_held(App *app)
{
    AUTO_ERROR error = {0};
    Restoration restoration;
    return !restoration_get(app->store, &restoration, &error) || restoration.restored;
}

bool require_not_held(Call *call)
{
    Restoration restoration;
    if (!restoration_get(call->app->store, &restoration, &call->error))
        return false;
    if (!restoration.restored)
        return true;
    call_set_code(call, "restored");
    error_set(&call->error, ERROR_CONFLICT, HELD_MESSAGE);
    return fail_hint(&call->error, HELD_HINT);
}

void app_note_addresses(App *app, Strings urls)
{
    AUTO_ERROR error = {0};
    pthread_mutex_lock(&app->lock);
    app->own_urls = urls;
    pthread_mutex_unlock(&app->lock);
    /* Until then, the stored ones are where its twin may be. */
    if (!app_is_held(app) && !appliance_set_addresses(app->store, urls, &error))
        log_line("the server's address was not stored: %s", error.message);
}

json_t *show_instance(Call *call)
{
    return jpack(call->arena, "{ss ss}", "appliance", appliance_id(call->arena, call->app->store), "process",
                 call->app->process_id);
}

/* Nothing secret is sent, so any certificate will do. */
static bool is_twin(App *app, const char *url)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR silence = {0};
    HttpResponse response;
    CertificateInfo certificate;
    HttpRequest request = {.url = str_format(a, "%s/api/v1/instance", url),
                           .timeout = 5 * SECOND,
                           .max_size = KIB,
                           .handshake_only = true};
    if (!http_send(a, http_pool_new(a, 1, &app->tools.stop), &request, &response, &silence) ||
        !pki_inspect(a, response.certificate, &certificate))
        return false;
    request.handshake_only = false;
    request.fingerprint = certificate.fingerprint;
    const json_t *other = http_send(a, http_pool_new(a, 1, &app->tools.stop), &request, &response, &silence)
                              ? jparse(a, response.body.data)
                              : NULL;
    return str_eq(jstr(other, "appliance"), appliance_id(a, app->store)) &&
           !str_eq(jstr(other, "process"), app->process_id);
}

const char *find_twin(App *app, Arena *a, Strings *asked)
{
    AUTO_ERROR error = {0};
    appliance_addresses(a, app->store, asked, &error);
    const char *public_url = jstr(setting_or_empty(a, app->store, "general", &error), "publicUrl");
    if (public_url && asked->count)
        strings_add_once(a, asked, public_url);
    each(url, *asked)
        if (is_twin(app, *url))
            return *url;
    return NULL;
}

/* Shows that this admin was given the review of this restore. */
static const char *proof_of_review(const Call *call, const Restoration *restoration)
{
    const char *review = str_format(call->arena, "%s %lld", call->caller.user, (long long)restoration->restored);
    return str_slice(call->arena, store_keyed_hash(call->arena, call->app->store, "restoration", review), 24);
}

static bool add_clusters(Call *call, json_t *review)
{
    Arena *a = call->arena;
    ClusterViews views;
    json_t *clusters = jpack(a, "[]");
    check_clusters(call->app);
    if (!visible_clusters(call, NULL, &views))
        return false;
    each(view, views) {
        json_t *status = encode(a, &cluster_status_view_codec, &view->status),
               *shown = jpack(a, "{ss}", "name", view->cluster.name);
        Strings keys = str_split(a, "health summary checked drift problems", " ");
        each(key, keys)
            json_object_set(shown, *key, json_object_get(status, *key));
        json_array_append(clusters, shown);
    }
    jset(review, "clusters", clusters);
    return true;
}

static bool add_sites(Call *call, json_t *review)
{
    Problems problems = {.arena = call->arena};
    json_t *sites = sites_list(call->arena, call->app->store, &call->error);
    each_json(site, sites) {
        ClusterEnv env;
        if (!env_open(call->app, call->arena, jstr(site, "name"), &env, &call->error))
            return false;
        SiteFacts facts = site_observe(call->arena, env.proxmox, env.site);
        if (facts.trouble)
            problem_warning(&problems, "", str_or(facts.hint, "Check the site."), "The site %s cannot be seen: %s",
                            env.site->name, facts.trouble);
        report_unknown_clusters(call->arena, &env, &facts, &problems);
    }
    jset(review, "problems", problems_to_json(call->arena, &problems));
    return sites;
}

json_t *review_restoration(Call *call)
{
    Arena *a = call->arena;
    Restoration restoration;
    Strings asked;
    if (!restoration_get(call->app->store, &restoration, &call->error))
        return NULL;
    if (!restoration.restored)
        return jpack(a, "{sb}", "held", false);
    const char *twin = find_twin(call->app, a, &asked);
    json_t *review = jpack(a, "{sb ss ss s{ss? sO} ss}", "held", true, "restored", time_format(a, restoration.restored),
                           "made", time_format(a, restoration.made), "twin", "url", twin, "asked", jarray_of(a, asked),
                           "seen", proof_of_review(call, &restoration));
    return add_clusters(call, review) && add_sites(call, review) ? review : NULL;
}

json_t *accept_restoration(Call *call)
{
    App *app = call->app;
    Restoration restoration;
    pthread_mutex_lock(&app->lock);
    Strings urls = app->own_urls;
    pthread_mutex_unlock(&app->lock);
    AUTO_TRANSACTION transaction = transaction_begin(app->store);
    if (!restoration_get(app->store, &restoration, &call->error))
        return NULL;
    if (!restoration.restored || !secrets_equal(jstr(call->body, "seen"), proof_of_review(call, &restoration))) {
        error_set(&call->error, ERROR_CONFLICT,
                  restoration.restored ? "Read the review first, and send its `seen`."
                                       : "No restore waits to be accepted.");
        return NULL;
    }
    wake_schedules(app);
    return restoration_end(app->store, &call->error) && appliance_set_addresses(app->store, urls, &call->error)
               ? call_commit(call, &transaction, NULL,
                             jpack(call->arena, "{ss}", "backupMade", time_format(call->arena, restoration.made)),
                             json_null())
               : NULL;
}
