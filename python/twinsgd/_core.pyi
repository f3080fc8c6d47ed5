from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ._progress import Listener

version: str

class Experiment:
    @staticmethod
    def from_file(path: Path, /) -> Experiment: ...
    @staticmethod
    def from_text(toml: str, name: str, /) -> Experiment: ...
    def names_a_loss(self) -> bool: ...
    def set(self, key: str, value: str, /) -> None: ...
    def attach(
        self,
        name: str,
        table: NDArray[np.float64],
        labels: list[str],
        columns: list[str],
        categories: dict[int, list[str]],
        /,
    ) -> None: ...

def full_key(key: str, /) -> str: ...
def keys_of(table: str, /) -> list[str]: ...
def longest_run(experiment: Experiment, /) -> int: ...
def exact_best(experiment: Experiment, /) -> str: ...
def problem(experiment: Experiment, point: int, /) -> list[tuple[int, bytes]]: ...
def inspect(experiment: Experiment, /) -> tuple[str, str, str, float, list[str]]: ...
def run(
    experiment: Experiment, out: Path, backend: str, threads: int, devices: list[int], listener: Listener, /
) -> None: ...
def search(
    experiment: Experiment,
    claim: str,
    form: str,
    out: Path,
    backend: str,
    threads: int,
    devices: list[int],
    listener: Listener,
    /,
) -> tuple[float, int, str, str, list[tuple[str, str]], list[str]]: ...
def validate(
    claims: list[str],
    thorough: bool,
    out: Path,
    backend: str,
    threads: int,
    devices: list[int],
    listener: Listener,
    /,
) -> None: ...
