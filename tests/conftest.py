"""Gives each test a lab and a server. It fails the test on any referee entry or sanitizer report."""

import contextlib
import copy
import functools
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import ROOT, Demo, address, definition
from lab.kube.spares import Spares


def pytest_addoption(parser):
    parser.addoption(
        "--everything",
        action="store_true",
        help="every test on both Proxmox versions and flavors, and every kill point",
    )


def wake_less_often():
    """Where workers outnumber the cores. A test's programs mostly wait for each other, and waking one is slow in a VM,
    above all on another core. They inherit these settings."""
    cores, workers = sorted(os.sched_getaffinity(0)), int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "0"))
    if workers > len(cores):
        number = int(os.environ["PYTEST_XDIST_WORKER"][2:])
        # Those that are left over go wherever a core is idle.
        if number < workers - workers % len(cores):
            os.sched_setaffinity(0, {cores[number % len(cores)]})
        # A busy Go program has a thread that sleeps for 20 microseconds at a time.
        Path("/proc/self/timerslack_ns").write_text("4000000")


def pytest_configure(config):
    wake_less_often()
    config.addinivalue_line("markers", "both_versions: always runs as Proxmox 8 and as 9")
    config.addinivalue_line("markers", "one_flavor(name): runs for the other only with --everything")
    config.addinivalue_line("markers", "demo(*options): more options for the demo")
    config.addinivalue_line("markers", "shares_lab: changes nothing, so it takes turns with others on one lab")


def pytest_generate_tests(metafunc):
    if "flavor" in metafunc.fixturenames:
        one = not metafunc.config.getoption("everything") and metafunc.definition.get_closest_marker("one_flavor")
        metafunc.parametrize("flavor", one.args if one else ["talos", "kubeadm"])
    if "pve" in metafunc.fixturenames:
        both = metafunc.config.getoption("everything") or metafunc.definition.get_closest_marker("both_versions")
        metafunc.parametrize(
            "pve", [8, 9] if both else [int(os.environ.get("LAB_PVE_VERSION", "9"))], ids=lambda major: f"pve{major}"
        )


@contextlib.contextmanager
def judged(running):
    try:
        yield running
        violations = running.lab("/report")["violations"]
    finally:
        log = running.stop()
    assert violations == running.expected_violations
    signs = "Sanitizer", "runtime error", "Traceback", "cannot build JSON", "The server crashed"
    assert not any(sign in log for sign in signs), log


@pytest.fixture(scope="session")
def shared_demos(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield functools.cache(lambda pve: stack.enter_context(judged(Demo(tmp_path_factory.mktemp("lab"), pve, ()))))


@pytest.fixture(scope="session")
def talosctl_memory(tmp_path_factory):
    folder = tmp_path_factory.mktemp("talosctl")
    (folder / "taken").mkdir()
    # Workers have their folders side by side, in one for the whole run.
    answers = (folder.parents[1] if "PYTEST_XDIST_WORKER" in os.environ else folder) / "talosctl-answers"
    answers.mkdir(exist_ok=True)
    (folder / "answers").symlink_to(answers)
    subnets = {address("", number): f"@subnet{number}@" for number in range(4)}
    for name, pairs in (("subnets-to-marks", subnets.items()), ("marks-to-subnets", map(reversed, subnets.items()))):
        (folder / f"{name}.sed").write_text("".join(f"s/{re.escape(old)}/{new}/g\n" for old, new in pairs))
    (folder / "real-talosctl").symlink_to(shutil.which("talosctl"))
    (folder / "talosctl").symlink_to(ROOT / "tests/remembering_talosctl.sh")
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"
    return folder


@pytest.fixture(scope="session")
def spares(tmp_path_factory):
    owned = Spares(tmp_path_factory.mktemp("spares"))
    os.environ["LAB_SPARES"] = str(owned.folder)
    with owned.lock:
        yield


@pytest.fixture
def demo(request, tmp_path, pve, talosctl_memory, spares, shared_demos):
    for taken in (talosctl_memory / "taken").iterdir():
        taken.rmdir()
    if request.node.get_closest_marker("shares_lab"):
        shared = shared_demos(pve)
        own = copy.copy(shared)
        own.env = dict(shared.env)
        yield own
        assert shared.lab("/report")["writes"] == 0 and shared.api("GET", "/jobs") == [], "it may not share a lab"
        return
    marker = request.node.get_closest_marker("demo")
    failures = request.session.testsfailed
    with judged(Demo(tmp_path, pve, marker.args if marker else ())) as running:
        running.connections.reused = True
        yield running
    if request.session.testsfailed == failures:
        shutil.rmtree(tmp_path)


@pytest.fixture
def everything(request):
    return request.config.getoption("everything")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The long stories first, so that no worker is left alone with one at the end."""
    order = ["dashboard", "kubeadm", "upgrade", "storage", "verify", "adoption", "moves", "rotation", "host", "change"]
    order += ["autopilot", "restore", "addons", "git", "talos", "build", "networks", "linux", "install", "appliance"]
    order += ["faults", "interruptions", "people", "manual", "crowds", "hardware", "notifications", "channels"]
    items.sort(key=lambda item: next((rank for rank, name in enumerate(order) if name in item.path.name), len(order)))
    for item in items:
        if item.get_closest_marker("shares_lab"):
            item.add_marker(pytest.mark.xdist_group("shared"))


@pytest.fixture
def stuck(demo):
    """The cluster homelab, with a job 1 that waits for a guest. It is destroyed afterwards, with its seed."""
    yield demo.start_stuck(definition())
    demo.cli("job", "cancel", 1, status=None)
    demo.cli("job", "wait", 1, status=None)
    demo.cli("destroy", "homelab", "--confirm=homelab")
    assert demo.vms() == {} and demo.volumes("iso", "images") == []
