"""The built-in studies reach the known verdicts."""

import pytest

FALSE_AS_PRINTED = {
    "lemma-3.6",
    "lemma-b.2",
    "example-a.1",
    "lemma-5.2",
    "cor-5.3",
    "cor-5.4",
    "lemma-g.3",
    "lemma-d.3",
    "lemma-d.5",
}


def test_every_claim_gets_its_verdict_and_every_witness_its_numbers(cli):
    cli.call("validate", "--out", "out", "--backend", "cpu")
    out = cli.out("out")
    scores = {(row["claim"], row["form"]): row for row in out.rows("scoreboard")}
    assert len({claim for claim, _ in scores}) == 23
    for (claim, form), row in scores.items():
        false = form == "printed" and claim in FALSE_AS_PRINTED
        assert row["verdict"] == ("violated" if false else "holds"), row
    assert "outside its hypotheses the ratio reaches" in scores["prop-4.6", "printed"]["note"]

    rows = [row for row in out.rows("claims") if "witness" in row["study"] + row["metric"]]
    witnesses = {(row["claim"], row["t"]): row for row in rows if row["verdict"] == "violated"}
    for place, mean, bound in [
        (("lemma-5.2", "3"), 5 / 18, 1 / 3),
        (("cor-5.3", "41"), 0.1792, 0.2439),
        (("cor-5.4", "41"), 0.1632, 0.2439),
        (("lemma-3.6", ""), -0.86, 0.19),
        (("lemma-g.3", ""), 0.444, 0.406),
    ]:
        assert float(witnesses[place]["mean"]) == pytest.approx(mean, rel=0.02)
        assert float(witnesses[place]["bound"]) == pytest.approx(bound, rel=0.02)

    # A best step at either end of its range would not be the best.
    assert all(0.5 < float(row["eta"]) * 2048 < 8192 for row in out.rows("preconditioners"))
    assert (out.path / "figures" / "preconditioners.svg").exists()


def test_one_claim_runs_alone_and_a_misspelt_one_is_refused(cli):
    cli.call("validate", "Lemma-G.3")
    assert {row["claim"] for row in cli.out("results/validate").rows("claims")} == {"lemma-g.3"}
    cli.call("validate", "lema-4.4", code=2)
    assert "did you mean lemma-4.4" in cli.stderr
