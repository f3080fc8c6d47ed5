"""Draws one metric against one key, with series and panels for two more, sized for a paper."""

from collections.abc import Mapping
from typing import Any, Protocol

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ._plot import COLOURS, Tables, literal

MARKERS = "os^Dv<>p"
# In inches and points: one column of a two-column page, and the size of its captions.
COLUMN_WIDTH, HEIGHT, FONT = 3.4, 2.5, 8
# A bound is drawn only this far beyond the data, so that it cannot flatten them.
BOUND_REACH = 10


class Compared(Tables, Protocol):
    best: pd.DataFrame | None
    ranking: pd.DataFrame | None


def _column(result: Compared, key: str) -> str:
    """A swept key may be given without its table, as `eta`."""
    keys: list[str] = result.run["swept_keys"]
    matches = [swept for swept in keys if swept == key] or [
        swept for swept in keys if swept.endswith(f".{key}")
    ]
    if len(matches) != 1:
        raise ValueError(f"{key!r} is not a swept key; they are {keys}")
    return matches[0]


def _choose_points(result: Compared, free: list[str], at: Mapping[str, Any]) -> tuple[pd.DataFrame, str]:
    """Holds each other key at a given value, at its best, or else at its first. Also says where."""
    points, best, held = result.points, result.best, []
    tuned = [key for key in result.run.get("compare", {}).get("best_over", []) if key not in [*free, *at]]
    leader = None if best is None or best["mean"].isna().all() else best.sort_values("mean").iloc[0]
    for key in result.run["swept_keys"]:
        if key in free or (key in tuned and leader is not None) or points[key].nunique() == 1:
            continue
        value = at.get(key, points[key].iloc[0] if leader is None else leader[key])
        if not (points[key] == value).any():
            raise ValueError(f"no point has {key} = {value!r}; its values are {list(points[key].unique())}")
        points = points[points[key] == value]
        held.append(f"{key} = {value:.4g}" if isinstance(value, float) else f"{key} = {value}")
    if tuned and best is not None and leader is not None:
        keys = [
            key
            for key in result.run["swept_keys"]
            if key in tuned or key not in result.run["compare"]["best_over"]
        ]
        points = points.merge(best[keys].dropna(), on=keys)
        held += [f"best {key}" for key in tuned]
    return points, ", ".join(held)


def _with_second_run(table: pd.DataFrame, ranking: pd.DataFrame) -> pd.DataFrame:
    """The sweep's own means are biased low at the points that they picked."""
    columns = ["mean", "ci_low", "ci_high"]
    return table.drop(columns=columns).merge(ranking[["point", *columns]], on="point")


def _draw_series(
    axes: Axes, x: pd.Series, rows: pd.DataFrame, label: str | None, place: int, joined: bool
) -> None:
    colour, marker = COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)]
    axes.plot(
        x,
        rows["mean"],
        marker=marker,
        markersize=2.5,
        linewidth=1 if joined else 0,
        color=colour,
        label=label,
    )
    if joined:
        axes.fill_between(x, rows["ci_low"], rows["ci_high"], color=colour, alpha=0.25, linewidth=0)
    else:
        axes.vlines(x, rows["ci_low"], rows["ci_high"], color=colour, linewidth=1)
    if rows["exact"].notna().any():
        axes.plot(x, rows["exact"], "k-" if joined else "k_", linewidth=0.5, label="exact")


def _draw_bounds(axes: Axes, rows: pd.DataFrame, claims: pd.DataFrame, place: int, joined: bool) -> None:
    forms = {"printed": "--", "corrected": "-.", "conjecture": ":"}
    for (claim, form), bounds in claims.groupby(["claim", "form"], sort=False):
        drawn = rows[["point", "t", "x"]].merge(bounds[["point", "t", "bound"]], how="left")
        if drawn["bound"].notna().any():
            axes.plot(
                drawn["x"],
                drawn["bound"],
                linestyle=forms[str(form)] if joined else "none",
                marker="none" if joined else "_",
                linewidth=0.8,
                color=COLOURS[place % len(COLOURS)],
                label=literal(f"{claim}, {form}"),
            )


def _scale(axes: Axes, rows: pd.DataFrame, names: list[Any] | None) -> None:
    if names is not None:
        axes.set_xticks(range(len(names)), [literal(str(name)) for name in names], rotation=20, ha="right")
        axes.set_xlim(-0.5, len(names) - 0.5)
    elif (rows["x"] > 0).all():
        axes.set_xscale("log")
    if (rows["mean"] > 0).all():
        axes.set_yscale("log")
        low, high = rows["mean"].min(), rows["mean"].max()
        reach = max(BOUND_REACH, (high / low) ** 2)
        bottom, top = axes.get_ylim()
        if bottom < low / reach or top > high * reach:
            axes.set_ylim(max(bottom, low / reach), min(top, high * reach))


def plot_figure(
    result: Compared,
    x: str,
    y: str | None,
    hue: str | None,
    col: str | None,
    ax: Axes | None,
    at: Mapping[str, Any],
    bounds: bool,
) -> Figure | Axes:
    measured = list(result.results["metric"].unique())
    y = y or result.run.get("compare", {}).get("metric") or next(iter(measured), "")
    if y not in measured:
        raise ValueError(f"cannot plot {y!r}; the measured metrics are {measured}")
    if ax is not None and col is not None:
        raise ValueError("col makes several panels, and ax is one; give only one of them")
    x = x if x == "t" else _column(result, x)
    hue, col = (key and _column(result, key) for key in (hue, col))
    free = [key for key in (x, hue, col) if key]
    at = {_column(result, key): value for key, value in at.items()}
    points, held = _choose_points(result, free, at)
    compare = result.run.get("compare", {})
    tuned = compare["best_over"] if y == compare.get("metric") else []
    table = result.results[(result.results["metric"] == y) & result.results["point"].isin(points["point"])]
    if x != "t":
        finished = points.loc[~points["status"].isin(["diverged", "unreliable"]), "point"]
        table = table[table["point"].isin(finished)].groupby("point").tail(1)
        if len(finished) < len(points):
            held = ", ".join(filter(None, [held, f"{len(points) - len(finished)} diverged"]))
        if result.ranking is not None and tuned and not set(tuned) & {*free, *at}:
            table = _with_second_run(table, result.ranking)
    names = None if pd.api.types.is_any_real_numeric_dtype(table[x]) else list(result.points[x].unique())
    claims = result.claims[(result.claims["verdict"] != "not-applicable") & (result.claims["metric"] == y)]
    hues = list(result.points[hue].unique()) if hue else [None]
    panels = list(result.points[col].unique()) if col else [None]

    columns = min(len(panels), 3)
    lines = -(-len(panels) // columns)
    size = (COLUMN_WIDTH if columns == 1 else 2 * COLUMN_WIDTH, HEIGHT * lines + 0.5)
    figure = plt.figure(figsize=size, layout="constrained") if ax is None else None
    entries: dict[str, Any] = {}
    for index, panel in enumerate(panels):
        axes = ax if figure is None else figure.add_subplot(lines, columns, index + 1)
        assert axes is not None
        rows = table[table[col] == panel] if col else table
        rows = rows.assign(x=rows[x] if names is None else rows[x].map(names.index))
        for place, value in enumerate(hues):
            own = (rows[rows[hue] == value] if hue else rows).sort_values("x")
            if names is not None:
                own = own.assign(x=own["x"] + 0.6 * ((place + 0.5) / len(hues) - 0.5))
            label = (
                literal(f"{hue} = {value:.4g}" if isinstance(value, float | np.integer) else str(value))
                if hue
                else "measured"
            )
            _draw_series(axes, own["x"], own, label, place, names is None)
            if result.ranking is not None and x in tuned:
                least = own[own["point"].isin(result.ranking["point"])]
                axes.plot(
                    least["x"], least["mean"], "ko", fillstyle="none", markeredgewidth=0.6, label="best"
                )
            if bounds:
                _draw_bounds(axes, own, claims[claims["point"].isin(own["point"])], place, names is None)
        if len(rows):
            _scale(axes, rows, names)
        axes.set_xlabel("updates t" if x == "t" else literal(x), fontsize=FONT)
        axes.set_ylabel(y, fontsize=FONT)
        axes.set_title(
            literal(", ".join(filter(None, [col and f"{col} = {panel}", held]))), fontsize=FONT, wrap=True
        )
        axes.tick_params(which="both", labelsize=FONT - 1)
        for handle, name in zip(*axes.get_legend_handles_labels(), strict=True):
            entries.setdefault(name, handle)
    if figure is None:
        assert ax is not None
        ax.legend(entries.values(), entries.keys(), fontsize=FONT - 1, frameon=False)
        return ax
    figure.legend(
        entries.values(),
        entries.keys(),
        loc="outside lower center",
        ncols=2 * min(columns, 2),
        fontsize=FONT - 1,
        frameon=False,
    )
    return figure
