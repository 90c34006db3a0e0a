#include "slipway/base.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_OUTPUT = 32 * 1024 * 1024, FIRST_FILE = 3, CHECK_INTERVAL = 50 };

/* With the server's own, that stays under 400 MB. A child counts as what it usually needs until it has had the time to
   grow, and then as what it has. So one that only waits leaves room for others. */
enum { CHILD_MEMORY = 330 * MIB, GROWING_TIME = 10 * SECOND };
static Budget child_memory = BUDGET_OF(CHILD_MEMORY);

bool memory_reserve(Arena *a, int64_t amount, const atomic_bool *stop, Error *error)
{
    Share *share = budget_take(a, &child_memory, amount, MINUTE, stop);
    if (share)
        share_revise(share, amount, amount);
    return share || fail(error, ERROR_TRANSIENT, "Other work holds the memory that this needs.");
}

void command_add(Command *command, ...)
{
    va_list args;
    va_start(args, command);
    for (const char *argument; (argument = va_arg(args, const char *));)
        push(command->arena, command->argv, argument);
    va_end(args);
}

const char *command_binary_file(Command *command, Bytes content)
{
    push(command->arena, command->files, content);
    return str_format(command->arena, "/dev/fd/%zu", FIRST_FILE + command->files.count - 1);
}

const char *command_file(Command *command, const Secret *content)
{
    return command_binary_file(command, bytes_of(secret_reveal(content)));
}

/* The versions that were installed with Slipway come first. */
static const char *find_program(Arena *a, const char *name)
{
    char *self = arena_alloc(a, PATH_MAX + 1);
    const char *own =
        readlink("/proc/self/exe", self, PATH_MAX) > 0 ? str_format(a, "%s/../libexec/slipway", dirname(self)) : "";
    Strings folders =
        str_split(a, str_format(a, "%s:%s", own, str_or(getenv("PATH"), "/usr/local/bin:/usr/bin:/bin")), ":");
    each(folder, folders) {
        const char *path = str_format(a, "%s/%s", *folder, name);
        if (access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

static char *const *terminated(Arena *a, Strings strings)
{
    Text *array = arena_alloc(a, (strings.count + 1) * sizeof(Text));
    for (size_t i = 0; i < strings.count; i++)
        array[i] = strings.items[i];
    return (char *const *)array;
}

static int memory_file(Bytes bytes)
{
    int fd = memfd_create("slipway", MFD_CLOEXEC);
    if (fd >= 0 && bytes.size && pwrite(fd, bytes.data, bytes.size, 0) != (ssize_t)bytes.size) {
        close(fd);
        return -1;
    }
    return fd;
}

/* It runs on the server's memory, so it makes system calls only, and writes only to `moved`. */
_Noreturn static void become(const char *program, char *const *argv, char *const *environment, const int *fds,
                             int *moved, int count, pid_t parent)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent || setpgid(0, 0) < 0)
        _exit(127);
    for (int i = 0; i < count; i++)
        moved[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, count);
    for (int i = 0; i < count; i++)
        if (dup2(moved[i], i) < 0)
            _exit(127);
    close_range((unsigned)count, ~0U, 0);
    execve(program, argv, environment);
    _exit(127);
}

/* Its pages but for those of files, which the kernel can drop. */
static int64_t memory_of(pid_t child)
{
    AUTO_ARENA a = arena_new();
    AUTO_ERROR gone = {0};
    Bytes figures = {0};
    int64_t resident = 0, of_files = 0;
    file_read(a, str_format(a, "/proc/%d/statm", child), KIB, &figures, &gone);
    Strings pages = str_split(a, figures.data, " ");
    return pages.count > 2 && str_to_int(pages.items[1], &resident) && str_to_int(pages.items[2], &of_files)
               ? (resident - of_files) * sysconf(_SC_PAGESIZE)
               : 0;
}

static const char *interruption(const Command *command)
{
    return command->stop && *command->stop ? "was stopped with the server"
           : party_is_cancelled()          ? "was cancelled"
                                           : NULL;
}

static bool fits(const Command *command, pid_t child, Share *share, int64_t age, Error *error)
{
    int64_t used = memory_of(child);
    if (share_revise(share, age < GROWING_TIME && used < command->memory ? command->memory : used, used))
        return true;
    /* It may well fit at another time, unless it took half of the budget or more. */
    return fail(error, used > CHILD_MEMORY / 2 ? ERROR_FAILED : ERROR_TRANSIENT,
                "was ended when it took %s of memory, because Slipway's programs may take %s together.",
                size_format(command->arena, used / MIB * MIB), size_format(command->arena, CHILD_MEMORY));
}

/* Reads both pipes to their end, or says why it gave up. */
static bool collect(const Command *command, pid_t child, Share *share, struct pollfd pipes[2], Buffer streams[2],
                    Error *error)
{
    Arena *a = command->arena;
    int64_t began = time_steady(), end = began + command->timeout;
    char *chunk = arena_alloc(a, 16 * KIB);
    while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
        if (interruption(command))
            return fail(error, ERROR_TRANSIENT, "%s", interruption(command));
        if (time_steady() >= end)
            return fail(error, ERROR_TRANSIENT, "gave no answer within %s", duration_format(a, command->timeout));
        int ready = poll(pipes, 2, CHECK_INTERVAL);
        if (!fits(command, child, share, time_steady() - began, error))
            return false;
        for (int i = 0; ready > 0 && i < 2; i++) {
            if (!pipes[i].revents)
                continue;
            ssize_t size = read(pipes[i].fd, chunk, 16 * KIB);
            if (size > 0)
                buffer_add(&streams[i], chunk, (size_t)size);
            else if (size == 0 || errno != EINTR)
                pipes[i].fd = -1;
            if (streams[i].size > MAX_OUTPUT)
                return fail(error, ERROR_TRANSIENT, "wrote too much");
        }
    }
    return true;
}

/* fork would copy the server's page tables, and posix_spawn cannot have a child die with its parent. */
static pid_t start(const Command *command, const char *program, const int *fds, int count)
{
    Arena *a = command->arena;
    char *const *argv = terminated(a, command->argv), *const *environment = terminated(a, command->environment);
    int *moved = arena_alloc(a, (size_t)count * sizeof(int));
    pid_t parent = getpid();
    pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (child == 0)
        become(program, argv, environment, fds, moved, count, parent); /* NOLINT(clang-analyzer-unix.Vfork) */
    return child;
}

static pid_t spawn(const Command *command, const char *program, int output, int diagnostics)
{
    Arena *a = command->arena;
    int count = FIRST_FILE + (int)command->files.count, *fds = arena_alloc(a, (size_t)count * sizeof(int));
    fds[STDIN_FILENO] = open("/dev/null", O_RDONLY | O_CLOEXEC);
    fds[STDOUT_FILENO] = output;
    fds[STDERR_FILENO] = diagnostics;
    bool ready = true;
    for (int i = 0; i < count; i++) {
        if (i >= FIRST_FILE)
            fds[i] = memory_file(command->files.items[i - FIRST_FILE]);
        ready = ready && fds[i] >= 0;
    }
    pid_t child = ready ? start(command, program, fds, count) : -1;
    int cause = errno;
    for (int i = 0; i < count; i++)
        if (fds[i] >= 0)
            close(fds[i]);
    errno = cause;
    return child;
}

bool command_run(const Command *command, CommandResult *result, Error *error)
{
    Arena *a = command->arena;
    AUTO_ARENA running = arena_new();
    const char *name = command->argv.items[0], *program = find_program(a, name);
    if (!program) {
        error_set(error, ERROR_FAILED, "The program %s is not installed where Slipway runs.", name);
        return fail_hint(error, "Put %s in a folder on the server's PATH.", name);
    }
    Share *share = budget_take(running, &child_memory, command->memory, command->timeout, command->stop);
    if (!share)
        return fail(error, ERROR_TRANSIENT, "%s %s", name,
                    str_or(interruption(command), "had no turn, because other programs hold the memory for it"));
    int output[2] = {-1, -1}, diagnostics[2] = {-1, -1};
    bool piped = pipe2(output, O_CLOEXEC) == 0 && pipe2(diagnostics, O_CLOEXEC) == 0;
    pid_t child = spawn(command, program, output[1], piped ? diagnostics[1] : -1);

    Buffer streams[2] = {{.arena = a}, {.arena = a}};
    struct pollfd pipes[2] = {{output[0], POLLIN, 0}, {diagnostics[0], POLLIN, 0}};
    bool ended = child < 0 ? fail(error, ERROR_TRANSIENT, "could not start: %s", strerrordesc_np(errno))
                           : collect(command, child, share, pipes, streams, error);
    close(output[0]);
    close(diagnostics[0]);
    int status = 0;
    if (child > 0 && !ended) {
        kill(-child, SIGKILL);
        kill(child, SIGKILL);
    }
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (!ended)
        return fail(error, error->kind, "%s %s", name, error->message);
    if (WIFSIGNALED(status))
        return fail(error, ERROR_TRANSIENT, "%s was ended by signal %d", name, WTERMSIG(status));
    *result = (CommandResult){WEXITSTATUS(status), secret_new(a, buffer_text(&streams[0])),
                              str_trim(a, str_printable(a, buffer_text(&streams[1])))};
    return true;
}
