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

/* The same for every node of a role. */
static json_t *generate(Arena *a, Guest guest, Error *error)
{
    const Spec *spec = guest.env->spec;
    const char *form = str_or(jstr(guest.ledger->state.flavor, "form"), "v1.10");
    int known = talosctl_minor(guest.env->tools, error);
    /* An older talosctl would take the flag, and fill in its own defaults. */
    if (!known)
        return NULL;
    if (known < version_minor(str_format(a, "%s.0", form + 1))) {
        error_set(error, ERROR_CONFLICT,
                  "This cluster's configuration has the form of Talos %s, and talosctl 1.%d does not know that.",
                  form + 1, known);
        error_set_hint(error, "Put talosctl %s or later on the server's PATH, and restart the server.", form + 1);
        return NULL;
    }
    Command command = talosctl(a, guest.env->tools);
    command_add(&command, "gen", "config", spec->name,
                str_or(kubernetes_endpoint(a, spec, guest.ledger), "https://localhost:6443"), "--with-secrets",
                command_file(&command, guest.ledger->secrets), "--talos-version", form, "--kubernetes-version",
                spec->kubernetes_version, "--output-types", node_role(guest.record->controlplane), "--output", "-",
                "--with-docs=false", "--with-examples=false", NULL);
    const Secret *config = talosctl_compute(guest.env->tools, &command, error);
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

/* A patch may name another registry for Kubernetes's images. Their version is the one that the node is to run now. */
static json_t *patches_of(Arena *a, Guest guest)
{
    const Spec *spec = guest.env->spec;
    json_t *patches = jclone(a, talos_patches(a, spec, guest.node));
    each_json(patch, patches)
        for (const KubernetesImage *image = kubernetes_images; image->path; image++)
            if (jstr(patch, image->path))
                jset_str(patch, image->path,
                         image_at_version(a, jstr(patch, image->path),
                                          str_eq(image->setting, SETTING_KUBELET) ? spec->kubelet_version
                                                                                  : spec->kubernetes_version));
    return patches;
}

/* A cluster may have come with the mount that an add-on asks for. */
static void drop_repeated_mounts(Arena *a, json_t *documents, json_t *patches)
{
    static const char path[] = "machine.kubelet.extraMounts";
    Strings mounted = {0};
    each_json(mount, jget(main_document(documents), path))
        push(a, mounted, jstr(mount, "destination"));
    for (size_t i = json_array_size(patches); i-- > 0;) {
        json_t *mounts = jget(json_array_get(patches, i), path);
        for (size_t k = json_array_size(mounts); k-- > 0;) {
            const char *destination = str_copy(a, jstr(json_array_get(mounts, k), "destination"));
            if (strings_have(mounted, destination))
                json_array_remove(mounts, k);
            push(a, mounted, destination);
        }
    }
}

static const Secret *patch_and_check(Arena *a, Guest guest, json_t *documents, json_t *patches, bool strict,
                                     Error *error)
{
    const Secret *config = dump_documents(a, documents);
    if (json_array_size(patches)) {
        Command command = talosctl(a, guest.env->tools);
        command_add(&command, "machineconfig", "patch", command_file(&command, config), NULL);
        each_json(patch, patches)
            command_add(&command, "--patch",
                        str_format(a, "@%s", command_file(&command, secret_new(a, yaml_dump(a, patch)))), NULL);
        if (!(config = blame_definition(talosctl_compute(guest.env->tools, &command, error), error)))
            return NULL;
    }
    Command command = talosctl(a, guest.env->tools);
    command_add(&command, "validate", "--mode", "cloud", "--config", command_file(&command, config),
                strict ? "--strict" : NULL, NULL);
    return blame_definition(talosctl_compute(guest.env->tools, &command, error), error) ? config : NULL;
}

/* Moves the documents whose kind talosctl has just called unknown, and merges those of one name. */
static bool set_aside(Arena *a, const char *complaint, json_t *documents, json_t *aside)
{
    size_t before = json_array_size(documents);
    for (size_t i = 0; i < json_array_size(documents);) {
        json_t *document = json_array_get(documents, i), *earlier = NULL;
        const char *kind = jstr(document, "kind");
        if (!kind || !str_has(complaint, str_format(a, "\"%s\" \"v1alpha1\": not registered", kind))) {
            i++;
            continue;
        }
        each_json(other, aside)
            if (str_eq(jstr(other, "kind"), kind) && str_eq(jstr(other, "name"), jstr(document, "name")))
                earlier = other;
        if (earlier)
            jmerge(earlier, document);
        else
            json_array_append(aside, document);
        json_array_remove(documents, i);
    }
    return json_array_size(documents) < before;
}

static const Secret *render(Arena *a, Guest guest, Strings *revealed, Error *error)
{
    const json_t *adopted = guest.record->adopted;
    const json_t *model =
        adopted ? adopted
                : jget(guest.ledger->state.flavor, str_format(a, "models.%s", node_role(guest.record->controlplane)));
    json_t *documents = adopted ? jclone(a, jget(adopted, "config"))
                        : model ? strip_identity(a, jget(model, "config"))
                                : generate(a, guest, error);
    if (!documents || !talos_edit(a, guest, documents, jget(model, "settings"), revealed, error))
        return NULL;
    json_t *patches = patches_of(a, guest), *aside = jpack(a, "[]");
    if (model)
        drop_repeated_mounts(a, documents, patches);
    talos_pause_root_publisher(a, guest, main_document(documents), patches);
    if (!fill_secrets(a, guest.env, patches, revealed, error))
        return NULL;
    const Secret *config;
    /* What a cluster came with may be deprecated, which is no reason to refuse it. A Talos that is newer than talosctl
       has more kinds of documents, which go to the node as they are, and which it checks itself. */
    while (!(config = patch_and_check(a, guest, documents, patches, !model, error))) {
        const char *complaint = str_copy(a, error->message);
        if (error->kind != ERROR_INVALID ||
            version_minor(guest.env->spec->os_version) <= talosctl_minor(guest.env->tools, error) ||
            (!set_aside(a, complaint, documents, aside) && !set_aside(a, complaint, patches, aside)))
            return NULL;
        error_clear(error);
    }
    return json_array_size(aside) ? secret_new(a, str_format(a, "%s---\n%s", secret_reveal(config),
                                                             secret_reveal(dump_documents(a, aside))))
                                  : config;
}

const Secret *talos_render(Arena *a, Guest guest, Error *error)
{
    Strings revealed = {0};
    const Secret *config = render(a, guest, &revealed, error);
    if (!config && revealed.count)
        redact_secrets(a, error, revealed);
    return config;
}

NamedFiles talos_seed(Arena *a, Guest guest, const Secret *config)
{
    const NodeRecord *record = guest.record;
    /* Its address, so that it never asks DHCP while it boots. No more than that: Talos keeps all of this for good. */
    json_t *link = jpack(a, "{s{ss} s[s]}", "match", "macaddress", str_lower(a, record->macs.items[0]), "addresses",
                         network_addresses(a, guest.node->network, record->address).items[0]);
    return seed_files(a, record, secret_reveal(config),
                      jpack(a, "{si s{sO}}", "version", 2, "ethernets", "primary", link));
}
