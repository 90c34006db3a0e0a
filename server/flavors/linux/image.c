/* Where new nodes' disks come from. */
#include "linux.h"

typedef struct {
    const char *name, *folder, *file, *sums;
} CloudImage;

/* Debian's `genericcloud` kernel cannot read the seed's drive. */
static const CloudImage images[] = {
    {"ubuntu-24.04", "https://cloud-images.ubuntu.com/releases/noble/release", "ubuntu-24.04-server-cloudimg-amd64.img",
     "SHA256SUMS"},
    {"debian-12", "https://cloud.debian.org/images/cloud/bookworm/latest", "debian-12-generic-amd64.qcow2",
     "SHA512SUMS"},
    {"debian-13", "https://cloud.debian.org/images/cloud/trixie/latest", "debian-13-generic-amd64.qcow2", "SHA512SUMS"},
};

static const CloudImage *image_of(const Spec *spec)
{
    for (size_t i = 0; i < COUNT(images); i++)
        if (str_eq(images[i].name, jstr(spec->json, "os.image")))
            return &images[i];
    return NULL;
}

static const char *address_of(Arena *a, const Site *site, const CloudImage *image, const char *file)
{
    const char *mirror = jstr(site->mirrors, "cloudImages");
    return mirror ? str_format(a, "%s/%s/%s", mirror, image->name, file) : str_format(a, "%s/%s", image->folder, file);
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

/* What these addresses serve changes, so each plan that makes nodes records today's sum. */
void linux_prepare(Arena *a, const Work *work, json_t *state, Problems *problems)
{
    const CloudImage *image = image_of(work->spec);
    if (!image)
        return;
    AUTO_ERROR error = {0};
    HttpResponse response;
    HttpRequest request = {
        .url = address_of(a, work->site, image, image->sums), .follow_redirects = true, .timeout = 15 * SECOND};
    bool answered = http_send(a, http_pool_new(a, 1, &work->tools->stop), &request, &response, &error);
    const char *sum = answered && response.status == 200 ? sum_in(a, response.body.data, image->file) : NULL;
    if (sum)
        jset(state, "image", jpack(a, "{ss ss}", "name", image->name, "checksum", sum));
    /* The last one will do, so scaling works while the mirror is away. */
    else if (!str_eq(jstr(state, "image.name"), image->name))
        problem_error(problems, "os.image", "Check that Slipway reaches it, or set the site's cloudImages mirror.",
                      "%s gave no checksum for %s: %s", request.url, image->file,
                      answered ? str_format(a, "status %ld.", response.status) : error.message);
}

Image linux_image(Arena *a, const Site *site, const Spec *spec, const json_t *state)
{
    const json_t *os = jget(spec->json, "os");
    const CloudImage *image = image_of(spec);
    if (jget(os, "template"))
        return (Image){.template = (int)jint(os, "template"), .linked = str_eq(jstr(os, "clone"), "linked")};
    const char *url = image ? address_of(a, site, image, image->file) : str_or(jstr(os, "imageUrl"), "unknown"),
               *sum =
                   str_lower(a, str_or(image ? jstr(state, "image.checksum") : jstr(os, "imageChecksum"), "unknown"));
    sum = strchr(sum, ':') ? strchr(sum, ':') + 1 : sum;
    return (Image){.file = str_format(a, "%s-%.16s.%s", image ? image->name : "image", sum,
                                      str_matches(url, "\\.raw$") ? "raw" : "qcow2"),
                   .url = url,
                   .checksum = sum};
}
