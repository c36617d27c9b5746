"""A run, and the comparison of two."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from typing import Literal, TypeVar, Union

import polars as pl

from . import _rocprof
from ._results import Answer, Finding, Findings, Picture, Prediction, Tables, framed
from ._rocprof import Error

__all__ = ["Comparison", "Error", "Finding", "Findings", "Picture", "Prediction", "Run", "open"]
__version__: str = _rocprof.VERSION

Item = TypeVar("Item")
Some = Union[Item, Iterable[Item]]


def _texts(some: Some[str | int]) -> list[str]:
    return [str(one) for one in ([some] if isinstance(some, (str, int)) else some)]


def _numbers(some: Some[int]) -> list[int]:
    return [int(one) for one in (some if isinstance(some, Iterable) else [some])]


def open(
    path: str | os.PathLike[str],
    *,
    run: str | int = "latest",
    kernel: Some[str | int] = (),
    dispatch: Some[str | int] = (),
    gpu_id: Some[int] = (),
    rank: Some[int] = (),
    pid: Some[int] = (),
    start: str | None = None,
    end: str | None = None,
    range: str | None = None,
    step: str | None = None,
    source: bool = False,
    arch: str | None = None,
    specs_correction: Mapping[str, object] | None = None,
) -> Run:
    """Opens a file or folder with a trace, counters or both.

    Each keyword is the option of `rocprof-compute analyze` with that name, as in
    `open("out", kernel="gemm", start="25%", rank=[0, 3])`. Raises `Error` with the
    message that the command would give.
    """
    corrections = [(name, str(value)) for name, value in (specs_correction or {}).items()]
    keywords = {
        "run": str(run),
        "kernel": _texts(kernel),
        "dispatch": _texts(dispatch),
        "gpu_id": _numbers(gpu_id),
        "rank": _numbers(rank),
        "pid": _numbers(pid),
        "start": None if start is None else str(start),
        "end": None if end is None else str(end),
        "range": range,
        "step": step,
        "source": source,
        "arch": arch,
        "specs_correction": corrections,
    }
    path = os.path.expanduser(path)
    return Run(path, _rocprof.Run(path, json.dumps(keywords)))


class Run(Tables):
    """The selected part of a run. `rocprof.open` gives one, and `print` gives its report.

    Its tables, such as `dispatches`, `kernels` and `operators`, are polars frames.
    """

    def __init__(self, path: str, native: _rocprof.Run) -> None:
        summary = json.loads(native.summary())
        self._native = native
        self._tables: dict[str, pl.DataFrame] = {}
        self.path = path
        self.table_names = summary["tables"]
        self.findings: Findings = Findings._of(summary["findings"])
        """Those of the trace, and then those of the counters."""
        self.notes: list[str] = summary["notes"]
        """What a reader must know to trust the rest."""
        self.step_ns: float | None = summary["step_ns"]
        """The median step, if the trace has steps."""

    def table(self, name: str) -> pl.DataFrame:
        """One of `table_names`. It is made when it is first asked for."""
        if name not in self._tables:
            self._tables[name] = pl.DataFrame(self._native.table(name))
        return self._tables[name].clone()

    def what_if(self, *changes: str) -> Prediction:
        """Replays the trace with changes such as `"operator:aten::mm=0.5"` or `"host=0.8"`."""
        return Prediction(self._native.what_if(list(changes)))

    def compare(self, other: Run) -> Comparison:
        """How `other` differs from this run, which is the baseline."""
        return Comparison(self, other)

    def metrics(self, *ids: str, per: Literal["run", "kernel", "dispatch"] = "run") -> pl.DataFrame:
        """The values of metrics, tables or panels, such as `"l2_hit_rate"` or `"17"`; or of all.

        A row is one value. Where that is null, `note` says why.
        """
        if per not in ("run", "kernel", "dispatch"):
            raise ValueError(f"per is 'run', 'kernel' or 'dispatch', and not {per!r}")
        batches = self._native.metrics([str(one) for one in ids], per == "kernel", per == "dispatch")
        frame = pl.concat([pl.DataFrame(batch) for batch in batches]).drop("workload")
        if per == "run":
            return frame.drop("kernel", "dispatch")
        return frame.drop_nulls(per).drop(["dispatch"] if per == "kernel" else [])

    def roofline(self) -> Picture:
        """Of the longest kernels or, without counters, of PyTorch's operators."""
        return Picture(lambda is_png: self._native.picture(True, is_png))

    def memory_chart(self) -> Picture:
        """Of the kernel with the most time."""
        return Picture(lambda is_png: self._native.picture(False, is_png))

    def html(self) -> str:
        """The report as a web page that needs no other file."""
        return self._native.page(None, True)

    def __str__(self) -> str:
        return self._native.page(None, False)

    def __repr__(self) -> str:
        return f"<rocprof.Run {self.path!r} with {len(self.findings)} findings>"

    def _repr_html_(self) -> str:
        return framed(self.html())


class Comparison(Answer):
    """Two runs. Its tables, such as `kernels`, have the changes, and `print` gives its report."""

    def __init__(self, before: Run, after: Run) -> None:
        super().__init__(before._native.compare(after._native))
        self.before = before
        self.after = after
        self.gone: Findings = Findings._of(self._facts["gone"])
        """The findings that only the baseline has."""
        self.new: Findings = Findings._of(self._facts["new"])
        """Those that only the other run has."""

    def html(self) -> str:
        """The comparison as a web page that needs no other file."""
        return self.before._native.page(self.after._native, True)

    def __str__(self) -> str:
        return self.before._native.page(self.after._native, False)

    def __repr__(self) -> str:
        return f"<rocprof.Comparison of {self.after.path!r} with {self.before.path!r}>"

    def _repr_html_(self) -> str:
        return framed(self.html())
