/* The table of VM settings. */
#include "model.h"

typedef struct {
    Model model;
    Vm *vm;
} Built;

static const char *with_defaults(Arena *a, const char *defaults)
{
    return definition_with(a, str_format(a, "{pools: {cp: {count: 1}, work: {count: 0}}, defaults: %s}", defaults));
}

static Built build(Arena *a, const char *defaults)
{
    Built built = {.model = model_new(a, cluster_grammar(a), 1)};
    const Spec *spec;
    Plan plan = model_plan(&built.model, with_defaults(a, defaults), &spec);
    model_apply(&built.model, &plan, spec, SIZE_MAX);
    built.vm = &built.model.machines.items[0].vm;
    return built;
}

/* Each as `path from>to effect: what is written`. */
static const char *differences(Arena *a, Built *built, const char *defaults)
{
    Problems problems;
    const Spec *spec = cluster_parse(a, built->model.grammar, with_defaults(a, defaults), &problems);
    assert_false(problems_block(&problems));
    Adjustments found = machine_compare(a, spec, spec->nodes.items, built->model.ledger->nodes.items, built->vm, NULL);
    Strings lines = {0};
    each(one, found)
        push(a, lines,
             str_format(a, "%s %s>%s %s: %s", one->field.path, jtext(a, one->field.from), jtext(a, one->field.to),
                        one->field.effect == EFFECT_LIVE      ? "live"
                        : one->field.effect == EFFECT_RESTART ? "restart"
                                                              : "replace",
                        one->kind == ADJUST_NOTHING ? "nothing" : properties_format(a, one->parameters, NULL)));
    return strings_join(a, lines, "\n");
}

static void set_by_hand(Arena *a, Built *built, const char *key, const char *value)
{
    pairs_set(a, &built->vm->config, key, value);
    built->vm->current = built->vm->config;
}

TEST(test_each_setting_names_a_key_that_definitions_have)
{
    const Grammar *grammar = cluster_grammar(a);
    json_t *schema = grammar_schema(a, grammar);
    Strings keys = machine_setting_keys(a), known = str_split(a, "network vmName", " ");
    each(member, grammar->machine->members)
        push(a, known, (*member)->name);
    each(key, keys)
        assert_string_equal(strings_have(known, *key) ? *key : "no such key", *key);
    assert_string_equal(strings_join(a, jstrings(a, jget(schema, "properties.ignore.items.enum")), " "),
                        "cores sockets balloon memory numa hugePages cpuType cpuFlags cpuLimit cpuWeight machineType "
                        "tpm devices firmware disk "
                        "dataDisks diskOptions network extraNics nicQueues vmName description tags startOnBoot "
                        "startOrder proxmoxPool labels taints power");
}

TEST(test_a_changed_setting_writes_its_own_key_alone_unless_it_is_ignored)
{
    static const char *const cases[][3] = {
        {"cores", "4", "cores 2>4 restart: cores=4"},
        {"memory", "6G", "memory 4GiB>6GiB restart: memory=6144"},
        {"cpuType", "host", "cpuType x86-64-v2-AES>host restart: cpu=host"},
        {"firmware", "uefi", "firmware bios>uefi replace: bios=ovmf"},
        {"disk", "30G", "disk 20GiB>30GiB restart: disk=scsi0,size=30720M"},

        {"sockets", "2", "sockets 1>2 restart: sockets=2"},
        {"numa", "1", "numa false>true restart: numa=1"},
        {"cpuFlags", "[-pcid, aes]", "cpuFlags null>+aes;-pcid restart: cpu=x86-64-v2-AES,flags=+aes;-pcid"},
        {"cpuLimit", "1.5", "cpuLimit 0>1.5 live: cpulimit=1.5"},
        {"cpuWeight", "200", "cpuWeight 100>200 live: cpuunits=200"},
        {"machineType", "i440fx", "machineType q35>pc restart: machine=pc"},
        {"tpm", "true", "tpm false>true restart: tpmstate0=local-lvm:1,version=v2.0"},
        {"devices", "[{pci: gpu}]", "devices.gpu null>PCI Express restart: hostpci0=mapping=gpu,pcie=1"},
        {"devices", "[{usb: zigbee}]", "devices.zigbee null>USB live: usb0=mapping=zigbee"},
        {"tags", "[gpu]", "tags slipway, home>gpu, home, slipway live: tags=gpu;home;slipway"},
        {"startOnBoot", "false", "startOnBoot true>false live: onboot=0"},
        {"startOrder", "3", "startOrder null>order=3 live: startup=order=3"},
        {"proxmoxPool", "k8s", "proxmoxPool null>k8s live: poolid=k8s"},
    };
    Built built = build(a, "{}");
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_string_equal(differences(a, &built, str_format(a, "{%s: %s}", cases[i][0], cases[i][1])), cases[i][2]);
        assert_string_equal(
            differences(a, &built, str_format(a, "{%s: %s, ignore: [%s]}", cases[i][0], cases[i][1], cases[i][0])), "");
    }
}

TEST(test_the_mark_is_no_part_of_the_description_and_outlasts_a_new_one)
{
    Built built = build(a, "{}");
    const char *mark = pairs_get(built.vm->config, "description");
    assert_has(mark, "cluster=home node=cp-1");
    assert_string_equal(differences(a, &built, "{description: Notes}"),
                        str_format(a, "description null>Notes live: description=Notes\n\n%s", mark));
    assert_string_equal(differences(a, &built, "{description: Notes, ignore: [description]}"), "");
    set_by_hand(a, &built, "description", str_format(a, "%s\nNotes\n", mark));
    assert_string_equal(differences(a, &built, "{description: Notes}"), "");
}

TEST(test_what_a_person_added_to_a_setting_stays)
{
    Built built = build(a, "{startOrder: 1}");
    set_by_hand(a, &built, "cpu", "cputype=kvm64,flags=+pcid");
    set_by_hand(a, &built, "startup", "order=2,down=60");
    set_by_hand(a, &built, "sockets", "2");
    set_by_hand(a, &built, "protection", "1");
    assert_string_equal(differences(a, &built, "{startOrder: 1}"),
                        "cores 4>2 restart: cores=2,sockets=1\n"
                        "cpuType kvm64>x86-64-v2-AES restart: cpu=x86-64-v2-AES,flags=+pcid\n"
                        "startOrder order=2,down=60>order=1,down=60 live: startup=order=1,down=60");
}

TEST(test_a_pending_change_is_dropped_or_needs_only_the_restart)
{
    Built built = build(a, "{}");
    pairs_set(a, &built.vm->config, "memory", "8192");
    assert_string_equal(differences(a, &built, "{}"), "memory 8GiB>4GiB live: memory=4096");
    assert_string_equal(differences(a, &built, "{memory: 8G}"), "memory 4GiB>8GiB restart: nothing");
    built.vm->running = false;
    assert_string_equal(differences(a, &built, "{memory: 8G}"), "");
}

TEST(test_adopting_a_vm_gives_the_keys_that_it_was_made_from)
{
    const char *given =
        "{\"cores\":3,\"cpuType\":\"host\",\"firmware\":\"uefi\",\"memory\":\"2560MiB\",\"startOnBoot\":false}";
    json_t *keys = jpack(a, "{}"), *bare = jpack(a, "{}");
    machine_describe_settings(a, build(a, given).vm, keys);
    assert_string_equal(jdump_canonical(a, keys), given);
    machine_describe_settings(a, &(Vm){0}, bare);
    assert_string_equal(
        jdump_canonical(a, bare),
        "{\"cores\":1,\"cpuType\":\"kvm64\",\"firmware\":\"bios\",\"memory\":\"512MiB\",\"startOnBoot\":false}");
}

TEST(test_the_nearest_path_decides_on_a_privilege_and_one_above_must_propagate)
{
    AUTO_ERROR error = {0};
    SiteFacts site = {0};
    assert_true(decode(a, &permissions_codec,
                       yaml_load(a, "{/vms/100: {B: 0}, /: {A: 1, B: 1}, /vms: {A: 1, C: 0}}", &error),
                       &site.permissions, "It", &error));
    assert_true(site_allows(&site, "/storage/x", "A") && site_allows(&site, "/vms/1000", "A"));
    assert_true(site_allows(&site, "/vms", "C") && site_allows(&site, "/vms/100", "B"));
    assert_false(site_allows(&site, "/vms/101", "C") || site_allows(&site, "/vms/100", "A") ||
                 site_allows(&site, "/vms", "B"));
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_setting_names_a_key_that_definitions_have),
        cmocka_unit_test(test_a_changed_setting_writes_its_own_key_alone_unless_it_is_ignored),
        cmocka_unit_test(test_the_mark_is_no_part_of_the_description_and_outlasts_a_new_one),
        cmocka_unit_test(test_what_a_person_added_to_a_setting_stays),
        cmocka_unit_test(test_a_pending_change_is_dropped_or_needs_only_the_restart),
        cmocka_unit_test(test_adopting_a_vm_gives_the_keys_that_it_was_made_from),
        cmocka_unit_test(test_the_nearest_path_decides_on_a_privilege_and_one_above_must_propagate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
