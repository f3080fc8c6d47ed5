"""Each method and model against 200,000 pairs that were trained literally, with automatic differentiation."""

import json
import math
from pathlib import Path

import pytest

REFERENCE = json.loads((Path(__file__).parents[1] / "reference" / "methods.json").read_text())
CASES = list(REFERENCE["cases"])
SEEDS = [
    "sweep.seed={ from = 1, to = 1000, count = 1000 }",
    "replicates=256",
    "twins=2",
    "metrics=[distance, test_loss]",
]


def dotted(table, prefix=""):
    for key, value in table.items():
        if isinstance(value, dict):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {json.dumps(value)}"


def config_of(program, name):
    case = REFERENCE["cases"][name]
    rows = zip(REFERENCE["rows"], REFERENCE["labels"][case["labels"]], strict=True)
    lines = (",".join(map(str, [*row, label])) for row, label in rows)
    program.config("\n".join(["a,b,c,label", *lines]), "pool.csv")
    return program.config(
        "\n".join(["checkpoints = 1", "model.data = 'pool.csv'", *dotted(case["experiment"])])
    )


def assert_matches(rows, name):
    expected = REFERENCE["cases"][name]["at_last_update"]
    assert {row["metric"] for row in rows} == set(expected)
    for row in rows:
        mean, error = expected[row["metric"]]
        assert abs(float(row["mean"]) - mean) < 4.5 * math.hypot(error, float(row["stderr"])), row


@pytest.mark.parametrize("estimator", ["plain", "weighted", "auto"])
@pytest.mark.parametrize("name", CASES)
def test_a_method_has_the_reference_means(cli, name, estimator):
    settings = {
        "plain": ["replicates=20000"],
        "weighted": ["replicates=6000", "twins=5"],
        "auto": ["replicates=8000"],
    }[estimator]
    out = cli.run(config_of(cli, name), "out", "--no-report", settings=[f"estimator={estimator}", *settings])
    assert_matches(out.rows("results"), name)


@pytest.mark.parametrize(
    "name",
    ["hessian-once", "nystrom-svrg", "adahessian", "softmax-kronecker", "network-muon", "network", "remove"],
)
def test_the_compiled_kernels_have_them_too(simulated, name):
    out = simulated.run(config_of(simulated, name), "out", settings=["replicates=64", "twins=2"])
    assert_matches(out.rows("results"), name)
    simulated.backend = "cpu"
    on_cpu = simulated.run(config_of(simulated, name), "cpu", settings=["replicates=64", "twins=2"])
    means = [[float(row["mean"]) for row in each.rows("results")] for each in (out, on_cpu)]
    assert means[0] == pytest.approx(
        means[1], rel=1e-7 if out.rows("points")[0]["precision"] == "f64" else 1e-3
    )


def coverage(rows, truths):
    for metric, truth in truths.items():
        own = [row for row in rows if row["metric"] == metric]
        assert len(own) == 1000
        yield sum(float(row["ci_low"]) <= truth <= float(row["ci_high"]) for row in own)


@pytest.mark.parametrize(
    "name", ["sample-hessian", "nystrom-svrg", "softmax", "hinge-projected", "network-regression"]
)
def test_intervals_cover_the_reference(cli, name):
    rows = cli.run(config_of(cli, name), "out", "--no-report", settings=SEEDS).rows("results")
    truths = {
        metric: REFERENCE["cases"][name]["at_last_update"][metric][0] for metric in ("distance", "test_loss")
    }
    assert all(920 <= count <= 980 for count in coverage(rows, truths))


def test_adahessians_intervals_cover_or_carry_a_reason(cli):
    # It divides by a sum with random signs. With a tiny epsilon, that takes some 20,000 replicates to cover.
    config, settings = config_of(cli, "adahessian"), [*SEEDS, "sweep.seed={ from = 1, to = 50, count = 50 }"]
    assert all(
        row["reason"] for row in cli.run(config, "few", "--no-report", settings=settings).rows("points")
    )
    settings = [*SEEDS, "optimizer.epsilon=0.05"]
    long = cli.run(config, "long", settings=[*settings, "seed=0", "replicates=200000"]).rows("results")
    rows = cli.run(config, "out", "--no-report", settings=settings).rows("results")
    assert all(
        920 <= count <= 980 for count in coverage(rows, {row["metric"]: float(row["mean"]) for row in long})
    )


@pytest.mark.parametrize(
    "name",
    [
        "gradient-root",
        "nystrom-svrg",
        "adahessian",
        "huber-clipped",
        "network-k-fac",
        "network-muon",
        "network",
        "remove",
    ],
)
def test_threads_shards_and_resumes_give_the_same_bytes(cli, name):
    config = config_of(cli, name)
    settings = ["n=20", "checkpoints=3", "normalize_preconditioner=" + str(name == "nystrom-svrg").lower()]
    cli.run_by_every_route(config, [*settings, "replicates=700"], shards=2)
