#include "internal.h"

KeyNode *key_member(const KeyNode *parent, const char *name)
{
    each(member, parent->members)
        if (str_eq((*member)->name, name))
            return *member;
    return NULL;
}

const char *path_join(Arena *a, const char *parent, const char *name)
{
    return *parent ? str_format(a, "%s.%s", parent, name) : name;
}

static KeyNode *descend(KeyNode *node, Strings names)
{
    each(name, names)
        if (!(node = key_member(node, *name)))
            abort();
    return node;
}

static bool applies(const Key *key, const Dialect *dialect)
{
    return !key->only || strings_have(dialect->traits, key->only);
}

static void note_flavors(Arena *a, const Grammar *grammar, KeyNode *node, const Key *key)
{
    each(other, grammar->dialects)
        if (key->only && applies(key, &(*other)->dialect))
            strings_add_once(a, &node->flavors, (*other)->dialect.flavor);
    if (node->flavors.count == grammar->dialects.count)
        node->flavors.count = 0;
    /* What only some flavors have cannot be asked of all. */
    if (grammar->dialects.count && key->only)
        node->key.required = false;
}

static void add_key(Arena *a, Grammar *grammar, const Key *key)
{
    Strings names = str_split(a, key->path, ".");
    KeyNode *node = NEW(a, KeyNode), *start = grammar->root;
    *node = (KeyNode){.key = *key, .name = names.items[--names.count]};
    node->foreign_to = applies(key, &grammar->dialect) ? NULL : grammar->dialect.flavor;
    if (str_eq(key->path, "machine")) {
        grammar->machine = node;
        return;
    }
    if (str_starts(key->path, "machine.")) {
        start = grammar->machine;
        names = (Strings){names.items + 1, names.count - 1, 0};
        node->inherited = names.count == 0;
    }
    KeyNode *parent = start ? descend(start, names) : NULL;
    if (!parent)
        abort();
    KeyNode *twin = key_member(parent, node->name);
    if (!twin)
        push(a, parent->members, node);
    else if (twin->foreign_to)
        *twin = *node;
    note_flavors(a, grammar, twin ? twin : node, key);
}

static Grammar *grow_tree(Arena *a, Grammar *grammar, Keys more)
{
    grammar->root = NEW(a, KeyNode);
    grammar->root->key = (Key){.path = "", .type = KEY_OBJECT, .summary = "A Slipway cluster definition."};
    for (const Key *key = common_keys; key->path; key++)
        add_key(a, grammar, key);
    each(key, more)
        add_key(a, grammar, key);

    static const char *const machine_places[] = {"defaults", "pools.*", "nodes.*"};
    for (size_t i = 0; grammar->machine && i < COUNT(machine_places); i++) {
        KeyNode *place = descend(grammar->root, str_split(a, machine_places[i], "."));
        each(member, grammar->machine->members)
            push(a, place->members, *member);
    }
    read_fallbacks(a, grammar->root);
    return grammar;
}

Grammar *grammar_new(Arena *a, Keys more, Dialects dialects)
{
    Grammar *all = NEW(a, Grammar);
    each(dialect, dialects) {
        Grammar *own = NEW(a, Grammar);
        own->dialect = *dialect;
        push(a, all->dialects, grow_tree(a, own, more));
    }
    return grow_tree(a, all, more);
}

const char *key_type_name(Arena *a, const Key *key)
{
    static const char *const families[] = {[FAMILY_IPV4] = "IPv4", [FAMILY_IPV6] = "IPv6", [FAMILY_EITHER] = "IP"};
    static const char *const names[] = {
        [KEY_TEXT] = "text",
        [KEY_INTEGER] = "a whole number",
        [KEY_NUMBER] = "a number",
        [KEY_BOOLEAN] = "true or false",
        [KEY_SIZE] = "a size",
        [KEY_DURATION] = "a duration",
        [KEY_VERSION] = "a version",
        [KEY_ADDRESS] = "an IPv4 address",
        [KEY_NETWORK] = "an IPv4 subnet",
        [KEY_INTERFACE_ADDRESS] = "an IPv4 address with its prefix",
        [KEY_RANGE] = "a range of IPv4 addresses",
        [KEY_MAC] = "a MAC address",
        [KEY_OBJECT] = "a mapping",
        [KEY_LIST] = "a list",
        [KEY_MAP] = "a mapping",
        [KEY_DATA] = "a mapping",
    };
    return str_replace(a, names[key->type], "IPv4", families[key->family]);
}
