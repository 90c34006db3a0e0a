/* The catalog, and the definition keys that come from it. */
#include "internal.h"

#include <pthread.h>

extern const NamedFile addon_catalog[];

static const TextRule rule_repository = {"^(https?|oci)://[A-Za-z0-9.-]+(:[0-9]+)?(/[A-Za-z0-9._~%/-]*)?$",
                                         "an https or oci URL without a user name or a query"};
static const TextRule rule_chart = {"^[A-Za-z0-9][A-Za-z0-9._-]*$", "a chart's name"};
static const TextRule rule_chart_version = {"^v?[0-9]+\\.[0-9]+\\.[0-9]+[A-Za-z0-9.+-]*$",
                                            "one exact version such as 6.9.2"};
static const TextRule rule_namespace = {"^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$", "a namespace's name"};
static const TextRule rule_sha256 = {"^[0-9a-f]{64}$", "64 lower-case hexadecimal digits"};

static const char manager_summary[] = "With `argocd`, Slipway installs it once and then leaves it alone.";

/* clang-format off */
static const Key own_keys[] = {
    {"charts", KEY_MAP, "Your own Helm charts, by release name.", .fallback = "{}", .max = 200, .rule = &rule_name},
    {"charts.*", .type = KEY_OBJECT},
    {"charts.*.repository", KEY_TEXT, "The Helm repository, or the OCI path above the chart.", "https://charts.example.com", .required = true, .rule = &rule_repository},
    {"charts.*.chart", KEY_TEXT, "The chart. The release's name by default.", "podinfo", .rule = &rule_chart},
    {"charts.*.version", KEY_TEXT, "The chart's version.", "6.9.2", .required = true, .rule = &rule_chart_version},
    {"charts.*.namespace", KEY_TEXT, "Its namespace, made if it is missing. The release's name by default.", "apps", .rule = &rule_namespace},
    {"charts.*.privileged", KEY_BOOLEAN, "Lets the namespace admit privileged pods.", "true", .fallback = "false"},
    {"charts.*.values", KEY_DATA, "Chart values.", "{token: {$secret: api-token}}", .fallback = "{}"},
    {"charts.*.takenOver", KEY_BOOLEAN, "Takes over the release of that name that someone has installed with helm.", .example = "true"},
    {"charts.*.after", KEY_LIST, "Other charts and manifests that must be ready first.", "[database]", .fallback = "[]"},
    {"charts.*.after.*", KEY_TEXT, .rule = &rule_name},
    {"charts.*.managedBy", KEY_TEXT, manager_summary, "argocd", "slipway", .choices = "slipway argocd"},
    {"manifests", KEY_MAP, "Your own Kubernetes objects, in named groups.", .fallback = "{}", .max = 200, .rule = &rule_name},
    {"manifests.*", .type = KEY_OBJECT},
    {"manifests.*.objects", KEY_LIST, "The objects.", "[{apiVersion: v1, kind: Namespace, metadata: {name: apps}}]", .fallback = "[]"},
    {"manifests.*.objects.*", .type = KEY_DATA},
    {"manifests.*.url", KEY_TEXT, "A YAML file of objects, applied before those.", "https://example.com/install.yaml", .max = 1000, .rule = &rule_url},
    {"manifests.*.sha256", KEY_TEXT, "That file's checksum. Another content is refused.", .rule = &rule_sha256},
    {"manifests.*.after", KEY_LIST, "Other charts and manifests that must be ready first.", "[database]", .fallback = "[]"},
    {"manifests.*.after.*", KEY_TEXT, .rule = &rule_name},
    {"manifests.*.managedBy", KEY_TEXT, manager_summary, "argocd", "slipway", .choices = "slipway argocd"},
};
/* clang-format on */

static Arena *catalog_arena;
static json_t *entries;

static void free_catalog(void)
{
    arena_free(catalog_arena);
}

static void load_catalog(void)
{
    (void)atexit(free_catalog);
    Arena *a = catalog_arena = arena_new();
    entries = jpack(a, "[]");
    for (const NamedFile *file = addon_catalog; file->name; file++) {
        AUTO_ERROR error = {0};
        if (json_array_append(entries, yaml_load(a, file->content.data, &error)) != 0)
            abort();
    }
}

json_t *catalog_entries(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_catalog);
    return entries;
}

const json_t *addon_entry(const char *name)
{
    return jfind(catalog_entries(), "name", name);
}

AddonTraits addon_traits(const char *name)
{
    const json_t *entry = addon_entry(name);
    return (AddonTraits){.in_catalog = entry,
                         .is_storage = jget(entry, "storage"),
                         .has_needs = jget(entry, "needs"),
                         .stops = jget(entry, "stop"),
                         .stepwise = jbool(entry, "stepwise"),
                         .takes_site_token = jget(entry, "token"),
                         .storage_label = jstr(entry, "storage.label")};
}

json_t *entry_lines(Arena *a, const json_t *entry)
{
    json_t *lines = jpack(a, "[O*]", entry);
    json_array_extend(lines, jget(entry, "otherLines"));
    return lines;
}

/* Of the lines of its minor version, the last that is not newer; or else the first. */
const json_t *addon_line(const char *name, Version version)
{
    AUTO_ARENA a = arena_new();
    const json_t *found = NULL;
    int found_patch = 0;
    each_json(line, entry_lines(a, addon_entry(name))) {
        Version own;
        if (!version_parse(jstr(line, "version"), &own) || own.major != version.major || own.minor != version.minor)
            continue;
        if (!found || (found_patch > version.patch ? own.patch < found_patch
                                                   : own.patch > found_patch && own.patch <= version.patch)) {
            found = line;
            found_patch = own.patch;
        }
    }
    return found;
}

const char *addon_line_version(const char *name, Version version)
{
    return jstr(addon_line(name, version), "version");
}

static bool line_supports(const json_t *line, int kubernetes_minor)
{
    int64_t last = jint(line, "kubernetes.last");
    return kubernetes_minor >= jint(line, "kubernetes.first") && (!last || kubernetes_minor <= last);
}

bool addon_supports(const char *name, const char *version, int kubernetes_minor)
{
    Version parsed;
    return !version_parse(version, &parsed) || line_supports(addon_line(name, parsed), kubernetes_minor);
}

/* The usual line wherever it runs, so that a new Slipway or a new Kubernetes changes no chart without need. */
const char *addon_pin(const char *name, int kubernetes_minor)
{
    const json_t *entry = addon_entry(name);
    const char *usual = jstr(entry, "version"), *fitting = NULL, *newest = usual;
    if (kubernetes_minor < 0 || line_supports(entry, kubernetes_minor))
        return usual;
    bool older = kubernetes_minor < jint(entry, "kubernetes.first");
    each_json(line, jget(entry, "otherLines")) {
        const char *version = jstr(line, "version");
        if (older != (version_compare(version, usual) < 0))
            continue;
        if (line_supports(line, kubernetes_minor) && version_compare(version, fitting) > 0)
            fitting = version;
        if (version_compare(version, newest) > 0)
            newest = version;
    }
    return str_or(fitting, newest);
}

bool entry_is_wanted(const Spec *spec, const json_t *entry)
{
    const char *name = jstr(entry, "name");
    return str_eq(jstr(entry, "provides"), "cni") ? str_eq(jstr(spec->json, "kubernetes.cni"), name)
                                                  : json_object_get(jget(spec->json, "addons"), name) != NULL;
}

static Key option_key(Arena *a, const char *path, const json_t *option)
{
    const char *type = jstr(option, "type");
    TextRule *rule = NEW(a, TextRule);
    *rule = (TextRule){jstr(option, "pattern"), jstr(option, "patternText")};
    return (Key){path,
                 str_eq(type, "boolean") ? KEY_BOOLEAN : KEY_TEXT,
                 jstr(option, "summary"),
                 jstr(option, "example"),
                 jget(option, "default") ? jtext(a, jget(option, "default")) : NULL,
                 .max = 8192,
                 .rule = str_eq(type, "secret") ? &rule_name
                         : rule->pattern        ? rule
                                                : NULL};
}

static void add_entry_keys(Arena *a, Keys *keys, const json_t *entry)
{
    const char *path = str_format(a, "addons.%s", jstr(entry, "name")), *name;
    Keys own = {0};
    push(a, own,
         (Key){"version", KEY_VERSION,
               jget(entry, "chart")
                   ? "The chart's version. By default the one that Slipway pins for the cluster's Kubernetes."
                   : "Its image's version.",
               .example = jstr(entry, "version"), .usual = jstr(entry, "version")});
    if (jget(entry, "gpu"))
        push(a, own,
             (Key){"mapping", KEY_TEXT, "The PCI mapping of its GPUs. Needed when the nodes have several.", "gpu",
                   .max = 100});
    if (jget(entry, "chart")) {
        push(a, own, (Key){"values", KEY_DATA, "Chart values, merged over Slipway's.", .fallback = "{}"});
        push(a, own,
             (Key){"takenOver", KEY_BOOLEAN,
                   "Takes over the release that someone has installed with helm. `values` are then all of its values.",
                   .example = "true"});
    }
    push(a, own, (Key){"managedBy", KEY_TEXT, manager_summary, "argocd", "slipway", .choices = "slipway argocd"});
    json_t *option;
    json_object_foreach(jget(entry, "options"), name, option)
        push(a, own, option_key(a, name, option));
    if (jget(entry, "storage"))
        push(a, own,
             (Key){"default", KEY_BOOLEAN,
                   "Makes its StorageClass the default. Unless one says so, the first of longhorn, piraeus and "
                   "proxmox-csi is.",
                   .example = "true"});
    if (jget(entry, "storage.label")) {
        push(a, own,
             (Key){"disk", KEY_TEXT,
                   "The data disk that it takes, or `system`. By default the first free one, else the system disk.",
                   "data1", .rule = &rule_name});
        push(a, own,
             (Key){"replicas", KEY_INTEGER, "Copies of each new volume. By default one per storage node, up to three.",
                   "2", .min = 1, .max = 10});
    }
    push(a, *keys, (Key){path, KEY_OBJECT, jstr(entry, "summary"), .example = "{}"});
    each(key, own) {
        key->path = str_format(a, "%s.%s", path, key->path);
        push(a, *keys, *key);
    }
}

void addons_add_keys(Arena *a, Keys *keys)
{
    Strings networks = {0};
    each_json(entry, catalog_entries()) {
        add_entry_keys(a, keys, entry);
        if (str_eq(jstr(entry, "provides"), "cni"))
            push(a, networks, jstr(entry, "name"));
    }
    for (size_t i = 0; i < COUNT(own_keys); i++)
        push(a, *keys, own_keys[i]);
    push(a, networks, "system");
    push(a, *keys,
         (Key){"kubernetes.cni", KEY_TEXT,
               "The pod network. With `system`, Slipway leaves it to the nodes' own configuration.", "system",
               networks.items[0], .choices = strings_join(a, networks, " ")});
}
