"""Draws means, with their intervals, exact values and bounds."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ._page import Page, in_words, literal, setting, style_of
from ._select import (
    TIMES,
    Tables,
    Width,
    choose_points,
    column_in,
    keys_behind,
    times_of,
    tuned_keys,
    varied_keys,
)

MOST_CURVES = 12
# A bound is drawn only this far beyond the data, so that it cannot flatten them.
BOUND_REACH = 10
BOUND_LINES = {"printed": "--", "corrected": "-.", "conjecture": ":"}


def is_numeric(values: "pd.Series[Any]") -> bool:
    return pd.api.types.is_any_real_numeric_dtype(values)


def draw_series(axes: Axes, rows: pd.DataFrame, label: str | None, place: int, joined: bool) -> None:
    """`rows` has x and mean, and may have ci_low, ci_high and exact."""
    style = style_of(place) | ({} if joined else {"linestyle": "none"})
    axes.plot(
        rows["x"],
        rows["mean"],
        label=label and literal(label),
        markevery=len(rows) // 25 + 1 if joined else 1,
        **style,
    )
    if "ci_low" in rows and joined and len(rows) > 1:
        axes.fill_between(rows["x"], rows["ci_low"], rows["ci_high"], color=style["color"], alpha=0.25, lw=0)
    elif "ci_low" in rows:
        axes.vlines(rows["x"], rows["ci_low"], rows["ci_high"], color=style["color"], linewidth=1)
    if "exact" in rows and rows["exact"].notna().any():
        axes.plot(rows["x"], rows["exact"], "k-" if joined else "k_", linewidth=0.5, label="exact")


def _draw_bounds(axes: Axes, rows: pd.DataFrame, claims: pd.DataFrame, place: int, joined: bool) -> None:
    for (claim, form), bounds in claims[claims["point"].isin(rows["point"])].groupby(
        ["claim", "form"], sort=False
    ):
        drawn = rows[["point", "t", "x"]].merge(bounds[["point", "t", "bound"]], how="left")
        if drawn["bound"].notna().any():
            line = {"linestyle": BOUND_LINES[str(form)]} if joined else {"linestyle": "none", "marker": "_"}
            style: dict[str, Any] = {"color": style_of(place)["color"], "linewidth": 0.8, **line}
            axes.plot(drawn["x"], drawn["bound"], label=literal(f"{claim}, {form}"), **style)


def scale(axes: Axes, rows: pd.DataFrame, numeric_x: bool = True) -> None:
    """An axis is logarithmic where its values are positive and far apart."""
    x, y = rows["x"].dropna(), rows["mean"].dropna()
    if numeric_x and len(x) and x.min() > 0 and x.max() > 3 * x.min():
        axes.set_xscale("log")
    if len(y) and y.min() > 0:
        low, high = y.min(), y.max()
        reach = max(BOUND_REACH, (high / low) ** 2)
        axes.set_yscale("log" if axes.get_ylim()[1] > 3 * low else "linear")
        bottom, top = axes.get_ylim()
        if axes.get_yscale() == "log" and (bottom < low / reach or top > high * reach):
            axes.set_ylim(max(bottom, low / reach), min(top, high * reach))


def _claims_on(result: Tables, metric: str) -> pd.DataFrame:
    claims = result.claims
    return claims[(claims["verdict"] != "not-applicable") & (claims["metric"] == metric)]


def draw_table(
    page: Page,
    rows: pd.DataFrame,
    names: tuple[str, str, str | None, str | None],
    held: str = "",
    claims: pd.DataFrame | None = None,
    joined: bool = True,
) -> None:
    """`names` are the columns of x, the words for y, and the columns of the series and of the panels."""
    x, y, hue, col = names
    ticks = None if is_numeric(rows[x]) else list(rows[x].dropna().unique())
    rows = rows.assign(x=rows[x] if ticks is None else rows[x].map({name: i for i, name in enumerate(ticks)}))
    hues = list(rows[hue].unique()) if hue else [None]
    for axes, panel in zip(page.panels, rows[col].unique() if col else [None], strict=True):
        shown = rows[rows[col] == panel] if col else rows
        for place, value in enumerate(hues):
            own = (shown[shown[hue] == value] if hue else shown).sort_values("x")
            if ticks is not None:
                own = own.assign(x=own["x"] + 0.6 * ((place + 0.5) / len(hues) - 0.5))
            label = setting(hue, value) if hue else "measured" if "ci_low" in rows else None
            draw_series(axes, own, label, place, joined and ticks is None)
            if "is_best" in own:
                least = own[own["is_best"]]
                axes.plot(
                    least["x"], least["mean"], "ko", fillstyle="none", markeredgewidth=0.6, label="best"
                )
            if claims is not None:
                _draw_bounds(axes, own, claims, place, joined and ticks is None)
        if ticks:
            page.name_ticks(axes, ticks)
        title = ", ".join(filter(None, [col and setting(col, panel), held]))
        page.label(axes, "" if x == "case" else in_words(x), y, title)
    for axes in page.panels:
        scale(axes, rows, ticks is None)


def plot_table(
    table: pd.DataFrame, x: str, y: str, hue: str | None, col: str | None, ax: Axes | None, width: Width
) -> Figure:
    x, y = column_in(table, x), column_in(table, y)
    hue, col = (key and column_in(table, key) for key in (hue, col))
    rows = table[list(dict.fromkeys(filter(None, [x, hue, col])))].assign(mean=table[y])
    page = Page(table[col].nunique() if col else 1, ax, width, share_y=True)
    draw_table(page, rows, (x, in_words(y), hue, col))
    return page.finish()


def _across_sweep(result: Tables, hue: str | None, taken: list[str]) -> tuple[str, str | None]:
    """The x and the hue that compare the points at their one checkpoint."""
    keys = [key for key in varied_keys(result) if key not in [hue, *taken]]
    order = {key: (not is_numeric(result.points[key]), -result.points[key].nunique()) for key in keys}
    keys.sort(key=lambda key: order[key])
    if not keys:
        return hue or "model", None
    others = [key for key in keys[1:] if key not in tuned_keys(result)]
    return keys[0], hue or (others[-1] if others else None)


def _final_rows(result: Tables, points: pd.DataFrame, y: str, at_best: bool) -> pd.DataFrame:
    finished = points.loc[~points["status"].isin(["diverged", "unreliable"]), "point"]
    rows = result.results[(result.results["metric"] == y) & result.results["point"].isin(finished)]
    rows = rows.groupby("point").tail(1)
    if not at_best or result.ranking is None:
        return rows
    # The sweep's own means are biased low at the points that they picked.
    columns = ["mean", "ci_low", "ci_high"]
    return rows.drop(columns=columns).merge(result.ranking[["point", *columns]], on="point")


def _rows_of(result: Tables, points: pd.DataFrame, x: str, y: str, held: Mapping[str, Any]) -> pd.DataFrame:
    """With the columns of their points."""
    compared = result.run.get("compare", {}).get("metric")
    if y == "steps" and result.ranking is not None and "reach" in result.run["compare"]:
        rows = result.ranking[["point"]].assign(mean=result.ranking.iloc[:, -1])
    elif y not in set(result.results["metric"]):
        rows = points[["point"]].assign(mean=points[y])
    elif x in TIMES:
        rows = result.results[result.results["metric"] == y]
        rows = rows.assign(time=times_of(result, rows, x))
    else:
        at_best = y == compared and all(held.get(key, 0) is None for key in tuned_keys(result))
        rows = _final_rows(result, points, y, at_best and bool(tuned_keys(result)))
    if result.ranking is not None and x in tuned_keys(result) and y == compared:
        rows = rows.assign(is_best=rows["point"].isin(result.ranking["point"]))
    rows = points.merge(rows.drop(columns=result.run["swept_keys"], errors="ignore"), on="point")
    return rows.assign(**{x: rows["time"]}) if "time" in rows else rows


def _draw_figure(
    result: Tables,
    make_page: Callable[[int], Page],
    names: tuple[str, str, str | None, str | None],
    at: Mapping[str, Any],
    bounds: bool,
) -> Page:
    x, y, hue, col = names
    measured = list(result.results["metric"].unique())
    reach = result.run.get("compare", {}).get("reach")
    to_reach = y == "steps" and reach is not None
    if y not in measured and not to_reach and y not in result.points:
        raise ValueError(
            f"cannot plot {y!r}; the measured metrics are {measured}, or name a column of points"
        )
    hue, col = (key and column_in(result.points, key) for key in (hue, col))
    if x in TIMES and (y not in measured or result.results.groupby("point")["t"].nunique().max() == 1):
        swept = x in varied_keys(result)
        taken = [column_in(result.points, key) for key in [*at, *filter(None, [col])]]
        x, hue = (
            (x, hue)
            if swept
            else _across_sweep(result, hue, taken + (tuned_keys(result) if to_reach else []))
        )
    x = x if x in TIMES and x not in varied_keys(result) else column_in(result.points, x)
    along = [] if x not in result.points else keys_behind(result, x)
    free = [*along, *(key for name in (hue, col) if name for key in keys_behind(result, name))]
    points, held = choose_points(result, free, at)
    rows = _rows_of(result, points, "" if x in TIMES and along else x, y, held)
    notes = [f"best {in_words(key)}" if value is None else setting(key, value) for key, value in held.items()]
    if x not in TIMES and (lost := points["status"].isin(["diverged", "unreliable"]).sum()):
        notes.append(f"{lost} diverged")
    words = f"steps to {in_words(result.run['compare']['metric'])} {reach:g}" if to_reach else in_words(y)
    page = make_page(max(1, rows[col].nunique()) if col else 1)
    joined = (
        all(is_numeric(points[key]) for key in along if key not in (hue, col))
        and len(set(along) - {hue, col}) < 2
    )
    claims = _claims_on(result, y) if bounds and y in measured else None
    draw_table(page, rows, (x, words, hue, col if len(rows) else None), ", ".join(notes), claims, joined)
    return page


def _same_page(page: Page, _panels: int) -> Page:
    return page


def plot_figure(
    result: Tables,
    ys: Sequence[str],
    names: tuple[str, str | None, str | None],
    ax: Axes | None,
    at: Mapping[str, Any],
    bounds: bool,
    width: Width,
) -> Figure:
    """`names` are x, hue and col. There is a panel for each of several `ys`, or for each value of col."""
    x, hue, col = names
    if len(ys) < 2:
        usual = result.run.get("compare", {}).get("metric") or next(iter(result.results["metric"]), "")
        make_page = partial(Page, ax=ax, width=width, share_y=True)
        return _draw_figure(result, make_page, (x, ys[0] if ys else usual, hue, col), at, bounds).finish()
    if col:
        raise ValueError("col and several metrics both make panels; give only one of them")
    page = Page(len(ys), ax, width, share_y=False)
    for axes, y in zip(page.panels, ys, strict=True):
        _draw_figure(result, partial(_same_page, page.only(axes)), (x, y, hue, None), at, bounds)
    return page.finish()


def plot_metrics(
    result: Tables, metrics: Sequence[str] | None, points: Sequence[int] | None, bounds: bool, width: Width
) -> Figure:
    """A panel for each metric."""
    table = result.results
    measured = list(table["metric"].unique())
    metrics = measured if metrics is None else metrics
    if not metrics or not set(metrics) <= set(measured):
        raise ValueError(f"cannot plot {list(metrics)}; the measured metrics are {measured}")
    page = Page(len(metrics), None, width, share_y=False)
    shown = list(table["point"].unique()[:MOST_CURVES] if points is None else points)
    keys, by_point = varied_keys(result), result.points.set_index("point")
    names = {
        point: ", ".join(setting(key, by_point.at[point, key]) for key in keys) or "measured"
        for point in shown
    }
    left_out = points is None and table["point"].nunique() > len(shown)
    has_curves = table.groupby("point")["t"].nunique().max() > 1
    for axes, metric in zip(page.panels, metrics, strict=True):
        panel = page.only(axes)
        if not has_curves and points is None:
            _draw_figure(result, partial(_same_page, panel), ("t", metric, None, None), {}, bounds)
            continue
        rows = table[(table["metric"] == metric) & table["point"].isin(shown)]
        rows = rows.assign(case=rows["point"].map(names))
        held = f"the first {len(shown)} of {table['point'].nunique()} points" if left_out else ""
        x, hue = ("t", "case") if has_curves else ("case", None)
        draw_table(
            panel,
            rows,
            (x, in_words(metric), hue, None),
            held,
            _claims_on(result, metric) if bounds else None,
        )
    return page.finish()
