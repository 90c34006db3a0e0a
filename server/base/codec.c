#include "slipway/base.h"

/* Any LIST. It is copied in and out, because its own type is another. */
typedef LIST(char) AnyList;

bool decode(Arena *a, const Codec *codec, const json_t *json, void *value, const char *what, Error *error)
{
    return codec->read(a, codec, json ? json : json_null(), value, error) ||
           fail(error, ERROR_FAILED, "%s cannot be read: %s%s.", what, *error->message == ' ' ? "it" : "",
                error->message);
}

json_t *encode(Arena *a, const Codec *codec, const void *value)
{
    return codec->write(a, codec, value, true);
}

static bool fail_within(Error *error, const char *path)
{
    return fail(error, ERROR_FAILED, "%s%s%s", path, *path && *error->message != ' ' ? "." : "", error->message);
}

/* ---- Scalars. Proxmox gives numbers as text, text as numbers, and flags as either. ---- */

static bool read_scalar(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    if (json_is_object(json) || json_is_array(json))
        return fail(error, ERROR_FAILED, " is not a single value");
    if (codec == &text_codec)
        *(Text *)value = json_is_null(json) ? NULL : str_copy(a, jtext(a, json));
    else if (codec == &flag_codec)
        *(bool *)value = jbool(json, "");
    else if (codec == &int_codec)
        *(int *)value = (int)jint(json, "");
    else if (codec == &int64_codec || codec == &id_codec)
        *(int64_t *)value = jint(json, "");
    else if (codec == &size_codec)
        *(size_t *)value = (size_t)jint(json, "");

    else if (!duration_parse(json_string_value(json), value))
        return fail(error, ERROR_FAILED, " is not a duration");
    return true;
}

static json_t *write_scalar(Arena *a, const Codec *codec, const void *value, bool always)
{
    if (codec == &text_codec) {
        const char *text = *(const Text *)value;
        return text     ? jown(a, json_string_nocheck(str_is_utf8(text) ? text : str_printable(a, text)))
               : always ? json_null()
                        : NULL;
    }
    if (codec == &flag_codec)
        return *(const bool *)value || always ? json_boolean(*(const bool *)value) : NULL;
    int64_t number = codec == &int_codec    ? *(const int *)value
                     : codec == &size_codec ? (int64_t) * (const size_t *)value
                                            : *(const int64_t *)value;
    if (!number && !always)
        return NULL;
    if (!number && codec == &id_codec)
        return json_null();
    return codec == &duration_codec ? jpack(a, "s", duration_format(a, number)) : jown(a, json_integer(number));
}

const Codec text_codec = {read_scalar, write_scalar, .size = sizeof(Text)};
const Codec flag_codec = {read_scalar, write_scalar, .size = sizeof(bool)};
const Codec int_codec = {read_scalar, write_scalar, .size = sizeof(int)};
const Codec int64_codec = {read_scalar, write_scalar, .size = sizeof(int64_t)};
const Codec size_codec = {read_scalar, write_scalar, .size = sizeof(size_t)};
const Codec id_codec = {read_scalar, write_scalar, .size = sizeof(int64_t)};

const Codec duration_codec = {read_scalar, write_scalar, .size = sizeof(int64_t)};

static bool read_time(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    (void)a, (void)codec;
    return time_parse(json_string_value(json), value) || fail(error, ERROR_FAILED, " is not a time");
}

static json_t *write_time(Arena *a, const Codec *codec, const void *value, bool always)
{
    (void)codec;
    int64_t time = *(const int64_t *)value;
    return time ? jown(a, json_string(time_format(a, time))) : always ? json_null() : NULL;
}

const Codec time_codec = {read_time, write_time, .size = sizeof(int64_t)};

bool codec_read_enum(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    for (unsigned item = 0; codec->name_of(item); item++) {
        if (str_eq(codec->name_of(item), json_string_value(json))) {
            *(unsigned *)value = item;
            return true;
        }
    }
    return fail(error, ERROR_FAILED, " is %.80s, which this version of Slipway does not know", jtext(a, json));
}

json_t *codec_write_enum(Arena *a, const Codec *codec, const void *value, bool always)
{
    const char *name = codec->name_of(*(const unsigned *)value);
    return *name || always ? jpack(a, "s", name) : NULL;
}

static bool read_document(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    (void)codec;
    (void)error;
    *(json_t **)value = jown(a, json_incref((json_t *)json));
    return true;
}

/* A copy, since a later member may write into it. */
static json_t *write_document(Arena *a, const Codec *codec, const void *value, bool always)
{
    (void)codec;
    const json_t *document = *(json_t *const *)value;
    return document ? jclone(a, document) : always ? json_null() : NULL;
}

const Codec document_codec = {read_document, write_document, .size = sizeof(json_t *)};

/* ---- Structs ---- */

bool codec_read_struct(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    if (*codec->members->path && !json_is_object(json))
        return fail(error, ERROR_FAILED, " is not an object");
    for (const Member *member = codec->members; member->path; member++) {
        const json_t *own = jget(json, member->path);
        if (own ? !member->codec->read(a, member->codec, own, (char *)value + member->offset, error)
                : member->required && !fail(error, ERROR_FAILED, " is missing"))
            return fail_within(error, member->path);
    }
    return true;
}

json_t *codec_write_struct(Arena *a, const Codec *codec, const void *value, bool always)
{
    json_t *object = jown(a, json_object());
    for (const Member *member = codec->members; member->path; member++) {
        const void *own = (const char *)value + member->offset;
        if (!*member->path && member == codec->members)
            return member->codec->write(a, member->codec, own, always);
        json_t *written = member->codec->write(a, member->codec, own, member->always || member->required);
        if (*member->path)
            jset(object, member->path, written);
        else
            json_object_update(object, written);
    }
    return json_object_size(object) || always ? object : NULL;
}

bool codec_read_pointer(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    void *item = arena_alloc(a, codec->item->size);
    memcpy(value, (const void *)&item, sizeof item);
    return codec->item->read(a, codec->item, json, item, error);
}

json_t *codec_write_pointer(Arena *a, const Codec *codec, const void *value, bool always)
{
    const void *item;
    memcpy((void *)&item, value, sizeof item);
    return item ? encode(a, codec->item, item) : always ? json_null() : NULL;
}

/* ---- Lists and maps ---- */

static char *start_list(Arena *a, void *value, size_t count, size_t size)
{
    AnyList list = {count ? arena_alloc(a, count * size) : NULL, count, count};
    memcpy(value, &list, sizeof list);
    return list.items;
}

/* So that no caller meets a half-read item. */
static bool drop_list(Arena *a, void *value, const char *place, Error *error)
{
    start_list(a, value, 0, 0);
    return fail_within(error, place);
}

static AnyList list_at(const void *value)
{
    AnyList list;
    memcpy(&list, value, sizeof list);
    return list;
}

bool codec_read_list(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    if (!json_is_array(json))
        return fail(error, ERROR_FAILED, " is not a list");
    const Codec *item = codec->item;
    char *items = start_list(a, value, json_array_size(json), item->size);
    each_json(own, (json_t *)json)
        if (!item->read(a, item, own, items + own_index * item->size, error))
            return drop_list(a, value, str_format(a, "[%zu]", own_index), error);
    return true;
}

json_t *codec_write_list(Arena *a, const Codec *codec, const void *value, bool always)
{
    AnyList list = list_at(value);
    json_t *array = list.count || always ? jpack(a, "[]") : NULL;
    for (size_t i = 0; i < list.count; i++)
        json_array_append(array, encode(a, codec->item, list.items + i * codec->item->size));
    return array;
}

bool codec_read_map(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    if (!json_is_object(json))
        return fail(error, ERROR_FAILED, " is not an object");
    char *item = start_list(a, value, json_object_size(json), codec->item->size);
    const char *key;
    json_t *own;
    json_object_foreach((json_t *)json, key, own) {
        *(Text *)item = str_copy(a, key);
        if (!codec->item->read(a, codec->item, own, item, error))
            return drop_list(a, value, key, error);
        item += codec->item->size;
    }
    return true;
}

json_t *codec_write_map(Arena *a, const Codec *codec, const void *value, bool always)
{
    AnyList list = list_at(value);
    json_t *object = list.count || always ? jpack(a, "{}") : NULL;
    for (size_t i = 0; i < list.count; i++) {
        const char *item = list.items + i * codec->item->size;
        json_object_set(object, *(const Text *)item, encode(a, codec->item, item));
    }
    return object;
}

static bool read_nothing(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    (void)a, (void)codec, (void)json, (void)value, (void)error;
    return true;
}

static json_t *write_true(Arena *a, const Codec *codec, const void *value, bool always)
{
    (void)a, (void)codec, (void)value, (void)always;
    return json_true();
}

static const Codec pair_codec = STRUCT_CODEC(Pair, MEMBER(Pair, value, ""));
static const Codec name_codec = {read_nothing, write_true, .size = sizeof(Text)};

const Codec strings_codec = LIST_CODEC(&text_codec);
const Codec pairs_codec = MAP_CODEC(&pair_codec);
const Codec name_set_codec = MAP_CODEC(&name_codec);

static bool read_presence(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    (void)a, (void)codec, (void)json, (void)error;
    return *(bool *)value = true;
}

static json_t *write_presence(Arena *a, const Codec *codec, const void *value, bool always)
{
    (void)a, (void)codec, (void)always;
    return *(const bool *)value ? json_true() : NULL;
}

const Codec presence_codec = {read_presence, write_presence, .size = sizeof(bool)};
