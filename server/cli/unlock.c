/* A master key's passphrase reaches the server through a socket in the data folder. It cannot come over HTTPS, because
   the TLS key is among what it opens. */
#include "internal.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { LONGEST = 4096 };

/* By way of the open folder, since a socket's path must be short. */
static int open_socket(const char *folder, bool listening)
{
    int directory = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC),
        fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/unlock", directory);
    if (listening)
        unlink(address.sun_path);
    bool ready = listening ? bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 4) == 0
                           : connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    close(directory);
    if (!ready)
        close(fd);
    return ready ? fd : -1;
}

static bool hear(int listener, bool (*try)(void *context, const Secret *passphrase, Error *error), void *context)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR error = {0};
    char *passphrase = arena_alloc(a, LONGEST + 1);
    int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){5, 0}, sizeof(struct timeval));
    bool opened = recv(peer, passphrase, LONGEST, 0) > 0 && try(context, secret_new(a, passphrase), &error);
    const char *answer = opened ? "ok" : str_or(error.message, "No passphrase came.");
    send(peer, answer, strlen(answer), 0);
    close(peer);
    return opened;
}

bool await_passphrase(Cli *cli, const char *folder, bool (*try)(void *context, const Secret *passphrase, Error *error),
                      void *context)
{
    sigset_t signals;
    pthread_sigmask(SIG_BLOCK, NULL, &signals);
    struct pollfd sources[] = {{open_socket(folder, true), POLLIN, 0},
                               {signalfd(-1, &signals, SFD_CLOEXEC), POLLIN, 0}};
    bool opened = false;
    if (sources[0].fd < 0)
        error_set(&cli->error, ERROR_FAILED, "Cannot wait for the passphrase in %s.", folder);
    else
        log_line("the master key has a passphrase; waiting for `slipway unlock`");
    while (sources[0].fd >= 0 && !opened && !sources[1].revents) {
        tell_supervisor("READY=1\nWATCHDOG=1\nSTATUS=Locked: run `slipway unlock`");
        opened = poll(sources, COUNT(sources), 10000) > 0 && sources[0].revents && hear(sources[0].fd, try, context);
    }
    close(sources[0].fd);
    close(sources[1].fd);
    unlink(str_format(cli->arena, "%s/unlock", folder));
    return opened;
}

int run_unlock(Cli *cli)
{
    Arena *a = cli->arena;
    const char *folder = store_options(cli).folder, *passphrase = ask(a, "The master key's passphrase: ", true);
    char *answer = arena_alloc(a, LONGEST + 1);
    int fd = open_socket(folder, false);
    if (fd < 0 || send(fd, passphrase, strlen(passphrase), 0) < 0 || recv(fd, answer, LONGEST, 0) <= 0)
        error_set(&cli->error, ERROR_FAILED, "No server waits for a passphrase in %s.", folder);
    else if (!str_eq(answer, "ok"))
        error_set(&cli->error, ERROR_FAILED, "%s", answer);
    close(fd);
    if (!cli->error.kind)
        say(cli->json ? "{}" : "Slipway is unlocked.");
    return cli->error.kind ? EXIT_FAILURE : EXIT_SUCCESS;
}
