/* The VM settings that Slipway manages. Creating, comparing, `ignore` and adopting all read this one table.
   Settings are compared as parsed values, and each difference writes only its own key. */
#include "settings.h"

#include <inttypes.h>

/* A build sets the protection flag last, so that a node whose build failed can still be replaced. */
static void create_later(Creation *creation)
{
    (void)creation;
}

/* clang-format off */
static const VmSetting settings[] = {
    {"cores",       "cores",       SETTING_NUMBER,    EFFECT_RESTART, .read = read_cores, .write = write_cores,
                                                                      .compare = compare_cores},
    {"sockets",     "sockets",     SETTING_NUMBER,    EFFECT_RESTART, "1", .usual = "1"},
    {"balloon",     "balloon",     SETTING_TEXT,      EFFECT_RESTART, .usual = "off", .unadopted = true, .read = read_balloon,
                                                                      .write = write_balloon, .compare = compare_balloon},
    {"memory",      "memory",      SETTING_MEBIBYTES, EFFECT_RESTART, "512", .property = "current"},
    {"numa",        "numa",        SETTING_FLAG,      EFFECT_RESTART, "0", .usual = "false"},
    {"hugePages",   .compare = compare_huge_pages,  .describe = describe_huge_pages},
    {"cpuType",     "cpu",         SETTING_TEXT,      EFFECT_RESTART, "kvm64", .property = "cputype"},
    {"cpuFlags",    .compare = compare_cpu_flags,   .create = create_cpu_flags, .describe = describe_cpu_flags},
    {"cpuLimit",    "cpulimit",    SETTING_DECIMAL,   EFFECT_LIVE,    "0", .usual = "0"},
    {"cpuWeight",   "cpuunits",    SETTING_NUMBER,    EFFECT_LIVE,    "100", .usual = "100"},
    {"machineType", "machine",     SETTING_TEXT,      EFFECT_RESTART, "pc", .property = "type", .usual = "q35"},
    {"tpm",         .compare = compare_tpm,         .create = create_tpm,       .describe = describe_tpm},
    {"devices",     .compare = compare_devices,     .create = create_devices,   .describe = describe_devices},
    {"firmware",    "bios",        SETTING_TEXT,      EFFECT_RESTART, .read = read_firmware, .write = write_firmware,
                                                                      .compare = compare_firmware, .create = create_firmware},
    {"disk",        .compare = compare_system_disk, .create = create_system_disk},
    {"dataDisks",   .compare = compare_data_disks,  .create = create_data_disks},
    {"diskOptions", .compare = compare_disk_options},
    {"network",     .compare = compare_first_nic,   .create = create_first_nic},
    {"extraNics",   .compare = compare_extra_nics,  .create = create_extra_nics},
    {"nicQueues",   .compare = compare_nic_queues,  .describe = describe_nic_queues},
    {"vmName",      "name",        SETTING_TEXT,      EFFECT_LIVE, .unadopted = true},
    {"description", "description", SETTING_TEXT,      EFFECT_LIVE, .unadopted = true, .compare = compare_description},
    {"tags",        .compare = compare_tags,        .create = create_tags},
    {"startOnBoot", "onboot",      SETTING_FLAG,      EFFECT_LIVE, .fallback = "0"},
    {"startOrder",  .compare = compare_start_order, .create = create_start_order},
    {"protect",     "protection",  SETTING_FLAG,      EFFECT_LIVE, "0", .unadopted = true, .unignorable = true,
                                                                   .compare = compare_protection, .create = create_later},
    {"proxmoxPool", "pool",        SETTING_TEXT,      EFFECT_LIVE, .unadopted = true, .compare = compare_pool},
};
/* clang-format on */

#define each_setting(setting) for (const VmSetting *setting = settings; setting < settings + COUNT(settings); setting++)

/* ---- Values. In between they are text, as a definition has them. ---- */

static const char *defined_value(Arena *a, const VmSetting *setting, const NodeSpec *node)
{
    const json_t *value = jget(node->json, setting->key);
    return value ? jtext(a, value) : NULL;
}

static json_t *as_json(Arena *a, const VmSetting *setting, const char *value)
{
    bool is_text = setting->type == SETTING_TEXT || setting->type == SETTING_MEBIBYTES;
    return value && !is_text ? jparse(a, value) : jpack(a, "s?", value);
}

static const char *read_value(Arena *a, const VmSetting *setting, Pairs config)
{
    if (setting->read)
        return setting->read(a, config);
    const char *text = pairs_get(config, setting->proxmox_key);
    if (setting->property)
        text = pairs_get(properties_parse(a, text, setting->property), setting->property);
    text = text ? text : setting->fallback;
    int64_t number = 0;
    if (!text || setting->type == SETTING_TEXT)
        return text;
    if (setting->type == SETTING_DECIMAL)
        return str_format(a, "%.15g", strtod(text, NULL));
    str_to_int(text, &number);
    return setting->type == SETTING_FLAG        ? number ? "true" : "false"
           : setting->type == SETTING_MEBIBYTES ? size_format(a, number * MIB)
                                                : str_format(a, "%" PRId64, number);
}

static void write_value(Arena *a, const VmSetting *setting, const char *value, Pairs config, Pairs *parameters)
{
    int64_t bytes;
    if (setting->write) {
        setting->write(a, value, config, parameters);
        return;
    }
    if (setting->type == SETTING_FLAG)
        value = str_eq(value, "true") ? "1" : "0";
    if (setting->type == SETTING_MEBIBYTES && size_parse(value, &bytes))
        value = str_format(a, "%lld", bytes / MIB);
    if (setting->property) {
        Pairs properties = properties_parse(a, pairs_get(config, setting->proxmox_key), setting->property);
        pairs_set(a, &properties, setting->property, value);
        value = properties_format(a, properties, setting->property);
    }
    pairs_set(a, parameters, setting->proxmox_key, value);
}

static const char *value_of(Arena *a, const char *key, Pairs config)
{
    return read_value(a, keyed_find(settings, COUNT(settings), sizeof *settings, key), config);
}

const char *machine_cpu_type(Arena *a, Pairs config)
{
    return value_of(a, "cpuType", config);
}

int64_t machine_memory(Arena *a, Pairs config)
{
    int64_t bytes = 0;
    size_parse(value_of(a, "memory", config), &bytes);
    return bytes;
}

/* ---- Comparing ---- */

Adjustment *adjust(Comparison *comparison, const char *path, const char *from, const char *to, const char *key,
                   const char *value)
{
    Arena *a = comparison->arena;
    Adjustment change = {.field = {path, jpack(a, "s?", from), jpack(a, "s?", to), EFFECT_LIVE,
                                   .why = "Proxmox changes it while the VM runs."},
                         .kind = value ? ADJUST_SET : ADJUST_DELETE};
    push(a, change.parameters, value ? (Pair){key, value} : (Pair){"delete", key});
    push(a, comparison->found, change);
    return &comparison->found.items[comparison->found.count - 1];
}

const char *free_slot(Comparison *comparison, const char *bus, int first, int last)
{
    for (int number = first; number <= last; number++) {
        const char *slot = str_format(comparison->arena, "%s%d", bus, number);
        if (!pairs_get(comparison->vm->config, slot) && !pairs_get(comparison->vm->current, slot) &&
            !strings_have(comparison->taken_slots, slot)) {
            push(comparison->arena, comparison->taken_slots, slot);
            return slot;
        }
    }
    problem_error(comparison->problems, str_format(comparison->arena, "nodes.%s", comparison->node->name),
                  "Detach one first.", "%s has no free %s slot.", comparison->node->name, bus);
    return NULL;
}

void needs_restart(const Comparison *comparison, Adjustment *adjustment, const char *why)
{
    adjustment->field.effect = comparison->vm->running ? EFFECT_RESTART : EFFECT_LIVE;
    adjustment->field.why = comparison->vm->running ? why : "The VM is off.";
}

static json_t *as_shown(Arena *a, const char *value)
{
    return str_matches(value, "^(true|false)$") ? jparse(a, value) : jpack(a, "s?", value);
}

Adjustment *adjust_values(Comparison *comparison, const char *path, Values values, bool cold, const char *key,
                          const char *value)
{
    const char *now = cold ? values.now : values.next, *wanted = values.wanted;
    if (str_eq(now, wanted) && str_eq(values.next, wanted))
        return NULL;
    Adjustment *change = adjust(comparison, path, NULL, NULL, key, value);
    change->field.from = as_shown(comparison->arena, str_eq(now, wanted) ? values.next : now);
    change->field.to = as_shown(comparison->arena, wanted);
    if (str_eq(now, wanted))
        change->field.why = "It only drops a pending change.";
    else if (cold)
        needs_restart(comparison, change, "A VM takes it up only when it starts.");
    if (str_eq(values.next, wanted))
        change->kind = ADJUST_NOTHING;
    return change;
}

bool is_managed(const Comparison *comparison)
{
    return jget(comparison->node->json, comparison->setting->key) ||
           strings_have(comparison->record->owned.settings, comparison->setting->key);
}

Adjustment *compare_value(Comparison *comparison)
{
    Arena *a = comparison->arena;
    const VmSetting *setting = comparison->setting;
    const Vm *vm = comparison->vm;
    const char *wanted = defined_value(a, setting, comparison->node);
    if (!wanted && !(is_managed(comparison) && (wanted = setting->usual)))
        return NULL;
    Values values = {read_value(a, setting, vm->running ? vm->current : vm->config), read_value(a, setting, vm->config),
                     wanted};
    Adjustment *change = adjust_values(comparison, setting->key, values, setting->effect == EFFECT_RESTART,
                                       setting->proxmox_key, wanted);
    if (!change)
        return NULL;
    write_value(a, setting, wanted, vm->config, &change->parameters);
    change->field.from = as_json(a, setting, json_is_null(change->field.from) ? NULL : jtext(a, change->field.from));
    change->field.to = as_json(a, setting, wanted);
    return change;
}

bool adjustment_is_among(Arena *a, const Adjustment *adjustment, Strings fields)
{
    const char *path = adjustment->field.path;
    return strings_have(fields, path) || strings_have(fields, str_slice(a, path, strcspn(path, ".")));
}

Adjustments machine_compare(Arena *a, const Spec *spec, const NodeSpec *node, const NodeRecord *record, const Vm *vm,
                            Problems *problems)
{
    Problems unheard = {.arena = a};
    Comparison comparison = {a, spec, node, record, vm, .problems = problems ? problems : &unheard};
    if (!find_disk(a, machine_disks(a, vm->config), record, NULL))
        problem_error(comparison.problems, str_format(a, "nodes.%s", node->name),
                      "Attach it again in Proxmox, or replace the node.", "VM %d of %s has lost its system disk.",
                      vm->vmid, node->name);
    each_setting(setting)
    {
        comparison.setting = setting;
        if (record->joined && strings_have(node->ignore, setting->key))
            continue;
        if (setting->compare)
            setting->compare(&comparison);
        else
            compare_value(&comparison);
    }
    return comparison.found;
}

/* ---- Creating ---- */

void create_with(Creation *creation, const char *key, const char *value)
{
    pairs_set(creation->arena, &creation->parameters, key, value);
}

Pairs machine_create_parameters(Arena *a, const Spec *spec, const NodeSpec *node, const NodeRecord *record,
                                const char *image, bool with_start_order)
{
    /* Proxmox adds a CD-ROM to the boot order whenever it is written, which would leave a change pending. */
    static const Pair fixed[] = {{"ostype", "l26"},
                                 {"machine", "q35"},
                                 {"scsihw", "virtio-scsi-single"},
                                 {"agent", "1"},
                                 {"serial0", "socket"},
                                 {"boot", "order=" SYSTEM_DISK ";" SEED_DRIVE},
                                 {SEED_DRIVE, EMPTY_DRIVE},
                                 {"balloon", "0"}};
    Creation creation = {a, spec, node, record, image, with_start_order, {0}};
    for (size_t i = 0; i < COUNT(fixed); i++)
        push(a, creation.parameters, fixed[i]);
    create_with(&creation, "vmid", str_format(a, "%d", record->vmid));
    create_with(&creation, "smbios1", str_format(a, "uuid=%s", record->uuid));
    each_setting(setting)
    {
        const char *wanted = setting->type == SETTING_OWN ? NULL : defined_value(a, setting, node);
        if (setting->create)
            setting->create(&creation);
        else if (wanted)
            write_value(a, setting, wanted, (Pairs){0}, &creation.parameters);
    }
    return creation.parameters;
}

/* ---- The definition ---- */

Strings optional_settings_of(Arena *a, const NodeSpec *node)
{
    Strings keys = {0};
    each_setting(setting)
    {
        const json_t *value = jget(node->json, setting->key);
        if ((setting->usual || setting->describe) && value && !(setting->describe && json_is_false(value)))
            push(a, keys, setting->key);
    }
    add_disk_options(a, node, &keys);
    return keys;
}

void machine_describe_settings(Arena *a, const Vm *vm, json_t *keys)
{
    each_setting(setting)
    {
        bool described = setting->type != SETTING_OWN && !setting->unadopted && !setting->usual;
        const char *value = described ? read_value(a, setting, vm->current) : NULL;
        if (value)
            jset(keys, setting->key, as_json(a, setting, value));
    }
    if (pairs_int(vm->current, "sockets") > 1)
        jset_int(keys, "cores", machine_cores(vm->current) / pairs_int(vm->current, "sockets"));
}

json_t *machine_describe_unusual(Arena *a, const Vm *vm)
{
    json_t *keys = jpack(a, "{}");
    each_setting(setting)
    {
        const char *value = setting->usual && !setting->unadopted ? read_value(a, setting, vm->current) : NULL;
        jset(keys, setting->key,
             setting->describe                         ? setting->describe(a, vm)
             : value && !str_eq(value, setting->usual) ? as_json(a, setting, value)
                                                       : NULL);
    }
    return keys;
}

Strings machine_setting_keys(Arena *a)
{
    Strings keys = {0};
    each_setting(setting) push(a, keys, setting->key);
    return keys;
}

void machine_add_keys(Arena *a, Keys *keys)
{
    Strings ignorable = {0};
    each_setting(setting) if (!setting->unignorable) push(a, ignorable, setting->key);
    const char *choices = str_format(a, "%s labels taints power", strings_join(a, ignorable, " "));
    push(a, *keys, (Key){"ignore.*", KEY_TEXT, .choices = choices});
    push(a, *keys, (Key){"machine.ignore.*", KEY_TEXT, .choices = choices});
}
