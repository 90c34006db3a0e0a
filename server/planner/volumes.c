/* A system may join the cluster without its volumes, and then writes to its system disk. So a node is ready only once
   they work, and no volume is mounted over what was written meanwhile. */
#include "internal.h"

NodeVolumes wanted_volumes(Arena *a, const Spec *spec, const Ledger *ledger, const NodeRecord *record,
                           const NodeSpec *node)
{
    const Flavor *flavor = flavor_find(spec->flavor);
    return node && flavor->volumes ? flavor->volumes(a, spec, ledger, record, node) : (NodeVolumes){0};
}

const char *volume_title(Arena *a, const NodeVolume *volume)
{
    return volume->disk ? str_format(a, "the data disk %s", volume->disk)
                        : str_format(a, "the volume %s", str_or(volume->folder, volume->id));
}

void mark_selected_disks(const Flavor *flavor, Spec *spec)
{
    each(node, spec->nodes) {
        AUTO_ARENA a = arena_new();
        NodeVolumes volumes = node->data_disks.count ? flavor->volumes(a, spec, NULL, NULL, node) : (NodeVolumes){0};
        each(disk, node->data_disks)
            each(volume, volumes)
                disk->by_wwn = disk->by_wwn || str_eq(volume->disk, disk->name);
    }
}

const char *volume_complaint(Arena *a, const NodeFacts *facts)
{
    each(volume, facts->volumes)
        if (facts->volumes_seen && volume->configured && volume->trouble)
            return str_format(a, "%s is not in use (%s)", volume_title(a, volume), volume->trouble);
    return NULL;
}

const Adjustment *naming_of(const NodeAction *action, const NodeVolume *volume)
{
    each(adjustment, action->adjustments)
        if (volume->disk && str_eq(adjustment->named_disk, volume->disk))
            return adjustment;
    return NULL;
}

static void hold_back(Arena *a, NodeAction *action, const Adjustment *held)
{
    Adjustments kept = {0};
    each(adjustment, action->adjustments)
        if (adjustment != held)
            push(a, kept, *adjustment);
    action->adjustments = kept;
}

static void decide_volume(Arena *a, NodeAction *action, const NodeVolume *volume, Problems *problems)
{
    const char *name = action->node->name, *path = node_key_path(a, action->node, "dataDisks");
    const Adjustment *naming = naming_of(action, volume);
    if (naming && volume->folder && !action->facts->volumes_seen) {
        problem_add(problems, action->settings.count ? SEVERITY_ERROR : SEVERITY_WARNING, path,
                    "Start the node, or bring it back, and plan again.",
                    "%s cannot find %s. Slipway mends that once it can see what lies in %s.", name,
                    volume_title(a, volume), volume->folder);
        hold_back(a, action, naming);
    } else if (volume->would_hide && !volume->configured) {
        problem_error(problems, path, "Move them to another folder first, or give the disk another name.",
                      "%s has files in %s on its system disk, and mounting %s there would hide them.", name,
                      volume->folder, volume_title(a, volume));
    } else if (volume->would_hide && naming) {
        problem_warning(
            problems, path,
            "If they are Longhorn's, `slipway node replace` copies its replicas away and makes the node anew "
            "with the disk. Move other files to another folder; the next plan then mounts the disk.",
            "%s has never found %s, and writes %s to its system disk. Mounting the disk now would hide "
            "those files, so Slipway leaves the node as it is.",
            name, volume_title(a, volume), volume->folder);
        hold_back(a, action, naming);
    } else if (naming && (volume->configured || !action->settings.count)) {
        fields_add_text(a, &action->settings, str_format(a, "dataDisks.%s.foundBy", volume->disk), "serial", "WWN",
                        naming->field.effect,
                        "The node cannot see a disk's serial, so it has never used this disk. Nothing on its system "
                        "disk is hidden or lost.");
    } else if (!naming && volume->configured && volume->trouble) {
        problem_warning(problems, path, "Look at the VM's disks in Proxmox, and at the volume's status on the node.",
                        "On %s, %s is not in use: %s.", name, volume_title(a, volume), volume->trouble);
    }
}

void decide_volumes(Arena *a, NodeAction *action, Problems *problems)
{
    Problems unheard = {.arena = a};
    each(volume, action->facts->volumes)
        decide_volume(a, action, volume, problems ? problems : &unheard);
}

void check_lost_volumes(Planner *planner, const NodeAction *action)
{
    Arena *a = planner->arena;
    NodeVolumes next = wanted_volumes(a, planner->spec, planner->inputs->ledger, &action->next, action->node);
    each(volume, action->facts->volumes) {
        bool kept = false;
        each(other, next)
            kept = kept || (str_eq(other->id, volume->id) && str_eq(other->folder, volume->folder));
        if (!kept)
            problem_warning(planner->problems, str_format(a, "nodes.%s", action->node->name),
                            "Give the node `dataDisks`, with `mount: true` for a folder under /var/mnt.",
                            "%s was adopted with %s, and the new node will not have it.", action->node->name,
                            volume_title(a, volume));
    }
}

Strings volumes_to_mount(Arena *a, const NodeAction *action)
{
    Strings folders = {0};
    each(volume, action->facts->volumes)
        if (volume->folder && !volume->would_hide && (naming_of(action, volume) || !volume->configured))
            push(a, folders, volume->folder);
    return folders;
}
