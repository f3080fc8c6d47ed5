"""Least squares and held-out metrics, against enumeration and against the protocol in NumPy."""

import itertools

import numpy as np
import pytest

ROWS = np.array([[1, 0.5], [-0.3, 1.2], [-0.8, -0.4], [2, -1.1], [0.2, 0.1]])
TARGETS = {"logistic": np.array([1, -1, 1, -1, 1]), "least-squares": np.array([1.2, -0.5, 0.7, 2, 0])}
METRICS = ["stability_I", "distance", "generalization_gap", "loss_stability"]


def losses(kind, margins, targets):
    return np.logaddexp(0, -targets * margins) if kind == "logistic" else (margins - targets) ** 2 / 2


def train(kind, rows, targets, draws, eta, ridge):
    """One run for each line of `draws`, which are rows of the pool."""
    x = np.zeros((len(draws), rows.shape[1]))
    for drawn in draws.T:
        a, y = rows[drawn], targets[drawn]
        margins = (a * x).sum(1)
        slopes = -y / (1 + np.exp(y * margins)) if kind == "logistic" else margins - y
        x -= eta * (slopes[:, None] * a + ridge * x)
    return x


def protocol(kind, rows, targets, orders, n, streams, slots, eta, ridge):
    """Each order's first n rows are trained on. Its twin has the next row in one of the slots."""
    each = np.arange(len(orders))[:, None]
    changed = orders.copy()
    changed[each[:, 0], slots] = orders[:, n]
    x, twin = (train(kind, rows, targets, sample[each, streams], eta, ridge) for sample in (orders, changed))
    margins = x @ rows.T
    loss = losses(kind, margins, targets)[each, orders]
    wrong = ((1 - np.sign(margins * targets)) / 2)[each, orders]
    gap = loss[:, n:].mean(1) - loss[:, :n].mean(1)
    distance = np.linalg.norm(twin - x, axis=1)
    values = dict(zip(METRICS, [distance**2, distance, gap, gap], strict=True))
    return values | ({"test_error": wrong[:, n:].mean(1)} if kind == "logistic" else {})


def run_split(program, kind, rows, targets, metrics, settings):
    np.save(program.folder / "pool.npy", np.column_stack([rows, targets]))
    model = f"model = {{ kind = '{kind}', data = 'pool.npy', resampling = 'split' }}"
    config = program.config(f"checkpoints = 1\nmetrics = {list(metrics)}\n{model}")
    return program.run(config, "out", "--no-report", settings=settings)


def check_enumeration(program, kind, estimator, replicates):
    cases = itertools.product(
        itertools.permutations(range(5)), itertools.product(range(3), repeat=4), range(3)
    )
    orders, streams, slots = map(np.array, zip(*cases, strict=True))
    exact = protocol(kind, ROWS, TARGETS[kind], orders, 3, streams, slots, 0.3, 0.01)
    settings = ["n=3", "steps=4", "schedule.eta=0.3", f"estimator={estimator}", f"replicates={replicates}"]
    out = run_split(program, kind, ROWS, TARGETS[kind], exact, settings)
    assert len(out.rows("results")) == len(exact)
    for row in out.rows("results"):
        assert abs(float(row["mean"]) - exact[row["metric"]].mean()) < 4.5 * float(row["stderr"]), row
        assert float(row["stderr"]) < 5 * float(row["mean"]) / np.sqrt(replicates)
    return out


@pytest.mark.parametrize("estimator", ["weighted", "plain"])
@pytest.mark.parametrize("kind", TARGETS)
def test_a_split_of_a_tiny_pool_matches_enumeration(cli, kind, estimator):
    claims = check_enumeration(cli, kind, estimator, 400_000).rows("claims")
    assert [(row["claim"], row["verdict"]) for row in claims] == [("eq-3", "holds")]


@pytest.mark.parametrize("kind", TARGETS)
def test_the_compiled_kernels_match_enumeration(simulated, kind):
    check_enumeration(simulated, kind, "weighted", 1024)


@pytest.mark.parametrize("name", ["sonar.csv", "prostate.data"])
def test_public_data_agree_with_the_protocol(cli, shared, name):
    path = shared / "data" / name
    if name == "sonar.csv":
        kind, n, steps, eta, keys = "logistic", 104, 416, 0.05, []
        rows = np.loadtxt(path, delimiter=",", usecols=range(60))
        targets = np.where(np.loadtxt(path, delimiter=",", usecols=60, dtype=str) == "R", 1, -1)
    else:
        kind, n, steps, eta, keys = "least-squares", 67, 268, 0.01, ["model.label=lpsa", "model.drop=train"]
        table = np.loadtxt(path, skiprows=1)
        rows, targets = table[:, 1:9], table[:, 9]
    rows = np.column_stack([(rows - rows.mean(0)) / rows.std(0), np.ones(len(rows))])
    random, count = np.random.default_rng(1), 4000
    orders = random.permuted(np.tile(np.arange(len(rows)), (count, 1)), axis=1)
    streams, slots = random.integers(n, size=(count, steps)), random.integers(n, size=count)
    literal = protocol(kind, rows, targets, orders, n, streams, slots, eta, 0.01)
    keys += [f"model.data={path}", "model.standardize=true", "model.intercept=true"]
    out = run_split(
        cli, kind, rows, targets, literal, [f"n={n}", f"steps={steps}", f"schedule.eta={eta}", *keys]
    )
    assert len(out.rows("results")) == len(literal)
    for row in out.rows("results"):
        values = literal[row["metric"]]
        error = np.hypot(values.std() / np.sqrt(count), float(row["stderr"]))
        assert abs(float(row["mean"]) - values.mean()) < 4.5 * error < 0.3 * values.mean(), row


POOL = """
n = 50
steps = 100
replicates = 600
checkpoints = 3
schedule.eta = 0.1
model.data = { rows = 80, d = 3 }
"""


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        (["model.kind=least-squares"], "Assumption 4.2"),
        (["model.kind=logistic", "model.resampling=split"], "independent"),
    ],
)
def test_the_bounds_do_not_apply(cli, settings, reason):
    metrics = "metrics=[stability_H, stability_Pinv, excess_risk, empirical_excess_risk]"
    claims = cli.run(cli.config(POOL), "out", settings=[*settings, metrics]).rows("claims")
    assert len(claims) > 10
    assert {(row["verdict"], reason in row["reason"]) for row in claims} == {("not-applicable", True)}


@pytest.mark.parametrize("scale", [1e-6, 1, 1e9])
def test_the_constants_of_least_squares(cli, scale):
    y = scale * TARGETS["least-squares"]
    np.save(cli.folder / "pool.npy", np.column_stack([ROWS, y]))
    (point,) = cli.inspect(
        cli.config(POOL), "model={ kind = 'least-squares', data = 'pool.npy', lambda = 0.1 }"
    )
    H = ROWS.T @ ROWS / 5 + 0.1 * np.eye(2)
    x = np.linalg.solve(H, ROWS.T @ y / 5)
    gradients = (ROWS @ x - y)[:, None] * ROWS + 0.1 * x
    smoothness = [np.linalg.eigvals(np.linalg.solve(H, np.outer(a, a) + 0.1 * np.eye(2))).max() for a in ROWS]
    expected = {
        "alpha": 0.1 / np.linalg.eigvalsh(H)[-1],
        "beta": max(smoothness),
        "f_star": ((ROWS @ x - y) ** 2).mean() / 2 + 0.05 * x @ x,
        "effective_dimension": np.trace(np.linalg.solve(H, gradients.T @ gradients / 5)),
    }
    assert {key: point[key] for key in expected} == pytest.approx(expected, rel=1e-9, abs=0)
    assert point["positives"] is None


def test_targets_far_above_their_noise_get_f64(cli):
    random = np.random.default_rng(0)
    rows = random.normal(size=(200, 2))
    chosen = []
    for size in (1, 1e6):
        np.save(cli.folder / "pool.npy", np.column_stack([rows, size * rows[:, 0] + random.normal(size=200)]))
        model = "model={ kind = 'least-squares', data = 'pool.npy', lambda = 1e-12 }"
        chosen += [point["precision"] for point in cli.inspect(cli.config(POOL), model, "start=optimum")]
    assert chosen == ["f32", "f64"]


@pytest.mark.parametrize(
    ("settings", "phrases"),
    [
        (["model.kind=least-squares", "metrics=[test_error]"], ["metrics", "test_error", "no classes"]),
        (["model={ d = 2 }", "metrics=[test_error]"], ["metrics", "test_error"]),
        (
            ["model.kind=logistic", "model.resampling=split", "n=80"],
            ["model.resampling", "n = 80", "80 rows"],
        ),
        (["model={ d = 2, resampling = 'split' }"], ["model.resampling"]),
        (["model.kind=least-squares", "model.positive=1"], ["model.positive"]),
    ],
)
def test_bad_input(cli, settings, phrases):
    cli.run(cli.config(POOL), "out", settings=settings, code=2)
    assert [phrase for phrase in phrases if phrase not in cli.stderr] == []


def test_threads_and_shards_give_the_same_bytes(cli):
    config = cli.config(
        POOL + "model.kind = 'logistic'\nmetrics = ['distance', 'test_error', 'generalization_gap']\n"
        "sweep.'model.resampling' = ['bootstrap', 'split']"
    )
    whole = cli.run(config, "whole", "--threads=1")
    assert cli.run_in_shards(config, 3).tables() == whole.tables()
    assert len({row["mean"] for row in whole.rows("results")}) == 18


def test_the_example_shows_distance_and_gap_growing_with_epochs_and_step(cli, root):
    rows = cli.run(root / "examples" / "held-out.toml", "out", settings=["replicates=512"]).rows("results")
    for metric in ("distance", "loss_stability"):
        slow, fast = (
            [float(r["mean"]) for r in rows if (r["metric"], r["point"]) == (metric, p)] for p in "01"
        )
        assert slow == sorted(slow)
        assert all(a < b for a, b in zip(slow, fast, strict=True))
