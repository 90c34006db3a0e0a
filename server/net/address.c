#include "slipway/net.h"

#include <arpa/inet.h>

Address ipv4_address(uint32_t number)
{
    return (Address)0xFFFF << 32 | number;
}

bool address_is_ipv4(Address address)
{
    return address >> 32 == 0xFFFF;
}

Address address_from_bytes(const struct in6_addr *bytes)
{
    Address address = 0;
    for (size_t i = 0; i < sizeof bytes->s6_addr; i++)
        address = address << 8 | bytes->s6_addr[i];
    return address;
}

struct in6_addr address_bytes(Address address)
{
    struct in6_addr bytes;
    for (size_t i = sizeof bytes.s6_addr; i-- > 0; address >>= 8)
        bytes.s6_addr[i] = (uint8_t)address;
    return bytes;
}

bool ipv4_parse(const char *text, Address *address)
{
    struct in_addr parsed;
    if (!text || inet_pton(AF_INET, text, &parsed) != 1 || !parsed.s_addr)
        return false;
    *address = ipv4_address(ntohl(parsed.s_addr));
    return true;
}

bool address_parse(const char *text, Address *address)
{
    struct in6_addr parsed;
    if (!str_has(text, ":"))
        return ipv4_parse(text, address);
    /* An IPv4 address has one way to be written, so that a prefix's length means one thing. */
    if (inet_pton(AF_INET6, text, &parsed) != 1 || IN6_IS_ADDR_UNSPECIFIED(&parsed) || IN6_IS_ADDR_V4MAPPED(&parsed))
        return false;
    *address = address_from_bytes(&parsed);
    return true;
}

char *address_format(Arena *a, Address address)
{
    struct in6_addr bytes = address_bytes(address);
    char *text = arena_alloc(a, INET6_ADDRSTRLEN);
    bool ipv4 = !address || address_is_ipv4(address);
    inet_ntop(ipv4 ? AF_INET : AF_INET6, bytes.s6_addr + (ipv4 ? 12 : 0), text, INET6_ADDRSTRLEN);
    return text;
}

bool addresses_have(Addresses addresses, Address address)
{
    each(candidate, addresses)
        if (*candidate == address)
            return true;
    return false;
}

static int bits_of(Address address)
{
    return address_is_ipv4(address) ? 32 : 128;
}

bool cidr_parse(const char *text, Address *address, Range *network)
{
    AUTO_ARENA a = arena_new();
    const char *slash = text ? strchr(text, '/') : NULL;
    int64_t prefix;
    if (!slash || !str_to_int(slash + 1, &prefix) || prefix < 1 ||
        !address_parse(str_slice(a, text, (size_t)(slash - text)), address) || prefix > bits_of(*address))
        return false;
    Address host_bits = ((Address)1 << (bits_of(*address) - prefix)) - 1;
    *network = (Range){*address & ~host_bits, *address | host_bits};
    return true;
}

int range_prefix(Range network)
{
    int prefix = network.last ? bits_of(network.last) : 32;
    for (Address host_bits = network.first ^ network.last; host_bits; host_bits >>= 1)
        prefix--;
    return prefix;
}

bool range_parse(const char *text, Range *range)
{
    AUTO_ARENA a = arena_new();
    const char *dash = text ? strchr(text, '-') : NULL;
    Range parsed;
    if (!dash || !address_parse(str_trim(a, str_slice(a, text, (size_t)(dash - text))), &parsed.first) ||
        !address_parse(str_trim(a, dash + 1), &parsed.last) || parsed.first > parsed.last ||
        bits_of(parsed.first) != bits_of(parsed.last))
        return false;
    *range = parsed;
    return true;
}

char *range_format(Arena *a, Range range)
{
    return str_format(a, "%s-%s", address_format(a, range.first), address_format(a, range.last));
}

bool range_has(Range range, Address address)
{
    return address && address >= range.first && address <= range.last;
}

bool ranges_overlap(Range left, Range right)
{
    return left.last && right.last && left.first <= right.last && right.first <= left.last;
}

char *range_format_short(Arena *a, Range range)
{
    return range.first == range.last ? address_format(a, range.first) : range_format(a, range);
}

char *cidr_format(Arena *a, Range network)
{
    return str_format(a, "%s/%d", address_format(a, network.first), range_prefix(network));
}

const Range *ranges_find(Ranges ranges, Range range)
{
    each(candidate, ranges)
        if (ranges_overlap(*candidate, range))
            return candidate;
    return NULL;
}

bool ranges_equal(Ranges left, Ranges right)
{
    return left.count == right.count && (!left.count || !memcmp(left.items, right.items, left.count * sizeof(Range)));
}

const char *https_origin(Arena *a, const char *text, const char *port, Error *error)
{
    const char *rest = str_trim(a, text);
    bool has_scheme = str_starts(str_lower(a, rest), "https://");
    rest += has_scheme ? strlen("https://") : 0;
    const char *authority = str_lower(a, str_slice(a, rest, strcspn(rest, "/#?")));
    if (!str_matches(authority, "^([a-z0-9]([a-z0-9.-]*[a-z0-9])?|\\[[0-9a-f:]+\\])(:[0-9]{1,5})?$")) {
        error_set(error, ERROR_INVALID, "That is not an HTTPS address.");
        error_set_hint(error, "Write it like https://host.example.com%s, without a user name.", str_or(port, ""));
        return NULL;
    }
    return str_format(a, "https://%s%s", authority,
                      has_scheme || str_matches(authority, ":[0-9]+$") ? "" : str_or(port, ""));
}

static bool read_address(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    (void)a, (void)codec;
    return address_parse(json_string_value(json), value) || fail(error, ERROR_FAILED, " is not an address");
}

static json_t *write_address(Arena *a, const Codec *codec, const void *value, bool always)
{
    (void)codec;
    return *(const Address *)value ? jpack(a, "s", address_format(a, *(const Address *)value))
           : always                ? json_null()
                                   : NULL;
}

const Codec address_codec = {read_address, write_address, .size = sizeof(Address)};
