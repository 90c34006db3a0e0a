#pragma once

#include "slipway/clients.h"

struct Proxmox {
    const Site *site;
    const Secret *authorization;
    Strings headers; /* a person's ticket, instead */
    HttpPool *pool;
    atomic_size_t *preferred; /* the endpoint that answered last */
    bool impatient;
    atomic_int timeouts;
};

Proxmox *proxmox_without_token(Arena *a, const Site *site, const atomic_bool *stop);
