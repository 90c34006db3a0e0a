#include "slipway/base.h"

static void release(void *value)
{
    json_decref(value);
}

json_t *jown(Arena *a, json_t *value)
{
    if (value)
        arena_defer(a, release, value);
    return value;
}

/* The format with a `?` after each text or value that has no mark yet, so that a missing one is null. */
static const char *allow_nulls(Arena *a, const char *format)
{
    char *marked = arena_alloc(a, 2 * strlen(format) + 1), *end = marked;
    uint64_t objects = 0; /* a bit for each open bracket, the innermost lowest */
    bool is_key = false;
    for (const char *c = format; *c; c++) {
        *end++ = *c;
        if (*c == '{' || *c == '[')
            objects = objects << 1 | (*c == '{');
        else if (*c == '}' || *c == ']')
            objects >>= 1;
        else if (strchr(" ?*", *c))
            continue;
        else if (!is_key && strchr("sO", *c) && c[1] != '?' && c[1] != '*')
            *end++ = '?';
        is_key = (objects & 1) && (!is_key || *c != 's');
    }
    return marked;
}

json_t *jpack(Arena *a, const char *format, ...)
{
    json_error_t problem;
    va_list args;
    va_start(args, format);
    json_t *value = json_vpack_ex(&problem, 0, allow_nulls(a, format), args);
    va_end(args);
    if (!value) {
        log_line("cannot build JSON from \"%s\": %s", format, problem.text);
        abort();
    }
    return jown(a, value);
}

json_t *jparse(Arena *a, const char *text)
{
    return text ? jown(a, json_loads(text, JSON_DECODE_ANY, NULL)) : NULL;
}

static int append(const char *data, size_t size, void *buffer)
{
    buffer_add(buffer, data, size);
    return 0;
}

static char *dump(Arena *a, const json_t *value, size_t flags)
{
    Buffer text = {.arena = a};
    json_dump_callback(value ? value : json_null(), append, &text,
                       flags | JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return text.data;
}

char *jdump(Arena *a, const json_t *value)
{
    return dump(a, value, 0);
}

char *jdump_canonical(Arena *a, const json_t *value)
{
    return dump(a, value, JSON_SORT_KEYS);
}

json_t *jclone(Arena *a, const json_t *value)
{
    return jown(a, json_deep_copy(value));
}

json_t *jget(const json_t *value, const char *path)
{
    while (value && *path) {
        size_t size = strcspn(path, ".");
        value = json_object_getn(value, path, size);
        path += size + (path[size] == '.');
    }
    return json_is_null(value) ? NULL : (json_t *)value;
}

const char *jstr(const json_t *value, const char *path)
{
    return json_string_value(jget(value, path));
}

int64_t jint(const json_t *value, const char *path)
{
    const json_t *found = jget(value, path);
    int64_t number = json_integer_value(found);
    if (json_is_real(found) && json_real_value(found) > -9e18 && json_real_value(found) < 9e18)
        number = (int64_t)json_real_value(found);
    str_to_int(json_string_value(found), &number);
    return number;
}

bool jbool(const json_t *value, const char *path)
{
    return json_is_true(jget(value, path)) || jint(value, path) != 0;
}

size_t jcount(const json_t *value, const char *path)
{
    const json_t *found = jget(value, path);
    return json_array_size(found) + json_object_size(found);
}

Strings jstrings(Arena *a, const json_t *array)
{
    Strings strings = {0};
    each_json(item, (json_t *)array)
        if (json_is_string(item))
            push(a, strings, str_copy(a, json_string_value(item)));
    return strings;
}

void jcollect_texts(Arena *a, json_t *value, Strings *texts)
{
    const char *key;
    json_t *member;
    json_object_foreach(value, key, member)
        jcollect_texts(a, member, texts);
    each_json(item, value)
        jcollect_texts(a, item, texts);
    if (json_is_string(value))
        push(a, *texts, json_string_value(value));
}

Strings jkeys(Arena *a, json_t *object)
{
    Strings keys = {0};
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        push(a, keys, str_copy(a, json_object_iter_key(at)));
    return keys;
}

json_t *jarray_of(Arena *a, Strings strings)
{
    json_t *array = jpack(a, "[]");
    each(text, strings)
        json_array_append_new(array, json_string(*text));
    return array;
}

json_t *jfind(const json_t *array, const char *path, const char *text)
{
    each_json(item, (json_t *)array)
        if (str_eq(jstr(item, path), text))
            return item;
    return NULL;
}

void jset(json_t *object, const char *path, json_t *value)
{
    for (size_t size; object && path[size = strcspn(path, ".")]; path += size + 1) {
        if (value && !json_is_object(json_object_getn(object, path, size)))
            json_object_setn_new(object, path, size, json_object());
        object = json_object_getn(object, path, size);
    }
    if (value)
        json_object_set(object, path, value);
    else
        json_object_del(object, path);
}

void jset_str(json_t *object, const char *path, const char *text)
{
    json_t *value = json_string(text);
    jset(object, path, value);
    json_decref(value);
}

void jset_int(json_t *object, const char *path, int64_t number)
{
    json_t *value = json_integer(number);
    jset(object, path, value);
    json_decref(value);
}

void jmerge(json_t *base, const json_t *overlay)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)overlay, key, value) {
        if (json_is_object(value) && json_is_object(json_object_get(base, key)))
            jmerge(json_object_get(base, key), value);
        else
            json_object_set_new(base, key, json_deep_copy(value));
    }
}

const char *jtext(Arena *a, const json_t *value)
{
    return json_is_string(value) ? json_string_value(value) : jdump(a, value);
}
