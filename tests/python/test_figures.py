"""Result.best, and figures for a paper."""

import matplotlib
import matplotlib.pyplot as plt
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
    assert axes.get_title() == "n = 64, best schedule.eta"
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
