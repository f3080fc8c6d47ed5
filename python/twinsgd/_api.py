"""The package's functions."""

import os
import shutil
import tempfile
import warnings
import weakref
from collections.abc import Callable, Sequence
from io import StringIO
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from . import _core
from ._config import Config, build_experiment
from ._progress import Listener
from ._results import Inspection, Result, Search, Validation, read_table

__all__ = [
    "Inspection",
    "Result",
    "Search",
    "Validation",
    "__version__",
    "exact",
    "inspect",
    "load",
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
        warnings.warn(message, stacklevel=3)


def run(
    config: Config = None,
    *,
    out: Folder | None = None,
    backend: str = "auto",
    threads: int = 0,
    devices: Sequence[int] = (),
    progress: bool = True,
    **overrides: Any,
) -> Result:
    """Run an experiment, given as a path or as a dict with the keys of the experiment file.

    Each override sets one key, and a key of [model] or [schedule] may be given bare: `eta=0.1`,
    `data=(X, y)`, `lambda_=0.1`. With `out`, results are stored there and the same call resumes them.
    Bad input raises ValueError.
    """
    experiment = build_experiment(config, overrides)

    def work(folder: Path) -> Result:
        with Listener(progress) as listener:
            _core.run(experiment, folder, backend, threads, list(devices), listener)
        return Result(folder)

    result = _in_folder(out, work)
    _warn(result.run["warnings"])
    return result


def load(folder: Folder) -> Result:
    """Read the output folder of a run or a merge."""
    return Result(Path(folder))


def inspect(config: Config = None, **overrides: Any) -> Inspection:
    """The geometry, the bounds and the cost of an experiment, without simulating it."""
    _, claims, points, pair_steps, messages = _core.inspect(build_experiment(config, overrides))
    _warn(messages)
    bounds = read_table(StringIO(claims))
    bounds["applies"] = bounds["verdict"] != "not-applicable"
    return Inspection(read_table(StringIO(points)), bounds.drop(columns=["mean", "verdict"]), pair_steps)


def exact(config: Config = None, **overrides: Any) -> pd.DataFrame:
    """The exact value of each metric at each checkpoint; NaN but for a linear rule on the quadratic."""
    table, *_, messages = _core.inspect(build_experiment(config, overrides))
    _warn(messages)
    results = read_table(StringIO(table))
    return results.drop(columns=["mean", "stderr", "ci_low", "ci_high", "replicates", "effective_replicates"])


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
    **overrides: Any,
) -> Search:
    """Find where, within the ranges of `search`, a conjecture or a claim of the paper is tightest.

    The result is a run of that instance on a fresh seed. Finding no violation is no proof.
    """
    experiment = build_experiment(config, overrides)

    def work(folder: Path) -> Search:
        with Listener(progress) as listener:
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
        with Listener(progress) as listener:
            _core.validate(list(claims), thorough, folder, backend, threads, list(devices), listener)
        return Validation(folder)

    return _in_folder(out, work)
