"""Times the simulation to a 0.5% error for each method, on one core, beside plain SGD.

Usage: methods.py [WORD ...]. Words keep the methods whose names hold them.
"""

import statistics
import sys
from typing import Any

from harness import run

ROUNDS = 5
COMMON = {
    "n": 1024,
    "steps": 4096,
    "checkpoints": 1,
    "metrics": "[stability_H, excess_risk]",
    "schedule.eta": 0.05,
    "target_error": 0.005,
}
LOGISTIC = {"model": "{ kind = 'logistic', data = { rows = 4096, d = 32 } }"}
QUADRATIC = {"model": "{ d = 32, H.decay = 1, Sigma = 'H' }"}
MOMENTUM = {"optimizer.momentum": 0.9, "schedule.eta": 0.005}
BATCHES = {"batch": 32, "steps": 128, "sampling": "reshuffle"}
METHODS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "Reshuffling": (LOGISTIC, {"sampling": "reshuffle"}),
    "Momentum": (LOGISTIC, MOMENTUM),
    "Momentum, batches of 32, reshuffling": (LOGISTIC, MOMENTUM | BATCHES | {"schedule.eta": 0.016}),
    "Uniform averaging": (LOGISTIC, {"average": "uniform"}),
    "A split": (LOGISTIC, {"model.resampling": "split"}),
    "Adam, batches of 32, reshuffling": (LOGISTIC, BATCHES | {"optimizer": "adam", "schedule.eta": 0.02}),
    "Quadratic, momentum": (QUADRATIC, MOMENTUM),
}


def seconds(settings: dict[str, Any], seed: int) -> float:
    return float(
        run(COMMON | settings | {"seed": seed}, "--threads", "1", "--no-report").record["simulation_seconds"]
    )


def main() -> None:
    print("| Method | Time | Against plain SGD |\n|---|---|---|")
    for name, (model, method) in METHODS.items():
        if not all(word in name for word in sys.argv[1:]):
            continue
        # The two alternate, since a machine's speed drifts.
        rounds = [(seconds(model | method, seed), seconds(model, seed)) for seed in range(ROUNDS)]
        time = statistics.median(own for own, _ in rounds)
        print(
            f"| {name} | {time:.3f} s | {statistics.median(own / plain for own, plain in rounds):.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
