"""What a peer provides. In every peer the twin's sample differs in slot 0, which holds point n instead."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .problem import Problem

MAX_SAMPLE_BYTES = {"cpu": 128 << 20, "cuda": 4 << 30}


@dataclass(frozen=True)
class Simulator:
    batch: int
    run: Callable[[int, Sequence[int]], np.ndarray]  # (seed, checkpoints) -> (checkpoints, 3, batch)


def batch_sizes(problem: Problem, device: str, coordinates: Sequence[int], sample_bytes: int) -> list[int]:
    """Batches that hold these many coordinates in all, since that is what fills a cache or a GPU."""
    most = MAX_SAMPLE_BYTES[device] // sample_bytes
    return sorted({min(most, max(2, count // len(problem.keep))) for count in coordinates})
