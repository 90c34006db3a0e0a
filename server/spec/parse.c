#include "internal.h"

const char *syntax_hint(const char *text)
{
    if (str_starts(text, "```") || str_has(text, "\n```"))
        return "Remove the lines with three backticks; they are Markdown, not YAML.";
    if (str_has(text, "\xC2\xA0"))
        return "The text has non-breaking spaces, as copied from a web page. Replace them with ordinary ones.";
    if (str_matches(text, "(- |: |\\[|, )@"))
        return "Put a file's name in quotes, as in \"@patches/etcd.yaml\".";
    if (str_has(text, "\n\t"))
        return "Indent with spaces, not tabs.";
    return "Check the indentation, close brackets and quotes, and quote values that hold `: ` or ` #`.";
}

const YamlNode *read_document(Arena *a, const char *text, Problems *problems)
{
    AUTO_ERROR error = {0};
    YamlDocuments documents = {0};
    Position at = {1, 1};
    if (strlen(text) > MAX_DEFINITION_SIZE)
        problem_add_at(problems, at, "", "Check that this is the right file.",
                       str_format(a, "A definition may be at most %s.", size_format(a, MAX_DEFINITION_SIZE)));
    else if (!yaml_read(a, text, &documents, &at, &error))
        problem_add_at(problems, at, "", syntax_hint(text),
                       str_format(a, "This is not valid YAML: %s.", error.message));
    else if (documents.count > 1)
        problem_add_at(problems, documents.items[1]->at, "", "Keep one cluster per file.",
                       "A second document starts here.");
    else if (!documents.count || documents.items[0]->kind != YAML_MAPPING)
        problem_add_at(problems, (Position){1, 1}, "", "Start with a line such as `name: homelab`.",
                       documents.count ? "A definition is a mapping of keys to values." : "The definition is empty.");
    else
        return documents.items[0];
    return NULL;
}

static const char *approval_name(unsigned rule)
{
    static const char *const names[] = {
        [APPROVAL_NONE] = "none", [APPROVAL_DESTRUCTIVE] = "destructive", [APPROVAL_ALL] = "all"};
    return rule < COUNT(names) ? names[rule] : NULL;
}

static const Codec approval_codec = ENUM_CODEC(approval_name);

/* clang-format off */
static const Codec ports_codec = STRUCT_CODEC(OpenPorts,
    MEMBER(OpenPorts, ports, "ports"),
    MEMBER(OpenPorts, protocol, "protocol"),
    MEMBER(OpenPorts, from, "from"));

static const Codec spec_codec = STRUCT_CODEC(Spec,
    MEMBER(Spec, name, "name"),
    MEMBER(Spec, site, "site"),
    MEMBER(Spec, protect, "protect"),
    MEMBER_AS(Spec, approval, "approval", &approval_codec),
    MEMBER(Spec, flavor, "os.flavor"),
    MEMBER(Spec, os_version, "os.version"),
    MEMBER(Spec, kubernetes_version, "kubernetes.version"),
    MEMBER(Spec, kubelet_version, "kubernetes.version"),
    MEMBER(Spec, endpoint, "kubernetes.endpoint"),
    MEMBER(Spec, api_names, "kubernetes.apiNames"),
    MEMBER(Spec, check_addresses, "network.checkAddresses"),
    MEMBER(Spec, ntp, "network.ntp"),
    MEMBER_AS(Spec, boot_timeout, "timeouts.boot", &duration_codec),
    MEMBER_AS(Spec, ready_timeout, "timeouts.ready", &duration_codec),
    MEMBER_AS(Spec, drain_timeout, "timeouts.drain", &duration_codec),
    MEMBER_AS(Spec, shutdown_timeout, "timeouts.shutdown", &duration_codec),
    MEMBER_AS(Spec, verify_timeout, "timeouts.verify", &duration_codec),
    MEMBER_AS(Spec, upgrade_timeout, "timeouts.upgrade", &duration_codec),
    MEMBER(Spec, firewall.enabled, "firewall.enabled"),
    MEMBER(Spec, firewall.api_from, "firewall.apiFrom"),
    MEMBER(Spec, firewall.load_balancers_from, "firewall.loadBalancersFrom"),
    MEMBER_AS(Spec, firewall.open, "firewall.open", LIST_OF(&ports_codec)),
    MEMBER_AS(Spec, snapshots.every, "snapshots.every", &duration_codec),
    MEMBER(Spec, snapshots.keep, "snapshots.keep"),
    MEMBER(Spec, snapshots.endpoint, "snapshots.s3.endpoint"),
    MEMBER(Spec, snapshots.bucket, "snapshots.s3.bucket"),
    MEMBER(Spec, snapshots.prefix, "snapshots.s3.prefix"),
    MEMBER(Spec, snapshots.region, "snapshots.s3.region"),
    MEMBER(Spec, snapshots.access_key, "snapshots.s3.accessKey"),
    MEMBER(Spec, snapshots.secret_key, "snapshots.s3.secretKey"),
    MEMBER(Spec, verify_image, "verify.image"),
    MEMBER(Spec, skipped_checks, "verify.skip"),
    MEMBER(Spec, max_unavailable, "upgrade.maxUnavailable"),
    MEMBER(Spec, ignored_apis, "upgrade.ignoreRemovedApis"),
    MEMBER_AS(Spec, listed_addons, "addons", &name_set_codec));
/* clang-format on */

static void read_cluster(Arena *a, Spec *spec, Problems *problems)
{
    AUTO_ERROR error = {0};
    json_t *json = spec->json;
    if (!decode(a, &spec_codec, json, spec, "The definition", &error))
        problem_error(problems, "", "Report this as a fault of Slipway's.", "%s", error.message);
    spec->memory_overcommit = json_number_value(jget(json, "placement.overcommit.memory"));
    spec->storage_overcommit = json_number_value(jget(json, "placement.overcommit.storage"));
    spec->snapshots.copied = jget(json, "snapshots.s3");
    read_cluster_network(a, spec);
    read_trust(a, spec, problems);
}

const Spec *spec_at(Arena *a, const Spec *spec, Versions versions)
{
    Spec *staged = NEW(a, Spec);
    *staged = *spec;
    staged->os_version = str_or(versions.os, spec->os_version);
    staged->kubernetes_version = str_or(versions.control_plane, spec->kubernetes_version);
    staged->kubelet_version = str_or(versions.kubelet, spec->kubelet_version);
    return staged;
}

/* All keys while the flavor is missing or wrong, so that it is the one complaint. */
static const Grammar *dialect_of(const Grammar *grammar, const YamlNode *document)
{
    const YamlNode *flavor = yaml_member(yaml_member(document, "os"), "flavor");
    each(other, grammar->dialects)
        if (flavor && str_eq(flavor->text, (*other)->dialect.flavor))
            return *other;
    return grammar;
}

Pairs spec_files(Arena *a, const Grammar *grammar, const char *text)
{
    Problems ignored = {.arena = a};
    Pairs files = {0};
    const YamlNode *document = read_document(a, text, &ignored);
    if (document)
        resolve_texts(&ignored, dialect_of(grammar, document)->root, document, &files);
    return files;
}

Spec *spec_parse(Arena *a, const Grammar *grammar, const char *text, Problems *problems)
{
    return spec_parse_tuned(a, grammar, text, (Tuning){0}, problems);
}

Spec *spec_parse_tuned(Arena *a, const Grammar *grammar, const char *text, Tuning tuning, Problems *problems)
{
    *problems = (Problems){.arena = a, .positions = jpack(a, "{}")};
    const YamlNode *document = read_document(a, text, problems);
    if (!document)
        return NULL;
    Spec *spec = NEW(a, Spec);
    spec->grammar = grammar = dialect_of(grammar, document);
    spec->kubernetes = grammar->dialect.flavor ? strings_have(grammar->dialect.traits, TRAIT_KUBERNETES)
                                               : yaml_member(document, "kubernetes") != NULL;
    spec->json =
        value_read(problems, grammar->root, resolve_texts(problems, grammar->root, document, &spec->files), "");
    json_object_del(spec->json, "files");
    spec->smallest = spec->largest = spec;
    read_autopilot(a, spec, tuning, problems);
    read_cluster(a, spec, problems);
    spec_expand_nodes(a, grammar, spec, tuning, problems);

    static const char scheduling[] = "kubernetes.scheduleOnControlPlane";
    if (jget(spec->json, "kubernetes") && !jget(spec->json, scheduling))
        jset(spec->json, scheduling, json_boolean(!always_has_workers(spec)));
    spec->schedule_on_controlplane = jbool(spec->json, scheduling);
    spec_check(a, spec, problems);
    return spec;
}
