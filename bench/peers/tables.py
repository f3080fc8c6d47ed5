"""The results as Markdown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from statistics import geometric_mean, median

from .estimates import Z_LIMIT
from .options import PEERS
from .results import MEASURES, TWINSGD, Race, Results
from .targets import judge

DEVICES = {"cpu": "One core", "cuda": "GPU"}
LABELS = {
    TWINSGD: "twinsgd",
    "numba": "numba",
    "jax": "JAX",
    "torch": "PyTorch",
    "torch-compile": "torch.compile",
    "sklearn": "scikit-learn (other job)",
}
NOTES = """\
In brackets is how many times faster twinsgd is: the median over alternating runs. All work in f32, but for
twinsgd with an estimated P, which takes f64. The peers' import and compile time is left out.
They draw from a cheaper generator than twinsgd's Philox.

- † Far behind, so timed once; its steps alone come from a short probe.
- ‡ Ran a different number of pairs; its simulation time is scaled to the job.
- scikit-learn cannot do the same job: it reshuffles, measures nothing, and has least squares in place of the
  quadratic. It is left out of the fastest peer and of the agreement check."""
EXTRAPOLATION_NOTE = """\
The peer's time is extrapolated: its measured rate, times the work that the variance of a large plain run
requires. On the curve it retires pairs as checkpoints pass, and pays nothing for the extra checkpoints or for
starting short pairs."""
AGREEMENT_NOTE = f"""\
Each peer is compared with twinsgd, and on the quadratic each contender with the exact moments. A difference
above {Z_LIMIT:g} standard errors at any checkpoint fails. The resolution is, for each metric, the relative
error in twinsgd that the sharpest comparison would catch at the median checkpoint."""


def markdown(results: Results) -> str:
    parts = [
        "## Targets",
        _table(["Against", "Target", "Measured", "Verdict"], map(dict.values, judge(results))),
    ]
    for device, place in DEVICES.items():
        for measure, label in MEASURES.items() if results.on(device, plain_sgd=False) else ():
            title = f"## {place}, other methods beside JAX, {label}: million pair-steps/s"
            parts += [title, _throughput(results.on(device, plain_sgd=False), measure)]
        races = results.on(device)
        if not races:
            parts += [f"## {place}", "Not measured."]
            continue
        for measure, label in MEASURES.items():
            parts += [f"## {place}, {label}: million pair-steps/s", _throughput(races, measure)]
        parts.append(NOTES)
    if results.times_to_error:
        parts += [
            "## Time to a given error in stability",
            _time_to_error(results),
            EXTRAPOLATION_NOTE,
        ]
    parts += [
        "## Agreement",
        _agreement(results),
        AGREEMENT_NOTE,
        "## Machine",
        _table(["Part", "Version"], results.machine.items()),
    ]
    return "\n\n".join(parts)


def _table(header: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def _cell(race: Race, name: str, measure: str) -> str:
    rate, ratio = race.rate(name, measure), race.ratio(name, measure)
    if rate is None or ratio is None:
        return ""
    if name == TWINSGD:
        return _number(rate / 1e6)
    entry = race.entries[name]
    mark = "†" * entry.straggler + "‡" * (entry.scaled and measure == "whole")
    return f"{_number(rate / 1e6)} ({_number(ratio)}×){mark}"


def _throughput(races: Sequence[Race], measure: str) -> str:
    peers = [peer for peer in PEERS if any(race.rate(peer, measure) for race in races)]
    rows = [
        [
            race.case,
            f"{race.pairs:,}",
            *(_cell(race, name, measure) for name in [TWINSGD, *peers]),
            f"**{_number(race.lead(measure))}×**",
        ]
        for race in races
    ]
    means = [geometric_mean([r for race in races if (r := race.ratio(peer, measure))]) for peer in peers]
    lead = geometric_mean([race.lead(measure) for race in races])
    rows.append(["Geometric mean", "", "", *(f"{_number(mean)}×" for mean in means), f"**{_number(lead)}×**"])
    return _table(
        ["Case", "Pairs", "twinsgd", *(LABELS[peer] for peer in peers), "Against the fastest"], rows
    )


def _time_to_error(results: Results) -> str:
    header = [
        "Case",
        "Checkpoints",
        "twinsgd, s",
        "Target",
        "Its error",
        "Peer",
        "Pairs needed",
        "Peer, s (extrapolated)",
    ]
    rows = [
        [
            row.case,
            str(row.checkpoints),
            _number(median(row.twinsgd_seconds)),
            f"{row.target:.2%}",
            f"{row.error_reached:.2%}",
            LABELS[row.peer],
            f"{row.peer_pairs:,.0f}",
            _number(median(row.peer_seconds)),
            f"**{_number(row.ratio)}×**",
        ]
        for row in results.times_to_error
    ]
    return _table([*header, "Ratio"], rows)


def _agreement(results: Results) -> str:
    rows = []
    for case, group in results.agreements.items():
        ours = [each.resolution for each in group if TWINSGD in each.left + each.right]
        failed = ", ".join(f"{each.left} and {each.right}" for each in group if not each.holds)
        rows.append(
            [
                case,
                f"{max(each.worst_z for each in group):.1f}",
                ", ".join(f"{min(metric):.0%}" for metric in zip(*ours, strict=True)),
                f"**disagree:** {failed}" if failed else "agree",
            ]
        )
    return _table(["Case", "Largest difference, standard errors", "Resolution", "Verdict"], rows)
