"""The CUDA back end from the command line, on simulated GPUs."""

import os
import re
import signal
import subprocess
import time

import numpy as np
import pytest

LOGISTIC = "model={ kind = 'logistic', data = { rows = 50, d = 5 } }"
# About a minute of a thousand cores, so that `auto` wants a GPU on any machine.
LARGE = [LOGISTIC, "steps=1e4", "replicates=1e8"]


def means(folder):
    return [float(row["mean"]) for row in folder.rows("results")]


def run_auto(program, settings, *arguments, **options):
    program.backend = "auto"
    return program.run(program.config(), "out", *arguments, settings=settings, **options)


def first_message(program, settings, *arguments, **options):
    program.backend = "auto"
    process = program.start(
        *program.run_arguments(program.config(), "large", *arguments, settings=settings), **options
    )
    line = process.stderr.readline()
    process.kill()
    process.communicate()
    return line


def test_cuda_without_a_device_is_an_error_and_auto_says_why_it_uses_the_cpu(emulated):
    env = {"TWINSGD_EMULATED_DEVICES": "0"}
    emulated.run(emulated.config(), "out", env=env, code=1)
    assert "no CUDA-capable device" in emulated.stderr
    message = first_message(emulated, LARGE, env=env)
    assert message == "twinsgd: using the CPU: no CUDA-capable device is detected\n"


def test_auto_leaves_the_gpu_unopened_for_a_small_run(emulated):
    assert run_auto(emulated, []).record["backend"] == "cpu"
    assert emulated.stderr == "twinsgd: using the CPU: this run is too small to gain from a GPU\n"
    assert not (emulated.folder / "counts.json").exists()


def test_auto_goes_by_the_experiment_and_the_card_but_not_the_shard_or_threads(emulated):
    large_card = {"TWINSGD_EMULATED_MULTIPROCESSORS": "1000"}
    whole = first_message(emulated, LARGE, env=large_card)
    assert whole.startswith("twinsgd: using emulated GPU: by estimate")
    assert first_message(emulated, LARGE, "--shard", "7/100000", "--threads", 1, env=large_card) == whole
    slow_card = {"TWINSGD_EMULATED_MULTIPROCESSORS": "1", "TWINSGD_EMULATED_F64_SLOWDOWN": "64"}
    message = first_message(emulated, [*LARGE, "precision=f64"], env=slow_card)
    assert message.startswith("twinsgd: using the CPU: by estimate")


def test_auto_counts_the_pilots_that_the_cpu_must_run_in_any_case(emulated):
    # Each point's pilot is more work than its replicates, which a GPU therefore cannot make up for.
    settings = [LOGISTIC, "steps=1e6", "replicates=16", "sweep.seed={ from = 1, to = 9999, count = 9999 }"]
    message = first_message(emulated, settings, env={"TWINSGD_EMULATED_MULTIPROCESSORS": "1000"})
    on_cpu, with_cuda = map(float, re.findall(r"([\d.]+) s ", message))
    assert on_cpu / 2 < with_cuda < on_cpu


def test_a_resumed_folder_keeps_its_back_end(cli, emulated):
    settings = ["replicates=20", "steps=5"]
    before = emulated.run(emulated.config(), "out", settings=settings).tables()
    again = run_auto(emulated, settings)
    assert (again.record["backend"], again.record["pair_steps"], again.tables()) == ("cuda", 0, before)
    cli.run(cli.config(), "large", settings=[*LARGE, "replicates=256"])
    assert (
        first_message(emulated, LARGE) == "twinsgd: using the CPU: this folder's stored work was done there\n"
    )


@pytest.mark.parametrize("model", ["model.Sigma={ decay = 1, rotate = 3 }", LOGISTIC])
def test_cuda_agrees_with_the_cpu_to_rounding(cli, emulated, model):
    settings = [model, "estimator=weighted", "precision=f64", "replicates=50", "sweep.steps=[20, 70]"]
    cpu = means(cli.run(cli.config(), "cpu", settings=settings))
    assert means(emulated.run(emulated.config(), "cuda", settings=settings)) == pytest.approx(cpu, rel=1e-10)


@pytest.mark.parametrize("name", ["heart_scale", "sonar.csv"])
def test_compiled_kernels_agree_with_the_cpu_on_real_data(cli, simulated, root, shared, name):
    config = root / "examples" / "logistic.toml"
    settings = [f"model.data={shared / 'data' / name}", "replicates=16", "steps=512"]
    cpu = means(cli.run(config, "cpu", settings=settings))
    assert means(simulated.run(config, "cuda", settings=settings)) == pytest.approx(cpu, rel=1e-4)
    assert any("WholeTwinStep" in kernel for kernel in simulated.counts["instructions_by_kernel"])


def kernels_of(program):
    return " ".join(program.counts["instructions_by_kernel"])


def test_the_optimizers_agree_with_the_cpu_on_real_data(cli, simulated, root, shared):
    config = root / "examples" / "optimizers.toml"
    settings = [f"model.data={shared / 'data' / 'heart_scale'}", "replicates=16", "steps=80"]
    cpu = means(cli.run(config, "cpu", settings=settings))
    # Adam divides by a gradient's size, which magnifies the rounding of one near zero.
    assert means(simulated.run(config, "cuda", settings=settings)) == pytest.approx(cpu, rel=2e-3)
    assert "SharedBaseStep" in kernels_of(simulated)
    assert "WideRowStep" not in kernels_of(simulated)
    assert "each_place_kernel" not in kernels_of(simulated)


def test_cublas_agrees_with_the_cpu_on_real_data(cli, simulated, root, shared):
    config = root / "examples" / "logistic.toml"
    settings = [f"model.data={shared / 'data' / 'a1a'}", "replicates=16", "steps=256"]
    cpu = means(cli.run(config, "cpu", settings=settings))
    assert means(simulated.run(config, "cuda", settings=settings)) == pytest.approx(cpu, rel=1e-4)
    assert "cublasSgemm" in kernels_of(simulated)


def test_cublas_and_thrust_give_the_same_bytes_in_any_wave_shard_or_resume(simulated):
    config = simulated.config()
    settings = ["model={ kind = 'logistic', data = { rows = 20, d = 65 } }", "preconditioner=jacobi"]
    settings += ["replicates=800", "steps=3", "checkpoints=1", "twins=1", "n=4"]
    single = simulated.run(config, "single", settings=settings).tables()
    assert "cublasSgemm" in kernels_of(simulated)
    assert "DeviceMergeSort" in kernels_of(simulated)
    waves = simulated.counts["products"]
    small = simulated.run(config, "small", settings=settings, env={"TWINSGD_GPU_MEMORY_MB": "1"})
    assert small.tables() == single
    assert simulated.counts["products"] > waves
    simulated.run(config, "resumed", settings=[*settings, "replicates=300"])
    assert simulated.run(config, "resumed", settings=settings).tables() == single
    for shard in range(3):
        simulated.run(config, f"parts/shard-{shard}-of-3", "--shard", f"{shard}/3", settings=settings)
    simulated.call("merge", "parts", "--out", "parts")
    assert simulated.out("parts").tables() == single


def test_two_gpus_small_waves_shards_and_failed_allocations_change_no_byte(emulated):
    config = emulated.config()
    settings = ["replicates=1100", "steps=6", "twins=2", "sweep.n=[8, 30]"]
    single = emulated.run(config, "single", settings=settings).tables()
    for name, value in [
        ("EMULATED_DEVICES", "2"),
        ("GPU_MEMORY_MB", "0.3"),
        ("EMULATED_ALLOCATION", "300000"),
    ]:
        assert (
            emulated.run(config, name, settings=settings, env={f"TWINSGD_{name}": value}).tables() == single
        )
    for shard in range(3):
        emulated.run(config, f"parts/shard-{shard}-of-3", "--shard", f"{shard}/3", settings=settings)
    emulated.call("merge", "parts", "--out", "parts")
    assert emulated.out("parts").tables() == single
    emulated.run(config, "resumed", settings=[*settings, "replicates=300"])
    assert emulated.run(config, "resumed", settings=settings).tables() == single
    emulated.run(config, "none", settings=settings, env={"TWINSGD_EMULATED_ALLOCATION": "5000"}, code=1)
    assert "too little free memory" in emulated.stderr
    emulated.run(config, "absent", "--devices", "0,3", code=1)
    assert "device 3" in emulated.stderr


def test_many_tiny_points_with_dense_norms_keep_to_the_memory_budget(simulated):
    settings = ["model={ kind = 'logistic', data = { rows = 300, d = 40 } }", "replicates=3", "steps=4"]
    settings += ["preconditioner=jacobi", "sweep.schedule.eta={ from = 0.01, to = 0.1, count = 50 }"]
    free = simulated.run(simulated.config(), "free", settings=settings).tables()
    assert simulated.counts["peak_bytes"] > 2**20
    held = simulated.run(simulated.config(), "held", settings=settings, env={"TWINSGD_GPU_MEMORY_MB": "1"})
    assert simulated.counts["peak_bytes"] <= 2**20
    assert held.tables() == free


@pytest.mark.parametrize("estimator", ["auto", "weighted"])
def test_a_kernel_that_disagrees_with_the_cpu_stops_the_run_and_stores_nothing(simulated, estimator):
    settings = [LOGISTIC, "replicates=16", "twins=16", f"estimator={estimator}"]
    # Approximate instructions then err by 1%.
    env = {"TWINSGD_EMULATED_ERROR_SIGN": "50000"}
    simulated.run(simulated.config(), "out", settings=settings, env=env, code=1)
    assert "disagrees with the CPU" in simulated.stderr
    assert not (simulated.folder / "out" / "results.csv").exists()
    again = simulated.run(simulated.config(), "out", settings=settings)
    assert again.record["pair_steps"] == 16 * 16 * 200


def test_a_card_without_native_code_says_that_it_compiles(emulated):
    settings = ["replicates=2", "steps=2"]
    emulated.run(emulated.config(), "a", settings=settings, env={"TWINSGD_EMULATED_CAPABILITY": "86"})
    assert "no native code for emulated GPU (sm_86)" in emulated.stderr
    emulated.run(emulated.config(), "b", settings=settings)
    assert "native" not in emulated.stderr


def test_ctrl_c_stops_a_wave_and_keeps_the_folder_sound(simulated):
    settings = [LOGISTIC, "steps=1e9", "checkpoints=1", "replicates=4"]
    process = simulated.start(*simulated.run_arguments(simulated.config(), "out", settings=settings))
    while not (simulated.folder / "out" / "store.sqlite").exists():
        time.sleep(0.01)
    time.sleep(0.5)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=120)
    assert process.returncode == 130
    assert [row["status"] for row in simulated.out("out").rows("points")] == ["partial"]


def test_doctor_checks_each_back_end(emulated):
    report = emulated.call("doctor")
    assert "cuda emulated GPU: ok" in report
    assert "FAILED" not in report


@pytest.mark.parametrize(
    ("model", "preconditioner", "most"),
    [
        ("{ kind = 'logistic', data = { rows = 512, d = 16 } }", "identity", 125),
        ("{ kind = 'logistic', data = { rows = 512, d = 9 } }", "{ decay = 1, rotate = 1 }", 125),
        ("{ d = 16, H.decay = 1 }", "identity", 20),
    ],
)
def test_instructions_for_each_twin_step(simulated, model, preconditioner, most):
    settings = [f"model={model}", f"preconditioner={preconditioner}", "metrics=stability_H"]
    settings += ["n=1024", "steps=4096", "checkpoints=1", "replicates=32", "estimator=weighted"]
    out = simulated.run(simulated.config(), "out", settings=settings)
    assert 1 < simulated.counts["instructions"] / out.record["pair_steps"] <= most


POOL_OF_4096 = "model={ kind = 'logistic', data = { rows = 4096, d = 16 } }"


@pytest.mark.parametrize(
    ("settings", "most"),
    [
        ([POOL_OF_4096], 1000),
        ([POOL_OF_4096, "optimizer.momentum=0.9", "batch=32", "steps=128", "sampling=reshuffle"], 2600),
        ([POOL_OF_4096, "optimizer=adam"], 4800),
        (["model.d=16", "optimizer=adam"], 2400),
        ([POOL_OF_4096, "optimizer=adam", "twins=16"], 18400),
        (["model.d=16", "optimizer.momentum=0.9"], 2000),
    ],
)
def test_instructions_for_each_replicate_and_draw(simulated, settings, most):
    usual = ["n=1024", "steps=4096", "checkpoints=20", "replicates=64", "schedule.eta=0.01"]
    simulated.run(simulated.config(), "out", settings=[*usual, *settings])
    assert most / 2 < simulated.counts["instructions"] / (64 * 4096) <= most


def test_twins_that_are_not_yet_hit_are_not_stepped(simulated):
    each = []
    for n in (8, 100_000):
        settings = [LOGISTIC, f"n={n}", "estimator=plain", "metrics=stability_H", "optimizer=adam"]
        simulated.run(simulated.config(), f"{n}", settings=[*settings, "steps=1000", "replicates=256"])
        by_kernel = simulated.counts["instructions_by_kernel"]
        each.append(sum(count for kernel, count in by_kernel.items() if "SharedBaseStep" in kernel))
    assert each[1] < 0.65 * each[0]


@pytest.mark.parametrize("model", ["model.d=16", LOGISTIC])
def test_the_points_of_a_sweep_share_their_launches_and_waits(simulated, model):
    settings = [model, "replicates=32", "steps=48", "checkpoints=4"]
    settings += ["sweep.schedule.eta={ from = 0.001, to = 0.1, count = 100 }"]
    simulated.run(simulated.config(), "out", settings=settings, env={"TWINSGD_EMULATED_COUNT_ONLY": "1"})
    assert 0 < simulated.counts["launches"] + simulated.counts["products"] <= 100
    assert 0 < simulated.counts["waits"] <= 50


def test_one_row_of_moments_comes_back_for_each_cell(emulated):
    bytes_back = []
    for replicates in (256, 2048):
        settings = [f"replicates={replicates}", "steps=4", "checkpoints=[1, 4]", "twins=2"]
        emulated.run(emulated.config(), f"r{replicates}", settings=settings)
        bytes_back.append(emulated.counts["bytes_back"])
    trial_replicates, checkpoints, metrics, moment_bytes = 8, 2, 3, 48
    assert bytes_back == 2 * [(1 + trial_replicates) * checkpoints * metrics * moment_bytes]


def test_no_library_is_looked_for_in_the_working_directory(cli):
    for path in [cli.path, *cli.path.parents[1].glob("lib/twinsgd/*.so")]:
        listing = subprocess.check_output(
            ["readelf", "-d", path], text=True, env=os.environ | {"LC_ALL": "C"}
        )
        for line in listing.splitlines():
            if "RUNPATH" in line or "RPATH" in line:
                folders = line[line.index("[") + 1 : line.rindex("]")].split(":")
                assert all(folder.startswith(("/", "$ORIGIN")) for folder in folders), line


@pytest.mark.parametrize(("precision", "tolerance"), [("f32", 1e-4), ("f64", 1e-10)])
@pytest.mark.parametrize("setting", ["preconditioner=inverse-hessian", "model.kind=least-squares"])
def test_the_cpus_sparse_risks_are_the_gpus_dense_ones(cli, emulated, precision, tolerance, setting):
    random = np.random.default_rng(1)
    rows = random.normal(size=(601, 70)) * (random.random((601, 70)) < 0.05)
    np.save(cli.folder / "pool.npy", np.column_stack([rows, random.choice([-1, 1], 601)]))
    settings = [
        "model={ kind = 'logistic', data = 'pool.npy', label = 71 }",
        setting,
        f"precision={precision}",
    ]
    settings += ["metrics=[excess_risk, loss_stability, generalization_gap]", "twins=1", "estimator=weighted"]
    settings += ["replicates=20", "steps=30", "schedule.eta=0.01"]
    cpu = means(cli.run(cli.config(), "cpu", settings=settings))
    assert means(emulated.run(cli.config(), "cuda", settings=settings)) == pytest.approx(cpu, rel=tolerance)


def test_a_network_is_mostly_multiply_adds_and_more_runs_take_no_more_launches(simulated):
    text = "n = 200\nbatch = 100\ncheckpoints = 1\nmetrics = ['stability_I']\nestimator = 'plain'\n"
    text += "optimizer = 'adam'\nschedule.eta = 0.003\n"
    text += "model = { kind = 'mlp', data = { rows = 500, d = 40, classes = 10 }, standardize = true }\n"
    counts = {}
    for steps, replicates in (10, 2), (30, 2), (10, 8):
        settings = [f"steps={steps}", f"replicates={replicates}"]
        simulated.run(simulated.config(text), f"{steps}-{replicates}", "--no-report", settings=settings)
        counts[steps, replicates] = simulated.counts
    # The difference leaves out the guard and the start, which a longer run would dwarf.
    more = {name: counts[30, 2][name] - counts[10, 2][name] for name in ("multiply_adds", "instructions")}
    assert more["multiply_adds"] >= more["instructions"] / 2
    assert counts[10, 8]["launches"] == counts[10, 2]["launches"]
