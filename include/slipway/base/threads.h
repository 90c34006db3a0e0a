/* Work on other threads. */
#pragma once

#include "slipway/base/arena.h"

#include <pthread.h>
#include <stdint.h>

/* Calls `work` for each index below `count` on up to `threads` threads, and waits for all. */
void parallel_for(size_t count, size_t threads, void (*work)(void *context, size_t index), void *context);

/* Threads that come and go. Freeing the arena waits for those that still run. */
typedef struct Threads Threads;
Threads *threads_new(Arena *a);
bool threads_start(Threads *threads, void (*work)(void *context), void *context);

/* pthread_cond_wait, but no longer than until that moment of time_steady. */
void wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t end);
