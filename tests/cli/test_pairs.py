"""Quantiles, influence and kept pairs, against enumeration and literal training."""

import itertools
import shutil

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

ROWS = np.array([[1.0, 0.5], [-0.5, 2.0], [-1.5, -1.0]])
LABELS = np.array([1, -1, 1])
# The file's second row is dropped.
NUMBERS = [1, 3, 4]
POOL = "a,b,label\n1,0.5,1\n,7,1\n-0.5,2,-1\n-1.5,-1,1\n"
TINY = """
n = 2
steps = 3
checkpoints = [2]
metrics = ["distance", "loss_stability", "generalization_gap"]
schedule.eta = 0.7
model = { kind = "logistic", data = "pool.csv", missing = "drop-rows", lambda = 0.1 }
"""
QUADRATIC = "n = 50\nsteps = 1\nstart = 'optimum'\nmetrics = ['excess_risk']\nschedule.eta = 1\nmodel.d = 3\n"
FILES = ["quantiles.csv", "influence.csv", "pairs.csv", "iterates/0.npy", "iterates/1.npy", "results.csv"]
EVERYTHING = ["quantiles=[0.1, 0.9]", "influence=true", "keep_pairs=70", "sweep.n=[2, 5]"]


def loss(x, row):
    return np.logaddexp(0, -LABELS[row] * ROWS[row] @ x)


def train(sample, stream):
    x = np.zeros(2)
    for row in (sample[slot] for slot in stream):
        pull = 0 if row is None else LABELS[row] * ROWS[row] * expit(-LABELS[row] * ROWS[row] @ x)
        x = x + 0.7 * (pull - 0.1 * x)
    return x


def every_pair(neighbour):
    """All are equally likely. Each is its row, and its metrics at the end."""
    others = range(3) if neighbour == "replace" else [None]
    for *sample, slot, other in itertools.product(range(3), range(3), range(2), others):
        for stream in itertools.product(range(2), repeat=3):
            base = train(sample, stream)
            twin = train([other if i == slot else row for i, row in enumerate(sample)], stream)
            gap = np.mean([loss(base, row) for row in range(3)]) - np.mean(
                [loss(base, row) for row in sample]
            )
            rise = loss(twin, sample[slot]) - loss(base, sample[slot])
            yield (
                sample[slot],
                {"distance": np.linalg.norm(twin - base), "loss_stability": rise, "generalization_gap": gap},
            )


@pytest.fixture
def tiny(cli):
    cli.config(POOL, "pool.csv")
    return cli.config(TINY)


@pytest.mark.parametrize("neighbour", ["replace", "remove"])
def test_influences_and_quantiles_match_enumeration(cli, tiny, neighbour):
    levels = [0.053, 0.31, 0.703, 0.981]
    settings = [f"neighbour={neighbour}", "influence=true", f"quantiles={levels}", "replicates=40000"]
    out, pairs = cli.run(tiny, "out", settings=settings), list(every_pair(neighbour))
    influence = out.rows("influence")
    assert [(int(row["row"]), row["metric"]) for row in influence] == list(
        itertools.product(NUMBERS, ["distance", "loss_stability"])
    )
    for row in influence:
        truth = np.mean([values[row["metric"]] for own, values in pairs if NUMBERS[own] == int(row["row"])])
        assert abs(float(row["mean"]) - truth) < 4.5 * float(row["stderr"]) < 0.05 * truth
    for result in (row for row in out.rows("results") if row["t"] == "3" and "gap" not in row["metric"]):
        own = [row for row in influence if row["metric"] == result["metric"]]
        error = float(result["stderr"]) + max(float(row["stderr"]) for row in own)
        assert abs(np.mean([float(row["mean"]) for row in own]) - float(result["mean"])) < 4.5 * error
    quantiles = [row for row in out.rows("quantiles") if row["t"] == "3"]
    assert len(quantiles) == 12
    for row in quantiles:
        values, level = np.array([values[row["metric"]] for _, values in pairs]), float(row["level"])
        value, slack = float(row["value"]), 4.5 * np.sqrt(level * (1 - level) / 40000)
        assert np.abs(values - value).min() < 1e-5
        assert np.mean(values < value - 1e-5) - slack < level < np.mean(values < value + 1e-5) + slack


def test_kept_pairs_are_literal_runs_and_are_those_of_the_quantiles(cli, tiny):
    out = cli.run(tiny, "out", settings=["keep_pairs=99", "replicates=99", "quantiles=0.5", "precision=f64"])
    assert "keep_pairs will take about" in cli.stderr
    iterates = np.load(out.path / "iterates" / "0.npy")
    assert iterates.shape == (99, 2, 2, 2)
    ends = np.array(
        [
            train(sample, stream)
            for sample in itertools.product(range(3), repeat=2)
            for stream in itertools.product(range(2), repeat=3)
        ]
    )
    assert max(np.abs(ends - x).max(axis=1).min() for x in iterates[:, 1].reshape(-1, 2)) < 1e-12
    last = [row for row in out.rows("pairs") if row["t"] == "3"]
    for row in last:
        (base, twin), own = iterates[int(row["pair"]), 1], NUMBERS.index(int(row["row"]))
        literal = {
            "distance": np.linalg.norm(twin - base),
            "loss_stability": loss(twin, own) - loss(base, own),
        }
        assert float(row["value"]) == pytest.approx(
            literal.get(row["metric"], float(row["value"])), abs=1e-12
        )
    for row in (row for row in out.rows("quantiles") if row["t"] == "3"):
        values = [float(kept["value"]) for kept in last if kept["metric"] == row["metric"]]
        assert float(row["value"]) == pytest.approx(np.median(values), abs=1e-5)


def test_iterates_are_in_the_users_coordinates(cli):
    H = np.array([[1, 0.4], [0.4, 0.5]])
    settings = [
        f"model={{ H = {H.tolist()}, mean = [5, -3] }}",
        "preconditioner=inverse-hessian",
        "keep_pairs=4",
    ]
    out = cli.run(cli.config(QUADRATIC), "out", settings=settings)
    offsets = np.load(out.path / "iterates" / "0.npy")[:, 0, 0] - [5, -3]
    assert [float(row["value"]) for row in out.rows("pairs")] == pytest.approx(
        (offsets @ H * offsets).sum(1) / 2
    )
    assert {row["row"] for row in out.rows("pairs")} == {""}


def test_quantile_intervals_cover(cli):
    # One full step leaves half of a chi-square.
    settings = [
        "quantiles=[0.5, 0.99]",
        "replicates=1000",
        "sweep.seed={ from = 1, to = 1000, count = 1000 }",
    ]
    rows = cli.run(cli.config(QUADRATIC), "out", "--no-report", settings=settings).rows("quantiles")
    for level in 0.5, 0.99:
        truth = stats.chi2.ppf(level, 3) / 2
        own = [row for row in rows if float(row["level"]) == level]
        assert 920 <= sum(float(row["ci_low"]) <= truth <= float(row["ci_high"]) for row in own) <= 985


def test_many_replicates_take_bounded_memory_and_give_a_narrow_true_interval(cli):
    arguments = (
        cli.run_arguments(
            cli.config(QUADRATIC), f"out{count}", settings=["quantiles=0.999", f"replicates={count}"]
        )
        for count in (200_000, 4_000_000)
    )
    few, many = (cli.peak_kilobytes(*each) for each in arguments)
    assert many < few + 8000
    (row,) = cli.out("out4000000").rows("quantiles")
    low, high, truth = float(row["ci_low"]), float(row["ci_high"]), stats.chi2.ppf(0.999, 3) / 2
    assert abs(float(row["value"]) - truth) < high - low < 0.012 * truth


def test_an_extreme_level_has_an_open_interval(cli):
    out = cli.run(cli.config(QUADRATIC), "out", settings=["quantiles=[0.001, 0.999]", "replicates=500"])
    assert [(row["ci_low"] == "", row["ci_high"] == "") for row in out.rows("quantiles")] == [
        (True, False),
        (False, True),
    ]
    assert "its interval is open" in cli.stderr
    assert cli.run(cli.config(QUADRATIC), "auto", settings=["quantiles=0.9999"]).rows("quantiles")[0][
        "ci_high"
    ]


def test_a_diverged_point_has_no_influence_and_no_quantile_where_it_has_diverged(cli, tiny):
    settings = [
        "model.kind=least-squares",
        "schedule.eta=1e3",
        "steps=200",
        "replicates=300",
        *EVERYTHING[:3],
    ]
    out = cli.run(tiny, "out", settings=settings)
    assert out.rows("influence") == []
    assert {row["value"] for row in out.rows("quantiles") if row["t"] == "200"} == {""}


def contents(out):
    return [(out.path / name).read_bytes() for name in FILES]


def test_threads_shards_and_resumes_give_the_same_bytes(cli, tiny):
    # With this many different values, the histograms must grow coarser.
    some = [*EVERYTHING, "steps=40"]
    whole = [*some, "replicates=30000"]
    expected = contents(cli.run(tiny, "one", "--threads", 1, settings=whole))
    assert contents(cli.run(tiny, "three", "--threads", 3, settings=whole)) == expected
    first = cli.run(tiny, "resumed", settings=[*some, "replicates=25600", "keep_pairs=66"]).record[
        "pair_steps"
    ]
    resumed = cli.run(tiny, "resumed", settings=whole)
    assert contents(resumed) == expected
    assert resumed.record["pair_steps"] < first / 4
    for shard in range(3):
        cli.run(tiny, f"shard{shard}", "--shard", f"{shard}/3", settings=whole)
        shutil.rmtree(cli.folder / f"shard{shard}" / "iterates", ignore_errors=True)
    cli.call("merge", "shard0", "shard1", "shard2", "--out", "merged")
    assert contents(cli.out("merged")) == expected
    assert cli.run(tiny, "merged", settings=whole).record["pair_steps"] == 0
    assert contents(cli.out("merged")) == expected


def test_ctrl_c_keeps_the_work_on_influence(cli, tiny):
    settings = ["influence=true", "n=64", "steps=400", "replicates=4000", "twins=1", "estimator=plain"]
    whole = cli.run(tiny, "whole", settings=settings)
    cli.interrupt(cli.run_arguments(tiny, "out", settings=settings), 0.8)
    resumed = cli.run(tiny, "out", settings=settings)
    assert resumed.rows("influence") == whole.rows("influence")
    assert 0 < resumed.record["pair_steps"] < 0.95 * whole.record["pair_steps"]


def test_the_means_are_reused_and_files_that_are_no_longer_asked_for_go(cli, tiny):
    means = cli.run(tiny, "out", settings=["replicates=512"]).tables()
    kept = cli.run(tiny, "out", settings=["replicates=512", "keep_pairs=2"])
    assert (kept.tables(), kept.record["pair_steps"]) == (means, 6)
    (kept.path / "iterates" / "mine.npy").write_text("mine")
    cli.run(tiny, "out", settings=["replicates=512"])
    assert not (kept.path / "pairs.csv").exists()
    assert [path.name for path in (kept.path / "iterates").iterdir()] == ["mine.npy"]


@pytest.mark.parametrize("name", FILES[:4])
def test_a_users_file_is_kept(cli, tiny, name):
    mine = cli.folder / "out" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    cli.run(tiny, "out", settings=EVERYTHING, code=2)
    assert name in cli.stderr
    cli.run(tiny, "out", settings=["replicates=256"])
    assert mine.read_text() == "mine"


def test_the_compiled_kernels_agree_with_the_cpu(simulated, tiny):
    settings = [*EVERYTHING[:2], "keep_pairs=3", "replicates=64", "precision=f64", "neighbour=remove"]
    on_gpu = simulated.run(tiny, "gpu", settings=settings)
    simulated.backend = "cpu"
    on_cpu = simulated.run(tiny, "cpu", settings=settings)
    for table, column in ("quantiles", "value"), ("influence", "mean"), ("pairs", "value"):
        found, expected = ([float(row[column]) for row in out.rows(table)] for out in (on_gpu, on_cpu))
        assert found == pytest.approx(expected, abs=1e-10)


def test_influence_finds_flipped_labels(cli, root, shared):
    table = np.loadtxt(shared / "data" / "banknote_authentication.csv", delimiter=",")
    flipped = np.random.default_rng(0).random(len(table)) < 0.05
    table[flipped, -1] = 1 - table[flipped, -1]
    np.save(cli.folder / "notes.npy", table)
    out = cli.run(root / "examples" / "influence.toml", "out", settings=["model.data=notes.npy"])
    assert roc_auc_score(flipped, [float(row["mean"]) for row in out.rows("influence")]) > 0.9


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["quantiles=[0.5, 99]"], "quantiles"),
        (["quantiles=0"], "quantiles"),
        (["influence=true"], "influence needs a model with rows"),
        (["influence=true", "model={ kind = 'logistic', data.rows = 9 }"], "influence needs a metric"),
        (["keep_pairs=-1"], "keep_pairs"),
        (
            [
                "keep_pairs=1000000",
                "model.d=100000",
                "steps=4",
                "sweep.seed={ from = 1, to = 99, count = 99 }",
            ],
            "the disk",
        ),
        (["neighbour=drop"], "neighbour"),
        (["compare.reach=0.1"], "compare.reach needs compare.metric"),
    ],
)
def test_bad_input_names_its_key(cli, settings, words):
    cli.run(cli.config(QUADRATIC), "out", settings=settings, code=2)
    assert words in cli.stderr
    assert not (cli.folder / "out").exists()


def test_no_claim_applies_when_a_point_is_removed(cli, tiny):
    claims = cli.run(
        tiny,
        "out",
        settings=["neighbour=remove", "metrics=[stability_H, generalization_gap, loss_stability]"],
    ).rows("claims")
    assert {(row["verdict"], row["reason"]) for row in claims} == {
        ("not-applicable", "needs neighbour = replace")
    }
