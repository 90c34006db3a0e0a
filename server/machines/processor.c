/* The table of VM settings' rows for the processor and the memory that are more than one value under one key. */
#include "settings.h"

const char *read_cores(Arena *a, Pairs config)
{
    return str_format(a, "%d", machine_cores(config));
}

void write_cores(Arena *a, const char *value, Pairs config, Pairs *parameters)
{
    pairs_set(a, parameters, "cores", value);
    if (pairs_int(config, "sockets") > 1)
        pairs_set(a, parameters, "sockets", "1");
}

/* Without `sockets`, they are all of the VM's, however they are laid out. */
void compare_cores(Comparison *comparison)
{
    static const VmSetting of_each_socket = {"cores", "cores", SETTING_NUMBER, EFFECT_RESTART, .fallback = "1"};
    if (jget(comparison->node->json, "sockets") || strings_have(comparison->record->owned.settings, "sockets"))
        comparison->setting = &of_each_socket;
    compare_value(comparison);
}

static const char *flags_in_order(Arena *a, Strings flags)
{
    Strings signed_flags = {0};
    each(flag, flags)
        strings_add_once(a, &signed_flags, strchr("+-", **flag) ? *flag : str_format(a, "+%s", *flag));
    strings_sort(&signed_flags);
    return str_or(strings_join(a, signed_flags, ";"), NULL);
}

static const char *flags_of(Arena *a, Pairs config)
{
    return flags_in_order(
        a, str_split(a, pairs_get(properties_parse(a, pairs_get(config, "cpu"), "cputype"), "flags"), ";"));
}

static const char *cpu_with_flags(Arena *a, Pairs config, const char *flags)
{
    Pairs cpu = properties_parse(a, str_or(pairs_get(config, "cpu"), "kvm64"), "cputype");
    pairs_set(a, &cpu, "flags", flags);
    return properties_format(a, cpu, "cputype");
}

void compare_cpu_flags(Comparison *comparison)
{
    Arena *a = comparison->arena;
    const Vm *vm = comparison->vm;
    const char *wanted = flags_in_order(a, jstrings(a, jget(comparison->node->json, "cpuFlags")));
    if (is_managed(comparison))
        adjust_values(comparison, "cpuFlags",
                      (Values){flags_of(a, vm->running ? vm->current : vm->config), flags_of(a, vm->config), wanted},
                      true, "cpu", cpu_with_flags(a, vm->config, wanted));
}

void create_cpu_flags(Creation *creation)
{
    Arena *a = creation->arena;
    const char *flags = flags_in_order(a, jstrings(a, jget(creation->node->json, "cpuFlags")));
    if (flags)
        create_with(creation, "cpu", cpu_with_flags(a, creation->parameters, flags));
}

json_t *describe_cpu_flags(Arena *a, const Vm *vm)
{
    return flags_of(a, vm->current) ? jarray_of(a, str_split(a, flags_of(a, vm->current), ";")) : NULL;
}

const char *read_balloon(Arena *a, Pairs config)
{
    return pairs_int(config, "balloon") ? size_format(a, pairs_int(config, "balloon") * MIB) : "off";
}

void write_balloon(Arena *a, const char *value, Pairs config, Pairs *parameters)
{
    (void)config;
    int64_t bytes = 0;
    size_parse(value, &bytes);
    pairs_set(a, parameters, "balloon", str_format(a, "%lld", bytes / MIB));
}

void compare_balloon(Comparison *comparison)
{
    Arena *a = comparison->arena;
    const NodeSpec *node = comparison->node;
    Adjustment *change = compare_value(comparison);
    if (!change)
        return;
    /* Proxmox refuses a balloon that is larger than the memory, whichever of them is written. */
    if (pairs_int(change->parameters, "balloon") * MIB > machine_memory(a, comparison->vm->config))
        pairs_set(a, &change->parameters, "memory", str_format(a, "%lld", node->memory / MIB));
    else if (pairs_int(change->parameters, "balloon") && pairs_int(comparison->vm->current, "balloon"))
        change->field = (Field){"balloon", change->field.from, change->field.to, EFFECT_LIVE,
                                .why = "Proxmox changes it while the VM runs."};
}

static const char *pages_of(Pairs config)
{
    const char *size = pairs_get(config, "hugepages");
    return str_eq(size, "2") ? "2MiB" : str_eq(size, "1024") ? "1GiB" : size;
}

void ask_root_for_huge_pages(Arena *a, const NodeSpec *node, int vmid, Problems *problems)
{
    const char *wanted = node->huge_pages;
    problem_warning(
        problems, node_key_path(a, node, "hugePages"),
        str_format(a, "As root on its host, run `qm set %d --hugepages %s`. The next apply restarts the node.", vmid,
                   str_eq(wanted, "2MiB")   ? "2"
                   : str_eq(wanted, "1GiB") ? "1024"
                                            : wanted),
        "%s lacks its huge pages, which Proxmox lets no token set.", node->name);
}

static void ask_root_to_remove_huge_pages(Comparison *comparison)
{
    Arena *a = comparison->arena;
    const NodeSpec *node = comparison->node;
    bool manages_numa = jget(node->json, "numa") || strings_have(comparison->record->owned.settings, "numa"),
         loses_numa = manages_numa && !jbool(node->json, "numa") && !strings_have(node->ignore, "numa");
    if (loses_numa || is_managed(comparison))
        problem_add(comparison->problems, loses_numa ? SEVERITY_ERROR : SEVERITY_WARNING,
                    node_key_path(a, node, "hugePages"),
                    str_format(a, "As root on its host, run `qm set %d --delete hugepages`.", comparison->vm->vmid),
                    "%s keeps its huge pages, which Proxmox lets no token remove%s.", node->name,
                    loses_numa ? ", and would not start without NUMA" : "");
}

void compare_huge_pages(Comparison *comparison)
{
    const Vm *vm = comparison->vm;
    const char *wanted = comparison->node->huge_pages;
    if (!wanted && pages_of(vm->config))
        ask_root_to_remove_huge_pages(comparison);
    if (wanted && !str_eq(pages_of(vm->config), wanted))
        ask_root_for_huge_pages(comparison->arena, comparison->node, vm->vmid, comparison->problems);
    else if (wanted && vm->running)
        adjust_values(comparison, "hugePages", (Values){pages_of(vm->current), wanted, wanted}, true, "hugepages", "");
}

json_t *describe_huge_pages(Arena *a, const Vm *vm)
{
    return pages_of(vm->current) ? jpack(a, "s", pages_of(vm->current)) : NULL;
}
