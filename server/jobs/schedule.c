/* Which step goes next. Lane use is counted from the steps each time, so it is right after a restart too. */
#include "engine.h"

enum { CALLS_PER_JOB = 8 };

static bool holds(const Job *job, const Slot *slot, const Lane *lane)
{
    const Slot *last = lane->until ? &job->slots.items[lane->until - 1] : slot;
    return slot->holding && !step_state_is_final(last->state);
}

static json_t *count_lanes(Arena *a, const Engine *engine)
{
    json_t *use = jpack(a, "{}");
    for (const Job *job = engine->jobs; job; job = job->next)
        each(slot, job->slots)
            each(lane, slot->plan.lanes)
                if (holds(job, slot, lane))
                    json_object_set_new(use, lane->name,
                                        json_integer(json_integer_value(json_object_get(use, lane->name)) + 1));
    return use;
}

static bool lanes_are_free(const Engine *engine, const Slot *slot, const json_t *use)
{
    each(lane, slot->plan.lanes) {
        int limit = json_object_get(engine->narrowed, lane->name) ? 1 : lane->limit;
        if (json_integer_value(json_object_get(use, lane->name)) >= limit)
            return false;
    }
    return true;
}

static bool wants_turn(const Job *job, const Slot *slot)
{
    if (slot->state != STATE_PENDING)
        return slot->state == STATE_RUNNING;
    each(earlier, slot->plan.after)
        if (job->slots.items[*earlier - 1].state != STATE_DONE)
            return false;
    return !job->party.cancelled;
}

bool opens_span(const Slot *slot)
{
    each(lane, slot->plan.lanes)
        if (lane->until)
            return true;
    return false;
}

static bool is_held_back(const Job *job, const Slot *slot)
{
    if (!job->paused || job->party.cancelled)
        return false;
    if (opens_span(slot) || slot->state != STATE_PENDING)
        return opens_span(slot);
    each(other, job->slots)
        each(lane, other->plan.lanes)
            if (lane->until && other->state == STATE_DONE && holds(job, other, lane))
                return false;
    return true;
}

static bool is_due(int64_t due, int64_t now, int64_t *wake)
{
    if (due > now && due < *wake)
        *wake = due;
    return due <= now;
}

/* Whoever has been due longest goes first, so that polling steps cannot starve each other. New steps are due since 0.
 */
static bool goes_before(const Slot *slot, const Slot *other)
{
    return !other || slot->due < other->due || (slot->due == other->due && slot->priority > other->priority);
}

Turn schedule_next(Engine *engine, int64_t *wake)
{
    AUTO_ARENA a = arena_new();
    const json_t *use = count_lanes(a, engine);
    int64_t now = engine_now(engine);
    Turn best = {0};
    *wake = INT64_MAX;
    for (Job *job = engine->jobs; job; job = job->next) {
        bool open = job->closing, has_room = job->calls < CALLS_PER_JOB;
        each(slot, job->slots) {
            if (!slot->busy && !wants_turn(job, slot))
                continue;
            open = true;
            if (!slot->busy && has_room && !is_held_back(job, slot) && is_due(slot->due, now, wake) &&
                goes_before(slot, best.slot) &&
                (slot->holding || job->party.cancelled || lanes_are_free(engine, slot, use)))
                best = (Turn){job, slot};
        }
        if (!open && is_due(job->due, now, wake))
            return (Turn){job, NULL};
    }
    return best;
}
