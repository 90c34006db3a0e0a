/* How two documents differ, for a person: only the branches that differ, and nothing that may be a secret. */
#include "slipway/model.h"

enum { CONTEXT_LINES = 8, MAX_DIFF_SIZE = 64 * 1024 };

#define SECRET_WORD \
    "(pass(word|wd|phrase)?|secret|token|credentials?|psk|(private|preshared|api|access|secret)[._-]?key)"

static bool says_what_it_is(const char *key, const json_t *value)
{
    return json_is_string(value) && str_matches(key, "^(kind|name|namespace|path)$");
}

static void prune(Arena *a, json_t *before, json_t *after);

#define UNCHANGED "(unchanged)"

static void prune_object(Arena *a, json_t *before, json_t *after)
{
    Strings keys = jkeys(a, before);
    each(key, keys) {
        json_t *old = json_object_get(before, *key), *new = json_object_get(after, *key);
        if (!json_equal(old, new) || (str_eq(*key, "metadata") && jstr(old, "name"))) {
            prune(a, old, new);
        } else if (!says_what_it_is(*key, old)) {
            json_object_del(before, *key);
            json_object_del(after, *key);
        }
    }
}

static json_t *items_not_in(Arena *a, json_t *items, json_t *others)
{
    json_t *known = jpack(a, "{}"), *rest = jpack(a, "[]");
    each_json(other, others)
        json_object_set(known, jdump_canonical(a, other), json_true());
    each_json(item, items)
        if (!json_object_get(known, jdump_canonical(a, item)))
            json_array_append(rest, item);
    return rest;
}

static void prune_list(Arena *a, json_t *before, json_t *after)
{
    json_t *gone = items_not_in(a, before, after), *come = items_not_in(a, after, before);
    /* Plain values are short, and a new order shows only in the whole list. */
    if (!json_is_object(json_array_get(before, 0)) ||
        !json_equal(items_not_in(a, before, gone), items_not_in(a, after, come)))
        return;
    json_array_clear(before);
    json_array_extend(before, gone);
    json_array_clear(after);
    json_array_extend(after, come);
    each_json(item, json_array_size(before) == json_array_size(after) ? before : NULL)
        prune(a, item, json_array_get(after, item_index));
}

/* A branch of which nothing is left to show must not read as an empty one. */
static void prune(Arena *a, json_t *before, json_t *after)
{
    size_t old_size = jcount(before, ""), new_size = jcount(after, "");
    if (json_is_object(before) && json_is_object(after))
        prune_object(a, before, after);
    else if (json_is_array(before) && json_is_array(after))
        prune_list(a, before, after);
    json_t *sides[] = {before, after};
    bool emptied = (old_size && !jcount(before, "")) || (new_size && !jcount(after, ""));
    for (size_t i = 0; emptied && i < COUNT(sides); i++)
        if (json_is_object(sides[i]))
            json_object_set(sides[i], "...", jpack(a, "s", UNCHANGED));
        else
            json_array_insert(sides[i], 0, jpack(a, "s", UNCHANGED));
}

typedef struct {
    Arena *arena;
    Secrecy secrecy;
    json_t *mask;
    const json_t *other_lines; /* of the other document's texts, as keys */
    Strings *hidden_keys;
} Masker;

static json_t *hide(const Masker *masker, const char *key)
{
    strings_add_once(masker->arena, masker->hidden_keys, key);
    return masker->mask;
}

static bool is_secret_name(Arena *a, const char *name)
{
    /* A chart's `existingSecret` is the name of one. */
    return name && str_matches(str_lower(a, name), SECRET_WORD "$|^(auth|dsn)$") &&
           !str_matches(name, "^existing.*Secret$");
}

static bool is_secret_text(const Masker *masker, const char *key, const char *text)
{
    each(known, masker->secrecy.texts)
        if (str_has(text, *known))
            return true;
    /* `key` is also what selectors and tolerations call a label. */
    if ((masker->secrecy.long_texts && strchr(text, '\n')) ||
        (str_matches(key, "[Kk]ey$") && str_matches(text, "^[A-Za-z0-9+/=_-]{32,}$")))
        return true;
    /* LS0tLS1CRUdJTi is how PEM begins in base 64. */
    return str_matches(text, "PRIVATE KEY|AGE-SECRET-KEY|LS0tLS1CRUdJTi|kind\"?: *\"?Secret([^A-Za-z]|$)") ||
           str_matches(str_lower(masker->arena, text), SECRET_WORD "\"?: +[|>]");
}

static bool is_secret_line(Arena *a, const char *line)
{
    const char *lower = str_lower(a, line);
    return str_matches(line, "://[^/@ ]*:[^/@ ]+@") || (str_matches(lower, SECRET_WORD "\"?( *= *|: +|:\")[^ ]") &&
                                                        !str_matches(lower, "^[^:=]*(= *|: +)\"?(true|false)\"?,?$"));
}

/* The other lines of a long text are what a reviewer has come to read. */
static json_t *masked_lines(const Masker *masker, const char *key, json_t *value)
{
    Arena *a = masker->arena;
    const char *text = json_string_value(value);
    if (!strchr(text, '\n'))
        return is_secret_line(a, text) ? hide(masker, key) : value;
    Strings lines = {0};
    for (const char *end; text; text = *end ? end + 1 : NULL) {
        end = text + strcspn(text, "\n");
        const char *line = str_slice(a, text, (size_t)(end - text)),
                   *mask = json_object_get(masker->other_lines, line) ? "(secret)" : json_string_value(masker->mask);
        bool hidden = is_secret_line(a, line);
        if (hidden)
            hide(masker, key);
        push(a, lines, hidden ? str_format(a, "%.*s %s", (int)strcspn(line, ":=") + 1, line, mask) : line);
    }
    return jpack(a, "s", strings_join(a, lines, "\n"));
}

static json_t *lines_in(Arena *a, json_t *document)
{
    json_t *lines = jpack(a, "{}");
    Strings texts = {0};
    jcollect_texts(a, document, &texts);
    each(text, texts) {
        Strings own = str_split(a, *text, "\n");
        each(line, own)
            json_object_set(lines, *line, json_true());
    }
    return lines;
}

static json_t *masked(const Masker *masker, const char *key, json_t *value, bool secret)
{
    Arena *a = masker->arena;
    const char *name;
    json_t *member;
    if (jget(value, "$secret"))
        return value;
    json_object_foreach(value, name, member) {
        bool holds = secret || (str_eq(jstr(value, "kind"), "Secret") && str_matches(name, "^(data|stringData)$")) ||
                     (str_eq(name, "value") && is_secret_name(a, jstr(value, "name"))) ||
                     (!json_is_object(member) && is_secret_name(a, name));
        json_object_set(value, name, masked(masker, name, member, holds));
    }
    each_json(item, value)
        json_array_set(value, item_index, masked(masker, key, item, secret));
    if (str_eq(json_string_value(value), UNCHANGED))
        return value;
    bool hidden = json_is_string(value) ? secret || is_secret_text(masker, key, json_string_value(value))
                                        : secret && json_is_number(value);
    return hidden ? hide(masker, key) : json_is_string(value) ? masked_lines(masker, key, value) : value;
}

static const char *text_of(Arena *a, json_t *document, Secrecy secrecy, const char *mask, const json_t *other_lines)
{
    if (!document || json_is_null(document) || (!json_is_string(document) && !jcount(document, "")))
        return "";
    return yaml_dump(
        a, masked(&(Masker){a, secrecy, jpack(a, "s", mask), other_lines, &(Strings){0}}, "", document, false));
}

Strings document_secret_keys(Arena *a, const json_t *document)
{
    Strings keys = {0};
    masked(&(Masker){a, .mask = jpack(a, "s", ""), .hidden_keys = &keys}, "", jclone(a, document), false);
    return keys;
}

const char *document_diff(Arena *a, const char *name, const json_t *before, const json_t *after, Secrecy secrecy)
{
    AUTO_ARENA scratch = arena_new();
    json_t *old = before ? jclone(scratch, before) : NULL, *new = after ? jclone(scratch, after) : NULL;
    if (json_equal(old, new))
        return NULL;
    prune(scratch, old, new);
    /* A whole document that is empty shows as nothing. */
    json_object_del(old, "...");
    json_object_del(new, "...");
    json_t *old_lines = lines_in(scratch, old), *new_lines = lines_in(scratch, new);
    const char *new_text = text_of(scratch, new, secrecy, "(new secret)", old_lines);
    secrecy.texts.capacity = 0;
    each(text, secrecy.former_texts)
        push(scratch, secrecy.texts, *text);
    const char *diff = text_unified_diff(scratch, name, text_of(scratch, old, secrecy, "(old secret)", new_lines),
                                         new_text, CONTEXT_LINES);
    if (!diff || strlen(diff) <= MAX_DIFF_SIZE)
        return str_copy(a, diff);
    char *start = str_slice(scratch, diff, MAX_DIFF_SIZE);
    *strrchr(start, '\n') = 0;
    return str_format(a, "%s\n\\ The rest is left out. A difference is shown up to 64 KiB.\n", start);
}
