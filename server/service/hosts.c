/* A site's hosts, and an admin's word that one is lost. */
#include "internal.h"

static bool look_at_site(Call *call, SiteFacts *facts)
{
    ClusterEnv env;
    if (!env_open(call->app, call->arena, call->name, &env, &call->error))
        return false;
    *facts = site_observe(call->arena, env.proxmox, env.site);
    if (!facts->trouble)
        return drained_hosts_get(call->arena, call->app->store, call->name, &facts->drained, &call->error);
    error_set(&call->error, ERROR_FAILED, "%s", facts->trouble);
    return fail_hint(&call->error, "%s", str_or(facts->hint, "Check the site."));
}

typedef struct {
    const char *host, *cluster, *name;
    int vmid;
    const char *list; /* of its host's that it is in */
} Occupant;
typedef LIST(Occupant) Occupants;

static void add_occupant(Call *call, const SiteFacts *facts, const char *cluster, const NodeRecord *record,
                         const char *list, Occupants *occupants)
{
    const ListedGuest *guest = listed_guest(facts->guests, record->vmid);
    if (!guest || !call_may(call, ROLE_VIEWER, cluster))
        return;
    push(call->arena, *occupants, (Occupant){guest->host, cluster, record->name, record->vmid, list});
    if (record->home_host && !str_eq(record->home_host, guest->host) && str_eq(list, "nodes"))
        push(call->arena, *occupants, (Occupant){record->home_host, cluster, record->name, record->vmid, "away"});
}

static bool find_occupants(Call *call, const SiteFacts *facts, const LostHosts *lost, Occupants *occupants)
{
    Arena *a = call->arena;
    Strings clusters = cluster_names(a, call->app->store, &call->error);
    each(cluster, clusters) {
        const Ledger *ledger = ledger_get(a, call->app->store, *cluster, &call->error);
        if (!ledger)
            return false;
        each(record, ledger->nodes)
            if (str_eq(ledger->site, call->name) && record->created)
                add_occupant(call, facts, *cluster, record, "nodes", occupants);
    }
    each(abandoned, lost->vms)
        add_occupant(call, facts, abandoned->cluster, &abandoned->record, "abandoned", occupants);
    return !call->error.kind;
}

static json_t *host_to_json(Arena *a, const SiteFacts *facts, const LostHosts *lost, Occupants occupants,
                            const char *name)
{
    const HostFacts *host = site_host(facts, name);
    const char *state = site_host_is_down(facts, name) && strings_have(lost->hosts, name) ? "lost"
                        : !host                                                           ? "removed"
                        : host->offline                                                   ? "offline"
                        : strings_have(facts->drained, name)                              ? "drained"
                        : host->in_maintenance                                            ? "maintenance"
                                                                                          : "online";
    json_t *json = jpack(a, "{ss ss sb si sI sI s[] s[] s[]}", "name", name, "state", state, "drained",
                         strings_have(facts->drained, name), "cores", host ? host->cores : 0, "memory",
                         (json_int_t)(host ? host->memory : 0), "memoryAssigned",
                         (json_int_t)(host ? host->memory_assigned : 0), "nodes", "away", "abandoned");
    each(occupant, occupants)
        if (str_eq(occupant->host, name))
            json_array_append(jget(json, occupant->list), jpack(a, "{ss ss si}", "cluster", occupant->cluster, "name",
                                                                occupant->name, "vmid", occupant->vmid));
    return json;
}

/* A host that was removed from the Proxmox cluster is still named by its guests. */
static json_t *hosts_to_json(Call *call, const SiteFacts *facts)
{
    Arena *a = call->arena;
    AUTO_TRANSACTION consistent = transaction_begin(call->app->store);
    LostHosts lost;
    Occupants occupants = {0};
    if (!lost_hosts_get(a, call->app->store, call->name, &lost, &call->error) ||
        !find_occupants(call, facts, &lost, &occupants))
        return NULL;
    Strings names = {0};
    each(host, facts->hosts)
        push(a, names, host->name);
    each(guest, facts->guests)
        strings_add_once(a, &names, guest->host);
    json_t *hosts = jpack(a, "[]");
    each(name, names)
        json_array_append(hosts, host_to_json(a, facts, &lost, occupants, *name));
    return hosts;
}

json_t *list_hosts(Call *call)
{
    SiteFacts facts;
    return look_at_site(call, &facts) ? hosts_to_json(call, &facts) : NULL;
}

static bool may_be_lost(Call *call, const SiteFacts *facts, const char *host)
{
    if (!site_host(facts, host) && !site_host_is_down(facts, host)) {
        error_set(&call->error, ERROR_NOT_FOUND, "The site %s has no host named %s.", call->name, host);
        return fail_hint(&call->error, "`slipway host list %s` names its hosts.", call->name);
    }
    if (!site_host_is_down(facts, host)) {
        error_set(&call->error, ERROR_CONFLICT, "%s is not lost: Proxmox sees it online.", host);
        return fail_hint(&call->error, "To empty it, run `slipway host drain %s %s`.", call->name, host);
    }
    if (!facts->quorum_seen) {
        error_set(&call->error, ERROR_CONFLICT, "Slipway cannot see whether Proxmox has its quorum.");
        return fail_hint(&call->error, "The site's token needs Sys.Audit on /.");
    }
    if (!facts->quorate) {
        error_set(&call->error, ERROR_CONFLICT, "Proxmox has no quorum, so it cannot tell whether %s is down.", host);
        return fail_hint(&call->error, "Give the Proxmox cluster its quorum back first.");
    }
    if (!str_eq(jstr(call->body, "confirm"), host)) {
        error_set(&call->error, ERROR_CONFLICT, "Once %s is lost, plans replace its nodes and give up their data.",
                  host);
        return fail_hint(&call->error, "Make sure that it is off, then confirm with its name (--confirm %s).", host);
    }
    return true;
}

static bool record_loss(Call *call, const char *host)
{
    Arena *a = call->arena;
    Store *store = call->app->store;
    AUTO_TRANSACTION transaction = transaction_begin(store);
    LostHosts lost;
    if (!lost_hosts_get(a, store, call->name, &lost, &call->error))
        return false;
    strings_add_once(a, &lost.hosts, host);
    return lost_hosts_put(store, call->name, &lost, &call->error) &&
           call_commit(call, &transaction, call->name, jpack(a, "{ss}", "host", host), json_null());
}

json_t *declare_host_lost(Call *call)
{
    SiteFacts facts;
    const char *host = call->kind;
    return look_at_site(call, &facts) && may_be_lost(call, &facts, host) && record_loss(call, host)
               ? jfind(hosts_to_json(call, &facts), "name", host)
               : NULL;
}
