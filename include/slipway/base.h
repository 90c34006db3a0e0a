/* Foundations. Everything returned belongs to the arena that was passed in, unless a comment says otherwise. */
#pragma once

#include "slipway/base/arena.h"
#include "slipway/base/budget.h"
#include "slipway/base/cache.h"
#include "slipway/base/clock.h"
#include "slipway/base/codec.h"
#include "slipway/base/command.h"
#include "slipway/base/error.h"
#include "slipway/base/file.h"
#include "slipway/base/json.h"
#include "slipway/base/keyed.h"
#include "slipway/base/quantity.h"
#include "slipway/base/text.h"
#include "slipway/base/threads.h"
#include "slipway/base/yaml.h"
#include <stdlib.h>
#include <string.h>

/* Call once, before any thread starts. */
void base_init(void);
/* Gives memory back to the system. For now and then; any thread may call it. */
void base_rest(void);
