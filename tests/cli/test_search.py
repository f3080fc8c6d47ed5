"""Conjectures, and the search for an instance that breaks a bound."""

import re
import signal
import time

import pytest
import tomllib

SINGLE_PASS = """
steps = 100
sampling = "single-pass"
metrics = ["excess_risk"]
replicates = 20000
schedule.kind = "lemma-5.2"
model = { H = [1, 0.3], Sigma = [1, 0.01], alpha = 2 }
"""
WIDE = """
model.d = 2
[search]
steps = { from = 1, to = 10000, scale = "log" }
"model.H" = { from = 0.001, to = 1, scale = "log" }
"model.Sigma" = { from = 0.001, to = 1, scale = "log" }
start = { from = -3, to = 3 }
"""
MULTIPASS = (
    WIDE
    + """n = { from = 2, to = 1e6, scale = "log" }
"schedule.eta" = { from = 1e-4, to = 100, scale = "log" }
"""
)
ONE_PASS = 'sampling = "single-pass"\nschedule.kind = "lemma-5.2"' + WIDE
SHORT = 'n = 20\nsteps = 5\ncheckpoints = 1\nschedule.eta = 0.1\nmodel.d = 1\nmetrics = ["stability_H"]\n'
STEP_RANGE = '[search]\n"schedule.eta" = { from = 0.01, to = 1, scale = "log" }\n'


def conjecture(name="mine", metric="stability_H", **formulas):
    keys = {"name": name, "metric": metric} | formulas
    return "[[conjecture]]\n" + "".join(f"{key} = '''{text}'''\n" for key, text in keys.items())


def search(program, text, claim, *arguments, out="out", code=0):
    command = ["search", program.config(text), claim, "--out", out, "--backend", program.backend]
    return program.call(*command, "--no-report", *arguments, code=code)


def ratio_in(printed):
    return float(re.search(r"has the ratio (\S+),", printed)[1])


def verdicts(folder, claim, form):
    return {row["verdict"] for row in folder.rows("claims") if (row["claim"], row["form"]) == (claim, form)}


def test_lemma_5_2_typed_in_is_the_built_in_claim_and_costs_no_simulation(cli):
    cli.run(cli.config(SINGLE_PASS), "out")
    typed = conjecture(
        metric="excess_risk", lower="tr_PHPSigma/(alpha*lmax*lmin*t)", provided="t >= floor(2*kappa)"
    )
    out = cli.run(cli.config(SINGLE_PASS + typed), "out")
    assert out.record["pair_steps"] == 0
    mine = [row for row in out.rows("claims") if (row["claim"], row["form"]) == ("mine", "conjecture")]
    paper = [row for row in out.rows("claims") if (row["claim"], row["form"]) == ("lemma-5.2", "printed")]
    assert [(r["t"], r["verdict"], r["side"]) for r in mine] == [
        (r["t"], r["verdict"], r["side"]) for r in paper
    ]
    assert [float(r["bound"]) for r in mine] == pytest.approx([float(r["bound"]) for r in paper], rel=1e-12)
    assert {"violated", "not-applicable"} <= {row["verdict"] for row in mine}
    least = min(float(r["mean"]) / float(r["bound"]) for r in mine if r["verdict"] != "not-applicable")
    assert f"with the constant {least:.4g} before" in cli.stdout
    assert "applies from t = 7" in cli.call("inspect", "experiment.toml").split("mine")[1]


def test_sums_of_steps_and_hypotheses_that_hold_only_in_the_middle(cli):
    text = SHORT + conjecture(upper="T + 100*T2", provided="t > 1 && t < 5")
    settings = ["checkpoints=[1, 3]", "schedule={ kind = 'harmonic', eta = 1, c = 1 }", "optimizer=adam"]
    rows = [
        row
        for row in cli.run(cli.config(text), "out", settings=settings).rows("claims")
        if row["claim"] == "mine"
    ]
    assert [row["verdict"] for row in rows] == ["not-applicable", "holds", "not-applicable"]
    assert float(rows[1]["bound"]) == pytest.approx(11 / 6 + 100 * 49 / 36)


def test_one_key_of_a_lone_conjecture_can_be_set_and_swept(cli):
    def bounds(setting):
        rows = cli.run("experiment.toml", "out", settings=[setting]).rows("claims")
        return [float(row["bound"]) for row in rows if row["claim"] == "mine"]

    cli.config(SHORT + conjecture(upper="1"))
    assert bounds("conjecture.upper='1/n'") == [0.05]
    assert bounds("sweep.conjecture.upper=['1/n', 't']") == [0.05, 5]
    cli.config(SHORT + conjecture(upper="1") + conjecture("other", upper="2"))
    cli.call("inspect", "experiment.toml", "--set=conjecture.upper=3", code=2)
    assert "conjecture.upper could mean any of 2" in cli.stderr


def test_a_name_stays_text(cli):
    name = '=cmd|"a", <script>/../x'
    text = SHORT + conjecture(name, upper="1e-9", provided="t<100") + STEP_RANGE
    out = cli.run(cli.config(text), "out", settings=["checkpoints=2"])
    assert "'" + name in {row["claim"] for row in out.rows("claims")}
    assert "<script>" not in (out.path / "report.html").read_text()
    assert {path.name for path in (out.path / "figures").iterdir()} == {"stability_H.svg"}
    search(cli, text, name, out="found")
    assert tomllib.loads((cli.folder / "found" / "worst.toml").read_text())["conjecture"][0]["name"] == name


@pytest.mark.parametrize(("config", "claim"), [(ONE_PASS, "lemma-5.2"), (MULTIPASS, "lemma-d.5")])
def test_the_printed_form_is_broken_and_the_corrected_one_is_not(cli, config, claim):
    assert "a violation was found" in search(cli, config, claim)
    assert "violated" in verdicts(cli.out("out"), claim, "printed")
    printed = search(cli, config, claim, "--form=corrected")
    assert "none found in these ranges" in printed
    assert 0.9 < ratio_in(printed) <= 1


def test_lemma_4_4_reaches_its_supremum_at_any_thread_count(cli):
    printed = [search(cli, MULTIPASS, "lemma-4.4", f"--threads={k}", out=f"out{k}") for k in (1, 3)]
    assert 0.32 < ratio_in(printed[0]) < 0.3211
    assert printed[0].replace("out1", "out3") == printed[1]
    assert cli.out("out1").tables() == cli.out("out3").tables()


def pool_search(data):
    return (
        "n = 50\nsteps = 40\ncheckpoints = 2\nmetrics = ['stability_I']\n"
        + f"model = {{ kind = 'logistic', data = '{data}' }}\n"
        + conjecture(metric="stability_I", upper="eta^2/n")
        + STEP_RANGE
    )


def test_a_false_conjecture_on_real_data_is_broken_by_simulation(cli, shared):
    printed = search(cli, pool_search(shared / "data" / "heart_scale"), "mine")
    assert "by simulation" in printed
    assert verdicts(cli.out("out"), "mine", "conjecture") == {"violated"}


def test_the_instance_runs_by_itself_elsewhere_on_a_fresh_seed(cli, root):
    (cli.folder / "rows.svm").write_bytes((root / "tests" / "inputs" / "base.svm").read_bytes())
    sweep = '[sweep]\n"optimizer.kind" = ["sgd", "adam"]\n"optimizer.beta1" = [0.5]'
    search(cli, pool_search("rows.svm") + sweep, "mine")
    (cli.folder / "far").mkdir()
    (cli.folder / "far" / "worst.toml").write_bytes((cli.folder / "out" / "worst.toml").read_bytes())
    again = cli.run("far/worst.toml", "again")
    assert again.tables() == cli.out("out").tables()
    assert again.record["config"]["seed"] != 0


def test_a_gpu_gets_the_starts_together_and_finds_the_same(cli, simulated):
    text = SHORT.replace("model.d = 1", "model.d = 1\noptimizer = 'adam'\ntwins = 1\nprecision = 'f64'")
    text += conjecture(upper="1e-9") + "[search]\nn = { from = 2, to = 2 }"
    text = text.replace("steps = 5", "steps = 1")
    on_cpu = search(cli, text, "mine", out="cpu")
    assert ratio_in(search(simulated, text, "mine")) == pytest.approx(ratio_in(on_cpu), rel=1e-4)
    instances = int(re.search(r"of (\d+) instances", on_cpu)[1])
    assert simulated.counts["waits"] < instances / 4


@pytest.mark.parametrize("seed", range(10))
def test_a_true_and_sharp_conjecture_is_never_violated(cli, seed):
    # After one step from any start, this is the exact value.
    text = SHORT.replace("steps = 5", f"steps = 1\nseed = {seed}") + conjecture(upper="2*eta^2*tr_PHPSigma/n")
    printed = search(cli, text + STEP_RANGE, "mine", "--set=twins=1")
    assert ratio_in(printed) == 1
    assert verdicts(cli.out("out"), "mine", "conjecture") == {"inconclusive"}


def test_ctrl_c_keeps_the_best_so_far_and_an_earlier_result(cli):
    text = (
        SHORT.replace("model.d = 1", "model = { kind = 'warped', d = 2 }")
        + conjecture(upper="1")
        + STEP_RANGE
    )
    search(cli, text, "mine")
    before = (cli.out("out").tables(), (cli.folder / "out" / "worst.toml").read_text())
    for out, name in [("out", "worst-so-far.toml"), ("new", "worst.toml")]:
        process = cli.start(
            "search", "experiment.toml", "mine", "--out", out, "--backend=cpu", "--set=steps=3000"
        )
        time.sleep(3)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=20)
        assert process.returncode == 130
        cli.call("inspect", f"{out}/{name}")
    assert (cli.out("out").tables(), (cli.folder / "out" / "worst.toml").read_text()) == before


@pytest.mark.parametrize(
    ("text", "arguments", "phrases"),
    [
        (conjecture(upper="gamma/n") + STEP_RANGE, ["mine"], ["conjecture.upper", "gamma"]),
        (
            conjecture(metric="excess_risk", upper="1") + STEP_RANGE,
            ["mine"],
            ["conjecture.metric", "not measured"],
        ),
        (conjecture("Lemma-4.4", upper="1") + STEP_RANGE, ["Lemma-4.4"], ["conjecture.name", "built in"]),
        (conjecture(upper="1", lower="0") + STEP_RANGE, ["mine"], ["conjecture.upper", "just one"]),
        (conjecture(upper="1", provided="eta > 2") + STEP_RANGE, ["mine"], ["search", "conjecture.provided"]),
        (conjecture(upper="1/(t - 5)") + STEP_RANGE, ["mine"], ["conjecture.upper", "t = 5"]),
        ("[search]\nn = { from = 9, to = 3 }", ["lemma-4.4"], ["search.n", "empty"]),
        ("[search]\nn = { from = 3.2, to = 3.8 }", ["lemma-4.4"], ["search.n", "whole number"]),
        ("[search]\nseed = { from = 1, to = 9 }", ["lemma-4.4"], ["search.seed"]),
        ("[search]\nnn = { from = 1, to = 9 }", ["lemma-4.4"], ["nn", "did you mean n"]),
        ("", ["lemma-4.4"], ["search is missing"]),
        (STEP_RANGE, ["lemma-4.5"], ["did you mean lemma-4."]),
        (STEP_RANGE, ["lemma-5.2"], ["search", "single pass"]),
        (STEP_RANGE, ["lemma-4.4", "--form=corrected"], ["--form"]),
    ],
)
def test_bad_input(cli, text, arguments, phrases):
    search(cli, SHORT + text, *arguments, code=2)
    assert [phrase for phrase in phrases if phrase not in cli.stderr] == []
    assert not (cli.folder / "out").exists()


def test_a_users_own_worst_toml_is_kept(cli):
    (cli.folder / "out").mkdir()
    (cli.folder / "out" / "worst.toml").write_text("mine")
    search(cli, SHORT + STEP_RANGE, "lemma-4.4", code=2)
    assert [path.read_text() for path in (cli.folder / "out").iterdir()] == ["mine"]


def test_the_last_two_statements_get_verdicts_and_figures(cli):
    cli.call("validate", "theorem-5.1", "lemma-d.3", "--out=out", "--backend=cpu")
    out = cli.out("out")
    assert [(row["claim"], row["form"], row["verdict"]) for row in out.rows("scoreboard")] == [
        ("theorem-5.1", "printed", "holds"),
        ("lemma-d.3", "printed", "violated"),
        ("lemma-d.3", "corrected", "holds"),
    ]
    assert {"lemma-d.3.svg", "bayes-risk-theorem-5.1.svg"} <= {
        path.name for path in (out.path / "figures").iterdir()
    }
    # As the step goes to 0 the left side tends to Cov / n, with gradients of +1/2 and -1/2.
    assert float(out.rows("lemma-d.3")[0]["left"]) == pytest.approx(0.25 / 16, rel=1e-6)
    for row in cli.out("out/studies/bayes-risk").rows("results"):
        bayes = (1 + 1 / 0.25 + 0.16 / 0.04) / (2 * (int(row["t"]) + 16))
        assert float(row["exact"]) == pytest.approx(bayes, rel=1e-9)
        assert abs(float(row["mean"]) - bayes) < 4.5 * float(row["stderr"])
