#include "slipway/clients.h"

json_t *properties_parse(Arena *a, const char *text, const char *default_key)
{
    json_t *properties = jpack(a, "{}");
    Strings parts = str_split(a, text, ",");
    each(part, parts) {
        const char *equals = strchr(*part, '=');
        json_object_set(properties, equals ? str_slice(a, *part, (size_t)(equals - *part)) : default_key,
                        jpack(a, "s", equals ? equals + 1 : *part));
    }
    return properties;
}

const char *properties_format(Arena *a, json_t *properties, const char *default_key)
{
    Strings parts = {0};
    const char *key;
    json_t *value;
    json_object_foreach(properties, key, value)
        push(a, parts, str_eq(key, default_key) ? jtext(a, value) : str_format(a, "%s=%s", key, jtext(a, value)));
    return strings_join(a, parts, ",");
}
