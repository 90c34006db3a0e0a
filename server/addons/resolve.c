/* From an entry and a Spec to a release and its objects. Pure. */
#include "internal.h"

/* Unlike jmerge, it adds to lists. */
static void merge_part(json_t *base, json_t *part)
{
    const char *key;
    json_t *value;
    json_object_foreach(part, key, value) {
        json_t *present = json_object_get(base, key);
        if (json_is_object(present))
            merge_part(present, value);
        else if (json_is_array(present))
            json_array_extend(present, value);
        else
            json_object_set(base, key, value);
    }
}

static json_t *substitute(Arena *a, json_t *value, json_t *variables)
{
    const char *key, *text = json_string_value(value);
    json_t *member;
    if (str_starts(text, "$") && json_object_get(variables, text + 1))
        return json_object_get(variables, text + 1);
    if (str_has(text, "${")) {
        json_object_foreach(variables, key, member)
            text = str_replace(a, text, str_format(a, "${%s}", key), jtext(a, member));
        return jpack(a, "s", text);
    }
    void *next;
    json_object_foreach_safe(value, next, key, member)
    {
        json_t *filled = substitute(a, member, variables);
        if (json_is_null(filled) && !json_is_null(member))
            json_object_del(value, key);
        else
            json_object_set(value, key, filled);
    }
    each_json(item, value)
        json_array_set(value, item_index, substitute(a, item, variables));
    return value;
}

/* Changes whenever what the add-on is told about Proxmox does. */
static const char *token_digest(Arena *a, const Site *site, const char *name)
{
    const json_t *token = site ? json_object_get(site->addon_tokens, name) : NULL;
    return token ? str_slice(a,
                             text_digest(a, jdump_canonical(
                                                a, jpack(a, "[OO]", token, jget(site_to_json(a, site), "endpoints")))),
                             12)
                 : "none";
}

/* Those of the newest line that is not newer than the version. */
static json_t *line_variables(Arena *a, const json_t *entry, const char *version)
{
    const json_t *chosen = entry;
    each_json(line, entry_lines(a, entry))
        if (jget(line, "variables") && version_compare(jstr(line, "version"), version) <= 0 &&
            version_compare(jstr(line, "version"), jstr(chosen, "version")) > 0)
            chosen = line;
    return jget(chosen, "variables");
}

/* What an option or the network asks for stays. */
static void drop_usual_values(Arena *a, json_t *entry, const char *flavor)
{
    Strings traits = str_split(a, str_format(a, "%s singleNode systemDisk dataDisk", str_or(flavor, "")), " ");
    json_object_update(entry, jpack(a, "{s{} s[]}", "values", "relies"));
    each(trait, traits) {
        json_object_del(json_object_get(jget(entry, "when"), *trait), "values");
        json_object_del(json_object_get(jget(entry, "when"), *trait), "relies");
    }
}

/* Of its cases, which are most of an entry, only those that apply. */
static json_t *copy_entry(Arena *a, const json_t *entry, Strings traits)
{
    json_t *copy = jpack(a, "{s{}}", "when"), *value;
    const char *key;
    json_object_foreach((json_t *)entry, key, value)
        if (!str_eq(key, "when"))
            json_object_set(copy, key, jclone(a, value));
    json_object_foreach(jget(entry, "when"), key, value)
        if (strings_have(traits, key))
            json_object_set(jget(copy, "when"), key, jclone(a, value));
    return copy;
}

static json_t *specialize(Arena *a, const Site *site, const Spec *spec, const Addon *addon, const char *node_trait)
{
    json_t *variables = jclone(a, addon->options), *value;
    const char *disk = jstr(variables, "disk"), *key;
    Strings traits = {0};
    push(a, traits, spec->flavor);
    push(a, traits, spec->smallest->nodes.count == 1 ? "singleNode" : NULL);
    add_network_traits(a, spec, &traits);
    push(a, traits, str_eq(disk, SYSTEM_DISK_NAME) ? "systemDisk" : disk ? "dataDisk" : NULL);
    push(a, traits, node_trait);
    json_object_foreach(variables, key, value) {
        push(a, traits, json_is_false(value) ? NULL : key);
        push(a, traits, str_format(a, "%s=%s", key, jtext(a, value)));
    }
    json_t *entry = copy_entry(a, addon_entry(addon->name), traits);
    if (jget(entry, "chart") && !jget(entry, "values"))
        jset(entry, "values", jpack(a, "{}"));
    if (addon->taken_over)
        drop_usual_values(a, entry, spec->flavor);
    each(trait, traits)
        merge_part(entry, *trait ? json_object_get(jget(entry, "when"), *trait) : NULL);
    json_object_del(entry, "when");
    json_object_update(variables, line_variables(a, entry, addon->release.version));
    jset_str(variables, "version", addon->release.version);
    json_object_update(variables, network_variables(a, spec));
    jmerge(variables, jpack(a, "{ss ss}", "diskWwn", disk_wwn(a, str_or(disk, "")), "tokenDigest",
                            token_digest(a, site, addon->name)));
    const Flavor *flavor = flavor_find(spec->flavor);
    /* A lone node without a VIP has no address until it is made. */
    Strings api = str_split(a, kubernetes_endpoint(a, spec, &(Ledger){0}), ":/");
    jmerge(variables, jpack(a, "{ss ss ss}", "rawDisk", flavor ? flavor->raw_disk(a, str_or(disk, "")) : "", "apiHost",
                            api.count == 3 ? api.items[1] : "auto", "apiPort", api.count == 3 ? api.items[2] : "6443"));
    return substitute(a, entry, variables);
}

json_t *addon_needs(Arena *a, const Spec *spec, const Addon *addon, const NodeSpec *node)
{
    const char *disk = jstr(addon->options, "disk");
    bool holds_disk = disk && !str_eq(disk, SYSTEM_DISK_NAME) && node_stores(spec, node, disk);
    json_t *entry = holds_disk ? specialize(a, NULL, spec, addon, "holdsDisk") : addon->entry;
    return spec->flavor && (!addon->gpu.resource || addon_has_gpu_on(addon, node))
               ? json_object_get(jget(entry, "needs"), spec->flavor)
               : NULL;
}

static AddonRank rank_of(const json_t *entry)
{
    static const char *const provisions[] = {
        [RANK_NETWORK] = "cni", [RANK_CLOUD] = "cloud", [RANK_STORAGE] = "storage", [RANK_GITOPS] = "gitops"};
    for (AddonRank rank = 0; rank < COUNT(provisions); rank++)
        if (provisions[rank] && str_eq(jstr(entry, "provides"), provisions[rank]))
            return rank;
    return RANK_SERVICE;
}

/* Without a `version`, at the definition's. */
static Addon from_catalog(Arena *a, const Site *site, const Spec *spec, const json_t *entry, const char *version)
{
    const char *name = jstr(entry, "name"), *mirror = site ? jstr(site->mirrors, "charts") : NULL, *key;
    const json_t *given = json_object_get(jget(spec->json, "addons"), name);
    Addon addon = {name, str_format(a, "addons.%s", name), rank_of(entry), str_eq(jstr(given, "managedBy"), "argocd"),
                   .options = jpack(a, "{}")};
    json_t *option;
    json_object_foreach(jget(entry, "options"), key, option)
        jset(addon.options, key, jclone(a, jget(given, key) ? jget(given, key) : jget(option, "default")));
    if (addon.rank == RANK_STORAGE)
        choose_storage_options(a, spec, entry, addon.options);
    if (jget(entry, "gpu"))
        jset_str(addon.options, "mapping",
                 jget(given, "mapping") ? jstr(given, "mapping") : usual_gpu_mapping(a, spec));
    addon.unpinned = !jget(given, "version") || strings_have(spec->unpinned_addons, name);
    addon.release.version = str_or(str_or(version, jstr(given, "version")),
                                   addon_pin(name, version_minor(jstr(spec->json, "kubernetes.version"))));
    if (jbool(given, "takenOver")) {
        addon.usual_values = jget(specialize(a, site, spec, &addon, NULL), "values");
        addon.taken_over = true;
    }
    addon.entry = specialize(a, site, spec, &addon, NULL);
    addon.storage_class = jstr(addon.entry, "storage.class");
    addon.disk = jstr(addon.options, "disk");
    addon.is_default = jbool(addon.options, "default");
    addon.has_thin_pool = jget(addon.entry, "thinPool");
    addon.gpu.mapping = jstr(addon.options, "mapping");
    addon.gpu.vendor = jstr(addon.entry, "gpu.vendor");
    addon.gpu.resource = jstr(addon.entry, "gpu.resource");
    addon.own_values = jclone(a, jget(addon.entry, "values"));
    each_json(object, mirror ? jget(addon.entry, "before") : NULL)
        if (jget(object, "mirrorName"))
            jset_str(object, "url", str_format(a, "%s/%s", mirror, jstr(object, "mirrorName")));
    addon.release = (HelmRelease){name,
                                  jget(entry, "chart") ? jstr(entry, "namespace") : NULL,
                                  jstr(entry, "chart"),
                                  addon.release.version,
                                  str_or(mirror, jstr(entry, "repository")),
                                  jget(addon.entry, "values"),
                                  .digest = NULL};
    jmerge(addon.release.values, jget(given, "values"));
    return addon;
}

static Addon from_definition(Arena *a, const char *section, const char *name, const json_t *given)
{
    Addon addon = {name,
                   str_format(a, "%s.%s", section, name),
                   RANK_OWN,
                   str_eq(jstr(given, "managedBy"), "argocd"),
                   .entry = jpack(a, "{sb s[] s{}}", "privileged", jbool(given, "privileged"), "manifests", "values"),
                   .options = jpack(a, "{}"),
                   .taken_over = jbool(given, "takenOver"),
                   .after = jstrings(a, jget(given, "after"))};
    json_t *objects = jget(addon.entry, "manifests");
    addon.url = jstr(given, str_eq(section, "charts") ? "repository" : "url");
    if (jget(given, "url"))
        json_array_append(objects, jpack(a, "{sO sO*}", "url", jget(given, "url"), "sha256", jget(given, "sha256")));
    json_array_extend(objects, jget(given, "objects"));
    jmerge(jget(addon.entry, "values"), jget(given, "values"));
    if (str_eq(section, "charts")) {
        addon.release = (HelmRelease){name,
                                      str_or(jstr(given, "namespace"), name),
                                      str_or(jstr(given, "chart"), name),
                                      str_or(jstr(given, "version"), "?"),
                                      str_or(jstr(given, "repository"), "?"),
                                      jget(addon.entry, "values"),
                                      .from_definition = true};
        addon.options = jpack(a, "{ss ss sb}", "repository", addon.release.repository, "chart", addon.release.chart,
                              "privileged", jbool(given, "privileged"));
    }
    return addon;
}

static const char *requirer_of(Arena *a, const Spec *spec, const char *name)
{
    each_json(entry, catalog_entries())
        if (entry_is_wanted(spec, entry) && strings_have(jstrings(a, jget(entry, "requires")), name))
            return jstr(entry, "name");
    return NULL;
}

const Addon *addons_find(Addons addons, const char *name)
{
    each(addon, addons)
        if (str_eq(addon->name, name))
            return addon;
    return NULL;
}

/* By rank, and within it each after those that it names. What is caught in a circle comes last. */
static Addons in_order(Arena *a, Addons addons)
{
    Addons ordered = {0};
    bool *placed = arena_alloc(a, addons.count + 1);
    for (AddonRank rank = 0; rank <= RANK_GITOPS; rank++) {
        for (size_t round = 0; round <= addons.count; round++) {
            each(addon, addons) {
                bool due = addon->rank == rank && !placed[addon - addons.items];
                each(earlier, addon->after)
                    due = due && (round == addons.count || addons_find(ordered, *earlier));
                if (due) {
                    placed[addon - addons.items] = true;
                    push(a, ordered, *addon);
                }
            }
        }
    }
    return ordered;
}

Addons addons_wanted(Arena *a, const Site *site, const Spec *spec)
{
    Addons addons = {0};
    each_json(entry, catalog_entries()) {
        const char *requirer = entry_is_wanted(spec, entry) ? NULL : requirer_of(a, spec, jstr(entry, "name"));
        if (!requirer && !entry_is_wanted(spec, entry))
            continue;
        push(a, addons, from_catalog(a, site, spec, entry, NULL));
        addons.items[addons.count - 1].required_by = requirer;
    }
    static const char *const sections[] = {"charts", "manifests"};
    for (size_t i = 0; i < COUNT(sections); i++) {
        const char *name;
        json_t *given;
        json_object_foreach(jget(spec->json, sections[i]), name, given)
            push(a, addons, from_definition(a, sections[i], name, given));
    }
    each(addon, addons)
        collect_secrets(a, addon->entry, &addon->secrets);
    return in_order(a, addons);
}

Addon addon_at(Arena *a, const Site *site, const Spec *spec, const char *name, const char *version)
{
    const json_t *entry = jfind(catalog_entries(), "name", name);
    Addon addon = from_catalog(a, site, spec, entry, version);
    addon.required_by = entry_is_wanted(spec, entry) ? NULL : requirer_of(a, spec, name);
    collect_secrets(a, addon.entry, &addon.secrets);
    return addon;
}

Addons addons_wanted_on(Arena *a, const Site *site, const Spec *spec, const Ledger *ledger)
{
    Addons addons = addons_wanted(a, site, spec);
    each(addon, addons) {
        const InstalledAddon *installed = by_key(ledger->state.addons.installed, addon->name);
        if (addon->unpinned && installed && version_compare(installed->version, addon->release.version) > 0)
            *addon = addon_at(a, site, spec, addon->name, installed->version);
    }
    return addons;
}

Strings addon_secret_outputs(Arena *a, const Addon *addon)
{
    Strings names = {0};
    const char *name;
    json_t *output;
    json_object_foreach(jget(addon->entry, "outputs"), name, output)
        if (jget(output, "secret"))
            push(a, names, name);
    return names;
}

json_t *addon_application(Arena *a, const Addon *addon)
{
    const HelmRelease *release = &addon->release;
    const char *repository = release->repository + (str_starts(release->repository, "oci://") ? strlen("oci://") : 0);
    json_t *source = jpack(a, "{ss ss ss s{ss sO}}", "repoURL", repository, "chart", release->chart, "targetRevision",
                           release->version, "helm", "releaseName", release->name, "valuesObject", release->values);
    return jpack(a, "{ss ss s{ss ss} s{ss sO s{ss ss} s{s[s]}}}", "apiVersion", "argoproj.io/v1alpha1", "kind",
                 "Application", "metadata", "name", addon->name, "namespace", "argocd", "spec", "project", "default",
                 "source", source, "destination", "server", "https://kubernetes.default.svc", "namespace",
                 release->namespace, "syncPolicy", "syncOptions", "ServerSideApply=true");
}
