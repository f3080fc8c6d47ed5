"""Counts the instructions, launches, waits and copies of the CUDA back end, under scripts/gpu-sim."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from harness import ROOT

SWEEPS = ROOT / "bench" / "sweeps"
ONE_POINT = [
    "estimator=weighted",
    "schedule.eta=0.05",
    "metrics=stability_H",
    "replicates=32",
    "checkpoints=1",
]
SMALL = [
    "sweep.schedule.eta={ from = 0.001, to = 0.1, count = 100 }",
    "replicates=32",
    "steps=48",
    "checkpoints=4",
]
# Counted runs have meaningless values, on which "auto" would go on adding replicates.
FULL = ["replicates=4096"]
DEFAULTS = ["schedule.eta=0.01", "replicates=64"]
MOMENTUM = "optimizer.momentum=0.9"
METHODS = {
    "Plain SGD": [],
    "Momentum": [MOMENTUM],
    "Momentum, batches of 32, reshuffling": [MOMENTUM, "batch=32", "steps=128", "sampling=reshuffle"],
    "Uniform averaging": ["average=uniform"],
    "Adam": ["optimizer=adam"],
}


def count(model: str, settings: list[str], *options: str) -> dict[str, Any]:
    """The simulator's counts, and the run's own record."""
    with tempfile.TemporaryDirectory() as folder:
        counts, out = Path(folder) / "counts.json", Path(folder) / "out"
        command = [str(ROOT / "scripts" / "gpu-sim"), "--counts", str(counts), *options]
        command += [
            "run",
            str(SWEEPS / f"{model}.toml"),
            "--backend",
            "cuda",
            "--no-report",
            "--out",
            str(out),
        ]
        command += [word for setting in settings for word in ("--set", setting)]
        subprocess.run(command, check=True, capture_output=True)
        return {**json.loads(counts.read_text()), **json.loads((out / "run.json").read_text())}


def main() -> None:
    print("| Method | Logistic | Quadratic |\n|---|---|---|")
    for method, settings in METHODS.items():
        each = [
            count(model, [*DEFAULTS, *settings])["instructions"] / (64 * 4096)
            for model in ("logistic", "quadratic")
        ]
        print(f"| {method} | {each[0]:,.0f} | {each[1]:,.0f} |", flush=True)
    print("\n| Model | d | PTX instructions a twin-step |\n|---|---|---|")
    for model, key in (("logistic", "model.data.d"), ("quadratic", "model.d")):
        for d in (8, 16, 32, 64, 128):
            counts = count(model, [*ONE_POINT, f"{key}={d}"])
            print(f"| {model} | {d} | {counts['instructions'] / counts['pair_steps']:.1f} |", flush=True)
    print(f"\n| Sweep | Estimator | Launches | Products | Waits | Bytes back |\n{'|---' * 6}|")
    for model in ("logistic", "quadratic", "momentum"):
        for name, settings in ((f"`{model}.toml`", FULL), (f"`{model}.toml`, small", SMALL)):
            for estimator in ("weighted", "auto"):
                counts = count(model, [*settings, f"estimator={estimator}"], "--count-only")
                cells = (f"{counts[key]:,}" for key in ("launches", "products", "waits", "bytes_back"))
                print(f"| {name} | `{estimator}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
