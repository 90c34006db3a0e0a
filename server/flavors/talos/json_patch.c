/* A JSON patch (RFC 6902) is refused, with the merge patch that does the same where there is one. Pure. */
#include "talos.h"

/* A merge patch names no item of a list by its number, and adds to a list where this would replace it. */
static bool add_operation(Arena *a, json_t *merged, const json_t *operation)
{
    const char *verb = jstr(operation, "op");
    Strings names = str_split(a, jstr(operation, "path"), "/");
    json_t *value = str_eq(verb, "remove") ? jpack(a, "{ss}", "$patch", "delete") : jclone(a, jget(operation, "value"));
    if (!value || !names.count || !str_matches(verb, "^(add|replace|remove)$") ||
        (str_eq(verb, "replace") && (json_is_array(value) || json_is_object(value))))
        return false;
    bool appends = str_eq(names.items[names.count - 1], "-");
    names.count -= appends;
    json_t *parent = merged;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = str_replace(a, str_replace(a, names.items[i], "~1", "/"), "~0", "~");
        bool last = i + 1 == names.count;
        if (str_matches(name, "^([0-9]+|-)$") || !json_is_object(parent) || i > 16)
            return false;
        if (last && !appends)
            return json_object_set(parent, name, value) == 0;
        if (!json_object_get(parent, name))
            json_object_set(parent, name, jpack(a, last ? "[]" : "{}"));
        parent = json_object_get(parent, name);
    }
    return json_array_append(parent, value) == 0;
}

bool talos_report_json_patch(Problems *problems, const json_t *patch, const char *path)
{
    AUTO_ARENA a = arena_new();
    json_t *operations = json_is_array(patch) ? jclone(a, patch) : jpack(a, "[O]", patch), *merged = jpack(a, "{}");
    if (!jget(json_array_get(operations, 0), "op") || !jget(json_array_get(operations, 0), "path"))
        return false;
    bool converts = true;
    each_json(operation, operations)
        converts = converts && add_operation(a, merged, operation);
    const char *same = converts ? jdump(a, merged) : NULL;
    problem_error(problems, path,
                  same && strlen(same) <= 2000 ? str_format(a, "This merge patch does the same: %s", same)
                                               : "Write the part of the configuration that is to change. That adds to "
                                                 "a list, and `$patch: delete` removes a key.",
                  "This is a JSON patch (RFC 6902), which Talos cannot apply to a configuration of several documents.");
    return true;
}
