"""Steps to a target, by simulation and from exact values; and conjectures that tie metrics together."""

import csv
import io

import numpy as np
import pytest

CURVATURES, NOISE = np.array([1, 0.3, 0.02]), np.array([0.5, 0.2, 0.05])
MODEL = f"model = {{ H = {CURVATURES.tolist()}, Sigma = {NOISE.tolist()} }}\nstart = 1\n"
REACH = (
    MODEL
    + """
steps = 3000
sampling = "single-pass"
metrics = ["excess_risk"]
schedule.eta = 0.1
[compare]
metric = "excess_risk"
reach = 0.004
"""
)


def best(cli, text, *settings):
    sets = [word for setting in settings for word in ("--set", setting)]
    return list(csv.DictReader(io.StringIO(cli.call("exact", cli.config(text), "--best", *sets))))


def risks(eta, momentum, batch, nesterov=False, steps=3000):
    """The second moments of each mode's (x, v), carried forwards."""
    ahead = 1 + momentum * nesterov
    carry = momentum * (momentum if nesterov else 1)
    maps = np.array([[[1 - eta * ahead * h, -eta * carry], [h, momentum]] for h in CURVATURES])
    push = np.outer([-eta * ahead, 1], [-eta * ahead, 1]) * NOISE[:, None, None] / batch
    moments = np.tile([[1.0, 0], [0, 0]], (3, 1, 1))
    for _ in range(steps):
        moments = maps @ moments @ maps.transpose(0, 2, 1) + push
        yield CURVATURES @ moments[:, 0, 0] / 2


def first_at_most(values, level):
    return next((str(t) for t, value in enumerate(values, 1) if value <= level), "")


def test_plain_sgd_matches_its_closed_form_update_for_update(cli):
    rows = best(cli, REACH, "sweep.batch=[1, 4, 64, 1024]", "sweep.schedule.eta=[0.01, 0.03, 0.3, 1, 1.9]")
    t = np.arange(1, 3001)[:, None]
    for row in rows:
        eta, batch = float(row["schedule.eta"]), int(row["batch"])
        left = (1 - eta * CURVATURES) ** (2 * t)
        risk = (CURVATURES * left + (1 - left) * eta * NOISE / (batch * (2 - eta * CURVATURES))).sum(1) / 2
        assert row["steps"] == first_at_most(risk, 0.004)
        assert float(row["mean"]) == pytest.approx(risk[-1], rel=1e-9)
    assert 5 < sum(bool(row["steps"]) for row in rows) < 20


@pytest.mark.parametrize("nesterov", [False, True])
def test_momentum_reaches_at_the_first_dip_of_its_swings(cli, nesterov):
    sweeps = [
        "batch=[16, 4096]",
        "optimizer.momentum=[0.5, 0.9, 0.99]",
        "schedule.eta=[0.001, 0.02, 0.3, 1.1]",
    ]
    rows = best(
        cli, REACH, f"optimizer.nesterov={str(nesterov).lower()}", *(f"sweep.{text}" for text in sweeps)
    )
    for row in rows:
        values = risks(
            float(row["schedule.eta"]), float(row["optimizer.momentum"]), int(row["batch"]), nesterov
        )
        assert row["steps"] == first_at_most(values, 0.004), row


@pytest.mark.parametrize(
    "settings",
    [
        ["sampling=with-replacement", "optimizer.momentum=0.9", "schedule.eta=0.02"],
        ["sampling=with-replacement", "schedule.eta=1.2", "batch=200"],
        ["sampling=reshuffle", "average=uniform", "schedule.eta=1"],
        ["schedule.kind=harmonic", "schedule.c=40", "schedule.eta=1", "n=1e6"],
    ],
)
def test_any_method_matches_its_exact_value_at_every_update(cli, settings):
    settings = ["n=2000", "batch=20", "steps=600", f"checkpoints={list(range(1, 601))}", *settings]
    (row,) = best(cli, REACH, *settings)
    printed = cli.call(
        "exact", "experiment.toml", *(word for setting in settings for word in ("--set", setting))
    )
    expected = first_at_most((float(each["exact"]) for each in csv.DictReader(io.StringIO(printed))), 0.004)
    assert row["steps"] == expected != ""


def test_the_best_is_the_soonest_and_a_run_agrees_at_its_checkpoints(cli):
    etas = [0.003, 0.01, 0.03, 0.1, 0.3, 1, 3]
    settings = [
        "sweep.batch=[1, 16, 256]",
        f"sweep.schedule.eta={etas}",
        "compare.best_over=eta",
        "steps=400",
    ]
    exact = best(cli, REACH, *settings)
    for row in exact:
        steps = {eta: first_at_most(risks(eta, 0, int(row["batch"]), steps=400), 0.004) for eta in etas[:-1]}
        assert row["steps"] == min(filter(None, steps.values()), key=int, default="")
        assert row["steps"] == steps[float(row["schedule.eta"])]
    out = cli.run("experiment.toml", "out", settings=[*settings, "replicates=400", "checkpoints=60"])
    assert [row["steps"] == "" for row in out.rows("best")] == [True, False, False]
    for row, truth in zip(out.rows("best")[1:], exact[1:], strict=True):
        assert 0.85 < int(row["steps"]) / int(truth["steps"]) < 1.25
    assert [row["batch"] for row in out.rows("ranking")] == ["256", "16", "1"]
    assert "does not reach" in out.rows("ranking")[-1]["note"]
    assert (out.path / "figures" / "steps-vs-batch.svg").exists()


def test_without_reach_exact_gives_the_least_last_value_and_its_difference(cli):
    settings = ["sweep.batch=[1, 8]", "sweep.schedule.eta=[0.003, 0.03, 0.3]", "compare.best_over=eta"]
    rows = best(cli, REACH.replace("reach = 0.004", "baseline.batch = 1"), *settings)
    least = [min(list(risks(eta, 0, batch))[-1] for eta in (0.003, 0.03, 0.3)) for batch in (1, 8)]
    assert [float(row["difference"]) for row in rows] == pytest.approx([0, least[1] - least[0]])
    assert "steps" not in rows[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [(REACH.split("[compare]")[0], "compare"), ("optimizer = 'adam'\n" + REACH, "exact values")],
)
def test_best_is_refused_where_it_cannot_be_had(cli, text, words):
    cli.call("exact", cli.config(text), "--best", code=2)
    assert words in cli.stderr


TIED = MODEL + "n = 20\nsteps = 10\ncheckpoints = 2\nreplicates = 512\nschedule.eta = 0.3\n"
TIED += "metrics = ['stability_I', 'distance', 'generalization_gap', 'loss_stability']\n"


def conjecture(name, metric, side, formula):
    return f"[[conjecture]]\nname = '{name}'\nmetric = '{metric}'\n{side} = '{formula}'\n"


def verdicts(out):
    return [(row["claim"], row["verdict"]) for row in out.rows("claims") if row["form"] == "conjecture"]


def test_a_tight_tie_of_two_metrics_is_never_violated(cli):
    text = TIED + "".join(
        conjecture(side, "generalization_gap", side, "loss_stability") for side in ("upper", "lower")
    )
    text += conjecture("turning", "stability_I", "lower", "1e6 * abs(generalization_gap - loss_stability)")
    out = cli.run(
        cli.config(text), "out", "--no-report", settings=["sweep.seed={ from = 1, to = 1000, count = 1000 }"]
    )
    assert len(verdicts(out)) == 6000
    assert {verdict for _, verdict in verdicts(out)} == {"inconclusive"}


def test_a_measured_bound_is_judged_in_a_run_a_merge_and_a_search(cli):
    text = TIED + conjecture("jensen", "distance", "upper", "sqrt(stability_I)")
    text += conjecture("false", "stability_I", "upper", "distance^2 * t/t")
    config, settings = cli.config(text), ["replicates=40000"]
    out = cli.run(config, "out", settings=settings)
    assert verdicts(out) == 2 * [("jensen", "holds")] + 2 * [("false", "violated")]
    means = {row["metric"]: float(row["mean"]) for row in out.rows("results")}
    assert float(out.rows("claims")[-1]["bound"]) == pytest.approx(means["distance"] ** 2)
    for shard in range(2):
        cli.run(config, f"shard{shard}", "--shard", f"{shard}/2", settings=settings)
    cli.call("merge", "shard0", "shard1", "--out", "merged")
    assert cli.out("merged").tables() == out.tables()
    printed = cli.call("search", config, "false", "--set", "search.n={ from = 2, to = 5 }")
    assert "a violation was found" in printed
    assert "n is at the upper edge of its range, 5; widen" in printed


def test_a_pools_constants_are_names(cli):
    np.save(cli.folder / "pool.npy", [[3, 4, 1], [1, 0, 0], [0, 2, 1], [1, 1, 0], [2, 1, 1]])
    text = "n = 9\nsteps = 1\nschedule.eta = 0.1\nmodel = { kind = 'logistic', data = 'pool.npy' }\n"
    text += "".join(
        conjecture(name, "stability_H", "upper", name) for name in ("rows", "row_norm", "tau_star")
    )
    out = cli.run(cli.config(text), "out")
    bounds = [float(row["bound"]) for row in out.rows("claims") if row["form"] == "conjecture"]
    assert bounds == [5, 5, float(out.rows("points")[0]["effective_dimension_at_optimum"])]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("upper = 'excess_risk'", "excess_risk, which is not measured"),
        ("upper = 'rows'", "has no rows"),
        ("upper = '1'\nprovided = 'distance < 1'", "cannot rest on a measurement"),
    ],
)
def test_a_name_that_has_no_value_is_refused(cli, keys, words):
    cli.run(cli.config(TIED + f"[[conjecture]]\nname = 'a'\nmetric = 'distance'\n{keys}"), "out", code=2)
    assert words in cli.stderr
