/* Refusals in the audit trail. Its entries stay for good, so repeats are counted and not listed. */
#include "internal.h"

enum { KINDS_PER_CALLER = 100, MAX_KINDS = 5000 };
static const int64_t first_pause = 10 * SECOND, longest_pause = HOUR;

/* One kind of refusal of one caller, until an hour has passed without it. */
struct Tally {
    Tally *next;
    Arena *arena;
    const char *caller, *kind;
    AuditEntry entry;
    int64_t repeats, since; /* that are not yet written, and when the first of those was by the wall clock */
    int64_t last, due, pause;
};

static void add(App *app, const char *caller, const char *kind, AuditEntry entry)
{
    Arena *a = arena_new();
    Tally *tally = NEW(a, Tally);
    entry = (AuditEntry){str_copy(a, entry.actor), str_copy(a, entry.action), str_copy(a, entry.target), "refused",
                         jclone(a, entry.details)};
    *tally = (Tally){app->tallies,         a, str_copy(a, caller), str_copy(a, kind), entry, .pause = first_pause,
                     .last = time_steady()};
    app->tallies = tally;
}

static void count(Tally *tally)
{
    tally->last = time_steady();
    if (tally->repeats++)
        return;
    tally->since = time_now();
    tally->due = tally->last + tally->pause;
}

/* With the lock held. True when the entry is to be written now, because it is the first of its kind. */
static bool note(App *app, Arena *a, const char *caller, AuditEntry *entry)
{
    const char *kind =
        text_digest(a, jdump(a, jpack(a, "[sssO]", entry->actor, entry->action, entry->target, entry->details)));
    size_t own = 0, all = 0;
    Tally *known = NULL, *rest = NULL;
    for (Tally *tally = app->tallies; tally; tally = tally->next, all++) {
        own += str_eq(tally->caller, caller);
        known = str_eq(tally->kind, kind) ? tally : known;
    }
    /* Whoever varies their requests to get round the counting is counted all the same. */
    if (!known && (own >= KINDS_PER_CALLER || all >= MAX_KINDS)) {
        bool anyone = own < KINDS_PER_CALLER && str_eq(entry->actor, "-");
        kind = str_format(a, "the rest of %s", anyone ? "all" : caller);
        *entry = (AuditEntry){entry->actor, "request", "-", "refused",
                              jpack(a, "{ss ss}", "from", anyone ? "-" : jstr(entry->details, "from"), "reason",
                                    "There were too many different refusals to list them all.")};
        for (rest = app->tallies; rest && !str_eq(rest->kind, kind);)
            rest = rest->next;
        known = rest;
    }
    if (known)
        count(known);
    else
        add(app, caller, kind, *entry);
    return !known;
}

static void write_entry(App *app, const AuditEntry *entry)
{
    AUTO_ERROR error = {0};
    if (!audit_add(app->store, entry, &error))
        log_line("a refusal was not audited: %s", error.message);
}

void call_record_refusal(Call *call)
{
    Arena *a = call->arena;
    const char *target =
        str_or(call->target, str_matches(call->name, "^[a-z0-9][a-z0-9._@-]{0,63}$") ? call->name : NULL);
    const char *reason = call->error.message ? str_printable(a, str_format(a, "%.1000s", call->error.message)) : NULL;
    AuditEntry entry = call_entry(call, target, "refused",
                                  jpack(a, "{ss? ss*}", "reason", reason, "route", call->action ? NULL : call->route));
    pthread_mutex_lock(&call->app->lock);
    bool first = note(call->app, a, str_or(call->caller.user, call->peer), &entry);
    pthread_mutex_unlock(&call->app->lock);
    if (first)
        write_entry(call->app, &entry);
}

static AuditEntry take_count(Arena *a, Tally *tally)
{
    json_t *details = jclone(a, tally->entry.details);
    jset_int(details, "repeats", tally->repeats);
    jset_str(details, "since", time_format(a, tally->since));
    tally->repeats = 0;
    tally->pause = 6 * tally->pause < longest_pause ? 6 * tally->pause : longest_pause;
    return (AuditEntry){str_copy(a, tally->entry.actor), str_copy(a, tally->entry.action),
                        str_copy(a, tally->entry.target), "refused", details};
}

void app_record_repeats(App *app, bool all)
{
    AUTO_ARENA a = arena_new();
    LIST(AuditEntry) entries = {0};
    pthread_mutex_lock(&app->lock);
    for (Tally **link = &app->tallies, *tally; (tally = *link);) {
        if (tally->repeats && (all || time_steady() >= tally->due))
            push(a, entries, take_count(a, tally));
        if (tally->repeats || time_steady() - tally->last < longest_pause) {
            link = &tally->next;
            continue;
        }
        *link = tally->next;
        arena_free(tally->arena);
    }
    pthread_mutex_unlock(&app->lock);
    each(entry, entries)
        write_entry(app, entry);
}

void refusals_close(void *object)
{
    App *app = object;
    app_record_repeats(app, true);
    for (Tally *tally; (tally = app->tallies); arena_free(tally->arena))
        app->tallies = tally->next;
}
