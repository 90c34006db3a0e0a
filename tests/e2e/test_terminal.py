"""What a new user meets in the terminal, before there is a cluster."""

import re

from terminal import fitting, on_terminal


def test_help_leads_to_a_first_definition(demo):
    assert re.findall(r"^  (\w+) [A-Z]+ ", fitting(demo, "help"), re.M) == [
        "login",
        "init",
        "plan",
        "apply",
        "kubeconfig",
    ]
    every = re.findall(r"^\| `([a-z].*?)` \|", demo.cli("help", "--markdown").stdout, re.M)
    listed = fitting(demo, "help", "--all")
    assert len(every) > 100 and [command for command in every if f"  {command}" not in listed] == []
    assert "--planned-by" in fitting(demo, "apply", "--help") and "node logs" in fitting(demo, "node", status=1)
    typos = {"aply": "apply", "nodes lsit": "node list", "logs": "node logs, job logs", "cluster delete x": "destroy"}
    for typed, meant in typos.items():
        assert f"Did you mean: {meant}?" in demo.cli(*typed.split(), status=1).stderr

    fitting(demo, "init", "first")
    assert "storage: local-lvm  # Or: ceph." in (demo.folder / "first.yaml").read_text()
    assert "exists" in demo.cli("init", "first", status=1).stderr
    (demo.folder / "more").write_text("pools: {work: {count: 4}}")
    assert "4 worker" in demo.cli("validate", "-f", "first.yaml", "more").stdout
    assert "+ create work-1, work-2, work-3, work-4" in fitting(demo, "plan", "first.yaml", "-f", "more")
    assert "Nothing was changed." in fitting(demo, "apply", "first.yaml", typed="n\n", status=1)
    assert "--quiet and --verbose do not go together" in demo.cli("apply", "-yqvf", "first.yaml", status=1).stderr
    assert "--limit is given twice" in demo.cli("job", "list", "--limit=1", "--limit=2", status=1).stderr
    assert "--file is given twice" in demo.cli("secret", "set", "a", "-f", "more", "-f", "first.yaml", status=1).stderr
    assert demo.cli("api", "GET", "/metrics").stdout.startswith("# ")

    for shell in ("bash", "zsh", "fish"):
        (demo.folder / shell).write_text(demo.cli("completions", shell).stdout)
    assert demo.run("fish", "-N", "-c", "source fish; complete -C 'slipway host drain lab p'").stdout.split() == [
        "pve1",
        "pve2",
        "pve3",
    ]
    keys = "autoload -U compinit; compinit -u -D; . ./zsh\nslipway host list l\t--json\nexit\n"
    assert '"name": "pve3"' in on_terminal(demo, "-f", typed=keys, program="zsh")
    assert '"name": "pve3"' in on_terminal(demo, "--norc", typed=". ./bash\n" + keys.partition("\n")[2], program="bash")

    demo.cli("channel", "set", "chat", "--kind=slack", stdin="https://127.0.0.1:9/services/T/B/hook")
    demo.cli("channel", "set", "chat", "--events=job.failed", "--events=job.cancelled")
    assert demo.json("channel", "list")[0]["events"] == ["job.failed", "job.cancelled"]
    demo.cli("channel", "test", "chat", status=1)
    assert "hook" not in fitting(demo, "channel", "list")
    demo.cli("channel", "remove", "chat")
    assert "is a secret" in demo.cli("settings", "set", "backup.passphrase", "in the open", status=1).stderr
    demo.cli("settings", "set", "backup.passphrase", stdin="a long passphrase")
    demo.cli("settings", "set", "backup.every", "24h")
    demo.cli("settings", "set", "backup.keep", "3")
    assert demo.json("settings", "unset", "backup.every")["backup"] == {"keep": 3, "passphrase": True}
    assert re.search(r"backup.passphrase +\(set\)", fitting(demo, "settings", "show"))
