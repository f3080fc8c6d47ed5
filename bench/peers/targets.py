"""Judges the results against the project's speed targets."""

from __future__ import annotations

from statistics import geometric_mean

from .cases import ESTIMATED, INFLUENCE, MODELS, NETWORKS, OPTIMIZERS, TARGETS, THROUGHPUT
from .options import GPU_PEERS, SAME_JOB_PEERS
from .results import MEASURES, Results

GPU_LARGEST_D = 128


def judge(results: Results) -> list[dict[str, str]]:
    cpu = results.on("cpu")
    gpu = [race for race in results.on("cuda") if race.d <= GPU_LARGEST_D]
    gpu_cases = sum(case.d <= GPU_LARGEST_D for case in THROUGHPUT)
    cpu_peers = all(peer in race.entries for race in cpu for peer in SAME_JOB_PEERS)
    gpu_peers = all(peer in race.entries for race in gpu for peer in GPU_PEERS)
    estimated = {case.name for case in ESTIMATED}
    networks = {case.name for case in NETWORKS}
    others = results.on("cpu", plain_sgd=False)
    rows = []

    def add(
        measure: str,
        least: float,
        ratios: list[float],
        cases: int,
        every_peer: bool = True,
        mean: bool = False,
    ) -> None:
        measured, verdict = "", "not measured"
        if ratios:
            value = geometric_mean(ratios) if mean else min(ratios)
            measured, verdict = f"{value:.2f}×", "met" if value >= least else "missed"
            if len(ratios) < cases:
                verdict += f" ({len(ratios)} of {cases} cases)"
            if not every_peer:
                verdict += " (not every peer ran)"
            if not results.all_agree:
                verdict += " (but answers disagree)"
        rows.append({"measure": measure, "target": f"≥ {least:g}×", "measured": measured, "verdict": verdict})

    for measure, label in MEASURES.items():
        leads = [race.lead(measure) for race in cpu]
        over_jax = [ratio for race in cpu if (ratio := race.ratio("jax", measure)) is not None]
        add(f"One core, {label}: fastest peer, worst case", 1, leads, len(THROUGHPUT), cpu_peers)
        add(
            f"One core, {label}: fastest peer, geometric mean",
            2,
            leads,
            len(THROUGHPUT),
            cpu_peers,
            mean=True,
        )
        add(f"One core, {label}: JAX, geometric mean", 3, over_jax, len(THROUGHPUT), mean=True)
        over_optax = [race.lead(measure) for race in others if race.case not in estimated | networks]
        add(f"One core, {label}: JAX with Optax, worst case", 3, over_optax, len(OPTIMIZERS))
        over_vmap = [race.lead(measure) for race in others if race.case in estimated]
        add(f"One core, {label}: JAX with an estimated P, worst case", 2, over_vmap, len(ESTIMATED))
        for device, place, least in (("cpu", "One core", 2.5), ("cuda", "GPU", 3)):
            leads = [
                race.lead(measure) for race in results.on(device, plain_sgd=False) if race.case in networks
            ]
            add(
                f"{place}, {label}: softmax and a network, fastest peer, worse case",
                least,
                leads,
                len(NETWORKS),
            )
    sooner = [row.ratio for row in results.times_to_error if row.case == INFLUENCE.name]
    add("Time to every row's influence, at a median error of 5% (extrapolated)", 10, sooner, 1)
    sooner = [row.ratio for row in results.times_to_error if row.case in estimated]
    add("Time to 1% error with an estimated P: worse case (extrapolated)", 10, sooner, len(ESTIMATED))
    plain_times = [row for row in results.times_to_error if row.case not in estimated]
    for (count, target), least in zip(TARGETS, (60, 100, 30), strict=True):
        times = [row for row in plain_times if (row.checkpoints, row.target) == (count, target)]
        add(
            f"Time to {target:.2%} error at {count} of 20 checkpoints: worse model (extrapolated)",
            least,
            [t.ratio for t in times],
            len(MODELS),
        )
        if any(row.error_reached > target * 1.001 for row in times):
            rows[-1]["verdict"] = "missed (twinsgd stopped short of that error)"
    for measure, label in MEASURES.items():
        leads = [race.lead(measure) for race in gpu]
        add(f"GPU, {label}: fastest peer, worst case at d ≤ {GPU_LARGEST_D}", 20, leads, gpu_cases, gpu_peers)
    return rows
