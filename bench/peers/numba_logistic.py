"""Logistic regression in numba: several pairs in lock step, so that their sigmoids fill a vector."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .cases import ETA
from .numba_math import bits, exp, f32, inlined, kernel, log1p, stack_floats, u32, u64
from .problem import Logistic
from .simulator import Simulator
from .streams import pair_keys


@inlined
def _update_one(d: int, w: Any, at: Any, keep: Any, pool: Any, gain: Any, old: Any, new: Any) -> Any:
    """Finishes a run's step and takes its next margin in the same pass over the state."""
    margin = f32(0)
    for j in range(u64(d)):
        x = keep[j] * w[at + j] + gain * pool[old + j]
        margin += x * pool[new + j]
        w[at + j] = x
    return margin


@inlined
def _update_both(d: int, w: Any, at: Any, keep: Any, pool: Any, gains: Any, old: Any, new: Any) -> Any:
    """The same for a base and a twin that read the same rows, loading each row once."""
    margin, twin_margin, twin_at = f32(0), f32(0), at + u64(d)
    for j in range(u64(d)):
        base = keep[j] * w[at + j] + gains[0] * pool[old + j]
        twin = keep[j] * w[twin_at + j] + gains[1] * pool[old + j]
        margin += base * pool[new + j]
        twin_margin += twin * pool[new + j]
        w[at + j], w[twin_at + j] = base, twin
    return margin, twin_margin


def _compile(d: int, n: int, pool_rows: int, lanes: int) -> Callable[..., np.ndarray]:
    """The sizes are compile-time constants. Unsigned offsets spare the test for negative indices."""
    runs, size = 2 * lanes, 2 * lanes * d

    def simulate(pool: Any, keep: Any, index_keys: Any, sample_keys: Any, checkpoints: Any) -> np.ndarray:
        out = np.empty((len(checkpoints), len(index_keys) * 2 * d), f32)
        w, g, margins, gains = stack_floats(size), stack_floats(d), stack_floats(runs), stack_floats(runs)
        old, new = np.zeros(runs, u32), np.zeros(runs, u32)  # offsets of the bases' rows, then the twins'
        for j in range(d):
            g[j] = keep[j]
        for first in range(0, len(index_keys), lanes):
            for j in range(size):
                w[j] = 0
            for k in range(runs):
                gains[k] = 0
            c = 0
            # Pass t finishes update t - 1, and so leaves the state after t updates.
            for t in range(checkpoints[-1] + 1):
                old, new = new, old
                for k in range(lanes):
                    pair = u64(first + k)
                    slot = u32(bits(index_keys[pair], t) % u32(n))
                    twin_slot = u32(n) if slot == 0 else slot
                    new[k] = bits(sample_keys[pair], slot) % u32(pool_rows) * d
                    new[lanes + k] = bits(sample_keys[pair], twin_slot) % u32(pool_rows) * d
                for k in range(lanes):
                    at, gain = u64(2 * k * d), (gains[k], gains[lanes + k])
                    a, twin_a, b, twin_b = u64(old[k]), u64(old[lanes + k]), u64(new[k]), u64(new[lanes + k])
                    # LLVM vectorises the joint loop badly when it is only one vector long.
                    if d > 8 and a == twin_a and b == twin_b:
                        margins[k], margins[lanes + k] = _update_both(d, w, at, g, pool, gain, a, b)
                    else:
                        margins[k] = _update_one(d, w, at, g, pool, gain[0], a, b)
                        margins[lanes + k] = _update_one(d, w, at + u64(d), g, pool, gain[1], twin_a, twin_b)
                for k in range(runs):
                    gains[k] = f32(ETA) / (f32(1) + exp(margins[k]))
                if t == checkpoints[c]:
                    for j in range(size):
                        out[c, u64(first * 2 * d + j)] = w[j]
                    c += 1
        return out

    return kernel(simulate)


@kernel
def _mean_losses(margins: Any) -> np.ndarray:
    out = np.empty(len(margins), f32)
    for i in range(len(margins)):
        total = f32(0)
        for j in range(margins.shape[1]):
            total += max(-margins[i, j], f32(0)) + log1p(exp(-abs(margins[i, j])))
        out[i] = total / margins.shape[1]
    return out


def _measure(problem: Logistic, states: np.ndarray) -> np.ndarray:
    """(3, count) from (count, 2, d), with BLAS for the dense norm and the pool's margins."""
    w, delta = states[:, 0], states[:, 1] - states[:, 0]
    out = np.zeros((3, len(w)), f32)
    out[0], out[1] = np.vecdot(delta @ problem.H, delta), np.vecdot(delta, delta)
    if problem.wants_risk:
        tile = max(64, w.shape[1])  # margins stay in the cache, unless repacking the pool would cost more
        losses = [_mean_losses(w[i : i + tile] @ problem.pool.T) for i in range(0, len(w), tile)]
        out[2] = np.concatenate(losses) + (w * w) @ problem.ridge - problem.f_star
    return out


def simulator(problem: Logistic, batch: int) -> Simulator:
    pool_rows, d = problem.pool.shape
    lanes = min(32, max(2, 2048 // d))  # the states fill half of a 32 KiB cache
    simulate = _compile(d, problem.case.n, pool_rows, lanes)

    def run(seed: int, checkpoints: Sequence[int]) -> np.ndarray:
        keys = pair_keys(seed, batch).T.copy()
        states = simulate(problem.pool.reshape(-1), problem.keep, *keys, np.array(checkpoints))
        return _measure(problem, states.reshape(-1, 2, d)).reshape(3, -1, batch).swapaxes(0, 1)

    return Simulator(batch, run)
