/* Tables. A pipe gets every column as it is; a terminal gets what fits. */
#include "internal.h"

#include <time.h>

enum { GAP = 2, NARROWEST_LAST_COLUMN = 24 };

typedef struct {
    Strings cells; /* the heading first */
    size_t width;
    bool optional, empty;
} Column;
typedef LIST(Column) Columns;

static const char *local_time(Arena *a, const char *text)
{
    int64_t moment;
    char shown[32];
    struct tm parts;
    if (!str_matches(text, "^[0-9-]{10}T[0-9:.]+Z$") || !time_parse(text, &moment))
        return text;
    strftime(shown, sizeof shown, "%F %R", localtime_r(&(time_t){moment / SECOND}, &parts));
    return str_copy(a, shown);
}

static Column read_column(Arena *a, json_t *rows, const char *described, bool for_people)
{
    Column column = {.optional = *described == '?', .empty = true};
    described += column.optional;
    push(a, column.cells, str_slice(a, described, strcspn(described, "=")));
    each_json(row, rows) {
        const char *cell = str_printable(a, plain(a, jget(row, strchr(described, '=') + 1)));
        push(a, column.cells, for_people ? local_time(a, cell) : cell);
        column.empty = column.empty && str_eq(cell, "-");
    }
    each(cell, column.cells)
        column.width = text_width(*cell) > column.width ? text_width(*cell) : column.width;
    return column;
}

/* The last column can be broken into lines. */
static size_t least_width(Columns columns)
{
    size_t sum = 0;
    each(column, columns)
        sum += column + 1 < columns.items + columns.count ? column->width + GAP
               : column->width < NARROWEST_LAST_COLUMN    ? column->width
                                                          : NARROWEST_LAST_COLUMN;
    return sum;
}

static Columns fitting(Columns columns, size_t width)
{
    for (size_t i = columns.count; i-- > 1 && least_width(columns) > width;)
        if (columns.items[i].optional)
            memmove(&columns.items[i], &columns.items[i + 1], (--columns.count - i) * sizeof(Column));
    return columns;
}

static void print_row(Arena *a, Columns columns, size_t row, size_t width)
{
    Buffer start = {.arena = a};
    for (const Column *column = columns.items; column + 1 < columns.items + columns.count; column++)
        buffer_printf(&start, "%s%*s", column->cells.items[row],
                      (int)(column->width + GAP - text_width(column->cells.items[row])), "");
    size_t margin = text_width(buffer_text(&start));
    const char *last = wrapped(a, columns.items[columns.count - 1].cells.items[row], width ? width - margin : 0, 0);
    last = str_replace(a, last, "\n", str_format(a, "\n%*s", (int)margin, ""));
    puts(styled(a, row ? "0" : "2", str_format(a, "%s%s", buffer_text(&start), last)));
}

static void print_record(Arena *a, Columns columns, size_t row, size_t width)
{
    enum { LABEL_WIDTH = 14 };
    if (row > 1)
        putchar('\n');
    each(column, columns)
        puts(wrapped(a, str_format(a, "%-*s %s", LABEL_WIDTH - 1, column->cells.items[0], column->cells.items[row]),
                     width, LABEL_WIDTH));
}

void print_table(Arena *a, json_t *rows, const char *described, const char *when_empty)
{
    size_t count = json_array_size(rows), width = terminal_width(stdout);
    Strings names = str_split(a, described, " ");
    Columns columns = {0};
    each(name, names) {
        Column column = read_column(a, rows, *name, width);
        if (!width || !column.empty)
            push(a, columns, column);
    }
    if (!count || !columns.count) {
        say("%s", when_empty);
        return;
    }
    columns = width ? fitting(columns, width) : columns;
    bool fits = !width || least_width(columns) <= width;
    for (size_t row = !fits; row <= count; row++)
        (fits ? print_row : print_record)(a, columns, row, width);
}

int print_list(Cli *cli, json_t *rows, const char *columns, const char *when_empty)
{
    if (!rows || cli->json)
        return print_json(rows);
    print_table(cli->arena, rows, columns, when_empty);
    return EXIT_SUCCESS;
}
