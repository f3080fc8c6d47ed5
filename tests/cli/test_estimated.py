"""Estimated preconditioners: their matrices, claims, defaults and refusals."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

POOL = """
n = 40
steps = 30
replicates = 400
checkpoints = 2
schedule.eta = 0.02
[model]
kind = "logistic"
data = { rows = 200, d = 4 }
"""
SAMPLE = "preconditioner.estimate=hessian"


def means(out):
    return [float(row["mean"]) for row in out.rows("results")]


@pytest.mark.parametrize(
    "keys",
    [
        "'hessian'",
        "'gradient', power = 0.5, damping = 0.1",
        "'hessian', shape = 'diagonal'",
        "'gradient', shape = 'kronecker'",
        "'hessian', shape = 'nystrom', rank = 4",
    ],
)
def test_the_populations_estimate_is_that_matrix_and_the_claims_are_judged(cli, keys):
    random = np.random.default_rng(0)
    rows = random.normal(size=(60, 4)) @ random.normal(size=(4, 4))
    signs = np.sign(rows[:, 0] + 2 * random.normal(size=60))
    np.save(cli.folder / "pool.npy", np.column_stack([rows, signs]))
    x = minimize(
        lambda x: np.logaddexp(0, -signs * (rows @ x)).mean() + 0.005 * x @ x,
        np.zeros(4),
        jac="3-point",
        tol=1e-12,
    ).x
    wrong = expit(-signs * (rows @ x))
    sizes = wrong * (1 - wrong) if "hessian" in keys else wrong**2
    C = rows.T * sizes @ rows / 60 + (0.11 if "damping" in keys else 0.01) * np.eye(4)
    if "diagonal" in keys:
        C = np.diag(np.diag(C))
    if "kronecker" in keys:
        C = (sizes.mean() + 0.1) * (rows.T @ rows / 60 + 0.1 * np.eye(4))
    values, vectors = np.linalg.eigh(C)
    np.save(cli.folder / "P.npy", vectors * values ** (-0.5 if "power" in keys else -1) @ vectors.T)

    settings = [
        "model.data=pool.npy",
        "estimator=plain",
        "precision=f64",
        "metrics=[stability_Pinv, empirical_excess_risk]",
    ]
    estimated = cli.run(
        cli.config(POOL),
        "a",
        settings=[*settings, f"preconditioner={{ from = 'population', estimate = {keys} }}"],
    )
    given = cli.run(cli.config(POOL), "b", settings=[*settings, "preconditioner={ file = 'P.npy' }"])
    assert means(estimated) == pytest.approx(means(given), rel=1e-5)
    assert [row["verdict"] for row in estimated.rows("claims")] == [
        row["verdict"] for row in given.rows("claims")
    ]


def test_a_sweep_gives_each_source_its_own_metrics_and_claims(cli):
    text = POOL.replace("n = 40", "n = 100000\npreconditioner = { estimate = 'hessian', points = 20 }")
    out = cli.run(
        cli.config(text + "[sweep]\npreconditioner.from = ['sample', 'population']"),
        "out",
        settings=["schedule.eta=0.001", "replicates=2000"],
    )
    metrics = {
        point: {row["metric"] for row in out.rows("results") if row["point"] == point} for point in "01"
    }
    assert metrics == {
        "0": {"stability_H", "excess_risk"},
        "1": {"stability_H", "stability_Pinv", "excess_risk"},
    }
    claims = [row for row in out.rows("claims") if row["point"] == "0"]
    assert {row["verdict"] for row in claims} == {"not-applicable"}
    assert all("estimated from the sample" in row["reason"] for row in claims if row["claim"] == "lemma-4.4")
    assert "holds" in {row["verdict"] for row in out.rows("claims") if row["point"] == "1"}


def test_on_the_quadratic_the_samples_hessian_is_the_exact_one(cli):
    text = "n = 30\nsteps = 20\ncheckpoints = 2\nschedule.eta = 0.2\n"
    text += "metrics = ['stability_H', 'train_loss', 'test_loss']\n"
    text += "model = { d = 3, alpha = 2, H = { decay = 1, rotate = 1 } }"
    exact = cli.run(
        cli.config(text), "exact", settings=["preconditioner=inverse-hessian", "schedule.eta=0.1"]
    )
    found = cli.run(
        cli.config(text), "found", settings=["preconditioner={ estimate = 'hessian', damping = 0 }"]
    )
    for out in exact, found:
        for row, known in zip(out.rows("results"), exact.rows("results"), strict=True):
            assert abs(float(row["mean"]) - float(known["exact"])) < 4.5 * float(row["stderr"]), row


def test_svrg_on_the_quadratic_is_gradient_descent(cli):
    text = "n = 25\nsteps = 40\ncheckpoints = [1]\nschedule.eta = 0.05\n"
    text += "metrics = ['stability_I']\nvariance_reduction = 'svrg'\nmodel.d = 2"
    for sampling in "with-replacement", "reshuffle", "shuffle-once":
        for row in cli.run(
            cli.config(text), sampling, settings=[f"sampling={sampling}", "estimator=weighted"]
        ).rows("results"):
            expected = 2 * 2 * ((1 - 0.95 ** int(row["t"])) / 25) ** 2
            assert abs(float(row["mean"]) - expected) < 4.5 * float(row["stderr"])


def test_a_comparison_and_a_search_take_estimates(cli):
    text = (
        POOL + "[sweep]\npreconditioner = ['identity', { estimate = 'hessian' }]\n"
        "schedule.eta = [0.02, 0.2]\n[compare]\nmetric = 'test_loss'\nbest_over = ['eta']"
    )
    assert len(cli.run(cli.config(text), "out").rows("best")) == 2
    text = POOL.replace("steps = 30", "steps = 1\npreconditioner.estimate = 'hessian'\ntwins = 1").replace(
        "n = 40", "n = 3"
    )
    text += "[[conjecture]]\nname = 'mine'\nmetric = 'stability_I'\nupper = '1e-4'\n"
    text += "[search]\npreconditioner.damping = { from = 0.01, to = 10, scale = 'log' }"
    assert "a violation was found" in cli.call(
        "search", cli.config(text), "mine", "--out", "found", "--backend", "cpu"
    )


def test_a_wide_sketch_holds_no_square_matrix(cli):
    settings = [
        "model.data={ rows = 100, d = 4096 }",
        "metrics=distance",
        "replicates=16",
        "steps=2",
        "twins=1",
        "preconditioner={ estimate = 'hessian', shape = 'nystrom', rank = 4 }",
    ]
    # One such matrix is 131,072 kB.
    assert (
        cli.peak_kilobytes(*cli.run_arguments(cli.config(POOL), "out", "--threads", 1, settings=settings))
        < 100_000
    )


def test_an_estimate_that_cannot_be_inverted_is_a_divergence(cli):
    settings = [
        "model.kind=least-squares",
        "model.lambda=0",
        "preconditioner={ estimate = 'hessian', points = 4, damping = 0 }",
    ]
    (point,) = cli.run(cli.config(POOL), "out", settings=settings).rows("points")
    assert point["status"] == "diverged"
    assert "preconditioner.damping" in point["reason"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ([SAMPLE, "preconditioner.shape=nystrom", "preconditioner.rank=5"], "preconditioner.rank is 5"),
        ([SAMPLE, "preconditioner.shape=nystrom"], "preconditioner.rank"),
        ([SAMPLE, "preconditioner.rank=2"], "preconditioner.rank has no effect"),
        (
            [SAMPLE, "preconditioner.from=population", "preconditioner.every=2"],
            "preconditioner.every has no effect",
        ),
        ([SAMPLE, "preconditioner.damping=-1"], "preconditioner.damping"),
        ([SAMPLE, "preconditioner.power=2"], "1 or 0.5"),
        ([SAMPLE, "preconditioner.points=0"], "preconditioner.points"),
        ([SAMPLE, "preconditioner.decay=1"], "not a key of an estimate"),
        (["preconditioner.damping=1"], "preconditioner.estimate"),
        (
            [SAMPLE, "preconditioner.damping=0", "preconditioner.points=3", "model.lambda=0"],
            "preconditioner.damping is 0",
        ),
        (
            [
                "model={ d = 2, Sigma = [1, 0] }",
                "preconditioner={ estimate = 'gradient', from = 'population' }",
            ],
            "preconditioner.damping is 0",
        ),
        ([SAMPLE, "model={ d = 2 }", "preconditioner.shape=kronecker"], "preconditioner.shape"),
        ([SAMPLE, "metrics=stability_Pinv"], "each run has its own P"),
        ([SAMPLE, "schedule.eta=1/lmax"], "needs a fixed P"),
        ([SAMPLE, "schedule.kind=prop-4.6"], "fixed P"),
        ([SAMPLE, "model={ d = 4096 }", "twins=1000"], "preconditioner.shape"),
        (["variance_reduction=saga"], "variance_reduction"),
    ],
)
def test_bad_keys_are_refused_by_name(cli, settings, words):
    cli.call(*cli.run_arguments(cli.config(POOL), "out", settings=settings), code=2)
    assert words in cli.stderr
