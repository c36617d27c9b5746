"""Traces and counters of AMD GPUs, as polars frames, findings and pictures.

    run = rocprof.open("out")
    run.dispatches, run.findings, run.what_if("kernel:gemm=0.5")

Inside a profiled program, `rocprof.range` and `rocprof.step` mark its phases.
"""

from __future__ import annotations

from importlib import import_module

from ._marks import range, step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._results import Finding, Findings, Picture, Prediction
    from ._run import Comparison, Error, Run, __version__, open

__all__ = [
    "Comparison",
    "Error",
    "Finding",
    "Findings",
    "Picture",
    "Prediction",
    "Run",
    "__version__",
    "open",
    "range",
    "step",
]


def __getattr__(name: str) -> object:
    # A program that only marks its phases loads neither polars nor the analysis.
    if name not in __all__:
        raise AttributeError(f"module 'rocprof' has no attribute {name!r}")
    return getattr(import_module("._run", __name__), name)


def __dir__() -> list[str]:
    return __all__
