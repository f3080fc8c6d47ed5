"""The package's keywords: that they are the program's keys, and the forms that only Python has."""

import inspect
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
import twinsgd
from twinsgd import _core

SMALL = {"n": 32, "steps": 40, "replicates": 1024, "checkpoints": 2, "backend": "cpu", "progress": False}
TABLES = ("", "model", "schedule", "optimizer")


@pytest.fixture
def frame():
    random = np.random.default_rng(1)
    table = pd.DataFrame(random.normal(size=(60, 3)), columns=["a", "b", "c"])
    table.insert(1, "sick", np.where(table["a"] + random.normal(size=60) > 0, "yes", "no"))
    return table


@pytest.mark.parametrize("function", [twinsgd.run, twinsgd.exact, twinsgd.inspect, twinsgd.search])
def test_the_keywords_are_the_programs_keys(function):
    own = {"config", "claim", "form", "out", "backend", "threads", "devices", "progress", "best", "overrides"}
    keywords = set(inspect.signature(function).parameters) - own
    assert {name.removesuffix("_") for name in keywords} == {key for t in TABLES for key in _core.keys_of(t)}
    assert [name for name in keywords if f"\n    {name}: " not in function.__doc__] == []


def test_the_manual_has_the_programs_keys_and_no_others(root):
    page = (root / "docs" / "configuration.md").read_text()
    text = page + "".join((root / "docs" / f"{name}.md").read_text() for name in ("sweeps", "conjectures"))
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))
    tables = (*TABLES, "average", "preconditioner", "model.data", "compare", "conjecture", "range")
    keys = {key for table in tables for key in _core.keys_of(table)}
    # Only Python writes `array`.
    assert keys - set(re.findall(r"\w+", code)) == {"array"}
    listed = re.findall(r"^\| (?:Key|`\[preconditioner\]`) \|.*\n((?:\|.*\n)+)", page, re.MULTILINE)
    cells = " ".join(row.split("|")[1] for table in listed for row in table.splitlines())
    assert len(listed) >= 5
    assert set(re.findall(r"`(\w+)", cells)) <= keys


def test_a_frame_with_its_label_is_the_same_as_x_and_y(frame):
    expected = twinsgd.run(**SMALL, eta=0.1, data=(frame.drop(columns="sick"), frame["sick"])).results
    for same, label in [(frame, "sick"), (frame, 2), (pl.from_pandas(frame), "sick")]:
        pd.testing.assert_frame_equal(twinsgd.run(**SMALL, eta=0.1, data=same, label=label).results, expected)
    with pytest.raises(ValueError, match="ill"):
        twinsgd.run(**SMALL, eta=0.1, data=frame, label="ill")


def test_test_data_and_an_estimate_are_the_same_from_files(frame, tmp_path):
    parts = {"data": frame[:40], "test_data": frame[40:]}
    for name, part in parts.items():
        part.to_csv(tmp_path / f"{name}.csv", index=False)
    keys = SMALL | {"eta": 0.01, "label": "sick", "metrics": ["test_loss", "distance"]}
    keys["preconditioner"] = {"estimate": "hessian", "damping": 0.1}
    from_files = twinsgd.run(**keys, **{name: tmp_path / f"{name}.csv" for name in parts})
    pd.testing.assert_frame_equal(twinsgd.run(**keys, **parts).results, from_files.results)


def test_a_function_is_a_schedule():
    keys = {"n": 32, "d": 2, "sweep": {"steps": [10, 30]}}
    expected = twinsgd.exact(**keys, schedule={"kind": "formula", "formula": "0.5 / (k + 2)"})
    pd.testing.assert_frame_equal(twinsgd.exact(**keys, schedule=lambda k: 0.5 / (k + 2)), expected)


def test_a_points_matrices_are_in_the_users_coordinates():
    random = np.random.default_rng(2)
    X, y = random.normal(size=(50, 3)) @ random.normal(size=(3, 3)), random.normal(size=50)
    keys = {"n": 8, "steps": 8, "eta": 0.01, "kind": "least-squares", "lambda_": 0.1, "data": (X, y)}
    problem = twinsgd.inspect(**keys, sweep={"preconditioner": ["identity", "inverse-hessian"]}).problem(1)
    H = X.T @ X / 50 + 0.1 * np.eye(3)
    optimum = np.linalg.solve(H, X.T @ y / 50)
    Sigma = np.cov((X * (X @ optimum - y)[:, None]).T, bias=True)
    for found, expected in zip(vars(problem).values(), [H, Sigma, np.linalg.inv(H), optimum], strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize(
    "keys", [{"eta": -1}, {"etta": 1}, {"eta": 1, "backend": "tpu"}, {"eta": 1, "data": "absent.csv"}]
)
def test_an_error_never_speaks_of_the_command_line(keys):
    with pytest.raises(ValueError) as raised:
        twinsgd.run(**SMALL | ({} if "data" in keys else {"d": 2}) | keys)
    assert "--" not in str(raised.value)
