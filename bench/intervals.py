"""How often the 95% interval for stability_H holds the true value. Usage: intervals.py [HEART_SCALE]

Exits 1 if the weighted estimator falls outside 92 to 98%, or below 90% on heart_scale.
"""

import sys
from pathlib import Path

from harness import HEART_SCALE, QUADRATIC, heart_model, run

SEEDS = 1000
TIMES = [1, 16, 128, 4096]
COMMON = {"steps": TIMES[-1], "checkpoints": TIMES, "metrics": "stability_H", "schedule.eta": 0.05}


def coverage(model: str, n: int, estimator: str, replicates: int, truth: dict[str, str]) -> list[float]:
    seeds = {"sweep.seed": f"{{ from = 1, to = {SEEDS}, count = {SEEDS} }}"}
    settings = COMMON | seeds | {"model": model, "n": n, "estimator": estimator, "replicates": replicates}
    covered = dict.fromkeys(TIMES, 0)
    for row in run(settings, "--no-report").results:
        value = float(row["exact"] or truth[row["t"]])
        covered[int(row["t"])] += float(row["ci_low"]) <= value <= float(row["ci_high"])
    return [100 * count / SEEDS for count in covered.values()]


def main() -> int:
    heart = Path(sys.argv[1]) if len(sys.argv) > 1 else HEART_SCALE
    cases: list[tuple[str, str, int, dict[str, str]]] = [
        ("quadratic", QUADRATIC, n, {}) for n in (1024, 100_000)
    ]
    if heart.exists():
        long_run = run(COMMON | {"model": heart_model(heart), "n": 1024, "replicates": 100_000, "seed": 0})
        cases.append(
            ("`heart_scale`", heart_model(heart), 1024, {r["t"]: r["mean"] for r in long_run.results})
        )
    else:
        print(f"leaving out heart_scale: {heart} is absent", file=sys.stderr)
    print(f"| Model | n | Estimator | Replicates | {' | '.join(f't = {t}' for t in TIMES)} |\n{'|---' * 8}|")
    sound = True
    for name, model, n, truth in cases:
        for estimator, replicates in [("weighted", 256), ("plain", 1000)]:
            rates = coverage(model, n, estimator, replicates, truth)
            print(
                f"| {name} | {n} | {estimator} | {replicates} | {' | '.join(f'{r:.1f}%' for r in rates)} |",
                flush=True,
            )
            low, high = (90, 100) if truth else (92, 98)
            sound &= estimator == "plain" or all(low <= rate <= high for rate in rates)
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
