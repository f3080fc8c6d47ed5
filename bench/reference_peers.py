"""Runs the Google Benchmark and the reference peers in turn, on one core.

Usage: reference_peers.py PEERS_PY. The interpreter needs that file's peers, and scripts/test must have run.
Exits 1 if a peer is faster.
"""

import json
import os
import subprocess
import sys

from harness import program


def output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def main() -> int:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    benchmark = str(program().with_name("twinsgd_bench"))
    print("| d | twinsgd | Best reference peer | Ratio |\n|---|---|---|---|")
    ratios = []
    for d in ("8", "32", "128"):
        lines = output(sys.executable, sys.argv[1], "--model", "logistic", "--dim", d).splitlines()
        best = max(map(json.loads, lines), key=lambda peer: peer["pair_steps_per_s"])
        ours = json.loads(
            output(benchmark, f"--benchmark_filter=logistic_pairs/{d}$", "--benchmark_format=json")
        )
        rate, peer_rate = ours["benchmarks"][0]["items_per_second"], best["pair_steps_per_s"]
        ratios.append(rate / peer_rate)
        print(
            f"| {d} | {rate / 1e6:.1f} | {peer_rate / 1e6:.1f} ({best['peer']}) | {ratios[-1]:.1f}× |",
            flush=True,
        )
    return 0 if min(ratios) >= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
