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
Strings text_diff(Arena *a, const char *before, const char *after)
{
    Strings old = lines_of(a, before), new = lines_of(a, after), diff = {0};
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
