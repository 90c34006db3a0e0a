/* Requests take turns in the order in which they came. The store's own lock lets newcomers overtake without end. */
#include "internal.h"

#include <semaphore.h>

struct Waiter {
    Waiter *next;
    sem_t turn;
};

void queue_enter(Queue *queue)
{
    Waiter self = {0};
    sem_init(&self.turn, 0, 0);
    pthread_mutex_lock(&queue->lock);
    bool waits = queue->busy;
    queue->busy = true;
    if (waits) {
        *(queue->first ? &queue->last->next : &queue->first) = &self;
        queue->last = &self;
    }
    pthread_mutex_unlock(&queue->lock);
    while (waits && sem_wait(&self.turn) != 0)
        continue;
    sem_destroy(&self.turn);
}

void queue_leave(Queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    Waiter *next = queue->first;
    queue->first = next ? next->next : NULL;
    queue->busy = next != NULL;
    pthread_mutex_unlock(&queue->lock);
    if (next)
        sem_post(&next->turn);
}
