"""A program that can outlive the lab which started it. It ends when nobody holds the lock on its lifeline."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

from ..common import FRUGAL_GO, as_options, dying_with_parent

# Detached at once, because the kernel hangs up on a paused group whose parent exits.
DETACHING = 'log=$1; shift; ("$@" >>"$log" 2>&1 & echo $!; exec flock --shared "$0" true >/dev/null 2>&1) &'


class Daemon:
    def __init__(self, lifeline: Path, folder: Path, program: str | Path, **flags: object) -> None:
        argv = ["sh", "-c", DETACHING, str(lifeline), f"{folder}/{Path(program).name}.log"]
        argv += dying_with_parent(program, *as_options(flags))
        self.pid = int(subprocess.check_output(argv, process_group=0, env=os.environ | FRUGAL_GO))

    def has_ended(self) -> bool:
        """Its parent never reaps it, so its number stays its own."""
        return "State:\tZ" in Path(f"/proc/{self.pid}/status").read_text()

    def signal(self, number: signal.Signals) -> None:
        os.kill(self.pid, number)

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(os.getpgid(self.pid), signal.SIGKILL)
