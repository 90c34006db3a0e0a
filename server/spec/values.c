/* Walks the YAML and the grammar together. */
#include "internal.h"

#include <inttypes.h>

static void remember_position(Problems *problems, const char *path, Position at)
{
    if (problems->positions)
        json_object_set(problems->positions, path, jpack(problems->arena, "[ii]", at.line, at.column));
}

/* Remembers the key in `seen`, and reports it when it was there already. */
static bool is_repeated(Problems *problems, json_t *seen, const YamlEntry *entry, const char *path)
{
    Arena *a = problems->arena;
    const json_t *first = json_object_get(seen, entry->key->text);
    if (first)
        problem_add_at(problems, entry->key->at, path, "Keep one of the two.",
                       str_format(a, "The key %s is repeated; it is also on line %" PRId64 ".", entry->key->text,
                                  jint(first, "")));
    else
        json_object_set_new(seen, entry->key->text, json_integer(entry->key->at.line));
    return first;
}

static void report_unknown(Problems *problems, const KeyNode *parent, const YamlEntry *entry, const char *path)
{
    Arena *a = problems->arena;
    Strings names = {0};
    each(member, parent->members)
        if (!(*member)->foreign_to)
            push(a, names, (*member)->name);
    const char *nearest = strings_nearest(names, entry->key->text);
    const KeyNode *defaults = key_member(parent, "defaults");
    problem_add_at(problems, entry->key->at, path,
                   defaults && key_member(defaults, entry->key->text) ? "Put it under `defaults`, a pool or a node."
                   : nearest                                          ? str_format(a, "Did you mean %s?", nearest)
                             : str_format(a, "The keys here are: %s.", strings_join(a, names, ", ")),
                   str_format(a, "Unknown key \"%.80s\".", entry->key->text));
}

static json_t *read_entry(Problems *problems, const KeyNode *node, const YamlEntry *entry, const char *path)
{
    bool at_key = entry->key && (entry->value->kind != YAML_SCALAR || yaml_is_null(entry->value));
    remember_position(problems, path, at_key ? entry->key->at : entry->value->at);
    return value_read(problems, node, entry->value, path);
}

json_t *key_fallback(Arena *a, const KeyNode *node)
{
    return jclone(a, node->fallback);
}

void read_fallbacks(Arena *a, KeyNode *node)
{
    AUTO_ARENA scratch = arena_new();
    AUTO_ERROR error = {0};
    YamlDocuments documents;
    Position at;
    /* First, because a mapping's fallback holds those of its members. */
    each(member, node->members)
        read_fallbacks(a, *member);
    if (node->key.fallback && !node->fallback && !node->foreign_to &&
        yaml_read(scratch, node->key.fallback, &documents, &at, &error) && documents.count)
        node->fallback = jclone(a, value_read(&(Problems){.arena = scratch}, node, documents.items[0], ""));
}

/* In the grammar's order, with defaults. Machine keys get theirs later, once the nearest is known. */
static json_t *complete_object(Problems *problems, const KeyNode *node, const json_t *given, const char *path)
{
    Arena *a = problems->arena;
    json_t *object = jpack(a, "{}");
    each(member, node->members) {
        const KeyNode *child = *member;
        const char *child_path = path_join(a, path, child->name);
        json_t *value = json_object_get(given, child->name);
        if (!value && child->key.required && !child->foreign_to && !problems_at(problems, child_path))
            problem_error(problems, child_path,
                          child->key.example
                              ? str_format(a, "Add a line such as `%s: %s`.", child->name, child->key.example)
                              : str_format(a, "Add the section `%s:`.", child->name),
                          "The key %s is missing.", child_path);
        if (!value && !child->inherited)
            value = key_fallback(a, child);
        if (value)
            json_object_set(object, child->name, value);
    }
    return object;
}

static const char *own_name(const KeyNode *parent, const char *name)
{
    each(member, parent->members)
        if (str_eq((*member)->key.alias, name))
            return (*member)->name;
    return name;
}

static json_t *read_mapping(Problems *problems, const KeyNode *node, const YamlNode *yaml, const char *path)
{
    Arena *a = problems->arena;
    bool named_by_user = node->key.type == KEY_MAP;
    json_t *object = jpack(a, "{}"), *seen = jpack(a, "{}");
    if (named_by_user && node->key.max && (int64_t)yaml->entries.count > node->key.max) {
        problem_error(problems, path, str_format(a, "Keep it to %" PRId64 ".", node->key.max),
                      "There are too many of these.");
        return NULL;
    }
    each(entry, yaml->entries) {
        const char *name = own_name(node, entry->key->text), *child_path = path_join(a, path, name);
        const KeyNode *child = key_member(node, named_by_user ? "*" : name);
        if (is_repeated(problems, seen, &(YamlEntry){scalar_at(a, entry->key, name), entry->value}, child_path))
            continue;
        if (!child) {
            report_unknown(problems, node, entry, child_path);
        } else if (child->foreign_to) {
            problem_add_at(problems, entry->key->at, child_path, "Remove it, or change os.flavor.",
                           str_format(a, "The flavor %s has no key %s.", child->foreign_to, name));
        } else if (node->key.rule && !str_matches(name, node->key.rule->pattern)) {
            problem_add_at(problems, entry->key->at, child_path, str_format(a, "Use %s.", node->key.rule->description),
                           str_format(a, "The name \"%.80s\" is not allowed.", name));
        } else {
            json_t *value = read_entry(problems, child, entry, child_path);
            if (!value && named_by_user && yaml_is_null(entry->value))
                value = child->key.type == KEY_TEXT ? jpack(a, "s", "") : key_fallback(a, child);
            if (value)
                json_object_set(object, name, value);
        }
    }
    return named_by_user ? object : complete_object(problems, node, object, path);
}

static json_t *read_list(Problems *problems, const KeyNode *node, const YamlNode *yaml, const char *path)
{
    Arena *a = problems->arena;
    int64_t limit = node->key.max ? node->key.max : 256;
    if ((int64_t)yaml->entries.count > limit) {
        problem_error(problems, path, str_format(a, "Keep it to %" PRId64 ".", limit), "The list has too many items.");
        return NULL;
    }
    json_t *list = jpack(a, "[]");
    each(entry, yaml->entries) {
        const char *item_path = str_format(a, "%s[%td]", path, entry - yaml->entries.items);
        json_t *value = read_entry(problems, key_member(node, "*"), entry, item_path);
        if (value)
            json_array_append(list, value);
    }
    return list;
}

static void check_data(Problems *problems, const YamlNode *yaml, const char *path)
{
    AUTO_ARENA scratch = arena_new();
    json_t *seen = yaml->kind == YAML_MAPPING ? jpack(scratch, "{}") : NULL;
    each(entry, yaml->entries)
        if (!entry->key || !is_repeated(problems, seen, entry, path))
            check_data(problems, entry->value, path);
}

/* For a key that takes one value or several. */
static json_t *read_several(Problems *problems, const KeyNode *node, const YamlNode *yaml, const char *path)
{
    Arena *a = problems->arena;
    bool is_list = yaml->kind == YAML_SEQUENCE;
    KeyNode item = {.key = node->key, .name = "*"},
            several = {.key = {.type = is_list ? KEY_LIST : KEY_MAP, .rule = node->key.or_map}, .name = node->name};
    item.key.or_list = false;
    item.key.or_map = NULL;
    item.key.fallback = NULL;
    item.key.misshapen = "Write one value here.";
    push(a, several.members, &item);
    each(entry, yaml->entries)
        if (yaml_is_null(entry->value))
            problem_error(problems, path, "Give it a value, or remove it.", "One of its items is empty.");
    if (!yaml->entries.count)
        problem_error(problems, path, "Give it a value, or remove the key.", "It is empty.");
    json_t *values = value_read(problems, &several, yaml, path);
    return problems_at(problems, path) ? NULL : values;
}

const YamlNode *scalar_at(Arena *a, const YamlNode *place, const char *text)
{
    YamlNode *node = NEW(a, YamlNode);
    *node = (YamlNode){YAML_SCALAR, place->at, str_or(text, ""), .plain = !text};
    return node;
}

const YamlNode *written_out(Arena *a, const Key *key, const YamlNode *yaml)
{
    if (yaml->kind != YAML_SCALAR || yaml_is_null(yaml) || (!key->separators && !key->shorthand))
        return yaml;
    YamlNode *whole = NEW(a, YamlNode);
    *whole = (YamlNode){key->shorthand ? YAML_MAPPING : YAML_SEQUENCE, .at = yaml->at};
    if (key->shorthand)
        push(a, whole->entries, (YamlEntry){scalar_at(a, yaml, key->shorthand), yaml});
    Strings items = key->separators ? str_split(a, yaml->text, key->separators) : (Strings){0};
    each(item, items)
        push(a, whole->entries, (YamlEntry){.value = scalar_at(a, yaml, *item)});
    return whole;
}

json_t *value_read(Problems *problems, const KeyNode *node, const YamlNode *yaml, const char *path)
{
    Arena *a = problems->arena;
    const Key *key = &node->key;
    yaml = written_out(a, key, yaml);
    if (yaml_is_null(yaml))
        return key->type == KEY_OBJECT ? read_mapping(problems, node, yaml, path) : NULL;
    if ((yaml->kind == YAML_SEQUENCE && key->or_list) || (yaml->kind == YAML_MAPPING && key->or_map))
        return read_several(problems, node, yaml, path);
    if (key->reports && key->reports(problems, yaml_to_json(a, yaml), path))
        return NULL;
    unsigned expected = key->type == KEY_LIST ? YAML_SEQUENCE : key->type >= KEY_OBJECT ? YAML_MAPPING : YAML_SCALAR;
    if (yaml->kind != expected) {
        static const char *const found[] = {
            [YAML_SCALAR] = "a single value", [YAML_SEQUENCE] = "a list", [YAML_MAPPING] = "a mapping"};
        problem_error(problems, path,
                      key->misshapen ? key->misshapen
                      : key->example ? str_format(a, "Write it like `%s: %s`.", node->name, key->example)
                                     : "Check the indentation, and the spaces after colons and hyphens.",
                      "Expected %s, but found %s.", key_type_name(a, key), found[yaml->kind]);
        return NULL;
    }
    switch (key->type) {
    case KEY_OBJECT:
    case KEY_MAP:
        return read_mapping(problems, node, yaml, path);
    case KEY_LIST:
        return read_list(problems, node, yaml, path);
    case KEY_DATA:
        check_data(problems, yaml, path);
        return yaml_to_json(a, yaml);
    default:
        return scalar_read(problems, key, yaml->text, path);
    }
}
