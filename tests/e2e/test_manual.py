"""The manual says what the program does, and its examples run."""

import re
import shlex

import jsonschema
import yaml
from harness import ROOT, address, definition, example_in, moved_to_the_lab
from runbooks import commands_by_title

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def shape_of(line):
    """Without its numbers, and without the node that the scheduler chose for a pod."""
    return " ".join(re.sub(r"\d+|(?<= on )homelab-\w+-\d", "0", line).split())


def test_the_first_cluster_is_built_as_written_and_prints_what_the_page_shows(demo):
    page = ROOT / "docs/getting-started.md"
    (demo.folder / "homelab.yaml").write_text(moved_to_the_lab(blocks(page, "yaml")[0]).replace(": home\n", ": lab\n"))
    transcript = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", "".join(blocks(page, "console")), re.M)
    assert len(transcript) > 10
    for command, shown in transcript:
        printed = demo.run("bash", "-ec", re.sub(r"\bhome\b", "lab", command)).stdout
        assert set(map(shape_of, shown.splitlines())) - {"...", *map(shape_of, printed.splitlines())} == set(), printed
        if "cluster show" in command:
            assert len(demo.ready_nodes()) == 3
    assert demo.vms() == {}


def test_the_reference_pages_and_every_example_match_the_program(demo):
    assert (ROOT / "docs/keys.md").read_text() == demo.cli("schema", "--markdown").stdout
    assert (ROOT / "docs/cli.md").read_text() == demo.cli("help", "--markdown").stdout
    setup = demo.json("site", "setup")
    commands = [step["command"] for part in (setup, *setup["addonTokens"]) for step in part["commands"]]
    assert [command for command in commands if command not in (ROOT / "docs/sites.md").read_text()] == []
    for example in (ROOT / "examples").glob("*.yaml"):
        plan = demo.json("plan", "-f", example_in(demo.folder, example.name))
        assert plan["id"], example.name
    schema = demo.json("schema")
    jsonschema.validate(demo.json("validate", ROOT / "examples/homelab.yaml")["spec"], schema)

    base = definition(3, 3)
    base["network"]["loadBalancerRange"] = f"{address(200)}-{address(220)}"
    tried = 0
    for block in (block for page in PAGES for block in blocks(page, "yaml")):
        content = yaml.safe_load(block)
        if request := re.match(r"# slipway (\w+ set .*) -f", block):
            body = re.sub(r"https://\w+.example.com", "https://127.0.0.1:9", block)
            result = demo.cli(*request[1].split(), "-f", "-", stdin=body, status=None)
            # A provider is asked at once, after the request has been found valid.
            assert result.returncode == 0 or "provider cannot be reached" in result.stderr, result.stderr
        elif block.startswith("# server/addons/catalog/"):
            entry = yaml.safe_load((ROOT / block.split()[1]).read_text())
            assert entry["summary"].startswith(content["summary"]) and entry | {"summary": ""} == content | {
                "summary": ""
            }
        elif isinstance(content, dict):
            demo.cli("validate", "-", stdin=demo.text_of(base | content))
        tried += isinstance(content, dict)
    assert tried >= 7


def test_a_test_follows_each_runbook():
    tests = "".join(path.read_text() for path in (ROOT / "tests/e2e").glob("*.py"))
    assert set(re.findall(r'Runbook\(demo, "(.*?)"', tests)) == commands_by_title().keys()


def test_every_command_and_link_in_the_manual_exists():
    reference = (ROOT / "docs/cli.md").read_text()
    rows = re.findall(r"^\| `([a-z -]+?)(?: [A-Z\[].*?)?` \| .*? \| (.*?) \|", reference, re.M)
    known = {name: {"--json", *re.findall("--[a-z-]+", options)} for name, options in rows} | {
        "help": {"--markdown", "--all"}
    }
    for page in PAGES:
        text = page.read_text().replace("\\\n", "")
        for line in re.findall(r"(?:^|`|^ +|^\$ )slipway ([a-z][^`\n]*)", text, re.M):
            words = shlex.split(line)
            name = next((name for name in (" ".join(words[:2]), words[0]) if name in known), None)
            assert name and {word for word in words if word.startswith("--")} <= known[name], f"{page.name}: {line}"
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
            target = page.parent / file if file else page
            headings = re.findall("^#+ (.*)", target.read_text(), re.M) if anchor else []
            assert target.exists(), f"{page.name}: {file}"
            assert not anchor or anchor in [re.sub("[^a-z0-9 -]", "", h.lower()).replace(" ", "-") for h in headings], (
                anchor
            )
