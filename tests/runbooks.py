"""Follows a runbook of the manual, with its commands as they are written."""

import json
import re
import textwrap

from harness import BINARY, ROOT

PAGE = ROOT / "docs/runbooks.md"


def commands_by_title():
    sections = re.findall(r"^## ([^\n]*)(.*?)(?=^## |\Z)", PAGE.read_text(), re.M | re.S)
    return {
        title: [textwrap.dedent(block).strip() for block in re.findall(r"```sh\n(.*?) *```", text, re.S)]
        for title, text in sections
    }


class Runbook:
    def __init__(self, demo, title):
        self.demo, self.title, self.left = demo, title, commands_by_title()[title]

    def step(self, more="", job=7, host="pve2", before="", **options):
        """`more` goes after its last command, such as `--yes` in the place of a person's answer."""
        script = self.left.pop(0)
        for example, own in {"7": job, "home": "lab", "pve2": host}.items():
            script = re.sub(rf"\b{example}\b", str(own), script)
        setup = f"PATH={BINARY.parent}:$PATH\n{before}"
        result = self.demo.run("bash", "-ec", f"{setup}\n{script} {more}", **options)
        return result.stdout if "--json" in more else result.stdout + result.stderr

    def kubectl(self):
        return self.step(before="export KUBECONFIG=homelab.kubeconfig")

    def start(self, more="", **options):
        """Returns the job, so that the test can go on beside it."""
        return json.loads(self.step(f"{more} --detach --json", **options))["job"]

    def finish(self):
        assert len(self.left) == 1 and self.left[0].endswith("--check"), self.left
        return self.step()

    def is_named_in(self, output):
        """With an address at which the server has it, for anyone."""
        path, anchor = re.search(rf"Runbook: {self.title}\n  https://[^/]+(/\S+)#(\S+)", output).groups()
        return f'<h2 id="{anchor}">{self.title}</h2>' in self.demo.http("GET", path, token=False).text
