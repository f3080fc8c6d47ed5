"""Runs the program named by $TWINSGD as a user would."""

import csv
import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
TABLES = ("results.csv", "claims.csv", "points.csv")

SMALL = """
n = 64
steps = 200
replicates = 700
checkpoints = 5
schedule.eta = 0.05
model = { d = 4, H.decay = 1 }
"""


class Folder:
    def __init__(self, path):
        self.path = Path(path)

    def rows(self, name):
        with open(self.path / f"{name}.csv", newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def tables(self):
        return [(self.path / name).read_bytes() for name in TABLES]

    @property
    def record(self):
        return json.loads((self.path / "run.json").read_text())


class Program:
    """Works in its own folder, on the CPU unless it is the emulated build."""

    def __init__(self, folder, emulated=False):
        self.folder = folder
        self.path = Path(os.environ["TWINSGD"])
        self.env = dict(os.environ)
        self.backend = "cuda" if emulated else "cpu"
        if emulated:
            self.env["TWINSGD_CUDA_MODULE"] = str(
                self.path.parents[1] / "lib" / "libtwinsgd_cuda_emulated.so"
            )
            self.path = self.path.with_name("twinsgd_emulated")

    def config(self, text=SMALL, name="experiment.toml"):
        (self.folder / name).write_text(text, encoding="utf-8")
        return name

    def start(self, *arguments, env=None, **options):
        command = [self.path, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            command, cwd=self.folder, env=self.env | (env or {}), text=True, **pipes, **options
        )

    def call(self, *arguments, code=0, **options):
        process = self.start(*arguments, **options)
        self.stdout, self.stderr = process.communicate(timeout=600)
        assert process.returncode == code, self.stderr
        return self.stdout

    def run_arguments(self, config, out, *arguments, settings=()):
        sets = [word for setting in settings for word in ("--set", setting)]
        return ["run", config, "--out", out, "--backend", self.backend, *sets, *arguments]

    def run(self, config, out, *arguments, settings=(), **options):
        self.call(*self.run_arguments(config, out, *arguments, settings=settings), **options)
        return self.out(out)

    def out(self, name):
        return Folder(self.folder / name)

    def inspect(self, config, *settings):
        sets = [word for setting in settings for word in ("--set", setting)]
        return json.loads(self.call("inspect", config, "--json", *sets))["points"]


@pytest.fixture
def cli(tmp_path):
    return Program(tmp_path)


@pytest.fixture
def emulated(tmp_path):
    return Program(tmp_path, emulated=True)


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def shared():
    if not (ROOT.parent / "shared" / "data").is_dir():
        pytest.skip("../shared is absent")
    return ROOT.parent / "shared"
