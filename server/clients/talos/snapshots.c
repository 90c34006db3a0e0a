/* The Talos API's two calls that carry an etcd snapshot. Both use `common.Data`, whose field 2 is the bytes. */
#include "grpc.h"

enum { BYTES_TAG = 2 << 3 | 2, MAX_MESSAGE = 16 * 1024 * 1024, UPLOAD_PIECE = 16000, UPLOAD_HEAD = PREFIX + 3 };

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
        Bytes piece = message_part((Bytes){pending->data + PREFIX, whole - PREFIX}, 2);
        if (piece.size && !download->sink.write(download->sink.context, piece.data, piece.size))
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
    return grpc_call(
        a, node, "EtcdSnapshot",
        (HttpRequest){
            .timeout = 2 * MINUTE, .body = {"\0\0\0\0\0", PREFIX}, .on_data = take_data, .context = &download},
        NULL, error);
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
    return grpc_call(a, node, "EtcdRecover",
                     (HttpRequest){.timeout = 2 * MINUTE, .upload = &(Source){give_data, upload, -1}}, NULL, error) &&
           grpc_call(a, node, "Bootstrap",
                     (HttpRequest){.timeout = 2 * MINUTE, .body = {recover_etcd, sizeof recover_etcd}}, NULL, error);
}
