/* Cloud images that cloud-init sets up and SSH reaches: plain machines, and the base of kubeadm's nodes. */
#pragma once

#include "../internal.h"

#define LINUX_BOOT_ADVICE                                                                                          \
    "If it shows another name or address, cloud-init did not use the seed: a template must have it installed and " \
    "enabled."
#define LINUX_ROTATED_KEY                                 \
    {                                                     \
        "ssh", "key", ROTATED_SYSTEM, "Slipway's SSH key" \
    }
#define LINUX_FIXED_KEYS "ssh.user ssh.port"
/* What both flavors, and both drivers, have in common. */
#define LINUX_BASICS                                                                                                 \
    .boot_advice = LINUX_BOOT_ADVICE, .configures_after_boot = true, .port = linux_port, .raw_disk = linux_raw_disk, \
    .image = linux_image
#define LINUX_DRIVER                                                                                      \
    .seed = linux_seed, .probe = linux_probe, .configure = linux_configure, .shut_down = linux_shut_down, \
    .update = linux_update, .login = linux_login, .services = linux_services, .log = linux_log

extern const Key linux_keys[];

/* spec.c */
void linux_complete(Arena *a, Spec *spec);
void linux_check(Arena *a, const Spec *spec, Problems *problems);
json_t *linux_settings(Arena *a, const Spec *spec, const Ledger *ledger, const NodeSpec *node);
int linux_port(const Spec *spec);
const char *linux_raw_disk(Arena *a, const char *name);
Strings linux_packages(Arena *a, const Spec *spec, const NodeSpec *node);
json_t *linux_facts(Arena *a, const Spec *spec, const NodeSpec *node);

/* overrides.c */
void linux_check_overrides(Arena *a, const Spec *spec, Problems *problems);
void linux_check_package_sources(Arena *a, const Site *site, const Spec *spec, Problems *problems);

/* image.c */
void linux_prepare(Arena *a, const ClusterEnv *env, json_t *state, Problems *problems);
Image linux_image(Arena *a, const Site *site, const Spec *spec, const NodeSpec *node, const json_t *state);

/* config.c. A node's configuration is the guest scripts' input files, by name. */
json_t *linux_files(Arena *a, Guest guest, Error *error);
/* Whether a node needs the part that depends on those settings. An adopted one does only once they have changed. */
bool linux_concerns(Arena *a, Guest guest, const char *settings);
void set_lines(Arena *a, json_t *files, const char *name, Strings lines);
/* The keys of every seed that a user may set otherwise. */
json_t *linux_policy(Arena *a);
NamedFiles linux_seed(Arena *a, Guest guest, const Secret *config);

/* access.c */
json_t *linux_new_secrets(Arena *a, const SshKey *client);
json_t *linux_secrets(Arena *a, const Secret *secrets, Error *error);
bool linux_target(Arena *a, Guest guest, SshTarget *target, Error *error);
SshKey linux_host_key(Arena *a, const json_t *secrets, const NodeRecord *record);
json_t *linux_login(Arena *a, Guest guest);
/* The inputs of guest/rotate.sh that concern SSH. A TaskFiles. */
json_t *linux_rotation_files(Arena *a, Guest guest, const void *unused, Error *error);

/* remote.c. `words` are a script in guest/ and its arguments, none of which is a user's. */
typedef struct {
    const char *words;
    json_t *files;
    const Source *upload;
    const Sink *download;
    int64_t patience;
    bool logs_in_anew;
} Script;

/* Its output. One that fails is ERROR_TRANSIENT, with its last word. */
const char *script_run_at(Arena *a, const SshTarget *target, Script script, Error *error);
const char *script_run(Arena *a, Guest guest, Script script, Error *error);

/* Called only when the work is about to start. */
typedef json_t *TaskFiles(Arena *a, Guest guest, const void *context, Error *error);

/* Runs it detached, once per step, and passes its output on to the job. `doing` completes "waiting for NODE to …". */
bool task_run(Arena *a, Guest guest, const char *words, const char *doing, TaskFiles *files, const void *context,
              Error *error);

/* node.c */
bool linux_probe(Arena *a, Guest guest, const char **remarks, Error *error);
bool linux_configure(Arena *a, Guest guest, const Secret *config, ConfigureMode mode, bool *needs_restart,
                     Error *error);
json_t *linux_services(Arena *a, Guest guest, Error *error);
const char *linux_log(Arena *a, Guest guest, const char *service, int lines, Error *error);
bool linux_shut_down(Arena *a, Guest guest, Error *error);
bool linux_update(Arena *a, Guest guest, const char **restart_reason, Error *error);
