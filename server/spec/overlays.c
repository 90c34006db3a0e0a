/* Merges several files into one definition, and remembers where each part of it was written. */
#include "internal.h"

typedef struct {
    const char *name;
    const YamlNode *attached; /* its `files` */
    Pairs renamed;            /* those of them whose name an earlier file has for other content */
} Layer;

/* Every node of the merged tree is one of these. */
typedef struct {
    YamlNode node;
    const Layer *layer;
    const char *content; /* of the file that it names */
} Part;

static Part *part_of(const YamlNode *node)
{
    return (Part *)node;
}

static const YamlNode *copy_tree(Arena *a, const Layer *layer, const YamlNode *node, const Position *at)
{
    Part *copy = NEW(a, Part);
    *copy =
        (Part){{node->kind, at ? *at : node->at, node->text, node->plain, .literal = node->literal}, .layer = layer};
    const char *name = str_starts(node->text, "@") ? str_trim(a, node->text + 1) : NULL;
    const YamlNode *file = name ? yaml_member(layer->attached, name) : NULL;
    copy->content = file ? file->text : NULL;
    if (file && by_key(layer->renamed, name))
        copy->node.text = str_format(a, "@%s", pairs_get(layer->renamed, name));
    each(entry, node->entries) {
        const YamlNode *key = entry->key ? copy_tree(a, layer, entry->key, at) : NULL;
        if (key && node == layer->attached)
            part_of(key)->node.text = str_or(pairs_get(layer->renamed, key->text), key->text);
        push(a, copy->node.entries, (YamlEntry){key, copy_tree(a, layer, entry->value, at)});
    }
    return &copy->node;
}

/* A document that is given as text or as a file merges like one that is written out. */
static const YamlNode *as_tree(Arena *a, const YamlNode *node)
{
    AUTO_ERROR error = {0};
    YamlDocuments documents;
    Position at;
    const Part *part = part_of(node);
    return node->kind == YAML_SCALAR && yaml_read(a, str_or(part->content, node->text), &documents, &at, &error) &&
                   documents.count == 1 && documents.items[0]->kind == YAML_MAPPING
               ? copy_tree(a, part->layer, documents.items[0], &node->at)
               : node;
}

static void merge(Arena *a, YamlNode *base, const YamlNode *overlay, bool in_values);

static const YamlNode *merged_value(Arena *a, const char *key, const YamlNode *old, const YamlNode *new, bool in_values)
{
    if (yaml_is_null(new) && !*new->text)
        return old;
    bool document = !in_values && str_matches(key, "^(values|cloudConfig|clusterConfiguration)$");
    const YamlNode *base = document ? as_tree(a, old) : old, *overlay = document ? as_tree(a, new) : new;
    if (base->kind != YAML_MAPPING || overlay->kind != YAML_MAPPING || yaml_member(base, "$secret") ||
        yaml_member(overlay, "$secret"))
        return new;
    merge(a, &part_of(base)->node, overlay, in_values || str_eq(key, "values"));
    return base;
}

/* A key that one file has twice stays twice, and is refused like any other. */
static void merge(Arena *a, YamlNode *base, const YamlNode *overlay, bool in_values)
{
    json_t *places = jpack(a, "{}");
    each(entry, base->entries)
        json_object_set(places, entry->key->text, jpack(a, "I", (json_int_t)(entry - base->entries.items)));
    each(entry, overlay->entries) {
        const json_t *place = json_object_get(places, entry->key->text);
        YamlEntry *earlier = place ? &base->entries.items[json_integer_value(place)] : NULL;
        json_object_del(places, entry->key->text);
        /* To helm, a null takes a chart's default away. */
        bool removes = yaml_is_null(entry->value) && *entry->value->text && !in_values;
        const YamlNode *value = removes   ? NULL
                                : earlier ? merged_value(a, entry->key->text, earlier->value, entry->value, in_values)
                                          : entry->value;
        if (!earlier)
            push(a, base->entries, (YamlEntry){entry->key, value});
        else if (value != earlier->value)
            *earlier = (YamlEntry){entry->key, value};
    }
    size_t kept = 0;
    each(entry, base->entries)
        if (entry->value)
            base->entries.items[kept++] = *entry;
    base->entries.count = kept;
}

static void add_landmarks(Arena *a, const YamlNode *written, const YamlNode *source, MergedDefinition *definition)
{
    if (!written->entries.count)
        push(a, definition->landmarks,
             (Landmark){written->at, {part_of(source)->layer->name, source->at}, written->literal && source->literal});
    for (size_t i = 0; i < written->entries.count && i < source->entries.count; i++) {
        if (written->entries.items[i].key)
            add_landmarks(a, written->entries.items[i].key, source->entries.items[i].key, definition);
        add_landmarks(a, written->entries.items[i].value, source->entries.items[i].value, definition);
    }
}

static const Layer *layer_for(Arena *a, const char *name, const YamlNode *document, const YamlNode *so_far,
                              size_t number)
{
    Layer *layer = NEW(a, Layer);
    *layer = (Layer){name, .attached = yaml_member(document, "files")};
    if (!layer->attached || layer->attached->kind != YAML_MAPPING)
        return layer;
    each(file, layer->attached->entries) {
        const YamlNode *namesake = yaml_member(yaml_member(so_far, "files"), file->key->text);
        if (namesake && !str_eq(namesake->text, file->value->text))
            pairs_set(a, &layer->renamed, file->key->text, str_format(a, "%s (%zu)", file->key->text, number));
    }
    return layer;
}

static bool is_empty(Arena *a, const char *text)
{
    AUTO_ERROR error = {0};
    YamlDocuments documents;
    Position at;
    return yaml_read(a, text, &documents, &at, &error) && !documents.count;
}

MergedDefinition definitions_merge(Arena *a, Pairs files)
{
    Problems ignored = {.arena = a};
    const YamlNode *whole = NULL;
    each(file, files) {
        if (whole && is_empty(a, file->value))
            continue;
        const YamlNode *document = files.count > 1 ? read_document(a, file->value, &ignored) : NULL;
        if (!document)
            return (MergedDefinition){file->value, .only_file = file->key};
        const Layer *layer = layer_for(a, file->key, document, whole, (size_t)(file - files.items) + 1);
        const YamlNode *copy = copy_tree(a, layer, document, NULL);
        if (whole)
            merge(a, &part_of(whole)->node, copy, false);
        else
            whole = copy;
    }
    if (!whole)
        return (MergedDefinition){"", .only_file = ""};
    MergedDefinition definition = {.text = yaml_write(a, whole)};
    const YamlNode *written = read_document(a, definition.text, &ignored);
    push(a, definition.landmarks, (Landmark){.origin = {files.items[0].key, {1, 1}}});
    if (written)
        add_landmarks(a, written, whole, &definition);
    return definition;
}

Origin definition_origin(const MergedDefinition *definition, Position at)
{
    Origin origin = {definition->only_file, at};
    each(landmark, definition->landmarks) {
        if (landmark->merged.line > at.line)
            break;
        /* A list's item starts at its hyphen, before its first key. */
        bool first_on_line = landmark == definition->landmarks.items || landmark[-1].merged.line < at.line;
        if (landmark->merged.line == at.line && landmark->merged.column > at.column && !first_on_line)
            break;
        origin = landmark->origin;
        if (landmark->literal && at.line > landmark->merged.line)
            origin.at = (Position){origin.at.line + at.line - landmark->merged.line, 1};
    }
    return origin;
}
