"""Time to a given error: twinsgd really runs, and the peer's time is extrapolated from its rate."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .cases import TARGETS
from .estimates import Agreement, Estimate, compare, pooled
from .inputs import Inputs
from .options import SAME_JOB_PEERS, Effort
from .problem import set_up
from .program import Program
from .race import timed_set_up
from .results import TWINSGD, TimeToError
from .timing import fresh_seed, run_job, tune

CEILING = 10**8
# Hits are rare at early checkpoints, so their variance needs many more pairs, which can be short.
EARLY_STEPS, EARLY_PAIRS, LATE_PAIRS = 64, 1 << 19, 1 << 16


def time_to_error(
    program: Program, inputs: Inputs, peers: Sequence[str], effort: Effort
) -> tuple[list[TimeToError], list[Agreement]]:
    case, problem = inputs.case, set_up(inputs)
    tuned = {peer: tune(peer, problem, "cpu") for peer in peers if peer in SAME_JOB_PEERS}
    fastest = max(tuned, key=lambda peer: tuned[peer].probed_rate)

    # An estimated preconditioner costs too much for the larger targets, and for so many pairs.
    targets, late_pairs = (TARGETS[:1], 4 * case.pairs + 4096) if case.points else (TARGETS, LATE_PAIRS)
    late = program.run(inputs, "cpu", case.checkpoints, late_pairs * effort.job_scale, fresh_seed()).estimate
    mean, variance = late.mean[:, 0].copy(), late.variance[:, 0].copy()
    if not case.points:
        times = [t for t in case.checkpoints if t <= EARLY_STEPS]
        early = program.run(inputs, "cpu", times, EARLY_PAIRS * effort.job_scale, fresh_seed()).estimate
        mean[: len(times)], variance[: len(times)] = early.mean[:, 0], early.variance[:, 0]

    jobs = [(case.checkpoints[-count:], target) for count, target in targets]
    peer_runs, set_up_seconds, our_runs = [], [], []
    for _ in range(effort.rounds):
        set_up_seconds.append(timed_set_up(inputs))
        peer_runs.append(run_job(tuned[fastest].simulator, case, case.checkpoints[-1:], effort.seconds))
        our_runs.append(
            [program.run(inputs, "cpu", job, CEILING, fresh_seed(), target) for job, target in jobs]
        )
    rates = np.array([run.pairs * case.steps / run.seconds for run in peer_runs])

    rows, agreements = [], []
    for (job, target), outcomes in zip(jobs, zip(*our_runs, strict=True), strict=True):
        needed = variance / (target * mean) ** 2
        # A pair retires once no later checkpoint needs it.
        alive = np.maximum.accumulate(needed[::-1])[::-1][-len(job) :]
        pair_steps = alive @ np.diff([0, *job])
        rows.append(
            TimeToError(
                case=case.name,
                checkpoints=len(job),
                target=target,
                peer=fastest,
                peer_pairs=float(alive[0]),
                peer_seconds=(set_up_seconds + pair_steps / rates).tolist(),
                twinsgd_seconds=[outcome.wall_seconds for outcome in outcomes],
                error_reached=max(_largest_relative_error(outcome.estimate) for outcome in outcomes),
            )
        )
    theirs = pooled([run.estimate for run in peer_runs])
    ours = pooled([outcomes[0].estimate for outcomes in our_runs])
    agreements.append(
        compare(fastest, theirs, TWINSGD, Estimate(late.count, late.mean[-1:], late.variance[-1:]))
    )
    agreements.append(compare(fastest, theirs, f"{TWINSGD}, default", ours, same_estimator=False))
    return rows, agreements


def _largest_relative_error(estimate: Estimate) -> float:
    return float((np.sqrt(estimate.variance / estimate.count) / estimate.mean).max())
