"""[compare]: the best point of each setting, with paired intervals."""

import csv
import io
import math
import os
import signal
import subprocess
import time

import pytest

QUADRATIC = """
n = 32
steps = 60
replicates = 512
checkpoints = 1
start = 1
metrics = ["excess_risk"]
model = { H = [1, 0.2], Sigma = "H" }
"""
STEPS = """[sweep]
preconditioner = ["identity", { power = 0.1 }, "inverse-hessian"]
"schedule.eta" = [0.01, 0.05, 0.2, 3]
"""
COMPARE = '[compare]\nmetric = "excess_risk"\nbest_over = ["schedule.eta"]\n'
BASELINE = 'baseline = { preconditioner = "identity" }\n'
WHOLE = QUADRATIC + STEPS + COMPARE + BASELINE


def files_of(folder):
    return [*folder.tables(), *((folder.path / name).read_bytes() for name in ("best.csv", "ranking.csv"))]


def test_each_setting_gets_its_best_step_and_the_summary_opens_with_them(cli):
    out = cli.run(cli.config(WHOLE), "out")
    best = out.rows("best")
    assert list(best[0]) == [
        *("preconditioner", "schedule.eta", "mean", "stderr", "difference", "difference_stderr"),
        *("difference_low", "difference_high", "at_edge"),
    ]
    assert [row["preconditioner"] for row in best] == ["identity", "{ power = 0.1 }", "inverse-hessian"]
    for row in best:
        rivals = [r for r in out.rows("results") if r["preconditioner"] == row["preconditioner"]]
        winner = min(rivals, key=lambda r: float(r["mean"]))
        assert (row["schedule.eta"], row["at_edge"]) == (winner["schedule.eta"], "false")
        assert row["mean"] != winner["mean"]
        assert abs(float(row["mean"]) - float(winner["exact"])) < 4.5 * float(row["stderr"])
        assert float(row["difference"]) == pytest.approx(
            float(row["mean"]) - float(best[0]["mean"]), abs=1e-12
        )
    assert cli.stdout.startswith("ranking by excess_risk")
    assert "preconditioner = inverse-hessian is number 1 so far" in cli.stdout
    assert (out.path / "report.html").read_text().split("<h2>")[1].startswith("Ranking")


def test_close_preconditioners_are_told_apart_by_pairing(cli):
    settings = ["sweep.schedule.eta=[0.2]", "sweep.preconditioner=['identity', { power = 0.05 }]"]
    base, other = cli.run(cli.config(WHOLE), "out", settings=settings).rows("best")
    assert 3 * float(other["difference_stderr"]) < math.hypot(float(base["stderr"]), float(other["stderr"]))


def test_edges_ties_and_divergence_are_said_in_words(cli):
    settings = [
        "sweep.preconditioner=['identity', [1, 1], [1e4, 1e4], [40, 40]]",
        "sweep.schedule.eta=[0.01, 0.02]",
    ]
    best = cli.run(cli.config(WHOLE), "out", settings=settings).rows("best")
    assert [(row["schedule.eta"], row["at_edge"]) for row in best] == [
        ("0.02", "true"),
        ("0.02", "true"),
        ("", "false"),
        ("0.01", "true"),
    ]
    assert best[2]["mean"] == best[2]["difference"] == ""
    for words in ("cannot be told apart", "extend that range upwards", "downwards", "diverged"):
        assert words in cli.stdout


@pytest.mark.parametrize(
    ("sweep", "baseline"),
    [
        (
            'preconditioner = ["identity", { power = 0.5 }]\n"schedule.eta" = [0.05, 0.1, 0.2]',
            "preconditioner = 'identity'",
        ),
        ('batch = [1, 2]\n"schedule.eta" = { from = 0.14, to = 0.15, count = 50 }', "batch = 1"),
        ('n = [32, 48]\n"schedule.eta" = [0.05, 0.1, 0.2]', "n = 32"),
    ],
)
def test_intervals_cover_the_exact_difference_of_the_chosen_points(cli, sweep, baseline):
    seeds = "seed = { from = 1, to = 500, count = 500 }"
    config = cli.config(f"{QUADRATIC}[sweep]\n{seeds}\n{sweep}\n{COMPARE}baseline = {{ {baseline} }}")
    key = baseline.split()[0]
    table = csv.DictReader(io.StringIO(cli.call("exact", config, "--set=seed=1")))
    exact = {(row[key], row["schedule.eta"]): float(row["exact"]) for row in table}
    best = cli.run(config, "out", "--no-report", settings=["replicates=256"]).rows("best")
    truths = [exact[row[key], row["schedule.eta"]] for row in best]
    covered = [
        float(row["difference_low"]) <= truth - base <= float(row["difference_high"])
        for row, truth, base in zip(best[1::2], truths[1::2], truths[::2], strict=True)
    ]
    assert len(covered) == 500
    assert 0.92 <= sum(covered) / 500 <= 0.98
    errors = [
        (float(row["mean"]) - truth) / float(row["stderr"]) for row, truth in zip(best, truths, strict=True)
    ]
    assert abs(sum(errors) / len(errors)) < 0.25


def test_adding_it_reuses_the_sweep_and_every_route_gives_the_same_bytes(cli):
    expected = files_of(cli.run(cli.config(WHOLE), "whole", "--threads=3"))
    cli.run(cli.config(QUADRATIC + STEPS), "later")
    later = cli.run(cli.config(WHOLE), "later", "--threads=1")
    assert (later.record["pair_steps"], files_of(later)) == (3 * 512 * 60, expected)
    assert (cli.run("experiment.toml", "later").record["pair_steps"], files_of(later)) == (0, expected)

    for shard in range(2):
        cli.run("experiment.toml", f"parts/shard-{shard}", f"--shard={shard}/2")
    cli.call("merge", "parts", "--out=merged")
    assert "repeat the run" in cli.stderr
    assert not list(cli.folder.glob("parts/*/best.csv")) + list(cli.folder.glob("merged/best.csv"))
    merged = cli.run("experiment.toml", "merged")
    assert (merged.record["pair_steps"], files_of(merged)) == (3 * 512 * 60, expected)
    cli.call("merge", "parts", "--out=merged")
    assert files_of(cli.out("merged")) == expected
    assert (merged.path / "figures" / "ranking.svg").exists()

    assert not (cli.run(cli.config(QUADRATIC + STEPS), "later").path / "best.csv").exists()


def test_ctrl_c_leaves_an_earlier_ranking(cli):
    before = files_of(cli.run(cli.config(WHOLE), "out"))
    cli.interrupt(cli.run_arguments("experiment.toml", "out", settings=["replicates=1000000000"]), 1.5)
    assert files_of(cli.out("out")) == before


def test_the_ranking_figure_tells_long_settings_apart(cli):
    powers = "sweep.preconditioner=[{ power = 0.25 }, { power = 0.75 }, 'identity']"
    out = cli.run(cli.config(WHOLE), "out", settings=[powers, "sweep.batch=[1, 4]"])
    figure = (out.path / "figures" / "ranking.svg").read_text()
    assert ("…" in figure, figure.count("0.75 }")) == (False, 2)


def test_the_second_run_resumes_after_ctrl_c(cli):
    settings = ["steps=20000", "replicates=30000", "sweep.schedule.eta=[0.1]"]
    cli.run(cli.config(QUADRATIC + STEPS), "out", settings=settings)
    process = cli.start(*cli.run_arguments(cli.config(WHOLE), "out", "--threads=1", settings=settings))
    time.sleep(0.7)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=20)
    assert process.returncode in (0, 130)
    resumed = cli.run("experiment.toml", "out", settings=settings)
    assert files_of(resumed) == files_of(cli.run("experiment.toml", "whole", settings=settings))


def test_slurm_adds_a_job_with_a_shards_resources(cli):
    (cli.folder / "bin").mkdir()
    (cli.folder / "bin" / "sbatch").write_text(
        f'#!/bin/sh\necho "$SBATCH_GPUS $*" >>"{cli.folder}/calls"; echo 7'
    )
    (cli.folder / "bin" / "sbatch").chmod(0o755)
    env = {"PATH": f"{cli.folder / 'bin'}:{os.environ['PATH']}", "SBATCH_GPUS": "2"}
    cli.call(
        "slurm",
        cli.config(WHOLE),
        "--shards=1",
        "--backend=cpu",
        "--out=out",
        "--submit",
        "--",
        "--gres=gpu",
        env=env,
    )
    _, merge, compare = (cli.folder / "calls").read_text().splitlines()
    assert merge.startswith(" ")
    assert compare.startswith("2 ")
    assert "--gres=gpu --dependency=afterok:7" in compare
    for script in ("shard.sh", "merge.sh", "compare.sh"):
        subprocess.run(
            [cli.folder / "out" / "slurm" / script], env=os.environ | {"SLURM_ARRAY_TASK_ID": "0"}, check=True
        )
    assert files_of(cli.out("out")) == files_of(cli.run("experiment.toml", "whole"))


def test_the_compiled_kernels_give_the_same_differences(cli, simulated):
    settings = [
        "replicates=300",
        "steps=10",
        "metrics=[stability_H]",
        "compare.metric=stability_H",
        "twins=2",
    ]
    on_cpu, on_gpu = (
        p.run(cli.config(WHOLE), p.backend, settings=settings).rows("best") for p in (cli, simulated)
    )
    for column in ("mean", "difference", "difference_stderr"):
        assert [float(row[column]) for row in on_gpu] == pytest.approx(
            [float(row[column]) for row in on_cpu], rel=1e-3
        )


@pytest.mark.parametrize(
    ("setting", "phrases"),
    [
        ("compare.best_over=['n']", ["compare.best_over", "not swept"]),
        (
            "compare.baseline={ preconditioner = 'jacobi' }",
            ["compare.baseline.preconditioner", "matches no point"],
        ),
        ("compare.baseline={ batch = 1 }", ["compare.baseline", "not swept"]),
        ("compare.metric=stability_I", ["compare.metric", "not measured"]),
        ("compare.best=1", ["compare.best"]),
    ],
)
def test_bad_input(cli, setting, phrases):
    cli.run(cli.config(WHOLE), "out", settings=[setting], code=2)
    assert [phrase for phrase in phrases if phrase not in cli.stderr] == []


def test_a_users_own_best_csv_is_kept(cli):
    (cli.folder / "out").mkdir()
    (cli.folder / "out" / "best.csv").write_text("mine")
    cli.run(cli.config(WHOLE), "out", code=2)
    assert (cli.run(cli.config(QUADRATIC + STEPS), "out").path / "best.csv").read_text() == "mine"
