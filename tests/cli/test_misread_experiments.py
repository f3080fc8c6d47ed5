"""An experiment means what it says, or is refused with the remedy. The values are from NumPy."""

import csv
import io

import pytest

BASE = """
n = 100
steps = 30
start = 1
metrics = ["excess_risk"]
checkpoints = 1
model.H = [1, 0.2]
"""
CONJECTURE = (
    'schedule.eta = 1.9\nconjecture = { name = "mine", metric = "excess_risk", upper = "2", provided = "%s" }'
)


def formula(text, eta=0.2):
    return f'schedule = {{ kind = "formula", eta = {eta}, formula = "{text}" }}'


def exact(cli, text, *arguments, base=BASE):
    printed = cli.call("exact", cli.config(base + text), *arguments)
    return [float(row["exact"]) for row in csv.DictReader(io.StringIO(printed))]


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        (formula("10 <= k < 20 ? eta/10 : eta"), ["schedule.formula", "chains", "&&"]),
        (formula("(k == 1 == 2) + eta"), ["chains"]),
        (CONJECTURE % "0 < eta*lmax <= 1", ["provided", "chains", "&&"]),
        (formula("max(0,01, eta/(k + 1))"), ["01", "leading zero"]),
        (formula("eta*min(1,000, k + 1)"), ["000", "leading zero"]),
        (formula("max(0,5, eta)"), ["decimal comma"]),
        (formula("eta*sigmoid(k)"), ["unknown function sigmoid", "tanh"]),
        (formula("eta(k + 1)"), ["unknown function eta", "*"]),
        (formula("0.3/sqrt(k + 1)"), ["schedule.eta has no effect", "formula"]),
        (
            'schedule = { kind = "formula", formula = "0.3" }\nsweep."schedule.eta" = [0.01, 0.1]',
            ["schedule.eta has no effect"],
        ),
        ("schedule = { eta = 0.1, c = 8 }", ["schedule.c", '"harmonic"']),
        ('schedule = { kind = "lemma-5.2", eta = 0.1 }', ["schedule.eta has no effect", "lemma-5.2"]),
        ("schedule.eta = 0.05\noptimizer.nesterov = true", ["optimizer.nesterov", "optimizer.momentum"]),
        ("schedule.eta = 0.05\noptimizer = { nesterov = true, momentum = 0 }", ["optimizer.momentum"]),
        (
            "schedule.eta = 0.05\noptimizer.momentum = 0.9\nsweep.optimizer = [{ nesterov = false }]",
            ["sweep.optimizer", "would drop optimizer.momentum"],
        ),
        (
            'schedule = { kind = "harmonic", eta = 0.1, c = 2 }\nsweep.schedule = [{ eta = 0.1 }]',
            ["would drop schedule.kind"],
        ),
        (formula("eta - k*eta/20"), ["at k = 21", "at least 0"]),
        ("schedule.lr = 0.1", ["schedule.lr", "did you mean schedule.eta?"]),
        ("schedule.eta = 0.1\nbatch_size = 4", ["did you mean batch?"]),
        ("schedule.eta = 0.1\noptimizer.weight_decay = 0.1", ["set model.lambda"]),
        ('schedule.eta = 0.1\noptimizer = { kind = "rmsprop", alpha = 0.9 }', ["optimizer.beta2?"]),
        ("schedule.eta = 0.1\noptimizer.amsgrad = true", ["the keys here are kind, momentum"]),
    ],
)
def test_refusals(cli, text, phrases):
    cli.call("inspect", cli.config(BASE + text), code=2)
    assert [phrase for phrase in phrases if phrase not in cli.stderr] == [], cli.stderr


@pytest.mark.parametrize(
    ("text", "risk"),
    [
        (formula("10 <= k && k < 20 ? eta/10 : eta"), 0.125913),
        (formula("(10 <= k) == (k < 20) ? eta/1e+01 : eta"), 0.125913),
        (formula("eta/ln(k + 2)"), 0.0776319),
        (formula("eta*pow(log(k + 2), -1)"), 0.0776319),
    ],
)
def test_formulas(cli, text, risk):
    assert exact(cli, text) == pytest.approx([risk], rel=1e-5)


def test_a_decay_that_rounds_below_zero_ends_at_zero(cli):
    text = formula("eta - k*(eta/(steps - 1))", 0.1)
    assert exact(cli, text, "--set", "steps=12") == pytest.approx([0.238896], rel=1e-5)


def test_a_conjecture_outside_its_range_does_not_apply(cli):
    out = cli.run(cli.config(BASE + CONJECTURE % "0 < eta*lmax && eta*lmax <= 1"), "out")
    assert [row["verdict"] for row in out.rows("claims") if row["claim"] == "mine"] == ["not-applicable"]


def test_a_kind_swept_by_name_keeps_the_keys_that_it_takes(cli):
    text = 'schedule.eta = 0.05\noptimizer.momentum = 0.9\nsweep.optimizer = ["sgd", "adam"]'
    out = cli.run(cli.config(BASE + text), "out")
    assert [row["status"] for row in out.rows("points")] == ["ok", "ok"]
    assert float(out.rows("results")[0]["exact"]) == pytest.approx(0.295994, rel=1e-5)

    decayed = "schedule.eta = 0.05\naverage.decay = 0.5\n"
    swept = exact(cli, decayed + 'sweep.average = ["none", "exponential"]')
    assert swept == exact(cli, "schedule.eta = 0.05") + exact(cli, decayed)


def test_a_sweep_excuses_a_key_that_some_of_its_points_use(cli):
    text = 'schedule.eta = 0.05\noptimizer.nesterov = true\nsweep."optimizer.momentum" = [0, 0.9]'
    assert exact(cli, text)[0] == exact(cli, "schedule.eta = 0.05")[0]
    text = formula("eta") + '\nsweep."schedule.formula" = ["eta/4", "0.05"]'
    assert exact(cli, text) == pytest.approx(2 * exact(cli, "schedule.eta = 0.05"))


def test_setting_another_kind_of_schedule_drops_the_files_keys_but_not_those_set(cli):
    other = ("--set", "schedule.kind=lemma-5.2")
    assert exact(cli, "schedule.eta = 0.05", *other) == exact(cli, 'schedule.kind = "lemma-5.2"')
    cli.call("inspect", cli.config(BASE), "--set", "schedule.eta=0.1", *other, code=2)


SINGLE_PASS = """
sampling = "single-pass"
start = 1
metrics = ["excess_risk"]
checkpoints = 1
schedule.eta = 0.1
model = { d = 10000, H.decay = 1, Sigma = "H" }
"""


@pytest.mark.parametrize(
    ("text", "risk"),
    [
        ("steps = 20000\nbatch = 1048576", 0.3512011706),
        ("steps = 3000000\nbatch = 64\noptimizer.momentum = 0.9", 0.0384052493),
    ],
)
def test_exact_values_of_runs_too_long_to_simulate(cli, text, risk):
    assert exact(cli, text, base=SINGLE_PASS) == pytest.approx([risk], rel=1e-8)


def test_a_pass_too_long_to_simulate_is_refused(cli):
    cli.run(cli.config(SINGLE_PASS + "steps = 20000\nbatch = 1048576"), "out", code=2)
    assert "twinsgd exact" in cli.stderr


@pytest.mark.parametrize(
    "method", ["optimizer.momentum = 0.9", "optimizer = { momentum = 0.7, nesterov = true }"]
)
def test_a_constant_step_has_the_exact_values_of_one_that_nearly_is(cli, method):
    metrics = ("--set", "metrics=[excess_risk, stability_H, generalization_gap]", "--set", "checkpoints=5")
    constant = exact(cli, f"batch = 3\nschedule.eta = 0.2\n{method}", *metrics)
    assert constant == pytest.approx(exact(cli, f"batch = 3\n{formula('eta + 1e-13*k')}\n{method}", *metrics))
