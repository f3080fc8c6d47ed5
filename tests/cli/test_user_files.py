"""No command replaces or deletes a file that twinsgd did not write."""

import shutil
import subprocess

import pytest

MINE = b"point,mine\n1,2\n"
QUICK = ["--set", "replicates=16", "--set", "steps=8", "--set", "sweep.n=[8, 16]"]
COMMANDS = {
    "run": ["run", "experiment.toml", "--backend", "cpu", *QUICK, "--out"],
    "shard": ["run", "experiment.toml", "--backend", "cpu", *QUICK, "--shard", "0/1", "--out"],
    "merge": ["merge", "shard", "--out"],
    "validate": ["validate", "lemma-5.2", "--backend", "cpu", "--out"],
    "slurm": ["slurm", "experiment.toml", "--shards", "2", "--out"],
}


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def put(path, data=MINE):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def assert_refused(cli, words, folder, name):
    before = contents(folder)
    cli.call(*words, folder, code=2)
    assert str(folder / name) in cli.stderr
    assert contents(folder) == before


@pytest.mark.parametrize("command", COMMANDS)
def test_a_foreign_file_at_any_name_that_a_command_writes_stops_it_with_nothing_changed(cli, command):
    cli.config()
    cli.call(*COMMANDS["shard"], "shard")
    cli.call(*COMMANDS[command], "clean")
    names = list(contents(cli.folder / "clean"))
    assert len(names) >= 5
    names += [name + ending for name in names if name.endswith(".sqlite") for ending in ("-journal", "-wal")]
    for number, name in enumerate(names):
        folder = cli.folder / f"case{number}"
        put(folder / name)
        assert_refused(cli, COMMANDS[command], folder, name)


def test_report_stops_at_a_foreign_page_or_figure(cli):
    whole = cli.run(cli.config(), "whole", *QUICK).path
    bare = cli.run(cli.config(), "bare", *QUICK, "--no-report").path
    names = contents(whole).keys() - contents(bare).keys()
    assert {"report.html", "figures", "figures/excess_risk.svg"} <= names
    for number, name in enumerate(names):
        folder = shutil.copytree(bare, cli.folder / f"case{number}")
        put(folder / name)
        assert_refused(cli, ["report"], folder, name)


def test_no_report_deletes_only_its_own_page(cli):
    put(cli.folder / "mine" / "report.html")
    assert (cli.run(cli.config(), "mine", "--no-report").path / "report.html").read_bytes() == MINE
    cli.run(cli.config(), "own")
    assert not (cli.run(cli.config(), "own", "--no-report").path / "report.html").exists()


def test_an_edited_file_and_a_link_are_the_users(cli):
    folder = cli.run(cli.config(), "out").path
    table = folder / "results.csv"
    written = table.read_bytes()
    table.write_bytes(written + b"my note\n")
    assert_refused(cli, COMMANDS["run"], folder, "results.csv")
    put(cli.folder / "elsewhere.csv", written)
    table.unlink()
    table.symlink_to(cli.folder / "elsewhere.csv")
    assert_refused(cli, COMMANDS["run"], folder, "results.csv")


def test_an_input_named_like_an_output_is_kept(cli):
    put(cli.folder / "results.csv", b"1,2,3,4\n")
    cli.run(cli.config(), ".", settings=["model.H={ file = 'results.csv' }"], code=2)
    assert (cli.folder / "results.csv").read_bytes() == b"1,2,3,4\n"


def test_files_beside_the_outputs_are_left_alone(cli):
    names = ["notes.txt", "results.csv.part", "run.json.part", "figures/mine.svg", "store.sqlite.bak"]
    for name in names:
        put(cli.folder / "out" / name)
    cli.run(cli.config(), "out", *QUICK)
    folder = cli.run(cli.config(), "out").path
    assert [(folder / name).read_bytes() for name in names] == [MINE] * len(names)
    assert not list(folder.glob("figures/*-vs-n.svg"))


@pytest.mark.parametrize(
    "command", [["report", "old/run"], ["run", "old/experiment.toml", "--out", "old/run"]]
)
def test_a_folder_of_release_0_1_0_opens_and_loses_nothing(cli, root, command):
    shutil.copytree(root / "tests" / "stores" / "folder-0.1.0", cli.folder / "old")
    folder = cli.folder / "old" / "run"
    before = {path.read_bytes() for path in folder.rglob("*.*") if path.suffix != ".sqlite"}
    page = (folder / "report.html").read_bytes()
    cli.call(*command)
    assert (folder / "report.html").read_bytes() != page
    assert before <= {path.read_bytes() for path in folder.rglob("*.*")}


@pytest.mark.parametrize("error", ["ENOLCK", "ENOSYS"])
def test_a_file_system_without_locks_is_named_with_a_remedy(cli, root, error):
    library = cli.folder / "no_locks.so"
    source = root / "tests" / "cli" / "no_locks.cpp"
    subprocess.run(["c++", "-shared", "-fPIC", f"-DLOCK_ERROR={error}", source, "-o", library], check=True)
    cli.run(cli.config(), "out", env={"LD_PRELOAD": str(library)}, code=1)
    assert "without locks" in cli.stderr
    assert "choose an --out on another" in cli.stderr
