"""Draws a result with matplotlib."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, Protocol

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]


class Tables(Protocol):
    """What a plot needs of a result."""

    run: dict[str, Any]
    results: pd.DataFrame
    claims: pd.DataFrame
    points: pd.DataFrame


def literal(text: str) -> str:
    """So that matplotlib does not read it as mathematics."""
    return text.replace("$", r"\$")


def _name(result: Tables, point: int) -> str:
    keys = result.run["swept_keys"]
    values = result.points[result.points["point"] == point].iloc[0]
    return literal(", ".join(f"{key} = {values[key]}" for key in keys) or "measured")


def _draw_point(
    axes: Axes, rows: pd.DataFrame, bounds: pd.DataFrame, name: str, colour: str, first: bool
) -> None:
    axes.plot(rows["t"], rows["mean"], "o-", markersize=3, linewidth=1, color=colour, label=name)
    axes.fill_between(rows["t"], rows["ci_low"], rows["ci_high"], color=colour, alpha=0.2, linewidth=0)
    if rows["exact"].notna().any():
        axes.plot(rows["t"], rows["exact"], "k", linewidth=0.6, label="exact" if first else None)
    known = axes.get_legend_handles_labels()[1]
    for (claim, form), bound in bounds.groupby(["claim", "form"], sort=False):
        label = literal(f"{claim}, {form}")
        style = "--" if form == "printed" else ":"
        axes.plot(bound["t"], bound["bound"], style, color=colour, label=None if label in known else label)


def plot_curves(result: Tables, metrics: Sequence[str] | None, points: Sequence[int] | None) -> Figure:
    table = result.results
    measured = list(table["metric"].unique())
    metrics = measured if metrics is None else metrics
    if not metrics or not set(metrics) <= set(measured):
        raise ValueError(f"cannot plot {list(metrics)}; the measured metrics are {measured}")
    shown = list(table["point"].unique()[: len(COLOURS)] if points is None else points)
    claims = result.claims[result.claims["verdict"] != "not-applicable"]
    figure, grid = plt.subplots(
        1, len(metrics), figsize=(4.6 * len(metrics), 3.8), squeeze=False, layout="constrained"
    )
    for axes, metric in zip(grid[0], metrics, strict=True):
        rows = table[(table["metric"] == metric) & table["point"].isin(shown)]
        for (point, own), colour in zip(rows.groupby("point"), cycle(COLOURS)):
            number = int(own["point"].iloc[0])
            bounds = claims[(claims["point"] == point) & (claims["metric"] == metric)]
            _draw_point(axes, own, bounds, _name(result, number), colour, first=not axes.lines)
        axes.set(xscale="log", yscale="log" if (rows["mean"] > 0).all() else "linear")
        axes.set(xlabel="updates t", ylabel=metric)
        axes.legend(fontsize="small", frameon=False)
    if points is None and table["point"].nunique() > len(shown):
        figure.suptitle(f"the first {len(shown)} of {table['point'].nunique()} points", fontsize="medium")
    return figure
