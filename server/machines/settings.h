/* The table of VM settings, and what its rows are made of. All of it is pure. */
#pragma once

#include "internal.h"

typedef struct VmSetting VmSetting;

typedef struct {
    Arena *arena;
    const Spec *spec;
    const NodeSpec *node;
    const NodeRecord *record;
    const Vm *vm;
    Problems *problems;
    const VmSetting *setting; /* the one that is being compared */
    Adjustments found;
    Strings taken_slots;
} Comparison;

typedef struct {
    Arena *arena;
    const Spec *spec;
    const NodeSpec *node;
    const NodeRecord *record;
    const char *image;
    bool with_start_order;
    Pairs parameters;
} Creation;

struct VmSetting {
    const char *key; /* a machine key of the definition */
    const char *proxmox_key;
    enum { SETTING_OWN, SETTING_FLAG, SETTING_NUMBER, SETTING_DECIMAL, SETTING_MEBIBYTES, SETTING_TEXT } type;
    Effect effect;
    const char *fallback; /* what Proxmox takes when the VM lacks the key */
    const char *property; /* where the value is one part of `a=1,b=2` */
    /* An optional key is left alone until a definition has it, and goes back to this when the definition drops it. */
    const char *usual;
    bool unadopted; /* an adopted VM's value is not written into the definition */
    bool unignorable;

    /* Only for a setting that is more than one value under one key. Each stands in for the plain way. */
    const char *(*read)(Arena *a, Pairs config);
    void (*write)(Arena *a, const char *value, Pairs config, Pairs *parameters);
    void (*compare)(Comparison *comparison);
    void (*create)(Creation *creation);
    json_t *(*describe)(Arena *a, const Vm *vm); /* for an optional key; NULL while it is as usual */
};

/* Of one setting, as a definition spells it. NULL stands for none. */
typedef struct {
    const char *now;  /* that the VM runs with */
    const char *next; /* that it would start with */
    const char *wanted;
} Values;

/* Adds a change of one Proxmox key. A NULL value deletes it. */
Adjustment *adjust(Comparison *comparison, const char *path, const char *from, const char *to, const char *key,
                   const char *value);
/* The same, with what a pending change means for it. NULL when nothing differs. A `cold` one takes a restart. */
Adjustment *adjust_values(Comparison *comparison, const char *path, Values values, bool cold, const char *key,
                          const char *value);
/* Whether the definition has the optional setting, or had it. */
bool is_managed(const Comparison *comparison);
const char *free_slot(Comparison *comparison, const char *bus, int first, int last);
void needs_restart(const Comparison *comparison, Adjustment *adjustment, const char *why);
/* The plain way. NULL when nothing differs. */
Adjustment *compare_value(Comparison *comparison);
/* A NULL value leaves the key out. */
void create_with(Creation *creation, const char *key, const char *value);

/* ---- options.c ---- */

const char *read_firmware(Arena *a, Pairs config);
void write_firmware(Arena *a, const char *value, Pairs config, Pairs *parameters);
void compare_firmware(Comparison *comparison);
void compare_description(Comparison *comparison);
void compare_tags(Comparison *comparison);
void compare_start_order(Comparison *comparison);
void compare_protection(Comparison *comparison);
void compare_pool(Comparison *comparison);
void create_firmware(Creation *creation);
void create_tags(Creation *creation);
void create_start_order(Creation *creation);

/* ---- processor.c ---- */

const char *read_cores(Arena *a, Pairs config);
const char *read_balloon(Arena *a, Pairs config);
void write_cores(Arena *a, const char *value, Pairs config, Pairs *parameters);
void write_balloon(Arena *a, const char *value, Pairs config, Pairs *parameters);
void compare_cores(Comparison *comparison);
void compare_cpu_flags(Comparison *comparison);
void compare_balloon(Comparison *comparison);
void compare_huge_pages(Comparison *comparison);
void create_cpu_flags(Creation *creation);
json_t *describe_cpu_flags(Arena *a, const Vm *vm);
json_t *describe_huge_pages(Arena *a, const Vm *vm);

/* ---- disks.c and disk_options.c ---- */

void compare_system_disk(Comparison *comparison);
void compare_data_disks(Comparison *comparison);
void compare_disk_options(Comparison *comparison);
void create_system_disk(Creation *creation);
void create_data_disks(Creation *creation);
/* Makes the adjustment one that copies the disk to the storage. */
void move_disk(Arena *a, Adjustment *change, const VmDisk *disk, const char *storage);
/* Each with a comma before it. */
const char *new_disk_options(Arena *a, Pairs defined);
void add_disk_options(Arena *a, const NodeSpec *node, Strings *paths);

/* ---- nics.c ---- */

void compare_first_nic(Comparison *comparison);
void compare_extra_nics(Comparison *comparison);
void compare_nic_queues(Comparison *comparison);
void create_first_nic(Creation *creation);
void create_extra_nics(Creation *creation);
json_t *describe_nic_queues(Arena *a, const Vm *vm);

/* ---- devices.c ---- */

void compare_devices(Comparison *comparison);
void compare_tpm(Comparison *comparison);
void create_devices(Creation *creation);
void create_tpm(Creation *creation);
json_t *describe_devices(Arena *a, const Vm *vm);
json_t *describe_tpm(Arena *a, const Vm *vm);
