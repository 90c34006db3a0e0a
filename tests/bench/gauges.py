"""What the benchmarks and the soak measure with."""

import contextlib
import os
import re
import statistics
import tempfile
import time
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
        count = 0
        for task in (self.folder / "task").iterdir():
            with contextlib.suppress(OSError):
                count += len((task / "children").read_text().split())
        return count


def seconds(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began


def median_seconds(work, times=5):
    return statistics.median(seconds(work) for _ in range(times))
