/* kubeadm's configuration, and the other inputs of guest/kubernetes.sh and guest/node.sh. */
#include "kubeadm.h"

#define RUNTIME "unix:///run/containerd/containerd.sock"
#define KUBE_VIP_IMAGE "ghcr.io/kube-vip/kube-vip:v1.2.3"

static const char *endpoint_of(Arena *a, Guest guest)
{
    return str_or(kubernetes_endpoint(a, guest.env->spec, guest.ledger), "https://localhost:6443");
}

/* What an adopted cluster came with, or NULL. */
static const json_t *model_of(Guest guest)
{
    return jget(guest.ledger->state.flavor, "models.controlplane");
}

json_t *kubeadm_own_configuration(Arena *a, const Spec *spec, const json_t *adopted, const char *endpoint)
{
    json_t *config = jclone(a, adopted);
    if (!config)
        config = jpack(a, "{ss ss ss? ss ss s{ss ss} s{sb}}", "apiVersion", KUBEADM_API, "kind", "ClusterConfiguration",
                       "clusterName", spec->name, "controlPlaneEndpoint", endpoint, "encryptionAlgorithm", "ECDSA-P256",
                       "networking", "podSubnet", strings_join(a, subnets_format(a, spec->pod_subnets), ","),
                       "serviceSubnet", strings_join(a, subnets_format(a, spec->service_subnets), ","), "proxy",
                       "disabled", !kubeadm_has_own_network(spec));
    jset_str(config, "certificatesDir", "/etc/kubernetes/pki");
    jmerge(config, jpack(a, "{s{sO}}", "apiServer", "certSANs", jarray_of(a, spec->api_names)));
    return config;
}

static json_t *cluster_configuration(Arena *a, Guest guest)
{
    const Spec *spec = guest.env->spec;
    json_t *config = kubeadm_own_configuration(a, spec, jget(model_of(guest), "clusterConfiguration"),
                                               endpoint_of(a, guest) + strlen("https://"));
    jmerge(config, jclone(a, jget(spec->json, "kubernetes.clusterConfiguration")));
    jset(config, "kubernetesVersion", NULL);
    if (guest.ledger->state.first_api.endpoint)
        jset_str(config, "controlPlaneEndpoint", endpoint_of(a, guest) + strlen("https://"));
    const char *second = endpoint_host(a, ledger_second_api(guest.ledger).endpoint);
    if (second)
        json_array_append(jget(config, "apiServer.certSANs"), jpack(a, "s", second));
    return config;
}

const char *kubeadm_etcd_folder(Arena *a, Guest guest)
{
    return str_or(jstr(cluster_configuration(a, guest), "etcd.local.dataDir"), ETCD_FOLDER);
}

static json_t *registration(Arena *a, Guest guest)
{
    json_t *taints = jpack(a, "[]");
    each(taint, guest.node->taints)
        json_array_append(taints, encode(a, &taint_codec, (Taint[]){taint_parse(a, *taint)}));
    return jpack(a, "{ss ss* sO}", "name", guest.record->hostname, "criSocket", guest.record->adopted ? NULL : RUNTIME,
                 "taints", taints);
}

/* kubeadm's own are four or five minutes. These leave the step time to report why kubeadm gave up. */
static json_t *timeouts_of(Arena *a, Guest guest)
{
    int64_t half = guest.env->spec->ready_timeout / 2;
    const char *time = str_format(a, "%ds", (int)((half > 5 * MINUTE ? half : 5 * MINUTE) / SECOND));
    return jpack(a, "{ss ss ss ss}", "controlPlaneComponentHealthCheck", time, "kubeletHealthCheck", time,
                 "tlsBootstrap", time, "upgradeManifests", time);
}

static json_t *own_endpoint(Arena *a, Guest guest)
{
    return jpack(a, "{ss si}", "advertiseAddress", address_format(a, guest.record->address), "bindPort", 6443);
}

/* Nodes that hold one lease for different addresses would serve only the leader's. */
static const char *lease_for(Arena *a, Guest guest, Address vip)
{
    ApiAddress first = guest.ledger->state.first_api;
    return !first.endpoint || first.vip == vip
               ? "plndr-cp-lock"
               : str_format(a, "plndr-cp-lock-%s", str_replace(a, address_format(a, vip), ".", "-"));
}

/* Without an interface, kube-vip takes that of the default route. */
static json_t *kube_vip(Arena *a, Guest guest, const char *name, Address vip)
{
    static const char config[] = "/etc/kubernetes/admin.conf";
    const char *settings[][2] = {{"address", address_format(a, vip)},
                                 {"port", "6443"},
                                 {"vip_subnet", "32"},
                                 {"vip_arp", "true"},
                                 {"vip_nodename", guest.record->hostname},
                                 {"cp_enable", "true"},
                                 {"cp_namespace", "kube-system"},
                                 {"vip_leaderelection", "true"},
                                 {"vip_leasename", lease_for(a, guest, vip)}};
    json_t *env = jpack(a, "[]");
    for (size_t i = 0; i < COUNT(settings); i++)
        json_array_append(env, jpack(a, "{ss ss}", "name", settings[i][0], "value", settings[i][1]));
    json_t *container =
        jpack(a, "{ss ss s[s] sO s{s{s[ss] s[s]}} s[{ss ss sb}]}", "name", "kube-vip", "image", KUBE_VIP_IMAGE, "args",
              "manager", "env", env, "securityContext", "capabilities", "add", "NET_ADMIN", "NET_RAW", "drop", "ALL",
              "volumeMounts", "name", "kubeconfig", "mountPath", config, "readOnly", true);
    /* Both are on the node's own network. */
    if (vip != guest.env->spec->vip)
        json_array_append(jget(container, "args"), jpack(a, "s", "--prometheusHTTPServer="));
    return jpack(a, "{ss ss s{ss ss} s{sb ss s[{ss s[s]}] s[O] s[{ss s{ss ss}}]}}", "apiVersion", "v1", "kind", "Pod",
                 "metadata", "name", name, "namespace", "kube-system", "spec", "hostNetwork", true, "priorityClassName",
                 "system-node-critical", "hostAliases", "ip", "127.0.0.1", "hostnames", "kubernetes", "containers",
                 container, "volumes", "name", "kubeconfig", "hostPath", "path", config, "type", "File");
}

/* An empty file removes its pod. */
static void add_vips(Arena *a, Guest guest, json_t *files)
{
    Address own = guest.env->spec->vip, second = ledger_second_api(guest.ledger).vip;
    const struct {
        const char *name;
        Address vip;
    } pods[] = {{"kube-vip", own}, {"kube-vip-former", second == own ? 0 : second}};
    for (size_t i = 0; i < COUNT(pods); i++)
        if (pods[i].vip || guest.ledger->state.first_api.endpoint)
            jset_str(files, pods[i].name,
                     pods[i].vip ? yaml_dump(a, kube_vip(a, guest, pods[i].name, pods[i].vip)) : "");
}

static void add_control_plane(Arena *a, Guest guest, json_t *files)
{
    const Spec *spec = guest.env->spec;
    json_t *cluster = cluster_configuration(a, guest);
    if (linux_concerns(a, guest, "kubernetes.apiNames kubernetes.clusterConfiguration kubernetes.endpoint"))
        jset_str(files, "cluster", yaml_dump(a, cluster));
    if (linux_concerns(a, guest, "kubernetes.scheduleOnControlPlane"))
        jset_str(files, "takes-pods", spec->schedule_on_controlplane ? "yes" : "");
    if (!guest.record->adopted)
        add_vips(a, guest, files);
    jset_str(files, "server-version", spec->kubernetes_version);
    jset_str(cluster, "kubernetesVersion", str_format(a, "v%s", spec->kubernetes_version));
    /* init insists on making a token. Nothing uses it, so it is short-lived. */
    json_t *init = jpack(a, "{ss ss s[{ss}] sO sO s[s]}", "apiVersion", KUBEADM_API, "kind", "InitConfiguration",
                         "bootstrapTokens", "ttl", "5m", "localAPIEndpoint", own_endpoint(a, guest), "nodeRegistration",
                         registration(a, guest), "skipPhases", "show-join-command");
    jset(init, "timeouts", timeouts_of(a, guest));
    /* That check gives a new pod 15 s, pull included. Slipway has checked the cluster's health just before. */
    Strings ignored = str_split(a, "CreateJob", " ");
    /* kubeadm checks CoreDNS even where it was told to install none, and then fails. */
    if (jbool(cluster, "dns.disabled")) {
        push(a, ignored, "CoreDNSUnsupportedPlugins");
        push(a, ignored, "CoreDNSMigration");
    }
    json_t *upgrade = jpack(a, "{ss ss sO s{sO}}", "apiVersion", KUBEADM_API, "kind", "UpgradeConfiguration",
                            "timeouts", timeouts_of(a, guest), "apply", "ignorePreflightErrors", jarray_of(a, ignored));
    jset_str(files, "upgrade", yaml_dump(a, upgrade));
    if (jbool(cluster, "proxy.disabled"))
        json_array_append(jget(init, "skipPhases"), jpack(a, "s", "addon/kube-proxy"));
    json_object_set(files, "init.yaml",
                    jpack(a, "s", str_format(a, "%s---\n%s", yaml_dump(a, init), yaml_dump(a, cluster))));
}

/* More of containerd's configuration. In base64, so that no user name or password is ever read as TOML. */
static bool add_logins(Arena *a, Guest guest, json_t *files, Error *error)
{
    Strings lines = {0};
    each(login, guest.env->spec->registry_logins) {
        const char *password = reveal_secret(a, guest.env, login->password, &(Strings){0}, error);
        if (!password)
            return false;
        push(a, lines,
             str_format(a, "\n[plugins.\"io.containerd.grpc.v1.cri\".registry.configs.\"%s\".auth]\nauth = \"%s\"",
                        str_eq(login->host, "docker.io") ? "registry-1.docker.io" : login->host,
                        base64_encode(a, str_format(a, "%s:%s", login->username, password))));
    }
    set_lines(a, files, "logins", lines);
    return true;
}

static bool add_runtime(Arena *a, Guest guest, json_t *files, Error *error)
{
    Strings mirrors = {0};
    const char *registry;
    json_t *urls;
    json_object_foreach(jget(guest.env->spec->json, "os.registryMirrors"), registry, urls)
        each_json(url, urls)
            push(a, mirrors,
                 str_format(a, "%s %s", str_eq(registry, "*") ? "_default" : registry, json_string_value(url)));
    set_lines(a, files, "mirrors", mirrors);
    jset_str(files, "runtime", RUNTIME);
    jset_str(files, "sysctl",
             str_format(a,
                        "net.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1\n"
                        "net.bridge.bridge-nf-call-ip6tables = 1\n%s",
                        guest.node->network->subnet6.last ? "net.ipv6.conf.all.forwarding = 1\n"
                                                            "net.ipv6.conf.default.forwarding = 1\n"
                                                          : ""));
    return add_logins(a, guest, files, error);
}

static const char *node_addresses(Arena *a, Guest guest)
{
    Address own = guest.record->address, second = network_address6(guest.node->network, own);
    return second ? str_format(a, "%s,%s", address_format(a, own), address_format(a, second)) : address_format(a, own);
}

json_t *kubeadm_files(Arena *a, Guest guest, Error *error)
{
    const Site *site = guest.env->site;
    json_t *files = linux_files(a, guest, error);
    if (!files)
        return NULL;
    jset_str(files, "kubelet-version", guest.env->spec->kubelet_version);
    jset_str(files, "repository",
             str_or(jstr(site->mirrors, "kubernetesPackages"), "https://pkgs.k8s.io/core:/stable:"));
    jset_str(files, "etcd-folder", kubeadm_etcd_folder(a, guest));
    const char *former = guest.ledger->state.former_api.endpoint;
    if (former && !str_eq(former, endpoint_of(a, guest)))
        jmerge(files, jpack(a, "{ss ss}", "former-endpoint", former, "endpoint", endpoint_of(a, guest)));
    jset(files, "kubelet_mounts", jget(files, "mounts"));
    if (!guest.record->adopted && !add_runtime(a, guest, files, error))
        return NULL;
    /* With the VIP or more NICs, the kubelet could otherwise pick another address. */
    const char *flags = guest.record->adopted ? str_or(jstr(guest.record->adopted, "kubeletFlags"), "")
                                              : str_format(a, "--node-ip=%s", node_addresses(a, guest));
    if (linux_concerns(a, guest, "addons"))
        jset_str(files, "flags",
                 str_format(a, "KUBELET_EXTRA_ARGS=%s %s\n", flags,
                            strings_join(a, needed(a, guest.node, "kubeletFlags"), " ")));
    if (guest.record->controlplane)
        add_control_plane(a, guest, files);
    return files;
}

json_t *kubeadm_rehearsal_files(Arena *a, Guest guest)
{
    json_t *cluster = cluster_configuration(a, guest);
    jset_str(cluster, "kubernetesVersion", str_format(a, "v%s", guest.env->spec->kubernetes_version));
    json_t *init = jpack(a, "{ss ss sO}", "apiVersion", KUBEADM_API, "kind", "InitConfiguration", "localAPIEndpoint",
                         own_endpoint(a, guest));
    return jpack(a, "{ss ss ss ss}", "hostname", guest.record->hostname, "address",
                 address_format(a, guest.record->address), "etcd-folder", kubeadm_etcd_folder(a, guest), "init.yaml",
                 str_format(a, "%s---\n%s", yaml_dump(a, init), yaml_dump(a, cluster)));
}

const Secret *kubeadm_render(Arena *a, Guest guest, Error *error)
{
    json_t *files = kubeadm_files(a, guest, error);
    return files ? secret_new(a, yaml_dump(a, files)) : NULL;
}

static json_t *join_configuration(Arena *a, Guest guest, const char *token, const char *authority)
{
    return jpack(a, "{ss ss s{s{ss ss s[s]}} sO sO sO*}", "apiVersion", KUBEADM_API, "kind", "JoinConfiguration",
                 "discovery", "bootstrapToken", "apiServerEndpoint", endpoint_of(a, guest) + strlen("https://"),
                 "token", token, "caCertHashes", str_format(a, "sha256:%s", pki_key_digest(a, authority)),
                 "nodeRegistration", registration(a, guest), "timeouts", timeouts_of(a, guest), "controlPlane",
                 guest.record->controlplane ? jpack(a, "{sO}", "localAPIEndpoint", own_endpoint(a, guest)) : NULL);
}

json_t *kubeadm_joining_files(Arena *a, Guest guest, const char *token, Error *error)
{
    json_t *files = kubeadm_files(a, guest, error),
           *pki = files ? jget(linux_secrets(a, guest.ledger->secrets, error), "pki") : NULL;
    for (const char *const *name = shared_pki_files; pki && guest.record->controlplane && *name; name++)
        json_object_set(files, str_format(a, "pki/%s", *name), json_object_get(pki, *name));
    /* A wiped node has lost the manifest that it was adopted with. */
    if (pki && guest.record->controlplane && !jget(files, "kube-vip"))
        jset(files, "kube-vip", jget(guest.record->adopted, "kubeVip"));
    if (pki && token)
        json_object_set(files, "join.yaml",
                        jpack(a, "s",
                              yaml_dump(a, join_configuration(a, guest, token,
                                                              json_string_value(json_object_get(pki, "ca.crt"))))));
    return files;
}
