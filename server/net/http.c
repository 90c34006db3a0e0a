#include "../crypto/pki.h"
#include "slipway/net.h"

#include <curl/curl.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <sys/socket.h>

enum { MAX_BODY = 64 * 1024 * 1024, CONNECT_TIMEOUT = 5000 };

/* libcurl keeps a connection with the handle that made it. */
typedef struct {
    CURL *curl;
    char origin[80];
} Handle;

struct HttpPool {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    Handle *idle; /* the one that was used last is last */
    int idle_count, busy_count, limit;
    const atomic_bool *stop;
};

typedef struct {
    Arena *arena;
    CURL *curl;
    const HttpRequest *request;
    HttpResponse *response;
    const atomic_bool *stop;
    Buffer body;
    const char *other_fingerprint, *refused_address;
    bool connecting, crowded_out, too_large;
} Transfer;

static void close_pool(void *object)
{
    HttpPool *pool = object;
    for (int i = 0; i < pool->idle_count; i++)
        curl_easy_cleanup(pool->idle[i].curl);
}

HttpPool *http_pool_new(Arena *a, int limit, const atomic_bool *stop)
{
    HttpPool *pool = NEW(a, HttpPool);
    *pool = (HttpPool){.lock = PTHREAD_MUTEX_INITIALIZER,
                       .returned = PTHREAD_COND_INITIALIZER,
                       .idle = arena_alloc(a, (size_t)limit * sizeof(Handle)),
                       .limit = limit,
                       .stop = stop};
    arena_defer(a, close_pool, pool);
    return pool;
}

/* The handle that was last at that origin, which spares a handshake. Else a new one, or the longest idle. */
static CURL *choose(HttpPool *pool, const char *origin)
{
    int chosen = pool->idle_count - 1;
    while (chosen >= 0 && !str_eq(pool->idle[chosen].origin, origin))
        chosen--;
    if (chosen < 0 && pool->idle_count + pool->busy_count < pool->limit)
        return curl_easy_init();
    Handle *handle = &pool->idle[chosen < 0 ? 0 : chosen];
    CURL *curl = handle->curl;
    memmove(handle, handle + 1, (size_t)(&pool->idle[--pool->idle_count] - handle) * sizeof *handle);
    return curl;
}

/* Its `curl` is NULL when none came free in time. */
static Handle borrow(HttpPool *pool, const char *url, int64_t end)
{
    Handle handle = {0};
    const char *host = str_has(url, "//") ? strstr(url, "//") + strlen("//") : url;
    snprintf(handle.origin, sizeof handle.origin, "%.*s", (int)strcspn(host, "/?"), host);
    pthread_mutex_lock(&pool->lock);
    while (pool->busy_count == pool->limit && time_steady() < end)
        wait_until(&pool->returned, &pool->lock, end);
    if (pool->busy_count < pool->limit) {
        if (!(handle.curl = choose(pool, handle.origin)))
            abort();
        pool->busy_count++;
    }
    pthread_mutex_unlock(&pool->lock);
    return handle;
}

static int64_t timeout_of(const HttpRequest *request)
{
    return request->timeout ? request->timeout : 30 * SECOND;
}

static size_t max_size_of(const HttpRequest *request)
{
    return request->max_size ? request->max_size : MAX_BODY;
}

static void give_back(HttpPool *pool, Handle handle)
{
    curl_easy_reset(handle.curl);
    pthread_mutex_lock(&pool->lock);
    pool->busy_count--;
    pool->idle[pool->idle_count++] = handle;
    pthread_cond_signal(&pool->returned);
    pthread_mutex_unlock(&pool->lock);
}

static bool has_room(Transfer *transfer, size_t more)
{
    static Budget large_answers = BUDGET_OF(2);
    return !transfer->request->defined_url || transfer->body.size > MIB || transfer->body.size + more <= MIB ||
           budget_take(transfer->arena, &large_answers, 1, timeout_of(transfer->request), transfer->stop);
}

static size_t on_body(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    Transfer *transfer = context;
    const HttpRequest *request = transfer->request;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &transfer->response->status);
    if (request->on_data && transfer->response->status == 200)
        return request->on_data(request->context, data, size) ? size : 0;
    transfer->too_large = transfer->body.size + size > max_size_of(request);
    transfer->crowded_out = !transfer->too_large && !has_room(transfer, size);
    if (transfer->too_large || transfer->crowded_out)
        return 0;
    buffer_add(&transfer->body, data, size);
    return size;
}

static size_t on_header(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    Transfer *transfer = context;
    const size_t reason_at = strlen("HTTP/1.1 200");
    Arena *a = transfer->arena;
    if (size > reason_at && memcmp(data, "HTTP/", 5) == 0)
        transfer->response->reason = str_trim(a, str_printable(a, str_slice(a, data + reason_at, size - reason_at)));
    else if (transfer->request->http2 || transfer->request->with_headers)
        push(a, transfer->response->headers, str_trim(a, str_printable(a, str_slice(a, data, size))));
    return size;
}

static size_t on_upload(char *into, size_t one, size_t room, void *context)
{
    (void)one;
    const Source *source = context;
    int64_t size = source->read(source->context, into, room);
    return size < 0 ? CURL_READFUNC_ABORT : (size_t)size;
}

static int on_progress(void *context, curl_off_t down_total, curl_off_t down, curl_off_t up_total, curl_off_t up)
{
    (void)down_total, (void)down, (void)up_total, (void)up;
    const Transfer *transfer = context;
    return (transfer->stop && *transfer->stop) || (transfer->request->cancellable && party_is_cancelled());
}

/* After the name was looked up, and for each redirect. */
static curl_socket_t open_if_allowed(void *context, curlsocktype purpose, struct curl_sockaddr *peer)
{
    (void)purpose;
    Transfer *transfer = context;
    const struct sockaddr_in *ipv4 = (const void *)&peer->addr;
    const struct sockaddr_in6 *ipv6 = (const void *)&peer->addr;
    Address address =
        peer->family == AF_INET ? ipv4_address(ntohl(ipv4->sin_addr.s_addr)) : address_from_bytes(&ipv6->sin6_addr);
    bool allowed = url_may_lead_to(transfer->request->defined_url, address,
                                   ntohs(peer->family == AF_INET ? ipv4->sin_port : ipv6->sin6_port));
    transfer->refused_address = allowed ? NULL : address_format(transfer->arena, address);
    return allowed ? socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol) : CURL_SOCKET_BAD;
}

/* Also when libcurl gives up a kept connection in the middle of a request, and tries a new one. */
static int on_socket(void *context, curl_socket_t socket, curlsocktype purpose)
{
    (void)purpose;
    Transfer *transfer = context;
    transfer->connecting = true;
    if (transfer->request->notices_dead_host)
        setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){CONNECT_TIMEOUT}, sizeof(int));
    return CURL_SOCKOPT_OK;
}

static int on_connected(void *context, char *peer, char *own, int peer_port, int own_port)
{
    (void)peer, (void)own, (void)peer_port, (void)own_port;
    ((Transfer *)context)->connecting = false;
    return CURL_PREREQFUNC_OK;
}

/* Runs during the handshake, so nothing is sent to a server with another certificate. */
static int check_certificate(X509_STORE_CTX *chain, void *context)
{
    Transfer *transfer = context;
    X509 *certificate = X509_STORE_CTX_get0_cert(chain);
    if (transfer->request->handshake_only) {
        transfer->response->certificate = certificate_pem(transfer->arena, certificate);
        return 1;
    }
    const char *fingerprint = certificate_fingerprint(transfer->arena, certificate);
    if (strcasecmp(fingerprint, transfer->request->fingerprint) == 0)
        return 1;
    transfer->other_fingerprint = fingerprint;
    X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
    return 0;
}

static CURLcode on_tls_context(CURL *curl, void *tls, void *transfer)
{
    (void)curl;
    /* A later renegotiation would call back into a transfer that has ended. */
    SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_cert_verify_callback(tls, check_certificate, transfer);
    return CURLE_OK;
}

static void set_blob(CURL *curl, CURLoption option, const char *text)
{
    struct curl_blob blob = {(void *)text, bytes_of(text).size, CURL_BLOB_COPY};
    if (text)
        curl_easy_setopt(curl, option, &blob);
}

static void set_trust(CURL *curl, Transfer *transfer)
{
    const HttpRequest *request = transfer->request;
    bool own_check = request->fingerprint || request->handshake_only;
    /* As OpenSSL's own programs and Go's do. */
    if (getenv("SSL_CERT_FILE"))
        curl_easy_setopt(curl, CURLOPT_CAINFO, getenv("SSL_CERT_FILE"));
    if (getenv("SSL_CERT_DIR"))
        curl_easy_setopt(curl, CURLOPT_CAPATH, getenv("SSL_CERT_DIR"));
    if (own_check || request->authority) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    if (own_check) {
        curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, 0L);
        curl_easy_setopt(curl, CURLOPT_SSL_SESSIONID_CACHE, 0L);
        curl_easy_setopt(curl, CURLOPT_SSL_CTX_FUNCTION, on_tls_context);
        curl_easy_setopt(curl, CURLOPT_SSL_CTX_DATA, transfer);
    }
    set_blob(curl, CURLOPT_CAINFO_BLOB, request->authority);
    set_blob(curl, CURLOPT_SSLCERT_BLOB, request->client.certificate);
    set_blob(curl, CURLOPT_SSLKEY_BLOB, secret_reveal(request->client.key));
}

static void set_request(CURL *curl, Transfer *transfer)
{
    const HttpRequest *request = transfer->request;
    long timeout = timeout_of(request);
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION,
                     (long)(request->http2 ? CURL_HTTP_VERSION_2TLS : CURL_HTTP_VERSION_1_1));
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "slipway/" SLIPWAY_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* So that a pool's limit is one on its connections too. */
    curl_easy_setopt(curl, CURLOPT_MAXCONNECTS, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, (long)request->follow_redirects);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 5L);
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, (long)request->handshake_only);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, on_socket);
    curl_easy_setopt(curl, CURLOPT_SOCKOPTDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, on_connected);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, transfer);
    if (request->defined_url) {
        curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_if_allowed);
        curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, transfer);
    }
    if (request->upload) {
        curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->upload->size);
        curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_upload);
        curl_easy_setopt(curl, CURLOPT_READDATA, request->upload);
    }
    if (request->s3_region) {
        curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, str_format(transfer->arena, "aws:amz:%s:s3", request->s3_region));
        curl_easy_setopt(curl, CURLOPT_USERPWD, secret_reveal(request->s3_login));
    }
    if (request->on_data || request->upload) {
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)(timeout / SECOND));
    } else {
        curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, timeout);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    if (request->body.data) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body.data);
    }
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

/* In the arena rather than from curl_slist_append, so that the credential is wiped. */
static struct curl_slist *prepend(Arena *a, struct curl_slist *headers, const char *line)
{
    struct curl_slist *header = NEW(a, struct curl_slist);
    *header = (struct curl_slist){str_copy(a, line), headers};
    return header;
}

bool http_send(Arena *a, HttpPool *pool, const HttpRequest *request, HttpResponse *response, Error *error)
{
    *response = (HttpResponse){.reason = ""};
    /* Proxmox never answers `Expect: 100-continue`. S3 does, and libcurl would sign the header that drops it. */
    struct curl_slist *headers = request->s3_region ? NULL : prepend(a, NULL, "Expect:");
    each(header, request->headers)
        headers = prepend(a, headers, *header);
    if (request->authorization)
        headers = prepend(a, headers, str_format(a, "Authorization: %s", secret_reveal(request->authorization)));

    char detail[CURL_ERROR_SIZE] = "";
    Handle handle = borrow(pool, request->url, time_steady() + timeout_of(request));
    CURL *curl = handle.curl;
    if (!curl) {
        response->unanswered = true;
        return fail(error, ERROR_TRANSIENT, "earlier requests are still waiting for their answers");
    }
    Transfer transfer = {a, curl, request, response, pool->stop, .body = {.arena = a}};
    set_request(curl, &transfer);
    set_trust(curl, &transfer);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    CURLcode outcome = curl_easy_perform(curl);
    long request_size = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response->status);
    curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &request_size);
    give_back(pool, handle);

    response->body = (Bytes){buffer_text(&transfer.body), transfer.body.size};
    response->sent = request_size > 0;
    response->unanswered = response->sent && outcome == CURLE_OPERATION_TIMEDOUT;
    response->unreachable =
        outcome == CURLE_COULDNT_CONNECT || (transfer.connecting && outcome == CURLE_OPERATION_TIMEDOUT);
    response->untrusted = transfer.other_fingerprint || outcome == CURLE_PEER_FAILED_VERIFICATION;
    if (transfer.other_fingerprint)
        return fail(error, ERROR_FAILED, "its certificate has the fingerprint %s, not the confirmed %s",
                    transfer.other_fingerprint, request->fingerprint);
    if (outcome == CURLE_OK)
        return true;
    if (transfer.too_large)
        return fail(error, ERROR_FAILED, "its answer is larger than %s", size_format(a, (int64_t)max_size_of(request)));
    if (transfer.crowded_out)
        return fail(error, ERROR_TRANSIENT, "other large downloads are under way");
    if (transfer.refused_address) {
        error_set(error, ERROR_FAILED, "it leads to %s, which is a loopback or link-local address",
                  transfer.refused_address);
        return fail_hint(
            error,
            "If that is meant, write the address and its port into the definition, and have an admin approve it.");
    }
    bool lasting = response->untrusted || outcome == CURLE_URL_MALFORMAT || outcome == CURLE_UNSUPPORTED_PROTOCOL;
    return fail(error, lasting ? ERROR_FAILED : ERROR_TRANSIENT, "%s", str_or(detail, curl_easy_strerror(outcome)));
}

const char *response_header(const HttpResponse *response, const char *name)
{
    const char *value = NULL;
    each(line, response->headers)
        if (strncasecmp(*line, name, strlen(name)) == 0 && (*line)[strlen(name)] == ':')
            value = *line + strlen(name) + 1;
    return value ? value + strspn(value, " ") : NULL;
}

const char *url_resolve(Arena *a, const char *base, const char *reference)
{
    CURLU *url = curl_url();
    char *text = NULL;
    if (url && !curl_url_set(url, CURLUPART_URL, base, 0) &&
        !curl_url_set(url, CURLUPART_URL, reference, CURLU_NON_SUPPORT_SCHEME))
        curl_url_get(url, CURLUPART_URL, &text, 0);
    const char *resolved = str_copy(a, text);
    curl_free(text);
    curl_url_cleanup(url);
    return resolved;
}
