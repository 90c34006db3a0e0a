/* Finds each new VM a host, and checks that a changed one still fits its own. */
#include "internal.h"

typedef struct {
    const HostFacts *facts;
    int64_t memory_free, memory_assigned;
    int nodes[2]; /* workers, control plane */
} Room;

typedef struct {
    const char *place; /* HOST/STORAGE, without the host for a shared one */
    int64_t bytes;
} SpentSpace;

struct Placer {
    Arena *arena;
    const Site *site;
    const SiteFacts *facts;
    const Spec *spec;
    Problems *problems;
    LIST(Room) rooms;
    LIST(SpentSpace) spent;
    DeviceStock stock;
};

/* What a host calls used includes the ZFS cache, which gives way to guests. What its guests are given overstates too,
   where they share or have not touched their memory. So each is a bound, and the smaller one counts. */
static int64_t free_memory(const HostFacts *host)
{
    int64_t given = host->memory_running + 2 * GIB; /* with the host's own need */
    return host->memory - (given < host->memory_used ? given : host->memory_used);
}

Placer *placer_new(Arena *a, const Site *site, const SiteFacts *facts, const Spec *spec, Problems *problems)
{
    Placer *placer = NEW(a, Placer);
    *placer = (Placer){a, site, facts, spec, problems, .stock = {a, site, facts, .problems = problems}};
    each(host, facts->hosts)
        push(a, placer->rooms, (Room){host, free_memory(host), host->memory_assigned, {0}});
    return placer;
}

static Room *room_of(const Placer *placer, const char *host)
{
    each(room, placer->rooms)
        if (str_eq(room->facts->name, host))
            return room;
    return NULL;
}

/* Adds to what is spent on the storage, and returns the sum. */
static int64_t spend(Placer *placer, const Room *room, const char *name, int64_t bytes)
{
    const StorageFacts *storage = host_storage(room->facts, name);
    const char *key = str_format(placer->arena, "%s/%s", storage && storage->shared ? "" : room->facts->name, name);
    if (!by_key(placer->spent, key))
        push(placer->arena, placer->spent, (SpentSpace){key, 0});
    return by_key(placer->spent, key)->bytes += bytes;
}

void placer_note(Placer *placer, const char *host, bool controlplane)
{
    Room *room = room_of(placer, host);
    if (room)
        room->nodes[controlplane]++;
}

void placer_release(Placer *placer, const NodeRecord *record, const Vm *vm)
{
    Room *room = room_of(placer, vm->host);
    if (!room || vm->presence != FACT_PRESENT)
        return;
    int64_t memory = machine_memory(placer->arena, vm->current);
    room->memory_free += vm->running ? memory : 0;
    room->memory_assigned -= memory;
    VmDisks disks = machine_disks(placer->arena, vm->current);
    Strings surviving = machine_foreign_volumes(placer->arena, record, vm, false);
    each(disk, disks)
        if (!strings_have(surviving, disk->volume))
            spend(placer, room, disk->storage, -disk->size);
}

void placer_release_devices(Placer *placer, int vmid)
{
    push(placer->arena, placer->stock.released, vmid);
}

static int64_t space_on(const Placer *placer, const StorageFacts *storage)
{
    double ratio = placer->spec->storage_overcommit;
    return storage->thin && storage->available ? (int64_t)((double)storage->total * ratio) - storage->provisioned
                                               : storage->available;
}

static bool has_pci_device(const NodeSpec *node)
{
    each(device, node->devices)
        if (device->kind == DEVICE_PCI)
            return true;
    return false;
}

/* A PCI device needs all of its VM's memory to be there, so no ratio helps that. */
static int64_t memory_for(const Placer *placer, const Room *room, const NodeSpec *node)
{
    double ratio = placer->spec->memory_overcommit;
    int64_t unassigned = (int64_t)((double)room->facts->memory * ratio) - room->memory_assigned;
    return ratio <= 0 || (has_pci_device(node) && room->memory_free < unassigned) ? room->memory_free : unassigned;
}

static const char *storages_with(Arena *a, const HostFacts *host, const char *content)
{
    Strings names = {0};
    each(storage, host->storages)
        if (storage->active && strings_have(storage->content, content))
            push(a, names, storage->name);
    strings_sort(&names);
    return str_or(strings_join(a, names, ", "), "none");
}

static void check_storage(Placer *placer, const Room *room, const char *name, const char *content, int64_t bytes,
                          const char *path, const char *size_path, Lacks *lacks)
{
    Arena *a = placer->arena;
    const StorageFacts *storage = host_storage(room->facts, name);
    const char *others = str_format(a, "Storages for %s content on %s: %s.", content, room->facts->name,
                                    storages_with(a, room->facts, content));
    int64_t left = storage ? space_on(placer, storage) - spend(placer, room, name, 0) : 0;
    if (!storage || !storage->active)
        push(a, *lacks, (Lack){path, str_format(a, "no active storage named %s", name), others});
    else if (!strings_have(storage->content, content))
        push(a, *lacks,
             (Lack){path, str_format(a, "the storage %s does not accept %s content", name, content),
                    str_format(a, "Allow that content type on it in Proxmox. %s", others)});
    else if (bytes > left)
        push(a, *lacks,
             (Lack){size_path, str_format(a, "too little disk space on %s for %s", name, size_approximate(a, bytes)),
                    str_format(
                        a,
                        "On %s, %s is left once the nodes before it are placed. Use smaller disks or another storage. "
                        "placement.overcommit.storage lets a thin one take more.",
                        room->facts->name, size_approximate(a, left > 0 ? left : 0))});
    else if (storage->thin && bytes && storage->available < storage->total / 5)
        problem_warning(placer->problems, "placement.overcommit.storage",
                        "Free some space. When a thin storage is full, every guest on it stops.",
                        "The storage %s on %s is over 80%% full.", name, room->facts->name);
}

static void check_memory(const Placer *placer, const Room *room, const NodeSpec *node, int64_t more, Lacks *lacks)
{
    Arena *a = placer->arena;
    int64_t left = memory_for(placer, room, node);
    if (more > 0 && more <= left && node->memory > room->facts->memory)
        push(a, *lacks,
             (Lack){node_key_path(a, node, "memory"),
                    str_format(a, "less memory in all than %s", size_format(a, node->memory)),
                    "Even with overcommit, one VM must fit into its host. Lower memory."});
    if (more > 0 && more > left)
        push(a, *lacks,
             (Lack){node_key_path(a, node, "memory"),
                    str_format(a, "too little free memory for %s", size_format(a, node->memory)),
                    str_format(a,
                               "On %s, %s is left once the nodes before it are placed. Lower memory or the count, %s.",
                               room->facts->name, size_approximate(a, left > 0 ? left : 0),
                               has_pci_device(node) ? "or free some: a PCI device rules overcommit out"
                                                    : "free some, or raise placement.overcommit.memory")});
    if (node->cores > room->facts->cores)
        push(a, *lacks,
             (Lack){node_key_path(a, node, "cores"), str_format(a, "fewer than %d cores", node->cores),
                    str_format(a, "Proxmox starts no VM with more cores than its host has; %s has %d.",
                               room->facts->name, room->facts->cores)});
}

static void check_bridges(const Placer *placer, const Room *room, const NodeSpec *node, Lacks *lacks)
{
    Arena *a = placer->arena;
    Strings names = {0};
    each(bridge, room->facts->bridges)
        push(a, names, bridge->name);
    each(nic, node->nics) {
        bool first = nic == node->nics.items;
        int limit = nic->mtu && nic->bridge ? bridge_mtu(a, room->facts, nic->bridge) : 0,
            zone_limit = vnet_mtu(placer->facts, nic->bridge);
        if (nic->bridge && !strings_have(names, nic->bridge))
            push(a, *lacks,
                 (Lack){first ? str_format(a, "%s.bridge", node->network->path) : node_key_path(a, node, "extraNics"),
                        str_format(a, "no bridge named %s", nic->bridge),
                        str_format(a, "Bridges that the token may use (SDN.Use) on %s: %s.", room->facts->name,
                                   str_or(strings_join(a, names, ", "), "none"))});
        else if (limit && nic->mtu > limit)
            push(a, *lacks,
                 (Lack){first ? str_format(a, "%s.mtu", node->network->path) : node_key_path(a, node, "extraNics"),
                        str_format(a, "the bridge %s has an MTU of %d, less than %d", nic->bridge, limit, nic->mtu),
                        "Use a smaller MTU, or raise the bridge's under the host's System > Network in Proxmox."});
        else if (zone_limit && nic->mtu > zone_limit)
            push(a, *lacks,
                 (Lack){first ? str_format(a, "%s.mtu", node->network->path) : node_key_path(a, node, "extraNics"),
                        str_format(a, "the VNet %s has an MTU of %d, less than %d", nic->bridge, zone_limit, nic->mtu),
                        "Use a smaller MTU, or raise the zone's under Datacenter > SDN > Zones in Proxmox."});
    }
}

static void check_new_disk(Placer *placer, const Room *room, DataDisk disk, const char *path, const char *size_path,
                           Lacks *lacks)
{
    const StorageFacts *storage = host_storage(room->facts, disk.storage);
    check_storage(placer, room, disk.storage, "images", disk.size, path, size_path, lacks);
    if (storage && !storage_takes_format(storage, pairs_get(disk.options, "format")))
        push(placer->arena, *lacks,
             (Lack){path, str_format(placer->arena, "the storage %s holds no qcow2 files", disk.storage),
                    "Use `format: raw`, or leave it out."});
    spend(placer, room, disk.storage, disk.size);
}

static void spend_on_disks(Placer *placer, const Room *room, const NodeSpec *node, int sign)
{
    spend(placer, room, node->storage, sign * node->disk);
    each(disk, node->data_disks)
        spend(placer, room, disk->storage, sign * disk->size);
}

static void check_new_disks(Placer *placer, const Room *room, const NodeSpec *node, Lacks *lacks)
{
    Arena *a = placer->arena;
    const char *storage = node_key_path(a, node, "storage"), *data = node_key_path(a, node, "dataDisks");
    check_new_disk(placer, room,
                   (DataDisk){.storage = node->storage, .size = node->disk, .options = node->disk_options}, storage,
                   node_key_path(a, node, "disk"), lacks);
    each(disk, node->data_disks)
        check_new_disk(placer, room, *disk, str_eq(disk->storage, node->storage) ? storage : data, data, lacks);
    spend_on_disks(placer, room, node, -1);
}

/* The node as it would be on that host, or NULL with what each of its storages lacks there. */
static const NodeSpec *fit_disks(Placer *placer, const Room *room, const NodeSpec *node, const char *preferred,
                                 Lacks *lacks)
{
    Arena *a = placer->arena;
    Strings choices = {0};
    Lacks found = {0};
    if (node->storage_by_host.count || !node->storages.count)
        push(a, choices, str_or(pairs_get(node->storage_by_host, room->facts->name), node->storage));
    else if (strings_have(node->storages, preferred))
        push(a, choices, preferred);
    each(storage, node->storages)
        if (!node->storage_by_host.count)
            strings_add_once(a, &choices, *storage);
    each(storage, choices) {
        size_t before = found.count;
        const NodeSpec *settled = node_on_storage(a, node, *storage);
        check_new_disks(placer, room, settled, &found);
        if (found.count == before)
            return settled;
    }
    each(lack, found)
        push(a, *lacks, *lack);
    return NULL;
}

/* What QEMU does not mirror goes as a stream, in a format that both storages must know. */
static bool can_stream(const char *volume, const StorageFacts *from, const StorageFacts *to)
{
    return str_eq(from->type, "zfspool") == str_eq(to->type, "zfspool") &&
           (!str_matches(volume, "\\.qcow2$") || str_eq(from->type, to->type) || storage_holds_files(to->type));
}

static void check_moved_disks(Placer *placer, const Room *room, const NodeSpec *node, const Vm *vm, Lacks *lacks)
{
    Arena *a = placer->arena;
    const HostFacts *source = by_key(placer->facts->hosts, vm->host);
    bool cold = !vm->running || device_in_the_way(placer->facts, machine_devices(a, vm->current));
    const char *path = node_key_path(placer->arena, node, "host");
    VmDisks disks = machine_disks(placer->arena, vm->current);
    each(disk, disks) {
        const StorageFacts *storage = host_storage(room->facts, disk->storage);
        bool stays = storage && storage->shared;
        const char *name = stays ? disk->storage : storage_after_move(node, vm, room->facts->name, disk->storage);
        check_storage(placer, room, name, "images", stays ? 0 : disk->size, path, path, lacks);
        if (vm->ha_state && !str_eq(name, disk->storage))
            push(a, *lacks,
                 (Lack){path, str_format(a, "HA cannot move a disk from %s to %s", disk->storage, name),
                        "Use a shared storage, or one that has the same name on both hosts."});
        const StorageFacts *from = source ? host_storage(source, disk->storage) : NULL,
                           *to = host_storage(room->facts, name);
        if (!stays && from && to && (cold || str_starts(disk->slot, "tpmstate")) && !can_stream(disk->volume, from, to))
            push(a, *lacks,
                 (Lack){path,
                        str_format(a, "Proxmox cannot copy %s from %s (%s) to %s (%s)",
                                   cold ? "a stopped VM's disks" : "a TPM's state", from->name, from->type, to->name,
                                   to->type),
                        "Move its disks to a shared storage in an earlier apply, or replace the node."});
    }
}

/* Of all but disks and devices. */
static Lacks lacks_of(Placer *placer, const Room *room, const NodeSpec *node)
{
    Arena *a = placer->arena;
    Lacks lacks = {0};
    if (room->facts->trouble) {
        push(a, lacks,
             (Lack){node_key_path(a, node, node->host ? "host" : "hosts"),
                    str_format(a, "it cannot be seen (%s)", room->facts->trouble),
                    "Bring the host back, or allow another."});
        return lacks;
    }
    if (room->facts->in_maintenance)
        push(a, lacks,
             (Lack){node_key_path(a, node, node->host ? "host" : "hosts"), "it is in maintenance",
                    "Wait until the maintenance has ended, or allow another host."});
    if (strings_have(placer->facts->drained, room->facts->name))
        push(a, lacks,
             (Lack){node_key_path(a, node, node->host ? "host" : "hosts"), "it is drained",
                    str_format(a, "Run `slipway host restore %s %s`, or allow another host.", placer->site->name,
                               room->facts->name)});
    check_memory(placer, room, node, node->memory, &lacks);
    check_bridges(placer, room, node, &lacks);
    return lacks;
}

/* One problem per reason, naming each host that it holds for. */
static void report(Placer *placer, Lacks lacks, Strings hosts)
{
    Arena *a = placer->arena;
    each(lack, lacks) {
        Strings where = {0};
        for (size_t i = 0; i < lacks.count; i++)
            if (str_eq(lacks.items[i].reason, lack->reason))
                strings_add_once(a, &where, hosts.items[hosts.count == 1 ? 0 : i]);
        problem_error(placer->problems, lack->path, lack->hint, "On %s: %s.", strings_join(a, where, ", "),
                      lack->reason);
    }
}

static void report_for(Placer *placer, Lacks lacks, const char *host)
{
    report(placer, lacks, (Strings){&host, 1, 1});
}

static bool host_exists(Placer *placer, const NodeSpec *node, const char *key, const char *host)
{
    Strings names = {0};
    each(room, placer->rooms)
        push(placer->arena, names, room->facts->name);
    if (!strings_have(names, host))
        problem_error(placer->problems, node_key_path(placer->arena, node, key),
                      str_format(placer->arena, "Its hosts are: %s.", strings_join(placer->arena, names, ", ")),
                      "The site %s has no host named %s.", placer->site->name, host);
    return strings_have(names, host);
}

/* Assigned memory rather than used, which moves from second to second and would make plans go stale. */
static bool is_better(const Room *room, const Room *best, bool controlplane)
{
    if (!best || room->nodes[controlplane] != best->nodes[controlplane])
        return !best || room->nodes[controlplane] < best->nodes[controlplane];
    return room->facts->memory - room->memory_assigned > best->facts->memory - best->memory_assigned;
}

static void require_privileges(Placer *placer, const NodeSpec *node, const Room *room)
{
    Arena *a = placer->arena;
    const SiteFacts *facts = placer->facts;
    site_require(placer->problems, SEVERITY_ERROR, facts, node_key_path(a, node, "storage"),
                 str_format(a, "/storage/%s", node->storage), "Datastore.AllocateSpace", "make disks");
    each(disk, node->data_disks)
        site_require(placer->problems, SEVERITY_ERROR, facts, node_key_path(a, node, "dataDisks"),
                     str_format(a, "/storage/%s", disk->storage), "Datastore.AllocateSpace", "make disks");
    each(nic, node->nics)
        if (by_key(room->facts->bridges, nic->bridge) &&
            str_has(by_key(room->facts->bridges, nic->bridge)->type, "ridge"))
            site_require(placer->problems, SEVERITY_ERROR, facts, str_format(a, "%s.bridge", node->network->path),
                         str_format(a, "/sdn/zones/localnetwork/%s%s", nic->bridge,
                                    nic->vlan ? str_format(a, "/%d", nic->vlan) : ""),
                         "SDN.Use", "attach VMs to that bridge");
}

static bool is_allowed_on(const NodeSpec *node, const char *host)
{
    if (node->host)
        return str_eq(node->host, host);
    return (!node->allowed_hosts.count || strings_have(node->allowed_hosts, host)) &&
           (!node->storage_by_host.count || by_key(node->storage_by_host, host));
}

static void occupy(Placer *placer, Room *room, const NodeSpec *node)
{
    require_privileges(placer, node, room);
    room->nodes[node->controlplane]++;
    room->memory_free -= node->memory;
    room->memory_assigned += node->memory;
    spend_on_disks(placer, room, node, 1);
    stock_take(&placer->stock, room->facts->name, node->devices);
}

Placement placer_place(Placer *placer, const NodeSpec *node, Placement preferred, int predecessor)
{
    Arena *a = placer->arena;
    each(host, node->allowed_hosts)
        host_exists(placer, node, "hosts", *host);
    each(choice, node->storage_by_host)
        host_exists(placer, node, "storage", choice->key);
    if ((node->host && !host_exists(placer, node, "host", node->host)) ||
        !stock_knows(&placer->stock, node, node->devices))
        return (Placement){0};
    Room *best = NULL;
    const NodeSpec *fitted = NULL;
    Lacks all = {0};
    Strings hosts = {0};
    each(room, placer->rooms) {
        const char *name = room->facts->name;
        if (!is_allowed_on(node, name))
            continue;
        Lacks lacks = lacks_of(placer, room, node);
        const NodeSpec *there = NULL;
        if (!room->facts->trouble) {
            check_storage(placer, room, placer->site->file_storage, "iso", 0, "site", "site", &lacks);
            check_storage(placer, room, placer->site->file_storage, "import", 0, "site", "site", &lacks);
            there = fit_disks(placer, room, node, preferred.storage, &lacks);
            stock_check(&placer->stock, node, name, node->devices, predecessor, &lacks);
        }
        each(lack, lacks) {
            push(a, all, *lack);
            push(a, hosts, name);
        }
        bool settled = best && str_eq(best->facts->name, preferred.host);
        if (there && !lacks.count && !settled &&
            (str_eq(name, preferred.host) || is_better(room, best, node->controlplane))) {
            best = room;
            fitted = there;
        }
    }
    if (best) {
        occupy(placer, best, fitted);
        return (Placement){best->facts->name, fitted->storage};
    }
    report(placer, all, hosts);
    if (!placer->rooms.count)
        problem_error(placer->problems, "site", "Check the site.", "The site lists no hosts.");
    else if (!all.count && node->storage_by_host.count)
        problem_error(placer->problems, node_key_path(a, node, "storage"), "Add one of its hosts.",
                      "It names no storage for a host that %s may go on.", node->name);
    return (Placement){0};
}

/* A live migration takes no snapshots along, unless ZFS has replicated them. A stopped node is started first. */
static void check_snapshots(Placer *placer, const Room *room, const NodeSpec *node, const Vm *vm)
{
    Arena *a = placer->arena;
    VmDisks disks = machine_disks(a, vm->snapshots.count ? vm->current : (Pairs){0});
    each(disk, disks) {
        const StorageFacts *storage = host_storage(room->facts, disk->storage);
        bool zfs = storage && str_eq(storage->type, "zfspool");
        if (!storage || storage->shared)
            continue;
        problem_add(placer->problems, zfs ? SEVERITY_WARNING : SEVERITY_ERROR, node_key_path(a, node, "host"),
                    "Delete the snapshots in Proxmox first.",
                    "Proxmox cannot migrate %s while VM %d has snapshots (%s) on the local storage %s%s.", node->name,
                    vm->vmid, strings_join(a, vm->snapshots, ", "), disk->storage,
                    zfs ? ", unless it is replicated to that host" : "");
    }
}

/* Its own as it is to be, and those that someone else gave it. */
static Devices devices_to_move(Placer *placer, const NodeSpec *node, const Vm *vm)
{
    Arena *a = placer->arena;
    Devices present = machine_devices(a, vm->config), all = {0};
    Strings known = {0};
    each(device, node->devices) {
        push(a, all, *device);
        push(a, known, device_identity(a, device));
    }
    each(device, present) {
        if (!device->mapping)
            problem_error(placer->problems, node_key_path(a, node, "host"),
                          "Give it the device through a resource mapping, or take it off the VM.",
                          "Proxmox cannot migrate %s, which has its host's device %s.", node->name, device->address);
        else if (!strings_have(known, device_identity(a, device)))
            push(a, all, *device);
    }
    return all;
}

static void check_allowed_targets(const Placer *placer, const NodeSpec *node, const Vm *vm, const char *host,
                                  Lacks *lacks)
{
    Arena *a = placer->arena;
    const char *rule = ha_rule_against(a, placer->facts, vm, host);
    if (rule)
        push(a, *lacks,
             (Lack){node_key_path(a, node, "host"), str_format(a, "the HA rule %s keeps it away", rule),
                    "Choose another host, or change the rule under Datacenter > HA in Proxmox."});
    if (replication_forbids(placer->facts, vm, host))
        push(a, *lacks,
             (Lack){node_key_path(a, node, "host"), "the VM is replicated, but not to this host",
                    "Choose a host that it is replicated to, or add a replication job in Proxmox."});
}

void placer_check_move(Placer *placer, const NodeSpec *node, const Vm *vm)
{
    Room *room = host_exists(placer, node, "host", node->host) ? room_of(placer, node->host) : NULL;
    if (!room)
        return;
    Lacks lacks = lacks_of(placer, room, node);
    Devices devices = devices_to_move(placer, node, vm);
    if (!room->facts->trouble) {
        check_moved_disks(placer, room, node, vm, &lacks);
        stock_check(&placer->stock, node, node->host, devices, vm->vmid, &lacks);
    }
    check_allowed_targets(placer, node, vm, node->host, &lacks);
    report_for(placer, lacks, node->host);
    check_snapshots(placer, room, node, vm);
    stock_take(&placer->stock, node->host, devices);
    room->memory_free -= node->memory;
    room->memory_assigned += node->memory;
    site_require(placer->problems, SEVERITY_ERROR, placer->facts, node_key_path(placer->arena, node, "host"), "/vms",
                 "VM.Migrate", "move a node to another host");
}

void placer_continue(Placer *placer, const Placer *earlier)
{
    each(room, placer->rooms) {
        const Room *before = room_of(earlier, room->facts->name);
        room->memory_free = before ? before->memory_free : room->memory_free;
        room->memory_assigned = before ? before->memory_assigned : room->memory_assigned;
    }
    placer->spent = earlier->spent;
    placer->stock.taken = earlier->stock.taken;
}

/* With the size that its VM has, and no wish for a host. */
static NodeSpec as_it_runs(Arena *a, const NodeSpec *node, const Vm *vm)
{
    NodeSpec running = *node;
    running.host = NULL;
    running.memory = machine_memory(a, vm->current);
    running.cores = machine_cores(vm->current);
    return running;
}

const char *placer_refusal(Placer *placer, const NodeSpec *node, const Vm *vm, const char *host)
{
    Arena *a = placer->arena;
    const Room *room = room_of(placer, host);
    const NodeSpec running = as_it_runs(a, node, vm);
    if (!room || !is_allowed_on(&running, host))
        return str_format(a, "Its definition does not allow %s.", host);
    Lacks lacks = lacks_of(placer, room, &running);
    if (!room->facts->trouble) {
        check_moved_disks(placer, room, &running, vm, &lacks);
        stock_check(&placer->stock, &running, host, machine_devices(a, vm->current), vm->vmid, &lacks);
        check_allowed_targets(placer, node, vm, host, &lacks);
    }
    if (processors_differ(a, placer->facts, vm, host))
        push(a, lacks, (Lack){.reason = "another processor, which a guest of its CPU type may not survive"});
    if (!site_allows(placer->facts, "/vms", "VM.Migrate"))
        push(a, lacks, (Lack){.reason = "the token lacks VM.Migrate"});
    return lacks.count ? str_format(a, "On %s: %s.", host, lacks.items[0].reason) : NULL;
}

const char *placer_find_refuge(Placer *placer, const NodeSpec *node, const Vm *vm, const char **why)
{
    Strings refusals = {0};
    const Room *best = NULL;
    each(room, placer->rooms) {
        if (str_eq(room->facts->name, vm->host))
            continue;
        const char *refusal = placer_refusal(placer, node, vm, room->facts->name);
        if (refusal)
            push(placer->arena, refusals, refusal);
        else if (is_better(room, best, node->controlplane))
            best = room;
    }
    *why = str_or(strings_join(placer->arena, refusals, " "), "The site has no other host.");
    return best ? best->facts->name : NULL;
}

void placer_migrate(Placer *placer, const NodeSpec *node, const Vm *vm, const char *host)
{
    Arena *a = placer->arena;
    Room *room = room_of(placer, host);
    VmDisks disks = machine_disks(a, vm->current);
    room->nodes[node->controlplane]++;
    room->memory_free -= machine_memory(a, vm->current);
    room->memory_assigned += machine_memory(a, vm->current);
    each(disk, disks) {
        const StorageFacts *storage = host_storage(room->facts, disk->storage);
        if (!storage || !storage->shared)
            spend(placer, room, storage_after_move(node, vm, host, disk->storage), disk->size);
    }
    stock_take(&placer->stock, host, machine_devices(a, vm->current));
}

void placer_check_growth(Placer *placer, const NodeSpec *node, const Vm *vm, Adjustments adjustments, bool moves)
{
    Arena *a = placer->arena;
    Devices added = {0};
    Room *room = room_of(placer, vm->host);
    if (!room || room->facts->trouble)
        return;
    Lacks lacks = {0};
    each(choice, node->storage_by_host)
        host_exists(placer, node, "storage", choice->key);
    each(adjustment, adjustments) {
        const char *path = adjustment->field.path,
                   *key = node_key_path(a, node, str_slice(a, path, strcspn(path, ".[")));
        if (adjustment->device) {
            push(a, added, *adjustment->device);
        } else if (str_matches(path, "^(memory|cores|sockets)$")) {
            bool counted = vm->running || placer->spec->memory_overcommit > 0;
            int64_t more = str_eq(path, "memory") ? node->memory - (counted ? machine_memory(a, vm->current) : 0) : 0;
            check_memory(placer, room, node, more, &lacks);
            room->memory_free -= more > 0 ? more : 0;
            room->memory_assigned += more > 0 ? more : 0;
        } else if (str_eq(path, "network") || str_starts(path, "extraNics")) {
            check_bridges(placer, room, node, &lacks);
        } else if (adjustment->storage) {
            check_storage(placer, room, adjustment->storage, "images", adjustment->space, key, key, &lacks);
            spend(placer, room, adjustment->storage, adjustment->space);
        }
    }
    if (stock_knows(&placer->stock, node, added) && added.count && !moves) {
        stock_check(&placer->stock, node, vm->host, node->devices, vm->vmid, &lacks);
        stock_take(&placer->stock, vm->host, added);
    }
    report_for(placer, lacks, vm->host);
}
