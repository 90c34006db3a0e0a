/* Whose VM is it, and where. */
#include "internal.h"

static Vm unknown(const char *reason)
{
    return (Vm){.presence = FACT_UNKNOWN, .reason = reason};
}

const char *machine_uuid(Arena *a, const Vm *vm)
{
    return str_lower(a, pairs_get(properties_parse(a, pairs_get(vm->current, "smbios1"), ""), "uuid"));
}

static void read_status(Vm *vm, const VmStatus *status)
{
    const char *guest_state = status->guest_state, *lock = pairs_get(vm->current, "lock");
    /* To back up a VM that is off, Proxmox starts QEMU but not the guest. */
    bool only_backed_up = str_eq(lock, "backup") && str_eq(guest_state, "prelaunch");
    vm->hibernated = str_eq(lock, "suspended");
    vm->running = vm->hibernated || (str_eq(status->status, "running") && !only_backed_up);
    vm->lock = vm->hibernated ? NULL : lock;
    /* A backup or a migration pauses a guest too, and lets it go on by itself. */
    vm->paused = vm->hibernated || (!lock && str_matches(guest_state, "^(paused|suspended|prelaunch|io-error)$"));
    vm->ha_state = status->ha_managed ? str_or(status->ha_state, "queued") : NULL;
    vm->machine_type = status->machine_type;
    vm->uptime = status->uptime * SECOND;
}

Vm machine_read(Arena *a, Proxmox *proxmox, const ListedGuest *guest)
{
    AUTO_ERROR error = {0};
    Vm vm = {.presence = FACT_PRESENT, .vmid = guest->vmid, .host = guest->host, .pool = guest->pool};
    const char *path = str_format(a, "/nodes/%s/qemu/%d", vm.host, vm.vmid);
    PendingSettings settings;
    VmStatus status = {0};
    bool seen = proxmox_read(a, proxmox, &pending_settings_codec, &settings, &error, "%s/pending", path) &&
                proxmox_read(a, proxmox, &vm_status_codec, &status, &error, "%s/status/current", path);
    bool has_snapshots = seen && by_key(settings, "parent");
    json_t *snapshots = has_snapshots ? proxmox_get(a, proxmox, &error, "%s/snapshot", path) : NULL;
    if (!seen || (has_snapshots && !snapshots)) {
        Vm unseen = unknown(str_format(a, "VM %d on %s cannot be read (%s)", vm.vmid, vm.host, error.message));
        unseen.host = vm.host;
        return unseen;
    }
    each(setting, settings) {
        const char *next = setting->pending ? setting->pending : setting->value;
        if (setting->value)
            push(a, vm.current, (Pair){setting->key, setting->value});
        if (next && !setting->deleted)
            push(a, vm.config, (Pair){setting->key, next});
    }
    read_status(&vm, &status);
    each_json(snapshot, snapshots)
        if (!str_eq(jstr(snapshot, "name"), "current"))
            push(a, vm.snapshots, str_or(jstr(snapshot, "name"), "?"));
    strings_sort(&vm.snapshots);
    return vm;
}

/* A VM has no UUID until its create task ends, so the task's owner tells whose it is. */
static Vm identify_unfinished(Arena *a, const ClusterEnv *env, Vm vm)
{
    AUTO_ERROR error = {0};
    const char *task;
    if (!proxmox_own_task(a, env->proxmox, vm.host, "qmcreate", str_format(a, "%d", vm.vmid), &task, &error))
        return unknown(str_copy(a, error.message));
    vm.creating = true;
    return task
               ? vm
               : unknown(str_format(a,
                                    "VM %d on %s is locked for a create or restore that is not Slipway's running task; "
                                    "if none is running, remove it with `qm unlock %d; qm destroy %d`",
                                    vm.vmid, vm.host, vm.vmid, vm.vmid));
}

/* A clone's task is named after its source. Any of ours is reason to wait, and the mark then tells whose it is. */
static Vm identify_clone(Arena *a, const ClusterEnv *env, Vm vm)
{
    AUTO_ERROR error = {0};
    const char *task = NULL;
    vm.creating = true;
    vm.unclaimed = !pairs_get(vm.current, "lock");
    if (!vm.unclaimed && !proxmox_own_task(a, env->proxmox, vm.host, "qmclone", NULL, &task, &error))
        return unknown(str_copy(a, error.message));
    return vm.unclaimed || task
               ? vm
               : unknown(str_format(a,
                                    "VM %d on %s is locked for a clone that is not Slipway's running task; "
                                    "if none is running, remove it with `qm unlock %d; qm destroy %d`",
                                    vm.vmid, vm.host, vm.vmid, vm.vmid));
}

/* A restore can give the VM another VMID. Its tags say which VMs are worth reading. */
static Vm search_by_uuid(Arena *a, const ClusterEnv *env, const NodeRecord *record, ListedGuests guests)
{
    Vm outcome = {.presence = FACT_ABSENT};
    each(guest, guests) {
        Strings tags = tags_parse(a, guest->tags);
        /* Tags come from statistics, which a VM that was just restored has not been through. */
        bool candidate = !guest->name || (strings_have(tags, "slipway") && strings_have(tags, env->spec->name));
        if (!candidate || !is_listed_vm(guest) || guest->vmid == record->vmid || guest->template || guest->on_lost_host)
            continue;
        Vm vm = machine_read(a, env->proxmox, guest);
        if (vm.presence == FACT_UNKNOWN)
            outcome = unknown(str_format(a, "it is not VM %d any more, and may have been restored elsewhere: %s",
                                         record->vmid, vm.reason));
        else if (str_eq(machine_uuid(a, &vm), record->uuid))
            return vm;
    }
    return outcome;
}

Vm machine_lost_with(Arena *a, const char *host)
{
    return (Vm){.presence = FACT_ABSENT,
                .reason = str_format(a, "Its host %s was declared lost.", host),
                .vmid_taken = true,
                .lost_host = host};
}

static Vm locate_in(Arena *a, const ClusterEnv *env, const NodeRecord *record, ListedGuests guests)
{
    AUTO_ERROR error = {0};
    const ListedGuest *holder = listed_guest(guests, record->vmid);

    bool is_free = false;
    if (is_listed_vm(holder) && !holder->on_lost_host) {
        Vm vm = machine_read(a, env->proxmox, holder);
        const char *uuid = machine_uuid(a, &vm);
        if (vm.presence == FACT_UNKNOWN || str_eq(uuid, record->uuid))
            return vm;
        if (!uuid && str_eq(pairs_get(vm.current, "lock"), "create"))
            return identify_unfinished(a, env, vm);
        if (str_starts(pairs_get(vm.current, "description"), clone_mark(a, record)) ||
            (!uuid && str_eq(pairs_get(vm.current, "lock"), "clone")))
            return identify_clone(a, env, vm);
    } else if (!holder && !proxmox_vmid_is_free(env->proxmox, record->vmid, &is_free, &error)) {
        return unknown(str_copy(a, error.message));
    } else if (!holder && !is_free) {
        return unknown(str_format(a,
                                  "VMID %d is in use, but the token may not see that VM (it needs VM.Audit on /vms/%d)",
                                  record->vmid, record->vmid));
    }
    Vm vm = record->created ? search_by_uuid(a, env, record, guests) : (Vm){.presence = FACT_ABSENT};
    if (vm.presence == FACT_ABSENT && holder && holder->on_lost_host)
        return machine_lost_with(a, holder->host);
    vm.vmid_taken = vm.presence == FACT_ABSENT && !is_free;
    return vm;
}

Vm machine_at_vmid(Arena *a, const ClusterEnv *env, const NodeRecord *record)
{
    NodeRecord unsearched = *record;
    unsearched.created = false;
    return machine_locate(a, env, &unsearched, NULL);
}

Vm machine_locate(Arena *a, const ClusterEnv *env, const NodeRecord *record, const ListedGuests *guests)
{
    AUTO_ERROR error = {0};
    Vm vm = record->lost_host ? machine_lost_with(a, record->lost_host) : (Vm){0};
    /* A VM can move, appear or go between the listing and the reading, so look twice before giving up. */
    for (int look = 0; look < 2 && vm.presence == FACT_UNKNOWN; look++, guests = NULL) {
        ListedGuests listed = guests ? *guests : (ListedGuests){0};
        if (!guests && !proxmox_list_guests(a, env->proxmox, &listed, &error))
            return unknown(str_copy(a, error.message));
        vm = locate_in(a, env, record, listed);
    }
    return vm;
}
