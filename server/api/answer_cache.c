/* What every open tab polls is made once for each state of the store. */
#include "internal.h"

#include <zlib.h>

enum { MAX_ANSWERS = 32, WORTH_PACKING = 4096 };

bool is_cached(const Call *call, const Route *route)
{
    /* A search may take long, and must not hold up the queue. */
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

bool cached_answer(Api *api, Call *call, const Route *route, bool may_pack, CachedAnswer *cached)
{
    Arena *a = call->arena;
    /* A running job's time left changes with the clock alone. */
    json_int_t second = route->reach == REACH_JOB ? time_steady() / SECOND : 0;
    const char *key = jdump(a, jpack(a, "[s s? I I O i O b]", route->id, call->name, (json_int_t)call->id, second,
                                     call->query, (int)call->rights.everywhere,
                                     encode(a, &cluster_roles_codec, &call->rights.clusters), may_pack));
    /* Read first, so that an answer is never older than the generation that it is kept under. */
    int64_t generation = app_generation(call->app);
    if (generation != api->generation || json_object_size(api->answers) >= MAX_ANSWERS) {
        json_object_clear(api->answers);
        api->generation = generation;
    }
    if (!json_object_get(api->answers, key)) {
        const json_t *made = route->handler(call);
        if (!made)
            return false;
        Bytes body = bytes_of(jdump(a, made));
        /* No secret is among these, so their packed length gives nothing away. */
        body = may_pack && body.size >= WORTH_PACKING ? pack(a, body) : body;
        json_object_set_new(api->answers, key, json_stringn_nocheck(body.data, body.size));
    }
    const json_t *answer = jown(a, json_incref(json_object_get(api->answers, key)));
    cached->body = (Bytes){json_string_value(answer), json_string_length(answer)};
    cached->packed = str_starts(cached->body.data, "\x1f\x8b");
    return true;
}
