"""Builds the wheel for pip. maturin builds the module, and this adds the commands to it."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import commands
import maturin

# Below the folder that pyproject.toml names as `data`.
SCRIPTS = Path("target/wheel-data/scripts")

get_requires_for_build_wheel = maturin.get_requires_for_build_wheel


def build_wheel(
    wheel_directory: str,
    config_settings: Mapping[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    commands.build(SCRIPTS)
    name: str = maturin.build_wheel(wheel_directory, config_settings, metadata_directory)
    return name
