"""The built-in studies reach the known verdicts."""

import pytest
import tomllib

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


def test_every_claim_gets_its_verdict_and_every_witness_its_numbers(cli, root):
    cli.call("validate", "--out", "out", "--backend", "cpu")
    out = cli.out("out")
    scores = {(row["claim"], row["form"]): row for row in out.rows("scoreboard")}
    assert len({claim for claim, _ in scores}) == 23
    for (claim, form), row in scores.items():
        false = form == "printed" and claim in FALSE_AS_PRINTED
        assert row["verdict"] == ("violated" if false else "holds"), row
    assert "outside its hypotheses the ratio reaches" in scores["prop-4.6", "printed"]["note"]

    # Lemma 4.4's supremum on the quadratic is 0.321, and the other four are sharp.
    assert float(scores["lemma-4.4", "printed"]["ratio"]) == pytest.approx(0.321, rel=0.01)
    assert "n = 10000, steps = 1," in scores["lemma-4.4", "printed"]["note"]
    for claim in "lemma-4.3", "lemma-5.2", "cor-5.4", "lemma-d.5":
        assert float(scores[claim, "corrected"]["ratio"]) == pytest.approx(1, abs=0.03)
    assert {path.stem + "-tightest" for path in (root / "studies" / "tightest").iterdir()} == {
        row["study"] for row in out.rows("claims") if row["study"].endswith("-tightest")
    }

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


def test_thorough_searches_again_and_finds_the_stored_instance(cli, root):
    cli.call("validate", "theorem-5.1", "--thorough", "--out", "out", "--backend", "cpu")
    found = tomllib.loads((cli.folder / "out/searches/theorem-5.1-printed/worst.toml").read_text())
    stored = tomllib.loads((root / "studies/tightest/theorem-5.1-printed.toml").read_text())
    # With a prior worth m = 1/eta - 1 points, the Bayes risk meets the bound where 1/(2(t + m)) = 0.14/t.
    for instance in found, stored:
        t, m = instance["steps"], 1 / instance["schedule"]["eta"] - 1
        assert t / (2 * (t + m)) == pytest.approx(0.14, rel=0.01)
    (score,) = cli.out("out").rows("scoreboard")
    assert score["where"].startswith("theorem-5.1-printed-tightest")
    assert float(score["ratio"]) == pytest.approx(1, abs=0.01)


def test_one_claim_runs_alone_and_a_misspelt_one_is_refused(cli):
    cli.call("validate", "Lemma-G.3")
    assert {row["claim"] for row in cli.out("results/validate").rows("claims")} == {"lemma-g.3"}
    cli.call("validate", "lema-4.4", code=2)
    assert "did you mean lemma-4.4" in cli.stderr
