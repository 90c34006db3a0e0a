/* Child programs. They get a clean environment and a deadline, and share a memory budget. They die with this process,
   and when the party that they run for is cancelled. */
#pragma once

#include "slipway/base/error.h"
#include <stdatomic.h>

typedef struct {
    Arena *arena;
    Strings argv, environment;
    LIST(Bytes) files;
    int64_t timeout;
    int64_t memory; /* what it usually needs */
    const atomic_bool *stop;
} Command;

typedef struct {
    int status;
    const Secret *output;
    const char *diagnostics;
} CommandResult;

/* For work in this process that needs much memory: a share of the children's budget, until the arena is freed. */
bool memory_reserve(Arena *a, int64_t amount, const atomic_bool *stop, Error *error);

/* Arguments up to a NULL. */
void command_add(Command *command, ...) __attribute__((sentinel));
/* The path under which the child reads `content` from memory. */
const char *command_file(Command *command, const Secret *content);
const char *command_binary_file(Command *command, Bytes content);
/* True when the program ran to its end, whatever its status. */
bool command_run(const Command *command, CommandResult *result, Error *error);
