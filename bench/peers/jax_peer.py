"""The JAX peer: one pair's scan, under vmap and jit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .cases import ETA
from .problem import Logistic, Problem, Quadratic
from .simulator import Simulator, batch_sizes
from .streams import bits, pair_keys

COORDINATES = {"cpu": (1 << 13, 1 << 14), "cuda": (1 << 20, 1 << 22)}
# Stored samples must share the cache, which favours smaller batches.
STORED_COORDINATES = {"cpu": (1 << 9, 1 << 11), "cuda": (1 << 18, 1 << 20)}
BLOCK = 32  # steps whose indices are drawn together


@dataclass(frozen=True)
class _Pair:
    """One pair's functions. Each takes the shared arrays first, which as constants would slow compiling."""

    shared: Any
    start: Callable[..., Any]  # (shared, sample key) -> sample, state
    locate: Callable[..., Any]  # (sample, slots) -> each step's index
    step: Callable[..., Any]  # (shared, sample, state, index) -> state
    measure: Callable[..., Any]  # (shared, state) -> three metrics
    unroll: int


def gather(table: Any, index: Any) -> Any:
    return table.at[index].get(mode="promise_in_bounds")


def normals(key: Any, slots: Any, d: int) -> Any:
    # The transform of jax.random.normal, without its costly Threefry.
    words = bits(key, slots[..., None] * d + jnp.arange(d, dtype=jnp.uint32), jnp.uint32)
    uniform = ((words >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) * 2.0**-22 - 1
    return 2**0.5 * jax.lax.erf_inv(uniform)


def _quadratic(problem: Quadratic) -> _Pair:
    n, d = problem.case.n, len(problem.keep)

    def points(colour: Any, key: Any, slots: Any) -> Any:
        white = normals(key, slots, d)
        return white if colour is None else white @ colour

    def start(shared: Any, key: Any) -> Any:
        ends = points(shared["colour"], key, jnp.array([0, n], jnp.uint32))
        table = (
            points(shared["colour"], key, jnp.arange(n, dtype=jnp.uint32)) if problem.cache_sample else key
        )
        return (table, ends[1] - ends[0]), (jnp.zeros(d), jnp.zeros(d))

    def step(shared: Any, sample: Any, state: Any, slot: Any) -> Any:
        (table, change), (w, delta) = sample, state
        z = gather(table, slot) if problem.cache_sample else points(shared["colour"], table, slot)
        return shared["keep"] * w + z, shared["keep"] * delta + jnp.where(slot == 0, change, 0)

    def measure(shared: Any, state: Any) -> Any:
        w, delta = state
        return (shared["weights"] * jnp.stack([delta, delta, w]) ** 2).sum(axis=1)

    shared = {"keep": problem.keep, "colour": problem.colour, "weights": problem.weights}
    return _Pair(
        shared, start, lambda _, slots: slots, step, measure, unroll=4 if problem.cache_sample else 1
    )


def logistic_pair(problem: Logistic) -> _Pair:
    n, (pool_rows, d) = problem.case.n, problem.pool.shape

    def start(shared: Any, key: Any) -> Any:
        return key, jnp.zeros((2, d))

    def locate(key: Any, slots: Any) -> Any:
        return bits(key, jnp.stack([slots, jnp.where(slots == 0, n, slots)], axis=1), jnp.uint32) % pool_rows

    def step(shared: Any, key: Any, w: Any, rows: Any) -> Any:
        b = gather(shared["pool"], rows)
        return shared["keep"] * w + ETA * jax.nn.sigmoid(-(b * w).sum(axis=1, keepdims=True)) * b

    def measure(shared: Any, state: Any) -> Any:
        w, delta, risk = state[0], state[1] - state[0], 0.0
        if problem.wants_risk:
            margins = w @ shared["pool"].T
            losses = jnp.maximum(-margins, 0) + jnp.log(1 + jnp.exp(-jnp.abs(margins)))
            risk = losses.mean() + (shared["ridge"] * w * w).sum() - problem.f_star
        return jnp.stack([(delta @ shared["H"] * delta).sum(), (delta * delta).sum(), risk])

    shared = {"keep": problem.keep, "pool": problem.pool, "H": problem.H, "ridge": problem.ridge}
    return _Pair(shared, start, locate, step, measure, unroll=1)


def over_pairs(
    arrays: Any, start: Callable[..., Any], advance: Callable[..., Any], batch: int, device: Any
) -> Simulator:
    """Compiles one pair's functions for a batch of pairs."""
    shared = jax.device_put(arrays, device)
    start_all = jax.jit(jax.vmap(start, in_axes=(None, 0)))
    advance_all = jax.jit(jax.vmap(advance, in_axes=(None, 0, 0, 0, None, None)))

    def run(seed: int, checkpoints: Sequence[int]) -> np.ndarray:
        index_keys, sample_keys = jax.device_put(list(pair_keys(seed, batch).T), device)
        sample, state = start_all(shared, sample_keys)
        values = []
        for begin, end in zip([0, *checkpoints], checkpoints, strict=False):
            state, metrics = advance_all(shared, index_keys, sample, state, np.uint32(begin), np.uint32(end))
            values.append(metrics)
        return np.stack(jax.device_get(values)).swapaxes(1, 2)

    return Simulator(batch, run)


def _simulator(pair: _Pair, n: int, batch: int, device: Any) -> Simulator:
    def advance(shared: Any, key: Any, sample: Any, state: Any, begin: Any, end: Any) -> Any:
        """The bounds are traced, so that one compilation serves every gap between checkpoints."""

        def step(state: Any, index: Any) -> Any:
            return pair.step(shared, sample, state, index), None

        def steps(state: Any, first: Any, count: int) -> Any:
            slots = bits(key, first + jnp.arange(count, dtype=jnp.uint32), jnp.uint32) % n
            return jax.lax.scan(step, state, pair.locate(sample, slots), unroll=pair.unroll)[0]

        blocks = (end - begin) // BLOCK
        state = jax.lax.fori_loop(
            np.uint32(0), blocks, lambda i, s: steps(s, begin + i * BLOCK, BLOCK), state
        )
        state = jax.lax.fori_loop(begin + blocks * BLOCK, end, lambda t, s: steps(s, t, 1), state)
        return state, pair.measure(shared, state)

    return over_pairs(pair.shared, pair.start, advance, batch, device)


def simulators(problem: Problem, device: str) -> list[Simulator]:
    pair = _quadratic(problem) if isinstance(problem, Quadratic) else logistic_pair(problem)
    if isinstance(problem, Quadratic) and problem.cache_sample:
        batches = batch_sizes(
            problem, device, STORED_COORDINATES[device], 4 * problem.case.n * len(problem.keep)
        )
    else:
        batches = batch_sizes(problem, device, COORDINATES[device], sample_bytes=4)
    return [_simulator(pair, problem.case.n, batch, jax.devices(device)[0]) for batch in batches]
