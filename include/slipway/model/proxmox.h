/* The Proxmox objects that decisions read. */
#pragma once

#include "slipway/base.h"

/* `a=1,b=2` as pairs. A value without a name is kept under `default_key`. */
Pairs properties_parse(Arena *a, const char *text, const char *default_key);
const char *properties_format(Arena *a, Pairs properties, const char *default_key);

/* ---- A site ---- */

/* A VM or a container as the cluster lists it. All but the first three come from statistics, and may be missing. */
typedef struct {
    int vmid;
    const char *type, *host;
    const char *name, *pool, *status, *tags;
    bool template;
    int64_t memory;
    bool on_lost_host; /* by an admin's word, which is not Proxmox's */
} ListedGuest;
typedef LIST(ListedGuest) ListedGuests;

const ListedGuest *listed_guest(ListedGuests guests, int vmid);
/* False for a container, and for NULL. */
bool is_listed_vm(const ListedGuest *guest);

/* A host as the cluster lists it. One that is offline has no figures. */
typedef struct {
    const char *name, *status, *ha_state;
    int cores;
    int64_t memory, memory_used;
} ListedHost;
typedef LIST(ListedHost) ListedHosts;

typedef struct {
    const char *name, *type, *content;
    bool shared, active;
    int64_t total, available;
} ListedStorage;
typedef LIST(ListedStorage) ListedStorages;

typedef struct {
    const char *path;
    Pairs privileges; /* each to 1 if it holds below the path too, else 0 */
} PathPrivileges;
typedef LIST(PathPrivileges) Permissions;

typedef struct {
    const char *name, *type, *cidr, *gateway;
    int mtu;
    const char *bridge_ports, *ovs_ports;
} HostInterface;
typedef LIST(HostInterface) HostInterfaces;

/* One of Proxmox 9's rules for where HA resources run. Its lists are separated by commas. */
typedef struct {
    const char *name, *resources;
    const char *affinity; /* between the resources: positive or negative; or */
    const char *hosts;    /* that they run on, each perhaps with `:PRIORITY` */
    bool disabled;
} HaRule;
typedef LIST(HaRule) HaRules;

/* A job that copies a guest's ZFS volumes to another host. */
typedef struct {
    const char *target;
    int vmid;
} Replication;
typedef LIST(Replication) Replications;

/* ---- A VM ---- */

typedef struct {
    const char *key, *value;
    const char *pending; /* what it will be after the next start, */
    bool deleted;        /* or that it will be gone */
} PendingSetting;
typedef LIST(PendingSetting) PendingSettings;

typedef struct {
    const char *status, *guest_state, *machine_type;
    bool ha_managed;
    const char *ha_state;
    int64_t uptime; /* in seconds */
} VmStatus;

/* ---- A VM's firewall ---- */

typedef struct {
    const char *comment, *source, *dest, *proto, *dport;
    const char *type, *action, *iface, *macro, *sport;
    int enable, position;
    const char *digest;
} FirewallRule;
typedef LIST(FirewallRule) FirewallRules;

typedef struct {
    bool enabled, ip_filter;
    const char *policy_in;
} FirewallOptions;

extern const Codec ha_rules_codec, listed_hosts_codec, listed_storages_codec, pending_settings_codec, vm_status_codec,
    listed_guests_codec, replications_codec, permissions_codec, host_interfaces_codec, firewall_rule_codec,
    firewall_rules_codec, firewall_options_codec;
