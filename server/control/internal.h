#pragma once

#include "slipway/control.h"
#include "slipway/service/core.h"

/* Each is a thread's whole life, and takes the App. */
void run_monitor(void *app);
void run_host_watch(void *app);
void run_schedules(void *app);
void run_autopilots(void *app);
void run_outbox(void *app);
