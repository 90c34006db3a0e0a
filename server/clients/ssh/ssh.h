#pragma once

#include "slipway/clients.h"

#include <libssh2.h>

#define SSH_KEY_TYPE "ssh-ed25519"

/* ---- link.c ---- */

typedef struct {
    Arena *arena; /* its own */
    const char *place;
    const atomic_bool *stop;
    int socket;
    LIBSSH2_SESSION *session;
    LIBSSH2_CHANNEL *channel;
    int64_t patience, last_progress;
} Link;

/* Where a login's link waits for the next command. */
typedef struct {
    _Atomic(Link *) link;
} IdleLink;

/* These two last as long as the arena. */
LIBSSH2_SESSION *ssh_session_new(Arena *a);
IdleLink *idle_link_of(Arena *a, const SshTarget *target);

/* The idle link, if `idle` is given and it still answers, or else a new one, with an open channel. Give it back, or
 * drop it. */
Link *link_take(IdleLink *idle, const SshTarget *target, Error *error);
void link_give_back(IdleLink *idle, Link *link);
void link_drop(Link *link);

/* How long it may be silent from now on. */
void link_allow(Link *link, int64_t patience);
/* For its socket. False when it is time to give up. */
bool link_await(const Link *link);
/* Fails with libssh2's reason. */
bool link_broke(const Link *link, Error *error);

/* Calls until that no longer asks to be called again, and is true when it succeeded. */
#define link_complete(link, call)                                              \
    ({                                                                         \
        int outcome;                                                           \
        while ((outcome = (call)) == LIBSSH2_ERROR_EAGAIN && link_await(link)) \
            continue;                                                          \
        outcome == 0;                                                          \
    })

/* ---- refusals.c ---- */

/* Where, as whom and with which keys, so that a corrected key or a new machine at that address is another login. */
const char *ssh_describe_login(Arena *a, const SshTarget *target);
/* The refusal that is still too recent to try again, if any. A caller that is given none must try, and note
   how that went. */
SshRefusalKind ssh_standing_refusal(const SshTarget *target, int64_t now);
void ssh_note_login(const SshTarget *target, SshRefusalKind kind, int64_t now);
