"""The check that the folders of the source include each other in one direction."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("source", "included", "code"),
    [
        ("src/engine/a.cpp", "problem/b.hpp", 0),
        ("src/problem/a.cpp", "engine/b.hpp", 1),
        ("src/problem/a.cpp", "../engine/b.hpp", 1),
        ("src/report/a.cpp", "engine/b.hpp", 1),
        ("kernels/cpu/a.cpp", "problem/b.hpp", 1),
        ("src/new/a.cpp", "problem/b.hpp", 1),
    ],
)
def test_an_include_may_only_point_down(root, tmp_path, source, included, code):
    files = {"src/problem/b.hpp": "", "src/engine/b.hpp": "", source: f'#include "{included}"\n'}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    command = [sys.executable, root / "scripts" / "check_layers.py", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, source in result.stdout) == (code, code == 1)
