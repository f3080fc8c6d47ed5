"""Works through the chosen cases and devices, and writes the outputs."""

from __future__ import annotations

import os
import sys
import tempfile
import time
from pathlib import Path

from . import environment
from .cases import CHECKS, ESTIMATED, INFLUENCE, NETWORKS, OTHER_METHODS, THROUGHPUT, TIME_TO_ERROR, Case
from .inputs import write_inputs
from .machine import describe
from .options import GPU_PEERS, Options
from .program import Program, ProgramError, find_program
from .race import check, race
from .results import Results, load, save
from .tables import markdown
from .targets import judge
from .time_to_error import time_to_error

GPU_JOB_SCALE = 512


def _say(message: str) -> None:
    print(f"bench/compare: {message}", file=sys.stderr, flush=True)


def run(options: Options, gpu: str | None, callers_environment: dict[str, str]) -> int:
    try:
        results = load(options.load) if options.load else _measure(options, gpu, callers_environment)
    except ProgramError as error:
        _say(str(error))
        return 1
    save(results, judge(results), options.json)
    print(markdown(results))
    if options.chart and results.races:
        from .chart import draw  # matplotlib is slow to import

        draw(results, options.chart)
    elif options.chart:
        _say("no chart, since no throughput case ran")
    if not results.all_agree:
        _say("the answers disagree; see the Agreement table")
    return 0 if results.all_agree else 1


def _peers_of(case: Case, peers: list[str]) -> list[str]:
    if case not in (*OTHER_METHODS, INFLUENCE):
        return peers
    return [peer for peer in peers if peer == "jax" or (peer == "torch" and case in NETWORKS)]


def _measure(options: Options, gpu: str | None, callers_environment: dict[str, str]) -> Results:
    _say("finding twinsgd, and building it if stale")
    program = find_program(callers_environment)
    results = Results(describe(program.call("--version"), gpu))
    all_cores, start = os.sched_getaffinity(0), time.perf_counter()
    for device in options.devices:
        peers = [peer for peer in options.peers if device == "cpu" or peer in GPU_PEERS]
        if device == "cuda" and not (gpu and peers):
            _say("GPU not measured: " + ("no chosen peer runs on one" if gpu else "nvidia-smi found none"))
            continue
        environment.pin({options.core} if device == "cpu" else all_cores)
        for case in options.cases:
            able = _peers_of(case, peers)
            if case.data and not (options.data / case.data).is_file():
                _say(f"skipping {case.name}: {options.data / case.data} is absent; see --data")
            elif not able:
                _say(f"skipping {case.name}: none of these peers runs it")
            elif device == "cpu" or case not in (*TIME_TO_ERROR, INFLUENCE):
                _say(f"[{time.perf_counter() - start:3.0f} s] {case.name} on {device}")
                _add_case(results, program, case, able, device, options)
                save(results, judge(results), options.json)  # an interrupted run keeps its finished cases
    return results


def _add_case(
    results: Results, program: Program, case: Case, peers: list[str], device: str, options: Options
) -> None:
    scale = options.effort.job_scale * (
        GPU_JOB_SCALE if device == "cuda" and case in THROUGHPUT + OTHER_METHODS else 1
    )
    with tempfile.TemporaryDirectory(prefix="twinsgd-inputs-") as folder:
        inputs = write_inputs(case.scaled(scale), Path(folder), options.data)
        if case in CHECKS:
            agreements = check(program, inputs, peers, device)
        elif case == INFLUENCE:
            from .influence import time_to_influence  # it imports JAX

            row, agreements = time_to_influence(program, inputs, options.effort)
            results.times_to_error.append(row)
        elif case in TIME_TO_ERROR:
            rows, agreements = time_to_error(program, inputs, peers, options.effort)
            results.times_to_error += rows
        else:
            outcome, agreements = race(program, inputs, peers, device, options.effort)
            results.races.append(outcome)
        if case in ESTIMATED and device == "cpu":
            rows, more = time_to_error(program, inputs, peers, options.effort)
            results.times_to_error += rows
            agreements += more

    results.agreements[f"{case.name} on {device}"] = agreements
