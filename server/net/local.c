/* Which addresses a definition may make the server call. */
#include "slipway/net/address.h"

#include <arpa/inet.h>

static bool is_in(Address address, Address network, int host_bits)
{
    return address >> host_bits == network >> host_bits;
}

/* Connecting to the unspecified address is connecting to this machine. */
static bool is_loopback(Address address)
{
    return address <= 1 || is_in(address, ipv4_address(INADDR_LOOPBACK), 24) ||
           is_in(address, ipv4_address(INADDR_ANY), 24);
}

bool address_is_local(Address address)
{
    Address link_local = ipv4_address(169U << 24 | 254U << 16), link_local_6 = (Address)0xfe80 << 112;
    return is_loopback(address) || is_in(address, link_local, 16) || is_in(address, link_local_6, 118);
}

typedef struct {
    Address address; /* 0 for a name */
    bool localhost;
    int64_t port;
} Origin;

/* A definition's URL has no user name, and no IPv6 address. */
static Origin origin_of(const char *url)
{
    AUTO_ARENA a = arena_new();
    Strings parts = str_split(a, url, "/"),
            place = str_split(a, parts.count > 1 ? str_lower(a, parts.items[1]) : "", ":");
    Origin origin = {.port = str_starts(url, "http:") ? 80 : 443};
    struct in_addr number;
    if (!place.count)
        return origin;
    /* Resolvers also take 127.1 and 0x7f000001. */
    if (inet_aton(place.items[0], &number))
        origin.address = ipv4_address(ntohl(number.s_addr));
    origin.localhost = str_matches(place.items[0], "(^|\\.)localhost\\.?$");
    if (place.count > 1)
        str_to_int(place.items[1], &origin.port);
    return origin;
}

bool url_is_local(const char *url)
{
    Origin origin = origin_of(url);
    return origin.localhost || (origin.address && address_is_local(origin.address));
}

bool url_may_lead_to(const char *url, Address address, int port)
{
    Origin origin = origin_of(url);
    return !address_is_local(address) ||
           (origin.port == port &&
            (origin.localhost ? is_loopback(address) : origin.address && origin.address == address));
}
