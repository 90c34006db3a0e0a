/* What the flavors share. */
#pragma once

#include "slipway/flavors.h"

extern const Flavor talos_flavor, linux_flavor, kubeadm_flavor;
extern const FlavorDriver talos_driver, linux_driver, kubeadm_driver;

/* ---- settings.c ---- */

/* The settings of the network and the disks; and with Kubernetes, its versions and what the add-ons need. */
json_t *common_settings(Arena *a, const Spec *spec, const Ledger *ledger, const NodeSpec *node);
/* For what is long or may hold secrets: a plan shows only that it differs. JSON null when it is empty. */
json_t *summarize(Arena *a, const json_t *value, const char *one, const char *many);
/* That key's items from every add-on's needs, once each. */
Strings needed(Arena *a, const NodeSpec *node, const char *key);
/* Sets the key of a definition that is being written, unless it has it or the value is empty. */
void offer(json_t *definition, const char *path, json_t *value);
/* Offers the subnet, if the text is that address with a prefix. */
void offer_address(Arena *a, json_t *definition, const char *text, Address own);

/* Offers a list of subnets, one of each family, as `podSubnet` or `serviceSubnet`. */
void offer_subnets(Arena *a, json_t *definition, const char *key, Strings subnets);
/* The variables that send a program through the proxy. Empty without one. */
Pairs proxy_environment(Arena *a, const Spec *spec);

/* ---- secret_values.c ---- */

/* Its text is added to `revealed`. */
const char *reveal_secret(Arena *a, const ClusterEnv *env, const char *name, Strings *revealed, Error *error);
/* Puts its value in the place of each `{$secret: NAME}` below. */
bool fill_secrets(Arena *a, const ClusterEnv *env, json_t *parent, Strings *revealed, Error *error);

/* ---- rotation.c ---- */

/* Where a bundle has parts of other generations, each laid out like the bundle itself. */
#define OLD_KEYS "slipway.rotation.old"
#define NEW_KEYS "slipway.rotation.new"
#define ACCEPTED_KEYS "slipway.rotation.accepted"
/* It stays once the cluster has had a rotation. */
#define ROTATED_MARK "slipway.rotated"

/* ---- seed.c ---- */

/* The NoCloud files. */
NamedFiles seed_files(Arena *a, const NodeRecord *record, const char *user_data, json_t *network);
