#pragma once

#include "slipway/clients.h"

#include <libssh2.h>

#define SSH_KEY_TYPE "ssh-ed25519"

/* Freed with the arena. */
LIBSSH2_SESSION *ssh_session_new(Arena *a);
