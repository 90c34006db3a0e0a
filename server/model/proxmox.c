#include "slipway/model.h"

/* clang-format off */
static const Codec guest_codec = STRUCT_CODEC(ListedGuest,
    MEMBER(ListedGuest, vmid, "vmid", .required = true),
    MEMBER(ListedGuest, type, "type", .required = true),
    MEMBER(ListedGuest, host, "node", .required = true),
    MEMBER(ListedGuest, name, "name"),
    MEMBER(ListedGuest, pool, "pool"),
    MEMBER(ListedGuest, status, "status"),
    MEMBER(ListedGuest, tags, "tags"),
    MEMBER(ListedGuest, template, "template"),
    MEMBER(ListedGuest, memory, "maxmem"));

static const Codec host_codec = STRUCT_CODEC(ListedHost,
    MEMBER(ListedHost, name, "node", .required = true),
    MEMBER(ListedHost, status, "status"),
    MEMBER(ListedHost, ha_state, "hastate"),
    MEMBER(ListedHost, cores, "maxcpu"),
    MEMBER(ListedHost, memory, "maxmem"),
    MEMBER(ListedHost, memory_used, "mem"));

static const Codec storage_codec = STRUCT_CODEC(ListedStorage,
    MEMBER(ListedStorage, name, "storage", .required = true),
    MEMBER(ListedStorage, type, "type", .required = true),
    MEMBER(ListedStorage, content, "content"),
    MEMBER(ListedStorage, shared, "shared"),
    MEMBER(ListedStorage, active, "active"),
    MEMBER(ListedStorage, total, "total"),
    MEMBER(ListedStorage, available, "avail"));

static const Codec ha_rule_codec = STRUCT_CODEC(HaRule,
    MEMBER(HaRule, name, "rule", .required = true),
    MEMBER(HaRule, resources, "resources"),
    MEMBER(HaRule, affinity, "affinity"),
    MEMBER(HaRule, hosts, "nodes"),
    MEMBER(HaRule, disabled, "disable"));

static const Codec replication_codec = STRUCT_CODEC(Replication,
    MEMBER(Replication, target, "target", .required = true),
    MEMBER(Replication, vmid, "guest", .required = true));

static const Codec setting_codec = STRUCT_CODEC(PendingSetting,
    MEMBER(PendingSetting, key, "key", .required = true),
    MEMBER(PendingSetting, value, "value"),
    MEMBER(PendingSetting, pending, "pending"),
    MEMBER(PendingSetting, deleted, "delete"));

const Codec vm_status_codec = STRUCT_CODEC(VmStatus,
    MEMBER(VmStatus, status, "status", .required = true),
    MEMBER(VmStatus, guest_state, "qmpstatus"),
    MEMBER(VmStatus, machine_type, "running-machine"),
    MEMBER(VmStatus, ha_managed, "ha.managed"),
    MEMBER(VmStatus, ha_state, "ha.state"),
    MEMBER(VmStatus, uptime, "uptime"));

static const Codec path_codec = STRUCT_CODEC(PathPrivileges, MEMBER(PathPrivileges, privileges, ""));

static const Codec interface_codec = STRUCT_CODEC(HostInterface,
    MEMBER(HostInterface, name, "iface", .required = true),
    MEMBER(HostInterface, type, "type"),
    MEMBER(HostInterface, cidr, "cidr"),
    MEMBER(HostInterface, gateway, "gateway"),
    MEMBER(HostInterface, mtu, "mtu"),
    MEMBER(HostInterface, bridge_ports, "bridge_ports"),
    MEMBER(HostInterface, ovs_ports, "ovs_ports"));

const Codec firewall_rule_codec = STRUCT_CODEC(FirewallRule,
    MEMBER(FirewallRule, comment, "comment"),
    MEMBER(FirewallRule, source, "source"),
    MEMBER(FirewallRule, dest, "dest"),
    MEMBER(FirewallRule, proto, "proto"),
    MEMBER(FirewallRule, dport, "dport"),
    MEMBER(FirewallRule, type, "type"),
    MEMBER(FirewallRule, action, "action"),
    MEMBER(FirewallRule, iface, "iface"),
    MEMBER(FirewallRule, macro, "macro"),
    MEMBER(FirewallRule, sport, "sport"),
    MEMBER(FirewallRule, enable, "enable"),
    MEMBER(FirewallRule, position, "pos"),
    MEMBER(FirewallRule, digest, "digest"));

const Codec firewall_options_codec = STRUCT_CODEC(FirewallOptions,
    MEMBER(FirewallOptions, enabled, "enable"),
    MEMBER(FirewallOptions, ip_filter, "ipfilter"),
    MEMBER(FirewallOptions, policy_in, "policy_in"));
/* clang-format on */

const Codec ha_rules_codec = LIST_CODEC(&ha_rule_codec);
const Codec replications_codec = LIST_CODEC(&replication_codec);
const Codec listed_guests_codec = LIST_CODEC(&guest_codec);
const Codec listed_hosts_codec = LIST_CODEC(&host_codec);
const Codec listed_storages_codec = LIST_CODEC(&storage_codec);
const Codec pending_settings_codec = LIST_CODEC(&setting_codec);
const Codec permissions_codec = MAP_CODEC(&path_codec);
const Codec host_interfaces_codec = LIST_CODEC(&interface_codec);
const Codec firewall_rules_codec = LIST_CODEC(&firewall_rule_codec);

Pairs properties_parse(Arena *a, const char *text, const char *default_key)
{
    Pairs properties = {0};
    Strings parts = str_split(a, text, ",");
    each(part, parts) {
        const char *equals = strchr(*part, '=');
        Pair property = {equals ? str_slice(a, *part, (size_t)(equals - *part)) : default_key,
                         equals ? equals + 1 : *part};
        Pair *earlier = by_key(properties, property.key);
        if (earlier)
            *earlier = property;
        else
            push(a, properties, property);
    }
    return properties;
}

const char *properties_format(Arena *a, Pairs properties, const char *default_key)
{
    Strings parts = {0};
    each(property, properties)
        push(a, parts,
             str_eq(property->key, default_key) ? property->value
                                                : str_format(a, "%s=%s", property->key, property->value));
    return strings_join(a, parts, ",");
}

const ListedGuest *listed_guest(ListedGuests guests, int vmid)
{
    each(guest, guests)
        if (guest->vmid == vmid)
            return guest;
    return NULL;
}

bool is_listed_vm(const ListedGuest *guest)
{
    return guest && str_eq(guest->type, "qemu");
}
