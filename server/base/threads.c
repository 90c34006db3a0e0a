#include "slipway/base.h"

typedef struct Thread {
    struct Thread *next;
    pthread_t handle;
    void (*work)(void *context);
    void *context;
    atomic_bool ended;
} Thread;

struct Threads {
    pthread_mutex_t lock;
    Thread *started;
};

static Thread *take_one(Threads *threads, bool even_running)
{
    pthread_mutex_lock(&threads->lock);
    Thread **link = &threads->started;
    while (*link && !even_running && !(*link)->ended)
        link = &(*link)->next;
    Thread *thread = *link;
    if (thread)
        *link = thread->next;
    pthread_mutex_unlock(&threads->lock);
    return thread;
}

static void join(Threads *threads, bool even_running)
{
    for (Thread *thread; (thread = take_one(threads, even_running)); free(thread))
        pthread_join(thread->handle, NULL);
}

static void join_all(void *threads)
{
    join(threads, true);
}

Threads *threads_new(Arena *a)
{
    Threads *threads = NEW(a, Threads);
    *threads = (Threads){.lock = PTHREAD_MUTEX_INITIALIZER};
    arena_defer(a, join_all, threads);
    return threads;
}

static void *run(void *argument)
{
    Thread *thread = argument;
    thread->work(thread->context);
    thread->ended = true;
    return NULL;
}

bool threads_start(Threads *threads, void (*work)(void *context), void *context)
{
    join(threads, false);
    Thread *thread = calloc(1, sizeof(Thread));
    if (!thread)
        abort();
    pthread_mutex_lock(&threads->lock);
    *thread = (Thread){threads->started, .work = work, .context = context};
    bool started = pthread_create(&thread->handle, NULL, run, thread) == 0;
    if (started)
        threads->started = thread;
    else
        free(thread);
    pthread_mutex_unlock(&threads->lock);
    return started;
}

void wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t end)
{
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &(struct timespec){end / SECOND, end % SECOND * 1000000});
}

typedef struct {
    atomic_size_t next;
    size_t count;
    void (*work)(void *context, size_t index);
    void *context;
    const Party *party;
} Queue;

static void drain(void *argument)
{
    Queue *queue = argument;
    work_for(queue->party);
    for (size_t index; (index = atomic_fetch_add(&queue->next, 1)) < queue->count;)
        queue->work(queue->context, index);
}

void parallel_for(size_t count, size_t threads, void (*work)(void *context, size_t index), void *context)
{
    Queue queue = {0, count, work, context, current_party()};
    AUTO_ARENA a = arena_new();
    Threads *helpers = threads_new(a);
    for (size_t i = 1; i < threads && i < count; i++)
        threads_start(helpers, drain, &queue);
    drain(&queue);
}
