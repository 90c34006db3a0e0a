/* What Slipway's token needs: one table for the set-up commands, the site's check and each plan. */
#include "internal.h"

#include <inttypes.h>

typedef struct {
    const char *name;
    const char *path; /* NULL for the site's file storage */
    enum { TO_SEE, TO_CHANGE, WHEN_USED } need;
    const char *purpose;
} Privilege;

/* The same on Proxmox 8 and 9: Slipway never asks the guest agent, whose privileges differ between them. */
static const Privilege privileges[] = {
    {"Datastore.AllocateSpace", "/storage", WHEN_USED, "make disks"},
    {"Datastore.Audit", "/storage", WHEN_USED, "see storages"},
    {"Mapping.Audit", "/mapping", WHEN_USED, "list the resource mappings that it may not use yet"},
    {"Pool.Allocate", "/pool", WHEN_USED, "put VMs into a proxmoxPool"},
    {"Pool.Audit", "/pool", WHEN_USED, "see Proxmox pools"},
    {"SDN.Audit", "/sdn", WHEN_USED, "check a NIC's MTU against that of its SDN VNet"},
    {"SDN.Use", "/sdn/zones/localnetwork", WHEN_USED, "attach VMs to bridges"},
    {"Sys.AccessNetwork", "/nodes", WHEN_USED, "let hosts download images"},
    {"Sys.Audit", "/nodes", TO_SEE, "see hosts and their free memory"},
    {"VM.Allocate", "/vms", TO_CHANGE, "create and delete VMs"},
    {"VM.Audit", "/vms", TO_SEE, "see VMs"},
    {"VM.Clone", "/vms", WHEN_USED, "clone a template"},
    {"VM.Config.CDROM", "/vms", TO_CHANGE, "attach seeds"},
    {"VM.Config.CPU", "/vms", TO_CHANGE, "set CPUs"},
    {"VM.Config.Cloudinit", "/vms", WHEN_USED, "remove a clone's own cloud-init drive"},
    {"VM.Config.Disk", "/vms", TO_CHANGE, "attach and grow disks"},
    {"VM.Config.HWType", "/vms", TO_CHANGE, "set a VM's UUID and controller"},
    {"VM.Config.Memory", "/vms", TO_CHANGE, "set memory"},
    {"VM.Config.Network", "/vms", TO_CHANGE, "set NICs"},
    {"VM.Config.Options", "/vms", TO_CHANGE, "set names, tags and options"},
    {"VM.Migrate", "/vms", WHEN_USED, "move a node to another host"},
    {"VM.PowerMgmt", "/vms", TO_CHANGE, "start and stop VMs"},
    {"Datastore.Allocate", NULL, WHEN_USED, "delete seeds, so it overwrites them with empty ones"},
    {"Datastore.AllocateSpace", NULL, WHEN_USED, "use seeds and images"},
    {"Datastore.AllocateTemplate", NULL, TO_CHANGE, "store seeds and images"},
    {"Datastore.Audit", NULL, TO_SEE, "see seeds and images"},
};

static const char *role_privileges(Arena *a, bool for_files)
{
    Strings names = {0};
    for (size_t i = 0; i < COUNT(privileges); i++)
        if (!privileges[i].path == for_files)
            push(a, names, privileges[i].name);
    return strings_join(a, names, ",");
}

json_t *site_setup_commands(Arena *a)
{
    const char *steps[][2] = {
        {"A role for VMs, disks and networks",
         str_format(a, "pveum role add Slipway --privs %s", role_privileges(a, false))},
        {"A role that may also delete files, for Slipway's own storage alone",
         str_format(a, "pveum role add SlipwayFiles --privs %s", role_privileges(a, true))},
        {"A storage for seeds and images", "pvesm add dir slipway --path /var/lib/slipway-files --content iso,import"},
        {"A user without a password", "pveum user add slipway@pve"},
        {"The first role, everywhere", "pveum acl modify / --users slipway@pve --roles Slipway"},
        {"The second role, on that storage",
         "pveum acl modify /storage/slipway --users slipway@pve --roles SlipwayFiles"},
        {"The token; Proxmox shows its secret once", "pveum user token add slipway@pve slipway --privsep 0"},
    };
    json_t *commands = jpack(a, "[]");
    for (size_t i = 0; i < COUNT(steps); i++)
        json_array_append(commands, jpack(a, "{ss ss}", "purpose", steps[i][0], "command", steps[i][1]));
    return commands;
}

/* Proxmox lists some paths only. The nearest one decides, and one above counts only if the grant propagates. */
bool site_allows(const SiteFacts *facts, const char *path, const char *privilege)
{
    const PathPrivileges *nearest = NULL;
    each(granted, facts->permissions) {
        size_t size = strlen(granted->path);
        if (str_starts(path, granted->path) && (size == 1 || !path[size] || path[size] == '/') &&
            (!nearest || size > strlen(nearest->path)))
            nearest = granted;
    }
    return nearest && by_key(nearest->privileges, privilege) &&
           (str_eq(nearest->path, path) || pairs_int(nearest->privileges, privilege));
}

bool site_require(Problems *problems, Severity severity, const SiteFacts *facts, const char *key, const char *path,
                  const char *privilege, const char *purpose)
{
    if (site_allows(facts, path, privilege))
        return true;
    const char *role = site_allows(facts, path, "Datastore.AllocateTemplate") ||
                               str_starts(privilege, "Datastore.AllocateT") || str_eq(privilege, "Datastore.Allocate")
                           ? "SlipwayFiles"
                           : "Slipway";
    problem_add(problems, severity, key,
                str_format(problems->arena,
                           "On a Proxmox host, run `pveum role modify %s --append 1 --privs %s`, and check that "
                           "the token has that role on %s.",
                           role, privilege, path),
                "The token lacks %s on %s, which Slipway needs to %s.", privilege, path, purpose);
    return false;
}

static void require_all(Problems *problems, const Site *site, const SiteFacts *facts, bool writes, bool complete)
{
    const char *files = str_format(problems->arena, "/storage/%s", site->file_storage);
    for (const Privilege *privilege = privileges; privilege < privileges + COUNT(privileges); privilege++) {
        bool needed = privilege->need == TO_SEE || (privilege->need == TO_CHANGE && writes);
        if (needed || complete || privilege->need == TO_CHANGE)
            site_require(problems, needed ? SEVERITY_ERROR : SEVERITY_WARNING, facts, "site",
                         str_or(privilege->path, files), privilege->name, privilege->purpose);
    }
}

void site_preflight(Problems *problems, const Site *site, const SiteFacts *facts, bool writes)
{
    if (facts->trouble) {
        problem_error(problems, "site", facts->hint, "%s", facts->trouble);
        return;
    }
    if (!site_is_at_least(facts, 8, 4))
        problem_error(problems, "site", "Upgrade Proxmox VE to 8.4 or later.",
                      "Proxmox VE %s cannot import disk images through its API.", facts->version);
    if (facts->clock_gap > 5 * MINUTE)
        problem_warning(problems, "site", "Set the one that is wrong, and give it a time server.",
                        "Slipway's clock and Proxmox's are %" PRId64
                        " minutes apart, so certificates may be refused and schedules missed.",
                        (int64_t)((facts->clock_gap + MINUTE / 2) / MINUTE));
    if (!facts->quorate)
        problem_add(problems, writes ? SEVERITY_ERROR : SEVERITY_WARNING, "site", "Bring its hosts back.",
                    "The Proxmox cluster has no quorum, so it refuses every change.");
    Strings lost = {0};
    each(guest, facts->guests)
        if (guest->on_lost_host)
            strings_add_once(problems->arena, &lost, guest->host);
    each(host, facts->hosts)
        if (host->trouble && !strings_have(lost, host->name))
            problem_warning(problems, "site",
                            "Nothing is placed on it, and nothing on it counts as gone unless it is declared lost.",
                            "The host %s cannot be seen: %s.", host->name, host->trouble);
    require_all(problems, site, facts, writes, false);
}

static json_t *report_host(Arena *a, const Site *site, const HostFacts *host, Problems *problems)
{
    json_t *storages = jpack(a, "[]"), *bridges = jpack(a, "[]");
    bool holds_disks = false;
    each(storage, host->storages) {
        holds_disks = holds_disks || (storage->active && strings_have(storage->content, "images"));
        json_array_append(storages, jpack(a, "{ss sO sb sI sI}", "name", storage->name, "content",
                                          jarray_of(a, storage->content), "shared", storage->shared, "total",
                                          (json_int_t)storage->total, "available", (json_int_t)storage->available));
    }
    each(bridge, host->bridges)
        json_array_append(bridges, jpack(a, "{ss? ss? ss?}", "name", bridge->name, "address", bridge->cidr, "gateway",
                                         bridge->gateway));

    const StorageFacts *files = host_storage(host, site->file_storage);
    if (!host->trouble && (!files || !files->active))
        problem_error(
            problems, "site",
            str_format(a,
                       "Run `pvesm add dir %s --path /var/lib/slipway-files --content iso,import`, or enable it there.",
                       site->file_storage),
            "The host %s has no active storage named %s.", host->name, site->file_storage);
    else if (files && (!strings_have(files->content, "iso") || !strings_have(files->content, "import")))
        problem_error(problems, "site",
                      str_format(a, "Run `pvesm set %s --content %s,%s`.", files->name,
                                 strings_join(a, files->content, ","),
                                 strings_have(files->content, "iso")      ? "import"
                                 : strings_have(files->content, "import") ? "iso"
                                                                          : "iso,import"),
                      "The storage %s must accept both iso and import content.", files->name);
    if (!host->trouble && !holds_disks)
        problem_warning(problems, "site",
                        "Allow the content type images on a storage, and grant Datastore.Audit on it.",
                        "The host %s shows no storage for VM disks.", host->name);
    if (!host->trouble && !json_array_size(bridges))
        problem_warning(problems, "site", "Add a bridge, and grant SDN.Use on it.", "The host %s shows no bridge.",
                        host->name);
    return jpack(a, "{ss sb si sI sI sO sO}", "name", host->name, "online", !host->trouble, "cores", host->cores,
                 "memory", (json_int_t)host->memory, "memoryUsed", (json_int_t)host->memory_used, "storages", storages,
                 "bridges", bridges);
}

json_t *site_report(Arena *a, const Site *site, const SiteFacts *facts)
{
    Problems problems = {.arena = a};
    site_preflight(&problems, site, facts, true);
    if (!facts->trouble)
        require_all(&problems, site, facts, true, true);
    json_t *hosts = jpack(a, "[]");
    each(host, facts->hosts)
        json_array_append(hosts, report_host(a, site, host, &problems));
    return jpack(a, "{sb ss? sO sO sO}", "ok", !problems_block(&problems), "version", facts->version, "problems",
                 problems_to_json(a, &problems), "hosts", hosts, "mappings", report_mappings(a, site, facts));
}
