/* One API request: its route, its caller, its body, and its answer. */
#include "internal.h"

#define COOKIE "__Host-slipway"

static bool match_path(Call *call, const char *pattern, Strings segments)
{
    Call found = {0};
    each(segment, segments) {
        if (!*pattern++)
            return false;
        size_t size = strcspn(pattern, "/");
        if (str_starts(pattern, "{name}"))
            found.name = *segment;
        else if (str_starts(pattern, "{kind}") || str_starts(pattern, "{node}") || str_starts(pattern, "{host}"))
            found.kind = *segment;
        else if (str_starts(pattern, "{id}") ? !str_to_int(*segment, &found.id) || found.id < 0
                                             : strlen(*segment) != size || strncmp(pattern, *segment, size) != 0)
            return false;
        pattern += size;
    }
    if (*pattern)
        return false;
    call->name = found.name;
    call->kind = found.kind;
    call->id = found.id;
    return true;
}

static const Route *find_route(Connection *connection, Call *call, const char *path)
{
    Strings segments = str_split(call->arena, str_printable(call->arena, path), "/"), allowed = {0};
    for (const Route *route = routes; route->path; route++) {
        if (!match_path(call, route->path, segments))
            continue;
        if (str_eq(route->method, mg_get_request_info(connection)->request_method))
            return route;
        push(call->arena, allowed, route->method);
    }
    const char *methods = strings_join(call->arena, allowed, ", ");
    error_set(&call->error, ERROR_NOT_FOUND, allowed.count ? "This path takes %s." : "There is no such path.%s",
              methods);
    error_set_hint(&call->error, "The API is described at " API_PREFIX "/openapi.json.");
    send_problem(connection, allowed.count ? 405 : 404, &call->error, NULL,
                 allowed.count ? str_format(call->arena, "Allow: %s\r\n", methods) : NULL);
    return NULL;
}

static bool authenticate(Api *api, Connection *connection, Call *call, const Route *route)
{
    Arena *a = call->arena;
    const char *authorization = mg_get_header(connection, "Authorization"),
               *cookies = mg_get_header(connection, "Cookie");
    char *cookie = arena_alloc(a, bytes_of(cookies).size + 1);
    if (authorization && strncasecmp(authorization, "Bearer ", strlen("Bearer ")) == 0)
        call_authenticate(call, CREDENTIAL_TOKEN, secret_new(a, str_trim(a, authorization + strlen("Bearer "))));
    else if (cookies && mg_get_cookie(cookies, COOKIE, cookie, strlen(cookies) + 1) > 0)
        call_authenticate(call, CREDENTIAL_SESSION, secret_new(a, cookie));
    else
        error_set(&call->error, ERROR_UNAUTHENTICATED, "Sign in, or send an API token as `Authorization: Bearer`.");
    if (!route->role)
        error_clear(&call->error);
    if (!admit_at_rate(api, call) || call->error.kind)
        return false;
    return !route->role ||
           (call_authorize(call, route->role, route->reach) && (!route->action || admit_audited(api, call)));
}

/* The cookie is SameSite=Strict too, but other ports and sibling hosts count as the same site. */
static bool check_forgery(Connection *connection, Call *call, const Route *route)
{
    const char *origin = mg_get_header(connection, "Origin"), *site = mg_get_header(connection, "Sec-Fetch-Site");
    bool changes = !str_eq(route->method, "GET");
    if (!changes && !route->action)
        return true;
    /* A browser's own verdict comes first, because a reverse proxy may have rewritten Host. */
    bool foreign =
        site ? !str_eq(site, "same-origin") && !str_eq(site, "none") : origin && !str_eq(origin, call->origin);
    if (foreign)
        return fail(&call->error, ERROR_FORBIDDEN, "Another site's page may not make this request.");
    if (changes && route->role && call->session &&
        !secrets_equal(mg_get_header(connection, "X-CSRF-Token"), call_csrf_token(call)))
        return fail(&call->error, ERROR_FORBIDDEN, "The X-CSRF-Token header is missing or wrong. Reload the page.");
    return true;
}

static bool read_query(Connection *connection, Call *call, const Route *route)
{
    Arena *a = call->arena;
    const char *query = str_or(mg_get_request_info(connection)->query_string, "");
    Strings names = str_split(a, route->query, " ");
    each(name, names) {
        char *value = arena_alloc(a, strlen(query) + 1);
        if (mg_get_var(query, strlen(query), *name, value, strlen(query) + 1) < 0)
            continue;
        const char *type = parameter_type(*name);
        if (!str_is_utf8(value) || !str_matches(value, str_eq(type, "integer")   ? "^[0-9]{1,18}$"
                                                       : str_eq(type, "boolean") ? "^(true|false)$"
                                                                                 : "^[^[:cntrl:]]{1,200}$"))
            return fail(&call->error, ERROR_INVALID, "The parameter %s must be %s.", *name,
                        str_eq(type, "integer")   ? "a whole number"
                        : str_eq(type, "boolean") ? "true or false"
                                                  : "text of 1 to 200 bytes");
        jset_str(call->query, *name, value);
    }
    return true;
}

static bool write_piece(void *connection, const char *data, size_t size)
{
    return mg_write(connection, data, size) == (int)size;
}

static void answer(Connection *connection, const Call *call, const Route *route, const json_t *result)
{
    Arena *a = call->arena;
    const char *cookie =
        !call->session_changed
            ? NULL
            : str_format(a, "Set-Cookie: " COOKIE "=%s; Path=/; Secure; HttpOnly; SameSite=Strict%s\r\n",
                         str_or(secret_reveal(call->session), ""), call->session ? "" : "; Max-Age=0");
    if (call->download.read) {
        send_head(connection, 200, str_or(call->media_type, "application/octet-stream"), call->download.size,
                  "Content-Disposition: attachment\r\n");
        /* The length that was promised tells the peer of a failure. */
        if (!stream_copy(call->download, (Sink){write_piece, connection}))
            mg_disable_connection_keep_alive(connection);
    } else if (route->load == LOAD_PARSER)
        send_large_json(connection, route_status(route), result);
    else if (route->response)
        send_body(connection, route_status(route), "application/json", bytes_of(jdump(a, result)), cookie);
    else
        send_head(connection, route_status(route), NULL, 0, cookie);
}

typedef struct {
    Api *api;
    Connection *connection;
    Call *call;
    const Route *route;
    Seat *seat;
} Exchange;

static void refuse(const Exchange *exchange, int status, bool admitted)
{
    Call *call = exchange->call;
    bool noteworthy = exchange->route->action || call->error.kind == ERROR_FORBIDDEN;
    if (noteworthy && call->error.kind != ERROR_THROTTLED && (call->caller.user || admitted))
        call_record_refusal(call);
    seat_await_peer(exchange->seat, true);
    send_problem(exchange->connection, status, &call->error, call->error_details,
                 call->error.kind == ERROR_THROTTLED && !admitted ? "Retry-After: 1\r\n" : NULL);
}

/* The seat whose request this thread carries out. */
static _Thread_local Seat *waiting_seat;

void reclaim_turns(const Budget *budget, bool has_none)
{
    seats_reclaim_turns(waiting_seat, budget, has_none);
}

/* It waits for its turn on a seat that may be taken from it, so a crowd of one person's requests holds up nobody. */
static bool await_turn(const Exchange *exchange)
{
    Call *call = exchange->call;
    bool known = exchange->route->role || (call->caller.user && str_eq(exchange->route->method, "GET"));
    Load load = known ? exchange->route->load : LOAD_STRANGER;
    waiting_seat = exchange->seat;
    if (load == LOAD_SHARED || !exchange->route->handler)
        return true;
    if (!budget_take(call->arena, &exchange->api->budgets[load], 1, MINUTE, NULL)) {
        error_set(&call->error, ERROR_THROTTLED, "Too many requests like this one are under way. Nothing was done.");
        return fail_hint(&call->error, "They may be waiting for a Proxmox host that does not answer. Try again later.");
    }
    seat_give_turn(exchange->seat, &exchange->api->budgets[load]);
    return true;
}

static int receive(const Exchange *exchange)
{
    seat_await_peer(exchange->seat, true);
    int status = read_body(exchange->api, exchange->connection, exchange->call, exchange->route);
    seat_await_peer(exchange->seat, false);
    return status;
}

static void reply(const Exchange *exchange, const json_t *result)
{
    seat_await_peer(exchange->seat, true);
    answer(exchange->connection, exchange->call, exchange->route, result);
}

static void respond(const Exchange *exchange)
{
    Call *call = exchange->call;
    const Route *route = exchange->route;
    const json_t *result = NULL;
    /* A slow body should hold no turn, but a large one is read only in its turn. */
    bool reads_first = !route->role || has_small_body(exchange->connection);
    int status = reads_first || await_turn(exchange) ? receive(exchange) : 429;
    if (status || (reads_first && !await_turn(exchange)))
        refuse(exchange, status, false);
    /* Its turn and its body may have taken a while. */
    else if ((route->action && route->role && !call_reauthorize(call)) ||
             (route->handler && !(result = route->handler(call))))
        refuse(exchange, 0, true);
    else if (route->handler)
        reply(exchange, result);
    else
        serve_events(exchange->seat, exchange->connection, call);
}

static void *carry_out(void *context)
{
    const Exchange *exchange = context;
    work_for(&exchange->seat->party);
    respond(exchange);
    seat_give_turn(exchange->seat, NULL);
    return NULL;
}

/* CivetWeb's threads have stacks of 100 KiB, too little for parsing what users and servers send. */
static void carry_out_on_full_stack(Exchange *exchange)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, carry_out, exchange) == 0)
        pthread_join(thread, NULL);
    else
        send_head(exchange->connection, 503, NULL, 0, NULL);
}

static void handle(Api *api, Connection *connection, Call *call, const Route *route)
{
    Exchange exchange = {api, connection, call, route, own_seat()};
    CachedAnswer cached;
    /* Only work on the store is done in turn, and nothing that waits for a peer. */
    queue_enter(&api->queue);
    bool admitted = authenticate(api, connection, call, route) && check_forgery(connection, call, route) &&
                    read_query(connection, call, route);
    /* Whoever reads the trail sees the refusals that were counted so far. */
    if (admitted && str_starts(route->path, "/audit"))
        app_record_repeats(call->app, true);
    seat_identify(exchange.seat, call);
    queue_leave(&api->queue);
    bool cacheable = admitted && is_cached(call, route) && !has_body(connection);
    bool ready = cacheable && cached_answer(&api->cache, call, route,
                                            str_has(mg_get_header(connection, "Accept-Encoding"), "gzip"), &cached);
    if (ready)
        send_body(connection, route_status(route), "application/json", cached.body,
                  cached.packed ? "Content-Encoding: gzip\r\n" : NULL);
    else if (admitted && !cacheable)
        carry_out_on_full_stack(&exchange);
    else
        refuse(&exchange, 0, admitted);
}

static bool is_proxy(const Api *api, const char *text)
{
    Address address;
    each(range, api->options.proxies)
        if (address_parse(text, &address) && range_has(*range, address))
            return true;
    return false;
}

/* Each proxy adds its own peer at the end, so all before the last that no trusted proxy added is the client's own word.
 */
static void see_through_proxies(const Api *api, Connection *connection, Call *call)
{
    Arena *a = call->arena;
    const struct mg_request_info *request = mg_get_request_info(connection);
    Buffer forwarded = {.arena = a};
    for (int i = 0; i < request->num_headers; i++)
        if (strcasecmp(request->http_headers[i].name, "X-Forwarded-For") == 0)
            buffer_printf(&forwarded, ",%s", request->http_headers[i].value);
    Strings hops = str_split(a, buffer_text(&forwarded), ", ");
    call->peer = request->remote_addr;
    const char *host = str_or(is_proxy(api, call->peer) ? mg_get_header(connection, "X-Forwarded-Host") : NULL,
                              mg_get_header(connection, "Host"));
    while (is_proxy(api, call->peer) && hops.count && str_matches(hops.items[hops.count - 1], "^[0-9A-Fa-f:.]{2,45}$"))
        call->peer = hops.items[--hops.count];
    bool is_host = bytes_of(host).size <= 260 && str_matches(host, "^[][A-Za-z0-9.:_-]+$");
    call->origin = str_format(a, "https://%s", is_host ? host : "localhost");
}

void serve_api(Api *api, Connection *connection, const char *path)
{
    AUTO_ARENA a = arena_new();
    Call call = {.app = api->app, .arena = a, .query = jpack(a, "{}")};
    see_through_proxies(api, connection, &call);
    const Route *route = find_route(connection, &call, path);
    if (route) {
        call.action = route->action;
        call.route = route->id;
        handle(api, connection, &call, route);
    }
    error_clear(&call.error);
}
