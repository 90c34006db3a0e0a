/* One command on a node. */
#include "ssh.h"

/* libssh2 reports status 0 for a command whose connection broke, so the command says its own. */
#define LAST_WORD "\nslipway-status "
enum { PIECE = 32 * 1024, MAX_OUTPUT = 16 * MIB };

typedef struct {
    SshRequest request;
    char *piece, *outgoing;
    Buffer output, diagnostics;
    bool sent_all;
    Error *error;
} Exchange;

/* Each of these two gives 1 after progress, 0 when it must wait, and -1 on failure. */

static int send_some(Link *link, Exchange *exchange)
{
    Bytes *input = &exchange->request.input;
    const Source *upload = exchange->request.upload;
    if (!input->size && upload) {
        int64_t size = upload->read(upload->context, exchange->outgoing, PIECE);
        if (size < 0)
            return -1;
        *input = (Bytes){exchange->outgoing, (size_t)size};
        exchange->request.upload = size ? upload : NULL;
    }
    ssize_t sent = input->size ? libssh2_channel_write(link->channel, input->data, input->size)
                               : libssh2_channel_send_eof(link->channel);
    if (sent == LIBSSH2_ERROR_EAGAIN)
        return 0;
    /* A command that has stopped reading says why in its output. */
    exchange->sent_all = !input->size || sent < 0;
    if (!exchange->sent_all)
        *input = (Bytes){input->data + sent, input->size - (size_t)sent};
    return 1;
}

static int receive_some(Link *link, Exchange *exchange, int stream)
{
    const Sink *download = stream ? NULL : exchange->request.download;
    Buffer *buffer = stream ? &exchange->diagnostics : &exchange->output;
    ssize_t size = libssh2_channel_read_ex(link->channel, stream, exchange->piece, PIECE);
    if (size == LIBSSH2_ERROR_EAGAIN || size == 0)
        return 0;
    if (size < 0 || buffer->size > MAX_OUTPUT)
        return link_broke(link, exchange->error) - 1;
    if (download)
        return download->write(download->context, exchange->piece, (size_t)size) ? 1 : -1;
    buffer_add(buffer, exchange->piece, (size_t)size);
    return 1;
}

static bool exchange_all(Link *link, Exchange *exchange)
{
    for (;;) {
        int sent = exchange->sent_all ? 0 : send_some(link, exchange);
        /* libssh2 must finish a packet that is half sent before it is asked for anything else. */
        bool blocked = !sent && libssh2_session_block_directions(link->session) & LIBSSH2_SESSION_BLOCK_OUTBOUND &&
                       !exchange->sent_all;
        int output = sent < 0 || blocked ? 0 : receive_some(link, exchange, 0);
        int diagnostics =
            sent < 0 || blocked || output < 0 ? 0 : receive_some(link, exchange, SSH_EXTENDED_DATA_STDERR);
        if (sent < 0 || output < 0 || diagnostics < 0)
            return false;
        if (sent || output || diagnostics)
            link->last_progress = time_steady();
        else if (libssh2_channel_eof(link->channel))
            return true;
        else if (!libssh2_poll_channel_read(link->channel, 0) && !link_await(link))
            return link_broke(link, exchange->error);
    }
}

static bool run(Arena *a, Link *link, SshRequest request, CommandResult *result, Error *error)
{
    AUTO_ARENA scratch = arena_new();
    const char *command = str_format(scratch, "%s; printf '" LAST_WORD "%%d' $? >&2", request.command);
    Exchange exchange = {
        request,       arena_alloc(scratch, PIECE), arena_alloc(scratch, PIECE), {.arena = scratch}, {.arena = scratch},
        .error = error};
    if (!link_complete(link, libssh2_channel_exec(link->channel, command)))
        return link_broke(link, error);
    link_allow(link, request.patience ? request.patience : MINUTE);
    if (!exchange_all(link, &exchange))
        return false;
    const char *diagnostics = buffer_text(&exchange.diagnostics), *word = strstr(diagnostics, LAST_WORD);
    int64_t status;
    if (!word || !str_to_int(word + strlen(LAST_WORD), &status))
        return fail(error, ERROR_TRANSIENT, "SSH to %s: the connection was closed before the command ended",
                    link->place);
    *result = (CommandResult){
        (int)status, secret_new(a, buffer_text(&exchange.output)),
        str_printable(a, str_trim(scratch, str_slice(scratch, diagnostics, (size_t)(word - diagnostics))))};
    return true;
}

bool ssh_run(Arena *a, const SshTarget *target, SshRequest request, CommandResult *result, Error *error)
{
    AUTO_ARENA scratch = arena_new();
    IdleLink *idle = idle_link_of(scratch, target);
    Link *link = link_take(request.logs_in_anew ? NULL : idle, target, error);
    bool ran = link && (!request.command || run(a, link, request, result, error));
    if (ran)
        link_give_back(idle, link);
    else
        link_drop(link);
    return ran;
}
