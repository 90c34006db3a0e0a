/* Lists that every open tab polls are made once for each state of the store. */
#include "internal.h"

enum { MAX_ANSWERS = 32 };

const char *kept_answer(Api *api, Call *call, const Route *route)
{
    Arena *a = call->arena;
    const char *key = jdump(
        a, jpack(a, "[ss? O i O]", route->id, call->name, call->query, (int)call->caller.role, call->caller.roles));
    /* Read first, so that an answer is never older than the generation that it is kept under. */
    int64_t generation = app_generation(call->app);
    pthread_mutex_lock(&api->lock);
    json_t *answer = api->generation == generation ? jown(a, json_incref(json_object_get(api->answers, key))) : NULL;
    pthread_mutex_unlock(&api->lock);
    const json_t *made = answer ? NULL : route->handler(call);
    if (!made)
        return json_string_value(answer);
    answer = jown(a, json_string_nocheck(jdump(a, made)));
    pthread_mutex_lock(&api->lock);
    if (generation > api->generation || json_object_size(api->answers) >= MAX_ANSWERS)
        json_object_clear(api->answers);
    if (generation >= api->generation) {
        api->generation = generation;
        json_object_set(api->answers, key, answer);
    }
    pthread_mutex_unlock(&api->lock);
    return json_string_value(answer);
}
