/* A connection that has logged in. One is kept between commands, since each login costs a node a PAM session. */
#include "ssh.h"

#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

static const int64_t connect_patience = 3 * SECOND, login_patience = 20 * SECOND;

static void start_library(void)
{
    if (libssh2_init(0) != 0)
        abort();
}

static void free_session(void *session)
{
    libssh2_session_set_blocking(session, 1);
    libssh2_session_set_timeout(session, 500);
    libssh2_session_free(session);
}

LIBSSH2_SESSION *ssh_session_new(Arena *a)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    LIBSSH2_SESSION *session = libssh2_session_init();
    if (!session)
        abort();
    arena_defer(a, free_session, session);
    return session;
}

void link_allow(Link *link, int64_t patience)
{
    link->patience = patience;
    link->last_progress = time_steady();
}

bool link_await(const Link *link)
{
    int directions = libssh2_session_block_directions(link->session);
    poll(&(struct pollfd){link->socket, directions & LIBSSH2_SESSION_BLOCK_OUTBOUND ? POLLOUT : POLLIN, 0}, 1, 200);
    return !*link->stop && time_steady() - link->last_progress < link->patience;
}

bool link_broke(const Link *link, Error *error)
{
    char *reason;
    bool silent = libssh2_session_last_error(link->session, &reason, NULL, 0) == LIBSSH2_ERROR_EAGAIN;
    return fail(error, ERROR_TRANSIENT, "SSH to %s: %s", link->place,
                silent ? "no answer in time" : str_or(reason, "the connection was closed"));
}

void link_drop(Link *link)
{
    if (!link)
        return;
    /* So that freeing the session waits for nothing. */
    shutdown(link->socket, SHUT_RDWR);
    arena_free(link->arena);
}

static void log_out(Link *link)
{
    if (link)
        libssh2_session_disconnect(link->session, "done");
    link_drop(link);
}

static void report_refusal(const SshTarget *target, const char *place, SshRefusalKind kind, Error *error)
{
    if (kind == SSH_OTHER_HOST_KEY) {
        error_set(error, ERROR_FORBIDDEN, "%s shows another SSH host key than the node's, so Slipway does not log in.",
                  place);
        error_set_hint(error, "Check that no other machine has that address. If the node's host key was "
                              "changed, put the old one back or replace the node.");
        return;
    }
    /* It may, while the machine boots for the first time. */
    error_set(error, ERROR_TRANSIENT, "%s does not accept Slipway's key for the user %s", place, target->user);
    error_set_hint(error, "That user's authorized_keys must hold `%s`.", target->key.public_line);
}

static bool log_in(Link *link, const SshTarget *target, SshRefusalKind *refusal, Error *error)
{
    link_allow(link, login_patience);
    libssh2_session_set_blocking(link->session, 0);
    libssh2_session_method_pref(link->session, LIBSSH2_METHOD_HOSTKEY, SSH_KEY_TYPE);
    if (!link_complete(link, libssh2_session_handshake(link->session, link->socket)))
        return link_broke(link, error);
    Bytes shown;
    shown.data = libssh2_session_hostkey(link->session, &shown.size, NULL);
    if (!shown.data || !str_eq(str_format(link->arena, SSH_KEY_TYPE " %s", base64_encode_bytes(link->arena, shown)),
                               target->host_key)) {
        *refusal = SSH_OTHER_HOST_KEY;
        return false;
    }
    Bytes key = bytes_of(secret_reveal(target->key.private_file));
    if (link_complete(link, libssh2_userauth_publickey_frommemory(link->session, target->user, strlen(target->user),
                                                                  NULL, 0, key.data, key.size, NULL)))
        return true;
    if (libssh2_session_last_errno(link->session) != LIBSSH2_ERROR_AUTHENTICATION_FAILED)
        return link_broke(link, error);
    *refusal = SSH_REFUSED_KEY;
    return false;
}

static Link *connect_anew(const SshTarget *target, Error *error)
{
    Arena *own = arena_new();
    Link *link = NEW(own, Link);
    *link = (Link){.arena = own,
                   .place = str_format(own, "%s:%d", address_format(own, target->address), target->port),
                   .stop = &target->tools->stop,
                   .socket = -1};
    SshRefusalKind refusal = ssh_standing_refusal(target, time_steady());
    bool admitted = false;
    if (!refusal) {
        link->socket = net_open(own, target->address, target->port, connect_patience, error);
        link->session = link->socket < 0 ? NULL : ssh_session_new(own);
        admitted = link->session && log_in(link, target, &refusal, error);
        ssh_note_login(target, refusal, time_steady());
    }
    if (admitted)
        return link;
    if (refusal)
        report_refusal(target, link->place, refusal, error);
    link_drop(link);
    return NULL;
}

static int open_channel(Link *link)
{
    link->channel = libssh2_channel_open_session(link->session);
    return link->channel ? 0 : libssh2_session_last_errno(link->session);
}

static void log_out_idle(void *idle)
{
    log_out(((IdleLink *)idle)->link);
}

static const void *make_idle_link(Arena *a, const void *context, Error *error)
{
    (void)context, (void)error;
    IdleLink *idle = NEW(a, IdleLink);
    arena_defer(a, log_out_idle, idle);
    return idle;
}

IdleLink *idle_link_of(Arena *a, const SshTarget *target)
{
    const char *key = str_format(a, "ssh %s", ssh_describe_login(a, target));
    return (IdleLink *)cache_get(a, target->connections, key, make_idle_link, NULL, NULL);
}

Link *link_take(IdleLink *idle, const SshTarget *target, Error *error)
{
    Link *link = idle ? atomic_exchange(&idle->link, NULL) : NULL;
    if (link) {
        /* The node may have restarted meanwhile. Nothing has run yet, so a new connection can take over. */
        link_allow(link, connect_patience);
        if (link_complete(link, open_channel(link))) {
            link_allow(link, login_patience);
            return link;
        }
        link_drop(link);
    }
    link = connect_anew(target, error);
    if (!link || link_complete(link, open_channel(link)))
        return link;
    link_broke(link, error);
    link_drop(link);
    return NULL;
}

void link_give_back(IdleLink *idle, Link *link)
{
    link_allow(link, connect_patience);
    if (link_complete(link, libssh2_channel_free(link->channel)))
        log_out(atomic_exchange(&idle->link, link));
    else
        link_drop(link);
}
