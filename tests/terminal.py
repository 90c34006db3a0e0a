"""Runs a command on a terminal that is 80 columns wide."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

from harness import BINARY


def on_terminal(demo, *argv, typed="", status=0, program=BINARY):
    """All that it wrote, without colours and cursor movements."""
    own, child = pty.openpty()
    fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    env, output = demo.env | {"TERM": "xterm"}, b""
    with subprocess.Popen(
        [program, *argv], stdin=child, stdout=child, stderr=child, env=env, cwd=demo.folder
    ) as process:
        os.close(child)
        os.write(own, typed.encode())
        with contextlib.suppress(OSError):
            while part := os.read(own, 65536):
                output += part
    os.close(own)
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\r", "", output.decode())
    assert process.returncode == status, text
    return text


def fitting(demo, *argv, **options):
    text = on_terminal(demo, *argv, **options)
    # What people copy stays on one line.
    assert [line for line in text.splitlines() if len(line) > 80 and not re.match("Example:|Console ", line)] == []
    return text
