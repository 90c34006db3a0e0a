/* What every open tab polls is made once for each state of the store. */
#include "internal.h"

#include <zlib.h>

enum { MAX_ANSWERS = 32, WORTH_PACKING = 4096 };

bool is_cached(const Call *call, const Route *route)
{
    /* A search may take long, and must not hold up the others. */
    return route->cached && !jget(call->query, "search") &&
           (!str_has(route->query, "cached") || str_eq(jstr(call->query, "cached"), "true"));
}

static Bytes pack(Arena *a, Bytes plain)
{
    z_stream stream = {.next_in = (Bytef *)plain.data, .avail_in = (uInt)plain.size};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        abort();
    stream.avail_out = (uInt)deflateBound(&stream, plain.size);
    char *packed = arena_alloc(a, stream.avail_out);
    stream.next_out = (Bytef *)packed;
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
        abort();
    deflateEnd(&stream);
    return (Bytes){packed, stream.total_out};
}

/* One that is at least as new as that generation, or NULL. */
static const json_t *recall(Arena *a, AnswerCache *cache, const char *key, int64_t generation)
{
    pthread_mutex_lock(&cache->lock);
    const json_t *kept = json_object_get(cache->answers, key);
    bool current = kept && json_integer_value(json_array_get(kept, 0)) >= generation;
    const json_t *body = current ? jown(a, json_incref(json_array_get(kept, 1))) : NULL;
    pthread_mutex_unlock(&cache->lock);
    return body;
}

static int64_t generation_for(Call *call, const Route *route)
{
    return app_generation(call->app, route->reach == REACH_JOB);
}

static const json_t *make(AnswerCache *cache, const char *key, Call *call, const Route *route, bool may_pack)
{
    Arena *a = call->arena;
    /* Read first, so that an answer is never older than the generation that it is kept under. */
    int64_t generation = generation_for(call, route);
    const json_t *made = route->handler(call);
    if (!made)
        return NULL;
    Bytes plain = bytes_of(jdump(a, made));
    /* No secret is among these, so their packed length gives nothing away. */
    Bytes bytes = may_pack && plain.size >= WORTH_PACKING ? pack(a, plain) : plain;
    json_t *body = jown(a, json_stringn_nocheck(bytes.data, bytes.size));
    pthread_mutex_lock(&cache->lock);
    if (json_object_size(cache->answers) >= MAX_ANSWERS)
        json_object_clear(cache->answers);
    json_object_set_new(cache->answers, key, json_pack("[I O]", (json_int_t)generation, body));
    pthread_mutex_unlock(&cache->lock);
    return body;
}

bool cached_answer(AnswerCache *cache, Call *call, const Route *route, bool may_pack, CachedAnswer *cached)
{
    Arena *a = call->arena;
    /* A running job's time left changes with the clock alone. */
    json_int_t second = route->reach == REACH_JOB ? time_steady() / SECOND : 0;
    const char *key = jdump(a, jpack(a, "[s s? I I O i O b]", route->id, call->name, (json_int_t)call->id, second,
                                     call->query, (int)call->rights.everywhere,
                                     encode(a, &cluster_roles_codec, &call->rights.clusters), may_pack));
    int64_t generation = generation_for(call, route);
    const json_t *body = recall(a, cache, key, generation);
    if (!body) {
        queue_enter(&cache->making);
        body = recall(a, cache, key, generation);
        body = body ? body : make(cache, key, call, route, may_pack);
        queue_leave(&cache->making);
    }
    cached->body = (Bytes){json_string_value(body), json_string_length(body)};
    cached->packed = str_starts(cached->body.data, "\x1f\x8b");
    return body;
}
