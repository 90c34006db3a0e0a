/* Puts stored secrets into a node's configuration, and keeps them out of errors. */
#include "internal.h"

const char *reveal_secret(Arena *a, const ClusterEnv *env, const char *name, Strings *revealed, Error *error)
{
    if (strings_have(env->withheld_secrets, name))
        return SECRET_STAND_IN;
    const char *text = secret_reveal(stored_secret_get(a, env->store, name, error));
    if (text)
        push(a, *revealed, text);
    return text;
}

static json_t *filled(Arena *a, const ClusterEnv *env, json_t *value, Strings *revealed, Error *error)
{
    const json_t *name = json_object_get(value, "$secret");
    const char *text = name ? reveal_secret(a, env, jtext(a, name), revealed, error) : NULL;
    if (name)
        return text ? jpack(a, "s", text) : NULL;
    return fill_secrets(a, env, value, revealed, error) ? value : NULL;
}

bool fill_secrets(Arena *a, const ClusterEnv *env, json_t *parent, Strings *revealed, Error *error)
{
    const char *key;
    json_t *member;
    json_object_foreach(parent, key, member)
        if (json_object_set(parent, key, filled(a, env, member, revealed, error)) != 0)
            return false;
    each_json(item, parent)
        if (json_array_set(parent, item_index, filled(a, env, item, revealed, error)) != 0)
            return false;
    return true;
}

void redact_secrets(Arena *a, Error *error, Strings revealed)
{
    const char *message = str_or(error->message, "");
    each(secret, revealed) {
        /* By line too, since a quoted key has its line breaks escaped. */
        Strings forms = str_split(a, *secret, "\r\n");
        push(a, forms, base64_encode(a, *secret));
        /* As Go's YAML reader quotes a value of the wrong type. */
        push(a, forms, str_format(a, "%.7s...", *secret));
        each(form, forms)
            message = str_replace(a, message, *form, "[secret]");
    }
    error_set(error, error->kind, "%s", message);
}
