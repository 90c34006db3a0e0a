/* What is costly to make, shared between threads for a while. */
#pragma once

#include "slipway/base/error.h"

typedef struct Cache Cache;
/* It allocates all that the thing needs in `a`. NULL is a failure, which is not kept. */
typedef const void *CacheFill(Arena *a, const void *context, Error *error);

/* It keeps the newest things, each for `life`. */
Cache *cache_new(Arena *a, int64_t life);
/* Frees what has expired. Using the cache does so too. */
void cache_sweep(Cache *cache);
/* What was made under that key, or else a new one. It lasts as long as `a`. The cache may be NULL. */
const void *cache_get(Arena *a, Cache *cache, const char *key, CacheFill *make, const void *context, Error *error);
