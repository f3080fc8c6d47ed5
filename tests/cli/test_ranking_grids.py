"""A ranking that is called resolved survives a finer grid.

TWINSGD_TEST_COMPARISONS=50 runs the full check on random comparisons.
"""

import os

import numpy as np
import pytest

POOL = """
n = 512
epochs = 4
replicates = 512
metrics = ["excess_risk"]
checkpoints = 1
normalize_preconditioner = true
model = { kind = "logistic", data = { rows = 2048, d = 16, decay = 2 }, lambda = 0.001 }
compare = { metric = "excess_risk", best_over = ["schedule.eta"] }
"""
SMALL = """
n = 64
steps = 64
metrics = ["excess_risk"]
model = { kind = "logistic", data = { rows = 300, d = 4 } }
compare.metric = "excess_risk"
"""
THREE = "sweep.preconditioner=[{ power = 0.5 }, 'inverse-hessian', 'inverse-covariance']"


def test_a_coarse_grid_resolves_nothing_and_names_steps_to_add(cli):
    out = cli.run(cli.config(POOL), "out", settings=[THREE, "sweep.schedule.eta=[0.0001, 0.001, 0.01, 0.1]"])
    ranking = {row["preconditioner"]: row for row in out.rows("ranking")}
    assert {row["resolved"] for row in ranking.values()} == {"false"}
    assert "add schedule.eta = " in ranking["inverse-hessian"]["note"]
    assert "0.00316" in ranking["inverse-hessian"]["note"]
    assert "is best" not in cli.stdout


def test_a_fine_grid_resolves_a_clear_lead(cli):
    steps = "sweep.schedule.eta={ from = 0.001, to = 0.1, count = 9, scale = 'log' }"
    out = cli.run(
        cli.config(POOL), "out", settings=["sweep.preconditioner=[identity, inverse-hessian]", steps]
    )
    assert [row["resolved"] for row in out.rows("ranking")] == ["true", "true"]
    assert "inverse-hessian is best." in cli.stdout


@pytest.mark.parametrize(
    ("key", "values", "others", "note"),
    [
        (
            "schedule.eta",
            "['0.1/sqrt(n)', '0.001/sqrt(n)', '0.01/sqrt(n)']",
            [],
            "schedule.eta is the largest",
        ),
        (
            "schedule.formula",
            "['0.01/(k + 1)', '0.001']",
            ["schedule.kind=formula"],
            "mean step is the largest",
        ),
        (
            "preconditioner",
            "[{ power = 0.2 }, { power = 0.1 }]",
            ["schedule.eta=0.01"],
            "power is the largest",
        ),
    ],
)
def test_edges_are_judged_by_the_numbers_that_formulas_and_tables_give(cli, key, values, others, note):
    out = cli.run(
        cli.config(SMALL), "out", settings=[f"sweep.{key}={values}", f"compare.best_over={key}", *others]
    )
    assert out.rows("best")[0]["at_edge"] == "true"
    assert note in out.rows("ranking")[0]["note"]


@pytest.mark.parametrize("precision", ["f32", "f64"])
def test_spellings_of_one_method_tie(cli, precision):
    spellings = "sweep.preconditioner=['identity', { power = 0 }, [1, 1, 1, 1]]"
    out = cli.run(
        cli.config(SMALL), "out", settings=[spellings, "schedule.eta=0.1", f"precision={precision}"]
    )
    assert all(float(row["lead_low"]) < 0 for row in out.rows("ranking")[:2])
    assert {row["resolved"] for row in out.rows("ranking")} == {"false"}


@pytest.mark.parametrize("ceiling", ["auto", "100000"])
def test_the_second_run_meets_the_target_error(cli, ceiling):
    settings = ["sweep.preconditioner=[identity, jacobi]", "sweep.schedule.eta=[0.03, 0.1]", "checkpoints=1"]
    settings += ["compare.best_over=eta", "target_error=0.004", f"replicates={ceiling}"]
    for row in cli.run(cli.config(SMALL), "out", settings=settings).rows("best"):
        assert float(row["stderr"]) <= 0.004 * float(row["mean"])
    assert cli.run(cli.config(SMALL), "out", settings=settings).record["pair_steps"] == 0


def test_the_output_says_which_matrix_is_inverted(cli):
    out = cli.run(cli.config(SMALL), "out", settings=[THREE, "schedule.eta=0.01"])
    notes = {row["preconditioner"]: row["note"] for row in out.rows("ranking")}
    assert "not the Hessian at the optimum" in notes["inverse-hessian"]
    assert "not the gradients' covariance at the optimum" in notes["inverse-covariance"]
    assert ["P inverts" in row["input"] for row in out.rows("points")] == [False, True, True]


def random_comparison(seed):
    random = np.random.default_rng(seed)
    d, decay, noise = random.integers(2, 9), random.uniform(0.5, 3), random.uniform(0, 3)
    model = [
        f"{{ d = {d}, H.decay = {decay}, Sigma.decay = {noise}, mean = {random.uniform(1, 10)} }}",
        f"{{ kind = 'logistic', lambda = 0.001, data = {{ rows = 300, d = {d}, decay = {decay} }} }}",
    ][seed % 2]
    settings = [f"model={model}", f"steps={random.integers(20, 300)}", f"seed={seed}", "n=1000"]
    settings += [
        f"sweep.preconditioner=['identity', {{ power = {random.uniform(0.2, 0.8)} }}, 'inverse-hessian']"
    ]
    low = 10 ** random.uniform(-3, -1.8)
    return (
        settings,
        f"from = {low}, to = {low * 10 ** random.uniform(1, 2.5)}, scale = 'log'",
        random.integers(3, 6),
    )


def test_resolved_ranks_survive_a_fine_grid(cli):
    resolved = 0
    for seed in range(int(os.environ.get("TWINSGD_TEST_COMPARISONS", 10))):
        settings, ends, count = random_comparison(seed)
        coarse, fine = (
            cli.run(
                cli.config(POOL),
                f"{seed}",
                "--no-report",
                settings=[*settings, f"sweep.schedule.eta={{ {ends}, count = {steps} }}"],
            ).rows("ranking")
            for steps in (count, 31)
        )
        for row, later in zip(coarse, fine, strict=True):
            resolved += row["resolved"] == "true"
            assert row["resolved"] == "false" or row["preconditioner"] == later["preconditioner"], seed
    print(resolved, "ranks resolved")
    assert resolved > 0
