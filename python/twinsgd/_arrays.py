"""Turns arrays and DataFrames into the tables that the engine takes."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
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


def _as_series(column: nw.Series[Any]) -> "pd.Series[Any]":
    if column.dtype.is_numeric() and column.null_count() == 0:
        return pd.Series(column.to_numpy())
    categorical = column.dtype in (nw.Categorical, nw.Enum)
    return pd.Series(column.to_list(), dtype="category" if categorical else object)


def _as_pandas(value: Any) -> Any:
    """A frame or series of polars or Arrow, with its names, categories and nulls; all else as it is."""
    if isinstance(value, pd.DataFrame | pd.Series):
        return value
    given = nw.from_native(value, allow_series=True, pass_through=True)
    if isinstance(given, nw.LazyFrame):
        given = given.collect()
    if isinstance(given, nw.DataFrame):
        return pd.DataFrame({name: _as_series(given.get_column(name)) for name in given.columns})
    return _as_series(given) if isinstance(given, nw.Series) else value


def _holds_times(value: Any) -> bool:
    """NumPy would turn dates and durations into counts of some unit."""
    dtypes = value.dtypes if isinstance(value, pd.DataFrame) else [getattr(value, "dtype", None)]
    return any(getattr(dtype, "kind", "") in ("M", "m") for dtype in dtypes)


def dense(key: str, value: Any) -> NDArray[np.float64]:
    """With NaN for each missing or masked value."""
    value = _as_pandas(value)
    if is_sparse(value):
        if value.shape[0] * value.shape[-1] > MOST_CELLS:
            raise ValueError(f"{key} of shape {value.shape} is too large to hold densely; keep fewer columns")
        value = value.toarray()
    try:
        if np.iscomplexobj(value):
            raise TypeError("it is complex")
        if _holds_times(value):
            raise TypeError("it has dates or durations")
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


def _names_categories(column: "pd.Series[Any]") -> bool:
    """Such names are words, even where they could be read as numbers."""
    return isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.categories.dtype.kind not in "biuf"


def _by_columns(key: str, frame: pd.DataFrame) -> Table:
    """Leaves it to the engine to drop, code or refuse each column that is not numbers."""
    table = Table(np.empty(frame.shape))
    for j in range(frame.shape[1]):
        column = frame.iloc[:, j]
        if isinstance(column.dtype, pd.CategoricalDtype):
            table.categories[j] = []
        if not _names_categories(column):
            with suppress(ValueError):
                table.values[:, j] = dense(key, column)
                continue
        codes, words = pd.factorize(np.array([_text(cell) or None for cell in column], dtype=object))
        table.values[:, j] = np.where(codes < 0, np.nan, codes)
        table.categories[j] = list(words)
    return table


def _features(key: str, features: Any) -> Table:
    if isinstance(features, pd.DataFrame) and not any(dtype.kind == "c" for dtype in features.dtypes):
        table = _by_columns(key, features)
        table.names = [str(name) for name in features.columns]
        return table
    try:
        return Table(dense(key, features))
    except ValueError:
        if is_sparse(features) or np.iscomplexobj(features) or _holds_times(features):
            raise
        cells = _objects(features)
        if cells.ndim != 2:
            raise
        return _by_columns(key, pd.DataFrame(cells))


def as_frame(value: Any) -> pd.DataFrame | None:
    frame = _as_pandas(value)
    return frame if isinstance(frame, pd.DataFrame) else None


def column_named(key: str, frame: pd.DataFrame, wanted: str | int) -> str:
    """As for a file: by its number from 1, or by its name in any letter case."""
    names = [str(name) for name in frame.columns]
    if isinstance(wanted, str):
        found = [name for name in names if name == wanted] or [
            name for name in names if name.lower() == wanted.lower()
        ]
    else:
        found = [name for number, name in enumerate(names, 1) if number == wanted]
        if str(wanted) in names and found != [str(wanted)]:
            raise ValueError(f'{key}={wanted} could count from 1 or be a name; write "{wanted}" for the name')
    if len(found) != 1 or names.count(found[0]) != 1:
        raise ValueError(f"{key} names {wanted!r}, which is not one column of the frame; it has {names[:30]}")
    return found[0]


def split_frame(
    key: str, frame: pd.DataFrame, label: str | int | None
) -> tuple[pd.DataFrame, "pd.Series[Any]"]:
    frame = frame.rename(columns=str)
    usual = [name for name in frame.columns if name.lower() in ("label", "target")]
    if label is None and len(usual) != 1:
        raise ValueError(
            f'{key} is a frame, so name its column of labels with label="name", or give a pair (X, y)'
        )
    name = usual[0] if label is None else column_named("label", frame, label)
    return frame.drop(columns=name), frame[name]


def data_set(key: str, value: Any) -> Table:
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ValueError(f"{key} must be a path, a pair (X, y), a frame, or a dict for synthetic rows")
    features, labels = map(_as_pandas, value)
    table = _features(key, features)
    shape, column = table.values.shape, _objects(labels)
    if len(shape) != 2 or column.shape not in [shape[:1], (*shape[:1], 1)] or table.values.size == 0:
        raise ValueError(
            f"{key} needs X and y of shapes (rows, d) and (rows,), not {shape} and {column.shape}"
        )
    indexed = isinstance(value[0], pd.DataFrame) and isinstance(value[1], pd.Series | pd.DataFrame)
    if indexed and not features.index.equals(labels.index):
        raise ValueError(
            f"{key}: X and y have different indices; give y.loc[X.index] to pair their rows by index, "
            "or y.to_numpy() to pair them by position"
        )
    table.labels = [_text(label) for label in column.ravel()]
    return table
