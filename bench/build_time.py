"""Times the README's first command from a clean checkout, with no compiler cache.

Usage: build_time.py [COMMIT ...]. The default is the last release and HEAD. The commits are built at the
same time, so that a drift in the machine's speed affects them alike. For a time on the clock, name only one.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LAST_RELEASE = "b5f0874"


@dataclass
class Build:
    cpu_seconds: float
    wall_seconds: float
    steps: list[tuple[float, str]]  # Seconds and output, slowest first.


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(commit: str) -> Build:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
        environment = {**os.environ, "CCACHE_DISABLE": "1", "TWINSGD_BUILD": f"{folder}/build"}
        cpu, wall = cpu_seconds_of_children(), time.monotonic()
        command = ["scripts/twinsgd", "run", "examples/quadratic.toml"]
        subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
        rows = [line.split("\t") for line in Path(folder, "build/.ninja_log").read_text().splitlines()[1:]]
        steps = sorted((((int(row[1]) - int(row[0])) / 1000, row[3]) for row in rows), reverse=True)
        return Build(cpu_seconds_of_children() - cpu, time.monotonic() - wall, steps)


def main() -> None:
    commits = sys.argv[1:] or [LAST_RELEASE, "HEAD"]
    # Each has a process of its own, whose children are then its build alone.
    with ProcessPoolExecutor(len(commits)) as pool:
        builds = list(pool.map(build, commits))
    first = builds[0]
    for commit, this in zip(commits, builds, strict=True):
        print(
            f"{commit}: {this.cpu_seconds:.0f} s of CPU time ({this.cpu_seconds / first.cpu_seconds:.0%}), "
            f"{this.wall_seconds:.0f} s on the clock; slowest compile "
            f"{this.steps[0][0]:.0f} s ({this.steps[0][0] / first.steps[0][0]:.0%})"
        )
        for seconds, output in this.steps:
            if seconds >= 5:
                print(f"  {seconds:4.0f} s  {output}", flush=True)


if __name__ == "__main__":
    main()
