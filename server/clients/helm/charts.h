#pragma once

#include "slipway/clients.h"

/* The chart's archive. Slipway fetches it, because helm holds a repository's whole index in memory, and follows a
   redirect anywhere. */
bool chart_fetch(Arena *a, const Tools *tools, const HelmRelease *release, Bytes *chart, Error *error);
