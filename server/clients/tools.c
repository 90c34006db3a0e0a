#include "slipway/clients.h"

Command tool_command(Arena *a, const Tools *tools, const char *program, int64_t timeout)
{
    Command command = {.arena = a, .timeout = timeout, .stop = &tools->stop};
    command_add(&command, program, NULL);
    push(a, command.environment, str_format(a, "HOME=%s", tools->home));
    static const char *const inherited[] = {"PATH", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR"};
    for (size_t i = 0; i < COUNT(inherited); i++)
        if (getenv(inherited[i]))
            push(a, command.environment, str_format(a, "%s=%s", inherited[i], getenv(inherited[i])));
    return command;
}
