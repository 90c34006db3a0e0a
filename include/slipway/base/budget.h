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
typedef struct Budget {
    int64_t size;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    Share *shares; /* held or awaited, oldest first */
    /* Optional. A thread that waits calls it now and then, and says whether its party has none of the budget at all. */
    void (*make_room)(const struct Budget *budget, bool has_none);
} Budget;

#define BUDGET_WITH(amount, room_maker)                                                   \
    {                                                                                     \
        (amount), PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, (room_maker) \
    }
#define BUDGET_OF(amount) BUDGET_WITH(amount, NULL)

/* Waits for the current party's turn, and holds the amount until the arena is freed. NULL when the party is cancelled,
   `stop` is raised or `patience` runs out. */
Share *budget_take(Arena *a, Budget *budget, int64_t amount, int64_t patience, const atomic_bool *stop);
/* For what can be measured: the share now counts as `amount`, of which `used` is in use. False when all together use
   more than the budget, and this one uses most. */
bool share_revise(Share *share, int64_t amount, int64_t used);
