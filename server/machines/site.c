/* Reads what a site offers. */
#include "internal.h"

bool vmids_have(Vmids vmids, int vmid)
{
    each(candidate, vmids)
        if (*candidate == vmid)
            return true;
    return false;
}

bool site_is_at_least(const SiteFacts *facts, int major, int minor)
{
    char *rest;
    long own_major = strtol(str_or(facts->version, ""), &rest, 10);
    return own_major > major || (own_major == major && *rest == '.' && strtol(rest + 1, NULL, 10) >= minor);
}

const HostFacts *site_host(const SiteFacts *facts, const char *name)
{
    each(host, facts->hosts)
        if (str_eq(host->name, name))
            return host;
    return NULL;
}

bool site_host_is_down(const SiteFacts *facts, const char *name)
{
    const HostFacts *host = site_host(facts, name);
    each(guest, facts->guests)
        if (!host && str_eq(guest->host, name))
            return true;
    return host && host->offline;
}

const StorageFacts *host_storage(const HostFacts *host, const char *name)
{
    each(storage, host->storages)
        if (str_eq(storage->name, name))
            return storage;
    return NULL;
}

typedef struct {
    Arena *arena;
    Proxmox *proxmox;
    const Site *site;
    SiteFacts *facts;
} Survey;

static bool read_host(const Survey *survey, HostFacts *host, Error *error)
{
    Arena *a = survey->arena;
    ListedStorages storages;
    if (!proxmox_read(a, survey->proxmox, &listed_storages_codec, &storages, error, "/nodes/%s/storage?enabled=1",
                      host->name) ||
        !proxmox_read(a, survey->proxmox, &host_interfaces_codec, &host->bridges, error,
                      "/nodes/%s/network?type=any_bridge", host->name))
        return false;
    each(storage, storages)
        push(a, host->storages,
             (StorageFacts){storage->name, str_split(a, storage->content, ","), storage->shared, storage->active,
                            storage->total, storage->available, .type = storage->type});
    const StorageFacts *files = host_storage(host, survey->site->file_storage);
    if (!files || !files->active || !strings_have(files->content, "import"))
        return true;
    json_t *images =
        proxmox_get(a, survey->proxmox, error, "/nodes/%s/storage/%s/content?content=import", host->name, files->name);
    each_json(image, images)
        push(a, host->images, jstr(image, "volid"));
    return images;
}

static void observe_host(void *context, size_t index)
{
    const Survey *survey = context;
    HostFacts *host = &survey->facts->hosts.items[index];
    AUTO_ERROR error = {0};
    if (!host->trouble && !read_host(survey, host, &error))
        host->trouble = str_copy(survey->arena, error.message);
}

static void add_hosts(Arena *a, SiteFacts *facts, ListedHosts nodes)
{
    Strings names = {0};
    each(node, nodes)
        push(a, names, node->name);
    strings_sort(&names);
    each(name, names) {
        const ListedHost *node = by_key(nodes, *name);
        HostFacts host = {.name = *name,
                          .cores = node->cores,
                          .offline = str_eq(node->status, "offline"),
                          .in_maintenance = str_eq(node->ha_state, "maintenance"),
                          .memory = node->memory,
                          .memory_used = node->memory_used,
                          .trouble = str_eq(node->status, "offline") ? "it is offline" : NULL};
        each(guest, facts->guests) {
            if (!str_eq(guest->host, *name) || guest->template)
                continue;
            host.memory_assigned += guest->memory;
            /* A guest that has just been made has no figures yet, and may hold all that is in use. */
            if (!str_eq(guest->status, "stopped"))
                host.memory_running += guest->memory ? guest->memory : host.memory_used;
        }
        push(a, facts->hosts, host);
    }
}

SiteFacts site_observe(Arena *a, Proxmox *proxmox, const Site *site)
{
    AUTO_ERROR error = {0};
    SiteFacts facts = {.quorate = true};
    json_t *version, *pools;
    ListedHosts nodes;
    if (!(version = proxmox_get(a, proxmox, &error, "/version")) ||
        !proxmox_permissions(a, proxmox, &facts.permissions, &error) ||
        !proxmox_list_guests(a, proxmox, &facts.guests, &error) ||
        !proxmox_read(a, proxmox, &listed_hosts_codec, &nodes, &error, "/cluster/resources?type=node") ||
        !(pools = proxmox_get(a, proxmox, &error, "/pools")))
        return (SiteFacts){.trouble = str_copy(a, error.message), .hint = str_copy(a, error.hint)};
    facts.version = str_or(jstr(version, "version"), "unknown");
    each_json(pool, pools) {
        push(a, facts.pools, jstr(pool, "poolid"));
        if (str_starts(jstr(pool, "comment"), POOL_COMMENT))
            push(a, facts.own_pools, jstr(pool, "poolid"));
    }
    if (site_allows(&facts, "/", "Sys.Audit")) {
        json_t *status = proxmox_get(a, proxmox, &error, "/cluster/status");
        const json_t *cluster = jfind(status, "type", "cluster");
        facts.quorum_seen = status;
        facts.quorate = !cluster || jbool(cluster, "quorate");
    }
    add_hosts(a, &facts, nodes);
    const char *witness = NULL;
    each(node, nodes)
        witness = !witness && str_eq(node->status, "online") ? node->name : witness;
    const json_t *time = witness ? proxmox_get(a, proxmox, &error, "/nodes/%s/time", witness) : NULL;
    facts.clock_gap = time ? llabs(jint(time, "time") * SECOND - time_now()) : 0;
    parallel_for(facts.hosts.count, 4, observe_host, &(Survey){a, proxmox, site, &facts});
    return facts;
}

static bool is_worth_asking(const SiteFacts *facts, const VmidSearch *search, int vmid)
{
    return !vmids_have(search->pinned, vmid) && !vmids_have(facts->free_vmids, vmid) &&
           !listed_guest(facts->guests, vmid) &&
           !claim_on(search->claims, CLAIM_VMID, (Range){(Address)vmid, (Address)vmid});
}

/* The listing hides guests that the token may not audit, so Proxmox is asked about each number. */
static bool confirm_free(Arena *a, Proxmox *proxmox, SiteFacts *facts, int vmid, Error *error)
{
    bool is_free;
    if (!proxmox_vmid_is_free(proxmox, vmid, &is_free, error))
        return false;
    if (is_free)
        push(a, facts->free_vmids, vmid);
    return true;
}

void site_observe_vmids(Arena *a, Proxmox *proxmox, SiteFacts *facts, VmidSearch search)
{
    AUTO_ERROR error = {0};
    /* Starts where the data centre's own range of next VMIDs does. */
    const json_t *next = search.spare ? proxmox_get(a, proxmox, &error, "/cluster/nextid") : json_null();
    bool answered = next;
    each(vmid, search.preferred)
        if (answered && facts->free_vmids.count < search.spare && is_worth_asking(facts, &search, *vmid))
            answered = confirm_free(a, proxmox, facts, *vmid, &error);
    for (int64_t vmid = jint(next, ""); answered && facts->free_vmids.count < search.spare && vmid <= 999999999; vmid++)
        if (is_worth_asking(facts, &search, (int)vmid) &&
            !claim_on(search.avoided, CLAIM_VMID, (Range){(Address)vmid, (Address)vmid}))
            answered = confirm_free(a, proxmox, facts, (int)vmid, &error);
    each(vmid, search.pinned)
        answered = answered && confirm_free(a, proxmox, facts, *vmid, &error);
    if (!answered) {
        facts->trouble = str_copy(a, error.message);
        facts->hint = str_copy(a, error.hint);
    }
}
