"""Arrays and DataFrames as people really hold them. The expected values were computed with NumPy."""

import numpy as np
import pandas as pd
import pytest
import twinsgd

X = np.array([[1.5, 0.2], [-0.7, 1], [0.9, -1.2], [-1.1, 0.4], [0.3, 0.8], [2, -0.5]])
Y = np.array([1, 0, 1, 0, 0, 1])
WHOLE = (6, 2, 0.1126167719, 0.425249029)
SITES = pd.DataFrame(X, columns=["u", "v"]).assign(site=list("aabbab"))


def points(config=None, **keys):
    return twinsgd.inspect(config, **{"n": 64, "steps": 16, "eta": 0.01} | keys).points


def facts(**keys):
    return pytest.approx(tuple(points(**keys).loc[0, ["rows", "d", "f_star", "H_max"]]), rel=1e-8)


class ForeignArray:
    """Like JAX's, whose entries are arrays of no dimensions that claim to be iterable."""

    def __init__(self, values):
        self.values = np.asarray(values)
        self.ndim, self.item = self.values.ndim, self.values.item

    def __iter__(self):
        return (ForeignArray(value) for value in self.values)


def test_masked_values_are_missing():
    masked = np.ma.array(Y, mask=[0, 0, 0, 0, 1, 1])
    assert facts(data=(X, masked), missing="drop-rows") == (4, 2, 0.07230074857, 0.3783232012)
    with pytest.raises(ValueError, match="row 5"):
        points(data=(X, masked))
    with pytest.raises(ValueError, match="masked"):
        points(Sigma=np.ma.array([1.0, 2.0], mask=[0, 1]))


def test_indices_that_differ_are_refused():
    frame, labels = pd.DataFrame(X).sort_values(0), pd.Series(Y)
    with pytest.raises(ValueError, match="different indices"):
        points(data=(frame, labels))
    assert facts(data=(frame, labels.loc[frame.index])) == WHOLE


def test_drop_by_number_or_name():
    with pytest.raises(ValueError, match='"0" or "1"'):
        points(data=(pd.DataFrame(X), Y), drop=[1])
    assert facts(data=(X, Y), drop=[1]) == (6, 1, 0.3222933922, 0.1570833333)
    assert facts(data=(pd.DataFrame(X), Y), drop=["0"]) == (6, 1, 0.3222933922, 0.1570833333)
    assert facts(data=(SITES, Y), drop=["site"]) == WHOLE


def test_missing_values_and_text_among_numbers():
    cells = pd.DataFrame(X).convert_dtypes()
    cells.iloc[0, 0] = pd.NA
    for same in (cells, cells.values, np.where(cells.isna(), "?", X.astype(str))):
        assert facts(data=(same, Y), missing="mean") == (6, 2, 0.2097617422, 0.3610427269)


def test_numbers_from_other_libraries():
    assert tuple(points(H=ForeignArray([2.0, 0.5])).loc[0, ["d", "H_max", "H_min"]]) == (2, 2, 0.5)
    assert points(d=3, eta="1e-3")["d"][0] == 3
    swept = points(d=3, sweep={"n": np.geomspace(64, 1024, 5)})
    assert list(swept["n"]) == list(swept["sample_size"]) == [64, 128, 256, 512, 1024]


def test_one_hot_matches_pandas():
    frame = SITES.assign(grade=pd.Categorical([3, 1, 1, 2, 3, 2]))
    coded = points(data=(frame, Y), categorical="one-hot")
    assert coded["f_star"][0] == pytest.approx(
        points(data=(pd.get_dummies(frame), Y))["f_star"][0], rel=1e-12
    )
    assert coded["d"][0] == 7
    assert "site" in coded["input"][0]
    with pytest.raises(ValueError, match=r"site.*model\.categorical"):
        points(data=(frame, Y), keep=["grade"])


def test_real_targets_need_their_kind(tmp_path):
    targets = X @ [1, 2]
    with pytest.raises(ValueError, match="least-squares"):
        points(data=(X, targets))
    (tmp_path / "fit.toml").write_text("model.kind = 'least-squares'")
    for table in (
        points(data=(X, targets), kind="least-squares"),
        points(tmp_path / "fit.toml", data=(X, targets)),
    ):
        assert table["model"][0] == "least-squares"
        assert table["optimum_norm"][0] == pytest.approx(np.sqrt(5), rel=0.05)


def test_a_search_over_arrays_leaves_an_instance_that_stands_alone(tmp_path):
    keys = {"n": 20, "steps": 5, "checkpoints": 1, "metrics": ["stability_I"], "categorical": "one-hot"}
    keys |= {"data": (SITES.assign(grade=pd.Categorical([3, 1, 1, 2, 3, 2])), Y), "drop": ["u"]}
    keys |= {"preconditioner": np.eye(6) + 0.1}
    found = twinsgd.search(
        {"conjecture": [{"name": "mine", "metric": "stability_I", "upper": "eta^2/n"}]},
        "mine",
        search={"eta": {"from": 0.01, "to": 1, "scale": "log"}},
        out=tmp_path,
        backend="cpu",
        progress=False,
        **keys,
    )
    assert (found.verdict, found.t, list(found.settings)) == ("violated", 5, ["schedule.eta"])
    alone, given = twinsgd.inspect(found.config).points, points(**keys)
    for column in ("d", "f_star", "kappa_PH"):
        assert alone[column][0] == pytest.approx(given[column][0], rel=1e-12)
