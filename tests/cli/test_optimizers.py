"""Batches, shuffling, momentum, Adam, averaging, schedules and formulas, as a user meets them."""

import csv
import io
import os

import numpy as np
import pytest

NEW_KEYS = """
n = 40
epochs = 3
batch = 4
replicates = 600
checkpoints = 4
start = 0.5
metrics = ["stability_H", "excess_risk", "generalization_gap", "loss_stability"]
schedule = { kind = "formula", eta = "0.3/sqrt(n)", formula = "eta * min(k/5, 1)" }
model = { kind = "logistic", data = { rows = 60, d = 5 } }
[sweep]
optimizer = ["sgd", { momentum = 0.9, nesterov = true }, "adam", "rmsprop", "adagrad"]
sampling = ["reshuffle", "shuffle-once"]
average = ["none", { decay = 0.9 }]
"""
QUADRATIC = (
    "n = 256\nsteps = 600\ncheckpoints = [8, 64]\nschedule.eta = 0.05\nmodel = { d = 8, H.decay = 1 }\n"
)


def numbers(folder, name):
    return np.array([float(row[name]) for row in folder.rows("results")])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["sampling=reshuffle", "batch=65"], "batch is 65"),
        (["sampling=shuffle-once", "batch=65"], "batch is 65"),
        (["epochs=2", "batch=65"], "batch is 65"),
        (["sampling=single-pass", "steps=20", "batch=4"], "steps asks for 20 updates of batch = 4"),
        (["batch=0"], "batch must be"),
        (["optimizer.momentum=1"], "optimizer.momentum must be a number from 0 to below 1"),
        (["optimizer=adam", "optimizer.momentum=0.5"], 'optimizer.momentum is not a key of "adam"'),
        (["optimizer.beta1=0.5"], 'optimizer.beta1 is not a key of "sgd"'),
        (["optimizer={ kind = 'adagrad', beta2 = 0.5 }"], "optimizer.beta2"),
        (["optimizer=adan"], 'did you mean "adam"'),
        (["momentum=0.5"], "did you mean optimizer.momentum"),
        (["average={ decay = 1 }"], "average.decay"),
        (["average=uniform", "average.decay=0.5"], "average.decay is not a key"),
        (["schedule={ kind = 'list', values = [0.1, 0.2] }"], "schedule.values has 2 steps"),
        (
            ["steps=2", "schedule={ kind = 'list', values = [0.1, -1] }"],
            "schedule.values gives the step -1 at k = 1",
        ),
        (["schedule.values=[0.1]"], 'schedule.values needs schedule.kind = "list"'),
        (["schedule={ kind = 'formula', formula = '1/k' }"], "schedule.formula gives the step inf at k = 0"),
        (["schedule={ kind = 'formula', formula = '0*k' }"], "only steps of 0"),
        (["schedule={ kind = 'formula', formula = 'k = 3' }"], "assigns"),
        (["steps=1e9", "schedule={ kind = 'formula', formula = '1' }"], "serves at most"),
        (["n=2*steps", "steps=n/2"], "cycle"),
        (["schedule.eta=eta/2"], "schedule.eta depends on itself"),
        (["schedule.eta=sqrt(-n)"], "schedule.eta must be a finite number"),
        (["schedule.eta=min(1, log(-1))"], "schedule.eta must be a finite number"),
        (["schedule.eta=1 - n"], "gives -63"),
        (["schedule.eta=0,1"], "decimal point"),
        (["schedule.eta=rnd()"], "schedule.eta is the formula"),
        (["schedule.eta=_e"], "unknown name _e"),
        (["schedule.eta=1/k"], "unknown name k"),
        (["n=tau"], "unknown name tau"),
        (["schedule.eta=lambda"], "model.lambda is not set"),
        (["model.d=5000", "model.H.rotate=1"], "model.H is dense"),
    ],
)
def test_bad_input_names_its_key(cli, settings, words):
    cli.run(cli.config(), "out", settings=settings, code=2)
    assert words in cli.stderr


def test_a_formula_gives_the_bytes_and_the_stored_work_of_its_number(cli):
    plain = ["steps=256", "schedule.eta=0.0625", "batch=8", "start=[0.5, 0.5, 0.5, 0.5]", "model.alpha=0.25"]
    expected = cli.run(cli.config(), "out", settings=plain).tables()
    tied = ["steps=4*n", "schedule.eta=0.5/sqrt(n)", "batch=n/8.2"]
    again = cli.run(cli.config(), "out", settings=[*tied, "start=1/sqrt(d)", "model.alpha=1/d"])
    assert again.tables() == expected
    assert again.record["pair_steps"] == 0


def test_a_formula_sees_the_geometry_and_a_size_that_only_a_file_gives(cli):
    (cli.folder / "H.csv").write_text("4,2,1\n")
    config = cli.config(
        "n = '10*d'\nsteps = '2/eta'\nschedule.eta = '1/(kappa*lmax)'\nmodel.H.file = 'H.csv'\n"
    )
    (point,) = cli.inspect(config)
    assert (point["sample_size"], point["updates"]) == (30, 32)


def test_a_list_a_file_and_a_formula_give_one_schedule(cli):
    steps = [0.25 * min(k, 4) / 8 for k in range(5000)]
    np.save(cli.folder / "eta.npy", steps)
    (cli.folder / "eta.csv").write_text("eta\n" + "\n".join(map(str, steps)))
    forms = [f"values = {steps}", "values.file = 'eta.npy'", "values.file = 'eta.csv'"]
    forms = [f"{{ kind = 'list', {form} }}" for form in forms]
    forms.append("{ kind = 'formula', eta = 0.25, formula = 'eta*min(k, 4)/8' }")
    settings = ["steps=5000", "replicates=1000"]
    runs = [
        cli.run(cli.config(), f"out{i}", settings=[*settings, f"schedule={form}"])
        for i, form in enumerate(forms)
    ]
    assert all(run.tables() == runs[0].tables() for run in runs)
    assert np.all(
        np.abs(numbers(runs[0], "mean") - numbers(runs[0], "exact")) <= 4.5 * numbers(runs[0], "stderr")
    )


def test_step_conditions_are_checked_at_the_peak_of_a_warm_up(cli):
    def reasons(peak):
        formula = f"schedule={{ kind = 'formula', formula = '0.01 + {peak}*sin(pi*k/(steps - 1))' }}"
        out = cli.run(cli.config(), "out", settings=[formula, "metrics=stability_H"])
        return {row["reason"] for row in out.rows("claims")}

    assert reasons(0.1) == {""}
    (reason,) = reasons(1.5)
    assert reason.startswith("needs the step size")


def test_only_eq_3_is_judged_outside_the_papers_method(cli):
    out = cli.run(cli.config(NEW_KEYS), "out", settings=["replicates=4000"])
    verdicts = {(row["claim"] == "eq-3", row["verdict"]) for row in out.rows("claims")}
    assert verdicts - {(True, "inconclusive")} == {(True, "holds"), (False, "not-applicable")}
    for setting, reason in [
        ("batch=2", "batch = 1"),
        ("optimizer.momentum=0.1", "plain SGD"),
        ("average=uniform", "average"),
    ]:
        rows = cli.run(cli.config(), "one", settings=[setting, "metrics=stability_H"]).rows("claims")
        assert [(row["verdict"], reason in row["reason"]) for row in rows] == [("not-applicable", True)]


def test_threads_shards_and_resumes_give_the_same_bytes(cli):
    cli.run_by_every_route(cli.config(NEW_KEYS))


def test_the_compiled_kernels_agree_with_the_cpu(cli, simulated):
    settings = ["replicates=4", "twins=3", "sweep.sampling=['reshuffle']"]
    expected = numbers(cli.run(cli.config(NEW_KEYS), "cpu", settings=settings), "mean")
    actual = numbers(simulated.run(cli.config(NEW_KEYS), "gpu", settings=settings), "mean")
    assert actual == pytest.approx(expected, rel=2e-3, abs=1e-7)


def test_exact_prints_the_column_of_a_run(cli):
    sweep = "sweep.optimizer=[{ momentum = 0.5 }, 'adam']"
    printed = list(csv.DictReader(io.StringIO(cli.call("exact", cli.config(), "--set", sweep))))
    assert "empty" in cli.stderr
    assert list(printed[0]) == ["point", "optimizer", "t", "metric", "exact"]
    rows = cli.run(cli.config(), "out", settings=[sweep]).rows("results")
    assert printed == [{key: row[key] for key in printed[0]} for row in rows]
    assert {(row["point"], row["exact"] == "") for row in printed} == {("0", False), ("1", True)}


@pytest.mark.parametrize(
    "settings",
    [
        ["optimizer.momentum=0.9", "sampling=reshuffle", "schedule.eta=0.01"],
        ["average=uniform"],
        ["average.decay=0.99", "sampling=shuffle-once", "batch=2"],
        ["optimizer=adam", "schedule.eta=0.1"],
    ],
)
def test_intervals_cover_over_a_thousand_seeds(cli, settings):
    settings = [*settings, "metrics=stability_H", "twins=4", "n=64", "steps=150", "model.d=4"]
    config = cli.config(QUADRATIC)
    long_run = cli.run(config, "truth", settings=[*settings, "replicates=3e5", "seed=5000"])
    truth = numbers(long_run, "mean" if "optimizer=adam" in settings else "exact")
    seeds = "sweep.seed={ from = 1, to = 1000, count = 1000 }"
    out = cli.run(config, "out", "--no-report", settings=[*settings, "replicates=400", seeds])
    low, high = (numbers(out, name).reshape(1000, -1) for name in ("ci_low", "ci_high"))
    assert ((low <= truth) & (truth <= high)).mean(axis=0) == pytest.approx(0.95, abs=0.03)


@pytest.mark.parametrize("setting", ["optimizer.momentum=0.9", "average=uniform", "optimizer=adam"])
def test_the_weighted_estimator_is_aimed_for_the_method(cli, setting):
    def variance(*settings):
        common = [setting, "n=4096", "steps=256", "checkpoints=1", "metrics=stability_H", "schedule.eta=0.2"]
        out = cli.run(cli.config(QUADRATIC), "out", settings=[*common, "twins=16", *settings])
        return (numbers(out, "stderr") / numbers(out, "mean"))[0] ** 2 * 4096

    assert variance() < 0.25
    assert variance("estimator=plain") > 1


@pytest.mark.parametrize("rule", ["adam", "rmsprop", "adagrad"])
def test_a_first_step_of_fixed_length_is_no_heavy_tail(cli, rule):
    text = (
        "n = 32\nsteps = 64\ncheckpoints = [1]\nmetrics = ['excess_risk']\nschedule.eta = 0.01\nmodel.d = 2"
    )
    settings = [f"optimizer={rule}", "replicates=4096", "sweep.seed={ from = 1, to = 10, count = 10 }"]
    assert {row["reason"] for row in cli.run(cli.config(text), "out", settings=settings).rows("points")} == {
        ""
    }


def test_adam_warns_where_its_tails_are_too_heavy(cli):
    def reasons(eta, replicates, steps=256):
        settings = [
            "model={ kind = 'logistic', data = { rows = 270, d = 13 }, standardize = true }",
            "optimizer=adam",
        ]
        settings += ["metrics=stability_H", "checkpoints=1", "n=1024", f"steps={steps}", "twins=2"]
        settings += [
            f"schedule.eta={eta}",
            f"replicates={replicates}",
            "sweep.seed={ from = 1, to = 20, count = 20 }",
        ]
        return [row["reason"] for row in cli.run(cli.config(), "out", settings=settings).rows("points")]

    assert reasons(0.02, 2048) == [""] * 20
    assert all("cannot be trusted" in reason for reason in reasons(0.5, 512))
    assert any("carry most of the variance" in reason for reason in reasons(0.35, 4096, 1024))


def test_adam_in_f32_keeps_its_digits_on_sparse_rows(cli):
    draw = np.random.default_rng(0)
    features = draw.random((400, 40)) < np.geomspace(0.5, 0.004, 40)
    np.save(cli.folder / "sparse.npy", np.column_stack([features, draw.random(400) < 0.3]).astype(float))
    config = cli.config(QUADRATIC.replace("d = 8, H.decay = 1", "kind = 'logistic', data = 'sparse.npy'"))
    settings = [
        "model.label=41",
        "optimizer=adam",
        "schedule.eta=0.003",
        "replicates=256",
        "metrics=[stability_H, stability_I]",
    ]
    single, double = (
        cli.run(config, name, settings=[*settings, f"precision={name}"]) for name in ("f32", "f64")
    )
    assert numbers(single, "mean") == pytest.approx(numbers(double, "mean"), rel=0.005)


def test_momentum_past_its_limit_is_reported_as_divergence(cli):
    out = cli.run(cli.config(), "out", settings=["optimizer.momentum=0.5", "sweep.schedule.eta=[2.9, 3.5]"])
    assert [row["status"] for row in out.rows("points")] == ["ok", "diverged"]


def test_the_largest_diagonal_quadratic_runs_in_little_memory(cli):
    settings = ["model.d=100000", "steps=40", "replicates=2", "twins=2", "optimizer.momentum=0.5", "start=1"]
    assert (
        cli.peak_kilobytes(*cli.run_arguments(cli.config(), "out", "--threads", 1, settings=settings))
        < 300_000
    )
    assert numbers(cli.out("out"), "mean")[-1] == pytest.approx(
        numbers(cli.out("out"), "exact")[-1], rel=0.05
    )


def test_the_examples_run(cli, root):
    for name, smaller in [("noisy-quadratic", ["model.d=100"]), ("optimizers", ["replicates=32"])]:
        out = cli.run(root / "examples" / f"{name}.toml", name, settings=smaller)
        assert {row["status"] for row in out.rows("points")} == {"ok"}


def test_openmps_binding_does_not_confine_the_program(cli):
    cores = f"{len(os.sched_getaffinity(0))} cores"
    assert cores in cli.call("doctor", env={"OMP_PROC_BIND": "true"})
