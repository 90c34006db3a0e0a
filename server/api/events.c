/* A job's events as a server-sent stream. Each holds a thread, so their number is capped below the pool's. */
#include "internal.h"

#include <inttypes.h>

static void stream(Connection *connection, Call *call, int64_t last)
{
    bool follow = !str_eq(jstr(call->query, "follow"), "false"), started = false, ended = false;
    for (int64_t written = 0, checked = time_steady();
         !ended && !app_is_stopping(call->app) && !party_is_cancelled();) {
        /* A stream ends within a second of its session, token, user or role. */
        if (time_steady() - checked >= SECOND / 2) {
            if (!call_is_still_allowed(call))
                return;
            checked = time_steady();
        }
        AUTO_ARENA a = arena_new();
        json_t *events = await_job_events(a, call, last, follow && started, &ended);
        ended = ended && (started || !follow);
        if (!events && !started)
            send_problem(connection, 0, &call->error, NULL, NULL);
        if (!events)
            return;
        if (!started)
            send_head(connection, 200, "text/event-stream", -1, "X-Accel-Buffering: no\r\n");
        Buffer text = {.arena = a};
        buffer_printf(&text, "%s", started ? "" : "retry: 1000\n\n");
        started = true;
        each_json(event, events)
            buffer_printf(&text, "id: %" PRId64 "\nevent: %s\ndata: %s\n\n", last = jint(event, "id"),
                          jstr(event, "type"), jstr(event, "data"));
        /* A write is the only way to learn that the peer has gone. */
        if (!text.size && time_steady() - written >= SECOND)
            buffer_printf(&text, ":\n\n");
        if (text.size && mg_write(connection, text.data, text.size) != (int)text.size)
            return;
        written = text.size ? time_steady() : written;
    }
}

void serve_events(Seat *seat, Connection *connection, Call *call)
{
    int64_t last = job_events_start(call);
    str_to_int(mg_get_header(connection, "Last-Event-ID"), &last);
    if (seat_open_stream(seat)) {
        stream(connection, call, last);
        return;
    }
    error_set(&call->error, ERROR_TRANSIENT, "%d streams are open, which is the limit.", MAX_STREAMS);
    send_problem(connection, 0, &call->error, NULL, "Retry-After: 5\r\n");
}
