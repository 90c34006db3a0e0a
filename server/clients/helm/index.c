/* Finds one chart in a repository's index: `entries: {NAME: [{version, urls: [URL]}]}`, in YAML or JSON. */
#include "slipway/clients.h"

#include <yaml.h>

enum { MAX_DEPTH = 32, MAX_VALUE = MIB };

typedef struct {
    Arena *arena;
    Source source;
    size_t unparsed;         /* read since the last event, all of which the parser may be holding */
    unsigned char before[2]; /* the last two bytes that were read */
    yaml_parser_t parser;
    yaml_event_t event;
    int depth;
    bool failed;
    const char *chart, *version;
    const char *exact, *alike; /* URLs */
} Reader;

/* Descriptions hold what JSON allows and libyaml refuses: control characters, and emoji written as \ud83d\ude80. */
static void make_harmless(Reader *reader, unsigned char *byte)
{
    unsigned char *before = reader->before;
    if (*byte == 0x7f)
        *byte = ' ';
    else if (before[1] == 0xc2 && *byte < 0xa0)
        *byte = 0xa0;
    else if (before[0] == '\\' && before[1] == 'u' && (*byte == 'd' || *byte == 'D'))
        *byte = '0';
    before[0] = before[1];
    before[1] = *byte;
}

static int read_more(void *context, unsigned char *into, size_t room, size_t *size)
{
    Reader *reader = context;
    int64_t got = reader->source.read(reader->source.context, (char *)into, room);
    *size = got < 0 ? 0 : (size_t)got;
    reader->unparsed += *size;
    for (size_t i = 0; i < *size; i++)
        make_harmless(reader, &into[i]);
    return got >= 0 && reader->unparsed <= MAX_VALUE;
}

static bool is_start(const Reader *reader)
{
    return reader->event.type == YAML_MAPPING_START_EVENT || reader->event.type == YAML_SEQUENCE_START_EVENT;
}

/* Goes to the next event. False at the end of the mapping or the list that it was in. */
static bool advance(Reader *reader)
{
    yaml_event_delete(&reader->event);
    reader->unparsed = 0;
    reader->failed = reader->failed || reader->depth > MAX_DEPTH || !yaml_parser_parse(&reader->parser, &reader->event);
    bool ends = reader->event.type == YAML_MAPPING_END_EVENT || reader->event.type == YAML_SEQUENCE_END_EVENT;
    reader->depth += is_start(reader) - ends;
    return !reader->failed && !ends && reader->event.type != YAML_NO_EVENT;
}

static const char *scalar(const Reader *reader)
{
    return reader->event.type == YAML_SCALAR_EVENT ? (const char *)reader->event.data.scalar.value : NULL;
}

static void leave_to(Reader *reader, int depth)
{
    while (reader->depth > depth && !reader->failed)
        advance(reader);
}

/* From anywhere in the mapping at that depth, goes to the value of the next key that is one of these two. */
static const char *next_member(Reader *reader, int depth, const char *one, const char *other)
{
    for (leave_to(reader, depth); reader->depth == depth && advance(reader); leave_to(reader, depth)) {
        const char *key = str_eq(scalar(reader), one) ? one : str_eq(scalar(reader), other) ? other : NULL;
        leave_to(reader, depth);
        if (advance(reader) && key)
            return key;
    }
    return NULL;
}

/* helm takes 1.2.0, 1.2, v1.2.0 and 1.2.0+build for one another, unless one is exactly what was asked for. */
static const char *plain_version(Arena *a, const char *version)
{
    version += *version == 'v';
    const char *plain = str_slice(a, version, strcspn(version, "+"));
    return str_format(a, "%s%s", plain,
                      !strchr(plain, '.')                         ? ".0.0"
                      : strchr(plain, '.') == strrchr(plain, '.') ? ".0"
                                                                  : "");
}

static void read_version(Reader *reader)
{
    AUTO_ARENA a = arena_new();
    const char *version = NULL, *url = NULL, *key;
    for (int depth = reader->depth; (key = next_member(reader, depth, "version", "urls"));) {
        if (str_eq(key, "version") && !version)
            version = str_copy(a, scalar(reader));
        else if (!url && reader->event.type == YAML_SEQUENCE_START_EVENT && advance(reader))
            url = str_copy(a, scalar(reader));
    }
    if (!reader->exact && str_eq(version, reader->version))
        reader->exact = str_copy(reader->arena, url);
    if (!reader->alike && version && str_eq(plain_version(a, version), plain_version(a, reader->version)))
        reader->alike = str_copy(reader->arena, url);
}

static void search(Reader *reader)
{
    while (advance(reader) && !is_start(reader) && !scalar(reader))
        continue;
    reader->failed = reader->failed || reader->event.type != YAML_MAPPING_START_EVENT;
    if (!next_member(reader, 1, "entries", "entries") || reader->event.type != YAML_MAPPING_START_EVENT ||
        !next_member(reader, 2, reader->chart, reader->chart))
        return;
    reader->failed = reader->event.type == YAML_ALIAS_EVENT;
    if (reader->event.type != YAML_SEQUENCE_START_EVENT)
        return;
    for (; !reader->exact && advance(reader); leave_to(reader, 3))
        if (reader->event.type == YAML_MAPPING_START_EVENT)
            read_version(reader);
}

const char *helm_index_find(Arena *a, Source index, const char *chart, const char *version, Error *error)
{
    Reader reader = {a, index, .chart = chart, .version = version};
    if (!yaml_parser_initialize(&reader.parser))
        abort();
    yaml_parser_set_input(&reader.parser, read_more, &reader);
    search(&reader);
    const char *url = str_or(reader.exact, reader.alike);
    if (!url && reader.failed)
        error_set(error, ERROR_FAILED, "is not a Helm repository's index: it cannot be read from line %zu on.",
                  reader.parser.mark.line + 1);
    else if (!url)
        error_set(error, ERROR_FAILED, "does not list the chart %s in version %s.", chart, version);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return url ? str_printable(a, url) : NULL;
}
