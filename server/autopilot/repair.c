/* A node that stays unwell is started, then restarted, then replaced. */
#include "internal.h"

enum { DEEDS_PER_NODE = 3, REPLACEMENTS = 2 }; /* in a day */

static const char *key_of(const Pilot *pilot, const Crew *crew)
{
    return str_format(pilot->arena, "repair %s", crew->name);
}

/* It came back after a restart had given up on it. */
static bool is_left_cordoned(const Crew *crew, const Spell *spell)
{
    return crew->fitness == NODE_WELL && spell && spell->tries == DEED_RESTART + 1 && cordoned_by_us(crew->facts->kube);
}

void note_unwell_nodes(Pilot *pilot)
{
    Spells unwell = {0};
    each(crew, pilot->nodes) {
        const Spell *known = by_key(pilot->logbook->unwell, crew->name);
        /* Without Kubernetes, nothing is known of a node that runs. */
        bool seen = crew->fitness != NODE_SICK || !pilot->world->kube_trouble;
        if ((crew->fitness >= NODE_UNSEEN_VM && seen) || is_left_cordoned(crew, known))
            push(pilot->arena, unwell,
                 (Spell){crew->name, known && known->since ? known->since : pilot->now, known ? known->tries : 0});
    }
    pilot->logbook->unwell = unwell;
}

static const char *ailment_of(const Pilot *pilot, const Crew *crew)
{
    return crew->fitness == NODE_WELL              ? "is still cordoned"
           : crew->fitness == NODE_GONE            ? "has no VM"
           : crew->fitness == NODE_OFF             ? (crew->facts->vm.paused ? "is paused" : "is stopped")
           : !pilot->spec->kubernetes              ? "does not answer"
           : kube_node_is_ready(crew->facts->kube) ? "has an unhealthy etcd member"
                                                   : "is not Ready";
}

/* A VM that does not start has its trouble in Proxmox, such as a storage that is away. Its disks may be fine. */
static DeedKind remedy_for(const Crew *crew, const Spell *spell)
{
    if (crew->fitness == NODE_WELL || crew->fitness == NODE_OFF)
        return DEED_START;
    return crew->fitness == NODE_GONE || spell->tries > DEED_RESTART ? DEED_REPLACE : DEED_RESTART;
}

/* Why a person may want it as it is, or NULL. */
static const char *wish_against(const Pilot *pilot, const Crew *crew, const Spell *spell)
{
    const KubeNode *kube = crew->facts->kube;
    if (crew->fitness == NODE_OFF && strings_have(crew->node->ignore, "power"))
        return "its definition ignores its power";
    if (crew->fitness == NODE_OFF && strings_have(pilot->world->site.drained, crew->facts->vm.host))
        return "its host is drained";
    if (!kube || !kube->unschedulable)
        return NULL;
    return !cordoned_by_us(kube)         ? "a person has drained or cordoned it"
           : spell->tries > DEED_RESTART ? NULL
                                         : "a job left it cordoned";
}

static const char *quorum_objection(const Pilot *pilot, const Crew *crew, bool leaving)
{
    Strings healthy = {0};
    each(other, pilot->nodes)
        if (other->facts->etcd_healthy)
            push(pilot->arena, healthy, other->record->hostname);
    if (crew->record->controlplane && pilot->spec->controlplanes == 1)
        return "It is the only control-plane node.";
    const char *objection = etcd_objection(pilot->arena, pilot->world->etcd, healthy, crew->record->hostname, leaving);
    return objection ? str_format(pilot->arena, "That waits for %s.", objection) : NULL;
}

/* What the plan would name as lost is the policy's to refuse. This is what no plan can see into. */
static const char *data_objection(const Pilot *pilot, const Crew *crew)
{
    Arena *a = pilot->arena;
    if (!pilot->spec->kubernetes)
        return "A plain machine's data is on its disks alone.";
    if (!pilot->world->addons.replicas_seen)
        return "The volumes' replicas cannot be seen.";
    Addons addons = addons_wanted(a, pilot->outlook->inputs->site, pilot->spec);
    each(disk, crew->record->owned.data_disks) {
        bool replicated = false;
        each(addon, addons)
            replicated = replicated || str_eq(addon->disk, disk->key);
        if (!replicated)
            return str_format(a, "Its data disk %s may hold the only copy of something.", disk->key);
    }
    return NULL;
}

static const char *objection_to(const Pilot *pilot, const Crew *crew, DeedKind remedy)
{
    Arena *a = pilot->arena;
    if (crew->node->protect || crew->record->owned.protect)
        return "It is protected.";
    if (crew->facts->vm.lock)
        return str_format(a, "Proxmox has locked its VM (%s).", crew->facts->vm.lock);
    if (remedy == DEED_START)
        return NULL;
    each(tenant, pilot->world->tenants)
        if (tenant->bare && str_eq(tenant->host, crew->record->hostname))
            return str_format(a, "That would end the pod %s, which no controller makes anew.", tenant->name);
    return str_or(pilot->spec->kubernetes ? quorum_objection(pilot, crew, remedy == DEED_REPLACE) : NULL,
                  remedy == DEED_REPLACE ? data_objection(pilot, crew) : NULL);
}

static bool is_within_budget(Pilot *pilot, const Crew *crew, DeedKind remedy)
{
    Arena *a = pilot->arena;
    int own = 0, replacements = 0;
    each(deed, pilot->logbook->deeds) {
        bool counts = deed_controller(deed->kind) == CONTROLLER_REPAIR && deed->at > pilot->now - DAY &&
                      deed->at >= pilot->logbook->fresh_start - SECOND;
        own += counts && str_eq(deed->subject, crew->name);
        replacements += counts && deed->kind == DEED_REPLACE;
    }
    if (own >= DEEDS_PER_NODE)
        give_up(pilot, CONTROLLER_REPAIR, key_of(pilot, crew),
                str_format(a, "%s was repaired %d times in a day, and that does not help.", crew->name, own));
    else if (remedy == DEED_REPLACE && replacements >= REPLACEMENTS)
        give_up(pilot, CONTROLLER_REPAIR, key_of(pilot, crew),
                str_format(a, "%d nodes were replaced in a day, so %s is not.", replacements, crew->name));
    else
        return true;
    return false;
}

/* Else it notes what stands in the way. */
static bool is_to_repair(Pilot *pilot, const Crew *crew, const Spell *spell, DeedKind remedy)
{
    static const char *const remedies[] = {
        [DEED_START] = "started", [DEED_RESTART] = "restarted", [DEED_REPLACE] = "replaced"};
    const char *key = key_of(pilot, crew), *wish = wish_against(pilot, crew, spell), *objection = NULL,
               *state = crew->fitness == NODE_UNSEEN_VM ? "cannot be seen" : ailment_of(pilot, crew);
    int64_t due = spell->since + pilot->spec->repair_after;
    if (wish)
        note_waiting(pilot, CONTROLLER_REPAIR, key, 0, "%s %s, and is left alone, since %s.", crew->name, state, wish);
    else if (!may_try(pilot, "repair") || !may_try(pilot, key))
        return false;
    else if (!is_due(pilot, due))
        note_waiting(pilot, CONTROLLER_REPAIR, key, due, "%s %s. It waits to see whether that passes.", crew->name,
                     state);
    else if (crew->fitness == NODE_UNSEEN_VM)
        note_held(pilot, CONTROLLER_REPAIR, key,
                  "The VM of %s cannot be seen. If its host is gone for good, an admin can run `slipway host lost`.",
                  crew->name);
    else if ((objection = objection_to(pilot, crew, remedy)))
        note_held(pilot, CONTROLLER_REPAIR, key, "%s %s, but is not %s. %s", crew->name, state, remedies[remedy],
                  objection);
    else
        return is_within_budget(pilot, crew, remedy);
    return false;
}

void consider_repair(Pilot *pilot)
{
    static const struct {
        Operation operation;
        const char *verb;
    } ways[] = {[DEED_START] = {OPERATION_NODE_START, "Start"},
                [DEED_RESTART] = {OPERATION_RESTART, "Restart"},
                [DEED_REPLACE] = {OPERATION_APPLY, "Replace"}};
    const Crew *chosen = NULL;
    DeedKind gentlest = DEED_REPLACE;
    each(crew, pilot->nodes) {
        if (crew->fitness == NODE_UNBUILT && !by_key(pilot->spec->autoscaled, crew->record->pool))
            note_held(pilot, CONTROLLER_REPAIR, key_of(pilot, crew),
                      "A job left %s unfinished. Retry it, or apply the definition.", crew->name);
        const Spell *spell = by_key(pilot->logbook->unwell, crew->name);
        DeedKind remedy = spell ? remedy_for(crew, spell) : DEED_REPLACE;
        if (spell && crew->node && is_to_repair(pilot, crew, spell, remedy) && (!chosen || remedy < gentlest)) {
            chosen = crew;
            gentlest = remedy;
        }
    }
    if (!chosen)
        return;
    Arena *a = pilot->arena;
    Intent *intent =
        propose(pilot, gentlest, chosen->name, key_of(pilot, chosen),
                str_format(a, "%s %s, which %s.", chosen->fitness == NODE_WELL ? "Uncordon" : ways[gentlest].verb,
                           chosen->name, ailment_of(pilot, chosen)));
    Strings *uuids = NEW(a, Strings);
    push(a, *uuids, chosen->record->uuid);
    intent->request.operation = ways[gentlest].operation;
    intent->request.uuids = uuids;
}
