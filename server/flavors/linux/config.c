/* A node's seed, which gets it on the network and lets Slipway in, and the inputs of guest/configure.sh. */
#include "linux.h"

bool linux_concerns(Arena *a, Guest guest, const char *settings)
{
    const Spec *spec = guest.env->spec;
    const json_t *baseline = jget(guest.record->adopted, "settings");
    if (!baseline)
        return true;
    const json_t *now = flavor_find(spec->flavor)->settings(a, spec, guest.ledger, guest.node);
    Strings names = str_split(a, settings, " ");
    each(name, names) {
        const json_t *first = json_object_get(baseline, *name), *last = json_object_get(guest.record->settings, *name);
        if (!first && str_matches(*name, LATER_SETTINGS))
            first = json_null();
        /* The second, for a change that is being set back. */
        if (first && (!json_equal(first, json_object_get(now, *name)) || (last && !json_equal(first, last))))
            return true;
    }
    return false;
}

void set_lines(Arena *a, json_t *files, const char *name, Strings lines)
{
    json_object_set(files, name,
                    jpack(a, "s", str_format(a, "%s%s", strings_join(a, lines, "\n"), lines.count ? "\n" : "")));
}

static void add_routing(Arena *a, const Spec *spec, const Network *network, json_t *link)
{
    json_t *routes = jpack(a, "[{ss ss}]", "to", "0.0.0.0/0", "via", address_format(a, network->gateway));
    if (network->gateway6)
        json_array_append(routes, jpack(a, "{ss ss}", "to", "::/0", "via", address_format(a, network->gateway6)));
    each(route, network->routes)
        json_array_append(routes,
                          jpack(a, "{ss ss sO*}", "to", cidr_format(a, route->to), "via", address_format(a, route->via),
                                "metric", route->metric ? jpack(a, "i", route->metric) : NULL));
    jset(link, "routes", routes);
    jset(link, "nameservers.addresses", jarray_of(a, network->dns));
    if (spec->search_domains.count)
        jset(link, "nameservers.search", jarray_of(a, spec->search_domains));
    /* Or it would add an address of its own making, and send from that. */
    if (network->gateway6)
        jset(link, "accept-ra", json_false());
}

/* By MAC, because interface names depend on the order of the VM's devices. */
static json_t *network_of(Arena *a, Guest guest)
{
    const Spec *spec = guest.env->spec;
    json_t *links = jpack(a, "{}");
    for (size_t i = 0; i < guest.node->nics.count && i < guest.record->macs.count; i++) {
        const Nic *nic = &guest.node->nics.items[i];
        const char *name = str_format(a, "eth%zu", i);
        Strings addresses =
            i ? str_split(a, nic->address, " ") : network_addresses(a, guest.node->network, guest.record->address);
        json_t *link = jpack(a, "{s{ss} sb}", "match", "macaddress", str_lower(a, guest.record->macs.items[i]), "dhcp4",
                             nic->dhcp);
        jset(link, "addresses", addresses.count ? jarray_of(a, addresses) : NULL);
        jset(link, "mtu", nic->mtu ? jpack(a, "i", nic->mtu) : NULL);
        if (i) {
            jmerge(link, jpack(a, "{sb sO*}", "optional", true, "dhcp4-overrides",
                               nic->dhcp ? jpack(a, "{si}", "route-metric", 200) : NULL));
        } else {
            jset_str(link, "set-name", name);
            add_routing(a, spec, guest.node->network, link);
        }
        jset(links, name, link);
    }
    return jpack(a, "{si sO}", "version", 2, "ethernets", links);
}

/* apt's own settings are for when Slipway does not start it. They know hosts, but no domains or subnets. */
static void add_proxy(Arena *a, const Spec *spec, json_t *files)
{
    Pairs variables = proxy_environment(a, spec);
    Strings lines = {0}, apt = {0}, schemes = str_split(a, spec->proxy ? "http https" : "", " ");
    each(variable, variables)
        push(a, lines, str_format(a, "%s=%s", variable->key, variable->value));
    each(scheme, schemes) {
        push(a, apt, str_format(a, "Acquire::%s::Proxy \"%s\";", *scheme, spec->proxy));
        each(host, spec->unproxied)
            if (str_matches(*host, rule_host_name.pattern))
                push(a, apt, str_format(a, "Acquire::%s::Proxy::%s \"DIRECT\";", *scheme, *host));
    }
    set_lines(a, files, "proxy", lines);
    set_lines(a, files, "apt-proxy", apt);
}

static void add_software(Arena *a, Guest guest, json_t *files)
{
    const Spec *spec = guest.env->spec;
    Strings packages = needed(a, guest.node, "packages"), own = linux_packages(a, spec, guest.node),
            modules = needed(a, guest.node, "modules");
    Strings base = str_split(a,
                             guest.record->adopted ? ""
                             : spec->kubernetes    ? "qemu-guest-agent containerd curl ca-certificates conntrack"
                                                   : "qemu-guest-agent",
                             " ");
    each(name, base)
        strings_add_once(a, &packages, *name);
    each(name, own)
        strings_add_once(a, &packages, *name);
    if (spec->kubernetes) {
        strings_add_once(a, &modules, "overlay");
        strings_add_once(a, &modules, "br_netfilter");
    }
    if (linux_concerns(a, guest, "packages addons") && packages.count)
        set_lines(a, files, "packages", packages);
    if (linux_concerns(a, guest, "addons") && spec->kubernetes) {
        set_lines(a, files, "modules", modules);
        set_lines(a, files, "services", needed(a, guest.node, "services"));
        set_lines(a, files, "masked", needed(a, guest.node, "masked"));
    }
}

json_t *linux_files(Arena *a, Guest guest, Error *error)
{
    const Spec *spec = guest.env->spec;
    SshTarget target;
    if (!linux_target(a, guest, &target, error))
        return NULL;
    json_t *files = jpack(a, "{ss ss ss}", "user", target.user, "hostname", guest.record->hostname, "address",
                          address_format(a, guest.record->address));
    if (!guest.record->adopted) {
        jset_str(files, "machine-id", str_format(a, "%s\n", str_replace(a, guest.record->uuid, "-", "")));
        jset_str(files, "network", yaml_dump(a, jpack(a, "{sO}", "network", network_of(a, guest))));
    } else if (linux_concerns(a, guest,
                              "network.dns network.searchDomains network.gateway network.ipv6.gateway network.routes "
                              "network.subnet network.vip network.mtu extraNics.addressing os.registryMirrors "
                              "os.registryCredentials")) {
        error_set(error, ERROR_INVALID,
                  "an adopted node keeps its own network and container runtime settings; change them on the node, or "
                  "replace it");
        return NULL;
    }
    Strings keys = jstrings(a, jget(spec->json, "ssh.authorizedKeys")), mounts = {0};
    push(a, keys, str_format(a, "%s slipway", target.key.public_line));
    each(disk, guest.node->data_disks)
        if (disk->mount)
            push(a, mounts, str_format(a, "%s %s", data_disk_serial(a, disk->name), disk->name));
    if (linux_concerns(a, guest, "ssh.authorizedKeys"))
        set_lines(a, files, "keys", keys);
    if (linux_concerns(a, guest, "facts"))
        jset_str(files, "facts", jdump(a, linux_facts(a, spec, guest.node)));
    if (linux_concerns(a, guest, "network.ntp"))
        set_lines(a, files, "ntp", spec->ntp);
    add_proxy(a, spec, files);
    jset_str(files, "authorities", strings_join(a, spec->trusted_certificates, ""));
    if (linux_concerns(a, guest, "dataDisks.mounted addons"))
        set_lines(a, files, "mounts", mounts);
    add_software(a, guest, files);
    return files;
}

/* Lists add up, and so does all below a mapping. Otherwise the later one wins. */
static void add_cloud_config(json_t *config, json_t *more)
{
    const char *key;
    json_t *value;
    json_object_foreach(more, key, value) {
        json_t *present = json_object_get(config, key);
        if (json_is_array(present) && json_is_array(value))
            json_array_extend(present, value);
        else if (json_is_object(present) && json_is_object(value))
            jmerge(present, value);
        else
            json_object_set(config, key, value);
    }
}

static json_t *file_entry(Arena *a, const char *path, const char *permissions, const char *content)
{
    return jpack(a, "{ss ss ss}", "path", path, "permissions", permissions, "content", content);
}

static json_t *package_mirror(Arena *a, Guest guest)
{
    const char *mirror = jstr(guest.env->site->mirrors, "packages"), *image = jstr(guest.env->spec->json, "os.image");
    if (!mirror || !image)
        return NULL;
    const char *uri = str_format(a, "%s/%.*s", mirror, (int)strcspn(image, "-"), image);
    /* Debian's own configuration tells cloud-init to leave the sources alone. */
    return jpack(a, "{sb s[{s[s] ss}] s[{s[s] ss}]}", "preserve_sources_list", false, "primary", "arches", "default",
                 "uri", uri, "security", "arches", "default", "uri",
                 str_starts(image, "debian") ? str_format(a, "%s-security", uri) : uri);
}

json_t *linux_policy(Arena *a)
{
    return jpack(a, "{ss sb sb}", "manage_etc_hosts", "localhost", "disable_root", true, "ssh_pwauth", false);
}

NamedFiles linux_seed(Arena *a, Guest guest, const Secret *rendered)
{
    AUTO_ERROR error = {0};
    const Spec *spec = guest.env->spec;
    const json_t *files = yaml_load(a, secret_reveal(rendered), &error);
    SshKey host = linux_host_key(a, linux_secrets(a, guest.ledger->secrets, &error), guest.record);
    const char *name = jstr(spec->json, "ssh.user");
    json_t *user =
        jpack(a, "{ss ss ss sb sO}", "name", name, "shell", "/bin/bash", "sudo", "ALL=(ALL) NOPASSWD:ALL",
              "lock_passwd", true, "ssh_authorized_keys", jarray_of(a, str_split(a, jstr(files, "keys"), "\n")));
    /* useradd would fail on the groups of these names, which the images have. */
    if (str_matches(name, "^(admin|operator|staff|users|sudo|adm|lxd|netdev)$"))
        jmerge(user, jpack(a, "{ss sb}", "primary_group", "users", "no_user_group", true));
    json_t *config = jpack(
        a, "{ss sb s{ss ss} s[O] s[OOO] sO*}", "hostname", guest.record->hostname, "ssh_deletekeys", true, "ssh_keys",
        "ed25519_private", secret_reveal(host.private_file), "ed25519_public", host.public_line, "users", user,
        "write_files",
        file_entry(a, "/etc/ssh/sshd_config.d/10-slipway.conf", "0644", str_format(a, "Port %d\n", linux_port(spec))),
        file_entry(a, "/var/lib/slipway/applied/network", "0600", jstr(files, "network")),
        file_entry(a, "/var/lib/slipway/applied/keys", "0600", jstr(files, "keys")), "apt", package_mirror(a, guest));
    jmerge(config, linux_policy(a));
    /* The user's own cloud-config may install packages. */
    if (spec->proxy)
        json_array_append(jget(config, "write_files"),
                          file_entry(a, "/etc/apt/apt.conf.d/90slipway-proxy", "0644", jstr(files, "apt-proxy")));
    /* Where a socket unit listens for the server, it learns of the port only now. */
    if (linux_port(spec) != 22)
        jset(config, "runcmd",
             jpack(a, "[s]",
                   "if systemctl is-active --quiet ssh.socket; then systemctl daemon-reload; systemctl restart "
                   "ssh.socket; fi"));
    add_cloud_config(config, jclone(a, jget(spec->json, "os.cloudConfig")));
    add_cloud_config(config, jclone(a, jget(guest.node->json, "cloudConfig")));
    return seed_files(a, guest.record, str_format(a, "#cloud-config\n%s", yaml_dump(a, config)), network_of(a, guest));
}
