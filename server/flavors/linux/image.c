/* Where new nodes' disks come from. */
#include "linux.h"

/* How a distribution lays out its server. `newest` is a folder whose content changes with each build. */
typedef struct {
    const char *newest, *dated_prefix, *ending, *sums;
    bool dates_files;
    /* The file in `newest` that names its build, and what reads that. Without a name, it is the image's own as JSON. */
    const char *manifest;
    const char *(*build_in)(Arena *a, const char *manifest);
} Layout;

typedef struct {
    const char *name, *folder, *stem;
    const Layout *layout;
} CloudImage;

static const char *ubuntu_build(Arena *a, const char *manifest)
{
    Strings lines = str_split(a, manifest, "\r\n");
    each(line, lines)
        if (str_starts(*line, "serial="))
            return *line + strlen("serial=");
    return NULL;
}

static const char *debian_build(Arena *a, const char *manifest)
{
    const json_t *build = jfind(jget(jparse(a, manifest), "items"), "kind", "Build");
    return json_string_value(json_object_get(jget(build, "metadata.labels"), "cloud.debian.org/version"));
}

static const Layout ubuntu = {"release",   "release-", "img", "SHA256SUMS", false, "unpacked/build-info.txt",
                              ubuntu_build},
                    debian = {"latest", "", "qcow2", "SHA512SUMS", true, NULL, debian_build};

/* Debian's `generic`, because Debian 12's `genericcloud` kernel has no driver for a seed on an IDE drive. */
static const CloudImage images[] = {
    {"ubuntu-24.04", "https://cloud-images.ubuntu.com/releases/noble", "ubuntu-24.04-server-cloudimg-amd64", &ubuntu},
    {"debian-12", "https://cloud.debian.org/images/cloud/bookworm", "debian-12-generic-amd64", &debian},
    {"debian-13", "https://cloud.debian.org/images/cloud/trixie", "debian-13-generic-amd64", &debian},
};

static const CloudImage *image_of(const Spec *spec)
{
    for (size_t i = 0; i < COUNT(images); i++)
        if (str_eq(images[i].name, jstr(spec->json, "os.image")))
            return &images[i];
    return NULL;
}

/* In the folder of that build, or without one in the newest. A site's mirror has the newest at its top. */
static const char *address_of(Arena *a, const Site *site, const CloudImage *image, const char *build, const char *file)
{
    const char *mirror = jstr(site->mirrors, "cloudImages"),
               *top = mirror ? str_format(a, "%s/%s", mirror, image->name) : image->folder;
    return build    ? str_format(a, "%s/%s%s/%s", top, image->layout->dated_prefix, build, file)
           : mirror ? str_format(a, "%s/%s", top, file)
                    : str_format(a, "%s/%s/%s", top, image->layout->newest, file);
}

static const char *file_of(Arena *a, const CloudImage *image, const char *build)
{
    return build && image->layout->dates_files ? str_format(a, "%s-%s.%s", image->stem, build, image->layout->ending)
                                               : str_format(a, "%s.%s", image->stem, image->layout->ending);
}

static const char *sum_in(Arena *a, const char *sums, const char *file)
{
    Strings lines = str_split(a, sums, "\r\n");
    each(line, lines) {
        Strings words = str_split(a, *line, " *");
        if (words.count == 2 && str_eq(words.items[1], file) && str_matches(words.items[0], "^([0-9a-f]{64}){1,2}$"))
            return words.items[0];
    }
    return NULL;
}

/* ERROR_NOT_FOUND when the server answers with anything else. */
static const char *fetch(Arena *a, const ClusterEnv *env, const char *url, Error *error)
{
    HttpResponse response;
    HttpRequest request = {.url = url, .follow_redirects = true, .timeout = 15 * SECOND};
    if (!http_send(a, http_pool_new(a, 1, &env->tools->stop), &request, &response, error))
        return NULL;
    if (response.status == 200)
        return str_or(response.body.data, "");
    error_set(error, ERROR_NOT_FOUND, "status %ld.", response.status);
    return NULL;
}

static const char *sum_of(Arena *a, const ClusterEnv *env, const CloudImage *image, const char *build, Error *error)
{
    const char *sums = fetch(a, env, address_of(a, env->site, image, build, image->layout->sums), error);
    return sum_in(a, sums, file_of(a, image, build));
}

/* Each plan that makes nodes records today's build and its sum. The build's own folder never changes, so the download
   matches however much later it comes. A mirror may have only the newest. */
void linux_prepare(Arena *a, const ClusterEnv *env, json_t *state, Problems *problems)
{
    const CloudImage *image = image_of(env->spec);
    linux_check_package_sources(a, env->site, env->spec, problems);
    if (!image)
        return;
    AUTO_ERROR error = {0};
    const char *name = str_or(image->layout->manifest, str_format(a, "%s.json", image->stem)),
               *manifest = fetch(a, env, address_of(a, env->site, image, NULL, name), &error),
               *build = manifest ? image->layout->build_in(a, manifest) : NULL,
               *sum = str_matches(str_or(build, ""), "^[0-9]{8}([.-][0-9]+)?$") ? sum_of(a, env, image, build, &error)
                                                                                : NULL;
    if (!sum && (manifest || error.kind == ERROR_NOT_FOUND)) {
        build = NULL;
        error_set(&error, ERROR_NOT_FOUND, "it does not list that file.");
        sum = sum_of(a, env, image, NULL, &error);
    }
    if (sum)
        jset(state, "image", jpack(a, "{ss ss ss*}", "name", image->name, "checksum", sum, "build", build));
    /* The last one will do, so scaling works while the mirror is away. */
    else if (!str_eq(jstr(state, "image.name"), image->name))
        problem_error(problems, "os.image", "Check that Slipway reaches it, or set the site's cloudImages mirror.",
                      "%s gave no checksum for %s: %s", address_of(a, env->site, image, NULL, image->layout->sums),
                      file_of(a, image, NULL), error.message);
}

Image linux_image(Arena *a, const Site *site, const Spec *spec, const NodeSpec *node, const json_t *state)
{
    (void)node;
    const json_t *os = jget(spec->json, "os");
    const CloudImage *image = image_of(spec);
    if (jget(os, "template"))
        return (Image){.template = (int)jint(os, "template"), .linked = str_eq(jstr(os, "clone"), "linked")};
    const char *build = jstr(state, "image.build"),
               *url = image ? address_of(a, site, image, build, file_of(a, image, build))
                            : str_or(jstr(os, "imageUrl"), "unknown"),
               *sum =
                   str_lower(a, str_or(image ? jstr(state, "image.checksum") : jstr(os, "imageChecksum"), "unknown"));
    sum = strchr(sum, ':') ? strchr(sum, ':') + 1 : sum;
    return (Image){.file = str_format(a, "%s-%.16s.%s", image ? image->name : "image", sum,
                                      str_matches(url, "\\.raw$") ? "raw" : "qcow2"),
                   .url = url,
                   .checksum = sum};
}
