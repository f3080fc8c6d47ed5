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


@pytest.mark.parametrize("method", ["optimizer=sgd", "optimizer=adam"])
def test_a_long_run_has_a_short_pilot_and_soon_stores_work(cli, method):
    # A pilot of the whole run would take half a minute.
    settings = ["n=16384", "steps=5e6", "model={ kind = 'logistic', data = { rows = 4096, d = 16 } }"]
    settings += ["checkpoints=1", "schedule.eta=0.005", method]
    cli.interrupt(cli.run_arguments(cli.config(), "out", settings=settings), 3)
    (point,) = cli.out("out").rows("points")
    assert point["status"] == "partial"
    assert "control variate" in point["estimator"]


def test_a_run_is_stopped_while_it_takes_its_memory(cli):
    settings = [
        "model={ d = 100000, H.decay = 1 }",
        "n=10",
        "twins=1024",
        "optimizer=adam",
        "average=uniform",
    ]
    cli.interrupt(cli.run_arguments(cli.config(), "out", "--threads", "1", settings=settings), 0.3)
    assert [row["status"] for row in cli.out("out").rows("points")] == ["partial"]
    assert cli.out("out").rows("results") == []
