"""Frames of pandas, polars and Arrow give what the same numbers give."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import twinsgd

RANDOM = np.random.default_rng(1)
X, GROUP = RANDOM.normal(size=18).round(2), np.arange(18) % 3
Y = 2 * X + np.array([1, -2, 0.5])[GROUP] + 0.3 * RANDOM.normal(size=18)
CODES = np.c_[X, np.eye(3)[GROUP]]
FRAMES = {
    "pandas": lambda columns: pd.DataFrame(columns),
    "polars": lambda columns: pl.DataFrame(columns),
    "lazy": lambda columns: pl.LazyFrame(columns),
    "arrow": lambda columns: pa.table(columns),
}
CATEGORIES = {
    "pandas": pd.Categorical,
    "polars": lambda words: pl.Series(words, dtype=pl.Categorical),
    "lazy": lambda words: pl.Series(words, dtype=pl.Categorical),
    "arrow": lambda words: pa.array(words).dictionary_encode(),
}


def read(frame, targets=Y, **keys):
    point = twinsgd.inspect(
        n=8, steps=8, eta=0.01, kind="least-squares", data=(frame, targets), **keys
    ).points
    return point.iloc[0][["rows", "d", "f_star"]].tolist()


def fit(rows, targets):
    count, d = rows.shape
    w = np.linalg.solve(rows.T @ rows / count + 0.01 * np.eye(d), rows.T @ targets / count)
    return pytest.approx([count, d, np.mean((rows @ w - targets) ** 2) / 2 + 0.005 * w @ w])


@pytest.mark.parametrize("library", FRAMES)
@pytest.mark.parametrize("names", [["a", "b", "c"], ["10", "20", "30"], ["1.1", "1.10", "1.2"]])
def test_categories_and_their_nulls(library, names):
    words = [None if row in (0, 4) else names[group] for row, group in enumerate(GROUP)]
    frame = FRAMES[library]({"x": X, "c": CATEGORIES[library](words)})
    expected = fit(np.delete(CODES, [0, 4], 0), np.delete(Y, [0, 4]))
    assert read(frame, categorical="one-hot", missing="drop-rows") == expected
    with pytest.raises(ValueError, match=r'column 2 \("c"\).*one-hot'):
        read(frame, missing="drop-rows")


@pytest.mark.parametrize("library", FRAMES)
def test_names_and_missing_numbers(library):
    frame = FRAMES[library]({"extra": X**2, "x": [None, *X[1:].tolist()]})
    assert read(frame, drop=["extra"], missing="drop-rows") == fit(X[1:, None], Y[1:])


@pytest.mark.parametrize("library", FRAMES)
@pytest.mark.parametrize("categorical", ["error", "one-hot"])
def test_dates_are_refused_by_name_until_they_are_dropped(library, categorical):
    frame = FRAMES[library]({"x": X, "day": [datetime.datetime(2024, 1, 1 + group) for group in GROUP]})
    with pytest.raises(ValueError, match=r'column 2 \("day"\)'):
        read(frame, categorical=categorical)
    assert read(frame, drop=["day"], categorical=categorical) == fit(X[:, None], Y)


@pytest.mark.parametrize("series", [pl.Series, lambda values: pa.chunked_array([values])])
def test_targets_with_a_null(series):
    targets = series([None, *Y[1:].tolist()])
    assert read(X[:, None], targets, missing="drop-rows") == fit(X[1:, None], Y[1:])


def test_exact_warns_of_a_point_that_it_leaves_out():
    with pytest.warns(UserWarning, match="point 1"):
        exact = twinsgd.exact(steps=8, d=2, eta=0.1, sweep={"n": np.logspace(1, 2, 3)})
    assert set(exact["point"]) == {0, 2}
