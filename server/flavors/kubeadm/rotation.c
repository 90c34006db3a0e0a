/* The inputs of guest/rotate.sh that concern Kubernetes. */
#include "kubeadm.h"

const RotatedPart kubeadm_rotated[] = {{"pki", "ca.crt", ROTATED_KUBERNETES, "Kubernetes authority"},
                                       {"pki", "ca.key", ROTATED_KUBERNETES, NULL},
                                       LINUX_ROTATED_KEY,
                                       {0}};

static json_t *rotation_files(Arena *a, Guest guest, const void *unused, Error *error)
{
    json_t *files = linux_rotation_files(a, guest, unused, error);
    Identity authority, kubelet;
    if (!files || !kubeadm_kubernetes_authority(a, guest.ledger->secrets, &authority, error))
        return NULL;
    json_t *pki = jget(linux_secrets(a, guest.ledger->secrets, error), "pki");
    jset_str(files, "trust", authority.certificate);
    jset_str(files, "address", address_format(a, guest.record->address));
    if (guest.record->controlplane)
        json_object_update(files, jpack(a, "{sO sO}", "signer.crt", json_object_get(pki, "ca.crt"), "signer.key",
                                        json_object_get(pki, "ca.key")));
    if (guest.ledger->state.rotation.phase != ROTATION_SWITCH)
        return files;
    if (!pki_issue_client(a, authority, str_format(a, "system:node:%s", guest.record->hostname), "system:nodes",
                          365 * DAY, &kubelet, error))
        return NULL;
    json_object_set(files, "kubelet.pem",
                    jpack(a, "s", str_format(a, "%s%s", kubelet.certificate, secret_reveal(kubelet.key))));
    return files;
}

/* Nothing in it waits for a restart. */
bool kubeadm_take_keys(Arena *a, Guest guest, ConfigureMode mode, Error *error)
{
    (void)mode;
    return task_run(a, guest, "rotate", "take the keys", rotation_files, NULL, error);
}
