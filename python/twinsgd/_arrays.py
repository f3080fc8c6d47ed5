"""Turns arrays and DataFrames into the tables that the engine takes."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# An array that large would be copied more than once before the engine could refuse it.
MOST_CELLS = 2**29


@dataclass
class Table:
    values: NDArray[np.float64]
    labels: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    # The words that a column's values index; none where its numbers are the categories.
    categories: dict[int, list[str]] = field(default_factory=dict)


def is_sparse(value: Any) -> bool:
    return hasattr(value, "toarray")


def dense(key: str, value: Any) -> NDArray[np.float64]:
    """With NaN for each missing or masked value."""
    if is_sparse(value):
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


def _objects(value: Any) -> NDArray[np.object_]:
    """With None for each masked value."""
    cells = np.array(value, dtype=object)
    if np.ma.isMaskedArray(value):
        cells[np.ma.getmaskarray(value)] = None
    return cells


def _text(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bytes):
        return value.decode()
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def _with_words(key: str, frame: pd.DataFrame) -> Table:
    """Leaves it to the engine to drop, code or refuse each column that is not numbers."""
    table = Table(np.empty(frame.shape))
    for j in range(frame.shape[1]):
        column = frame.iloc[:, j]
        try:
            table.values[:, j] = dense(key, column)
        except ValueError:
            codes, words = pd.factorize(np.array([_text(cell) for cell in column], dtype=object))
            table.values[:, j] = codes
            table.categories[j] = list(words)
    return table


def _features(key: str, features: Any) -> Table:
    try:
        table = Table(dense(key, features))
    except ValueError:
        if is_sparse(features) or np.iscomplexobj(features):
            raise
        cells = features if isinstance(features, pd.DataFrame) else _objects(features)
        if cells.ndim != 2:
            raise
        table = _with_words(key, pd.DataFrame(cells))
    if isinstance(features, pd.DataFrame):
        table.names = [str(name) for name in features.columns]
        for j, dtype in enumerate(features.dtypes):
            if isinstance(dtype, pd.CategoricalDtype):
                table.categories.setdefault(j, [])
    return table


def data_set(key: str, value: Any) -> Table:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ValueError(f"{key} must be a path, a pair (X, y), or a dict for synthetic rows")
    features, labels = value
    table = _features(key, features)
    shape, column = table.values.shape, _objects(labels)
    if len(shape) != 2 or column.shape not in [shape[:1], (*shape[:1], 1)] or table.values.size == 0:
        raise ValueError(
            f"{key} needs X and y of shapes (rows, d) and (rows,), not {shape} and {column.shape}"
        )
    indexed = isinstance(features, pd.DataFrame) and isinstance(labels, pd.Series | pd.DataFrame)
    if indexed and not features.index.equals(labels.index):
        warnings.warn(
            f"{key}: X and y have different indices, and their rows are paired by position; "
            "give y.loc[X.index] to pair them by index, or y.to_numpy() to confirm this",
            stacklevel=2,
        )
    table.labels = [_text(label) for label in column.ravel()]
    return table
