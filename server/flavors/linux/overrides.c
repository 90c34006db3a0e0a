/* Holds the user's cloud-config and packages against what Slipway sets and relies on. */
#include "linux.h"

#define REMOVE "Remove it."
#define MOUNTS "/var/mnt/"

/* `what` is a regular expression: for a key of the cloud-config, or for the path of a file that it writes. */
typedef struct {
    const char *what;
    Severity severity;
    const char *consequence, *hint;
    bool kubernetes_only;
} Rule;

/* clang-format off */
static const Rule key_rules[] = {
    {"^(hostname|fqdn|preserve_hostname)$", SEVERITY_ERROR, "Slipway knows a machine by the host name CLUSTER-POOL-N", "Remove it. The keys name and pools give that name, and vmName the one in Proxmox.", false},
    {"^ssh_(keys|deletekeys|genkeytypes)$", SEVERITY_ERROR, "Slipway logs in only to the host key that it made", "Remove it. `slipway known-hosts` prints the keys.", false},
    {"^network$", SEVERITY_ERROR, "cloud-init takes no network from a cloud-config", "Use network, or extraNics.", false},
    {"^power_state$", SEVERITY_ERROR, "Slipway is setting the machine up at that moment", "Remove it. `slipway cluster update` restarts what needs it.", false},
    {"^cloud_(init|config|final)_modules$", SEVERITY_WARNING, "Slipway needs cloud-init's modules for users, SSH, files and commands", "Keep users_groups, ssh, write_files, runcmd and scripts_user in the lists.", false},
    {"^(manage_)?resolv_conf$", SEVERITY_WARNING, "Slipway gives systemd-resolved the DNS servers, and a later change would not reach this file", "Use network.dns.", false},
    {"^(growpart|resize_rootfs)$", SEVERITY_WARNING, "that counts for the first boot only: afterwards Slipway grows the root file system with its disk", "For a file system of its own, use dataDisks.", false},
    {"^(disk_setup|fs_setup)$", SEVERITY_WARNING, "names like /dev/sdb can mean another disk at each boot, even the system's", "Use `mount: true` in dataDisks.", false},
    {"^swap$", SEVERITY_WARNING, "Slipway turns swap off, because the kubelet refuses it", "Remove it, and raise memory.", true},
};

/* The first that matches counts. */
static const Rule file_rules[] = {
    {"^/var/lib/slipway/", SEVERITY_ERROR, "Slipway keeps its records there", "Choose another folder.", false},
    {"^/etc/ssh/ssh_host_ed25519_key", SEVERITY_ERROR, "Slipway logs in only to the host key that it made", REMOVE, false},
    {"^/etc/ssh/sshd_config\\.d/10-slipway\\.conf$", SEVERITY_ERROR, "Slipway sets the port there", "Use ssh.port, and another file for the rest.", false},
    {"^/etc/ssh/sshd_config", SEVERITY_WARNING, "Slipway must still be able to log in", "Keep ssh.port open to ssh.user, with Ed25519 keys.", false},
    {"^/etc/hostname$", SEVERITY_ERROR, "Slipway knows a machine by the host name CLUSTER-POOL-N", REMOVE, false},
    {"^/etc/netplan/50-cloud-init\\.yaml$", SEVERITY_ERROR, "Slipway keeps the machine's address there", "Use network, or extraNics.", false},
    {"^/etc/netplan/", SEVERITY_WARNING, "netplan merges it with the file that has the machine's address", "Leave eth0's address and route to network.", false},
    {"^/etc/(machine-id|ansible/facts\\.d/slipway\\.fact)$|^/etc/[^ ]*/([0-9]+-)?slipway\\.(conf|rules)$", SEVERITY_WARNING, "Slipway overwrites it", "Choose another name.", false},
    {"^/etc/containerd/config\\.toml$", SEVERITY_WARNING, "Slipway overwrites it", "For registries, use os.registryMirrors.", true},
    {"^/etc/(default/kubelet|crictl\\.yaml)$|^/var/lib/kubelet/(config\\.yaml|kubeadm-flags\\.env)$", SEVERITY_WARNING, "Slipway or kubeadm overwrites it", "Remove it. The kubelet's labels and taints have keys of their own in its pool.", true},
    {"^/etc/kubernetes/manifests/(etcd|kube-(apiserver|controller-manager|scheduler))\\.yaml$", SEVERITY_ERROR, "kubeadm refuses a node that has it", "Use kubernetes.clusterConfiguration.", true},
    {"^/etc/kubernetes/manifests/kube-vip\\.yaml$", SEVERITY_WARNING, "Slipway overwrites it for network.vip, and erases it in a restore", "Use network.vip, or another name.", true},
    {"^/etc/kubernetes/pki/(etcd/|front-proxy-)?(ca|sa)\\.", SEVERITY_ERROR, "Slipway makes the cluster's authorities", REMOVE, true},
};
/* clang-format on */

typedef struct {
    Arena *arena;
    const Spec *spec;
    json_t *config;
    const char *path;
    Problems *problems;
} Given;

static const char *place(Given given, const char *key)
{
    return str_format(given.arena, "%s.%s", given.path, key);
}

static const char *item_place(Given given, const char *key, size_t index)
{
    return str_format(given.arena, "%s.%s[%zu]", given.path, key, index);
}

static const Rule *rule_for(const Spec *spec, const Rule *rules, size_t count, const char *text)
{
    for (const Rule *rule = rules; rule < rules + count; rule++)
        if (str_matches(text, rule->what) && (spec->kubernetes || !rule->kubernetes_only))
            return rule;
    return NULL;
}

static void check_keys(Given given)
{
    const json_t *own = linux_policy(given.arena);
    const char *key;
    json_t *value;
    json_object_foreach(given.config, key, value) {
        const Rule *rule = rule_for(given.spec, key_rules, COUNT(key_rules), key);
        if (rule)
            problem_add(given.problems, rule->severity, place(given, key), rule->hint, "This sets %s, but %s.", key,
                        rule->consequence);
        else if (str_matches(key, "^(users|runcmd|bootcmd|write_files|packages)$") && !json_is_array(value))
            problem_error(given.problems, place(given, key), "Start each item with a hyphen.", "%s must be a list.",
                          key);
        else if (json_object_get(own, key) && !json_equal(json_object_get(own, key), value))
            problem_warning(given.problems, place(given, key), "Remove it to have Slipway's.",
                            "Your %s is used instead of Slipway's, which is %s.", key,
                            jtext(given.arena, json_object_get(own, key)));
    }
    if (jget(given.config, "ntp") && given.spec->ntp.count)
        problem_warning(given.problems, place(given, "ntp"), "Keep either this or network.ntp.",
                        "network.ntp sets the time servers too, and needs systemd-timesyncd.");
}

static void check_files(Given given)
{
    const char *keys = str_format(given.arena, "/home/%s/.ssh/authorized_keys", jstr(given.spec->json, "ssh.user"));
    each_json(file, jget(given.config, "write_files")) {
        const char *path = str_or(jstr(file, "path"), ""), *at = item_place(given, "write_files", file_index);
        const Rule *rule = rule_for(given.spec, file_rules, COUNT(file_rules), path);
        if (rule)
            problem_add(given.problems, rule->severity, at, rule->hint, "This writes %s, but %s.", path,
                        rule->consequence);
        else if (str_eq(path, keys) && !jbool(file, "append"))
            problem_error(given.problems, at, "Use ssh.authorizedKeys.", "This writes %s, which holds Slipway's key.",
                          path);
    }
}

/* Slipway's list of users leaves out the image's default one, unless a cloud-config asks for it. */
static bool has_default_user(Given given)
{
    return jget(given.config, "user") || jget(given.spec->json, "os.cloudConfig.user") ||
           strings_have(jstrings(given.arena, jget(given.config, "users")), "default") ||
           strings_have(jstrings(given.arena, jget(given.spec->json, "os.cloudConfig.users")), "default");
}

static void check_users(Given given)
{
    const char *admin = jstr(given.spec->json, "ssh.user");
    Strings own = str_split(given.arena, "shell sudo lock_passwd ssh_authorized_keys", " "),
            for_default = str_split(given.arena, "ssh_authorized_keys ssh_import_id password", " ");
    each_json(user, jget(given.config, "users"))
        each(key, own)
            if (admin && str_eq(jstr(user, "name"), admin) && json_object_get(user, *key))
                problem_warning(given.problems, item_place(given, "users", user_index),
                                "Use ssh.authorizedKeys for keys, or give this user another name than ssh.user.",
                                "%s has no effect: Slipway's entry for %s comes first, and cloud-init keeps that.",
                                *key, admin);
    each(key, for_default)
        if (jget(given.config, *key) && !has_default_user(given))
            problem_warning(given.problems, place(given, *key), "Use ssh.authorizedKeys.",
                            "%s is for the image's default user, whom Slipway does not create.", *key);
}

static void check_packages(const Spec *spec, json_t *packages, const char *path, Problems *problems)
{
    each_json(package, spec->kubernetes ? packages : NULL) {
        const char *name = json_string_value(json_is_array(package) ? json_array_get(package, 0) : package);
        if (str_matches(str_or(name, ""), "^(kubeadm|kubelet|kubectl)($|=)"))
            problem_warning(problems, path, "Remove it, and use kubernetes.version.",
                            "Slipway installs %s itself, in the cluster's version.", name);
        if (str_matches(str_or(name, ""), "^(containerd\\.io|docker-ce)($|=)"))
            problem_warning(problems, path, REMOVE,
                            "%s conflicts with the distribution's containerd, which Slipway installs.", name);
    }
}

static void check_cloud_config(Given given)
{
    check_keys(given);
    check_files(given);
    check_users(given);
    check_packages(given.spec, jget(given.config, "packages"), place(given, "packages"), given.problems);
}

static void check_mounts(Given given, const NodeSpec *node)
{
    each_json(mount, jget(given.config, "mounts"))
        each(disk, node->data_disks)
            if (disk->mount && str_starts(json_string_value(json_array_get(mount, 1)), MOUNTS) &&
                str_eq(json_string_value(json_array_get(mount, 1)) + strlen(MOUNTS), disk->name))
                problem_error(given.problems, item_place(given, "mounts", mount_index),
                              "Remove this, or the disk's `mount: true` in dataDisks.",
                              "Slipway mounts the data disk %s there.", disk->name);
}

void linux_check_overrides(Arena *a, const Spec *spec, Problems *problems)
{
    Given common = {a, spec, jget(spec->json, "os.cloudConfig"), "os.cloudConfig", problems};
    check_cloud_config(common);
    check_packages(spec, jget(spec->json, "os.packages"), "os.packages", problems);
    Strings checked = {0};
    each(node, spec->nodes) {
        AUTO_ARENA scratch = arena_new();
        Given own = {scratch, spec, jget(node->json, "cloudConfig"), node_key_path(a, node, "cloudConfig"), problems};
        common.arena = scratch;
        /* Nodes share it with their pool. */
        if (!strings_have(checked, own.path))
            check_cloud_config(own);
        strings_add_once(a, &checked, own.path);
        check_packages(spec, jget(node->json, "packages"), node_key_path(a, node, "packages"), problems);
        check_mounts(common, node);
        check_mounts(own, node);
    }
}

static void check_sources(Arena *a, const json_t *config, const char *path, Problems *problems)
{
    if (jget(config, "apt.primary") || jget(config, "apt.security") || jbool(config, "apt.preserve_sources_list"))
        problem_warning(problems, str_format(a, "%s.apt", path), "Remove it to use the site's mirror.",
                        "Your package sources are used instead of the site's packages mirror.");
}

void linux_check_package_sources(Arena *a, const Site *site, const Spec *spec, Problems *problems)
{
    if (!jstr(site->mirrors, "packages") || !jget(spec->json, "os.image"))
        return;
    check_sources(a, jget(spec->json, "os.cloudConfig"), "os.cloudConfig", problems);
    each(node, spec->nodes)
        check_sources(a, jget(node->json, "cloudConfig"), node_key_path(a, node, "cloudConfig"), problems);
}
