"""What a run gives besides tables, and how each looks in a notebook."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, fields
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, Callable

import polars as pl


def framed(page: str) -> str:
    """A page inside a notebook, where its styles and scripts reach nothing else."""
    style = "width: 100%; height: 40em; border: 0; resize: vertical"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'


def duration(ns: float) -> str:
    units = [(1e9, "s"), (1e6, "ms"), (1e3, "us")]
    size, unit = next((one for one in units if ns >= one[0]), (1, "ns"))
    return f"{ns / size:.3g} {unit}"


@dataclass(frozen=True)
class Finding:
    """A cause that the run shows, and what to try. The fields are those of `analyze`'s JSON."""

    rule: str
    title: str
    message: str
    advice: str
    kind: str = field(repr=False)
    """`limit` or `waste`."""
    subject: str = field(repr=False)
    """`run`, `kernel` or `process`."""
    kernel: str | None
    process: str | None = field(repr=False)
    stake_ns: float | None
    """The predicted gain over the trace, or without a prediction a rough estimate."""
    predicted_step_ns: float | None
    assumption: str | None = field(repr=False)
    evidence: list[dict[str, Any]] = field(repr=False)
    place: dict[str, Any] | None = field(repr=False)
    """Where in a kernel it points."""

    def _repr_html_(self) -> str:
        lines = [self.message, f"Try: {self.advice}"]
        if self.predicted_step_ns is not None:
            lines.append(f"If {self.assumption}, a step takes {duration(self.predicted_step_ns)}.")
        title = ": ".join(filter(None, [self.title, (self.kernel or self.process or "")[:80]]))
        return f"<p><b>{escape(title)}</b><br>{'<br>'.join(map(escape, lines))}</p>"


class Findings(list[Finding]):
    """A list of findings, the one that gains most first."""

    @classmethod
    def _of(cls, objects: list[dict[str, Any]]) -> Findings:
        names = [one.name for one in fields(Finding)]
        values: list[list[Any]] = [[one.get(name) for name in names] for one in objects]
        return cls(Finding(*one) for one in values)

    def _repr_html_(self) -> str:
        return "".join(finding._repr_html_() for finding in self) or "<p>No findings.</p>"


class Tables:
    """Tables by name. Each is also an attribute, with `_` for the dots in its name."""

    table_names: list[str]

    def table(self, name: str) -> pl.DataFrame:
        """One of `table_names`."""
        raise NotImplementedError

    def __getattr__(self, name: str) -> pl.DataFrame:
        for known in self.__dict__.get("table_names", []):
            if known.replace(".", "_") == name:
                return self.table(known)
        raise AttributeError(f"this {type(self).__name__} has no {name!r}; see its table_names")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name.replace(".", "_") for name in self.table_names)]


class Answer(Tables):
    """Facts, with tables that have been worked out already."""

    def __init__(self, answer: tuple[str, list[Any]]) -> None:
        self._facts = json.loads(answer[0])
        self._tables = {frame.name: pl.DataFrame(frame) for frame in answer[1]}
        self.table_names = list(self._tables)

    def table(self, name: str) -> pl.DataFrame:
        """One of `table_names`."""
        return self._tables[name]


class Prediction(Answer):
    """What a replay gives for a change. Its tables are the critical path after the change."""

    @property
    def before_ns(self) -> float:
        """The step as it was recorded, or without steps the whole selection."""
        return float(self._facts["before_ns"])

    @property
    def after_ns(self) -> float:
        """The same after the change."""
        return float(self._facts["after_ns"])

    @property
    def predicted_step_ns(self) -> float | None:
        """`after_ns`, if the trace has steps."""
        return None if self._facts["predicted_step_ns"] is None else self.after_ns

    def __repr__(self) -> str:
        return str(self._facts["text"])


class Picture:
    """A roofline or a memory chart."""

    def __init__(self, draw: Callable[[bool], bytes]) -> None:
        self._draw = draw
        self.svg: str = draw(False).decode()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes it to a file whose name ends in `.svg` or `.png`."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".png"):
            raise ValueError(f"{path}: a picture's name ends in .svg or .png")
        Path(path).write_bytes(self._draw(suffix == ".png"))

    def _repr_svg_(self) -> str:
        return self.svg
