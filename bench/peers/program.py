"""Runs twinsgd through its command line, and reads its output folder."""

from __future__ import annotations

import csv
import json
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .cases import MOMENTUM, RIDGE
from .environment import REPOSITORY
from .estimates import Estimate
from .inputs import Inputs


class ProgramError(Exception):
    """twinsgd could not be started, failed, or left incomplete results."""


@dataclass(frozen=True)
class Outcome:
    wall_seconds: float
    pair_steps_per_second: float
    estimate: Estimate


@dataclass(frozen=True)
class Program:
    path: str
    environment: dict[str, str]  # the caller's, without the peers' settings

    def call(self, *arguments: str) -> str:
        command = [self.path, *arguments]
        try:
            done = subprocess.run(command, env=self.environment, capture_output=True, text=True, check=False)
        except OSError as error:
            raise ProgramError(f"cannot start {self.path}: {error.strerror}") from error
        if done.returncode:
            raise ProgramError(f"{' '.join(command)} exited with {done.returncode}:\n{done.stderr.strip()}")
        return done.stdout.strip()

    def run(
        self,
        inputs: Inputs,
        device: str,
        checkpoints: Sequence[int],
        replicates: int,
        seed: int,
        target_error: float | None = None,
    ) -> Outcome:
        """Plain pairs, or the default estimator if there is a target error."""
        with tempfile.TemporaryDirectory(prefix="twinsgd-run-") as folder:
            config, out = Path(folder, "experiment.toml"), Path(folder, "out")
            config.write_text(experiment_text(inputs, checkpoints, replicates, seed, target_error))
            start = time.perf_counter()
            self.call("run", str(config), "--out", str(out), "--backend", device, "--threads", "1")
            wall_seconds = time.perf_counter() - start
            try:
                summary = json.loads((out / "run.json").read_text())
                rate = summary["pair_steps"] / summary["simulation_seconds"]
                estimate = _read_results(out / "results.csv", checkpoints, inputs.case.metrics)
            except (OSError, KeyError, ValueError, ZeroDivisionError) as error:
                raise ProgramError(
                    f"twinsgd's output for {inputs.case.name} is incomplete: {error!r}"
                ) from error
        return Outcome(wall_seconds, rate, estimate)


def find_program(environment: dict[str, str]) -> Program:
    if environment.get("TWINSGD"):
        return Program(environment["TWINSGD"], environment)
    # The script builds if stale. Timing the binary itself leaves that check out.
    Program(str(REPOSITORY / "scripts/twinsgd"), environment).call("--version")
    return Program(str(REPOSITORY / "build/release/bin/twinsgd"), environment)


def experiment_text(
    inputs: Inputs, checkpoints: Sequence[int], replicates: int, seed: int, target_error: float | None
) -> str:
    def quoted(path: Path) -> str:
        return json.dumps(str(path), ensure_ascii=False)

    case = inputs.case
    lines = [
        f"n = {case.n}",
        f"steps = {checkpoints[-1]}",
        f"seed = {seed}",
        f"replicates = {replicates}",
        'estimator = "plain"' if target_error is None else f"target_error = {target_error}",
        f"checkpoints = {list(checkpoints)}",
        f"metrics = {json.dumps(case.metrics)}",
        'precision = "f32"',
    ]
    if case.optimizer != "sgd":
        lines.append('optimizer = "adam"' if case.optimizer == "adam" else f"optimizer.momentum = {MOMENTUM}")
        lines += [
            f"batch = {case.batch}",
            f'sampling = "{"reshuffle" if case.reshuffle else "with-replacement"}"',
        ]
    if case.points:
        lines += [
            f"batch = {case.batch}",
            'preconditioner.estimate = "hessian"',
            f"preconditioner.points = {case.points}",
        ]
    if case.rank:
        lines += [
            'preconditioner.shape = "nystrom"',
            f"preconditioner.rank = {case.rank}",
            "normalize_preconditioner = true",
            'variance_reduction = "svrg"',
        ]
    if inputs.preconditioner:
        lines.append(f"preconditioner = {{ file = {quoted(inputs.preconditioner)} }}")
    lines += ["[schedule]", 'kind = "constant"', f"eta = {case.eta}", "[model]", f'kind = "{case.model}"']
    if case.hidden:
        lines.append(f"hidden = {list(case.hidden)}")
    if inputs.pool:
        lines += [f"data = {quoted(inputs.pool)}", f"lambda = {RIDGE}"]
        if inputs.pool.suffix == ".npy":
            lines.append(f"label = {case.d + 1}")
    else:
        lines += [
            f"d = {case.d}",
            "H = { decay = 1 }",
            'Sigma = "identity"' if case.dense_P else 'Sigma = "H"',
        ]
    return "\n".join(lines) + "\n"


def _read_results(path: Path, checkpoints: Sequence[int], metrics: Sequence[str]) -> Estimate:
    with path.open(newline="") as file:
        rows = {(int(row["t"]), row["metric"]): row for row in csv.DictReader(file)}

    def column(name: str) -> np.ndarray:
        return np.array([[float(rows[t, metric][name]) for metric in metrics] for t in checkpoints])

    count = float(column("replicates").max())
    return Estimate(count, column("mean"), column("stderr") ** 2 * count)
