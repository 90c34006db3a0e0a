/* Add-ons are data in catalog/. This turns entries, and the user's own charts and manifests, into releases and objects,
   and installs them. */
#pragma once

#include "slipway/flavors.h"

/* In the order of installation. */
typedef enum { RANK_NETWORK, RANK_CLOUD, RANK_STORAGE, RANK_SERVICE, RANK_OWN, RANK_GITOPS } AddonRank;

typedef struct {
    const char *name;
    const char *path; /* in the definition: `addons.NAME`, `charts.NAME` or `manifests.NAME` */
    AddonRank rank;
    bool handed_over;
    const char *required_by; /* when the definition does not list it */
    HelmRelease release;     /* without a chart for manifests */
    json_t *entry;           /* its catalog entry as it applies to this cluster */
    json_t *options;         /* as given, or as chosen for the user */
    Strings after, secrets;
} Addon;
typedef LIST(Addon) Addons;

/* ---- Pure ---- */

/* `kubernetes.cni`, `addons.NAME` for each entry, `charts` and `manifests`. */
void addons_add_keys(Arena *a, Keys *keys);
/* Gives the nodes the needs, labels and mounts that the add-ons ask for, and checks the definition. */
void addons_prepare(Arena *a, Spec *spec, Problems *problems);
/* Those that the definition asks for, each after all that it needs. `site` may be NULL. */
Addons addons_wanted(Arena *a, const Site *site, const Spec *spec);
const Addon *addons_find(Addons addons, const char *name);
/* The catalog's entry as written, or NULL. */
json_t *addon_entry(Arena *a, const char *name);
/* The catalog's {version, kubernetes: {first, last}} for that minor version of the chart, or NULL. */
const json_t *addon_line(const char *name, int major, int minor);
/* True too when the catalog does not know. */
bool addon_supports(const char *name, const char *version, int kubernetes_minor);
/* What the ledger keeps of an installed add-on, and compares the next plan with. `secrets` lists the stored ones. */
json_t *addon_summary(Arena *a, const Addon *addon, const json_t *secrets);
/* An Argo CD Application that installs the same chart with the same values. */
json_t *addon_application(Arena *a, const Addon *addon);
/* [{addon, tokenId, commands: [{purpose, command}]}] */
json_t *addon_token_setup(Arena *a);

/* ---- Observing ---- */

typedef struct {
    json_t *releases;        /* name to helm's status; without an entry it is unknown */
    json_t *volumes;         /* name to its volumes, for one that is to be removed; likewise */
    Strings foreign_default; /* default storage classes that are no add-on's */
    json_t *outputs;
} AddonFacts;

/* `kube` is NULL when the cluster cannot be seen. */
AddonFacts addons_observe(Arena *a, Kube *kube, Addons addons, const Ledger *ledger);
/* Tries the add-ons' own Proxmox tokens. */
void addons_check_tokens(Arena *a, const Work *work, Addons addons, Problems *problems);
/* What must be well again before a node is disrupted, or NULL. It completes "waiting for …". */
const char *addons_objection(Arena *a, Kube *kube, Addons addons, const Ledger *ledger);
/* Which of the add-on's workloads is not rolled out, in the same form, or NULL. */
const char *addon_shortfall(Arena *a, Kube *kube, const Addon *addon, bool with_operated);
const Secret *addons_secret_output(Arena *a, Kube *kube, Addons addons, const char *name, Error *error);

/* ---- One look or act each ---- */

StepResult addon_install(Scope *scope, Kube *kube, const Addon *addon);
StepResult addon_await(Scope *scope, Kube *kube, const Addon *addon);
/* Undoes the part of addon_await that keeps pods off a node. */
StepResult addon_stop_awaiting(Scope *scope, Kube *kube, const Addon *addon);
StepResult addon_remove(Scope *scope, Kube *kube, const char *name);
StepResult addon_stop(Scope *scope, Kube *kube, const char *name);
/* Drops it from the ledger. */
bool addon_forget(Scope *scope, const char *name);
