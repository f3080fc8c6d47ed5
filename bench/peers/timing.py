"""Compiles a peer, picks its best batch size, and times it."""

from __future__ import annotations

import importlib
import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .cases import Case
from .estimates import Estimate, from_values
from .problem import AnyProblem
from .simulator import Simulator

# Imported on demand, so that a peer left out costs nothing and need not be installed.
FACTORIES = {
    "numba": ("numba_peer", "simulators"),
    "jax": ("jax_peer", "simulators"),
    "torch": ("torch_peer", "simulators"),
    "torch-compile": ("torch_peer", "compiled_simulators"),
}
WARM_UP_STEPS = 8
FULL_PROBE_SECONDS = 0.3
FEWEST_PAIRS = 16  # for a usable variance

_seeds = itertools.count(1)


def fresh_seed() -> int:
    """Every run has its own, so that their estimates are independent and can be pooled."""
    return next(_seeds)


@dataclass(frozen=True)
class Tuned:
    simulator: Simulator
    probed_rate: float  # pair-steps/s


@dataclass(frozen=True)
class Timed:
    pairs: int
    seconds: float
    estimate: Estimate


def simulators(peer: str, problem: AnyProblem, device: str) -> list[Simulator]:
    """The peer's candidates, smallest batch first."""
    module, factory = FACTORIES[peer] if problem.case.optimizer == "sgd" else ("optax_peer", "simulators")
    if problem.case.classes:
        module = {"jax": "network_peer", "torch": "torch_network_peer"}[peer]
    if problem.case.points:
        module = "estimated_peer"
    return list(getattr(importlib.import_module(f".{module}", __package__), factory)(problem, device))


def tune(peer: str, problem: AnyProblem, device: str) -> Tuned:
    candidates = [Tuned(each, _probe(each, problem.case.steps)) for each in simulators(peer, problem, device)]
    return max(candidates, key=lambda candidate: candidate.probed_rate)


def _probe(simulator: Simulator, steps: int) -> float:
    """The rate of a whole run, extrapolated from its start if it would take long."""

    def seconds(count: int) -> float:
        start = time.perf_counter()
        simulator.run(0, [count])
        return time.perf_counter() - start

    seconds(WARM_UP_STEPS)  # compiles
    fixed, part = seconds(WARM_UP_STEPS), steps // 16
    partial = seconds(WARM_UP_STEPS + part)
    whole = max(partial, fixed + (partial - fixed) * steps / part)
    if whole < FULL_PROBE_SECONDS:
        whole = min(seconds(steps) for _ in range(2))
    return simulator.batch * steps / whole


def run_job(simulator: Simulator, case: Case, checkpoints: Sequence[int], limit: float = math.inf) -> Timed:
    """Simulates and reduces the case's pairs, or as many batches as start within `limit` seconds."""
    parts: list[np.ndarray] = []
    pairs, start = 0, time.perf_counter()
    while pairs < case.pairs and (pairs < FEWEST_PAIRS or time.perf_counter() - start < limit):
        parts.append(simulator.run(fresh_seed(), checkpoints)[:, : len(case.metrics)])
        pairs += simulator.batch
    estimate = from_values(np.concatenate(parts, axis=-1))
    return Timed(pairs, time.perf_counter() - start, estimate)
