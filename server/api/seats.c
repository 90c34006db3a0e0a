/* CivetWeb gives each connection a thread, so connections that only wait could take them all. When few are left, a new
   connection closes one of whoever has most. Addresses are never refused, since behind a proxy all share one. */
#include "internal.h"

#include <stdio.h>
#include <sys/socket.h>

enum {
    SPARE_SEATS = 4,
    STRANGERS_WEIGHT = 4,    /* one of theirs counts as that many of someone who is signed in */
    PEERS_TIME = 2 * SECOND, /* how long a peer may keep a turn waiting that another request needs */
};

/* The seat of the connection that this thread of CivetWeb's serves. */
static _Thread_local Seat *own;

Seat *own_seat(void)
{
    return own;
}

static bool is_taken(const Seat *seat)
{
    return seat->use != SEAT_FREE && !seat->party.cancelled;
}

static size_t count_of(const Seats *seats, SeatUse use, const char *holder)
{
    size_t count = 0;
    for (const Seat *seat = seats->items; seat < seats->items + API_THREADS; seat++)
        count += is_taken(seat) && (!use || seat->use == use) && (!holder || str_eq(seat->holder, holder));
    return count;
}

/* The oldest of whoever has most of that use. */
static Seat *most_dispensable(Seats *seats, SeatUse use)
{
    Seat *chosen = NULL;
    size_t most = 0;
    for (Seat *seat = seats->items; seat < seats->items + API_THREADS; seat++) {
        if (!is_taken(seat) || seat->use != use)
            continue;
        size_t weight = count_of(seats, use, seat->holder) * (seat->signed_in ? 1 : STRANGERS_WEIGHT);
        if (!chosen || weight > most || (weight == most && seat->number < chosen->number)) {
            chosen = seat;
            most = weight;
        }
    }
    return chosen;
}

/* Its own thread then finds the connection ended, and closes it. */
static void vacate(Seat *seat)
{
    seat->party.cancelled = true;
    shutdown(seat->socket, SHUT_RDWR);
}

static void name_peer(int socket, char *name, size_t room)
{
    AUTO_ARENA a = arena_new();
    struct sockaddr_in peer = {0};
    getpeername(socket, (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
    (void)snprintf(name, room, "%s", address_format(a, ipv4_address(ntohl(peer.sin_addr.s_addr))));
}

void seat_take(Seats *seats, int socket)
{
    pthread_mutex_lock(&seats->lock);
    Seat *waiting =
        count_of(seats, SEAT_FREE, NULL) + SPARE_SEATS >= API_THREADS ? most_dispensable(seats, SEAT_WAITING) : NULL;
    if (waiting)
        vacate(waiting);
    /* There is one for each thread. */
    for (own = seats->items; own->use != SEAT_FREE;)
        own++;
    *own = (Seat){seats, SEAT_WAITING, socket, ++seats->taken, .party.name = own->holder};
    name_peer(socket, own->holder, sizeof own->holder);
    pthread_mutex_unlock(&seats->lock);
}

void seat_leave(void)
{
    if (!own)
        return;
    Seats *seats = own->seats;
    pthread_mutex_lock(&seats->lock);
    own->use = SEAT_FREE;
    pthread_mutex_unlock(&seats->lock);
    own = NULL;
}

void seat_identify(Seat *seat, const Call *call)
{
    pthread_mutex_lock(&seat->seats->lock);
    seat->signed_in = call->caller.user;
    (void)snprintf(seat->holder, sizeof seat->holder, "%s%s", seat->signed_in ? "user " : "",
                   str_or(call->caller.user, call->peer));
    pthread_mutex_unlock(&seat->seats->lock);
}

void seat_give_turn(Seat *seat, const Budget *turn)
{
    pthread_mutex_lock(&seat->seats->lock);
    seat->use = turn ? SEAT_WORKING : SEAT_WAITING;
    seat->turn = turn;
    seat->stalled = 0;
    pthread_mutex_unlock(&seat->seats->lock);
}

void seat_await_peer(Seat *seat, bool waits)
{
    pthread_mutex_lock(&seat->seats->lock);
    seat->stalled = waits ? time_steady() + PEERS_TIME / (seat->signed_in ? 1 : 2 * STRANGERS_WEIGHT) : 0;
    pthread_mutex_unlock(&seat->seats->lock);
}

void seats_reclaim_turns(Seat *waiter, const Budget *turn, bool any)
{
    Seats *seats = waiter->seats;
    int64_t now = time_steady();
    pthread_mutex_lock(&seats->lock);
    for (Seat *seat = seats->items; seat < seats->items + API_THREADS; seat++)
        if (is_taken(seat) && seat->turn == turn && seat->stalled && seat->stalled < now &&
            (any || str_eq(seat->holder, waiter->holder)))
            vacate(seat);
    pthread_mutex_unlock(&seats->lock);
}

bool seat_open_stream(Seat *seat)
{
    Seats *seats = seat->seats;
    pthread_mutex_lock(&seats->lock);
    bool room = count_of(seats, SEAT_STREAMING, NULL) < MAX_STREAMS;
    Seat *other = room ? NULL : most_dispensable(seats, SEAT_STREAMING);
    if (other && count_of(seats, SEAT_STREAMING, other->holder) > count_of(seats, SEAT_STREAMING, seat->holder) + 1) {
        vacate(other);
        room = true;
    }
    if (room)
        seat->use = SEAT_STREAMING;
    pthread_mutex_unlock(&seats->lock);
    return room;
}

void seats_vacate_waiting(Seats *seats)
{
    pthread_mutex_lock(&seats->lock);
    for (Seat *seat = seats->items; seat < seats->items + API_THREADS; seat++)
        if (seat->use == SEAT_WAITING)
            vacate(seat);
    pthread_mutex_unlock(&seats->lock);
}
