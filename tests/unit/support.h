#pragma once

#include "slipway/steps.h"

#include <setjmp.h>

/* cmocka has a macro of the same name. */
#undef fail

#include <cmocka.h>

/* A test with an arena named `a`. A failed assertion jumps out of it. `held` then keeps the arena out of the leak
   report, which would bury the assertion. */
#define TEST(name)                     \
    static void name##_body(Arena *a); \
    static void name(void **state)     \
    {                                  \
        (void)state;                   \
        static Arena *volatile held;   \
        held = arena_new();            \
        name##_body(held);             \
        arena_free(held);              \
    }                                  \
    static void name##_body(Arena *a)

#define assert_has(text, part) assert_string_equal(str_has(text, part) ? (part) : str_or(text, "(null)"), part)

/* Removed with the arena. */
const char *temporary_folder(Arena *a);
Store *open_store(Arena *a, const char *folder, Error *error);
/* A valid definition, with `changes` (YAML) merged over it. */
const char *definition_with(Arena *a, const char *changes);
/* A line for each, with its path and its hint. */
const char *errors_of(Arena *a, const Problems *problems);
/* Seeded, below `limit`. */
unsigned draw(uint64_t *seed, unsigned limit);
