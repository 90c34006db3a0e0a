/* Fetches a chart from a Helm repository, or from an OCI registry without signing in. */
#include "charts.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_CHART = 16 * MIB, MAX_INDEX = 128 * MIB };

typedef struct {
    Arena *arena;
    HttpPool *pool;
    const HelmRelease *release;
    Error *error;
    const Secret *authorization; /* once the registry has asked for a token */
} Fetch;

static bool send_request(const Fetch *fetch, HttpRequest request, HttpResponse *response)
{
    request.follow_redirects = request.with_headers = true;
    request.timeout = 2 * MINUTE;
    request.max_size = MAX_CHART;
    request.defined_url = fetch->release->from_definition ? fetch->release->repository : NULL;
    return http_send(fetch->arena, fetch->pool, &request, response, fetch->error) ||
           fail(fetch->error, fetch->error->kind, "%s cannot be fetched: %s", request.url, fetch->error->message);
}

static bool is_success(const Fetch *fetch, const char *url, const HttpResponse *response)
{
    bool passing = response->status >= 500 || response->status == 429;
    return response->status == 200 ||
           fail(fetch->error, passing ? ERROR_TRANSIENT : ERROR_FAILED, "%s gave status %ld.", url, response->status);
}

/* ---- OCI ---- */

/* From `Bearer realm="…",service="…",scope="…"`. */
static const char *challenge_part(Arena *a, const char *challenge, const char *name)
{
    const char *start = strcasestr(challenge, str_format(a, "%s=", name));
    if (!start)
        return NULL;
    start += strlen(name) + 1;
    return *start == '"' ? str_slice(a, start + 1, strcspn(start + 1, "\""))
                         : str_slice(a, start, strcspn(start, ", "));
}

static bool ask_for_token(Fetch *fetch, const char *challenge, const char *repository)
{
    Arena *a = fetch->arena;
    const char *realm = challenge_part(a, challenge, "realm"), *service = challenge_part(a, challenge, "service");
    if (!realm || !str_starts(str_lower(a, challenge), "bearer "))
        return fail(fetch->error, ERROR_FAILED,
                    "The registry asks for a password, and Slipway pulls only public charts.");
    const char *url = str_format(a, "%s%sscope=%s%s%s", realm, strchr(realm, '?') ? "&" : "?",
                                 str_url_encode(a, str_format(a, "repository:%s:pull", repository)),
                                 service ? "&service=" : "", str_url_encode(a, str_or(service, "")));
    HttpResponse response;
    if (!send_request(fetch, (HttpRequest){.url = url}, &response) || !is_success(fetch, realm, &response))
        return false;
    const json_t *answer = response.body.size < MIB ? jparse(a, response.body.data) : NULL;
    const char *token = str_or(jstr(answer, "access_token"), jstr(answer, "token"));
    fetch->authorization = secret_new(a, str_format(a, "Bearer %s", str_or(token, "")));
    return str_matches(token, "^[[:graph:]]+$") || fail(fetch->error, ERROR_FAILED, "%s gave no token.", realm);
}

/* libcurl keeps the token from the other host that a blob's redirect names. */
static bool get_from_registry(Fetch *fetch, const char *repository, const char *url, HttpResponse *response)
{
    HttpRequest request = {.url = url, .authorization = fetch->authorization};
    push(fetch->arena, request.headers, "Accept: application/vnd.oci.image.manifest.v1+json, */*");
    if (!send_request(fetch, request, response))
        return false;
    const char *challenge = response_header(response, "WWW-Authenticate");
    if (response->status == 401 && challenge) {
        if (!ask_for_token(fetch, challenge, repository))
            return false;
        request.authorization = fetch->authorization;
        if (!send_request(fetch, request, response))
            return false;
    }
    return is_success(fetch, url, response);
}

/* `reference` is oci://HOST/REPOSITORY. An index may add :TAG or @DIGEST to it. */
static bool pull(Fetch *fetch, const char *reference, const char *version, Bytes *chart)
{
    Arena *a = fetch->arena;
    const char *place = reference + strlen("oci://"), *host = str_slice(a, place, strcspn(place, "/")),
               *path = place + strlen(host) + strspn(place + strlen(host), "/"),
               *repository = strings_join(a, str_split(a, str_slice(a, path, strcspn(path, ":@")), "/"), "/"),
               *given = strchr(path, '@') ? strchr(path, '@') : strchr(path, ':'),
               *base = str_format(a, "https://%s/v2/%s", str_eq(host, "docker.io") ? "registry-1.docker.io" : host,
                                  repository);
    /* A tag cannot hold a plus, so helm writes an underscore. */
    const char *tag = str_replace(a, given ? given + 1 : version, "+", "_");
    HttpResponse response;
    if (!get_from_registry(fetch, repository, str_format(a, "%s/manifests/%s", base, tag), &response))
        return false;
    const char *digest = NULL;
    each_json(layer, response.body.size < MIB ? jget(jparse(a, response.body.data), "layers") : NULL)
        if (str_matches(jstr(layer, "mediaType"),
                        "^application/(vnd\\.cncf\\.helm\\.chart\\.content\\.v1\\.)?tar\\+gzip$"))
            digest = jstr(layer, "digest");
    if (!str_matches(digest, "^sha256:[0-9a-f]{64}$"))
        return fail(fetch->error, ERROR_FAILED, "%s is no Helm chart.", reference);
    if (!get_from_registry(fetch, repository, str_format(a, "%s/blobs/%s", base, digest), &response))
        return false;
    *chart = response.body;
    return str_eq(digest + strlen("sha256:"), sha256_hex(a, chart->data, chart->size)) ||
           fail(fetch->error, ERROR_FAILED, "The chart from %s does not have the checksum that the registry lists.",
                reference);
}

/* ---- A repository with an index ---- */

static bool write_to_file(void *file, const char *data, size_t size)
{
    return ftell(file) < MAX_INDEX && fwrite(data, 1, size, file) == size;
}

static int64_t read_from_file(void *file, char *into, size_t room)
{
    size_t size = fread(into, 1, room, file);
    return ferror(file) ? -1 : (int64_t)size;
}

/* The index goes through a file without a name, since it may have tens of megabytes. */
static const char *look_up(const Fetch *fetch, const Tools *tools, const char *url)
{
    Arena *a = fetch->arena;
    char *path = str_format(a, "%s/index-XXXXXX", tools->home);
    int descriptor = mkostemp(path, O_CLOEXEC);
    FILE *file = descriptor >= 0 && unlink(path) == 0 ? fdopen(descriptor, "w+") : NULL;
    if (!file) {
        error_set(fetch->error, ERROR_INTERNAL, "Cannot write to %s: %m.", tools->home);
        return NULL;
    }
    HttpResponse response;
    const char *reference = NULL;
    if (send_request(fetch, (HttpRequest){.url = url, .on_data = write_to_file, .context = file}, &response) &&
        is_success(fetch, url, &response)) {
        rewind(file);
        reference = helm_index_find(a, (Source){read_from_file, file, -1}, fetch->release->chart,
                                    fetch->release->version, fetch->error);
        if (!reference)
            error_set(fetch->error, ERROR_FAILED, "%s %s", url, fetch->error->message);
    } else if (ftell(file) >= MAX_INDEX) {
        error_set(fetch->error, ERROR_FAILED, "%s is larger than %s.", url, size_format(a, MAX_INDEX));
    }
    fclose(file);
    return reference;
}

bool chart_fetch(Arena *a, const Tools *tools, const HelmRelease *release, Bytes *chart, Error *error)
{
    Fetch fetch = {a, http_pool_new(a, 1, &tools->stop), release, error, NULL};
    const char *folder = str_format(a, "%s%s", release->repository, str_matches(release->repository, "/$") ? "" : "/");
    if (str_starts(folder, "oci://"))
        return pull(&fetch, str_format(a, "%s%s", folder, release->chart), release->version, chart);
    const char *reference = look_up(&fetch, tools, str_format(a, "%sindex.yaml", folder));
    if (!reference)
        return false;
    if (str_starts(reference, "oci://"))
        return pull(&fetch, reference, release->version, chart);
    const char *url = url_resolve(a, folder, reference);
    HttpResponse response;
    if (!url)
        return fail(error, ERROR_FAILED, "The index of %s has no valid address for %s.", folder, release->chart);
    if (!send_request(&fetch, (HttpRequest){.url = url}, &response) || !is_success(&fetch, url, &response))
        return false;
    *chart = response.body;
    return true;
}
