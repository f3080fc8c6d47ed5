"""The PyTorch peers: a batch of pairs stepped eagerly, or by torch.compile in unrolled blocks."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from .cases import ETA
from .problem import Logistic, Problem, Quadratic
from .simulator import Simulator, batch_sizes

EAGER_COORDINATES = {"cpu": (1 << 12, 1 << 14), "cuda": (1 << 20, 1 << 22)}
# One size only: each further one is another compilation.
COMPILED_COORDINATES = {"cpu": (1 << 15,), "cuda": (1 << 22,)}
UNROLL = 8
BLOCK = 128  # steps whose indices are drawn by one call

Steps = Callable[..., Any]


def _quadratic_steps(state: Any, rows: Any, hits: Any, table: Any, change: Any, keep: Any) -> Any:
    w, delta = state
    for row, hit in zip(rows, hits, strict=True):
        w = torch.addcmul(table.index_select(0, row), keep, w)
        delta = torch.addcmul(keep * delta, hit, change)
    return w, delta


def _logistic_steps(w: Any, rows: Any, pool: Any, keep: Any) -> Any:
    for row in rows:
        b = pool.index_select(0, row)
        gain = torch.sigmoid(-(b * w).sum(dim=1, keepdim=True))
        w = torch.addcmul(keep * w, gain, b, value=ETA)
    return w


def _blocks(begin: int, end: int, n: int, batch: int, device: str) -> Iterator[Any]:
    """The slots of the steps from `begin` to `end`, as (steps, batch) blocks."""
    for first in range(begin, end, BLOCK):
        yield torch.randint(n, (min(BLOCK, end - first), batch), device=device)


def _apply(eager: Steps, fused: Steps | None, state: Any, per_step: Sequence[Any], *fixed: Any) -> Any:
    """Runs whole groups of UNROLL steps through the compiled function, and the rest eagerly."""
    if fused is None:
        return eager(state, *per_step, *fixed)
    for group in zip(*(part.split(UNROLL) for part in per_step), strict=True):
        state = (fused if len(group[0]) == UNROLL else eager)(state, *group, *fixed)
    return state


def _quadratic(problem: Quadratic, batch: int, device: str, fused: Steps | None) -> Simulator:
    n, d = problem.case.n, len(problem.keep)
    keep, weights = (torch.as_tensor(a, device=device) for a in (problem.keep, problem.weights))
    colour = None if problem.colour is None else torch.as_tensor(problem.colour, device=device)
    # A stateful generator cannot redraw a point, so the sample is always stored. When n is large only the
    # slots that the run reads are, numbered in order, with slot 0 still first.
    stored = min(n, problem.case.steps + 1)
    offsets = torch.arange(batch, device=device) * stored

    def points(count: int) -> Any:
        white = torch.randn(count, d, device=device)
        return white if colour is None else white @ colour

    def run(seed: int, checkpoints: Sequence[int]) -> np.ndarray:
        torch.manual_seed(seed)
        table = points(batch * stored)
        change = points(batch) - table[offsets]
        renumbered = None if stored == n else _renumbered_slots(n, checkpoints[-1], batch, device)
        state, values = (torch.zeros_like(change), torch.zeros_like(change)), []
        for begin, end in zip([0, *checkpoints], checkpoints, strict=False):
            fresh = _blocks(begin, end, n, batch, device)
            for slots in fresh if renumbered is None else renumbered[begin:end].split(BLOCK):
                per_step = slots + offsets, (slots == 0).float()[..., None]
                state = _apply(_quadratic_steps, fused, state, per_step, table, change, keep)
            w, delta = state
            values.append(torch.cat([weights[:2] @ (delta * delta).T, weights[2:] @ (w * w).T]))
        return np.asarray(torch.stack(values).cpu())

    return Simulator(batch, run)


def _renumbered_slots(n: int, steps: int, batch: int, device: str) -> Any:
    """(steps, batch) uniform slots, each renamed after a step that reads it; slot 0 keeps its name."""
    slots = torch.randint(n, (batch, steps), device=device)
    names = torch.empty((batch, n), dtype=torch.int32, device=device)
    names.scatter_(1, slots, torch.arange(1, steps + 1, dtype=torch.int32, device=device).expand(batch, -1))
    names[:, 0] = 0
    return names.gather(1, slots).T.contiguous()


def _logistic(problem: Logistic, batch: int, device: str, fused: Steps | None) -> Simulator:
    n, (pool_rows, d) = problem.case.n, problem.pool.shape
    arrays = problem.keep, problem.pool, problem.H, problem.ridge
    keep, pool, H, ridge = (torch.as_tensor(a, device=device) for a in arrays)
    offsets = torch.arange(batch, device=device) * (n + 1)

    def measure(state: Any) -> Any:
        w, delta = state[:batch], state[batch:] - state[:batch]
        risk = torch.zeros(batch, device=device)
        if problem.wants_risk:
            tiles = w.split(256 if device == "cpu" else 16384)
            losses = torch.cat([torch.nn.functional.logsigmoid(tile @ pool.T).mean(dim=1) for tile in tiles])
            risk = (w * w) @ ridge - losses - problem.f_star
        return torch.stack([(delta @ H * delta).sum(dim=1), (delta * delta).sum(dim=1), risk])

    def run(seed: int, checkpoints: Sequence[int]) -> np.ndarray:
        torch.manual_seed(seed)
        members = torch.randint(pool_rows, (batch * (n + 1),), dtype=torch.int32, device=device)
        state, values = torch.zeros(2 * batch, d, device=device), []  # the bases, then the twins
        for begin, end in zip([0, *checkpoints], checkpoints, strict=False):
            for slots in _blocks(begin, end, n, batch, device):
                rows = members.take(slots + offsets)
                rows = torch.cat([rows, torch.where(slots == 0, members[offsets + n], rows)], dim=1)
                state = _apply(_logistic_steps, fused, state, [rows], pool, keep)
            values.append(measure(state))
        return np.asarray(torch.stack(values).cpu())

    return Simulator(batch, run)


def _simulators(problem: Problem, device: str, coordinates: Sequence[int], compiled: bool) -> list[Simulator]:
    torch.set_flush_denormal(True)
    if isinstance(problem, Quadratic):
        fused = torch.compile(_quadratic_steps, dynamic=False) if compiled else None
        stored = min(problem.case.n, problem.case.steps) * len(problem.keep)
        return [
            _quadratic(problem, b, device, fused)
            for b in batch_sizes(problem, device, coordinates, 4 * stored)
        ]
    fused = torch.compile(_logistic_steps, dynamic=False) if compiled else None
    return [
        _logistic(problem, b, device, fused)
        for b in batch_sizes(problem, device, coordinates, 4 * problem.case.n)
    ]


def simulators(problem: Problem, device: str) -> list[Simulator]:
    return _simulators(problem, device, EAGER_COORDINATES[device], compiled=False)


def compiled_simulators(problem: Problem, device: str) -> list[Simulator]:
    torch.compiler.reset()  # or the cases' shapes would pass the recompilation limit, and run eagerly
    return _simulators(problem, device, COMPILED_COORDINATES[device], compiled=True)
