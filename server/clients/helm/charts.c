/* Fetches a chart from a Helm repository, or from an OCI registry without signing in. */
#include "charts.h"

#include <sys/socket.h>
#include <unistd.h>

enum { MAX_CHART = 16 * MIB, MAX_INDEX = 128 * MIB, INDEX_TIME = 5 * MINUTE };
/* So that asking another host for a token or a file keeps the registry's connection. A redirect does not keep it. */
enum { HOSTS_OF_A_REGISTRY = 3 };

typedef struct {
    Arena *arena;
    HttpPool *pool;
    const HelmRelease *release;
    Error *error;
    const Secret *authorization; /* once the registry has asked for a token */
} Fetch;

static bool send_request(const Fetch *fetch, HttpRequest request, HttpResponse *response)
{
    request.follow_redirects = request.with_headers = request.cancellable = true;
    request.timeout = 2 * MINUTE;
    request.max_size = request.max_size ? request.max_size : MIB;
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
    const json_t *answer = jparse(a, response.body.data);
    const char *token = str_or(jstr(answer, "access_token"), jstr(answer, "token"));
    fetch->authorization = secret_new(a, str_format(a, "Bearer %s", str_or(token, "")));
    return str_matches(token, "^[[:graph:]]+$") || fail(fetch->error, ERROR_FAILED, "%s gave no token.", realm);
}

/* libcurl keeps the token from the other host that a blob's redirect names. */
static bool get_from_registry(Fetch *fetch, const char *repository, const char *url, size_t max_size,
                              HttpResponse *response)
{
    HttpRequest request = {.url = url, .authorization = fetch->authorization, .max_size = max_size};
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
    if (!get_from_registry(fetch, repository, str_format(a, "%s/manifests/%s", base, tag), MIB, &response))
        return false;
    const char *digest = NULL;
    each_json(layer, jget(jparse(a, response.body.data), "layers"))
        if (str_matches(jstr(layer, "mediaType"),
                        "^application/(vnd\\.cncf\\.helm\\.chart\\.content\\.v1\\.)?tar\\+gzip$"))
            digest = jstr(layer, "digest");
    if (!str_matches(digest, "^sha256:[0-9a-f]{64}$"))
        return fail(fetch->error, ERROR_FAILED, "%s is no Helm chart.", reference);
    if (!get_from_registry(fetch, repository, str_format(a, "%s/blobs/%s", base, digest), MAX_CHART, &response))
        return false;
    *chart = response.body;
    return str_eq(digest + strlen("sha256:"), sha256_hex(a, chart->data, chart->size)) ||
           fail(fetch->error, ERROR_FAILED, "The chart from %s does not have the checksum that the registry lists.",
                reference);
}

/* ---- A repository with an index ---- */

/* An index may have tens of megabytes, so it is never kept: one thread receives it, and another searches it meanwhile.
 */
typedef struct {
    const Fetch *fetch;
    int ends[2]; /* the receiver's and the searcher's */
    int64_t size, deadline;
    atomic_bool searched;
    const char *reference;
    Error verdict;
} Lookup;

static bool pass_on(void *context, const char *data, size_t size)
{
    Lookup *lookup = context;
    lookup->size += (int64_t)size;
    return lookup->size <= MAX_INDEX && time_steady() < lookup->deadline &&
           send(lookup->ends[0], data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static int64_t take_over(void *lookup, char *into, size_t room)
{
    return read(((Lookup *)lookup)->ends[1], into, room);
}

static void search(void *context)
{
    Lookup *lookup = context;
    const Fetch *fetch = lookup->fetch;
    lookup->reference = helm_index_find(fetch->arena, (Source){take_over, lookup, -1}, fetch->release->chart,
                                        fetch->release->version, &lookup->verdict);
    lookup->searched = true;
    close(lookup->ends[1]);
}

/* True when the search got all that it needed. */
static bool receive(Lookup *lookup, const char *url)
{
    const Fetch *fetch = lookup->fetch;
    HttpResponse response;
    if (send_request(fetch, (HttpRequest){.url = url, .on_data = pass_on, .context = lookup}, &response))
        return is_success(fetch, url, &response);
    if (lookup->size > MAX_INDEX || time_steady() >= lookup->deadline)
        return fail(fetch->error, ERROR_FAILED, "%s is larger than %s, or took longer than %s.", url,
                    size_format(fetch->arena, MAX_INDEX), duration_format(fetch->arena, INDEX_TIME));
    if (lookup->searched)
        error_clear(fetch->error);
    return lookup->searched;
}

static const char *look_up(const Fetch *fetch, const char *url)
{
    Lookup lookup = {fetch, {-1, -1}, .deadline = time_steady() + INDEX_TIME};
    bool received = false;
    {
        AUTO_ARENA searching = arena_new();
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lookup.ends) == 0 &&
            threads_start(threads_new(searching), search, &lookup)) {
            received = receive(&lookup, url);
        } else {
            error_set(fetch->error, ERROR_TRANSIENT, "%s cannot be fetched now: %m.", url);
            close(lookup.ends[1]);
        }
        close(lookup.ends[0]);
    }
    if (received && !lookup.reference)
        error_set(fetch->error, ERROR_FAILED, "%s %s", url, lookup.verdict.message);
    error_clear(&lookup.verdict);
    return received ? lookup.reference : NULL;
}

bool chart_fetch(Arena *a, const Tools *tools, const HelmRelease *release, Bytes *chart, Error *error)
{
    Fetch fetch = {a, http_pool_new(a, HOSTS_OF_A_REGISTRY, &tools->stop), release, error, NULL};
    const char *folder = str_format(a, "%s%s", release->repository, str_matches(release->repository, "/$") ? "" : "/");
    if (str_starts(folder, "oci://"))
        return pull(&fetch, str_format(a, "%s%s", folder, release->chart), release->version, chart);
    const char *reference = look_up(&fetch, str_format(a, "%sindex.yaml", folder));
    if (!reference)
        return false;
    if (str_starts(reference, "oci://"))
        return pull(&fetch, reference, release->version, chart);
    const char *url = url_resolve(a, folder, str_replace(a, reference, " ", "%20"));
    HttpResponse response;
    if (!url)
        return fail(error, ERROR_FAILED, "The index of %s has no valid address for %s.", folder, release->chart);
    if (!send_request(&fetch, (HttpRequest){.url = url, .max_size = MAX_CHART}, &response) ||
        !is_success(&fetch, url, &response))
        return false;
    *chart = response.body;
    return true;
}
