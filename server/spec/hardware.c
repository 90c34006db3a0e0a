/* A node's processor, disks and devices: reading those keys, and what they must satisfy together. */
#include "internal.h"

const char *device_kind_name(DeviceKind kind)
{
    return kind == DEVICE_PCI ? "pci" : "usb";
}

const NodeSpec *node_on_storage(Arena *a, const NodeSpec *node, const char *storage)
{
    if (!storage || str_eq(storage, node->storage))
        return node;
    NodeSpec *settled = NEW(a, NodeSpec);
    *settled = *node;
    settled->storage = storage;
    settled->data_disks = (__typeof__(settled->data_disks)){0};
    each(given, node->data_disks) {
        DataDisk disk = *given;
        disk.storage = disk.own_storage ? disk.storage : storage;
        push(a, settled->data_disks, disk);
    }
    return settled;
}

static Pairs texts_over(Arena *a, Pairs pairs, json_t *object)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
        pairs_set(a, &pairs, key, jtext(a, value));
    return pairs;
}

static void read_disks(Arena *a, NodeSpec *node)
{
    json_t *storage = jget(node->json, "storage");
    node->storage_by_host = texts_over(a, (Pairs){0}, storage);
    node->storages = json_is_array(storage) ? jstrings(a, storage) : (Strings){0};
    each(choice, node->storage_by_host)
        strings_add_once(a, &node->storages, choice->value);
    node->storage = node->storages.count ? node->storages.items[0] : json_string_value(storage);
    size_parse(jstr(node->json, "disk"), &node->disk);
    node->disk_options = texts_over(a, (Pairs){0}, jget(node->json, "diskOptions"));
    each_json(item, jget(node->json, "dataDisks")) {
        DataDisk disk = {jstr(item, "name"),
                         str_or(jstr(item, "storage"), node->storage),
                         .own_storage = jget(item, "storage"),
                         .options = texts_over(a, node->disk_options, jget(item, "diskOptions")),
                         .mount = jbool(item, "mount"),
                         .mount_asked = jbool(item, "mount")};
        size_parse(jstr(item, "size"), &disk.size);
        push(a, node->data_disks, disk);
    }
}

static bool is_q35(const NodeSpec *node)
{
    return str_has(str_or(jstr(node->json, "machineType"), "q35"), "q35");
}

void read_hardware(Arena *a, NodeSpec *node)
{
    const json_t *json = node->json;
    node->cores = (int)(jint(json, "cores") * (jget(json, "sockets") ? jint(json, "sockets") : 1));
    size_parse(jstr(json, "memory"), &node->memory);
    node->cpu_type = jstr(json, "cpuType");
    node->uefi = str_eq(jstr(json, "firmware"), "uefi");
    node->tpm = jbool(json, "tpm");
    node->huge_pages = jstr(json, "hugePages");
    node->nic_queues = (int)jint(json, "nicQueues");
    read_disks(a, node);
    each_json(item, jget(json, "devices")) {
        if (jget(item, "pci"))
            push(a, node->devices,
                 (Device){DEVICE_PCI, jstr(item, "pci"), .mediated_type = jstr(item, "mdev"),
                          .pcie = jget(item, "pcie") ? jbool(item, "pcie") : is_q35(node),
                          .rombar = !jget(item, "rombar") || jbool(item, "rombar"),
                          .primary_gpu = jbool(item, "primaryGpu")});
        else if (jget(item, "usb"))
            push(a, node->devices, (Device){DEVICE_USB, .mapping = jstr(item, "usb")});
    }
}

static void check_devices(Arena *a, const NodeSpec *node, Problems *problems)
{
    each_json(item, jget(node->json, "devices")) {
        const char *path = str_format(a, "%s[%zu]", node_key_path(a, node, "devices"), item_index);
        if (problems_at(problems, path))
            continue;
        if (!jget(item, "pci") == !jget(item, "usb"))
            problem_error(problems, path, "Write `{pci: NAME}` or `{usb: NAME}`, one item for each device.",
                          "A device needs the name of one resource mapping.");
        else if (jget(item, "usb") && jcount(item, "") > 1)
            problem_error(problems, path, "Keep only `usb`.", "A USB device has no further settings.");
        else if (jbool(item, "pcie") && !is_q35(node))
            problem_error(problems, path, "Remove `pcie`, or use `machineType: q35`.",
                          "Only the machine type q35 has PCI Express.");
    }
}

static void check_memory(Arena *a, const NodeSpec *node, Problems *problems)
{
    const json_t *json = node->json;
    int64_t balloon = 0, per_socket = node->memory / (jget(json, "sockets") ? jint(json, "sockets") : 1);
    const char *pages = node->huge_pages;
    if (size_parse(jstr(json, "balloon"), &balloon) && balloon > node->memory)
        problem_error(problems, node_key_path(a, node, "balloon"), "It is the least that the VM is left with.",
                      "balloon is more than memory, which is %s.", size_format(a, node->memory));
    each(device, node->devices)
        if (balloon && device->kind == DEVICE_PCI)
            problem_warning(problems, node_key_path(a, node, "balloon"), "Remove it.",
                            "A VM with a PCI device holds all its memory, so ballooning gives none back.");
    if (pages && !jbool(json, "numa"))
        problem_error(problems, node_key_path(a, node, "hugePages"), "Add `numa: true`.",
                      "Proxmox starts a VM with huge pages only if it has NUMA.");
    if (pages && per_socket % (str_eq(pages, "1GiB") ? GIB : 2 * MIB))
        problem_error(problems, node_key_path(a, node, "memory"), "Round it up.",
                      "Each socket's share of %s must be a whole number of huge pages.", size_format(a, node->memory));
    else if (jbool(json, "numa") && per_socket % MIB)
        problem_error(problems, node_key_path(a, node, "memory"), "Round it up.",
                      "With NUMA, %s must divide evenly among the sockets.", size_format(a, node->memory));
}

static void check_disk_options(Pairs options, const char *path, Problems *problems)
{
    if (str_eq(pairs_get(options, "aio"), "native") && str_matches(pairs_get(options, "cache"), "^(write|unsafe)"))
        problem_error(problems, path, "Use `cache: none` or `directsync`, or another `aio`.",
                      "QEMU does not start with `aio: native` and the cache %s.", pairs_get(options, "cache"));
}

void check_hardware(Arena *a, const NodeSpec *node, Problems *problems)
{
    const char *storage = node_key_path(a, node, "storage");
    check_devices(a, node, problems);
    check_memory(a, node, problems);
    if (node->nic_queues > node->cores)
        problem_warning(problems, node_key_path(a, node, "nicQueues"), "Use at most one for each core.",
                        "Queues beyond %d cores only cost the host time.", node->cores);
    check_disk_options(node->disk_options, node_key_path(a, node, "diskOptions"), problems);
    each(disk, node->data_disks)
        if (!problems_at(problems, node_key_path(a, node, "diskOptions")))
            check_disk_options(disk->options, node_key_path(a, node, "dataDisks"), problems);
    if (node->host && node->storage_by_host.count && !by_key(node->storage_by_host, node->host))
        problem_error(problems, storage, "Add that host to it.", "%s goes on %s, for which %s names no storage.",
                      node->name, node->host, storage);
}
