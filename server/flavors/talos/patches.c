/* Users' patches, held against what Slipway sets in a machine configuration or relies on. Pure. */
#include "talos.h"

/* Talos refuses these on a worker. */
static json_t *for_worker(Arena *a, json_t *patch)
{
    static const char access[] = "machine.features.kubernetesTalosAPIAccess";
    bool has_etcd = json_is_object(jget(patch, "cluster.etcd")), has_access = jbool(jget(patch, access), "enabled");
    if (!has_etcd && !has_access)
        return patch;
    patch = jclone(a, patch);
    const char *const paths[] = {has_etcd ? "cluster.etcd" : NULL, has_access ? access : NULL};
    for (size_t i = 0; i < COUNT(paths); i++)
        for (char *path = str_copy(a, paths[i]), *dot; path; path = dot ? path : NULL) {
            if (str_eq(path, paths[i]) || !jcount(patch, path))
                jset(patch, path, NULL);
            if ((dot = strrchr(path, '.')))
                *dot = 0;
        }
    return json_object_size(patch) ? patch : NULL;
}

json_t *talos_patches_at(Arena *a, const Spec *spec, const NodeSpec *node, bool own)
{
    json_t *given = own ? jget(node->json, "patches") : jget(spec->json, "os.patches");
    if (node->controlplane)
        return given;
    json_t *patches = jpack(a, "[]");
    each_json(patch, given)
        json_array_append(patches, for_worker(a, patch));
    return patches;
}

json_t *talos_patches(Arena *a, const Spec *spec, const NodeSpec *node)
{
    json_t *patches = jpack(a, "[]"), *needs;
    const char *addon;
    json_object_foreach(node->needs, addon, needs)
        if (!strings_have(node->idle_addons, addon))
            json_array_extend(patches, jget(needs, "patches"));
    json_array_extend(patches, talos_patches_at(a, spec, node, false));
    json_array_extend(patches, talos_patches_at(a, spec, node, true));
    return patches;
}

typedef enum {
    REFUSED,  /* another value breaks the cluster, or leaves a key of the definition untrue */
    FOLLOWED, /* it works, and the plan says what comes of it */
    ADDED_TO, /* a list or a map that a patch extends; only deleting it is refused */
} Verdict;

typedef struct {
    const char *path;
    Verdict verdict;
    const char *consequence; /* completes "This patch sets PATH. " */
    const char *key;         /* of the definition, to use instead. Its value is harmless in a patch. */
    const char *harmless;    /* JSON: another value that is */
    const char *advice;      /* where there is no such key */
    enum {
        ALWAYS,
        WITH_CILIUM,
        WITH_KUBEPRISM,
        WITH_SYSTEM_CNI,
        WITH_KEY,
        WITH_IMAGE_ARGUMENTS,
        WITH_GRUB_ARGUMENTS
    } when;
    bool set_by_slipway; /* so it may not be deleted */
} Rule;

#define IDENTITY(path)                                                                                              \
    {                                                                                                               \
        path, REFUSED, "Slipway makes the cluster's keys, and reaches its nodes with them.", .set_by_slipway = true \
    }
#define INSTALLED(path)                                                                                                \
    {                                                                                                                  \
        path, FOLLOWED,                                                                                                \
            .consequence = "That has no effect: a node starts from a disk image, on which Talos is installed already." \
    }

/* clang-format off */
static const Rule rules[] = {
    {"machine.type", REFUSED, "Slipway would not know the node's role.", .advice = "Use the pool's `role`.", .set_by_slipway = true},
    IDENTITY("machine.token"), IDENTITY("machine.ca"), IDENTITY("cluster.id"), IDENTITY("cluster.secret"),
    IDENTITY("cluster.token"), IDENTITY("cluster.ca"), IDENTITY("cluster.aggregatorCA"), IDENTITY("cluster.serviceAccount"),
    IDENTITY("cluster.etcd.ca"), IDENTITY("cluster.secretboxEncryptionSecret"),

    {"machine.install.image", REFUSED, "Slipway upgrades nodes with its own image all the same.", .advice = "Use os.version and os.extensions.", .set_by_slipway = true},
    {"machine.install.extensions", REFUSED, "That has no effect: extensions come with the image.", .key = "os.extensions"},
    {"machine.install.extraKernelArgs", REFUSED, "That has no effect: kernel arguments come with the image.", .advice = "Use os.kernelArgs, or a pool's `kernelArgs`.", .when = WITH_IMAGE_ARGUMENTS},
    {"machine.install.extraKernelArgs", FOLLOWED, "That changes no node now, nor a new one. Only a BIOS node takes them up, at its next Talos upgrade.", .advice = "Use os.kernelArgs, or a pool's `kernelArgs`.", .when = WITH_GRUB_ARGUMENTS},
    INSTALLED("machine.install.disk"), INSTALLED("machine.install.diskSelector"), INSTALLED("machine.install.wipe"),
    {"machine.disks", FOLLOWED, "A name such as /dev/sdb can be another disk after each boot, the system disk too.", .advice = "Use `dataDisks` with `mount: true`."},

    {"machine.network.hostname", REFUSED, "Slipway would wait for a node of another name.", .advice = "Use the node's `hostname`.", .set_by_slipway = true},
    {"machine.kubelet.extraArgs.hostname-override", REFUSED, "Slipway would wait for a node of another name.", .advice = "Use the node's `hostname`."},
    {"machine.kubelet.registerWithFQDN", REFUSED, "Slipway would wait for a node of another name.", .harmless = "false", .advice = "Use the node's `hostname`."},
    {"machine.kubelet.skipNodeRegistration", REFUSED, "The node would never join Kubernetes.", .harmless = "false"},
    {"machine.network.interfaces", ADDED_TO, .key = "network"},
    {"machine.network.nameservers", FOLLOWED, "Nodes use these after those of network.dns.", "network.dns", .when = WITH_KEY, .set_by_slipway = true},
    {"machine.network.searchDomains", FOLLOWED, "Nodes use these after those of network.searchDomains.", "network.searchDomains", .when = WITH_KEY, .set_by_slipway = true},
    {"machine.env.no_proxy", FOLLOWED, "That replaces the list with which nodes reach each other past the proxy.", "network.proxy", .advice = "Use network.proxy.noProxy.", .when = WITH_KEY, .set_by_slipway = true},
    {"machine.time.servers", FOLLOWED, "Nodes use these after those of network.ntp.", "network.ntp", .when = WITH_KEY, .set_by_slipway = true},
    {"machine.time.disabled", REFUSED, "Nodes would not use network.ntp.", "network.ntp", "false", .when = WITH_KEY},
    {"machine.kubelet.nodeIP.validSubnets", FOLLOWED, "The kubelet may then announce another address than the one that Slipway shows and opens the firewall for.", "network.subnet", .set_by_slipway = true},
    {"machine.kubelet.extraArgs.node-ip", FOLLOWED, "The kubelet may then announce another address than the one that Slipway shows and opens the firewall for.", .advice = "Use the node's `address`."},
    {"cluster.etcd.advertisedSubnets", FOLLOWED, "etcd's members must then reach each other there too.", "network.subnet", .set_by_slipway = true},
    {"machine.registries.mirrors", ADDED_TO, .key = "os.registryMirrors", .when = WITH_KEY},
    {"machine.kubelet.extraConfig.registerWithTaints", FOLLOWED, "That replaces the taints with which a new node registers. It gets those of `taints` only afterwards.", .advice = "Use `taints`.", .set_by_slipway = true},
    {"machine.nodeTaints", FOLLOWED, "On a worker that has no effect once it has joined: Kubernetes does not let it change its own taints.", .advice = "Use `taints`."},

    {"cluster.controlPlane.endpoint", REFUSED, "Slipway and the kubeconfigs that it makes would use another address than the nodes.", "kubernetes.endpoint", .set_by_slipway = true},
    {"cluster.controlPlane.localAPIServerPort", REFUSED, "Slipway reaches each API server on port 6443.", .harmless = "6443"},
    {"cluster.apiServer.extraArgs.secure-port", REFUSED, "Slipway reaches each API server on port 6443.", .harmless = "\"6443\""},
    {"cluster.apiServer.certSANs", ADDED_TO, .key = "kubernetes.apiNames", .when = WITH_KEY},
    {"machine.controlPlane.controllerManager.disabled", REFUSED, "No workload would start without it.", .harmless = "false"},
    {"machine.controlPlane.scheduler.disabled", REFUSED, "No workload would start without it.", .harmless = "false"},
    {"cluster.etcd.image", FOLLOWED, .consequence = "etcd then stays at that version through every upgrade."},
    {"cluster.coreDNS.disabled", FOLLOWED, "Pods resolve no names until you install a DNS server.", .harmless = "false", .advice = "Add it under `charts`, or add dns to verify.skip."},
    {"cluster.allowSchedulingOnControlPlanes", REFUSED, "Slipway would count the wrong nodes for storage and load balancers.", "kubernetes.scheduleOnControlPlane", .set_by_slipway = true},
    {"cluster.allowSchedulingOnMasters", REFUSED, "Slipway would count the wrong nodes for storage and load balancers.", .key = "kubernetes.scheduleOnControlPlane"},
    {"cluster.network.podSubnets", REFUSED, "Slipway would check, and open the firewall for, another range.", "network.podSubnet", .set_by_slipway = true},
    {"cluster.network.dnsDomain", FOLLOWED, "Pods that run keep the old domain, and add-ons that assume cluster.local need it in their values.", .advice = "Choose it before the cluster is made, and set it in each add-on's values too.", .harmless = "\"cluster.local\""},
    {"cluster.network.serviceSubnets", REFUSED, "Slipway would check another range.", "network.serviceSubnet", .set_by_slipway = true},

    {"cluster.network.cni.name", REFUSED, "The cluster would get a second network beside Cilium.", "kubernetes.cni", "\"none\"", .when = WITH_CILIUM, .set_by_slipway = true},
    {"cluster.network.cni.name", FOLLOWED, "Nodes are Ready only once that network runs, and Slipway does not install it.", .harmless = "\"flannel\"", .advice = "Put it into the patch's cluster.inlineManifests or cni.urls, or use `kubernetes.cni: cilium`.", .when = WITH_SYSTEM_CNI},
    {"cluster.proxy.disabled", FOLLOWED, "kube-proxy then runs beside Cilium, which replaces it.", .harmless = "true", .when = WITH_CILIUM, .set_by_slipway = true},
    {"cluster.proxy.disabled", FOLLOWED, "No Service works unless your own network replaces kube-proxy.", .harmless = "false", .advice = "`kubernetes.cni: cilium` does.", .when = WITH_SYSTEM_CNI},
    {"machine.features.kubePrism.enabled", REFUSED, "Cilium reaches the Kubernetes API through KubePrism, and would never start.", .harmless = "true", .advice = "Remove it, or give Cilium another way in addons.cilium.values.k8sServiceHost and k8sServicePort.", .when = WITH_KUBEPRISM, .set_by_slipway = true},
    {"machine.features.kubePrism.port", REFUSED, "Cilium reaches the Kubernetes API through KubePrism, and would look for it on another port.", "addons.cilium.values.k8sServicePort", .when = WITH_KUBEPRISM, .set_by_slipway = true},
};
/* clang-format on */

typedef struct {
    Arena *arena;
    const Spec *spec;
    Problems *problems;
    const json_t *patch;
    const char *place; /* the patch's path in the definition */
} Review;

static const char *place_of(const Review *review, const char *path)
{
    return str_format(review->arena, "%s.%s", review->place, path);
}

static bool is_deletion(const json_t *value)
{
    return str_eq(jstr(value, "$patch"), "delete");
}

/* Reports a patch that deletes that path, or anything above it. */
static bool refuse_deletion(const Review *review, const char *path, const char *advice)
{
    for (size_t size = strlen(path); size; size--) {
        const char *part = strchr(".", path[size]) ? str_slice(review->arena, path, size) : NULL;
        if (!part || !is_deletion(jget(review->patch, part)))
            continue;
        if (!problems_at(review->problems, place_of(review, part)))
            problem_error(review->problems, place_of(review, part), advice,
                          "This patch deletes %s, which Slipway sets or relies on.", path);
        return true;
    }
    return false;
}

static bool applies(const Review *review, const Rule *rule)
{
    const json_t *json = review->spec->json, *value = rule->key ? jget(json, rule->key) : NULL;
    bool cilium = !str_eq(jstr(json, "kubernetes.cni"), "system");
    switch (rule->when) {
    case WITH_CILIUM:
        return cilium;
    case WITH_KUBEPRISM:
        return cilium && str_matches(str_or(jstr(json, "addons.cilium.values.k8sServiceHost"), "localhost"),
                                     "^(localhost|127\\.0\\.0\\.1)$");
    case WITH_SYSTEM_CNI:
        return !cilium;
    case WITH_IMAGE_ARGUMENTS:
    case WITH_GRUB_ARGUMENTS:
        return (rule->when == WITH_GRUB_ARGUMENTS) ==
               (version_minor(review->spec->os_version) < 12 ||
                json_is_false(jget(review->patch, "machine.install.grubUseUKICmdline")));
    case WITH_KEY:
        return jcount(value, "");
    default:
        return true;
    }
}

/* What the definition comes to, where that is more than the key's own text. */
static const json_t *value_of_key(const Review *review, const char *key)
{
    Arena *a = review->arena;
    const Spec *spec = review->spec;
    if (str_eq(key, "kubernetes.scheduleOnControlPlane"))
        return json_boolean(spec->schedule_on_controlplane);
    if (str_eq(key, "kubernetes.endpoint"))
        return jpack(a, "s?", kubernetes_endpoint(a, spec, &(Ledger){0}));
    if (str_eq(key, "addons.cilium.values.k8sServicePort"))
        return jpack(a, "i", jget(spec->json, key) ? (int)jint(spec->json, key) : 7445);
    return key ? jget(spec->json, key) : NULL;
}

static void apply_rule(const Review *review, const Rule *rule)
{
    Arena *a = review->arena;
    if (!applies(review, rule))
        return;
    const char *advice = rule->advice ? rule->advice
                         : rule->key  ? str_format(a, "Remove it, and use %s.", rule->key)
                                      : "Remove it.";
    const json_t *given = jget(review->patch, rule->path);
    if ((rule->set_by_slipway || rule->verdict == ADDED_TO) && refuse_deletion(review, rule->path, advice))
        return;
    if (rule->verdict == ADDED_TO && json_is_object(given) && str_has(jdump(a, given), "\"$patch\":\"delete\""))
        problem_error(review->problems, place_of(review, rule->path), advice,
                      "This patch deletes a part of %s, which Slipway sets.", rule->path);
    if (!given || is_deletion(given) || rule->verdict == ADDED_TO)
        return;
    const json_t *own = value_of_key(review, rule->key);
    /* A list that begins with the definition's one value adds to it, as for a second address family. */
    bool extends = json_equal(json_array_get(given, 0), own);
    if (json_equal(given, own) || (extends && json_array_size(given) == 1) || str_eq(jdump(a, given), rule->harmless))
        return;
    if (extends && rule->verdict == REFUSED && !review->spec->network->subnet6.last)
        problem_warning(review->problems, place_of(review, rule->path),
                        "For IPv6, use network.ipv6. Else allow the others in firewall.open if you use the firewall.",
                        "This patch adds ranges to %s. Slipway knows only the first, %s.", rule->path, rule->key);
    else
        problem_add(review->problems, rule->verdict == REFUSED ? SEVERITY_ERROR : SEVERITY_WARNING,
                    place_of(review, rule->path), advice, "This patch sets %s. %s", rule->path, rule->consequence);
}

/* Another registry can work. Another version cannot, since Slipway would show, check and upgrade the wrong one. */
static void review_images(const Review *review)
{
    Arena *a = review->arena;
    const char *version = review->spec->kubernetes_version;
    for (const KubernetesImage *image = kubernetes_images; image->path && version; image++) {
        const char *given = jstr(review->patch, image->path), *place = place_of(review, image->path);
        if (refuse_deletion(review, image->path, "Remove it, and use kubernetes.version.") || !given)
            continue;
        if (strpbrk(str_or(strrchr(given, '/'), given), ":@") && !str_eq(given, image_at_version(a, given, version)))
            problem_error(review->problems, place,
                          "Use kubernetes.version. For another registry, write the image without a tag, or use "
                          "os.registryMirrors.",
                          "This patch sets %s to another version than kubernetes.version, %s.", image->path, version);
        else
            problem_warning(review->problems, place, "Each version of an upgrade must exist there too.",
                            "This patch sets %s. Slipway keeps its registry and name, and takes the tag from "
                            "kubernetes.version.",
                            image->path);
    }
}

static void review_links(const Review *review)
{
    bool is_link = str_eq(jstr(review->patch, "kind"), "LinkConfig");
    json_t *links =
        is_link ? jpack(review->arena, "[O]", review->patch) : jget(review->patch, "machine.network.interfaces");
    const char *place = is_link ? review->place : place_of(review, "machine.network.interfaces");
    const char *vip = jstr(review->spec->json, "network.vip");
    each_json(link, links) {
        if (is_deletion(link) || jbool(link, "ignore"))
            problem_warning(review->problems, place, "Use `network` and `extraNics`.",
                            "This patch turns an interface off. If that is the cluster's, Slipway loses the node.");
        if (jstr(link, "vip.ip") && vip && !str_eq(jstr(link, "vip.ip"), vip))
            problem_error(review->problems, place, "Remove it, and use network.vip.",
                          "This patch sets a VIP other than %s, at which Slipway and the nodes reach the API.", vip);
        each_json(route, jget(link, "routes"))
            if (str_eq(str_or(jstr(route, "network"), str_or(jstr(route, "destination"), "0.0.0.0/0")), "0.0.0.0/0") &&
                !str_has(jstr(route, "gateway"), ":") &&
                !str_eq(jstr(route, "gateway"), jstr(review->spec->json, "network.gateway")))
                problem_warning(
                    review->problems, place, "Use network.gateway.",
                    "This patch adds a default route. Nodes that Slipway made prefer network.gateway, unless "
                    "the route's metric is below %d.",
                    GATEWAY_METRIC);
    }
}

static void review_document(const Review *review)
{
    /* clang-format off */
    static const Rule kinds[] = {
        {"HostnameConfig", REFUSED, "Slipway would wait for a node of another name.", .advice = "Use the node's `hostname`."},
        {"ResolverConfig", FOLLOWED, "Talos refuses its servers beside those of network.dns.", "network.dns", .when = WITH_KEY},
        {"TimeSyncConfig", FOLLOWED, "Talos refuses it beside network.ntp.", "network.ntp", .when = WITH_KEY},
        {"Layer2VIPConfig", FOLLOWED, "Slipway does not know that address, and may give it to a node.", .key = "network.vip"},
        {"VolumeConfig", FOLLOWED, "Only new nodes take its sizes and its disk up: Talos lays its partitions out once.", .advice = "`slipway node replace` makes a node anew."},
        {"NetworkDefaultActionConfig", FOLLOWED, "Slipway loses the node unless a NetworkRuleConfig lets it reach ports 50000 and 6443.", .key = "firewall"},
        {"KubeletConfig", REFUSED, "Slipway keeps the kubelet's settings in machine.kubelet, and Talos refuses both together.", .advice = "Patch machine.kubelet instead."},
    };
    /* clang-format on */
    const char *kind = jstr(review->patch, "kind"), *selector = jstr(review->patch, "provisioning.diskSelector.match");
    for (const Rule *rule = kinds; rule < kinds + COUNT(kinds); rule++)
        if (str_eq(kind, rule->path) && applies(review, rule))
            problem_add(review->problems, rule->verdict == REFUSED ? SEVERITY_ERROR : SEVERITY_WARNING, review->place,
                        rule->advice ? rule->advice : str_format(review->arena, "Use %s instead.", rule->key),
                        "This patch is a %s. %s", kind, rule->consequence);
    Strings secrets = {0};
    collect_secrets(review->arena, jclone(review->arena, review->patch), &secrets);
    each(name, secrets)
        if (!str_matches(*name, rule_name.pattern) || jget(review->patch, "$secret"))
            problem_error(review->problems, review->place,
                          "Store the value with `slipway secret set NAME`, and write `KEY: {$secret: NAME}`.",
                          "A $secret stands for one value of a patch, and is followed by a stored secret's name.");
    if (!str_has(selector, "disk.serial"))
        return;
    const char *serial = strstr(selector, "sw-");
    const char *disk = serial ? str_slice(review->arena, serial + 3, strcspn(serial + 3, "'\"")) : "data1";
    problem_error(review->problems, place_of(review, "provisioning.diskSelector.match"),
                  str_format(review->arena, "For the data disk %s, write \"%s\", or give it `mount: true`.", disk,
                             talos_disk_selector(review->arena, disk)),
                  "This patch selects a disk by its serial, which Talos cannot see on Proxmox.");
}

/* Whether the patch changes or deletes one of the values that an add-on's own patch sets. Lists are added to. */
static void review_need(const Review *review, const char *addon, const char *path, json_t *needed)
{
    Arena *a = review->arena;
    const char *key, *advice = str_format(a, "Remove it, or remove addons.%s.", addon);
    json_t *member;
    json_object_foreach(needed, key, member)
        review_need(review, addon, path ? str_format(a, "%s.%s", path, key) : key, member);
    if (json_is_object(needed) || refuse_deletion(review, path, advice))
        return;
    const json_t *given = jget(review->patch, path);
    if (given && !json_is_array(given) && !json_equal(given, needed))
        problem_error(review->problems, place_of(review, path), advice, "This patch sets %s, which %s needs to be %s.",
                      path, addon, jtext(a, needed));
}

static bool is_same_document(const json_t *left, const json_t *right)
{
    return str_eq(jstr(left, "kind"), jstr(right, "kind")) && str_eq(jstr(left, "name"), jstr(right, "name"));
}

/* What depends on the node: its add-ons' needs, its labels and its mounted disks. */
static void review_for_node(const Review *review, const NodeSpec *node)
{
    const char *name;
    json_t *value;
    bool has_cloud = false;
    json_object_foreach(node->needs, name, value) {
        each_json(needed, jget(value, "patches")) {
            has_cloud = has_cloud || jget(needed, "cluster.externalCloudProvider");
            if (is_same_document(needed, review->patch) && is_deletion(review->patch))
                problem_error(review->problems, review->place, "Remove it.", "This patch deletes what %s needs.", name);
            else if (is_same_document(needed, review->patch))
                review_need(review, name, NULL, needed);
        }
    }
    if (!node->controlplane && jget(review->patch, "cluster.etcd") && str_matches(review->place, "^(pools|nodes)\\."))
        problem_warning(review->problems, place_of(review, "cluster.etcd"), "Move it to os.patches.",
                        "Workers run no etcd, so this does nothing.");
    if (!has_cloud && (jbool(review->patch, "cluster.externalCloudProvider.enabled") ||
                       jget(review->patch, "machine.kubelet.extraArgs.cloud-provider")))
        problem_warning(review->problems, review->place, "Use addons.proxmox-ccm, or install your own controller.",
                        "This patch asks for a cloud controller. New nodes take no pods until one runs.");
    json_object_foreach(jget(review->patch, "machine.nodeLabels"), name, value)
        if (by_key(node->labels, name) && !str_eq(json_string_value(value), pairs_get(node->labels, name)))
            problem_error(review->problems, place_of(review, "machine.nodeLabels"), "Remove it, and use `labels`.",
                          "This patch sets the label %s, which Slipway sets to another value.", name);
    if (node->data_disks.count > 1 && str_eq(jstr(review->patch, "provisioning.diskSelector.match"), "!system_disk"))
        problem_warning(review->problems, place_of(review, "provisioning.diskSelector.match"),
                        "Select one data disk by its WWN, or give it `mount: true`.",
                        "This patch lets Talos choose any data disk, also one that is meant for something else.");
    bool moves = is_deletion(review->patch) || jget(review->patch, "provisioning.diskSelector");
    each(disk, node->data_disks)
        if (disk->mount && moves && str_eq(jstr(review->patch, "kind"), "UserVolumeConfig") &&
            str_eq(jstr(review->patch, "name"), disk->name) &&
            !str_eq(jstr(review->patch, "provisioning.diskSelector.match"),
                    talos_disk_selector(review->arena, disk->name)))
            problem_warning(review->problems, review->place, "Remove its diskSelector, and use `dataDisks`.",
                            "This patch decides what is mounted at /var/mnt/%s, in place of the data disk %s.",
                            disk->name, disk->name);
}

static void review_list(Review review, const NodeSpec *node, json_t *patches, const char *path, json_t *reviewed)
{
    /* Nodes share their lists, and most of what counts is the same for all. */
    AUTO_ARENA a = arena_new();
    review.arena = a;
    const char *likeness =
        text_digest(a, jdump(a, jpack(a, "[sO?O?O?]", path, node->needs, encode(a, &pairs_codec, &node->labels),
                                      jget(node->json, "dataDisks"))));
    bool first = !json_object_get(reviewed, path);
    if (json_object_get(reviewed, likeness))
        return;
    json_object_set(reviewed, path, json_true());
    json_object_set(reviewed, likeness, json_true());
    each_json(patch, patches) {
        review.patch = patch;
        review.place = str_format(review.arena, "%s[%zu]", path, patch_index);
        review_for_node(&review, node);
        if (!first)
            continue;
        for (size_t i = 0; i < COUNT(rules); i++)
            apply_rule(&review, &rules[i]);
        review_images(&review);
        review_links(&review);
        review_document(&review);
    }
}

void talos_check_patches(Arena *a, const Spec *spec, Problems *problems)
{
    Review review = {.arena = a, .spec = spec, .problems = problems};
    json_t *reviewed = jpack(a, "{}");
    each(node, spec->nodes) {
        if (jcount(spec->json, "os.patches"))
            review_list(review, node, jget(spec->json, "os.patches"), "os.patches", reviewed);
        if (jcount(node->json, "patches"))
            review_list(review, node, jget(node->json, "patches"), node_key_path(a, node, "patches"), reviewed);
    }
}
