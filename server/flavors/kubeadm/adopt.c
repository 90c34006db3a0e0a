/* Reads a running kubeadm cluster over SSH. Nothing here changes a node. */
#include "kubeadm.h"

static bool target_of(Arena *a, Tools *tools, const json_t *given, Address address, const char *hostname,
                      SshTarget *target, Error *error)
{
    Strings names = str_split(a, hostname, " ");
    push(a, names, address_format(a, address));
    *target = (SshTarget){address, jget(given, "sshPort") ? (int)jint(given, "sshPort") : 22, jstr(given, "sshUser"),
                          .tools = tools};
    if (!ssh_key_read(a, secret_new(a, jstr(given, "clientConfig")), &target->key, error))
        return false;
    if ((target->host_key = ssh_known_key(a, jstr(given, "knownHosts"), names, target->port)))
        return true;
    error_set(error, ERROR_INVALID, "The known hosts have no Ed25519 key for %s.", strings_join(a, names, " or "));
    return fail_hint(error, "Log in to it once with ssh, check its fingerprint, and give the file again.");
}

static const char *show(Arena *a, const SshTarget *target, const char *path, Error *error)
{
    return script_run_at(a, target, (Script){.words = str_format(a, "node show %s", path)}, error);
}

const Secret *kubeadm_recover_secrets(Arena *a, Tools *tools, const json_t *given, Address *address, Error *error)
{
    SshTarget target;
    if (!jstr(given, "sshUser") || !jstr(given, "knownHosts") || !ipv4_parse(jstr(given, "address"), address)) {
        error_set(error, ERROR_INVALID,
                  "Adopting over SSH needs the user, the known hosts, and a control-plane node's IPv4 address.");
        return NULL;
    }
    if (!target_of(a, tools, given, *address, NULL, &target, error))
        return NULL;
    json_t *bundle = linux_new_secrets(a, &target.key), *pki = jpack(a, "{}");
    for (const char *const *name = shared_pki_files; *name; name++) {
        const char *content = show(a, &target, str_format(a, "/etc/kubernetes/pki/%s", *name), error);
        if (content && !str_has(content, "-----BEGIN ")) {
            error_set(error, ERROR_INVALID, "%s has no /etc/kubernetes/pki/%s.", jstr(given, "address"), *name);
            error_set_hint(
                error, "Name a control-plane node. A cluster whose etcd or authority is elsewhere cannot be adopted.");
        }
        if (!str_has(content, "-----BEGIN "))
            return NULL;
        json_object_set(pki, *name, jpack(a, "s", content));
    }
    jset(bundle, "pki", pki);
    return secret_new(a, yaml_dump(a, bundle));
}

static bool read_cluster(Arena *a, Guest guest, json_t *definition, Error *error)
{
    Identity authority, client;
    const char *own = str_format(a, "https://%s:6443", address_format(a, guest.record->address));
    if (!kubeadm_kubernetes_authority(a, guest.ledger->secrets, &authority, error) ||
        !pki_issue_client(a, authority, "admin", "system:masters", HOUR, &client, error))
        return false;
    Kube *kube = kube_new(a, str_split(a, own, " "), authority.certificate, client, &guest.env->tools->stop);
    const char *text = jstr(kube_get(a, kube, error, "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"),
                            "data.ClusterConfiguration");
    json_t *config = text ? yaml_load(a, text, error) : NULL;
    if (!str_eq(jstr(config, "apiVersion"), KUBEADM_API))
        return fail(error, ERROR_INVALID,
                    "The ConfigMap kubeadm-config holds no " KUBEADM_API
                    " configuration, as kubeadm writes from 1.31.");
    jset(guest.record->adopted, "clusterConfiguration", config);
    const char *endpoint = jstr(config, "controlPlaneEndpoint");
    offer(definition, "kubernetes.endpoint",
          jpack(a, "s",
                str_or(endpoint, NULL) ? str_format(a, "https://%s%s", endpoint, strchr(endpoint, ':') ? "" : ":6443")
                                       : own));
    offer(definition, "kubernetes.apiNames", jget(config, "apiServer.certSANs"));
    offer_subnets(a, definition, "podSubnet", str_split(a, jstr(config, "networking.podSubnet"), ","));
    offer_subnets(a, definition, "serviceSubnet", str_split(a, jstr(config, "networking.serviceSubnet"), ","));
    return true;
}

static bool read_vip(Arena *a, Guest guest, const SshTarget *target, json_t *definition, Error *error)
{
    AUTO_ERROR unreadable = {0};
    const char *manifest = show(a, target, "/etc/kubernetes/manifests/kube-vip.yaml", error);
    const json_t *env =
        jget(json_array_get(jget(yaml_load(a, str_or(manifest, "{}"), &unreadable), "spec.containers"), 0), "env");
    const char *vip =
        str_or(jstr(jfind(env, "name", "address"), "value"), jstr(jfind(env, "name", "vip_address"), "value"));
    Address address;
    if (ipv4_parse(vip, &address)) {
        offer(definition, "network.vip", jpack(a, "s", vip));
        jset_str(guest.record->adopted, "kubeVip", manifest);
    }
    return manifest;
}

/* From `ip -json address` and `route`, a line each. */
static bool read_network(Arena *a, Guest guest, const SshTarget *target, json_t *definition, Error *error)
{
    const char *output = script_run_at(a, target, (Script){.words = "system network"}, error);
    Strings lines = str_split(a, output, "\n");
    each(line, lines) {
        each_json(item, jparse(a, *line)) {
            offer(definition, str_has(jstr(item, "gateway"), ":") ? "network.ipv6.gateway" : "network.gateway",
                  jget(item, "gateway"));
            each_json(address, jget(item, "addr_info"))
                offer_address(
                    a, definition,
                    str_format(a, "%s/%d", str_or(jstr(address, "local"), ""), (int)jint(address, "prefixlen")),
                    guest.record->address);
        }
    }
    return output;
}

bool kubeadm_adopt(Arena *a, Guest guest, const json_t *given, const KubeNode *kube_node, json_t *definition,
                   Error *error)
{
    static const char variable[] = "KUBELET_EXTRA_ARGS=";
    SshTarget target;
    const char *defaults =
        target_of(a, guest.env->tools, given, guest.record->address, guest.record->hostname, &target, error)
            ? show(a, &target, "/etc/default/kubelet", error)
            : NULL;
    if (!defaults || !read_network(a, guest, &target, definition, error))
        return false;
    Strings lines = str_split(a, defaults, "\n");
    each(line, lines)
        if (str_starts(*line, variable))
            jset_str(guest.record->adopted, "kubeletFlags",
                     str_trim(a, strings_join(a, str_split(a, *line + strlen(variable), "\"'"), "")));
    jset_str(guest.record->adopted, "hostKey", target.host_key);
    const char *system = kube_node->os_image;
    offer(definition, "os.image",
          jpack(a, "s",
                str_has(system, "Linux 12") ? "debian-12"
                : str_has(system, "Debian") ? "debian-13"
                                            : "ubuntu-24.04"));
    offer(definition, "ssh", jpack(a, "{ss si}", "user", target.user, "port", target.port));
    if (!guest.record->controlplane)
        return true;
    offer(definition, "kubernetes.scheduleOnControlPlane",
          json_boolean(!by_key(kube_node->taints, "node-role.kubernetes.io/control-plane")));
    return read_cluster(a, guest, definition, error) && read_vip(a, guest, &target, definition, error);
}
