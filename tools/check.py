"""Runs the linters and the tests, and counts them: check.py [lint|unit|e2e [PYTEST ARGS] | format]."""

import ctypes
import http.client
import json
import os
import platform
import ssl
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / ".dev/sanitized"
CORES = os.cpu_count() or 2
# Starting clang-tidy takes as long as checking a small file.
TIDY_RUNS = 32
BIOME = "web/node_modules/.bin/biome"
GENERATED_PAGES = {"docs/keys.md": ["schema", "--markdown"], "docs/cli.md": ["help", "--markdown"]}
API_TYPES = "web/src/shared/api/generated.ts"
# Python has no call for it, and neither has glibc before 2.41.
SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}
TIME_SLICE_NS = 25_000_000


def sources(*endings: str) -> list[str]:
    folders = (ROOT / name for name in ("include", "packaging", "server", "tests", "tools"))
    return sorted(
        str(path.relative_to(ROOT)) for folder in folders for path in folder.rglob("*") if path.suffix in endings
    )


def take_long_turns() -> None:
    """For all that is started from here. Dozens of programs share each core, and each switch between them empties its
    caches. Linux before 6.12 keeps its own length for a turn."""
    attributes = struct.pack("IIQiIQQQ", 48, os.SCHED_BATCH, 0, os.nice(0), 0, TIME_SLICE_NS, 0, 0)
    if number := SCHED_SETATTR.get(platform.machine()):
        ctypes.CDLL(None).syscall(number, 0, attributes, 0)


def run_gently(argv: list[str]) -> bool:
    """With the CPU that the tests leave, which have deadlines."""
    return run(["nice", "-n", "19", *argv])


def run(argv: list[str], env: dict[str, str] | None = None) -> bool:
    """Prints the program's output only when it fails."""
    result = subprocess.run(argv, cwd=ROOT, env=os.environ | (env or {}), capture_output=True, text=True, check=False)
    if result.returncode:
        print(f"FAILED: {' '.join(argv)[:200]}\n{result.stdout}{result.stderr}", flush=True)
    return result.returncode == 0


def openapi_document(binary: Path) -> bytes:
    """From a server that runs just for this."""
    with tempfile.TemporaryDirectory() as folder:
        argv = [str(binary), "serve", "--json", f"--data={folder}/data", "--listen=127.0.0.1:0"]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
            try:
                assert server.stdout and server.stderr
                ready = server.stdout.readline()
                if not ready:
                    sys.exit(f"The server did not start: {server.stderr.read().decode()}")
                trust = ssl.create_default_context(cafile=f"{folder}/data/tls.crt")
                connection = http.client.HTTPSConnection(urlsplit(json.loads(ready)["url"]).netloc, context=trust)
                connection.request("GET", "/api/v1/openapi.json", headers={"Connection": "close"})
                return connection.getresponse().read()
            finally:
                server.terminate()


def api_types(binary: Path) -> bytes:
    """The dashboard's types for that program's API. They are committed, because the program embeds the dashboard."""
    generator = str(ROOT / "web/node_modules/.bin/openapi-typescript")
    options = ["--root-types", "--root-types-no-schema-prefix", "--empty-objects-unknown"]
    return subprocess.check_output([generator, *options], input=openapi_document(binary))


def api_types_are_current() -> bool:
    current = (ROOT / API_TYPES).read_bytes() == api_types(BUILD / "slipway")
    if not current:
        print(f"FAILED: {API_TYPES} differs from the OpenAPI document. Run ./dev format.", flush=True)
    return current


def lint() -> list[bool]:
    checks = [
        ["clang-format", "--dry-run", "--Werror", *sources(".c", ".h")],
        ["ruff", "check", "--no-cache", "tests", "tools"],
        ["ruff", "format", "--no-cache", "--check", "tests", "tools"],
        ["/usr/bin/python3", "-m", "mypy", "tests/lab", "tools"],
        [
            "shellcheck",
            "--external-sources",
            "--source-path=SCRIPTDIR",
            "dev",
            ".ci/run",
            *sources(".sh", ".bash"),
            "packaging/debian/postinst",
            "packaging/debian/postrm",
        ],
        ["actionlint", "examples/pipelines/github.yml"],
        [BIOME, "ci", "--error-on-warnings"],
        ["web/node_modules/.bin/tsc", "--project", "web"],
    ]
    with ThreadPoolExecutor(CORES) as pool:
        batches = (sources(".c")[start::TIDY_RUNS] for start in range(TIDY_RUNS))
        tidy = list(pool.map(run_gently, (["clang-tidy", "--quiet", "-p", str(BUILD), *files] for files in batches)))
        return [all(tidy), api_types_are_current(), *pool.map(run_gently, checks)]


def outcomes(report: Path, *, succeeded: bool) -> list[bool]:
    """One per test. A skipped test has not passed, and a run that broke counts against us."""
    cases = ElementTree.parse(report).iter("testcase") if report.exists() else iter(())
    passed = [not any(child.tag in ("failure", "error", "skipped") for child in case) for case in cases]
    return passed if passed and (succeeded or not all(passed)) else [*passed, False]


def unit(reports: Path) -> list[bool]:
    passed = []
    for source in sorted((ROOT / "tests/unit").glob("test_*.c")):
        report = reports / f"{source.stem}.xml"
        env = {"CMOCKA_MESSAGE_OUTPUT": "xml", "CMOCKA_XML_FILE": str(report)}
        succeeded = run([str(BUILD / "tests/unit" / source.stem)], env)
        if not succeeded and report.exists():
            print(report.read_text())
        passed += outcomes(report, succeeded=succeeded)
    return passed


def dashboard(reports: Path) -> list[bool]:
    report = reports / "dashboard.xml"
    argv = [
        "web/node_modules/.bin/vitest",
        "run",
        f"--root={ROOT}/web",
        "--testTimeout=120000",
        "--reporter=default",
        "--reporter=junit",
    ]
    return outcomes(report, succeeded=run([*argv, f"--outputFile={report}"]))


def end_to_end(reports: Path, arguments: list[str]) -> list[bool]:
    report = reports / "e2e.xml"
    argv = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        f"-n{min(CORES + 3, 8)}",
        "--dist=loadgroup",
        "--durations=10",
        f"--junitxml={report}",
        *arguments,
    ]
    status = subprocess.run(
        argv, cwd=ROOT, env={"SLIPWAY_BINARY": str(BUILD / "slipway"), **os.environ}, check=False
    ).returncode
    return outcomes(report, succeeded=status == 0)


def reformat() -> list[bool]:
    for page, arguments in GENERATED_PAGES.items():
        (ROOT / page).write_bytes(subprocess.check_output([str(ROOT / "build/slipway"), *arguments]))
    (ROOT / API_TYPES).write_bytes(api_types(ROOT / "build/slipway"))
    formatters = [
        ["clang-format", "-i", *sources(".c", ".h")],
        ["ruff", "check", "--no-cache", "--fix-only", "tests", "tools"],
        ["ruff", "format", "--no-cache", "tests", "tools"],
        [BIOME, "check", "--write"],
    ]
    return [run(formatter) for formatter in formatters]


def main() -> int:
    chosen, *arguments = sys.argv[1:] or ["all"]
    if chosen == "format":
        return 0 if all(reformat()) else 1
    take_long_turns()
    # UBSan's findings are traps. With these, ASan reports their place.
    os.environ["ASAN_OPTIONS"] = f"handle_sigill=2:handle_sigtrap=2:{os.environ.get('ASAN_OPTIONS', '')}"
    passed: list[bool] = []
    with tempfile.TemporaryDirectory() as reports:
        parts: dict[str, Callable[[], list[bool]]] = {
            "e2e": lambda: end_to_end(Path(reports), arguments),
            "lint": lint,
            "unit": lambda: unit(Path(reports)) + dashboard(Path(reports)),
        }
        if chosen not in (*parts, "all"):
            sys.exit(f"./dev test takes one of: {', '.join(parts)}")

        def timed(name: str) -> list[bool]:
            began, results = time.monotonic(), parts[name]()
            print(f"{name}: {sum(results)} of {len(results)} in {time.monotonic() - began:.0f} s", flush=True)
            return results

        # Two at a time. The linters fill the gaps that the end-to-end tests leave, and then the unit tests do.
        with ThreadPoolExecutor(2) as pool:
            for results in pool.map(timed, [name for name in parts if chosen in (name, "all")]):
                passed += results
    print(f"{sum(passed)} passed, {len(passed) - sum(passed)} failed")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
