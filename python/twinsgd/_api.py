"""The package's functions."""

from __future__ import annotations

import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Callable, Sequence
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import pandas as pd

from . import _core
from ._config import Config, build_experiment
from ._keys import Keys, shows_keys
from ._messages import in_pythons_words, reworded
from ._progress import Listener
from ._results import Inspection, Problem, Result, Search, Validation, read_table
from ._select import Width

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from typing_extensions import Unpack

__all__ = [
    "Inspection",
    "Problem",
    "Result",
    "Search",
    "Validation",
    "__version__",
    "exact",
    "inspect",
    "load",
    "plot",
    "run",
    "search",
    "validate",
]
__version__ = _core.version

Folder = str | os.PathLike[str]
Loaded = TypeVar("Loaded", Result, Search, Validation)


def _in_folder(out: Folder | None, work: Callable[[Path], Loaded]) -> Loaded:
    """Without `out`, the folder is temporary and lasts as long as the result."""
    if out is not None:
        return work(Path(out))
    folder = Path(tempfile.mkdtemp(prefix="twinsgd-"))
    try:
        result = work(folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(result, shutil.rmtree, folder, ignore_errors=True)
    return result


def _warn(messages: Sequence[str]) -> None:
    for message in messages:
        warnings.warn(reworded(message), stacklevel=3)


@shows_keys
def run(
    config: Config = None,
    *,
    out: Folder | None = None,
    backend: str = "auto",
    threads: int = 0,
    devices: Sequence[int] = (),
    progress: bool = True,
    **overrides: Unpack[Keys],
) -> Result:
    """Run an experiment, given as a path or as a dict with the keys of the experiment file.

    With `out`, results are stored there and the same call resumes them. `backend` is "auto", "cpu" or "cuda",
    `threads=0` takes every core, and `devices` picks some GPUs. Bad input raises ValueError.
    """
    experiment = build_experiment(config, overrides)

    def work(folder: Path) -> Result:
        with in_pythons_words(), Listener(progress) as listener:
            _core.run(experiment, folder, backend, threads, list(devices), listener)
        return Result(folder)

    result = _in_folder(out, work)
    _warn(result.run["warnings"])
    return result


def load(folder: Folder) -> Result:
    """Read the output folder of a run or a merge."""
    return Result(Path(folder))


@shows_keys
def inspect(config: Config = None, **overrides: Unpack[Keys]) -> Inspection:
    """The geometry, the bounds and the cost of an experiment, without simulating it."""
    experiment = build_experiment(config, overrides)
    with in_pythons_words():
        _, claims, points, pair_steps, messages = _core.inspect(experiment)
    _warn(messages)
    bounds = read_table(StringIO(claims))
    bounds["applies"] = bounds["verdict"] != "not-applicable"
    return Inspection(
        read_table(StringIO(points)), bounds.drop(columns=["mean", "verdict"]), pair_steps, experiment
    )


@shows_keys
def exact(config: Config = None, *, best: bool = False, **overrides: Unpack[Keys]) -> pd.DataFrame:
    """The exact value of each metric at each checkpoint; NaN but for a linear rule on the quadratic.

    With `best`, the table that `compare` asks for, from those values.
    """
    experiment = build_experiment(config, overrides)
    with in_pythons_words():
        if best:
            return read_table(StringIO(_core.exact_best(experiment)))
        table, *_, messages = _core.inspect(experiment)
    _warn(messages)
    results = read_table(StringIO(table))
    return results.drop(columns=["mean", "stderr", "ci_low", "ci_high", "replicates", "effective_replicates"])


def plot(
    table: pd.DataFrame,
    *,
    x: str,
    y: str,
    hue: str | None = None,
    col: str | None = None,
    ax: Axes | None = None,
    width: Width = None,
) -> Figure:
    """Draws two columns of any table, such as that of exact(), as Result.plot() would."""
    from ._plot import plot_table

    return plot_table(table, x, y, hue, col, ax, width)


@shows_keys
def search(
    config: Config,
    claim: str,
    *,
    form: str | None = None,
    out: Folder | None = None,
    backend: str = "auto",
    threads: int = 0,
    devices: Sequence[int] = (),
    progress: bool = True,
    **overrides: Unpack[Keys],
) -> Search:
    """Find where, within the ranges of `search`, a conjecture or a claim of the paper is tightest.

    The result is a run of that instance on a fresh seed. Finding no violation is no proof.
    """
    experiment = build_experiment(config, overrides)

    def work(folder: Path) -> Search:
        with in_pythons_words(), Listener(progress) as listener:
            found = _core.search(
                experiment, claim, form or "", folder, backend, threads, list(devices), listener
            )
        return Search(folder, *found)

    result = _in_folder(out, work)
    _warn(result.run["warnings"])
    return result


def validate(
    *claims: str,
    thorough: bool = False,
    out: Folder | None = None,
    backend: str = "auto",
    threads: int = 0,
    devices: Sequence[int] = (),
    progress: bool = True,
) -> Validation:
    """Test the named claims of the paper, or all of them, with the built-in studies."""

    def work(folder: Path) -> Validation:
        with in_pythons_words(), Listener(progress) as listener:
            _core.validate(list(claims), thorough, folder, backend, threads, list(devices), listener)
        return Validation(folder)

    return _in_folder(out, work)
