/* What Proxmox refuses only once it is asked, found while planning. */
#include "internal.h"

enum { USUAL_MTU = 1500 };

/* From the lists, because reading one zone takes SDN.Allocate. */
static void observe_vnets(Arena *a, Proxmox *proxmox, SiteFacts *facts)
{
    AUTO_ERROR unknown = {0};
    json_t *vnets = proxmox_get(a, proxmox, &unknown, "/cluster/sdn/vnets");
    const json_t *zones = json_array_size(vnets) ? proxmox_get(a, proxmox, &unknown, "/cluster/sdn/zones") : NULL;
    each_json(vnet, vnets)
        push(a, facts->vnets, (Vnet){jstr(vnet, "vnet"), (int)jint(jfind(zones, "zone", jstr(vnet, "zone")), "mtu")});
}

int vnet_mtu(const SiteFacts *site, const char *name)
{
    each(vnet, site->vnets)
        if (str_eq(vnet->name, name))
            return vnet->mtu;
    return 0;
}

void site_observe_limits(Arena *a, Proxmox *proxmox, SiteFacts *facts, const Spec *spec)
{
    AUTO_ERROR unknown = {0};
    const json_t *options = proxmox_get(a, proxmox, &unknown, "/cluster/options");
    facts->tags =
        (TagPolicy){!str_eq(str_or(jstr(options, "user-tag-access.user-allow"), "free"), "free"),
                    jstrings(a, jget(options, "allowed-tags")), jstrings(a, jget(options, "registered-tags"))};
    bool sets_mtu = false;
    each(node, spec->nodes)
        each(nic, node->nics)
            sets_mtu = sets_mtu || nic->mtu;
    if (sets_mtu)
        observe_vnets(a, proxmox, facts);
    if (spec->storage_overcommit > 0)
        observe_provisioning(a, proxmox, facts, spec);
    each(host, facts->hosts) {
        if (host->trouble)
            continue;
        if (sets_mtu)
            proxmox_read(a, proxmox, &host_interfaces_codec, &host->interfaces, &unknown, "/nodes/%s/network",
                         host->name);
        if (facts->cpu_types.count)
            continue;
        each_json(type, proxmox_get(a, proxmox, &unknown, "/nodes/%s/capabilities/qemu/cpu", host->name))
            push(a, facts->cpu_types, str_or(jstr(type, "name"), "?"));
    }
}

static int own_mtu(const HostFacts *host, const char *name)
{
    const HostInterface *interface = by_key(host->interfaces, name);
    return interface ? interface->mtu : 0;
}

/* A bridge without an MTU of its own has the smallest of its ports'. */
int bridge_mtu(Arena *a, const HostFacts *host, const char *name)
{
    const HostInterface *bridge = by_key(host->interfaces, name);
    if (!bridge || bridge->mtu)
        return own_mtu(host, name);
    int smallest = 0;
    Strings ports = str_split(a, str_or(bridge->bridge_ports, bridge->ovs_ports), " ");
    each(port, ports) {
        /* A VLAN, such as bond0.30, has its parent's. */
        int own = own_mtu(host, *port), parent = own_mtu(host, str_slice(a, *port, strcspn(*port, "."))),
            mtu = own      ? own
                  : parent ? parent
                           : USUAL_MTU;
        smallest = smallest && smallest < mtu ? smallest : mtu;
    }
    return smallest ? smallest : USUAL_MTU;
}

bool require_cpu_access(Arena *a, const SiteFacts *site, const char *path, const char *cpu_type, Problems *problems)
{
    static const char prefix[] = "custom-";
    if (!str_starts(cpu_type, prefix) || !site_is_at_least(site, 9, 2))
        return true;
    const char *mapping = str_format(a, "/mapping/cpu/%s", cpu_type + strlen(prefix));
    if (site_allows(site, mapping, "Mapping.Use"))
        return true;
    problem_error(problems, path,
                  str_format(a,
                             "On a Proxmox host, run `pveum acl modify %s --users slipway@pve --roles PVEMappingUser`.",
                             mapping),
                  "The token lacks Mapping.Use on %s, which Slipway needs to use the CPU type %s.", mapping, cpu_type);
    return false;
}

static void check_cpu_type(Arena *a, const SiteFacts *site, const NodeSpec *node, Problems *problems)
{
    const char *path = node_key_path(a, node, "cpuType");
    if (str_has(jdump(a, jget(node->json, "cpuFlags")), "nested-virt") && !site_is_at_least(site, 9, 1))
        problem_error(problems, node_key_path(a, node, "cpuFlags"), "Use `cpuType: host` instead.",
                      "Proxmox has the CPU flag nested-virt only from version 9.1.");
    if (!node->cpu_type || !require_cpu_access(a, site, path, node->cpu_type, problems) || !site->cpu_types.count ||
        strings_have(site->cpu_types, node->cpu_type))
        return;
    const char *nearest = strings_nearest(site->cpu_types, node->cpu_type);
    problem_error(problems, path,
                  nearest ? str_format(a, "Did you mean %s?", nearest)
                          : "Proxmox lists its types under a VM's Hardware > Processors.",
                  "Proxmox has no CPU type named %s.", node->cpu_type);
}

/* The policy judges each tag that is put on or taken off. */
static void check_tags(Arena *a, const SiteFacts *site, const NodeSpec *node, Strings from, Strings to,
                       Severity severity, Problems *problems)
{
    Strings changed = {0};
    each(tag, to)
        if (!strings_have(from, *tag))
            push(a, changed, *tag);
    each(tag, from)
        if (!strings_have(to, *tag))
            push(a, changed, *tag);
    each(tag, changed) {
        bool registered = strings_have(site->tags.registered, *tag);
        if (site_allows(site, "/", "Sys.Modify") ||
            (!registered && (!site->tags.restricted || strings_have(site->tags.allowed, *tag))))
            continue;
        problem_add(problems, severity, strings_have(node->tags, *tag) ? node_key_path(a, node, "tags") : "site",
                    registered ? "Take it off Datacenter > Options > Registered Tags in Proxmox."
                               : "Add it to the list under Datacenter > Options > User Tag Access in Proxmox.",
                    "The data centre's tag policy does not let the token %s the tag %s.",
                    strings_have(to, *tag) ? "set" : "remove", *tag);
    }
}

void machine_check_creation(Arena *a, const SiteFacts *site, const Spec *spec, const NodeSpec *node, const Vm *cloned,
                            Problems *problems)
{
    check_cpu_type(a, site, node, problems);
    /* Before 9.2, a create is not held to the policy. Changing a clone's tags always is. */
    check_tags(a, site, node, machine_tags(a, cloned ? cloned->current : (Pairs){0}), wanted_tags(a, spec, node),
               cloned || site_is_at_least(site, 9, 2) ? SEVERITY_ERROR : SEVERITY_WARNING, problems);
}

static bool suits_io_uring(const SiteFacts *site, const Vm *vm, const char *name)
{
    const HostFacts *host = site_host(site, vm->host);
    const StorageFacts *storage = host ? host_storage(host, name) : NULL;
    return !storage || !str_matches(storage->type, "^(lvm|cifs)$");
}

static void check_disk_move(Arena *a, const SiteFacts *site, const NodeSpec *node, const Vm *vm, Adjustment *move,
                            Problems *problems)
{
    const char *path = move->field.path;
    const HostFacts *host = site_host(site, vm->host);
    const StorageFacts *target = host ? host_storage(host, move->storage) : NULL;
    if (target && !storage_takes_format(target, pairs_get(move->parameters, "format")))
        problem_error(problems, node_key_path(a, node, "diskOptions"), "Use `format: raw`, or leave it out.",
                      "The storage %s holds no qcow2 files.", target->name);
    if (vm->snapshots.count)
        problem_error(problems, node_key_path(a, node, str_slice(a, path, strcspn(path, "."))),
                      "Delete the snapshots in Proxmox first.",
                      "Proxmox cannot move a disk of %s to %s while VM %d has snapshots (%s).", node->name,
                      move->storage, vm->vmid, strings_join(a, vm->snapshots, ", "));
    VmDisks disks = machine_disks(a, vm->current);
    each(disk, disks) {
        /* From machine version 10, the default is changed for the target as the disk is copied. */
        bool by_default = !str_matches(vm->machine_type, "-[0-9]{2,}\\.") && suits_io_uring(site, vm, disk->storage);
        if (!str_eq(disk->slot, pairs_get(move->parameters, "disk")) || !vm->running ||
            suits_io_uring(site, vm, move->storage) || !(disk->aio ? str_eq(disk->aio, "io_uring") : by_default))
            continue;
        move->field.effect = EFFECT_RESTART;
        move->field.why = "The disk uses io_uring, so Proxmox copies it to that storage only while the VM is off.";
    }
}

void machine_check_adjustments(Arena *a, const SiteFacts *site, const NodeSpec *node, const Vm *vm,
                               Adjustments adjustments, Problems *problems)
{
    each(adjustment, adjustments) {
        if (adjustment->kind == ADJUST_MOVE_DISK)
            check_disk_move(a, site, node, vm, adjustment, problems);
        else if (adjustment->kind == ADJUST_SET && pairs_get(adjustment->parameters, "cpu"))
            check_cpu_type(a, site, node, problems);
        else if (pairs_get(adjustment->parameters, "tags"))
            check_tags(a, site, node, machine_tags(a, vm->config), machine_tags(a, adjustment->parameters),
                       SEVERITY_ERROR, problems);
    }
}
