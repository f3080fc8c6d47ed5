"""The numba peer."""

from __future__ import annotations

from . import numba_logistic, numba_quadratic
from .problem import Problem, Quadratic
from .simulator import Simulator


def simulators(problem: Problem, device: str) -> list[Simulator]:
    """The kernels block their own work, so the batch need only hide the call from Python."""
    batch = max(32, 8192 // len(problem.keep))
    if isinstance(problem, Quadratic):
        return [numba_quadratic.simulator(problem, batch)]
    return [numba_logistic.simulator(problem, batch)]
