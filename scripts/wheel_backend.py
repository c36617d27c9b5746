"""Builds the wheel for pip. maturin builds the module, and this adds the commands to it."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

import maturin

PACKAGES = ["rocprofv3", "rocprofv3-avail", "rocprof-compute", "rocprof-rocpd", "rocprof-sys"]
# Below the folder that pyproject.toml names as `data`.
SCRIPTS = Path("target/wheel-data/scripts")

get_requires_for_build_wheel = maturin.get_requires_for_build_wheel


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    if shutil.which("cargo") is None:
        raise SystemExit("rocprof-rs: building from source needs Rust; see https://rustup.rs")
    command = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
    command += [f"--package={package}" for package in PACKAGES]
    messages = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    shutil.rmtree(SCRIPTS, ignore_errors=True)
    SCRIPTS.mkdir(parents=True)
    for path in filter(None, (json.loads(message).get("executable") for message in messages)):
        shutil.copy(path, SCRIPTS)
    name: str = maturin.build_wheel(wheel_directory, config_settings, metadata_directory)
    return name
