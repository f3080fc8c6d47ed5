"""Real data sets and awkward files, against values computed elsewhere."""

import json
import math
from pathlib import Path

import pytest

INPUTS = Path(__file__).parents[1] / "inputs"
LOGISTIC = "n = 100\nsteps = 10\nschedule.eta = 0.01\nmodel.kind = 'logistic'\n"
QUADRATIC = "n = 100\nsteps = 10\nschedule.eta = 1e-12\n"
BASE = {
    "rows": 6,
    "d": 3,
    "positives": 3,
    "f_star": 0.629165993140308,
    "optimum_norm": 1.24570960064169,
    "H_min": 0.0727498984098096,
    "H_max": 0.443154832460775,
}


def expect(point, values):
    for key, value in values.items():
        ill_conditioned = key == "H_min" and point["H_max"] > 1e6 * value
        assert point[key] == pytest.approx(value, rel=1e-6 if ill_conditioned else 1e-8), key


def test_every_data_set_matches_the_reference(cli, shared):
    reference = json.loads((shared / "reference" / "data.json").read_text())
    for name, entry in reference["data"].items():
        settings = [f"model.data={shared / 'data' / name}", "sweep.model.standardize=[false, true]"]
        if entry["label"] != "first token":
            settings += [f"model.label={entry['label']}", f"model.drop={entry['drop']}"]
        settings.append(f"model.missing={entry.get('missing', 'error')}")
        raw, standardized = cli.inspect(cli.config(LOGISTIC), *settings)
        expect(raw, entry["raw"] | {key: entry[key] for key in ("rows", "d", "positives")})
        expect(standardized, entry["standardized"])
    for name, entry in reference["matrices"].items():
        file = shared / "data" / name
        (point,) = cli.inspect(cli.config(QUADRATIC), f"model.H.file={file}")
        expect(point, {"d": entry["d"], "H_max": entry["eigenvalue_max"], "H_min": entry["eigenvalue_min"]})
        (point,) = cli.inspect(cli.config(QUADRATIC), f"model.Sigma.file={file}")
        expect(point, {"effective_dimension": entry["trace"]})


@pytest.mark.parametrize(
    ("name", "rows", "d"), [("banknote_authentication.csv", 1372, 4), ("biodeg.csv", 1055, 41)]
)
def test_the_other_tables_are_read_whole(cli, shared, name, rows, d):
    expect(
        cli.inspect(cli.config(LOGISTIC), f"model.data={shared / 'data' / name}")[0], {"rows": rows, "d": d}
    )


@pytest.mark.parametrize(
    "name",
    [
        "base.svm",
        "zero_based.svm",
        "unsorted.svm",
        "comments.svm",
        "qid.svm",
        "bom.svm",
        "labels_01.svm",
        "labels_12.svm",
        "bom_no_header.csv",
        "crlf_words.csv",
        "two_streams.svm.gz",
    ],
)
def test_awkward_files_read_as_the_plain_one(cli, name):
    label = ["model.label=y"] if name == "crlf_words.csv" else []
    expect(cli.inspect(cli.config(LOGISTIC), f"model.data={INPUTS / name}", *label)[0], BASE)


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("inputs/cut_short.svm.gz", [], ["truncated"]),
        ("inputs/duplicate.svm", [], ["line 2"]),
        ("inputs/nan.svm", [], ["line 2"]),
        ("inputs/nan.csv", [], ["line 2"]),
        ("inputs/empty_cell.csv", [], ["line 2"]),
        ("inputs/labels_012.svm", [], ["0", "1", "2", "model.positive"]),
        ("inputs/separable.svm", ["--set", "model.lambda=0", "--set", "metrics=excess_risk"], ["lambda = 0"]),
        ("data/ionosphere_scale.txt", [], ["line 1"]),
        ("data/horse-colic.csv", ["--set", "model.label=24"], ["line 1", "column 9", "model.missing"]),
        (
            "data/horse-colic.csv",
            ["--set", "model.label=24", "--set", "model.missing=drop-rows"],
            ["horse-colic"],
        ),
    ],
)
def test_faulty_files_are_refused_with_the_cause(cli, request, name, settings, words):
    folder = request.getfixturevalue("shared") if name.startswith("data/") else INPUTS.parent
    cli.call("inspect", cli.config(LOGISTIC), "--set", f"model.data={folder / name}", *settings, code=2)
    assert [word for word in words if word not in cli.stderr] == []


def test_extreme_inputs_have_their_known_answers(cli):
    (point,) = cli.inspect(cli.config(QUADRATIC), f"model.H.file={INPUTS / 'lower_triangle.mtx'}")
    expect(point, {"d": 3, "H_min": 2 - math.sqrt(2), "H_max": 2 + math.sqrt(2)})
    config = cli.config(LOGISTIC)
    (point,) = cli.inspect(config, f"model.data={INPUTS / 'separable.svm'}")
    expect(point, {"f_star": 0.0696071558279066, "optimum_norm": 2.86659976916278})

    at_one = [f"model.data={INPUTS / 'huge_margin.svm'}", "start=[1]", "schedule.eta=1e-14", "precision=f64"]
    huge = cli.run(config, "huge", settings=at_one)
    assert (float(huge.rows("points")[0]["f_star"]), huge.rows("points")[0]["optimum_norm"]) == (
        math.log(2),
        "0",
    )
    risks = [float(row["mean"]) for row in huge.rows("results") if row["metric"] == "excess_risk"]
    assert risks[0] + math.log(2) == pytest.approx(1000.005, rel=1e-8)

    steep = [
        f"model.data={INPUTS / 'pair.svm'}",
        "steps=2000",
        "sweep.schedule.eta=[300, 0.1]",
        "replicates=64",
    ]
    assert [row["status"] for row in cli.run(config, "pair", settings=steep).rows("points")] == [
        "diverged",
        "ok",
    ]


def test_the_logistic_example_runs_on_heart_scale(cli, root, shared):
    settings = [f"model.data={shared / 'data' / 'heart_scale'}"]
    out = cli.run(root / "examples" / "logistic.toml", "out", settings=settings)
    assert {row["verdict"] for row in out.rows("claims") if row["claim"] == "lemma-4.4"} == {"holds"}
    assert "LIBSVM" in cli.stdout
    assert len(out.record["inputs"]) == 1
