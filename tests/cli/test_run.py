"""run, inspect and doctor, from experiment file to output folder."""

import json
import resource

import pytest

LOGISTIC = "model={ kind = 'logistic', data = { rows = 50, d = 5 } }"


def verdicts(folder, claim, form, **where):
    rows = [row for row in folder.rows("claims") if (row["claim"], row["form"]) == (claim, form)]
    return {row["verdict"] for row in rows if all(row[key] == value for key, value in where.items())}


@pytest.mark.parametrize("example", ["quadratic", "logistic"])
def test_lemma_4_4_applies_and_holds_in_the_examples_in_f32(cli, root, example):
    out = cli.run(root / "examples" / f"{example}.toml", "out", settings=["replicates=512"])
    assert verdicts(out, "lemma-4.4", "printed") == {"holds"}
    assert [(row["status"], row["precision"]) for row in out.rows("points")] == [("ok", "f32")]
    assert "lemma-4.4 printed" in cli.stdout


def test_lemma_5_2_is_violated_as_printed_and_never_as_corrected(cli, root):
    out = cli.run(root / "examples" / "lower-bound.toml", "out")
    assert "violated" in verdicts(out, "lemma-5.2", "printed", preconditioner="inverse-hessian")
    assert verdicts(out, "lemma-5.2", "corrected") == {"holds", "inconclusive"}
    assert {row["precision"] for row in out.rows("points")} == {"f32"}


def test_the_files_have_the_documented_columns(cli):
    out = cli.run(cli.config(), "out", settings=["sweep.seed=[1, 2]"])
    results, claims, points = (table.decode().splitlines()[0] for table in out.tables())
    assert results == "point,seed,t,metric,mean,stderr,ci_low,ci_high,replicates,effective_replicates,exact"
    assert claims.startswith("point,seed,t,claim,form,metric,bound,mean,verdict,reason")
    assert points.startswith(
        "point,seed,status,reason,precision,d,alpha,beta,H_max,H_min,kappa_PH,effective_dimension,"
        "effective_dimension_at_optimum,f_star,optimum_norm,rows,positives"
    )
    assert out.record["pair_steps"] == 2 * 700 * 16 * 200
    assert out.record["config"]["estimator"] == "auto"
    assert list(cli.inspect(cli.config(), "sweep.seed=[1, 2]")[0]) == points.split(",")


@pytest.mark.parametrize("setting", ["estimator=plain", "target_error=0.06", LOGISTIC])
def test_the_tables_do_not_depend_on_the_thread_count(cli, setting):
    settings = [setting, "replicates=3001", "sweep.n=[16, 64, 999]"]
    one, two, five = (
        cli.run(cli.config(), f"t{n}", "--threads", n, settings=settings).tables() for n in (1, 2, 5)
    )
    assert one == two == five


def test_a_point_does_not_depend_on_the_rest_of_the_sweep(cli):
    alone = cli.run(cli.config(), "a", settings=[LOGISTIC, "sweep.steps=[300]"]).rows("results")
    among = cli.run(cli.config(), "b", settings=[LOGISTIC, "sweep.steps=[9000, 300]"]).rows("results")
    assert [row | {"point": "0"} for row in among if row["steps"] == "300"] == alone


@pytest.mark.parametrize(
    "settings", [["n=1e7", "steps=2e7", "replicates=2"], ["replicates=1e6", "steps=4", "twins=2"]]
)
@pytest.mark.parametrize("model", ["model.d=16", LOGISTIC])
def test_memory_stays_small_for_a_large_sample_or_many_replicates(cli, settings, model):
    arguments = cli.run_arguments(cli.config(), "out", "--threads", 2, settings=[*settings, model])
    assert cli.peak_kilobytes(*arguments) < 500 * 1024


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_inspect_does_not_hold_the_points_of_a_large_sweep(cli, form):
    sweep = "sweep.schedule.eta={ from = 0.001, to = 0.1, count = 20000 }"

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (60 << 20, 60 << 20))

    text = cli.call(
        "inspect", cli.config(), "--set", sweep, "--set", "checkpoints=20", *form, preexec_fn=limit_memory
    )
    assert len(json.loads(text)["points"]) == 20000 if form else "20000 points" in text


@pytest.mark.parametrize(
    ("setting", "key"),
    [
        ("model.H=[[1,2,0,0],[2,1,0,0],[0,0,1,0],[0,0,0,1]]", "model.H"),
        ("model.Sigma=[1,2]", "model.Sigma"),
        ("stepz=3", "did you mean steps"),
        ("schedule.eta=nan", "schedule.eta"),
        ("replicates=-1", "replicates"),
        ("sweep.model.alpah=[1,2]", "did you mean model.alpha"),
    ],
)
def test_bad_input_exits_2_and_leaves_earlier_results(cli, setting, key):
    before = cli.run(cli.config(), "out").tables()
    assert cli.run(cli.config(), "out", settings=[setting], code=2).tables() == before
    assert key in cli.stderr


def test_diverged_and_invalid_points_are_recorded_while_the_others_finish(cli):
    out = cli.run(cli.config(), "out", settings=["sweep.schedule.eta=[0.05, 3, -1, 0.1]"])
    points = out.rows("points")
    assert [row["status"] for row in points] == ["ok", "diverged", "invalid", "ok"]
    assert "t = 53" in points[1]["reason"]
    assert "schedule.eta" in points[2]["reason"]
    assert {row["t"] for row in out.rows("results") if row["point"] == "1"} == {"1", "4", "14"}


def test_a_swept_formula_stays_text(cli):
    out = cli.run(cli.config(), "out", settings=["sweep.preconditioner=['jacobi', '=1+1']"])
    assert [row["preconditioner"] for row in out.rows("points")] == ["jacobi", "'=1+1"]


def test_a_target_error_is_reached_everywhere_or_the_ceiling_is_named(cli):
    out = cli.run(cli.config(), "out", settings=["target_error=0.02", "replicates=1e6"])
    errors = [float(row["stderr"]) / float(row["mean"]) for row in out.rows("results")]
    assert 0.018 < max(errors) <= 0.02
    assert "warning" not in cli.stderr
    capped = cli.run(cli.config(), "out", settings=["target_error=0.001"])
    assert "ceiling of 700 replicates" in cli.stderr
    assert "ceiling" in capped.rows("points")[0]["reason"]


def test_a_target_error_ends_when_a_metric_is_exactly_zero(cli):
    out = cli.run(
        cli.config(), "out", settings=["target_error=0.02", "replicates=1e9", "model.Sigma=[0,0,0,0]"]
    )
    assert {(row["mean"], row["replicates"]) for row in out.rows("results")} == {("0", "256")}


def test_few_effective_replicates_get_a_warning_with_the_remedy(cli):
    out = cli.run(cli.config(), "out", settings=["estimator=plain", "n=5000"])
    assert 'set estimator = "weighted"' in cli.stderr
    assert verdicts(out, "lemma-4.4", "printed") == {"inconclusive"}
