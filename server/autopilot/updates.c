/* Installs patch releases and package updates in the weekly window. */
#include "internal.h"

#define WEEK (7 * DAY)

/* Of the window that is open, or else of the last. The first Monday was the fifth day of 1970. */
static int64_t last_opening(const UpdateWindow *window, int64_t now)
{
    return now - (now - 4 * DAY - window->start) % WEEK;
}

static bool is_open(const UpdateWindow *window, int64_t now)
{
    return now < last_opening(window, now) + window->length;
}

static int64_t first_open_moment(const UpdateWindow *window, int64_t from)
{
    return is_open(window, from) ? from : last_opening(window, from) + WEEK;
}

bool autopilot_asks_for_patches(const Spec *spec, const Logbook *logbook, int64_t now)
{
    return spec->updates.length && spec->kubernetes &&
           (now - logbook->releases_asked >= HOUR || now < logbook->releases_asked);
}

/* A release's age counts from when Slipway first saw it, since the lists have no dates. */
static void add_releases(Pilot *pilot, const char *part, Strings versions)
{
    each(version, versions) {
        const char *key = str_format(pilot->arena, "%s %s", part, *version);
        if (!by_key(pilot->logbook->releases, key))
            put_keyed(pilot->arena, pilot->logbook->releases, {key, pilot->now, 0});
    }
}

static bool is_of_system(const Spell *release)
{
    return str_starts(release->key, "os ");
}

static const char *version_in(const Spell *release)
{
    return strchr(release->key, ' ') + 1;
}

static bool is_ahead(const Spec *spec, const Spell *release)
{
    return is_later_patch(version_in(release), is_of_system(release) ? spec->os_version : spec->kubernetes_version);
}

void note_releases(Pilot *pilot)
{
    const Patches *patches = pilot->outlook->patches;
    Logbook *logbook = pilot->logbook, before = *logbook;
    if (!patches)
        return;
    /* One that was tried stays, or it would be tried again after a rollback. */
    each(release, before.releases)
        if (!is_ahead(pilot->spec, release) && (!release->tries || release->since < pilot->now - 366 * DAY))
            drop_keyed(pilot->arena, logbook->releases, release->key);
    add_releases(pilot, "os", patches->os);
    add_releases(pilot, "kubernetes", patches->kubernetes);
    logbook->releases_asked = pilot->now;
    logbook->releases_unknown = patches->unknown;
}

static const char *title_of(const Pilot *pilot, const Spell *release)
{
    return str_format(pilot->arena, "%s %s",
                      is_of_system(release) ? flavor_find(pilot->spec->flavor)->title : "Kubernetes",
                      version_in(release));
}

static int64_t due_for(const Pilot *pilot, const Spell *release)
{
    int64_t aged = release->since + pilot->spec->updates.min_age;
    return first_open_moment(&pilot->spec->updates, aged > pilot->now ? aged : pilot->now);
}

/* The one that is due first, and of those the newest. None is tried that is older than one which was. */
static const Spell *next_release(const Pilot *pilot, bool system)
{
    const Spell *best = NULL;
    const char *tried = NULL;
    each(release, pilot->logbook->releases)
        if (is_of_system(release) == system && release->tries && version_compare(version_in(release), tried) > 0)
            tried = version_in(release);
    each(release, pilot->logbook->releases) {
        if (is_of_system(release) != system || release->tries || !is_ahead(pilot->spec, release) ||
            is_later_patch(tried, version_in(release)))
            continue;
        if (!best || due_for(pilot, release) < due_for(pilot, best) ||
            (due_for(pilot, release) == due_for(pilot, best) && is_later_patch(version_in(release), version_in(best))))
            best = release;
    }
    return best;
}

/* Every node is drained in turn, so whatever would hold one up holds all. */
static const char *objection_to_updates(const Pilot *pilot)
{
    Arena *a = pilot->arena;
    const Crew *unfit = first_unfit(pilot);
    if (unfit)
        return str_format(a, "%s is not in service", unfit->name);
    each(crew, pilot->nodes)
        if (crew->facts->kube && crew->facts->kube->unschedulable)
            return str_format(a, "%s is cordoned", crew->name);
    if (pilot->spec->kubernetes && !pilot->world->tenants_seen)
        return "the pods cannot be seen";
    each(tenant, pilot->world->tenants) {
        const char *budget = tenant->host && tenant->movable ? budget_against(a, pilot->world, tenant) : NULL;
        if (pilot->nodes.count > 1 && budget)
            return str_format(a, "the disruption budget %s lets no pod go", budget);
        if (pilot->nodes.count > 1 && tenant->host && tenant->bare)
            return str_format(a, "a drain would end the pod %s, which no controller makes anew", tenant->name);
    }
    return NULL;
}

/* NULL, with a note, while it has to wait. */
static Intent *propose_update(Pilot *pilot, DeedKind kind, const char *subject, const char *title, int64_t due)
{
    Arena *a = pilot->arena;
    const char *key = str_format(a, "update %s", subject), *objection = NULL;
    if (!may_try(pilot, "updates"))
        return NULL;
    if (!is_due(pilot, due)) {
        note_waiting(pilot, CONTROLLER_UPDATE, key, due, "It installs %s in a coming window.", title);
    } else if ((objection = objection_to_updates(pilot))) {
        note_held(pilot, CONTROLLER_UPDATE, key, "It does not install %s, since %s.", title, objection);
    } else if (may_try(pilot, key)) {
        Intent *intent = propose(pilot, kind, subject, key, str_format(a, "Install %s.", title));
        intent->request.steering.soak = &pilot->spec->updates.soak;
        return intent;
    }
    return NULL;
}

static void consider_patch(Pilot *pilot, bool system)
{
    const Spell *release = next_release(pilot, system);
    Intent *intent =
        release ? propose_update(pilot, DEED_PATCH, release->key, title_of(pilot, release), due_for(pilot, release))
                : NULL;
    if (intent)
        *(system ? &intent->request.steering.os_version : &intent->request.steering.kubernetes_version) =
            version_in(release);
}

static void consider_packages(Pilot *pilot)
{
    const UpdateWindow *window = &pilot->spec->updates;
    int64_t opening = last_opening(window, pilot->now), due = first_open_moment(window, pilot->now);
    each(deed, pilot->logbook->deeds)
        if (deed->kind == DEED_PACKAGES && deed->at >= opening)
            due = opening + WEEK;
    Intent *intent = propose_update(pilot, DEED_PACKAGES, "packages", "package updates", due);
    if (intent)
        intent->request.operation = OPERATION_UPDATE;
}

void consider_updates(Pilot *pilot)
{
    const UpdateWindow *window = &pilot->spec->updates;
    if (pilot->logbook->releases_unknown.count)
        note_waiting(pilot, CONTROLLER_UPDATE, "releases", 0,
                     "It cannot learn the releases of %s. The site needs internet access or a mirror.",
                     strings_join(pilot->arena, pilot->logbook->releases_unknown, " and "));
    if (window->os)
        consider_patch(pilot, true);
    if (window->kubernetes)
        consider_patch(pilot, false);
    if (window->packages && flavor_can(flavor_find(pilot->spec->flavor), CAN_UPDATE))
        consider_packages(pilot);
}

JobOrder autopilot_mind_job(const UpdateWindow *window, const JobSummary *job, Logbook *logbook, int64_t now)
{
    Deed *deed = logbook->deeds.count ? &logbook->deeds.items[logbook->deeds.count - 1] : NULL;
    if (!deed || deed->job != job->id || deed_controller(deed->kind) != CONTROLLER_UPDATE)
        return JOB_ORDER_NONE;
    /* One that a person has paused, or resumed after its window, is theirs. */
    if (!is_open(window, now) && job->state == JOB_RUNNING && !deed->paused) {
        deed->paused = now;
        return JOB_ORDER_PAUSE;
    }
    if (!is_open(window, now) || job->state != JOB_PAUSED || !deed->paused)
        return JOB_ORDER_NONE;
    deed->paused = 0;
    return JOB_ORDER_RESUME;
}
