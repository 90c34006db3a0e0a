/* Signing a terminal in through the browser. The terminal shows a code, and a person who is signed in types it. */
#include "internal.h"

enum { CODE_DIGITS = 8, MOST_WAITING = 1000, TOKEN_DAYS = 30 };
/* A terminal that still waits has asked within this time. */
static const int64_t patience = MINUTE;

/* With App.lock held. The longest silent are first. */
static void forget_silent(App *app)
{
    for (void *first; (first = json_object_iter(app->terminals)) &&
                      (time_steady() - jint(json_object_iter_value(first), "at") >= patience ||
                       json_object_size(app->terminals) > MOST_WAITING);)
        json_object_del(app->terminals, json_object_iter_key(first));
}

json_t *await_terminal_token(Call *call)
{
    Arena *a = call->arena;
    App *app = call->app;
    const char *proof = store_keyed_hash(a, app->store, "terminal", jstr(call->body, "verifier")),
               *code = str_slice(a, proof, CODE_DIGITS);
    json_t *answer = jpack(a, "{ss}", "code", str_format(a, "%.4s-%s", code, code + 4));
    pthread_mutex_lock(&app->lock);
    forget_silent(app);
    const json_t *known = json_object_get(app->terminals, code);
    if (!known || secrets_equal(jstr(known, "proof"), proof)) {
        jset_str(answer, "token", jstr(known, "token"));
        json_object_del(app->terminals, code);
        if (!jget(answer, "token"))
            json_object_set_new(app->terminals, code,
                                json_pack("{sI ss ss}", "at", (json_int_t)time_steady(), "proof", proof, "name",
                                          str_format(a, "%s (%s)", jstr(call->body, "name"), call->peer)));
    }
    pthread_mutex_unlock(&app->lock);
    return answer;
}

json_t *admit_terminal(Call *call)
{
    Arena *a = call->arena;
    App *app = call->app;
    const char *code = str_lower(a, strings_join(a, str_split(a, jstr(call->body, "code"), " -"), ""));
    if (!call->session) {
        error_set(&call->error, ERROR_FORBIDDEN, "A terminal is signed in from a browser, not with a token.");
        return NULL;
    }
    pthread_mutex_lock(&app->lock);
    forget_silent(app);
    const json_t *waiting = jclone(a, json_object_get(app->terminals, code));
    pthread_mutex_unlock(&app->lock);
    if (!waiting || jget(waiting, "token")) {
        call_refuse_field(call, "code", "No terminal is waiting with this code.");
        return NULL;
    }
    call->body = jpack(a, "{ss si}", "name", jstr(waiting, "name"), "expiresInDays", TOKEN_DAYS);
    json_t *made = create_token(call);
    pthread_mutex_lock(&app->lock);
    json_t *entry = json_object_get(app->terminals, code);
    if (made && str_eq(jstr(entry, "proof"), jstr(waiting, "proof")))
        json_object_set_new(entry, "token", json_string(jstr(made, "token")));
    pthread_mutex_unlock(&app->lock);
    return made ? jpack(a, "{ss}", "name", jstr(waiting, "name")) : NULL;
}
