#include "internal.h"

static void free_arena(void *arena)
{
    arena_free(arena);
}

App *app_open(Arena *a, const AppOptions *options, Error *error)
{
    App *app = NEW(a, App);
    *app = (App){.arena = a,
                 .options = *options,
                 .tools = {.home = str_format(a, "%s/cache", options->store.folder)},
                 .grammar = cluster_grammar(a),
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .interrupted = PTHREAD_COND_INITIALIZER,
                 .looked = PTHREAD_COND_INITIALIZER,
                 .process_id = random_hex(a, 8),
                 .checks_stored = jpack(a, "{}"),
                 .hashing = PTHREAD_MUTEX_INITIALIZER,
                 .failed_attempts = jpack(a, "{}"),
                 .terminals = jpack(a, "{}")};
    random_bytes(&app->flow_key, sizeof app->flow_key);
    /* What jobs use lives in an arena of its own, made first, so that it is freed after the engine has stopped. */
    app->tools.arena = arena_new();
    arena_defer(a, free_arena, app->tools.arena);
    app->tools.computed = cache_new(app->tools.arena, 2 * MINUTE);
    app->tools.connections = cache_new(app->tools.arena, CONNECTION_LIFE);
    bool has_users;
    if (!(app->store = store_open(a, &options->store, error)) || !directory_make(app->tools.home, error) ||
        !users_exist(app->store, &has_users, error))
        return NULL;
    arena_defer(a, refusals_close, app);
    arena_defer(a, earmarks_close, app);
    arena_defer(a, lookouts_close, app);
    app->lookout_threads = threads_new(a);
    if (!has_users)
        app->setup_code = secret_new(
            a, str_format(a, "%s-%s-%s-%s", random_hex(a, 2), random_hex(a, 2), random_hex(a, 2), random_hex(a, 2)));
    return app;
}

const Secret *app_setup_code(App *app)
{
    AUTO_ERROR error = {0};
    bool has_users;
    return app->setup_code && users_exist(app->store, &has_users, &error) && !has_users ? app->setup_code : NULL;
}

void app_raise(App *app, bool *flag)
{
    pthread_mutex_lock(&app->lock);
    *flag = true;
    pthread_cond_broadcast(&app->interrupted);
    pthread_mutex_unlock(&app->lock);
}

void wake_schedules(App *app)
{
    app_raise(app, &app->schedules_changed);
}

bool app_wait(App *app, int64_t pause, bool *flag)
{
    int64_t end = time_steady() + pause;
    pthread_mutex_lock(&app->lock);
    while (!app->tools.stop && time_steady() < end && !(flag && *flag))
        wait_until(&app->interrupted, &app->lock, end);
    if (flag)
        *flag = false;
    pthread_mutex_unlock(&app->lock);
    return !app->tools.stop;
}

void app_interrupt(App *app)
{
    if (app->engine)
        engine_pause(app->engine);
    pthread_mutex_lock(&app->lock);
    app->tools.stop = true;
    pthread_cond_broadcast(&app->interrupted);
    pthread_mutex_unlock(&app->lock);
}

void app_check_pulse(App *app)
{
    AUTO_ERROR error = {0};
    users_exist(app->store, &(bool){false}, &error);
    engine_await_events(app->engine, UINT64_MAX, 0);
}

void app_rest(App *app)
{
    app_record_repeats(app, false);
    lookouts_sweep(app);
    cache_sweep(app->tools.computed);
    cache_sweep(app->tools.connections);
    base_rest();
}

int64_t app_generation(App *app, bool with_progress)
{
    return store_generation(app->store, with_progress);
}

bool app_is_stopping(const App *app)
{
    return app->tools.stop;
}

bool app_certificate(Arena *a, App *app, Strings required, Strings optional, Identity *identity, Error *error)
{
    const json_t *stored = setting_get(a, app->store, "tls", error);
    if (!stored && error->kind != ERROR_NOT_FOUND)
        return false;
    *identity = (Identity){jstr(stored, "certificate"), secret_new(a, jstr(stored, "key"))};
    CertificateInfo info;
    bool usable = pki_inspect(a, identity->certificate, &info) && info.expires > time_now() + 30 * DAY;
    each(name, required) {
        usable = usable && pki_covers(identity->certificate, *name);
        strings_add_once(a, &optional, *name);
    }
    if (usable)
        return true;
    /* Apple's systems refuse a server certificate that lasts longer. */
    *identity = pki_self_signed(a, optional, 824 * DAY);
    return setting_put(app->store, "tls",
                       jpack(a, "{ss ss}", "certificate", identity->certificate, "key", secret_reveal(identity->key)),
                       error);
}
