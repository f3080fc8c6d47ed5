"""The JAX peer for softmax and networks: Optax's Adam on one pair, under vmap and jit."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import optax

from .cases import RIDGE
from .jax_peer import gather, over_pairs
from .problem import Classifier
from .simulator import Simulator
from .streams import bits

PAIRS = {"cpu": (2, 8, 32), "cuda": (1 << 10, 1 << 12)}


def _loss(layers: Any, rows: Any, labels: Any) -> Any:
    """The ridge is added to the gradient, which is quicker than differentiating it."""
    for number, layer in enumerate(layers):
        rows = (jax.nn.relu(rows) if number else rows) @ layer["weights"] + layer.get("biases", 0)
    return optax.softmax_cross_entropy(rows, jax.nn.one_hot(labels, rows.shape[1])).mean()


def _simulator(problem: Classifier, pairs: int, device: Any) -> Simulator:
    case = problem.case
    rule = optax.chain(optax.add_decayed_weights(RIDGE), optax.adam(case.eta))
    gradients = jax.vmap(jax.grad(_loss))

    def start(_: Any, key: Any) -> Any:
        layers = []
        for number, (inputs, outputs) in enumerate(problem.shapes):
            seed = jax.random.fold_in(jax.random.key(key), number)
            matrix = jax.random.uniform(seed, (inputs + 1, outputs), minval=-1) / inputs**0.5
            layers.append(
                {"weights": matrix[1:], "biases": matrix[0]} if case.hidden else {"weights": 0 * matrix[1:]}
            )
        x = jax.tree.map(lambda part: jnp.stack([part, part]), layers)
        return bits(key, jnp.arange(case.n + 1, dtype=jnp.uint32), jnp.uint32) % len(problem.rows), (
            x,
            rule.init(x),
        )

    def advance(shared: Any, key: Any, sample: Any, state: Any, begin: Any, end: Any) -> Any:
        def step(k: Any, state: Any) -> Any:
            x, moments = state
            slots = bits(key, k * case.batch + jnp.arange(case.batch, dtype=jnp.uint32), jnp.uint32) % case.n
            both = gather(sample, jnp.stack([slots, jnp.where(slots == 0, case.n, slots)]))
            updates, moments = rule.update(
                gradients(x, *(gather(table, both) for table in shared)), moments, x
            )
            return optax.apply_updates(x, updates), moments

        state = jax.lax.fori_loop(begin, end, step, state)
        return state, jnp.stack([((part[1] - part[0]) ** 2).sum() for part in jax.tree.leaves(state[0])]).sum(
            keepdims=True
        )

    return over_pairs((problem.rows, problem.labels), start, advance, pairs, device)


def simulators(problem: Classifier, device: str) -> list[Simulator]:
    return [_simulator(problem, pairs, jax.devices(device)[0]) for pairs in PAIRS[device]]
