"""Confines the process to one core. The libraries read these settings once, when they are imported."""

from __future__ import annotations

import contextlib
import hashlib
import importlib.util
import os
import shutil
import subprocess
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
REPOSITORY = PACKAGE.parents[1]


def find_gpu() -> str | None:
    if not shutil.which("nvidia-smi"):
        return None
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    names = answer.stdout.strip().splitlines()
    return names[0] if answer.returncode == 0 and names else None


def pin(cores: set[int]) -> None:
    """Moves every thread; later threads and child processes inherit the setting."""
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cores)


def configure(cache: Path, use_gpu: bool) -> None:
    # An override meant for old OpenBLAS builds would hold the peers to a slow kernel.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(name, None)
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # An interrupted torch.compile can leave an empty library, on which every later run would fail.
    for library_file in (cache / "torch").rglob("*.so"):
        if library_file.stat().st_size == 0:
            library_file.unlink()
    # numba notices changes to a kernel's own file, but not to the functions that it calls.
    sources = hashlib.sha256(b"".join(path.read_bytes() for path in _numba_sources())).hexdigest()[:12]
    if importlib.util.find_spec("llvmlite"):
        _widen_numba()
    os.environ.update(
        NUMBA_SLP_VECTORIZE="1",
        NUMBA_CACHE_DIR=str(cache / f"numba-{sources}"),
        JAX_PLATFORMS="cuda,cpu" if use_gpu else "cpu",
        JAX_COMPILATION_CACHE_DIR=str(cache / "jax"),
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0",
        JAX_DEFAULT_MATMUL_PRECISION="float32",  # not TF32
        JAX_CPU_ENABLE_ASYNC_DISPATCH="false",
        XLA_FLAGS="--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512",
        XLA_PYTHON_CLIENT_PREALLOCATE="false",  # PyTorch and twinsgd share the card
        TORCHINDUCTOR_CACHE_DIR=str(cache / "torch"),
        TORCHINDUCTOR_COMPILE_THREADS="1",
        MPLCONFIGDIR=str(cache / "matplotlib"),
    )


def _widen_numba() -> None:
    """On Intel, LLVM keeps to 256-bit vectors unless told otherwise, which costs numba about a quarter."""
    features = importlib.import_module("llvmlite.binding").get_host_cpu_features().flatten()
    if "+avx512f" in features:
        os.environ.setdefault("NUMBA_CPU_FEATURES", f"{features},-prefer-256-bit")


def _numba_sources() -> list[Path]:
    return [*sorted(PACKAGE.glob("numba_*.py")), PACKAGE / "streams.py", PACKAGE / "cases.py"]
