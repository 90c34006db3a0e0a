#include "slipway/model.h"

#define AS_NAME(symbol, name) [symbol] = (name),
static const char *const kind_names[] = {[STEP_UNKNOWN] = "unknown", STEP_KINDS(AS_NAME)};

const char *step_kind_name(StepKind kind)
{
    return kind_names[kind];
}

StepKind step_kind_named(const char *name)
{
    for (StepKind kind = STEP_UNKNOWN; kind < STEP_KIND_COUNT; kind++)
        if (str_eq(kind_names[kind], name))
            return kind;
    return STEP_UNKNOWN;
}

bool step_changes_vm(StepKind kind)
{
    return str_starts(kind_names[kind], "machine.");
}

const char *step_check_name(StepKind kind)
{
    return str_starts(kind_names[kind], "verify.") ? kind_names[kind] + strlen("verify.") : NULL;
}

static bool read_kind(Arena *a, const Codec *codec, const json_t *json, void *value, Error *error)
{
    (void)a, (void)codec, (void)error;
    *(StepKind *)value = step_kind_named(json_string_value(json));
    return true;
}

static json_t *write_kind(Arena *a, const Codec *codec, const void *value, bool always)
{
    (void)codec, (void)always;
    return jpack(a, "s", step_kind_name(*(const StepKind *)value));
}

const Codec step_kind_codec = {read_kind, write_kind, .size = sizeof(StepKind)};

/* clang-format off */
static const Codec args_codec = STRUCT_CODEC(StepArgs,
    MEMBER(StepArgs, uuid, "uuid"),
    MEMBER(StepArgs, cluster, "cluster"),
    MEMBER(StepArgs, versions.os, "versions.os"),
    MEMBER(StepArgs, versions.control_plane, "versions.controlPlane"),
    MEMBER(StepArgs, versions.kubelet, "versions.kubelet"),
    MEMBER_AS(StepArgs, only_if_restart_due, "onlyIf", &presence_codec),
    MEMBER(StepArgs, host, "host"),
    MEMBER(StepArgs, pool, "pool"),
    MEMBER(StepArgs, download.file, "file"),
    MEMBER(StepArgs, download.url, "url"),
    MEMBER(StepArgs, download.checksum, "checksum"),
    MEMBER(StepArgs, create.image, "image"),
    MEMBER(StepArgs, create.template, "template"),
    MEMBER(StepArgs, create.template_host, "templateHost"),
    MEMBER(StepArgs, create.start_order, "startOrder"),
    MEMBER(StepArgs, fields, "fields"),
    MEMBER_AS(StepArgs, rules, "rules", POINTER_TO(&firewall_rules_codec)),
    MEMBER(StepArgs, ha.managed, "haManaged"),
    MEMBER(StepArgs, ha.disabled, "haDisabled"),
    MEMBER(StepArgs, ha.apart, "haApart"),
    MEMBER(StepArgs, volumes, "volumes"),
    MEMBER(StepArgs, lost, "lost"),
    MEMBER(StepArgs, pods, "pods"),
    MEMBER(StepArgs, gate.keeps_running, "keepsRunning"),
    MEMBER(StepArgs, gate.leaving, "leaving"),
    MEMBER(StepArgs, gate.whole_etcd, "wholeEtcd"),
    MEMBER(StepArgs, gate.excused, "excused"),
    MEMBER(StepArgs, gate.resting, "resting"),
    MEMBER(StepArgs, configure.staged, "staged"),
    MEMBER(StepArgs, configure.mounts, "mounts"),
    MEMBER(StepArgs, ready.after_boot, "afterBoot"),
    MEMBER(StepArgs, ready.configured, "configured"),
    MEMBER(StepArgs, record_settings, "settings"),
    MEMBER(StepArgs, before_shutdown, "beforeShutdown"),
    MEMBER(StepArgs, for_good, "forGood"),
    MEMBER(StepArgs, addons, "addons"),
    MEMBER(StepArgs, addon.name, "name"),
    MEMBER(StepArgs, addon.version, "version"),
    MEMBER(StepArgs, addon.digest, "digest"),
    MEMBER_AS(StepArgs, addon.summary, "summary", &installed_addon_codec),
    MEMBER(StepArgs, upgrade.next_kubernetes, "kubernetes"),
    MEMBER(StepArgs, upgrade.system, "system"),
    MEMBER(StepArgs, upgrade.kubelet, "kubelet"),
    MEMBER_AS(StepArgs, upgrade.undone, "previous", &system_upgrade_codec),
    MEMBER(StepArgs, check.patience, "patience"),
    MEMBER(StepArgs, check.inapplicable, "inapplicable"),
    MEMBER(StepArgs, check.storage_class, "class"),
    MEMBER_AS(StepArgs, phase, "phase", &rotation_phase_codec),
    MEMBER_AS(StepArgs, reason, "reason", &snapshot_reason_codec),
    MEMBER(StepArgs, snapshot, "snapshot"),
    MEMBER(StepArgs, flavor_state, "flavor"));

static const Codec lane_codec = STRUCT_CODEC(Lane,
    MEMBER(Lane, name, "name", .required = true),
    MEMBER(Lane, limit, "limit", .required = true),
    MEMBER(Lane, until, "until", .always = true));

const Codec planned_step_codec = STRUCT_CODEC(PlannedStep,
    MEMBER_AS(PlannedStep, kind, "kind", &step_kind_codec, .required = true),
    MEMBER(PlannedStep, node, "node"),
    MEMBER(PlannedStep, title, "title", .required = true),
    MEMBER_AS(PlannedStep, args, "args", &args_codec),
    MEMBER(PlannedStep, timeout, "timeout"),
    MEMBER_AS(PlannedStep, after, "after", LIST_OF(&size_codec)),
    MEMBER_AS(PlannedStep, lanes, "lanes", LIST_OF(&lane_codec)));
/* clang-format on */
