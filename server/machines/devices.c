/* The table of VM settings' rows for the host's devices and the TPM. Ours are known by their mapping, so that others'
   can sit in any slot. */
#include "settings.h"

typedef struct {
    const char *slot;
    Device device;
    Pairs properties;
} Attached;
typedef LIST(Attached) AttachedList;

static AttachedList attached_to(Arena *a, Pairs config)
{
    AttachedList list = {0};
    Strings slots = pairs_keys(a, config);
    strings_sort(&slots);
    each(slot, slots) {
        bool pci = str_starts(*slot, "hostpci");
        if ((!pci && !str_starts(*slot, "usb")) || !str_matches(*slot, "[0-9]$"))
            continue;
        Pairs given = properties_parse(a, pairs_get(config, *slot), "host");
        Device device = {pci ? DEVICE_PCI : DEVICE_USB,
                         pairs_get(given, "mapping"),
                         pairs_get(given, "host"),
                         pairs_get(given, "mdev"),
                         str_matches(pairs_get(given, "pcie"), "^(1|on|yes|true)$"),
                         pci && !str_matches(pairs_get(given, "rombar"), "^(0|off|no|false)$"),
                         str_matches(pairs_get(given, "x-vga"), "^(1|on|yes|true)$")};
        /* A SPICE port is none of the host's. */
        if (!str_eq(str_lower(a, device.address), "spice"))
            push(a, list, (Attached){*slot, device, given});
    }
    return list;
}

Devices machine_devices(Arena *a, Pairs config)
{
    Devices devices = {0};
    AttachedList attached = attached_to(a, config);
    each(one, attached)
        push(a, devices, one->device);
    return devices;
}

const char *device_identity(Arena *a, const Device *device)
{
    return str_format(a, "%s:%s", device_kind_name(device->kind), str_or(device->mapping, ""));
}

const char *device_in_the_way(const SiteFacts *site, Devices devices)
{
    each(device, devices)
        if (!site_mapping(site, device) || !site_mapping(site, device)->migrates_live)
            return str_or(device->mapping, str_or(device->address, "a device"));
    return NULL;
}

static const char *describe_device(Arena *a, const Device *device)
{
    if (!device || device->kind == DEVICE_USB)
        return device ? "USB" : NULL;
    return str_format(a, "%s%s%s%s", device->pcie ? "PCI Express" : "PCI",
                      device->mediated_type ? str_format(a, ", as %s", device->mediated_type) : "",
                      device->rombar ? "" : ", without its ROM", device->primary_gpu ? ", as the display" : "");
}

/* `kept` are the properties of the one that it changes, if there is one. */
static const char *device_setting(Arena *a, const Device *device, Pairs kept)
{
    pairs_set(a, &kept, "mapping", device->mapping);
    if (device->kind == DEVICE_PCI) {
        pairs_set(a, &kept, "mdev", device->mediated_type);
        pairs_set(a, &kept, "pcie", device->pcie ? "1" : NULL);
        pairs_set(a, &kept, "rombar", device->rombar ? NULL : "0");
        pairs_set(a, &kept, "x-vga", device->primary_gpu ? "1" : NULL);
    }
    return properties_format(a, kept, NULL);
}

/* Takes the first with that identity off the list, preferring one that is just the same. */
static const Attached *claim(Arena *a, AttachedList *list, const Device *wanted)
{
    const Attached *found = NULL;
    each(one, *list)
        if (str_eq(device_identity(a, &one->device), device_identity(a, wanted)) &&
            (!found || str_eq(describe_device(a, &one->device), describe_device(a, wanted))))
            found = one;
    if (found)
        drop_keyed(a, *list, found->slot);
    return found;
}

static Adjustment *change_device(Comparison *comparison, const Device *named, const char *slot, const Device *wanted,
                                 AttachedList next, AttachedList now)
{
    Arena *a = comparison->arena;
    const Attached *will = by_key(next, slot), *has = by_key(now, slot);
    /* Proxmox leaves a USB device pending too, on a VM whose hot-plugging is turned off. */
    const char *hotplug = pairs_get(comparison->vm->current, "hotplug");
    bool cold = named->kind == DEVICE_PCI || (hotplug && !str_eq(hotplug, "1") && !str_has(hotplug, "usb"));
    Values values = {describe_device(a, has ? &has->device : NULL), describe_device(a, will ? &will->device : NULL),
                     describe_device(a, wanted)};
    return adjust_values(comparison, str_format(a, "devices.%s", named->mapping), values, cold, slot,
                         wanted ? device_setting(a, wanted, will ? will->properties : (Pairs){0}) : NULL);
}

void compare_devices(Comparison *comparison)
{
    Arena *a = comparison->arena;
    const Vm *vm = comparison->vm;
    if (!comparison->node->devices.count && !comparison->record->owned.devices.count)
        return;
    AttachedList next = attached_to(a, vm->config), now = vm->running ? attached_to(a, vm->current) : next, left = next;
    each(one, now)
        if (!by_key(left, one->slot))
            put_keyed(a, left, *one);
    each(wanted, comparison->node->devices) {
        const Attached *present = claim(a, &left, wanted);
        const char *slot = present                      ? present->slot
                           : wanted->kind == DEVICE_PCI ? free_slot(comparison, "hostpci", 0, 15)
                                                        : free_slot(comparison, "usb", 0, 13);
        Adjustment *change = slot ? change_device(comparison, wanted, slot, wanted, next, now) : NULL;
        if (change && (!by_key(now, slot) || !str_eq(by_key(now, slot)->device.mediated_type, wanted->mediated_type)))
            change->device = wanted;
    }
    each(one, left)
        if (strings_have(comparison->record->owned.devices, device_identity(a, &one->device)))
            change_device(comparison, &one->device, one->slot, NULL, next, now);
}

void create_devices(Creation *creation)
{
    Arena *a = creation->arena;
    int pci = 0, usb = 0;
    each(device, creation->node->devices)
        create_with(creation,
                    device->kind == DEVICE_PCI ? str_format(a, "hostpci%d", pci++) : str_format(a, "usb%d", usb++),
                    device_setting(a, device, (Pairs){0}));
}

/* Those that only root can set stay the VM's own. */
json_t *describe_devices(Arena *a, const Vm *vm)
{
    json_t *list = jpack(a, "[]");
    Devices devices = machine_devices(a, vm->current);
    bool q35 = str_has(pairs_get(vm->current, "machine"), "q35");
    each(device, devices) {
        bool pci = device->kind == DEVICE_PCI;
        if (device->mapping)
            json_array_append(list, jpack(a, "{ss ss* sO* sO* sO*}", device_kind_name(device->kind), device->mapping,
                                          "mdev", device->mediated_type, "pcie",
                                          pci && device->pcie != q35 ? json_boolean(device->pcie) : NULL, "rombar",
                                          pci && !device->rombar ? json_false() : NULL, "primaryGpu",
                                          device->primary_gpu ? json_true() : NULL));
    }
    return json_array_size(list) ? list : NULL;
}

static const char *tpm_setting(Arena *a, const NodeSpec *node)
{
    return str_format(a, "%s:1,version=v2.0", node->storage);
}

void compare_tpm(Comparison *comparison)
{
    Arena *a = comparison->arena;
    const NodeSpec *node = comparison->node;
    const Vm *vm = comparison->vm;
    const char *next = pairs_get(vm->config, "tpmstate0") ? "true" : "false",
               *now = pairs_get(vm->running ? vm->current : vm->config, "tpmstate0") ? "true" : "false";
    if (node->tpm)
        adjust_values(comparison, "tpm", (Values){now, next, "true"}, true, "tpmstate0", tpm_setting(a, node));
    else if (pairs_get(vm->config, "tpmstate0") && strings_have(comparison->record->owned.settings, "tpm"))
        problem_warning(comparison->problems, node_key_path(a, node, "tpm"),
                        "Remove it in Proxmox once no disk's key depends on it.",
                        "%s keeps its TPM, which may hold keys. Slipway will not delete it.", node->name);
}

void create_tpm(Creation *creation)
{
    if (creation->node->tpm)
        create_with(creation, "tpmstate0", tpm_setting(creation->arena, creation->node));
}

json_t *describe_tpm(Arena *a, const Vm *vm)
{
    (void)a;
    return pairs_get(vm->current, "tpmstate0") ? json_true() : NULL;
}
