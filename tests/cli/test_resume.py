"""Stored work survives, is reused, and is never stale."""

import contextlib
import random
import resource
import shutil
import signal
import sqlite3
import time

import pytest

LONG = ["steps=20000", "replicates=3000", "sweep.n=[50, 500, 5000, 7, 70]", "twins=4"]


def wait_for_saved_work(cli, out):
    """The store is locked, so its size is the only sign of a commit."""
    store = cli.folder / out / "store.sqlite"
    deadline = time.monotonic() + 60
    while not (store.exists() and store.stat().st_size > 0):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_repeat_simulates_nothing_and_more_work_only_what_is_new(cli):
    config, each = cli.config(), 16 * 200
    first = cli.run(config, "out", settings=["sweep.n=[8, 16]"]).tables()
    assert cli.run(config, "out", settings=["sweep.n=[8, 16]"]).record["pair_steps"] == 0

    wider = ["sweep.n=[4, 16]", "replicates=1000"]
    extended = cli.run(config, "out", settings=wider)
    assert extended.record["pair_steps"] == (1000 + 1000 - 512) * each
    assert extended.tables() == cli.run(config, "fresh", settings=wider).tables()

    back = cli.run(config, "out", settings=["sweep.n=[8, 16]"])
    assert (back.record["pair_steps"], back.tables()) == (0, first)


def test_a_looser_target_gives_what_a_fresh_run_would(cli):
    config = cli.config()
    cli.run(config, "out", settings=["target_error=0.01", "replicates=1e6"])
    loose = ["target_error=0.03", "replicates=1e6"]
    reused = cli.run(config, "out", settings=loose)
    assert reused.record["pair_steps"] == 0
    assert reused.tables() == cli.run(config, "fresh", settings=loose).tables()


def test_a_changed_input_file_or_back_end_is_not_reused(cli, emulated):
    config, settings = cli.config(), ["model.H={ file = 'H.csv' }", "steps=5", "replicates=20"]
    (cli.folder / "H.csv").write_text("1,2,3,4\n")
    before = cli.run(config, "out", settings=settings).tables()
    (cli.folder / "H.csv").write_text("1,2,3,5\n")
    changed = cli.run(config, "out", settings=settings)
    assert changed.record["pair_steps"] == 20 * 16 * 5
    assert changed.tables() != before
    assert emulated.run(config, "out", settings=settings).record["pair_steps"] == 20 * 16 * 5


def test_twenty_kills_change_no_byte(cli):
    config, settings = cli.config(), [*LONG, "replicates=25000"]
    moments = random.Random(1)
    for _ in range(20):
        process = cli.start(*cli.run_arguments(config, "out", "--threads", 2, settings=settings))
        wait_for_saved_work(cli, "out")
        time.sleep(moments.choice([0.05, 0.3, 1.2]) * moments.uniform(0.1, 1.2))
        process.kill()
        process.communicate()
    resumed, unbroken = (cli.run(config, out, settings=settings) for out in ("out", "unbroken"))
    assert resumed.tables() == unbroken.tables()
    assert resumed.record["pair_steps"] < unbroken.record["pair_steps"]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_exports_partial_results_and_a_second_writer_is_refused(cli, number, code):
    config = cli.config()
    process = cli.start(*cli.run_arguments(config, "out", settings=[*LONG, "replicates=1e9"]))
    try:
        wait_for_saved_work(cli, "out")
        cli.run(config, "out", code=1)
        assert "in use by another twinsgd" in cli.stderr
    finally:
        process.send_signal(number)
        process.communicate()
    assert process.returncode == code
    assert [row["status"] for row in cli.out("out").rows("points")] == ["partial"] * 5
    assert 0 < int(cli.out("out").rows("results")[0]["replicates"]) < 1e9
    assert (
        cli.run(config, "out", settings=LONG).tables() == cli.run(config, "unbroken", settings=LONG).tables()
    )


@pytest.mark.parametrize("limit", [1000, 20_000, 60_000])
def test_a_full_disk_is_reported_and_loses_nothing(cli, limit):
    config, settings = cli.config(), ["sweep.seed={ from = 0, to = 29, count = 30 }"]
    before = cli.run(config, "out").tables()

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    assert cli.run(config, "out", settings=settings, preexec_fn=fill_disk, code=1).tables() == before
    assert "cannot write" in cli.stderr
    assert cli.run(config, "out").record["pair_steps"] == 0
    assert (
        cli.run(config, "out", settings=settings).tables()
        == cli.run(config, "fresh", settings=settings).tables()
    )


def flip_a_result(store):
    with sqlite3.connect(store) as database:
        (moments,) = database.execute("SELECT moments FROM nodes").fetchone()
    database.close()
    store.write_bytes(store.read_bytes().replace(moments[:16], moments[:15] + b"\x01"))


def set_format(store):
    database = sqlite3.connect(store)
    database.execute("PRAGMA user_version = 99")
    database.close()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda store: store.write_bytes(b"not a database" * 100), "damaged"),
        (lambda store: store.write_bytes(store.read_bytes()[:9000]), "damaged"),
        (flip_a_result, "checksum"),
        (set_format, "format 99"),
    ],
)
def test_a_damaged_store_is_named_and_left_untouched(cli, damage, message):
    store = cli.run(cli.config(), "out").path / "store.sqlite"
    damage(store)
    damaged = store.read_bytes()
    cli.run(cli.config(), "out", code=2)
    assert "store.sqlite" in cli.stderr
    assert message in cli.stderr
    assert store.read_bytes() == damaged


def nodes_of(folder):
    with contextlib.closing(sqlite3.connect(folder.path / "store.sqlite")) as database:
        return set(database.execute("SELECT checksum, moments FROM nodes"))


def assert_same_results(actual, expected):
    for column in ("mean", "stderr", "ci_high", "replicates", "effective_replicates"):
        assert [float(row[column]) for row in actual.rows("results")] == pytest.approx(
            [float(row[column]) for row in expected.rows("results")], rel=1e-12
        )


@pytest.mark.parametrize("name", ["format-1", "format-1-streams-2", "format-1-pilot"])
def test_a_released_store_opens_whole_and_is_not_mixed_with_new_work(cli, root, name):
    shutil.copytree(root / "tests" / "stores" / name, cli.folder / "old")
    cli.call("merge", "old", "--out", "merged")
    assert_same_results(cli.out("merged"), cli.out("old"))
    stored = nodes_of(cli.out("merged"))
    again, fresh = (
        cli.run("old/experiment.toml", out, env={"TWINSGD_SIMD": "SSE4"}) for out in ("merged", "fresh")
    )
    assert again.tables() == fresh.tables()
    assert again.record["pair_steps"] == fresh.record["pair_steps"]
    assert stored < nodes_of(again)
