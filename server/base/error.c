#include "slipway/base.h"

#include <stdio.h>

void error_clear(Error *error)
{
    free(error->message);
    free(error->hint);
    *error = (Error){0};
}

PRINTF(1, 0) static char *printable(const char *format, va_list args)
{
    AUTO_ARENA a = arena_new();
    char *text = strdup(str_printable(a, str_vformat(a, format, args)));
    if (!text)
        abort();
    return text;
}

void error_set(Error *error, ErrorKind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *message = printable(format, args);
    va_end(args);
    free(error->message);
    error->kind = kind;
    error->message = message;
}

void error_set_hint(Error *error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *hint = printable(format, args);
    va_end(args);
    free(error->hint);
    error->hint = hint;
}

void log_line(const char *format, ...)
{
    AUTO_ARENA a = arena_new();
    va_list args;
    va_start(args, format);
    fprintf(stderr, "%s %s\n", time_format(a, time_now()), str_printable(a, str_vformat(a, format, args)));
    va_end(args);
}
