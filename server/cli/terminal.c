/* Text in and out. Whatever the server sends is stripped of control characters before it is shown. */
#include "internal.h"

#include <sys/ioctl.h>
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

size_t terminal_width(FILE *stream)
{
    struct winsize window = {0};
    if (!is_terminal(stream))
        return 0;
    ioctl(fileno(stream), TIOCGWINSZ, &window);
    return window.ws_col > 20 ? window.ws_col : 80;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xC0) != 0x80;
    return width;
}

/* With the spaces before it. A command between backticks counts as one word, if it fits, so that it can be copied. */
static size_t next_word(const char *text, size_t room)
{
    size_t gap = strspn(text, " "), size = gap;
    size_t quoted = text[gap] == '`' ? strcspn(text + gap + 1, "`\n") : 0;
    size += quoted + 4 < room ? quoted : 0;
    return size + strcspn(text + size, " \n");
}

const char *wrapped(Arena *a, const char *text, size_t width, size_t hang)
{
    Buffer out = {.arena = a};
    size_t column = 0, margin = 0;
    if (!width)
        return text;
    for (size_t size; *text; text += size) {
        margin = column ? margin : strspn(text, " ") + hang;
        size = *text == '\n' ? 1 : next_word(text, width > margin ? width - margin : 0);
        const char *word = str_slice(a, text, size);
        if (column > margin && *word == ' ' && column + text_width(word) > width) {
            buffer_printf(&out, "\n%*s", (int)margin, "");
            word += strspn(word, " ");
            column = margin;
        }
        buffer_printf(&out, "%s", word);
        column = *word == '\n' ? 0 : column + text_width(word);
    }
    return buffer_text(&out);
}

PRINTF(3, 0) static void put_line(FILE *stream, size_t width, const char *format, va_list args)
{
    AUTO_ARENA a = arena_new();
    fprintf(stream, "%s\n", wrapped(a, str_printable(a, str_vformat(a, format, args)), width, 0));
}

void say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    put_line(stdout, terminal_width(stdout), format, args);
    va_end(args);
}

void warn(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    put_line(stderr, terminal_width(stderr), format, args);
    va_end(args);
}

void say_verbatim(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    put_line(stdout, 0, format, args);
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

const char *plain(Arena *a, json_t *value)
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

const char *problem_text(Arena *a, const json_t *problem)
{
    const char *path = str_or(jstr(problem, "path"), NULL), *hint = str_or(jstr(problem, "hint"), NULL),
               *file = jstr(problem, "file");
    const char *place =
        file ? str_format(a, "%s:%d:%d: ", file, (int)jint(problem, "line"), (int)jint(problem, "column")) : "";
    const char *severity = str_eq(jstr(problem, "severity"), "warning") ? "warning: " : file ? "" : "error: ";
    return str_printable(a, str_format(a, "%s%s%s%s%s%s", place, severity, file && path ? path : "",
                                       file && path ? ": " : "", jstr(problem, "message"),
                                       hint ? str_format(a, "\n  %s", hint) : ""));
}

/* Errors come last, where a reader looks first. */
void print_problems(Arena *a, FILE *stream, json_t *problems)
{
    for (int warnings = 1; warnings >= 0; warnings--)
        each_json(problem, problems)
            if (str_eq(jstr(problem, "severity"), "warning") == warnings)
                fprintf(stream, "%s\n", wrapped(a, problem_text(a, problem), terminal_width(stream), 0));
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
