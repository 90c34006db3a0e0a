/* Whom a thread works for, and how those parties share what there is only so much of. */
#pragma once

#include "slipway/base/error.h"

#include <pthread.h>
#include <stdatomic.h>

/* A job, or the person behind a request. */
typedef struct {
    const char *name;
    atomic_bool cancelled;
} Party;

/* This thread now works for that party, or with NULL for Slipway itself. parallel_for passes it on to its helpers. */
void work_for(const Party *party);
const Party *current_party(void);
bool party_is_cancelled(void);

typedef struct Share Share;

/* A party that holds some of it gets more only while as much stays free, and who holds least goes first. So no party
   can take it all. */
typedef struct {
    int64_t size;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Share *shares; /* held or awaited, oldest first */
} Budget;

#define BUDGET_OF(amount)                                                   \
    {                                                                       \
        (amount), PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL \
    }

/* Waits for the current party's turn, and holds the amount until the arena is freed. False when the party is cancelled,
   `stop` is raised or `patience` runs out. */
bool budget_take(Arena *a, Budget *budget, int64_t amount, int64_t patience, const atomic_bool *stop);
