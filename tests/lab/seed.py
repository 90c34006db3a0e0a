"""A NoCloud seed, as a guest reads it."""

import subprocess
import tempfile
from pathlib import Path

FILES = ("user-data", "meta-data", "network-config")


def read_seed(iso: bytes) -> dict[str, str]:
    """Its files, if the volume is labelled cidata."""
    label = iso[16 * 2048 + 40 :][:32].strip()
    # Talos 1.12.0 does not probe a smaller one (siderolabs/talos#12477).
    if len(iso) < 65536 or label not in (b"cidata", b"CIDATA"):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["bsdtar", "-xf", "-", "-C", folder, *FILES], input=iso, capture_output=True, check=False)
        return {name: path.read_bytes().decode() for name in FILES if (path := Path(folder, name)).is_file()}
