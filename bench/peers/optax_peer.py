"""The JAX peer for other optimisers: Optax's update on one pair, under vmap and jit, with P = I."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from .cases import MOMENTUM, RIDGE
from .jax_peer import gather, logistic_pair, normals, over_pairs
from .problem import Logistic, Problem
from .simulator import Simulator
from .streams import bits

PAIRS = {"cpu": (16, 64, 256), "cuda": (1 << 12, 1 << 15)}


class _Quadratic:
    """H = Sigma = diag(1/j). A point is the noise of its gradient."""

    def __init__(self, problem: Problem) -> None:
        self.n, self.d = problem.case.n, problem.case.d
        self.shared = 1 / np.arange(1, self.d + 1, dtype=np.float32)

    def sample(self, h: Any, key: Any) -> Any:
        return jnp.sqrt(h) * normals(key, jnp.arange(self.n + 1, dtype=jnp.uint32), self.d)

    def gradients(self, h: Any, sample: Any, x: Any, slots: Any) -> Any:
        return h * x - gather(sample, slots).mean(axis=1)

    def measure(self, h: Any, x: Any) -> Any:
        delta = x[1] - x[0]
        return jnp.stack([h * delta**2, delta**2, h * x[0] ** 2 / 2]).sum(axis=1)


class _Logistic:
    def __init__(self, problem: Logistic) -> None:
        self.n, (self.rows, self.d) = problem.case.n, problem.pool.shape
        pair = logistic_pair(problem)
        self.shared, self.measure = pair.shared, pair.measure

    def sample(self, _: Any, key: Any) -> Any:
        return bits(key, jnp.arange(self.n + 1, dtype=jnp.uint32), jnp.uint32) % self.rows

    def gradients(self, shared: Any, sample: Any, x: Any, slots: Any) -> Any:
        rows = gather(shared["pool"], gather(sample, slots))
        residuals = jax.nn.sigmoid(-(rows * x[:, None]).sum(axis=2, keepdims=True))
        return RIDGE * x - (residuals * rows).mean(axis=1)


def _simulator(problem: Problem, pairs: int, device: Any) -> Simulator:
    case = problem.case
    model = _Logistic(problem) if isinstance(problem, Logistic) else _Quadratic(problem)
    rule = optax.adam(case.eta) if case.optimizer == "adam" else optax.sgd(case.eta, momentum=MOMENTUM)
    places = jnp.arange(case.n, dtype=jnp.uint32)

    def start(shared: Any, key: Any) -> Any:
        x = jnp.zeros((2, model.d))
        return model.sample(shared, key), (x, rule.init(x), places)

    def advance(shared: Any, key: Any, sample: Any, state: Any, begin: Any, end: Any) -> Any:
        def step(k: Any, state: Any) -> Any:
            x, moments, order = state
            if case.reshuffle:
                place = k % (case.n // case.batch) * case.batch

                def shuffled() -> Any:
                    # One sort of cheap hashes, where jax.random.permutation makes several of Threefry's.
                    return jnp.argsort(bits(key, k * case.batch + places, jnp.uint32)).astype(jnp.uint32)

                order = jax.lax.cond(place == 0, shuffled, lambda: order)
                slots = jax.lax.dynamic_slice(order, (place,), (case.batch,))
            else:
                slots = bits(key, k * case.batch + places[: case.batch], jnp.uint32) % case.n
            both = jnp.stack([slots, jnp.where(slots == 0, case.n, slots)])
            updates, moments = rule.update(model.gradients(shared, sample, x, both), moments)
            return optax.apply_updates(x, updates), moments, order

        state = jax.lax.fori_loop(begin, end, step, state)
        return state, model.measure(shared, state[0])

    return over_pairs(model.shared, start, advance, pairs, device)


def simulators(problem: Problem, device: str) -> list[Simulator]:
    return [_simulator(problem, pairs, jax.devices(device)[0]) for pairs in PAIRS[device]]
