/* What add-ons ask of the nodes, and what can be wrong with them in a definition. Pure. */
#include "internal.h"

/* A storage's own pods stay off a control-plane node that takes no workloads, unless its values let them on. */
static bool is_idle_on(Arena *a, const Spec *spec, const Addon *addon, const NodeSpec *node)
{
    return addon->rank == RANK_STORAGE && jget(addon->entry, "storage.label") && node->controlplane &&
           !spec->schedule_on_controlplane && !addon->handed_over &&
           !str_matches(jdump(a, jget(jget(spec->json, addon->path), "values")), "[tT]oleration");
}

static void declare_needs(Arena *a, Spec *spec, const Addon *addon)
{
    const char *disk = jstr(addon->options, "disk");
    each(node, spec->nodes) {
        json_t *needs = addon_needs(a, spec, addon, node);
        jset(node->needs, addon->name, needs);
        bool idle = is_idle_on(a, spec, addon, node);
        if (idle)
            push(a, node->idle_addons, addon->name);
        if (addon_has_gpu_on(addon, node))
            pairs_set(a, &node->labels, jstr(addon->entry, "gpu.label"), "true");
        each_json(extension, idle ? NULL : jget(needs, "extensions"))
            push(a, node->needed_extensions, (Pair){addon->name, json_string_value(extension)});
        if (!disk || !node_stores(spec, node, disk))
            continue;
        pairs_set(a, &node->labels, jstr(addon->entry, "storage.label"), "true");
        each(data_disk, node->data_disks)
            data_disk->mount =
                data_disk->mount || (str_eq(data_disk->name, disk) && jbool(addon->entry, "storage.mount"));
    }
}

static void check_range(Arena *a, const Spec *spec, const Addon *addon, Problems *problems)
{
    Version kubernetes, own;
    if (addon->handed_over || !version_parse(spec->kubernetes_version, &kubernetes) ||
        problems_at(problems, "kubernetes.version") || !version_parse(addon->release.version, &own))
        return;
    /* The flavor has its own complaint then. */
    const Flavor *flavor = flavor_find(spec->flavor);
    if (flavor && !flavor->supports(spec->os_version, kubernetes.minor))
        return;
    const json_t *line = addon_line(addon->name, own);
    int first = (int)jint(line, "kubernetes.first"), last = (int)jint(line, "kubernetes.last");
    bool too_new = last && kubernetes.minor > last;
    if (kubernetes.minor < first || too_new)
        problem_add(problems, too_new && addon->rank == RANK_NETWORK ? SEVERITY_ERROR : SEVERITY_WARNING,
                    "kubernetes.version", str_format(a, "Set %s.version to one that supports it.", addon->path),
                    "%s %s supports Kubernetes %s 1.%d.", addon->name, addon->release.version,
                    too_new ? "up to" : "from", too_new ? last : first);
}

static void check_options(Arena *a, const Spec *spec, const Addon *addon, Problems *problems)
{
    const char *key;
    json_t *option;
    json_object_foreach(jget(addon->entry, "options"), key, option) {
        const char *path = str_format(a, "%s.%s", addon->path, key), *needed = jstr(option, "needs"),
                   *rival = jstr(option, "excludes"), *cause = jstr(option, "neededIf.option");
        if (!jget(addon->options, key)) {
            if (cause && str_starts(jstr(addon->options, cause), jstr(option, "neededIf.startsWith")))
                problem_error(problems, str_format(a, "%s.%s", addon->path, cause), str_format(a, "Add `%s`.", key),
                              "An address that starts with %s needs %s.", jstr(option, "neededIf.startsWith"), key);
            continue;
        }
        if (needed && !jget(addon->options, needed) && !problems_at(problems, addon->path))
            problem_error(problems, path, str_format(a, "Add `%s`.", needed), "%s means nothing without %s.", key,
                          needed);
        if (rival && jget(addon->options, rival))
            problem_error(problems, path, "Keep one of the two.", "%s and %s cannot be used together.", rival, key);
    }
    json_object_foreach(jget(addon->entry, "outputs"), key, option)
        if (jget(option, "service") && !spec->load_balancer_ranges.count)
            problem_warning(problems, addon->path, "Set network.loadBalancerRange.",
                            "The Service %s will get no address.", jstr(option, "service"));
}

static void check_vm_names(Arena *a, const Spec *spec, const Addon *addon, Problems *problems)
{
    each(node, spec->nodes)
        if (jbool(addon->entry, "findsVmByName") && node->vm_name && node->hostname &&
            !str_starts(node->vm_name, node->hostname))
            problem_error(problems, node_key_path(a, node, "vmName"),
                          str_format(a, "Remove vmName, or let it start with %s.", node->hostname),
                          "%s finds a VM by its node's name, and would not find %s.", addon->name, node->vm_name);
}

/* The normalised definition shows the version that was picked. */
static void note_version(Arena *a, Spec *spec, const Addon *addon)
{
    json_t *given = json_object_get(jget(spec->json, "addons"), addon->name);
    if (!given || !addon->unpinned)
        return;
    jset_str(given, "version", addon->release.version);
    push(a, spec->unpinned_addons, addon->name);
}

static void check_own(Arena *a, const Spec *spec, Addons addons, const Addon *addon, Problems *problems)
{
    const json_t *given = jget(spec->json, addon->path);
    if (addon_entry(addon->name) || addons_find(addons, addon->name) != addon)
        problem_error(problems, addon->path, "Choose another name.",
                      "The name %s is that of another add-on, chart or manifest.", addon->name);
    each(name, addon->after) {
        const Addon *earlier = addons_find(addons, *name);
        if (!earlier || earlier >= addon)
            problem_error(problems, str_format(a, "%s.after", addon->path),
                          "List only charts and manifests that do not wait for this one.",
                          earlier ? "%s is installed after this." : "The definition has nothing named %s.", *name);
    }
    if (!addon->release.chart && !jcount(addon->entry, "manifests") && !problems_at(problems, addon->path))
        problem_error(problems, addon->path, "Add `objects` or `url`.", "%s has no objects.", addon->name);
    if (jget(given, "url") && !jget(given, "sha256"))
        problem_warning(problems, str_format(a, "%s.url", addon->path), "Add its `sha256`.",
                        "Whatever this address serves is applied with full rights.");
    each_json(object, jget(given, "objects"))
        if (!object_is_whole(object))
            problem_error(problems, str_format(a, "%s.objects[%zu]", addon->path, object_index),
                          "Give it apiVersion, kind and metadata.name.", "This is not a Kubernetes object.");
}

void addons_prepare(Arena *a, Spec *spec, Problems *problems)
{
    each_json(entry, catalog_entries()) {
        const char *path = str_format(a, "addons.%s", jstr(entry, "name"));
        if (!entry_is_wanted(spec, entry) && jget(spec->json, path))
            problem_error(problems, path, "Remove it, or change kubernetes.cni.", "%s is not this cluster's network.",
                          jstr(entry, "name"));
    }
    Addons addons = addons_wanted(a, NULL, spec);
    prepare_network(a, spec, addons, problems);
    check_storage(a, spec, addons, problems);
    each(addon, addons) {
        each(name, addon->secrets)
            if (!str_matches(*name, rule_name.pattern))
                problem_error(problems, addon->path,
                              "Store the value with `slipway secret set NAME`, and write `{$secret: NAME}`.",
                              "A $secret is not followed by the name of a stored secret.");
        if (addon->rank == RANK_OWN) {
            check_own(a, spec, addons, addon, problems);
            continue;
        }
        note_version(a, spec, addon);
        check_range(a, spec, addon, problems);
        check_vm_names(a, spec, addon, problems);
        /* Slipway's own values depend on the flavor. */
        if (!addon->handed_over && spec->flavor)
            check_values(a, spec, addon, problems);
        check_options(a, spec, addon, problems);
        if (addon->gpu.resource)
            check_gpus(a, spec, addon, problems);
        declare_needs(a, spec, addon);
    }
}
