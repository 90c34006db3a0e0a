/* Disk keys that are sealed to the TPM. Talos seals them against a key that only its Secure Boot image carries. */
#include "talos.h"

static bool has_tpm_key(const json_t *encryption)
{
    each_json(key, jget(encryption, "keys"))
        if (json_is_object(jget(key, "tpm")))
            return true;
    return false;
}

bool talos_seals_to_tpm(json_t *documents)
{
    each_json(document, documents)
        if (has_tpm_key(jget(document, "machine.systemDiskEncryption.state")) ||
            has_tpm_key(jget(document, "machine.systemDiskEncryption.ephemeral")) ||
            has_tpm_key(jget(document, "encryption")))
            return true;
    return false;
}

bool talos_needs_signed_image(const Spec *spec, const NodeSpec *node, const NodeRecord *record, const json_t *state)
{
    json_t *adopted = record ? jget(record->adopted, "config") : NULL,
           *model = jget(json_object_get(jget(state, "models"), node_role(node->controlplane)), "config");
    return talos_seals_to_tpm(jget(spec->json, "os.patches")) || talos_seals_to_tpm(jget(node->json, "patches")) ||
           talos_seals_to_tpm(adopted ? adopted : model) ||
           str_has(jstr(main_document(adopted), "machine.install.image"), "-secureboot");
}

static bool insists_on_secure_boot(Arena *a, const json_t *patches)
{
    return patches && str_has(jdump(a, patches), "\"checkSecurebootStatusOnEnroll\":true");
}

void talos_check_tpm(Arena *a, const Spec *spec, const NodeSpec *node, Problems *problems)
{
    if (!talos_needs_signed_image(spec, node, NULL, NULL))
        return;
    AUTO_ARENA scratch = arena_new();
    bool for_all = insists_on_secure_boot(scratch, jget(spec->json, "os.patches"));
    if (version_minor(spec->os_version) < 14 &&
        (for_all || insists_on_secure_boot(scratch, jget(node->json, "patches"))))
        problem_error(problems, for_all ? "os.patches" : node_key_path(a, node, "patches"),
                      "Remove checkSecurebootStatusOnEnroll.",
                      "Before 1.14, Talos's disk image leaves Secure Boot off, so it would never make this key.");
    if (!node->tpm)
        problem_error(problems, node_key_path(a, node, "tpm"), "Add `tpm: true`, or use a `nodeID` or `kms` key.",
                      "A patch seals a disk's key to the TPM, and the pool %s has none.", node->pool);
    if (!node->uefi)
        problem_error(problems, node_key_path(a, node, "firmware"), "Add `firmware: uefi`.",
                      "A patch seals a disk's key to the TPM, which Talos can do only on UEFI.");
}
