"""estimator = "auto": its choices, and the coverage of its intervals.

TWINSGD_TEST_ALL=1 checks the coverage of every method on both pools.
"""

import os

import numpy as np
import pytest

POOL = """
n = 256
steps = 1024
replicates = 600
checkpoints = [3, 200, 1024]
schedule.eta = 0.05
model = { kind = "logistic", data = { rows = 300, d = 18 } }
"""
HUBER = ["model.kind=huber"]
SOFTMAX = ["model.kind=softmax", "model.data={ rows = 300, d = 6, classes = 3 }"]


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["model.data.d=40", "n=20"],
        ["twins=3", "batch=3", "precision=f64", "model.kind=least-squares", "schedule.eta=0.01"],
        ["optimizer.momentum=0.5", "average=uniform", "sampling=reshuffle", "batch=3", "twins=2"],
        ["optimizer=adam", "schedule.eta=0.01", "model.resampling=split", "n=100", "twins=2"],
        [*HUBER, "twins=2", "batch=2"],
        [*SOFTMAX, "twins=2", "optimizer.momentum=0.5"],
    ],
)
def test_the_compiled_kernels_agree_with_the_cpu(cli, simulated, settings):
    settings = [*settings, "replicates=16", "steps=600", "checkpoints=[3, 100, 600]"]
    cpu, gpu = (each.run(each.config(POOL), each.backend, settings=settings) for each in (cli, simulated))
    assert gpu.estimators == cpu.estimators
    assert "control variate" in gpu.estimators[0]
    for name, tolerance in ("mean", 1e-4), ("stderr", 1e-2), ("effective_replicates", 1e-3):
        assert gpu.column(name) == pytest.approx(cpu.column(name), rel=tolerance)


MOMENTUM = ["optimizer.momentum=0.9", "schedule.eta=0.005"]
BATCHES = ["batch=8", "sampling=reshuffle", "steps=50", "checkpoints=[5]"]
METHODS = {
    "plain": [],
    "least squares": ["model.kind=least-squares", "schedule.eta=0.01"],
    "reshuffling": ["sampling=reshuffle"],
    "momentum": MOMENTUM,
    "batches": [*MOMENTUM, *BATCHES, "schedule.eta=0.016"],
    "averaging": ["average=uniform"],
    "split": ["model.resampling=split"],
    "adam": [*BATCHES, "optimizer=adam", "schedule.eta=0.02"],
    "huber": HUBER,
    "softmax": ["model.kind=softmax"],
    "adam with a dense P": [
        *BATCHES,
        "optimizer=adam",
        "schedule.eta=0.002",
        "preconditioner=inverse-hessian",
    ],
    "quadratic": [*MOMENTUM, "model={ d = 18, H.decay = 1 }", "start=1"],
}
COVERED = [("synthetic", method) for method in ("plain", "least squares", "batches", "split", "adam")]
COVERED += [("heart_scale", "plain")]
if os.getenv("TWINSGD_TEST_ALL"):
    COVERED = [(pool, method) for pool in ("synthetic", "heart_scale") for method in METHODS]


@pytest.mark.parametrize(("pool", "method"), COVERED)
def test_intervals_cover_with_a_target_error(cli, request, pool, method):
    settings = ["checkpoints=[40, 400]", "steps=400", "n=200", "metrics=[stability_H, excess_risk]"]
    if pool == "heart_scale":
        path = request.getfixturevalue("shared") / "data" / pool
        settings += [f"model.data={path}", "model.standardize=true"]
    settings += METHODS[method]
    config = cli.config(POOL)
    # Only the same estimator gets precise enough in the time, so another vouches for it.
    truth = cli.run(config, "truth", settings=[*settings, "replicates=300000"])
    other = cli.run(config, "other", settings=[*settings, "estimator=weighted", "replicates=20000"])
    assert (abs(other.column("mean") - truth.column("mean")) < 4.5 * other.column("stderr")).all()
    settings += ["target_error=0.03", "replicates=1e6", f"sweep.seed={list(range(1, 1001))}"]
    out = cli.run(config, "out", "--no-report", settings=settings)
    fewest_controlled = {"quadratic": 0, "adam with a dense P": 850}.get(method, 951)
    assert sum("control variate" in choice for choice in out.estimators) >= fewest_controlled
    low, high = (out.column(name).reshape(1000, -1) for name in ("ci_low", "ci_high"))
    errors = np.median(out.column("stderr").reshape(1000, -1), axis=0)
    assert (truth.column("stderr") < 0.15 * errors).all()
    covered = ((low <= truth.column("mean")) & (truth.column("mean") <= high)).mean(0)
    assert ((covered >= 0.92) & (covered <= 0.98)).all(), covered


def test_intervals_cover_after_one_update_where_the_linear_model_is_exact(cli):
    config, settings = cli.config(POOL), ["steps=36", "checkpoints=[1]", "metrics=stability_H"]
    truth, _ = cli.run(config, "truth", settings=[*settings, "replicates=3e5"]).column("mean")
    out = cli.run(config, "out", "--no-report", settings=[*settings, f"sweep.seed={list(range(1, 1001))}"])
    assert all("control variate" in choice for choice in out.estimators)
    covered = (out.column("ci_low") <= truth) & (truth <= out.column("ci_high"))
    assert 0.92 <= covered[::2].mean() <= 0.98


@pytest.mark.parametrize(("length", "controlled"), [(1, True), (10, False)])
def test_a_pool_with_a_rare_long_row_goes_without_the_control_variate(cli, length, controlled):
    table = np.random.default_rng(0).normal(size=(2000, 5))
    table[:, 4] = table[:, 0] + table[:, 4] > 0
    table[7, :4] *= length
    np.save(cli.folder / "pool.npy", table)
    (choice,) = cli.run(cli.config(POOL), "out", settings=["model.data=pool.npy"]).estimators
    assert ("control variate" in choice) == controlled


@pytest.mark.parametrize(
    ("setting", "choice"),
    [
        ("seed=0", "weighted, 1 twin, control variate"),
        ("twins=5", "weighted, 5 twins, control variate"),
        ("metrics=excess_risk", "no twins, control variate"),
        ("n=8", "plain, 1 twin"),
        ("estimator=weighted", "weighted, 16 twins"),
        ("optimizer.momentum=0.5", "weighted, 1 twin, control variate"),
        ("sampling=reshuffle", "weighted, 1 twin, control variate"),
        ("model={ d = 4 }", "weighted, 16 twins"),
    ],
)
def test_points_csv_says_what_was_chosen(cli, setting, choice):
    assert cli.run(cli.config(POOL), "out", settings=[setting, "checkpoints=1"]).estimators == [choice]


def test_an_early_checkpoint_keeps_the_weights_at_a_tiny_n(cli):
    (choice,) = cli.run(cli.config(POOL), "out", settings=["n=8", "checkpoints=[1]"]).estimators
    assert choice.startswith("weighted")


@pytest.mark.parametrize("model", [[], HUBER, SOFTMAX])
def test_threads_shards_and_resumes_give_the_same_bytes(cli, model):
    out = cli.run_by_every_route(cli.config(POOL), [*model, "sweep.schedule.eta=[0.02, 0.3]"], 256)
    assert "control variate" in out.estimators[0]


def test_risks_and_twins_stop_apart_and_keep_their_streams(cli):
    settings = ["target_error=0.01", "replicates=1e6", "metrics=[excess_risk, stability_H]", "checkpoints=1"]
    out = cli.run(cli.config(), "out", settings=settings)
    counts = out.column("replicates")
    assert counts[0] > 2 * counts[1]
    assert (out.column("stderr") <= 0.01 * out.column("mean")).all()
    for index, count in enumerate(counts):
        fixed = [*settings[2:], "estimator=weighted", f"replicates={count}"]
        together = cli.run(cli.config(), f"fixed-{index}", settings=fixed)
        assert out.column("mean")[index] == pytest.approx(together.column("mean")[index], rel=1e-5)
    before = out.tables()
    again = cli.run(cli.config(), "out", settings=settings)
    assert (again.record["pair_steps"], again.tables()) == (0, before)
    assert cli.run_in_shards(cli.config(), 2, settings).tables() == before


def test_the_resolved_config_repeats_the_run(cli):
    first = cli.run(cli.config(POOL), "first")
    named = [f"{key}={first.record['config'][key]}" for key in ("estimator", "twins")]
    assert named == ["estimator=auto", "twins=auto"]
    assert cli.run(cli.config(POOL), "second", settings=named).tables() == first.tables()


def test_a_tiny_sample_that_is_met_often_gets_one_twin(cli):
    text = "n = 16\nsteps = 4096\ncheckpoints = 1\nreplicates = 16\nmetrics = ['stability_H']\n"
    text += "schedule.eta = 0.05\n"
    text += "model = { kind = 'logistic', data = { rows = 270, d = 13 }, standardize = true }\n"
    out = cli.run(cli.config(text), "out", settings=["sweep.seed={ from = 1, to = 20, count = 20 }"])
    assert {row["estimator"].split(", ")[1] for row in out.rows("points")} == {"1 twin"}
