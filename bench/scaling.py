"""How the whole command's time and memory grow, on the CPU. Runs alternate, and medians are reported."""

import statistics
from typing import Any

from harness import Run, run

ROUNDS = 3
BASE = {"n": 1024, "steps": 4096, "schedule.eta": 0.05}
Job = tuple[dict[str, Any], int]


def model(kind: str, d: int) -> dict[str, Any]:
    if kind == "logistic":
        return {"model": f"{{ kind = 'logistic', data = {{ rows = 2048, d = {d} }} }}", "replicates": 256}
    return {"model": f"{{ d = {d}, H.decay = 1, Sigma = 'H' }}", "replicates": 2048}


def alternate(first: Job, second: Job) -> tuple[float, Run, Run]:
    rounds = [
        [run(settings, "--threads", str(threads), read=False) for settings, threads in (first, second)]
        for _ in range(ROUNDS)
    ]
    return statistics.median(b.seconds / a.seconds for a, b in rounds), rounds[-1][0], rounds[-1][1]


def report(name: str, first: Job, second: Job) -> None:
    ratio, before, after = alternate(first, second)
    print(f"| {name} | {ratio:.2f}× | {before.megabytes:.0f} to {after.megabytes:.0f} MB |", flush=True)


def seeds(count: int) -> dict[str, Any]:
    return {"sweep.seed": f"{{ from = 1, to = {count}, count = {count} }}"}


def main() -> None:
    print("| Change | Time | Peak memory |\n|---|---|---|")
    for kind in ("quadratic", "logistic"):
        base = BASE | model(kind, 16)
        many = base | {"replicates": 10 * base["replicates"]}
        report(f"{kind}, one thread instead of two", (many, 2), (many, 1))
        report(f"{kind}, 10× the steps", (base, 1), (base | {"steps": 40960}, 1))
        report(f"{kind}, 10× the replicates", (base, 1), (many, 1))
        report(f"{kind}, d from 16 to 160", (base, 1), (base | model(kind, 160), 1))
    small = BASE | model("quadratic", 8) | {"n": 256, "steps": 1000, "replicates": 128}
    report("10,000 small points instead of 1,000", (small | seeds(1000), 2), (small | seeds(10_000), 2))
    report(
        "10,000 small points instead of one large one",
        (small | {"replicates": 1_280_000}, 2),
        (small | seeds(10_000), 2),
    )
    start_up = statistics.median(run(small | {"replicates": 16}).seconds for _ in range(21))
    print(f"\nA run of 16 replicates takes {1000 * start_up:.0f} ms, with its store and report.")


if __name__ == "__main__":
    main()
