"""Runs the command line for the scripts in this folder."""

import csv
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
HEART_SCALE = ROOT.parent / "shared" / "data" / "heart_scale"
QUADRATIC = "{ d = 16, H.decay = 1, Sigma = 'H' }"


def heart_model(path: Path) -> str:
    return f"{{ kind = 'logistic', data = {json.dumps(str(path.resolve()))}, standardize = true }}"


@cache
def program() -> Path:
    if "TWINSGD" in os.environ:
        return Path(os.environ["TWINSGD"]).resolve()
    subprocess.run([ROOT / "scripts" / "twinsgd", "--version"], check=True, stdout=subprocess.DEVNULL)
    return ROOT / "build" / "release" / "bin" / "twinsgd"


@dataclass(frozen=True)
class Run:
    results: list[dict[str, str]]
    record: dict[str, Any]
    seconds: float  # of the whole command
    megabytes: float  # at its peak


def run(settings: dict[str, Any], *options: str, read: bool = True) -> Run:
    """One run on the CPU, in a fresh folder. A setting's value is TOML or bare text."""
    with tempfile.TemporaryDirectory() as folder:
        config, out = Path(folder) / "empty.toml", Path(folder) / "out"
        config.touch()
        sets = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
        command = [str(program()), "run", str(config), "--out", str(out), "--backend", "cpu", *sets, *options]
        with open(Path(folder) / "log", "w+") as log:
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            if status != 0:
                raise RuntimeError(Path(log.name).read_text())
        with open(out / "results.csv", newline="") as file:
            rows = list(csv.DictReader(file)) if read else []
        return Run(rows, json.loads((out / "run.json").read_text()), seconds, usage.ru_maxrss / 1024)
