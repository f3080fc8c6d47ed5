"""Runs clang-format, clang-tidy, ruff and mypy over the tree. Usage: lint.py BUILD_DIR"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ["bench", "examples", "include", "kernels", "python", "src", "tests"]
CPP_SUFFIXES = {".cpp", ".hpp", ".h", ".cu", ".cuh"}


def tidy_commands(build: Path) -> list[list[str]]:
    """One command for each unit that the host compiler builds. The CUDA sources are the emulator's."""
    units: dict[str, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        if Path(words[0]).name == "nvcc":
            continue
        if "nanobind" in Path(entry["file"]).parts:
            continue
        flags = [word for word in words if word.startswith(("-I", "-D", "-std", "-march", "-fopenmp"))]
        for before, word in zip(words, words[1:], strict=False):
            if before in ("-isystem", "-include", "-x"):
                flags += [before, word]
        units.setdefault(entry["file"], flags)
    for source in [*ROOT.glob("tests/fuzz/*.cpp"), *ROOT.glob("examples/*/*.cpp")]:
        units[str(source)] = ["-std=c++20", "-DFMT_HEADER_ONLY", f"-I{ROOT}/src", f"-I{ROOT}/include"]
    tidy = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", "--header-filter=.*"]
    return [[*tidy, source, "--", *flags, "-w"] for source, flags in units.items()]


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(f"FAILED: {shlex.join(command[:5])} ...\n{result.stdout}{result.stderr}", flush=True)
    return result.returncode == 0


def main() -> int:
    sources = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*")]
    python = [sys.executable, "-m"]
    commands = [
        ["clang-format", "--dry-run", "--Werror", *(str(p) for p in sources if p.suffix in CPP_SUFFIXES)],
        [*python, "ruff", "check"],
        [*python, "ruff", "format", "--check"],
        [*python, "mypy"],
        *tidy_commands(Path(sys.argv[1])),
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = sum(not passed for passed in pool.map(passes, commands))
    print(f"lint: {len(commands) - failures} checks clean, {failures} not")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
