"""Runs the guide's programs in the working directory, with whichever twinsgd Python finds."""

import argparse
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = re.compile(r"```python\n(.*?)```", re.DOTALL)


def studies() -> str:
    return (ROOT / "docs" / "guide.md").read_text(encoding="utf-8").split("## From the command line")[0]


def programs() -> dict[str, str]:
    """By the name of the PDF that each saves."""
    return {re.findall(r'"([\w-]+)\.pdf"', code)[0]: code for code in PROGRAM.findall(studies())}


def notebook() -> str:
    """The guide's studies, with a cell for each program in place of its figure."""
    text = re.sub(r"^(!\[.*|\[The notebook\].*)\n", "", studies(), flags=re.MULTILINE)
    cells: list[dict[str, Any]] = []
    for place, part in enumerate(PROGRAM.split(text)):
        if place % 2:
            kind: dict[str, Any] = {"cell_type": "code", "execution_count": None, "outputs": []}
        else:
            kind, part = {"cell_type": "markdown"}, re.sub(r"\]\((\w+\.md)", r"](../docs/\1", part)
        source = part.strip().splitlines(keepends=True)
        cells.append(kind | {"id": f"cell-{place}", "metadata": {}, "source": source})
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    whole = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, indent=1, ensure_ascii=False) + "\n"


def reduce_the_work() -> None:
    """Later calls take few replicates, and few coordinates."""
    import twinsgd

    def reduced(function: Callable[..., Any], **smaller: Any) -> Callable[..., Any]:
        return lambda **keys: function(**(keys | smaller))

    vars(twinsgd)["run"] = reduced(twinsgd.run, replicates=32)
    vars(twinsgd)["exact"] = reduced(twinsgd.exact, d=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of the PDFs to make; all by default")
    parser.add_argument("--reduced", action="store_true", help="only show that they run")
    parser.add_argument("--update", action="store_true", help="also rewrite the figures and the notebook")
    options = parser.parse_args()
    import matplotlib.pyplot as plt

    if options.reduced:
        reduce_the_work()
    for name in options.names or programs():
        exec(programs()[name], {})
        if options.update:
            with plt.rc_context({"svg.hashsalt": name, "svg.fonttype": "none"}):
                plt.gcf().savefig(ROOT / "docs" / f"study-{name}.svg", metadata={"Date": None})
    if options.update:
        (ROOT / "examples" / "tutorial.ipynb").write_text(notebook(), encoding="utf-8")


if __name__ == "__main__":
    main()
