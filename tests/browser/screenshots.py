"""Makes the README's pictures from the demo, at its usual pace."""

import tempfile
from pathlib import Path

from harness import ROOT, Demo
from lab.common import Delays

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        demo = Demo(Path(folder), 9, ())
        try:
            demo.lab("/delays", vars(Delays()))
            demo.browse("screenshots", pictures=str(ROOT / "docs/images"))
        finally:
            demo.stop()
