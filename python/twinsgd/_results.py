"""Output folders as pandas tables."""

import html
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _core
from ._messages import in_pythons_words
from ._select import Width

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ._pair_plots import PairFigure


def read_table(source: Path | StringIO) -> pd.DataFrame:
    """Only an empty cell is missing, and every number keeps all its bits."""
    # From 3.1, pandas always reads exactly, and warns of the option.
    old = tuple(int(part) for part in pd.__version__.split(".")[:2]) < (3, 1)
    exactly: dict[str, Any] = {"float_precision": "round_trip"} if old else {}
    table: pd.DataFrame = pd.read_csv(
        source,
        keep_default_na=False,
        na_values=[""],
        encoding_errors="replace",
        low_memory=False,
        dtype={"case": str, "claim": str},
        **exactly,
    )
    # A name is the user's text, less the apostrophe that guards it against spreadsheets.
    for column in {"case", "claim"} & set(table):
        table[column] = table[column].str.replace(r"^'(?= *[=+\-@\t\r])", "", regex=True)
    return table


class _Folder:
    def __init__(self, folder: Path, marker: str) -> None:
        for name in ("run.json", marker):
            if not (folder / name).is_file():
                raise ValueError(f"{folder} has no {name}; name the --out folder of a run")
        self.folder = folder
        self.run: dict[str, Any] = json.loads((folder / "run.json").read_text(encoding="utf-8"))
        self.claims = read_table(folder / "claims.csv")

    def _report_html(self) -> str:
        """In a frame, so that its styles stay inside."""
        page = self.folder / "report.html"
        if not page.is_file():
            return ""
        source = html.escape(page.read_text(encoding="utf-8"))
        frame = f'<iframe sandbox srcdoc="{source}" style="width:100%;height:40em;border:0"></iframe>'
        return f"<details><summary>The full report</summary>{frame}</details>"


class Result(_Folder):
    """`results`, `claims` and `points` are the CSV files of `folder`, and `run` is its run.json.

    `best` and `ranking` are None unless the experiment has [compare]. So are `quantiles`, `influence` and
    `pairs`, unless it has their keys.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "results.csv")
        self.results = read_table(folder / "results.csv")
        self.points = read_table(folder / "points.csv")
        compared = "compare" in self.run
        self.best = read_table(folder / "best.csv") if compared else None
        self.ranking = read_table(folder / "ranking.csv") if compared else None
        tables = {name: read_table(folder / name) for name in self.run.get("tables", [])}
        self.quantiles = tables.get("quantiles.csv")
        self.influence = tables.get("influence.csv")
        self.pairs = tables.get("pairs.csv")

    def iterates(self, point: int = 0) -> NDArray[np.float64]:
        """Of the kept pairs, by pair, checkpoint, base or twin, and parameter."""
        if self.pairs is None or point not in set(self.pairs["point"]):
            raise ValueError(f"point {point} has no kept pairs; run it with keep_pairs")
        return np.asarray(np.load(self.folder / "iterates" / f"{point}.npy"), dtype=np.float64)

    @overload
    def plot(
        self,
        metrics: str | Sequence[str] | None = ...,
        points: Sequence[int] | None = ...,
        *,
        x: str | None = ...,
        y: str | None = ...,
        hue: str | None = ...,
        col: str | None = ...,
        ax: None = ...,
        at: Mapping[str, Any] | None = ...,
        bounds: bool = ...,
        width: Width = ...,
    ) -> "Figure": ...

    @overload
    def plot(
        self,
        metrics: str | Sequence[str] | None = ...,
        points: Sequence[int] | None = ...,
        *,
        x: str | None = ...,
        y: str | None = ...,
        hue: str | None = ...,
        col: str | None = ...,
        ax: "Axes",
        at: Mapping[str, Any] | None = ...,
        bounds: bool = ...,
        width: Width = ...,
    ) -> "Axes": ...

    def plot(
        self,
        metrics: str | Sequence[str] | None = None,
        points: Sequence[int] | None = None,
        *,
        x: str | None = None,
        y: str | None = None,
        hue: str | None = None,
        col: str | None = None,
        ax: "Axes | None" = None,
        at: Mapping[str, Any] | None = None,
        bounds: bool = True,
        width: Width = None,
    ) -> "Figure | Axes":
        """Means with their 95% intervals, exact curves and bounds. Returns `ax`, or else a new figure.

        `y` is a metric, a column of `points`, or "steps" to the `reach` of a comparison. `x` is "t",
        "epochs", "gradients" or a column of `points`. There is a series for each value of `hue`, and a panel
        for each of `col` or of `metrics`. Other keys are held `at` given values, or at their best, or at
        their first. With none of those, it draws each of `metrics` against t, for `points` or the first 12.
        `width` is "column", "page" or inches.
        """
        from ._plot import plot_figure, plot_metrics

        if all(given is None for given in (x, y, hue, col, ax, at)):
            return plot_metrics(
                self, [metrics] if isinstance(metrics, str) else metrics, points, bounds, width
            )
        if points is not None:
            raise ValueError("points does not go with x, y, hue, col, ax or at; use at")
        if metrics is not None and y is not None:
            raise ValueError("metrics and y both say what to draw; give only one of them")
        ys = [y] if y else [metrics] if isinstance(metrics, str) else list(metrics or [])
        figure = plot_figure(self, ys, (x or "t", hue, col), ax, at or {}, bounds, width)
        return figure if ax is None else ax

    def _pair_figure(
        self, key: str, table: pd.DataFrame | None, y: str | None, at: Mapping[str, Any] | None
    ) -> "PairFigure":
        from ._pair_plots import PairFigure

        return PairFigure(self, key, table, y, at)

    def plot_quantiles(
        self,
        y: str | None = None,
        *,
        x: str = "t",
        at: Mapping[str, Any] | None = None,
        ax: "Axes | None" = None,
        width: Width = None,
    ) -> "Figure":
        """Each level of the metric `y` with its 95% band, at one point. The arguments are those of plot()."""
        return self._pair_figure("quantiles", self.quantiles, y, at).quantiles(x, ax, width)

    def plot_influence(
        self,
        y: str | None = None,
        *,
        top: int = 15,
        at: Mapping[str, Any] | None = None,
        ax: "Axes | None" = None,
        width: Width = None,
    ) -> "Figure":
        """The `top` rows by their influence on the metric `y`, at one point."""
        return self._pair_figure("influence", self.influence, y, at).influence(top, ax, width)

    def plot_pairs(
        self,
        y: str | None = None,
        *,
        x: str = "t",
        at: Mapping[str, Any] | None = None,
        ax: "Axes | None" = None,
        width: Width = None,
    ) -> "Figure":
        """The metric `y` along each kept pair, at one point."""
        return self._pair_figure("keep_pairs", self.pairs, y, at).paths(x, ax, width)

    def _repr_html_(self) -> str:
        """Any ranking, or else the last checkpoint."""
        table = self.ranking
        if table is None:
            last = self.results[self.results["t"] == self.results.groupby("point")["t"].transform("max")]
            columns = ["point", *self.run["swept_keys"], "t", "metric", "mean", "stderr"]
            table = last[columns].merge(self.points[["point", "status"]], how="right")
        return table.to_html(index=False, max_rows=40, na_rep="") + self._report_html()

    def __repr__(self) -> str:
        statuses = ", ".join(
            f"{count} {status}" for status, count in self.points["status"].value_counts().items()
        )
        return f"<twinsgd.Result: points {statuses}; {len(self.results)} rows, in {self.folder}>"


class Search(Result):
    """A run of the tightest instance, which `config` holds. `settings` has its searched keys as TOML.

    The search saw `ratio` for `metric` at `t`. Only `verdict`, from the fresh run, is free of its selection.
    `edges` names each end of a range at which the instance lies.
    """

    def __init__(
        self,
        folder: Path,
        ratio: float,
        t: int,
        metric: str,
        verdict: str,
        settings: list[tuple[str, str]],
        edges: list[str],
    ) -> None:
        super().__init__(folder)
        self.config, self.edges = folder / "worst.toml", edges
        self.ratio, self.t, self.metric, self.verdict, self.settings = (
            ratio,
            t,
            metric,
            verdict,
            dict(settings),
        )

    def __repr__(self) -> str:
        found = "violated" if self.verdict == "violated" else "none found in these ranges"
        return f"<twinsgd.Search: {found}; ratio {self.ratio:.4g} at t = {self.t}, in {self.folder}>"


class Validation(_Folder):
    """`scoreboard` has one row for each form of each claim, and `claims` the rows behind it."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "scoreboard.csv")
        self.scoreboard = read_table(folder / "scoreboard.csv")

    def __repr__(self) -> str:
        return self.scoreboard.drop(columns="note").to_string(index=False)

    def _repr_html_(self) -> str:
        return self.scoreboard.to_html(index=False, na_rep="") + self._report_html()


@dataclass(frozen=True)
class Problem:
    """A point's matrices and optimum, in the user's coordinates. Each is None where the point has none.

    Above 4,096 parameters, a matrix is given by its diagonal.
    """

    H: NDArray[np.float64] | None
    Sigma: NDArray[np.float64] | None
    P: NDArray[np.float64] | None
    optimum: NDArray[np.float64] | None


@dataclass(frozen=True)
class Inspection:
    """The rows of points.csv; each claim's bound, and whether it applies; and the most work a run does."""

    points: pd.DataFrame
    claims: pd.DataFrame
    pair_steps: float
    _experiment: _core.Experiment = field(repr=False, compare=False)

    def problem(self, point: int = 0) -> Problem:
        if point not in range(len(self.points)):
            raise ValueError(f"there is no point {point}; they are numbered from 0 to {len(self.points) - 1}")
        with in_pythons_words():
            arrays = _core.problem(self._experiment, point)
        H, Sigma, P, optimum = (
            np.frombuffer(numbers).reshape(rows, -1).copy() if rows else None for rows, numbers in arrays
        )
        H, Sigma, P = (m[0] if m is not None and len(m) < m.shape[1] else m for m in (H, Sigma, P))
        return Problem(H, Sigma, P, None if optimum is None else optimum[0])

    def _repr_html_(self) -> str:
        return self.points.to_html(max_rows=30)
