"""The rules that every figure follows, so that it can go into a paper as it is."""

import copy
import textwrap
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import matplotlib
import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from ._select import Width

# Okabe and Ito's palette, which colour-blind readers can tell apart. The markers do that in grey.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
MARKERS = "os^Dv<>pPXh*"
# In inches and points: a column and the whole of a two-column page, and the size of its captions.
WIDTHS = {"column": 3.4, "page": 6.8}
PANEL_HEIGHT, FONT = 2.2, 8
LETTERS_IN_AN_INCH = 14
WORDS = {
    "t": "updates",
    "n": "sample size n",
    "batch": "batch size",
    "schedule.eta": "step size",
    "stability_H": "squared distance, H norm",
    "stability_Pinv": "squared distance, inverse-P norm",
    "stability_I": "squared distance",
    "distance": "distance between twins",
    "train_loss": "training loss",
    "train_error": "training error",
}


def literal(text: object) -> str:
    """So that matplotlib reads it neither as mathematics nor as a label to hide."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped


def in_words(column: str) -> str:
    return WORDS.get(column, column.rpartition(".")[2].replace("_", " "))


def setting(key: str, value: object) -> str:
    """A name speaks for itself, and a number needs its key."""
    if isinstance(value, str):
        return value
    shown = f"{value:.4g}" if isinstance(value, float) and not value.is_integer() else value
    return f"{key.rpartition('.')[2]} = {str(shown).removesuffix('.0')}"


def style_of(place: int) -> dict[str, Any]:
    return {
        "color": COLOURS[place % len(COLOURS)],
        "marker": MARKERS[place % len(MARKERS)],
        # Later markers are hollow, so that they hide no curve that lies beneath.
        "fillstyle": "full" if place < 4 else "none",
        "markeredgewidth": 0.7,
        "markersize": 3 if place < 4 else 4,
        "linewidth": 1,
    }


def _save_with_truetype(figure: Figure, target: Any, *args: Any, **options: Any) -> None:
    # PdfPages writes its fonts as it closes, under the settings of that moment.
    fonts: Any = {} if isinstance(target, PdfPages) else {"pdf.fonttype": 42, "ps.fonttype": 42}
    with matplotlib.rc_context(fonts):
        type(figure).savefig(figure, target, *args, **options)


def _fitting_legend(make: Callable[..., Legend], entries: dict[str, Any], inches: float) -> Legend:
    """With as many columns as fit, or else with its labels wrapped."""
    columns, letters = min(len(entries), 6), max(map(len, entries))
    while True:
        labels = [textwrap.fill(label, letters) for label in entries]
        legend = make(
            list(entries.values()), labels, ncols=columns, fontsize=FONT - 1, frameon=False, columnspacing=1
        )
        if letters == 1 or legend.get_window_extent().width <= inches * legend.figure.dpi:
            return legend
        legend.remove()
        columns, letters = (columns - 1, letters) if columns > 1 else (1, min(letters, 200) * 9 // 10)


def _label_short_log_axes(axes: Axes) -> None:
    """Within two decades, matplotlib's own labels are too few or run together."""
    for axis, scale in ((axes.xaxis, axes.get_xscale()), (axes.yaxis, axes.get_yscale())):
        low, high = sorted(axis.get_view_interval())
        if scale == "log" and high < 50 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high > 3 * low else (1, 1.5, 2, 3, 4, 6, 8)))
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axis.set_minor_formatter(NullFormatter())


class Page:
    """A grid of panels with one legend outside them; or the user's own `ax`."""

    def __init__(self, panels: int, ax: Axes | None, width: Width, share_y: bool) -> None:
        if ax is not None and panels > 1:
            raise ValueError(
                "col or several metrics make several panels, and ax is one; give only one of them"
            )
        if isinstance(width, str) and width not in WIDTHS:
            raise ValueError(f'width must be "column", "page" or a number of inches, not {width!r}')
        self.ax, self.may_grow = ax, ax is None
        if ax is not None:
            assert isinstance(figure := ax.figure.figure, Figure)
            self.figure, self.panels = figure, [ax]
            self.panel_width = ax.get_window_extent().width / figure.dpi
            return
        width = width or ("column" if panels == 1 else "page")
        inches = WIDTHS[width] if isinstance(width, str) else width
        columns = max(1, min(2 if panels == 4 else panels, int(inches / 2.2)))
        lines = -(-panels // columns)
        self.figure = plt.figure(figsize=(inches, PANEL_HEIGHT * lines), layout="constrained")
        self.panel_width = inches / columns - 0.7
        self.panels = []
        for place in range(panels):
            first = self.panels[0] if share_y and self.panels else None
            self.panels.append(self.figure.add_subplot(lines, columns, place + 1, sharey=first))

    def only(self, axes: Axes) -> "Page":
        """One panel of it, to draw in."""
        part = copy.copy(self)
        part.panels, part.may_grow = [axes], self.may_grow and axes is self.panels[0]
        return part

    def _grow(self, inches: float) -> None:
        if self.may_grow:
            self.figure.set_figheight(self.figure.get_figheight() + inches)

    def name_ticks(self, axes: Axes, names: Sequence[object]) -> None:
        labels = [textwrap.fill(literal(name), 24, max_lines=2, placeholder="…") for name in names]
        longest = max(len(line) for label in labels for line in label.split("\n") or [""])
        upright = longest * len(labels) > LETTERS_IN_AN_INCH * self.panel_width
        axes.set_xticks(range(len(names)), labels, rotation=90 if upright else 0)
        axes.set_xlim(-0.5, len(names) - 0.5)
        if upright and axes is self.panels[0]:
            self._grow(longest / LETTERS_IN_AN_INCH)

    def label(self, axes: Axes, x: str, y: str, title: str = "") -> None:
        letters = max(8, int(LETTERS_IN_AN_INCH * self.panel_width))
        title = textwrap.fill(literal(title), letters, max_lines=3, placeholder="…")
        axes.set_xlabel(textwrap.fill(literal(x), letters), fontsize=FONT)
        axes.set_ylabel(textwrap.fill(literal(y), 28), fontsize=FONT)
        axes.set_title(title, fontsize=FONT)
        axes.tick_params(which="both", labelsize=FONT - 1)

    def finish(self) -> Figure:
        vars(self.figure)["savefig"] = partial(_save_with_truetype, self.figure)
        entries: dict[str, Any] = {}
        for axes in self.panels:
            _label_short_log_axes(axes)
            for handle, name in zip(*axes.get_legend_handles_labels(), strict=True):
                entries.setdefault(name, handle)
        # What was measured comes before what it is held against.
        entries = dict(
            sorted(
                entries.items(),
                key=lambda entry: entry[1].get_marker() not in list(MARKERS) or entry[0] == "best",
            )
        )
        if entries and self.ax is not None:
            self._add_legend_above(self.ax, entries)
        elif entries:
            make = partial(self.figure.legend, loc="outside lower center")
            legend = _fitting_legend(make, entries, self.figure.get_figwidth() - 0.15)
            self._grow(legend.get_window_extent().height / self.figure.dpi + 0.1)
        return self.figure

    def _add_legend_above(self, axes: Axes, entries: dict[str, Any]) -> None:
        """The legend and the title take their room from the axes, unless the figure lays itself out."""
        make = partial(axes.legend, loc="lower center", bbox_to_anchor=(0.5, 1), borderaxespad=0.2)
        pixels = _fitting_legend(make, entries, self.panel_width).get_window_extent().height + 4
        axes.set_title(axes.get_title(), fontsize=FONT, y=1, pad=72 * pixels / self.figure.dpi + 3)
        if self.figure.get_layout_engine() is None:
            box = axes.get_position()
            kept = max(0.2, 1 - pixels / axes.get_window_extent().height)
            axes.set_position((box.x0, box.y0, box.width, kept * box.height))
