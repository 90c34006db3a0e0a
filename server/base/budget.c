#include "slipway/base.h"

enum { CANCEL_CHECK_INTERVAL = 100 };

struct Share {
    Share *next;
    Budget *budget;
    const char *party;
    int64_t amount, used;
    bool granted;
};

static _Thread_local const Party *working_for;

void work_for(const Party *party)
{
    working_for = party;
}

const Party *current_party(void)
{
    return working_for;
}

bool party_is_cancelled(void)
{
    return working_for && working_for->cancelled;
}

/* With NULL, by all parties. */
static int64_t held_by(const Budget *budget, const char *party)
{
    int64_t held = 0;
    for (const Share *share = budget->shares; share; share = share->next)
        held += share->granted && (!party || str_eq(share->party, party)) ? share->amount : 0;
    return held;
}

static Share *next_in_turn(const Budget *budget)
{
    int64_t left = budget->size - held_by(budget, NULL), least = INT64_MAX;
    Share *next = NULL;
    for (Share *share = budget->shares; share; share = share->next) {
        if (share->granted || share->amount > left)
            continue;
        int64_t held = held_by(budget, share->party);
        if (held < least && (!held || held + share->amount <= left - share->amount)) {
            next = share;
            least = held;
        }
    }
    return next;
}

static void hand_out(Budget *budget)
{
    for (Share *share; (share = next_in_turn(budget));) {
        share->granted = true;
        pthread_cond_broadcast(&budget->changed);
    }
}

static void withdraw(Share *share)
{
    Share **link = &share->budget->shares;
    while (*link != share)
        link = &(*link)->next;
    *link = share->next;
}

static void give_back(void *object)
{
    Budget *budget = ((Share *)object)->budget;
    pthread_mutex_lock(&budget->lock);
    withdraw(object);
    hand_out(budget);
    pthread_mutex_unlock(&budget->lock);
}

Share *budget_take(Arena *a, Budget *budget, int64_t amount, int64_t patience, const atomic_bool *stop)
{
    Share *share = NEW(a, Share), **last = &budget->shares;
    *share = (Share){.budget = budget, .party = str_copy(a, working_for ? working_for->name : ""), .amount = amount};
    int64_t end = time_steady() + patience;
    pthread_mutex_lock(&budget->lock);
    while (*last)
        last = &(*last)->next;
    *last = share;
    hand_out(budget);
    while (!share->granted && !party_is_cancelled() && !(stop && *stop) && time_steady() < end) {
        if (budget->make_room)
            budget->make_room(budget, !held_by(budget, share->party));
        wait_until(&budget->changed, &budget->lock, time_steady() + CANCEL_CHECK_INTERVAL);
    }
    bool granted = share->granted;
    if (granted)
        arena_defer(a, give_back, share);
    else
        withdraw(share);
    pthread_mutex_unlock(&budget->lock);
    return granted ? share : NULL;
}

bool share_revise(Share *share, int64_t amount, int64_t used)
{
    Budget *budget = share->budget;
    int64_t total = 0, most = 0;
    pthread_mutex_lock(&budget->lock);
    share->amount = amount;
    share->used = used;
    hand_out(budget);
    for (const Share *other = budget->shares; other; other = other->next) {
        total += other->used;
        most = other->used > most ? other->used : most;
    }
    pthread_mutex_unlock(&budget->lock);
    return total <= budget->size || used < most;
}
