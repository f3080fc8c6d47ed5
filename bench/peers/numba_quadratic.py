"""The quadratic in numba: one pair at a time, so that its sample stays in the cache."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .numba_math import bits, f32, gaussians, inlined, kernel, stack_floats, u32, u64
from .problem import Quadratic
from .simulator import Simulator
from .streams import pair_keys

BLOCK = 128  # steps whose indices are drawn in one vectorised loop
FLOOR = f32(1e-30)  # keeps a decaying difference out of the slow denormal range


@inlined
def _draw(out: Any, at: Any, count: int, key: Any, counter: Any) -> None:
    half = u64(count // 2)
    for j in range(half):
        out[at + j], out[at + half + j] = gaussians(key, counter + j, counter + half + j)


def _compile(d: int, n: int, cached: bool, coloured: bool) -> Callable[..., np.ndarray]:
    """The sizes are compile-time constants. Unsigned offsets spare the test for negative indices."""
    stored = n if cached else BLOCK

    def simulate(keep: Any, colour: Any, weights: Any, keys: Any, checkpoints: Any) -> np.ndarray:
        out = np.zeros((len(checkpoints), 3, len(keys)), f32)
        white = np.empty((stored + 2, d), f32)
        points = np.empty_like(white) if coloured else white
        raw, z = white.reshape(-1), points.reshape(-1)
        slots, rows = np.empty(BLOCK, u32), np.empty(BLOCK, u32)
        w, delta, g, change = stack_floats(d), stack_floats(d), stack_floats(d), stack_floats(d)
        for pair in range(len(keys)):
            index_key, sample_key = keys[pair, 0], keys[pair, 1]
            if cached:
                _draw(raw, u64(0), (n + 2) * d, sample_key, u64(0))
            else:
                _draw(raw, u64(0), d, sample_key, u64(0))
                _draw(raw, u64(stored * d), d, sample_key, u64(n * d))
            if coloured:
                np.dot(white, colour, points)
            for j in range(d):
                w[j], delta[j], g[j], change[j] = 0, 0, keep[j], z[stored * d + j] - z[j]
            t = 0
            for c in range(len(checkpoints)):
                while t < checkpoints[c]:
                    count = min(BLOCK, checkpoints[c] - t)
                    for k in range(count):
                        slots[k] = bits(index_key, t + k) % u32(n)
                        rows[k] = (slots[k] if cached else k) * d
                    if not cached:
                        for k in range(count):
                            _draw(raw, u64(k * d), d, sample_key, u64(slots[k] * d))
                    k = 0
                    while k < count:
                        i = u64(k)
                        i1, i2, i3 = i + u64(1), i + u64(2), i + u64(3)
                        if k + 4 <= count and min(slots[i], slots[i1], slots[i2], slots[i3]) > 0:
                            # Four steps without a hit share one pass over the state.
                            r0, r1, r2, r3 = u64(rows[i]), u64(rows[i1]), u64(rows[i2]), u64(rows[i3])
                            for e in range(u64(d)):
                                a = g[e]
                                a4 = (a * a) * (a * a)
                                noise = ((z[r0 + e] * a + z[r1 + e]) * a + z[r2 + e]) * a + z[r3 + e]
                                w[e], delta[e] = a4 * w[e] + noise, a4 * delta[e] + FLOOR
                            k += 4
                        else:
                            r0, hit = u64(rows[i]), f32(slots[i] == 0)
                            for e in range(u64(d)):
                                w[e], delta[e] = g[e] * w[e] + z[r0 + e], g[e] * delta[e] + hit * change[e]
                            k += 1
                    t += count
                in_H, in_Pinv, risk = f32(0), f32(0), f32(0)
                for j in range(d):
                    in_H += weights[0, j] * delta[j] * delta[j]
                    in_Pinv += weights[1, j] * delta[j] * delta[j]
                    risk += weights[2, j] * w[j] * w[j]
                out[c, 0, pair], out[c, 1, pair], out[c, 2, pair] = in_H, in_Pinv, risk
        return out

    return kernel(simulate)


def simulator(problem: Quadratic, batch: int) -> Simulator:
    coloured = problem.colour is not None
    if coloured and not problem.cache_sample:
        raise NotImplementedError("the numba peer colours only a cached sample")
    simulate = _compile(len(problem.keep), problem.case.n, problem.cache_sample, coloured)
    colour = problem.colour if coloured else np.empty((0, 0), f32)

    def run(seed: int, checkpoints: Sequence[int]) -> np.ndarray:
        return simulate(problem.keep, colour, problem.weights, pair_keys(seed, batch), np.array(checkpoints))

    return Simulator(batch, run)
