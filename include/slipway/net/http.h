/* The HTTP client, and server-sent events. */
#pragma once

#include "slipway/crypto.h"

/* Keeps connections open. Any thread may use it; requests beyond `limit` wait, within their timeout. `stop` aborts them
   all. Use one pool for one set of trust settings, since a kept connection is not checked again. */
typedef struct HttpPool HttpPool;
HttpPool *http_pool_new(Arena *a, int limit, const atomic_bool *stop);

typedef struct {
    const char *method, *url;
    Strings headers;
    const Secret *authorization;
    Bytes body;
    const char *fingerprint; /* trust exactly this certificate; else */
    const char *authority;   /* this PEM; else the system's authorities */
    Identity client;
    int64_t timeout;
    size_t max_size; /* of the answer's body; 64 MiB unless set */
    bool follow_redirects;
    /* A kept connection whose host no longer acknowledges anything is given up as soon as a new one would be. So is one
       whose reader leaves a large body waiting for as long, which rules out a pool with uploads. */
    bool notices_dead_host;
    bool cancellable; /* it ends when its party is cancelled */
    /* The URL in a definition that this request comes from. It then connects only where url_may_lead_to allows. An
       answer beyond a mebibyte waits for a turn, which the arena holds; it can hold only one. Give it a pool of its
       own. */
    const char *defined_url;
    bool handshake_only; /* send nothing, accept any certificate, and report it */
    /* Receives a successful answer piece by piece instead of `body`; false stops. `timeout` then bounds silence. */
    bool (*on_data)(void *context, const char *data, size_t size);
    void *context;
    const Source *upload;     /* instead of `body`; a size of -1 is unknown. `timeout` then bounds silence too. */
    bool http2, with_headers; /* either fills the response's `headers` */
    const char *s3_region;    /* signs the request for S3, */
    const Secret *s3_login;   /* with this `ACCESS-KEY:SECRET-KEY` */
} HttpRequest;

typedef struct {
    long status;
    const char *reason;
    Bytes body;
    Strings headers;  /* whole lines, trailers too */
    bool sent;        /* after a failure: whether the server may have seen the request */
    bool unanswered;  /* after a failure: the time ran out for this request, or for those before it in the pool */
    bool unreachable; /* after a failure: its last try got no connection */
    bool untrusted;   /* after a failure: the certificate was refused */
    const char *certificate; /* with handshake_only */
} HttpResponse;

/* `https://HOST:PORT` from a host's name, or from whatever a browser's address bar holds. `port` is for a bare name. */
const char *https_origin(Arena *a, const char *text, const char *port, Error *error);
const char *response_header(const HttpResponse *response, const char *name);
/* Where a reference leads from that URL, or NULL. */
const char *url_resolve(Arena *a, const char *base, const char *reference);
/* True when any answer came, whatever its status. */
bool http_send(Arena *a, HttpPool *pool, const HttpRequest *request, HttpResponse *response, Error *error);

/* A server-sent event, which lasts as long as the call that takes it. */
typedef struct {
    int64_t id; /* 0 when it has none */
    const char *type;
    json_t *data;
} StreamEvent;

typedef struct {
    void (*take)(void *context, StreamEvent event);
    void *context;
    Buffer pending; /* the stream since its last whole event */
} EventReader;

void event_reader_feed(EventReader *reader, Bytes piece);
