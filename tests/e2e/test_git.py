"""A change goes from a branch to a cluster with the example pipelines' own commands."""

import http.server
import json
import threading
from urllib.parse import parse_qs

import pytest
import yaml
from harness import ROOT, actions, definition, messages, until
from terminal import fitting

GITHUB = yaml.safe_load((ROOT / "examples/pipelines/github.yml").read_text())
GITLAB = yaml.safe_load((ROOT / "examples/pipelines/gitlab.yml").read_text())
FILES = ("repo/clusters/base.yaml", "repo/clusters/homelab.yaml")
SECRET = "s3cr3t-value"


@pytest.fixture
def forge():
    """Takes comments as GitHub's and GitLab's APIs do."""
    comments = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            if (self.path, self.headers["Authorization"]) == ("/repos/me/infra/issues/7/comments", "token forge"):
                comments.append(json.loads(body)["body"])
            elif (self.path, self.headers["PRIVATE-TOKEN"]) == ("/projects/3/merge_requests/7/notes", "forge"):
                comments.append(parse_qs(body)["body"][0])
            else:
                return self.send_error(404)
            self.send_response(201)
            return self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", comments
        server.shutdown()


class Repository:
    def __init__(self, demo, forge):
        self.demo, (url, self.comments) = demo, forge
        (demo.folder / "repo/clusters").mkdir(parents=True)
        (demo.folder / "repo/clusters/slipway.crt").symlink_to(demo.env["SLIPWAY_CACERT"])
        self.git("init", "-q")
        self.tokens = {}
        for job, role in {"plan": "planner", "apply": "operator"}.items():
            demo.cli("service-account", "create", f"ci-{job}", "--grant", f"homelab={role}")
            self.tokens[job] = demo.cli("token", "create", "ci", "--account", f"ci-{job}").stdout.strip()
        self.env = {"GITHUB_API_URL": url, "GITHUB_REPOSITORY": "me/infra", "NUMBER": 7, "FORGE_TOKEN": "forge"}
        self.env |= {"CI_API_V4_URL": url, "CI_PROJECT_ID": 3, "CI_MERGE_REQUEST_IID": 7, "COMMENT_TOKEN": "forge"}

    def git(self, *argv):
        return self.demo.run("git", "-C", "repo", "-c", "user.name=a", "-c", "user.email=a@example.com", *argv).stdout

    def commit(self, title, base, overlay):
        for name, content in zip(FILES, (base, overlay), strict=True):
            (self.demo.folder / name).write_text(self.demo.text_of(content))
        self.git("add", "clusters")
        self.git("commit", "-qm", title)
        self.env |= {"TITLE": title, "CI_MERGE_REQUEST_TITLE": title}
        return self.git("rev-parse", "HEAD").strip()

    def run(self, pipeline, job, status=0):
        if pipeline is GITHUB:
            script, variables = GITHUB["jobs"][job]["steps"][-1]["run"], GITHUB["env"]
        else:
            script, variables = "\n".join(GITLAB[job]["script"]), GITLAB["variables"]
        env = variables | self.env | {"SLIPWAY_URL": self.demo.env["SLIPWAY_URL"], "SLIPWAY_TOKEN": self.tokens[job]}
        settings = [f"{name}={value}" for name, value in env.items()]
        return self.demo.run("env", "-C", "repo", *settings, "bash", "-eo", "pipefail", "-c", script, status=status)


def patched(swappiness, **more):
    machine = {"sysctls": {"vm.swappiness": swappiness}} | more
    return {"os": {"patches": [{"machine": machine}]}, "pools": {"work": {"count": 2}}}


def build(demo, repository):
    for name in ("shop", "age-key"):
        demo.cli("secret", "set", name, stdin=SECRET)
    values = {"replicas": 1, "token": {"$secret": "shop"}}
    chart = {"repository": demo.json("site", "list")[0]["mirrors"]["charts"], "chart": "web", "version": "1.0.0"}
    flux = {"repository": "https://git.example.com/me/infra.git", "sopsKey": "age-key", "prune": True}
    base = definition(1, 0, charts={"shop": chart | {"values": values}}, addons={"flux": flux})
    repository.commit("Begin", base, patched("10"))
    repository.run(GITHUB, "plan")
    assert "+ create work-1, work-2" in repository.comments[-1] and "Only an admin" in repository.comments[-1]
    assert "needs the admin role" in repository.run(GITHUB, "apply", status=1).stderr
    built = demo.cli("apply", *FILES, "--planned-by", "ci-plan", "--yes").stdout
    progress = built.partition("has started")[2].splitlines()
    assert len(progress) < 35 and any(line.endswith("work-2   done") for line in progress), built
    root = demo.get("-n", "flux-system", "kustomization", "root")["spec"]
    key = demo.get("-n", "flux-system", "secret", root["decryption"]["secretRef"]["name"])["data"]
    assert (
        list(key) == ["age.agekey"]
        and "secretRef" not in demo.get("-n", "flux-system", "gitrepository", "root")["spec"]
    )
    return base


def review(demo, repository, base):
    base["charts"]["shop"]["values"] |= {"replicas": 2, "note": "``` @everyone", "adminPassword": "hunter2"}
    title = 'Swap "more"; $(touch x)'
    commit = repository.commit(title, base, patched("20"))
    repository.run(GITLAB, "plan")
    comment = repository.comments[-1]
    assert "! update cp-1, work-1, work-2" in comment and "The configuration of cp-1, work-1, work-2:" in comment
    assert '-           vm.swappiness: "10"\n+           vm.swappiness: "20"' in comment and "\n``````diff\n" in comment
    assert "+     replicas: 2" in comment and "adminPassword: (new secret)" in comment and "hunter2" not in comment
    assert "vm.swappiness" in fitting(demo, "plan", *FILES)

    with demo.using(repository.tokens["plan"]):
        plan = demo.json("plan", "-f", FILES[0], "-f", FILES[1])
        assert "operator" in demo.cli("apply", "--plan", plan["id"], "--yes", status=1).stderr
        assert "Only an admin" in demo.cli("token", "create", "more", status=1).stderr
        demo.api("DELETE", f"/plans/{plan['id']}", status=403)
    assert plan["changes"][0]["fields"][0]["diff"].startswith("--- a/os.patches\n+++ b/os.patches\n@@ ")
    assert "other files" in demo.cli("apply", FILES[0], "--plan", plan["id"], "--yes", status=1).stderr
    demo.by_hand("homelab-work-1", "POST", "/config", onboot=0)
    assert "would now do something else" in demo.cli("apply", "--plan", plan["id"], "--yes", status=1).stderr
    for _ in range(2):
        assert "would now do something else" in repository.run(GITLAB, "apply", status=1).stderr
    demo.by_hand("homelab-work-1", "POST", "/config", onboot=1)
    demo.browse("review", plan=plan["id"])

    repository.run(GITLAB, "plan")
    repository.run(GITLAB, "apply")
    assert "No changes for homelab" in repository.run(GITLAB, "apply").stdout and len(demo.json("job", "list")) == 2
    assert "Revision 2 of homelab was applied after" in demo.cli("apply", "--plan", plan["id"], status=1).stderr
    job, revision = demo.json("job", "show", 2), demo.json("revision", "list", "homelab")[0]
    entry = demo.json("audit", "list", "--action=plan.approve", "--outcome=ok")[0]
    assert {(said["message"], said["commit"]) for said in (job, revision, entry["details"])} == {(title, commit)}
    assert (revision["author"], revision["approvedBy"]) == ("ci-plan", "ci-apply") and "swappiness" not in str(
        [job, entry]
    )
    again = demo.json("apply", *FILES, "--yes", "--detach")
    assert (again["job"], again["unchanged"]) == (2, True)

    repository.commit("Break it", base, "pools:\n  work: {count: many}\n")
    repository.run(GITHUB, "plan", status=1)
    assert "clusters/homelab.yaml:2:17: pools.work.count" in repository.comments[-1]
    assert "no plan of exactly this definition" in repository.run(GITHUB, "apply", status=1).stderr


def edit_by_hand(demo, repository, base):
    chart = f"{base['charts']['shop']['repository']}/web-1.0.0.tgz"
    demo.helm(
        "upgrade", "shop", chart, "-n", "shop", "--reuse-values", "--set", f"replicas=3,copy={SECRET},token=by-hand"
    )
    assert actions({"changes": demo.json("cluster", "show", "homelab")["drift"]}) == {"charts.shop": "update"}
    (field,) = demo.json("plan", "homelab")["changes"][0]["fields"]
    assert "-replicas: 3\n+replicas: 2\n" in field["diff"] and "-copy: (old secret)" in field["diff"]
    assert "(another value)" in field["diff"] and "by-hand" not in field["diff"]

    del base["addons"]
    repository.commit("Do without Flux", base, patched("20", env={"TOKEN_FILE": {"$secret": "shop"}}))
    plan = demo.json("plan", *FILES)
    assert "TOKEN_FILE: (new secret)" in plan["configurations"][0]["diff"] and SECRET not in str(plan)
    repository.commit("Do without Flux", base, patched("20"))
    repository.run(GITHUB, "plan")
    repository.run(GITHUB, "apply")
    assert json.loads(demo.helm("get", "values", "shop", "-n", "shop", "-o", "json"))["replicas"] == 2
    assert "flux" not in demo.releases() and demo.get("crd", "kustomizations.kustomize.toolkit.fluxcd.io")
    demo.helm("upgrade", "shop", chart.replace("1.0.0", "1.1.0"), "-n", "shop", "--reuse-values")
    plan = demo.json("plan", "homelab")
    assert plan["changes"] == [] and "Write `version: 1.1.0`" in messages(plan, "warning")


def look_around(demo):
    assert "work-2" in fitting(demo, "node", "list", "homelab")
    assert "kubelet" in fitting(demo, "node", "show", "homelab", "homelab-work-2")
    assert "kubelet" in demo.cli("node", "logs", "homelab", "work-2", status=1).stderr
    assert demo.json("node", "logs", "homelab", "homelab-work-2", "kubelet", "--limit=1")["lines"]
    for command in (
        "cluster list",
        "cluster show homelab",
        "job list",
        "job show 2",
        "revision list homelab",
        "audit list",
    ):
        fitting(demo, *command.split())
    assert demo.cli("completions", "--", "node", "drain", "-y", "homelab").stdout.split()[:3] == [
        "cp-1",
        "work-1",
        "work-2",
    ]

    other = {"kind": "Config", "contexts": [{"name": "other", "context": {"cluster": "other"}}], "clusters": None}
    (demo.folder / ".kube").mkdir(exist_ok=True)
    (demo.folder / ".kube/config").write_text(yaml.safe_dump(other))
    assert "--merge" in demo.cli("kubeconfig", "homelab", "--output=.kube/config", status=1).stderr
    for _ in range(2):
        demo.cli("kubeconfig", "homelab", "--merge")
    assert demo.run("kubectl", "config", "get-contexts", "-o=name").stdout.split() == ["admin@homelab", "other"]
    assert "homelab-cp-1" in demo.run("kubectl", "get", "nodes").stdout
    demo.cli("talosconfig", "homelab", "--merge")
    assert "homelab" in demo.run("talosctl", "config", "contexts").stdout
    assert (demo.folder / ".talos/config").stat().st_mode & 0o777 == 0o600

    assert "[==========]" in fitting(demo, "node", "drain", "homelab", "homelab-work-2", typed="y\n")
    demo.lab("/guests/homelab-work-2", {"kubeletDown": True})
    until(lambda: demo.cli("cluster", "show", "homelab", "--check", status=None).returncode == 2, "the node to fail")
    ended = demo.cli("apply", "homelab", "--yes", "--quiet")
    assert ended.stdout == "" and "homelab is degraded. work-2 is not ready." in ended.stderr


def test_a_change_goes_from_a_branch_to_the_cluster(demo, forge):
    repository = Repository(demo, forge)
    base = build(demo, repository)
    review(demo, repository, base)
    edit_by_hand(demo, repository, base)
    look_around(demo)
