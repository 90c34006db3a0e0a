/* A node's machine configuration: a base from talosctl or from adoption, our edits, the user's patches, and a check. */
#include "talos.h"

json_t *main_document(const json_t *documents)
{
    return jfind(documents, "version", "v1alpha1");
}

void drop_documents(json_t *documents, const char *kind_pattern)
{
    for (size_t i = json_array_size(documents); i-- > 0;)
        if (str_matches(jstr(json_array_get(documents, i), "kind"), kind_pattern))
            json_array_remove(documents, i);
}

static const void *run_generator(Arena *a, const void *context, Error *error)
{
    Command command = *(const Command *)context;
    command.arena = a;
    return talosctl_run(&command, NULL, error);
}

/* The same for every node of a role. */
static json_t *generate(Arena *a, Guest guest, Error *error)
{
    const Spec *spec = guest.work->spec;
    Command command = talosctl(a, guest.work->tools);
    command_add(&command, "gen", "config", spec->name,
                str_or(kubernetes_endpoint(a, spec, guest.ledger), "https://localhost:6443"), "--with-secrets",
                command_file(&command, guest.ledger->secrets), "--talos-version",
                str_or(jstr(guest.ledger->state, "flavor.form"), "v1.10"), "--kubernetes-version",
                spec->kubernetes_version, "--output-types", node_role(guest.record->controlplane), "--output", "-",
                "--with-docs=false", "--with-examples=false", NULL);
    const char *key = str_format(a, "%s %s", strings_join(a, command.argv, " "), secret_reveal(guest.ledger->secrets));
    const Secret *config = shelf_take(a, guest.work->shelf, key, run_generator, &command, error);
    return config ? yaml_load_all(a, secret_reveal(config), error) : NULL;
}

/* In an adopted cluster, a new node starts from an adopted one of its role, less what belongs to that machine. */
static json_t *strip_identity(Arena *a, const json_t *adopted_documents)
{
    json_t *documents = jclone(a, adopted_documents), *main = main_document(documents);
    static const char *const own[] = {
        "machine.network.interfaces",   "machine.disks",      "machine.certSANs",       "machine.kubelet.nodeIP",
        "machine.install.diskSelector", "machine.nodeTaints", "machine.nodeAnnotations"};
    for (size_t i = 0; i < COUNT(own); i++)
        jset(main, own[i], NULL);
    jset_str(main, "machine.install.disk", "/dev/sda");
    if (str_eq(jstr(main, "machine.type"), "init"))
        jset_str(main, "machine.type", "controlplane");
    if (str_eq(jstr(main, "machine.type"), "worker"))
        jset(main, "machine.nodeLabels", NULL);
    drop_documents(documents, "^(Link|LinkAlias|DHCPv4|DHCPv6|Layer2VIP|Bond|Bridge|VLAN|Wireguard|Ethernet|UserVolume|"
                              "RawVolume|ExistingVolume|SwapVolume)Config$");
    return documents;
}

static const Secret *dump_documents(Arena *a, json_t *documents)
{
    Strings texts = {0};
    each_json(document, documents)
        push(a, texts, yaml_dump(a, document));
    return secret_new(a, strings_join(a, texts, "---\n"));
}

static const Secret *blame_definition(const Secret *output, Error *error)
{
    if (!output && error->kind == ERROR_FAILED && str_starts(error->message, "talosctl: "))
        error->kind = ERROR_INVALID;
    return output;
}

static const Secret *apply_patches(Arena *a, Guest guest, const Secret *config, Error *error)
{
    json_t *patches = jpack(a, "[]");
    const char *addon;
    json_t *needs;
    json_object_foreach(guest.node->needs, addon, needs)
        json_array_extend(patches, jget(needs, "patches"));
    json_array_extend(patches, jget(guest.work->spec->json, "os.patches"));
    json_array_extend(patches, jget(guest.node->json, "patches"));
    if (!json_array_size(patches))
        return config;
    Command command = talosctl(a, guest.work->tools);
    command_add(&command, "machineconfig", "patch", command_file(&command, config), NULL);
    each_json(patch, patches)
        command_add(&command, "--patch",
                    str_format(a, "@%s", command_file(&command, secret_new(a, yaml_dump(a, patch)))), NULL);
    return blame_definition(talosctl_run(&command, NULL, error), error);
}

const Secret *talos_render(Arena *a, Guest guest, Error *error)
{
    const json_t *adopted = guest.record->adopted;
    const json_t *model =
        adopted ? adopted
                : jget(guest.ledger->state, str_format(a, "flavor.models.%s", node_role(guest.record->controlplane)));
    json_t *documents = adopted ? jclone(a, jget(adopted, "config"))
                        : model ? strip_identity(a, jget(model, "config"))
                                : generate(a, guest, error);
    if (!documents || !talos_edit(a, guest, documents, jget(model, "settings"), error))
        return NULL;
    const Secret *config = apply_patches(a, guest, dump_documents(a, documents), error);
    if (!config)
        return NULL;
    Command command = talosctl(a, guest.work->tools);
    /* What a cluster came with may be deprecated, which is no reason to refuse it. */
    command_add(&command, "validate", "--mode", "cloud", "--config", command_file(&command, config),
                model ? NULL : "--strict", NULL);
    return blame_definition(talosctl_run(&command, NULL, error), error) ? config : NULL;
}

NamedFiles talos_seed(Arena *a, Guest guest, const Secret *config)
{
    const Spec *spec = guest.work->spec;
    const NodeRecord *record = guest.record;
    /* The same addressing as in the machine configuration, so that the node never asks DHCP while it boots. */
    json_t *link =
        jpack(a, "{s{ss} s[s] ss s{sO}}", "match", "macaddress", str_lower(a, record->macs.items[0]), "addresses",
              str_format(a, "%s/%d", address_format(a, record->address), range_prefix(spec->subnet)), "gateway4",
              address_format(a, spec->gateway), "nameservers", "addresses", jarray_of(a, spec->dns));
    return seed_files(a, record, secret_reveal(config),
                      jpack(a, "{si s{sO}}", "version", 2, "ethernets", "primary", link));
}
