"""Risks and test errors from blocks of a large pool: their means, errors and intervals."""

import numpy as np
import pytest

POOL = """
n = 128
steps = 256
checkpoints = [8, 256]
metrics = ["excess_risk", "generalization_gap", "test_error"]
schedule.eta = 0.3
model = { kind = "logistic", data = "pool.npy" }
"""


def write_pool(program, rows, heavy=0):
    random = np.random.default_rng(rows)
    features = random.normal(size=(rows, 4)) / 2
    labels = features @ [2, -1, 0.5, 0] + random.logistic(size=rows) > 0
    features[:heavy] *= 60
    np.save(program.folder / "pool.npy", np.column_stack([features, labels]))
    return program.config(POOL)


def simulate_in_numpy(table, replicates):
    """Each cell of POOL for each replicate, from the definitions."""
    rows = table[:, :-1] * (2 * table[:, -1:] - 1)
    random = np.random.default_rng(0)

    def losses(margins):
        return np.logaddexp(0, -margins)

    optimum = np.zeros(4)
    for _ in range(30):
        wrong = np.exp(-np.logaddexp(0, rows @ optimum))
        hessian = (rows.T * wrong * (1 - wrong)) @ rows / len(rows) + 0.01 * np.eye(4)
        optimum += np.linalg.solve(hessian, wrong @ rows / len(rows) - 0.01 * optimum)
    least = losses(rows @ optimum).mean() + 0.005 * optimum @ optimum
    samples = rows[random.integers(len(rows), size=(replicates, 128))]
    x, cells = np.zeros((replicates, 4)), []
    for t in range(1, 257):
        row = samples[np.arange(replicates), random.integers(128, size=replicates)]
        x += 0.3 * (row * np.exp(-np.logaddexp(0, (row * x).sum(1)))[:, None] - 0.01 * x)
        if t in (8, 256):
            loss, error = np.array([(losses(m := rows @ w).mean(), (m < 0).mean()) for w in x]).T
            trained = losses(np.einsum("rij,rj->ri", samples, x)).mean(1)
            cells += [loss + 0.005 * (x * x).sum(1) - least, loss - trained, error]
    return np.array(cells)


@pytest.mark.parametrize("heavy", [0, 5])
def test_means_are_those_of_the_definitions(cli, heavy):
    out = cli.run(write_pool(cli, 60_000, heavy), "out", settings=["replicates=10000"])
    assert "sampled pool" in out.estimators[0]
    cells = simulate_in_numpy(np.load(cli.folder / "pool.npy"), 1500)
    error = np.hypot(cells.std(1) / np.sqrt(1500), out.column("stderr"))
    assert (abs(out.column("mean") - cells.mean(1)) < 4.5 * error).all()


@pytest.mark.parametrize(("heavy", "replicates"), [(0, 256), (60, 4608)])
def test_intervals_cover(cli, heavy, replicates):
    config, settings = write_pool(cli, 60_000, heavy), ["checkpoints=1", "steps=48"]
    # This sums the whole pool, and its seed is not among the others.
    whole = cli.run(config, "whole", settings=[*settings, "estimator=weighted", "replicates=50000"])
    settings += [f"replicates={replicates}", f"sweep.seed={list(range(1, 1001))}"]
    out = cli.run(config, "out", "--no-report", settings=settings)
    assert "outweigh the rest" not in cli.stderr
    assert sum("sampled pool" in choice for choice in out.estimators) > 950
    mean, low, high = (out.column(name).reshape(1000, -1) for name in ("mean", "ci_low", "ci_high"))
    truth = mean.mean(0)
    assert (abs(truth - whole.column("mean")) < 4 * whole.column("stderr")).all()
    covered = ((low <= truth) & (truth <= high)).mean(0)
    assert ((covered >= 0.92) & (covered <= 0.98)).all(), covered


@pytest.mark.parametrize(
    "settings",
    [
        ["schedule.eta=0.001"],
        ["schedule.eta=5"],
        ["optimizer=adam", "schedule.eta=0.01", "batch=64"],
        ["optimizer.momentum=0.9", "average=uniform", "schedule.eta=0.03"],
        ["model.resampling=split", "preconditioner=inverse-hessian", "schedule.eta=0.03"],
    ],
)
def test_sampling_adds_little_to_any_error(cli, settings):
    config, settings = write_pool(cli, 60_000, 2), [*settings, "replicates=1024"]
    whole = cli.run(config, "whole", settings=[*settings, "estimator=weighted"])
    out = cli.run(config, "out", settings=settings)
    assert "sampled pool" in out.estimators[0]
    assert (out.column("stderr") < 1.3 * whole.column("stderr")).all()
    # Both have the same samples and draws.
    assert (abs(out.column("mean") - whole.column("mean")) < 4.5 * whole.column("stderr")).all()


def test_the_control_variate_stays_on_in_a_pool_of_millions_of_entries(cli):
    settings = ["metrics=excess_risk", "checkpoints=1", "replicates=1024", "n=1024", "schedule.eta=0.01"]
    errors = []
    for rows in (3000, 300_000):
        out = cli.run(write_pool(cli, rows), f"{rows}", settings=settings)
        assert out.estimators == ["no twins, control variate, sampled pool"]
        errors.append(out.column("stderr")[0])
    assert errors[1] < 1.3 * errors[0]


def test_a_rare_heavy_row_still_asks_for_more_replicates(cli):
    out = cli.run(write_pool(cli, 60_000, 1), "out", settings=["replicates=300"])
    assert "sampled pool" in out.estimators[0]
    assert "row 1" in out.rows("points")[0]["reason"]


def test_threads_shards_and_resumes_give_the_same_bytes(cli):
    settings = ["replicates=700", "metrics=[test_error, excess_risk, stability_H]"]
    assert "sampled pool" in cli.run_by_every_route(write_pool(cli, 60_000), settings).estimators[0]


@pytest.mark.parametrize("setting", ["precision=f64", "model.resampling=split"])
def test_the_compiled_kernels_agree_with_the_cpu(cli, simulated, setting):
    config, settings = write_pool(cli, 60_000, 2), [setting, "replicates=32"]
    cpu, gpu = (each.run(config, each.backend, settings=settings) for each in (cli, simulated))
    assert any("BlockRiskProduct" in kernel for kernel in simulated.counts["instructions_by_kernel"])
    assert (abs(gpu.column("mean") - cpu.column("mean")) < 0.01 * cpu.column("stderr")).all()
