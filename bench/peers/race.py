"""Runs one case's independent pairs through every contender in turn."""

from __future__ import annotations

import time
from collections.abc import Sequence

from . import sklearn_peer
from .estimates import Agreement, Estimate, compare, pooled
from .exact import exact_moments
from .inputs import Inputs
from .options import SAME_JOB_PEERS, Effort
from .problem import AnyProblem, Classifier, Quadratic, set_up
from .program import Program
from .results import TWINSGD, Entry, Race
from .timing import fresh_seed, run_job, simulators, tune

STRAGGLER_FACTOR = 2.5


def timed_set_up(inputs: Inputs) -> float:
    start = time.perf_counter()
    set_up(inputs)
    return time.perf_counter() - start


def race(
    program: Program, inputs: Inputs, peers: Sequence[str], device: str, effort: Effort
) -> tuple[Race, list[Agreement]]:
    case, problem = inputs.case, set_up(inputs)
    last, work = [case.steps], case.pairs * case.steps
    tuned = {peer: tune(peer, problem, device) for peer in peers if peer in SAME_JOB_PEERS}
    entries = {TWINSGD: Entry()} | {peer: Entry(batch=each.simulator.batch) for peer, each in tuned.items()}
    estimates: dict[str, list[Estimate]] = {name: [] for name in entries}
    best = max(each.probed_rate for each in tuned.values())
    for peer, each in tuned.items():
        # JAX has a target of its own, so it is always timed in full.
        if effort.spare_stragglers and peer != "jax" and each.probed_rate * STRAGGLER_FACTOR < best:
            entries[peer].straggler = True
            entries[peer].rates["steps"].append(each.probed_rate)

    def steps_alone(name: str) -> float:
        if name == TWINSGD:
            return program.run(inputs, device, last, case.pairs, fresh_seed()).pair_steps_per_second
        timed = run_job(tuned[name].simulator, case, last, effort.seconds / 2)
        return timed.pairs * case.steps / timed.seconds

    def whole_command(name: str, set_up_seconds: float) -> float:
        if name == TWINSGD:
            outcome = program.run(inputs, device, case.checkpoints, case.pairs, fresh_seed())
            estimates[name].append(outcome.estimate)
            return work / outcome.wall_seconds
        timed = run_job(tuned[name].simulator, case, case.checkpoints, effort.seconds)
        estimates[name].append(timed.estimate)
        if entries[name].straggler:  # a noisy probe can fall below what the full run then achieves
            (probed,) = entries[name].rates["steps"]
            entries[name].rates["steps"] = [max(probed, timed.pairs * case.steps / timed.seconds)]
        entries[name].scaled |= timed.pairs != case.pairs
        return work / (set_up_seconds + timed.seconds * case.pairs / timed.pairs)

    for round_number in range(effort.rounds):
        order = list(entries)[:: -1 if round_number % 2 else 1]
        for name in order:
            if not entries[name].straggler:
                entries[name].rates["steps"].append(steps_alone(name))
        set_up_seconds = timed_set_up(inputs)
        for name in order:
            if not entries[name].straggler or round_number == 0:
                entries[name].rates["whole"].append(whole_command(name, set_up_seconds))
    if "sklearn" in peers and not isinstance(problem, Classifier):
        entries["sklearn"] = Entry()
        entries["sklearn"].rates["steps"].append(
            sklearn_peer.pair_steps_per_second(problem, effort.seconds / 4)
        )
    agreements = _agreements(problem, {name: pooled(parts) for name, parts in estimates.items()})
    return Race(case.name, device, case.d, case.pairs, case.steps, entries), agreements


def check(program: Program, inputs: Inputs, peers: Sequence[str], device: str) -> list[Agreement]:
    """Compares the answers without timing them."""
    case, problem = inputs.case, set_up(inputs)
    estimates = {TWINSGD: program.run(inputs, device, case.checkpoints, case.pairs, fresh_seed()).estimate}
    for peer in peers:
        if peer in SAME_JOB_PEERS:
            estimates[peer] = run_job(simulators(peer, problem, device)[-1], case, case.checkpoints).estimate
    return _agreements(problem, estimates)


def _agreements(problem: AnyProblem, estimates: dict[str, Estimate]) -> list[Agreement]:
    ours = estimates[TWINSGD]
    found = [compare(name, each, TWINSGD, ours) for name, each in estimates.items() if name != TWINSGD]
    if isinstance(problem, Quadratic) and problem.case.optimizer == "sgd":
        exact = exact_moments(problem)
        found += [compare(name, each, "exact", exact) for name, each in estimates.items()]
    return found
