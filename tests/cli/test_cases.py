"""[[case]]: named settings that go together."""

import pytest

BASE = "n = 20\nsteps = 10\nreplicates = 300\ncheckpoints = 1\nschedule.eta = 0.1\n"
BASE += "model = { d = 2, H.decay = 1 }\n"
CASES = """
[[case]]
name = "plain, \\"slow\\" <b>"
[[case]]
name = "Adam"
optimizer = "adam"
schedule.eta = 0.02
model.alpha = 2
"""


def means(out):
    return [row["mean"] for row in out.rows("results")]


def test_each_case_is_the_file_with_its_keys_and_the_sweep_runs_within_it(cli):
    out = cli.run(cli.config(BASE + CASES + "[sweep]\nbatch = [1, 2]"), "out")
    assert [(row["case"], row["batch"]) for row in out.rows("points")] == [
        (name, batch) for name in ('plain, "slow" <b>', "Adam") for batch in "12"
    ]
    assert "<b>" not in (out.path / "report.html").read_text().replace("&lt;b&gt;", "").split("slow")[1][:12]
    plain = cli.run(cli.config(BASE), "plain", settings=["sweep.batch=[1, 2]"])
    adam = cli.run(
        cli.config(BASE),
        "adam",
        settings=["sweep.batch=[1, 2]", "optimizer=adam", "schedule.eta=0.02", "model.alpha=2"],
    )
    assert means(out) == means(plain) + means(adam)


def test_a_key_that_is_set_leaves_the_cases(cli):
    out = cli.run(
        cli.config(BASE + CASES), "out", settings=["schedule.eta=0.05", "optimizer=sgd", "model.alpha=1"]
    )
    assert means(out) == 2 * means(cli.run(cli.config(BASE), "one", settings=["schedule.eta=0.05"]))


def test_cases_are_compared_and_sharded(cli):
    config = cli.config(BASE + CASES + "[compare]\nmetric = 'excess_risk'\nbaseline.case = 'Adam'")
    whole = cli.run(config, "whole")
    assert [float(row["difference"] or 0) == 0 for row in whole.rows("best")] == [False, True]
    assert cli.run_in_shards(config, 2).tables() == whole.tables()


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("[[case]]\nname = 'adam'", "in two cases"),
        ("[[case]]\nbatch = 2", "case.name"),
        ("[[case]]\nname = 'x'\nbatsh = 2", "did you mean case.batch"),
        ("[[case]]\nname = 'x'\nreplicates = 2", "cannot differ"),
        ("[sweep]\nschedule.eta = [1, 2]", "would overwrite schedule.eta of a case"),
        ("[[case]]\nname = 'x'\nmetrics = 'distance'\n[compare]\nmetric = 'excess_risk'", "not measured"),
    ],
)
def test_bad_cases_are_refused(cli, more, words):
    cli.call("run", cli.config(BASE + CASES + more), code=2)
    assert words in cli.stderr
