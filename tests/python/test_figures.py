"""Result.best, and figures for a paper."""

from itertools import combinations

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
import twinsgd

matplotlib.use("Agg")


@pytest.fixture(scope="module")
def result():
    sweep = {"preconditioner": ["inverse-hessian", "identity"], "n": [64, 256], "eta": [0.01, 0.05, 0.2]}
    compare = {"metric": "excess_risk", "best_over": ["eta"], "baseline": {"preconditioner": "identity"}}
    config = {"steps": 100, "checkpoints": 4, "start": 1, "sweep": sweep, "compare": compare}
    yield twinsgd.run(config, H=[1, 0.2], replicates=1024, backend="cpu", progress=False)
    plt.close("all")


def series(axes):
    return {line.get_label(): line for line in axes.lines}


def test_best_has_ordinary_columns(result):
    assert list(result.best["n"]) == [64, 256, 64, 256]
    assert list(result.best["difference"] == 0) == [False, False, True, True]
    assert (result.best["schedule.eta"].dtype, result.best["at_edge"].dtype) == (float, bool)
    assert twinsgd.load(result.folder).best.equals(result.best)


def test_series_and_panels_show_the_last_means(result):
    figure = result.plot(x="eta", hue="preconditioner", col="n")
    assert [axes.get_title() for axes in figure.axes] == ["n = 64", "n = 256"]
    rows = result.results.query(
        "n == 256 and preconditioner == 'identity' and t == 100 and metric == 'excess_risk'"
    )
    line = series(figure.axes[1])["identity"]
    assert (list(line.get_xdata()), list(line.get_ydata())) == ([0.01, 0.05, 0.2], list(rows["mean"]))
    assert "exact" in series(figure.axes[1])


def test_names_keep_their_order_and_other_keys_are_at_their_best(result):
    axes = plt.subplots()[1]
    assert result.plot(x="preconditioner", at={"n": 64}, ax=axes) is axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["inverse-hessian", "identity"]
    assert axes.get_title() == "n = 64, best step size"
    assert list(series(axes)["measured"].get_ydata()) == list(result.best.query("n == 64")["mean"])


def test_the_best_step_is_marked(result):
    axes = result.plot(x="eta", at={"n": 64, "preconditioner": "identity"}).axes[0]
    best = result.best.query("n == 64 and preconditioner == 'identity'")
    assert list(series(axes)["best"].get_xdata()) == list(best["schedule.eta"])


def test_a_figure_with_bounds_fits_one_column(result, tmp_path):
    figure = result.plot(y="stability_H", hue="preconditioner")
    assert "lemma-4.4, printed" in series(figure.axes[0])
    figure.savefig(tmp_path / "figure.pdf")
    assert figure.get_figwidth() == 3.4
    extent = figure.get_tightbbox()
    assert 0 <= extent.x0 < extent.x1 <= 3.4


@pytest.mark.parametrize(
    "keys", [{"x": "batch"}, {"y": "distance"}, {"at": {"n": 5}}, {"x": "n", "points": [0]}]
)
def test_bad_arguments(result, keys):
    with pytest.raises(ValueError, match=r"swept|measured|no point|points"):
        result.plot(**keys)


SMALL = {"n": 64, "steps": 64, "batch": 4, "d": 2, "eta": 0.1, "replicates": 1024, "progress": False}


def faults_of(figure):
    """What a reader would have to mend."""
    figure.canvas.draw()
    page = figure.bbox.padded(0.5)
    legends = [*figure.legends, *filter(None, (axes.get_legend() for axes in figure.axes))]
    parts = {f"legend {i}": legend.get_window_extent() for i, legend in enumerate(legends)}
    for i, axes in enumerate(figure.axes):
        parts[f"data {i}"] = axes.get_window_extent()
        for name, text in {"title": axes.title, "x": axes.xaxis.label, "y": axes.yaxis.label}.items():
            if text.get_text():
                parts[f"{name} {i}"] = text.get_window_extent()
    faults = [f"{a} meets {b}" for a, b in combinations(parts, 2) if parts[a].fully_overlaps(parts[b])]
    faults += [
        f"{name} is cut"
        for name, box in parts.items()
        if not all(page.count_contains([c]) for c in box.corners())
    ]
    return faults + ["too small" for axes in figure.axes if min(axes.bbox.size) < figure.dpi]


@pytest.mark.parametrize("curves", [1, 3, 12])
@pytest.mark.parametrize("width", ["column", "page"])
def test_a_legend_covers_nothing_and_stays_on_the_page(curves, width):
    names = [
        f"method number {i}, whose name goes on for far longer than a column is wide" for i in range(curves)
    ]
    result = twinsgd.run(**SMALL, case={name: {"eta": 0.02 * (i + 1)} for i, name in enumerate(names)})
    for figure in (result.plot(width=width), result.plot(y="stability_H", hue="case", width=width)):
        assert faults_of(figure) == []
        assert figure.get_figwidth() == {"column": 3.4, "page": 6.8}[width]
    labels = [text.get_text().replace("\n", " ") for text in figure.legends[0].get_texts()]
    assert labels[:curves] == names
    assert len({series(figure.axes[0])[name].get_marker() for name in names}) == curves
    plt.close("all")


def test_the_measure_of_a_figure_finds_planted_faults():
    figure, axes = plt.subplots()
    axes.plot([1, 2], label="a curve")
    axes.legend()
    assert faults_of(figure) == ["legend 0 meets data 0"]
    axes.legend(loc="upper left", bbox_to_anchor=(1.1, 1))
    assert faults_of(figure) == ["legend 0 is cut"]


def test_a_legend_on_the_users_axes_covers_nothing(result):
    figure, axes = plt.subplots(figsize=(3.4, 3.4), layout="constrained")
    result.plot(x="eta", hue="preconditioner", ax=axes)
    assert faults_of(figure) == []


def test_a_pdf_has_truetype_fonts_and_the_settings_are_left_alone(result, tmp_path):
    before = dict(matplotlib.rcParams)
    result.plot(x="eta", hue="preconditioner").savefig(tmp_path / "figure.pdf")
    assert dict(matplotlib.rcParams) == before
    assert b"/FontFile2" in (tmp_path / "figure.pdf").read_bytes()
    assert b"/Type3" not in (tmp_path / "figure.pdf").read_bytes()


def test_time_is_in_updates_epochs_or_gradients():
    result = twinsgd.run(**SMALL, checkpoints=[16, 32])
    for x, expected in {"t": [16, 32, 64], "epochs": [1, 2, 4], "gradients": [64, 128, 256]}.items():
        assert list(series(result.plot(x=x).axes[0])["measured"].get_xdata()) == expected


def test_any_column_of_points_is_an_axis_and_panels_share_one(result):
    figure = result.plot(x="kappa_PH", y="excess_risk", col="n")
    assert list(series(figure.axes[0])["measured"].get_xdata()) == pytest.approx([1, 5])
    assert figure.axes[0].get_ylim() == figure.axes[1].get_ylim()
    line = result.plot(x="preconditioner", y="kappa_PH").axes[0].lines[0]
    assert list(line.get_ydata()) == pytest.approx([1, 5])


def test_one_checkpoint_is_drawn_across_the_sweep():
    result = twinsgd.run(**SMALL, checkpoints=1, sweep={"n": [32, 64, 128]})
    for axes in result.plot().axes:
        assert list(series(axes)["measured"].get_xdata()) == [32, 64, 128]


def test_names_are_text(tmp_path):
    names = ["$x^$", "_hidden", "=1+1", "007"]
    result = twinsgd.run(**SMALL, case={name: {"seed": i} for i, name in enumerate(names)})
    assert list(result.points["case"]) == names
    figure = result.plot(y="excess_risk", hue="case", bounds=False)
    figure.savefig(tmp_path / "figure.pdf")
    assert [text.get_text().replace("\\", "").strip() for text in figure.legends[0].get_texts()][:4] == names


def test_figures_of_single_pairs_show_their_tables():
    keys = SMALL | {"d": None, "data": {"rows": 40, "d": 3}, "metrics": ["distance"], "checkpoints": 4}
    result = twinsgd.run(**keys, quantiles=[0.5, 0.9], influence=True, keep_pairs=5)
    figures = [result.plot_quantiles(), result.plot_influence(top=4), result.plot_pairs()]
    assert [faults_of(figure) for figure in figures] == [[]] * 3
    quantiles, influence, pairs = (figure.axes[0] for figure in figures)
    assert list(series(quantiles)["0.9 quantile"].get_ydata()) == list(
        result.quantiles.query("level == 0.9")["value"]
    )
    top = result.influence.nlargest(4, "mean")["row"]
    assert [int(label.get_text()) for label in influence.get_xticklabels()] == list(top)
    iterates = result.iterates()
    assert np.linalg.norm(iterates[4, :, 1] - iterates[4, :, 0], axis=1) == pytest.approx(
        pairs.lines[4].get_ydata()
    )
