"""A golden model and checker for a GPU's block dispatcher and warp scheduler.

A device is a preset, a device file or an Accel-Sim config folder, and `settings` overrides its
keys. Answers are what the `warpsched` command prints with `--json`. Bad input raises `ValueError`.
"""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from typing import Any, Literal

from ._native import Admission, Checker, Model, Refused, Stimulus, TraceGap, Violation
from ._native import ask as _ask

__all__ = [
    "Admission",
    "Checker",
    "Model",
    "Refused",
    "Stimulus",
    "TraceGap",
    "Violation",
    "occupancy",
    "plan",
    "run",
]


def occupancy(
    device: str | PathLike[str],
    threads: int,
    registers: int,
    shared: int | str = 0,
    *,
    barriers: int = 1,
    carveout: int | None = None,
    settings: Mapping[str, object] | None = None,
) -> dict[str, Any]:
    """How many blocks of a kernel fit on an SM, and what limits them."""
    return _answer("occupancy", locals())


def run(
    workload: str | PathLike[str] = "demo",
    device: str | PathLike[str] | None = None,
    *,
    memory: Literal["cached", "ideal"] = "cached",
    solo: bool = False,
    settings: Mapping[str, object] | None = None,
) -> dict[str, Any]:
    """Simulate a scenario file, an Accel-Sim kernel list or a built-in workload."""
    return _answer("run", locals())


def plan(
    a: str | PathLike[str],
    b: str | PathLike[str] | None = None,
    device: str | PathLike[str] | None = None,
    *,
    threads: Sequence[int] = (),
    shared: Sequence[int] = (),
    library: Sequence[Literal["a", "b"]] = (),
    search: Literal["paper", "climb", "exhaustive"] = "climb",
    fit_only: bool = False,
    memory: Literal["cached", "ideal"] = "cached",
    spill_percent: int | None = None,
    settings: Mapping[str, object] | None = None,
) -> dict[str, Any]:
    """Whether two kernels can share an SM, how to reshape them so that they do, and the gain."""
    return _answer("plan", locals())


def _answer(command: str, options: Mapping[str, object]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    paths = {name: fspath(value) for name, value in given.items() if isinstance(value, PathLike)}
    return _ask(command, given | paths)
