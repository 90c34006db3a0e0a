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
    Problems *problems;
    LIST(Room) rooms;
    LIST(SpentSpace) spent;
};

/* Why a host will not do. */
typedef struct {
    const char *path, *reason, *hint;
} Lack;
typedef LIST(Lack) Lacks;

/* What a host calls used includes the ZFS cache, which gives way to guests. What its guests are given overstates too,
   where they share or have not touched their memory. So each is a bound, and the smaller one counts. */
static int64_t free_memory(const HostFacts *host)
{
    int64_t given = host->memory_running + 2 * GIB; /* with the host's own need */
    return host->memory - (given < host->memory_used ? given : host->memory_used);
}

Placer *placer_new(Arena *a, const Site *site, const SiteFacts *facts, Problems *problems)
{
    Placer *placer = NEW(a, Placer);
    *placer = (Placer){.arena = a, .site = site, .facts = facts, .problems = problems};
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
    int64_t left = storage ? storage->available - spend(placer, room, name, 0) : 0;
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
                        "On %s, %s is left once the nodes before it are placed. Use smaller disks or another storage.",
                        room->facts->name, size_approximate(a, left))});
}

static void check_memory(const Placer *placer, const Room *room, const NodeSpec *node, int64_t more, Lacks *lacks)
{
    Arena *a = placer->arena;
    if (more > 0 && more > room->memory_free)
        push(a, *lacks,
             (Lack){
                 node_key_path(a, node, "memory"),
                 str_format(a, "too little free memory for %s", size_format(a, node->memory)),
                 str_format(
                     a,
                     "On %s, %s is left once the nodes before it are placed. Lower memory or the count, or free some.",
                     room->facts->name, size_approximate(a, room->memory_free))});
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
                 (Lack){first ? "network.bridge" : node_key_path(a, node, "extraNics"),
                        str_format(a, "no bridge named %s", nic->bridge),
                        str_format(a, "Bridges that the token may use (SDN.Use) on %s: %s.", room->facts->name,
                                   str_or(strings_join(a, names, ", "), "none"))});
        else if (limit && nic->mtu > limit)
            push(a, *lacks,
                 (Lack){first ? "network.mtu" : node_key_path(a, node, "extraNics"),
                        str_format(a, "the bridge %s has an MTU of %d, less than %d", nic->bridge, limit, nic->mtu),
                        "Use a smaller MTU, or raise the bridge's under the host's System > Network in Proxmox."});
        else if (zone_limit && nic->mtu > zone_limit)
            push(a, *lacks,
                 (Lack){first ? "network.mtu" : node_key_path(a, node, "extraNics"),
                        str_format(a, "the VNet %s has an MTU of %d, less than %d", nic->bridge, zone_limit, nic->mtu),
                        "Use a smaller MTU, or raise the zone's under Datacenter > SDN > Zones in Proxmox."});
    }
}

static Lacks lacks_of(Placer *placer, const Room *room, const NodeSpec *node, const Vm *moving)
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
    check_memory(placer, room, node, node->memory, &lacks);
    check_bridges(placer, room, node, &lacks);
    if (moving) {
        const char *path = node_key_path(a, node, "host");
        VmDisks disks = machine_disks(a, moving->current);
        each(disk, disks) {
            const StorageFacts *storage = host_storage(room->facts, disk->storage);
            check_storage(placer, room, disk->storage, "images", storage && storage->shared ? 0 : disk->size, path,
                          path, &lacks);
        }
        return lacks;
    }
    check_storage(placer, room, placer->site->file_storage, "iso", 0, "site", "site", &lacks);
    check_storage(placer, room, placer->site->file_storage, "import", 0, "site", "site", &lacks);
    check_storage(placer, room, node->storage, "images", node->disk, node_key_path(a, node, "storage"),
                  node_key_path(a, node, "disk"), &lacks);
    spend(placer, room, node->storage, node->disk);
    each(disk, node->data_disks) {
        const char *path = node_key_path(a, node, "dataDisks");
        check_storage(placer, room, disk->storage, "images", disk->size,
                      str_eq(disk->storage, node->storage) ? node_key_path(a, node, "storage") : path, path, &lacks);
        spend(placer, room, disk->storage, disk->size);
    }
    spend(placer, room, node->storage, -node->disk);
    each(disk, node->data_disks)
        spend(placer, room, disk->storage, -disk->size);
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
            site_require(placer->problems, SEVERITY_ERROR, facts, "network.bridge",
                         str_format(a, "/sdn/zones/localnetwork/%s%s", nic->bridge,
                                    nic->vlan ? str_format(a, "/%d", nic->vlan) : ""),
                         "SDN.Use", "attach VMs to that bridge");
}

const char *placer_place(Placer *placer, const NodeSpec *node, const char *preferred)
{
    Arena *a = placer->arena;
    each(host, node->allowed_hosts)
        host_exists(placer, node, "hosts", *host);
    if (node->host && !host_exists(placer, node, "host", node->host))
        return NULL;
    Room *best = NULL;
    Lacks all = {0};
    Strings hosts = {0};
    each(room, placer->rooms) {
        const char *name = room->facts->name;
        if (node->host ? !str_eq(node->host, name)
                       : node->allowed_hosts.count && !strings_have(node->allowed_hosts, name))
            continue;
        Lacks lacks = lacks_of(placer, room, node, NULL);
        each(lack, lacks) {
            push(a, all, *lack);
            push(a, hosts, name);
        }
        bool settled = best && str_eq(best->facts->name, preferred);
        if (!lacks.count && !settled && (str_eq(name, preferred) || is_better(room, best, node->controlplane)))
            best = room;
    }
    if (!best) {
        report(placer, all, hosts);
        if (!placer->rooms.count)
            problem_error(placer->problems, "site", "Check the site.", "The site lists no hosts.");
        return NULL;
    }
    require_privileges(placer, node, best);
    best->nodes[node->controlplane]++;
    best->memory_free -= node->memory;
    best->memory_assigned += node->memory;
    spend(placer, best, node->storage, node->disk);
    each(disk, node->data_disks)
        spend(placer, best, disk->storage, disk->size);
    return best->facts->name;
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

void placer_check_move(Placer *placer, const NodeSpec *node, const Vm *vm)
{
    Room *room = host_exists(placer, node, "host", node->host) ? room_of(placer, node->host) : NULL;
    if (!room)
        return;
    report_for(placer, lacks_of(placer, room, node, vm), node->host);
    check_snapshots(placer, room, node, vm);
    room->memory_free -= node->memory;
    site_require(placer->problems, SEVERITY_ERROR, placer->facts, node_key_path(placer->arena, node, "host"), "/vms",
                 "VM.Migrate", "move a node to another host");
}

void placer_check_growth(Placer *placer, const NodeSpec *node, const Vm *vm, Adjustments adjustments)
{
    Arena *a = placer->arena;
    Room *room = room_of(placer, vm->host);
    if (!room || room->facts->trouble)
        return;
    Lacks lacks = {0};
    each(adjustment, adjustments) {
        const char *path = adjustment->field.path,
                   *key = node_key_path(a, node, str_slice(a, path, strcspn(path, ".[")));
        if (str_eq(path, "memory") || str_eq(path, "cores")) {
            int64_t more =
                str_eq(path, "memory") ? node->memory - (vm->running ? machine_memory(a, vm->current) : 0) : 0;
            check_memory(placer, room, node, more, &lacks);
            room->memory_free -= more > 0 ? more : 0;
        } else if (str_eq(path, "network") || str_starts(path, "extraNics")) {
            check_bridges(placer, room, node, &lacks);
        } else if (adjustment->storage) {
            check_storage(placer, room, adjustment->storage, "images", adjustment->space, key, key, &lacks);
            spend(placer, room, adjustment->storage, adjustment->space);
        }
    }
    report_for(placer, lacks, vm->host);
}
