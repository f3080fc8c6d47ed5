"""The peers' set-up: from the input files to f32 arrays in a basis where a step costs O(d)."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.datasets import load_svmlight_file

from .cases import ETA, RIDGE, Case
from .inputs import Inputs


@dataclass(frozen=True)
class Quadratic:
    """w <- keep * w + z from w = 0, where a data point z is a standard normal row times `colour`."""

    case: Case
    keep: np.ndarray
    colour: np.ndarray | None  # absent if diagonal: its scale is then in `weights`
    weights: np.ndarray  # (3, d): each metric is a weighted sum of squares

    @property
    def cache_sample(self) -> bool:
        """Whether a stored sample needs fewer Gaussians than a fresh point at every step."""
        return self.case.n < self.case.steps


@dataclass(frozen=True)
class Logistic:
    """w <- keep * w + eta * sigmoid(-b . w) * b from w = 0, where b is a row of `pool`."""

    case: Case
    keep: np.ndarray
    pool: np.ndarray  # labels and P folded in; zero columns pad it to whole SIMD vectors
    H: np.ndarray
    ridge: np.ndarray  # the penalty is ridge . w^2
    f_star: float

    @property
    def wants_risk(self) -> bool:
        return "excess_risk" in self.case.metrics


@dataclass(frozen=True)
class Classifier:
    case: Case
    rows: np.ndarray
    labels: np.ndarray  # from 0

    @property
    def shapes(self) -> list[tuple[int, int]]:
        """Each layer's inputs and outputs."""
        return list(pairwise([self.case.d, *self.case.hidden, self.case.classes]))


Problem = Quadratic | Logistic
AnyProblem = Problem | Classifier


def set_up(inputs: Inputs) -> AnyProblem:
    if inputs.pool and inputs.case.classes:
        table = (
            np.load(inputs.pool)
            if inputs.pool.suffix == ".npy"
            else np.loadtxt(inputs.pool, delimiter=",", skiprows=1)
        )
        return Classifier(inputs.case, _f32(table[:, :-1]), table[:, -1].astype(np.int32))
    P = np.load(inputs.preconditioner) if inputs.preconditioner else None
    if inputs.pool is None:
        return _quadratic(inputs.case, P)
    return _logistic(inputs.case, _signed_rows(inputs.pool), P)


def _f32(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, dtype=np.float32)


def _quadratic(case: Case, P: np.ndarray | None) -> Quadratic:
    """H = diag(1/j). Sigma is H, or I beside a dense P, where H would leave the noise diagonal."""
    h = 1 / np.arange(1, case.d + 1)
    if P is None:
        s, colour, variance = h, None, (ETA * h) ** 2
    else:
        root = np.sqrt(h)
        s, V = np.linalg.eigh(root[:, None] * P * root)
        colour, variance = _f32(ETA * (P * root) @ V), np.ones(case.d)
    return Quadratic(case, _f32(1 - ETA * s), colour, _f32(np.stack([variance, variance / s, variance / 2])))


def _signed_rows(path: Path) -> np.ndarray:
    if path.suffix == ".npy":
        table = np.load(path)
        rows, labels = table[:, :-1], table[:, -1]
    else:
        sparse, labels = load_svmlight_file(str(path))
        rows = sparse.toarray()
    signed: np.ndarray = rows * np.where(labels == labels.max(), 1.0, -1.0)[:, None]
    return signed


def _logistic(case: Case, rows: np.ndarray, P: np.ndarray | None) -> Logistic:
    p = np.ones(rows.shape[1])
    if P is not None:
        p, V = np.linalg.eigh(P)
        rows = rows @ (V * np.sqrt(p))
    f_star = _least_risk(rows, RIDGE * p) if "excess_risk" in case.metrics else 0.0
    padding = (0, -len(p) % 8)
    pool, p = np.pad(_f32(rows), ((0, 0), padding)), np.pad(p, padding)
    H = pool.T @ pool / (4 * len(pool)) + np.diag(RIDGE * p)
    return Logistic(case, _f32(1 - ETA * RIDGE * p), _f32(pool), _f32(H), _f32(RIDGE * p / 2), f_star)


def _least_risk(rows: np.ndarray, ridge: np.ndarray) -> float:
    def risk_and_gradient(w: np.ndarray) -> tuple[float, np.ndarray]:
        margins = rows @ w
        risk = np.logaddexp(0, -margins).mean() + ridge @ w**2 / 2
        return risk, ridge * w - expit(-margins) @ rows / len(rows)

    tolerances = {"ftol": 1e-13, "gtol": 1e-9}
    start = np.zeros(len(ridge))
    return float(minimize(risk_and_gradient, start, jac=True, method="L-BFGS-B", options=tolerances).fun)
