/* Nodes made from a user's template. A full clone imports the template's system disk into a VM that is made as any
   other, so that none of the template's settings, drives or firewall rules come along. A linked clone needs Proxmox's
   clone call, and is then set right. */
#include "internal.h"

const VmDisk *machine_boot_disk(Arena *a, const Vm *vm)
{
    VmDisks disks = machine_disks(a, vm->current);
    Strings order =
        str_split(a, pairs_get(properties_parse(a, pairs_get(vm->current, "boot"), "legacy"), "order"), ";");
    each(slot, order)
        each(disk, disks)
            if (str_eq(disk->slot, *slot))
                return disk;
    each(disk, disks)
        if (str_matches(disk->slot, "^(scsi|virtio|sata|ide)"))
            return disk;
    return NULL;
}

static const StorageFacts *storage_of(const Template *template, const SiteFacts *facts, const char *name)
{
    const HostFacts *host = site_host(facts, template->vm.host);
    return host ? host_storage(host, name) : NULL;
}

/* Proxmox clones to another host only when every drive is shared, ISOs and the EFI disk too. */
static void check_local_drives(Arena *a, Template *template, const SiteFacts *facts, Problems *problems)
{
    Strings slots = pairs_keys(a, template->vm.current);
    each(slot, slots) {
        const char *file = pairs_get(properties_parse(a, pairs_get(template->vm.current, *slot), "file"), "file");
        if (!template->shared || !str_matches(*slot, "^(scsi|virtio|sata|ide|efidisk)[0-9]+$") || !str_has(file, ":"))
            continue;
        const StorageFacts *storage = storage_of(template, facts, str_slice(a, file, strcspn(file, ":")));
        template->shared = storage && storage->shared;
        if (!template->shared)
            problem_warning(problems, "os.clone",
                            "To use other hosts, eject it or move it to a shared storage, or use a full clone.",
                            "Linked clones stay on %s, because the template's %s (%s) is on a local storage.",
                            template->vm.host, *slot, file);
    }
}

static void check_linkable(Arena *a, Template *template, const SiteFacts *facts, Problems *problems)
{
    static const char hint[] = "Use a full clone, which takes the system disk alone.";
    VmDisks disks = machine_disks(a, template->vm.current);
    each(disk, disks) {
        const StorageFacts *storage = storage_of(template, facts, disk->storage);
        if (!str_matches(disk->slot, "^(" SYSTEM_DISK "|efidisk0|unused[0-9]+)$"))
            problem_error(problems, "os.clone", hint,
                          "A linked clone needs a template whose one disk is " SYSTEM_DISK ", and this has %s.",
                          disk->slot);
        else if (!str_starts(disk->slot, "unused") && storage &&
                 str_matches(storage->type, "^(lvm|iscsi|iscsidirect)$"))
            problem_error(problems, "os.clone", hint,
                          "The template's storage %s is of the type %s, which has no linked clones.", storage->name,
                          storage->type);
    }
    /* Only root may clone a raw one, and a mapped one would be wanted by every node. */
    Strings keys = pairs_keys(a, template->vm.current);
    each(key, keys)
        if (str_matches(*key, "^(hostpci|usb)[0-9]+$") && !str_has(pairs_get(template->vm.current, *key), "spice"))
            problem_error(problems, "os.clone", hint,
                          "The template has %s, a device of its host, which linked clones cannot share.", *key);
    check_local_drives(a, template, facts, problems);
    require_cpu_access(a, facts, "os.clone", machine_cpu_type(a, template->vm.current), problems);
    site_require(problems, SEVERITY_ERROR, facts, "os.clone", "/vms", "VM.Config.Cloudinit",
                 "remove a clone's own cloud-init drive");
}

Template template_observe(Arena *a, Proxmox *proxmox, const SiteFacts *facts, Image image, Problems *problems)
{
    Template template = {.vm = {.presence = FACT_ABSENT}};
    Strings others = {0};
    each(guest, facts->guests) {
        if (is_listed_vm(guest) && guest->vmid == image.template)
            template.vm = machine_read(a, proxmox, guest);
        else if (is_listed_vm(guest) && guest->template)
            push(a, others, str_format(a, "%d (%s)", guest->vmid, str_or(guest->name, "unnamed")));
    }
    const VmDisk *disk = machine_boot_disk(a, &template.vm);
    if (template.vm.presence == FACT_UNKNOWN) {
        problem_error(problems, "os.template", "Bring its host back.", "%s.", template.vm.reason);
    } else if (!pairs_int(template.vm.current, "template") || !disk) {
        problem_error(problems, "os.template",
                      str_format(a, "The site's other templates: %s.", str_or(strings_join(a, others, ", "), "none")),
                      "The site shows no template %d that has a disk.", image.template);
    } else if (site_require(problems, SEVERITY_ERROR, facts, "os.template", str_format(a, "/vms/%d", image.template),
                            "VM.Clone", "clone a template")) {
        const StorageFacts *storage = storage_of(&template, facts, disk->storage);
        template.disk = *disk;
        template.shared = storage && storage->shared;
        if (image.linked)
            check_linkable(a, &template, facts, problems);
    }
    return template;
}

const NodeSpec *template_fit(Arena *a, const Template *template, Image image, const NodeSpec *node, Problems *problems)
{
    if (!template->disk.volume)
        return node;
    bool uefi = str_eq(pairs_get(template->vm.current, "bios"), "ovmf");
    if (node->disk < template->disk.size)
        problem_error(problems, node_key_path(a, node, "disk"),
                      str_format(a, "Give it at least %lldGiB.", (template->disk.size + GIB - 1) / GIB),
                      "The template's disk is larger than %s.", size_format(a, node->disk));
    if (node->uefi != uefi)
        problem_error(problems, node_key_path(a, node, "firmware"),
                      str_format(a, "Set `firmware: %s`.", uefi ? "uefi" : "bios"), "The template boots with %s.",
                      uefi ? "UEFI" : "BIOS");
    if (image.linked && node->storages.count)
        problem_error(problems, node_key_path(a, node, "storage"), "Name one storage, or use a full clone.",
                      "A linked clone's disk stays beside its template's, so there is no choice of storages.");
    if (!image.linked || node->storages.count)
        return node;
    NodeSpec *fitted = NEW(a, NodeSpec);
    *fitted = *node;
    fitted->storage = template->disk.storage;
    if (template->shared)
        return fitted;
    fitted->host = template->vm.host;
    if (node->host ? !str_eq(node->host, fitted->host)
                   : node->allowed_hosts.count && !strings_have(node->allowed_hosts, fitted->host))
        problem_error(problems, node_key_path(a, node, node->host ? "host" : "hosts"),
                      "Use a full clone, or move the template's drives to a shared storage.",
                      "A linked clone stays with its template's drives, which only %s has.", fitted->host);
    return fitted;
}

const char *clone_mark(Arena *a, const NodeRecord *record)
{
    return str_format(a, "Slipway is making %s.", record->uuid);
}

StepResult clone_template(Scope *scope)
{
    Arena *a = scope->arena;
    const char *source = scope->args->create.template_host, *host = scope->args->host;
    json_t *parameters = jpack(a, "{si si ss ss ss* ss*}", "newid", scope->record->vmid, "full", 0, "name",
                               scope->node->vm_name, "description", clone_mark(a, scope->record), "pool",
                               scope->node->proxmox_pool, "target", str_eq(source, host) ? NULL : host);
    /* Its task is named after the template, so a running one may be another node's. */
    return scope_request(
        scope, (Request){.method = "POST",
                         .path = str_format(a, "/nodes/%s/qemu/%d/clone", source, scope->args->create.template),
                         .parameters = parameters,
                         .doing = str_format(a, "clone the template as VM %d", scope->record->vmid)});
}

/* The UUID comes last, with all else. Data disks follow in a step of their own, as they do for any VM that lacks one.
 */
StepResult claim_clone(Scope *scope)
{
    Arena *a = scope->arena;
    Pairs parameters =
        machine_create_parameters(a, scope->env->spec, scope->node, scope->record, "", scope->args->create.start_order);
    add_mark(scope, &parameters);
    Strings given = pairs_keys(a, parameters), present = pairs_keys(a, scope->vm.current), dropped = {0};
    each(key, given)
        if (str_matches(*key, "^(vmid|pool|scsi[0-9]+|efidisk0)$") && !str_eq(*key, SEED_DRIVE))
            drop_keyed(a, parameters, *key);
    each(key, present)
        if (!by_key(parameters, *key) &&
            (str_matches(
                 *key,
                 "^(net[0-9]+|ipconfig[0-9]+|ci[a-z]+|sshkeys|nameserver|searchdomain|description|sockets|vcpus)$") ||
             str_has(pairs_get(scope->vm.current, *key), "media=cdrom")))
            push(a, dropped, *key);
    pairs_set(a, &parameters, "delete", str_or(strings_join(a, dropped, ","), NULL));
    /* No drive can go while that is on. */
    if (pairs_int(scope->vm.current, "protection"))
        parameters = properties_parse(a, "protection", "delete");
    return scope_vm_write(scope, "POST", "/config", parameters, "qmconfig", "set the clone up");
}
