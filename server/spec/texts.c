/* Documents that are given as YAML text, or as `@FILE`, become part of the definition's own tree. */
#include "internal.h"

/* For all of them together, since many keys can name one file. */
enum { MAX_VALUES = 200000, MAX_BYTES = 8 * MIB };

typedef struct {
    Arena *arena;
    Problems *problems;
    const YamlNode *given; /* under `files` */
    Pairs *files;
    int64_t values, bytes;
} Resolver;

const YamlNode *yaml_member(const YamlNode *mapping, const char *name)
{
    for (size_t i = 0; mapping && mapping->kind == YAML_MAPPING && i < mapping->entries.count; i++)
        if (str_eq(mapping->entries.items[i].key->text, name))
            return mapping->entries.items[i].value;
    return NULL;
}

static bool is_spent(const Resolver *resolver)
{
    return resolver->values > MAX_VALUES || resolver->bytes > MAX_BYTES;
}

static bool is_reference(const YamlNode *yaml)
{
    return yaml->kind == YAML_SCALAR && str_starts(yaml->text, "@");
}

/* NULL once it is reported. */
static const char *content_of(Resolver *resolver, const YamlNode *reference, const char *path)
{
    Arena *a = resolver->arena;
    const char *name = str_trim(a, reference->text + 1);
    if (!*name) {
        problem_add_at(resolver->problems, reference->at, path, "Write it like \"@patches/etcd.yaml\".",
                       "No file's name follows the @.");
        return NULL;
    }
    const YamlNode *file = yaml_member(resolver->given, name);
    const char *content = file && file->kind == YAML_SCALAR ? file->text : NULL;
    if (!by_key(*resolver->files, name) && resolver->files->count < 256)
        push(a, *resolver->files, (Pair){name, content});
    if (!content)
        problem_add_at(resolver->problems, reference->at, path,
                       "The CLI reads it from beside the definition. In the dashboard, upload it. Through the API, "
                       "put its content under `files`.",
                       str_format(a, "The file %.200s is not attached.", name));
    return content;
}

/* A line of a block of text is a line of the definition. What a file holds stands where the file is named. */
static const YamlNode *relocate(Resolver *resolver, const YamlNode *node, const YamlNode *source)
{
    YamlNode *copy = NEW(resolver->arena, YamlNode);
    *copy = (YamlNode){node->kind, source->at, node->text, .plain = node->plain};
    if (source->literal && !is_reference(source))
        copy->at = (Position){source->at.line + node->at.line, 1};
    resolver->values++;
    resolver->bytes += node->text ? (int64_t)strlen(node->text) : 0;
    each(entry, node->entries) {
        if (is_spent(resolver))
            break;
        YamlEntry moved = {entry->key ? relocate(resolver, entry->key, source) : NULL,
                           relocate(resolver, entry->value, source)};
        push(resolver->arena, copy->entries, moved);
    }
    return copy;
}

static YamlDocuments documents_in(Resolver *resolver, const YamlNode *source, const char *path)
{
    Arena *a = resolver->arena;
    AUTO_ERROR error = {0};
    YamlDocuments read = {0}, documents = {0};
    Position at = {0};
    const char *text = is_spent(resolver)     ? NULL
                       : is_reference(source) ? content_of(resolver, source, path)
                                              : source->text;
    if (!text)
        return documents;
    resolver->bytes += (int64_t)strlen(text);
    if (!yaml_read(a, text, &read, &at, &error)) {
        /* As much as a text can take to read. */
        resolver->values += MAX_VALUES / 20;
        problem_add_at(resolver->problems, relocate(resolver, &(YamlNode){.at = at}, source)->at, path,
                       syntax_hint(text),
                       str_format(a, "Line %d of %.200s is not valid YAML: %s.", at.line,
                                  is_reference(source) ? source->text + 1 : "this text", error.message));
        return documents;
    }
    if (!read.count && is_reference(source))
        problem_report_at(resolver->problems,
                          (Problem){SEVERITY_WARNING, path,
                                    str_format(a, "The file %.200s is empty.", source->text + 1),
                                    "Check that it was saved, or remove it from the definition.", source->at});
    each(document, read)
        push(a, documents, relocate(resolver, *document, source));
    if (!is_spent(resolver))
        return documents;
    problem_add_at(resolver->problems, source->at, path, "Name a large file once, in `os` or `defaults`.",
                   "The definition's texts and files come to too much together.");
    return (YamlDocuments){0};
}

static bool is_text(const YamlNode *yaml)
{
    return yaml->kind == YAML_SCALAR && !yaml_is_null(yaml);
}

static const YamlNode *one_document(Resolver *resolver, const YamlNode *source, const char *path)
{
    YamlDocuments documents = documents_in(resolver, source, path);
    if (documents.count > 1)
        problem_add_at(resolver->problems, source->at, path, "Merge them into one.",
                       "This takes one YAML document, and was given several.");
    return documents.count ? documents.items[0] : scalar_at(resolver->arena, source, NULL);
}

/* Each document of a text becomes an item of its own. */
static const YamlNode *list_of_documents(Resolver *resolver, const YamlNode *yaml, const char *path)
{
    Arena *a = resolver->arena;
    YamlNode *list = NEW(a, YamlNode);
    *list = (YamlNode){YAML_SEQUENCE, .at = yaml->at};
    for (size_t i = 0; i < (is_text(yaml) ? 1 : yaml->entries.count); i++) {
        const YamlNode *item = is_text(yaml) ? yaml : yaml->entries.items[i].value;
        YamlDocuments documents = is_text(item) ? documents_in(resolver, item, str_format(a, "%s[%zu]", path, i))
                                                : (YamlDocuments){&item, 1, 0};
        each(document, documents)
            push(a, list->entries, (YamlEntry){.value = *document});
    }
    return list;
}

static bool takes_texts(const KeyNode *node)
{
    each(member, node->members)
        if (takes_texts(*member))
            return true;
    return node->key.type == KEY_DATA || node->key.or_file;
}

static const YamlNode *resolve(Resolver *resolver, const KeyNode *node, const YamlNode *yaml, const char *path)
{
    Arena *a = resolver->arena;
    if (!node || node->foreign_to || !takes_texts(node))
        return yaml;
    if (node->key.or_file)
        return is_reference(yaml) ? scalar_at(a, yaml, content_of(resolver, yaml, path)) : yaml;
    if (node->key.type == KEY_DATA)
        return is_text(yaml) ? one_document(resolver, yaml, path) : yaml;
    yaml = written_out(a, &node->key, yaml);
    bool is_list = node->key.type == KEY_LIST;
    if (is_list && key_member(node, "*")->key.type == KEY_DATA && (is_text(yaml) || yaml->kind == YAML_SEQUENCE))
        return list_of_documents(resolver, yaml, path);
    if (yaml->kind != (is_list ? YAML_SEQUENCE : YAML_MAPPING))
        return yaml;
    YamlNode *copy = NEW(a, YamlNode);
    *copy = (YamlNode){yaml->kind, .at = yaml->at};
    each(entry, yaml->entries) {
        const char *name = entry->key ? entry->key->text : NULL;
        const YamlNode *value =
            resolve(resolver, key_member(node, node->key.type == KEY_OBJECT ? name : "*"), entry->value,
                    name ? path_join(a, path, name) : str_format(a, "%s[%zu]", path, copy->entries.count));
        push(a, copy->entries, (YamlEntry){entry->key, value});
    }
    return copy;
}

const YamlNode *resolve_texts(Problems *problems, const KeyNode *root, const YamlNode *document, Pairs *files)
{
    Resolver resolver = {problems->arena, problems, yaml_member(document, "files"), .files = files};
    return resolve(&resolver, root, document, "");
}

static const char *indented(Arena *a, const char *lines, int width)
{
    const char *margin = str_format(a, "\n%*s", width, "");
    const char *text = str_replace(a, str_format(a, "\n%s", lines), "\n", margin);
    return str_slice(a, text + 1, strlen(text) - 1 - (size_t)width);
}

const char *spec_attach_files(Arena *a, const char *text, Pairs files)
{
    AUTO_ERROR error = {0};
    json_t *wanted = yaml_load(a, text, &error), *more = encode(a, &pairs_codec, &files);
    if (!json_is_object(wanted))
        return NULL;
    json_t *section = jpack(a, "{sO}", "files", more);
    jmerge(wanted, section);
    const char *whole = str_format(a, "%s%s", text, text[strlen(text) - 1] == '\n' ? "" : "\n"),
               *brace = strrchr(text, '}'), *member = jdump(a, section);
    /* After the last key, after the last file, or before JSON's last brace: whichever reads as it should. */
    const char *candidates[] = {
        str_format(a, "%s%s", whole, indented(a, yaml_dump(a, section), (int)strspn(text, " "))),
        str_format(a, "%s%s", whole, indented(a, yaml_dump(a, more), 2)),
        brace ? str_format(a, "%.*s, %s%s", (int)(brace - text), text, member + 1, brace + 1) : text};
    for (size_t i = 0; i < COUNT(candidates); i++) {
        json_t *documents = yaml_load_all(a, candidates[i], &error);
        if (json_array_size(documents) == 1 && json_equal(json_array_get(documents, 0), wanted))
            return candidates[i];
    }
    return NULL;
}
