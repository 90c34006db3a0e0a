/* Checks a request's body against the part of JSON Schema that schemas.yaml uses for requests. */
#include "internal.h"

extern const NamedFile api_schemas[];

json_t *load_schemas(Arena *a)
{
    AUTO_ERROR error = {0};
    json_t *schemas = yaml_load(a, api_schemas[0].content.data, &error);
    if (!schemas)
        abort();
    return schemas;
}

static const char *type_of(const json_t *value)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "object", [JSON_ARRAY] = "array",  [JSON_STRING] = "string", [JSON_INTEGER] = "integer",
        [JSON_REAL] = "number",   [JSON_TRUE] = "boolean", [JSON_FALSE] = "boolean", [JSON_NULL] = "null"};
    return names[json_typeof(value)];
}

static bool is_within(const json_t *schema, const char *lowest, const char *highest, int64_t number)
{
    return (!jget(schema, lowest) || number >= jint(schema, lowest)) &&
           (!jget(schema, highest) || number <= jint(schema, highest));
}

static bool fits(Arena *a, const json_t *schema, const json_t *value)
{
    const char *text = json_string_value(value);
    if (json_is_integer(value))
        return is_within(schema, "minimum", "maximum", json_integer_value(value));
    if (json_is_array(value))
        return is_within(schema, "minItems", "maxItems", (int64_t)json_array_size(value));
    int64_t characters = 0;
    for (const char *c = text; c && *c; c++)
        characters += (*c & 0xC0) != 0x80;
    return !text || (is_within(schema, "minLength", "maxLength", characters) &&
                     (!jget(schema, "pattern") || str_matches(text, jstr(schema, "pattern"))) &&
                     (!jget(schema, "enum") || strings_have(jstrings(a, jget(schema, "enum")), text)));
}

/* Never repeats a value: it may be a password. */
static bool check(Arena *a, const json_t *schema, json_t *value, const char *path, const char **field, Error *error)
{
    *field = str_or(path, NULL);
    const char *place = str_or(path, "The body"), *key;
    if (!str_eq(jstr(schema, "type"), type_of(value)) &&
        !strings_have(jstrings(a, jget(schema, "type")), type_of(value)))
        return fail(error, ERROR_INVALID, "%s must be of type %s, not %s.", place, jtext(a, jget(schema, "type")),
                    type_of(value));
    if (!fits(a, schema, value))
        return fail(error, ERROR_INVALID, "%s must be %s.", place, str_or(jstr(schema, "description"), "shorter"));
    each_json(item, value)
        if (!check(a, jget(schema, "items"), item, str_format(a, "%s[%zu]", place, item_index), field, error))
            return false;
    json_t *member;
    json_object_foreach(value, key, member) {
        const json_t *part = json_object_get(jget(schema, "properties"), key);
        if (!part && json_is_object(jget(schema, "additionalProperties")) &&
            str_matches(key, jstr(schema, "propertyNames.pattern")))
            part = jget(schema, "additionalProperties");
        const char *member_path = *path ? str_format(a, "%s.%.80s", path, key) : str_format(a, "%.80s", key);
        if (!part) {
            *field = member_path;
            error_set(error, ERROR_INVALID, "%s is not a known field.", member_path);
            return fail_hint(error, "The fields are: %s.", strings_join(a, jkeys(a, jget(schema, "properties")), ", "));
        }
        if (!check(a, part, member, member_path, field, error))
            return false;
    }
    each_json(name, json_is_object(value) ? jget(schema, "required") : NULL) {
        *field = str_format(a, "%s%s%s", path, *path ? "." : "", json_string_value(name));
        if (!json_object_get(value, json_string_value(name)))
            return fail(error, ERROR_INVALID, "%s is missing.", *field);
    }
    return true;
}

bool schema_check(Arena *a, const json_t *schemas, const char *name, json_t *value, const char **field, Error *error)
{
    return check(a, json_object_get(schemas, name), value, "", field, error);
}
