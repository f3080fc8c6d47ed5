"""Every row's influence: twinsgd really runs, and JAX's time is extrapolated from leave-one-out pairs."""

from __future__ import annotations

import csv
import tempfile
import time
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .cases import RIDGE
from .estimates import Agreement, Estimate, compare, from_values
from .inputs import Inputs
from .jax_peer import BLOCK, gather
from .options import Effort
from .problem import Logistic, set_up
from .program import Program, experiment_text
from .results import TWINSGD, TimeToError
from .streams import bits, pair_keys
from .timing import fresh_seed

MEDIAN_ERROR = 0.05


def _pairs_of_every_row(problem: Logistic) -> Any:
    """From (rows, 2) keys to each row's squared distance. The row is in slot 0, which the twin leaves out."""
    case, rows = problem.case, len(problem.pool)

    def pair(pool: Any, row: Any, keys: Any) -> Any:
        def step(w: Any, drawn: Any) -> Any:
            b = gather(pool, drawn[0])
            gains = jax.nn.sigmoid(-(b * w).sum(axis=1)) * jnp.array([1, drawn[1]])
            return (1 - case.eta * RIDGE) * w + case.eta * gains[:, None] * b, None

        def block(number: Any, w: Any) -> Any:
            slots = bits(keys[0], number * BLOCK + jnp.arange(BLOCK, dtype=jnp.uint32), jnp.uint32) % case.n
            drawn = jnp.where(slots == 0, row, bits(keys[1], slots, jnp.uint32) % rows)
            return jax.lax.scan(step, w, (drawn, slots != 0))[0]

        w = jax.lax.fori_loop(
            np.uint32(0), np.uint32(case.steps // BLOCK), block, jnp.zeros((2, pool.shape[1]))
        )
        return ((w[1] - w[0]) ** 2).sum()

    compiled = jax.jit(jax.vmap(pair, in_axes=(None, 0, 0)))
    pool, numbers = jnp.asarray(problem.pool), jnp.arange(rows, dtype=jnp.uint32)
    return lambda: np.asarray(compiled(pool, numbers, pair_keys(fresh_seed(), rows)))


def _ours(program: Program, inputs: Inputs) -> tuple[float, np.ndarray]:
    """The whole command's time, and each row's mean and standard error."""
    text = experiment_text(inputs, [inputs.case.steps], 10**8, fresh_seed(), MEDIAN_ERROR)
    with tempfile.TemporaryDirectory(prefix="twinsgd-run-") as folder:
        config = Path(folder, "experiment.toml")
        config.write_text('influence = true\nneighbour = "remove"\n' + text)
        start = time.perf_counter()
        program.call("run", str(config), "--out", f"{folder}/out", "--backend", "cpu", "--threads", "1")
        seconds = time.perf_counter() - start
        with open(f"{folder}/out/influence.csv", newline="") as file:
            return seconds, np.array(
                [[float(row["mean"]), float(row["stderr"])] for row in csv.DictReader(file)]
            )


def time_to_influence(
    program: Program, inputs: Inputs, effort: Effort
) -> tuple[TimeToError, list[Agreement]]:
    problem = set_up(inputs)
    assert isinstance(problem, Logistic)
    each_row = _pairs_of_every_row(problem)
    each_row()  # compiles
    values, seconds_each, ours = [], [], []
    for _ in range(effort.rounds):
        start = time.perf_counter()
        values += [each_row() for _ in range(inputs.case.pairs)]
        seconds_each.append((time.perf_counter() - start) / inputs.case.pairs)
        ours.append(_ours(program, inputs))
    theirs = from_values(np.stack(values, axis=-1)[None])
    needed = float(np.median(theirs.variance / theirs.mean**2)) / MEDIAN_ERROR**2
    mean, error = ours[0][1].T
    row = TimeToError(
        case=inputs.case.name,
        checkpoints=1,
        target=MEDIAN_ERROR,
        peer="jax",
        peer_pairs=needed * len(mean),
        peer_seconds=[needed * seconds for seconds in seconds_each],
        twinsgd_seconds=[seconds for seconds, _ in ours],
        error_reached=float(np.median(error / mean)),
    )
    return row, [
        compare("jax", theirs, TWINSGD, Estimate(1, mean[None], error[None] ** 2), same_estimator=False)
    ]
