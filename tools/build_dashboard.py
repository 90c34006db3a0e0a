"""Bundles the dashboard and the manual, and embeds them: build_dashboard.py WEB_FOLDER OUTPUT DEPFILE."""

import subprocess
import sys
import tempfile
from pathlib import Path


def main() -> None:
    web, output, depfile = map(Path, sys.argv[1:])
    with tempfile.TemporaryDirectory() as bundle:
        vite = web / "node_modules/.bin/vite"
        subprocess.run([vite, "build", "--logLevel=warn", "--emptyOutDir", "--outDir", bundle], cwd=web, check=True)
        embed = Path(__file__).with_name("embed.py")
        subprocess.run([sys.executable, embed, output, "dashboard_files", "--gzip", bundle], check=True)
    # Folders are listed too, so that a new file counts as a change.
    sources = [web / "src", *(web / "src").rglob("*"), *(path for path in web.iterdir() if path.is_file())]
    manual = [web / "manual", web.parent / "docs", web.parent / "examples"]
    sources += [web.parent / "README.md", *manual, *(path for folder in manual for path in folder.rglob("*"))]
    depfile.write_text(f"{output}: " + " ".join(str(path).replace(" ", "\\ ") for path in sources) + "\n")


if __name__ == "__main__":
    main()
