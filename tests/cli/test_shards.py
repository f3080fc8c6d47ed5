"""Shards, merges and Slurm."""

import os
import shutil
import subprocess
import time

import pytest

SWEEP = ["replicates=5000", "sweep.steps=[2000, 30, -1, 200]", "sweep.schedule.eta=[0.05, 3]"]


def run_shards(cli, count, settings, name="shard"):
    for index in range(count):
        cli.run(cli.config(), f"{name}{index}", "--shard", f"{index}/{count}", settings=settings)
    return [f"{name}{index}" for index in range(count)]


@pytest.mark.parametrize(
    "settings", [SWEEP, ["replicates=5000"], [*SWEEP, "target_error=0.03"], ["replicates=3"]]
)
def test_three_shards_in_any_order_equal_the_single_run(cli, settings):
    first, second, third = run_shards(cli, 3, settings)
    cli.call("merge", third, first, second, first, "--out", "merged")
    single = cli.run(cli.config(), "single", settings=settings)
    assert cli.out("merged").tables() == single.tables()
    assert cli.run(cli.config(), "merged", settings=settings).record["pair_steps"] == 0


def test_one_big_point_is_split_evenly(cli):
    work = [cli.out(shard).record["pair_steps"] for shard in run_shards(cli, 3, ["replicates=30000"])]
    assert sum(work) == 30000 * 16 * 200
    assert max(work) < 1.05 * min(work)


def test_missing_and_foreign_shards_are_named(cli):
    first, _, third = run_shards(cli, 3, SWEEP)
    cli.call("merge", first, third, "--out", "merged", code=2)
    assert "1/3" in cli.stderr
    foreign = run_shards(cli, 3, [*SWEEP, "seed=1"], "other")[1]
    cli.call("merge", first, foreign, third, "--out", "merged", code=2)
    assert foreign in cli.stderr
    assert not (cli.folder / "merged").exists()


def test_a_merge_across_back_ends_says_so(cli, emulated):
    settings = ["replicates=512", "steps=4", "twins=2"]
    cli.run(cli.config(), "a", "--shard", "0/2", settings=settings)
    emulated.run(cli.config(), "b", "--shard", "1/2", settings=settings)
    cli.call("merge", "a", "b", "--out", "merged")
    assert "different back ends" in cli.stderr
    assert cli.out("merged").rows("results")[0]["replicates"] == "512"


def test_shard_auto_takes_the_rank_from_mpirun(cli):
    for rank in "01":
        env = {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": "2", "SLURM_PROCID": "0"}
        cli.run(cli.config(), "out", "--shard", "auto", env=env)
    cli.call("merge", "out", "--out", "out")
    assert cli.out("out").tables() == cli.run(cli.config(), "single").tables()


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
