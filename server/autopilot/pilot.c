/* One round: what it sees, whether to trust that, and each controller in turn. */
#include "internal.h"

static void add_note(Pilot *pilot, Note note)
{
    const Note *earlier = by_key(pilot->earlier_notes, note.key);
    note.since = earlier && earlier->held == note.held ? earlier->since : pilot->now;
    put_keyed(pilot->arena, pilot->logbook->notes, note);
}

void note_waiting(Pilot *pilot, Controller controller, const char *key, int64_t until, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_note(pilot, (Note){key, controller, false, str_vformat(pilot->arena, format, args), .until = until});
    va_end(args);
}

void note_held(Pilot *pilot, Controller controller, const char *key, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_note(pilot, (Note){key, controller, true, .text = str_vformat(pilot->arena, format, args)});
    va_end(args);
}

bool is_due(Pilot *pilot, int64_t moment)
{
    if (moment > pilot->now && moment < pilot->decision.next)
        pilot->decision.next = moment;
    return moment <= pilot->now;
}

bool may_try(Pilot *pilot, const char *key)
{
    const Setback *setback = by_key(pilot->logbook->setbacks, key);
    if (!setback)
        return true;
    push(pilot->arena, pilot->consulted, key);
    add_note(pilot, (Note){key, setback->controller, true, setback->reason, .until = setback->until});
    return setback->until && is_due(pilot, setback->until);
}

void give_up(Pilot *pilot, Controller controller, const char *key, const char *reason)
{
    Arena *a = pilot->arena;
    put_keyed(a, pilot->logbook->setbacks,
              {key, controller,
               str_format(a, "%s It goes on after your next apply, or when you resume the autopilot.", reason), 0});
    may_try(pilot, key);
}

Intent *propose(Pilot *pilot, DeedKind kind, const char *subject, const char *key, const char *text)
{
    static const Strings no_pods = {0};
    Intent *intent = NEW(pilot->arena, Intent);
    *intent = (Intent){{kind, subject, text, .at = pilot->now},
                       key,
                       .request = {.cluster = pilot->spec->name, .scheduled = true, .named_pods = &no_pods}};
    if (!pilot->decision.intent)
        pilot->decision.intent = intent;
    return intent;
}

const Crew *first_unfit(const Pilot *pilot)
{
    each(crew, pilot->nodes)
        if (crew->fitness != NODE_WELL)
            return crew;
    return NULL;
}

KubeNodes kube_nodes_of(const Pilot *pilot)
{
    KubeNodes nodes = {0};
    each(facts, pilot->world->nodes)
        if (facts->kube)
            push(pilot->arena, nodes, *facts->kube);
    /* Those that someone else has joined take pods too. */
    each(stray, pilot->world->strays)
        if (stray->kube && !by_key(nodes, stray->kube->name))
            push(pilot->arena, nodes, *stray->kube);
    return nodes;
}

static Fitness fitness_of(const Pilot *pilot, const NodeRecord *record, const NodeFacts *facts)
{
    if (!record->joined || record->leaving)
        return NODE_UNBUILT;
    if (is_parked(pilot->world, record))
        return NODE_PARKED;
    bool ready = pilot->spec->kubernetes ? kube_node_is_ready(facts->kube) : facts->answers;
    if (facts->vm.presence != FACT_PRESENT)
        return facts->vm.presence == FACT_ABSENT ? NODE_GONE : NODE_UNSEEN_VM;
    if (!facts->vm.running || facts->vm.paused)
        return NODE_OFF;
    /* A member that Slipway cannot reach may be well. */
    return ready && (!record->controlplane || facts->etcd_healthy || facts->silence) ? NODE_WELL : NODE_SICK;
}

static bool only_member_is_off(const Pilot *pilot)
{
    each(crew, pilot->nodes)
        if (crew->record->controlplane && crew->fitness == NODE_OFF)
            return pilot->spec->controlplanes == 1;
    return false;
}

/* The one host that is down, if that explains every unwell node. */
static const char *blame_host(const Pilot *pilot)
{
    const char *host = NULL;
    bool lost = false;
    each(crew, pilot->nodes) {
        const ListedGuest *guest = listed_guest(pilot->world->site.guests, crew->record->vmid);
        const char *own = str_or(crew->facts->vm.lost_host, guest ? guest->host : NULL);
        if (crew->fitness < NODE_UNSEEN_VM)
            continue;
        if (!own || !site_host_is_down(&pilot->world->site, own) || (host && !str_eq(host, own)))
            return NULL;
        host = own;
        lost = crew->facts->vm.lost_host;
    }
    return lost
               ? str_format(pilot->arena,
                            "Too many nodes were lost with %s. Run `slipway apply %s --allow-destroy` to replace them.",
                            host, pilot->spec->name)
               : str_format(
                     pilot->arena,
                     "Too many nodes are down with %s. If it is gone for good, an admin can run `slipway host lost`.",
                     host);
}

/* Why what it sees may not be what is so, or NULL. */
static const char *doubt_of(const Pilot *pilot)
{
    Arena *a = pilot->arena;
    const World *world = pilot->world;
    size_t unwell = 0, sick = 0, well = 0;
    each(crew, pilot->nodes) {
        unwell += crew->fitness >= NODE_UNSEEN_VM;
        sick += crew->fitness == NODE_SICK;
        well += crew->fitness == NODE_WELL;
    }
    if (world->site.trouble)
        return "Proxmox cannot be seen.";
    if (!world->site.quorate)
        return "Proxmox has no quorum.";
    if (pilot->outlook->inputs->taken_back.count)
        return "The cluster has VMs that Slipway has no record of.";
    if (world->kube_trouble)
        return only_member_is_off(pilot) ? NULL : "Kubernetes cannot be seen.";
    if (unwell > 1 && 3 * unwell > pilot->nodes.count)
        return str_or(blame_host(pilot),
                      str_format(a, "%zu of the %zu nodes look unwell at once, so the cause may lie elsewhere.", unwell,
                                 pilot->nodes.count));
    return sick && !well && !pilot->spec->kubernetes ? "No machine answers, so the cause may be Slipway's own network."
                                                     : NULL;
}

static Controller first_controller(const Spec *spec)
{
    return spec->repair_after ? CONTROLLER_REPAIR : spec->autoscaled.count ? CONTROLLER_AUTOSCALE : CONTROLLER_UPDATE;
}

static bool is_grounded(Pilot *pilot)
{
    const LedgerState *state = &pilot->outlook->inputs->ledger->state;
    const char *reason = state->powered_off ? "The cluster is shut down."
                         : state->dismantling || state->restoring
                             ? "A job left the cluster partly destroyed or restored."
                         : state->rotation.phase ? "The rotation of the cluster's keys is not finished."
                         : !state->bootstrapped  ? "The cluster is not built yet."
                                                 : NULL;
    if (reason)
        note_waiting(pilot, first_controller(pilot->spec), "grounded", 0, "%s The autopilot does nothing meanwhile.",
                     reason);
    return reason;
}

/* People hear of it only once it has lasted, since a look can fail by chance. */
static bool is_in_doubt(Pilot *pilot)
{
    const char *doubt = doubt_of(pilot);
    Logbook *logbook = pilot->logbook;
    logbook->doubtful_since = !doubt ? 0 : logbook->doubtful_since ? logbook->doubtful_since : pilot->now;
    if (doubt && is_due(pilot, logbook->doubtful_since + 2 * autopilot_period(pilot->spec)))
        note_held(pilot, first_controller(pilot->spec), "doubt", "%s The autopilot does nothing meanwhile.", doubt);
    else if (doubt)
        note_waiting(pilot, first_controller(pilot->spec), "doubt", 0, "%s The autopilot does nothing meanwhile.",
                     doubt);
    return doubt;
}

static void stand_by(Pilot *pilot)
{
    pilot->logbook->idle.count = 0;
    each(spell, pilot->logbook->unwell)
        spell->since = 0;
}

static void drop_idle_setbacks(Pilot *pilot)
{
    Logbook before = *pilot->logbook;
    each(setback, before.setbacks)
        if (setback->until && !strings_have(pilot->consulted, setback->key))
            drop_keyed(pilot->arena, pilot->logbook->setbacks, setback->key);
}

static void run_controllers(Pilot *pilot)
{
    note_unwell_nodes(pilot);
    if (pilot->spec->repair_after)
        consider_repair(pilot);
    if (pilot->world->kube_trouble)
        return;
    if (pilot->spec->autoscaled.count && pilot->world->tenants_seen)
        consider_shrinking(pilot, consider_growth(pilot));
    else
        pilot->logbook->idle.count = 0;
    if (pilot->spec->updates.length)
        consider_updates(pilot);
    drop_idle_setbacks(pilot);
}

Decision autopilot_decide(Arena *a, const Outlook *outlook, Logbook logbook)
{
    const Inputs *inputs = outlook->inputs;
    Pilot pilot = {a,
                   inputs->spec,
                   outlook->world,
                   outlook,
                   outlook->now,
                   .earlier_notes = logbook.notes,
                   .decision = {logbook, .next = INT64_MAX}};
    pilot.logbook = &pilot.decision.logbook;
    pilot.logbook->notes = (Notes){0};
    each(record, inputs->ledger->nodes) {
        const NodeFacts *facts = facts_of(outlook->world, record);
        if (ledger_find(inputs->ledger, record->name) == record)
            push(a, pilot.nodes,
                 (Crew){record->name, record, spec_node(pilot.spec, record->name), facts,
                        fitness_of(&pilot, record, facts)});
    }
    take_account_of_jobs(&pilot);
    note_releases(&pilot);
    each(setback, pilot.logbook->setbacks)
        if (!setback->until)
            may_try(&pilot, setback->key);
    if (outlook->lever.paused_by || is_grounded(&pilot) || is_in_doubt(&pilot))
        stand_by(&pilot);
    else
        run_controllers(&pilot);
    return pilot.decision;
}

int64_t autopilot_period(const Spec *spec)
{
    int64_t period = MINUTE;
    if (spec->repair_after && spec->repair_after / 2 < period)
        period = spec->repair_after / 2;
    each(pool, spec->autoscaled)
        period = pool->idle_for / 2 < period ? pool->idle_for / 2 : period;
    return period < 2 * SECOND ? 2 * SECOND : period;
}
