/* What keeps a VM from migrating, besides room on the other host. */
#include "internal.h"

void site_observe_processors(Arena *a, Proxmox *proxmox, SiteFacts *facts)
{
    AUTO_ERROR unknown = {0};
    each(host, facts->hosts)
        if (!host->trouble)
            host->cpu_model = jstr(proxmox_get(a, proxmox, &unknown, "/nodes/%s/status", host->name), "cpuinfo.model");
}

void site_observe_ha_rules(Arena *a, Proxmox *proxmox, SiteFacts *facts)
{
    AUTO_ERROR unknown = {0};
    if (site_is_at_least(facts, 9, 0) && site_allows(facts, "/", "Sys.Audit"))
        proxmox_read(a, proxmox, &ha_rules_codec, &facts->ha_rules, &unknown, "/cluster/ha/rules");
}

void site_observe_replications(Arena *a, Proxmox *proxmox, SiteFacts *facts)
{
    AUTO_ERROR unknown = {0};
    proxmox_read(a, proxmox, &replications_codec, &facts->replications, &unknown, "/cluster/replication");
}

static bool has_any_mac(Arena *a, json_t *config, Strings macs)
{
    Strings keys = jkeys(a, config);
    each(key, keys)
        each(mac, macs)
            if (str_starts(*key, "net") && str_has(str_lower(a, jstr(config, *key)), *mac))
                return true;
    return false;
}

void site_find_appliance(Arena *a, Proxmox *proxmox, SiteFacts *facts, const char *host, Strings macs)
{
    AUTO_ERROR unknown = {0};
    each(guest, facts->guests)
        if (!facts->own_vmid && str_eq(guest->host, host) && str_eq(guest->status, "running") &&
            has_any_mac(a, proxmox_get(a, proxmox, &unknown, "/nodes/%s/%s/%d/config", host, guest->type, guest->vmid),
                        macs))
            facts->own_vmid = guest->vmid;
}

static const StorageFacts *local_storage_of(Arena *a, const HostFacts *host, const char *volume)
{
    const StorageFacts *storage = host ? host_storage(host, str_slice(a, volume, strcspn(volume, ":"))) : NULL;
    return storage && !storage->shared ? storage : NULL;
}

static const char *local_cdrom(Arena *a, const HostFacts *host, const Vm *vm)
{
    each(setting, vm->current) {
        const char *file = pairs_get(properties_parse(a, setting->value, "file"), "file");
        if (str_matches(setting->key, "^(ide|sata|scsi)[0-9]+$") && str_has(file, ":iso/") &&
            local_storage_of(a, host, file))
            return file;
    }
    return NULL;
}

/* After scan_local_volumes in qemu-server's QemuMigrate.pm. */
static const char *disk_obstacle(Arena *a, const HostFacts *host, const Vm *vm)
{
    VmDisks disks = machine_disks(a, vm->current);
    Strings own = machine_volumes(a, vm);
    each(disk, disks) {
        if (str_starts(disk->volume, "/"))
            return str_format(a, "It has its host's disk %s.", disk->volume);
        if (!local_storage_of(a, host, disk->volume))
            continue;
        if (!strings_have(own, disk->volume))
            return str_format(a, "It holds %s, a local volume of another owner.", disk->volume);
        if (str_matches(disk->volume, "[:/]base(vol)?-[0-9]+-.*/"))
            return str_format(a, "It is a linked clone on the local storage %s.", disk->storage);
        if (vm->snapshots.count)
            return str_format(a, "It has snapshots on the local storage %s.", disk->storage);
    }
    return local_cdrom(a, host, vm) ? str_format(a, "It has the local ISO %s.", local_cdrom(a, host, vm)) : NULL;
}

const char *migration_obstacle(Arena *a, const SiteFacts *site, const Vm *vm)
{
    Devices devices = machine_devices(a, vm->current);
    each(device, devices)
        if (!device->mapping)
            return str_format(a, "It has its host's device %s.", device->address);
    const char *device = vm->running ? device_in_the_way(site, devices) : NULL;
    return device           ? str_format(a, "With the device %s, it cannot migrate while it runs.", device)
           : vm->hibernated ? "It is hibernated."
                            : disk_obstacle(a, site_host(site, vm->host), vm);
}

/* A host that a rule does not name comes last. */
static int64_t priority_of(Arena *a, const HaRule *rule, const char *host)
{
    Strings entries = str_split(a, rule->hosts, ",");
    each(entry, entries) {
        Strings parts = str_split(a, *entry, ":");
        int64_t priority = 0;
        if (parts.count && str_eq(parts.items[0], host))
            return parts.count > 1 && str_to_int(parts.items[1], &priority) ? priority : 0;
    }
    return -1;
}

/* HA would move the VM on to such a host at once. */
static bool prefers_another(Arena *a, const SiteFacts *site, const HaRule *rule, const char *target)
{
    each(host, site->hosts)
        if (!host->offline && !host->in_maintenance && priority_of(a, rule, host->name) > priority_of(a, rule, target))
            return true;
    return false;
}

static bool rule_forbids(Arena *a, const SiteFacts *site, const HaRule *rule, const Vm *vm, const char *target)
{
    Strings resources = str_split(a, rule->resources, ",");
    if (rule->disabled || !strings_have(resources, ha_resource_id(a, vm->vmid)))
        return false;
    if (rule->hosts)
        return priority_of(a, rule, target) < 0 || prefers_another(a, site, rule, target);
    each(guest, site->guests)
        if (str_eq(rule->affinity, "negative") && guest->vmid != vm->vmid && str_eq(guest->host, target) &&
            strings_have(resources, str_format(a, "%s:%d", is_listed_vm(guest) ? "vm" : "ct", guest->vmid)))
            return true;
    return false;
}

const char *ha_rule_against(Arena *a, const SiteFacts *site, const Vm *vm, const char *target)
{
    each(rule, site->ha_rules)
        if (vm->ha_state && rule_forbids(a, site, rule, vm, target))
            return rule->name;
    return NULL;
}

bool processors_differ(Arena *a, const SiteFacts *site, const Vm *vm, const char *target)
{
    const HostFacts *from = site_host(site, vm->host), *to = site_host(site, target);
    return vm->running && str_matches(machine_cpu_type(a, vm->current), "^(host|max)$") &&
           !(from && to && from->cpu_model && str_eq(from->cpu_model, to->cpu_model));
}

bool replication_forbids(const SiteFacts *site, const Vm *vm, const char *target)
{
    bool replicated = false, to_target = false;
    each(job, site->replications) {
        replicated = replicated || job->vmid == vm->vmid;
        to_target = to_target || (job->vmid == vm->vmid && str_eq(job->target, target));
    }
    return vm->running && replicated && !to_target;
}
