"""Where no number of replicates is named, a run takes enough."""

import numpy as np
import pytest

SELDOM_HIT = """
steps = 4
checkpoints = 1
estimator = "plain"
metrics = ["stability_H"]
schedule.eta = 0.1
model.d = 2
"""
RARE_CLASS = """
n = 100
steps = 1
start = "optimum"
metrics = ["excess_risk"]
schedule.eta = 0.1
optimizer.momentum = 0.9
model = { kind = "logistic", data = "pool.npy", intercept = true }
"""


def counts(out):
    return [int(row["replicates"]) for row in out.rows("results")]


def test_replicates_double_until_the_interval_can_be_trusted_if_it_ever_could(cli):
    out = cli.run(cli.config(SELDOM_HIT), "out", settings=["sweep.n=[8, 500, 100000000]"])
    assert counts(out) == [4096, 65536, 4096]
    assert [bool(row["reason"]) for row in out.rows("points")] == [False, False, True]
    named = cli.run(cli.config(SELDOM_HIT), "named", settings=["n=500", "replicates=65536"])
    assert named.rows("results")[0]["mean"] == out.rows("results")[1]["mean"]


def test_threads_shards_and_resumes_choose_alike(cli):
    config, settings = cli.config(SELDOM_HIT), [f"sweep.n={list(range(20, 400, 20))}"]
    whole = cli.run_by_every_route(config, settings, first_replicates=5000, shards=2)
    assert len(set(counts(whole))) >= 4
    assert cli.run(config, "whole", settings=settings).record["pair_steps"] == 0


@pytest.mark.parametrize("n", [8, 500])
def test_a_point_cut_between_shards_is_finished_by_a_run(cli, n):
    config, settings = cli.config(SELDOM_HIT), [f"n={n}"]
    for shard in range(3):
        part = cli.run(config, f"parts/shard-{shard}-of-3", "--shard", f"{shard}/3", settings=settings)
        assert "of 4096 replicates" in part.rows("points")[0]["reason"]
    cli.call("merge", "parts", "--out", "parts")
    assert ("repeat the run" in cli.stderr) == (n == 500)
    assert (
        cli.run(config, "parts", settings=settings).tables()
        == cli.run(config, "whole", settings=settings).tables()
    )


def test_a_target_error_goes_as_far_as_it_needs(cli):
    out = cli.run(cli.config(SELDOM_HIT), "out", settings=["n=100", "target_error=0.01"])
    (row,) = out.rows("results")
    assert float(row["stderr"]) <= 0.01 * float(row["mean"])
    assert counts(out)[0] > 100_000


@pytest.mark.parametrize("target", [[], ["target_error=0.05"]])
def test_a_rare_class_is_drawn_often_enough(cli, target):
    features = np.random.default_rng(2).normal(size=(3000, 2))
    labels = np.where(np.arange(3000) < 3, 1.0, -1.0)
    np.save(cli.folder / "pool.npy", np.c_[features, labels])
    rows, x = np.c_[features, np.ones(3000)] * labels[:, None], np.zeros(3)
    for _ in range(40):
        wrong = 1 / (1 + np.exp(rows @ x))
        hessian = (rows.T * wrong * (1 - wrong)) @ rows / 3000 + 0.01 * np.eye(3)
        x += np.linalg.solve(hessian, wrong @ rows / 3000 - 0.01 * x)
    ends = np.vstack([x, x + 0.1 * (rows * wrong[:, None] - 0.01 * x)])
    risks = np.logaddexp(0, -ends @ rows.T).mean(1) + 0.005 * (ends**2).sum(1)

    out = cli.run(
        cli.config(RARE_CLASS), "out", "--no-report", settings=[*target, f"sweep.seed={list(range(40))}"]
    )
    truth = risks[1:].mean() - risks[0]
    assert (
        np.mean([float(row["ci_low"]) <= truth <= float(row["ci_high"]) for row in out.rows("results")])
        >= 0.85
    )
    assert not any(row["reason"] for row in out.rows("points"))


def test_a_test_error_that_varies_in_few_runs_is_covered(cli, shared):
    text = f"""
    n = 100
    steps = 6
    batch = 16
    checkpoints = [2, 6]
    metrics = ["test_error"]
    target_error = 0.02
    schedule.eta = 0.05
    model = {{ kind = "logistic", data = "{shared}/data/a1a" }}
    sweep.seed = {{ from = 1, to = 200, count = 200 }}
    """
    rows = cli.run(cli.config(text), "out", "--no-report").rows("results")
    for t, rounded in (("2", 0.24607), ("6", 0.24572)):
        mean, low, high = np.array(
            [[float(r[k]) for k in ("mean", "ci_low", "ci_high")] for r in rows if r["t"] == t]
        ).T
        assert mean.mean() == pytest.approx(rounded, abs=7e-5)  # From NumPy, with an error of 2e-5.
        assert np.mean((low <= mean.mean()) & (mean.mean() <= high)) >= 0.92
