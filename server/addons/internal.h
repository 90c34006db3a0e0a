#pragma once

#include "slipway/addons.h"

#define SYSTEM_DISK_NAME "system"

/* Shared and immutable: clone an entry before changing it. */
json_t *catalog_entries(void);
/* NULL for a name that the catalog does not have. */
const json_t *addon_entry(const char *name);
/* The catalog's {version, kubernetes: {first, last}} that covers the version, or NULL for an unknown minor version. */
const json_t *addon_line(const char *name, Version version);
/* The entry itself, which is the usual line, and then its `otherLines`. */
json_t *entry_lines(Arena *a, const json_t *entry);
bool entry_is_wanted(const Spec *spec, const json_t *entry);

/* ---- storage.c ---- */

/* Fills in `default`, and for those that have them `disk`, `replicas` and `storage`. */
void choose_storage_options(Arena *a, const Spec *spec, const json_t *entry, json_t *options);
bool node_stores(const Spec *spec, const NodeSpec *node, const char *disk);
void check_storage(Arena *a, const Spec *spec, Addons addons, Problems *problems);

/* ---- resolve.c ---- */

/* What the add-on asks of one node's system, or NULL. */
json_t *addon_needs(Arena *a, const Spec *spec, const Addon *addon, const NodeSpec *node);

/* ---- credentials.c ---- */

/* A copy with each `{$secret: …}` and `{$proxmox: …}` filled in. Their texts are added to `revealed`. */
json_t *fill_credentials(Scope *scope, const Addon *addon, const json_t *value, Strings *revealed);

/* ---- objects.c ---- */

typedef enum { OBJECTS_BEFORE_CHART, OBJECTS_AFTER_CHART } ObjectsPart;

bool object_is_whole(const json_t *object);
/* Applies the objects of `part`, and deletes those that it no longer has. */
StepResult sync_objects(Scope *scope, Kube *kube, const Addon *addon, ObjectsPart part);
StepResult delete_objects(Scope *scope, Kube *kube, const char *name, ObjectsPart part);

/* ---- observe.c ---- */

/* The PersistentVolumes of a CSI driver, as `NAMESPACE/CLAIM`. */
bool volumes_of_driver(Arena *a, Kube *kube, const char *driver, Strings *names, Error *error);
bool pod_is_of(const json_t *pod, const json_t *workload);

/* ---- replicas.c ---- */

void observe_replicas(Arena *a, Kube *kube, AddonFacts *facts);

/* ---- values.c ---- */

void check_values(Arena *a, const Spec *spec, const Addon *addon, Problems *problems);

/* ---- gpus.c ---- */

/* The one PCI mapping that the definition uses, or NULL. */
const char *usual_gpu_mapping(Arena *a, const Spec *spec);
void check_gpus(Arena *a, const Spec *spec, const Addon *addon, Problems *problems);

/* ---- network.c ---- */

void add_network_traits(Arena *a, const Spec *spec, Strings *traits);
json_t *network_variables(Arena *a, const Spec *spec);
void prepare_network(Arena *a, Spec *spec, Addons addons, Problems *problems);

/* summary.c. As an add-on's summary has it. */
const char *document_digest(Arena *a, const json_t *document);
/* edits.c */
void observe_edit(Arena *a, Kube *kube, const Addon *addon, const Addon *in_force, const InstalledAddon *installed,
                  const json_t *labels, AddonFacts *facts);
