"""The commands in the README and the guide run, and print what those pages say."""

import re
import shlex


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


def test_the_guides_commands_run_and_the_last_reuses_stored_work(cli, root):
    page = (root / "docs" / "guide.md").read_text()
    cli.config(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1], "sizes.toml")
    check, run, wider = commands_in(page)
    cli.call(*check)
    cli.call(*run)
    assert "warning" not in cli.stderr
    out = cli.out("results/sizes")
    assert (
        -2
        < float(re.search(r"slope ([^<\s]+)", (out.path / "report.html").read_text())[1].replace("−", "-"))
        < -1
    )
    cli.call(*wider)
    reused = out.record["pair_steps"]
    cli.call(*wider, "--out", "fresh")
    assert 0 < reused < cli.out("fresh").record["pair_steps"]


def test_the_conjecture_holds_on_a_grid_is_broken_and_is_mended(cli, root):
    (cli.folder / "examples").symlink_to(root / "examples")
    grid, search = commands_in((root / "docs" / "conjectures.md").read_text())
    assert re.search(r"conjecture +stability_H +152 holds\n", cli.call(*grid))
    assert "a violation was found" in cli.call(*search)
    text = (root / "examples" / "conjecture.toml").read_text().replace('/n"', '/n + 2*tau/n^2"')
    printed = cli.call("search", cli.config(text), "variance-term")
    assert "the ratio 0.96" in printed
    assert "none found in these ranges" in printed
