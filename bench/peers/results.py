"""What a comparison measured, and its JSON file."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

from .cases import OTHER_METHODS
from .estimates import Agreement
from .options import SAME_JOB_PEERS

TWINSGD = "twinsgd"
MEASURES = {"steps": "steps alone", "whole": "whole command"}


@dataclass
class Entry:
    """One contender in one case: its pair-steps/s under each measure, round by round."""

    rates: dict[str, list[float]] = field(default_factory=lambda: {measure: [] for measure in MEASURES})
    batch: int | None = None
    scaled: bool = False  # its whole-command time was scaled up from part of the job
    straggler: bool = False


@dataclass(frozen=True)
class Race:
    case: str
    device: str
    d: int
    pairs: int
    steps: int
    entries: dict[str, Entry]

    def rate(self, name: str, measure: str) -> float | None:
        rates = self.entries[name].rates[measure] if name in self.entries else []
        return median(rates) if rates else None

    def ratio(self, peer: str, measure: str) -> float | None:
        """How many times faster twinsgd is. Runs are paired by round, because the machine's speed drifts."""
        if self.rate(peer, measure) is None:
            return None
        ours, theirs = (self.entries[name].rates[measure] for name in (TWINSGD, peer))
        if len(theirs) < len(ours):
            return median(ours) / median(theirs)
        return median(a / b for a, b in zip(ours, theirs, strict=True))

    def lead(self, measure: str) -> float:
        """The ratio to the peer that comes closest."""
        return min(ratio for peer in SAME_JOB_PEERS if (ratio := self.ratio(peer, measure)) is not None)


@dataclass(frozen=True)
class TimeToError:
    case: str
    checkpoints: int
    target: float
    peer: str
    peer_pairs: float
    peer_seconds: list[float]
    twinsgd_seconds: list[float]
    error_reached: float  # twinsgd's largest relative standard error

    @property
    def ratio(self) -> float:
        return median(a / b for a, b in zip(self.peer_seconds, self.twinsgd_seconds, strict=True))


@dataclass
class Results:
    machine: dict[str, str]
    races: list[Race] = field(default_factory=list)
    times_to_error: list[TimeToError] = field(default_factory=list)
    agreements: dict[str, list[Agreement]] = field(default_factory=dict)

    def on(self, device: str, plain_sgd: bool = True) -> list[Race]:
        others = {case.name for case in OTHER_METHODS}
        return [
            race for race in self.races if race.device == device and (race.case not in others) == plain_sgd
        ]

    @property
    def all_agree(self) -> bool:
        return all(each.holds for group in self.agreements.values() for each in group)


def save(results: Results, targets: list[dict[str, str]], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({**asdict(results), "targets": targets}, indent=1) + "\n")


def load(paths: Sequence[Path]) -> Results:
    """Joins files; where two hold the same case, the later one wins."""
    results, races, times = Results({}), {}, {}
    for path in paths:
        saved = json.loads(path.read_text())
        results.machine.update(saved["machine"])
        for race in saved["races"]:
            entries = {name: Entry(**entry) for name, entry in race["entries"].items()}
            races[race["case"], race["device"]] = Race(**{**race, "entries": entries})
        for row in saved["times_to_error"]:
            times[row["case"], row["checkpoints"], row["target"]] = TimeToError(**row)
        for name, group in saved["agreements"].items():
            results.agreements[name] = [Agreement(**each) for each in group]
    results.races, results.times_to_error = list(races.values()), list(times.values())
    return results
