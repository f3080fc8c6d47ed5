"""Means with their errors, and the test of whether two sets of them agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

Z_LIMIT = 5.0
ROUNDING = 1e-4  # relative; f32 shows where a mean has almost no sampling error
NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Estimate:
    count: float
    mean: np.ndarray  # (checkpoints, metrics)
    variance: np.ndarray  # of one replicate


def from_values(values: np.ndarray) -> Estimate:
    """Reduces (checkpoints, metrics, pairs)."""
    wide = values.astype(np.float64)
    return Estimate(wide.shape[-1], wide.mean(axis=-1), wide.var(axis=-1, ddof=1))


def pooled(parts: Sequence[Estimate]) -> Estimate:
    count = sum(part.count for part in parts)
    mean = np.sum([part.count * part.mean for part in parts], axis=0) / count
    squares = [(part.count - 1) * part.variance + part.count * (part.mean - mean) ** 2 for part in parts]
    return Estimate(count, mean, np.sum(squares, axis=0) / (count - 1))


@dataclass(frozen=True)
class Agreement:
    left: str
    right: str
    worst_z: float
    resolution: list[float]  # per metric, the median relative difference that would have failed

    @property
    def holds(self) -> bool:
        return self.worst_z <= Z_LIMIT


def compare(left: str, a: Estimate, right: str, b: Estimate, same_estimator: bool = True) -> Agreement:
    """With one estimator the larger variance serves both sides, since a run with no hit reports 0 +- 0."""
    if same_estimator:
        error = np.sqrt(np.maximum(a.variance, b.variance) * (1 / a.count + 1 / b.count))
    else:
        error = np.sqrt(a.variance / a.count + b.variance / b.count)
    size = np.maximum(np.abs(a.mean), np.abs(b.mean))
    error = error + ROUNDING * size + NEGLIGIBLE
    z = np.nan_to_num(np.abs(a.mean - b.mean) / error, nan=np.inf)
    resolution = np.median(Z_LIMIT * error / (size + NEGLIGIBLE), axis=0)
    return Agreement(left, right, float(z.max()), resolution.tolist())
