"""scikit-learn's SGD, as what users try first. It cannot do the same job, so only its speed is taken.

It reshuffles each epoch, has no checkpoints or metrics, and least squares stands in for the quadratic.
"""

from __future__ import annotations

import time

import numpy as np
import sklearn
from sklearn.linear_model import SGDClassifier

from .cases import ETA, POOL_ROWS, RIDGE
from .problem import Logistic, Problem


def pair_steps_per_second(problem: Problem, seconds: float) -> float:
    """Two fits with one seed make a pair."""
    rng, d = np.random.default_rng(0), len(problem.keep)
    if isinstance(problem, Logistic):
        pool, loss = problem.pool, "log_loss"
    else:
        pool, loss = (rng.standard_normal((POOL_ROWS, d)) / np.sqrt(d)).astype(np.float32), "squared_error"
    labels = np.where(np.arange(len(pool)) % 2, 1, -1).astype(np.float32)
    features = pool * labels[:, None]
    n = min(problem.case.n, problem.case.steps)
    epochs = problem.case.steps // n
    model = SGDClassifier(
        loss, alpha=RIDGE, learning_rate="constant", eta0=ETA, fit_intercept=False, tol=None, max_iter=epochs
    )
    pairs, start = 0, time.perf_counter()
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        while (elapsed := time.perf_counter() - start) < seconds:
            rows = rng.integers(len(pool), size=n + 1)
            model.random_state = pairs
            for sample in rows[:n], np.r_[rows[n], rows[1:n]]:
                model.fit(features[sample], labels[sample])
            pairs += 1
    return pairs * n * epochs / elapsed
