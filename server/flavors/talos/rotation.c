/* New authorities and tokens, in a node's configuration. */
#include "talos.h"

const RotatedPart talos_rotated[] = {{"certs", "k8s", ROTATED_KUBERNETES, "Kubernetes authority"},
                                     {"certs", "os", ROTATED_SYSTEM, "Talos authority"},
                                     {"secrets", "bootstraptoken", ROTATED_TOKEN, "Kubernetes join token"},
                                     {"trustdinfo", "token", ROTATED_TOKEN, "Talos join token"},
                                     {0}};

static void set_authority(Arena *a, json_t *section, const json_t *bundle, const char *path, bool with_key)
{
    const json_t *own = jget(bundle, path), *other = jget(jget(bundle, ACCEPTED_KEYS), path);
    jset(section, "ca", jpack(a, "{ss ss}", "crt", jstr(own, "crt"), "key", with_key ? jstr(own, "key") : ""));
    jset(section, "acceptedCAs", other ? jpack(a, "[{ss}]", "crt", jstr(other, "crt")) : NULL);
}

/* An adopted node's configuration has the keys that it came with. */
void talos_edit_keys(Arena *a, Guest guest, json_t *main)
{
    AUTO_ERROR error = {0};
    const json_t *bundle = guest.ledger->secrets ? yaml_load(a, secret_reveal(guest.ledger->secrets), &error) : NULL;
    if (!jbool(bundle, ROTATED_MARK))
        return;
    set_authority(a, jget(main, "machine"), bundle, "certs.os", guest.record->controlplane);
    set_authority(a, jget(main, "cluster"), bundle, "certs.k8s", guest.record->controlplane);
    jset(main, "machine.token", jget(bundle, "trustdinfo.token"));
    jset(main, "cluster.token", jget(bundle, "secrets.bootstraptoken"));
}

/* Talos adds these to its own controllers. It allows no other --root-ca-file. */
void talos_pause_root_publisher(Arena *a, Guest guest, const json_t *main, json_t *patches)
{
    static const char path[] = "cluster.controllerManager.extraArgs.controllers";
    RotationPhase phase = guest.ledger->state.rotation.phase;
    if (!guest.record->controlplane || phase < ROTATION_TRUST || phase > ROTATION_SWITCH)
        return;
    const json_t *own = jget(main, path);
    each_json(patch, patches)
        own = jget(patch, path) ? jget(patch, path) : own;
    Strings controllers = json_is_array(own) ? jstrings(a, own) : str_split(a, json_string_value(own), ",");
    push(a, controllers, "-root-ca-certificate-publisher-controller");
    json_t *patch = jpack(a, "{}");
    jset_str(patch, path, strings_join(a, controllers, ","));
    json_array_append(patches, patch);
}

bool talos_take_keys(Arena *a, Guest guest, ConfigureMode mode, Error *error)
{
    bool needs_restart;
    const Secret *config = talos_render(a, guest, error);
    return config && talos_configure(a, guest, config, mode, &needs_restart, error);
}

const char *talos_join_token(Arena *a, const Secret *secrets)
{
    AUTO_ERROR error = {0};
    return jstr(yaml_load(a, secret_reveal(secrets), &error), "secrets.bootstraptoken");
}
