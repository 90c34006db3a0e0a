#pragma once

#include "slipway/spec.h"

extern const Key common_keys[];

KeyNode *key_member(const KeyNode *parent, const char *name);
const char *key_type_name(Arena *a, const Key *key);
const char *path_join(Arena *a, const char *parent, const char *name);
void problem_report_at(Problems *problems, Problem problem);
void problem_add_at(Problems *problems, Position at, const char *path, const char *hint, const char *message);

/* The parser's own words rarely name what pasting did to a text. */
const char *syntax_hint(const char *text);

/* The value checked and normalised; NULL when it is absent or was reported. */
json_t *value_read(Problems *problems, const KeyNode *node, const YamlNode *yaml, const char *path);
json_t *scalar_read(Problems *problems, const Key *key, const char *text, const char *path);
/* Null without a text. */
const YamlNode *scalar_at(Arena *a, const YamlNode *place, const char *text);
/* The list or the mapping that a single value stands for, where the key allows that. */
const YamlNode *written_out(Arena *a, const Key *key, const YamlNode *yaml);
json_t *key_fallback(Arena *a, const KeyNode *node);
/* Of that key and all below it, as the grammar is built. */
void read_fallbacks(Arena *a, KeyNode *node);

#define WEEKDAYS "monday tuesday wednesday thursday friday saturday sunday"
enum { MAX_NODES = 1000 };
typedef LIST(int) NodeNumbers;

/* autopilot.c. The first comes before anything else is read from the JSON. */
void read_autopilot(Arena *a, Spec *spec, Tuning tuning, Problems *problems);
NodeNumbers pool_numbers(Arena *a, const Spec *spec, const char *pool, Tuning tuning);
bool always_has_workers(const Spec *spec);

void spec_expand_nodes(Arena *a, const Grammar *grammar, Spec *spec, Tuning tuning, Problems *problems);
void spec_check(Arena *a, const Spec *spec, Problems *problems);

typedef struct {
    int64_t bytes, values, copies;
    const char *heaviest; /* the path to blame */
    int64_t heaviest_weight;
} Expansion;

/* Adds what the node has inherited, and reports it if that is past a limit. */
bool expansion_add(Arena *a, const Grammar *grammar, const Spec *spec, const NodeSpec *node, Expansion *all,
                   Problems *problems);

typedef struct {
    Arena *arena;
    const Spec *spec;
    Problems *problems;
    json_t *used; /* "kind value" to its first user */
} Checker;

/* Reports a value that two things have. */
void use_once(Checker *checker, const char *kind, const char *value, const char *path, const char *user);

/* ---- texts.c ---- */

/* The document with what was given as YAML text or as a file in its place. `files` gets each that
   it refers to. */
const YamlNode *resolve_texts(Problems *problems, const KeyNode *root, const YamlNode *document, Pairs *files);
/* NULL once the reason is reported. */
const YamlNode *read_document(Arena *a, const char *text, Problems *problems);
const YamlNode *yaml_member(const YamlNode *mapping, const char *name);

/* ---- network.c, network_check.c ---- */

void read_cluster_network(Arena *a, Spec *spec);
/* Nodes with the same settings share one. */
const Network *network_of_node(Arena *a, Spec *spec, const NodeSpec *node);
Nic read_nic(const json_t *json);
void check_networks(Checker *checker);
void check_node_addresses(Checker *checker, const NodeSpec *node);
void check_node_ranges(Checker *checker);

/* ---- trust.c ---- */

void read_trust(Arena *a, Spec *spec, Problems *problems);

/* ---- hardware.c ---- */

void read_hardware(Arena *a, NodeSpec *node);
void check_hardware(Arena *a, const NodeSpec *node, Problems *problems);
