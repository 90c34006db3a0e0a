/* Giving a node its configuration, and finding out whether that takes a reboot. */
#include "talos.h"

static bool apply(Arena *a, const TalosNode *node, const Secret *config, const char *mode, bool dry_run, Error *error)
{
    Command command = talosctl_at(a, node);
    command_add(&command, "apply-config", "--mode", mode, "--file", command_file(&command, config),
                dry_run ? "--dry-run" : NULL, NULL);
    return talosctl_run(&command, NULL, error);
}

/* What is left once all that Talos changes while it runs is taken out: its own list, up to 1.13. */
static json_t *read_at_boot(Arena *a, const json_t *documents)
{
    json_t *machine = jclone(a, jget(main_document(documents), "machine"));
    Strings live = str_split(a,
                             "ca acceptedCAs time certSANs install network sysfs sysctls logging controlPlane kubelet "
                             "kernel registries pods seccompProfiles nodeAnnotations nodeLabels nodeTaints "
                             "features.kubernetesTalosAPIAccess features.kubePrism features.hostDNS "
                             "features.imageCache features.nodeAddressSortAlgorithm",
                             " ");
    each(key, live)
        jset(machine, *key, NULL);
    return machine;
}

/* Talos takes these at once, but containerd reads them only as it starts. */
static json_t *read_by_containerd(Arena *a, const json_t *documents)
{
    const json_t *roots = jfind(documents, "name", OWN_TRUSTED_ROOTS);
    json_t *logins = jpack(a, "{}"), *registry;
    const char *host;
    json_object_foreach(jget(main_document(documents), "machine.registries.config"), host, registry)
        json_object_set(logins, host, jget(registry, "auth"));
    for (size_t i = 0; i < json_array_size(documents); i++) {
        json_t *document = json_array_get(documents, i);
        if (str_eq(jstr(document, "kind"), "RegistryAuthConfig"))
            json_object_set(logins, str_or(jstr(document, "name"), ""), document);
    }
    return jpack(a, "[Os?]", logins, jstr(roots, "certificates"));
}

/* Talos accepts such a change, and at its next boot refuses to open the partition. */
static bool keeps_encryption(Arena *a, json_t *running, json_t *wanted, Error *error)
{
    Strings before = talos_encrypted_volumes(a, running), after = talos_encrypted_volumes(a, wanted),
            names = str_split(a, "STATE EPHEMERAL", " ");
    each_json(document, running)
        if (str_has(jstr(document, "kind"), "VolumeConfig") && jfind(wanted, "name", jstr(document, "name")))
            push(a, names, jstr(document, "name"));
    each(name, names)
        if (strings_have(before, *name) != strings_have(after, *name)) {
            error_set(error, ERROR_INVALID,
                      "it would turn the encryption of the volume %s %s, and Talos could then no longer open that.",
                      *name, strings_have(after, *name) ? "on" : "off");
            return fail_hint(error, "Take that change back. Add a second volume with the encryption that you want, and "
                                    "copy the data over.");
        }
    return true;
}

/* What the node's own dry run does not tell. From 1.14, Talos accepts every change at once, and leaves some of them
   without effect until the next boot. */
static bool compare_with_running(Arena *a, const TalosNode *node, const Secret *config, bool *needs_restart,
                                 Error *error)
{
    const char *version = talos_version(a, node, error);
    const Secret *text = version ? talos_active_config(a, node, error) : NULL;
    json_t *running = text ? yaml_load_all(a, secret_reveal(text), error) : NULL,
           *wanted = running ? yaml_load_all(a, secret_reveal(config), error) : NULL;
    if (!wanted)
        return false;
    *needs_restart = (version_minor(str_slice(a, version, strcspn(version, "-"))) >= 14 &&
                      !json_equal(read_at_boot(a, running), read_at_boot(a, wanted))) ||
                     !json_equal(read_by_containerd(a, running), read_by_containerd(a, wanted));
    return keeps_encryption(a, running, wanted, error);
}

static bool configure(Arena *a, Guest guest, const Secret *config, ConfigureMode mode, bool *needs_restart,
                      Error *error)
{
    TalosNode node;
    /* Before each apply too, because a node that was off during the plan had no dry run. */
    if (!talos_connect(a, guest, &node, error) || !compare_with_running(a, &node, config, needs_restart, error))
        return false;
    if (mode == CONFIGURE_AT_NEXT_BOOT)
        return apply(a, &node, config, "staged", false, error);
    if (apply(a, &node, config, "no-reboot", mode == CONFIGURE_DRY_RUN, error))
        return true;
    /* What it refuses now, and would take at its next boot, needs a reboot, whatever words it says that in. That first
       refusal is never shown, because it holds the difference, secrets and all. */
    bool refused = error->kind == ERROR_FAILED;
    if (!apply(a, &node, config, "staged", true, error))
        return false;
    if (!refused)
        return fail(error, ERROR_TRANSIENT, "%s did not take the request", guest.record->hostname);
    *needs_restart = true;
    if (mode == CONFIGURE_DRY_RUN)
        return true;
    error_set(error, ERROR_FAILED, "Talos cannot take this configuration without a restart.");
    return fail_hint(error, "Plan again: the new plan restarts the node.");
}

bool talos_configure(Arena *a, Guest guest, const Secret *config, ConfigureMode mode, bool *needs_restart, Error *error)
{
    if (configure(a, guest, config, mode, needs_restart, error))
        return true;
    /* The node may quote what it refuses. */
    AUTO_ERROR unread = {0};
    Strings revealed = {0};
    SecretUses uses = node_secret_uses(a, guest.env->spec, guest.node);
    each(use, uses)
        reveal_secret(a, guest.env, use->name, &revealed, &unread);
    if (revealed.count)
        redact_secrets(a, error, revealed);
    return false;
}
