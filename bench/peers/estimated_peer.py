"""The JAX peer for preconditioners that each run estimates: subsampled Newton, and SketchySVRG."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp

from .cases import DAMPING, RIDGE, Case
from .jax_peer import gather, normals, over_pairs
from .problem import Logistic
from .simulator import Simulator
from .streams import bits

PAIRS = {"cpu": (4, 16, 64), "cuda": (1 << 10, 1 << 13)}
SHIFT = RIDGE + DAMPING
LANCZOS_STEPS = 20


def _gradient(rows: Any, x: Any) -> Any:
    return -jax.nn.sigmoid(-rows @ x) @ rows / len(rows)


def _hessian_root(rows: Any, x: Any) -> Any:
    chance = jax.nn.sigmoid(rows @ x)
    return rows * jnp.sqrt(chance * (1 - chance) / len(rows))[:, None]


def _inverse_hessian(root: Any) -> Any:
    identity = jnp.eye(root.shape[1])
    return jax.scipy.linalg.cho_solve((jnp.linalg.cholesky(root.T @ root + SHIFT * identity), True), identity)


def _nystrom(root: Any, probes: Any) -> Any:
    """Orthogonal axes, and what P adds to I / SHIFT along each."""
    sketch = probes @ root.T @ root
    values, vectors = jnp.linalg.eigh(sketch @ probes.T)
    factor = (vectors * jnp.where(values > 1e-6 * values[-1], jax.lax.rsqrt(values), 0)).T @ sketch
    values, vectors = jnp.linalg.eigh(factor @ factor.T)
    return vectors.T @ factor, -1 / (SHIFT * (values + SHIFT))


def _sketched(P: Any, vector: Any) -> Any:
    axes, changes = P
    return vector / SHIFT + (axes @ vector * changes) @ axes


def _largest_eigenvalue(P: Any, root: Any, start: Any) -> Any:
    def step(state: Any, _: Any) -> Any:
        residual, previous = state
        image = _sketched(P, residual)
        length = jnp.sqrt(residual @ image)
        current, vector = residual / length, image / length
        product = root @ vector @ root + RIDGE * vector
        size = vector @ product
        return (product - size * current - length * previous, current), (size, length)

    sizes, lengths = jax.lax.scan(step, (start, 0 * start), length=LANCZOS_STEPS)[1]
    return jnp.linalg.eigvalsh(jnp.diag(sizes) + jnp.diag(lengths[1:], 1) + jnp.diag(lengths[1:], -1))[-1]


def _simulator(problem: Logistic, pairs: int, device: Any) -> Simulator:
    case: Case = problem.case
    pool_rows, d = problem.pool.shape

    def slots(key: Any, first: Any, count: int) -> Any:
        return bits(key, first + jnp.arange(count, dtype=jnp.uint32), jnp.uint32) % case.n

    def estimate(pool: Any, key: Any, sample: Any, x: Any, k: Any) -> Any:
        """One run's state for an epoch."""

        def root(draw: int) -> Any:
            drawn = slots(~key, (2 * k + draw) * case.points, case.points)
            return _hessian_root(gather(pool, gather(sample, drawn)), x)

        if not case.rank:
            return _inverse_hessian(root(0))
        probes = normals(key + 1, k * (case.rank + 1) + jnp.arange(case.rank + 1, dtype=jnp.uint32), d)
        P = _nystrom(root(0), probes[:-1])
        # A product with the whole pool is faster than a gather of the sample.
        shares = jnp.zeros(pool_rows).at[sample].add(1 / case.n)
        full = -(shares * jax.nn.sigmoid(-pool @ x)) @ pool
        return P, _largest_eigenvalue(P, root(1), probes[-1]), x, full

    def update(rows: Any, x: Any, held: Any) -> Any:
        gradient = _gradient(rows, x) + RIDGE * x
        if not case.rank:
            return x - case.eta * held @ gradient
        P, largest, snapshot, full = held
        return x - case.eta / largest * _sketched(P, gradient - _gradient(rows, snapshot) + full)

    estimate_both = jax.vmap(estimate, in_axes=(None, None, 0, 0, None))

    def start(pool: Any, key: Any) -> Any:
        rows = bits(key, jnp.arange(case.n + 1, dtype=jnp.uint32), jnp.uint32) % pool_rows
        samples, x = jnp.stack([rows[:-1], rows[:-1].at[0].set(rows[-1])]), jnp.zeros((2, d))
        held = jax.eval_shape(estimate_both, pool, key, samples, x, jnp.uint32(0))
        return samples, (x, jax.tree.map(jnp.zeros_like, held))

    def advance(pool: Any, key: Any, samples: Any, state: Any, begin: Any, end: Any) -> Any:
        epoch = case.n // case.batch

        def through_epoch(number: Any, state: Any) -> Any:
            (x, kept), first = state, number * epoch
            held = jax.lax.cond(
                first >= begin, lambda: estimate_both(pool, key, samples, x, first), lambda: kept
            )

            def step(k: Any, x: Any) -> Any:
                rows = gather(pool, samples[:, slots(key, k * case.batch, case.batch)])
                return jax.vmap(update)(rows, x, held)

            return jax.lax.fori_loop(
                jnp.maximum(first, begin), jnp.minimum(first + epoch, end), step, x
            ), held

        state = jax.lax.fori_loop(begin // epoch, (end + epoch - 1) // epoch, through_epoch, state)
        return state, ((state[0][1] - state[0][0]) ** 2).sum(keepdims=True)

    return over_pairs(problem.pool, start, advance, pairs, device)


def simulators(problem: Logistic, device: str) -> list[Simulator]:
    return [_simulator(problem, pairs, jax.devices(device)[0]) for pairs in PAIRS[device]]
