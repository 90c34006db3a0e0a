/* The table of VM settings' rows for NICs. Ours are known by their MAC, so that others' can sit in any slot. */
#include "settings.h"

static const VmNic *find_nic(VmNics nics, const char *mac)
{
    each(nic, nics)
        if (strcasecmp(nic->mac, mac) == 0)
            return nic;
    return NULL;
}

static const char *describe_nic(Arena *a, const char *bridge, int64_t vlan, int64_t mtu)
{
    return str_format(a, "%s%s%s", str_or(bridge, "no bridge"), vlan ? str_format(a, ", VLAN %d", (int)vlan) : "",
                      mtu ? str_format(a, ", MTU %d", (int)mtu) : "");
}

/* `kept` are the properties of the NIC that it changes, if there is one. */
static const char *nic_setting(Arena *a, const NodeSpec *node, const Nic *nic, const char *mac, Pairs kept)
{
    if (!kept.count)
        kept = properties_parse(
            a, str_format(a, node->nic_queues ? "virtio=%s,queues=%d" : "virtio=%s", mac, node->nic_queues), "");
    pairs_set(a, &kept, "bridge", nic->bridge);
    pairs_set(a, &kept, "tag", nic->vlan ? str_format(a, "%d", nic->vlan) : NULL);
    if (nic->mtu)
        pairs_set(a, &kept, "mtu", str_format(a, "%d", nic->mtu));
    return properties_format(a, kept, NULL);
}

static void compare_nic(Comparison *comparison, size_t index)
{
    Arena *a = comparison->arena;
    const char *mac = comparison->record->macs.items[index],
               *path = index ? str_format(a, "extraNics[%zu]", index - 1) : "network";
    const Nic *wanted = index < comparison->node->nics.count ? &comparison->node->nics.items[index] : NULL;
    const VmNic *nic = find_nic(machine_nics(a, comparison->vm->config), mac);
    Pairs kept = nic ? nic->properties : (Pairs){0};
    const Owned *owned = &comparison->record->owned;
    bool sets_mtu = (wanted && wanted->mtu) || (index < owned->mtus.count && owned->mtus.items[index]);
    const char *from =
        nic ? describe_nic(a, pairs_get(kept, "bridge"), pairs_int(kept, "tag"), sets_mtu ? pairs_int(kept, "mtu") : 0)
            : NULL;
    const char *to = wanted ? describe_nic(a, wanted->bridge, wanted->vlan, wanted->mtu) : NULL;
    if (str_eq(from, to))
        return;
    const char *slot = nic ? nic->slot : free_slot(comparison, "net", 0, 31);
    if (!slot)
        return;
    if (sets_mtu)
        pairs_set(a, &kept, "mtu", NULL);
    Adjustment *change =
        adjust(comparison, path, from, to, slot, wanted ? nic_setting(a, comparison->node, wanted, mac, kept) : NULL);
    if (index == 0 && nic)
        needs_restart(comparison, change, "The node drops off the network while its first NIC changes.");
}

void compare_first_nic(Comparison *comparison)
{
    if (comparison->record->macs.count)
        compare_nic(comparison, 0);
}

void compare_extra_nics(Comparison *comparison)
{
    for (size_t index = 1; index < comparison->record->macs.count; index++)
        compare_nic(comparison, index);
}

/* Proxmox would unplug a NIC to change them. */
void compare_nic_queues(Comparison *comparison)
{
    Arena *a = comparison->arena;
    const char *wanted = comparison->node->nic_queues ? str_format(a, "%d", comparison->node->nic_queues) : NULL;
    VmNics nics = is_managed(comparison) ? machine_nics(a, comparison->vm->config) : (VmNics){0};
    for (size_t index = 0; index < comparison->record->macs.count && index < comparison->node->nics.count; index++) {
        const VmNic *nic = find_nic(nics, comparison->record->macs.items[index]);
        Pairs properties = nic ? nic->properties : (Pairs){0};
        const char *actual = pairs_int(properties, "queues") ? pairs_get(properties, "queues") : NULL;
        if (!nic || str_eq(actual, wanted))
            continue;
        pairs_set(a, &properties, "queues", wanted);
        needs_restart(comparison,
                      adjust(comparison, index ? str_format(a, "nicQueues.%s", nic->slot) : "nicQueues", actual, wanted,
                             nic->slot, properties_format(a, properties, NULL)),
                      "The node drops off the network while its NICs change.");
    }
}

json_t *describe_nic_queues(Arena *a, const Vm *vm)
{
    VmNics nics = machine_nics(a, vm->current);
    int queues = nics.count ? (int)pairs_int(nics.items[0].properties, "queues") : 0;
    return queues ? jpack(a, "i", queues) : NULL;
}

static void create_nic(Creation *creation, size_t index)
{
    Arena *a = creation->arena;
    if (index < creation->node->nics.count && index < creation->record->macs.count)
        create_with(creation, str_format(a, "net%zu", index),
                    nic_setting(a, creation->node, &creation->node->nics.items[index],
                                creation->record->macs.items[index], (Pairs){0}));
}

void create_first_nic(Creation *creation)
{
    create_nic(creation, 0);
}

void create_extra_nics(Creation *creation)
{
    for (size_t index = 1; index < creation->node->nics.count; index++)
        create_nic(creation, index);
}
