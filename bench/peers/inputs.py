"""Writes a case's matrices and pool to the files that both twinsgd and the peers read."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .cases import Case

LABEL_NOISE = 0.1


@dataclass(frozen=True)
class Inputs:
    case: Case
    pool: Path | None
    preconditioner: Path | None  # the identity if absent


def write_inputs(case: Case, folder: Path, data_folder: Path) -> Inputs:
    rng = np.random.default_rng(case.d)
    pool = preconditioner = None
    if case.data:
        pool = data_folder / case.data
    elif case.classes:
        pool = folder / f"{case.name}-pool.npy"
        rows = rng.standard_normal((case.pool_rows, case.d))
        np.save(
            pool, np.column_stack([rows, (rows @ rng.standard_normal((case.d, case.classes))).argmax(axis=1)])
        )
    elif case.model == "logistic":
        pool = folder / f"{case.name}-pool.npy"
        np.save(pool, _labelled_rows(rng, case.pool_rows, case.d))
    if case.dense_P:
        preconditioner = folder / f"{case.name}-P.npy"
        basis = np.linalg.qr(rng.standard_normal((case.d, case.d)))[0]
        P = basis * np.geomspace(1, 0.05, case.d) @ basis.T
        np.save(preconditioner, (P + P.T) / 2)
    return Inputs(case, pool, preconditioner)


def _labelled_rows(rng: np.random.Generator, count: int, d: int) -> np.ndarray:
    variances = 1 / np.arange(1, d + 1)
    rows = rng.standard_normal((count, d)) * np.sqrt(variances / variances.sum())
    positive = (rows @ rng.standard_normal(d) > 0) ^ (rng.random(count) < LABEL_NOISE)
    return np.column_stack([rows, np.where(positive, 1.0, -1.0)])
