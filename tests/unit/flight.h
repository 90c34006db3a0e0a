/* The autopilot on the model: a clock, a scheduler and the service's part, in small. */
#pragma once

#include "model.h"
#include "slipway/autopilot.h"
#include "slipway/policy.h"

/* A Monday, at 00:00 UTC. */
#define FLIGHT_EPOCH (20822 * DAY)

typedef struct Flight {
    Model model;
    Arena *home; /* for what outlasts the model's arena, which is renewed so that a year fits in memory */
    const char *definition;
    int64_t now;
    Logbook logbook;
    AutopilotSwitch lever;
    JobSummary job;
    Patches patches;
    /* Those with a host stay there while it is Ready and open. The scheduler places the rest by their CPU. */
    Tenants pods, daemons;
    KubeBudgets budgets;
    ReplicatedVolumes volumes;
    bool scheduler_refuses;
    /* Optional: */
    void (*distort)(struct Flight *flight, World *world);
    void (*witness)(struct Flight *flight, const Deed *deed);
} Flight;

/* With a cluster that is built. Freed with the arena. */
Flight *flight_new(Arena *a, const char *changes, uint64_t seed);
/* Returns the texts of the deeds. */
const char *flight_fly(Flight *flight, int64_t duration);
/* As a person does. */
void flight_apply(Flight *flight);
void flight_end_job(Flight *flight, Operation operation, bool succeeded);
/* A line for each, of which those that are held begin with `!`. */
const char *flight_notes(const Flight *flight);
Tenant *flight_add_pod(Flight *flight, const char *name, int64_t millicores);
size_t flight_pool_size(const Flight *flight, const char *pool);
size_t flight_waiting_pods(const Flight *flight);
