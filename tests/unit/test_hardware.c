/* Devices, disks' options, storages and overcommit, from the plan to the VM. */
#include "model.h"

static Vm *vm_of(const Model *model, const char *name)
{
    each(machine, model->machines)
        if (str_eq(machine->uuid, ledger_find(model->ledger, name)->uuid))
            return &machine->vm;
    abort();
}

TEST(test_nodes_go_where_a_device_is_free_and_one_too_many_is_refused)
{
    Model model = model_built(a, "{pools: {work: {devices: [{pci: gpu}]}}, nodes: {cp-3: {devices: [{usb: zigbee}]}}}");
    assert_string_equal(vm_of(&model, "cp-3")->host, "pve1");
    assert_string_not_equal(vm_of(&model, "work-1")->host, vm_of(&model, "work-2")->host);
    assert_string_equal(pairs_get(vm_of(&model, "work-1")->config, "hostpci0"), "mapping=gpu,pcie=1");
    const char *refused = model_change(&model, "pools: {work: {count: 3, devices: [{pci: gpu}]}}");
    assert_has(refused, "pools.work.devices");
    assert_has(refused, "gpu is taken by VM");
    assert_has(model_change(&model, "nodes: {cp-1: {devices: [{pci: tuner}]}}"),
               "no PCI mapping named tuner. It sees: gpu.");
}

static bool idle;

static void add_other_guest(Arena *a, Inputs *inputs, World *world)
{
    (void)inputs;
    push(a, world->site.mappings.items[0].hosts.items[0].holders, (DeviceHolder){900, "plex", .idle = idle});
}

TEST(test_other_guests_count_and_one_that_is_off_gives_way_to_a_pinned_node)
{
    Model model = model_new(a, cluster_grammar(a), 1);
    model.amend = add_other_guest;
    idle = false;
    assert_has(model_change(&model, "pools: {work: {devices: [{pci: gpu}]}}"), "gpu is taken by VM 900 (plex)");
    idle = true;
    assert_has(model_change(&model, "pools: {work: {devices: [{pci: gpu}]}}"), "VM 900 (plex), which is off");
    assert_has(model_change(&model, "{pools: {work: {devices: [{pci: gpu}]}}, nodes: {work-1: {host: pve2}}}"),
               "create");
    assert_string_equal(vm_of(&model, "work-2")->host, "pve3");
}

static void offer_shares(Arena *a, Inputs *inputs, World *world)
{
    (void)inputs;
    pairs_set(a, &world->site.mappings.items[0].hosts.items[0].mediated_types, "quarter", "2");
}

TEST(test_a_mediated_device_is_shared_as_far_as_it_goes)
{
    Model model = model_new(a, cluster_grammar(a), 1);
    model.amend = offer_shares;
    assert_has(model_change(&model, "pools: {work: {count: 3, devices: [{pci: gpu, mdev: quarter}]}}"),
               "no quarter left");
    assert_has(model_change(&model, "pools: {work: {devices: [{pci: gpu, mdev: half}]}}"), "It has: quarter.");
    assert_has(model_change(&model, "pools: {work: {devices: [{pci: gpu, mdev: quarter}]}}"), "create");
    assert_string_equal(pairs_get(vm_of(&model, "work-2")->config, "hostpci0"), "mapping=gpu,mdev=quarter,pcie=1");
}

TEST(test_a_node_with_a_device_moves_while_it_is_off_and_only_to_a_host_with_one)
{
    Model model = model_built(a, "nodes: {work-1: {host: pve2, devices: [{pci: gpu}]}}");
    assert_has(model_change(&model, "nodes: {work-1: {host: pve1, devices: [{pci: gpu}]}}"), "there is no gpu");
    assert_has(model_change(&model, "nodes: {work-1: {host: pve3, devices: [{pci: gpu}]}}"), "host pve2 → pve3");
    assert_true(str_eq(vm_of(&model, "work-1")->host, "pve3") && vm_of(&model, "work-1")->running);
}

TEST(test_what_the_definition_drops_goes_back_and_what_a_person_added_stays)
{
    const char *keys[] = {"sockets", "numa", "cpu", "cpulimit", "cpuunits", "machine", "scsi0", "net0", "usb1"};
    Model model = model_built(a, "nodes: {work-1: {host: pve1}}");
    Vm *vm = vm_of(&model, "work-1");
    pairs_set(a, &vm->config, "usb0", "host=1-2");
    vm->current = vm->config;
    model_change(&model,
                 "nodes: {work-1: {host: pve1, sockets: 2, numa: true, cpuFlags: [+aes], cpuLimit: 2.5, cpuWeight: 50,"
                 " machineType: pc, nicQueues: 2, diskOptions: {ssd: on, discard: ignore, cache: writeback},"
                 " devices: [{usb: zigbee}]}}");
    const char *set[] = {
        "2", "1", "x86-64-v2-AES,flags=+aes", "2.5", "50", "pc", "ssd=1", "queues=2", "mapping=zigbee"};
    for (size_t i = 0; i < COUNT(keys); i++)
        assert_has(pairs_get(vm->config, keys[i]), set[i]);
    assert_false(str_has(pairs_get(vm->config, "scsi0"), "discard"));

    model_change(&model, "nodes: {work-1: {host: pve1}}");
    const char *usual[] = {"^1$", "^0$", "^x86-64-v2-AES$", "^0$", "^100$", "^q35$", "discard=on", "vmbr0$"};
    for (size_t i = 0; i < COUNT(usual); i++)
        assert_true(str_matches(pairs_get(vm->config, keys[i]), usual[i]));
    assert_false(str_matches(pairs_get(vm->config, "scsi0"), "ssd|cache"));
    assert_true(pairs_get(vm->config, "usb0") && !pairs_get(vm->config, "usb1"));
}

TEST(test_a_data_disk_has_its_own_options_over_the_machines)
{
    Model model = model_built(a, "defaults: {diskOptions: {ssd: true, backup: false},"
                                 " dataDisks: [{size: 1G, diskOptions: {backup: true}}]}");
    Pairs config = vm_of(&model, "cp-1")->config;
    assert_has(pairs_get(config, "scsi0"), "ssd=1,backup=0");
    assert_true(str_has(pairs_get(config, "scsi1"), "ssd=1") && !str_has(pairs_get(config, "scsi1"), "backup"));
}

static void fill_local_storage(Arena *a, Inputs *inputs, World *world)
{
    (void)a, (void)inputs;
    each(host, world->site.hosts)
        host->storages.items[0].available = 30 * GIB;
}

TEST(test_numa_stays_until_root_has_taken_the_huge_pages_away)
{
    Model model = model_built(a, "nodes: {work-1: {numa: true, hugePages: 2MiB}}");
    Vm *vm = vm_of(&model, "work-1");
    pairs_set(a, &vm->config, "hugepages", "2");
    assert_has(model_change(&model, "{}"), "--delete hugepages");
    pairs_set(a, &vm->config, "hugepages", NULL);
    assert_has(model_change(&model, "{}"), "numa true → false");
}

TEST(test_a_node_on_a_host_without_a_named_storage_stays_as_it_is)
{
    Model model = model_built(a, "pools: {work: {count: 1, storage: {pve3: ceph}}}");
    assert_has(model_change(&model, "pools: {work: {count: 1, storage: {pve9: ceph}}}"), "no host named pve9");
    assert_false(str_has(model_change(&model, "pools: {work: {count: 1, storage: {pve2: local-lvm}}}"), "work-1"));
}

static void give_pve3_zfs(Arena *a, Inputs *inputs, World *world)
{
    (void)a, (void)inputs;
    by_key(world->site.hosts, "pve3")->storages.items[0].type = "zfspool";
}

TEST(test_only_a_running_node_moves_between_zfs_and_another_kind_of_storage)
{
    Model model = model_built(a, "nodes: {work-1: {host: pve2, devices: [{pci: gpu}]}, work-2: {host: pve2}}");
    model.amend = give_pve3_zfs;
    assert_has(model_change(&model, "nodes: {work-1: {host: pve3, devices: [{pci: gpu}]}, work-2: {host: pve2}}"),
               "cannot copy a stopped VM's disks from local-lvm (lvmthin) to local-lvm (zfspool)");
    assert_has(model_change(&model, "nodes: {work-1: {host: pve2, devices: [{pci: gpu}]}, work-2: {host: pve3}}"),
               "host pve2 → pve3");
}

TEST(test_a_storage_is_taken_by_host_or_as_the_first_that_fits)
{
    Model model = model_built(a, "defaults: {storage: {pve1: ceph, pve2: local-lvm}}");
    each(machine, model.machines)
        assert_has(pairs_get(machine->vm.config, "scsi0"), str_eq(machine->vm.host, "pve1")   ? "ceph:"
                                                           : str_eq(machine->vm.host, "pve2") ? "local-lvm:"
                                                                                              : "no other host");
    model = model_new(a, cluster_grammar(a), 1);
    model.amend = fill_local_storage;
    assert_has(model_change(&model, "defaults: {storage: [local-lvm, ceph]}"), "create");
    size_t local = 0;
    each(machine, model.machines)
        local += str_starts(pairs_get(machine->vm.config, "scsi0"), "local-lvm:");
    assert_int_equal(local, 3);
}

static void crowd_hosts(Arena *a, Inputs *inputs, World *world)
{
    (void)a;
    each(host, world->site.hosts) {
        host->memory = 16 * GIB;
        host->memory_used = host->memory_running = host->memory_assigned = 14 * GIB;
        StorageFacts *storage = host->storages.items;
        storage->total = storage->provisioned = 100 * GIB;
        storage->available = 30 * GIB;
        storage->thin = inputs->spec->storage_overcommit > 0;
    }
}

TEST(test_overcommit_goes_by_what_guests_are_assigned)
{
    Model model = model_new(a, cluster_grammar(a), 1);
    model.amend = crowd_hosts;
    assert_has(model_change(&model, "{}"), "raise placement.overcommit.memory");
    assert_has(model_change(&model, "placement: {overcommit: {memory: 1.2, storage: 1.5}}"), "too little free memory");
    assert_has(model_change(&model, "placement: {overcommit: {memory: 1.5, storage: 1.1}}"), "too little disk space");
    assert_has(
        model_change(&model,
                     "{placement: {overcommit: {memory: 1.5, storage: 1.5}}, pools: {work: {devices: [{pci: gpu}]}}}"),
        "too little free memory");
    assert_has(model_change(&model, "placement: {overcommit: {memory: 1.5, storage: 1.5}}"), "create");
}

static const Strings no_devices;

static void forbid_devices(Arena *a, Inputs *inputs, World *world)
{
    (void)a, (void)world;
    inputs->limits.devices = &no_devices;
}

TEST(test_an_admin_limits_a_cluster_to_some_devices)
{
    Model model = model_built(a, "nodes: {work-1: {devices: [{pci: gpu}]}}");
    model.amend = forbid_devices;
    assert_string_equal(model_change(&model, "nodes: {work-1: {devices: [{pci: gpu}]}}"), "");
    assert_has(model_change(&model, "pools: {work: {devices: [{pci: gpu}]}}"),
               "pools.work.devices: This cluster may not use the device gpu.");
}

TEST(test_hardware_that_cannot_start_is_refused_offline)
{
    static const char *const cases[][2] = {
        {"devices: [{pci: '0000:01:00.0'}]", "only root may give a VM a device by its address"},
        {"devices: [gpu]", "Write `{pci: NAME}`"},
        {"devices: [{pci: gpu, usb: zigbee}]", "one resource mapping"},
        {"machineType: pc, devices: [{pci: gpu, pcie: true}]", "Only the machine type q35"},
        {"hugePages: 2M", "only if it has NUMA"},
        {"hugePages: 1024, numa: true, memory: 4.5G", "whole number of huge pages"},
        {"diskOptions: {aio: native, cache: writeback}", "QEMU does not start"},
        {"balloon: 2G", "defaults.balloon"},
        {"storage: []", "It is empty"},
        {"cpuLimit: lots", "Write it like 1.5"},
    };
    const Grammar *grammar = cluster_grammar(a);
    for (size_t i = 0; i < COUNT(cases); i++) {
        Problems problems;
        cluster_parse(a, grammar, definition_with(a, str_format(a, "defaults: {%s}", cases[i][0])), &problems);
        assert_has(errors_of(a, &problems), cases[i][1]);
    }
}

TEST(test_an_image_changes_for_its_own_nodes_alone_and_not_to_lose_an_addons_extension)
{
    Model model = model_built(a, "addons: {longhorn: {}}");
    assert_string_equal(record_extensions(ledger_find(model.ledger, "cp-1")), "siderolabs/qemu-guest-agent");
    assert_has(record_extensions(ledger_find(model.ledger, "work-1")), "iscsi-tools");
    /* As 0.1.0 made it. */
    NodeRecord *first = ledger_find(model.ledger, "cp-1");
    json_object_set(first->settings, SETTING_EXTENSIONS,
                    jpack(a, "s", record_extensions(ledger_find(model.ledger, "work-1"))));
    json_object_del(first->settings, "kernelArgs.forUpgrades");
    assert_string_equal(model_change(&model, "addons: {longhorn: {}}"), "");

    const char *lines =
        model_change(&model, "{addons: {longhorn: {}}, nodes: {work-2: {extensions: [a/b], kernelArgs: [quiet]}}}");
    assert_has(lines, "work-2 upgrade: kernelArgs none → quiet");
    assert_false(str_matches(lines, "work-1|cp-1"));
    assert_has(model_change(&model, "{addons: {longhorn: {}}, nodes: {work-2: {kernelArgs: [quiet]}}}"),
               "work-2 upgrade: os.extensions a/b, ");
    assert_has(model_change(&model, "{addons: {longhorn: {}}, os: {kernelArgs: [quiet]}}"),
               "cp-1 upgrade: addons.unused longhorn → none");
    assert_string_equal(record_extensions(ledger_find(model.ledger, "cp-1")), "siderolabs/qemu-guest-agent; quiet");
}

TEST(test_a_gpu_addon_takes_the_one_pci_device_or_is_told_which)
{
    Problems problems;
    const Grammar *grammar = cluster_grammar(a);
    const Spec *spec = cluster_parse(
        a, grammar,
        definition_with(a, "{addons: {nvidia-gpu: {driver: proprietary}}, nodes: {work-1: {devices: [{pci: gpu}]}}}"),
        &problems);
    const NodeSpec *with = spec_node(spec, "work-1"), *without = spec_node(spec, "work-2");
    assert_string_equal(with->needed_extensions.items[1].value, "siderolabs/nonfree-kmod-nvidia-lts");
    assert_true(by_key(with->labels, "nvidia.com/gpu.present") && !without->needed_extensions.count &&
                !without->labels.count);
    cluster_parse(a, grammar,
                  definition_with(a, "{addons: {intel-gpu: {}}, defaults: {devices: [{pci: gpu}, {pci: nic}]}}"),
                  &problems);
    assert_has(errors_of(a, &problems), "Add `mapping` with one of: gpu, nic.");
}

TEST(test_adoption_describes_only_what_is_unusual)
{
    Model model =
        model_built(a, "nodes: {work-1: {sockets: 2, cpuLimit: 1.5, tpm: true, nicQueues: 2, devices: [{pci: gpu}]}}");
    assert_string_equal(jdump(a, machine_describe_unusual(a, vm_of(&model, "cp-1"))), "{}");
    assert_string_equal(
        jdump(a, machine_describe_unusual(a, vm_of(&model, "work-1"))),
        "{\"sockets\":2,\"cpuLimit\":1.5,\"tpm\":true,\"devices\":[{\"pci\":\"gpu\"}],\"nicQueues\":2}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nodes_go_where_a_device_is_free_and_one_too_many_is_refused),
        cmocka_unit_test(test_other_guests_count_and_one_that_is_off_gives_way_to_a_pinned_node),
        cmocka_unit_test(test_a_mediated_device_is_shared_as_far_as_it_goes),
        cmocka_unit_test(test_a_node_with_a_device_moves_while_it_is_off_and_only_to_a_host_with_one),
        cmocka_unit_test(test_what_the_definition_drops_goes_back_and_what_a_person_added_stays),
        cmocka_unit_test(test_a_data_disk_has_its_own_options_over_the_machines),
        cmocka_unit_test(test_numa_stays_until_root_has_taken_the_huge_pages_away),
        cmocka_unit_test(test_a_node_on_a_host_without_a_named_storage_stays_as_it_is),
        cmocka_unit_test(test_only_a_running_node_moves_between_zfs_and_another_kind_of_storage),
        cmocka_unit_test(test_a_storage_is_taken_by_host_or_as_the_first_that_fits),
        cmocka_unit_test(test_overcommit_goes_by_what_guests_are_assigned),
        cmocka_unit_test(test_an_admin_limits_a_cluster_to_some_devices),
        cmocka_unit_test(test_hardware_that_cannot_start_is_refused_offline),
        cmocka_unit_test(test_an_image_changes_for_its_own_nodes_alone_and_not_to_lose_an_addons_extension),
        cmocka_unit_test(test_a_gpu_addon_takes_the_one_pci_device_or_is_told_which),
        cmocka_unit_test(test_adoption_describes_only_what_is_unusual),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
