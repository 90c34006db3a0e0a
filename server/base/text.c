#include "slipway/base.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>

void buffer_add(Buffer *buffer, const void *data, size_t size)
{
    if (!buffer->data || buffer->size + size + 1 > buffer->capacity) {
        buffer->capacity = (buffer->size + size + 64) * 2;
        char *larger = arena_alloc(buffer->arena, buffer->capacity);
        if (buffer->data)
            memcpy(larger, buffer->data, buffer->size);
        buffer->data = larger;
    }
    if (size)
        memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    buffer->data[buffer->size] = 0;
}

void buffer_printf(Buffer *buffer, const char *format, ...)
{
    AUTO_ARENA scratch = arena_new();
    va_list args;
    va_start(args, format);
    const char *text = str_vformat(scratch, format, args);
    va_end(args);
    buffer_add(buffer, text, strlen(text));
}

const char *buffer_text(const Buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

Bytes bytes_of(const char *text)
{
    return (Bytes){text, text ? strlen(text) : 0};
}

char *str_slice(Arena *a, const char *text, size_t size)
{
    char *copy = arena_alloc(a, size + 1);
    if (size)
        memcpy(copy, text, size);
    return copy;
}

char *str_copy(Arena *a, const char *text)
{
    return text ? str_slice(a, text, strlen(text)) : NULL;
}

char *str_vformat(Arena *a, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    int size = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (size < 0)
        abort();
    char *text = arena_alloc(a, (size_t)size + 1);
    vsnprintf(text, (size_t)size + 1, format, args);
    return text;
}

char *str_format(Arena *a, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = str_vformat(a, format, args);
    va_end(args);
    return text;
}

char *str_trim(Arena *a, const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t size = strlen(text);
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    return str_slice(a, text, size);
}

char *str_lower(Arena *a, const char *text)
{
    char *lower = str_copy(a, text);
    for (char *c = lower; c && *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return lower;
}

/* The length of the UTF-8 sequence at `c`, or 0 when it is malformed. */
static size_t sequence_length(const unsigned char *c)
{
    if (*c < 0x80)
        return 1;
    if (*c < 0xC2 || *c > 0xF4)
        return 0;
    size_t length = *c < 0xE0 ? 2 : *c < 0xF0 ? 3 : 4;
    uint32_t point = *c & (0xFFU >> (length + 1));
    for (size_t i = 1; i < length; i++) {
        if ((c[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (c[i] & 0x3FU);
    }
    bool overlong = (length == 3 && point < 0x800) || (length == 4 && point < 0x10000);
    return overlong || point > 0x10FFFF || (point >= 0xD800 && point <= 0xDFFF) ? 0 : length;
}

bool str_is_utf8(const char *text)
{
    for (size_t length; *text; text += length)
        if (!(length = sequence_length((const unsigned char *)text)))
            return false;
    return true;
}

char *str_printable(Arena *a, const char *text)
{
    char *clean = arena_alloc(a, strlen(text) + 1), *out = clean;
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        size_t length = sequence_length(c);
        bool control = (*c < 0x20 && *c != '\n' && *c != '\t') || *c == 0x7F || (*c == 0xC2 && c[1] < 0xA0);
        if (length && !control)
            out = mempcpy(out, c, length);
        else if (*c != '\r')
            *out++ = '?';
        c += length ? length : 1;
    }
    return clean;
}

char *str_url_encode(Arena *a, const char *text)
{
    char *encoded = arena_alloc(a, strlen(text) * 3 + 1), *out = encoded;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (isalnum(*c) || strchr("-._~", *c))
            *out++ = (char)*c;
        else
            out += snprintf(out, 4, "%%%02X", *c);
    }
    return encoded;
}

bool str_eq(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

bool str_starts(const char *text, const char *prefix)
{
    return text && prefix && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool str_has(const char *text, const char *part)
{
    return text && part && strstr(text, part);
}

bool str_to_int(const char *text, int64_t *value)
{
    if (!text || !isdigit((unsigned char)text[*text == '-']))
        return false;
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (errno || *end)
        return false;
    *value = number;
    return true;
}

const char *str_or(const char *text, const char *fallback)
{
    return text && *text ? text : fallback;
}

Strings str_split(Arena *a, const char *text, const char *separators)
{
    Strings parts = {0};
    while (text && *(text += strspn(text, separators))) {
        size_t size = strcspn(text, separators);
        push(a, parts, str_slice(a, text, size));
        text += size;
    }
    return parts;
}

char *strings_join(Arena *a, Strings strings, const char *separator)
{
    Buffer joined = {.arena = a};
    buffer_add(&joined, "", 0);
    each(text, strings)
        buffer_printf(&joined, "%s%s", text == strings.items ? "" : separator, *text);
    return joined.data;
}

bool strings_have(Strings strings, const char *text)
{
    each(candidate, strings)
        if (str_eq(*candidate, text))
            return true;
    return false;
}

void strings_add_once(Arena *a, Strings *strings, const char *text)
{
    if (!strings_have(*strings, text))
        push(a, *strings, text);
}

static int compare_strings(const void *left, const void *right)
{
    return strverscmp(*(const Text *)left, *(const Text *)right);
}

void strings_sort(Strings *strings)
{
    if (strings->count)
        qsort(strings->items, strings->count, sizeof(Text), compare_strings);
}

static size_t edit_distance(const char *from, const char *to)
{
    AUTO_ARENA a = arena_new();
    size_t width = strlen(to), *row = arena_alloc(a, (width + 1) * sizeof(size_t));
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (; *from; from++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replace = diagonal + (tolower((unsigned char)*from) != tolower((unsigned char)to[j - 1]));
            size_t insert = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = replace < insert ? replace : insert;
        }
    }
    return row[width];
}

const char *strings_nearest(Strings candidates, const char *text)
{
    if (strlen(text) > 128)
        return NULL;
    const char *nearest = NULL;
    size_t limit = strlen(text) / 4 + 1, best = (limit < 2 ? 2 : limit) + 1;
    each(candidate, candidates) {
        size_t distance = edit_distance(text, *candidate);
        if (distance < best) {
            best = distance;
            nearest = *candidate;
        }
    }
    each(candidate, candidates)
        if (!nearest && *candidate && strlen(text) >= 3 && strcasestr(*candidate, text))
            nearest = *candidate;
    return nearest;
}

char *str_replace(Arena *a, const char *text, const char *part, const char *replacement)
{
    Buffer result = {.arena = a};
    for (const char *found; *part && (found = strstr(text, part)); text = found + strlen(part))
        buffer_printf(&result, "%.*s%s", (int)(found - text), text, replacement);
    buffer_printf(&result, "%s", text);
    return result.data;
}

const char *str_shorten(Arena *a, const char *text, size_t size)
{
    if (strlen(text) <= size)
        return text;
    for (size -= strlen("…"); size && (text[size] & 0xC0) == 0x80;)
        size--;
    return str_format(a, "%.*s…", (int)size, text);
}
