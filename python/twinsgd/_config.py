"""Turns Python values into the settings of an experiment. All checking is left to the engine."""

import json
import numbers
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._arrays import Table, data_set, dense, is_sparse

Config = str | os.PathLike[str] | Mapping[str, Any] | None

# Tables whose keys are set one by one, so that an override keeps the file's other keys.
SECTIONS = ("model", "schedule", "sweep", "search", "compare")


class _Builder:
    def __init__(self, experiment: _core.Experiment) -> None:
        self.experiment = experiment
        self.attached = 0

    def set(self, key: str, value: Any) -> None:
        if value is None:
            return
        if key.lower() in SECTIONS and isinstance(value, Mapping):
            for name, item in value.items():
                self.set(f"{key}.{name}", item)
            return
        if key.lower().startswith("search."):
            name = _core.full_key(key[len("search.") :].removesuffix("_"))
            self.experiment.set(f"search.{name}", self.toml(name, value))
            return
        swept = key.lower().startswith("sweep.")
        name = key[len("sweep.") :] if swept else key
        name = _core.full_key(name.removesuffix("_"))
        if not swept:
            self.experiment.set(name, self.toml(name, value))
        elif isinstance(value, Mapping) and not {"to", "count"} & set(value):
            for inner, item in value.items():
                self.set(f"sweep.{name}.{inner}", item)
        elif isinstance(value, Iterable) and not isinstance(value, Mapping | str):
            self.experiment.set(f"sweep.{name}", f"[{', '.join(self.toml(name, item) for item in value)}]")
        else:
            self.experiment.set(f"sweep.{name}", self.toml(name, value))

    def attach(self, table: Table) -> str:
        self.attached += 1
        name = f"array {self.attached}"
        self.experiment.attach(name, table.values, table.labels, table.names, table.categories)
        return f'{{ array = "{name}" }}'

    def toml(self, key: str, value: Any) -> str:
        if isinstance(value, bool | np.bool_):
            return "true" if value else "false"
        if isinstance(value, numbers.Integral):
            return str(int(value))
        if isinstance(value, numbers.Real):
            return repr(float(value))
        if isinstance(value, str | os.PathLike):
            return json.dumps(os.fspath(value), ensure_ascii=False)
        if isinstance(value, Mapping):
            entries = (
                f"{json.dumps(name)} = {self.toml(f'{key}.{name}', item)}" for name, item in value.items()
            )
            return f"{{ {', '.join(entries)} }}"
        if key in ("model.data", "model.test_data"):
            return self.attach(data_set(key, value))
        if key == "schedule.values" and getattr(value, "ndim", 0) == 1:
            return self.attach(Table(dense(key, value)[None]))
        if is_sparse(value) or getattr(value, "ndim", 1) == 2:
            return self.attach(Table(dense(key, value)))
        if value is np.ma.masked:
            raise ValueError(f"{key} has a masked value; fill it in")
        # The entries of a JAX or PyTorch array are arrays too.
        if getattr(value, "ndim", 1) == 0:
            return self.toml(key, value.item())
        if isinstance(value, Iterable):
            return f"[{', '.join(self.toml(key, item) for item in value)}]"
        raise ValueError(f"{key} cannot be {value!r}; give a number, text, a list, a dict or an array")


def build_experiment(config: Config, overrides: Mapping[str, Any]) -> _core.Experiment:
    if config is None or isinstance(config, Mapping):
        experiment, settings = _core.Experiment.from_text("", "config"), config or {}
    else:
        experiment, settings = _core.Experiment.from_file(Path(config)), {}
    builder = _Builder(experiment)
    if overrides.get("data") is not None and not experiment.names_a_loss():
        builder.set("model.kind", "logistic")
    # A dict's sweep goes after its other keys, which would otherwise unsweep them.
    for key, value in [
        *sorted(settings.items(), key=lambda item: item[0].startswith("sweep")),
        *overrides.items(),
    ]:
        builder.set(key, value)
    return experiment
