/* The grammar for editors and for people. */
#include "internal.h"

static json_t *schema_of(Arena *a, const KeyNode *node);

static json_t *object_schema(Arena *a, const KeyNode *node)
{
    json_t *properties = jpack(a, "{}"), *required = jpack(a, "[]");
    each(member, node->members) {
        json_object_set(properties, (*member)->name, schema_of(a, *member));
        if ((*member)->key.required)
            json_array_append(required, jpack(a, "s", (*member)->name));
    }
    return jpack(a, "{ss sO sO sb}", "type", "object", "properties", properties, "required", required,
                 "additionalProperties", false);
}

static json_t *bare_schema(Arena *a, const KeyNode *node)
{
    const Key *key = &node->key;
    const char *pattern = key->rule ? key->rule->pattern : NULL;
    switch (key->type) {
    case KEY_OBJECT:
        return object_schema(a, node);
    case KEY_LIST:
        return jpack(a, "{ss sO}", "type", "array", "items", schema_of(a, key_member(node, "*")));
    case KEY_MAP:
        return jpack(a, "{ss s{ss*} sO}", "type", "object", "propertyNames", "pattern", pattern, "additionalProperties",
                     schema_of(a, key_member(node, "*")));
    case KEY_DATA:
        return jpack(a, "{s[ss]}", "type", "object", "string");
    case KEY_INTEGER:
    case KEY_NUMBER:
        return jpack(a, "{ss sI sI}", "type", key->type == KEY_NUMBER ? "number" : "integer", "minimum",
                     (json_int_t)key->min, "maximum", (json_int_t)key->max);
    case KEY_BOOLEAN:
        return jpack(a, "{ss}", "type", "boolean");
    default:
        return jpack(a, "{ss ss* sO*}", "type", "string", "pattern", pattern, "enum",
                     key->choices ? jarray_of(a, str_split(a, key->choices, " ")) : NULL);
    }
}

static json_t *schema_of(Arena *a, const KeyNode *node)
{
    AUTO_ERROR error = {0};
    json_t *schema = bare_schema(a, node);
    if (node->key.or_list || node->key.or_map)
        json_object_update(schema, jpack(a, "{s[Os*s*] sO* sO*}", "type", jget(schema, "type"),
                                         node->key.or_list ? "array" : NULL, node->key.or_map ? "object" : NULL,
                                         "items", node->key.or_list ? bare_schema(a, node) : NULL,
                                         "additionalProperties", node->key.or_map ? bare_schema(a, node) : NULL));
    jset_str(schema, "description", node->key.summary);
    if (node->flavors.count)
        jset(schema, "x-flavors", jarray_of(a, node->flavors));
    if (node->key.example)
        jset(schema, "examples", yaml_load_all(a, node->key.example, &error));
    if (node->key.usual)
        jset_str(schema, "default", node->key.usual);
    else if (node->key.type != KEY_OBJECT)
        jset(schema, "default", key_fallback(a, node));
    return schema;
}

json_t *grammar_schema(Arena *a, const Grammar *grammar)
{
    json_t *schema = jpack(a, "{ss}", "$schema", "https://json-schema.org/draft/2020-12/schema");
    json_object_update(schema, schema_of(a, grammar->root));
    return schema;
}

static void add_rows(Buffer *page, const KeyNode *parent, const char *prefix, bool machine)
{
    Arena *a = page->arena;
    each(member, parent->members) {
        const KeyNode *node = *member;
        const Key *key = &node->key;
        if (node->inherited != machine)
            continue;
        const char *path = parent->key.type == KEY_LIST  ? str_format(a, "%s[]", prefix)
                           : parent->key.type == KEY_MAP ? path_join(a, prefix, "NAME")
                                                         : path_join(a, prefix, node->name);
        const char *choices = key->type == KEY_LIST ? key_member(node, "*")->key.choices : key->choices;
        bool shows_fallback = key->fallback && !str_eq(key->fallback, "[]") && !str_eq(key->fallback, "{}");
        if (key->summary)
            buffer_printf(
                page, "| `%s` | %s%s%s | %s | %s |\n", path,
                node->flavors.count ? str_format(a, "*%s:* ", strings_join(a, node->flavors, ", ")) : "", key->summary,
                choices ? str_format(a, " Values: `%s`.", strings_join(a, str_split(a, choices, " "), "`, `")) : "",
                key->required    ? "required"
                : shows_fallback ? str_format(a, "`%s`", key->fallback)
                                 : "",
                key->example ? str_format(a, "`%s`", key->example) : "");
        add_rows(page, node, path, false);
    }
}

char *grammar_markdown(Arena *a, const Grammar *grammar)
{
    static const char header[] = "| Key | Meaning | Default | Example |\n|---|---|---|---|\n";
    Buffer page = {.arena = a};
    buffer_printf(&page,
                  "# Definition keys\n\n`slipway schema --markdown` prints this page. "
                  "[Definitions](definitions.md) explains the format. A key that names flavors applies to those "
                  "alone.\n\n## Cluster\n\n%s",
                  header);
    add_rows(&page, grammar->root, "", false);
    buffer_printf(&page,
                  "\n## Machine keys\n\nEach may stand in `defaults`, a pool or a node. The nearest wins whole: "
                  "lists and mappings are not merged.\n\n%s",
                  header);
    add_rows(&page, grammar->machine, "", true);
    return page.data;
}
