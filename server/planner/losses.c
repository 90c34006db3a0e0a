/* Names the pods and data that a plan costs.

   Pods come and go, so they are warnings, which approval does not compare. Volumes that are lost are fields. */
#include "losses.h"

const char *node_path(const Planner *planner, const NodeAction *action)
{
    return str_format(planner->arena, "nodes.%s", action->next.name);
}

const char *hostname_of(const NodeAction *action)
{
    return action->record ? action->record->hostname : action->next.hostname;
}

static Strings residents_of(const Planner *planner, const NodeAction *action, ResidentKind kind)
{
    Strings names = {0};
    each(resident, planner->world->residents)
        if (resident->kind == kind && str_eq(resident->host, hostname_of(action)))
            strings_add_once(planner->arena, &names, resident->name);
    strings_sort(&names);
    return names;
}

static void warn_of_downtime(Planner *planner, const NodeAction *action)
{
    Strings away = {0};
    each(volume, planner->world->addons.replicated)
        if (replicated_only_on(volume, hostname_of(action)) && volume->wanted <= 1)
            push(planner->arena, away, volume->name);
    if (away.count)
        problem_warning(planner->problems, node_path(planner, action),
                        "Their data stays. Stop their pods first, or give them a second replica.",
                        "These volumes have their only replica on %s, and are down while it %s: %s.", action->next.name,
                        planner->resting.count ? "is off" : "restarts", strings_join(planner->arena, away, ", "));
}

Strings describe_drain(Planner *planner, const NodeAction *action, bool leaving)
{
    Arena *a = planner->arena;
    /* A lone node is not emptied, and a successor starts with nothing. */
    if (!leaving && (planner->plan->ledger->nodes.count == 1 || needs_new_machine(action)))
        return (Strings){0};
    Strings bare = residents_of(planner, action, RESIDENT_BARE_POD),
            scratch = residents_of(planner, action, RESIDENT_EMPTY_DIR);
    if (bare.count)
        problem_warning(planner->problems, node_path(planner, action),
                        "Save what they hold, and start them again afterwards.",
                        "Draining %s deletes these pods for good, because no controller makes them anew: %s.",
                        action->next.name, strings_join(a, bare, ", "));
    if (scratch.count)
        problem_warning(planner->problems, node_path(planner, action), "Their new pods start with empty folders.",
                        "Draining %s deletes the emptyDir data of: %s.", action->next.name,
                        strings_join(a, scratch, ", "));
    if (!leaving && planner->inputs->operation != OPERATION_DRAIN)
        warn_of_downtime(planner, action);
    const Strings *named = planner->inputs->named_pods;
    Strings agreed = {0};
    each(resident, planner->world->residents)
        if (resident->kind == RESIDENT_BARE_POD && str_eq(resident->host, hostname_of(action)) &&
            (!named || strings_have(*named, resident->uid)))
            push(a, agreed, resident->uid);
    return agreed;
}

bool is_deleted(const NodeAction *action)
{
    return action->kind == NODE_REMOVE || action->kind == NODE_REPLACE;
}

bool is_down(const NodeAction *action)
{
    return !is_running(action->facts) || !kube_node_is_ready(action->facts->kube);
}

bool is_to_store(const Planner *planner, const NodeAction *action, const char *addon)
{
    if (!action->node)
        return false;
    if (strings_have(planner->spec->listed_addons, addon))
        return by_key(action->node->labels, addon_traits(addon).storage_label);
    /* Whoever installed it has chosen the nodes. */
    const AddonItems *hosts = by_key(planner->world->addons.stores, addon);
    return hosts && strings_have(hosts->names, hostname_of(action));
}

size_t count_stores(const Planner *planner, const ReplicatedVolume *volume, const NodeAction *without)
{
    size_t count = 0;
    each(action, planner->actions)
        count += action != without && is_to_store(planner, action, volume->addon) &&
                 replica_may_go_to(volume, hostname_of(action));
    return count;
}

/* Whether a healthy replica is on a node that stays, or can still be copied from one that goes. */
static bool survives(const Planner *planner, const ReplicatedVolume *volume)
{
    each(host, volume->holders) {
        const NodeAction *holder = NULL;
        each(action, planner->actions)
            holder = action->record && str_eq(action->record->hostname, *host) ? action : holder;
        if (holder && (!is_deleted(holder) || (!is_down(holder) && count_stores(planner, volume, holder))))
            return true;
    }
    return false;
}

static bool stays_somewhere(const Planner *planner, const ReplicatedVolume *snapshot)
{
    each(action, planner->actions)
        if (action->record && !is_deleted(action) && strings_have(snapshot->placed, hostname_of(action)))
            return true;
    return false;
}

void warn_of_fewer_replicas(Planner *planner, const ReplicatedVolume *volume)
{
    size_t stores = count_stores(planner, volume, NULL);
    if (stores && stores < volume->wanted)
        problem_warning(planner->problems, str_format(planner->arena, "addons.%s", volume->addon),
                        "Add storage nodes, or lower the volume's number of replicas.",
                        "The volume %s asks for %zu replicas, and will have %zu.", volume->name, volume->wanted,
                        stores);
}

Strings describe_volume_losses(Planner *planner, const NodeAction *action)
{
    Arena *a = planner->arena;
    const AddonFacts *facts = &planner->world->addons;
    Strings lost = {0}, local = residents_of(planner, action, RESIDENT_VOLUME);
    bool saves = false;
    each(volume, facts->replicated) {
        if (!strings_have(volume->placed, hostname_of(action)))
            continue;
        if (survives(planner, volume)) {
            saves = true;
            warn_of_fewer_replicas(planner, volume);
        } else {
            push(a, lost, volume->name);
        }
    }
    each(snapshot, facts->snapshots)
        if (strings_have(snapshot->placed, hostname_of(action)) && !stays_somewhere(planner, snapshot))
            push(a, lost, snapshot->name);
    strings_sort(&lost);
    if (!facts->replicas_seen && !lost.count)
        problem_warning(
            planner->problems, node_path(planner, action),
            "The job waits until they can be seen, and deletes no volume's last replica that a plan has not named.",
            "The replicas on %s cannot be seen.", action->next.name);
    each(change, planner->plan->changes) {
        if (!str_eq(change->subject, action->record->uuid))
            continue;
        if (saves)
            fields_add_text(a, &change->fields, "replicas", "on this node", "on other nodes", EFFECT_NONE,
                            "The VM is deleted only once its volumes have healthy replicas elsewhere, except any that "
                            "are named as lost.");
        each(name, lost)
            fields_add_text(a, &change->fields, FIELD_LOST_VOLUME, *name, NULL, EFFECT_NONE,
                            !facts->replicas_seen ? "Its replicas cannot be seen, so its last one may be on this node."
                            : is_down(action) ? "No other node has a healthy replica. Bring this node back to save it."
                                              : "It cannot be copied to another storage node first.");
        each(name, local)
            fields_add_text(a, &change->fields, FIELD_LOST_VOLUME, *name, NULL, EFFECT_NONE,
                            "It is a local volume of this node, and its data is deleted with the VM.");
    }
    each(name, local)
        push(a, lost, *name);
    return lost;
}

void describe_all_volumes_lost(const Planner *planner, Fields *fields)
{
    Strings names = {0};
    each(volume, planner->world->addons.replicated)
        strings_add_once(planner->arena, &names, volume->name);
    each(resident, planner->world->residents)
        if (resident->kind == RESIDENT_VOLUME)
            strings_add_once(planner->arena, &names, resident->name);
    strings_sort(&names);
    each(name, names)
        fields_add_text(planner->arena, fields, FIELD_LOST_VOLUME, *name, NULL, EFFECT_NONE,
                        "Its data is on the nodes' disks.");
}

void check_unmounts(Planner *planner, const NodeAction *action)
{
    Arena *a = planner->arena;
    const NodeSpec *before = planner->inputs->previous ? spec_node(planner->inputs->previous, action->next.name) : NULL;
    if (!before)
        return;
    each(disk, before->data_disks) {
        const char *name = disk->name, *folder = str_format(a, "/var/mnt/%s/", name),
                   *path = node_key_path(a, action->node, "dataDisks");
        bool unmounts = disk->mount_asked;
        each(next, action->node->data_disks)
            unmounts = unmounts && !(next->mount && str_eq(next->name, name));
        if (!unmounts)
            continue;
        Strings volumes = {0};
        each(resident, planner->world->residents)
            if (resident->folder && str_eq(resident->host, hostname_of(action)) &&
                str_starts(str_format(a, "%s/", resident->folder), folder))
                push(a, volumes, resident->name);
        if (volumes.count)
            problem_error(planner->problems, path, "Keep the disk with `mount: true`, or delete those volumes first.",
                          "%s would no longer mount %s, which holds these volumes: %s.", action->next.name, folder,
                          strings_join(a, volumes, ", "));
        else
            problem_warning(planner->problems, path,
                            "Its files stay on the disk. Stop whatever uses that folder first.",
                            "%s will no longer mount the data disk %s at %s.", action->next.name, name, folder);
    }
}

Strings cluster_bare_pods(Arena *a, const World *world)
{
    Strings uids = {0};
    each(resident, world->residents)
        if (resident->kind == RESIDENT_BARE_POD)
            push(a, uids, resident->uid);
    return uids;
}
