/* What Talos adds to the definition, and asks of it. */
#include "talos.h"

static const TextRule rule_extension = {"^[a-z0-9-]+/[a-z0-9._-]+$",
                                        "an Image Factory extension such as siderolabs/iscsi-tools"};
static const TextRule rule_registry = {"^(\\*|[A-Za-z0-9.-]+(:[0-9]+)?)$", "a registry's host, or * for all"};

/* clang-format off */
const Key talos_keys[] = {
    {"os.extensions", KEY_LIST, "Talos system extensions. The QEMU guest agent is always included.", "[siderolabs/iscsi-tools]", .fallback = "[]"},
    {"os.extensions.*", KEY_TEXT, .rule = &rule_extension},
    {"os.registryMirrors", KEY_MAP, "Mirrors to pull container images from, by registry.", "{registry.example.com: [\"https://mirror.example.com\"]}", "{}", .rule = &rule_registry},
    {"os.registryMirrors.*", KEY_LIST, .example = "[\"https://mirror.example.com\"]"},
    {"os.registryMirrors.*.*", KEY_TEXT, .rule = &rule_url},
    {"os.patches", KEY_LIST, "Talos strategic merge patches for every node, applied before a machine's own.", "[{machine: {sysctls: {vm.max_map_count: \"262144\"}}}]", .fallback = "[]"},
    {"os.patches.*", .type = KEY_DATA},
    {"machine.patches", KEY_LIST, "Talos strategic merge patches.", "[{machine: {kernel: {modules: [{name: nbd}]}}}]", .fallback = "[]"},
    {"machine.patches.*", .type = KEY_DATA},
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
    each(node, spec->nodes) {
        int64_t memory = node->controlplane ? 2 * GIB : GIB;
        if (str_matches(
                node->cpu_type,
                "^(kvm|qemu)(32|64)$|^(486|athlon|core2?duo|Conroe|Penryn|pentium[23]?|phenom|Opteron_G[123])$"))
            problem_error(problems, node_key_path(a, node, "cpuType"), "Use x86-64-v2-AES or newer, or host.",
                          "Talos needs an x86-64-v2 CPU, and restarts forever on %s.", node->cpu_type);
        check_needs(a, spec, node, problems);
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

Strings talos_extensions(Arena *a, const Spec *spec)
{
    Strings extensions = str_split(a, "siderolabs/qemu-guest-agent", " ");
    each_json(name, jget(spec->json, "os.extensions"))
        strings_add_once(a, &extensions, json_string_value(name));
    /* One image serves the whole cluster. */
    each(node, spec->nodes) {
        const char *addon;
        json_t *needs;
        json_object_foreach(node->needs, addon, needs)
            each_json(name, jget(needs, "extensions"))
                strings_add_once(a, &extensions, json_string_value(name));
    }
    /* The schematic's ID depends on the order. */
    strings_sort(&extensions);
    return extensions;
}

/* Patches may hold secrets, so a plan shows only that they differ. */
static json_t *summarize_patches(Arena *a, const json_t *patches)
{
    size_t count = json_array_size(patches);
    return count ? jpack(a, "s",
                         str_format(a, "%zu patch%s (%.12s)", count, count == 1 ? "" : "es",
                                    text_digest(a, jdump_canonical(a, patches))))
                 : json_null();
}

static json_t *summarize_needs(Arena *a, const NodeSpec *node)
{
    Strings reasons = {0};
    const char *addon;
    json_t *needs;
    json_object_foreach(node->needs, addon, needs)
        push(a, reasons,
             str_format(a, "%s: %s (%.8s)", addon, jstr(needs, "why"),
                        text_digest(a, jdump_canonical(a, jget(needs, "patches")))));
    return jpack(a, "s?", str_or(strings_join(a, reasons, "; "), NULL));
}

json_t *talos_settings(Arena *a, const Spec *spec, const Ledger *ledger, const NodeSpec *node)
{
    json_t *settings = jpack(a, "{}"), *mounts = jpack(a, "[]"), *nics = jpack(a, "[]");
    static const char *const of_all[] = {"network.dns",           "network.ntp",       "network.gateway",
                                         "network.subnet",        "network.mtu",       "network.podSubnet",
                                         "network.serviceSubnet", "os.registryMirrors"};
    static const char *const of_controlplane[] = {"network.vip", "kubernetes.apiNames",
                                                  "kubernetes.scheduleOnControlPlane", "kubernetes.cni"};
    for (size_t i = 0; i < COUNT(of_all); i++)
        json_object_set(settings, of_all[i], jpack(a, "O?", jget(spec->json, of_all[i])));
    for (size_t i = 0; node->controlplane && i < COUNT(of_controlplane); i++)
        json_object_set(settings, of_controlplane[i], jpack(a, "O?", jget(spec->json, of_controlplane[i])));
    each(disk, node->data_disks)
        if (disk->mount)
            json_array_append(mounts, jpack(a, "s", disk->name));
    for (size_t i = 1; i < node->nics.count; i++) {
        const Nic *nic = &node->nics.items[i];
        json_array_append(nics, jpack(a, "{ss? sb si}", "address", nic->address, "dhcp", nic->dhcp, "mtu", nic->mtu));
    }
    if (node->controlplane)
        json_object_set(settings, SETTING_CONTROL_PLANE, jpack(a, "s?", spec->kubernetes_version));
    json_object_update(settings,
                       jpack(a, "{ss? ss ss? ss? sO sO sO sO sO}", SETTING_OS, spec->os_version, SETTING_EXTENSIONS,
                             strings_join(a, talos_extensions(a, spec), ", "), SETTING_KUBELET, spec->kubelet_version,
                             "kubernetes.endpoint", kubernetes_endpoint(a, spec, ledger), "dataDisks.mounted", mounts,
                             "extraNics.addressing", nics, "taints.atRegistration", jarray_of(a, node->taints),
                             "os.patches", summarize_patches(a, jget(spec->json, "os.patches")), "patches",
                             summarize_patches(a, jget(node->json, "patches"))));
    json_object_set(settings, "addons", summarize_needs(a, node));
    return settings;
}
