#include "slipway/base.h"

enum { MAX_CELLS = 4 * 1024 * 1024 };

static Strings lines_of(Arena *a, const char *text)
{
    Strings lines = {0};
    for (size_t size; *text; text += size + (text[size] == '\n'))
        push(a, lines, str_slice(a, text, size = strcspn(text, "\n")));
    return lines;
}

/* The longest common subsequence. Texts too large for its table count as wholly changed. */
static Strings align(Arena *a, Strings old, Strings new, Strings diff)
{
    size_t width = new.count + 1, cells = (old.count + 1) * width;
    uint16_t *common = cells <= MAX_CELLS ? arena_alloc(a, cells * sizeof *common) : NULL;
    for (size_t i = old.count; common && i-- > 0;) {
        for (size_t j = new.count; j-- > 0;) {
            uint16_t *cell = &common[i * width + j];
            *cell = str_eq(old.items[i], new.items[j]) ? cell[width + 1] + 1
                    : cell[width] > cell[1]            ? cell[width]
                                                       : cell[1];
        }
    }
    for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
        bool both = i < old.count && j < new.count;
        if (both && str_eq(old.items[i], new.items[j])) {
            push(a, diff, str_format(a, "  %s", old.items[i++]));
            j++;
        } else if (both ? !common || common[(i + 1) * width + j] >= common[i * width + j + 1] : i < old.count) {
            push(a, diff, str_format(a, "- %s", old.items[i++]));
        } else {
            push(a, diff, str_format(a, "+ %s", new.items[j++]));
        }
    }
    return diff;
}

Strings text_diff(Arena *a, const char *before, const char *after)
{
    Strings old = lines_of(a, before), new = lines_of(a, after), diff = {0};
    size_t shorter = old.count < new.count ? old.count : new.count, head = 0, tail = 0;
    for (; head < shorter && str_eq(old.items[head], new.items[head]); head++)
        push(a, diff, str_format(a, "  %s", old.items[head]));
    while (head + tail < shorter && str_eq(old.items[old.count - tail - 1], new.items[new.count - tail - 1]))
        tail++;
    diff = align(a, (Strings){head ? old.items + head : old.items, old.count - head - tail, 0},
                 (Strings){head ? new.items + head : new.items, new.count - head - tail, 0}, diff);
    for (size_t i = old.count - tail; i < old.count; i++)
        push(a, diff, str_format(a, "  %s", old.items[i]));
    return diff;
}

static bool is_near_change(Strings lines, size_t index, size_t context)
{
    for (size_t i = index > context ? index - context : 0; i < lines.count && i <= index + context; i++)
        if (*lines.items[i] != ' ')
            return true;
    return false;
}

const char *text_unified_diff(Arena *a, const char *name, const char *before, const char *after, size_t context)
{
    AUTO_ARENA scratch = arena_new();
    Strings lines = text_diff(scratch, before, after);
    Buffer hunks = {.arena = scratch};
    for (size_t i = 0, old = 0, new = 0; i < lines.count; i++, old++, new ++) {
        Buffer hunk = {.arena = scratch};
        size_t old_start = old, new_start = new;
        for (; i < lines.count && is_near_change(lines, i, context); i++) {
            old += *lines.items[i] != '+';
            new += *lines.items[i] != '-';
            buffer_printf(&hunk, "%c%s\n", *lines.items[i], lines.items[i] + 2);
        }
        if (hunk.size)
            buffer_printf(&hunks, "@@ -%zu,%zu +%zu,%zu @@\n%s", old_start + (old > old_start), old - old_start,
                          new_start + (new > new_start), new - new_start, hunk.data);
    }
    return hunks.size ? str_format(a, "--- a/%s\n+++ b/%s\n%s", name, name, hunks.data) : NULL;
}
