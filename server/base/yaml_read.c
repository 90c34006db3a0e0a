#include "slipway/base.h"

#include <yaml.h>

enum { MAX_DEPTH = 48, MAX_NODES = 200000, MAX_EXPANDED_BYTES = 16 * 1024 * 1024 };

/* What a node grows to once aliases are expanded, which a small file can make enormous. */
typedef struct {
    size_t nodes, bytes;
    int depth;
} Weight;

typedef struct {
    const char *name;
    const YamlNode *node;
    Weight weight;
} Anchor;

typedef struct {
    Arena *arena;
    const char *text;
    yaml_parser_t parser;
    yaml_event_t event;
    LIST(Anchor) anchors;
    Weight seen; /* its depth is the deepest level reached inside the current node */
    Position *at;
    Error *error;
} Reader;

static Position position_of(yaml_mark_t mark)
{
    return (Position){(int)mark.line + 1, (int)mark.column + 1};
}

static bool advance(Reader *reader)
{
    yaml_event_delete(&reader->event);
    const yaml_parser_t *parser = &reader->parser;
    if (yaml_parser_parse(&reader->parser, &reader->event)) {
        *reader->at = position_of(reader->event.start_mark);
        return true;
    }
    *reader->at = position_of(parser->problem_mark);
    if (parser->error == YAML_READER_ERROR)
        for (size_t i = 0; i < parser->problem_offset && reader->text[i]; i++)
            reader->at->line += reader->text[i] == '\n';
    if (parser->context)
        return fail(reader->error, ERROR_INVALID, "%s (%s that starts on line %zu)", parser->problem, parser->context,
                    parser->context_mark.line + 1);
    return fail(reader->error, ERROR_INVALID, "%s", str_or(parser->problem, "unreadable"));
}

static bool weigh(Reader *reader, Weight weight)
{
    reader->seen.nodes += weight.nodes;
    reader->seen.bytes += weight.bytes;
    if (weight.depth > reader->seen.depth)
        reader->seen.depth = weight.depth;
    if (weight.depth > MAX_DEPTH)
        return fail(reader->error, ERROR_INVALID, "nested more than %d levels deep", MAX_DEPTH);
    if (reader->seen.nodes > MAX_NODES || reader->seen.bytes > MAX_EXPANDED_BYTES)
        return fail(reader->error, ERROR_INVALID, "too large once its aliases are expanded");
    return true;
}

static bool has_key(const YamlNode *mapping, const char *key)
{
    each(entry, mapping->entries)
        if (str_eq(entry->key->text, key))
            return true;
    return false;
}

static bool merge(Reader *reader, YamlNode *into, const YamlNode *source)
{
    if (source->kind == YAML_SCALAR)
        return fail(reader->error, ERROR_INVALID, "`<<` needs a mapping or a list of mappings");
    if (!weigh(reader, (Weight){.nodes = source->entries.count * into->entries.count / 64}))
        return false;
    each(entry, source->entries) {
        if (!entry->key && !merge(reader, into, entry->value))
            return false;
        if (entry->key && !has_key(into, entry->key->text))
            push(reader->arena, into->entries, *entry);
    }
    return true;
}

static const YamlNode *read_node(Reader *reader, int depth);

static bool read_entries(Reader *reader, YamlNode *node, int depth)
{
    YamlDocuments merges = {0};
    while (advance(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT || reader->event.type == YAML_MAPPING_END_EVENT) {
            each(source, merges)
                if (!merge(reader, node, *source))
                    return false;
            return true;
        }
        YamlEntry entry = {0};
        if (node->kind == YAML_MAPPING) {
            if (!(entry.key = read_node(reader, depth + 1)))
                return false;
            if (entry.key->kind != YAML_SCALAR)
                return fail(reader->error, ERROR_INVALID, "a key must be plain text");
            if (!advance(reader))
                return false;
        }
        if (!(entry.value = read_node(reader, depth + 1)))
            return false;
        if (entry.key && entry.key->plain && str_eq(entry.key->text, "<<"))
            push(reader->arena, merges, entry.value);
        else
            push(reader->arena, node->entries, entry);
    }
    return false;
}

static const YamlNode *read_alias(Reader *reader, int depth)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    for (size_t i = reader->anchors.count; i-- > 0;) {
        const Anchor *anchor = &reader->anchors.items[i];
        Weight weight = {anchor->weight.nodes, anchor->weight.bytes, anchor->weight.depth + depth};
        if (str_eq(anchor->name, name))
            return weigh(reader, weight) ? anchor->node : NULL;
    }
    error_set(reader->error, ERROR_INVALID, "*%s refers to no anchor above it", name);
    return NULL;
}

static bool read_scalar(Reader *reader, YamlNode *node)
{
    const yaml_event_t *event = &reader->event;
    node->text = str_slice(reader->arena, (const char *)event->data.scalar.value, event->data.scalar.length);
    node->plain = event->data.scalar.plain_implicit;
    node->literal = event->data.scalar.style == YAML_LITERAL_SCALAR_STYLE;
    if (strlen(node->text) != event->data.scalar.length)
        return fail(reader->error, ERROR_INVALID, "text holds a NUL character");
    return weigh(reader, (Weight){.bytes = event->data.scalar.length});
}

static const YamlNode *read_node(Reader *reader, int depth)
{
    const yaml_event_t *event = &reader->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(reader, depth);

    YamlNode *node = NEW(reader->arena, YamlNode);
    node->at = position_of(event->start_mark);
    node->kind = event->type == YAML_SCALAR_EVENT           ? YAML_SCALAR
                 : event->type == YAML_SEQUENCE_START_EVENT ? YAML_SEQUENCE
                                                            : YAML_MAPPING;
    const yaml_char_t *name = node->kind == YAML_SCALAR     ? event->data.scalar.anchor
                              : node->kind == YAML_SEQUENCE ? event->data.sequence_start.anchor
                                                            : event->data.mapping_start.anchor;
    const char *anchor = str_copy(reader->arena, (const char *)name);
    Weight before = reader->seen;
    reader->seen.depth = 0;
    if (!weigh(reader, (Weight){.nodes = 1, .depth = depth}) ||
        !(node->kind == YAML_SCALAR ? read_scalar(reader, node) : read_entries(reader, node, depth)))
        return NULL;
    Weight own = {reader->seen.nodes - before.nodes, reader->seen.bytes - before.bytes, reader->seen.depth - depth};
    if (anchor)
        push(reader->arena, reader->anchors, (Anchor){anchor, node, own});
    return weigh(reader, (Weight){.depth = before.depth}) ? node : NULL;
}

static bool read_documents(Reader *reader, YamlDocuments *documents)
{
    while (advance(reader)) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const YamlNode *root = advance(reader) ? read_node(reader, 0) : NULL;
        if (!root)
            return false;
        if (!yaml_is_null(root))
            push(reader->arena, *documents, root);
    }
    return false;
}

bool yaml_read(Arena *a, const char *text, YamlDocuments *documents, Position *at, Error *error)
{
    Reader reader = {.arena = a, .text = text, .at = at, .error = error};
    *documents = (YamlDocuments){0};
    if (!yaml_parser_initialize(&reader.parser))
        abort();
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, strlen(text));
    bool read = read_documents(&reader, documents);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return read;
}

bool yaml_is_null(const YamlNode *node)
{
    return node->kind == YAML_SCALAR && node->plain &&
           (!*node->text || str_eq(node->text, "~") || strcasecmp(node->text, "null") == 0);
}

static json_t *scalar_to_json(Arena *a, const YamlNode *node)
{
    const char *text = node->text;
    int64_t number;
    if (yaml_is_null(node))
        return json_null();
    if (node->plain && (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0))
        return json_boolean(strcasecmp(text, "true") == 0);
    /* File modes, in the two ways that Go's YAML readers take as octal. */
    if (node->plain && text[0] == '0' && str_matches(text, "^0o?[0-7]{1,11}$"))
        return jown(a, json_integer(strtoll(text + 1 + (text[1] == 'o'), NULL, 8)));
    if (node->plain && str_to_int(text, &number))
        return jown(a, json_integer(number));
    json_t *real = node->plain && strchr("-0123456789", *text) && strchr(text, '.') ? jparse(a, text) : NULL;
    return json_is_real(real) ? real : jpack(a, "s", text);
}

json_t *yaml_to_json(Arena *a, const YamlNode *node)
{
    if (node->kind == YAML_SCALAR)
        return scalar_to_json(a, node);
    json_t *value = jpack(a, node->kind == YAML_MAPPING ? "{}" : "[]");
    each(entry, node->entries) {
        if (entry->key)
            json_object_set(value, entry->key->text, yaml_to_json(a, entry->value));
        else
            json_array_append(value, yaml_to_json(a, entry->value));
    }
    return value;
}

json_t *yaml_load_all(Arena *a, const char *text, Error *error)
{
    YamlDocuments documents;
    Position at = {0};
    if (!yaml_read(a, text, &documents, &at, error)) {
        error_set(error, ERROR_INVALID, "line %d: %s", at.line, error->message);
        return NULL;
    }
    json_t *values = jpack(a, "[]");
    each(document, documents)
        json_array_append(values, yaml_to_json(a, *document));
    return values;
}

json_t *yaml_load(Arena *a, const char *text, Error *error)
{
    json_t *documents = yaml_load_all(a, text, error);
    if (documents && !json_array_size(documents))
        error_set(error, ERROR_INVALID, "the document is empty");
    return json_array_get(documents, 0);
}
