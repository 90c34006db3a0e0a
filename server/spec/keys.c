/* Every key that all definitions share. Parsing, the JSON Schema, completion and the reference page come from here. */
#include "internal.h"

#define LABEL_NAME "[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?"
#define LABEL_KEY "([a-z0-9]([a-z0-9.-]*[a-z0-9])?/)?" LABEL_NAME

const TextRule rule_name = {"^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$",
                            "up to 40 lower-case letters, digits and hyphens, starting with a letter"};
const TextRule rule_host_name = {"^[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?$", "a host name or an IPv4 address"};
const TextRule rule_url = {"^https?://[A-Za-z0-9.-]+(:[0-9]+)?(/[A-Za-z0-9._~%/-]*)?$",
                           "an http or https URL without a user name or a query"};
const TextRule rule_storage = {"^[A-Za-z][A-Za-z0-9._-]*[A-Za-z0-9]$", "the ID of a Proxmox storage"};
static const TextRule rule_node_name = {"^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$",
                                        "up to 63 lower-case letters, digits and hyphens"};
static const TextRule rule_disk_name = {"^[a-z][a-z0-9-]{0,15}$", "up to 16 lower-case letters, digits and hyphens"};
static const TextRule rule_bridge = {"^[A-Za-z][A-Za-z0-9._-]{1,19}$", "the name of a bridge or SDN VNet"};
static const TextRule rule_cpu = {"^[A-Za-z0-9][A-Za-z0-9._-]*$", "a Proxmox CPU type"};
static const TextRule rule_cpu_flag = {
    "^[+-]?(aes|amd-no-ssb|amd-ssbd|hv-evmcs|hv-tlbflush|ibpb|md-clear|nested-virt|pcid|pdpe1gb|spec-ctrl|ssbd|virt-"
    "ssbd)$",
    "one of the flags that Proxmox offers, with + or - before it: aes, amd-no-ssb, amd-ssbd, hv-evmcs, hv-tlbflush, "
    "ibpb, md-clear, nested-virt, pcid, pdpe1gb, spec-ctrl, ssbd, virt-ssbd"};
static const TextRule rule_machine_type = {"^(pc|q35|pc(-i440fx|-q35)?-[0-9]+(\\.[0-9]+)+(\\+pve[0-9]+)?(\\.pxe)?)$",
                                           "q35, pc, or one version of them such as pc-q35-9.2"};
static const TextRule rule_mapping = {"^[A-Za-z][A-Za-z0-9_-]+$",
                                      "the name of a mapping under Datacenter > Resource Mappings in Proxmox, since "
                                      "only root may give a VM a device by its address or ID"};
static const TextRule rule_mediated_type = {"^[A-Za-z0-9_-]+$", "a mediated device type such as i915-GVTg_V5_4"};
static const TextRule rule_tag = {"^[A-Za-z0-9_][A-Za-z0-9_+.-]*$", "letters, digits and _ + . -"};
static const TextRule rule_pool = {"^[A-Za-z][A-Za-z0-9._-]*(/[A-Za-z0-9._-]+){0,2}$", "the ID of a Proxmox pool"};
static const TextRule rule_label_key = {"^" LABEL_KEY "$", "a Kubernetes label name such as example.com/rack"};
static const TextRule rule_label_value = {"^(" LABEL_NAME ")?$", "up to 63 letters, digits and . _ -"};
static const TextRule rule_taint = {"^" LABEL_KEY "(=(" LABEL_NAME ")?)?:(NoSchedule|PreferNoSchedule|NoExecute)$",
                                    "KEY=VALUE:EFFECT, where the effect is NoSchedule, PreferNoSchedule or NoExecute"};
static const TextRule rule_registry = {"^(\\*|[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]+)?)$",
                                       "a registry's host, or * for all"};
static const TextRule rule_endpoint = {"^https://[A-Za-z0-9.-]+:[0-9]+$", "https://HOST:PORT"};

static const TextRule rule_proxy = {"^https?://[A-Za-z0-9.-]+(:[0-9]+)?/?$",
                                    "an address such as http://proxy.example.com:3128, without a user name"};
static const TextRule rule_unproxied = {"^(\\*\\.)?[A-Za-z0-9.:][A-Za-z0-9.:-]*(/[0-9]+)?$",
                                        "a host name, a domain such as .example.com, an address or a subnet"};
static const TextRule rule_login_host = {"^[A-Za-z0-9][A-Za-z0-9.-]*(:[0-9]+)?$",
                                         "the host of a mirror or a registry, without https://"};
static const TextRule rule_username = {"^[^: \t\r\n]+$", "a name without spaces or colons"};

static const TextRule rule_ports = {"^[1-9][0-9]{0,4}(-[1-9][0-9]{0,4})?$", "a port, or a range such as 30000-32767"};
static const TextRule rule_prefix = {"^[A-Za-z0-9_-][A-Za-z0-9._-]*(/[A-Za-z0-9_-][A-Za-z0-9._-]*)*$",
                                     "names of letters, digits and . _ - between single slashes"};
static const TextRule rule_access_key = {"^[A-Za-z0-9._-]+$", "letters, digits and . _ -"};
static const TextRule rule_time_of_day = {"^([01]?[0-9]|2[0-3]):[0-5][0-9]$", "a time of day in UTC, such as 03:00"};
static const TextRule rule_image = {"^[a-z0-9][A-Za-z0-9._:/@-]*$", "the name of a container image"};

/* clang-format off */
/* They stand in two places, and the reference page explains them at the first. */
#define AS_IT_IS(summary) summary
#define UNSAID(summary) NULL
#define DISK_OPTIONS(path, SAY) \
    {path ".ssd", KEY_BOOLEAN, SAY("Shows it to the guest as an SSD."), .example = "true"}, \
    {path ".discard", KEY_BOOLEAN, SAY("Gives freed blocks back to the storage. On by default."), "false", .synonyms = "ignore=false"}, \
    {path ".cache", KEY_TEXT, SAY("The host's cache for it."), "writeback", .choices = "none writethrough writeback unsafe directsync"}, \
    {path ".aio", KEY_TEXT, SAY("How QEMU reads and writes it."), "native", .choices = "io_uring native threads"}, \
    {path ".iothread", KEY_BOOLEAN, SAY("Gives it a thread of its own. On by default."), .example = "false"}, \
    {path ".backup", KEY_BOOLEAN, SAY("Includes it in Proxmox's backups. On by default."), .example = "false"}, \
    {path ".replicate", KEY_BOOLEAN, SAY("Includes it in Proxmox's replication. On by default."), .example = "false"}, \
    {path ".format", KEY_TEXT, SAY("Its format. By default `qcow2` on a storage that holds files, and else `raw`."), "raw", .choices = "raw qcow2"}

#define ROUTES(path, SAY) \
    {path, KEY_LIST, "Static routes.", "[{to: 198.51.100.0/24, via: 192.0.2.2}]", .max = 50}, \
    {path ".*", .type = KEY_OBJECT}, \
    {path ".*.to", KEY_NETWORK, SAY("The network that it leads to."), "198.51.100.0/24", .required = true, .family = FAMILY_EITHER, .alias = "network"}, \
    {path ".*.via", KEY_ADDRESS, SAY("The router, in the nodes' subnet."), "192.0.2.2", .required = true, .family = FAMILY_EITHER, .alias = "gateway"}, \
    {path ".*.metric", KEY_INTEGER, SAY("Of two routes to one network, the lower wins."), "100", .min = 1, .max = 65535}
#define STORED_SECRET(path, summary, is_required) \
    {path, KEY_OBJECT, summary, "{$secret: my-password}", .required = (is_required), .misshapen = "Store the value with `slipway secret set NAME`, and write `{$secret: NAME}`."}, \
    {path ".$secret", KEY_TEXT, .example = "my-password", .required = true, .rule = &rule_name}

const Key common_keys[] = {
    {"name", KEY_TEXT, "The cluster's name, which also starts each VM's name.", "homelab", .required = true, .rule = &rule_name},
    {"site", KEY_TEXT, "The Proxmox site that runs it.", "lab", .required = true, .rule = &rule_name},
    {"protect", KEY_BOOLEAN, "Refuses to destroy the cluster or delete a node, and sets Proxmox's protection flag.", "true", .fallback = "false"},
    {"approval", KEY_TEXT, "Which plans wait for a second person. A change of this key counts as destructive.", "destructive", "none", .choices = "none destructive all"},
    {"ignore", KEY_LIST, "Settings that Slipway leaves alone on every existing node.", "[memory]", .fallback = "[]"},

    {"os", KEY_OBJECT, "The nodes' operating system.", .required = true},
    {"os.registryMirrors", KEY_MAP, "Mirrors to pull container images from, by registry.", "{registry.example.com: [\"https://mirror.example.com\"]}", "{}", .rule = &rule_registry, .only = TRAIT_KUBERNETES},
    {"os.registryMirrors.*", KEY_LIST, .example = "[\"https://mirror.example.com\"]"},
    {"os.registryMirrors.*.*", KEY_TEXT, .rule = &rule_url},
    {"os.registryCredentials", KEY_MAP, "How nodes sign in to a mirror or a registry, by its host.", "{mirror.example.com: {username: pull, password: {$secret: mirror}}}", .max = 20, .rule = &rule_login_host, .only = TRAIT_KUBERNETES},
    {"os.registryCredentials.*", .type = KEY_OBJECT},
    {"os.registryCredentials.*.username", KEY_TEXT, "The user name.", "pull", .required = true, .rule = &rule_username},
    STORED_SECRET("os.registryCredentials.*.password", "The stored secret with the password or token.", true),
    {"os.trustedCertificates", KEY_LIST, "More certificate authorities for the nodes to trust, each as PEM text or as a file.", "[\"@home-ca.pem\"]", .max = 20, .separators = ""},
    {"os.trustedCertificates.*", KEY_TEXT, .max = 64 * KIB, .or_file = true},

    {"kubernetes", KEY_OBJECT, "Kubernetes itself.", .required = true, .only = TRAIT_KUBERNETES},
    {"kubernetes.version", KEY_VERSION, "The Kubernetes version.", "1.34.3", .required = true},
    {"kubernetes.apiNames", KEY_LIST, "More names and addresses for the API server's certificate.", "[k8s.example.com]", .fallback = "[]"},
    {"kubernetes.apiNames.*", KEY_TEXT, .rule = &rule_host_name},
    {"kubernetes.endpoint", KEY_TEXT, "Your own load balancer in front of the API, instead of the VIP.", "https://k8s.example.com:6443", .rule = &rule_endpoint},
    {"kubernetes.scheduleOnControlPlane", KEY_BOOLEAN, "Lets workloads run on control-plane nodes. On by default when there are no workers.", .example = "true"},

    {"network", KEY_OBJECT, "The network that the nodes are in, unless their pool has its own.", .required = true},
    {"network.bridge", KEY_TEXT, "The Proxmox bridge or SDN VNet.", "vmbr1", "vmbr0", .rule = &rule_bridge},
    {"network.vlan", KEY_INTEGER, "The VLAN tag of the nodes' first NIC.", "30", .min = 1, .max = 4094},
    {"network.mtu", KEY_INTEGER, "The MTU of the nodes' first NIC.", "9000", .min = 1280, .max = 65520},
    {"network.subnet", KEY_NETWORK, "The subnet that the nodes are in.", "192.0.2.0/24", .required = true},
    {"network.gateway", KEY_ADDRESS, "The nodes' default gateway.", "192.0.2.1", .required = true},
    {"network.dns", KEY_LIST, "Name servers. The gateway by default.", .example = "[192.0.2.1]"},
    {"network.dns.*", KEY_ADDRESS, .family = FAMILY_EITHER},
    {"network.searchDomains", KEY_LIST, "Domains that nodes and pods add to short names.", "[lan.example.com]", .max = 6, .separators = ", "},
    {"network.searchDomains.*", KEY_TEXT, .rule = &rule_host_name},
    ROUTES("network.routes", AS_IT_IS),
    {"network.proxy", KEY_OBJECT, "An HTTP proxy through which nodes fetch images and packages.", .shorthand = "url"},
    {"network.proxy.url", KEY_TEXT, "Its address.", "http://proxy.example.com:3128", .required = true, .rule = &rule_proxy},
    {"network.proxy.noProxy", KEY_LIST, "What nodes reach without it, besides the cluster's own networks.", "[.lan.example.com]", .max = 50, .separators = ", "},
    {"network.proxy.noProxy.*", KEY_TEXT, .rule = &rule_unproxied},
    {"network.ntp", KEY_LIST, "Time servers. The operating system's own by default.", "[ntp.example.com]", .fallback = "[]"},
    {"network.ntp.*", KEY_TEXT, .rule = &rule_host_name},
    {"network.vip", KEY_ADDRESS, "The Kubernetes API's address, which moves between control-plane nodes.", .example = "192.0.2.10", .only = TRAIT_KUBERNETES},
    {"network.nodeRange", KEY_RANGE, "Addresses for nodes that pin none, as a range or a subnet.", .example = "192.0.2.11-192.0.2.99"},
    {"network.loadBalancerRange", KEY_RANGE, "Addresses for Services of type LoadBalancer: a range, a subnet, or a list of those.", .example = "192.0.2.200-192.0.2.220", .only = TRAIT_KUBERNETES, .family = FAMILY_EITHER, .or_list = true},
    {"network.layer2", KEY_BOOLEAN, "Answers for those addresses on the nodes' own network. On by default when one of them is in the subnet.", .example = "false", .only = TRAIT_KUBERNETES},
    {"network.bgp", KEY_OBJECT, "Announces those addresses to routers by BGP.", .only = TRAIT_KUBERNETES},
    {"network.bgp.asn", KEY_INTEGER, "The cluster's AS number.", "64513", .required = true, .min = 1, .max = 4294967294},
    {"network.bgp.peers", KEY_LIST, "The routers. Each learns the addresses of its own family.", "[{address: 192.0.2.1, asn: 64512}]", .required = true, .max = 16},
    {"network.bgp.peers.*", .type = KEY_OBJECT},
    {"network.bgp.peers.*.address", KEY_ADDRESS, "Its address.", "192.0.2.1", .required = true, .family = FAMILY_EITHER},
    {"network.bgp.peers.*.asn", KEY_INTEGER, "Its AS number.", "64512", .required = true, .min = 1, .max = 4294967294},
    STORED_SECRET("network.bgp.password", "The stored secret with the sessions' password.", false),
    {"network.ipv6", KEY_OBJECT, .summary = "Adds IPv6 for nodes, pods and Services."},
    {"network.ipv6.subnet", KEY_NETWORK, "The nodes' IPv6 subnet. A node's address in it ends in its IPv4 address.", "fd00:1::/64", .required = true, .family = FAMILY_IPV6},
    {"network.ipv6.gateway", KEY_ADDRESS, "Their IPv6 default gateway, in that subnet or link-local.", "fd00:1::1", .family = FAMILY_IPV6},
    {"network.ipv6.podSubnet", KEY_NETWORK, "IPv6 addresses for pods; each node takes a /64.", "fd00:32::/56", "fd00:10:244::/56", .only = TRAIT_KUBERNETES, .family = FAMILY_IPV6},
    {"network.ipv6.serviceSubnet", KEY_NETWORK, "IPv6 addresses for Services.", "fd00:33::/112", "fd00:10:96::/112", .only = TRAIT_KUBERNETES, .family = FAMILY_IPV6},
    {"network.podSubnet", KEY_NETWORK, "Addresses for pods; each node takes a /24.", "10.32.0.0/16", .fallback = "10.244.0.0/16", .only = TRAIT_KUBERNETES},
    {"network.serviceSubnet", KEY_NETWORK, "Addresses for Services.", "10.33.0.0/16", .fallback = "10.96.0.0/12", .only = TRAIT_KUBERNETES},
    {"network.checkAddresses", KEY_BOOLEAN, "Checks that nothing answers at an address before a node gets it. Turn it off behind a firewall that answers for every address.", "false", .fallback = "true"},

    {"timeouts", KEY_OBJECT, "How long a job waits before it fails.", .fallback = "{}"},
    {"timeouts.boot", KEY_DURATION, "For a started node to answer.", "20m", "10m", .min = SECOND, .max = DAY},
    {"timeouts.ready", KEY_DURATION, "For etcd, Kubernetes or an add-on to become healthy.", "30m", "15m", .min = SECOND, .max = DAY},
    {"timeouts.drain", KEY_DURATION, "For a node's pods and volumes to leave. A drain is never forced.", "6h", "2h", .min = SECOND, .max = 7 * DAY, .only = TRAIT_KUBERNETES},
    {"timeouts.shutdown", KEY_DURATION, "For a node to shut down, first through its system and then by ACPI, before it is stopped hard.", "10m", "3m", .min = SECOND, .max = DAY},

    {"timeouts.upgrade", KEY_DURATION, "For a node to install a new system and come back with it.", "1h", "30m", .min = SECOND, .max = DAY},
    {"timeouts.verify", KEY_DURATION, "For a check that starts pods to pass.", "10m", "5m", .min = SECOND, .max = DAY},

    {"upgrade", KEY_OBJECT, "How a change of version rolls through the nodes.", .fallback = "{}", .only = TRAIT_KUBERNETES},
    {"upgrade.maxUnavailable", KEY_INTEGER, "How many workers are upgraded at once.", "2", "1", .min = 1, .max = 100},
    {"upgrade.ignoreRemovedApis", KEY_LIST, "APIs whose use does not hold up an upgrade that removes them.", "[flowschemas.v1beta3.flowcontrol.apiserver.k8s.io]", .fallback = "[]"},
    {"upgrade.ignoreRemovedApis.*", KEY_TEXT, .rule = &rule_host_name},

    {"repair", KEY_OBJECT, "Lets the autopilot start, restart and at last replace a node that stays unwell.", .example = "{after: 10m}", .misshapen = "Write `repair: {after: 10m}`, or remove the key to turn it off."},
    {"repair.after", KEY_DURATION, "How long a node must be unwell before each of those.", "30m", "10m", .min = SECOND, .max = 7 * DAY},

    {"autoUpdate", KEY_OBJECT, "Lets the autopilot install patch releases and package updates in a weekly window.", .example = "{day: sunday, at: \"03:00\"}"},
    {"autoUpdate.day", KEY_TEXT, "The day on which the window opens.", "sunday", .required = true, .choices = WEEKDAYS,
     .synonyms = "mon=monday tue=tuesday wed=wednesday thu=thursday fri=friday sat=saturday sun=sunday"},
    {"autoUpdate.at", KEY_TEXT, "The time at which it opens, in UTC.", "\"03:00\"", .required = true, .rule = &rule_time_of_day},
    {"autoUpdate.window", KEY_DURATION, "How long it stays open.", "2h", "4h", .min = MINUTE, .max = 6 * DAY},
    {"autoUpdate.minAge", KEY_DURATION, "How long Slipway must have known of a release.", "14d", "7d", .max = 366 * DAY},
    {"autoUpdate.soak", KEY_DURATION, "How long the first node must stay well before the others follow.", "30m", "10m", .max = DAY},
    {"autoUpdate.only", KEY_LIST, "What is updated, where the flavor has it.", "[os]", .fallback = "[os, kubernetes, packages]"},
    {"autoUpdate.only.*", KEY_TEXT, .choices = "os kubernetes packages", .synonyms = "talos=os"},

    {"snapshots", KEY_OBJECT, "Snapshots of etcd.", .fallback = "{}", .only = TRAIT_KUBERNETES},
    {"snapshots.every", KEY_DURATION, "Takes one this often. Never by default.", "6h", .min = 10 * SECOND, .max = 366 * DAY},
    {"snapshots.keep", KEY_INTEGER, "How many scheduled ones are kept, and as many from before upgrades.", "28", "14", .min = 1, .max = 1000},
    {"snapshots.s3", KEY_OBJECT, .summary = "S3-compatible storage that gets a copy of each, encrypted."},
    {"snapshots.s3.endpoint", KEY_TEXT, "Its address.", "https://s3.example.com", .required = true, .rule = &rule_url},
    {"snapshots.s3.bucket", KEY_TEXT, "A bucket that exists.", "backups", .required = true, .rule = &rule_host_name},
    {"snapshots.s3.prefix", KEY_TEXT, "The folder in it. The cluster's name by default.", "etcd/homelab", .rule = &rule_prefix},
    {"snapshots.s3.region", KEY_TEXT, "Its region.", "eu-central-1", "us-east-1", .rule = &rule_host_name},
    {"snapshots.s3.accessKey", KEY_TEXT, "The access key's ID.", "AKIAEXAMPLE", .required = true, .rule = &rule_access_key},
    {"snapshots.s3.secretKey", KEY_TEXT, "The stored secret with its secret key.", "s3-key", .required = true, .rule = &rule_name},

    {"verify", KEY_OBJECT, "The checks that end a build, and that `slipway verify` repeats.", .fallback = "{}", .only = TRAIT_KUBERNETES},
    {"verify.image", KEY_TEXT, "The BusyBox image that the checks' pods run.", "registry.example.com/busybox:1.37.0", "busybox:1.37.0", .rule = &rule_image},
    {"verify.skip", KEY_LIST, "Checks to leave out.", "[loadBalancer]", .fallback = "[]"},
    {"verify.skip.*", KEY_TEXT, .choices = "dns network loadBalancer storage gpu"},

    {"firewall", KEY_OBJECT, "Proxmox firewall rules on each VM.", .fallback = "{}"},
    {"firewall.enabled", KEY_BOOLEAN, "Drops what comes in on the first NIC, unless the cluster needs it or it is listed here.", "true", .fallback = "false"},
    {"firewall.apiFrom", KEY_LIST, "Networks that may reach the Kubernetes API, and the system's own API or SSH, besides Slipway and the nodes.", "[198.51.100.0/24]", "[]", .max = 24},
    {"firewall.apiFrom.*", KEY_NETWORK, .example = "198.51.100.0/24", .family = FAMILY_EITHER},
    {"firewall.loadBalancersFrom", KEY_LIST, "Networks that may reach the load balancer range. All by default.", "[198.51.100.0/24]", "[]", .max = 24, .only = TRAIT_KUBERNETES},
    {"firewall.loadBalancersFrom.*", KEY_NETWORK, .example = "198.51.100.0/24", .family = FAMILY_EITHER},
    {"firewall.open", KEY_LIST, "More ports to open on every node.", "[{ports: 30000-32767}]", "[]", .max = 50},
    {"firewall.open.*", .type = KEY_OBJECT},
    {"firewall.open.*.ports", KEY_TEXT, "A port or a range.", "30000-32767", .required = true, .rule = &rule_ports},
    {"firewall.open.*.protocol", KEY_TEXT, "Their protocol.", "udp", "tcp", .choices = "tcp udp"},
    {"firewall.open.*.from", KEY_NETWORK, "The network that may reach them. All by default.", .example = "198.51.100.0/24", .family = FAMILY_EITHER},

    {"placement", KEY_OBJECT, "How much may go on a host.", .fallback = "{}"},
    {"placement.overcommit", KEY_OBJECT, "Plans from what all guests are assigned, and lets that exceed what there is.", .fallback = "{}", .misshapen = "Say for what, as in `overcommit: {memory: 1.5}`."},
    {"placement.overcommit.memory", KEY_NUMBER, "All guests' memory may come to this many times the host's.", "1.5", .min = 1, .max = 10},
    {"placement.overcommit.storage", KEY_NUMBER, "All volumes on a thin storage may come to this many times its size.", "3", .min = 1, .max = 100},

    {"machine", .type = KEY_OBJECT},
    {"machine.cores", KEY_INTEGER, "CPU cores. With `sockets`, those of each socket.", "4", "2", .min = 1, .max = 512},
    {"machine.memory", KEY_SIZE, "Memory.", "8GiB", "4GiB", .min = 128 * MIB, .max = 4096 * GIB},
    {"machine.disk", KEY_SIZE, "The system disk. It can grow but not shrink.", "40GiB", "20GiB", .min = GIB, .max = 131072 * GIB},
    {"machine.storage", KEY_TEXT, "The Proxmox storage for the disks. Or one for each host, as `{pve1: ceph, pve2: local-lvm}`. Or a list, of which the first that fits is taken.", "ceph", "local-lvm", .rule = &rule_storage, .or_list = true, .or_map = &rule_host_name},
    {"machine.diskOptions", KEY_OBJECT, "How the system disk and the data disks are attached.", .example = "{ssd: true, backup: false}"},
    DISK_OPTIONS("machine.diskOptions", AS_IT_IS),
    {"machine.cpuType", KEY_TEXT, "The Proxmox CPU type. `host` is fastest, but migrates only between equal CPUs.", "host", "x86-64-v2-AES", .rule = &rule_cpu},
    {"machine.firmware", KEY_TEXT, "What the VM boots with.", "uefi", "bios", .choices = "bios uefi", .synonyms = "seabios=bios ovmf=uefi"},
    {"machine.sockets", KEY_INTEGER, "CPU sockets.", "2", .min = 1, .max = 16},
    {"machine.numa", KEY_BOOLEAN, "Gives the VM a NUMA node for each socket.", .example = "true"},
    {"machine.hugePages", KEY_TEXT, "The size of the host's pages behind its memory. Only root can set it, so the plan gives the command.", "2MiB", .choices = "2MiB 1GiB any", .synonyms = "2=2MiB 2M=2MiB 2MB=2MiB 2Mi=2MiB 1024=1GiB 1G=1GiB 1GB=1GiB 1Gi=1GiB"},
    {"machine.cpuFlags", KEY_LIST, "CPU flags to turn on or off.", "[+aes, -pcid]", .max = 13, .separators = ";, "},
    {"machine.cpuFlags.*", KEY_TEXT, .rule = &rule_cpu_flag},
    {"machine.cpuLimit", KEY_NUMBER, "The most CPU time that it gets, in cores. 0 is no limit.", "1.5", .max = 128},
    {"machine.cpuWeight", KEY_INTEGER, "Its share of a busy host's CPU. Other VMs have 100.", "200", .min = 1, .max = 10000},
    {"machine.machineType", KEY_TEXT, "QEMU's machine type. `q35` by default.", "pc-q35-9.2", .rule = &rule_machine_type, .synonyms = "i440fx=pc", .usual = "q35"},
    {"machine.nicQueues", KEY_INTEGER, "Packet queues of each NIC. Use at most one for each core.", "4", .min = 1, .max = 64},
    {"machine.tpm", KEY_BOOLEAN, "Adds a TPM 2.0. Slipway never removes one.", .example = "true"},
    {"machine.devices", KEY_LIST, "Devices of the host, by their Proxmox resource mappings.", "[{pci: gpu}, {usb: zigbee}]", .max = 14},
    {"machine.devices.*", KEY_OBJECT, .misshapen = "Write `{pci: NAME}` or `{usb: NAME}`."},
    {"machine.devices.*.pci", KEY_TEXT, "A PCI mapping.", "gpu", .rule = &rule_mapping},
    {"machine.devices.*.usb", KEY_TEXT, "A USB mapping.", "zigbee", .rule = &rule_mapping},
    {"machine.devices.*.mdev", KEY_TEXT, "Takes only a share of the PCI device, of this mediated type.", "i915-GVTg_V5_4", .rule = &rule_mediated_type},
    {"machine.devices.*.pcie", KEY_BOOLEAN, "Attaches it by PCI Express. On by default with `q35`.", .example = "false"},
    {"machine.devices.*.rombar", KEY_BOOLEAN, "Shows the guest its ROM. On by default.", .example = "false"},
    {"machine.devices.*.primaryGpu", KEY_BOOLEAN, "Makes it the VM's display.", .example = "true"},
    {"machine.description", KEY_TEXT, "The VM's notes in Proxmox. Without it, notes are left alone.", "Runs the build agents", .max = 4096},
    {"machine.tags", KEY_LIST, "Proxmox tags, besides `slipway` and the cluster's name.", "[gpu]", .fallback = "[]"},
    {"machine.tags.*", KEY_TEXT, .rule = &rule_tag},
    {"machine.startOnBoot", KEY_BOOLEAN, "Starts the VM when its host boots.", "false", .fallback = "true"},
    {"machine.startOrder", KEY_INTEGER, "The VM's place in its host's start order. Needs `Sys.Modify` on `/`.", "10", .max = 99999},
    {"machine.startDelay", KEY_DURATION, "The host's pause before it starts the next VM. Needs `Sys.Modify` on `/`.", "30s", .max = DAY},
    {"machine.ha", KEY_BOOLEAN, "Makes the VM a Proxmox HA resource, which starts on another host when its own dies. Needs `Sys.Console` on `/`.", .example = "true"},
    {"machine.proxmoxPool", KEY_TEXT, "The Proxmox pool for the VM, made if it is missing.", "kubernetes", .rule = &rule_pool},
    {"machine.host", KEY_TEXT, "The host to create the VM on. Changing the key migrates the VM; migrating by hand changes nothing.", "pve3", .rule = &rule_host_name},
    {"machine.hosts", KEY_LIST, "The hosts that placement may choose from. All by default.", "[pve1, pve2]", .fallback = "[]"},
    {"machine.hosts.*", KEY_TEXT, .rule = &rule_host_name},
    {"machine.dataDisks", KEY_LIST, "More disks.", "[{size: 100GiB}]", "[]", .max = 20},
    {"machine.dataDisks.*", .type = KEY_OBJECT},
    {"machine.dataDisks.*.name", KEY_TEXT, "Identifies the disk. Its serial is `sw-NAME`, and its WWN follows from it. By default `data1`, `data2` and so on.", "media", .rule = &rule_disk_name},
    {"machine.dataDisks.*.size", KEY_SIZE, "Its size, in whole GiB.", "100GiB", .required = true, .min = GIB, .max = 131072 * GIB},
    {"machine.dataDisks.*.storage", KEY_TEXT, "Its storage. The machine's by default.", "ceph", .rule = &rule_storage},
    {"machine.dataDisks.*.mount", KEY_BOOLEAN, "Formats it and mounts it at `/var/mnt/NAME`. Otherwise it stays raw.", "true", .fallback = "false"},
    {"machine.dataDisks.*.diskOptions", KEY_OBJECT, "Its own options, over the machine's `diskOptions`.", .example = "{backup: false}"},
    DISK_OPTIONS("machine.dataDisks.*.diskOptions", UNSAID),
    {"machine.network", KEY_OBJECT, "A network of its own, in place of the cluster's. Not for control-plane nodes.", .example = "{vlan: 50, subnet: 198.51.100.0/24, gateway: 198.51.100.1, nodeRange: 198.51.100.11-99}"},
    {"machine.network.bridge", KEY_TEXT, "Its bridge or SDN VNet. The cluster's by default.", "vmbr1", .rule = &rule_bridge},
    {"machine.network.vlan", KEY_INTEGER, "Its VLAN tag. None by default.", "50", .min = 1, .max = 4094},
    {"machine.network.mtu", KEY_INTEGER, "Its MTU. The cluster's by default.", "1500", .min = 1280, .max = 65520},
    {"machine.network.subnet", KEY_NETWORK, "Its subnet.", "198.51.100.0/24", .required = true},
    {"machine.network.gateway", KEY_ADDRESS, "Its gateway, which must route to the other nodes.", "198.51.100.1", .required = true},
    {"machine.network.nodeRange", KEY_RANGE, "Addresses for its nodes that pin none.", .example = "198.51.100.11-198.51.100.99"},
    {"machine.network.dns", KEY_LIST, "Name servers. The cluster's by default, or its own gateway where the cluster uses its gateway.", .example = "[198.51.100.1]"},
    {"machine.network.dns.*", KEY_ADDRESS, .family = FAMILY_EITHER},
    ROUTES("machine.network.routes", UNSAID),
    {"machine.network.ipv6", KEY_OBJECT, .summary = "Its IPv6. Kubernetes nodes have it if, and only if, the cluster does."},
    {"machine.network.ipv6.subnet", KEY_NETWORK, "Its IPv6 subnet.", "fd00:50::/64", .required = true, .family = FAMILY_IPV6},
    {"machine.network.ipv6.gateway", KEY_ADDRESS, "Its IPv6 gateway.", "fd00:50::1", .family = FAMILY_IPV6},
    {"machine.extraNics", KEY_LIST, "More network interfaces.", "[{bridge: vmbr1}]", "[]", .max = 15},
    {"machine.extraNics.*", .type = KEY_OBJECT},
    {"machine.extraNics.*.bridge", KEY_TEXT, "Its bridge or SDN VNet.", "vmbr1", .required = true, .rule = &rule_bridge},
    {"machine.extraNics.*.vlan", KEY_INTEGER, "Its VLAN tag.", "40", .min = 1, .max = 4094},
    {"machine.extraNics.*.mtu", KEY_INTEGER, "Its MTU.", "9000", .min = 576, .max = 65520},
    {"machine.extraNics.*.address", KEY_INTERFACE_ADDRESS, "Its static address.", .example = "198.51.100.5/24"},
    {"machine.extraNics.*.dhcp", KEY_BOOLEAN, "Asks DHCP for an address.", "true", .fallback = "false"},
    {"machine.labels", KEY_MAP, "Kubernetes node labels. On plain machines they are Ansible facts, and may hold any text.", "{example.com/rack: a}", "{}", .rule = &rule_label_key, .only = TRAIT_KUBERNETES},
    {"machine.labels.*", KEY_TEXT, .rule = &rule_label_value},
    {"machine.taints", KEY_LIST, "Kubernetes node taints.", "[\"gpu=true:NoSchedule\"]", .fallback = "[]", .only = TRAIT_KUBERNETES},
    {"machine.taints.*", KEY_TEXT, .rule = &rule_taint},
    {"machine.enabled", KEY_BOOLEAN, "With `false` the node does not exist, and the others keep their numbers.", "false", .fallback = "true"},
    {"machine.protect", KEY_BOOLEAN, "Refuses to delete or replace the node. The cluster's `protect` by default.", .example = "true"},
    {"machine.ignore", KEY_LIST, "Settings that Slipway leaves alone once the node exists, besides the cluster's `ignore`.", "[cores, power]", .fallback = "[]"},

    {"defaults", KEY_OBJECT, "Machine keys for every node.", .fallback = "{}"},
    {"pools", KEY_MAP, "Groups of like nodes, which are named `POOL-1`, `POOL-2` and so on.", .required = true, .rule = &rule_name},
    {"pools.*", KEY_OBJECT, .summary = "A pool. It also takes any machine key."},
    {"pools.*.role", KEY_TEXT, "What its nodes do. Plain machines need none.", "worker", .required = true, .choices = "controlplane worker", .only = TRAIT_KUBERNETES},
    {"pools.*.count", KEY_INTEGER, "How many nodes it has.", "3", "1", .max = 1000},
    {"pools.*.renamedFrom", KEY_TEXT, "The pool's former name, whose nodes it keeps. It can go once it is applied.", "web", .rule = &rule_name},
    {"pools.*.autoscale", KEY_OBJECT, "Lets the autopilot choose the number of workers, in the place of `count`.", .example = "{min: 1, max: 5}", .only = TRAIT_KUBERNETES},
    {"pools.*.autoscale.min", KEY_INTEGER, "The fewest nodes.", "1", "0", .max = 1000},
    {"pools.*.autoscale.max", KEY_INTEGER, "The most nodes.", "5", .required = true, .min = 1, .max = 1000},
    {"pools.*.autoscale.idleFor", KEY_DURATION, "How long a node's pods must have fitted elsewhere before it is removed.", "30m", "10m", .min = SECOND, .max = 30 * DAY},
    {"nodes", KEY_MAP, "Settings for single nodes.", .fallback = "{}"},
    {"nodes.*", KEY_OBJECT, .summary = "A node. It also takes any machine key."},
    {"nodes.*.vmid", KEY_INTEGER, "Pins the VMID.", "412", .min = 100, .max = 999999999},
    {"nodes.*.address", KEY_ADDRESS, "Pins the address.", .example = "192.0.2.42"},
    {"nodes.*.mac", KEY_MAC, "Pins the first NIC's MAC.", .example = "BC:24:11:00:00:42"},
    {"nodes.*.hostname", KEY_TEXT, "The host and Kubernetes node name. `CLUSTER-POOL-N` by default.", "gpu-box", .rule = &rule_node_name},
    {"nodes.*.vmName", KEY_TEXT, "The VM's name in Proxmox. The host name by default.", "gpu-box", .rule = &rule_host_name},

    {"files", KEY_MAP, "The content of each file that the definition names as `\"@NAME\"`. The CLI and the dashboard's upload fill it in.", .example = "{etcd.yaml: \"cluster: {etcd: {}}\"}"},
    {"files.*", KEY_TEXT, .max = MAX_DEFINITION_SIZE},

    {"addons", KEY_OBJECT, "What is installed into the cluster.", .fallback = "{}", .only = TRAIT_KUBERNETES},
    {0},
};
/* clang-format on */
