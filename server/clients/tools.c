#include "slipway/clients.h"

Command tool_command(Arena *a, const Tools *tools, const char *program, int64_t timeout, int64_t memory)
{
    Command command = {.arena = a, .timeout = timeout, .memory = memory, .stop = &tools->stop};
    command_add(&command, program, NULL);
    push(a, command.environment, str_format(a, "HOME=%s", tools->home));
    /* Go collects its garbage more eagerly near this. */
    push(a, command.environment, str_format(a, "GOMEMLIMIT=%lld", (long long)memory));
    static const char *const inherited[] = {"PATH", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR"};
    for (size_t i = 0; i < COUNT(inherited); i++)
        if (getenv(inherited[i]))
            push(a, command.environment, str_format(a, "%s=%s", inherited[i], getenv(inherited[i])));
    return command;
}
