"""What the benchmarks and the soak measure with."""

import contextlib
import os
import re
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Demo


@contextlib.contextmanager
def running_demo(*options, delays=None):
    with tempfile.TemporaryDirectory() as folder:
        demo = Demo(Path(folder), 9, options)
        demo.patience = 1800
        try:
            if delays:
                demo.lab("/delays", vars(delays))
            yield demo
            assert demo.lab("/report")["violations"] == []
        finally:
            demo.stop()


class Process:
    def __init__(self, pid):
        self.folder = Path(f"/proc/{pid}")

    @classmethod
    def of(cls, demo):
        return cls(int((demo.folder / "server.pid").read_text()))

    def megabytes(self, field="VmRSS"):
        """Resident, with the pages of shared libraries. VmHWM is the most there has been, and RssAnon its own."""
        return int(re.search(rf"^{field}:\s+(\d+)", (self.folder / "status").read_text(), re.M)[1]) * 1024 / 1e6

    def cpu_seconds(self):
        """Its own, without its children's."""
        fields = (self.folder / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def descriptors(self):
        return len(list((self.folder / "fd").iterdir()))

    def children(self):
        pids = []
        for task in (self.folder / "task").iterdir():
            with contextlib.suppress(OSError):
                pids += (task / "children").read_text().split()
        return [Process(pid) for pid in pids]

    def megabytes_with_children(self):
        """Each page counts once, however many of them share it."""
        kibibytes = 0
        for process in (self, *self.children()):
            with contextlib.suppress(OSError, TypeError):
                kibibytes += int(re.search(r"^Pss:\s+(\d+)", (process.folder / "smaps_rollup").read_text(), re.M)[1])
        return kibibytes * 1024 / 1e6


def seconds(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began


def against(took, shortest):
    return f"{took / shortest:.2f}x: {took:.1f} s against {shortest:.1f} s"


def most_during(work, gauge, pause=0.02):
    """The highest that the gauge reads while the work is done."""
    with ThreadPoolExecutor() as pool:
        working, readings = pool.submit(work), [gauge()]
        while not working.done():
            time.sleep(pause)
            readings.append(gauge())
        working.result()
    return max(readings)


def median_seconds(work, times=5):
    return statistics.median(seconds(work) for _ in range(times))
