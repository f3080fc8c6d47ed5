"""model.test_data: a second file, coded as the first."""

import numpy as np
import pytest

CONFIG = """
steps = 1
replicates = 50
schedule.eta = 1e-12
start = [0.5, -1, 2, 0.25]
metrics = ["train_loss", "test_loss"]
[model]
kind = "logistic"
data = "train.csv"
test_data = "test.csv"
categorical = "one-hot"
missing = "mean"
standardize = true
"""
TRAIN = "size,colour,label\n1.5,red,yes\n,green,no\n4.5,blue,yes\n0.25,red,no\n2,green,no\n"
TEST = "size,colour,label\n9.5,red,no\n,red,no\n-3.5,pink,yes\n"


def run(cli, test=TEST, settings=(), code=0):
    cli.config(TRAIN, "train.csv")
    cli.config(test, "test.csv")
    return cli.run(cli.config(CONFIG), "out", settings=settings, code=code)


def test_the_test_rows_get_the_categories_means_and_scales_of_the_first_file(cli):
    train = np.array([[1.5, 0, 0, 1], [2.0625, 0, 1, 0], [4.5, 1, 0, 0], [0.25, 0, 0, 1], [2, 0, 1, 0]])
    test = np.array([[9.5, 0, 0, 1], [2.0625, 0, 0, 1], [-3.5, 0, 0, 0]])

    def loss(rows, signs):
        return np.logaddexp(0, -((rows - train.mean(0)) / train.std(0) @ [0.5, -1, 2, 0.25]) * signs).mean()

    means = [float(row["mean"]) for row in run(cli).rows("results")]
    assert means == pytest.approx([loss(train, [1, -1, 1, -1, -1]), loss(test, [-1, -1, 1])], rel=1e-9)
    assert "1 of 3 values" in cli.stderr


def test_the_first_epoch_is_shuffled_and_equation_3_does_not_apply(cli):
    settings = [
        "model.kind=least-squares",
        "model.standardize=false",
        "start=0",
        "schedule.eta=1",
        "sampling=single-pass",
        "replicates=4000",
        "metrics=[test_loss, generalization_gap, loss_stability]",
    ]
    cli.config("a,target\n1,0\n1,0\n1,6.5\n", "train.csv")
    cli.config("a,target\n1,0\n", "test.csv")
    out = cli.run(cli.config(CONFIG), "out", settings=settings)
    # One update goes to the first row's target, and any row may be first.
    row = out.rows("results")[0]
    assert abs(float(row["mean"]) - 6.5**2 / 2 / 3) < 4.5 * float(row["stderr"])
    assert [(row["verdict"], "test_data" in row["reason"]) for row in out.rows("claims")] == [
        ("not-applicable", True)
    ]


def test_sparse_files_may_differ_in_their_last_columns_and_first(cli):
    cli.config("1 0:1 1:2\n-1 1:1\n", "train.svm")
    cli.config("1 1:2 3:4\n", "test.svm")
    settings = ["model={ kind = 'logistic', data = 'train.svm', test_data = 'test.svm' }"]
    rows = cli.run(cli.config(CONFIG), "out", settings=settings).rows("results")
    assert float(rows[1]["mean"]) == pytest.approx(np.logaddexp(0, 1))


def test_a_changed_test_file_is_not_taken_for_the_stored_one(cli):
    before = run(cli).rows("results")
    after = run(cli, TEST.replace("9.5", "8.5")).rows("results")
    assert before[0] == after[0]
    assert before[1]["mean"] != after[1]["mean"]


@pytest.mark.parametrize(
    ("test", "settings", "words"),
    [
        ("size,label\n1.5,no\n", [], "has 1 features"),
        ("colour,size,label\nred,1.5,no\n", [], "the same columns"),
        (TEST.replace("yes", "maybe"), [], "maybe"),
        (TEST.replace("-3.5", "big"), [], "big"),
        (TEST.replace("red", "Red"), [], "spell the categories the same"),
        ("size,colour,label\n", [], "test.csv"),
        (TEST, ["n=6"], "has only 5"),
        (TEST, ["model.resampling=split"], "model.resampling"),
        (TEST, ["model.data={ rows = 9, d = 4 }"], "model.test_data"),
    ],
)
def test_other_columns_classes_and_sizes_are_refused(cli, test, settings, words):
    run(cli, test, settings, code=2)
    assert words in cli.stderr
