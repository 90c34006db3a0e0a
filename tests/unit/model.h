/* A site and a cluster in memory. Steps take effect at once and wait for nothing, so whatever safety remains is the
 * graph's own. */
#pragma once

#include "support.h"

#define MODEL_APPLIANCE "an-appliance"

typedef struct {
    const char *uuid, *hostname, *os, *zone;
    Vm vm;
    KubeNode *kube;
    bool controlplane, in_etcd, left_etcd, drained;
    StepKind last_step;
    enum { MACHINE_WELL, MACHINE_HUNG, MACHINE_BROKEN } trouble; /* a restart cures the first, and nothing the second */
} Machine;

typedef struct {
    Arena *arena;
    const Grammar *grammar;
    const Spec *spec; /* the one in force */
    Ledger *ledger;
    LIST(Machine) machines;
    uint64_t seed;
    Strings drained_hosts;
    HaRules ha_rules;
    const char *bad_os; /* a release that breaks the node which installs it */
    /* Optional: changes what the next plan is made from. */
    void (*amend)(Arena *a, Inputs *inputs, World *world);
} Model;

Model model_new(Arena *a, const Grammar *grammar, uint64_t seed);
Machine *model_machine(const Model *model, const char *name);
void model_observe(Model *model, const Spec *spec, Inputs *inputs, World *world);
/* Of the definition in force. */
Plan model_plan_request(Model *model, const char *definition, PlanRequest request, const Spec **spec);
/* Drains or restores it, unless the plan has errors. */
Plan model_plan_host(Model *model, Operation operation, const char *host);
Plan model_plan(Model *model, const char *definition, const Spec **spec);
/* In a random order that the graph allows, and at most `limit` steps. Fails the test when a rule is broken. False when
 * a step has waited in vain for a node. */
bool model_apply(Model *model, const Plan *plan, const Spec *spec, size_t limit);
/* Of the valid definition with those changes: its errors, or else its changes, after which it is applied and must plan
   no more. */
const char *model_change(Model *model, const char *changes);
Model model_built(Arena *a, const char *changes);
size_t model_count(const Model *model, bool etcd_only, bool running_only);
