#include "grpc.h"

#include <arpa/inet.h>

enum { GRPC_NOT_FOUND = 5, GRPC_ALREADY_EXISTS = 6, GRPC_FAILED_PRECONDITION = 9, GRPC_UNAVAILABLE = 14 };
enum { WIRE_NUMBER, WIRE_FIXED64, WIRE_BYTES, WIRE_FIXED32 = 5 };

static const char *header_of(const HttpResponse *response, const char *prefix)
{
    each(line, response->headers)
        if (str_starts(*line, prefix))
            return *line + strlen(prefix);
    return NULL;
}

bool grpc_call(Arena *a, const TalosNode *node, const char *method, HttpRequest request, Bytes *answers, Error *error)
{
    const json_t *file = yaml_load(a, secret_reveal(node->config), error);
    const json_t *context = json_object_get(jget(file, "contexts"), str_or(jstr(file, "context"), ""));
    request.method = "POST";
    request.url = str_format(a, "https://%s:%d/%s%s", node->address, TALOS_API_PORT,
                             strchr(method, '/') ? "" : "machine.MachineService/", method);
    request.http2 = true;
    request.authority = base64_decode(a, jstr(context, "ca"));
    request.client =
        (Identity){base64_decode(a, jstr(context, "crt")), secret_new(a, base64_decode(a, jstr(context, "key")))};
    push(a, request.headers, "Content-Type: application/grpc");
    push(a, request.headers, "TE: trailers");
    HttpResponse response;
    AUTO_ERROR failure = {0};
    bool answered = http_send(a, node->pool, &request, &response, &failure);
    int64_t status = GRPC_UNAVAILABLE;
    if (str_to_int(header_of(&response, "grpc-status: "), &status) && !status && answered) {
        if (answers)
            *answers = response.body;
        return true;
    }
    if (response.untrusted)
        return fail(error, ERROR_TRANSIENT,
                    "%s:%d answers, but not as a node of this cluster: it is in maintenance mode, or another machine "
                    "has the address",
                    node->address, TALOS_API_PORT);
    const char *message = str_replace(
        a, str_or(header_of(&response, "grpc-message: "), str_or(failure.message, "the answer broke off")), "%20", " ");
    bool passing =
        !status || status == GRPC_UNAVAILABLE || status == GRPC_FAILED_PRECONDITION || str_has(message, "etcdserver");
    /* The stream's own failure, such as a full disk, is the cause. */
    return error->kind ? false
                       : fail(error,
                              status == GRPC_ALREADY_EXISTS ? ERROR_CONFLICT
                              : status == GRPC_NOT_FOUND    ? ERROR_NOT_FOUND
                              : passing                     ? ERROR_TRANSIENT
                                                            : ERROR_FAILED,
                              "%s on %s: %.500s", method, node->address, message);
}

bool grpc_next(Bytes *answers, Bytes *message)
{
    uint32_t size;
    if (answers->size < PREFIX)
        return false;
    memcpy(&size, answers->data + 1, sizeof size);
    size = ntohl(size);
    if (size > answers->size - PREFIX)
        return false;
    *message = (Bytes){answers->data + PREFIX, size};
    *answers = (Bytes){message->data + size, answers->size - PREFIX - size};
    return true;
}

bool grpc_ask(Arena *a, const TalosNode *node, const char *method, const Buffer *question, Bytes *answers, Error *error)
{
    Buffer body = {.arena = a};
    uint32_t size = htonl(question ? (uint32_t)question->size : 0);
    buffer_add(&body, "", 1);
    buffer_add(&body, &size, sizeof size);
    if (question)
        buffer_add(&body, question->data, question->size);
    error_clear(error);
    return grpc_call(a, node, method, (HttpRequest){.body = {body.data, body.size}, .timeout = 10 * SECOND}, answers,
                     error);
}

static void add_varint(Buffer *message, uint64_t number)
{
    for (; number > 0x7F; number >>= 7)
        buffer_add(message, &(unsigned char){(number & 0x7F) | 0x80}, 1);
    buffer_add(message, &(unsigned char){(unsigned char)number}, 1);
}

void message_add_number(Buffer *message, unsigned field, uint64_t number)
{
    add_varint(message, field << 3 | WIRE_NUMBER);
    add_varint(message, number);
}

void message_add_text(Buffer *message, unsigned field, const char *text)
{
    add_varint(message, field << 3 | WIRE_BYTES);
    add_varint(message, strlen(text));
    buffer_add(message, text, strlen(text));
}

static bool read_varint(Bytes *rest, uint64_t *number)
{
    *number = 0;
    for (int shift = 0; rest->size && shift < 64; shift += 7) {
        unsigned char byte = (unsigned char)*rest->data;
        *rest = (Bytes){rest->data + 1, rest->size - 1};
        *number |= (uint64_t)(byte & 0x7F) << shift;
        if (!(byte & 0x80))
            return true;
    }
    return false;
}

bool message_next(Bytes *rest, unsigned field, Bytes *part, uint64_t *number)
{
    for (uint64_t tag, value = 0; read_varint(rest, &tag);) {
        unsigned wire = tag & 7;
        if ((wire == WIRE_NUMBER || wire == WIRE_BYTES) && !read_varint(rest, &value))
            return false;
        uint64_t size = wire == WIRE_BYTES ? value : wire == WIRE_FIXED64 ? 8 : wire == WIRE_FIXED32 ? 4 : 0;
        if (size > rest->size)
            return false;
        *part = (Bytes){rest->data, size};
        *rest = (Bytes){rest->data + size, rest->size - size};
        if (tag >> 3 == field) {
            *number = value;
            return true;
        }
    }
    return false;
}

Bytes message_part(Bytes message, unsigned field)
{
    Bytes part;
    return message_next(&message, field, &part, &(uint64_t){0}) ? part : (Bytes){"", 0};
}

uint64_t message_number(Bytes message, unsigned field)
{
    uint64_t number = 0;
    message_next(&message, field, &(Bytes){0}, &number);
    return number;
}

const char *message_text(Arena *a, Bytes message, unsigned field)
{
    Bytes part = message_part(message, field);
    return str_printable(a, str_slice(a, part.data, part.size));
}
