"""Draws every contender's throughput as an SVG bar chart."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from .results import MEASURES, Race, Results
from .tables import DEVICES, LABELS

# Okabe and Ito's palette, which stays distinct under colour blindness.
COLOURS = dict(zip(LABELS, ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#999999"), strict=True))


def draw(results: Results, path: Path) -> None:
    devices = [device for device in DEVICES if results.on(device)]
    heights = [1.2 + 0.55 * len(results.on(device)) for device in devices]
    figure = Figure(figsize=(10, sum(heights)), layout="constrained")
    grid = figure.subplots(len(devices), 2, sharex="row", sharey="row", squeeze=False, height_ratios=heights)
    names = [name for name in LABELS if any(name in race.entries for race in results.races)]
    for device, row in zip(devices, grid, strict=True):
        races = results.on(device)
        for (measure, label), axes in zip(MEASURES.items(), row, strict=True):
            _panel(axes, races, names, measure)
            axes.set_title(f"{DEVICES[device]}, {label}", loc="left")
        row[0].set_yticks(range(len(races)), [race.case for race in races])
        row[0].set(ylabel="Case", ylim=(len(races) - 0.5, -0.5))
    handles = [Patch(color=COLOURS[name], label=LABELS[name]) for name in names]
    figure.legend(handles=handles, loc="outside upper center", ncols=len(names), frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    # Without a date or random ids, the same results give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "twinsgd", "svg.fonttype": "none"}):
        figure.savefig(path, format="svg", metadata={"Date": None})


def _panel(axes: Any, races: Sequence[Race], names: Sequence[str], measure: str) -> None:
    thickness = 0.84 / len(names)
    for place, name in enumerate(names):
        rates = [(race.rate(name, measure) or np.nan) / 1e6 for race in races]
        positions = np.arange(len(races)) + (place - (len(names) - 1) / 2) * thickness
        bars = axes.barh(positions, rates, thickness, color=COLOURS[name])
        if place == 0:
            axes.bar_label(bars, [f"{race.lead(measure):.1f}×" for race in races], padding=3, fontsize=8)
    axes.set(xscale="log", axisbelow=True)
    axes.set_xlabel("Million pair-steps/s (log scale)\n×: twinsgd against the fastest peer")
    axes.margins(x=0.12)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(axis="x", color="#DDDDDD")
    axes.spines[["top", "right"]].set_visible(False)
