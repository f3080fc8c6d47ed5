"""Set-up runs on OpenBLAS's vector kernels, and on no threads of its own."""

import platform
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernels named here are x86's")


@pytest.mark.parametrize("simd", ["", "SSE4"])
def test_the_kernels_follow_the_instruction_set_whatever_openblas_would_pick(cli, simd):
    flags = Path("/proc/cpuinfo").read_text().split()
    best = "SkylakeX" if "avx512vl" in flags else "Haswell" if "avx2" in flags else "Nehalem"
    # This is what OpenBLAS takes on a processor that it does not know.
    output = cli.call("doctor", env={"OPENBLAS_CORETYPE": "Prescott", "TWINSGD_SIMD": simd})
    assert f"OpenBLAS kernels for {'Nehalem' if simd else best}\n" in output


def test_importing_the_package_starts_no_thread_and_leaves_the_environment_alone(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    script = (
        "import os, numpy, pandas, matplotlib; threads = lambda: len(os.listdir('/proc/self/task')); "
        "before = threads(); import twinsgd; print(threads() - before, flush=True); "
        "os.system('echo $OPENBLAS_NUM_THREADS ${OPENBLAS_CORETYPE:-unset}')"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["0", "2", "unset"]
