"""Times each estimator's whole command to a target error, on one core. Usage: estimators.py [WORD ...]

Words keep the cases whose names hold them. A ratio above 1 means that the default is faster.
"""

import statistics
import sys
import time
from collections.abc import Iterator
from typing import Any

from harness import HEART_SCALE, QUADRATIC, heart_model, run

ROUNDS = 5
MOST_SECONDS = 6  # A case starts no further round after this long.
COMMON = {"n": 1024, "steps": 4096, "checkpoints": 1, "metrics": "stability_H", "schedule.eta": 0.05}
# Plain pairs at a large n would take hours. They stop here, and their time is scaled up to the target.
MOST_PAIRS = 30_000

ESTIMATED: dict[str, dict[str, Any]] = {
    "sample Hessian": {"preconditioner.estimate": "hessian"},
    "SketchySVRG": {
        "preconditioner": "{ estimate = 'hessian', shape = 'nystrom', rank = 3, points = 32 }",
        "variance_reduction": "svrg",
        "normalize_preconditioner": "true",
    },
    "AdaHessian": {"optimizer": "adahessian", "schedule.eta": 0.003},
}

Case = tuple[str, dict[str, Any], float]


def cases() -> Iterator[Case]:
    for d in 16, 32, 64:
        for target in 0.01, 0.0025:
            yield (
                f"synthetic, d = {d}",
                {"model": f"{{ kind = 'logistic', data = {{ rows = 2048, d = {d} }} }}"},
                target,
            )
    yield "Huber, d = 32", {"model": "{ kind = 'huber', data = { rows = 2048, d = 32 } }"}, 0.005
    yield (
        "softmax, 4 classes, d = 16",
        {"model": "{ kind = 'softmax', data = { rows = 2048, d = 16, classes = 4 } }"},
        0.005,
    )
    models: dict[str, dict[str, Any]] = {"quadratic": {"model": QUADRATIC}}
    if HEART_SCALE.exists():
        heart = {"model": heart_model(HEART_SCALE)}
        yield "`heart_scale`", heart, 0.005
        models["`heart_scale`"] = heart
        models["`heart_scale`, harmonic steps"] = heart | {
            "schedule": "{ kind = 'harmonic', eta = 0.05, c = 2 }"
        }
    pool = {"model": "{ kind = 'logistic', data = { rows = 2048, d = 8 } }", "steps": 64, "batch": 8}
    for name, method in ESTIMATED.items():
        for n in 32, 512:
            # AdaHessian's tails are too heavy for less.
            yield f"{name}, n = {n}", pool | method | {"n": n}, 0.05 if name == "AdaHessian" else 0.01
    for name, model in models.items():
        for n in 4, 8, 16, 64, 1024, 10**6:
            for count in 1, 20:
                yield f"{name}, n = {n}, checkpoints = {count}", model | {"n": n, "checkpoints": count}, 0.01


def seconds_to(target: float, settings: dict[str, Any]) -> float:
    ceiling = MOST_PAIRS if settings["estimator"] == "plain" else 10**8
    result = run(settings | {"target_error": target, "replicates": ceiling}, "--threads", "1")
    if any(float(row["mean"]) == 0 for row in result.results):
        return float("inf")
    worst = max(float(row["stderr"]) / float(row["mean"]) for row in result.results)
    return result.seconds + float(result.record["simulation_seconds"]) * max(0, (worst / target) ** 2 - 1)


def main() -> None:
    print(f"| Case | Error | Default | Against `weighted` | Against `plain` |\n{'|---' * 5}|")
    for name, settings, target in cases():
        if not all(word in name for word in sys.argv[1:]):
            continue
        # The estimators alternate, since a machine's speed drifts.
        start = time.monotonic()
        rounds = [
            [
                seconds_to(target, COMMON | settings | {"estimator": each, "seed": seed})
                for each in ("auto", "weighted", "plain")
            ]
            for seed in range(ROUNDS)
            if time.monotonic() - start < MOST_SECONDS
        ]
        default = statistics.median(times[0] for times in rounds)
        weighted, plain = (statistics.median(times[i] / times[0] for times in rounds) for i in (1, 2))
        print(f"| {name} | {target:.2%} | {default:.3f} s | {weighted:.3g}× | {plain:.3g}× |", flush=True)


if __name__ == "__main__":
    main()
