"""How the time and the error of a default run on the CPU change as its pool grows."""

import statistics

from harness import run

ROUNDS = 5
SIZES = (3000, 30_000, 300_000)
USUAL = {"n": 1024, "steps": 4096, "schedule.eta": 0.01, "model.kind": "logistic", "model.data.d": 16}


def main() -> None:
    rounds = [
        [run(USUAL | {"model.data.rows": rows}, "--threads", "1") for rows in SIZES] for _ in range(ROUNDS)
    ]
    print(f"| Rows | Simulation | Whole command | Peak memory | Last risk's standard error |\n{'|---' * 5}|")
    for rows, runs in zip(SIZES, zip(*rounds, strict=True), strict=True):
        simulation = statistics.median(each.record["simulation_seconds"] for each in runs)
        whole = statistics.median(each.seconds for each in runs)
        error = float([row for row in runs[0].results if row["metric"] == "excess_risk"][-1]["stderr"])
        print(f"| {rows:,} | {simulation:.2f} s | {whole:.2f} s | {runs[0].megabytes:.0f} MB | {error:.2e} |")


if __name__ == "__main__":
    main()
