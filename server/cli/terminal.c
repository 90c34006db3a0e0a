/* Text in and out. Whatever the server sends is stripped of control characters before it is shown. */
#include "internal.h"

#include <termios.h>
#include <unistd.h>

bool is_terminal(FILE *stream)
{
    return isatty(fileno(stream)) && !str_eq(getenv("TERM"), "dumb");
}

const char *styled(Arena *a, const char *style, const char *text)
{
    text = str_printable(a, text);
    return is_terminal(stdout) && !getenv("NO_COLOR") ? str_format(a, "\033[%sm%s\033[0m", style, text) : text;
}

void say(const char *format, ...)
{
    AUTO_ARENA a = arena_new();
    va_list args;
    va_start(args, format);
    puts(str_printable(a, str_vformat(a, format, args)));
    va_end(args);
}

int print_json(const json_t *value)
{
    if (!value)
        return EXIT_FAILURE;
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    putchar('\n');
    return EXIT_SUCCESS;
}

static const char *plain(Arena *a, json_t *value)
{
    Strings parts = {0};
    const char *key;
    json_t *member;
    each_json(item, value)
        push(a, parts, json_is_object(item) ? str_format(a, "{%s}", plain(a, item)) : plain(a, item));
    json_object_foreach(value, key, member)
        if (!json_is_null(member))
            push(a, parts, str_format(a, "%s: %s", key, plain(a, member)));
    const char *text = json_is_array(value) || json_is_object(value) ? strings_join(a, parts, ", ")
                       : value && !json_is_null(value)               ? jtext(a, value)
                                                                     : "";
    return str_or(strings_join(a, str_split(a, text, "\n\t"), " "), "-");
}

void print_table(Arena *a, json_t *rows, const char *columns, const char *when_empty)
{
    size_t count = json_array_size(rows);
    if (!count) {
        say("%s", when_empty);
        return;
    }
    Strings names = str_split(a, columns, " ");
    Buffer *lines = arena_alloc(a, (count + 1) * sizeof(Buffer));
    Text *cells = arena_alloc(a, (count + 1) * sizeof(Text));
    each(column, names) {
        int width = 0;
        for (size_t row = 0; row <= count; row++) {
            cells[row] = row ? plain(a, jget(json_array_get(rows, row - 1), strchr(*column, '=') + 1))
                             : str_slice(a, *column, strcspn(*column, "="));
            width = (int)strlen(cells[row]) > width ? (int)strlen(cells[row]) : width;
        }
        for (size_t row = 0; row <= count; row++) {
            lines[row].arena = a;
            buffer_printf(&lines[row], "%-*s  ", width, cells[row]);
        }
    }
    for (size_t row = 0; row <= count; row++)
        puts(styled(a, row ? "0" : "2", str_trim(a, buffer_text(&lines[row]))));
}

int print_list(Cli *cli, json_t *rows, const char *columns, const char *when_empty)
{
    if (!rows || cli->json)
        return print_json(rows);
    print_table(cli->arena, rows, columns, when_empty);
    return EXIT_SUCCESS;
}

void print_problems(Arena *a, FILE *stream, const char *file, json_t *problems)
{
    each_json(problem, problems) {
        const char *path = str_or(jstr(problem, "path"), NULL), *hint = str_or(jstr(problem, "hint"), NULL);
        const char *place =
            file ? str_format(a, "%s:%d:%d: ", file, (int)jint(problem, "line"), (int)jint(problem, "column")) : "";
        const char *severity = str_eq(jstr(problem, "severity"), "warning") ? "warning: " : file ? "" : "error: ";
        fputs(str_printable(a, str_format(a, "%s%s%s%s%s\n%s", place, severity, file && path ? path : "",
                                          file && path ? ": " : "", jstr(problem, "message"),
                                          hint ? str_format(a, "  %s\n", hint) : "")),
              stream);
    }
}

static void print_change(Arena *a, const json_t *change)
{
    const char *action = jstr(change, "action");
    bool creates = str_eq(action, "create"), destroys = jbool(change, "destructive");
    const char *heading = str_format(a, "%s %s %s",
                                     destroys  ? "-"
                                     : creates ? "+"
                                               : "~",
                                     action, jstr(change, "target"));
    printf("%s  %s\n",
           styled(a,
                  destroys  ? "1;31"
                  : creates ? "1;32"
                            : "1;33",
                  heading),
           str_printable(a, jstr(change, "summary")));
    Strings facts = {0};
    each_json(field, jget(change, "fields")) {
        const char *path = jstr(field, "path"), *why = jstr(field, "why");
        json_t *from = jget(field, "from"), *to = jget(field, "to");
        if (!why && !jget(field, "effect") && (!from || !to))
            push(a, facts, str_format(a, "%s %s", path, plain(a, to ? to : from)));
        else
            say("    %s: %s -> %s%s", path, plain(a, from), plain(a, to),
                !why                    ? ""
                : jstr(field, "effect") ? str_format(a, "  [%s] %s", jstr(field, "effect"), why)
                                        : str_format(a, "  %s", why));
    }
    if (facts.count)
        say("    %s", strings_join(a, facts, ", "));
}

void print_changes(Arena *a, json_t *changes)
{
    bool announced = false;
    for (int destructive = 0; destructive <= 1; destructive++) {
        each_json(change, changes) {
            if (jbool(change, "destructive") != destructive)
                continue;
            if (destructive && !announced)
                printf("\n%s\n", styled(a, "1;31", "Destructive:"));
            announced = destructive;
            print_change(a, change);
        }
    }
}

const char *ask(Arena *a, const char *prompt, bool hidden)
{
    struct termios before, quiet;
    bool interactive = tcgetattr(STDIN_FILENO, &before) == 0;
    if (interactive) {
        quiet = before;
        quiet.c_lflag = hidden ? (quiet.c_lflag & ~(tcflag_t)ECHO) | ECHONL : quiet.c_lflag;
        tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
        fputs(prompt, stderr);
    }
    Buffer line = {.arena = a};
    for (char c; line.size < 4096 && read(STDIN_FILENO, &c, 1) == 1 && c != '\n';)
        buffer_add(&line, &c, 1);
    if (interactive)
        tcsetattr(STDIN_FILENO, TCSANOW, &before);
    return str_trim(a, str_printable(a, buffer_text(&line)));
}

const char *read_text_file(Cli *cli, const char *path)
{
    Bytes file;
    return file_read(cli->arena, path, 2 * MAX_DEFINITION_SIZE, &file, &cli->error)
               ? text_decode(cli->arena, file, path, &cli->error)
               : NULL;
}
