"""Turns Python values into the settings of an experiment. All checking is left to the engine."""

import json
import numbers
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._arrays import Table, as_frame, column_named, data_set, dense, is_sparse, split_frame
from ._messages import in_pythons_words

Config = str | os.PathLike[str] | Mapping[str, Any] | None

# Tables whose keys are set one by one, so that an override keeps the file's other keys.
SECTIONS = ("model", "schedule", "sweep", "search", "compare")
MOST_LISTED_STEPS = 20_000_000


def _dotted(settings: Iterable[tuple[str, Any]], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """With each key of [model] or [schedule] by itself, and under its full name."""
    for key, value in settings:
        if not prefix and key.lower() in ("model", "schedule") and isinstance(value, Mapping):
            yield from _dotted(value.items(), f"{key}.")
        elif value is not None:
            yield _core.full_key(prefix + key.removesuffix("_")), value


class _Builder:
    def __init__(self, experiment: _core.Experiment, label: str | int | None, steps: int) -> None:
        """`label` is that of any frame, and `steps` how far a schedule that is a function is needed."""
        self.experiment, self.label, self.steps = experiment, label, steps
        self.attached = 0
        self.has_function = False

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

    def schedule(self, step_of: Callable[[int], float]) -> str:
        self.has_function = True
        if self.steps == 0:
            return "{ eta = 1 }"
        if self.steps > MOST_LISTED_STEPS:
            raise ValueError(
                f"schedule can be a function for at most {MOST_LISTED_STEPS} steps, not {self.steps}"
            )
        steps = np.array([float(step_of(k)) for k in range(self.steps)])
        return f'{{ kind = "list", values = {self.toml("schedule.values", steps)} }}'

    def case(self, settings: Mapping[str, Any]) -> str:
        keys = dict(_dotted(settings.items()))
        if isinstance(keys.get("optimizer"), str) and any(key.startswith("optimizer.") for key in keys):
            keys["optimizer.kind"] = keys.pop("optimizer")
        entries = (
            f"{'.'.join(map(json.dumps, key.split('.')))} = {self.toml(key, item)}"
            for key, item in keys.items()
        )
        return f"{{ {', '.join(entries)} }}"

    def toml(self, key: str, value: Any) -> str:
        if key == "schedule" and callable(value):
            return self.schedule(value)
        if (
            key == "case"
            and isinstance(value, Mapping)
            and all(isinstance(item, Mapping) for item in value.values())
        ):
            value = [{"name": name, **keys} for name, keys in value.items()]
        if (
            key == "case"
            and isinstance(value, list | tuple)
            and all(isinstance(item, Mapping) for item in value)
        ):
            return f"[{', '.join(map(self.case, value))}]"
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
            frame = as_frame(value)
            return self.attach(data_set(key, value if frame is None else split_frame(key, frame, self.label)))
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


def _with_named_columns(settings: list[tuple[str, Any]]) -> tuple[list[tuple[str, Any]], str | int | None]:
    """A frame's label is taken out of it here, which would change the other columns' numbers."""
    keys = dict(settings)
    frame = as_frame(keys.get("model.data"))
    if frame is None:
        return settings, keys.get("model.label")
    named = []
    for key, value in settings:
        if key in ("model.drop", "model.keep"):
            columns = value if isinstance(value, list | tuple) else [value]
            value = [item if isinstance(item, str) else column_named(key, frame, item) for item in columns]
        if key != "model.label":
            named.append((key, value))
    return named, keys.get("model.label")


def _build(config: Config, overrides: Mapping[str, Any], steps: int) -> _Builder:
    if config is None or isinstance(config, Mapping):
        experiment, given = _core.Experiment.from_text("", "config"), config or {}
    else:
        experiment, given = _core.Experiment.from_file(Path(config)), {}
    # A dict's sweep goes after its other keys, and any cases too, since setting a key takes it out of them.
    ordered = [
        *sorted(given.items(), key=lambda item: item[0].startswith("sweep") or item[0] == "case"),
        *sorted(overrides.items(), key=lambda item: item[0] == "case"),
    ]
    settings, label = _with_named_columns(list(_dotted(ordered)))
    builder = _Builder(experiment, label, steps)
    if overrides.get("data") is not None and not experiment.names_a_loss():
        builder.set("model.kind", "logistic")
    for key, value in settings:
        builder.set(key, value)
    return builder


def build_experiment(config: Config, overrides: Mapping[str, Any]) -> _core.Experiment:
    with in_pythons_words():
        builder = _build(config, overrides, steps=0)
        # Only the engine knows how many updates there are. If it cannot tell, it says why later.
        steps = _core.longest_run(builder.experiment) if builder.has_function else 0
        return (_build(config, overrides, steps) if steps else builder).experiment
