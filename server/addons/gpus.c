/* Which nodes an add-on for GPUs is for. Pure. */
#include "internal.h"

static Strings pci_mappings(Arena *a, const Spec *spec)
{
    Strings names = {0};
    each(node, spec->largest->nodes)
        each(device, node->devices)
            if (device->kind == DEVICE_PCI)
                strings_add_once(a, &names, device->mapping);
    return names;
}

const char *usual_gpu_mapping(Arena *a, const Spec *spec)
{
    Strings names = pci_mappings(a, spec);
    return names.count == 1 ? names.items[0] : NULL;
}

bool addon_has_gpu_on(const Addon *addon, const NodeSpec *node)
{
    each(device, node->devices)
        if (addon->gpu.mapping && device->kind == DEVICE_PCI && str_eq(device->mapping, addon->gpu.mapping))
            return true;
    return false;
}

void check_gpus(Arena *a, const Spec *spec, const Addon *addon, Problems *problems)
{
    Strings names = pci_mappings(a, spec);
    if (!addon->gpu.mapping && names.count)
        problem_error(problems, addon->path,
                      str_format(a, "Add `mapping` with one of: %s.", strings_join(a, names, ", ")),
                      "The nodes have several PCI devices, and %s does not say which is its GPU.", addon->name);
    else if (!strings_have(names, addon->gpu.mapping))
        problem_warning(problems, addon->path,
                        str_format(a, "Give a pool `devices: [{pci: %s}]`.", str_or(addon->gpu.mapping, "NAME")),
                        "No node has a GPU for %s.", addon->name);
    else if (spec->flavor && !json_object_get(jget(addon->entry, "needs"), spec->flavor))
        problem_warning(problems, addon->path, "Put the driver into the nodes' image, or into their `packages`.",
                        "On %s nodes, Slipway installs only the device plugin of %s.", spec->flavor, addon->name);
}
