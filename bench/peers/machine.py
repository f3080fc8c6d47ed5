"""Describes the hardware and the library versions behind a set of results."""

from __future__ import annotations

import platform
import re
from importlib import metadata
from pathlib import Path

from threadpoolctl import threadpool_info

LIBRARIES = ("numpy", "numba", "jax", "torch", "scikit-learn")


def describe(twinsgd_version: str, gpu: str | None) -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    blas = {
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture', 'default')} kernel)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    installed = {package.name: package.version for package in metadata.distributions()}
    return {
        "CPU": model[1] if model else platform.machine(),
        **({"GPU": gpu} if gpu else {}),
        "twinsgd": " ".join(twinsgd_version.split()),
        "Python": platform.python_version(),
        **{name: installed[name] for name in LIBRARIES if name in installed},
        "BLAS": ", ".join(sorted(blas)),
    }
