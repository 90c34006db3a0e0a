/* Which of the site's devices are free. Pure. Proxmox itself notices one too many only when the VM starts. */
#include "internal.h"

static void report_unknown(DeviceStock *stock, const Device *device, const char *path)
{
    Arena *a = stock->arena;
    Strings names = {0};
    each(mapping, stock->facts->mappings)
        if (mapping->kind == device->kind)
            push(a, names, mapping->name);
    if (stock->facts->mappings_trouble) {
        problem_error(stock->problems, path, "Plan again.", "The site's resource mappings cannot be read: %s.",
                      stock->facts->mappings_trouble);
        return;
    }
    each(mapping, stock->facts->mappings)
        if (str_eq(mapping->name, device->mapping)) {
            problem_error(stock->problems, path,
                          str_format(a, "Write `{%s: %s}`.", device_kind_name(mapping->kind), mapping->name),
                          "%s is a mapping of the other kind.", mapping->name);
            return;
        }
    problem_error(stock->problems, path,
                  str_format(a, "It sees: %s. Add yours under Datacenter > Resource Mappings in Proxmox, and run `%s`.",
                             str_or(strings_join(a, names, ", "), "none"),
                             mapping_grant_command(a, stock->site, device->kind, device->mapping)),
                  "The token sees no %s mapping named %s.", device->kind == DEVICE_PCI ? "PCI" : "USB",
                  device->mapping);
}

bool stock_knows(DeviceStock *stock, const NodeSpec *node, Devices devices)
{
    Arena *a = stock->arena;
    const char *path = node_key_path(a, node, "devices");
    bool known = true;
    each(device, devices) {
        const char *place = mapping_path(a, device->kind, device->mapping);
        known = known && site_mapping(stock->facts, device);
        if (!site_mapping(stock->facts, device))
            report_unknown(stock, device, path);
        else if (!site_allows(stock->facts, place, "Mapping.Use"))
            problem_error(stock->problems, path,
                          str_format(a, "On a Proxmox host, run `%s`.",
                                     mapping_grant_command(a, stock->site, device->kind, device->mapping)),
                          "The token lacks Mapping.Use on %s, which Slipway needs to use that device.", place);
    }
    return known;
}

static bool draws_on(const Device *device, const Device *other)
{
    return device->kind == other->kind && str_eq(device->mapping, other->mapping);
}

/* Those that this plan has handed out on the host, and this node's up to and with `device`. */
static int count_wanted(const DeviceStock *stock, const char *host, Devices devices, const Device *device)
{
    int count = 0;
    each(taken, stock->taken)
        count += str_eq(taken->host, host) && draws_on(&taken->device, device);
    for (const Device *earlier = devices.items; earlier <= device; earlier++)
        count += draws_on(earlier, device);
    return count;
}

static bool is_leaving(const DeviceStock *stock, const DeviceHolder *holder, int own_vmid)
{
    return holder->vmid == own_vmid || vmids_have(stock->released, holder->vmid);
}

typedef struct {
    const NodeSpec *node;
    const Device *device;
    const MappedDevices *mapped;
    int wanted, own_vmid;
} Demand;

static Lack lack_of_share(const DeviceStock *stock, Demand demand)
{
    Arena *a = stock->arena;
    const Device *device = demand.device;
    Pairs types = demand.mapped->mediated_types;
    int64_t left = pairs_int(types, device->mediated_type);
    each(holder, demand.mapped->holders)
        left += holder->mediated && is_leaving(stock, holder, demand.own_vmid);
    if (!by_key(types, device->mediated_type))
        return (Lack){.reason = str_format(a, "%s has no mediated type %s", device->mapping, device->mediated_type),
                      .hint = types.count ? str_format(a, "It has: %s.", strings_join(a, pairs_keys(a, types), ", "))
                                          : "Turn on Use with Mediated Devices for the mapping, or remove `mdev`."};
    if (demand.wanted > left)
        return (Lack){.reason = str_format(a, "%s has no %s left", device->mapping, device->mediated_type),
                      .hint = "Use a smaller type, or fewer nodes with it."};
    return (Lack){0};
}

/* A guest that is off and stays so gives way to a node whose host is pinned. */
static Lack lack_of_whole(const DeviceStock *stock, Demand demand)
{
    Arena *a = stock->arena;
    Strings busy = {0}, idle = {0};
    each(holder, demand.mapped->holders)
        if (!is_leaving(stock, holder, demand.own_vmid))
            push(a, *(holder->idle ? &idle : &busy), str_format(a, "VM %d (%s)", holder->vmid, holder->name));
    size_t there = demand.mapped->addresses.count, needed = busy.count + (size_t)demand.wanted;
    const char *name = demand.device->mapping;
    if (needed + idle.count <= there)
        return (Lack){0};
    if (needed <= there && demand.node->host) {
        problem_warning(stock->problems, node_key_path(a, demand.node, "devices"),
                        "Only one of them can run at a time.", "%s shares %s with %s, which is off.", demand.node->name,
                        name, strings_join(a, idle, ", "));
        return (Lack){0};
    }
    if (needed <= there)
        return (Lack){.reason = str_format(a, "%s belongs to %s, which is off", name, strings_join(a, idle, ", ")),
                      .hint = "Take it from that VM, or pin the node's `host` to share it with it."};
    return (Lack){.reason = busy.count ? str_format(a, "%s is taken by %s", name, strings_join(a, busy, ", "))
                                       : str_format(a, "no %s is left for %s", name, demand.node->name),
                  .hint = "Use fewer nodes with it, or add a device to the mapping. One that another node gives up is "
                          "free from the next apply."};
}

void stock_check(DeviceStock *stock, const NodeSpec *node, const char *host, Devices devices, int own_vmid,
                 Lacks *lacks)
{
    Arena *a = stock->arena;
    each(device, devices) {
        const Mapping *mapping = site_mapping(stock->facts, device);
        if (!mapping)
            continue;
        Demand demand = {node, device, by_key(mapping->hosts, host), count_wanted(stock, host, devices, device),
                         own_vmid};
        Strings hosts = {0};
        each(mapped, mapping->hosts)
            push(a, hosts, mapped->host);
        Lack lack =
            !demand.mapped ? (Lack){.reason = str_format(a, "there is no %s", mapping->name),
                                    .hint = str_format(a, "The mapping has devices on: %s.",
                                                       str_or(strings_join(a, hosts, ", "), "no host"))}
            : str_or(demand.mapped->trouble, NULL)
                ? (Lack){.reason = str_format(a, "%s cannot be used (%s)", mapping->name, demand.mapped->trouble),
                         .hint = "Look at it under Datacenter > Resource Mappings in Proxmox."}
            : device->mediated_type ? lack_of_share(stock, demand)
                                    : lack_of_whole(stock, demand);
        lack.path = node_key_path(a, node, "devices");
        if (lack.reason)
            push(a, *lacks, lack);
    }
}

void stock_take(DeviceStock *stock, const char *host, Devices devices)
{
    each(device, devices)
        push(stock->arena, stock->taken, (TakenDevice){host, *device});
}
