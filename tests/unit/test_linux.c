#include "support.h"

#include "../../server/clients/ssh/ssh.h"

#define CLUSTER(text) "kubernetes: {clusterConfiguration: " text "}"
#define AT "kubernetes.clusterConfiguration."
#define FLAG(component, name, value) CLUSTER("{" component ": {extraArgs: [{name: " name ", value: \"" value "\"}]}}")
#define CLOUD(text) "os: {cloudConfig: " text "}"
#define WRITES(path) CLOUD("{write_files: [{path: " path "}]}")

static Problems problems_of(Arena *a, const char *changes)
{
    AUTO_ERROR error = {0};
    json_t *definition = yaml_load(a, definition_with(a, changes), &error);
    jset(definition, "os.version", NULL);
    jmerge(definition, yaml_load(a, "os: {flavor: kubeadm, image: debian-13}", &error));
    Problems problems;
    assert_non_null(cluster_parse(a, cluster_grammar(a), yaml_dump(a, definition), &problems));
    return problems;
}

/* Each case is the change, the path of its one problem, and a part of that one's message or hint. */
static void expect(Arena *a, Severity severity, const char *const (*cases)[3], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        Problems problems = problems_of(a, cases[i][0]);
        Strings paths = {0};
        each(problem, problems.list)
            push(a, paths, problem->path);
        assert_string_equal(strings_join(a, paths, " "), cases[i][1]);
        each(problem, problems.list) {
            assert_int_equal(problem->severity, severity);
            assert_has(str_format(a, "%s %s", problem->message, problem->hint), cases[i][2]);
        }
    }
}

TEST(test_what_would_break_the_cluster_is_refused_at_its_key)
{
    static const char *const cases[][3] = {
        {CLUSTER("{kubernetesVersion: v1.33.4}"), AT "kubernetesVersion", "Use kubernetes.version."},
        {CLUSTER("{controlPlaneEndpoint: other}"), AT "controlPlaneEndpoint", "network.vip"},
        {CLUSTER("{networking: {podSubnet: null}}"), AT "networking.podSubnet", "This removes"},
        {CLUSTER("{apiServer: {certSANs: [a]}}"), AT "apiServer.certSANs", "kubernetes.apiNames"},
        {CLUSTER("{proxy: {disabled: false}}"), AT "proxy", "kubernetes.cni: system"},
        {CLUSTER("{proxy: null}"), AT "proxy", "Cilium replaces it"},
        {CLUSTER("{etcd: {local: {dataDir: /var/mnt/etcd}}}"), AT "etcd.local.dataDir", "/var/mnt/data/etcd"},
        {CLUSTER("{etcd: {local: {dataDir: \"/a/b,dst=/\"}}}"), AT "etcd.local.dataDir", "plain path"},
        {CLUSTER("{scheduler: {extraArgs: {v: \"2\"}}}"), AT "scheduler.extraArgs", "is a list"},
        {CLUSTER("{scheduler: {extraArgs: [{name: v, value: 2}]}}"), AT "scheduler.extraArgs[0]", "quotes"},
        {FLAG("apiServer", "secure-port", "443"), AT "apiServer.extraArgs[0]", "kubernetes.endpoint"},
        {FLAG("apiServer", "anonymous-auth", "false"), AT "apiServer.extraArgs[0]", "no node could join"},
        {FLAG("apiServer", "authorization-mode", "RBAC"), AT "apiServer.extraArgs[0]", "Node,RBAC"},
        {FLAG("controllerManager", "cluster-cidr", "10.0.0.0/8"), AT "controllerManager.extraArgs[0]", "podSubnet"},
        {FLAG("controllerManager", "allocate-node-cidrs", "false"), AT "controllerManager.extraArgs[0]", "Cilium"},
        {CLOUD("{hostname: other}"), "os.cloudConfig.hostname", "CLUSTER-POOL-N"},
        {CLOUD("{users: null}"), "os.cloudConfig.users", "must be a list"},
        {"pools: {work: {cloudConfig: {network: {}}}}", "pools.work.cloudConfig.network", "extraNics"},
        {WRITES("/etc/ssh/sshd_config.d/10-slipway.conf"), "os.cloudConfig.write_files[0]", "ssh.port"},
        {WRITES("/home/ops/.ssh/authorized_keys"), "os.cloudConfig.write_files[0]", "ssh.authorizedKeys"},
        {WRITES("/etc/kubernetes/pki/ca.key"), "os.cloudConfig.write_files[0]", "authorities"},
        {"{" CLOUD("{mounts: [[sdb, /var/mnt/data1]]}") ", defaults: {dataDisks: [{size: 1GiB, mount: true}]}}",
         "os.cloudConfig.mounts[0]", "dataDisks"},
    };
    expect(a, SEVERITY_ERROR, cases, COUNT(cases));
}

TEST(test_what_is_followed_or_has_no_effect_gets_a_warning)
{
    static const char *const cases[][3] = {
        {CLUSTER("{clusterName: other}"), AT "clusterName", "kubeadm uses yours"},
        {CLUSTER("{imageRepository: registry.example.com}"), AT "imageRepository", "os.registryMirrors"},
        {CLUSTER("{caCertificateValidityPeriod: 1h}"), AT "caCertificateValidityPeriod", "no effect"},
        {CLUSTER("{maxPods: 200}"), AT "maxPods", "kubeadm ignores it"},
        {CLUSTER("{dns: {disabled: true}}"), AT "dns.disabled", "verify.skip"},
        {"kubernetes: {cni: system, clusterConfiguration: {proxy: {disabled: true}}}", AT "proxy", "Services"},
        {CLOUD("{ssh_pwauth: true}"), "os.cloudConfig.ssh_pwauth", "instead of Slipway's"},
        {CLOUD("{swap: {size: auto}}"), "os.cloudConfig.swap", "turns swap off"},
        {CLOUD("{ssh_authorized_keys: [key]}"), "os.cloudConfig.ssh_authorized_keys", "ssh.authorizedKeys"},
        {CLOUD("{users: [{name: ops, shell: /bin/zsh}]}"), "os.cloudConfig.users[0]", "shell has no effect"},
        {"{" CLOUD("{ntp: {enabled: true}}") ", network: {ntp: [192.0.2.1]}}", "os.cloudConfig.ntp", "network.ntp"},
        {WRITES("/etc/containerd/config.toml"), "os.cloudConfig.write_files[0]", "os.registryMirrors"},
        {"os: {packages: [kubelet]}", "os.packages", "kubernetes.version"},
    };
    expect(a, SEVERITY_WARNING, cases, COUNT(cases));
}

TEST(test_what_agrees_with_slipway_gets_no_problem)
{
    static const char *const cases[][3] = {
        {CLUSTER("{kind: ClusterConfiguration, proxy: {disabled: true}, clusterName: home}"), ""},
        {CLUSTER("{etcd: {local: {dataDir: /var/mnt/data/etcd}}}"), ""},
        {FLAG("apiServer", "authorization-mode", "Node,RBAC,Webhook"), ""},
        {FLAG("scheduler", "bind-address", "192.0.2.11"), ""},
        {CLOUD("{ssh_pwauth: false, users: [default, {name: ops, groups: [adm]}], ssh_authorized_keys: [key]}"), ""},
        {WRITES("/etc/kubernetes/pki/encryption.yaml"), ""},
    };
    expect(a, SEVERITY_WARNING, cases, COUNT(cases));
}

TEST(test_a_refused_login_never_runs_up_sshds_penalty)
{
    Tools *tools = NEW(a, Tools);
    SshTarget target = {1, 22, "ops", {.public_line = "key"}, "host key", .tools = tools}, other = target;
    int64_t debt_until = 0, tries = 0;
    for (int64_t now = 0; now < 10 * MINUTE; now += 50) {
        if (ssh_standing_refusal(&target, now))
            continue;
        /* While one caller tries, no other does. */
        assert_true(!tries++ || ssh_standing_refusal(&target, now));
        ssh_note_login(&target, SSH_REFUSED_KEY, now);
        debt_until = (debt_until > now ? debt_until : now) + 5 * SECOND;
        assert_true(debt_until - now < 15 * SECOND);
    }
    assert_true(tries > 60);
    other.host_key = "a new machine's";
    assert_int_equal(ssh_standing_refusal(&other, 10 * MINUTE), SSH_NOT_REFUSED);
    ssh_note_login(&target, SSH_NOT_REFUSED, 10 * MINUTE);
    assert_int_equal(ssh_standing_refusal(&target, 10 * MINUTE), SSH_NOT_REFUSED);
}

TEST(test_a_public_key_is_refused_wherever_it_was_cut_off)
{
    const char *key = ssh_key_from_seed(a, &(CryptoKey){{1}}).public_line;
    for (int size = (int)strlen("ssh-ed25519 AAAAC"); size <= (int)strlen(key); size++) {
        Problems problems = problems_of(a, str_format(a, "ssh: {authorizedKeys: [%s, %.*s ada]}", key, size, key));
        assert_int_equal(problems_at(&problems, "ssh.authorizedKeys[1]"), key[size] != 0);
        assert_false(problems_at(&problems, "ssh.authorizedKeys[0]"));
    }
}

int main(void)
{
    base_init();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_what_would_break_the_cluster_is_refused_at_its_key),
        cmocka_unit_test(test_what_is_followed_or_has_no_effect_gets_a_warning),
        cmocka_unit_test(test_what_agrees_with_slipway_gets_no_problem),
        cmocka_unit_test(test_a_refused_login_never_runs_up_sshds_penalty),
        cmocka_unit_test(test_a_public_key_is_refused_wherever_it_was_cut_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
