"""Runs the program named by $TWINSGD as a user would."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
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

    def column(self, name):
        return np.array([float(row[name]) for row in self.rows("results")])

    @property
    def estimators(self):
        return [row["estimator"] for row in self.rows("points")]

    def tables(self):
        return [(self.path / name).read_bytes() for name in TABLES]

    @property
    def record(self):
        return json.loads((self.path / "run.json").read_text())


class Program:
    """Works in its own folder: on the CPU, or on the GPU that `gpu` names, "emulated" or "sim"."""

    def __init__(self, folder, gpu=None):
        self.folder = folder
        self.path = Path(os.environ["TWINSGD"])
        self.env = dict(os.environ)
        self.backend = "cuda" if gpu else "cpu"
        if gpu:
            self.env["TWINSGD_CUDA_MODULE"] = str(self.path.parents[1] / "lib" / f"libtwinsgd_cuda_{gpu}.so")
            self.env["TWINSGD_EMULATED_COUNTS_FILE"] = str(folder / "counts.json")
        if gpu == "emulated":
            self.path = self.path.with_name("twinsgd_emulated")

    @property
    def counts(self):
        return json.loads((self.folder / "counts.json").read_text())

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

    def peak_kilobytes(self, *arguments):
        """Through a small launcher, since a child's peak starts at its parent's."""
        launcher = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        command = [sys.executable, "-c", launcher, self.path, *map(str, arguments)]
        return int(subprocess.check_output(command, cwd=self.folder, env=self.env).split()[-1])

    def interrupt(self, arguments, cpu_seconds):
        """Waits on the process's own clock, so that a busy machine changes nothing."""
        process = self.start(*arguments)
        while process.poll() is None:
            fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
            if (int(fields[11]) + int(fields[12])) / 100 >= cpu_seconds:
                break
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        _, self.stderr = process.communicate(timeout=60)
        assert process.returncode == 130, self.stderr

    def run_arguments(self, config, out, *arguments, settings=()):
        sets = [word for setting in settings for word in ("--set", setting)]
        return ["run", config, "--out", out, "--backend", self.backend, *sets, *arguments]

    def run(self, config, out, *arguments, settings=(), **options):
        self.call(*self.run_arguments(config, out, *arguments, settings=settings), **options)
        return self.out(out)

    def run_in_shards(self, config, count, settings=()):
        for shard in range(count):
            self.run(config, f"parts/shard-{shard}-of-{count}", f"--shard={shard}/{count}", settings=settings)
        self.call("merge", "parts", "--out", "parts")
        return self.out("parts")

    def run_by_every_route(self, config, settings=(), first_replicates=300, shards=3):
        """One thread, three, a resume from fewer replicates, and shards must give the same bytes."""
        whole = self.run(config, "whole", "--threads=1", settings=settings)
        assert self.run(config, "threads", "--threads=3", settings=settings).tables() == whole.tables()
        self.run(config, "resumed", settings=[*settings, f"replicates={first_replicates}"])
        assert self.run(config, "resumed", settings=settings).tables() == whole.tables()
        assert self.run_in_shards(config, shards, settings).tables() == whole.tables()
        return whole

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
    """The CUDA sources, compiled by g++ with sanitizers."""
    return Program(tmp_path, "emulated")


@pytest.fixture
def simulated(tmp_path):
    """nvcc's compiled kernels, as scripts/gpu-sim runs them."""
    program = Program(tmp_path, "sim")
    if not (program.path.parents[1] / "lib" / "twinsgd" / "libtwinsgd_cuda.so").exists():
        pytest.skip("this build has no nvcc")
    return program


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def shared():
    if not (ROOT.parent / "shared" / "data").is_dir():
        pytest.skip("../shared is absent")
    return ROOT.parent / "shared"
