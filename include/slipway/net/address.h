/* IP addresses of either family, as numbers that can be compared and counted up. 0 means none. */
#pragma once

#include "slipway/base.h"

#include <netinet/in.h>

/* An IPv4 address is the IPv6 one that it maps to, in ::ffff:0:0/96. */
typedef unsigned __int128 Address;
typedef LIST(Address) Addresses;
typedef struct {
    Address first, last;
} Range;
typedef LIST(Range) Ranges;

extern const Codec address_codec;

Address ipv4_address(uint32_t number);
bool address_is_ipv4(Address address);
/* In network byte order, as sockets have it. */
Address address_from_bytes(const struct in6_addr *bytes);
struct in6_addr address_bytes(Address address);

bool address_parse(const char *text, Address *address);
/* For what takes IPv4 alone. */
bool ipv4_parse(const char *text, Address *address);
char *address_format(Arena *a, Address address);
bool addresses_have(Addresses addresses, Address address);
/* Reads `address/prefix`, giving the address and its whole network. */
bool cidr_parse(const char *text, Address *address, Range *network);
int range_prefix(Range network);
bool range_parse(const char *text, Range *range);
char *range_format(Arena *a, Range range);
/* The same, but one address stands alone. */
char *range_format_short(Arena *a, Range range);
bool range_has(Range range, Address address);
bool ranges_overlap(Range left, Range right);
char *cidr_format(Arena *a, Range network);
/* The first that overlaps `range`, or NULL. */
const Range *ranges_find(Ranges ranges, Range range);
bool ranges_equal(Ranges left, Ranges right);

/* Loopback or link-local: it leads to this machine itself, or to what only its neighbours are meant to reach. */
bool address_is_local(Address address);
/* Whether the URL's host is such an address, or localhost. No name is looked up. */
bool url_is_local(const char *url);
/* Whether fetching a definition's URL may connect there, by name, redirect or reference. A local address is allowed
   only where the URL itself has it, with that port: an admin has agreed to that. */
bool url_may_lead_to(const char *url, Address address, int port);
