/* The definition, written into a machine configuration. */
#include "talos.h"

typedef struct {
    Arena *arena;
    const Spec *spec;
    const NodeSpec *node;
    const NodeRecord *record;
    const Ledger *ledger;
    json_t *documents, *main, *settings;
    const json_t *baseline;
} Editor;

static bool changed(const Editor *editor, const char *setting)
{
    json_t *value = json_object_get(editor->settings, setting);
    json_t *before = json_object_get(editor->baseline, setting);
    return value && (!editor->baseline || !json_equal(value, before ? before : json_null()));
}

static void set_unless_empty(const Editor *editor, const char *path, json_t *value)
{
    jset(editor->main, path, jcount(value, "") ? value : NULL);
}

static void append(const Editor *editor, const char *path, json_t *item)
{
    if (!jget(editor->main, path))
        jset(editor->main, path, jpack(editor->arena, "[]"));
    json_array_append(jget(editor->main, path), item);
}

/* By MAC, because interface names depend on the order of the VM's devices. */
static json_t *interface_of(const Editor *editor, size_t index, Strings addresses)
{
    Arena *a = editor->arena;
    const Nic *nic = &editor->node->nics.items[index];
    json_t *interface = jpack(a, "{s{ss} sb}", "deviceSelector", "hardwareAddr",
                              str_lower(a, editor->record->macs.items[index]), "dhcp", nic->dhcp);
    jset(interface, "addresses", addresses.count ? jarray_of(a, addresses) : NULL);
    jset(interface, "mtu", nic->mtu ? jpack(a, "i", nic->mtu) : NULL);
    append(editor, "machine.network.interfaces", interface);
    return interface;
}

static void set_sysctl(const Editor *editor, const char *name, const char *value)
{
    jmerge(editor->main, jpack(editor->arena, "{s{s{ss}}}", "machine", "sysctls", name, value));
}

static json_t *route_to(Arena *a, const char *network, Address gateway, int metric)
{
    return jpack(a, "{ss ss sO*}", "network", network, "gateway", address_format(a, gateway), "metric",
                 metric ? jpack(a, "i", metric) : NULL);
}

static json_t *routes_of(Arena *a, const Network *network)
{
    json_t *routes = jpack(a, "[O]", route_to(a, "0.0.0.0/0", network->gateway, GATEWAY_METRIC));
    if (network->gateway6)
        json_array_append(routes, route_to(a, "::/0", network->gateway6, GATEWAY_METRIC));
    each(route, network->routes)
        json_array_append(routes, route_to(a, cidr_format(a, route->to), route->via, route->metric));
    return routes;
}

static void edit_identity(const Editor *editor)
{
    Arena *a = editor->arena;
    const Spec *spec = editor->spec;
    const Network *network = editor->node->network;
    /* From form 1.12 the name has a document of its own, and the older key beside it is an error. */
    json_t *naming = jfind(editor->documents, "kind", "HostnameConfig");
    if (naming)
        jmerge(naming, jpack(a, "{ss ss}", "auto", "off", "hostname", editor->record->hostname));
    else
        jset_str(editor->main, "machine.network.hostname", editor->record->hostname);

    /* scsi0 is not always /dev/sda. */
    jset(editor->main, "machine.install.disk", NULL);
    jset_str(editor->main, "machine.install.diskSelector.wwid", str_format(a, "naa.%s", disk_wwn(a, NULL)));

    json_t *primary = interface_of(editor, 0, network_addresses(a, network, editor->record->address));
    jset(primary, "routes", routes_of(a, network));
    /* Or it would add an address of its own making, and send from that. On NoCloud, Talos names its NICs ethN. */
    if (network->gateway6)
        set_sysctl(editor, "net.ipv6.conf.eth0.autoconf", "0");
    /* With more NICs, the kubelet and etcd could otherwise pick another network's address. */
    json_t *subnets = jpack(a, "[s]", cidr_format(a, network->subnet));
    /* And not the one that a router's advertisements give it. */
    Address second = network_address6(network, editor->record->address);
    if (second)
        json_array_append(subnets, jpack(a, "s", cidr_format(a, (Range){second, second})));
    Address vips[] = {spec->vip, ledger_second_api(editor->ledger).vip};
    for (size_t i = 0; editor->record->controlplane && i < COUNT(vips); i++) {
        if (!vips[i] || (i && vips[i] == spec->vip))
            continue;
        /* An entry takes one VIP, and a link may have several entries. */
        jset_str(jget(primary, "vip") ? interface_of(editor, 0, (Strings){0}) : primary, "vip.ip",
                 address_format(a, vips[i]));
        json_array_append(subnets, jpack(a, "s", str_format(a, "!%s/32", address_format(a, vips[i]))));
    }
    jset(editor->main, "machine.kubelet.nodeIP.validSubnets", subnets);
    if (editor->record->controlplane)
        jset(editor->main, "cluster.etcd.advertisedSubnets", jpack(a, "[s]", cidr_format(a, network->subnet)));
}

static void edit_extra_nics(const Editor *editor)
{
    for (size_t i = 1; i < editor->node->nics.count && i < editor->record->macs.count; i++)
        interface_of(editor, i, str_split(editor->arena, editor->node->nics.items[i].address, " "));
}

static void edit_services(const Editor *editor)
{
    Arena *a = editor->arena;
    const json_t *json = editor->spec->json;
    /* Talos refuses the document beside either of these keys. */
    bool resolves_anew = changed(editor, "network.searchDomains") && jfind(editor->documents, "kind", "ResolverConfig");
    if (changed(editor, "network.dns") || resolves_anew) {
        drop_documents(editor->documents, "^ResolverConfig$");
        set_unless_empty(editor, "machine.network.nameservers", jarray_of(a, editor->node->network->dns));
    }
    if (!jfind(editor->documents, "kind", "ResolverConfig") &&
        (changed(editor, "network.searchDomains") || editor->spec->search_domains.count))
        set_unless_empty(editor, "machine.network.searchDomains", jarray_of(a, editor->spec->search_domains));
    Pairs variables = proxy_environment(a, editor->spec);
    each(variable, variables)
        jset_str(editor->main, str_format(a, "machine.env.%s", variable->key), variable->value);
    if (changed(editor, "network.ntp")) {
        drop_documents(editor->documents, "^TimeSyncConfig$");
        set_unless_empty(editor, "machine.time.servers", jget(json, "network.ntp"));
    }
    const char *registry;
    json_t *endpoints;
    json_object_foreach(jget(json, "os.registryMirrors"), registry, endpoints)
        jmerge(editor->main,
               jpack(a, "{s{s{s{s{sO}}}}}", "machine", "registries", "mirrors", registry, "endpoints", endpoints));
}

static bool edit_trust(const Editor *editor, const ClusterEnv *env, Strings *revealed, Error *error)
{
    Arena *a = editor->arena;
    const char *certificates = strings_join(a, editor->spec->trusted_certificates, "");
    json_t *roots = jfind(editor->documents, "name", OWN_TRUSTED_ROOTS);
    if (*certificates && roots)
        jset_str(roots, "certificates", certificates);
    else if (*certificates)
        json_array_append(editor->documents,
                          jpack(a, "{ss ss ss ss}", "apiVersion", "v1alpha1", "kind", "TrustedRootsConfig", "name",
                                OWN_TRUSTED_ROOTS, "certificates", certificates));
    each(login, editor->spec->registry_logins) {
        const char *password = reveal_secret(a, env, login->password, revealed, error);
        if (!password)
            return false;
        jmerge(editor->main, jpack(a, "{s{s{s{s{s{ss ss}}}}}}", "machine", "registries", "config", login->host, "auth",
                                   "username", login->username, "password", password));
    }
    return true;
}

const KubernetesImage kubernetes_images[] = {
    {"machine.kubelet.image", "ghcr.io/siderolabs/kubelet", SETTING_KUBELET},
    {"cluster.apiServer.image", "registry.k8s.io/kube-apiserver", SETTING_CONTROL_PLANE},
    {"cluster.controllerManager.image", "registry.k8s.io/kube-controller-manager", SETTING_CONTROL_PLANE},
    {"cluster.scheduler.image", "registry.k8s.io/kube-scheduler", SETTING_CONTROL_PLANE},
    {"cluster.proxy.image", "registry.k8s.io/kube-proxy", SETTING_CONTROL_PLANE},
    {0},
};

const char *image_at_version(Arena *a, const char *image, const char *version)
{
    const char *last = str_or(strrchr(image, '/'), image), *tag = last + strcspn(last, ":@");
    return str_format(a, "%.*s:v%s%s", (int)(tag - image), image, version,
                      str_matches(tag, "-(slim|fat)$") ? strrchr(tag, '-') : "");
}

/* Only the tag, so that an adopted node keeps its registry. */
static void edit_versions(const Editor *editor)
{
    for (const KubernetesImage *image = kubernetes_images; image->path; image++) {
        const char *version = json_string_value(json_object_get(editor->settings, image->setting));
        if (version && changed(editor, image->setting))
            jset_str(editor->main, image->path,
                     image_at_version(editor->arena, str_or(jstr(editor->main, image->path), image->usual), version));
    }
}

static void edit_kubernetes(const Editor *editor)
{
    Arena *a = editor->arena;
    const json_t *json = editor->spec->json;
    if (changed(editor, "network.podSubnet"))
        jset(editor->main, "cluster.network.podSubnets", jarray_of(a, subnets_format(a, editor->spec->pod_subnets)));
    if (changed(editor, "network.serviceSubnet"))
        jset(editor->main, "cluster.network.serviceSubnets",
             jarray_of(a, subnets_format(a, editor->spec->service_subnets)));
    if (changed(editor, "kubernetes.apiNames"))
        set_unless_empty(editor, "cluster.apiServer.certSANs", jget(json, "kubernetes.apiNames"));
    if (changed(editor, "kubernetes.cni") && !str_eq(jstr(json, "kubernetes.cni"), "system") &&
        !(editor->baseline && jbool(json, str_format(a, "addons.%s.takenOver", jstr(json, "kubernetes.cni"))))) {
        jset_str(editor->main, "cluster.network.cni.name", "none");
        jset(editor->main, "cluster.proxy.disabled", json_true());
    }
    if (changed(editor, "kubernetes.scheduleOnControlPlane")) {
        jset(editor->main, "cluster.allowSchedulingOnControlPlanes",
             json_boolean(editor->spec->schedule_on_controlplane));
        if (editor->spec->schedule_on_controlplane)
            json_object_del(jget(editor->main, "machine.nodeLabels"),
                            "node.kubernetes.io/exclude-from-external-load-balancers");
    }
    /* A kubelet may taint its node only as it registers, which keeps pods off it from the first moment.
       Later changes go through the Kubernetes API. */
    each(taint, editor->node->taints)
        if (!editor->record->adopted)
            append(editor, "machine.kubelet.extraConfig.registerWithTaints",
                   encode(a, &taint_codec, (Taint[]){taint_parse(a, *taint)}));
}

static void edit_endpoint(const Editor *editor)
{
    static const char *const bound[] = {"cluster.apiServer.extraArgs.service-account-issuer",
                                        "cluster.apiServer.extraArgs.api-audiences"};
    const char *first = editor->ledger->state.first_api.endpoint, *second = ledger_second_api(editor->ledger).endpoint;
    if (editor->baseline && changed(editor, "kubernetes.endpoint"))
        jset(editor->main, "cluster.controlPlane.endpoint", json_object_get(editor->settings, "kubernetes.endpoint"));
    if (!editor->record->controlplane)
        return;
    /* Talos takes both from the endpoint, and with another every pod's token would be void. */
    for (size_t i = 0; first && i < COUNT(bound); i++)
        if (!jget(editor->main, bound[i]))
            jset_str(editor->main, bound[i], first);
    if (second)
        append(editor, "cluster.apiServer.certSANs", jpack(editor->arena, "s", endpoint_host(editor->arena, second)));
}

static void replace_texts(json_t *value, const char *from, const char *to)
{
    const char *key;
    json_t *member;
    if (str_eq(json_string_value(value), from))
        json_string_set(value, to);
    json_object_foreach(value, key, member)
        replace_texts(member, from, to);
    each_json(item, value)
        replace_texts(item, from, to);
}

/* Wherever an adopted node's own configuration has its address or its subnet. */
static void widen_subnet(const Editor *editor)
{
    Arena *a = editor->arena;
    const char *from = json_string_value(json_object_get(editor->baseline, "network.subnet")),
               *to = cidr_format(a, editor->node->network->subnet), *own = address_format(a, editor->record->address);
    if (!str_has(from, "/") || str_eq(from, to))
        return;
    replace_texts(editor->documents, str_format(a, "%s%s", own, strchr(from, '/')),
                  str_format(a, "%s%s", own, strchr(to, '/')));
    replace_texts(editor->documents, from, to);
}

bool talos_edit(Arena *a, Guest guest, json_t *documents, const json_t *baseline, Strings *revealed, Error *error)
{
    const ClusterEnv *env = guest.env;
    const Editor editor = {a,
                           env->spec,
                           guest.node,
                           guest.record,
                           guest.ledger,
                           documents,
                           main_document(documents),
                           talos_settings(a, env->spec, guest.ledger, guest.node),
                           baseline};
    if (!editor.main)
        return fail(error, ERROR_FAILED, "The machine configuration has no v1alpha1 document.");
    if (!guest.record->adopted || changed(&editor, SETTING_OS) || changed(&editor, SETTING_EXTENSIONS))
        jset_str(editor.main, "machine.install.image", talos_installer(a, guest));
    /* An upgrade of a node that boots with GRUB takes them from here, unless it is told to take the image's. */
    if (changed(&editor, SETTING_UPGRADE_ARGS) && !jbool(editor.main, "machine.install.grubUseUKICmdline"))
        set_unless_empty(&editor, "machine.install.extraKernelArgs", jarray_of(a, guest.node->kernel_args));
    if (!guest.record->adopted) {
        edit_identity(&editor);
    } else if (changed(&editor, "network.gateway") || changed(&editor, "network.mtu") ||
               changed(&editor, "network.routes") || changed(&editor, "network.ipv6.gateway")) {
        return fail(error, ERROR_INVALID,
                    "an adopted node keeps its own interface settings; change its gateway, routes or MTU with a patch, "
                    "or replace it");
    } else if (changed(&editor, "network.vip")) {
        return fail(error, ERROR_INVALID, "an adopted node keeps its own VIP; replace it first");
    } else {
        widen_subnet(&editor);
    }
    /* A restart by kexec skips the firmware's measurements, without which the TPM keeps the key. */
    bool is_signed = talos_needs_signed_image(env->spec, guest.node, guest.record, guest.ledger->state.flavor);
    if (talos_seals_to_tpm(documents) && !guest.record->adopted && (!guest.node->tpm || !guest.node->uefi))
        return fail(error, ERROR_INVALID,
                    "it starts from an adopted node that seals a disk's key to the TPM, so it needs `tpm: true` and "
                    "`firmware: uefi`");
    if (is_signed)
        set_sysctl(&editor, "kernel.kexec_load_disabled", "1");
    talos_edit_keys(a, guest, editor.main);
    edit_extra_nics(&editor);
    talos_add_volumes(a, guest, documents);
    edit_services(&editor);
    edit_versions(&editor);
    edit_kubernetes(&editor);
    edit_endpoint(&editor);
    return edit_trust(&editor, env, revealed, error);
}
