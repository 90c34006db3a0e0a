#include "slipway/base.h"

#include <pthread.h>

typedef struct {
    atomic_size_t next;
    size_t count;
    void (*work)(void *context, size_t index);
    void *context;
} Queue;

static void *drain(void *argument)
{
    Queue *queue = argument;
    for (size_t index; (index = atomic_fetch_add(&queue->next, 1)) < queue->count;)
        queue->work(queue->context, index);
    return NULL;
}

void parallel_for(size_t count, size_t threads, void (*work)(void *context, size_t index), void *context)
{
    AUTO_ARENA a = arena_new();
    Queue queue = {0, count, work, context};
    LIST(pthread_t) helpers = {0};
    for (size_t i = 1; i < threads && i < count; i++) {
        pthread_t helper;
        if (pthread_create(&helper, NULL, drain, &queue) == 0)
            push(a, helpers, helper);
    }
    drain(&queue);
    each(helper, helpers)
        pthread_join(*helper, NULL);
}
