"""Ctrl-C ends a command at any stage, and never leaves a folder with less than it had."""

import pytest

# About a second of set-up, and next to no simulation.
SLOW_SET_UP = [
    "model={ d = 2000, H = { decay = 1, rotate = 1 } }",
    "steps=2",
    "replicates=16",
    "sweep.seed=[1, 2]",
]


def files(folder):
    return {path: path.read_bytes() for path in folder.path.rglob("*.*") if path.suffix != ".sqlite"}


@pytest.mark.parametrize("shard", [[], ["--shard", "0/1"]])
def test_an_interrupted_repeat_leaves_the_finished_files(cli, shard):
    out = cli.run(cli.config(), "out", *shard, settings=SLOW_SET_UP)
    before = files(out)
    cli.interrupt(cli.run_arguments(cli.config(), "out", *shard, settings=SLOW_SET_UP), 0.1)
    assert files(out) == before
    if shard:
        cli.call("merge", "out", "--out", "merged")
        assert cli.out("merged").tables() == out.tables()


def test_an_interrupted_extension_writes_all_that_the_store_holds(cli):
    sweep = ["sweep.seed={ from = 1, to = 3000, count = 3000 }", "checkpoints=1", "steps=20"]
    cli.run(cli.config(), "out", "--no-report", settings=[*sweep, "replicates=300"])
    cli.interrupt(cli.run_arguments(cli.config(), "out", settings=[*sweep, "replicates=1e9"]), 1)
    rows = cli.out("out").rows("results")
    assert len(rows) == 3000 * 3
    assert min(int(row["replicates"]) for row in rows) == 300
    assert {row["status"] for row in cli.out("out").rows("points")} == {"partial"}


def test_a_long_set_up_is_left_unfinished(cli):
    settings = ["model={ d = 4096, H = { decay = 1, rotate = 1 } }", "steps=2", "replicates=16"]
    cli.interrupt(cli.run_arguments(cli.config(), "out", settings=settings), 1)
    # Had the set-up run to its end, the point would have its constants.
    assert not (cli.folder / "out" / "points.csv").exists() or cli.out("out").rows("points")[0]["beta"] == ""
    assert "stopped" in cli.stderr
