"""An interval covers the truth or carries a reason, and a true claim is never violated."""

import random

import numpy as np
import pytest

NOISE_BELOW_AN_ULP = """
n = 16
steps = 64
checkpoints = [1, 8]
replicates = 50000
metrics = ["generalization_gap", "loss_stability"]
schedule.eta = 2e-4
model = { d = 1, mean = [3e4] }
"""
NEXT_TO_THE_LIMIT = """
n = 1000000
steps = 100000
checkpoints = [10000]
replicates = 300
metrics = ["stability_H"]
schedule.eta = 6.666666
model.H = [0.3]
"""
QUIET_NOISE = """
n = 1000
steps = 200
start = [1, 2, 3]
metrics = ["excess_risk"]
schedule.eta = 0.01
model = { H = [1, 0.7, 0.3], Sigma = [1e-8, 1e-8, 1e-8] }
"""
FAR_START = """
n = 1000
steps = 100000
checkpoints = [1000, 2000]
replicates = 1000
metrics = ["excess_risk"]
model = { H = [1, 0.02], Sigma = [1e-4, 1e-4], mean = [0, 10] }
"""
POOL = """
n = 256
steps = 32
checkpoints = [1, 4]
metrics = ["excess_risk"]
schedule.eta = 0.05
model = { kind = "logistic", data = "pool.npy" }
"""
FALSE_AS_PRINTED = {"lemma-5.2", "cor-5.3", "cor-5.4", "lemma-d.5"}


def column(folder, table, name):
    return [row[name] for row in folder.rows(table)]


def means(folder):
    return [float(mean) for mean in column(folder, "results", "mean")]


def covers(row, truth):
    return float(row["ci_low"]) <= float(truth) <= float(row["ci_high"])


def violated_true_claims(folder):
    rows = [row for row in folder.rows("claims") if row["verdict"] == "violated"]
    return [row for row in rows if row["form"] != "printed" or row["claim"] not in FALSE_AS_PRINTED]


@pytest.mark.parametrize("config", [NOISE_BELOW_AN_ULP, NEXT_TO_THE_LIMIT, QUIET_NOISE])
def test_auto_takes_f64_where_f32_would_mislead_and_a_forced_f32_says_so(cli, config):
    auto = cli.run(cli.config(config), "auto")
    assert auto.tables() == cli.run(cli.config(config), "f64", settings=["precision=f64"]).tables()
    assert not violated_true_claims(auto)

    forced = cli.run(cli.config(config), "f32", settings=["precision=f32"])
    assert "f32 cannot resolve" in cli.stderr
    assert "f32 cannot resolve" in column(forced, "points", "reason")[0]
    assert set(column(forced, "claims", "verdict")) <= {"inconclusive", "not-applicable"}


@pytest.mark.parametrize(
    ("config", "smaller"),
    [
        (NOISE_BELOW_AN_ULP, ["replicates=256"]),
        (NEXT_TO_THE_LIMIT, ["replicates=8", "steps=10000", "twins=4"]),
        (QUIET_NOISE, ["replicates=64"]),
    ],
)
def test_the_compiled_kernels_give_f64s_answer_there_too(cli, simulated, config, smaller):
    expected = cli.run(cli.config(config), "cpu", settings=[*smaller, "precision=f64"])
    actual = simulated.run(cli.config(config), "gpu", settings=smaller)
    assert means(actual) == pytest.approx(means(expected), rel=1e-6)


def test_intervals_cover_where_f32s_rounding_would_outweigh_sampling(cli):
    out = cli.run(cli.config(QUIET_NOISE), "out", settings=["sweep.seed={ from = 1, to = 100, count = 100 }"])
    assert 0.92 <= np.mean([covers(row, row["exact"]) for row in out.rows("results")]) <= 0.98


@pytest.mark.parametrize(("claim", "distance"), [("prop-4.8", 10), ("prop-4.6", 1e4), ("lemma-e.1", 10)])
def test_a_bound_for_large_t_waits_until_the_start_is_forgotten(cli, claim, distance):
    settings = [f"schedule.kind={claim}", f"model.mean=[0, {distance}]"]
    out = cli.run(cli.config(FAR_START), "out", settings=settings)
    rows = [row for row in out.rows("claims") if (row["claim"], row["form"]) == (claim, "printed")]
    assert [row["verdict"] for row in rows] == ["not-applicable", "not-applicable", "holds"]
    assert "start-up term" in rows[0]["reason"]


def test_a_huge_start_is_not_divergence_and_extreme_scales_are_refused(cli):
    config = cli.config("n = 100\nsteps = 1000\ncheckpoints = [1, 100]\nschedule.eta = 0.5\nmodel.d = 1\n")
    out = cli.run(config, "far", settings=["start=[1e16]"])
    assert column(out, "points", "status") == ["ok"]
    assert means(out) == pytest.approx([float(exact) for exact in column(out, "results", "exact")], rel=0.1)
    assert column(
        cli.run(config, "steep", settings=["start=[1e16]", "schedule.eta=3"]), "points", "status"
    ) == ["diverged"]
    for setting in ("model.Sigma=[1e-170]", "start=[1e60]"):
        cli.run(config, "refused", settings=[setting], code=2)
        assert "rescale" in cli.stderr


def random_quadratic(draw):
    def size():
        return 10 ** draw.uniform(-8, 8)

    d, curvature, noise, distance = draw.randint(1, 3), size(), size(), size()
    curvatures = [curvature * 10 ** draw.uniform(-2, 0) for _ in range(d)]
    share_of_limit = draw.choice([10 ** draw.uniform(-4, 0), draw.random(), 1 - 10 ** draw.uniform(-6, -1)])
    return f"""
        seed = {draw.randrange(10**9)}
        n = {draw.choice([8, 100, 10000])}
        steps = {draw.choice([4, 64, 400])}
        checkpoints = 3
        replicates = 2048
        metrics = ["stability_H", "excess_risk", "generalization_gap", "loss_stability",
                   "empirical_excess_risk"]
        start = {[distance * draw.gauss(0, 1) for _ in range(d)]}
        schedule.eta = {2 * share_of_limit / max(curvatures)}
        model.H = {curvatures}
        model.Sigma = {[noise * 10 ** draw.uniform(-1, 0) for _ in range(d)]}
    """


def test_quadratics_of_every_scale_violate_no_true_claim_and_cover_their_exact_values(cli):
    draw, covered, precisions = random.Random(0), [], set()
    for case in range(300):
        config = random_quadratic(draw)
        out = cli.run(cli.config(config), f"case{case}", "--no-report")
        (point,) = out.rows("points")
        assert point["status"] == "ok", config
        assert not violated_true_claims(out), config
        precisions.add(point["precision"])
        if not point["reason"]:
            covered += [covers(row, row["exact"]) for row in out.rows("results")]
    assert precisions == {"f32", "f64"}
    assert len(covered) > 2500
    assert 0.92 <= np.mean(covered) <= 0.98


def pool_with_one_long_row(folder, factor):
    draw = np.random.default_rng(0)
    features = draw.normal(size=(2000, 4))
    labels = features[:, 0] + draw.normal(size=2000) > 0
    features[7] *= factor
    np.save(folder / "pool.npy", np.column_stack([features, labels]))


@pytest.mark.parametrize(
    ("factor", "metric"),
    [(10, "excess_risk"), (1000, "excess_risk"), (1e5, "excess_risk"), (14, "stability_H")],
)
def test_a_pool_with_one_long_row_is_covered_or_carries_a_reason(cli, factor, metric):
    pool_with_one_long_row(cli.folder, factor)
    config = cli.config(POOL.replace("excess_risk", metric))
    truth = means(cli.run(config, "truth", settings=["replicates=2e6", "seed=999", "precision=f64"]))
    for stop in ("target_error=0.05", "replicates=256"):
        settings = ["replicates=4096", stop, "sweep.seed={ from = 1, to = 200, count = 200 }"]
        out = cli.run(config, stop, "--no-report", settings=settings)
        reasons, rows = column(out, "points", "reason"), out.rows("results")
        for checkpoint, value in enumerate(truth):
            fine = [
                bool(reason) or covers(row, value)
                for reason, row in zip(reasons, rows[checkpoint::3], strict=True)
            ]
            assert np.mean(fine) >= 0.92, stop


def test_a_rare_row_is_named_and_its_remedy_works(cli):
    pool_with_one_long_row(cli.folder, 1000)
    settings = ["metrics=['stability_H', 'excess_risk']", "n=1e6", "schedule.eta=1e-9"]
    assert column(cli.run(cli.config(POOL), "unasked", settings=settings), "points", "reason") == [""]
    out = cli.run(cli.config(POOL), "out", settings=[*settings, "replicates=4096"])
    (reason,) = column(out, "points", "reason")
    assert "row 8" in reason
    assert set(column(out, "claims", "verdict")) <= {"inconclusive", "not-applicable"}
    enough = reason.split("raise replicates to ")[1].split()[0]
    more = cli.run(cli.config(POOL), "out", settings=[*settings, f"replicates={enough}"])
    assert "outweigh" not in column(more, "points", "reason")[0]


@pytest.mark.parametrize("name", ["heart_scale", "sonar.csv"])
def test_ordinary_data_get_no_reason_and_stay_in_f32(cli, root, shared, name):
    settings = [f"model.data={shared / 'data' / name}", "target_error=0.05", "replicates=1e5"]
    out = cli.run(root / "examples" / "logistic.toml", "out", settings=settings)
    assert [(row["reason"], row["precision"]) for row in out.rows("points")] == [("", "f32")]
