"""Output folders as pandas tables."""

import html
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def read_table(source: Path | StringIO) -> pd.DataFrame:
    """Only an empty cell is missing, and every number keeps all its bits."""
    # From 3.1, pandas always reads exactly, and warns of the option.
    old = tuple(int(part) for part in pd.__version__.split(".")[:2]) < (3, 1)
    exactly: dict[str, Any] = {"float_precision": "round_trip"} if old else {}
    table: pd.DataFrame = pd.read_csv(
        source, keep_default_na=False, na_values=[""], encoding_errors="replace", low_memory=False, **exactly
    )
    return table


class _Folder:
    def __init__(self, folder: Path, marker: str) -> None:
        for name in ("run.json", marker):
            if not (folder / name).is_file():
                raise ValueError(f"{folder} has no {name}; name the --out folder of a run")
        self.folder = folder
        self.run: dict[str, Any] = json.loads((folder / "run.json").read_text(encoding="utf-8"))
        self.claims = read_table(folder / "claims.csv")

    def _repr_html_(self) -> str | None:
        """A notebook shows the report, in a frame so that its styles stay inside."""
        page = self.folder / "report.html"
        if not page.is_file():
            return None
        source = html.escape(page.read_text(encoding="utf-8"))
        return f'<iframe sandbox srcdoc="{source}" style="width:100%;height:40em;border:0"></iframe>'


class Result(_Folder):
    """`results`, `claims` and `points` are the CSV files of `folder`, and `run` is its run.json.

    `best` and `ranking` are None unless the experiment has [compare].
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "results.csv")
        self.results = read_table(folder / "results.csv")
        self.points = read_table(folder / "points.csv")
        compared = "compare" in self.run
        self.best = read_table(folder / "best.csv") if compared else None
        self.ranking = read_table(folder / "ranking.csv") if compared else None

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
    ) -> "Figure | Axes":
        """Means with their 95% intervals, exact curves and bounds. Returns `ax`, or else a new figure.

        It draws the metric `y` against `x`, which is "t" or a swept key, with a series for each value of
        `hue` and a panel for each value of `col`. Other keys are held `at` given values, or at their best, or
        at their first. With none of those, it draws each of `metrics` against t, for `points` or the first 8.
        """
        from ._figure import plot_figure
        from ._plot import plot_curves

        if all(given is None for given in (x, y, hue, col, ax, at)):
            return plot_curves(self, [metrics] if isinstance(metrics, str) else metrics, points)
        if points is not None or not isinstance(metrics, str | None):
            raise ValueError(
                "points and a list of metrics do not go with x, y, hue, col, ax or at; use y and at"
            )
        return plot_figure(self, x or "t", y or metrics, hue, col, ax, at or {}, bounds)

    def __repr__(self) -> str:
        statuses = ", ".join(
            f"{count} {status}" for status, count in self.points["status"].value_counts().items()
        )
        return f"<twinsgd.Result: points {statuses}; {len(self.results)} rows, in {self.folder}>"


class Search(Result):
    """A run of the tightest instance, which `config` holds. `settings` has its searched keys as TOML.

    The search saw `ratio` for `metric` at `t`. Only `verdict`, from the fresh run, is free of its selection.
    """

    def __init__(
        self, folder: Path, ratio: float, t: int, metric: str, verdict: str, settings: list[tuple[str, str]]
    ) -> None:
        super().__init__(folder)
        self.config = folder / "worst.toml"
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


@dataclass(frozen=True)
class Inspection:
    """The rows of points.csv; each claim's bound, and whether it applies; and the most work a run does."""

    points: pd.DataFrame
    claims: pd.DataFrame
    pair_steps: float

    def _repr_html_(self) -> str:
        return self.points.to_html(max_rows=30)
