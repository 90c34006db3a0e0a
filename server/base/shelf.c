#include "slipway/base.h"

#include <pthread.h>

/* It lives in its own arena, which the last of its holders frees. The shelf is one of them until it expires. */
typedef struct Item {
    struct Item *next;
    Arena *arena;
    const char *key;
    int64_t expires;
    atomic_int holders;
    pthread_mutex_t making;
    const void *thing;
} Item;

struct Shelf {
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

static void drop_expired(Shelf *shelf, int64_t now)
{
    for (Item **link = &shelf->items, *item; (item = *link);) {
        if (item->expires > now) {
            link = &item->next;
            continue;
        }
        *link = item->next;
        let_go(item);
    }
}

static void clear(void *shelf)
{
    drop_expired(shelf, INT64_MAX);
}

Shelf *shelf_new(Arena *a, int64_t life)
{
    Shelf *shelf = NEW(a, Shelf);
    *shelf = (Shelf){.lock = PTHREAD_MUTEX_INITIALIZER, .life = life};
    arena_defer(a, clear, shelf);
    return shelf;
}

static Item *hold(Shelf *shelf, const char *key)
{
    pthread_mutex_lock(&shelf->lock);
    drop_expired(shelf, time_steady());
    Item *item = shelf->items;
    while (item && !str_eq(item->key, key))
        item = item->next;
    if (!item) {
        Arena *own = arena_new();
        item = NEW(own, Item);
        *item = (Item){shelf->items, own, str_copy(own, key), time_steady() + shelf->life, 1, PTHREAD_MUTEX_INITIALIZER,
                       NULL};
        shelf->items = item;
    }
    item->holders++;
    pthread_mutex_unlock(&shelf->lock);
    return item;
}

const void *shelf_take(Arena *a, Shelf *shelf, const char *key, Maker *make, const void *context, Error *error)
{
    if (!shelf)
        return make(a, context, error);
    Item *item = hold(shelf, key);
    arena_defer(a, let_go, item);
    pthread_mutex_lock(&item->making);
    const void *thing = item->thing = item->thing ? item->thing : make(item->arena, context, error);
    pthread_mutex_unlock(&item->making);
    return thing;
}
