"""The counter-based generator that the peers share. It is much cheaper than twinsgd's Philox."""

from __future__ import annotations

from typing import Any

import numpy as np

GOLDEN, MIX1, MIX2 = np.uint32(0x9E3779B9), np.uint32(0x7FEB352D), np.uint32(0x846CA68B)


def bits(key: Any, counter: Any, u32: Any = np.uint32) -> Any:
    """The lowbias32 hash of a Weyl sequence. The key enters twice, or streams would be shifts of one.

    `u32` casts to 32 bits, because numba widens every integer result.
    """
    h = u32(key + counter * GOLDEN)
    h = u32((h ^ (h >> u32(16))) * MIX1 + key)
    h = u32((h ^ (h >> u32(15))) * MIX2)
    return u32(h ^ (h >> u32(16)))


def pair_keys(seed: int, pairs: int) -> np.ndarray:
    """(pairs, 2): the keys of each pair's index stream and of its sample."""
    return np.random.default_rng(seed).integers(2**32, size=(pairs, 2), dtype=np.uint32)
