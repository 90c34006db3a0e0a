/* Single values: read as people write them, stored in one form. */
#include "internal.h"

#include <ctype.h>
#include <inttypes.h>

typedef struct {
    Arena *arena;
    Problems *problems;
    const Key *key;
    const char *text, *path;
} Scalar;

static json_t *refuse(const Scalar *scalar, const char *complaint, const char *hint)
{
    problem_error(scalar->problems, scalar->path, hint, "\"%.80s\" %s.", scalar->text, complaint);
    return NULL;
}

static json_t *wrong_type(const Scalar *scalar, const char *hint)
{
    return refuse(scalar, str_format(scalar->arena, "is not %s", key_type_name(scalar->arena, scalar->key)), hint);
}

static json_t *out_of_bounds(const Scalar *scalar, const char *min, const char *max)
{
    return refuse(scalar, "is out of range", str_format(scalar->arena, "Use a value from %s to %s.", min, max));
}

static json_t *read_text(const Scalar *scalar)
{
    Arena *a = scalar->arena;
    const Key *key = scalar->key;
    Strings choices = str_split(a, key->choices, " ");
    each(choice, choices)
        if (strcasecmp(*choice, scalar->text) == 0)
            return jpack(a, "s", *choice);
    if (choices.count) {
        const char *nearest = strings_nearest(choices, scalar->text);
        return refuse(scalar, "is not one of the possible values",
                      str_format(a, "%sUse one of: %s.", nearest ? str_format(a, "Did you mean %s? ", nearest) : "",
                                 strings_join(a, choices, ", ")));
    }
    int64_t limit = key->max ? key->max : 253;
    if ((int64_t)strlen(scalar->text) > limit)
        return refuse(scalar, "is too long", str_format(a, "Keep it to %" PRId64 " bytes.", limit));
    if (key->rule && !str_matches(scalar->text, key->rule->pattern))
        return refuse(scalar, "is not allowed here", str_format(a, "Use %s.", key->rule->description));
    return jpack(a, "s", scalar->text);
}

static json_t *read_integer(const Scalar *scalar)
{
    Arena *a = scalar->arena;
    const Key *key = scalar->key;
    int64_t number;
    if (!str_to_int(scalar->text, &number))
        return wrong_type(scalar, str_format(a, "Write digits only, such as %s.", key->example));
    if (number < key->min || number > key->max)
        return out_of_bounds(scalar, str_format(a, "%" PRId64, key->min), str_format(a, "%" PRId64, key->max));
    return jown(a, json_integer(number));
}

static json_t *read_number(const Scalar *scalar)
{
    Arena *a = scalar->arena;
    const Key *key = scalar->key;
    json_t *number = str_matches(scalar->text, "^[0-9]{1,9}(\\.[0-9]{1,6})?$") ? jparse(a, scalar->text) : NULL;
    double value = json_number_value(number);
    if (!number)
        return wrong_type(scalar, str_format(a, "Write it like %s.", key->example));
    if (value < (double)key->min || value > (double)key->max)
        return out_of_bounds(scalar, str_format(a, "%" PRId64, key->min), str_format(a, "%" PRId64, key->max));
    return value == (double)(json_int_t)value ? jown(a, json_integer((json_int_t)value)) : number;
}

static json_t *read_boolean(const Scalar *scalar)
{
    const char *word = str_lower(scalar->arena, scalar->text);
    if (!str_matches(word, "^(true|yes|on|1|false|no|off|0)$"))
        return wrong_type(scalar, "Write true or false.");
    return json_boolean(str_matches(word, "^(true|yes|on|1)$"));
}

static json_t *read_size(const Scalar *scalar)
{
    Arena *a = scalar->arena;
    int64_t bytes;
    if (str_matches(scalar->text, "^[0-9]+(\\.[0-9]+)?$"))
        return refuse(scalar, "has no unit", str_format(a, "Write %sGiB or %sMiB.", scalar->text, scalar->text));
    if (!size_parse(scalar->text, &bytes))
        return wrong_type(scalar, "Write a number and a unit, such as 8GiB, 8G or 512 MB.");
    if (bytes < scalar->key->min || bytes > scalar->key->max)
        return out_of_bounds(scalar, size_format(a, scalar->key->min), size_format(a, scalar->key->max));
    /* Proxmox counts memory in MiB. */
    return jpack(a, "s", size_format(a, (bytes + MIB - 1) / MIB * MIB));
}

static json_t *read_duration(const Scalar *scalar)
{
    Arena *a = scalar->arena;
    int64_t length;
    if (!duration_parse(scalar->text, &length))
        return wrong_type(scalar, "Write a number and a unit, such as 30s, 10m or 1h30m.");
    if (length < scalar->key->min || length > scalar->key->max)
        return out_of_bounds(scalar, duration_format(a, scalar->key->min), duration_format(a, scalar->key->max));
    return jpack(a, "s", duration_format(a, length));
}

static json_t *read_version(const Scalar *scalar)
{
    Version version;
    if (!version_parse(scalar->text, &version))
        return refuse(scalar, "is not a full version",
                      str_format(scalar->arena, "Write all three numbers, such as %s.", scalar->key->example));
    return jpack(scalar->arena, "s",
                 str_format(scalar->arena, "%d.%d.%d", version.major, version.minor, version.patch));
}

static bool is_of_family(const Scalar *scalar, Address address)
{
    return scalar->key->family == FAMILY_EITHER || address_is_ipv4(address) == (scalar->key->family == FAMILY_IPV4);
}

static json_t *read_address(const Scalar *scalar)
{
    Address address;
    if (!address_parse(scalar->text, &address) || !is_of_family(scalar, address))
        return wrong_type(scalar, scalar->key->family == FAMILY_IPV6 ? "Write it like fd00:1::1, without a prefix."
                                                                     : "Write it like 192.0.2.10, without a prefix.");
    return jpack(scalar->arena, "s", address_format(scalar->arena, address));
}

static json_t *read_cidr(const Scalar *scalar)
{
    Arena *a = scalar->arena;
    Address address;
    Range network;
    if (str_matches(scalar->text, "^(0\\.0\\.0\\.0|::)/0$"))
        return refuse(scalar, "is every address",
                      "For the default route, use `gateway`. In the firewall, name networks.");
    if (!cidr_parse(scalar->text, &address, &network) || !is_of_family(scalar, address))
        return wrong_type(scalar, str_format(a, "Write it like %s.", scalar->key->example));
    if (scalar->key->type != KEY_INTERFACE_ADDRESS && address != network.first)
        return refuse(scalar, "is an address inside a subnet, not the subnet",
                      str_format(a, "Write %s.", cidr_format(a, network)));
    return jpack(a, "s", str_format(a, "%s/%d", address_format(a, address), range_prefix(network)));
}

/* Also a subnet, one address, or 192.0.2.11-99. */
static json_t *read_range(const Scalar *scalar)
{
    Arena *a = scalar->arena;
    const char *text = scalar->text;
    Range range;
    if (cidr_parse(text, &range.first, &(Range){0}) && is_of_family(scalar, range.first))
        return read_cidr(scalar);
    if (str_matches(text, "^([0-9]+\\.){3}[0-9]+ *- *[0-9]+$"))
        text = str_format(a, "%.*s-%.*s%s", (int)strcspn(text, "-"), text, (int)(strrchr(text, '.') + 1 - text), text,
                          str_trim(a, strchr(text, '-') + 1));
    else if (!strchr(text, '-'))
        text = str_format(a, "%s-%s", text, text);
    if (range_parse(text, &range) && is_of_family(scalar, range.first))
        return jpack(a, "s", range_format(a, range));
    return wrong_type(scalar,
                      scalar->key->or_list && strchr(text, ',')
                          ? "Put several ranges in a list, between [ and ]."
                          : "Write the lowest and the highest address, like 192.0.2.11-192.0.2.99, or a subnet.");
}

static json_t *read_mac(const Scalar *scalar)
{
    if (!str_matches(scalar->text, "^[0-9A-Fa-f]{2}([:-][0-9A-Fa-f]{2}){5}$"))
        return wrong_type(scalar, "Write it like BC:24:11:00:00:42.");
    if (!strchr("02468aceACE", scalar->text[1]))
        return refuse(scalar, "is a multicast address", "Make the first byte even.");
    char *mac = str_copy(scalar->arena, scalar->text);
    for (char *c = mac; *c; c++)
        *c = (char)(*c == '-' ? ':' : toupper((unsigned char)*c));
    return jpack(scalar->arena, "s", mac);
}

static const char *in_our_words(Arena *a, const Key *key, const char *text)
{
    if (key->prefix && !strchr(text, '/'))
        return str_format(a, "%s%s", key->prefix, text);
    Strings synonyms = str_split(a, key->synonyms, " =");
    for (size_t i = 0; i + 1 < synonyms.count; i += 2)
        if (strcasecmp(synonyms.items[i], text) == 0)
            return synonyms.items[i + 1];
    return text;
}

json_t *scalar_read(Problems *problems, const Key *key, const char *text, const char *path)
{
    Arena *a = problems->arena;
    const Scalar scalar = {a, problems, key, in_our_words(a, key, str_trim(a, text)), path};
    switch (key->type) {
    case KEY_INTEGER:
        return read_integer(&scalar);
    case KEY_NUMBER:
        return read_number(&scalar);
    case KEY_BOOLEAN:
        return read_boolean(&scalar);
    case KEY_SIZE:
        return read_size(&scalar);
    case KEY_DURATION:
        return read_duration(&scalar);
    case KEY_VERSION:
        return read_version(&scalar);
    case KEY_ADDRESS:
        return read_address(&scalar);
    case KEY_NETWORK:
    case KEY_INTERFACE_ADDRESS:
        return read_cidr(&scalar);
    case KEY_RANGE:
        return read_range(&scalar);
    case KEY_MAC:
        return read_mac(&scalar);
    default:
        return read_text(&scalar);
    }
}
