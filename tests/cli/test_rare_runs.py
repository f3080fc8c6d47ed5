"""No mean is given that the sample cannot support, and safe steps stay trusted.

TWINSGD_TEST_POOLS=500 runs the full check on random pools.
"""

import os

import numpy as np
import pytest

BANKNOTES = """
sampling = "single-pass"
metrics = ["excess_risk"]
checkpoints = 1
model = { kind = "least-squares", data = "data/banknote_authentication.csv", label = 4, drop = [5] }
conjecture = { name = "mine", metric = "excess_risk", upper = "0.1", provided = "t == steps" }
"""
COSINE = "eta*(0.5 + 0.5*cos(pi*k/steps))"
COOLED = f'steps = 1000\nschedule = {{ kind = "formula", eta = 0.018, formula = "{COSINE}" }}\n'
PROSTATE = """
metrics = ["excess_risk"]
checkpoints = 1
[model]
kind = "least-squares"
data = "data/prostate.data"
label = "lpsa"
drop = [1, "train"]
standardize = true
intercept = true
"""
RANDOM_POOL = """
steps = 300
sampling = "single-pass"
metrics = ["excess_risk"]
checkpoints = [3, 30, 300]
schedule.kind = "formula"
model = { kind = "least-squares", data = "pool.npy", label = 1 }
"""
K = np.arange(300)
SHAPES = {
    "eta": 1 + 0 * K,
    "eta/sqrt(1 + k/20)": (1 + K / 20) ** -0.5,
    COSINE: 0.5 + 0.5 * np.cos(np.pi * K / 300),
}
SHARES_OF_THE_EDGE = [0.1, 0.24, 0.5, 0.75, 0.95, 1.15, 1.6]


@pytest.fixture
def public(cli, shared):
    (cli.folder / "data").symlink_to(shared / "data")
    return cli


def statuses(out):
    return [row["status"] for row in out.rows("points")]


def test_an_unstable_start_of_a_schedule_leaves_no_mean_and_names_a_safe_step(public):
    config = public.config(COOLED + BANKNOTES)
    out = public.run(config, "out")
    assert (statuses(out), out.rows("results")) == (["unreliable"], [])
    assert {row["verdict"] for row in out.rows("claims")} <= {"not-applicable"}
    advised = float(out.rows("points")[0]["reason"].split()[-1])
    assert 0.014 <= advised < 0.018
    assert statuses(public.run(config, "advised", settings=[f"schedule.eta={advised}"])) == ["ok"]
    (safe,) = public.run(config, "safe", settings=["schedule.eta=0.014"]).rows("results")
    assert float(safe["mean"]) == pytest.approx(0.02835, abs=4 * float(safe["stderr"]))


def test_a_search_passes_over_such_steps(public):
    ranges = 'search."schedule.eta" = { from = 0.018, to = 0.02 }\n'
    public.call("search", public.config(COOLED + ranges + BANKNOTES), "mine", "--out", "out", code=2)
    assert "too rare to draw" in public.stderr


def test_a_constant_step_near_the_edge_gives_no_false_verdict(public):
    settings = ["steps=200", "schedule.eta=0.011", "sweep.seed=[111, 1, 2, 3]"]
    assert set(statuses(public.run(public.config(BANKNOTES), "out", settings=settings))) == {"unreliable"}


def test_an_unstable_schedule_gets_no_rank(public):
    settings = ["steps=1000", "sampling=single-pass", "schedule.kind=formula", "compare.metric=excess_risk"]
    settings.append(f"sweep.schedule.formula=['{COSINE.replace('eta', '0.18')}', '0.02']")
    first, last = public.run(public.config(PROSTATE), "out", settings=settings).rows("ranking")
    assert (first["schedule.formula"], last["rank"]) == ("0.02", "")
    assert float(first["mean"]) == pytest.approx(0.0264, rel=0.05)


def test_a_step_that_a_few_samples_make_unstable_is_trusted_with_no_seed(public):
    settings = ["n=32", "batch=32", "steps=60", "sampling=reshuffle", f"sweep.seed={list(range(12))}"]
    out = public.run(public.config(PROSTATE), "out", settings=[*settings, "schedule.eta=0.27"])
    assert (set(statuses(out)), out.rows("results")) == ({"unreliable"}, [])
    assert set(
        statuses(public.run(public.config(PROSTATE), "safe", settings=[*settings, "schedule.eta=0.07"]))
    ) == {"ok"}


def heavy_row(cli):
    """One row in a thousand is ten times as long as the rest."""
    random = np.random.default_rng(5)
    rows = random.choice([-1.0, 1.0], size=1000) * np.r_[10, np.ones(999)]
    np.save(cli.folder / "pool.npy", np.c_[rows + random.normal(size=1000), rows])
    return cli.config(RANDOM_POOL), ["schedule.formula=eta", "checkpoints=[1, 300]", "n=300"]


def test_copies_of_a_long_row_in_a_small_sample_count_unless_rows_are_distinct(cli):
    config, settings = heavy_row(cli)
    settings += ["sampling=with-replacement", "n=100", "schedule.eta=0.03"]
    # A sample has 10 copies with the probability 1e-17. Its risk grows by 1.25 an update, so by 1e29.
    assert [point["status"] for point in cli.inspect(config, *settings)] == ["unreliable"]
    assert [point["status"] for point in cli.inspect(config, *settings, "model.resampling=split")] == ["ok"]


def test_earlier_checkpoints_keep_their_means_on_any_back_end_and_in_shards(cli, simulated):
    config, settings = heavy_row(cli)
    settings += ["schedule.eta=0.1", "replicates=512"]
    whole = cli.run(config, "whole", settings=settings)
    assert (statuses(whole), [row["t"] for row in whole.rows("results")]) == (["unreliable"], ["1"])
    assert cli.run_in_shards(config, 2, settings).tables() == whole.tables()
    assert simulated.run(config, "gpu", settings=settings).rows("points") == whole.rows("points")


def random_pool(seed):
    random = np.random.default_rng(seed)
    count, d = random.choice([100, 500, 3000]), random.integers(1, 9)
    rows = random.normal(size=(count, d)) * np.arange(1, d + 1) ** -random.uniform(0, 1.2)
    if seed % 3 == 1:
        rows /= np.sqrt(random.chisquare(freedom := random.uniform(3, 8), size=(count, 1)) / freedom)
    if seed % 3 == 2:
        rows[: random.integers(1, 6)] *= random.uniform(2, 8)
    return rows, rows @ random.normal(size=d) + random.uniform(0.1, 1) * random.normal(size=count)


class SecondMoment:
    """Of (x - optimum, 1), which an update with the row i multiplies by I - eta G_i."""

    def __init__(self, rows, targets):
        count, d = rows.shape
        hessians = np.einsum("ij,ik->ijk", rows, rows) + 0.01 * np.eye(d)
        self.hessian = hessians.mean(0)
        optimum = np.linalg.solve(self.hessian, targets @ rows / count)
        self.start = np.r_[-optimum, 1]
        G = np.pad(
            np.dstack([hessians, hessians @ optimum - rows * targets[:, None]]), [(0, 0), (0, 1), (0, 0)]
        )
        self.first = np.kron(G.mean(0), np.eye(d + 1)) + np.kron(np.eye(d + 1), G.mean(0))
        self.second = np.einsum("iab,icd->acbd", G, G).reshape(self.first.shape) / count
        inner = np.ix_(*2 * [np.arange((d + 1) ** 2).reshape(d + 1, -1)[:d, :d].ravel()])
        self.edge = 1 / np.linalg.eigvals(np.linalg.solve(self.first[inner], self.second[inner])).real.max()

    def risks(self, steps):
        moment, form = np.kron(self.start, self.start), np.pad(self.hessian, (0, 1)).ravel() / 2
        for eta in steps:
            moment = moment - eta * self.first @ moment + eta**2 * self.second @ moment
            yield form @ moment


def test_trusted_means_on_random_pools_are_right(cli):
    wrong, trusted = [], {share: [] for share in SHARES_OF_THE_EDGE}
    # In 154 the start fades with the rare runs, and in 249 no row is much longer than the rest.
    for seed in sorted({*range(int(os.environ.get("TWINSGD_TEST_POOLS", 10))), 154, 249}):
        rows, targets = random_pool(seed)
        np.save(cli.folder / "pool.npy", np.c_[targets, rows])
        oracle = SecondMoment(rows, targets)
        etas = [float(share * oracle.edge) for share in SHARES_OF_THE_EDGE]
        settings = [f"seed={seed}", f"sweep.schedule.formula={list(SHAPES)}", f"sweep.schedule.eta={etas}"]
        out = cli.run(cli.config(RANDOM_POOL), f"{seed}", "--no-report", settings=settings)
        points = out.rows("points")
        risks = [list(oracle.risks(eta * shape)) for shape in SHAPES.values() for eta in etas]
        for point, share in zip(points, 3 * SHARES_OF_THE_EDGE, strict=True):
            trusted[share].append(point["status"] == "ok" and not point["reason"])
        for row in out.rows("results"):
            point = int(row["point"])
            errors = (risks[point][int(row["t"]) - 1] - float(row["mean"])) / float(row["stderr"])
            if abs(errors) > 5:
                wrong.append(
                    (
                        seed,
                        point,
                        row["t"],
                        round(errors, 1),
                        points[point]["status"],
                        points[point]["reason"][:30],
                    )
                )
    print({share: round(float(np.mean(each)), 3) for share, each in trusted.items()}, *wrong, sep="\n")
    assert wrong == []
    assert np.mean(trusted[0.1] + trusted[0.24]) >= 0.95


@pytest.mark.parametrize("seed", [0, 1, 2, 154, 249])
def test_the_exact_risk_is_never_violated_as_a_bound_but_half_of_it_is(cli, seed):
    rows, targets = random_pool(seed)
    np.save(cli.folder / "pool.npy", np.c_[targets, rows])
    oracle, (formula, shape) = SecondMoment(rows, targets), next(iter(SHAPES.items()))
    for share in SHARES_OF_THE_EDGE:
        eta = float(share * oracle.edge)
        risk = min(list(oracle.risks(eta * shape))[-1], 1e100)
        text = RANDOM_POOL + f"schedule.formula = '{formula}'\nschedule.eta = {eta}\n"
        for name, side, bound in (
            ("upper", "upper", risk),
            ("lower", "lower", risk),
            ("half", "upper", risk / 2),
        ):
            text += f"[[conjecture]]\nname = '{name}'\nmetric = 'excess_risk'\n{side} = '{bound:.15g}'\n"
            text += "provided = 't == steps'\n"
        out = cli.run(cli.config(text), f"{share}", "--no-report")
        violated = {row["claim"] for row in out.rows("claims") if row["verdict"] == "violated"}
        assert violated == {"half"} if share == min(SHARES_OF_THE_EDGE) else violated <= {"half"}, share
