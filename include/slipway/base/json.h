/* JSON, for the edges. Paths are keys joined by dots; a missing value reads as NULL, 0 or false. */
#pragma once

#include "slipway/base/text.h"
#include <jansson.h>

json_t *jown(Arena *a, json_t *value);
/* json_pack, owned by the arena: use `O` for values, never `o`. A NULL text or value is null. */
json_t *jpack(Arena *a, const char *format, ...);
json_t *jparse(Arena *a, const char *text);
/* Compact, in insertion order; the canonical form has sorted keys. */
char *jdump(Arena *a, const json_t *value);
char *jdump_canonical(Arena *a, const json_t *value);
json_t *jclone(Arena *a, const json_t *value);
json_t *jget(const json_t *value, const char *path);
const char *jstr(const json_t *value, const char *path);
/* Also reads numbers that arrive as strings. */
int64_t jint(const json_t *value, const char *path);
bool jbool(const json_t *value, const char *path);
size_t jcount(const json_t *value, const char *path);
Strings jstrings(Arena *a, const json_t *array);
/* Adds every string in it, at any depth. They stay the value's. */
void jcollect_texts(Arena *a, json_t *value, Strings *texts);
Strings jkeys(Arena *a, json_t *object);
json_t *jarray_of(Arena *a, Strings strings);
/* The first item whose `path` is `text`. */
json_t *jfind(const json_t *array, const char *path, const char *text);
/* Makes the objects along the path. A NULL value removes the key. */
void jset(json_t *object, const char *path, json_t *value);
void jset_str(json_t *object, const char *path, const char *text);
void jset_int(json_t *object, const char *path, int64_t number);
/* Objects merge key by key; anything else in `overlay` replaces. */
void jmerge(json_t *base, const json_t *overlay);
/* A string as it is, anything else as JSON. */
const char *jtext(Arena *a, const json_t *value);

#define each_json(item, array)                                                      \
    for (json_t *item##_all = (array), *item = NULL; item##_all; item##_all = NULL) \
        for (size_t item##_index = 0; (item = json_array_get(item##_all, item##_index)); item##_index++)
