"""The command line. It imports no numerical library, since those must wait for the environment."""

from __future__ import annotations

import argparse
import os
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from .cases import ALL, Case
from .environment import REPOSITORY

SAME_JOB_PEERS = ("numba", "jax", "torch", "torch-compile")
GPU_PEERS = ("jax", "torch", "torch-compile")
PEERS = (*SAME_JOB_PEERS, "sklearn")


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds: float  # a peer starts no further batch after this long
    job_scale: int
    spare_stragglers: bool  # peers far behind are run once


QUICK = Effort(rounds=3, seconds=0.7, job_scale=1, spare_stragglers=True)
THOROUGH = Effort(rounds=7, seconds=4.0, job_scale=4, spare_stragglers=False)


@dataclass(frozen=True)
class Options:
    cases: list[Case]
    peers: list[str]
    devices: list[str]
    effort: Effort
    core: int
    data: Path
    json: Path
    chart: Path | None
    load: list[Path]


def parse() -> Options:
    parser = argparse.ArgumentParser(
        prog="bench/compare",
        description="Time twinsgd beside its peers, check that the answers agree, and print Markdown tables. "
        "Exits 1 if answers disagree or a run fails; a missed target is a result.",
        epilog="Cases: " + ", ".join(case.name for case in ALL) + ". TWINSGD names the program to time, "
        "and TWINSGD_PEERS_PYTHON an interpreter that already has the peers.",
    )
    cores, devices = sorted(os.sched_getaffinity(0)), ["cpu", "cuda"]
    add = parser.add_argument
    add("--cases", nargs="+", default=["*"], metavar="GLOB", help="such as 'logistic-*' (default: all)")
    add("--peers", nargs="+", default=list(PEERS), choices=PEERS, help="default: all")
    add("--devices", nargs="+", default=devices, choices=devices, help="default: cpu, and cuda if present")
    add("--thorough", action="store_true", help="larger jobs and more rounds, for every peer")
    add("--core", type=int, default=cores[-1], choices=cores, metavar="N", help="default: the last one")
    add(
        "--data",
        type=Path,
        default=REPOSITORY.parent / "shared/data",
        metavar="DIR",
        help="holds the data sets",
    )
    add("--json", type=Path, default=REPOSITORY / "build/compare.json", help="default: build/compare.json")
    add("--chart", type=Path, metavar="SVG", help="also draw a bar chart")
    add("--load", nargs="+", type=Path, default=[], metavar="JSON", help="join earlier results; time nothing")
    args = parser.parse_args()
    for pattern in args.cases:
        if not any(fnmatch(case.name, pattern) for case in ALL):
            parser.error(f"no case matches '{pattern}'; --help lists them")
    if not set(args.peers) & set(SAME_JOB_PEERS):
        parser.error("--peers needs one that does the same job: " + ", ".join(SAME_JOB_PEERS))
    for path in args.load:
        if not path.is_file():
            parser.error(f"--load: no file {path}")
    return Options(
        cases=[case for case in ALL if any(fnmatch(case.name, pattern) for pattern in args.cases)],
        peers=[peer for peer in PEERS if peer in args.peers],
        devices=[device for device in devices if device in args.devices],
        effort=THOROUGH if args.thorough else QUICK,
        core=args.core,
        data=args.data.resolve(),
        json=args.json,
        chart=args.chart,
        load=args.load,
    )
