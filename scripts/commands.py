"""Builds the commands that users get, for the wheel and the tarball.

Usage: commands.py FOLDER [PACKAGE]...
"""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

PACKAGES = ["rocprofv3", "rocprofv3-avail", "rocprof-compute", "rocprof-rocpd", "rocprof-sys"]


def build(folder: Path, packages: Sequence[str] = PACKAGES) -> None:
    """Replaces the folder with one that holds the commands of these packages."""
    if shutil.which("cargo") is None:
        raise SystemExit("rocprof-rs: building from source needs Rust; see https://rustup.rs")
    command = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    command += [f"--package={package}" for package in packages]
    built = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if built.returncode != 0:
        raise SystemExit("rocprof-rs: the commands could not be built; Cargo gives the cause above")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for path in filter(None, (json.loads(line).get("executable") for line in built.stdout.splitlines())):
        shutil.copy(path, folder)


if __name__ == "__main__":
    build(Path(sys.argv[1]), sys.argv[2:] or PACKAGES)
