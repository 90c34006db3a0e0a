#include "slipway/addons.h"

extern const NamedFile addon_catalog[];

static json_t *load_catalog(Arena *a)
{
    json_t *entries = jpack(a, "[]");
    for (const NamedFile *file = addon_catalog; file->name; file++) {
        AUTO_ERROR error = {0};
        if (json_array_append(entries, yaml_load(a, file->content.data, &error)) != 0)
            abort();
    }
    return entries;
}

void addons_add_keys(Arena *a, Keys *keys)
{
    Strings networks = {0};
    each_json(entry, load_catalog(a)) {
        const char *path = str_format(a, "addons.%s", jstr(entry, "name"));
        push(a, *keys, (Key){path, KEY_OBJECT, jstr(entry, "summary"), .example = "{}"});
        push(a, *keys,
             (Key){str_format(a, "%s.version", path), KEY_VERSION, "The chart's version.", jstr(entry, "version"),
                   .fallback = jstr(entry, "version")});
        push(a, *keys,
             (Key){str_format(a, "%s.values", path), KEY_DATA, "Chart values, merged over Slipway's.",
                   "{debug: {enabled: true}}", .fallback = "{}"});
        if (str_eq(jstr(entry, "provides"), "cni"))
            push(a, networks, jstr(entry, "name"));
    }
    push(a, networks, "system");
    push(a, *keys,
         (Key){"kubernetes.cni", KEY_TEXT,
               "The pod network. With `system`, Slipway leaves it to the nodes' own configuration.", "system",
               networks.items[0], .choices = strings_join(a, networks, " ")});
}

static bool is_wanted(const Spec *spec, const json_t *entry)
{
    const char *name = jstr(entry, "name");
    return str_eq(jstr(entry, "provides"), "cni") ? str_eq(jstr(spec->json, "kubernetes.cni"), name)
                                                  : json_object_get(jget(spec->json, "addons"), name) != NULL;
}

void addons_check(Arena *a, const Spec *spec, Problems *problems)
{
    if (spec->load_balancer_range.last && str_eq(jstr(spec->json, "kubernetes.cni"), "system"))
        problem_warning(problems, "network.loadBalancerRange", "Configure your own load balancer with it.",
                        "With `kubernetes.cni: system`, Slipway only keeps this range free.");
    each_json(entry, load_catalog(a)) {
        const char *name = jstr(entry, "name"), *path = str_format(a, "addons.%s", name),
                   *version = jstr(entry, "version");
        Version kubernetes;
        if (!is_wanted(spec, entry) && jget(spec->json, path))
            problem_error(problems, path, "Remove it, or change kubernetes.cni.", "%s is not this cluster's network.",
                          name);
        if (!is_wanted(spec, entry) || !version_parse(spec->kubernetes_version, &kubernetes) ||
            problems_at(problems, "kubernetes.version") ||
            !str_eq(str_or(jstr(jget(spec->json, path), "version"), version), version))
            continue;
        int first = (int)jint(entry, "kubernetes.first"), last = (int)jint(entry, "kubernetes.last");
        bool too_new = last && kubernetes.minor > last;
        if (kubernetes.minor < first || too_new)
            problem_add(problems, too_new ? SEVERITY_ERROR : SEVERITY_WARNING, "kubernetes.version",
                        str_format(a, "Set %s.version to one that supports it.", path),
                        "%s %s supports Kubernetes %s 1.%d.", name, version, too_new ? "up to" : "from",
                        too_new ? last : first);
    }
}

/* Replaces each string that is exactly `$name`. */
static void substitute(json_t *value, const json_t *variables)
{
    const char *key, *text = json_string_value(value);
    json_t *member;
    if (str_starts(text, "$") && jstr(variables, text + 1))
        json_string_set(value, jstr(variables, text + 1));
    json_object_foreach(value, key, member)
        substitute(member, variables);
    each_json(item, value)
        substitute(item, variables);
}

static Addon resolve(Arena *a, const Site *site, const Spec *spec, const json_t *entry)
{
    const char *name = jstr(entry, "name");
    const json_t *given = json_object_get(jget(spec->json, "addons"), name);
    Addon addon = {
        .release = {name, jstr(entry, "namespace"), jstr(entry, "chart"),
                    str_or(jstr(given, "version"), jstr(entry, "version")),
                    str_or(jstr(site->mirrors, "charts"), jstr(entry, "repository")), jpack(a, "{}"), NULL},
        .is_network = str_eq(jstr(entry, "provides"), "cni"),
        .manifests = jpack(a, "[]"),
        .workloads = jstrings(a, jget(entry, "workloads")),
    };
    const char *traits[] = {spec->flavor, spec->nodes.count == 1 ? "singleNode" : NULL,
                            spec->load_balancer_range.last ? "loadBalancers" : NULL};
    jmerge(addon.release.values, jget(entry, "values"));
    for (size_t i = 0; i < COUNT(traits); i++) {
        const json_t *part = traits[i] ? json_object_get(jget(entry, "when"), traits[i]) : NULL;
        jmerge(addon.release.values, jget(part, "values"));
        json_array_extend(addon.manifests, jget(part, "manifests"));
    }
    substitute(addon.manifests,
               jpack(a, "{ss ss}", "loadBalancerFirst", address_format(a, spec->load_balancer_range.first),
                     "loadBalancerLast", address_format(a, spec->load_balancer_range.last)));
    jmerge(addon.release.values, jget(given, "values"));
    addon.release.digest = str_slice(
        a, text_digest(a, str_format(a, "%s %s", addon.release.version, jdump_canonical(a, addon.release.values))), 32);
    return addon;
}

Addons addons_wanted(Arena *a, const Site *site, const Spec *spec)
{
    Addons addons = {0};
    each_json(entry, load_catalog(a))
        if (is_wanted(spec, entry))
            push(a, addons, resolve(a, site, spec, entry));
    return addons;
}

/* Digests, because values may hold secrets. */
json_t *addon_summary(Arena *a, const Addon *addon)
{
    const char *manifests = str_format(a, "%zu (%.12s)", json_array_size(addon->manifests),
                                       text_digest(a, jdump_canonical(a, addon->manifests)));
    return jpack(a, "{ss ss ss?}", "version", addon->release.version, "values",
                 str_format(a, "digest %.12s", text_digest(a, jdump_canonical(a, addon->release.values))), "manifests",
                 json_array_size(addon->manifests) ? manifests : NULL);
}
