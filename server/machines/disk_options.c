/* How a disk is attached: `diskOptions`, as properties of its drive. */
#include "settings.h"

typedef struct {
    const char *name;
    const char *fallback, *usual; /* what Proxmox takes without it, and what Slipway's disks have */
    const char *on, *off;         /* how Proxmox spells a flag */
    bool cold;
    const char *buses; /* that have it, if not all do */
} DiskOption;

/* clang-format off */
static const DiskOption options[] = {
    {"discard",   "false", "true",  "on", "ignore", .cold = true},
    {"iothread",  "false", "true",  "1",  "0",      true, "^(scsi|virtio)"},
    {"ssd",       "false", "false", "1",  "0",      true, "^(scsi|sata|ide)"},
    {"cache",     .cold = true},
    {"aio",       .cold = true},
    {"backup",    "true",  "true",  "1",  "0",      .cold = false},
    {"replicate", "true",  "true",  "1",  "0",      .cold = false},
};
/* clang-format on */

#define each_option(option) for (const DiskOption *option = options; option < options + COUNT(options); option++)

static Pairs drive_at(Arena *a, Pairs config, const char *slot)
{
    return properties_parse(a, pairs_get(config, slot), "file");
}

static const char *read_option(const DiskOption *option, Pairs drive)
{
    const char *value = pairs_get(drive, option->name);
    if (!value || !option->on)
        return value ? value : option->fallback;
    return str_matches(value, "^(1|on|yes|true)$") ? "true" : "false";
}

static void write_option(Arena *a, const DiskOption *option, const char *value, Pairs *drive)
{
    pairs_set(a, drive, option->name,
              str_eq(value, option->fallback) ? NULL
              : !option->on                   ? value
              : str_eq(value, "true")         ? option->on
                                              : option->off);
}

const char *new_disk_options(Arena *a, Pairs defined)
{
    Pairs drive = {0};
    each_option(option) write_option(a, option, str_or(pairs_get(defined, option->name), option->usual), &drive);
    pairs_set(a, &drive, "format", pairs_get(defined, "format"));
    return drive.count ? str_format(a, ",%s", properties_format(a, drive, NULL)) : "";
}

/* `name` is a data disk's, or NULL for the system disk. */
static const char *option_path(Arena *a, const char *name, const char *option)
{
    return name ? str_format(a, "diskOptions.%s.%s", name, option) : str_format(a, "diskOptions.%s", option);
}

void add_disk_options(Arena *a, const NodeSpec *node, Strings *paths)
{
    each(option, node->disk_options)
        push(a, *paths, option_path(a, NULL, option->key));
    each(disk, node->data_disks)
        each(option, disk->options)
            push(a, *paths, option_path(a, disk->name, option->key));
}

static void compare_format(Comparison *comparison, const char *name, const VmDisk *disk, const char *wanted)
{
    Arena *a = comparison->arena;
    const char *actual = str_matches(disk->volume, "\\.(qcow2|vmdk)$") ? strrchr(disk->volume, '.') + 1 : "raw";
    if (!wanted)
        return;
    each(move, comparison->found)
        if (move->kind == ADJUST_MOVE_DISK && str_eq(pairs_get(move->parameters, "disk"), disk->slot)) {
            pairs_set(a, &move->parameters, "format", wanted);
            return;
        }
    if (str_eq(actual, wanted))
        return;
    Adjustment *change = adjust(comparison, option_path(a, name, "format"), actual, wanted, "format", wanted);
    move_disk(a, change, disk, disk->storage);
}

static void compare_options(Comparison *comparison, const char *name, Pairs defined)
{
    Arena *a = comparison->arena;
    const Vm *vm = comparison->vm;
    const VmDisk *disk = find_disk(a, machine_disks(a, vm->config), comparison->record, name);
    if (!disk)
        return;
    Pairs next = drive_at(a, vm->config, disk->slot), now = vm->running ? drive_at(a, vm->current, disk->slot) : next;
    each_option(option)
    {
        const char *path = option_path(a, name, option->name), *wanted = pairs_get(defined, option->name);
        bool exists = !option->buses || str_matches(disk->slot, option->buses);
        if (!exists && str_eq(wanted, "true"))
            problem_warning(comparison->problems, node_key_path(a, comparison->node, "diskOptions"),
                            "A node that replaces it gets the option.", "%s has a disk on %s, which takes no `%s`.",
                            comparison->node->name, disk->slot, option->name);
        if (!exists || (!wanted && !strings_have(comparison->record->owned.settings, path)))
            continue;
        Pairs drive = next;
        wanted = wanted ? wanted : option->usual;
        write_option(a, option, wanted, &drive);
        adjust_values(comparison, path, (Values){read_option(option, now), read_option(option, next), wanted},
                      option->cold, disk->slot, properties_format(a, drive, "file"));
    }
    compare_format(comparison, name, disk, pairs_get(defined, "format"));
}

void compare_disk_options(Comparison *comparison)
{
    const NodeSpec *node = comparison->node;
    if (!comparison->record->owned.settings.count && !optional_settings_of(comparison->arena, node).count)
        return;
    compare_options(comparison, NULL, node->disk_options);
    each(disk, node->data_disks)
        compare_options(comparison, disk->name, disk->options);
}

json_t *disk_describe_options(Arena *a, const Vm *vm, const VmDisk *disk, const json_t *over)
{
    json_t *described = jpack(a, "{}");
    Pairs drive = drive_at(a, vm->current, disk->slot);
    each_option(option)
    {
        const char *value = read_option(option, drive),
                   *inherited = jget(over, option->name) ? jtext(a, jget(over, option->name)) : option->usual;
        if (value && !str_eq(value, inherited) && (!option->buses || str_matches(disk->slot, option->buses)))
            jset(described, option->name, option->on ? jparse(a, value) : jpack(a, "s", value));
    }
    return json_object_size(described) ? described : NULL;
}
