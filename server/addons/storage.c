/* Which disk each storage add-on takes, how many copies fit, and whose class is the default. Pure. */
#include "internal.h"

enum { USUAL_REPLICAS = 3 };

static const json_t *given_option(Arena *a, const Spec *spec, const json_t *entry, const char *key)
{
    return jget(spec->json, str_format(a, "addons.%s.%s", jstr(entry, "name"), key));
}

bool node_stores(const Spec *spec, const NodeSpec *node, const char *disk)
{
    return node_takes_pods(spec, node) &&
           (str_eq(disk, SYSTEM_DISK_NAME) || jfind(jget(node->json, "dataDisks"), "name", disk));
}

static int count_storing(const Spec *spec, const char *disk)
{
    int count = 0;
    each(node, spec->smallest->nodes)
        count += node_stores(spec, node, disk);
    return count;
}

/* A disk that the user mounts is for something else. */
static const char *choose_disk(Arena *a, const Spec *spec, const json_t *entry)
{
    if (given_option(a, spec, entry, "disk"))
        return json_string_value(given_option(a, spec, entry, "disk"));
    Strings taken = {0};
    bool earlier = true;
    each_json(other, catalog_entries()) {
        earlier = earlier && other != entry;
        if (jget(other, "storage.label") && entry_is_wanted(spec, other) &&
            (earlier || given_option(a, spec, other, "disk")))
            push(a, taken, choose_disk(a, spec, other));
    }
    each(node, spec->smallest->nodes)
        each_json(disk, node_takes_pods(spec, node) ? jget(node->json, "dataDisks") : NULL)
            if (!jbool(disk, "mount") && !strings_have(taken, jstr(disk, "name")))
                return jstr(disk, "name");
    return SYSTEM_DISK_NAME;
}

static const json_t *default_entry(Arena *a, const Spec *spec)
{
    const json_t *first = NULL;
    each_json(entry, catalog_entries()) {
        const json_t *wish = given_option(a, spec, entry, "default");
        if (json_is_true(wish))
            return entry;
        if (!first && !wish && jget(entry, "storage") && entry_is_wanted(spec, entry))
            first = entry;
    }
    return first;
}

void choose_storage_options(Arena *a, const Spec *spec, const json_t *entry, json_t *options)
{
    jset(options, "default", json_boolean(default_entry(a, spec) == entry));
    each(node, spec->smallest->nodes)
        if (jget(entry, "options.storage") && !jget(options, "storage") && node_takes_pods(spec, node))
            jset_str(options, "storage", node->storage);
    if (!jget(entry, "storage.label"))
        return;
    const char *disk = choose_disk(a, spec, entry);
    int64_t wished = jint(given_option(a, spec, entry, "replicas"), ""), nodes = count_storing(spec, disk);
    jset_str(options, "disk", disk);
    jset_int(options, "replicas", wished ? wished : nodes < USUAL_REPLICAS ? nodes : USUAL_REPLICAS);
}

static void check_disk(Arena *a, const Spec *spec, const Addon *addon, Strings *taken, Problems *problems)
{
    const char *disk = jstr(addon->options, "disk"), *path = str_format(a, "%s.disk", addon->path);
    int nodes = count_storing(spec, disk), replicas = (int)jint(addon->options, "replicas");
    if (!nodes)
        problem_error(problems, path, "Add it to a pool's dataDisks. A new installation can also use `disk: system`.",
                      "No node that runs workloads has a data disk named %s.", disk);
    else if (replicas > nodes)
        problem_error(problems, str_format(a, "%s.replicas", addon->path),
                      str_format(a, "Use at most %d, or add storage nodes.", nodes),
                      "%d replicas need %d nodes with the disk %s.", replicas, replicas, disk);
    if (strings_have(*taken, disk))
        problem_error(problems, path, "Give each a disk of its own.", "Another add-on takes the disk %s.", disk);
    if (!str_eq(disk, SYSTEM_DISK_NAME))
        push(a, *taken, disk);
    each(node, spec->nodes)
        if (!jbool(addon->entry, "storage.mount") && jbool(jfind(jget(node->json, "dataDisks"), "name", disk), "mount"))
            problem_error(problems, path, "Remove `mount` from that disk, or choose another.",
                          "%s needs the disk %s raw.", addon->name, disk);
}

void check_storage(Arena *a, const Spec *spec, Addons addons, Problems *problems)
{
    Strings taken = {0};
    bool has_room = false;
    each(node, spec->smallest->nodes)
        has_room = has_room || node_takes_pods(spec, node);
    each(addon, addons) {
        if (addon->rank != RANK_STORAGE)
            continue;
        if (json_is_true(given_option(a, spec, addon->entry, "default")) && !jbool(addon->options, "default"))
            problem_error(problems, str_format(a, "%s.default", addon->path), "Keep it on one of them.",
                          "%s is the default storage already.", jstr(default_entry(a, spec), "name"));
        if (!has_room)
            problem_error(problems, addon->path,
                          "Add workers without taints, or set kubernetes.scheduleOnControlPlane.",
                          "%s has no node to run on.", addon->name);
        else if (jget(addon->options, "disk"))
            check_disk(a, spec, addon, &taken, problems);
    }
}
