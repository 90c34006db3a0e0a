"""Gives each test its own lab and server. It fails the test on any referee entry or sanitizer report."""

import os
import shutil

import pytest
from harness import Demo, definition


def pytest_addoption(parser):
    parser.addoption(
        "--everything",
        action="store_true",
        help="every test on both Proxmox versions and flavors, and every kill point",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "both_versions: always runs as Proxmox 8 and as 9")
    config.addinivalue_line("markers", "one_flavor(name): runs for the other only with --everything")
    config.addinivalue_line("markers", "demo(*options): more options for the demo")


def pytest_generate_tests(metafunc):
    if "flavor" in metafunc.fixturenames:
        one = not metafunc.config.getoption("everything") and metafunc.definition.get_closest_marker("one_flavor")
        metafunc.parametrize("flavor", one.args if one else ["talos", "kubeadm"])
    if "pve" in metafunc.fixturenames:
        both = metafunc.config.getoption("everything") or metafunc.definition.get_closest_marker("both_versions")
        metafunc.parametrize(
            "pve", [8, 9] if both else [int(os.environ.get("LAB_PVE_VERSION", "9"))], ids=lambda major: f"pve{major}"
        )


@pytest.fixture
def demo(request, tmp_path, pve):
    marker = request.node.get_closest_marker("demo")
    running = Demo(tmp_path, pve, marker.args if marker else ())
    failures = request.session.testsfailed
    try:
        yield running
        violations = running.lab("/report")["violations"]
    finally:
        log = running.stop()
    assert violations == running.expected_violations
    assert not any(sign in log for sign in ("Sanitizer", "runtime error", "Traceback", "cannot build JSON")), log
    if request.session.testsfailed == failures:
        shutil.rmtree(tmp_path)


@pytest.fixture
def everything(request):
    return request.config.getoption("everything")


def pytest_collection_modifyitems(items):
    """The long stories first, so that no worker is left alone with one at the end."""
    order = ["kubeadm", "upgrade", "dashboard", "change", "interruptions", "restore", "addons"]
    items.sort(key=lambda item: next((rank for rank, name in enumerate(order) if name in item.path.name), len(order)))


@pytest.fixture
def stuck(demo):
    """The cluster homelab, with a job 1 that waits for a guest. It is destroyed afterwards, with its seed."""
    yield demo.start_stuck(definition())
    demo.cli("job", "cancel", 1, status=None)
    demo.cli("job", "wait", 1, status=None)
    demo.cli("destroy", "homelab", "--confirm=homelab")
    assert demo.vms() == {} and demo.volumes("iso", "images") == []
