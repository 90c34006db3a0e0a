/* Plain TCP connections. */
#pragma once

#include "slipway/net/address.h"

/* A connected, non-blocking socket that is closed with the arena; or -1. */
int net_open(Arena *a, Address address, int port, int64_t timeout, Error *error);
/* Whether a TCP connection succeeds. */
bool net_connect(Address address, int port, int64_t timeout, Error *error);
/* The address from which this machine would reach `peer`, or 0. Nothing is sent. */
Address net_own_address(Address peer);
/* Of this machine's network interfaces, in lower case. */
Strings net_own_macs(Arena *a);
/* Those of the addresses at which some machine answers. */
Addresses net_answering(Arena *a, Addresses addresses);
