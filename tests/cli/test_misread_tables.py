"""A table is read rightly, or refused with the key that settles it. The values are from NumPy."""

import pytest

LOGISTIC, SQUARES = "kind=logistic", "kind=least-squares"
CODED = [SQUARES, "categorical=one-hot"]
OWN = {
    "named_class.csv": "class,a,b,last\n0,.1,.7,1\n1,.4,.2,1\n1,.9,.3,0\n0,.2,.5,0\n",
    "counted.csv": "a,b,y\n7,.3,0\n8,.1,1\n9,.6,1\n10,.4,0\n",
    "numbered.csv": "0,1,2\n.5,.1,0\n.2,.7,1\n.9,.3,1\n.4,.4,0\n",
    "prices.csv": "x,price,target\n.1,$5,1.5\n.4,$7,2.5\n.2,$5,.5\n.8,$9,.25\n",
    "dates.csv": "x,day,target\n.1,2024-01-31,1.5\n.4,2024-02-01,2.5\n.2,2024-01-31,.5\n.8,2024-02-01,.25\n",
    "two_spellings.csv": "x,city,target\n.1,New York,1.5\n.4,NewYork,2.5\n.2,Rome,.5\n.8,Rome,.25\n",
    "wide_letters.csv": "x,city,target\n.1,Rome,1.5\n.4,\uff32ome,2.5\n.2,Oslo,.5\n.8,Oslo,.25\n",
    "mostly_numbers.csv": "x,size,target\n.1,1,1.5\n.4,2,2.5\n.2,unknown,.5\n.8,1,.25\n",
    "nominal.arff": "@relation r\n@attribute a {1,2,3}\n@attribute class {p,q}\n@data\n1,p\n3,q\n2,q\n1,p\n",
    "sentinel.svm": "1 1:.5 2:-999\n-1 1:.2 2:3\n1 1:.7 2:1\n-1 2:2\n",
    "negatives_alike.csv": "a,y\n.1,yes\n.4,no\n.2,no.\n.8,yes\n",
    "forms.csv": "a,y\n.1,s\u00ed\n.4,no\n.2,si\u0301\n.8,no\n",
}


def arguments(cli, root, name, keys):
    path = root / "tests" / "inputs" / "easily_misread" / name
    if name in OWN:
        path = cli.config(OWN[name], name)
    return (
        cli.config("n = 64\nsteps = 16\nschedule.eta = 1e-4\n"),
        f"model.data={path}",
        *(f"model.{k}" for k in keys),
    )


def refusal(cli, config, *settings):
    cli.call("inspect", config, *(word for setting in settings for word in ("--set", setting)), code=2)
    return cli.stderr


@pytest.mark.parametrize(
    ("name", "keys", "facts"),
    [
        ("named_label.csv", [LOGISTIC], {"f_star": 0.379774}),
        ("label_not_last.csv", [LOGISTIC], {"f_star": 0.5209305354}),
        ("id_column.csv", [LOGISTIC, "drop=id"], {"d": 2}),
        ("counted.csv", [LOGISTIC, "keep=a"], {"d": 2}),
        ("year_header.csv", [LOGISTIC, "header=true"], {"f_star": 0.384483}),
        ("numbered.csv", [LOGISTIC, "header=true", "label='2'"], {"positives": 2}),
        ("label_case.arff", [LOGISTIC, "positive=bAt"], {"positives": 6, "f_star": 0.618733}),
        ("negatives_alike.csv", [LOGISTIC, "positive=yes"], {"positives": 2}),
        ("na_category.csv", [*CODED, "missing_values=[]"], {"d": 4, "f_star": 0.278497}),
        (
            "sentinel.csv",
            [SQUARES, "missing=drop-rows", "missing_values=[-999]"],
            {"rows": 15, "f_star": 0.328076},
        ),
        ("sentinel.svm", [LOGISTIC, "missing=drop-rows", "missing_values=['-999']"], {"rows": 3}),
        ("mostly_numbers.csv", [*CODED, "missing=drop-rows", "missing_values=unknown"], {"rows": 3, "d": 2}),
        ("near_constant.csv", [SQUARES, "standardize=true"], {"f_star": 0.263863}),
        ("standardize_offset.csv", [SQUARES, "standardize=true", "center_target=true"], {"f_star": 0.041808}),
        ("standardize_offset.csv", [SQUARES, "standardize=true", "center_target=false"], {"f_star": 101607}),
        ("nfd_category.csv", CODED, {"d": 3, "f_star": 0.261641}),
        ("forms.csv", [LOGISTIC], {"positives": 2}),
        ("prices.csv", [*CODED, "keep=price"], {"d": 4}),
        ("nominal.arff", [LOGISTIC, "keep=a"], {"d": 1}),
        ("short_header.csv", [LOGISTIC, "label=1", "positive=SKY", "header=false"], {"rows": 18, "d": 2}),
    ],
)
def test_right_values(cli, root, name, keys, facts):
    (point,) = cli.inspect(*arguments(cli, root, name, keys))
    assert {key: point[key] for key in facts} == pytest.approx(facts, rel=2e-5)


@pytest.mark.parametrize(
    ("name", "keys", "phrases"),
    [
        ("named_class.csv", [LOGISTIC], ['column 1 ("class")', "model.label"]),
        ("id_column.csv", [LOGISTIC], ['"id"', "model.drop", "model.keep"]),
        ("counted.csv", [LOGISTIC], ['"a"', "model.keep"]),
        ("counted.csv", [LOGISTIC, "keep=a", "drop=a"], ["model.keep and model.drop"]),
        ("year_header.csv", [LOGISTIC], ["line 1", "model.header"]),
        ("numbered.csv", [LOGISTIC, "header=true", "label=2"], ['"1" or "2"']),
        ("label_spelling.csv", [LOGISTIC, "positive=yes"], ['"yes."', "spelling"]),
        ("quoted_label.csv", [LOGISTIC, "positive=1"], ["'1'", "spelling"]),
        ("label_case.arff", [LOGISTIC, "positive=BAT"], ["model.positive", '"bAt"']),
        ("na_category.csv", CODED, ['"NA"', "model.missing_values"]),
        ("sentinel.csv", [SQUARES, "missing_values=[-999]"], ["line 5", "model.missing"]),
        ("standardize_offset.csv", [SQUARES, "standardize=true"], ["model.intercept", "model.center_target"]),
        ("units_one_hot.csv", CODED, ['"rate"', "with a unit"]),
        ("prices.csv", CODED, ['"price"', "with a unit", "model.keep"]),
        ("dates.csv", CODED, ['"day"', "dates"]),
        ("two_spellings.csv", CODED, ['"New York" and "NewYork"']),
        ("wide_letters.csv", CODED, ["only in spelling"]),
        ("mostly_numbers.csv", CODED, ['"unknown"', "model.missing_values"]),
        ("nominal.arff", [LOGISTIC], ['"a"', "one-hot", "model.keep"]),
        ("short_header.csv", [LOGISTIC, "label=1", "positive=SKY"], ["model.header = false"]),
        ("single_quotes.csv", [LOGISTIC], ["single quotes"]),
        ("single_quotes.csv", [LOGISTIC, "categorical=one-hot"], ["single quotes"]),
    ],
)
def test_refusals(cli, root, name, keys, phrases):
    message = refusal(cli, *arguments(cli, root, name, keys))
    assert [phrase for phrase in phrases if phrase not in message] == [], message


@pytest.mark.parametrize(
    ("name", "keys", "phrase"),
    [
        ("prostate.data", [SQUARES], "model.label"),
        ("horse-colic.csv", [LOGISTIC, "missing=mean"], "model.label"),
        ("wdbc.data", [LOGISTIC, "label=diagnosis"], "ID number"),
    ],
)
def test_public_files_with_a_doubtful_column(cli, shared, name, keys, phrase):
    assert phrase in refusal(cli, *arguments(cli, shared, shared / "data" / name, keys))


def test_a_missing_category_counts_once(cli, root):
    (point,) = cli.inspect(*arguments(cli, root, "missing_count.csv", [*CODED, "missing=mean"]))
    assert "; 2 missing values" in point["input"]


def test_two_entries_without_a_banner_are_no_matrix(cli, root):
    matrix = root / "tests" / "inputs" / "easily_misread" / "no_banner_square.mtx"
    assert "banner" in refusal(cli, cli.config(), f"model={{ H.file = '{matrix}' }}")
