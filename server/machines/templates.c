/* Nodes made from a user's template. A full clone imports the template's system disk into a VM that is made as any
   other, so that none of the template's settings, drives or firewall rules come along. A linked clone needs Proxmox's
   clone call, and is then set right. */
#include "internal.h"

const VmDisk *machine_boot_disk(Arena *a, const Vm *vm)
{
    VmDisks disks = machine_disks(a, vm->current);
    Strings order = str_split(a, jstr(properties_parse(a, jstr(vm->current, "boot"), "legacy"), "order"), ";");
    each(slot, order)
        each(disk, disks)
            if (str_eq(disk->slot, *slot))
                return disk;
    each(disk, disks)
        if (str_matches(disk->slot, "^(scsi|virtio|sata|ide)"))
            return disk;
    return NULL;
}

static void check_linkable(Arena *a, const Template *template, const SiteFacts *facts, Problems *problems)
{
    VmDisks disks = machine_disks(a, template->vm.current);
    each(disk, disks)
        if (!str_matches(disk->slot, "^(" SYSTEM_DISK "|efidisk0|unused[0-9]+)$"))
            problem_error(problems, "os.clone", "Use a full clone, which takes the system disk alone.",
                          "A linked clone needs a template whose one disk is " SYSTEM_DISK ", and this has %s.",
                          disk->slot);
    site_require(problems, SEVERITY_ERROR, facts, "os.clone", "/vms", "VM.Config.Cloudinit",
                 "remove a clone's own cloud-init drive");
}

Template template_observe(Arena *a, Proxmox *proxmox, const SiteFacts *facts, Image image, Problems *problems)
{
    Template template = {.vm = {.presence = FACT_ABSENT}};
    Strings others = {0};
    each_json(guest, facts->guests) {
        if (str_eq(jstr(guest, "type"), "qemu") && jint(guest, "vmid") == image.template)
            template.vm = machine_read(a, proxmox, guest);
        else if (str_eq(jstr(guest, "type"), "qemu") && jbool(guest, "template"))
            push(a, others, str_format(a, "%d (%s)", (int)jint(guest, "vmid"), str_or(jstr(guest, "name"), "unnamed")));
    }
    const VmDisk *disk = machine_boot_disk(a, &template.vm);
    if (template.vm.presence == FACT_UNKNOWN) {
        problem_error(problems, "os.template", "Bring its host back.", "%s.", template.vm.reason);
    } else if (!jbool(template.vm.current, "template") || !disk) {
        problem_error(problems, "os.template",
                      str_format(a, "The site's other templates: %s.", str_or(strings_join(a, others, ", "), "none")),
                      "The site shows no template %d that has a disk.", image.template);
    } else if (site_require(problems, SEVERITY_ERROR, facts, "os.template", str_format(a, "/vms/%d", image.template),
                            "VM.Clone", "clone a template")) {
        const HostFacts *host = site_host(facts, template.vm.host);
        const StorageFacts *storage = host ? host_storage(host, disk->storage) : NULL;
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
    bool uefi = str_eq(jstr(template->vm.current, "bios"), "ovmf");
    if (node->disk < template->disk.size)
        problem_error(problems, node_key_path(a, node, "disk"),
                      str_format(a, "Give it at least %lldGiB.", (template->disk.size + GIB - 1) / GIB),
                      "The template's disk is larger than %s.", size_format(a, node->disk));
    if (node->uefi != uefi)
        problem_error(problems, node_key_path(a, node, "firmware"),
                      str_format(a, "Set `firmware: %s`.", uefi ? "uefi" : "bios"), "The template boots with %s.",
                      uefi ? "UEFI" : "BIOS");
    if (!image.linked)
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
                      "Use a full clone, or move the template's disk to a shared storage.",
                      "A linked clone stays with its template's disk, which only %s has.", fitted->host);
    return fitted;
}

const char *clone_mark(Arena *a, const NodeRecord *record)
{
    return str_format(a, "Slipway is making %s.", record->uuid);
}

StepResult clone_template(Scope *scope)
{
    Arena *a = scope->arena;
    const char *source = jstr(scope->args, "templateHost"), *host = jstr(scope->args, "host");
    json_t *parameters = jpack(a, "{si si ss ss ss* ss*}", "newid", scope->record->vmid, "full", 0, "name",
                               scope->node->vm_name, "description", clone_mark(a, scope->record), "pool",
                               scope->node->proxmox_pool, "target", str_eq(source, host) ? NULL : host);
    /* Its task is named after the template, so a running one may be another node's. */
    return scope_request(
        scope, (Request){.method = "POST",
                         .path = str_format(a, "/nodes/%s/qemu/%d/clone", source, (int)jint(scope->args, "template")),
                         .parameters = parameters,
                         .doing = str_format(a, "clone the template as VM %d", scope->record->vmid)});
}

/* The UUID comes last, with all else. Data disks follow in a step of their own, as they do for any VM that lacks one.
 */
StepResult claim_clone(Scope *scope)
{
    Arena *a = scope->arena;
    json_t *parameters = machine_create_parameters(a, scope->work->spec, scope->node, scope->record, "",
                                                   jbool(scope->args, "startOrder"));
    Strings given = jkeys(a, parameters), present = jkeys(a, scope->vm.current), dropped = {0};
    each(key, given)
        if (str_matches(*key, "^(vmid|pool|scsi[0-9]+|efidisk0)$"))
            json_object_del(parameters, *key);
    each(key, present)
        if (!jget(parameters, *key) &&
            (str_matches(
                 *key,
                 "^(net[0-9]+|ipconfig[0-9]+|ci[a-z]+|sshkeys|nameserver|searchdomain|description|sockets|vcpus)$") ||
             str_has(jstr(scope->vm.current, *key), "media=cdrom")))
            push(a, dropped, *key);
    jset_str(parameters, "delete", str_or(strings_join(a, dropped, ","), NULL));
    /* No drive can go while that is on. */
    if (jbool(scope->vm.current, "protection"))
        parameters = jpack(a, "{ss}", "delete", "protection");
    return scope_vm_request(scope, "POST", "/config", parameters, "qmconfig", "set the clone up");
}
