"""Runs clang-format, clang-tidy, ruff and mypy over the tree. Usage: lint.py BUILD_DIR"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ["bench", "examples", "include", "kernels", "python", "src", "tests", "tools"]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "twinsgd" / "clang-tidy"
CXX = os.environ.get("CXX", "c++")
CPP_SUFFIXES = {".cpp", ".hpp", ".h", ".cu", ".cuh"}


def tidy_units(build: Path) -> dict[str, list[str]]:
    """The flags of each unit that the host compiler builds. The CUDA sources are the emulator's."""
    units: dict[str, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        if Path(words[0]).name == "nvcc":
            continue
        # On x86 these two compile the same sources as twinsgd_avx2.
        repeats = "x86-64" in entry["command"] and re.search(
            r"twinsgd_(baseline|avx512)\.dir", entry["command"]
        )
        if "nanobind" in Path(entry["file"]).parts or repeats:
            continue
        flags = [word for word in words if word.startswith(("-I", "-D", "-std", "-march", "-fopenmp"))]
        for before, word in zip(words, words[1:], strict=False):
            if before in ("-isystem", "-include", "-x"):
                flags += [before, word]
        units.setdefault(entry["file"], flags)
    for source in [*ROOT.glob("tests/fuzz/*.cpp"), *ROOT.glob("examples/*/*.cpp")]:
        units[str(source)] = [
            "-std=c++20",
            "-DFMT_HEADER_ONLY",
            *(f"-I{ROOT}/{f}" for f in ("", "src", "include")),
        ]
    return units


def passes(command: list[str]) -> bool:
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(f"FAILED: {shlex.join(command[:5])} ...\n{result.stdout}{result.stderr}", flush=True)
    return result.returncode == 0


@cache
def library_flags() -> list[str]:
    """Where the compiler keeps its own headers, which conda's clang-tidy does not find by itself."""
    log = subprocess.check_output([CXX, "-xc++", "-E", "-v", os.devnull], stderr=subprocess.STDOUT, text=True)
    sanitizers = subprocess.check_output([CXX, "-print-file-name=include"], text=True).strip()
    return [f"-idirafter{sanitizers}"] + [
        f"-isystem{path}" for path in re.findall(r"^ (/\S*/c\+\+\S*)$", log, re.MULTILINE)
    ]


def is_tidy(source: str, flags: list[str]) -> bool:
    """clang-tidy is slow, so a unit is not checked again while it, the rules and the tool are unchanged."""
    text = subprocess.check_output([CXX, "-E", "-P", "-dD", "-w", *flags, source])
    text += subprocess.check_output(["clang-tidy", "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    stamp = CACHE / hashlib.sha256(text.replace(bytes(ROOT), b"")).hexdigest()
    tidy = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", "--header-filter=.*"]
    if not stamp.exists() and passes([*tidy, source, "--", *flags, *library_flags(), "-w"]):
        CACHE.mkdir(parents=True, exist_ok=True)
        stamp.touch()
    return stamp.exists()


def main() -> int:
    sources = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*")]
    python = [sys.executable, "-m"]
    commands = [
        ["clang-format", "--dry-run", "--Werror", *(str(p) for p in sources if p.suffix in CPP_SUFFIXES)],
        [*python, "ruff", "check"],
        [*python, "ruff", "format", "--check"],
        [*python, "mypy"],
        [sys.executable, "scripts/check_layers.py"],
    ]
    units = tidy_units(Path(sys.argv[1]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = [*pool.map(passes, commands), *pool.map(is_tidy, units, units.values())]
    failures = results.count(False)
    print(f"lint: {len(results) - failures} checks clean, {failures} not")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
