"""Softmax, networks, hinge and Huber: their constants, claims, defaults and refusals."""

import gzip

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import huber
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

POOL = """
n = 40
steps = 30
replicates = 600
checkpoints = 2
schedule.eta = 0.05
[model]
kind = "softmax"
data = { rows = 200, d = 4 }
"""


def test_softmax_has_scikit_learns_optimum_on_the_digits(cli, shared):
    path = shared / "data" / "digits.csv"
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    X, y = table[:, :-1], table[:, -1]
    fit = LogisticRegression(C=100 / len(y), fit_intercept=False, solver="newton-cholesky", tol=1e-13).fit(
        X, y
    )
    (point,) = cli.inspect(cli.config(POOL), f"model.data={path}")
    assert point["f_star"] == pytest.approx(
        log_loss(y, fit.predict_proba(X)) + 0.005 * (fit.coef_**2).sum(), abs=1e-8
    )


def test_the_linear_model_has_its_published_accuracy_on_mnist_1d(cli, shared):
    lines = gzip.decompress((shared / "data" / "mnist1d.csv.gz").read_bytes()).decode().splitlines()
    cli.config("\n".join(lines[:-1000]), "train.csv")
    cli.config("\n".join(lines[:1] + lines[-1000:]), "test.csv")
    text = "steps = 6000\nbatch = 100\nreplicates = 16\ncheckpoints = 1\n"
    text += "metrics = ['test_error']\noptimizer = 'adam'\nschedule.eta = 0.01\n"
    text += "model = { kind = 'softmax', data = 'train.csv', test_data = 'test.csv', "
    text += "lambda = 0, intercept = true }"
    (row,) = cli.run(cli.config(text), "out").rows("results")
    assert 1 - float(row["mean"]) == pytest.approx(0.32, abs=0.015)


@pytest.mark.parametrize("ridge", [0, 0.01])
def test_huber_has_scipys_optimum(cli, ridge):
    random = np.random.default_rng(1)
    rows = random.normal(size=(80, 3))
    targets = rows @ [1, -2, 0.5] + random.standard_t(2, 80)
    np.save(cli.folder / "pool.npy", np.column_stack([rows, targets]))
    least = minimize(
        lambda x: huber(0.4, rows @ x - targets).mean() + ridge / 2 * x @ x,
        np.zeros(3),
        jac="3-point",
        tol=1e-13,
    ).fun
    (point,) = cli.inspect(
        cli.config(POOL), f"model={{ kind = 'huber', delta = 0.4, data = 'pool.npy', lambda = {ridge} }}"
    )
    assert point["f_star"] == pytest.approx(least, abs=1e-9)


@pytest.mark.parametrize("model", ["kind = 'softmax', data.classes = 3", "kind = 'huber'"])
def test_the_papers_claims_are_judged_and_hold(cli, model):
    settings = [
        f"model={{ {model}, lambda = 0.5, data.rows = 50, data.d = 2 }}",
        "n=300",
        "replicates=3000",
        "preconditioner=inverse-hessian",
        "metrics=[stability_H, excess_risk, empirical_excess_risk]",
    ]
    claims = cli.run(cli.config(POOL), "out", settings=settings).rows("claims")
    assert {"lemma-4.4", "lemma-4.3", "prop-4.10", "lemma-d.5"} <= {
        row["claim"] for row in claims if row["verdict"] == "holds"
    }
    assert not [row for row in claims if row["verdict"] == "violated" and row["form"] == "corrected"]


def test_each_model_gets_the_default_metrics_that_it_has_and_meets_equation_3(cli):
    sweep = "sweep.model.kind=[logistic, softmax, huber, hinge, mlp]"
    rows = cli.run(cli.config(POOL), "out", settings=[sweep]).rows("results")
    for kind in "logistic", "softmax", "huber", "hinge", "mlp":
        usual = (
            {"distance", "generalization_gap", "test_loss"}
            if kind in ("hinge", "mlp")
            else {"stability_H", "stability_Pinv", "excess_risk"}
        )
        assert {row["metric"] for row in rows if row["model.kind"] == kind} == usual
    claims = cli.run(
        cli.config(POOL),
        "gap",
        settings=[sweep, "metrics=[generalization_gap, loss_stability]", "replicates=3000"],
    ).rows("claims")
    assert [(row["claim"], row["verdict"]) for row in claims if row["t"] == "30"] == 5 * [("eq-3", "holds")]


def test_with_no_ridge_the_defaults_follow_whether_there_is_an_optimum(cli):
    settings = ["model.kind=logistic", "model.lambda=0", "sweep.model.data.label_noise=[0, 0.2]"]
    rows = cli.run(cli.config(POOL), "out", settings=settings).rows("results")
    assert [row["metric"] for row in rows if row["t"] == "30"] == [
        "distance",
        "generalization_gap",
        "test_loss",
        "stability_H",
        "stability_Pinv",
        "excess_risk",
    ]
    tuned = [row for row in rows if row["point"] == "1"]
    defined = cli.run(
        cli.config(POOL),
        "defined",
        settings=[*settings[:2], "model.data.label_noise=0.2", "radius=1e9", "seed=1"],
    ).rows("results")
    for a, b in zip(tuned, defined, strict=True):
        assert abs(float(a["mean"]) - float(b["mean"])) < 4.5 * np.hypot(
            float(a["stderr"]), float(b["stderr"])
        )


def test_text_labels_are_the_classes_in_sorted_order(cli):
    rows = [(0.5, "pear", 30), (-1.5, "apple", 4), (2.5, "fig", 10), (0.25, "apple", 4)]
    for column in 1, 2:
        cli.config("a,label\n" + "".join(f"{row[0]},{row[column]}\n" for row in rows), f"{column}.csv")
    settings = ["start=[1, 0, -1]", "metrics=test_loss", "schedule.eta=1e-12"]
    words, numbers = (
        cli.run(cli.config(POOL), f"out{i}", settings=[*settings, f"model.data={i}.csv"]).rows("results")
        for i in (1, 2)
    )
    logits = np.outer([row[0] for row in rows], [1, 0, -1])
    expected = (np.log(np.exp(logits).sum(1)) - logits[range(4), [2, 0, 1, 0]]).mean()
    assert [float(each[0]["mean"]) for each in (words, numbers)] == pytest.approx([expected, expected])


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["model.data=one.csv"], "two classes are needed"),
        (["model.data=measured.csv"], "look like measurements"),
        (["model.kind=mlp", "model.hidden=[]"], "model.hidden"),
        (["model.kind=mlp", "model.hidden=[4, 0]"], "model.hidden"),
        (["model.kind=mlp", "model.hidden=[4096, 4096]"], "the limit is 4194304"),
        (["model.kind=mlp", "metrics=excess_risk"], "excess_risk, but that needs H"),
        (["model.kind=mlp", "preconditioner=inverse-hessian"], "preconditioner needs H"),
        (["model.kind=mlp", "start=optimum"], "start cannot be the optimum"),
        (["model.kind=mlp", "model.loss=least-squares", "metrics=train_error"], "no classes"),
        (["model.kind=hinge", "metrics=stability_H"], "not smooth"),
        (["model.kind=hinge", "optimizer=adahessian"], "Hessian of 0"),
        (["model.kind=hinge", "preconditioner.estimate=hessian"], "needs a Hessian"),
        (["model.kind=huber", "model.delta=0"], "model.delta"),
        (["model.lambda=0", "metrics=excess_risk"], "no one optimum"),
        (["model.lambda=-1"], "model.lambda"),
        (["preconditioner=[1, 2, 3, 4]"], "has 8 parameters"),
        (["start=random"], "only a network"),
        (["optimizer={ kind = 'adam', weight_decay = 0.1 }"], "model.lambda"),
        (["clip=0"], "clip"),
        (["radius=-1"], "radius"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cli, settings, words):
    cli.config("a,label\n0.5,x\n1.5,x\n", "one.csv")
    cli.config("a,label\n" + "".join(f"{i % 7 + 0.5},{i / 10}\n" for i in range(300)), "measured.csv")
    cli.call(*cli.run_arguments(cli.config(POOL), "out", settings=settings), code=2)
    assert words in cli.stderr
