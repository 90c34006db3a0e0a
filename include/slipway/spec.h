/* The definition: its keys, and text turned into a checked Spec. No I/O. */
#pragma once

#include "slipway/net/address.h"

/* ---- Keys ---- */

typedef enum {
    KEY_TEXT,
    KEY_INTEGER,
    KEY_NUMBER,
    KEY_BOOLEAN,
    KEY_SIZE,
    KEY_DURATION,
    KEY_VERSION,
    KEY_ADDRESS,
    KEY_NETWORK,
    KEY_INTERFACE_ADDRESS,
    KEY_RANGE,
    KEY_MAC,
    KEY_OBJECT, /* its members are the keys below its path */
    KEY_LIST,   /* its items are the key `PATH.*` */
    KEY_MAP,    /* likewise its values; `rule` is for the names */
    KEY_DATA,   /* any mapping, passed on as it is. It may be given as YAML text, or as `@FILE`. */
} KeyType;

typedef struct {
    const char *pattern; /* valid both as a POSIX and as a JavaScript expression */
    const char *description;
} TextRule;

typedef enum { FAMILY_IPV4, FAMILY_IPV6, FAMILY_EITHER } AddressFamily;

typedef struct Problems Problems;

typedef struct {
    const char *path; /* keys below `machine` may stand in `defaults`, a pool or a node */
    KeyType type;
    const char *summary, *example;
    const char *fallback; /* YAML */
    bool required;
    int64_t min, max;
    const TextRule *rule;
    const char *choices;    /* separated by spaces */
    const char *only;       /* the trait that a flavor must have for the key to apply */
    const char *usual;      /* text that the schema gives as the default, where the rest of the definition decides it */
    const char *misshapen;  /* the hint for a value of another shape, where the example would not help */
    const char *synonyms;   /* other tools' words for its values, as `theirs=ours`, separated by spaces */
    const char *alias;      /* another tool's name for the key */
    const char *prefix;     /* that text without a slash is taken to have */
    const char *separators; /* a KEY_LIST may be one text, with any of these between its items */
    const char *shorthand;  /* a KEY_OBJECT may be the value of this member alone */
    AddressFamily family;
    bool or_file; /* text that may be given as `@FILE` */
    /* For KEY_DATA: reports a value that is a known mistake, and then answers true. */
    bool (*reports)(Problems *problems, const json_t *value, const char *path);
    /* A single value's key may also take several: */
    bool or_list;
    const TextRule *or_map; /* under such names */
} Key;

typedef LIST(Key) Keys;

extern const TextRule rule_name, rule_host_name, rule_url, rule_storage;

typedef struct KeyNode {
    Key key;
    const char *name;
    bool inherited;
    const char *foreign_to; /* in a flavor's tree: that flavor, if the key does not apply to it */
    Strings flavors;        /* in the tree of all keys: those that it applies to, unless that is all */
    LIST(struct KeyNode *) members;
    const json_t *fallback; /* the key's, as a value */
} KeyNode;

/* The trait of flavors that make a Kubernetes cluster. */
#define TRAIT_KUBERNETES "kubernetes"

typedef struct {
    const char *flavor;
    Strings traits;
} Dialect;
typedef LIST(Dialect) Dialects;

/* The keys as a tree: all of them, and as each flavor has them. Immutable once built. */
typedef struct Grammar {
    KeyNode *root, *machine;
    Dialect dialect;
    LIST(const struct Grammar *) dialects;
} Grammar;

/* The common keys, and those that flavors and add-ons bring. Parents come before their members. A path may stand
   twice, for different traits. */
Grammar *grammar_new(Arena *a, Keys more, Dialects dialects);
json_t *grammar_schema(Arena *a, const Grammar *grammar);
char *grammar_markdown(Arena *a, const Grammar *grammar);

/* ---- Problems ---- */

typedef enum { SEVERITY_WARNING, SEVERITY_ERROR } Severity;

typedef struct {
    Severity severity;
    const char *path, *message, *hint;
    Position at;
} Problem;
typedef LIST(Problem) ProblemList;

extern const Codec problem_list_codec;

struct Problems {
    Arena *arena;
    json_t *positions; /* path to [line, column] */
    ProblemList list;
};

/* Placed at the path, or at the nearest parent that the text holds. A repeat is dropped. */
void problem_add(Problems *problems, Severity severity, const char *path, const char *hint, const char *format, ...)
    PRINTF(5, 6);
#define problem_error(problems, ...) problem_add(problems, SEVERITY_ERROR, __VA_ARGS__)
#define problem_warning(problems, ...) problem_add(problems, SEVERITY_WARNING, __VA_ARGS__)
bool problems_block(const Problems *problems);
/* Whether an error stands at or below the path. */
bool problems_at(const Problems *problems, const char *path);
json_t *problems_to_json(Arena *a, const Problems *problems);

/* ---- The Spec ---- */

typedef struct {
    const char *name, *storage;
    int64_t size;
    bool own_storage; /* else it has the machine's */
    Pairs options;    /* its own over the machine's, as the definition spells them */
    bool mount;
    bool mount_asked; /* by the definition, and not for an add-on */
    bool by_wwn;      /* the node's system looks for it by its WWN */
} DataDisk;

typedef struct {
    const char *bridge;
    int vlan, mtu;
    const char *address; /* extra NICs: with its prefix */
    bool dhcp;
} Nic;

typedef struct {
    Range to;
    Address via;
    int metric; /* 0 unless stated */
} StaticRoute;

/* What a node's first NIC is in: the cluster's network, or its pool's own. */
typedef struct {
    const char *path; /* where it is written */
    Nic nic;
    Range subnet, node_range, subnet6;
    Address gateway, gateway6;
    Strings dns;
    LIST(StaticRoute) routes;
} Network;

/* A node's IPv6 address ends in its IPv4 one. 0 on a network without IPv6. */
Address network_address6(const Network *network, Address ipv4);
/* Those of a node with that address, each with its prefix. */
Strings network_addresses(Arena *a, const Network *network, Address ipv4);
bool network_has(const Network *network, Range range);

typedef struct {
    Address address;
    int64_t asn;
} BgpPeer;

typedef struct {
    int64_t asn; /* 0 without BGP */
    LIST(BgpPeer) peers;
    const char *password; /* the name of a stored secret */
} BgpSpec;

typedef struct {
    const char *host, *username;
    const char *password; /* the name of a stored secret */
} RegistryLogin;

typedef enum { DEVICE_PCI, DEVICE_USB } DeviceKind;

/* One of the host's, given to a VM through a Proxmox resource mapping. */
typedef struct {
    DeviceKind kind;
    const char *mapping; /* NULL on a VM that names the host's device itself, by this `address` */
    const char *address;
    const char *mediated_type; /* for a share of it */
    bool pcie, rombar, primary_gpu;
} Device;
typedef LIST(Device) Devices;

/* Also its key in a definition, and its folder in Proxmox's paths. */
const char *device_kind_name(DeviceKind kind);

typedef struct {
    const char *name, *hostname, *vm_name, *pool;
    bool keeps_hostname; /* from before its pool was renamed, or from beside its predecessor */
    bool controlplane;
    int cores; /* of all its sockets */
    int64_t memory, disk;
    const char *storage, *cpu_type, *description, *proxmox_pool;
    /* Where the definition leaves a choice, `storage` is the first of these until one is settled on. */
    Strings storages;
    Pairs storage_by_host;
    Pairs disk_options;
    Devices devices;
    const char *huge_pages;
    int nic_queues;
    bool uefi, tpm, protect, ha;
    int start_order, start_delay; /* -1 when not set */
    Strings tags, taints, ignore;
    Pairs labels;
    LIST(DataDisk) data_disks;
    const Network *network;
    LIST(Nic) nics; /* that network's first */
    const char *host;
    Strings allowed_hosts;
    int vmid; /* these three are 0 unless pinned */
    Address address;
    const char *mac;
    json_t *json;                    /* normalised, with the flavor's keys */
    json_t *origins;                 /* machine key to the path that set it */
    json_t *needs;                   /* add-on name to what it asks of the node's system, in the flavor's terms */
    Pairs needed_extensions;         /* among that: an add-on, and one extension */
    Strings idle_addons;             /* those of them that run nothing on it, and so add nothing to its system */
    Strings extensions, kernel_args; /* the cluster's, and then its own */
} NodeSpec;

typedef struct {
    const char *ports, *protocol, *from;
} OpenPorts;

typedef struct {
    bool enabled;
    Strings api_from, load_balancers_from;
    LIST(OpenPorts) open;
} FirewallSpec;

typedef struct {
    int64_t every; /* 0 for never */
    int keep;
    bool copied; /* to S3: */
    const char *endpoint, *bucket, *prefix, *region, *access_key;
    const char *secret_key; /* the name of a stored secret */
} SnapshotSpec;

typedef enum { APPROVAL_NONE, APPROVAL_DESTRUCTIVE, APPROVAL_ALL } ApprovalRule;

typedef struct {
    const char *name;
    int min, max;
    int64_t idle_for;
} AutoscaledPool;

/* The weekly window for patch releases and package updates. */
typedef struct {
    int64_t length; /* 0 without one */
    int64_t start;  /* since Monday 00:00 UTC */
    int64_t min_age, soak;
    bool os, kubernetes, packages;
} UpdateWindow;

typedef struct Spec {
    const char *name, *site, *flavor, *os_version, *kubernetes_version;
    const char *kubelet_version; /* behind the control plane's only during an upgrade */
    const char *endpoint;        /* only when the definition overrides it */
    bool kubernetes;             /* else its nodes are plain machines */
    bool protect, schedule_on_controlplane, check_addresses;
    LIST(const Network *) networks;      /* the cluster's, and then each other one that nodes are in */
    const Network *network;              /* the first of those */
    Ranges pod_subnets, service_subnets; /* the IPv4 one first */
    Ranges load_balancer_ranges;
    bool layer2; /* whether those are announced by ARP and NDP */
    BgpSpec bgp;
    Address vip;
    Strings ntp, search_domains, api_names;
    const char *proxy;
    Strings unproxied, trusted_certificates;
    LIST(RegistryLogin) registry_logins;
    int64_t boot_timeout, ready_timeout, drain_timeout, shutdown_timeout, verify_timeout, upgrade_timeout;
    double memory_overcommit, storage_overcommit; /* 0 unless stated */
    ApprovalRule approval;
    FirewallSpec firewall;
    SnapshotSpec snapshots;
    int64_t repair_after; /* 0 for never */
    Pairs renamed_pools;  /* the former name to the present one */
    LIST(AutoscaledPool) autoscaled;
    UpdateWindow updates;
    /* With each autoscaled pool at its `min`, and at its `max`. What must not change as pools scale follows from these.
     */
    const struct Spec *smallest, *largest;
    const char *verify_image;
    Strings skipped_checks, ignored_apis;
    int max_unavailable;
    Strings listed_addons;
    LIST(NodeSpec) nodes; /* the enabled ones */
    size_t controlplanes;
    Pairs files;             /* each that it names as `@NAME`; without a value when it is not attached */
    Strings unpinned_addons; /* those whose version in `json` is Slipway's choice */
    json_t *json;            /* normalised: itself a definition that gives the same Spec */
    const Grammar *grammar;  /* its flavor's */
} Spec;

#define MAX_DEFINITION_SIZE (256 * KIB)

/* Reports every problem, and leaves bad values out. NULL only when the text is no YAML mapping at all. */
Spec *spec_parse(Arena *a, const Grammar *grammar, const char *text, Problems *problems);

/* What the cluster's life has settled in the definition's place. */
typedef struct {
    Strings nodes;                               /* those of autoscaled pools exist, within `min` and `max` */
    const char *os_version, *kubernetes_version; /* each counts if it is a later patch release than the definition's */
    Pairs hostnames;                             /* by node; each counts unless the definition names one */
    bool at_largest;
} Tuning;

Spec *spec_parse_tuned(Arena *a, const Grammar *grammar, const char *text, Tuning tuning, Problems *problems);
bool spec_has_autopilot(const Spec *spec);
bool is_later_patch(const char *version, const char *than);
/* The names of the files that the text refers to, as `@NAME`. Those that it holds under `files` have their content. */
Pairs spec_files(Arena *a, const Grammar *grammar, const char *text);
/* The text with more files under `files`, and every line that it had in its place. NULL if that cannot be done. */
const char *spec_attach_files(Arena *a, const char *text, Pairs files);

/* Adds the name of each `{$secret: NAME}` in the value. */
void collect_secrets(Arena *a, json_t *value, Strings *names);

/* One value that two definitions differ in. What may hold a secret is given as its digest. */
typedef struct {
    const char *path; /* where it is written */
    json_t *from, *to;
    const char *node, *key; /* for a machine key: one node that has it */
} Difference;
typedef LIST(Difference) Differences;

/* In meaning, so not in where a node inherits a value from. Nodes that only one of them has are left out. */
Differences spec_differences(Arena *a, const Spec *before, const Spec *after);

/* Any of them may be NULL. */
typedef struct {
    const char *os, *control_plane, *kubelet;
} Versions;

/* The same cluster at other versions, as a stage of an upgrade has it. */
const Spec *spec_at(Arena *a, const Spec *spec, Versions versions);
const NodeSpec *spec_node(const Spec *spec, const char *name);
/* Where the node's value for a machine key is written: `defaults.memory`, `pools.work.memory`. */
const char *node_key_path(Arena *a, const NodeSpec *node, const char *key);
/* With that storage for all its disks that name none of their own. */
const NodeSpec *node_on_storage(Arena *a, const NodeSpec *node, const char *storage);
const char *default_hostname(Arena *a, const char *cluster, const char *node);
const char *node_role(bool controlplane);
/* Each as a CIDR. */
Strings subnets_format(Arena *a, Ranges subnets);
/* Whether ordinary pods, which tolerate no taint, run on it. */
bool node_takes_pods(const Spec *spec, const NodeSpec *node);

/* ---- Overlays ---- */

/* Where a part of a merged definition was written. */
typedef struct {
    const char *file;
    Position at;
} Origin;

typedef struct {
    Position merged;
    Origin origin;
    bool literal;
} Landmark;

typedef struct {
    const char *text;
    const char *only_file; /* when the text is one file's own */
    LIST(Landmark) landmarks;
} MergedDefinition;

/* From each file's name and text, later ones over earlier ones. A file that is no definition is given back as it is,
   so that reading the result names its mistake. */
MergedDefinition definitions_merge(Arena *a, Pairs files);
Origin definition_origin(const MergedDefinition *definition, Position at);
