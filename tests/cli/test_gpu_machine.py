"""The CUDA back end among other cards, programs and schedulers, and scripts/gpu-check."""

import os
import re
import subprocess
import sys

import pytest

TINY = ["replicates=2", "steps=2"]


def test_a_card_that_is_busy_leaves_the_next_usable(emulated):
    env = {"TWINSGD_EMULATED_DEVICES": "2", "TWINSGD_EMULATED_BUSY_DEVICE": "0"}
    assert emulated.run(emulated.config(), "out", settings=TINY, env=env).record["backend"] == "cuda"
    emulated.run(emulated.config(), "named", "--devices", "0", settings=TINY, env=env, code=1)
    assert "device 0" in emulated.stderr


def test_a_card_that_is_too_old_is_refused_by_name(emulated):
    emulated.run(emulated.config(), "out", settings=TINY, env={"TWINSGD_EMULATED_CAPABILITY": "70"}, code=1)
    assert "is sm_70, and the kernels need sm_75" in emulated.stderr


def test_the_callers_device_is_left_as_it_was(simulated):
    script = """
import ctypes, os, sys, twinsgd
runtime, device = ctypes.CDLL(os.environ["TWINSGD_CUDA_MODULE"]), ctypes.c_int()
assert runtime.cudaSetDevice(1) == 0
twinsgd.run(sys.argv[1], out="out", backend="cuda", replicates=2, steps=2)
runtime.cudaGetDevice(ctypes.byref(device))
print(device.value)
"""
    env = simulated.env | {"TWINSGD_EMULATED_DEVICES": "3"}
    command = [sys.executable, "-c", script, simulated.config()]
    assert subprocess.check_output(command, env=env, cwd=simulated.folder, text=True) == "1\n"


def test_no_wait_spins(simulated):
    settings = ["model={ kind = 'logistic', data = { rows = 50, d = 70 } }", "twins=1", *TINY]
    simulated.run(simulated.config(), "out", settings=settings)
    assert simulated.counts["waits"] > 0
    assert simulated.counts["spins"] == 0


@pytest.mark.parametrize("text", ["8G", "8 GB", "1,024", "lots", "-1", "0", "nan"])
def test_a_memory_limit_that_is_not_a_plain_number_is_refused(emulated, text):
    emulated.run(emulated.config(), "out", settings=TINY, env={"TWINSGD_GPU_MEMORY_MB": text}, code=2)
    assert f'TWINSGD_GPU_MEMORY_MB is "{text}"' in emulated.stderr
    assert not (emulated.folder / "out").exists()


@pytest.mark.parametrize(
    ("name", "value", "backend"),
    [
        ("SLURM_JOB_GPUS", "0", "cuda"),
        ("SLURM_STEP_GPUS", "2,3", "cuda"),
        ("SLURM_GPUS_ON_NODE", "1", "cuda"),
        ("SLURM_GPUS_ON_NODE", "0", "cpu"),
        ("SLURM_JOB_ID", "7", "cpu"),
    ],
)
def test_a_slurm_job_uses_the_gpus_that_it_was_given(emulated, name, value, backend):
    emulated.backend = "auto"
    assert (
        emulated.run(emulated.config(), "out", settings=TINY, env={name: value}).record["backend"] == backend
    )


def test_without_cublas_the_cpu_runs_and_the_message_says_what_to_install(simulated):
    # The real module, asking for a version that no machine has.
    module = (simulated.path.parents[1] / "lib" / "twinsgd" / "libtwinsgd_cuda.so").read_bytes()
    (simulated.folder / "module.so").write_bytes(re.sub(rb"libcublas\.so\.\d\d", b"libcublas.so.99", module))
    env = {"TWINSGD_CUDA_MODULE": str(simulated.folder / "module.so"), "SLURM_JOB_GPUS": "0"}
    simulated.run(simulated.config(), "out", settings=TINY, env=env, code=1)
    assert 'pip install "twinsgd[cuda99]"' in simulated.stderr
    simulated.backend = "auto"
    assert simulated.run(simulated.config(), "out", settings=TINY, env=env).record["backend"] == "cpu"
    assert "using the CPU: cuBLAS 99 is not installed" in simulated.stderr


def gpu_check(program, root, tools, *parts):
    """The summary's lines, with these shell scripts for NVIDIA's tools."""
    (program.folder / "bin").mkdir()
    for name, script in tools.items():
        (program.folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (program.folder / "bin" / name).chmod(0o755)
    env = {"PATH": f"{program.folder / 'bin'}:{os.environ['PATH']}", "OUT": str(program.folder / "out")}
    env |= {"TWINSGD_BUILD": str(program.path.parents[1]), "CUDA_VISIBLE_DEVICES": "2,3"}
    done = subprocess.run(
        [root / "scripts" / "gpu-check", "--sim", *parts], env=os.environ | env, check=False
    )
    return done.returncode, (program.folder / "out" / "summary.txt").read_text().splitlines()


def test_gpu_check_passes_on_the_simulator(simulated, root):
    sanitizer = f'echo "$CUDA_VISIBLE_DEVICES $*" >>"{simulated.folder}/calls"'
    code, lines = gpu_check(simulated, root, {"compute-sanitizer": sanitizer, "ncu": "echo profiled"})
    assert code == 0, lines
    passed = {line.split()[1] for line in lines if line.startswith("ok")}
    assert passed >= {
        "doctor",
        "numerical_tests",
        "same_bytes",
        "sanitize",
        "sweep",
        "compare_sweeps",
        "profile",
    }
    assert sum("simulated, so no measure of speed" in line for line in lines) == 3
    calls = (simulated.folder / "calls").read_text().splitlines()
    assert [call.split()[0] for call in calls if "DeviceMethods" in call] == ["2"] * 3


@pytest.mark.parametrize(
    ("said", "code", "word"), [("ERR_NVGPUCTRPERM", 0, "NOT RUN"), ("a crash", 1, "FAILED")]
)
def test_gpu_check_tells_a_profiler_without_permission_from_a_fault(simulated, root, said, code, word):
    found, lines = gpu_check(simulated, root, {"ncu": f"echo '==ERROR== {said}'; exit 1"}, "profiles")
    assert (found, [line.startswith(word) for line in lines]) == (code, [True] * 3)
