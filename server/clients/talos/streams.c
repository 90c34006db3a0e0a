/* The Talos API's two calls that carry an etcd snapshot. gRPC is HTTP/2 with a five-byte prefix on each message, and
   both carry `common.Data`, whose field 2 is the bytes. */
#include "slipway/clients.h"

enum {
    PREFIX = 5,
    BYTES_TAG = 2 << 3 | 2,
    MAX_MESSAGE = 16 * 1024 * 1024,
    UPLOAD_PIECE = 16000,
    UPLOAD_HEAD = PREFIX + 3
};
enum { GRPC_ALREADY_EXISTS = 6, GRPC_FAILED_PRECONDITION = 9, GRPC_UNAVAILABLE = 14 };

static const char *header_of(const HttpResponse *response, const char *prefix)
{
    each(line, response->headers)
        if (str_starts(*line, prefix))
            return *line + strlen(prefix);
    return NULL;
}

static bool call(Arena *a, const TalosNode *node, const char *method, HttpRequest request, Error *error)
{
    const json_t *file = yaml_load(a, secret_reveal(node->config), error);
    const json_t *context = json_object_get(jget(file, "contexts"), str_or(jstr(file, "context"), ""));
    request.method = "POST";
    request.url = str_format(a, "https://%s:%d/machine.MachineService/%s", node->address, TALOS_API_PORT, method);
    request.http2 = true;
    request.timeout = 2 * MINUTE;
    request.authority = base64_decode(a, jstr(context, "ca"));
    request.client =
        (Identity){base64_decode(a, jstr(context, "crt")), secret_new(a, base64_decode(a, jstr(context, "key")))};
    push(a, request.headers, "Content-Type: application/grpc");
    push(a, request.headers, "TE: trailers");
    HttpResponse response;
    AUTO_ERROR failure = {0};
    bool answered = http_send(a, http_pool_new(a, 1, &node->tools->stop), &request, &response, &failure);
    int64_t status = GRPC_UNAVAILABLE;
    if (str_to_int(header_of(&response, "grpc-status: "), &status) && !status && answered)
        return true;
    const char *message = str_replace(
        a, str_or(header_of(&response, "grpc-message: "), str_or(failure.message, "the answer broke off")), "%20", " ");
    bool passing =
        !status || status == GRPC_UNAVAILABLE || status == GRPC_FAILED_PRECONDITION || str_has(message, "etcdserver");
    /* The stream's own failure, such as a full disk, is the cause. */
    return error->kind ? false
                       : fail(error,
                              status == GRPC_ALREADY_EXISTS ? ERROR_CONFLICT
                              : passing                     ? ERROR_TRANSIENT
                                                            : ERROR_FAILED,
                              "%s on %s: %.500s", method, node->address, message);
}

static bool read_varint(const unsigned char **at, const unsigned char *end, size_t *number)
{
    *number = 0;
    for (int shift = 0; *at < end && shift < 35; shift += 7) {
        *number |= (size_t)(**at & 0x7F) << shift;
        if (!(*(*at)++ & 0x80))
            return true;
    }
    return false;
}

/* Both of Data's fields have a length. */
static bool pass_on_message(Sink sink, const unsigned char *at, const unsigned char *end)
{
    for (size_t tag, size; at < end; at += size)
        if (!read_varint(&at, end, &tag) || (tag & 7) != 2 || !read_varint(&at, end, &size) ||
            size > (size_t)(end - at) || (tag == BYTES_TAG && !sink.write(sink.context, (const char *)at, size)))
            return false;
    return true;
}

typedef struct {
    Sink sink;
    Buffer pending;
} Download;

static bool take_data(void *context, const char *data, size_t size)
{
    Download *download = context;
    Buffer *pending = &download->pending;
    buffer_add(pending, data, size);
    while (pending->size >= PREFIX) {
        const unsigned char *head = (const unsigned char *)pending->data;
        size_t whole = PREFIX + ((size_t)head[1] << 24 | (size_t)head[2] << 16 | (size_t)head[3] << 8 | head[4]);
        if (head[0] || whole > MAX_MESSAGE)
            return false;
        if (pending->size < whole)
            break;
        if (!pass_on_message(download->sink, head + PREFIX, head + whole))
            return false;
        pending->size -= whole;
        memmove(pending->data, pending->data + whole, pending->size);
    }
    return true;
}

bool talos_etcd_snapshot(Arena *a, const TalosNode *node, Sink sink, Error *error)
{
    Download download = {sink, {.arena = a}};
    error_clear(error);
    return call(a, node, "EtcdSnapshot",
                (HttpRequest){.body = {"\0\0\0\0\0", PREFIX}, .on_data = take_data, .context = &download}, error);
}

typedef struct {
    Source snapshot;
    size_t used, filled;
    char message[UPLOAD_HEAD + UPLOAD_PIECE];
} Upload;

static int64_t give_data(void *context, char *into, size_t room)
{
    Upload *upload = context;
    if (upload->used == upload->filled) {
        int64_t size = upload->snapshot.read(upload->snapshot.context, upload->message + UPLOAD_HEAD, UPLOAD_PIECE);
        if (size <= 0)
            return size;
        /* The length always takes two bytes, which protobuf allows for small numbers too. */
        const unsigned char head[] = {
            0, 0, 0, (size + 3) >> 8, (size + 3) & 0xFF, BYTES_TAG, (size & 0x7F) | 0x80, size >> 7};
        memcpy(upload->message, head, UPLOAD_HEAD);
        upload->used = 0;
        upload->filled = UPLOAD_HEAD + (size_t)size;
    }
    size_t size = room < upload->filled - upload->used ? room : upload->filled - upload->used;
    memcpy(into, upload->message + upload->used, size);
    upload->used += size;
    return (int64_t)size;
}

bool talos_etcd_recover(Arena *a, const TalosNode *node, Source snapshot, Error *error)
{
    Upload *upload = NEW(a, Upload);
    upload->snapshot = snapshot;
    static const char recover_etcd[] = {0, 0, 0, 0, 2, 1 << 3, 1};
    error_clear(error);
    return call(a, node, "EtcdRecover", (HttpRequest){.upload = &(Source){give_data, upload, -1}}, error) &&
           call(a, node, "Bootstrap", (HttpRequest){.body = {recover_etcd, sizeof recover_etcd}}, error);
}
