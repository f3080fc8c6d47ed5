"""The commands in the README and the guide run, and print what those pages say."""

import re
import shlex

import pytest


def commands_in(page):
    in_blocks = re.findall(r"^scripts/twinsgd (.*)$", page, re.MULTILINE)
    in_tables = re.findall(r"`((?:run|inspect|exact|search) examples/[^`]*|validate|doctor|bench)`", page)
    return [shlex.split(command, comments=True) for command in dict.fromkeys(in_blocks + in_tables)]


def test_the_readme_commands_run_and_give_its_numbers(cli, root):
    page = (root / "README.md").read_text()
    (cli.folder / "examples").symlink_to(root / "examples")
    (cli.folder / "FILE").symlink_to(root / "tests" / "inputs" / "base.svm")
    first, *others = commands_in(page)
    printed = cli.call(*first, "--backend", "cpu").split()
    shown = re.findall(r"\d\.\d+e-\d+", re.search(r"```text\n(.*?)```", page, re.DOTALL)[1])
    assert len(shown) >= 4
    assert [number for number in shown if number not in printed] == []
    assert len(others) >= 7
    for command in others:
        cli.call(*command)


def test_the_guide_leads_to_its_figure(cli, root):
    page = (root / "docs" / "guide.md").read_text().split("## Three studies")[0]
    cli.config(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1], "sizes.toml")
    check, run, *others = commands_in(page)
    cli.call(*check)
    cli.call(*run)
    assert "warning" not in cli.stderr
    figure = (cli.folder / "results" / "sizes" / "figures" / "stability_I-vs-n.svg").read_text()
    slope = r"slope [^<\s]+"
    assert re.search(slope, figure)[0] == re.search(slope, (root / "docs" / "guide.svg").read_text())[0]
    assert len(others) == 2
    for command in others:
        cli.call(*command)


@pytest.mark.parametrize("study", ["compare", "reshuffling", "adam"])
def test_a_study_finds_what_the_guide_says(cli, root, study):
    sections = (root / "docs" / "guide.md").read_text().split("###")
    (section,) = (text for text in sections if ["run", f"examples/{study}.toml"] in commands_in(text))
    shown = re.findall(r"^\| `(.*)` \| (\S+) \| (\S+) \|(?: −(\S+))?", section, re.MULTILINE)
    rows = cli.run(root / "examples" / f"{study}.toml", "out").rows("best")
    assert "warning" not in cli.stderr
    rows.sort(key=lambda row: float(row["mean"]))
    for row, (setting, step, mean, gain) in zip(rows, shown, strict=True):
        assert list(row.values())[:2] == [setting, step]
        assert row["at_edge"] == "false"
        assert float(row["mean"]) == pytest.approx(float(mean), rel=0.005)
        assert -float(row["difference"]) == pytest.approx(float(gain or 0), rel=0.02)


def test_the_conjecture_holds_on_a_grid_is_broken_and_is_mended(cli, root):
    (cli.folder / "examples").symlink_to(root / "examples")
    grid, search = commands_in((root / "docs" / "conjectures.md").read_text())
    assert re.search(r"conjecture +stability_H +152 holds\n", cli.call(*grid))
    assert "a violation was found" in cli.call(*search)
    text = (root / "examples" / "conjecture.toml").read_text().replace('/n"', '/n + 2*tau/n^2"')
    printed = cli.call("search", cli.config(text), "variance-term")
    assert "the ratio 0.96" in printed
    assert "none found in these ranges" in printed
