/* What jobs, refusals and people's doings leave in the logbook. */
#include "internal.h"

#include <inttypes.h>

enum { DEEDS_KEPT = 100, FAILURES_IN_A_ROW = 3 };
static const int64_t pause_after_refusal = 5 * MINUTE, pause_after_failure = 15 * MINUTE;

const char *pool_key(Arena *a, const char *pool)
{
    return str_format(a, "pool %s", pool);
}

static const char *pool_of(Arena *a, const Deed *deed)
{
    return deed->kind == DEED_GROW ? deed->subject
                                   : str_slice(a, deed->subject, (size_t)(strrchr(deed->subject, '-') - deed->subject));
}

static int failures_in_a_row(const Pilot *pilot, const char *pool)
{
    int failures = 0;
    each(deed, pilot->logbook->deeds)
        if (deed_controller(deed->kind) == CONTROLLER_AUTOSCALE && str_eq(pool_of(pilot->arena, deed), pool))
            failures = deed->state == JOB_FAILED && deed->at >= pilot->logbook->fresh_start - SECOND ? failures + 1 : 0;
    return failures;
}

/* Only a release that has reached a node can be to blame. One that Talos has undone leaves its node cordoned. */
static bool has_reached_a_node(const Pilot *pilot, const Deed *deed)
{
    const char *version = strchr(deed->subject, ' ') + 1;
    each(crew, pilot->nodes) {
        Versions runs = versions_of(pilot->arena, pilot->outlook->inputs, crew->record, crew->facts);
        if (crew->fitness != NODE_WELL || cordoned_by_us(crew->facts->kube) || str_eq(runs.os, version) ||
            str_eq(str_or(runs.control_plane, runs.kubelet), version))
            return true;
    }
    return false;
}

/* A start or a restart that fails leads to the next kind of repair. */
static void learn_from(Pilot *pilot, const Deed *deed)
{
    Arena *a = pilot->arena;
    Controller controller = deed_controller(deed->kind);
    const char *key = controller == CONTROLLER_AUTOSCALE ? pool_key(a, pool_of(a, deed))
                      : controller == CONTROLLER_UPDATE  ? "updates"
                                                         : "repair",
               *what = str_format(a, "Job %" PRId64 " %s: %s", deed->job,
                                  deed->state == JOB_FAILED ? "failed" : "was cancelled", deed->text);
    if (deed->state == JOB_SUCCEEDED || (deed->state == JOB_FAILED && deed->kind < DEED_REPLACE))
        return;
    Spell *release = by_key(pilot->logbook->releases, deed->subject);
    if (release && deed->state == JOB_FAILED && !has_reached_a_node(pilot, deed))
        release->tries = 0;
    if (deed->kind == DEED_GROW)
        pilot->logbook->served.count = 0;
    if (deed->state == JOB_FAILED && controller == CONTROLLER_AUTOSCALE &&
        failures_in_a_row(pilot, pool_of(a, deed)) < FAILURES_IN_A_ROW)
        put_keyed(a, pilot->logbook->setbacks, {key, controller, what, pilot->now + pause_after_failure});
    else
        give_up(pilot, controller, key, what);
}

static void start_afresh(Pilot *pilot)
{
    pilot->logbook->fresh_start = pilot->now;
    pilot->logbook->setbacks.count = pilot->logbook->served.count = 0;
    /* A cordon that its own restart has left must not come to look like another job's. */
    each(spell, pilot->logbook->unwell) {
        const Crew *crew = by_key(pilot->nodes, spell->key);
        bool own_cordon = crew && spell->tries > DEED_RESTART && cordoned_by_us(crew->facts->kube);
        spell->tries = own_cordon ? DEED_RESTART + 1 : 0;
    }
}

void take_account_of_jobs(Pilot *pilot)
{
    Logbook *logbook = pilot->logbook;
    const JobSummary *own = &pilot->outlook->own_job, *latest = &pilot->outlook->latest_job;
    Deed *deed = logbook->deeds.count ? &logbook->deeds.items[logbook->deeds.count - 1] : NULL;
    if (deed && deed->job == own->id && !job_state_is_final(deed->state)) {
        deed->state = own->state;
        learn_from(pilot, deed);
    }
    const OperationTraits *traits = traits_of(latest->operation);
    bool is_news = latest->id != logbook->last_job && !traits->only_looks, is_own = deed && deed->job == latest->id;
    logbook->last_job = latest->id;
    if (pilot->outlook->lever.changed > logbook->fresh_start ||
        (is_news && !is_own && traits->applies && latest->state == JOB_SUCCEEDED))
        start_afresh(pilot);
    /* Any other job may have changed the nodes unseen. Scaling must not put a repair off for ever. */
    if (is_news && !(is_own && deed_controller(deed->kind) == CONTROLLER_AUTOSCALE))
        *logbook = logbook_after_gap(*logbook);
}

Logbook logbook_after_gap(Logbook logbook)
{
    each(spell, logbook.unwell)
        spell->since = 0;
    logbook.idle = (Spells){0};
    logbook.doubtful_since = 0;
    return logbook;
}

static int tries_of(Spells spells, const char *key)
{
    const Spell *spell = by_key(spells, key);
    return spell ? spell->tries : 0;
}

Logbook logbook_after_start(Arena *a, Logbook logbook, const Intent *intent, int64_t job)
{
    Deed deed = intent->deed;
    deed.job = job;
    if (logbook.deeds.count >= DEEDS_KEPT) {
        logbook.deeds.items++;
        logbook.deeds.count--;
    }
    logbook.deeds.capacity = 0;
    push(a, logbook.deeds, deed);
    drop_keyed(a, logbook.setbacks, intent->key);
    drop_keyed(a, logbook.notes, intent->key);
    int tried = tries_of(logbook.unwell, deed.subject);
    if (deed_controller(deed.kind) == CONTROLLER_REPAIR)
        put_keyed(a, logbook.unwell, {deed.subject, 0, tried > (int)deed.kind ? tried : (int)deed.kind + 1});
    if (deed.kind == DEED_PATCH)
        put_keyed(a, logbook.releases, {deed.subject, deed.at, 1});
    each(uid, intent->pods) {
        int growths = tries_of(logbook.served, *uid) + 1;
        put_keyed(a, logbook.served, {*uid, 0, growths});
    }
    return logbook;
}

Logbook logbook_after_refusal(Arena *a, Logbook logbook, const Intent *intent, const char *reason, int64_t now)
{
    Controller controller = deed_controller(intent->deed.kind);
    const char *text =
        str_format(a, "It wants to %c%s %s", *intent->deed.text - 'A' + 'a', intent->deed.text + 1, reason);
    const Note *known = by_key(logbook.notes, intent->key);
    put_keyed(a, logbook.setbacks, {intent->key, controller, text, now + pause_after_refusal});
    put_keyed(
        a, logbook.notes,
        {intent->key, controller, true, text, known && known->held ? known->since : now, now + pause_after_refusal});
    return logbook;
}
