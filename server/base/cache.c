#include "slipway/base.h"

#include <pthread.h>

enum { MAX_ITEMS = 64 };

/* It lives in its own arena, which the last of its holders frees. The cache is one of them until it expires. */
typedef struct Item {
    struct Item *next;
    Arena *arena;
    const char *key;
    int64_t expires;
    atomic_int holders;
    pthread_mutex_t making;
    const void *thing;
} Item;

struct Cache {
    pthread_mutex_t lock;
    int64_t life;
    Item *items;
};

static void let_go(void *object)
{
    Item *item = object;
    if (atomic_fetch_sub(&item->holders, 1) == 1)
        arena_free(item->arena);
}

static void drop_expired(Cache *cache, int64_t now)
{
    size_t kept = 0;
    for (Item **link = &cache->items, *item; (item = *link);) {
        if (item->expires > now && kept++ < MAX_ITEMS) {
            link = &item->next;
            continue;
        }
        *link = item->next;
        let_go(item);
    }
}

static void clear(void *cache)
{
    drop_expired(cache, INT64_MAX);
}

Cache *cache_new(Arena *a, int64_t life)
{
    Cache *cache = NEW(a, Cache);
    *cache = (Cache){.lock = PTHREAD_MUTEX_INITIALIZER, .life = life};
    arena_defer(a, clear, cache);
    return cache;
}

void cache_sweep(Cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    drop_expired(cache, time_steady());
    pthread_mutex_unlock(&cache->lock);
}

static Item *hold(Cache *cache, const char *key)
{
    pthread_mutex_lock(&cache->lock);
    drop_expired(cache, time_steady());
    Item *item = cache->items;
    while (item && !str_eq(item->key, key))
        item = item->next;
    if (!item) {
        Arena *own = arena_new();
        item = NEW(own, Item);
        *item = (Item){cache->items, own, str_copy(own, key), time_steady() + cache->life, 1, PTHREAD_MUTEX_INITIALIZER,
                       NULL};
        cache->items = item;
    }
    item->holders++;
    pthread_mutex_unlock(&cache->lock);
    return item;
}

const void *cache_get(Arena *a, Cache *cache, const char *key, CacheFill *make, const void *context, Error *error)
{
    if (!cache)
        return make(a, context, error);
    Item *item = hold(cache, key);
    arena_defer(a, let_go, item);
    pthread_mutex_lock(&item->making);
    const void *thing = item->thing = item->thing ? item->thing : make(item->arena, context, error);
    pthread_mutex_unlock(&item->making);
    return thing;
}
