"""The weighted estimator's gain over plain pairs, in squared error x time. Usage: gain.py [HEART_SCALE]"""

import statistics
import sys
from pathlib import Path
from typing import Any

from harness import HEART_SCALE, QUADRATIC, heart_model, run

ROUNDS = 7
COMMON = {"n": 1024, "steps": 4096, "metrics": "stability_H", "schedule.eta": 0.05}


def gains(settings: dict[str, Any], pairs: int) -> list[float]:
    """At each checkpoint. The estimators alternate, since a machine's speed drifts."""
    costs: dict[str, list[list[float]]] = {"plain": [], "weighted": []}
    for seed in range(ROUNDS):
        for estimator, replicates in [("plain", pairs), ("weighted", pairs // 8)]:
            result = run(
                COMMON | settings | {"estimator": estimator, "replicates": replicates, "seed": seed},
                "--threads",
                "1",
            )
            seconds = result.record["simulation_seconds"]
            costs[estimator].append([float(row["stderr"]) ** 2 * seconds for row in result.results])
    plain, weighted = (
        [statistics.mean(cell) for cell in zip(*rounds, strict=True)] for rounds in costs.values()
    )
    return [slow / fast for slow, fast in zip(plain, weighted, strict=True)]


def main() -> None:
    heart = Path(sys.argv[1]) if len(sys.argv) > 1 else HEART_SCALE
    cases: list[tuple[str, dict[str, Any], int]] = [("quadratic", {"model": QUADRATIC}, 100_000)]
    if heart.exists():
        logistic: dict[str, Any] = {"model": heart_model(heart)}
        decaying = {"schedule": "{ kind = 'harmonic', eta = 0.05, c = 2 }"}
        cases += [
            ("`heart_scale`", logistic, 32_000),
            ("`heart_scale`, n = 8", logistic | {"n": 8}, 2000),
            ("`heart_scale`, n = 64, steps min(0.05, 2/(k + 1))", logistic | decaying | {"n": 64}, 8000),
        ]
    else:
        print(f"leaving out heart_scale: {heart} is absent", file=sys.stderr)
    print(f"| Case | One checkpoint | Of 20: the median one | Of 20: the last |\n{'|---' * 4}|")
    for name, settings, pairs in cases:
        (alone,) = gains(settings | {"checkpoints": 1}, pairs)
        curve = gains(settings | {"checkpoints": 20}, pairs)
        print(f"| {name} | {alone:.3g}× | {curve[len(curve) // 2]:.3g}× | {curve[-1]:.3g}× |", flush=True)


if __name__ == "__main__":
    main()
