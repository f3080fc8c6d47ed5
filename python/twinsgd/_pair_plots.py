"""Draws what is known of single pairs, for one point of a sweep."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ._page import COLOURS, Page, in_words, setting
from ._plot import draw_series, scale
from ._select import TIMES, Tables, Width, choose_points, times_of


class PairFigure:
    def __init__(
        self,
        result: Tables,
        key: str,
        table: pd.DataFrame | None,
        metric: str | None,
        at: Mapping[str, Any] | None,
    ) -> None:
        if table is None or table.empty:
            raise ValueError(f"this result has no rows for {key}; run it with that key")
        points, held = choose_points(result, [], at or {})
        self.result, self.metric = result, metric or table["metric"].iloc[0]
        self.rows = table[table["point"].isin(points["point"]) & (table["metric"] == self.metric)]
        if self.rows.empty:
            raise ValueError(
                f"{key} has no rows of {self.metric!r} there; it has {list(table['metric'].unique())}"
            )
        self.title = ", ".join(
            f"best {in_words(key)}" if value is None else setting(key, value) for key, value in held.items()
        )

    def _against(self, rows: pd.DataFrame, x: str) -> pd.DataFrame:
        if x not in TIMES:
            raise ValueError(f"x must be one of {list(TIMES)}, not {x!r}")
        return rows.assign(x=times_of(self.result, rows, x))

    def _draw_mean(self, axes: Axes, x: str) -> None:
        means = self.result.results
        means = means[means["point"].isin(self.rows["point"]) & (means["metric"] == self.metric)]
        axes.plot(self._against(means, x)["x"], means["mean"], "k--", linewidth=1.2, label="mean")

    def _finish(self, page: Page, drawn: pd.DataFrame, x: str, numeric_x: bool = True) -> Figure:
        # A twin is at a distance of 0 until its point is drawn, which should not rule out a log axis.
        scale(page.panels[0], drawn[drawn["mean"] != 0], numeric_x)
        if page.panels[0].get_yscale() == "log":
            page.panels[0].set_yscale("log", nonpositive="mask")
        page.label(page.panels[0], x, in_words(self.metric), self.title)
        return page.finish()

    def quantiles(self, x: str, ax: Axes | None, width: Width) -> Figure:
        page = Page(1, ax, width, share_y=False)
        rows = self._against(self.rows, x).assign(mean=self.rows["value"])
        if rows["t"].nunique() == 1:
            rows = rows.assign(x=rows["level"])
            draw_series(page.panels[0], rows, None, 0, joined=True)
            return self._finish(page, rows, "level of the quantile", numeric_x=False)
        for place, (level, own) in enumerate(rows.groupby("level")):
            draw_series(page.panels[0], own, f"{level} quantile", place, joined=True)
        self._draw_mean(page.panels[0], x)
        return self._finish(page, rows, in_words(x))

    def influence(self, top: int, ax: Axes | None, width: Width) -> Figure:
        page = Page(1, ax, width, share_y=False)
        rows = self.rows.nlargest(top, "mean")
        half = 1.96 * rows["stderr"]
        rows = rows.assign(x=range(len(rows)), ci_low=rows["mean"] - half, ci_high=rows["mean"] + half)
        draw_series(page.panels[0], rows, "given this row", 0, joined=False)
        mean = self.rows["mean"].mean()
        page.panels[0].axhline(mean, color="k", linestyle="--", linewidth=1, label="mean of all rows")
        page.name_ticks(page.panels[0], list(rows["row"]))
        page.label(page.panels[0], "row of the data", in_words(self.metric), self.title)
        return page.finish()

    def paths(self, x: str, ax: Axes | None, width: Width) -> Figure:
        if self.rows["t"].nunique() == 1:
            raise ValueError("a path needs several checkpoints; run it with more")
        page = Page(1, ax, width, share_y=False)
        rows = self._against(self.rows, x).assign(mean=self.rows["value"])
        for _, own in rows.groupby("pair"):
            page.panels[0].plot(own["x"], own["mean"], color=COLOURS[0], alpha=0.5, lw=0.5, label="one pair")
        self._draw_mean(page.panels[0], x)
        return self._finish(page, rows, in_words(x))
