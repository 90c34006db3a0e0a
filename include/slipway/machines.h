/* VMs on Proxmox: observing, placing and comparing them, and the steps that change them. */
#pragma once

#include "slipway/clients.h"
#include "slipway/jobs.h"

/* What observing one cluster, or running one of its jobs, works with. Immutable, so threads share it. */
typedef struct ClusterEnv {
    Store *store;
    Tools *tools;
    const Site *site;
    Proxmox *proxmox;
    const Spec *spec;
    /* To Kubernetes and Talos, with the certificates for them. Plans, jobs and checks share them. */
    Cache *connections;
    /* One job's or plan's own. SSH connections are here, so that each plan sees whether a node admits Slipway. */
    Cache *cache;
    Strings withheld_secrets;         /* stored ones that no admin has granted yet, for which a plan takes a stand-in */
    LIST(struct ClusterEnv) clusters; /* all that a job of a site has */
} ClusterEnv;

/* ---- A site ---- */

SiteFacts site_observe(Arena *a, Proxmox *proxmox, const Site *site);
/* Whether Proxmox calls it offline, or has guests on it although it is no member any more. */
bool site_host_is_down(const SiteFacts *facts, const char *name);
typedef struct {
    Vmids pinned;
    size_t spare;    /* so many more, that are neither pinned nor claimed: */
    Vmids preferred; /* these first, */
    Claims claims;
    Claims avoided; /* and then none of these */
} VmidSearch;

/* Confirms which of them are free. */
void site_observe_vmids(Arena *a, Proxmox *proxmox, SiteFacts *facts, VmidSearch search);
/* The resource mappings, and whether each is sound on its hosts. */
void site_observe_mappings(Arena *a, Proxmox *proxmox, SiteFacts *facts);
/* Reads every guest on the hosts of those devices' mappings. */
void site_observe_holders(Arena *a, Proxmox *proxmox, SiteFacts *facts, Devices devices);
const Mapping *site_mapping(const SiteFacts *facts, const Device *device);
/* What only some changes run into: the tag policy, the CPU types, the bridges' MTUs and the storages' volumes. */
void site_observe_limits(Arena *a, Proxmox *proxmox, SiteFacts *facts, const Spec *spec);
void site_observe_processors(Arena *a, Proxmox *proxmox, SiteFacts *facts);
void site_observe_replications(Arena *a, Proxmox *proxmox, SiteFacts *facts);
void site_observe_ha_rules(Arena *a, Proxmox *proxmox, SiteFacts *facts);
/* Looks among that host's guests for one with any of those MACs. */
void site_find_appliance(Arena *a, Proxmox *proxmox, SiteFacts *facts, const char *host, Strings macs);
bool site_is_at_least(const SiteFacts *facts, int major, int minor);
bool vmids_have(Vmids vmids, int vmid);
const HostFacts *site_host(const SiteFacts *facts, const char *name);
const StorageFacts *host_storage(const HostFacts *host, const char *name);
bool site_allows(const SiteFacts *facts, const char *path, const char *privilege);
/* Reports a missing privilege with the command that grants it. */
bool site_require(Problems *problems, Severity severity, const SiteFacts *facts, const char *key, const char *path,
                  const char *privilege, const char *purpose);
/* What every plan needs; with `writes`, also what changing VMs needs. */
void site_preflight(Problems *problems, const Site *site, const SiteFacts *facts, bool writes);
/* {ok, version, problems, hosts, mappings} */
json_t *site_report(Arena *a, const Site *site, const SiteFacts *facts);
/* [{purpose, command}], for a root shell on a Proxmox host. */
json_t *site_setup_commands(Arena *a);

typedef struct {
    const char *host, *storage, *bridge; /* NULL for the first that will do */
    const char *image_url;               /* a qcow2 for Proxmox to download; without it a blank image is uploaded */
    const atomic_bool *stop;             /* ends the run early, but not its clearing up */
    void (*report)(void *context, const char *behaviour, const char *result, const char *detail);
    void *context;
} Conformance;

/* Checks what Slipway assumes of Proxmox, on one scratch VM that it removes. A result is passed, failed or skipped. */
bool site_conforms(Arena *a, const Site *site, Conformance options);

/* ---- A VM ---- */

Vm machine_read(Arena *a, Proxmox *proxmox, const ListedGuest *guest);
Vm machine_lost_with(Arena *a, const char *host);
/* `up` are the hosts that can be asked. */
Vm abandoned_locate(Arena *a, const ClusterEnv *env, const AbandonedVm *abandoned, ListedGuests guests, Strings up);
/* One request towards its being off and staying so. It may run with its network disconnected, for a rescue. */
bool abandoned_silence(Arena *a, Proxmox *proxmox, const Vm *vm, bool *stopped, Error *error);
const char *machine_uuid(Arena *a, const Vm *vm);
/* Asks the storages for its disks' sizes. After a volume was grown there, the VM's settings still show the old one. */
bool machine_measure_disks(Arena *a, Proxmox *proxmox, Vm *vm, Error *error);
/* Finds the record's VM by its UUID, on any host and under any VMID. `guests` is a recent listing, or NULL. */
Vm machine_locate(Arena *a, const ClusterEnv *env, const NodeRecord *record, const ListedGuests *guests);

/* Disks of every kind, detached ones too, but no CD-ROMs. */
VmDisks machine_disks(Arena *a, Pairs config);
VmNics machine_nics(Arena *a, Pairs config);
/* Whoever gave them to it. */
Devices machine_devices(Arena *a, Pairs config);
/* The name of one that keeps a running VM on its host, or NULL. */
const char *device_in_the_way(const SiteFacts *site, Devices devices);
/* A sentence on why the VM, as it is, can migrate to no host; or NULL. */
const char *migration_obstacle(Arena *a, const SiteFacts *site, const Vm *vm);
/* From a VM's `tags`, in lower case. */
Strings tags_parse(Arena *a, const char *text);
Strings machine_tags(Arena *a, Pairs config);
const char *machine_cpu_type(Arena *a, Pairs config);
int64_t machine_memory(Arena *a, Pairs config);
int machine_cores(Pairs config);
const char *data_disk_serial(Arena *a, const char *name);
/* The 16 hex digits of a data disk's WWN, or with NULL the system disk's. Guests see it as `naa.DIGITS`. */
const char *disk_wwn(Arena *a, const char *name);
bool machine_has_seed(const Vm *vm);
/* The VM's own volumes, which Proxmox deletes with it. */
Strings machine_volumes(Arena *a, const Vm *vm);
/* Volumes that Slipway did not make: those that Proxmox would delete with the VM, or those that it would not. */
Strings machine_foreign_volumes(Arena *a, const NodeRecord *record, const Vm *vm, bool doomed);

typedef struct {
    Field field;
    enum { ADJUST_NOTHING, ADJUST_SET, ADJUST_DELETE, ADJUST_RESIZE, ADJUST_MOVE_DISK, ADJUST_POOL } kind;
    Pairs parameters;
    const char *storage; /* where it takes space, and how much */
    int64_t space;
    const Device *device;   /* that it takes from the host */
    const char *named_disk; /* the data disk that it gives the name by which the node finds it */
} Adjustment;
typedef LIST(Adjustment) Adjustments;

/* Pure. The node on the storage that counts for it, where its definition leaves a choice. `vm` may be absent. */
const NodeSpec *machine_settle_storage(Arena *a, const NodeSpec *node, const NodeRecord *record, const Vm *vm);
/* A sentence for each local storage whose disks a move to that host copies. */
const char *machine_describe_copies(Arena *a, const SiteFacts *site, const NodeSpec *node, const Vm *vm,
                                    const char *target);
/* Whether a step that was planned for those fields makes the adjustment. A key stands for all fields below it. */
bool adjustment_is_among(Arena *a, const Adjustment *adjustment, Strings fields);
/* Pure. How the settings that Slipway manages differ from the node's definition. `problems` may be NULL. */
Adjustments machine_compare(Arena *a, const Spec *spec, const NodeSpec *node, const NodeRecord *record, const Vm *vm,
                            Problems *problems);
/* Pure. Reports what Proxmox would refuse of those changes, and marks those that it takes only while the VM is off. */
void machine_check_adjustments(Arena *a, const SiteFacts *site, const NodeSpec *node, const Vm *vm,
                               Adjustments adjustments, Problems *problems);
/* Pure. The same for a new VM, wherever it goes. `cloned` is the template of a linked clone, or NULL. */
void machine_check_creation(Arena *a, const SiteFacts *site, const Spec *spec, const NodeSpec *node, const Vm *cloned,
                            Problems *problems);
void ask_root_for_huge_pages(Arena *a, const NodeSpec *node, int vmid, Problems *problems);
/* What NodeRecord.owned holds once the node is as defined. */
Owned machine_owned(Arena *a, const NodeSpec *node);
/* The same for a node that existed before: a data disk stays ours after the definition drops it. */
Owned machine_owned_after(Arena *a, const NodeSpec *node, const NodeRecord *record);
/* Pure. Adds what the VM has to a definition's machine keys, for adoption. Disks and NICs are left out. */
void machine_describe_settings(Arena *a, const Vm *vm, json_t *keys);
/* Pure. Likewise those that a definition has only where they are not the usual. */
json_t *machine_describe_unusual(Arena *a, const Vm *vm);
/* Pure. A disk's options, where they are not those that `over` gives it. NULL for none. */
json_t *disk_describe_options(Arena *a, const Vm *vm, const VmDisk *disk, const json_t *over);
/* `ignore` and `machine.ignore`'s items. */
void machine_add_keys(Arena *a, Keys *keys);
/* The definition's keys that the table of VM settings has. */
Strings machine_setting_keys(Arena *a);
Pairs machine_create_parameters(Arena *a, const Spec *spec, const NodeSpec *node, const NodeRecord *record,
                                const char *image, bool with_start_order);

/* Pure. The line for its VM's notes. */
const char *machine_mark(Arena *a, const char *appliance, const Spec *spec, const NodeRecord *record);
/* Pure. What the VM takes now, without others' disks. */
Footprint machine_footprint(Arena *a, const NodeRecord *record, const Vm *vm);
/* Pure. What it takes once it is as defined. `vm` is NULL for one that is made anew. */
Footprint machine_planned_footprint(Arena *a, const NodeSpec *node, const NodeRecord *record, const Vm *vm);

/* ---- What a system disk is made from ---- */

typedef struct {
    const char *file, *url, *checksum; /* an image to download; or */
    int template;                      /* the VMID of the user's template */
    bool linked;
} Image;

/* The first disk in the boot order, or else the first that there is. */
const VmDisk *machine_boot_disk(Arena *a, const Vm *vm);
Template template_observe(Arena *a, Proxmox *proxmox, const SiteFacts *facts, Image image, Problems *problems);
/* Pure. The node as it has to be placed, with what does not fit reported. */
const NodeSpec *template_fit(Arena *a, const Template *template, Image image, const NodeSpec *node, Problems *problems);

/* ---- A VM's firewall. Wanted rules are those to accept, or NULL for no firewall. ---- */

Firewall firewall_read(Arena *a, Proxmox *proxmox, const Vm *vm);
/* Pure. Adds what differs to `fields`, and is true if anything does. */
bool firewall_describe(Arena *a, const NodeRecord *record, const Vm *vm, const Firewall *present,
                       const FirewallRules *wanted, Fields *fields);
/* Only when Proxmox says so. */
bool site_firewall_is_off(Arena *a, Proxmox *proxmox);

/* ---- Proxmox HA. Pure. ---- */

const char *ha_resource_id(Arena *a, int vmid);
/* Of the rule that keeps a cluster's control-plane nodes apart. */
const char *ha_rule_name(Arena *a, const char *cluster);
/* Their resource IDs, sorted. None for a rule that is NULL or disabled. */
Strings ha_rule_members(Arena *a, const HaRule *rule);

/* ---- Placement. Pure: it spends a copy of the site's room. ---- */

typedef struct Placer Placer;

Placer *placer_new(Arena *a, const Site *site, const SiteFacts *facts, const Spec *spec, Problems *problems);
/* Counts a node that stays, so that others of its role go elsewhere. */
void placer_note(Placer *placer, const char *host, bool controlplane);
/* Gives back the room of a VM that is deleted before its successor is made. */
void placer_release(Placer *placer, const NodeRecord *record, const Vm *vm);
/* The same for its devices, when it goes before any other VM is made. */
void placer_release_devices(Placer *placer, int vmid);
typedef struct {
    const char *host, *storage;
} Placement;
/* Without a host, the reasons are reported. `preferred` is taken if the node fits there. `predecessor` is the VMID of
   the VM that it replaces, or 0. */
Placement placer_place(Placer *placer, const NodeSpec *node, Placement preferred, int predecessor);
/* For a VM that exists: reports what the node's `host`, or the room that it grows by, lacks. */
void placer_check_move(Placer *placer, const NodeSpec *node, const Vm *vm);
/* Takes over the room that another cluster's part of the same plan has spent. */
void placer_continue(Placer *placer, const Placer *earlier);
/* A sentence on why the VM, as it is, cannot migrate to that host; or NULL. */
const char *placer_refusal(Placer *placer, const NodeSpec *node, const Vm *vm, const char *host);
/* The best other host for it, whatever the node's `host`. Else NULL, with the reasons in `why`. */
const char *placer_find_refuge(Placer *placer, const NodeSpec *node, const Vm *vm, const char **why);
void placer_migrate(Placer *placer, const NodeSpec *node, const Vm *vm, const char *host);
/* If it `moves`, its new devices are the move's to check. */
void placer_check_growth(Placer *placer, const NodeSpec *node, const Vm *vm, Adjustments adjustments, bool moves);

/* ---- Steps ---- */

/* What a step starts from. With a `uuid` argument it has a record, and `node` while the definition has that node.
   With `versions`, its Spec is at those.  */
typedef struct {
    Step *step;
    Arena *arena;
    const StepArgs *args;
    const ClusterEnv *env;
    Ledger *ledger;
    NodeRecord *record;
    const NodeSpec *node;
    Vm vm;
    Error error;
    StepResult result;        /* what to return when opening failed */
    bool task_succeeded;      /* the step's Proxmox task has just ended well */
    const char *task_failure; /* or badly, which matters only if the work is still to do */
} Scope;

typedef enum {
    NEEDS_LEDGER,
    NEEDS_RECORD,
    NEEDS_SIGHT, /* the VM is known to be present or absent */
    NEEDS_VM,    /* it is present */
} Needs;

#define AUTO_SCOPE __attribute__((cleanup(scope_close))) Scope
/* First waits for the Proxmox task that the step started, passing its log on. */
bool scope_open(Scope *scope, Step *step, Needs needs);
void scope_close(Scope *scope);
StepResult scope_error(Scope *scope);
/* For a step that every node takes and that asks about no other worker: the ledger leaves those out, so that one turn
   costs the same in a cluster of any size. */
bool scope_open_alone(Scope *scope, Step *step, Needs needs);
StepResult scope_outcome(Scope *scope, bool succeeded);
/* Begins a change to the ledger and the scope's record. The scope's own copies stay as they were read. */
LedgerEdit scope_edit(Scope *scope);
/* The same for one member, committed: scope_set(&scope, record.leaving, true). */
#define scope_set(scope, member, value)                \
    ({                                                 \
        AUTO_LEDGER_EDIT one_edit = scope_edit(scope); \
        one_edit.member = (value);                     \
        ledger_commit(&one_edit);                      \
    })

/* One look or act of a step that gives a stopped VM its seed, or shuts a running one down through ACPI or hard. */
StepResult machine_attach_seed(Scope *scope, NamedFiles files);
/* The same for a VM that is yet to be created on that host, and then gets the seed with its other settings. */
StepResult machine_store_seed(Scope *scope, const char *host, NamedFiles files);
StepResult machine_power_off(Scope *scope, bool hard);
/* STEP_DONE once the VM is neither locked nor paused. A lock is waited for however long it lasts. */
StepResult machine_make_available(Scope *scope);
/* Only the first half of that. */
StepResult machine_await_unlock(Scope *scope);
/* For a node on a lost host, as its record goes. From then on its VM may not run. */
bool machine_abandon(Scope *scope);
/* Whether attaching or storing the seed would use its files. */
bool machine_seed_is_due(const Scope *scope);

extern const StepHandler machine_steps[];
