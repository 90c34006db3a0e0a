/* A request's body: its limits, and its JSON. */
#include "internal.h"

/* The smaller limit is for a body that is read without a turn. None of those has more than a few short fields. */
enum { MAX_BODY = MIB, MAX_SMALL_BODY = 32 * KIB, MAX_NESTING = 16 };

/* The parser recurses once per level. */
static bool is_shallow(const char *text)
{
    int depth = 0;
    for (bool quoted = false; *text && depth <= MAX_NESTING; text++) {
        if (quoted && *text == '\\' && text[1])
            text++;
        else if (*text == '"')
            quoted = !quoted;
        else if (!quoted)
            depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
    }
    return depth <= MAX_NESTING;
}

bool has_body(const Connection *connection)
{
    return mg_get_request_info(connection)->content_length > 0 || mg_get_header(connection, "Transfer-Encoding");
}

bool has_small_body(const Connection *connection)
{
    return mg_get_request_info(connection)->content_length <= MAX_SMALL_BODY &&
           !mg_get_header(connection, "Transfer-Encoding");
}

int read_body(const Api *api, Connection *connection, Call *call, const Route *route)
{
    Arena *a = call->arena;
    Buffer body = {.arena = a};
    size_t limit = route->role && route->load != LOAD_SHARED && route->handler ? MAX_BODY : MAX_SMALL_BODY;
    char *chunk = arena_alloc(a, 16 * KIB);
    if (str_eq(str_lower(a, mg_get_header(connection, "Expect")), "100-continue"))
        mg_printf(connection, "HTTP/1.1 100 Continue\r\n\r\n");
    int64_t promised = mg_get_request_info(connection)->content_length;
    int size = 0;
    for (int64_t end = time_steady() + PATIENCE; has_body(connection) && body.size <= limit && time_steady() < end &&
                                                 (size = mg_read(connection, chunk, 16 * KIB)) > 0;)
        buffer_add(&body, chunk, (size_t)size);
    /* Half a request must not pass for one with nothing in it. */
    if (body.size <= limit && (size != 0 || (int64_t)body.size < promised)) {
        error_set(&call->error, ERROR_INVALID, "The request's body did not arrive whole within %s. Nothing was done.",
                  duration_format(a, PATIENCE));
        return 408;
    }
    if (body.size > limit) {
        error_set(&call->error, ERROR_INVALID, "A request may be at most %s.", size_format(a, (int64_t)limit));
        return 413;
    }
    if (!route->request)
        return 0;
    if (body.size && !str_starts(str_lower(a, mg_get_header(connection, "Content-Type")), "application/json")) {
        error_set(&call->error, ERROR_INVALID, "Send the body as application/json.");
        return 415;
    }
    json_error_t problem = {.line = 1};
    if (!body.size)
        call->body = jpack(a, "{}");
    else if (is_shallow(body.data))
        call->body = jown(a, json_loadb(body.data, body.size, JSON_REJECT_DUPLICATES, &problem));
    if (!call->body)
        error_set(&call->error, ERROR_INVALID,
                  "The body is not valid JSON, repeats a key or nests too deeply, at line %d, column %d.", problem.line,
                  problem.column);
    const char *field = NULL;
    if (call->body && schema_check(a, api->schemas, route->request, call->body, &field, &call->error))
        return 0;
    call->error_details = jpack(a, "{ss*}", "field", field);
    return 400;
}
