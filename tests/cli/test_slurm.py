"""The job scripts, against stand-ins for Slurm's commands and against a real cluster of one node."""

import os
import shutil
import subprocess
import time

import pytest


def stand_in(cli, name, script):
    (cli.folder / "bin").mkdir(exist_ok=True)
    (cli.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    (cli.folder / "bin" / name).chmod(0o755)
    cli.env["PATH"] = f"{cli.folder / 'bin'}:{os.environ['PATH']}"


def test_shards_ask_for_their_threads_and_the_merge_job_for_no_gpu(cli):
    stand_in(cli, "scontrol", "exit 1")
    stand_in(cli, "sbatch", f'echo "$*" >>"{cli.folder}/calls"; echo 7')
    options = ["--time=5", "--gpus=2", "--gres", "gpu:1", "-G1", "--partition=gpu"]
    own = ["--shards", 4, "--threads", 6, "--out", "out", "--merge-option=--partition=cpu", "--submit"]
    cli.call("slurm", cli.config(), *own, "--", *options)
    shards, merge = (line.split()[2:] for line in (cli.folder / "calls").read_text().splitlines())
    assert shards == [*options, "--array=0-3", "shard.sh"]
    assert merge[:4] == ["--time=5", "--partition=gpu", "--partition=cpu", "--dependency=afterok:7"]
    assert "#SBATCH --cpus-per-task=6\n" in (cli.folder / "out" / "slurm" / "shard.sh").read_text()


@pytest.mark.parametrize(
    ("options", "backend"),
    [
        (["--gpus=1"], "cuda"),
        (["-G", "2"], "cuda"),
        (["--time=5", "--gres", "gpu:a100:1"], "cuda"),
        (["--tres-per-task=gres/gpu:1"], "cuda"),
        (["--gpus=0"], "auto"),
        (["--gres=tmp:10G", "--partition=gpu"], "auto"),
    ],
)
def test_a_task_that_asks_for_a_gpu_must_use_it(cli, options, backend):
    stand_in(cli, "scontrol", "exit 1")
    cli.call("slurm", cli.config(), "--shards", 2, "--out", "out", "--", *options)
    assert f"'--backend' '{backend}'" in (cli.folder / "out" / "slurm" / "shard.sh").read_text()


def test_an_array_beyond_the_clusters_limit_is_refused(cli):
    stand_in(cli, "scontrol", "echo 'MaxArraySize            = 50'")
    cli.call("slurm", cli.config(), "--shards", 50, "--out", "fits")
    cli.call("slurm", cli.config(), "--shards", 51, "--out", "out", code=2)
    assert "MaxArraySize, 50" in cli.stderr
    assert not (cli.folder / "out").exists()
    stand_in(cli, "scontrol", "exit 1")
    cli.call("slurm", cli.config(), "--shards", 1002, "--out", "out")
    assert "MaxArraySize" in cli.stderr


def test_a_queued_task_runs_the_experiment_as_it_was_submitted(cli):
    stand_in(cli, "scontrol", "exit 1")
    (cli.folder / "H.csv").write_text("1,2\n")
    config = cli.config("n = 8\nsteps = 8\nschedule.eta = 0.1\nmodel.H = { file = 'H.csv' }\n")
    expected = cli.run(config, "single").tables()
    cli.call("slurm", config, "--shards", 2, "--out", "out", "--backend", "cpu")
    cli.config("n = 9")
    for script, task in [("shard.sh", "0"), ("shard.sh", "1"), ("merge.sh", "")]:
        subprocess.run([cli.folder / "out" / "slurm" / script], env={"SLURM_ARRAY_TASK_ID": task}, check=True)
    assert cli.out("out").tables() == expected


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture
def slurm(cli, root, tmp_path_factory):
    if os.geteuid() != 0 or not all(map(shutil.which, ["slurmctld", "slurmd", "munged", "sbatch"])):
        pytest.skip("needs root, and the packages slurmctld, slurmd, slurm-client and munge")
    home = tmp_path_factory.mktemp("slurm")
    cli.env["SLURM_CONF"] = str(home / "slurm.conf")
    cluster = subprocess.Popen([root / "tests" / "slurm-cluster", home])

    def command(*words):
        return subprocess.run(
            words, env=cli.env, cwd=cli.folder, capture_output=True, text=True, check=True
        ).stdout

    try:
        wait_until(lambda: (home / "ready").exists() or cluster.poll() is not None)
        assert cluster.poll() is None
        yield command
    finally:
        cluster.terminate()
        cluster.wait()


def test_a_slurm_array_with_a_requeued_task_and_srun_equal_the_single_run(cli, slurm):
    config = cli.config(name="it's $(odd) 100%.toml")
    settings = ["steps=20000", "replicates=60000", "sweep.n=[50, 5000]", "preconditioner={ power = 0.5 }"]
    sets = [word for setting in settings for word in ("--set", setting)]
    out = "a 'b' %j"
    arguments = ["--shards", 3, "--out", out, "--backend", "cpu", "--threads", 1, "--submit"]
    array = cli.call("slurm", config, *sets, *arguments, "--", "--comment=two words").split()[2]

    store = cli.folder / out / "shard-0-of-3" / "store.sqlite"
    wait_until(lambda: store.exists() and store.stat().st_size > 0)
    slurm("scontrol", "requeue", f"{array}_0")
    # Slurm holds a requeued job for two minutes unless it is told otherwise.
    wait_until(lambda: slurm("squeue", "-h", "-o", "%T", "-j", f"{array}_0").strip() == "PENDING")
    slurm("scontrol", "update", f"JobId={array}_0", "StartTime=now")
    wait_until(lambda: not slurm("squeue", "-h"))

    single = cli.run(config, "single", settings=settings)
    assert cli.out(out).tables() == single.tables()
    assert "repeat the command to resume" in (cli.folder / out / "slurm" / "shard-0.log").read_text()
    assert cli.out(out).record["pair_steps"] < single.record["pair_steps"]

    slurm(
        "srun", "--ntasks=2", "--mpi=none", cli.path, *cli.run_arguments(config, "ranks", "--shard", "auto")
    )
    cli.call("merge", "ranks", "--out", "ranks")
    assert cli.out("ranks").tables() == cli.run(config, "small").tables()
