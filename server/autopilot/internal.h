#pragma once

#include "slipway/autopilot.h"

typedef enum { NODE_WELL, NODE_PARKED, NODE_UNBUILT, NODE_UNSEEN_VM, NODE_GONE, NODE_OFF, NODE_SICK } Fitness;

typedef struct {
    const char *name;
    const NodeRecord *record;
    const NodeSpec *node; /* NULL once its removal has begun */
    const NodeFacts *facts;
    Fitness fitness;
} Crew;

/* After so many growths, a pod that still waits gets no more. */
enum { GROWTHS_PER_POD = 2 };

/* One round of deciding. */
typedef struct {
    Arena *arena;
    const Spec *spec;
    const World *world;
    const Outlook *outlook;
    int64_t now;
    LIST(Crew) nodes;
    Notes earlier_notes;
    Strings consulted; /* keys of the setbacks that still stand in the way of something */
    Decision decision;
    Logbook *logbook; /* the decision's */
} Pilot;

/* ---- pilot.c ---- */

void note_waiting(Pilot *pilot, Controller controller, const char *key, int64_t until, const char *format, ...)
    PRINTF(5, 6);
void note_held(Pilot *pilot, Controller controller, const char *key, const char *format, ...) PRINTF(4, 5);
/* Whether that moment has come. If not, it looks again then. */
bool is_due(Pilot *pilot, int64_t moment);
/* False while a setback holds it up. */
bool may_try(Pilot *pilot, const char *key);
void give_up(Pilot *pilot, Controller controller, const char *key, const char *reason);
/* The first of a round stands. The caller completes the request. */
Intent *propose(Pilot *pilot, DeedKind kind, const char *subject, const char *key, const char *text);
/* A node that is not well, or NULL. */
const Crew *first_unfit(const Pilot *pilot);
KubeNodes kube_nodes_of(const Pilot *pilot);

/* ---- logbook.c ---- */

void take_account_of_jobs(Pilot *pilot);
const char *pool_key(Arena *a, const char *pool);

/* ---- The controllers ---- */

void note_unwell_nodes(Pilot *pilot);
void consider_repair(Pilot *pilot);
/* True when pods wait that a node is, or will be, added for. */
bool consider_growth(Pilot *pilot);
void consider_shrinking(Pilot *pilot, bool pods_wait);
void note_releases(Pilot *pilot);
void consider_updates(Pilot *pilot);

/* ---- shrink.c ---- */

/* Pods below cluster-autoscaler's usual priority cutoff get no node, and keep none. */
bool is_expendable(const Tenant *tenant);
/* Whether the scheduler holds it to a rule that the layout does not know. */
bool has_hard_spread(const Tenant *tenant);
/* The name of a budget that lets the pod go nowhere now, or NULL. */
const char *budget_against(Arena *a, const World *world, const Tenant *tenant);
