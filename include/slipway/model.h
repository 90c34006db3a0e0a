/* What Slipway knows, as C types with their stored form. No I/O. */
#pragma once

#include "slipway/model/autopilot.h"
#include "slipway/model/channel.h"
#include "slipway/model/job.h"
#include "slipway/model/kubernetes.h"
#include "slipway/model/ledger.h"
#include "slipway/model/limits.h"
#include "slipway/model/lost_hosts.h"
#include "slipway/model/mark.h"
#include "slipway/model/operation.h"
#include "slipway/model/plan.h"
#include "slipway/model/rights.h"
#include "slipway/model/site.h"
#include "slipway/model/snapshot.h"
#include "slipway/model/status.h"
#include "slipway/model/steps.h"
#include "slipway/model/world.h"
