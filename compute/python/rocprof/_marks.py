"""Marks in the trace of a running program. They are calls of ROCTx, if the process has it."""

from __future__ import annotations

import ctypes
from contextlib import ContextDecorator

_process = ctypes.PyDLL(None)
_push = getattr(_process, "roctxRangePushA", None)
_pop = getattr(_process, "roctxRangePop", None)
_mark = getattr(_process, "roctxMarkA", None)


class range(ContextDecorator):
    """A named range around a block, or around each call of a decorated function.

    `rocprofv3 --marker-trace` records it, as do `--runtime-trace` and `--torch-trace`.
    Otherwise it does nothing.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        if _push is not None:
            _push(self.name.encode(errors="replace"))

    def __exit__(self, *error: object) -> None:
        if _pop is not None:
            _pop()


def step() -> None:
    """Ends a step. Call it once in each round of the main loop."""
    if _mark is not None:
        _mark(b"rocprof.step")
