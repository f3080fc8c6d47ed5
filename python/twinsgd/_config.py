"""Turns Python values into the settings of an experiment. All checking is left to the engine."""

import json
import numbers
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import _core

Config = str | os.PathLike[str] | Mapping[str, Any] | None

# Tables whose keys are set one by one, so that an override keeps the file's other keys.
SECTIONS = ("model", "schedule", "sweep")
# An array that large would be copied more than once before the engine could refuse it.
MOST_CELLS = 2**29


def _is_sparse(value: Any) -> bool:
    return hasattr(value, "toarray")


def _dense(key: str, value: Any) -> "np.ndarray[Any, np.dtype[np.float64]]":
    if _is_sparse(value):
        if value.shape[0] * value.shape[-1] > MOST_CELLS:
            raise ValueError(f"{key} of shape {value.shape} is too large to hold densely; keep fewer columns")
        value = value.toarray()
    try:
        if np.iscomplexobj(value):
            raise TypeError("it is complex")
        if isinstance(value, pd.DataFrame | pd.Series):
            value = value.to_numpy(dtype=np.float64, na_value=np.nan)
        return np.ascontiguousarray(np.ma.filled(np.ma.asarray(value, dtype=np.float64), np.nan))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{key} must hold only real numbers: {error}") from None


def _label(value: Any) -> str:
    if pd.isna(value):
        return ""
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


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
        swept = key.lower().startswith("sweep.")
        name = key[len("sweep.") :] if swept else key
        name = _core.full_key(name.removesuffix("_"))
        if not swept:
            self.experiment.set(name, self.toml(name, value))
        elif isinstance(value, Mapping) and not {"from", "to", "count"} & set(value):
            for inner, item in value.items():
                self.set(f"sweep.{name}.{inner}", item)
        elif isinstance(value, Iterable) and not isinstance(value, Mapping | str):
            self.experiment.set(f"sweep.{name}", f"[{', '.join(self.toml(name, item) for item in value)}]")
        else:
            self.experiment.set(f"sweep.{name}", self.toml(name, value))

    def attach(self, table: Any, labels: list[str], columns: list[str]) -> str:
        self.attached += 1
        name = f"array {self.attached}"
        self.experiment.attach(name, table, labels, columns)
        return f'{{ array = "{name}" }}'

    def data_set(self, key: str, value: Any) -> str:
        if not isinstance(value, tuple | list) or len(value) != 2:
            raise ValueError(f"{key} must be a path, a pair (X, y), or a dict for synthetic rows")
        features, labels = value
        table = _dense(key, features)
        column = np.asarray(labels, dtype=object)
        if table.ndim != 2 or column.shape not in [(len(table),), (len(table), 1)] or table.size == 0:
            raise ValueError(
                f"{key} needs X and y of shapes (rows, d) and (rows,), not {table.shape} and {column.shape}"
            )
        names = [str(name) for name in features.columns] if isinstance(features, pd.DataFrame) else []
        return self.attach(table, [_label(label) for label in column.ravel()], names)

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
        if key == "model.data":
            return self.data_set(key, value)
        if key == "schedule.values" and getattr(value, "ndim", 0) == 1:
            return self.attach(_dense(key, value)[None], [], [])
        if _is_sparse(value) or getattr(value, "ndim", 1) == 2:
            return self.attach(_dense(key, value), [], [])
        if isinstance(value, np.ndarray) and value.ndim == 0:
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
    # Only one model takes data, so naming it is optional here.
    if overrides.get("data") is not None:
        builder.set("model.kind", "logistic")
    # A dict's sweep goes after its other keys, which would otherwise unsweep them.
    for key, value in [
        *sorted(settings.items(), key=lambda item: item[0].startswith("sweep")),
        *overrides.items(),
    ]:
        builder.set(key, value)
    return experiment
