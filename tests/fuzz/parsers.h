/* Each parser that Slipway has of its own, as a function of any bytes. It aborts when a promise is broken. */
#pragma once

#include "slipway/base.h"

typedef struct {
    const char *name; /* also the folder of its inputs */
    void (*parse)(Arena *a, Bytes input);
} Parser;

/* Ends with one that has no name. */
extern const Parser parsers[];
