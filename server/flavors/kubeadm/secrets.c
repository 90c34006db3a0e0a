#include "kubeadm.h"

const char *const shared_pki_files[] = {
    "ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "etcd/ca.crt", "etcd/ca.key", "sa.key",
    "sa.pub", NULL};

static const struct {
    const char *file, *name, *title;
} authorities[] = {{"ca", "kubernetes", "Kubernetes authority"},
                   {"front-proxy-ca", "front-proxy-ca", "Kubernetes aggregator authority"},
                   {"etcd/ca", "etcd-ca", "etcd authority"}};

const Secret *kubeadm_make_secrets(Arena *a, const Tools *tools, Error *error)
{
    (void)tools, (void)error;
    const Secret *accounts = pki_new_authority(a, "unused", DAY).key;
    json_t *bundle = linux_new_secrets(a, NULL),
           *pki = jpack(a, "{ss ss}", "sa.key", secret_reveal(accounts), "sa.pub", pki_public_key(a, accounts));
    for (size_t i = 0; i < COUNT(authorities); i++) {
        Identity made = pki_new_authority(a, authorities[i].name, 3650 * DAY);
        json_object_update(pki, jpack(a, "{ss ss}", str_format(a, "%s.crt", authorities[i].file), made.certificate,
                                      str_format(a, "%s.key", authorities[i].file), secret_reveal(made.key)));
    }
    jset(bundle, "pki", pki);
    return secret_new(a, yaml_dump(a, bundle));
}

static const char *file_in(const json_t *bundle, const char *name)
{
    return json_string_value(json_object_get(jget(bundle, "pki"), name));
}

bool kubeadm_kubernetes_authority(Arena *a, const Secret *secrets, Identity *authority, Error *error)
{
    const json_t *bundle = linux_secrets(a, secrets, error);
    const char *own = file_in(bundle, "ca.crt"), *other = file_in(jget(bundle, ACCEPTED_KEYS), "ca.crt");
    *authority = (Identity){own && other ? str_format(a, "%s\n%s", str_trim(a, own), other) : own,
                            secret_new(a, file_in(bundle, "ca.key"))};
    return bundle && ((authority->certificate && authority->key) ||
                      fail(error, ERROR_CONFLICT, "These keys are no Kubernetes cluster's."));
}

json_t *kubeadm_authorities(Arena *a, const Secret *secrets)
{
    AUTO_ERROR error = {0};
    json_t *found = jpack(a, "{}"), *bundle = linux_secrets(a, secrets, &error);
    for (size_t i = 0; i < COUNT(authorities); i++)
        jset_str(found, authorities[i].title, file_in(bundle, str_format(a, "%s.crt", authorities[i].file)));
    return found;
}
