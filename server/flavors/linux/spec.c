/* What cloud images add to the definition, and ask of it. */
#include "linux.h"

#include <arpa/inet.h>

static const TextRule rule_checksum = {"^(sha256:)?[0-9A-Fa-f]{64}$|^(sha512:)?[0-9A-Fa-f]{128}$",
                                       "a SHA-256 or SHA-512 sum in hexadecimal"};
/* To apt, a last hyphen means "remove". */
static const TextRule rule_package = {"^[A-Za-z0-9][A-Za-z0-9+._-]*[A-Za-z0-9+]$", "a package's name"};
static const TextRule rule_user = {"^[a-z_][a-z0-9_-]{0,31}$", "up to 32 lower-case letters, digits and _ -"};
static const TextRule rule_public_key = {
    "^(ssh-(ed25519|rsa)|ecdsa-sha2-nistp[0-9]+|sk-[a-z0-9-]+@openssh\\.com) +AAAA[A-Za-z0-9+/]+=*($|[ \t\n])",
    "the line in a public key's file, such as ~/.ssh/id_ed25519.pub"};
static const TextRule rule_fact = {"^[A-Za-z0-9][A-Za-z0-9._/-]{0,252}$", "letters, digits and . _ / -"};

/* clang-format off */
const Key linux_keys[] = {
    {"os.image", KEY_TEXT, "The cloud image for new nodes. Give this, `imageUrl` or `template`.", "ubuntu-24.04", .choices = "ubuntu-24.04 debian-12 debian-13", .only = "cloud-init"},
    {"os.imageUrl", KEY_TEXT, "Any other image that has cloud-init and systemd, as qcow2 or as `.raw`.", "https://images.example.com/golden.qcow2", .max = 1000, .rule = &rule_url, .only = "cloud-init"},
    {"os.imageChecksum", KEY_TEXT, "Its SHA-256 or SHA-512.", .rule = &rule_checksum, .only = "cloud-init"},
    {"os.template", KEY_INTEGER, "The VMID of your Proxmox template.", "9000", .min = 100, .max = 999999999, .only = "cloud-init"},
    {"os.clone", KEY_TEXT, "How its disk is cloned. `full` by default.", "linked", .choices = "full linked", .only = "cloud-init"},
    {"os.packages", KEY_LIST, "Packages for every node. The QEMU guest agent is always installed.", "[htop]", .fallback = "[]", .only = "cloud-init"},
    {"os.packages.*", KEY_TEXT, .rule = &rule_package},
    {"os.cloudConfig", KEY_DATA, "Your own cloud-config, for every node's first boot.", "{timezone: Europe/Berlin}", .only = "cloud-init"},
    {"machine.packages", KEY_LIST, "Packages, besides `os.packages`.", "[nginx]", .fallback = "[]", .only = "cloud-init"},
    {"machine.packages.*", KEY_TEXT, .rule = &rule_package},
    {"machine.balloon", KEY_SIZE, "Lets a host that is short of memory take some back, down to this much.", "2GiB", .min = 128 * MIB, .max = 4096 * GIB, .only = "cloud-init"},
    {"machine.cloudConfig", KEY_DATA, "More cloud-config, after `os.cloudConfig`.", "{runcmd: [[touch, /srv/ready]]}", .only = "cloud-init"},
    {"ssh", KEY_OBJECT, "The admin on each node, who has sudo and no password.", .fallback = "{}", .only = "cloud-init"},
    {"ssh.user", KEY_TEXT, "Their name.", "ada", "ops", .rule = &rule_user},
    {"ssh.port", KEY_INTEGER, "The port of the nodes' SSH servers.", "2222", "22", .min = 1, .max = 65535},
    {"ssh.authorizedKeys", KEY_LIST, "Public keys that may log in, besides Slipway's own.", "[ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIExampleExampleExampleExampleExampleExampleX ada@laptop]", .fallback = "[]"},
    {"ssh.authorizedKeys.*", KEY_TEXT, .max = 8000, .rule = &rule_public_key},

    {"pools.*.role", KEY_TEXT, .choices = "controlplane worker", .only = "plain"},
    {"machine.labels", KEY_MAP, .fallback = "{}", .rule = &rule_fact, .only = "plain"},
    {"machine.labels.*", KEY_TEXT, .max = 4096},
    {0},
};
/* clang-format on */

/* A key is one line. A comment's second line would be read as another key. */
void linux_complete(Arena *a, Spec *spec)
{
    json_t *keys = jget(spec->json, "ssh.authorizedKeys");
    each_json(key, keys)
        json_array_set(keys, key_index,
                       jpack(a, "s", strings_join(a, str_split(a, json_string_value(key), "\r\n"), " ")));
}

static void check_source(Arena *a, const Spec *spec, Problems *problems)
{
    const json_t *os = jget(spec->json, "os");
    Strings given = {0}, sources = str_split(a, "image imageUrl template", " ");
    each(source, sources)
        if (jget(os, *source))
            push(a, given, *source);
    if (given.count > 1)
        problem_error(problems, str_format(a, "os.%s", given.items[1]), "Keep one of them.",
                      "%s cannot be used together.", strings_join(a, given, " and "));
    if (!given.count && !problems_at(problems, "os"))
        problem_error(problems, "os.image", "Add a line such as `image: ubuntu-24.04`, or imageUrl, or template.",
                      "Nothing says what the nodes are made from.");
    if (!jget(os, "imageUrl") != !jget(os, "imageChecksum") && !problems_at(problems, "os"))
        problem_error(problems, "os.imageChecksum", "Give both. The image's maker publishes its sum beside it.",
                      "imageUrl and imageChecksum go together.");
    if (jget(os, "clone") && !jget(os, "template") && !problems_at(problems, "os"))
        problem_error(problems, "os.clone", "Add `template`, or remove it.", "clone means nothing without a template.");
}

/* A key is a number of fields, each after its length, of which the first repeats its type (RFC 4253, 6.6). */
static bool is_whole_key(Arena *a, const char *line)
{
    Strings words = str_split(a, line, " \t");
    const char *type = words.items[0];
    Bytes rest = base64_decode_bytes(a, words.items[1]);
    int fields = (str_has(type, "ed25519") ? 2 : 3) + str_starts(type, "sk-");
    for (int field = 0; field < fields; field++) {
        uint32_t size;
        if (rest.size < sizeof size)
            return false;
        memcpy(&size, rest.data, sizeof size);
        size_t length = sizeof size + ntohl(size);
        if (length > rest.size || (!field && !str_eq(str_slice(a, rest.data + sizeof size, ntohl(size)), type)))
            return false;
        rest = (Bytes){rest.data + length, rest.size - length};
    }
    return !rest.size;
}

static void check_keys(Arena *a, const Spec *spec, Problems *problems)
{
    /* With an item left out, the others' places would be wrong. */
    each_json(key, problems_at(problems, "ssh") ? NULL : jget(spec->json, "ssh.authorizedKeys"))
        if (!is_whole_key(a, json_string_value(key)))
            problem_error(problems, str_format(a, "ssh.authorizedKeys[%zu]", key_index),
                          "Copy the whole line from the public key's file again.",
                          "Key %zu is cut off or damaged, so nobody could log in with it.", key_index + 1);
        else if (str_matches(json_string_value(key), "[ \t\n]AAAA[^ \t\n]+[ \t\n].*[ \t]AAAA[A-Za-z0-9+/]{40}"))
            problem_warning(problems, str_format(a, "ssh.authorizedKeys[%zu]", key_index),
                            "Give each key an item of its own.",
                            "This item holds a second key, which counts only as the first one's comment.");
}

static void refuse_secrets(json_t *value, const char *path, Problems *problems)
{
    AUTO_ARENA a = arena_new();
    Strings names = {0};
    collect_secrets(a, value, &names);
    if (names.count)
        problem_error(problems, path, "Give the machine the secret afterwards, such as over SSH.",
                      "Slipway fills in no stored secret here.");
}

void linux_check(Arena *a, const Spec *spec, Problems *problems)
{
    refuse_secrets(jget(spec->json, "os.cloudConfig"), "os.cloudConfig", problems);
    refuse_secrets(jget(spec->json, "kubernetes.clusterConfiguration"), "kubernetes.clusterConfiguration", problems);
    check_keys(a, spec, problems);
    check_source(a, spec, problems);
    linux_check_overrides(a, spec, problems);
    if (str_eq(jstr(spec->json, "ssh.user"), "root"))
        problem_error(problems, "ssh.user", "Choose another name. That user gets sudo.", "The admin cannot be root.");
    if (!spec->kubernetes && !jcount(spec->json, "ssh.authorizedKeys") && !problems_at(problems, "ssh"))
        problem_warning(problems, "ssh.authorizedKeys", "Add the line from your ~/.ssh/id_ed25519.pub.",
                        "Only Slipway can log in to these machines.");
    each(node, spec->nodes) {
        if (jget(spec->json, "os.image") && node->disk < 4 * GIB)
            problem_error(problems, node_key_path(a, node, "disk"), "Give it at least 4GiB.",
                          "%s is too small a disk for the image.", size_format(a, node->disk));
        if (jget(node->json, "cloudConfig"))
            refuse_secrets(jget(node->json, "cloudConfig"), node_key_path(a, node, "cloudConfig"), problems);
        if (spec->kubernetes && jget(node->json, "balloon"))
            problem_warning(problems, node_key_path(a, node, "balloon"), "Keep the pods' requests below it.",
                            "Kubernetes does not notice ballooning, and schedules pods into memory that may be gone.");
        if (node->memory < 512 * MIB)
            problem_warning(problems, node_key_path(a, node, "memory"), "Give it at least 512MiB.",
                            "Cloud images often fail to boot with %s.", size_format(a, node->memory));
    }
}

int linux_port(const Spec *spec)
{
    return (int)jint(spec->json, "ssh.port");
}

/* From guest/slipway.rules. */
const char *linux_raw_disk(Arena *a, const char *name)
{
    return str_format(a, "/dev/disk/by-serial/%s", data_disk_serial(a, name));
}

Strings linux_packages(Arena *a, const Spec *spec, const NodeSpec *node)
{
    Strings packages = jstrings(a, jget(spec->json, "os.packages"));
    each_json(name, jget(node->json, "packages"))
        strings_add_once(a, &packages, json_string_value(name));
    return packages;
}

json_t *linux_facts(Arena *a, const Spec *spec, const NodeSpec *node)
{
    return jpack(a, "{ss? ss ss ss? sO?}", "cluster", spec->name, "node", node->name, "pool", node->pool, "description",
                 node->description, "labels", jget(node->json, "labels"));
}

json_t *linux_settings(Arena *a, const Spec *spec, const Ledger *ledger, const NodeSpec *node)
{
    const json_t *os = jget(spec->json, "os");
    const char *source =
        jget(os, "template") ? str_format(a, "template %d", (int)jint(os, "template")) : jstr(os, "image");
    if (jget(os, "imageChecksum"))
        source = str_format(a, "image %.19s", jstr(os, "imageChecksum"));
    json_t *settings = common_settings(a, spec, ledger, node);
    json_t *birth = jpack(a, "{ss? sO sO sO? sO?}", "os.image", source, "os.cloudConfig",
                          summarize(a, jget(os, "cloudConfig"), "key", "keys"), "cloudConfig",
                          summarize(a, jget(node->json, "cloudConfig"), "key", "keys"), "ssh.user",
                          jget(spec->json, "ssh.user"), "ssh.port", jget(spec->json, "ssh.port"));
    json_object_update(settings, jpack(a, "{sO sO sO sO}", SETTING_BIRTH, birth, "packages",
                                       jarray_of(a, linux_packages(a, spec, node)), "ssh.authorizedKeys",
                                       summarize(a, jget(spec->json, "ssh.authorizedKeys"), "key", "keys"), "facts",
                                       summarize(a, linux_facts(a, spec, node), "fact", "facts")));
    return settings;
}
