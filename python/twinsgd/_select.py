"""Chooses the points that a figure shows."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol

import pandas as pd

Width = Literal["column", "page"] | float | None
TIMES = ("t", "epochs", "gradients")


class Tables(Protocol):
    """What a figure needs of a result."""

    run: dict[str, Any]
    results: pd.DataFrame
    claims: pd.DataFrame
    points: pd.DataFrame
    best: pd.DataFrame | None
    ranking: pd.DataFrame | None


def column_in(table: pd.DataFrame, name: str) -> str:
    """A swept key may be given without its table, as `eta`."""
    matches = [name] if name in table else [column for column in table if str(column).endswith(f".{name}")]
    if len(matches) != 1:
        raise ValueError(f"{name!r} is neither a swept key nor another column; they are {list(table)}")
    return str(matches[0])


def varied_keys(result: Tables) -> list[str]:
    return [key for key in result.run["swept_keys"] if result.points[key].nunique() > 1]


def tuned_keys(result: Tables) -> list[str]:
    return list(result.run.get("compare", {}).get("best_over", []))


def keys_behind(result: Tables, column: str) -> list[str]:
    """The swept keys that change a column of points."""
    keys = varied_keys(result)
    if column in result.run["swept_keys"]:
        return [column]
    valid = result.points[result.points[column].notna()].assign(all=0)
    others = {key: ["all", *(other for other in keys if other != key)] for key in keys}
    return [key for key in keys if valid.groupby(others[key])[column].nunique().max() > 1]


def choose_points(
    result: Tables, free: list[str], at: Mapping[str, Any]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Holds each other key at a given value, its best, or else its first. Also says where; None is best."""
    points, held = result.points, {}
    at = {column_in(points, key): value for key, value in at.items()}
    ranked = pd.DataFrame() if result.ranking is None else result.ranking.dropna(subset="rank")
    tuned = [key for key in tuned_keys(result) if key not in [*free, *at] and len(ranked)]
    for key in result.run["swept_keys"]:
        if key not in at and (key in free or key in tuned or points[key].nunique() == 1):
            continue
        value = at.get(key, (ranked if len(ranked) else points)[key].iloc[0])
        if not (points[key] == value).any():
            raise ValueError(f"no point has {key} = {value!r}; its values are {list(points[key].unique())}")
        points = points[points[key] == value]
        held[key] = value
    if tuned:
        keys = [key for key in result.run["swept_keys"] if key in tuned or key not in tuned_keys(result)]
        winners = result.points[result.points["point"].isin(ranked["point"])]
        points = points.merge(winners[keys].drop_duplicates(), on=keys)
    return points, held | dict.fromkeys(tuned)


def times_of(result: Tables, rows: pd.DataFrame, unit: str) -> "pd.Series[Any]":
    """Each row's t, in updates, epochs or gradients."""
    if unit == "t":
        return rows["t"]
    points = result.points.set_index("point")
    if "batch_size" not in points:
        raise ValueError(f"this folder does not record the batch size that {unit} need; repeat its run")
    batch = rows["point"].map(points["batch_size"])
    if unit == "gradients":
        return rows["t"] * batch
    return rows["t"] / (rows["point"].map(points["sample_size"]) // batch).clip(lower=1)
