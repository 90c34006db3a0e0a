#include "slipway/base.h"

#include <yaml.h>

static int append(void *buffer, unsigned char *data, size_t size)
{
    buffer_add(buffer, data, size);
    return 1;
}

/* Whether some YAML reader, of version 1.1 or 1.2, would take the unquoted text for another type. */
static bool needs_quotes(const char *text)
{
    static const char *const words[] = {"",   "~",   "null", "true", "false", "yes", "no",
                                        "on", "off", "y",    "n",    "<<",    "="};
    for (size_t i = 0; i < COUNT(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return strchr("+-.0123456789", *text) &&
           str_matches(text, "^[-+]?([0-9_:]*\\.?[0-9_]*([eE][-+]?[0-9]+)?|0[xob].*|\\.[a-zA-Z]{3}|[0-9]{4}-.*)$");
}

static int add_scalar(yaml_document_t *document, const char *text, bool quoted)
{
    return yaml_document_add_scalar(document, NULL, (yaml_char_t *)text, -1,
                                    quoted               ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                    : strchr(text, '\n') ? YAML_LITERAL_SCALAR_STYLE
                                                         : YAML_ANY_SCALAR_STYLE);
}

/* With every digit that it takes to read it back, and with the point that makes it a number in YAML 1.1. */
static const char *fraction_text(Arena *a, const json_t *value)
{
    const char *text = jdump(a, value);
    if (!json_equal(jparse(a, text), value))
        text = str_format(a, "%#.17g", json_real_value(value));
    const char *pointed = strchr(text, '.') ? text : str_replace(a, text, "e", ".0e");
    return str_matches(pointed, "\\.$") ? str_format(a, "%s0", pointed) : pointed;
}

static int add_value(Arena *a, yaml_document_t *document, json_t *value)
{
    if (json_is_object(value)) {
        int mapping = yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
        const char *name;
        json_t *member;
        json_object_foreach(value, name, member) {
            int key = add_scalar(document, name, needs_quotes(name));
            yaml_document_append_mapping_pair(document, mapping, key, add_value(a, document, member));
        }
        return mapping;
    }
    if (json_is_array(value)) {
        int sequence = yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
        each_json(item, value)
            yaml_document_append_sequence_item(document, sequence, add_value(a, document, item));
        return sequence;
    }
    if (json_is_real(value))
        return add_scalar(document, fraction_text(a, value), false);
    return add_scalar(document, jtext(a, value), json_is_string(value) && needs_quotes(json_string_value(value)));
}

static int add_node(yaml_document_t *document, const YamlNode *node)
{
    if (node->kind == YAML_SCALAR)
        return add_scalar(document, node->text, !node->plain && needs_quotes(node->text));
    int parent = node->kind == YAML_MAPPING ? yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE)
                                            : yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
    each(entry, node->entries) {
        int key = entry->key ? add_node(document, entry->key) : 0, value = add_node(document, entry->value);
        if (key)
            yaml_document_append_mapping_pair(document, parent, key, value);
        else
            yaml_document_append_sequence_item(document, parent, value);
    }
    return parent;
}

/* Of one or the other. */
static char *emit(Arena *a, json_t *value, const YamlNode *root)
{
    Buffer text = {.arena = a};
    yaml_emitter_t emitter;
    yaml_document_t document;
    if (!yaml_emitter_initialize(&emitter) || !yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1))
        abort();
    yaml_emitter_set_output(&emitter, append, &text);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    if (root)
        add_node(&document, root);
    else
        add_value(a, &document, value);
    if (!yaml_emitter_dump(&emitter, &document) || !yaml_emitter_flush(&emitter))
        abort();
    yaml_emitter_delete(&emitter);
    return text.data;
}

char *yaml_dump(Arena *a, json_t *value)
{
    return emit(a, value, NULL);
}

char *yaml_write(Arena *a, const YamlNode *root)
{
    return emit(a, NULL, root);
}
