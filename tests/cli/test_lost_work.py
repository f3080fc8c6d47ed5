"""Neither a user's edits nor finished work are lost."""

import platform

import pytest

x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="SSE4 is an x86 instruction set")
SSE4 = {"TWINSGD_SIMD": "SSE4"}


@pytest.mark.parametrize("edited", ["results.csv", "report.html"])
def test_an_edit_is_kept_where_the_list_of_files_is_lost(cli, edited):
    out = cli.run(cli.config(), "out").path
    mine = (out / edited).read_text().replace("stability_H", "my name")
    (out / edited).write_text(mine)
    (out / ".twinsgd-files").unlink()
    cli.call("report", "out")
    cli.run(cli.config(), "out")
    assert [copy.read_text() for copy in out.glob(f"replaced/*/{edited}")] == [mine]
    assert list(out.glob("replaced/*/points.csv")) == []


def test_edits_of_a_table_and_of_the_record_are_refused(cli):
    out = cli.run(cli.config(), "out").path
    for name in ("results.csv", "run.json"):
        (out / name).write_text((out / name).read_text() + "\n")
    before = cli.out("out").tables()
    assert cli.run(cli.config(), "out", code=2).tables() == before
    assert "results.csv is in the way" in cli.stderr


@x86_only
def test_shards_of_two_instruction_sets_are_not_simulated_again(cli):
    cli.run(cli.config(), "out/shard-0-of-2", "--shard", "0/2")
    cli.run(cli.config(), "out/shard-1-of-2", "--shard", "1/2", env=SSE4)
    cli.call("merge", "out", "--out", "out")
    merged = cli.out("out").tables()
    again = cli.run(cli.config(), "out")
    assert (again.record["pair_steps"], again.tables()) == (0, merged)


def test_a_shard_that_has_lost_its_list_merges_with_the_next(cli):
    (cli.run(cli.config(), "out/shard-0-of-2", "--shard", "0/2").path / ".twinsgd-files").unlink()
    second = cli.run(cli.config(), "out/shard-1-of-2", "--shard", "1/2")
    assert second.record["config"]["estimator"] == "auto"
    cli.call("merge", "out", "--out", "out")
    assert cli.out("out").tables() == cli.run(cli.config(), "whole").tables()


def test_writers_that_start_together_never_take_each_others_files_for_the_users(cli):
    config = cli.config()
    for attempt in range(15):
        writers = [
            cli.start(*cli.run_arguments(config, attempt, "--no-report", settings=["replicates=16"]))
            for _ in range(3)
        ]
        for writer in writers:
            message = writer.communicate(timeout=60)[1]
            assert writer.returncode == 0 or "in use" in message, message


@x86_only
@pytest.mark.parametrize("d", [40, 200])
def test_rotated_matrices_draw_the_same_noise_on_every_processor(cli, d):
    model = f"model={{ d = {d}, H = {{ decay = 1, rotate = 1 }}, Sigma = {{ decay = 0.5, rotate = 2 }} }}"
    settings = [model, "preconditioner={ decay = 0.3, rotate = 3 }", "steps=4", "replicates=256"]
    best, plainest = (
        cli.run(cli.config(), name, settings=settings, env=env).rows("results")
        for name, env in (("a", {}), ("b", SSE4))
    )
    assert [float(row["mean"]) for row in plainest] == pytest.approx(
        [float(row["mean"]) for row in best], rel=1e-5
    )
