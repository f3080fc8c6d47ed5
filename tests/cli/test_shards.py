"""Shards and merges."""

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
    assert [cli.out(shard).record["backend"] for shard in "ab"] == ["cpu", "cuda"]
    merged, single = cli.out("merged"), cli.run(cli.config(), "single", settings=settings)
    for column in ("replicates", "mean", "stderr"):
        assert [float(row[column]) for row in merged.rows("results")] == pytest.approx(
            [float(row[column]) for row in single.rows("results")], rel=1e-4
        )


def test_shard_auto_takes_the_rank_from_mpirun(cli):
    for rank in "01":
        env = {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": "2", "SLURM_PROCID": "0"}
        cli.run(cli.config(), "out", "--shard", "auto", env=env)
    cli.call("merge", "out", "--out", "out")
    assert cli.out("out").tables() == cli.run(cli.config(), "single").tables()
