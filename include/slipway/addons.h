/* Add-ons are data in catalog/. This turns an entry and a Spec into a release, and installs it. */
#pragma once

#include "slipway/flavors.h"

typedef struct {
    HelmRelease release;
    bool is_network;   /* nodes are not Ready without it */
    json_t *manifests; /* applied after the chart */
    Strings workloads; /* such as `deployments/NAME`; they show that it is healthy */
} Addon;
typedef LIST(Addon) Addons;

/* `kubernetes.cni`, and `addons.NAME` for each entry. */
void addons_add_keys(Arena *a, Keys *keys);
void addons_check(Arena *a, const Spec *spec, Problems *problems);
/* Pure. Those that the definition asks for, in the order of installation. */
Addons addons_wanted(Arena *a, const Site *site, const Spec *spec);
/* What the ledger keeps of an installed add-on, and compares the next plan with. */
json_t *addon_summary(Arena *a, const Addon *addon);

/* One look or act each. */
StepResult addon_install(Scope *scope, Kube *kube, const Addon *addon);
StepResult addon_await(Scope *scope, Kube *kube, const Addon *addon);
StepResult addon_remove(Scope *scope, Kube *kube, const char *name);
