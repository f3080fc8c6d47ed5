"""The guide's programs are short, well typed, the same as the notebook's, and each saves its figure."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

SCRIPT = Path(__file__).parents[2] / "scripts" / "guide.py"
GUIDE = runpy.run_path(str(SCRIPT))
PROGRAMS = GUIDE["programs"]()


def test_each_study_is_short_and_saves_a_pdf(tmp_path):
    assert len(PROGRAMS) == 6
    assert max(code.count("\n") for code in PROGRAMS.values()) <= 15
    subprocess.run([sys.executable, "-W", "ignore", SCRIPT, "--reduced"], cwd=tmp_path, check=True)
    assert {path.stem for path in tmp_path.glob("*.pdf") if b"/FontFile2" in path.read_bytes()} == set(
        PROGRAMS
    )


def test_mypy_accepts_the_studies_and_refuses_a_wrong_keyword(root, tmp_path):
    files = PROGRAMS | {"wrong": "import twinsgd\ntwinsgd.run(sampling='sorted', steeps=3)\n"}
    for name, code in files.items():
        (tmp_path / f"{name.replace('-', '_')}.py").write_text(code)
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--strict",
        "--ignore-missing-imports",
        "--no-error-summary",
        ".",
    ]
    env = os.environ | {"MYPYPATH": str(root / "python"), "PYTHONPATH": ""}
    printed = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True).stdout
    assert [line.split(":")[0] for line in printed.splitlines() if ": error" in line] == ["wrong.py"] * 2, (
        printed
    )


def test_the_notebook_follows_the_guide_and_shows_a_table_and_a_figure(root, tmp_path):
    text = (root / "examples" / "tutorial.ipynb").read_text(encoding="utf-8")
    assert text == GUIDE["notebook"](), "run scripts/figures"
    notebook = nbformat.reads(text, as_version=4)
    notebook.cells[2:] = [nbformat.v4.new_code_cell("result")]
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in data for data in shown)
    assert shown[-1]["text/html"].startswith("<table")
