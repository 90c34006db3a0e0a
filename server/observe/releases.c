/* Which versions exist, how far a cluster can go, and which APIs would be lost on the way. */
#include "internal.h"

const char *kubernetes_release(Arena *a, const ClusterEnv *env, int minor)
{
    /* A site that mirrors its images is taken to have no internet access. */
    const char *source = str_or(jstr(env->site->mirrors, "kubernetesReleases"),
                                jget(env->site->mirrors, "imageFactory") ? NULL : "https://dl.k8s.io/release");
    if (!source)
        return NULL;
    AUTO_ERROR error = {0};
    HttpResponse response;
    HttpRequest request = {.url = minor ? str_format(a, "%s/stable-1.%d.txt", source, minor)
                                        : str_format(a, "%s/stable.txt", source),
                           .follow_redirects = true,
                           .timeout = 5 * SECOND};
    const char *text =
        http_send(a, http_pool_new(a, 1, &env->tools->stop), &request, &response, &error) && response.status == 200
            ? str_trim(a, response.body.data)
            : NULL;
    return str_matches(text, "^v1\\.[0-9]{1,3}\\.[0-9]{1,3}$") && (!minor || version_minor(text) == minor) ? text + 1
                                                                                                           : NULL;
}

void check_kubernetes_release(Arena *a, const ClusterEnv *env, Problems *problems)
{
    const char *wanted = env->spec->kubernetes_version, *newest = kubernetes_release(a, env, version_minor(wanted));
    if (newest && version_compare(newest, wanted) < 0)
        problem_error(problems, "kubernetes.version", str_format(a, "The nearest is %s.", newest),
                      "Kubernetes %s has not been released.", wanted);
}

static const char *newer(const char *left, const char *right)
{
    return version_compare(left, right) > 0 ? left : right;
}

/* What keeps the cluster from that minor version of Kubernetes, or NULL. */
static const char *obstacle(Arena *a, const ClusterEnv *env, const char *os, int minor)
{
    const Flavor *flavor = flavor_find(env->spec->flavor);
    if (!flavor->supports(os, minor))
        return os ? str_format(a, "%s %s does not support Kubernetes 1.%d.", flavor->title, os, minor)
                  : str_format(a, "Slipway does not support %s 1.%d.", flavor->title, minor);
    Addons addons = addons_wanted(a, env->site, env->spec);
    each(addon, addons) {
        const char *version = addon->unpinned ? addon_pin(addon->name, minor) : addon->release.version;
        if (!addon->handed_over && !addon_supports(addon->name, version, minor))
            return str_format(a, "%s %s does not support Kubernetes 1.%d.", addon->name, version, minor);
    }
    return NULL;
}

json_t *cluster_versions(Arena *a, const ClusterEnv *env, Versions running)
{
    const Spec *spec = env->spec;
    const Flavor *flavor = flavor_find(spec->flavor);
    AUTO_ERROR offline = {0};
    Strings releases = {0};
    if (!spec->kubernetes)
        return jpack(a, "{sn sn sn}", "os", "kubernetes", "limit");
    const FlavorDriver *driver = driver_find(spec->flavor);
    if (driver->releases)
        driver->releases(a, env, &releases, &offline);
    const char *newest_os = releases.count ? releases.items[releases.count - 1] : NULL,
               *newest = kubernetes_release(a, env, 0);
    const char *os = spec->os_version, *limit = NULL;
    int minor = version_minor(spec->kubernetes_version);
    /* Each makes room for the other, so they go up in turns until neither can. */
    for (bool moved = true; moved;) {
        each(release, releases)
            os = flavor->supports(*release, minor) ? newer(*release, os) : os;
        moved = minor < version_minor(newest) && !(limit = obstacle(a, env, os, minor + 1));
        minor += moved;
    }
    if (!limit && version_compare(newest_os, os) > 0)
        limit = str_format(a, "%s %s is not supported with Kubernetes 1.%d.", flavor->title, newest_os, minor);
    const char *kubernetes = newer(minor == version_minor(newest) ? newest
                                   : newest                       ? kubernetes_release(a, env, minor)
                                                                  : NULL,
                                   spec->kubernetes_version);
    json_t *system = os ? jpack(a, "{ss ss ss? ss}", "name", flavor->title, "current",
                                str_or(running.os, spec->os_version), "newest", newest_os, "furthest", os)
                        : NULL;
    return jpack(a, "{sO? s{ss ss ss? ss} ss?}", "os", system, "kubernetes", "name", "Kubernetes", "current",
                 str_or(running.kubelet, spec->kubernetes_version), "newest", newest, "furthest", kubernetes, "limit",
                 limit);
}

Patches cluster_patches(Arena *a, const ClusterEnv *env)
{
    const Spec *spec = env->spec;
    const FlavorDriver *driver = driver_find(spec->flavor);
    AUTO_ERROR offline = {0};
    Patches patches = {0};
    Strings releases = {0};
    if (spec->updates.os && driver->releases && !driver->releases(a, env, &releases, &offline))
        push(a, patches.unknown, driver->flavor->title);
    each(release, releases)
        if (is_later_patch(*release, spec->os_version))
            push(a, patches.os, *release);
    if (!spec->updates.kubernetes || !spec->kubernetes)
        return patches;
    const char *newest = kubernetes_release(a, env, version_minor(spec->kubernetes_version));
    if (!newest)
        push(a, patches.unknown, "Kubernetes");
    if (is_later_patch(newest, spec->kubernetes_version))
        push(a, patches.kubernetes, newest);
    return patches;
}

json_t *cluster_offers(Arena *a, const ClusterEnv *env, const char *os_version)
{
    enum { MINOR_VERSIONS = 5 };
    AUTO_ERROR offline = {0};
    json_t *flavors = jpack(a, "[]");
    Dialects dialects = flavors_dialects(a);
    each(dialect, dialects) {
        const FlavorDriver *driver = driver_find(dialect->flavor);
        Strings releases = {0}, extensions = {0};
        if (driver->releases && driver->releases(a, env, &releases, &offline) && strings_have(releases, os_version))
            driver->extensions(a, env, os_version, &extensions, &offline);
        json_array_append(flavors,
                          jpack(a, "{ss ss sO sO}", "name", driver->flavor->name, "title", driver->flavor->title,
                                "versions", jarray_of(a, releases), "extensions", jarray_of(a, extensions)));
    }
    Strings kubernetes = {0};
    for (const char *release = kubernetes_release(a, env, 0); release && kubernetes.count < MINOR_VERSIONS;
         release = kubernetes_release(a, env, version_minor(release) - 1))
        push(a, kubernetes, release);
    return jpack(a, "{sO sO}", "flavors", flavors, "kubernetes", jarray_of(a, kubernetes));
}

static const char *label_of(Arena *a, const char *sample, const char *name)
{
    const char *start = strstr(sample, str_format(a, "%s=\"", name));
    start = start ? strchr(start, '"') + 1 : "";
    return str_slice(a, start, strcspn(start, "\""));
}

bool removed_apis_in_use(Arena *a, const ClusterEnv *env, const Ledger *ledger, int minor, Strings *names, Error *error)
{
    static const char metric[] = "\napiserver_requested_deprecated_apis{";

    each(record, ledger->nodes) {
        /* Each API server counts for itself, and its page is megabytes long. */
        AUTO_ARENA scratch = arena_new();
        if (!record->controlplane || !record->joined)
            continue;
        Kube *kube = kube_at_node(scratch, env, ledger, record, error);
        const char *page =
            kube ? json_string_value(kube_call(scratch, kube, (KubeRequest){"GET", "/metrics", .text = true}, error))
                 : NULL;
        if (!page)
            return false;
        while ((page = strstr(page, metric))) {
            page += strlen(metric);
            const char *sample = str_slice(scratch, page, strcspn(page, "}")),
                       *group = label_of(scratch, sample, "group");
            const char *name = str_format(a, "%s.%s%s%s", label_of(scratch, sample, ",resource"),
                                          label_of(scratch, sample, "version"), *group ? "." : "", group);
            int removed = version_minor(str_format(scratch, "%s.0", label_of(scratch, sample, "removed_release")));
            if (removed > 0 && removed <= minor && !strings_have(env->spec->ignored_apis, name))
                strings_add_once(a, names, name);
        }
    }
    return true;
}
