#pragma once

#include "slipway/machines.h"

#define POOL_COMMENT "Made by Slipway"

#define SYSTEM_DISK "scsi0"
/* Debian 12's cloud kernel has no driver for the AHCI controller behind q35's ide2. The CSI driver stops at scsi29. */
#define SEED_DRIVE "scsi30"
/* Storages round a size up to their own block, which is no difference. */
#define DISK_ROUNDING (64 * MIB)
#define EMPTY_DRIVE "none,media=cdrom"

typedef struct {
    const char *method, *path;
    json_t *parameters;
    /* The task that it starts. One of ours that runs already is followed instead. */
    const char *host, *task_type, *task_id;
    const char *doing; /* completes "waiting for Proxmox to …" */
} Request;

/* Only under the VMID that the plan saw. A restored backup has the same UUID, and no step may take it for the node. */
Vm machine_at_vmid(Arena *a, const ClusterEnv *env, const NodeRecord *record);

/* Acts once and waits; the next call of the step looks again. */
StepResult scope_request(Scope *scope, Request request);
StepResult scope_vm_request(Scope *scope, const char *method, const char *suffix, json_t *parameters,
                            const char *task_type, const char *doing);
/* When the step's last task failed, sets `result` to what that means, and is true. */
bool scope_task_failed(Scope *scope);
StepResult scope_follow(Scope *scope, const json_t *answer, const char *doing);

/* Proxmox gives a clone a UUID of its own. Until that is set, these notes say whose it is. */
const char *clone_mark(Arena *a, const NodeRecord *record);
StepResult clone_template(Scope *scope);
StepResult claim_clone(Scope *scope);

/* Whether it is off, and the HA manager will leave it so. */
bool machine_is_off(const Vm *vm);
/* The slot of the VM's drive for seeds. */
const char *seed_drive(const Vm *vm);
bool storage_holds_files(const char *type);
bool storage_takes_format(const StorageFacts *storage, const char *format);
/* Has the disks that these parameters make or move be qcow2 where their storage holds files. */
bool choose_disk_formats(Scope *scope, const char *host, Pairs *parameters);
/* The volumes that the storage has for that VMID. */
json_t *list_volumes(Arena *a, Proxmox *proxmox, const char *host, const char *storage, int vmid, Error *error);
bool require_cpu_access(Arena *a, const SiteFacts *site, const char *path, const char *cpu_type, Problems *problems);
/* Adds which storages are thin, and how much of them is given away. */
void observe_provisioning(Arena *a, Proxmox *proxmox, SiteFacts *facts, const Spec *spec);
/* Where a migration puts a disk from that storage. */
const char *storage_after_move(const NodeSpec *node, const Vm *vm, const char *target, const char *storage);
json_t *report_mappings(Arena *a, const Site *site, const SiteFacts *facts);
const char *mapping_path(Arena *a, DeviceKind kind, const char *name);
const char *mapping_grant_command(Arena *a, const Site *site, DeviceKind kind, const char *name);
/* What tells it from a VM's other devices: `pci:gpu`. */
const char *device_identity(Arena *a, const Device *device);
/* For Owned.settings. */
Strings optional_settings_of(Arena *a, const NodeSpec *node);

/* Why a host will not do. */
typedef struct {
    const char *path, *reason, *hint;
} Lack;
typedef LIST(Lack) Lacks;

typedef struct {
    const char *host;
    Device device;
} TakenDevice;

/* The site's devices, as a plan hands them out. */
typedef struct {
    Arena *arena;
    const Site *site;
    const SiteFacts *facts;
    Problems *problems;
    LIST(TakenDevice) taken;
    Vmids released;
} DeviceStock;

/* Reports the mappings that the site lacks or the token may not use. */
bool stock_knows(DeviceStock *stock, const NodeSpec *node, Devices devices);
/* What the VM `own_vmid` holds counts as free. */
void stock_check(DeviceStock *stock, const NodeSpec *node, const char *host, Devices devices, int own_vmid,
                 Lacks *lacks);
void stock_take(DeviceStock *stock, const char *host, Devices devices);

/* The name of the rule that keeps the VM off that host, or NULL. */
const char *ha_rule_against(Arena *a, const SiteFacts *site, const Vm *vm, const char *target);
/* In a way that a running guest would notice, and may crash of. */
bool replication_forbids(const SiteFacts *site, const Vm *vm, const char *target);
bool processors_differ(Arena *a, const SiteFacts *site, const Vm *vm, const char *target);

/* Each is 0 when it cannot be told. */
int vnet_mtu(const SiteFacts *site, const char *name);
int bridge_mtu(Arena *a, const HostFacts *host, const char *name);

/* `name` is a data disk's, or NULL for the system disk. */
const VmDisk *find_disk(Arena *a, VmDisks disks, const NodeRecord *record, const char *name);
Strings wanted_tags(Arena *a, const Spec *spec, const NodeSpec *node);
/* The same as scope_vm_request, for parameters that are VM settings. */
StepResult scope_vm_write(Scope *scope, const char *method, const char *suffix, Pairs parameters, const char *task_type,
                          const char *doing);

StepResult start_machine(Step *step);
StepResult stop_machine(Step *step);
StepResult migrate_machine(Step *step);
StepResult delete_machine(Step *step);
/* STEP_DONE once the VM is off and unlocked, and holds no foreign volume but those that the plan named. */
StepResult prepare_deletion(Scope *scope);
StepResult request_deletion(Scope *scope);
StepResult discard_machine(Step *step);
StepResult delete_seed_file(Scope *scope);
StepResult fetch_image(Step *step);
StepResult remove_seed(Step *step);
const char *seed_drive_setting(const Scope *scope);
StepResult set_firewall(Step *step);
/* To the settings of a VM that is being made. */
void add_mark(const Scope *scope, Pairs *parameters);
StepResult mark_machine(Step *step);
StepResult set_ha_resource(Step *step);
StepResult set_ha_rule(Step *step);
StepResult make_pool(Step *step);
StepResult remove_pool(Step *step);
