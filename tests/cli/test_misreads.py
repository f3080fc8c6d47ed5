"""Files that are easily misread give the right values, or a refusal."""

import numpy as np
import pytest

LOGISTIC = "model.kind=logistic"
KEYS = ("rows", "d", "positives", "f_star", "H_max")


def config(cli, root):
    (cli.folder / "in").symlink_to(root / "tests" / "inputs" / "easily_misread")
    return cli.config("n = 64\nsteps = 16\nschedule.eta = 0.01\n")


# The values were computed with NumPy.
@pytest.mark.parametrize(
    ("name", "settings", "values"),
    [
        ("label_not_last.csv", ["model.label=target"], (8, 4, 3, 0.5209305354, 0.179697605)),
        ("repeated_index.csv", [], (8, 2, 3, 0.6446048734, 0.7286272718)),
        ("row_numbers_gap.csv", ["model.drop=1"], (8, 2, 3, 0.277661498, 0.3941705602)),
        ("numbered_header.csv", ["model.header=true"], (8, 3, 3, 0.661746267, 0.3782016264)),
        ("arff.arff", [], (8, 2, 3, 0.3836472321, 0.3651340809)),
        (
            "categorical.csv",
            ["model.categorical=one-hot", "model.label=kind"],
            (6, 5, 3, 0.5767584927, 0.2410420374),
        ),
        ("empty_rows_first.svm", [], (208, 2, 3, 0.6914230999, 0.03085628122)),
        ("declared_width.svm", ["model.d=4"], (8, 4, 3, 0.5713624313, 0.3179737779)),
    ],
)
def test_data_sets(cli, root, name, settings, values):
    (point,) = cli.inspect(config(cli, root), LOGISTIC, f"model.data=in/{name}", *settings)
    assert [point[key] for key in KEYS] == pytest.approx(values, rel=1e-8)


@pytest.mark.parametrize(
    ("key", "name", "settings", "values"),
    [
        ("H", "series_default.csv", [], {"d": 3, "H_max": 4, "H_min": 1}),
        ("H", "series_as_documented.csv", [], {"d": 3, "H_max": 4, "H_min": 1}),
        ("H", "series_header.csv", [], {"d": 3, "H_max": 4, "H_min": 1}),
        ("Sigma", "series_header.csv", ["model.H.decay=1", "model.d=3"], {"effective_dimension": 12}),
        ("Sigma", "series_header.csv", ["model.H.decay=1", "model.d=4"], {"effective_dimension": 19.5}),
        ("H", "float32_symmetry.npy", [], {"d": 4, "H_max": 1.000000045, "H_min": 0.1000000002}),
        ("Sigma", "float32_low_rank.npy", [], {"d": 5, "effective_dimension": 13.68518661}),
        ("H", "mmwrite_duplicates.mtx", [], {"d": 2, "H_max": 4.618033989, "H_min": 2.381966011}),
    ],
)
def test_matrices(cli, root, key, name, settings, values):
    (point,) = cli.inspect(config(cli, root), f"model.{key}.file=in/{name}", *settings)
    assert {key: point[key] for key in values} == pytest.approx(values, rel=1e-7)


@pytest.mark.parametrize(
    ("settings", "code", "phrases"),
    [
        ([LOGISTIC, "model.data=in/repeated_index.csv"], 0, ["warning", "column 1", "dropped"]),
        ([LOGISTIC, "model.data=in/row_numbers_gap.csv"], 2, ["row.names", "model.drop"]),
        ([LOGISTIC, "model.data=in/label_twin.csv", "model.positive=high"], 2, ["spelling"]),
        ([LOGISTIC, "model.data=in/label_twin.csv"], 2, ["spelling"]),
        ([LOGISTIC, "model.data=in/numbered_header.csv"], 2, ["line 1", "model.header"]),
        ([LOGISTIC, "model.data=in/categorical.csv"], 2, ["shape", "colour", "model.categorical"]),
        ([LOGISTIC, "model.data=in/declared_width.svm", "model.d=2"], 2, ["model.d"]),
        (["model.Sigma.file=in/series_header.csv", "model.H.decay=1"], 2, ["header", "model.d"]),
        (["model.H.file=in/two_variables.txt"], 2, ["line 9", "two variables"]),
        (["model.H.file=in/no_banner.mtx"], 2, ["banner"]),
        (["model.Sigma=[[1e8, 1], [1, -1]]"], 2, ["semidefinite"]),
        (["model.H=[[1, 0.5], [0.5001, 1]]"], 2, ["not symmetric"]),
        (["model.d=2", "n=127.9"], 2, ["whole number"]),
    ],
)
def test_warnings_and_refusals(cli, root, settings, code, phrases):
    cli.call("inspect", config(cli, root), *(f"--set={setting}" for setting in settings), code=code)
    assert [phrase for phrase in phrases if phrase not in cli.stderr] == []


def test_two_lists_saved_to_one_file_are_one_only_if_d_says_so(cli, root):
    with open(cli.folder / "both.txt", "w") as file:
        np.savetxt(file, [4, 1], header="H")
        np.savetxt(file, [3, 2], header="Sigma")
    name = config(cli, root)
    cli.call("inspect", name, "--set=model.H.file=both.txt", code=2)
    assert "line 4" in cli.stderr
    assert cli.inspect(name, "model.H.file=both.txt", "model.d=4")[0]["H_min"] == 1


def test_numbers_as_other_programs_write_them(cli, root):
    points = cli.inspect(config(cli, root), "model.d=2", "schedule.eta=.01", "sweep.n=[127.99999999999999]")
    assert (points[0]["n"], points[0]["sample_size"]) == (128, 128)
