/* Reads the site's resource mappings, and which guests have their devices. */
#include "internal.h"

const Mapping *site_mapping(const SiteFacts *facts, const Device *device)
{
    each(mapping, facts->mappings)
        if (mapping->kind == device->kind && str_eq(mapping->name, device->mapping))
            return mapping;
    return NULL;
}

const char *mapping_path(Arena *a, DeviceKind kind, const char *name)
{
    return str_format(a, "/mapping/%s/%s", device_kind_name(kind), name);
}

const char *mapping_grant_command(Arena *a, const Site *site, DeviceKind kind, const char *name)
{
    const char *token = str_or(site->token_id, "slipway@pve");
    return str_format(a, "pveum acl modify %s --users %.*s --roles PVEMappingUser", mapping_path(a, kind, name),
                      (int)strcspn(token, "!"), token);
}

static Mapping mapping_of(Arena *a, DeviceKind kind, const json_t *listed)
{
    Mapping mapping = {str_or(jstr(listed, "id"), "?"), jstr(listed, "description"), kind, jbool(listed, "mdev"),
                       .migrates_live = jbool(listed, "live-migration-capable")};
    each_json(entry, jget(listed, "map")) {
        Pairs device = properties_parse(a, json_string_value(entry), "");
        const char *host = str_or(pairs_get(device, "node"), "?"), *id = str_or(pairs_get(device, "id"), "?");
        if (!by_key(mapping.hosts, host))
            push(a, mapping.hosts, (MappedDevices){host, .id = id});
        push(a, by_key(mapping.hosts, host)->addresses, str_or(pairs_get(device, "path"), id));
    }
    return mapping;
}

/* Only the host itself can tell whether the hardware is still what the mapping says. */
static void check_on_host(Arena *a, Proxmox *proxmox, SiteFacts *facts, DeviceKind kind, const char *host)
{
    AUTO_ERROR error = {0};
    const json_t *checked = NULL;
    each(mapping, facts->mappings) {
        MappedDevices *devices = mapping->kind == kind ? by_key(mapping->hosts, host) : NULL;
        if (devices && !checked && !error.kind)
            checked =
                proxmox_get(a, proxmox, &error, "/cluster/mapping/%s?check-node=%s", device_kind_name(kind), host);
        if (!devices)
            continue;
        const json_t *findings = jget(jfind(checked, "id", mapping->name), kind == DEVICE_PCI ? "checks" : "errors");
        devices->trouble =
            str_trim(a, str_or(checked ? jstr(jfind(findings, "severity", "error"), "message") : error.message, ""));
        if (!mapping->mediated || str_or(devices->trouble, NULL))
            continue;
        AUTO_ERROR unlisted = {0};
        each_json(type, proxmox_get(a, proxmox, &unlisted, "/nodes/%s/hardware/pci/%s/mdev", host, mapping->name)) {
            const char *name = str_or(jstr(type, "type"), "?");
            pairs_set(a, &devices->mediated_types, name,
                      str_format(a, "%d", (int)(pairs_int(devices->mediated_types, name) + jint(type, "available"))));
        }
        devices->trouble = str_copy(a, unlisted.message);
    }
}

void site_observe_mappings(Arena *a, Proxmox *proxmox, SiteFacts *facts)
{
    for (DeviceKind kind = DEVICE_PCI; kind <= DEVICE_USB && !facts->trouble; kind++) {
        AUTO_ERROR error = {0};
        json_t *listed = proxmox_get(a, proxmox, &error, "/cluster/mapping/%s", device_kind_name(kind));
        Strings names = {0};
        each_json(mapping, listed)
            push(a, names, str_or(jstr(mapping, "id"), "?"));
        strings_sort(&names);
        each(name, names)
            push(a, facts->mappings, mapping_of(a, kind, jfind(listed, "id", *name)));
        facts->mappings_trouble = str_or(facts->mappings_trouble, str_copy(a, error.message));
        each(host, facts->hosts)
            if (!host->trouble)
                check_on_host(a, proxmox, facts, kind, host->name);
    }
}

/* A PCI address may lack its domain, and without its function it means all functions. */
static const char *slot_of(Arena *a, const char *address)
{
    return str_format(a, "%s%s", str_matches(address, "^[^:]{4,}:[^:]*:") ? "" : "0000:", str_lower(a, address));
}

static bool names_one_of(Arena *a, const Device *device, const MappedDevices *mapped)
{
    if (device->kind == DEVICE_USB)
        return strings_have(mapped->addresses, device->address) ||
               strcasecmp(str_replace(a, device->address, "0x", ""), mapped->id) == 0;
    Strings given = str_split(a, device->address, ";"),
            own = str_split(a, strings_join(a, mapped->addresses, ";"), ";");
    each(left, given)
        each(right, own)
            if (str_starts(slot_of(a, *left), slot_of(a, *right)) || str_starts(slot_of(a, *right), slot_of(a, *left)))
                return true;
    return false;
}

/* Two mappings can name the same device. */
static bool is_among(Arena *a, const SiteFacts *facts, const Device *device, const Mapping *mapping,
                     const MappedDevices *mapped)
{
    if (device->kind != mapping->kind || str_eq(device->mapping, mapping->name))
        return device->kind == mapping->kind;
    const Mapping *other = site_mapping(facts, device);
    const MappedDevices *theirs = other ? by_key(other->hosts, mapped->host) : NULL;
    Device named = {device->kind, .address = theirs ? strings_join(a, theirs->addresses, ";") : device->address};
    return named.address && names_one_of(a, &named, mapped);
}

static void note_holder(Arena *a, SiteFacts *facts, const ListedGuest *guest, const Vm *vm)
{
    Devices next = machine_devices(a, vm->config), now = machine_devices(a, vm->current),
            devices = vm->running && now.count > next.count ? now : next;
    bool idle = !vm->running && !pairs_int(vm->config, "onboot") && !vm->ha_state &&
                !strings_have(machine_tags(a, vm->config), "slipway");
    each(mapping, facts->mappings) {
        MappedDevices *mapped = by_key(mapping->hosts, guest->host);
        if (mapped && vm->presence == FACT_UNKNOWN)
            mapped->trouble = vm->reason;
        each(device, devices)
            if (mapped && is_among(a, facts, device, mapping, mapped))
                push(a, mapped->holders,
                     (DeviceHolder){vm->vmid, str_or(pairs_get(vm->config, "name"), "unnamed"), idle,
                                    .mediated = device->mediated_type});
    }
}

typedef struct {
    Arena *arena;
    Proxmox *proxmox;
    ListedGuests guests;
    Vm *vms;
} Census;

static void read_guest(void *context, size_t index)
{
    Census *census = context;
    census->vms[index] = machine_read(census->arena, census->proxmox, &census->guests.items[index]);
}

void site_observe_holders(Arena *a, Proxmox *proxmox, SiteFacts *facts, Devices devices)
{
    Census census = {.arena = a, .proxmox = proxmox};
    each(guest, facts->guests) {
        const HostFacts *host = site_host(facts, guest->host);
        bool matters = false;
        each(device, devices)
            matters =
                matters || (site_mapping(facts, device) && by_key(site_mapping(facts, device)->hosts, guest->host));
        if (matters && is_listed_vm(guest) && !guest->template && host && !host->trouble)
            push(a, census.guests, *guest);
    }
    census.vms = arena_alloc(a, (census.guests.count + 1) * sizeof *census.vms);
    parallel_for(census.guests.count, 4, read_guest, &census);
    for (size_t i = 0; i < census.guests.count; i++)
        note_holder(a, facts, &census.guests.items[i], &census.vms[i]);
}

json_t *report_mappings(Arena *a, const Site *site, const SiteFacts *facts)
{
    json_t *list = jpack(a, "[]");
    each(mapping, facts->mappings) {
        bool usable = site_allows(facts, mapping_path(a, mapping->kind, mapping->name), "Mapping.Use");
        json_t *hosts = jpack(a, "[]");
        each(devices, mapping->hosts)
            json_array_append(hosts, jpack(a, "{ss si sO ss?}", "name", devices->host, "devices",
                                           (int)devices->addresses.count, "mediatedTypes",
                                           jarray_of(a, pairs_keys(a, devices->mediated_types)), "trouble",
                                           str_or(devices->trouble, NULL)));
        json_array_append(list, jpack(a, "{ss ss ss sb ss? sO}", "kind", device_kind_name(mapping->kind), "name",
                                      mapping->name, "description", str_or(mapping->description, ""), "migratesLive",
                                      mapping->migrates_live, "grant",
                                      usable ? NULL : mapping_grant_command(a, site, mapping->kind, mapping->name),
                                      "hosts", hosts));
    }
    return list;
}
