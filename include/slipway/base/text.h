/* Text, lists of texts, and secrets. */
#pragma once

#include "slipway/base/arena.h"
#include <stdarg.h>
#include <stdint.h>

#define PRINTF(text, first) __attribute__((format(printf, text, first)))

typedef const char *Text;
typedef LIST(Text) Strings;

typedef struct {
    const char *data; /* followed by a NUL that size does not count */
    size_t size;
} Bytes;

typedef struct {
    Arena *arena;
    char *data;
    size_t size, capacity;
} Buffer;

void buffer_add(Buffer *buffer, const void *data, size_t size);
void buffer_printf(Buffer *buffer, const char *format, ...) PRINTF(2, 3);
const char *buffer_text(const Buffer *buffer) __attribute__((returns_nonnull));

char *str_copy(Arena *a, const char *text);
char *str_slice(Arena *a, const char *text, size_t size) __attribute__((returns_nonnull));
char *str_format(Arena *a, const char *format, ...) PRINTF(2, 3) __attribute__((returns_nonnull));
char *str_vformat(Arena *a, const char *format, va_list args) PRINTF(2, 0) __attribute__((returns_nonnull));
char *str_trim(Arena *a, const char *text);
char *str_lower(Arena *a, const char *text);
/* Valid UTF-8 without control characters but tab and newline: safe for JSON and for a terminal. */
char *str_printable(Arena *a, const char *text);
char *str_url_encode(Arena *a, const char *text);
/* These four accept NULL. */
bool str_eq(const char *left, const char *right);
bool str_starts(const char *text, const char *prefix);
bool str_has(const char *text, const char *part);
bool str_matches(const char *text, const char *extended_regex);
void patterns_forget(void);
/* Each of the words, in any order and whatever the letters' case. */
bool str_has_words(const char *text, const char *words);
/* At most that many bytes, with "…" for the rest. */
const char *str_shorten(Arena *a, const char *text, size_t size);
bool str_is_utf8(const char *text);
bool str_to_int(const char *text, int64_t *value);
const char *str_or(const char *text, const char *fallback);
char *str_replace(Arena *a, const char *text, const char *part, const char *replacement);
/* Drops empty parts. */
Strings str_split(Arena *a, const char *text, const char *separators);
char *strings_join(Arena *a, Strings strings, const char *separator);
bool strings_have(Strings strings, const char *text);
void strings_add_once(Arena *a, Strings *strings, const char *text);
void strings_sort(Strings *strings);
/* The candidate that `text` most likely misspells, or NULL. */
const char *strings_nearest(Strings candidates, const char *text);

/* Every line of both texts, each after "  ", "- " or "+ ". */
Strings text_diff(Arena *a, const char *before, const char *after);
/* NULL when no line differs. */
const char *text_unified_diff(Arena *a, const char *name, const char *before, const char *after, size_t context);

/* Opaque, so that one cannot reach a format string by accident. */
typedef struct Secret Secret;

const Secret *secret_new(Arena *a, const char *text);
const char *secret_reveal(const Secret *secret);
