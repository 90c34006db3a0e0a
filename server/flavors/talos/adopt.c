/* Reads a running Talos cluster. Nothing here changes a node. */
#include "talos.h"

/* With talosctl, because only that reads the key in a user's own talosconfig. */
static const Secret *read_config(Arena *a, const TalosNode *node, Error *error)
{
    Command command = talosctl_at(a, node);
    command_add(&command, "get", "machineconfig", "v1alpha1", "--output", "json", NULL);
    const Secret *output = talosctl_run(&command, NULL, error);
    const char *config = jstr(jparse(a, secret_reveal(output)), "spec");
    if (output && !config)
        error_set(error, ERROR_FAILED, "%s did not return its machine configuration.", node->address);
    return secret_new(a, config);
}

const Secret *talos_recover_secrets(Arena *a, Tools *tools, const json_t *given, Address *address, Error *error)
{
    const json_t *file = yaml_load(a, jstr(given, "clientConfig"), error);
    const json_t *context = json_object_get(jget(file, "contexts"), str_or(jstr(file, "context"), ""));
    Strings candidates = jstrings(a, jget(context, "endpoints"));
    each_json(node, jget(context, "nodes"))
        strings_add_once(a, &candidates, jtext(a, node));
    /* Only the certificate is passed on, so the file cannot send talosctl anywhere else. */
    json_t *own = jpack(a, "{ss s{s{sO? sO? sO?}}}", "context", "adopt", "contexts", "adopt", "ca", jget(context, "ca"),
                        "crt", jget(context, "crt"), "key", jget(context, "key"));
    error_set(error, ERROR_INVALID,
              "The talosconfig's current context names no control-plane node by its IPv4 address.");
    each(candidate, candidates) {
        TalosNode node = {tools, secret_new(a, yaml_dump(a, own)), str_slice(a, *candidate, strcspn(*candidate, ":")),
                          http_pool_new(a, 1, &tools->stop)};
        const Secret *config = ipv4_parse(node.address, address) ? read_config(a, &node, error) : NULL;
        json_t *main = config ? main_document(yaml_load_all(a, secret_reveal(config), error)) : NULL;
        if (!str_or(jstr(main, "machine.ca.key"), NULL))
            continue;
        if (!str_or(jstr(main, "cluster.ca.key"), NULL)) {
            error_set(error, ERROR_INVALID,
                      "This cluster keeps Kubernetes's settings in documents of their own, as Talos does from 1.14, "
                      "and Slipway cannot edit those.");
            return NULL;
        }
        /* The other documents hold no keys, and may be of kinds that talosctl does not know. */
        Command command = talosctl(a, tools);
        command_add(&command, "gen", "secrets", "--output-file", "-", "--from-controlplane-config",
                    command_file(&command, secret_new(a, yaml_dump(a, main))), NULL);
        return talosctl_run(&command, NULL, error);
    }
    error_set_hint(error, "It needs the os:admin role, and an endpoint: `talosctl config endpoint ADDRESS`.");
    return NULL;
}

static void offer_routes(Arena *a, json_t *definition, const json_t *link)
{
    json_t *others = jpack(a, "[]");
    each_json(route, jget(link, "routes")) {
        const char *to = str_or(jstr(route, "network"), jstr(route, "destination")), *via = jstr(route, "gateway");
        if (via && (!to || str_matches(to, "/0$")))
            offer(definition, strchr(via, ':') ? "network.ipv6.gateway" : "network.gateway", jget(route, "gateway"));
        else if (via && !strchr(via, ':'))
            json_array_append(others, jpack(a, "{ss ss sO*}", "to", to, "via", via, "metric",
                                            jint(route, "metric") ? jget(route, "metric") : NULL));
    }
    offer(definition, "network.routes", others);
}

static void offer_link(Arena *a, json_t *definition, const json_t *link, Address own)
{
    Strings addresses = {0};
    bool is_primary = false;
    each_json(address, jget(link, "addresses"))
        push(a, addresses, str_or(jstr(address, "address"), json_string_value(address)));
    each(address, addresses)
        is_primary = is_primary || str_starts(*address, str_format(a, "%s/", address_format(a, own)));
    for (size_t i = 0; is_primary && i < addresses.count; i++)
        offer_address(a, definition, addresses.items[i], own);
    if (is_primary)
        offer_routes(a, definition, link);
    each_json(route, jget(link, "routes"))
        if (str_eq(str_or(jstr(route, "network"), str_or(jstr(route, "destination"), "0.0.0.0/0")), "0.0.0.0/0") &&
            !str_has(jstr(route, "gateway"), ":"))
            offer(definition, "network.gateway", jget(route, "gateway"));
    offer(definition, "network.vip", jget(link, "vip.ip"));
}

static void offer_resolver(Arena *a, json_t *definition, const json_t *resolver)
{
    json_t *servers = jpack(a, "[]");
    each_json(server, jget(resolver, "nameservers"))
        json_array_append(servers, jget(server, "address"));
    offer(definition, "network.dns", servers);
    offer(definition, "network.searchDomains", jget(resolver, "searchDomains.domains"));
}

static Strings extensions_of(Arena *a, const KubeNode *kube_node)
{
    static const char prefix[] = "extensions.talos.dev/";
    Strings keys = pairs_keys(a, kube_node->labels), annotations = pairs_keys(a, kube_node->annotations), names = {0};
    each(key, annotations)
        push(a, keys, *key);
    each(key, keys)
        if (str_starts(*key, prefix) && !str_matches(*key, "/(schematic|modules.dep|qemu-guest-agent)$"))
            strings_add_once(a, &names, str_format(a, "siderolabs/%s", *key + strlen(prefix)));
    return names;
}

/* The Image Factory writes it into each image, as an extension of its own. NULL for another image. */
static json_t *read_schematic(Arena *a, const TalosNode *node)
{
    AUTO_ERROR error = {0};
    Command command = talosctl_at(a, node);
    command_add(&command, "get", "extensions", "--output", "yaml", NULL);
    const char *output = secret_reveal(talosctl_run(&command, NULL, &error));
    const json_t *own = jfind(output ? yaml_load_all(a, output, &error) : NULL, "spec.metadata.name", "schematic");
    return jstr(own, "spec.metadata.extraInfo") ? yaml_load(a, jstr(own, "spec.metadata.extraInfo"), &error) : NULL;
}

/* Less what is one machine's own, such as its network, and what would not boot on every VM. Returns its extensions. */
static Strings keep_schematic(Arena *a, Guest guest, const json_t *schematic, json_t *definition)
{
    enum { META_NETWORK = 0x0a, META_UUID = 0x0f, META_MACHINE_TOKEN = 0x10 };
    json_t *custom = jget(schematic, "customization"), *arguments = jpack(a, "[]"), *secret = jpack(a, "[]"),
           *meta = jpack(a, "[]");
    each_json(argument, jget(custom, "extraKernelArgs")) {
        const char *text = json_string_value(argument);
        if (!str_matches(text, "^(ip|talos\\.(hostname|config[a-z.]*|platform))="))
            json_array_append(str_matches(text, "(token|pass(word)?|secret)=|://[^/]*@") ? secret : arguments,
                              argument);
    }
    offer(definition, str_format(a, "nodes.%s.kernelArgs", guest.record->name), arguments);
    each_json(entry, jget(custom, "meta")) {
        int64_t key = jint(entry, "key");
        if (key != META_NETWORK && key != META_UUID && key != META_MACHINE_TOKEN)
            json_array_append(meta, entry);
    }
    json_t *rest =
        jpack(a, "{sO* sO* sO* sO*}", "meta", json_array_size(meta) ? meta : NULL, "bootloader",
              str_eq(jstr(custom, "bootloader"), "sd-boot") ? NULL : jget(custom, "bootloader"), "secureboot",
              jget(custom, "secureboot"), "extraKernelArgs", json_array_size(secret) ? secret : NULL);
    offer(guest.ledger->state.flavor, "customization", json_object_size(rest) ? rest : NULL);
    Strings extensions = jstrings(a, jget(custom, "systemExtensions.officialExtensions"));
    drop_keyed(a, extensions, "siderolabs/qemu-guest-agent");
    return extensions;
}

/* The cluster keeps those that every node so far has, and each node its others. */
static void share_extensions(Arena *a, json_t *definition, const char *name, Strings own)
{
    json_t *nodes = jget(definition, "nodes"), *node;
    Strings before = json_object_size(nodes) > 1 ? jstrings(a, jget(definition, "os.extensions")) : own, shared = {0};
    each(extension, before)
        if (strings_have(own, *extension))
            push(a, shared, *extension);
    const char *key;
    json_object_foreach(nodes, key, node) {
        Strings had = str_eq(key, name) ? own : before, others = jstrings(a, jget(node, "extensions"));
        each(extension, had)
            if (!strings_have(shared, *extension))
                push(a, others, *extension);
        strings_sort(&others);
        jset(node, "extensions", others.count ? jarray_of(a, others) : NULL);
    }
    jset(definition, "os.extensions", shared.count ? jarray_of(a, shared) : NULL);
}

bool talos_adopt(Arena *a, Guest guest, const json_t *given, const KubeNode *kube_node, json_t *definition,
                 Error *error)
{
    (void)given;
    TalosNode node;
    const Secret *config = talos_connect(a, guest, &node, error) ? talos_active_config(a, &node, error) : NULL;
    json_t *documents = config ? yaml_load_all(a, secret_reveal(config), error) : NULL,
           *main = main_document(documents);
    if (!documents)
        return false;
    jset(guest.record->adopted, "config", documents);
    talos_adopt_volumes(a, guest, documents);

    each_json(link, jget(main, "machine.network.interfaces"))
        offer_link(a, definition, link, guest.record->address);
    each_json(document, documents) {
        if (str_eq(jstr(document, "kind"), "LinkConfig"))
            offer_link(a, definition, document, guest.record->address);
        if (str_eq(jstr(document, "kind"), "Layer2VIPConfig"))
            offer(definition, "network.vip", jget(document, "name"));
    }
    offer(definition, "network.dns", jget(main, "machine.network.nameservers"));
    offer(definition, "network.searchDomains", jget(main, "machine.network.searchDomains"));
    offer_resolver(a, definition, jfind(documents, "kind", "ResolverConfig"));
    offer(definition, "network.ntp", jget(main, "machine.time.servers"));
    offer_subnets(a, definition, "podSubnet", jstrings(a, jget(main, "cluster.network.podSubnets")));
    offer_subnets(a, definition, "serviceSubnet", jstrings(a, jget(main, "cluster.network.serviceSubnets")));
    const json_t *schematic = read_schematic(a, &node);
    share_extensions(a, definition, guest.record->name,
                     schematic ? keep_schematic(a, guest, schematic, definition) : extensions_of(a, kube_node));
    if (!guest.record->controlplane)
        return true;
    offer(definition, "kubernetes.endpoint", jget(main, "cluster.controlPlane.endpoint"));
    offer(definition, "kubernetes.apiNames", jget(main, "cluster.apiServer.certSANs"));
    offer(definition, "kubernetes.scheduleOnControlPlane",
          json_boolean(jbool(main, "cluster.allowSchedulingOnControlPlanes") ||
                       jbool(main, "cluster.allowSchedulingOnMasters")));
    return true;
}
