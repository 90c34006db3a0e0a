/* The table of VM settings' rows for the firmware and for Proxmox's own notes on a VM. */
#include "settings.h"

const char *read_firmware(Arena *a, Pairs config)
{
    (void)a;
    return str_eq(pairs_get(config, "bios"), "ovmf") ? "uefi" : "bios";
}

void write_firmware(Arena *a, const char *value, Pairs config, Pairs *parameters)
{
    (void)config;
    pairs_set(a, parameters, "bios", str_eq(value, "uefi") ? "ovmf" : "seabios");
}

void compare_firmware(Comparison *comparison)
{
    Adjustment *change = compare_value(comparison);
    if (change && comparison->record->owned.uefi != comparison->node->uefi) {
        change->field.effect = EFFECT_REPLACE;
        change->field.why = "An installed system keeps the boot loader of its first firmware.";
    }
}

void create_firmware(Creation *creation)
{
    const NodeSpec *node = creation->node;
    write_firmware(creation->arena, node->uefi ? "uefi" : "bios", (Pairs){0}, &creation->parameters);
    /* Enrolled keys would turn on Secure Boot, which the images are not signed for. */
    if (node->uefi)
        create_with(creation, "efidisk0",
                    str_format(creation->arena, "%s:1,efitype=4m,pre-enrolled-keys=0", node->storage));
}

/* The mark is no part of them, and stays. */
void compare_description(Comparison *comparison)
{
    Arena *a = comparison->arena;
    const char *notes = pairs_get(comparison->vm->config, "description"), *actual = notes_without_mark(a, notes),
               *wanted = notes_without_mark(a, comparison->node->description);
    if (comparison->node->description && !str_eq(actual, wanted))
        adjust(comparison, "description", str_or(actual, NULL), wanted, "description",
               str_or(notes_with_mark(a, wanted, mark_line(a, notes)), NULL));
}

Strings wanted_tags(Arena *a, const Spec *spec, const NodeSpec *node)
{
    Strings tags = str_split(a, "slipway", " ");
    strings_add_once(a, &tags, spec->name);
    each(tag, node->tags)
        strings_add_once(a, &tags, *tag);
    return tags;
}

void compare_tags(Comparison *comparison)
{
    Arena *a = comparison->arena;
    Strings wanted = wanted_tags(a, comparison->spec, comparison->node),
            actual = machine_tags(a, comparison->vm->config);
    Strings owned = comparison->record->owned.tags, result = {0};
    /* Others' tags are written back as they are, capitals and all. */
    Strings written = str_split(a, pairs_get(comparison->vm->config, "tags"), ";, ");
    bool differs = false;
    each(tag, written) {
        const char *lower = str_lower(a, *tag);
        if (strings_have(owned, lower) && !strings_have(wanted, lower))
            differs = true;
        else
            push(a, result, *tag);
    }
    each(tag, wanted) {
        if (!strings_have(actual, *tag)) {
            differs = true;
            push(a, result, *tag);
        }
    }
    strings_sort(&result);
    if (differs)
        adjust(comparison, "tags", str_or(strings_join(a, written, ", "), NULL), strings_join(a, result, ", "), "tags",
               strings_join(a, result, ";"));
}

void create_tags(Creation *creation)
{
    Arena *a = creation->arena;
    create_with(creation, "tags", strings_join(a, wanted_tags(a, creation->spec, creation->node), ";"));
}

static Pairs wanted_start_order(Arena *a, const NodeSpec *node)
{
    Pairs properties = {0};
    if (node->start_order >= 0)
        push(a, properties, (Pair){"order", str_format(a, "%d", node->start_order)});
    if (node->start_delay >= 0)
        push(a, properties, (Pair){"up", str_format(a, "%d", node->start_delay)});
    return properties;
}

void compare_start_order(Comparison *comparison)
{
    Arena *a = comparison->arena;
    const char *actual = pairs_get(comparison->vm->config, "startup");
    Pairs properties = properties_parse(a, actual, "order"), wanted = wanted_start_order(a, comparison->node);
    if (!wanted.count && !comparison->record->owned.start_order)
        return;
    pairs_set(a, &wanted, "down", pairs_get(properties, "down"));
    const char *setting = str_or(properties_format(a, wanted, NULL), NULL);
    if (!pairs_equal(properties, wanted))
        adjust(comparison, "startOrder", actual, setting, "startup", setting);
}

void create_start_order(Creation *creation)
{
    Arena *a = creation->arena;
    if (creation->with_start_order)
        create_with(creation, "startup",
                    str_or(properties_format(a, wanted_start_order(a, creation->node), NULL), NULL));
}

/* A flag that a person set in Proxmox stays. */
void compare_protection(Comparison *comparison)
{
    if (comparison->node->protect || comparison->record->owned.protect)
        compare_value(comparison);
}

void compare_pool(Comparison *comparison)
{
    const char *wanted = comparison->node->proxmox_pool;
    if (wanted && !str_eq(comparison->vm->pool, wanted))
        adjust(comparison, "proxmoxPool", comparison->vm->pool, wanted, "poolid", wanted)->kind = ADJUST_POOL;
}
