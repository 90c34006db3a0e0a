/* What Talos adds to the definition, and asks of it. */
#include "talos.h"

static const TextRule rule_extension = {"^[a-z0-9-]+/[a-z0-9._-]+$",
                                        "an Image Factory extension such as siderolabs/iscsi-tools"};

static const TextRule rule_kernel_arg = {"^[A-Za-z0-9_-][A-Za-z0-9_.,:;=/+@()-]*$",
                                         "one kernel argument such as i915.enable_guc=3, without spaces or quotes"};

/* clang-format off */
const Key talos_keys[] = {
    {"os.version", KEY_VERSION, "The Talos version.", "1.12.6", .required = true, .only = "talos"},
    {"os.extensions", KEY_LIST, "System extensions. The QEMU guest agent is always included.", "[siderolabs/iscsi-tools]", .fallback = "[]", .only = "talos"},
    {"os.extensions.*", KEY_TEXT, .rule = &rule_extension, .prefix = "siderolabs/"},
    {"os.kernelArgs", KEY_LIST, "Kernel arguments. One that starts with `-` removes Talos's own of that name.", "[mitigations=off]", .max = 50, .only = "talos"},
    {"os.kernelArgs.*", KEY_TEXT, .max = 500, .rule = &rule_kernel_arg},
    {"machine.extensions", KEY_LIST, "System extensions, besides `os.extensions`.", "[siderolabs/i915]", .max = 50, .only = "talos"},
    {"machine.extensions.*", KEY_TEXT, .rule = &rule_extension, .prefix = "siderolabs/"},
    {"machine.kernelArgs", KEY_LIST, "Kernel arguments, after `os.kernelArgs`.", "[i915.enable_guc=3]", .max = 50, .only = "talos"},
    {"machine.kernelArgs.*", KEY_TEXT, .max = 500, .rule = &rule_kernel_arg},
    {"os.patches", KEY_LIST, "Strategic merge patches for every node, applied before a machine's own. Each is a mapping, YAML text or a file.", "[{machine: {sysctls: {vm.max_map_count: \"262144\"}}}]", .fallback = "[]", .only = "talos"},
    {"os.patches.*", .type = KEY_DATA, .misshapen = TALOS_PATCH_FORM, .reports = talos_report_json_patch},
    {"machine.patches", KEY_LIST, "Strategic merge patches.", "[{machine: {kernel: {modules: [{name: nbd}]}}}]", .fallback = "[]", .only = "talos"},
    {"machine.patches.*", .type = KEY_DATA, .misshapen = TALOS_PATCH_FORM, .reports = talos_report_json_patch},
    {0},
};
/* clang-format on */

/* Each Talos 1.x supports six Kubernetes minor versions, starting 18 above its own. */
enum { OLDEST_TALOS = 10, NEWEST_TALOS = 14, KUBERNETES_OFFSET = 18, KUBERNETES_SPAN = 5 };

bool talos_supports(const char *os_version, int kubernetes_minor)
{
    int minor = version_minor(os_version), first = minor + KUBERNETES_OFFSET;
    return minor >= OLDEST_TALOS && minor <= NEWEST_TALOS && kubernetes_minor >= first &&
           kubernetes_minor <= first + KUBERNETES_SPAN;
}

static void check_versions(Arena *a, const Spec *spec, Problems *problems)
{
    Version talos, kubernetes;
    if (!version_parse(spec->os_version, &talos))
        return;
    if (talos.major != 1 || talos.minor < OLDEST_TALOS || talos.minor > NEWEST_TALOS) {
        problem_error(problems, "os.version",
                      str_format(a, "Use a Talos version from 1.%d to 1.%d.", OLDEST_TALOS, NEWEST_TALOS),
                      "Slipway does not support Talos %s.", spec->os_version);
        return;
    }
    int first = talos.minor + KUBERNETES_OFFSET, last = first + KUBERNETES_SPAN;
    if (version_parse(spec->kubernetes_version, &kubernetes) &&
        (kubernetes.major != 1 || kubernetes.minor < first || kubernetes.minor > last))
        problem_error(problems, "kubernetes.version",
                      str_format(a, "Talos 1.%d runs Kubernetes 1.%d to 1.%d.", talos.minor, first, last),
                      "Talos %s does not support Kubernetes %s.", spec->os_version, spec->kubernetes_version);
}

static void check_needs(Arena *a, const Spec *spec, const NodeSpec *node, Problems *problems)
{
    const char *addon;
    json_t *needs;
    Version talos, since;
    json_object_foreach(node->needs, addon, needs)
        if (version_parse(jstr(needs, "since"), &since) && version_parse(spec->os_version, &talos) &&
            talos.minor < since.minor)
            problem_error(problems, str_format(a, "addons.%s", addon), "Use a newer Talos.",
                          "As set up here, %s needs Talos %s or later.", addon, jstr(needs, "since"));
}

void talos_check(Arena *a, const Spec *spec, Problems *problems)
{
    check_versions(a, spec, problems);
    talos_check_patches(a, spec, problems);
    if (spec->proxy && !spec->ntp.count)
        problem_warning(problems, "network.proxy", "Set network.ntp to a time server that the nodes reach directly.",
                        "Talos starts nothing until it has the time, and cannot get that through a proxy.");
    each(node, spec->nodes) {
        int64_t memory = node->controlplane ? 2 * GIB : GIB;
        if (str_matches(
                node->cpu_type,
                "^(kvm|qemu)(32|64)$|^(486|athlon|core2?duo|Conroe|Penryn|pentium[23]?|phenom|Opteron_G[123])$"))
            problem_error(problems, node_key_path(a, node, "cpuType"), "Use x86-64-v2-AES or newer, or host.",
                          "Talos needs an x86-64-v2 CPU, and restarts forever on %s.", node->cpu_type);
        check_needs(a, spec, node, problems);
        talos_check_tpm(a, spec, node, problems);
        if (node->memory < memory)
            problem_error(problems, node_key_path(a, node, "memory"),
                          str_format(a, "Give it at least %s.", size_format(a, memory)),
                          "%s is too little memory for a Talos %s node.", size_format(a, node->memory),
                          node_role(node->controlplane));
        if (node->disk < 10 * GIB)
            problem_error(problems, node_key_path(a, node, "disk"), "Give it at least 10GiB.",
                          "%s is too small a disk for Talos.", size_format(a, node->disk));
        if (node->controlplane && node->cores < 2)
            problem_warning(problems, node_key_path(a, node, "cores"), "Give it 2 or more.",
                            "A control-plane node with one core is slow to start and to answer.");
    }
}

ImageContent talos_image_content(Arena *a, const NodeSpec *node)
{
    Strings extensions = str_split(a, "siderolabs/qemu-guest-agent", " ");
    each(name, node->extensions)
        strings_add_once(a, &extensions, *name);
    each(need, node->needed_extensions)
        strings_add_once(a, &extensions, need->value);
    /* The schematic's ID depends on the order. */
    strings_sort(&extensions);
    return (ImageContent){extensions, node->kernel_args};
}

json_t *talos_settings(Arena *a, const Spec *spec, const Ledger *ledger, const NodeSpec *node)
{
    json_t *settings = common_settings(a, spec, ledger, node), *system_volumes = jpack(a, "[]");
    AUTO_ARENA scratch = arena_new();
    Strings encrypted = talos_encrypted_volumes(scratch, talos_patches(scratch, spec, node));
    each(name, encrypted)
        if (str_eq(*name, "STATE") || str_eq(*name, "EPHEMERAL"))
            json_array_append(system_volumes, jpack(a, "s", *name));
    json_object_set(settings, SETTING_ENCRYPTION, system_volumes);
    json_object_update(settings,
                       jpack(a, "{ss? ss sO sO sO}", SETTING_OS, spec->os_version, SETTING_EXTENSIONS,
                             image_content_format(a, talos_image_content(a, node)), "taints.atRegistration",
                             jarray_of(a, node->taints), "os.patches",
                             summarize(a, talos_patches_at(scratch, spec, node, false), "patch", "patches"), "patches",
                             summarize(a, talos_patches_at(scratch, spec, node, true), "patch", "patches")));
    json_object_set(settings, SETTING_SIGNED_IMAGE,
                    talos_needs_signed_image(spec, node, NULL, NULL) ? json_true() : json_null());
    json_object_set(settings, SETTING_UPGRADE_ARGS,
                    jpack(a, "s?", str_or(strings_join(a, node->kernel_args, " "), NULL)));
    return settings;
}
