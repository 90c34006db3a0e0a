#pragma once

#include "slipway/api.h"

#include <civetweb.h>
#include <pthread.h>

#define API_PREFIX "/api/v1"

typedef struct mg_connection Connection;

/* What a request may hold while it runs. Each kind has its own budget of requests, shared fairly between people. */
typedef enum {
    LOAD_STORE,    /* the store alone */
    LOAD_OUTSIDE,  /* it waits for Proxmox, a node or another server */
    LOAD_PARSER,   /* memory, for a definition that anyone may send */
    LOAD_STRANGER, /* that of every route without a role */
    LOAD_SHARED,   /* it only waits a moment for what is observed in the background, and needs no budget */
} Load;

typedef struct {
    const char *method, *path;
    Role role;
    Reach reach;
    UseCase *handler; /* NULL for the event stream */
    const char *id, *summary;
    const char *action;             /* in the audit trail; such a route's refusals are recorded too */
    const char *request, *response; /* schema names; a trailing [] means a list */
    const char *query;              /* parameter names, separated by spaces */
    int status;                     /* 200 unless set; 204 without a response */
    /* Its answer follows from the store and the caller's roles alone; with cached=true, if it takes that. */
    bool cached;
    Load load;
} Route;

extern const Route routes[];

typedef struct Waiter Waiter;
typedef struct {
    pthread_mutex_t lock;
    bool busy;
    Waiter *first, *last;
} Queue;

void queue_enter(Queue *queue);
void queue_leave(Queue *queue);

/* The streams and the budgets in server.c leave some threads for connections that come and go. */
enum { API_THREADS = 192, MAX_STREAMS = 128, PATIENCE = 15000 };

typedef enum {
    SEAT_FREE,
    SEAT_WAITING, /* for its peer or for its turn, so it may be closed to make room */
    SEAT_WORKING,
    SEAT_STREAMING,
} SeatUse;

/* A connection's place in the server. */
typedef struct {
    struct Seats *seats;
    SeatUse use;
    int socket;
    int64_t number; /* later ones have higher */
    bool signed_in;
    char holder[80];    /* the user of its last request, or else its address */
    Party party;        /* of that name; cancelled when the connection is closed to make room */
    const Budget *turn; /* the one that it has a turn of, while it is working */
    int64_t stalled;    /* when its peer will have kept that turn waiting for too long; 0 while it waits for no peer */
} Seat;

typedef struct Seats {
    pthread_mutex_t lock;
    int64_t taken;
    Seat items[API_THREADS];
} Seats;

/* These three are for CivetWeb's thread, and its connection. */
void seat_take(Seats *seats, int socket);
void seat_leave(void);
Seat *own_seat(void);
void seat_identify(Seat *seat, const Call *call);
/* With NULL, it has no turn any more. */
void seat_give_turn(Seat *seat, const Budget *turn);
/* Around reading a body and writing an answer. */
void seat_await_peer(Seat *seat, bool waits);
/* Closes connections that hold a turn of that budget for a slow peer: the waiter's own, or with `any` anyone's. */
void seats_reclaim_turns(Seat *waiter, const Budget *turn, bool any);
/* When all streams are taken, it ends one of someone who has more. */
bool seat_open_stream(Seat *seat);
void seats_vacate_waiting(Seats *seats);

typedef struct {
    Queue making; /* one answer at a time, so that those who wait for the same one find it made */
    pthread_mutex_t lock;
    json_t *answers; /* by key: the store's generation, and the body */
} AnswerCache;

typedef struct {
    App *app;
    json_t *schemas;
    ApiOptions options;
    Seats seats;
    Budget budgets[LOAD_SHARED];
    Queue queue;        /* whose turn it is may use the allowances */
    json_t *allowances; /* by caller: when they will have their whole allowance again */
    AnswerCache cache;
} Api;

json_t *load_schemas(Arena *a);
json_t *show_openapi(Call *call);
int route_status(const Route *route);
/* As JSON Schema names it. */
const char *parameter_type(const char *name);
/* A refusal begins with the path of its `field`, which is NULL for the whole body. */
bool schema_check(Arena *a, const json_t *schemas, const char *name, json_t *value, const char **field, Error *error);

typedef struct {
    Bytes body;
    bool packed; /* with gzip */
} CachedAnswer;

bool is_cached(const Call *call, const Route *route);
bool cached_answer(AnswerCache *cache, Call *call, const Route *route, bool may_pack, CachedAnswer *cached);
/* These two are for the request whose turn it is. */
bool admit_at_rate(Api *api, Call *call);
bool admit_audited(Api *api, Call *call);

void serve_api(Api *api, Connection *connection, const char *path);
/* For the budgets of requests: see seats_reclaim_turns. */
void reclaim_turns(const Budget *budget, bool has_none);
void serve_dashboard(Connection *connection, const char *path);
void serve_events(Seat *seat, Connection *connection, Call *call);

bool has_body(const Connection *connection);
/* Such a body is read before the request has a turn. */
bool has_small_body(const Connection *connection);
/* Sets the call's body. 0, or the status to refuse with. */
int read_body(const Api *api, Connection *connection, Call *call, const Route *route);

/* `headers` are whole lines. A negative length means a stream that ends with the connection. */
void send_head(Connection *connection, int status, const char *type, int64_t length, const char *headers);
void send_body(Connection *connection, int status, const char *type, Bytes body, const char *headers);
/* Without ever holding its text whole. */
void send_large_json(Connection *connection, int status, const json_t *value);
/* Status 0 takes it from the error's kind. */
void send_problem(Connection *connection, int status, const Error *error, const json_t *details, const char *headers);
