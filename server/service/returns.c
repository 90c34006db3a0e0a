/* Watches for lost hosts that come back, and keeps their abandoned VMs off. */
#include "internal.h"

typedef struct {
    App *app;
    Arena *arena;
    ClusterEnv env;
    LostHosts lost; /* as the round began. What changes it reads it anew, in a transaction. */
    ListedGuests guests;
    Strings members, up;
} Watch;

static bool record_event(Watch *watch, const char *action, const char *outcome, json_t *details, Error *error)
{
    return audit_add(watch->app->store, &(AuditEntry){"slipway", action, watch->env.site->name, outcome, details},
                     error);
}

static bool is_listed(const Watch *watch, const char *host)
{
    each(guest, watch->guests)
        if (str_eq(guest->host, host))
            return true;
    return strings_have(watch->members, host);
}

/* The admin's word was about this outage, and must not hold for the next. */
static bool watch_host(Watch *watch, const char *host, Error *error)
{
    bool back = strings_have(watch->up, host);
    if (!back && is_listed(watch, host))
        return true;
    Arena *a = watch->arena;
    AUTO_TRANSACTION transaction = transaction_begin(watch->app->store);
    LostHosts lost;
    if (!lost_hosts_get(a, watch->app->store, watch->env.site->name, &lost, error))
        return false;
    drop_keyed(a, lost.hosts, host);
    return lost_hosts_put(watch->app->store, watch->env.site->name, &lost, error) &&
           (!back || record_event(watch, "host.return", "ok", jpack(a, "{ss}", "host", host), error)) &&
           transaction_commit(&transaction, error);
}

static bool announce_return(Watch *watch, const AbandonedVm *abandoned, const Vm *vm, const char *refusal, Error *error)
{
    Arena *a = watch->arena;
    const char *text = refusal ? str_format(a, "Slipway could not turn it off: %s Stop it in Proxmox.", refusal)
                               : "Slipway turns it off. Delete it with the cluster's next plan, or in Proxmox.";
    return notify(watch->app,
                  (Notice){"host.returned", abandoned->cluster,
                           str_format(a, "%s: VM %d, the former %s, is back on %s", abandoned->cluster, vm->vmid,
                                      abandoned->record.name, vm->host),
                           text, str_format(a, "/sites/%s", watch->env.site->name)},
                  error);
}

/* A stop that takes several looks is on record once. */
static bool note_sighting(Watch *watch, const char *uuid, const Vm *vm, bool stopping, const char *refusal,
                          Error *error)
{
    Arena *a = watch->arena;
    AUTO_TRANSACTION transaction = transaction_begin(watch->app->store);
    LostHosts lost;
    if (!lost_hosts_get(a, watch->app->store, watch->env.site->name, &lost, error))
        return false;
    AbandonedVm *abandoned = by_key(lost.vms, uuid);
    if (!abandoned)
        return true;
    if (stopping && !abandoned->stopping &&
        !record_event(watch, "vm.stop", refusal ? "refused" : "ok",
                      jpack(a, "{ss ss si ss}", "cluster", abandoned->cluster, "node", abandoned->record.name, "vmid",
                            vm->vmid, "host", vm->host),
                      error))
        return false;
    if (vm->presence == FACT_PRESENT && !abandoned->returned && !announce_return(watch, abandoned, vm, refusal, error))
        return false;
    abandoned->returned = true;
    abandoned->stopping = stopping;
    if (vm->presence == FACT_ABSENT)
        drop_keyed(a, lost.vms, uuid);
    return lost_hosts_put(watch->app->store, watch->env.site->name, &lost, error) &&
           transaction_commit(&transaction, error);
}

static bool watch_vm(Watch *watch, const AbandonedVm *abandoned, Error *error)
{
    Vm vm = abandoned_locate(watch->arena, &watch->env, abandoned, watch->guests, watch->up);
    if (vm.presence == FACT_UNKNOWN || vm.creating)
        return true;
    AUTO_ERROR refusal = {0};
    bool stopping = false, gone = vm.presence == FACT_ABSENT;
    if (!gone)
        abandoned_silence(watch->arena, watch->env.proxmox, &vm, &stopping, &refusal);
    bool is_news = gone || !abandoned->returned || stopping != abandoned->stopping;
    return !is_news || note_sighting(watch, abandoned->uuid, &vm, stopping, refusal.message, error);
}

static void watch_site(void *context, size_t index)
{
    Watch *watch = (Watch *)context + index;
    Arena *a = watch->arena;
    /* The clusters' health tells of a site that cannot be seen. */
    AUTO_ERROR unseen = {0};
    ListedHosts hosts;
    if (!proxmox_read(a, watch->env.proxmox, &listed_hosts_codec, &hosts, &unseen, "/cluster/resources?type=node") ||
        !proxmox_list_guests(a, watch->env.proxmox, &watch->guests, &unseen))
        return;
    each(host, hosts) {
        push(a, watch->members, host->name);
        if (!str_eq(host->status, "offline"))
            push(a, watch->up, host->name);
    }
    each(abandoned, watch->lost.vms) {
        AUTO_ERROR error = {0};
        if (!watch_vm(watch, abandoned, &error))
            log_line("watching the abandoned VM %d failed: %s", abandoned->record.vmid, error.message);
    }
    each(host, watch->lost.hosts) {
        AUTO_ERROR error = {0};
        if (!watch_host(watch, *host, &error))
            log_line("watching the lost host %s failed: %s", *host, error.message);
    }
}

void watch_lost_hosts(App *app)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR error = {0};
    LIST(Watch) watches = {0};
    each_json(site, app_is_held(app) ? NULL : sites_list(a, app->store, &error)) {
        Watch watch = {app, .arena = a};
        if (lost_hosts_get(a, app->store, jstr(site, "name"), &watch.lost, &error) &&
            (watch.lost.hosts.count || watch.lost.vms.count) &&
            env_open(app, a, jstr(site, "name"), &watch.env, &error))
            push(a, watches, watch);
    }
    parallel_for(watches.count, 4, watch_site, watches.items);
}
