#include "internal.h"

#include <inttypes.h>

/* No Strict-Transport-Security: with a self-signed certificate it would take away the browser's way in. */
static const char security_headers[] = "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src "
                                       "'self'; img-src 'self' data:; connect-src 'self'; "
                                       "base-uri 'none'; form-action 'self'; frame-ancestors 'none'\r\n"
                                       "X-Content-Type-Options: nosniff\r\n"
                                       "X-Frame-Options: DENY\r\n"
                                       "Referrer-Policy: same-origin\r\n"
                                       "Cross-Origin-Opener-Policy: same-origin\r\n"
                                       "Cross-Origin-Resource-Policy: same-origin\r\n";

static Buffer head_of(Arena *a, Connection *connection, int status, const char *type, int64_t length,
                      const char *headers)
{
    Buffer head = {.arena = a};
    buffer_printf(&head, "HTTP/1.1 %d %s\r\n%s%s", status, mg_get_response_code_text(connection, status),
                  security_headers, str_or(headers, ""));
    if (!str_has(headers, "Cache-Control:"))
        buffer_printf(&head, "Cache-Control: no-store\r\n");
    if (type)
        buffer_printf(&head, "Content-Type: %s\r\n", type);
    if (length >= 0 && status != 204)
        buffer_printf(&head, "Content-Length: %" PRId64 "\r\n", length);
    /* After a refusal the request's body may be unread, and must not be taken for the next request. */
    if (length < 0 || status >= 400) {
        mg_disable_connection_keep_alive(connection);
        buffer_printf(&head, "Connection: close\r\n");
    }
    buffer_printf(&head, "\r\n");
    return head;
}

/* After half an answer, the next one on that connection would make no sense. */
static void send_whole(Connection *connection, const Buffer *text)
{
    if (mg_write(connection, text->data, text->size) != (int)text->size)
        mg_disable_connection_keep_alive(connection);
}

void send_head(Connection *connection, int status, const char *type, int64_t length, const char *headers)
{
    AUTO_ARENA a = arena_new();
    Buffer head = head_of(a, connection, status, type, length, headers);
    send_whole(connection, &head);
}

void send_body(Connection *connection, int status, const char *type, Bytes body, const char *headers)
{
    AUTO_ARENA a = arena_new();
    Buffer answer = head_of(a, connection, status, type, (int64_t)body.size, headers);
    if (!str_eq(mg_get_request_info(connection)->request_method, "HEAD"))
        buffer_add(&answer, body.data, body.size);
    send_whole(connection, &answer);
}

typedef struct {
    Connection *connection;
    Buffer pending;
} Writer;

static bool flush(Writer *writer)
{
    size_t size = writer->pending.size;
    writer->pending.size = 0;
    return mg_write(writer->connection, writer->pending.data, size) == (int)size;
}

static int write_some(const char *data, size_t size, void *context)
{
    Writer *writer = context;
    buffer_add(&writer->pending, data, size);
    return writer->pending.size < 64 * KIB || flush(writer) ? 0 : -1;
}

void send_large_json(Connection *connection, int status, const json_t *value)
{
    AUTO_ARENA a = arena_new();
    int64_t size = (int64_t)json_dumpb(value, NULL, 0, JSON_COMPACT);
    Writer writer = {connection, head_of(a, connection, status, "application/json", size, NULL)};
    if (json_dump_callback(value, write_some, &writer, JSON_COMPACT) != 0 || !flush(&writer))
        mg_disable_connection_keep_alive(connection);
}

void send_problem(Connection *connection, int status, const Error *error, const json_t *details, const char *headers)
{
    static const int statuses[] = {
        [ERROR_NONE] = 500,      [ERROR_FAILED] = 502,    [ERROR_TRANSIENT] = 503,       [ERROR_INVALID] = 400,
        [ERROR_NOT_FOUND] = 404, [ERROR_CONFLICT] = 409,  [ERROR_UNAUTHENTICATED] = 401, [ERROR_FORBIDDEN] = 403,
        [ERROR_PENDING] = 503,   [ERROR_THROTTLED] = 429, [ERROR_INTERNAL] = 500};
    AUTO_ARENA a = arena_new();
    status = status ? status : statuses[error->kind];
    json_t *problem =
        jpack(a, "{ss ss si ss ss*}", "type", "about:blank", "title", mg_get_response_code_text(connection, status),
              "status", status, "detail", str_or(error->message, "Slipway gave no reason."), "hint", error->hint);
    jmerge(problem, details);
    if (status == 500)
        log_line("request failed: %s", jstr(problem, "detail"));
    send_body(connection, status, "application/problem+json", bytes_of(jdump(a, problem)),
              status == 401 ? "WWW-Authenticate: Bearer\r\n" : headers);
}
