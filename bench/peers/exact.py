"""Exact expectations of the quadratic's metrics, which every contender must reproduce."""

from __future__ import annotations

import numpy as np

from .estimates import Estimate
from .problem import Quadratic


def exact_moments(problem: Quadratic) -> Estimate:
    """The means, from the moment recursion summed in closed form, and a floor on one pair's variance.

    The floor is needed because a run that missed the rare large values underrates its own error.
    """
    case, g, p = problem.case, problem.keep.astype(np.float64), 1 / problem.case.n
    noise = 1 if problem.colour is None else (problem.colour.astype(np.float64) ** 2).sum(axis=0)
    scales = problem.weights * noise * np.array([[2 * p], [2 * p], [1]])
    decay = np.exp(np.arange(case.steps)[:, None] * np.log(g))  # of a hit, by its age
    lone_hit = decay**2 @ scales[:2].T / p
    means, variances = [], []
    for t in case.checkpoints:
        m, Q = (1 - g**t) / (1 - g), (1 - g ** (2 * t)) / (1 - g**2)
        terms = scales * (p * m**2 + (1 - p) * Q)
        # The part due to the Gaussian data, then the part that is linear in the hits.
        variance = 2 * (terms**2).sum(axis=1)
        effect = lone_hit[:t] + 2 * decay[:t] @ (scales[:2] * (m - 1)).T
        variance[:2] += p * (1 - p) * (effect**2).sum(axis=0)
        means.append(terms.sum(axis=1))
        variances.append(variance)
    wanted = len(case.metrics)
    return Estimate(np.inf, np.array(means)[:, :wanted], np.array(variances)[:, :wanted])
